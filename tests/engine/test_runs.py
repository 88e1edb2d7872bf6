"""Complete runs, through the Python API."""

import re
from math import log
from pathlib import Path

import numpy as np
import pytest

from engine.corpus import CorpusOptions, TextSource, load_corpus
from engine.errors import UserError
from engine.generation import Request, generate
from engine.model.scoring import score_corpus
from engine.model_corpus import CorpusNotCachedError
from engine.runs import resume_run, start_run
from engine.store import EvaluationPoint, load_model, read_card, save_model
from engine.training import Evaluated, Finished, Progress, Sampled, Settings
from engine.training.evaluation import SampleEvaluator
from engine.training.jobs import create_job
from tests.factories import (
    TINY_PLAN_VALUES,
    make_corpus,
    make_model,
    make_prose,
    make_prose_corpus,
    make_random_snapshot,
    make_tiny_settings,
)

RANDOMIZED_PLAN_VALUES = {"dropout": 0.2, "weight_dropout": 0.1, "ngram_buckets": 64}


def make_random_text(length, letters="abcd", probabilities=None, seed=0):
    return "".join(np.random.default_rng(seed).choice(list(letters), length, p=probabilities))


def train_until_overfit():
    """Return a corpus of random text, and a finished run that memorised it."""
    corpus = make_corpus((0, make_random_text(400), make_random_text(400, seed=1), ""))
    values = {"hidden": 64, "ngram_buckets": 512, "dropout": 0, "weight_dropout": 0}
    values |= {"ngram_dropout": 0, "input_dropout": 0}
    return corpus, start_run(corpus, make_tiny_settings(values, steps=400)).finish()


@pytest.mark.slow
def test_a_source_of_known_entropy_is_learnt_to_its_entropy():
    # Each random letter is doubled, so a character carries half of its 1.75 bits.
    text = "".join(
        2 * letter for letter in make_random_text(30_000, probabilities=[0.5, 0.25, 0.125, 0.125])
    )
    corpus = load_corpus([TextSource(text)], CorpusOptions(raw=True, split=(80, 10, 10)))
    finished = start_run(
        corpus, make_tiny_settings({"window": 32, "rate": 0.02}, steps=600)
    ).finish()
    card = finished.model.card
    for score in (card.train, card.valid, card.test):
        assert score.loss == pytest.approx(1.75 * log(2) / 2, abs=0.035)
    assert score_corpus(load_model(finished.path).snapshot, corpus, "valid")[0] == card.valid


