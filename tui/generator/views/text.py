"""The default view: the prompt and the generated text, with a note on copied spans."""

import asyncio

from textual.app import ComposeResult
from textual.message import Message
from textual.widgets import Static

from engine.generation import compute_copied_fraction
from tui.action_screen import ActionStates, format_action_key
from tui.formatting import format_count, join_fields
from tui.generator.results import CorpusIndexes, GenerationInputs, GenerationResult, ItemRequest
from tui.generator.state import GeneratorState, RefreshMode
from tui.generator.streaming import stream_results_in_thread
from tui.generator.views.base import View, mark_prompt, mark_speakers
from tui.generator.views.items import ItemList
from tui.widgets.page import TextMark, TextPage
from tui.widgets.text import StatusLine, to_plain_content
from tui.workers import exclusive_worker, notify_user

_ENDLESS_DELAY_SECONDS = 0.08  # between chunks, to stream at reading speed
_ENDLESS_CHUNK_TOKENS = {"char": 12, "subword": 4, "word": 3}
_PENDING_TEXT = "Writing…"
_NO_CORPUS_NOTE = "not checked for copying, as the corpus is not at hand"


class TextView(View):
    CONTROLS = ("seed", "temperature", "bars")
    DEFAULT_CSS = "TextView #items, TextView #stop-reason { display: none; }"

    class Changed(Message):
        pass

    def __init__(self, state: GeneratorState) -> None:
        super().__init__(id="text")
        self._state = state
        self._page, self._status_line = TextPage(), StatusLine(classes="note")
        self.items, self._stop_reason_label = ItemList(state), Static(id="stop-reason")

    def compose(self) -> ComposeResult:
        yield from (self._page, self.items, self._stop_reason_label, self._status_line)

    def on_mount(self) -> None:
        message = (
            f"A model writes here. Press {format_action_key(self, 'train')} to train your own."
        )
        self._page.show(message, [TextMark(0, len(message), "faint")])

    def clear(self) -> None:
        super().clear()
        self._stop_reason_label.display = self.items.display = False
        self._page.display = True
        self._page.show(_PENDING_TEXT, [TextMark(0, len(_PENDING_TEXT), "faint")])

    def show(self, inputs: GenerationInputs) -> None:
        was_inspected = (
            self._state.mode is RefreshMode.ON_USER_CHANGE
        )  # the user may have scrolled it
        if not self._state.update_inputs(inputs):
            return
        self.workers.cancel_node(self)
        if was_inspected:
            self._visible_page.scroll_home(animate=False)
        if inputs.corpus_indexes or not inputs.item_request:  # items wait for the indexes
            self._state.pending_inputs = inputs
            self._generate(inputs.pin_items(self._state.pinned_items))

    @property
    def _visible_page(self) -> TextPage:
        return self.items if self.items.display else self._page

    def deactivate(self) -> None:
        if self._state.is_endless:
            self.finish_result()
        elif self._is_generating_verse:  # it would take CPU time from the next view for a minute
            self.workers.cancel_node(self)
            self._state.interrupt_items()
            self._refresh_display()

    @property
    def _is_generating_verse(self) -> bool:
        inputs = self._state.pending_inputs
        return inputs is not None and self._state.form.is_verse and not inputs.request.plain

    def finish_result(self, result: GenerationResult | None = None) -> None:
        """Stop generating, and retain `result`, or the displayed result if it is None."""
        self.workers.cancel_node(self)
        self._state.finish_result()
        if result:
            self._state.set_result(result)
        self._refresh_display()

    def regenerate(self, inputs: GenerationInputs, min_length: int = 0) -> None:
        """Regenerate from `inputs`, and show the new text once it has `min_length` characters."""
        self._state.finish_result()
        self._state.pending_inputs = inputs
        self._generate(inputs, min_length)
        self.refresh_bindings()

    @exclusive_worker
    async def _generate(self, inputs: GenerationInputs, min_length: int = 0) -> None:
        """Stream the results of `inputs`, skipping those shorter than `min_length` characters."""
        chunk_size = (
            1 if inputs.item_request else _ENDLESS_CHUNK_TOKENS[inputs.snapshot.tokenizer.level]
        )
        async for result in stream_results_in_thread(
            inputs, chunk_size if inputs.is_endless else None
        ):
            if result.is_complete or len(result.text) >= min_length:
                self._state.set_result(result)
                self._refresh_display()
                if min_length or inputs.is_endless:
                    self.call_after_refresh(
                        self._visible_page.scroll_to_index, len(self._visible_page.text)
                    )
                if inputs.is_endless:
                    await asyncio.sleep(_ENDLESS_DELAY_SECONDS)

    def on_resize(self) -> None:
        self._refresh_display()

    def _refresh_display(self) -> None:
        state, result = self._state, self._state.result
        if result is None:
            return
        is_itemized = result.item_request is not None
        self.items.display, self._page.display = is_itemized, not is_itemized
        self._show_stop_reason(result)
        if result.item_request:
            self.items.refresh_display()
            notes = _format_item_notes(result, result.item_request, state)
            primary_hint = (
                f"{format_action_key(self, 'save')} Save all"
                if state.is_item_list_focused
                else "tab Choose"
            )
            keys = f"{primary_hint}  {format_action_key(self, 'tune')} Ask for"
            if state.is_item_list_focused and "rhyme" in state.form.options:
                keys = f"{format_action_key(self, 'together')} Line by line  {keys}"
        else:
            start, text = len(result.prompt_tail), result.prompt_tail + result.text
            speakers = state.active_model.model.snapshot.speakers if state.active_model else ()
            copies = (
                TextMark(start + span.start, start + span.end, "copied")
                for span in result.copied_spans
            )
            self._page.show(text, [*mark_speakers(text, speakers), *mark_prompt(result), *copies])
            notes, keys = _format_copy_notes(result, state.corpus_indexes), ""
        if steps := state.history_offset:
            history_note = f"{steps} back, at temperature {result.request.sampling.temperature:.2f}"
            notes = join_fields(history_note, result.attribution), history_note
        self._status_line.set_text(*notes, right_text="" if state.is_drawer_open else keys)
        if result is not self.result:
            self.result = result
            self.post_message(self.Changed())
        if result.is_complete:
            self.refresh_bindings()

    def _show_stop_reason(self, result: GenerationResult) -> None:
        count_text = format_count(len(result.items), "item")
        message = f"Only {count_text}. {result.stop_reason}" if result.items else result.stop_reason
        if result.stop_reason:
            self._stop_reason_label.update(to_plain_content(message, "$warning"))
        self._stop_reason_label.display = bool(result.stop_reason)

    def on_item_list_edited(self) -> None:
        if self._state.pending_inputs is None:
            self.workers.cancel_node(self)
        self._refresh_display()
        self.refresh_bindings()

    def on_item_list_redo_requested(self, event: ItemList.RedoRequested) -> None:
        if self._state.pending_inputs and not (self._state.is_endless or self._is_generating_verse):
            notify_user(self, "The list is still being written.")
        else:
            self.finish_result()
            self._regenerate_item(event.index)

    @exclusive_worker
    async def _regenerate_item(self, index: int) -> None:
        inputs, result = self._state.build_extra_item_inputs(), self._state.result
        if not (inputs and result):
            return
        async for extended in stream_results_in_thread(inputs):
            if extended.partial_item:
                line_count = extended.partial_item.count("\n") + 1
                self._status_line.set_text(f"Writing another… line {line_count}")
        self._refresh_display()
        if extended.stop_reason:
            notify_user(self, f"No other was found. {extended.stop_reason}", "warning")
        elif result is self._state.result:
            *items, new_item = extended.items
            items[index] = new_item
            self.finish_result(result.edit_items(items))

    def get_action_states(self) -> ActionStates:
        state = self._state
        has_result = state.is_result_visible and state.result is not None
        return {
            "back": has_result and state.can_go_back,
            "forward": has_result and state.history_offset > 0,
            "go_on": has_result and not state.is_endless,
            "endless": has_result
            and state.view == "text"
            and ("Stop writing" if state.is_endless else True),
        }

    def action_back(self, steps: int = 1) -> None:
        self._state.step_back(steps)
        self.finish_result()

    def action_forward(self) -> None:
        self.action_back(-1)

    def action_go_on(self, endless: bool = False) -> None:
        inputs, result = self._state.inputs, self._state.result
        if inputs and result:
            self.regenerate(inputs.extend_result(result, endless), len(result.text))

    def action_endless(self) -> None:
        if self._state.is_endless:
            self.finish_result()
        else:
            self.action_go_on(endless=True)


