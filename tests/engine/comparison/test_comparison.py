from dataclasses import replace
from math import log

import pytest

from engine.comparison import compare, load_runs
from engine.corpus import CorpusOptions
from engine.errors import UserError
from engine.store import save_model
from engine.training.schedule import Counters
from tests.engine.comparison.runs import make_saved_run


def test_differences_hold_only_the_settings_that_differ():
    comparison = compare(
        [make_saved_run("a", 1.2, plan={"hidden": 8}), make_saved_run("b", plan={"hidden": 9})]
    )
    assert comparison.differences == {"hidden": (8, 9)}
    assert comparison.shared_settings["length"] == "100 steps"
    assert (comparison.best.name, comparison.reasons, comparison.notes) == ("b", (), ())
    assert "1.443 bits per character, against 1.731 for a" in comparison.finding
    assert "only in hidden" in comparison.finding


def test_a_setting_that_had_no_effect_is_no_difference():
    unused_values = {"min_count": 5, "subwords": 9, "ngram_length": 7, "epochs": 3}
    other = make_saved_run(
        "b", plan=unused_values, reading=CorpusOptions(encoding="utf-8"), corpus="renamed"
    )
    comparison = compare([make_saved_run("a"), other])
    assert comparison.differences == {}
    assert comparison.best is None and "are level" in comparison.finding


def test_corpora_of_one_name_get_unique_names_and_show_their_options():
    other = make_saved_run("b", corpus_digest="c" * 64, reading=CorpusOptions(split=(80, 10, 10)))
    assert compare([make_saved_run("a"), other]).differences == {
        "corpus": ("fables", "fables (2)"),
        "split": ("auto", "80/10/10"),
    }


@pytest.mark.parametrize(
    ("card", "expected_reason"),
    [
        ({"held_out_digest": "c" * 64, "corpus": "tales"}, "a on fables; b on tales"),
        ({"valid_tokens": 0, "valid_characters": 0}, "No text was held out for validation from b"),
        ({"valid_characters": 0}, "no bits per character for b"),
        ({"valid": None, "best": None}, "No validation loss is recorded for b"),
        ({"status": "stopped"}, "unfinished for b"),
        ({"status": "running", "valid": None}, "unfinished for b"),
        ({"level": "word"}, "leave out capitals and spacing for b"),
        ({"started_from": "starter"}, "a from scratch; b from starter"),
    ],
)
def test_runs_that_cannot_be_ranked_have_a_reason_and_no_best(card, expected_reason):
    comparison = compare([make_saved_run("a"), make_saved_run("b", 0.5, **card)])
    (reason,) = comparison.reasons
    assert expected_reason in reason
    assert (comparison.comparable, comparison.best) == (False, None)


@pytest.mark.parametrize(
    ("common_fields", "second_fields", "note"),
    [
        ({}, {"plan": {"hidden": 9, "rate": 1}}, "Several settings"),
        ({"level": "word"}, {"legacy_perplexity": True}, "counts unknown words"),
        ({}, {"status": "overfit"}, "memorising"),
        ({}, {"status": "diverged"}, "loss diverged"),
        ({}, {"counters": Counters("", 100, None, phase_step=5)}, "More time"),
        ({"counters": Counters("", 100, 5), "device": "CPU"}, {"device": "GPU"}, "CPU; GPU"),
        ({"counters": Counters("", 100, 5)}, {"steps": 60}, "from 60 to 100 steps"),
        ({"valid_characters": 300}, {}, "Only 300"),
    ],
)
def test_a_caveat_is_noted(common_fields, second_fields, note):
    second_fields = {"plan": {"hidden": 9}} | common_fields | second_fields
    comparison = compare(
        [make_saved_run("a", **common_fields), make_saved_run("b", 0.5, **second_fields)]
    )
    assert (comparison.best.name, len(comparison.notes)) == ("b", 1)
    assert note in comparison.notes[0]


def test_runs_that_differ_by_one_setting_are_not_confounded():
    plans = {"base": {}, "wide": {"hidden": 9}, "fast": {"rate": 1}}
    assert compare([make_saved_run(name, plan=plan) for name, plan in plans.items()]).notes == ()


