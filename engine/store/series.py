"""One loss series of a learning curve, as the (x, y) points of a chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from engine.store.curve import get_learning_curve
from engine.store.records import EvaluationPoint, Model

SeriesKind = Literal["validation", "train", "baseline"]
Axis = Literal["time", "steps", "epochs"]
AXES: tuple[Axis, ...] = ("time", "steps", "epochs")
ChartPoint = tuple[float, float]  # the position on the x axis, and the loss

_MAX_POINT_COUNT = 200
_MIN_LOSS = 0.005  # the range of the y axis is relative, so it needs a positive loss
_MIN_RANGE_RATIO = 1.02  # the top of the y axis divided by its bottom


@dataclass(frozen=True)
class Series:
    kind: SeriesKind
    points: tuple[ChartPoint, ...]  # a baseline has a single point, at x = 0
    best_point: ChartPoint | None  # of the saved weights; only a validation series has it
    latest_loss: float
    saved_loss: float  # of the saved weights; `latest_loss` if there are none


def get_axis_position(point: EvaluationPoint, axis: Axis) -> float:
    return {"time": point.seconds, "steps": point.step, "epochs": point.epoch}[axis]


def build_series(model: Model, kind: SeriesKind, axis: Axis, in_bits: bool) -> Series:
    """Subsample one series of the learning curve of `model`, retaining its ends and best point.

    Losses are in bits per character if `in_bits`, and otherwise in nats per token.
    """
    curve = get_learning_curve(model.card, model.history)

    def get_loss(point: EvaluationPoint) -> float | None:
        if kind == "train":
            return point.train_bits_per_character if in_bits else point.train_loss
        return point.valid_bits_per_character if in_bits else point.valid_loss

    best = curve.best if kind != "baseline" and curve.points else None
    if kind == "baseline":
        pairs = [(0.0, curve.baseline_bits_per_character if in_bits else curve.baseline_loss)]
    else:
        stride = 1 + len(curve.points) // _MAX_POINT_COUNT
        selected = (*curve.points[:1], *curve.points[::-stride], best)
        by_step = sorted({point.step: point for point in selected if point}.items())
        pairs = [(get_axis_position(point, axis), get_loss(point)) for _, point in by_step]
    points = [(x, y) for x, y in pairs if y is not None and isfinite(x + y)]

    saved_loss = get_loss(best) if best else None
    latest_loss = points[-1][1] if points else saved_loss or 0
    best_point = None
    if best and saved_loss is not None and kind == "validation":
        best_point = get_axis_position(best, axis), max(saved_loss, _MIN_LOSS)
    return Series(
        kind,
        tuple((x, max(y, _MIN_LOSS)) for x, y in points),
        best_point,
        latest_loss,
        latest_loss if saved_loss is None else saved_loss,
    )


def compute_loss_range(
    point_lists: Iterable[tuple[ChartPoint, ...]], is_zoomed: bool
) -> tuple[float, float]:
    """Return the limits of the y axis. `is_zoomed` ignores the first quarter of each list."""
    losses = [
        loss for points in point_lists for _, loss in points[len(points) // 4 if is_zoomed else 0 :]
    ]
    return min(*losses, max(losses) / _MIN_RANGE_RATIO), max(losses)
