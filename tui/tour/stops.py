"""The stops of the tour and their texts. Every number in them comes from the run."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.inspection import BRACKETS
from tui.generator.state import ViewName
from tui.generator.views.switcher import ViewSwitcher
from tui.open_model import OpenModel
from tui.tour.lessons import LEARNING_LESSON, MEMORY_LESSON, OVERFITTING_LESSON, Lesson
from tui.tour.results import (
    compute_novel_word_fraction,
    describe_gates,
    describe_learning,
    describe_memory,
    describe_overfitting,
)


@dataclass(frozen=True)
class TourStop:
    """One page of the tour. It shows `view`, and trains `lesson` unless the previous stop did."""

    title: str
    template: str  # `{name}` stands for the key of that action
    lesson: Lesson | None = None
    view: ViewName = "text"
    # Called after the run's first evaluation. It returns a template like the above.
    describe_results: Callable[[OpenModel, ViewSwitcher], str] | None = None


def _describe_learning(opened: OpenModel, _: ViewSwitcher) -> str:
    hint = "" if opened.is_live else " {time_lapse} replays how the writing grew."
    return describe_learning(opened) + hint


def _describe_temperature(_: OpenModel, views: ViewSwitcher) -> str:
    results = [section.result for section in views.active_view.get_sections()]
    descriptions = [
        f"{compute_novel_word_fraction(result.text):.0%} at "
        f"{result.request.sampling.temperature:.2f}"
        for result in results
    ]
    return f"Words that it made up: {', '.join(descriptions)}." if descriptions else ""


def _describe_memory(opened: OpenModel, views: ViewSwitcher) -> str:
    finding = views.inside.get_finding(BRACKETS)
    return describe_memory(finding, opened.is_live) if finding else ""


def _describe_gates(_: OpenModel, views: ViewSwitcher) -> str:
    finding, traced_text = views.inside.get_finding(BRACKETS), views.inside.traced_text
    if not (finding and traced_text and finding is views.inside.finding):
        return ""
    return describe_gates(finding, traced_text)


STOPS = (
    TourStop(
        "Welcome",
        "An LSTM is a neural network that reads a character at a time and guesses the next. In a "
        "few minutes you will see three of them learn, for real, on this computer. The first "
        "gets the tales above, and starts out knowing only how common each character is. Your "
        "own work stays as it is. {next_stop} goes on, and {previous_stop} goes back.",
    ),
    TourStop(
        "Learning",
        "Each wrong guess nudges its weights, and noise turns into words. The chart is its "
        "perplexity: among how many characters it hesitates.",
        LEARNING_LESSON,
        describe_results=_describe_learning,
    ),
    TourStop(
        "Temperature",
        "It writes by rolling dice on its own guesses. At 0 it always takes the likeliest, and "
        "goes in circles. Hotter, it dares more and slips more. Try {hotter} and {cooler}.",
        LEARNING_LESSON,
        "compare",
        _describe_temperature,
    ),
    TourStop(
        "Overfitting",
        "This one trains on only a few tales, and is examined on others: the validation text. "
        "When the curves part, it is learning quirks that the others lack.",
        OVERFITTING_LESSON,
        describe_results=lambda opened, _: describe_overfitting(opened),
    ),
    TourStop(
        "Memory",
        "To close a bracket, this one must remember that it is in one. The bars are the value "
        "of one of its cells as it reads. Watch them rise over the underlined brackets.",
        MEMORY_LESSON,
        "inside",
        _describe_memory,
    ),
    TourStop(
        "Gates",
        "Three gates guard a cell: what it lets in, keeps and passes on. {gate} colours the text "
        "by each, and {cursor_back} {cursor_on} move along it. {own_text} tries a text of yours.",
        MEMORY_LESSON,
        "inside",
        _describe_gates,
    ),
    TourStop(
        "Your turn",
        "{handout} saves a hand-out of this tour, with its charts, texts and this cell. Back in "
        "the app, tick any text and press {train}. {inside} opens this view of any model, and "
        "{help} explains the words again.",
        MEMORY_LESSON,
        "inside",
    ),
)
