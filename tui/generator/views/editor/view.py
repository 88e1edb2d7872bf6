"""An editor in which the model suggests continuations at the cursor."""

import asyncio
import re
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from engine.errors import UserError
from engine.generation import SUGGESTION_COUNT, Request, generate_suggestions, prefetch_prompt
from engine.store.drafts import Draft
from tui.action_screen import ActionStates, format_action_key
from tui.actions import build_bindings
from tui.dialogs.questions import InputDialog
from tui.formatting import format_count, join_fields
from tui.generator.results import GenerationInputs, GenerationResult
from tui.generator.streaming import iterate_in_thread, run_in_generation_thread
from tui.generator.views.draft_view import DraftView
from tui.generator.views.editor.manuscript_file import ManuscriptFile
from tui.generator.views.editor.text_area import Editor
from tui.generator.views.suggestion_list import SuggestionList
from tui.workers import exclusive_worker, notify_user, print_on_exit

_WORD = re.compile(r"\s*(?:[^\s\u3000-\u9fff]+|\S)|\s+")  # Chinese and Japanese: a character
_WORD_PREFIX = re.compile(r"[\w'’]{0,20}\Z")
_PREFETCH_CHUNK_CHARACTERS = 125  # small, so that a keystroke never waits long for the thread
_PREFETCH_DELAY_SECONDS = 0.1