def _format_copy_notes(
    result: GenerationResult, corpus_indexes: CorpusIndexes | None
) -> tuple[str, ...]:
    """Return the status line's variants, from longest to shortest."""
    unknown_note = result.unknown_spans and "underlined: new to the model"
    if result.copied_spans:
        titles = "; ".join(dict.fromkeys(copy.title for copy in result.copied_spans))
        percentage = f"{compute_copied_fraction(result.copied_spans, result.text):.0%} copied"
        return f"{percentage} (underlined) from {titles}", f"{percentage}: {titles}"
    is_checked = corpus_indexes is not None and corpus_indexes.copy_index is not None
    long_note, short_note = (
        ("nothing copied",) * 2 if is_checked else (_NO_CORPUS_NOTE, "not checked for copying")
    )
    return (
        join_fields(unknown_note, corpus_indexes and long_note),
        join_fields(unknown_note or (corpus_indexes and short_note)),
    )


def _format_item_notes(
    result: GenerationResult, item_request: ItemRequest, state: GeneratorState
) -> tuple[str, ...]:
    is_checked = bool(state.corpus_indexes and state.corpus_indexes.known_items)
    count_text = join_fields(
        format_count(
            len(result.items), "new item" if item_request.only_new and is_checked else "item"
        ),
        state.pinned_items and f"{len(state.pinned_items)} kept",
    )
    if result.partial_item:
        return (f"writing {len(result.items) + 1} of {item_request.count or 'many'}…",)
    is_unchecked = item_request.only_new and not is_checked
    return (
        join_fields(count_text, is_unchecked and _NO_CORPUS_NOTE),
        join_fields(count_text, is_unchecked and "unchecked"),
    )
