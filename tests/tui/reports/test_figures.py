"""A curve, its legend, the table and the CSV state one score."""

import csv
from dataclasses import replace
from itertools import product
from math import exp

import pytest

from engine.comparison import compare, load_runs
from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.export import encode_history_csv
from engine.runs import start_run
from engine.store import load_model
from engine.training.evaluation import BaselineFit, Evaluator
from engine.training.jobs import create_job
from tests.engine.corpus.sample_texts import NOUNS
from tests.factories import make_prose, make_tiny_settings
from tui.open_model import OpenModel
from tui.reports.chart import build_charts
from tui.reports.tables import build_tables
from tui.training.chart import build_curves


def load_corpus_with_rare_words():
    """Each paragraph ends with a word that occurs only there."""
    pairs = zip(make_prose().strip().split("\n\n"), product(NOUNS, repeat=2), strict=False)
    text = "".join(f"{paragraph} See the {''.join(words)}.\n\n" for paragraph, words in pairs)
    return load_corpus([TextSource(text, "fables")], CorpusOptions(split=(70, 30, 0)))


def read_axis_value(ticks, y):
    (first_y, first), *_, (last_y, last) = ((position, float(label)) for position, label in ticks)
    return first + (y - first_y) * (last - first) / (last_y - first_y)


@pytest.mark.parametrize("level", ["char", pytest.param("word", marks=pytest.mark.slow)])
def test_every_curve_passes_through_its_stated_score(level):
    settings = make_tiny_settings(
        {"sample_tokens": 90, "evaluations": 5, "rate": 0.02}, level=level
    )
    path = start_run(load_corpus_with_rare_words(), settings).finish().path
    model = load_model(path)
    card, baseline = model.card, model.history.baseline
    assert card.best.valid_loss != pytest.approx(card.valid.loss, rel=0.002)

    valid, train, ngram = build_curves(OpenModel("fables", model, None), {}, "steps")
    assert (
        valid.best_point == (card.best.step, card.valid.loss) and valid.best_point in valid.points
    )
    assert dict(train.points)[card.best.step] == card.train.loss
    assert ngram.points == ((0, baseline.loss),)

    live, *_ = build_curves(OpenModel("fables", model, None, is_live=True), {}, "steps")
    assert (f"({card.unknown_share:.1%} unknown)" in live.legend_value) is (level == "word")

    rows = csv.DictReader(encode_history_csv({"fables": model}).decode().splitlines())
    row = next(row for row in rows if int(row["step"]) == card.best.step)
    assert float(row["valid_perplexity"]) == card.valid.perplexity
    assert float(row["valid_bits_per_character"]) == card.valid.bits_per_character

    comparison = compare(load_runs([path]))
    (chart,), (table,) = build_charts(comparison, "steps"), build_tables(comparison, 200)
    cells = {heading.text: cell.text for heading, cell in table}
    legend = {name: value for _, name, value in chart.legend}
    assert legend["validation text"] == cells["Bits/char"]
    assert legend["n-gram baseline"] == cells["Baseline"]
    assert cells["Bits/char"] == "≥" * (level == "word") + f"{card.valid.bits_per_character:.3f}"
    assert ("Unknown words" in cells) is (level == "word")
    for panel in chart.panels:
        (y,) = (line.best[1] for line in panel.lines if line.best)
        assert read_axis_value(panel.y_ticks, y) == pytest.approx(
            card.valid_bits_per_character, abs=0.003
        )

    # Before a run is scored, its curve and its figures are all on the sample.
    unscored = replace(model, card=replace(card, train=None, valid=None, status="interrupted"))
    valid, ngram = build_curves(OpenModel("fables", unscored, None), {"other": model}, "steps")[::2]
    assert (
        valid.best_point[1]
        == unscored.card.valid_bits_per_character
        == card.best.valid_bits_per_character
    )
    assert valid.legend_value.endswith(f"{valid.best_point[1]:.2f} on a sample")
    assert ngram.points == ((0, baseline.sample_bits_per_character),)


def test_the_baseline_is_scored_over_known_words_as_the_model_is():
    # After "a", the training text has "b" as often as it has a word that occurs once.
    text = " ".join(f"a b a {first}{second}" for first, second in product(NOUNS, repeat=2))
    corpus = load_corpus([TextSource(text)], CorpusOptions(split=(80, 20, 0)))
    job = create_job(corpus, make_tiny_settings(level="word"), None)
    baseline = Evaluator(job.data, job.build_plan(False), BaselineFit(job.data)).get_baseline(
        wait=True
    )
    assert job.data.valid.unknown_fraction == pytest.approx(0.25, abs=0.02)
    assert exp(baseline.loss) < 1.3 and baseline.bits_per_character > 2
