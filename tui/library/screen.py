"""The library: every saved model, and what can be done with one."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from engine.comparison import compare, load_runs
from engine.errors import UserError
from engine.sanitize import strip_control_characters
from engine.store import (
    LibraryEntry,
    delete_model,
    find_exclusive_corpus,
    import_model,
    list_models,
    list_starters,
    read_card,
    rename_model,
)
from tui.action_screen import ActionProvider, ActionScreen, ActionStates, format_action_key
from tui.actions import build_bindings
from tui.cards import format_card_rows
from tui.corpus.pane import CorpusPane
from tui.dialogs.files import choose_file
from tui.dialogs.popup import make_label_table
from tui.dialogs.questions import ConfirmDialog, InputDialog
from tui.exporting import export_comparison, export_open_model
from tui.library.dialogs import ComparisonDialog, ask_for_variation, show_cache_dialog
from tui.library.table import ModelTable
from tui.open_model import open_model
from tui.training.chart import Overlays
from tui.widgets.key_bar import KeyBar
from tui.widgets.pane import Pane
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker, notify_user

LibraryChoice = Literal["open", "resume", "fine_tune"]


class LibraryScreen(ActionProvider, ActionScreen):
    """After it closes, `choice` and `moved_paths` tell the main screen what to do."""

    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "library")
    DEFAULT_CSS = """
    LibraryScreen #about { height: 11; }
    LibraryScreen.-tall #about { height: 14; }
    """

    def __init__(self, overlays: Overlays) -> None:
        super().__init__(id="library")
        self.choice: tuple[LibraryChoice, Path] | None = None
        self.moved_paths: dict[Path, Path | None] = {}  # old to new; None if deleted
        self._overlays = overlays
        self._table, self._details = ModelTable(overlays.models), Static()

    def compose(self) -> ComposeResult:
        with Pane("Library", id="models", action_group="Comparing runs"):
            yield self._table
        with Pane("Model", id="about", action_group="Library"):
            yield self._details
        yield KeyBar()

    def on_mount(self) -> None:
        self._refresh_table()

    @exclusive_worker
    async def _refresh_table(self, current_name: str | None = None) -> None:
        self._table.show(await asyncio.to_thread(_list_entries), current_name)
        self.on_data_table_row_highlighted()

    def on_data_table_row_highlighted(self) -> None:
        entry = self._table.entry
        self.query_one("#about", Pane).set_title_suffix(entry.name if entry else "")
        if entry and entry.card:
            sample = Text(
                "\n" + " ".join(strip_control_characters(entry.card.sample).split()), "italic"
            )
            self._details.update(Group(make_label_table(format_card_rows(entry.card)), sample))
        elif entry:
            self._details.update(to_plain_content(entry.error_message, "$error"))
        else:
            self._details.update(
                f"Every run lands here. {format_action_key(self, 'import')} imports a model."
            )
        self.refresh_bindings()

    @property
    def _path(self) -> Path:
        assert self._table.entry
        return self._table.entry.path

    def get_action_states(self) -> ActionStates:
        entry = self._table.entry
        card = entry.card if entry else None
        is_user_model = entry is not None and entry.path not in list_starters()
        checked_paths = self._table.checked_paths
        return {
            **dict.fromkeys(("open", "fine_tune", "overlay", "compare_runs"), card is not None),
            "tick_run": card is not None and (self._path not in checked_paths or "Untick"),
            "export": f"Export {len(checked_paths)}"
            if len(checked_paths) > 1
            else card is not None,
            "vary": card is not None and is_user_model,
            **dict.fromkeys(("rename", "delete"), is_user_model),
            "resume": card is not None and is_user_model and (card.unfinished or "Train on"),
        }

    def _close_with_choice(self, choice: LibraryChoice) -> None:
        self.choice = choice, self._path
        self.dismiss()

    async def on_data_table_row_selected(self) -> None:
        await self.run_action("do('open')")

    def action_open(self) -> None:
        self._close_with_choice("open")

    def action_resume(self) -> None:
        self._close_with_choice("resume")

    def action_fine_tune(self) -> None:
        self._close_with_choice("fine_tune")

    def action_close(self) -> None:
        self.dismiss()

    def action_tick_run(self) -> None:
        self._table.toggle_checked(self._path)
        self.refresh_bindings()

    @exclusive_worker
    async def action_compare_runs(self) -> None:
        paths = self._table.get_comparison_paths()
        if len(paths) < 2:
            raise UserError(
                f"No other run has the held-out text of {self._path.stem}. Make one with "
                f"{format_action_key(self, 'vary')}, "
                f"or tick any runs with {format_action_key(self, 'tick_run')}."
            )
        self.app.push_screen(ComparisonDialog(compare(await asyncio.to_thread(load_runs, paths))))

    @exclusive_worker
    async def action_vary(self) -> None:
        if request := await ask_for_variation(self.app, self._path):
            corpus, settings = request
            pane = self.app.screen_stack[-2].query_one(CorpusPane)
            self.dismiss()
            pane.post_message(
                pane.TrainRequested(corpus, replace(settings, device=pane.settings.device))
            )

    @exclusive_worker
    async def action_overlay(self) -> None:
        other = await asyncio.to_thread(open_model, self._path)
        self._overlays.toggle(other)
        self._refresh_table(other.name)

    @exclusive_worker
    async def action_export(self) -> None:
        if len(checked_paths := self._table.checked_paths) > 1:
            await export_comparison(
                self.app, compare(await asyncio.to_thread(load_runs, checked_paths))
            )
        else:
            await export_open_model(self.app, await asyncio.to_thread(open_model, self._path))

    @exclusive_worker
    async def action_import(self) -> None:
        if source := await choose_file(self.app, "Import a model"):
            path = await asyncio.to_thread(import_model, source)
            notify_user(self, f"Imported as {path.stem}.")
            self._refresh_table(path.stem)

    @exclusive_worker
    async def action_rename(self) -> None:
        path = self._path
        question = InputDialog(
            "Rename", f"A new name for {path.stem}.", path.stem, partial(rename_model, path)
        )
        if renamed := await self.app.push_screen_wait(question):
            self._record_move(path, renamed)

    @exclusive_worker
    async def action_delete(self) -> None:
        path = self._path
        text = f"{path.stem} will be gone for good."
        if await asyncio.to_thread(find_exclusive_corpus, path):
            text += " No other model uses its corpus, so the cached copy of that goes too."
            text += " Your own files stay."
        if await self.app.push_screen_wait(
            ConfirmDialog("Delete this model?", text, "Delete", "Keep it")
        ):
            await asyncio.to_thread(delete_model, path)
            self._record_move(path, None)

    @exclusive_worker
    async def action_cache(self) -> None:
        await show_cache_dialog(self.app)

    def _record_move(self, old: Path, new: Path | None) -> None:
        original = next(
            (original for original, latest in self.moved_paths.items() if latest == old), old
        )
        self.moved_paths[original] = new
        self._table.update_checked_path(old, new)
        self._overlays.models.pop(old.stem, None)
        self._refresh_table(new.stem if new else None)


def _list_entries() -> list[LibraryEntry]:
    cards = {path: read_card(path) for path in list_starters()}
    return [
        *list_models(),
        *(
            LibraryEntry(path, path.stat().st_size, card.created.timestamp(), card)
            for path, card in cards.items()
        ),
    ]
