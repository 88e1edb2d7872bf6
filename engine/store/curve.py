"""A run's learning curve, on the same text as its scores.

Each evaluation point is measured on a sample, whose loss differs from that of the full text by a
nearly constant factor. The saved weights are measured on both, which gives that factor (a ratio
estimator). The rescaled curve passes exactly through the final score, and curves from different
samples are comparable. Until a run has a final score, its losses are those of its sample.
"""

from dataclasses import dataclass, replace
from typing import Any

from engine.model import Score
from engine.store.records import EvaluationPoint, History, ModelCard

_LOSS_FIELDS = ("train_loss", "valid_loss", "train_bits_per_character", "valid_bits_per_character")


@dataclass(frozen=True)
class LearningCurve:
    """The rescaled losses for charts, tables and assessments. `History` has the raw ones."""

    points: tuple[EvaluationPoint, ...]
    best: EvaluationPoint | None  # the evaluation of the saved weights
    baseline_loss: float | None
    baseline_bits_per_character: float | None


def get_learning_curve(card: ModelCard, history: History) -> LearningCurve:
    points = tuple(_fill_in_bits(point, card) for point in history.points)
    best = card.best and _fill_in_bits(card.best, card)
    if best:
        scored_best = apply_scores(best, card.train, card.valid)
        points, best = rescale_points(points, best, scored_best), scored_best
    loss = bits = None
    if baseline := history.baseline:
        if card.valid or not best:
            loss, bits = baseline.loss, baseline.bits_per_character
        else:
            loss, bits = baseline.sample_loss, baseline.sample_bits_per_character
        bits = bits or card.convert_loss_to_bits(loss)
    return LearningCurve(points, best, loss, bits)


def apply_scores(
    point: EvaluationPoint, train: Score | None, valid: Score | None
) -> EvaluationPoint:
    """Return `point` with the losses of the scores `train` and `valid`, unless these are None."""
    if train:
        bits = train.bits_per_character
        point = replace(point, train_loss=train.loss, train_bits_per_character=bits)
    if valid:
        bits = valid.bits_per_character
        point = replace(point, valid_loss=valid.loss, valid_bits_per_character=bits)
    return point


def rescale_points(
    points: tuple[EvaluationPoint, ...], source: EvaluationPoint, target: EvaluationPoint
) -> tuple[EvaluationPoint, ...]:
    """Multiply each loss of `points` by the factor that takes `source` to `target`."""

    def rescale_value(point: EvaluationPoint, field_name: str) -> float | None:
        value: float | None = getattr(point, field_name)
        source_value, target_value = getattr(source, field_name), getattr(target, field_name)
        if source_value == target_value or not (value and source_value and target_value):
            return value
        return float(value / source_value * target_value)

    def rescale_point(point: EvaluationPoint) -> EvaluationPoint:
        losses: dict[str, Any] = {name: rescale_value(point, name) for name in _LOSS_FIELDS}
        return replace(point, **losses)

    return tuple(map(rescale_point, points))


def _fill_in_bits(point: EvaluationPoint, card: ModelCard) -> EvaluationPoint:
    """Derive the bits per character from the losses, for a point that was stored without them."""
    train, valid = point.train_bits_per_character, point.valid_bits_per_character
    return replace(
        point,
        train_bits_per_character=train or card.convert_loss_to_bits(point.train_loss),
        valid_bits_per_character=valid or card.convert_loss_to_bits(point.valid_loss),
    )
