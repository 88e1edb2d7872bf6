"""The dialogs that ask for an export's format and path."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import App

from tui.dialogs.files import choose_destination
from tui.dialogs.questions import ConfirmDialog, SelectDialog
from tui.formatting import format_count
from tui.open_model import OpenModel
from tui.workers import notify_user

if TYPE_CHECKING:
    from engine.comparison import Comparison

_SHOWN_RECITAL_COUNT = 5  # at two lines each, the dialog fits into 24 rows
_CHART_FORMATS = {
    ".html": "A report to read or print, with chart and samples",
    ".svg": "The chart, as a picture",
}
_MODEL_FORMATS = {
    ".safetensors": "A small copy to share, which opens in textgen-tui",
    **_CHART_FORMATS,
    ".keras": "The network for plain Keras, with its vocabulary",
    ".csv": "The chart's points, as a table",
}
_COMPARISON_FORMATS = _CHART_FORMATS | {
    ".csv": "The settings that differ and the figures, as a table",
    ".md": "That table and the result, as Markdown",
}


async def export_open_model(app: App[object], opened: OpenModel) -> None:
    from engine.comparison import SavedRun, load_runs  # imported late, for a faster launch
    from engine.export import SINGLE_MODEL_SUFFIXES
    from engine.generation.recital import RecitalError
    from tui.reports.saving import export_runs

    runs = [SavedRun.from_model(opened.name, opened.model)]
    if opened.path and opened.path.exists():  # only the file stores the planned run length
        runs = await asyncio.to_thread(load_runs, [opened.path])
    if target := await _choose_target(app, opened.name, opened.name, _MODEL_FORMATS):
        if (
            target.suffix.lower() in SINGLE_MODEL_SUFFIXES
            and runs[0].model.snapshot.provenance.personal_corpora
        ):
            notify_user(app, "Testing what the model recites…")
        elif target.suffix == ".keras":
            notify_user(app, "Exporting. Keras takes a few seconds.")
        # The user has confirmed replacing it, and so its companion files.
        replace_file = target.exists()
        try:
            description = await asyncio.to_thread(export_runs, runs, target, replace_file)
        except RecitalError as error:
            app.clear_notifications()
            text = error.report.format_text(_SHOWN_RECITAL_COUNT)
            question = ConfirmDialog("Export anyway?", text, "Export", "Keep it private")
            if not await app.push_screen_wait(question):
                return
            description = await asyncio.to_thread(
                export_runs, runs, target, replace_file, allow_recital=True
            )
        notify_user(app, f"Saved to {target}. {description}")


async def export_comparison(app: App[object], comparison: Comparison) -> None:
    from tui.reports.saving import save_comparison

    subject = format_count(len(comparison.runs), "run")
    if target := await _choose_target(app, subject, "comparison", _COMPARISON_FORMATS):
        description = await asyncio.to_thread(save_comparison, comparison, target, target.exists())
        notify_user(app, f"Saved to {target}. {description}")


async def _choose_target(
    app: App[object], subject: str, stem: str, formats: Mapping[str, str]
) -> Path | None:
    title = f"Export {subject}"
    index = await app.push_screen_wait(
        SelectDialog(title, "In which form?", list(formats.values()))
    )
    return (
        None if index is None else await choose_destination(app, title, stem, list(formats)[index])
    )
