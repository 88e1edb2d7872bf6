import re
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from engine.comparison import compare, load_runs, settings_like
from engine.corpus import CorpusOptions
from engine.errors import UserError
from engine.export import export_model
from engine.files import get_library_directory
from engine.runs import forecast_run, start_run
from engine.store import EvaluationPoint, load_model, rename_model, save_model
from engine.training import Settings, select_base_model
from engine.training.jobs import create_job
from tests.factories import TINY_PLAN_VALUES, make_prose, make_prose_corpus, make_tiny_settings


def save_untrained_run(name, settings):
    """Save a library model whose history has one epoch, without training it."""
    corpus = make_prose_corpus(**asdict(settings.get_corpus_options()))
    state, _ = create_job(corpus, settings, select_base_model(corpus, settings)).start(gpu=False)
    state.add_point(EvaluationPoint(state.steps_per_epoch, 1, 1, 2, 2))
    save_model(
        state.build_model("finished", {}), path := get_library_directory() / f"{name}.safetensors"
    )
    return path


def find_differences(first, overrides):
    paths = [save_untrained_run("a", first), save_untrained_run("b", settings_like("a", overrides))]
    return compare(load_runs(paths)).differences


@pytest.mark.slow
def test_derived_settings_reproduce_the_run_exactly():
    corpus = make_prose_corpus()
    first = start_run(corpus, make_tiny_settings(seed=None, steps=12, prompt="Our")).finish()
    second = start_run(corpus, settings_like(first.path)).finish()
    assert second.model.card.valid == first.model.card.valid
    assert second.model.history.stages == first.model.history.stages


@pytest.mark.parametrize(
    "first",
    [
        {"seconds": 20.25},
        {"steps": 500, "level": "word", "reading": CorpusOptions(split=(80, 20, 0))},
        {"epochs": 2.5, "level": "subword", "values": {"subwords": 60}},
        {"preset": "classic-word"},
        {"preset": "classic-char", "seconds": 9},
    ],
)
@pytest.mark.parametrize("name", ["hidden", "batch"])
def test_one_value_changes_and_the_planner_changes_no_other(first, name):
    differences = find_differences(Settings(scratch=True, **first), Settings(values={name: "200"}))
    assert list(differences) == [name] and differences[name][1] == 200


def test_the_planner_alone_would_change_the_rate_with_the_width():
    plans = (
        forecast_run(make_prose_corpus(), Settings(values={"hidden": hidden_size})).plan
        for hidden_size in (32, 400)
    )
    assert len({plan.schedule.learning_rate for plan in plans}) == 2


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"seed": 0}, {"seed": (1, 0)}),
        ({"level": "word"}, {"level": ("char", "word")}),
        ({"steps": 7}, {"length": ("2 epochs", "7 steps")}),
        ({"seconds": 7}, {"length": ("2 epochs", "7 seconds")}),
        ({"values": {"epochs": "1"}}, {"length": ("2 epochs", "1 epoch")}),
    ],
)
def test_each_override_is_applied(overrides, expected):
    assert (
        find_differences(make_tiny_settings(steps=None, epochs=2), Settings(**overrides))
        == expected
    )


def test_a_length_in_epochs_does_not_limit_a_timed_run():
    save_untrained_run("a", make_tiny_settings(steps=None, epochs=2))
    assert (
        forecast_run(
            make_prose_corpus(), settings_like("a", Settings(seconds=600))
        ).plan.schedule.max_epochs
        > 2
    )


def test_settings_derived_from_a_fine_tune_keep_its_base_or_its_architecture():
    base = save_untrained_run("base", make_tiny_settings())
    tuned = Settings(start_from="base", steps=9)
    assert list(find_differences(tuned, Settings(values={"rate": 0.5}))) == ["rate"]
    assert find_differences(tuned, Settings(scratch=True)) == {"start": ("base", "scratch")}
    with pytest.raises(UserError, match="fixes hidden"):
        settings_like("a", Settings(values={"hidden": 9}))
    rename_model(base, "other")
    save_untrained_run(
        "base", replace(make_tiny_settings(), values=TINY_PLAN_VALUES | {"hidden": 5})
    )
    with pytest.raises(UserError, match="renamed or replaced"):
        settings_like("a")
    assert settings_like("a", Settings(start_from="other")).start_from == "other"


def test_an_exported_copy_gives_its_steps_as_the_length(tmp_path):
    model = load_model(save_untrained_run("a", make_tiny_settings(steps=None, seconds=9)))
    export_model(replace(model, card=replace(model.card, steps=77)), tmp_path / "gift.safetensors")
    derived = settings_like(tmp_path / "gift.safetensors", Settings(values={"rate": 0.5}))
    assert (derived.steps, derived.seconds, derived.name) == (77, None, "gift rate 0.5")


@pytest.mark.slow
@pytest.mark.parametrize("starter", ["starter", "starter-mixed", "starter-names"])
def test_a_copy_of_a_starter_can_be_varied(starter):
    first = Settings(start_from=starter, steps=9)
    assert list(find_differences(first, Settings(values={"dropout": 0.91}))) == ["dropout"]


@pytest.mark.slow
def test_the_example_in_the_manual_runs(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[3] / "docs" / "comparing.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text(make_prose())
    exec(example, {})
    assert capsys.readouterr().out.startswith("{'hidden': (32, 64)} notes")
