"""A plain-language assessment of a run, from its learning curve."""

from dataclasses import dataclass
from typing import Literal

from engine.store import History, ModelCard, get_learning_curve

PERPLEXITY_EXPLANATION = (
    "Perplexity: among how many equally likely tokens it hesitates. Lower is better."
)

Trend = Literal["still improving", "levelled off", "overfitting"]

_MIN_VALID_TOKENS = 2000
_TREND_WINDOW_FRACTION = 0.3  # the trend is that of this last part of the run's steps
_MIN_RELATIVE_IMPROVEMENT = 0.005  # of the validation loss within that window
# Beyond either of these limits, a run needs more text rather than more time.
_MAX_RELATIVE_LOSS_GAP = 0.15  # of the training loss below the validation loss
_MAX_EPOCHS = 15


@dataclass(frozen=True)
class Assessment:
    trend: Trend
    beats_baseline: bool | None  # None if the n-gram baseline's loss is unknown or unreliable
    advice: str

    def __str__(self) -> str:
        baseline_phrases = {
            True: "ahead of the n-gram baseline",
            False: "behind the n-gram baseline",
            None: "",
        }
        return " · ".join(
            filter(None, (self.trend, baseline_phrases[self.beats_baseline], self.advice))
        )


def assess_training(card: ModelCard, history: History) -> Assessment | None:
    """Classify the trend of the validation loss. Return None if there is too little evidence."""
    curve = get_learning_curve(card, history)
    losses = [(point, point.valid_loss) for point in curve.points if point.valid_loss is not None]
    if len(losses) < 2:
        return None
    first_point, _ = losses[0]
    last_point, last_loss = losses[-1]
    best_point, best_loss = min(losses, key=lambda pair: pair[1])

    has_few_tokens = card.valid_tokens < _MIN_VALID_TOKENS
    beats_baseline = None
    if curve.baseline_loss is not None and not has_few_tokens:
        beats_baseline = (card.valid_loss or best_loss) < curve.baseline_loss

    if last_point.is_overfit_since(best_point):  # this is reliable even with few tokens
        advice = "the best weights are kept; more text would help"
        return Assessment("overfitting", beats_baseline, advice)
    if has_few_tokens:
        return None

    window_start_step = (1 - _TREND_WINDOW_FRACTION) * last_point.step
    best_loss_before_window = min(
        loss for point, loss in losses if point.step <= window_start_step or point is first_point
    )
    has_wide_gap = last_point.train_loss < last_loss * (1 - _MAX_RELATIVE_LOSS_GAP)
    needs_more_text = has_wide_gap or last_point.epoch > _MAX_EPOCHS
    if best_loss < best_loss_before_window * (1 - _MIN_RELATIVE_IMPROVEMENT):
        advice = "more text would help most" if needs_more_text else "more time would help"
        return Assessment(
            "still improving", beats_baseline, "" if card.status == "running" else advice
        )
    advice = "more text would help" if needs_more_text else "a longer run could help"
    return Assessment("levelled off", beats_baseline, advice)
