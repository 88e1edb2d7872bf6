"""The library's dialogs: comparing runs, varying a run, and clearing cached corpora."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import App
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup
from textual.widgets import Input

from engine.comparison import Comparison, SavedRun, load_runs, settings_like
from engine.comparison.derived_settings import get_fixed_fields
from engine.corpus import Corpus
from engine.errors import UserError
from engine.model_corpus import CorpusNotCachedError, require_cached_corpus
from engine.store import CachedCorpus, delete_cached_corpus, find_model, list_cached_corpora
from engine.tokens import LEVEL_NAMES, Level
from engine.training import Settings
from tui.corpus.advanced import SettingsForm
from tui.corpus.settings import SETTING_DESCRIPTIONS, apply_fields, parse_field
from tui.dialogs.popup import InfoDialog, make_label_table
from tui.dialogs.questions import ConfirmDialog, SelectDialog
from tui.exporting import export_comparison
from tui.formatting import format_count, format_size, join_fields
from tui.parameters import insert_field_labels
from tui.reports.tables import COLUMN_GAP, build_tables, format_setting
from tui.training.runner import ask_for_corpus
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker

_CELL_STYLES = {"heading": "bold", "setting": "italic", "best": "bold reverse", "": ""}

_SCRATCH = "scratch"
# A variation reuses the corpus, so its options do not apply, and the device is not varied.
_VARY_DESCRIPTIONS = {
    **{
        name: description
        for name, description in SETTING_DESCRIPTIONS.items()
        if name not in ("device", "split", "encoding")
    },
    "level": "What a token is: char, subword or word",
    "start": f"A model to fine-tune, or {_SCRATCH}",
}
_COMMON_FIELDS = ("hidden", "layers", "rate", "dropout", "level", "start")  # listed first

_CACHE_EXPLANATION = (
    "A model's text is kept for resuming it and for the copy check. Choose one to clear it."
)


@dataclass(frozen=True)
class _ComparisonTables:
    """A Rich renderable that splits the tables for the width available when it is drawn."""

    comparison: Comparison

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for index, rows in enumerate(build_tables(self.comparison, options.max_width)):
            table = Table.grid(padding=(0, COLUMN_GAP))
            for row in rows:
                table.add_row(*(Text(cell.text, _CELL_STYLES[cell.kind]) for cell in row))
            yield from ("", table) if index else (table,)


class ComparisonDialog(InfoDialog):
    DEFAULT_CSS = "ComparisonDialog #frame { width: 124; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("e", "export")]
    KEY_HINTS = "↑↓ Scroll  e Export  esc Close"

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        bullets = [
            ("•", insert_field_labels(note)) for note in (*comparison.reasons, *comparison.notes)
        ]
        shared = join_fields(
            *(
                f"{name}={format_setting(value)}"
                for name, value in comparison.shared_settings.items()
            )
        )
        super().__init__(
            format_count(len(comparison.runs), "run"),
            to_plain_content(
                comparison.finding, "bold" if comparison.comparable else "bold $warning"
            ),
            *([make_label_table(bullets)] if bullets else []),
            _ComparisonTables(comparison),
            to_plain_content(f"In common: {shared}", "$foreground 65%"),
        )

    @exclusive_worker
    async def action_export(self) -> None:
        await export_comparison(self.app, self._comparison)


class VaryForm(SettingsForm):
    """Asks which settings to change in a repetition of `run`, as `train --like` does."""

    KEY_HINTS = "↑↓ Move  enter Train  esc Cancel"
    SUBMIT_LABEL = "Train"

    def __init__(self, path: Path, run: SavedRun) -> None:
        advice = f"Type what is to change. Every empty field stays as it was in {run.name}."
        if run.card.started_from:
            advice += f" To vary the network too, set start to {_SCRATCH}."
        descriptions = {
            name: _VARY_DESCRIPTIONS[name] for name in (*_COMMON_FIELDS, *_VARY_DESCRIPTIONS)
        }
        super().__init__(f"Vary {run.name}", advice, descriptions, {})
        self._path, self._card, card = path, run.card, run.card
        values = run.plan | {"epochs": "", "time": "", "steps": ""}
        if length := run.length:
            if length.unit == "seconds":
                values["time"] = f"{format_setting(length.amount)}s"
            else:
                values[length.unit] = length.amount
        else:
            values["steps"] = card.steps
        values |= {"level": card.level, "start": card.started_from or _SCRATCH, "seed": card.seed}
        for name, field in self.fields.items():
            field.placeholder = format_setting(values[name])

    def on_mount(self) -> None:
        self._show_variable_fields()
        fixed_fields = self._get_fixed_fields()
        next(field for name, field in self.fields.items() if name not in fixed_fields).focus()

    @on(Input.Changed)
    def _show_variable_fields(self) -> None:
        """Show only the fields that the entered base model and token level leave variable."""
        fixed_fields = self._get_fixed_fields()
        for name, field in self.fields.items():
            field.query_ancestor(HorizontalGroup).display = name not in fixed_fields

    def _get_fixed_fields(self) -> set[str]:
        start = self.fields["start"].value.strip() or self._card.started_from or _SCRATCH
        level = _find_level(self.fields["level"].value) or self._card.level
        return get_fixed_fields(start != _SCRATCH, level)

    def validate_field(self, name: str, text: str) -> None:
        if name == "level":
            _parse_level(text)
        elif name != "start":
            parse_field(name, text)

    def build_settings(self, field_texts: Mapping[str, str]) -> Settings:
        fixed_fields = self._get_fixed_fields()
        field_texts = {name: text for name, text in field_texts.items() if name not in fixed_fields}
        overrides = apply_fields(
            Settings(), {name: field_texts.get(name, "") for name in SETTING_DESCRIPTIONS}
        )
        overrides = replace(overrides, level=_parse_level(field_texts.get("level", "")))
        if (start := field_texts.get("start", "").strip()) == _SCRATCH:
            overrides = replace(overrides, scratch=True)
        elif start:
            overrides = replace(overrides, start_from=str(find_model(start).absolute()))
        return settings_like(self._path, overrides)


def _find_level(text: str) -> Level | None:
    return next((name for name in LEVEL_NAMES if name == text.strip().lower()), None)


def _parse_level(text: str) -> Level | None:
    level = _find_level(text)
    if text.strip() and not level:
        raise UserError(f"level cannot be {text}. It must be one of {', '.join(LEVEL_NAMES)}.")
    return level


async def ask_for_variation(app: App[object], path: Path) -> tuple[Corpus, Settings] | None:
    """Ask which settings of the run at `path` to change. Return None if the user cancels."""
    (run,) = await asyncio.to_thread(load_runs, [path])
    try:
        corpus = await asyncio.to_thread(require_cached_corpus, run.name, run.card)
    except CorpusNotCachedError as error:
        if not (reloaded := await ask_for_corpus(app, path, error)):
            return None
        corpus = reloaded.select_version(run.card.corpus_digest)
        if corpus.digest != run.card.corpus_digest:
            raise UserError(f"That is not the text that {run.name} was trained on.") from None
    settings = await app.push_screen_wait(VaryForm(path, run))
    return (corpus, settings) if settings else None


async def show_cache_dialog(app: App[object]) -> None:
    while True:
        corpora = await asyncio.to_thread(list_cached_corpora)
        rows = [
            join_fields(corpus.name, format_size(corpus.size_bytes), _format_model_names(corpus))
            for corpus in corpora
        ]
        index = await app.push_screen_wait(
            SelectDialog("Kept texts", _CACHE_EXPLANATION if corpora else "None.", rows)
        )
        if index is None:
            return
        text = (
            f"The copy of {corpora[index].name} goes. Your own files and your models stay, "
            "and a model that is resumed asks for its text."
        )
        if await app.push_screen_wait(ConfirmDialog("Clear this text?", text, "Clear", "Keep it")):
            await asyncio.to_thread(delete_cached_corpus, corpora[index].digest)


def _format_model_names(corpus: CachedCorpus) -> str:
    return "for " + (
        ", ".join(path.stem for path in corpus.model_paths) or "no model in the library"
    )
