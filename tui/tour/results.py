"""The sentences that report the tour's results, on the screen and in the hand-out."""

import re
from functools import cache

from engine.inspection import ProbeResult
from engine.model import compute_perplexity
from engine.model.inference import LSTM_SIGNAL_NAMES
from engine.store import get_learning_curve
from tui.formatting import format_elapsed, format_perplexity
from tui.generator.views.inside.state import TracedText, format_signed
from tui.open_model import OpenModel
from tui.tour.lessons import LEARNING_LESSON

_STRONG_CORRELATION = 0.7


def _format_loss(loss: float | None) -> str:
    return format_perplexity(compute_perplexity(loss or 0))


def describe_learning(opened: OpenModel) -> str:
    """State the legend's perplexities: the latest during the run, and then the saved weights'."""
    curve = get_learning_curve(opened.model.card, opened.model.history)
    if opened.is_live or not (curve.best and curve.baseline_loss):
        return f"Its perplexity is now {_format_loss(curve.points[-1].valid_loss)}."
    return (
        f"Its perplexity fell to {_format_loss(curve.best.valid_loss)}. The n-gram baseline, "
        f"which only counts runs of letters, gets {_format_loss(curve.baseline_loss)}."
    )


def describe_overfitting(opened: OpenModel) -> str:
    """State the legend's perplexities: the latest during the run, and then the saved weights'."""
    curve = get_learning_curve(opened.model.card, opened.model.history)
    best, latest = curve.best or curve.points[0], curve.points[-1]
    point = latest if opened.is_live else best
    scores = (
        f"{_format_loss(point.train_loss)} on its own tales and "
        f"{_format_loss(point.valid_loss)} on the others"
    )
    if not latest.is_overfit_since(best):
        return f"So far it scores {scores}."
    best_time = format_elapsed(best.seconds)
    if opened.is_live:
        return f"It scores {scores}, where it has got worse since {best_time}. That is overfitting."
    return (
        f"At its best, at {best_time}, it scored {scores}. Those weights are kept, because "
        "it then got worse on the others."
    )


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@cache
def _get_corpus_words() -> frozenset[str]:
    return frozenset(_split_words(LEARNING_LESSON.generate_text()))


def compute_novel_word_fraction(text: str) -> float:
    """Return the fraction of the words in `text` that the learning lesson's corpus lacks."""
    words = _split_words(text)[:-1]  # the last may be cut off
    return sum(word not in _get_corpus_words() for word in words) / max(1, len(words))


def describe_memory(finding: ProbeResult, is_live: bool) -> str:
    correlation = f"r = {format_signed(finding.correlation)}"
    if finding.is_significant and abs(finding.correlation) > _STRONG_CORRELATION:
        return f"Cell {finding.cell + 1} has taken the job ({correlation}). Nobody told it to."
    return f"No cell does that clearly{' yet' if is_live else ''}: the best has {correlation}."


def describe_gates(finding: ProbeResult, traced_text: TracedText) -> str:
    """State the cell's mean forget gate. Return "" unless the text has a closed bracket."""
    mask = traced_text.property_mask
    forget_gate = traced_text.trace.signals[
        1:, LSTM_SIGNAL_NAMES.index("forget gate"), finding.cell
    ]
    closing_mask, inside_mask = mask[:-1] > mask[1:], (mask[:-1] * mask[1:]) > 0
    if not (closing_mask.any() and inside_mask.any()):
        return ""
    return (
        f"Cell {finding.cell + 1} keeps {forget_gate[inside_mask].mean():.0%} at each "
        f"character inside brackets, and {forget_gate[closing_mask].mean():.0%} at a closing one."
    )
