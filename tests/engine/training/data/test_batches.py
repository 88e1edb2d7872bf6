from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from engine.model import Architecture
from engine.tokens import START_ID, CharacterTokenizer, Sequences, encode_split
from engine.training.data.batches import Batches
from engine.training.data.noise import NegativeSampler
from engine.training.planning.plan import Plan
from tests.factories import make_corpus


def make_position_sequences(*lengths):
    """Build sequences whose token ids are their positions, each with a voice of its own."""
    ends = np.cumsum(np.array(lengths) + 1) - 1
    return Sequences(np.arange(ends[-1] + 1), ends - lengths, ends, 1 + np.arange(len(ends)), 1)


def get_epoch_rows(sequences, epoch=0, **plan_values):
    """Return `Batch.rows` for each step of `epoch`."""
    architecture, plan = Architecture(len(sequences.ids), 2, 2, 1), Plan.from_flat(plan_values)
    batches = Batches(sequences, architecture, plan, seed=0)
    steps = range(epoch * batches.steps_per_epoch, (epoch + 1) * batches.steps_per_epoch)
    return [batches.get_batch(step).rows for step in steps]


def test_carried_row_continues_the_previous_batch():
    epoch = get_epoch_rows(make_position_sequences(20_000), batch=4, window=10)
    for previous_rows, rows in pairwise(epoch):
        is_carried = rows["carry"] == 1
        assert (rows["tokens"][is_carried, 0] == previous_rows["targets"][is_carried, -1]).all()
        assert (rows["targets"] == rows["tokens"] + 1).all()
    assert not epoch[0]["carry"].any()
    assert np.mean([rows["carry"] for rows in epoch]) > 0.98


def test_epoch_covers_the_text():
    epoch = get_epoch_rows(make_position_sequences(20_000), batch=4, window=10)
    assert len({token for rows in epoch for token in rows["tokens"].flat}) > 19_900


def test_next_epoch_is_split_at_other_offsets():
    def get_window_starts(epoch_index):
        epoch = get_epoch_rows(make_position_sequences(20_000), epoch_index, batch=4, window=10)
        return {token for rows in epoch for token in rows["tokens"][:, 0]}

    assert get_window_starts(0) != get_window_starts(1)


def test_list_items_reset_the_state_and_padding_has_no_weight():
    corpus = make_corpus((0, "ab\nabababa\nb\n", "", ""), layout="list")
    epoch = get_epoch_rows(
        encode_split(CharacterTokenizer("\nab"), corpus, "train"), batch=1, window=4
    )
    assert sorted(np.count_nonzero(rows["weights"]) for rows in epoch) == [2, 3, 4, 4]
    assert all((rows["tokens"][0, 0] == START_ID) == (rows["carry"][0] == 0) for rows in epoch)
    assert all(rows["weights"].sum() == pytest.approx(1) for rows in epoch)


def test_small_voice_is_oversampled_and_some_rows_have_no_voice():
    epoch = get_epoch_rows(make_position_sequences(900_000, 100_000), batch=64, window=32)
    counts = Counter(np.concatenate([rows["voice"] for rows in epoch]).tolist())
    assert counts[2] / (counts[1] + counts[2]) == pytest.approx(1 / 4, abs=0.05)
    assert counts[0] / counts.total() == pytest.approx(0.12, abs=0.05)


def test_ngram_dropout_drops_an_ngram_together_with_all_longer_ones():
    def get_rows(rate):
        architecture = Architecture(20_001, 2, 2, 1, ngram_buckets=1 << 19)
        plan = Plan().replace_values(batch=128, ngram_dropout=rate)
        return Batches(make_position_sequences(20_000), architecture, plan, 0).get_batch(0).rows

    rows, dropout_rows = get_rows(0), get_rows(0.45)
    is_dropped = rows["ngrams"] != dropout_rows["ngrams"]
    assert is_dropped.mean(axis=(0, 1)) == pytest.approx([0.05, 0.2, 0.45], abs=0.03)
    assert (is_dropped[..., :-1] <= is_dropped[..., 1:]).all()
    assert (rows["tokens"] == dropout_rows["tokens"]).all()


def test_negative_samples_estimate_a_sum_without_bias():
    rng = np.random.default_rng(0)
    ids = rng.zipf(1.3, 5000) % 200
    sampler = NegativeSampler(Sequences(ids, ids[:1], ids[:1], ids[:1], 1), 200, sample_count=40)
    values = rng.random(200)
    samples = [sampler.sample(rng) for _ in range(2000)]
    estimates = [
        (values[sample["negatives"]] / np.exp(sample["negative_log_probabilities"])).sum()
        for sample in samples
    ]
    assert np.mean(estimates) == pytest.approx(values.sum(), rel=0.02)
    assert {len(set(sample["negatives"])) for sample in samples} == {40}