class EditorView(DraftView):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "together")
    CONTROLS = ("temperature",)
    NEEDS_FULL_SCREEN = True

    def __init__(self) -> None:
        super().__init__(id="together")
        self._editor = Editor(compact=True, highlight_cursor_line=False)
        self._editor.cursor_blink = False
        self._inputs: GenerationInputs | None = None
        self._file, self._search_query = ManuscriptFile(self), ""
        self._suggestion_list = SuggestionList()
        self._suggestions: tuple[str, ...] = ()
        self._selected_index = 0  # in `_suggestions`
        self._anchor = (0, 0)  # the location where `_suggestions` start
        self._anchor_context = ""  # the text before `_anchor` that they continue
        self._edit_location = (0, 0)  # of the cursor, at the last edit or request for suggestions

    def compose(self) -> ComposeResult:
        yield from (self._editor, self._suggestion_list, self._status_line)

    def activate(self) -> bool:
        self._editor.focus()
        return True

    def clear(self) -> None:
        """Remove only the suggestions; the text belongs to the user."""
        self.workers.cancel_group(self, "_suggest")
        self._inputs, self._suggestions = None, ()
        self._editor.show_continuation("")
        self._suggestion_list.show((), 0)

    def show(self, inputs: GenerationInputs) -> None:
        previous, self._inputs = self._inputs, inputs
        if self._draft is None:
            self._draft = Draft()
            text = self._file.restore(self._draft.text, self._draft.metadata)
            self._load_text(text if text or self._file.name else inputs.request.prompt)
        self._update_result()
        # A newer snapshot alone must not replace a suggestion that the user is reading.
        if not previous or previous.request != inputs.request:
            self._request_suggestions()

    def _load_text(self, text: str) -> None:
        self._editor.load_text(text)
        self._editor.move_cursor(self._editor.document.end)
        self.call_after_refresh(self._editor.scroll_cursor_visible)
        self.save(new_version=True)

    def _update_result(self) -> None:
        if self._inputs:
            author = f"you and {self._inputs.active_model.name}"
            self.result = GenerationResult(Request(), author, text=self._editor.text)

    def _request_suggestions(self, retained: str = "") -> None:
        """Generate suggestions that the arrow keys can select. `retained` stays the first."""
        self._edit_location = self._editor.cursor_location
        self._suggest(retained)

    @property
    def _can_select_suggestion(self) -> bool:
        """False while the user moves through the text, where ↑ and ↓ must move the cursor."""
        return self._editor.cursor_location in (self._edit_location, self._editor.document.end)

    @exclusive_worker
    async def _suggest(self, retained: str = "") -> None:
        inputs, anchor = self._inputs, self._editor.cursor_location
        if inputs is None:
            return
        context = self._editor.get_context_window(anchor)
        # With one seed for all locations, successive suggestions would resemble each other.
        request = replace(inputs.request, prompt=context, seed=inputs.request.seed + sum(anchor))
        count = SUGGESTION_COUNT if self._can_select_suggestion else 1
        updates = generate_suggestions(inputs.snapshot, request, count, retained)
        async for suggestions in iterate_in_thread(updates):
            if len(suggestions) <= 1:
                self._selected_index = 0
            self._anchor, self._anchor_context, self._suggestions = anchor, context, suggestions
            self._refresh_display()

    @exclusive_worker
    async def _prefetch_context(self) -> None:
        """After a pause in typing, prefill the prefix cache with this window and the next."""
        await asyncio.sleep(_PREFETCH_DELAY_SECONDS)
        inputs, editor = self._inputs, self._editor
        if inputs and not inputs.snapshot.layout.itemized:  # an item's start is its whole context
            cursor, step = editor.cursor_location, _PREFETCH_CHUNK_CHARACTERS
            for window in [editor.get_context_window(cursor, strides) for strides in (0, 1)]:
                for end in range(step, len(window) + step, step):
                    request = replace(inputs.request, prompt=window[:end])
                    await run_in_generation_thread(prefetch_prompt, inputs.snapshot, request)

    def _list_remainders(self) -> list[str]:
        """Return each suggestion's part that is not typed yet, or "" if the text has diverged."""
        editor, cursor = self._editor, self._editor.cursor_location
        row_distance = cursor[0] - self._anchor[0]
        if not (
            self._anchor <= cursor
            and row_distance <= max(map(len, self._suggestions), default=-1)
            and editor.selection.is_empty
            and editor.get_context_window(self._anchor) == self._anchor_context
        ):
            return []
        typed = editor.get_text_range(self._anchor, cursor)
        return [text[len(typed) :] if text.startswith(typed) else "" for text in self._suggestions]

    @property
    def _continuation(self) -> str:
        """The remainder of the selected suggestion, or else of another that the user is typing."""
        remainders = self._list_remainders()
        return next(filter(None, remainders[self._selected_index :] + remainders), "")

    def _refresh_display(self) -> None:
        editor, continuation = self._editor, self._continuation
        editor.show_continuation(continuation)
        if continuation and self._can_select_suggestion:
            row, column = editor.cursor_location
            word_prefix = _WORD_PREFIX.findall(editor.document[row][:column])[0]
            listed = (
                self._suggestions if editor.cursor_location == self._anchor else (continuation,)
            )
            self._suggestion_list.show(listed, listed.index(continuation), word_prefix)
        else:
            self._suggestion_list.show((), 0)
        self._refresh_changed_bindings()

    def on_text_area_changed(self) -> None:
        self._update_result()
        self._request_suggestions(retained=self._continuation)
        self.save_after_delay()
        self._refresh_display()

    def on_text_area_selection_changed(self) -> None:
        """Suggest after a cursor move only at a line's end, where no text is displaced."""
        if self._editor.cursor_at_end_of_line and not self._continuation:
            self._suggest()
        self._prefetch_context()
        self._refresh_display()

    def get_draft_text(self) -> str:
        return self._editor.text

    def get_draft_metadata(self) -> bytes:
        return self._file.metadata

    def show_saved_status(self) -> None:
        text, name = self._editor.text, self._file.name
        word_count = format_count(len(text.split()), "word")
        edited = (
            self._file.has_unsaved_edits(text)
            and f"edited, {format_action_key(self, 'save_manuscript')} saves"
        )
        status = (
            join_fields(name, word_count, edited) if name else f"{word_count}, saved as you type"
        )
        keys = {"open_manuscript": "Open", "find": "Find", "drafts": "Drafts"}
        right_text = "  ".join(
            f"{format_action_key(self, action)} {label}" for action, label in keys.items()
        )
        self._status_line.set_text(status, right_text=right_text)

    @exclusive_worker
    async def action_open_manuscript(self) -> None:
        if error := self.save():
            raise UserError(f"The text in the editor would be lost: {error}.")
        if (text := await self._file.open(self._editor.text)) is not None:
            self._load_text(text)

    @exclusive_worker
    async def action_save_manuscript(self, save_as: bool = False) -> None:
        self.save()  # the backup, in case a write in place is interrupted
        await self._file.save(self._editor.text, save_as)
        self.save()

    def action_save_as(self) -> None:
        self.action_save_manuscript(save_as=True)

    @exclusive_worker
    async def action_find(self) -> None:
        dialog = InputDialog(
            "Find", "The next place after the cursor that has:", self._search_query, str
        )
        if query := await self.app.push_screen_wait(dialog):
            self._search_query = query
            if not self._editor.select_next(query):
                notify_user(self, f"The text has no “{query}”.")

    @exclusive_worker
    async def action_drafts(self) -> None:
        text = await self.choose_version("Earlier versions and other drafts")
        if text is not None:
            self._file.close()  # or saving would overwrite the file with an unrelated text
            editor = self._editor
            editor.history.checkpoint()
            editor.replace(text, (0, 0), editor.document.end)
            editor.move_cursor(editor.document.end)
            self.save(new_version=True)

    def close_draft(self) -> None:
        if self._draft and not self.save() and self._file.has_unsaved_edits(self._editor.text):
            name = self._file.name
            print_on_exit(self, f"Your last edits are in the editor's draft, but not in {name}.")
        super().close_draft()

    def get_action_states(self) -> ActionStates:
        """Bind the arrows only where they have a suggestion to act on.

        Tab stays bound, or it would move the focus.
        """
        listed_count = len(self._suggestion_list.suggestions)
        return {
            "accept_word": bool(self._continuation) and self._editor.cursor_at_end_of_line,
            "previous_suggestion": listed_count > 1 and self._selected_index > 0,
            "next_suggestion": self._selected_index < listed_count - 1,
        }

    def _select_suggestion(self, index: int) -> None:
        self._selected_index = index
        self._refresh_display()

    def action_previous_suggestion(self) -> None:
        self._select_suggestion(self._selected_index - 1)

    def action_next_suggestion(self) -> None:
        self._select_suggestion(self._selected_index + 1)

    def on_suggestion_list_selected(self, event: SuggestionList.Selected) -> None:
        self._accept(self._suggestion_list.suggestions[event.index])

    def action_accept_word(self) -> None:
        if word := _WORD.match(self._continuation):
            self._accept(word[0])

    def action_accept_all(self) -> None:
        if continuation := self._continuation:
            self._accept(continuation)
        else:
            self._request_suggestions()

    def _accept(self, text: str) -> None:
        self._editor.history.checkpoint()
        self._editor.insert(text, maintain_selection_offset=False)
        self._editor.history.checkpoint()

    def action_undo(self) -> None:
        self._editor.undo()
