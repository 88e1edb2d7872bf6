"""The legend entries and tick labels that the app's chart and the SVG chart share."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

from engine.model import compute_perplexity
from engine.store import Model
from engine.store.series import Axis, ChartPoint, SeriesKind, build_series
from tui.cards import format_bits
from tui.formatting import format_compact, format_elapsed, format_perplexity

_TICK_INTERVAL_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)


@dataclass(frozen=True)
class Curve:
    """A loss series with its legend entry."""

    name: str
    kind: SeriesKind | Literal["overlay"]  # an overlay is another run's validation series
    points: tuple[ChartPoint, ...]
    legend_value: str
    best_point: ChartPoint | None  # of the saved weights
    marker: str = ""


def build_curve(
    name: str,
    kind: SeriesKind,
    model: Model,
    axis: Axis,
    in_bits: bool,
    *,
    use_latest: bool = False,
    digits: int = 2,
) -> Curve:
    """Label a series of `model` with its loss at the saved weights, or its last if `use_latest`.

    The label is a perplexity, or with `in_bits`, bits per character to `digits` decimals.
    """
    card, series = model.card, build_series(model, kind, axis, in_bits)
    loss = series.latest_loss if use_latest else series.saved_loss
    if in_bits:
        value = format_bits(card, loss, digits)
    else:
        value = format_perplexity(compute_perplexity(loss))
    if in_bits and card.valid_tokens and not card.valid:
        value += " on a sample"  # the finished runs beside it are scored on the whole split
    elif use_latest and kind == "validation" and card.level == "word":
        value += f" ({card.unknown_share:.1%} unknown)"  # after the run, the status line shows it
    return Curve(name, kind, series.points, value, series.best_point)


def compute_ticks(
    axis: Axis | Literal["loss"], end: float, max_count: int
) -> Iterator[tuple[float, str]]:
    """Yield round positions from 0 to `end` with their labels, in at most `max_count` intervals."""
    interval = next(size for size in _generate_tick_intervals(axis) if size * max_count >= end)
    for index in range(int(end / interval) + 1):
        position = index * interval
        if axis == "time":
            yield position, format_elapsed(position)
        else:
            yield position, format_compact(position) if interval >= 1000 else f"{position:g}"


def _generate_tick_intervals(axis: Axis | Literal["loss"]) -> Iterator[float]:
    if axis == "time":
        yield from _TICK_INTERVAL_SECONDS
    unit = {"time": 3600, "steps": 1, "epochs": 0.001, "loss": 0.001}[axis]
    yield from (unit * factor * 10**power for power in count() for factor in (1, 2, 5))
