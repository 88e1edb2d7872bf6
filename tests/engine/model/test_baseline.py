from collections import Counter
from math import log

import numpy as np
import pytest

from engine.model.baseline import compute_kneser_ney_losses
from engine.tokens import START_ID, CharacterTokenizer, encode_split
from tests.factories import make_corpus, make_prose


def compute_reference_losses(train, valid, vocabulary_size, order, discount=0.85):
    def list_ngrams(ids):
        padded = [START_ID] * (order - 1) + ids[1:]
        return [tuple(padded[n : n + order]) for n in range(len(ids) - 1)]

    counts = {order: Counter(list_ngrams(train))}
    for length in range(order - 1, 0, -1):
        counts[length] = Counter(ngram[1:] for ngram in counts[length + 1])

    def compute_probability(ngram):
        if not ngram:
            return 1 / vocabulary_size
        successor_counts = [
            count for other, count in counts[len(ngram)].items() if other[:-1] == ngram[:-1]
        ]
        if not successor_counts:
            return compute_probability(ngram[1:])
        discounted_count = max(counts[len(ngram)][ngram] - discount, 0)
        return (
            discounted_count + discount * len(successor_counts) * compute_probability(ngram[1:])
        ) / sum(successor_counts)

    return [-log(compute_probability(ngram)) for ngram in list_ngrams(valid)]


def encode_splits(train, valid, layout="prose"):
    corpus = make_corpus((0, train, valid, ""), layout=layout)
    tokenizer = CharacterTokenizer().extend_vocabulary([train])
    encoded = [encode_split(tokenizer, corpus, split_name) for split_name in ("train", "valid")]
    return *encoded, len(tokenizer.token_texts)


@pytest.mark.parametrize("order", [1, 3, 7])
def test_losses_equal_the_recursive_definition(order):
    train, valid, vocabulary_size = encode_splits(make_prose(6), make_prose(1, seed=1) + "Zq")
    expected = compute_reference_losses(
        train.ids.tolist(), valid.ids.tolist(), vocabulary_size, order
    )
    assert compute_kneser_ney_losses(train, valid, vocabulary_size, order) == pytest.approx(
        expected
    )


def test_item_losses_are_independent_of_the_previous_item():
    losses = compute_kneser_ney_losses(
        *encode_splits("ann\nbob\nanna\n" * 3, "ann\nbob\nbob\n", "list")
    )
    assert np.array_equal(losses[4:8], losses[8:12])