def test_load_runs_makes_names_unique(tmp_path):
    paths = [tmp_path / directory / "m.safetensors" for directory in "abc"]
    for path in paths:
        save_model(make_saved_run("").model, path)
    assert [run.name for run in load_runs(paths)] == ["m", "m (2)", "m (3)"]


def test_load_runs_refuses_a_duplicate_path(tmp_path):
    save_model(make_saved_run("").model, path := tmp_path / "a" / "m.safetensors")
    with pytest.raises(UserError, match="twice"):
        load_runs([path, tmp_path / "a" / ".." / "a" / "m.safetensors"])


@pytest.mark.parametrize(("loss", "loses_to_baseline"), [(1.5, False), (1.7, True)])
def test_the_finding_says_when_every_run_loses_to_the_baseline(loss, loses_to_baseline):
    comparison = compare([make_saved_run("a", 1.8), make_saved_run("b", loss, plan={"hidden": 9})])
    assert (
        "Every run loses to the n-gram baseline, which needs 2.308" in comparison.finding
    ) is loses_to_baseline


@pytest.mark.parametrize("replicate_fields", [{"loss": 1.0}, {"loss": 1.1, "seed": 2}])
def test_the_best_run_is_not_compared_with_its_replicate(replicate_fields):
    other = make_saved_run("other", 1.2, plan={"hidden": 9})
    comparison = compare([make_saved_run("a"), make_saved_run("repeat", **replicate_fields), other])
    assert comparison.best.name == "a" and "against 1.731 for other" in comparison.finding


def make_seeded_runs(**losses_by_name):
    return [
        make_saved_run(f"{name}{seed}", bits * log(2), seed=seed, plan={"hidden": ord(name)})
        for name, losses in losses_by_name.items()
        for seed, bits in enumerate(losses)
    ]


def test_replicates_have_a_mean_and_a_spread_but_no_best():
    comparison = compare(make_seeded_runs(a=[1.4, 1.5, 1.9]))
    (group,) = comparison.replicate_groups
    assert (group.mean, group.spread, comparison.best) == (1.6, 0.5, None)
    assert "mean is 1.600 bits per character, with a spread of 0.500" in comparison.finding


@pytest.mark.parametrize(
    ("bits_by_name", "expected_best"),
    [
        ({"a": [1.5, 1.4], "b": [1.6, 1.65]}, "a1"),
        ({"a": [1.4, 1.6], "b": [1.5, 1.55]}, None),
        ({"a": [1.4, 1.5], "b": [1.55]}, None),  # the gap equals the spread
        ({"a": [1.45], "b": [1.5, 1.7]}, None),  # the runner-up's spread counts
        ({"a": [1.4], "b": [1.45], "c": [1.8, 1.9]}, None),  # the only measured spread counts
        ({"a": [1.4, 1.41], "b": [1.5], "c": [1.8, 2.2]}, "a0"),
        ({"a": [1.4, 1.4, 1.4, 1.6], "b": [1.59, 1.78, 1.78, 1.78]}, None),  # the ranges overlap
    ],
)
def test_no_run_is_best_within_the_spread_between_seeds(bits_by_name, expected_best):
    comparison = compare(make_seeded_runs(**bits_by_name))
    assert (comparison.best and comparison.best.name) == expected_best
    assert ("No run is best" in comparison.finding) is (expected_best is None)
    assert comparison.notes == ()


def test_replicates_do_not_hide_that_several_settings_change():
    plans = {"a": {}, "b": {"hidden": 9, "rate": 1}}
    runs = [make_saved_run(name, plan=plans[name], seed=seed) for name in plans for seed in (1, 2)]
    assert "Several settings" in compare(runs).notes[0]


def test_an_exported_copy_replicates_only_a_run_with_as_many_steps():
    copy = replace(make_saved_run("copy", 0.5, steps=900), counters=None)
    assert compare([make_saved_run("a"), copy]).best is copy
    assert compare([make_saved_run("a", steps=900), copy]).best is None


def test_equal_steps_with_unequal_epochs_are_noted():
    run = make_saved_run("subwords", level="subword")
    points = tuple(replace(point, epoch=3 * point.epoch) for point in run.model.history.points)
    model = replace(run.model, history=replace(run.model.history, points=points))
    (note,) = compare([make_saved_run("characters"), replace(run, model=model)]).notes
    assert "from 2.50 to 7.50 epochs" in note
