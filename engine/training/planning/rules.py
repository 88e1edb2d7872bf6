"""The types of assets/planner.toml, which explains each value and gives its evidence."""

import tomllib
from collections.abc import Sequence
from functools import cache
from math import inf, log
from typing import Any

import msgspec

from engine.files import ASSETS_DIRECTORY


class PowerLaw(msgspec.Struct, tag_field="curve", tag="power", forbid_unknown_fields=True):
    """`scale * (x / pivot) ** exponent`, clipped to the range from `min` to `max`."""

    scale: float
    exponent: float = 0
    pivot: float = 1
    min: float = 0
    max: float = inf

    def __call__(self, x: float) -> float:
        return min(max(self.scale * float((x / self.pivot) ** self.exponent), self.min), self.max)


class LogRamp(msgspec.Struct, tag_field="curve", tag="ramp", forbid_unknown_fields=True):
    """0 up to `start`, then `slope * log(x / start)`, up to `max`."""

    start: float
    slope: float
    max: float

    def __call__(self, x: float) -> float:
        return min(self.slope * log(max(x / self.start, 1)), self.max)


class StepFunction(msgspec.Struct, tag_field="curve", tag="steps", forbid_unknown_fields=True):
    """`first`, or the y of the last (threshold, y) in `above` whose threshold x exceeds."""

    first: float
    above: tuple[tuple[float, float], ...]

    def __call__(self, x: float) -> float:
        return next((y for threshold, y in reversed(self.above) if x > threshold), self.first)


Curve = PowerLaw | LogRamp | StepFunction  # a value as a function of one input, such as the epochs


class Thresholds(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    large_vocabulary_size: int
    long_text_tokens: int
    subword_count: Curve
    max_loss_ratio: Curve


class HyperparameterRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `default` section of planner.toml says what each rule sets, and what its input is."""

    max_epochs: Curve
    epochs_factor: Curve

    widths: tuple[int, ...]
    max_width: Curve
    width: Curve
    epochs_before_widening: Curve
    max_single_layer_width: float
    two_layer_width_factor: float
    embedding_size: Curve
    tied: bool
    pointer_window: int
    negative_sample_count: int

    max_ngram_epochs: float
    ngram_rows_per_token: Curve
    min_ngram_rows: int
    max_ngram_rows: int
    ngram_length: Curve
    max_ngram_length: Curve

    batch_tokens: Curve
    batch_factor_with_ngrams: float
    min_batch_tokens: int
    min_steps_per_epoch: int
    sequence_length: Curve
    item_length_percentile: float
    item_sequence_length_range: tuple[int, int]

    learning_rate: Curve
    batch_rate_factor: Curve
    text_rate_factor: Curve
    steps_per_warmup_step: int
    cooldown_fraction: float
    epsilon: float
    lazy_momentum: float
    min_lazy_ngram_rows: int
    freeze_pointer: bool
    sam_radius: float
    min_sam_epochs: float

    weight_decay: Curve
    output_dropout: Curve
    input_dropout: Curve
    input_dropout_with_ngrams: Curve
    ngram_dropout: Curve
    weight_dropout: Curve
    token_dropout: Curve
    locked_dropout: bool

    extra_regularization: Curve
    extra_regularization_factor: Curve
    max_extra_regularization: float
    extra_regularization_weights: tuple[float, float, float, float]

    evaluation_count: Curve
    evaluation_count_range: tuple[int, int]
    evaluation_time_fraction: float
    evaluation_cost_factor: float
    preferred_sample_tokens: int
    sample_tokens_range: tuple[int, int]


def load_thresholds() -> Thresholds:
    return msgspec.convert(_read_table()["thresholds"], Thresholds)


def load_rules(row_names: Sequence[str]) -> HyperparameterRules:
    """Return the table's default row, overridden by each of `row_names` in order."""
    table = _read_table()
    values = {key: value for name in ("default", *row_names) for key, value in table[name].items()}
    for field in msgspec.structs.fields(HyperparameterRules):
        if field.type == Curve and not isinstance(values[field.name], dict):
            values[field.name] = {"curve": "power", "scale": values[field.name]}  # a constant
    return msgspec.convert(values, HyperparameterRules)


@cache
def _read_table() -> dict[str, dict[str, Any]]:
    return tomllib.loads((ASSETS_DIRECTORY / "planner.toml").read_text("utf-8"))
