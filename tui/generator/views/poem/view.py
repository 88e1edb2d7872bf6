"""A poem whose lines the user pins, edits, or has the model write again."""

from collections import deque
from collections.abc import MutableSequence
from dataclasses import replace
from itertools import count
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import BindingType

from engine.errors import UserError
from engine.generation import (
    LineVersion,
    Poem,
    Request,
    deserialize_poem,
    get_prosody,
    infer_line_plans,
    rewrite_lines,
    serialize_poem,
)
from engine.language.words import get_last_word
from engine.store.drafts import Draft
from tui.action_screen import ActionStates, format_action_key
from tui.actions import build_bindings
from tui.formatting import format_count, join_fields
from tui.generator.results import GenerationInputs, GenerationResult, ItemRequest
from tui.generator.streaming import iterate_in_thread, stream_results_in_thread
from tui.generator.views.draft_view import DraftView
from tui.generator.views.poem.text_area import PoemEditor
from tui.generator.views.suggestion_list import SuggestionList
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker, format_error, notify_user

_MAX_UNDO_COUNT = 500
_SEED_STRIDE = 1000  # between two requests; `rewrite_lines` adds each line's index

type _UndoStep = tuple[Poem, int]  # with the cursor's row


class PoemView(DraftView):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "poem")
    CONTROLS = ("temperature",)
    NEEDS_FULL_SCREEN = True
    SHOWS_FORM_SUMMARY = False  # the gutter shows each line's own form

    def __init__(self) -> None:
        super().__init__(id="poem")
        self._editor = PoemEditor(compact=True, show_line_numbers=True, highlight_cursor_line=False)
        self._editor.cursor_blink = self._editor.match_cursor_bracket = False
        self._version_list = SuggestionList()
        self._inputs: GenerationInputs | None = None
        self._poem = Poem()
        self._requested_item: tuple[str, bool] | None = None  # see `request_item`
        self._opened_item = ""  # the item that `_poem` started as
        self._undo_stack: deque[_UndoStep] = deque(maxlen=_MAX_UNDO_COUNT)
        self._redo_stack: list[_UndoStep] = []
        self._typing_row: int | None = None  # keystrokes in this row share one undo step
        self._pending_prefixes: dict[int, str] = {}  # by row, for the lines to be rewritten
        self._is_writing_poem = False
        self._notice = ""  # shown in the status line until the next change or move
        self._seed_offsets = count(_SEED_STRIDE, _SEED_STRIDE)

    def compose(self) -> ComposeResult:
        yield from (self._editor, self._version_list, self._status_line)

    def activate(self) -> bool:
        tab, enter = (format_action_key(self, name) for name in ("rewrite_line", "keep_line"))
        self._version_list.placeholder = (
            f"Press {tab} for another line, and {enter} to keep one.\n"
            f"Type a line of your own, or only its first words and then {tab}."
        )
        self._editor.focus()
        return True

    def clear(self) -> None:
        """Stop generating. The poem belongs to the user, and stays when the model changes."""
        self._cancel_generation()
        self._inputs = None

    def request_item(self, item: str, is_selected: bool) -> None:
        """Open `item` at the next `show`. It replaces an edited poem only if it `is_selected`."""
        self._requested_item = item, is_selected

    def show(self, inputs: GenerationInputs) -> None:
        previous, self._inputs = self._inputs, inputs
        self._editor.prosody = get_prosody(inputs.snapshot)
        if self._draft is None:
            self._draft = Draft("poems", has_automatic_versions=False)
            self._poem = deserialize_poem(self._draft.text)
        if self._requested_item:
            (item, is_selected), self._requested_item = self._requested_item, None
            self._open_item(item, is_selected)
        elif previous and _get_verse_options(previous) != _get_verse_options(inputs):
            self._set_poem(self._infer_plans(self._read_poem()))

    def _open_item(self, item: str, is_selected: bool) -> None:
        if self._poem.is_edited and not (is_selected and item != self._opened_item):
            self._notice = (
                f"Your poem, as you left it. {format_action_key(self, 'new_poem')} starts another."
            )
            self._refresh_display()
            self._select_row(self._editor.row, 1)
        elif item:
            self._opened_item = item
            self._replace_poem(self._infer_plans(Poem.from_text(item)))
        else:  # no item is complete yet; the list's own seed writes its first one here
            self._seed_offsets = count(0, _SEED_STRIDE)
            self.action_new_poem()

    def _infer_plans(self, poem: Poem) -> Poem:
        assert self._inputs
        try:
            plans = infer_line_plans(self._inputs.snapshot, self._inputs.request, poem.text)
        except UserError:  # a partly typed scheme, which the pane reports
            return poem
        return poem.replace_plans(plans)

    def _read_poem(self) -> Poem:
        """Return the poem, with any keystroke whose `Changed` message is still in the queue."""
        editor, poem = self._editor, self._poem
        if editor.poem is poem and editor.text != poem.text:
            edited = poem.apply_edit(editor.text)
            has_same_rows = len(edited.lines) == len(poem.lines)
            if has_same_rows:
                for index in edited.list_changed_lines(poem):
                    self._drop_pending_line(index)
            else:
                self._cancel_generation()
            row = editor.cursor_location[0]
            is_new_step = row != self._typing_row or not has_same_rows
            self._set_poem(edited, is_new_step, is_typing=has_same_rows)
            self._typing_row = row
        return self._poem

    def _set_poem(self, poem: Poem, is_new_step: bool = True, is_typing: bool = False) -> None:
        """Make `poem` current. If it lacks a pinned line, the draft stores the previous poem."""
        new_version = not is_typing and poem.is_missing_lines_of(self._poem)
        if is_new_step and poem != self._poem and self._poem != Poem():
            self._undo_stack.append((self._poem, self._editor.row))
            self._redo_stack.clear()
        if new_version:
            self.save()  # a delayed save may be pending, and the version is what was last saved
        self._poem, self._typing_row, self._notice = poem, None, ""
        if new_version:
            self.save(new_version=True)
        else:
            self.save_after_delay()
        self._refresh_display()

    def _replace_poem(self, poem: Poem) -> None:
        self._cancel_generation()
        self._set_poem(poem)
        self._select_row(0, 1)

    def _refresh_display(self) -> None:
        self._editor.show(self._poem, frozenset(self._pending_prefixes))
        earlier = self._poem.lines[self._editor.row].earlier
        self._version_list.show([version.text for version in earlier], 0)
        title = f"{format_action_key(self, 'earlier_line')} gets it back" if earlier else ""
        if title != (self._version_list.border_title or ""):
            self._version_list.border_title = title
        if self._inputs:
            author = f"you and {self._inputs.active_model.name}"
            self.result = GenerationResult(
                Request(), author, text=self._poem.text, is_complete=True
            )
        if not self._save_error:
            self.show_saved_status()
        self._refresh_changed_bindings()

    def on_text_area_changed(self) -> None:
        self._read_poem()

    def on_text_area_selection_changed(self) -> None:
        self._read_poem()
        self._refresh_display()

    def get_draft_text(self) -> str:
        return serialize_poem(self._poem)

    @override
    def format_draft_text(self, text: str) -> str:
        return deserialize_poem(text).text

    def show_saved_status(self) -> None:
        labels = {"new_poem": "New", "earlier_poems": "Earlier"}
        keys = "  ".join(f"{format_action_key(self, name)} {labels[name]}" for name in labels)
        if self._notice:
            self._status_line.set_text(to_plain_content(self._notice, "$warning"))
        else:
            status = join_fields(self._is_writing_poem and "writing…", self._describe_line())
            self._status_line.set_text(
                join_fields(status, "saved as you write"), status, right_text=keys
            )

    def _describe_line(self) -> str:
        """Say what the position of the cursor's line requires."""
        poem, row = self._poem, min(self._editor.row, len(self._poem.lines) - 1)
        plan, text = poem.lines[row].plan, poem.lines[row].current.text
        if not plan.is_in_stanza:
            return {"title": "The title", "label": "A heading"}.get(plan.kind, "A stanza break")
        partners = poem.list_rhyme_partners(row)
        verb = "should rhyme" if poem.is_rhyme_broken(row, self._editor.prosody) else "rhymes"
        syllable_count = self._editor.prosody.count_syllables(text)
        return join_fields(
            f"{syllable_count} of {plan.syllables} syllables"
            if plan.syllables not in (0, syllable_count)
            else format_count(syllable_count, "syllable"),
            bool(partners) and f"{verb} with “{get_last_word(poem.texts[partners[0]])}”",
            plan.kind == "repeat" and "a refrain",
            self._editor.prosody.is_by_spelling and "by spelling",
        )

    def _select_row(self, row: int, step: int) -> None:
        """Select `row`, or the next writable one in the direction `step`, or else stay."""
        rows = range(row, len(self._poem.lines) if step > 0 else -1, step)
        self._editor.select_line(next(filter(self._poem.is_writable, rows), self._editor.row))

    def _cancel_generation(self) -> None:
        for group in ("_write_poem", "_write_lines"):
            self.workers.cancel_group(self, group)
        self._pending_prefixes, self._is_writing_poem = {}, False

    def _build_reseeded_inputs(self) -> GenerationInputs:
        """Return the inputs with the next random seed."""
        assert self._inputs
        request = self._inputs.request
        seed = request.seed + next(self._seed_offsets)
        return replace(self._inputs, request=replace(request, seed=seed))

    @exclusive_worker
    async def _write_poem(self, inputs: GenerationInputs) -> None:
        """Replace the poem with a new one. Its first lines can be edited while the rest arrive."""
        previous_text, first_undo_index = "", 0
        async for result in stream_results_in_thread(inputs):
            self._read_poem()
            if not self._is_writing_poem:  # cancelled by an edit that moved the lines
                return
            if text := result.partial_item or result.text:
                poem = self._infer_plans(Poem.from_text(text))
                if previous_text and f"{text}\n".startswith(f"{previous_text}\n"):
                    self._append_lines(poem, first_undo_index)
                else:
                    self._pending_prefixes = {}
                    self._set_poem(poem)
                    self._select_row(0, 1)
                    first_undo_index = len(self._undo_stack)
                previous_text = text
            self._notice = result.stop_reason
        self._is_writing_poem = False
        self._refresh_display()

    def _append_lines(self, longer: Poem, first_undo_index: int) -> None:
        """Extend the poem, and its undo steps from `first_undo_index`, which would truncate it."""
        for index in range(first_undo_index, len(self._undo_stack)):
            poem, row = self._undo_stack[index]
            self._undo_stack[index] = poem.append_lines(longer), row
        self._set_poem(self._poem.append_lines(longer), is_new_step=False)

    def _rewrite_lines(self, prefixes: dict[int, str]) -> None:
        """Rewrite the rows of `prefixes`, and after them those that were pending already."""
        self._pending_prefixes = prefixes | self._pending_prefixes | prefixes
        self._refresh_display()
        self._write_lines(self._build_reseeded_inputs())

    @exclusive_worker
    async def _write_lines(self, inputs: GenerationInputs) -> None:
        prefixes, is_first_line, notice = dict(self._pending_prefixes), True, ""
        lines = rewrite_lines(inputs.snapshot, inputs.request, self._poem, prefixes)
        try:
            async for row, text in iterate_in_thread(lines):
                poem, cursor_row = self._read_poem(), self._editor.row
                if (prefix := self._pending_prefixes.pop(row, None)) is None:
                    continue  # the user has edited or pinned it meanwhile
                if text is None:
                    notice = "No line was found that fits. Try again, or change a rhyme word."
                    continue
                version = LineVersion(text, is_pinned=bool(prefix.strip()))
                self._set_poem(poem.push_version(row, version), is_first_line)
                is_first_line = False
                if poem.get_source_index(cursor_row) == poem.get_source_index(row):
                    self._editor.select_line(cursor_row, len(prefix))
        except UserError as error:
            notice = format_error(error)
        self._read_poem()
        self._pending_prefixes, self._notice = {}, notice
        self._refresh_display()

    def _drop_pending_line(self, row: int) -> None:
        """Stop line `row` from being replaced, because the user has chosen its text."""
        for index in (row, self._poem.get_source_index(row)):
            self._pending_prefixes.pop(index, None)

    def get_action_states(self) -> ActionStates:
        line = self._poem.lines[min(self._editor.row, len(self._poem.lines) - 1)]
        return {
            "rewrite_line": "Finish line" if self._get_prefix().strip() else True,
            "toggle_line": "Let go" if line.current.is_pinned else True,
        }

    def _get_prefix(self) -> str:
        editor = self._editor
        row, column = min(editor.selection)
        if row != editor.row or editor.poem is not self._poem:
            return ""
        return self._poem.get_prefix(row, column, editor.prosody)

    def action_previous_line(self) -> None:
        self.action_next_line(-1)

    def action_next_line(self, step: int = 1) -> None:
        self._notice = ""
        self._select_row(self._editor.row + step, step)

    def action_rewrite_line(self) -> None:
        if self._read_poem().is_writable(row := self._editor.row):
            self._rewrite_lines({row: self._get_prefix()})

    def action_rewrite_poem(self) -> None:
        if rows := self._read_poem().list_unpinned_lines():
            self._rewrite_lines(dict.fromkeys(rows, ""))
        else:
            notify_user(
                self, f"Every line is kept. {format_action_key(self, 'toggle_line')} lets one go."
            )

    def action_keep_line(self) -> None:
        """Pin the line and go on. Unpinned lines that no longer rhyme with it are rewritten."""
        row = self._editor.row
        self._pin_line(row, is_pinned=True)
        if outdated := self._poem.list_outdated_partners(row, self._editor.prosody):
            self._rewrite_lines(dict.fromkeys(outdated, ""))
        self.action_next_line()

    def action_toggle_line(self) -> None:
        row = self._editor.row
        self._pin_line(row, not self._read_poem().lines[row].current.is_pinned)
        self._editor.select_line(row)

    def _pin_line(self, row: int, is_pinned: bool) -> None:
        self._drop_pending_line(row)
        self._set_poem(self._read_poem().set_pinned(row, is_pinned))

    def action_earlier_line(self) -> None:
        row = self._editor.row
        self._drop_pending_line(row)
        self._set_poem(self._read_poem().restore_earlier_version(row))
        self._editor.select_line(row)

    def on_suggestion_list_selected(self, event: SuggestionList.Selected) -> None:
        row, poem = self._editor.row, self._read_poem()
        self._drop_pending_line(row)
        self._set_poem(poem.push_version(row, poem.lines[row].earlier[event.index]))
        self._editor.select_line(row)

    def action_insert_line(self) -> None:
        row = self._editor.row
        self._cancel_generation()
        self._set_poem(self._read_poem().insert_line(row + 1))
        self._editor.select_line(row + 1)

    def action_undo_poem(self) -> None:
        self._restore_step(self._undo_stack, self._redo_stack)

    def action_redo_poem(self) -> None:
        self._restore_step(self._redo_stack, self._undo_stack)

    def _restore_step(
        self, source: MutableSequence[_UndoStep], target: MutableSequence[_UndoStep]
    ) -> None:
        current = self._read_poem()
        if source:
            self._cancel_generation()
            poem, row = source.pop()
            target.append((current, self._editor.row))
            self._set_poem(poem, is_new_step=False)
            self._editor.select_line(min(row, len(poem.lines) - 1))

    def action_new_poem(self) -> None:
        self._opened_item = ""
        self._cancel_generation()
        self._is_writing_poem = True
        self._refresh_display()
        self._write_poem(
            replace(self._build_reseeded_inputs(), item_request=ItemRequest(1, only_new=True))
        )

    @exclusive_worker
    async def action_earlier_poems(self) -> None:
        if (text := await self.choose_version("Earlier poems")) is not None:
            self._opened_item = ""
            self._replace_poem(deserialize_poem(text))


def _get_verse_options(inputs: GenerationInputs) -> tuple[str, tuple[int, ...]]:
    return inputs.request.constraints.rhyme, inputs.request.constraints.syllables
