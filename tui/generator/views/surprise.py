"""The text with each token styled by its probability, beside the top alternatives."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content

from engine.generation import (
    Request,
    TokenProbability,
    TokenScore,
    compute_token_perplexity,
    score_tokens,
    tokenize_text,
)
from engine.layout import END_MARK, Layout
from tui.actions import build_bindings
from tui.formatting import format_perplexity, join_fields
from tui.generator.controls.bars import ProbabilityBars, format_token_label
from tui.generator.results import GenerationInputs, GenerationResult, Section, to_training_text
from tui.generator.state import GeneratorState
from tui.generator.streaming import run_in_generation_thread
from tui.generator.views.base import View, mark_prompt
from tui.generator.views.text import TextView
from tui.widgets.fields import get_pasted_text
from tui.widgets.page import SURPRISE_LEVELS, TextMark, TextPage
from tui.widgets.text import StatusLine
from tui.workers import exclusive_worker, notify_user

_PROBABILITY_THRESHOLDS = (0.3, 0.1, 0.02, 0.002)  # lower bounds of the surprise levels
_LEGEND_LABELS = ("likely", "<30%", "<10%", "<2%", "<0.2%")
_MAX_TOKEN_COUNT = 2000
_ITEM_END = f"{format_token_label(END_MARK)}\n\n"


def _get_surprise_level(probability: float) -> str:
    return SURPRISE_LEVELS[sum(probability < threshold for threshold in _PROBABILITY_THRESHOLDS)]


class SurpriseView(View, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "surprise")
    NEEDS_WIDTH = NEEDS_HEIGHT = True

    def __init__(self, state: GeneratorState, text_view: TextView) -> None:
        super().__init__(id="surprise")
        self._state, self._text_view = state, text_view
        self._page, self._bars = TextPage(), ProbabilityBars("alternatives")
        self._status_line = StatusLine(classes="note")
        self._scores: list[TokenScore] = []
        self._token_offsets = [0]  # each token's start in the text, and the last one's end
        self._marks: list[TextMark] = []
        self._cursor_index = self._alternative_index = 0

    def compose(self) -> ComposeResult:
        yield Horizontal(self._page, self._bars)
        yield self._status_line

    def on_mount(self) -> None:
        # The legend uses the page's styles, which are updated only after its repaint.
        self.app.theme_changed_signal.subscribe(
            self, lambda _: self.call_after_refresh(self._move_cursor_to, self._cursor_index)
        )

    def get_sections(self) -> list[Section]:
        if not (self.result and self._scores):
            return super().get_sections()
        rows = (
            f"{score.probability:8.3%}  {format_token_label(score.text)}" for score in self._scores
        )
        perplexity = format_perplexity(compute_token_perplexity(self._scores))
        heading = f"Perplexity {perplexity}. The chance of each token:"
        return [Section(self.result, details="\n".join([heading, *rows]))]

    def activate(self) -> bool:
        self.focus()
        self.score_result()
        return True

    def clear(self) -> None:
        super().clear()
        self._scores, self._cursor_index = [], 0
        self._bars.show(())

    def show(self, inputs: GenerationInputs) -> None:
        self._text_view.show(inputs)

    @exclusive_worker
    async def score_result(self) -> None:
        """Score each token of the state's finished result, and show the scores."""
        inputs, result = self._state.inputs, self._state.result
        if not (inputs and result and result.is_complete):
            return
        request = replace(result.request, prompt=result.prompt, voices=inputs.request.voices)

        def compute_scores() -> list[TokenScore]:
            generated_tokens = result.tokens if result.is_generated_by(inputs.snapshot) else ()
            tokens = generated_tokens or tokenize_text(
                inputs.snapshot, to_training_text(result, inputs.snapshot.layout)
            )
            return score_tokens(inputs.snapshot, request, tokens[:_MAX_TOKEN_COUNT])

        self._scores, self.result = await run_in_generation_thread(compute_scores), result
        boundary_id = (
            inputs.snapshot.boundary_id if inputs.snapshot.layout is Layout.ITEMS else None
        )
        texts = [_ITEM_END if score.token == boundary_id else score.text for score in self._scores]
        self._token_offsets = list(accumulate(map(len, texts), initial=len(result.prompt_tail)))
        self._marks = mark_prompt(result) + [
            TextMark(start, end, _get_surprise_level(score.probability))
            for score, (start, end) in zip(self._scores, pairwise(self._token_offsets), strict=True)
        ]
        self._page.show(result.prompt_tail + "".join(texts))
        self._move_cursor_to(self._cursor_index)

    @property
    def _alternatives(self) -> tuple[TokenProbability, ...]:
        return (
            self._scores[self._cursor_index].alternatives[: self._bars.max_visible_count]
            if self._scores
            else ()
        )

    def _move_cursor_to(self, index: int) -> None:
        if not self._scores:
            return
        self._cursor_index = min(max(index, 0), len(self._scores) - 1)
        current = self._scores[self._cursor_index]
        start, end = self._token_offsets[self._cursor_index : self._cursor_index + 2]
        self._page.show(self._page.text, [*self._marks, TextMark(start, end, "cursor")])
        self._page.scroll_to_index(start)
        tokens = [candidate.token for candidate in self._alternatives]
        self._select_alternative(tokens.index(current.token) if current.token in tokens else 0)
        self._update_status_line(current)

    def _update_status_line(self, current: TokenScore) -> None:
        probability_text = (
            f"“{format_token_label(current.text)}” had {100 * current.probability:.3g}%"
        )
        legend = Content(" ").join(
            Content.styled(label, self._page.get_visual_style(f"page--{kind}"))
            for label, kind in zip(_LEGEND_LABELS, SURPRISE_LEVELS, strict=True)
        )
        is_truncated = len(self._scores) == _MAX_TOKEN_COUNT
        qualifier = f" of the first {_MAX_TOKEN_COUNT:,} tokens" if is_truncated else ""
        if unknown_count := sum(score.is_unknown_word for score in self._scores):
            qualifier += f", without {unknown_count / len(self._scores):.1%} unknown words"
        label = join_fields(
            f"perplexity {format_perplexity(compute_token_perplexity(self._scores))}{qualifier}",
            probability_text,
        )
        self._status_line.set_text(
            join_fields(label, "paste to test any text"), label, right_text=legend
        )

    def _select_alternative(self, index: int) -> None:
        self._alternative_index = min(max(index, 0), len(self._alternatives) - 1)
        self._bars.show(self._alternatives, self._alternative_index)

    def _step_cursor(self, delta: int) -> None:
        self._text_view.finish_result()
        self._move_cursor_to(self._cursor_index + delta)

    def action_previous_token(self) -> None:
        self._step_cursor(-1)

    def action_next_token(self) -> None:
        self._step_cursor(1)

    def action_likelier(self) -> None:
        self._select_alternative(self._alternative_index - 1)

    def action_rarer(self) -> None:
        self._select_alternative(self._alternative_index + 1)

    def action_regrow(self) -> None:
        inputs, result = self._state.inputs, self.result
        if not (inputs and result and self._alternatives):
            return
        if inputs.item_request:
            notify_user(self, "Items do not regrow. Type how they start, or redo one in the list.")
            return
        prefix = [score.token for score in self._scores[: self._cursor_index]]
        chosen = (*prefix, self._alternatives[self._alternative_index].token)
        length = max(inputs.request.length or 0, len(chosen) + (inputs.request.length or 0) // 2)
        request = replace(inputs.request, prompt=result.prompt, chosen=chosen, length=length)
        self._text_view.regenerate(replace(inputs, request=request))

    def on_probability_bars_selected(self, event: ProbabilityBars.Selected) -> None:
        event.stop()
        self._select_alternative(event.index)
        self.action_regrow()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._page and (offset := event.get_content_offset(self._page)):
            token_index = bisect_right(self._token_offsets, self._page.get_text_index(offset)) - 1
            self._step_cursor(token_index - self._cursor_index)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if text := get_pasted_text(event):
            self._cursor_index = 0
            self._text_view.finish_result(
                GenerationResult(Request(), "a paste", text=text, is_complete=True)
            )