@pytest.mark.parametrize(
    ("level", "values"),
    [
        ("char", RANDOMIZED_PLAN_VALUES),
        pytest.param("char", RANDOMIZED_PLAN_VALUES, marks=pytest.mark.slow, id="char-compiled"),
        pytest.param(
            "word",
            {"negatives": 8, "tied": True, "pointer": 9, "batch": 4, "window": 3},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(level, values):
    corpus, settings = make_prose_corpus(), make_tiny_settings(values, level=level, steps=150)
    uninterrupted = start_run(corpus, settings).finish().model
    run = start_run(corpus, settings)
    for event in run:
        if isinstance(event, Evaluated) and event.point.step > 40:
            run.stop()
    assert 40 < read_card(run.path).steps < 150
    resumed = resume_run(run.path).finish().model
    assert resumed.card.valid == uninterrupted.card.valid
    assert resumed.history.points[-1].train_loss == uninterrupted.history.points[-1].train_loss
    assert resumed.history.stages == uninterrupted.history.stages
    for name, array in uninterrupted.snapshot.weights.items():
        assert np.array_equal(resumed.snapshot.weights[name], array), name


def test_overfitting_stops_the_run_and_more_training_never_makes_it_worse():
    corpus, finished = train_until_overfit()
    card, points = finished.model.card, finished.model.history.points
    assert (card.status, card.steps < 400) == ("overfit", True)
    assert card.best.valid_loss == min(point.valid_loss for point in points) < points[-1].valid_loss
    extended_card = resume_run(finished.path, 0.5, corpus).finish().model.card
    assert extended_card.steps > card.steps
    assert extended_card.valid.loss <= card.valid.loss


@pytest.mark.slow
def test_weights_that_improve_only_on_the_sample_are_replaced_by_the_fallback(monkeypatch):
    corpus, before = train_until_overfit()

    def measure_point(_, snapshot, seconds, epoch):
        return EvaluationPoint(snapshot.step, seconds, epoch, 1, 1 / snapshot.step)

    monkeypatch.setattr(SampleEvaluator, "measure_point", measure_point)
    run = resume_run(before.path, 3600, corpus)
    for event in run:
        if isinstance(event, Evaluated) and event.point.step > before.model.card.steps + 10:
            run.interrupt()
    interrupted = load_model(before.path)
    assert interrupted.snapshot.step > before.model.card.steps
    assert interrupted.card.valid is None  # those scores were of other weights
    after = resume_run(before.path, 0.2, corpus).finish().model
    assert (after.card.valid, after.card.best) == (before.model.card.valid, before.model.card.best)
    assert after.snapshot.step == before.model.snapshot.step
    assert score_corpus(load_model(before.path).snapshot, corpus, "valid")[0] == after.card.valid


def test_schedule_epochs_are_scaled_only_for_a_preset_with_a_time_budget():
    def count_schedule_epochs(**settings):
        job = create_job(
            make_prose_corpus(),
            Settings(values=TINY_PLAN_VALUES | {"decay": 0.8}, scratch=True, **settings),
            None,
        )
        state, _ = job.start(gpu=False)
        for _ in range(2 * state.steps_per_epoch + 1):
            state.record_step(1, 1)
        return state.epochs_done

    assert count_schedule_epochs(steps=100) == count_schedule_epochs(seconds=9) == 2
    assert count_schedule_epochs(preset="classic-char", steps=100) == 2
    assert count_schedule_epochs(preset="classic-char", seconds=9) == 20


@pytest.mark.parametrize("paragraphs", [20, 900])
def test_a_word_that_occurs_once_is_unknown_at_every_size(paragraphs):
    corpus = make_corpus((0, make_prose(paragraphs) + "Xylophone.", make_prose(1), ""))
    assert not create_job(corpus, Settings(level="word"), None).data.tokenizer.has_word("xylophone")


def test_pausing_saves_and_a_timed_run_can_be_given_more_time():
    run = start_run(
        make_prose_corpus(), make_tiny_settings({"epochs": 1e5}, steps=None, seconds=3600)
    )
    for event in run:
        if isinstance(event, Progress) and event.paused:
            assert read_card(run.path).steps == event.step
            run.interrupt()
        elif isinstance(event, Progress):
            run.pause()
    assert read_card(run.path).status == "interrupted"
    assert resume_run(run.path, 0.3).finish().model.card.status == "finished"


@pytest.mark.slow
def test_voices_are_learnt_and_extended_by_fine_tuning():
    corpus = make_corpus(
        (1, make_random_text(30_000, "ab"), make_random_text(200, "ab"), ""),
        (2, make_random_text(30_000, "cd"), make_random_text(200, "cd"), ""),
        voices=("one", "two"),
    )
    base = start_run(corpus, make_tiny_settings({"rate": 0.03}, steps=200)).finish()
    for voice, letters in (("one", "ab"), ("two", "cd")):
        requests = [Request(voices=((voice, 1),), seed=seed, length=10) for seed in range(20)]
        text = "".join(generate(base.model.snapshot, request) for request in requests)
        assert sum(map(text.count, letters)) > 180

    before = base.path.read_bytes()
    new_corpus = make_corpus(
        (1, make_random_text(3000, "xy"), "xy", ""), (2, "cdcd", "cd", ""), voices=("new", "Two")
    )
    tuned = start_run(new_corpus, Settings(start_from=base.path.stem, steps=1, seed=1)).finish()
    snapshot = tuned.model.snapshot
    assert snapshot.voices == ("one", "two", "new")
    assert set(snapshot.tokenizer.alphabet) == set("\nabcdxy")
    base_kernel = base.model.snapshot.weights["lstm0.recurrent"]
    assert snapshot.weights["lstm0.recurrent"] == pytest.approx(base_kernel, abs=0.02)
    assert base.path.read_bytes() == before


def test_resuming_requires_the_original_corpus(tmp_path):
    save_model(make_model(make_random_snapshot()), path := tmp_path / "model.safetensors")
    with pytest.raises(CorpusNotCachedError):
        resume_run(path)
    with pytest.raises(UserError, match="differ"):
        resume_run(path, corpus=make_prose_corpus())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("classic-char", [("epoch 1", [0, 1]), ("epoch 2", [0, 1])]),
        ("classic-word", [("epoch 1", []), ("epoch 2", []), ("the end", [1] * 6)]),
    ],
)
def test_presets_report_after_each_epoch(preset, expected):
    events = list(
        start_run(make_prose_corpus(), Settings(preset=preset, epochs=2, values=TINY_PLAN_VALUES))
    )
    stages = [event.stage for event in events if isinstance(event, Sampled)]
    actual = [(stage.title, [sample.temperature for sample in stage.samples]) for stage in stages]
    assert actual == expected
    assert isinstance(events[-1], Finished)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example_index", "expected_pattern"),
    [
        (0, r"It was late, and.{80,}\nNames: (Th\S*ia(, |\n)){5}"),
        (1, r"perplexity \d.*\nOnce upon .{100}"),
        (2, r"step 20: validation loss \d.*\nsaved as .*safetensors"),
    ],
)
def test_the_examples_in_the_manual_run(
    example_index, expected_pattern, tmp_path, monkeypatch, capsys
):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text(make_prose())
    exec(examples[example_index], {})
    assert re.search(expected_pattern, capsys.readouterr().out, re.DOTALL)
