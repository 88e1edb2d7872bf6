import subprocess
import sys
from dataclasses import replace
from itertools import islice

import pytest

from engine.errors import UserError
from engine.generation import (
    Request,
    Sampling,
    generate,
    generate_texts,
    predict_next_tokens,
    score_tokens,
    stream,
    tokenize_text,
)
from engine.store import STARTER_PATH, load_model
from engine.tokens import UNKNOWN_ID, CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import make_fixed_snapshot, make_prose, make_random_snapshot

TOKENIZERS = [
    CharacterTokenizer().extend_vocabulary([make_prose()]),
    WordTokenizer().extend_vocabulary([make_prose()]),
    SubwordTokenizer.learn([make_prose()], 40),
]


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda tokenizer: tokenizer.level)
@pytest.mark.parametrize("prompt", ["", "The ", "Жук 🦕\x1b[2J\udc80", "fox " * 25_000], ids=len)
@pytest.mark.parametrize("temperature", [0, 100])
def test_any_prompt_gives_the_requested_token_count(tokenizer, prompt, temperature):
    request = Request(prompt, Sampling(temperature), length=60)
    tokens = list(stream(make_random_snapshot(tokenizer, ngram_buckets=32), request))
    assert len(tokens) == 60
    assert all(decoded.token != UNKNOWN_ID and "\x1b" not in decoded.text for decoded in tokens)


def test_text_depends_only_on_the_seed():
    snapshot = make_random_snapshot()
    first = generate(snapshot, Request("The", seed=5))
    assert generate(snapshot, Request("The", seed=6)) != first
    assert generate(snapshot, Request("The", seed=5)) == first
    assert first.startswith(generate(snapshot, Request("The", seed=5, length=20)))


def test_forced_tokens_do_not_shift_later_random_numbers():
    snapshot = make_fixed_snapshot({"a": 0.5, "b": 0.5})
    sampled_text = generate(snapshot, Request(length=50))
    forced_text = generate(snapshot, Request(length=50, chosen=(3, 3, 3), sampling=Sampling(1.7)))
    assert forced_text == "bbb" + sampled_text[3:]


@pytest.mark.parametrize("pointer", [0, 9])
def test_token_loop_and_sequence_pass_agree(pointer):
    snapshot = make_random_snapshot(
        layers=2, ngram_buckets=64, tied=True, voices=("one", "two"), pointer=pointer
    )
    request = Request("The fox", Sampling(1), (("one", 1), ("two", 3)), length=60)
    tokens = list(stream(snapshot, request))
    chosen = tuple(decoded.token for decoded in tokens[:-1])
    stepwise = predict_next_tokens(snapshot, replace(request, chosen=chosen), 2)
    batched = score_tokens(snapshot, request, tokens)[-1].alternatives
    assert [top.token for top in stepwise] == [top.token for top in batched[:2]]
    ratio = stepwise[0].probability / stepwise[1].probability
    assert ratio == pytest.approx(batched[0].probability / batched[1].probability, rel=1e-4)


def test_voice_mix_is_the_weighted_mean_of_the_embeddings():
    snapshot = make_random_snapshot(voices=("Austen", "Wilde"))
    table = snapshot.weights["voices"]
    assert snapshot.embed_voices((("austen", 2), ("Wilde", 2))) == pytest.approx(
        table[1:].mean(axis=0)
    )
    assert snapshot.embed_voices(()) == pytest.approx(table[0])
    with pytest.raises(UserError, match="Austen, Wilde"):
        snapshot.embed_voices((("Poe", 1),))


def test_unknown_characters_keep_their_text():
    tokens = tokenize_text(make_random_snapshot(), "aЖ")
    assert [(decoded.token == UNKNOWN_ID, decoded.text) for decoded in tokens] == [
        (False, "a"),
        (True, "Ж"),
    ]


def test_finish_sentence_continues_to_the_sentence_end():
    snapshot = make_fixed_snapshot({"a": 0.7, " ": 0.2, ".": 0.1})
    text = generate(snapshot, Request(sampling=Sampling(1), length=30, finish_sentence=True))
    longer_text = generate(snapshot, Request(sampling=Sampling(1)))
    assert text == longer_text[: longer_text.index(". ", 29) + 1]


@pytest.mark.slow
def test_empty_prose_prompt_starts_after_the_paragraph_break():
    snapshot = load_model(STARTER_PATH).snapshot
    assert not any(generate(snapshot, Request(seed=seed, length=1)).isspace() for seed in range(10))


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda tokenizer: tokenizer.level)
def test_stop_string_truncates_within_a_token(tokenizer):
    snapshot, request = make_random_snapshot(tokenizer), Request("The", length=200)
    full_text = generate(snapshot, request)
    stop = full_text[41:47]
    assert generate(snapshot, replace(request, stop=stop)) == full_text[: full_text.index(stop)]
    assert generate(snapshot, replace(request, stop="absent text")) == full_text


@pytest.mark.parametrize(
    "sampling", [Sampling(), Sampling(1, top_p=0.9, repetition_penalty=3), Sampling(0)]
)
def test_batched_texts_equal_single_texts_with_the_same_seeds(sampling):
    snapshot = make_random_snapshot(TOKENIZERS[2], layers=2, ngram_buckets=64, pointer=9, tied=True)
    request = Request("The fox ", sampling, seed=3, length=50)
    actual = [
        "".join(decoded.text for decoded in tokens)
        for tokens in islice(generate_texts(snapshot, request), 7)
    ]
    assert actual == [generate(snapshot, replace(request, seed=seed)) for seed in range(3, 10)]


def test_importing_generation_does_not_import_the_corpus_readers():
    code = "import sys, engine.generation; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "engine.generation.stream" in modules
    assert "engine.corpus.extraction" not in modules
