"""Deriving the settings of a controlled experiment from an earlier run.

The planner chooses each value from the others, so a wider network would also get a lower learning
rate and more dropout. Derived settings fix every value, so that only the overrides change.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.comparison.saved_run import RunLength, SavedRun, load_runs
from engine.errors import UserError
from engine.model_corpus import merge_corpus_options
from engine.store import find_model, read_card
from engine.store.records import Scalar
from engine.tokens import Level
from engine.training import NETWORK_FIELDS, Settings

_LEVEL_BY_VOCABULARY_FIELD = {"min_count": "word", "subwords": "subword"}


def settings_like(model: str | Path, overrides: Settings | None = None) -> Settings:
    """Return the settings of the run in `model`, with the fields that `overrides` sets replaced.

    They have its plan, token level, base model, corpus options, random seed and length.
    """
    path, overrides = find_model(model), overrides or Settings()
    (run,) = load_runs([path])
    if overrides.preset:
        raise UserError(f"A run like {run.name} has its plan already, so it takes no preset.")
    card, plan = run.card, run.plan
    base_model = overrides.start_from or (
        None if overrides.scratch else _find_base_model(run, path, overrides)
    )
    level = overrides.level or (None if overrides.start_from else card.level)
    omitted_fields = get_fixed_fields(bool(base_model), level)

    length = run.length or RunLength(max(1, card.steps), "steps")
    if length.unit == "epochs":  # as a plan value, it would also limit a run of another length
        omitted_fields.add("epochs")
    values = {name: value for name, value in plan.items() if name not in omitted_fields}
    length_setting: dict[str, Any] = {}
    if not (overrides.seconds or overrides.steps or overrides.epochs):
        # "epochs" is also a plan value, so it may be in `overrides.values`.
        length_setting[length.unit] = overrides.get_overrides().get(length.unit, length.amount)
    return replace(
        overrides,
        **length_setting,
        level=level,
        preset=None if base_model else card.preset,
        start_from=base_model,
        scratch=not base_model,
        values=values | dict(overrides.values),
        seed=card.seed if overrides.seed is None else overrides.seed,
        prompt=overrides.prompt or (run.counters.prompt if run.counters else ""),
        reading=merge_corpus_options(run.model, overrides.reading),
        name=overrides.name or f"{run.name} {_describe_overrides(overrides)}",
    )


def get_fixed_fields(is_fine_tuned: bool, level: Level | None) -> set[str]:
    """Return the settings that a run of token `level` cannot vary.

    A fine-tune takes its architecture and vocabulary from its base model, and each vocabulary
    setting applies to one token level.
    """
    if is_fine_tuned:
        return {*NETWORK_FIELDS, "level", *_LEVEL_BY_VOCABULARY_FIELD}
    return {name for name, required in _LEVEL_BY_VOCABULARY_FIELD.items() if level != required}


def _find_base_model(run: SavedRun, path: Path, overrides: Settings) -> str | None:
    """Return the path of the base model of `run`, whose file at `path` stores only its name."""
    card, name = run.card, run.card.started_from
    if not name:
        return None
    conflicting_fields = [field for field in NETWORK_FIELDS if field in overrides.values]
    if overrides.level not in (None, card.level):
        conflicting_fields.append("level")
    if conflicting_fields:
        raise UserError(
            f"{run.name} is fine-tuned from {name}, which fixes {conflicting_fields[0]}. "
            "To vary that, start from scratch."
        )
    for reference in (path.parent / f"{name}{path.suffix}", name):
        with suppress(UserError):
            base_path = find_model(reference)
            base_card = read_card(base_path)
            has_same_network = all(
                base_card.plan.get(field, 0) == card.plan.get(field, 0) for field in NETWORK_FIELDS
            )
            if (
                has_same_network
                and base_card.created <= card.created
                and not base_path.samefile(path)
            ):
                return str(base_path.absolute())
    raise UserError(
        f"{run.name} started from {name}, which has since been moved, renamed or replaced. "
        "Say which model to start from, or start from scratch."
    )


def _describe_overrides(overrides: Settings) -> str:
    """Summarize `overrides` for the new model's name: "hidden 64", "seed 2", "word"."""
    lengths = {"seconds": overrides.seconds, "steps": overrides.steps, "epochs": overrides.epochs}
    values: dict[str, Scalar | None] = {**overrides.values, "seed": overrides.seed}
    words = [
        overrides.level,
        overrides.scratch and "scratch",
        overrides.start_from and f"from {Path(overrides.start_from).stem}",
        *(f"{amount:g} {unit}" for unit, amount in lengths.items() if amount),
        *(f"{name} {value}" for name, value in values.items() if value is not None),
    ]
    return " ".join(word for word in words if word)
