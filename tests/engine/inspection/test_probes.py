import random
from dataclasses import replace

import numpy as np
import pytest

from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.generation import tokenize_text
from engine.inspection import (
    PROPERTIES,
    TextProperty,
    build_probe,
    collect_passages,
    create_pattern_property,
    trace_tokens,
)
from engine.layout import END_MARK, Layout
from engine.runs import start_run
from engine.tokens import CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import (
    make_corpus,
    make_fixed_snapshot,
    make_prose,
    make_random_snapshot,
    make_tiny_settings,
)

QUOTES, BRACKETS, POSITION = PROPERTIES


def make_bracketed_text(line_count):
    """Return text with the same letters inside and outside brackets, so the state must differ."""
    rng = random.Random(0)

    def make_phrase():
        return rng.choice(["{}", "({})"]).format("".join(rng.choices("abc", k=rng.randint(1, 9))))

    return "".join("".join(make_phrase() for _ in range(5)) + "\n" for _ in range(line_count))


@pytest.mark.slow
def test_trained_model_has_a_cell_that_tracks_brackets():
    corpus = load_corpus([TextSource(make_bracketed_text(1200))], CorpusOptions(layout="lines"))
    settings = make_tiny_settings({"window": 16, "rate": 0.03, "evaluations": 1}, steps=400)
    snapshot = start_run(corpus, settings).finish().model.snapshot
    passages = collect_passages(snapshot, (), corpus)
    probe = build_probe(snapshot, BRACKETS, passages)
    result = probe.find_best_cell(snapshot)
    assert result.is_significant and abs(result.correlation) > 0.9 and result.chance_level < 0.3
    untrained = make_random_snapshot(snapshot.tokenizer, hidden=16)
    assert abs(probe.find_best_cell(untrained).correlation) < 0.6

    tokens = tokenize_text(snapshot, "abcab(cabbacc)bcab")
    signals = trace_tokens(snapshot, (), tokens).signals
    value = signals[:, 0, result.cell] * np.sign(result.correlation)
    assert value[6:13].min() > max(value[1:5].max(), value[14:].max())
    assert build_probe(snapshot, QUOTES, passages) is None


def test_noise_property_is_not_significant_on_the_evaluation_split():
    snapshot = make_random_snapshot(hidden=128)
    passages = [make_prose(1, seed) for seed in range(6)]

    def make_noise_property(seed):
        def label_text(text):
            rng = random.Random(f"{seed}{text}")
            return np.repeat([rng.random() for _ in text], 12)[: len(text)].astype(np.float32)

        return TextProperty("noise", lambda texts: [*map(label_text, texts)])

    probes = [build_probe(snapshot, make_noise_property(seed), passages) for seed in range(20)]
    results = [probe.find_best_cell(snapshot) for probe in probes]
    overfitted_results = [
        replace(probe, evaluation=probe.selection).find_best_cell(snapshot) for probe in probes
    ]
    assert sum(result.is_significant for result in results) <= 2
    assert sum(result.is_significant for result in overfitted_results) >= 10


@pytest.mark.parametrize(
    "tokenizer",
    [
        CharacterTokenizer().extend_vocabulary([make_prose()]),
        WordTokenizer().extend_vocabulary([make_prose()]),
        SubwordTokenizer.learn([make_prose()], 40),
    ],
    ids=lambda tokenizer: tokenizer.level,
)
def test_pattern_is_evaluated_on_separate_passages_at_every_level(tokenizer):
    snapshot = make_random_snapshot(tokenizer, layers=2, hidden=32)
    passages = collect_passages(
        snapshot, (), make_corpus((0, make_prose(), make_prose(4, seed=1), ""))
    )
    assert make_prose(4, seed=1).startswith(passages[0])
    probe = build_probe(snapshot, create_pattern_property("."), passages)
    assert probe.find_best_cell(snapshot).is_significant
    assert not any(text in probe.selection.texts for text in probe.examples)


@pytest.mark.parametrize("layout", list(Layout))
def test_passages_are_generated_without_a_corpus(layout):
    ending = {END_MARK: 0.01} if layout is Layout.ITEMS else {}
    snapshot = make_fixed_snapshot({"a": 0.5, "b": 0.4, "\n": 0.1} | ending, layout)
    probe = build_probe(snapshot, POSITION, collect_passages(snapshot, (), None))
    result = probe.find_best_cell(snapshot)
    assert result.correlation == 0 and not result.is_significant  # its cells never change
