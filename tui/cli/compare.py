"""`compare` and `export`: comparing runs, and writing reports and copies of models."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine.errors import UserError
from engine.sanitize import strip_control_characters
from tui.cli.options import FILE, MODEL, force_option, json_option, reject_options
from tui.cli.output import print_json, print_stderr, print_stdout, print_table
from tui.formatting import format_size
from tui.parameters import replace_parameters_with_flags

if TYPE_CHECKING:
    from engine.comparison import Comparison
    from tui.reports.saving import ReportOptions

_models_argument = click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=MODEL)
_REPORT_OPTIONS = (
    click.option(
        "--axis",
        type=click.Choice(["time", "steps", "epochs"]),
        help="What the chart runs by. Default: what the runs' length was set in.",
    ),
    click.option(
        "--prompt",
        default="",
        type=strip_control_characters,
        metavar="TEXT",
        help="The samples' seed text.",
    ),
    click.option("--no-samples", is_flag=True, help="Leave the samples out of a report."),
)


def _add_report_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in reversed(_REPORT_OPTIONS):
        command = option(command)
    return command


@click.command()
@_models_argument
@click.option(
    "--out", type=FILE, help="Also save: .html a report, .svg the chart, .md or .csv the table."
)
@force_option
@_add_report_options
@json_option
def compare(
    models: tuple[Path, ...], out: Path | None, force: bool, as_json: bool, **report_options: Any
) -> None:
    """Show runs side by side: the settings that differ, and the figures."""
    from engine import comparison

    if out:
        from tui.reports.saving import COMPARISON_FORMATS, save_comparison, validate_suffix

        options = _build_report_options(
            validate_suffix(out, COMPARISON_FORMATS, len(models)), **report_options
        )
    else:
        reject_options("a comparison without --out", force=force, **report_options)
    result = comparison.compare(comparison.load_runs(models))
    saved_message = out and _format_saved_message(out, save_comparison(result, out, force, options))
    if as_json:
        _print_comparison_json(result, models)
    else:
        _print_comparison_text(result)
    if saved_message:
        print_stderr(saved_message)


def _print_comparison_text(comparison: Comparison) -> None:
    import shutil
    import textwrap

    from engine.comparison.comparability import is_confounded
    from tui.reports.tables import build_tables

    width = shutil.get_terminal_size((120, 24)).columns
    for table in build_tables(comparison, width):
        print_table([cell.text for cell in row] for row in table)
        print_stdout("")
    bullets = (
        f"- {replace_parameters_with_flags(note)}"
        for note in (*comparison.reasons, *comparison.notes)
    )
    for sentence in filter(None, (comparison.finding, *bullets)):
        print_stdout(
            textwrap.fill(
                sentence,
                width,
                subsequent_indent="  " if sentence.startswith("- ") else "",
                break_on_hyphens=False,
            )
        )
    if comparison.comparable and is_confounded(comparison.differences):
        print_stderr("To change one setting alone: textgen-tui train --like MODEL --set NAME=VALUE")


def _print_comparison_json(comparison: Comparison, paths: tuple[Path, ...]) -> None:
    from dataclasses import asdict

    best = comparison.best
    for index, (run, path) in enumerate(zip(comparison.runs, paths, strict=True)):
        print_json(
            name=run.name,
            path=path,
            differences={name: values[index] for name, values in comparison.differences.items()},
            **asdict(run.metrics),
            status=run.card.status,
            best=run is best,
            **comparison.get_group_fields(run),
            comparable=comparison.comparable,
            reasons=comparison.reasons,
            notes=list(map(replace_parameters_with_flags, comparison.notes)),
        )


@click.command()
@_models_argument
@click.argument("file", type=FILE)
@click.option("--half", is_flag=True, help="Round a shared copy's weights to 16 bits.")
@click.option(
    "--allow-recital", is_flag=True, help="Export a model of chat or mail although it recites."
)
@force_option
@_add_report_options
def export(
    models: tuple[Path, ...],
    file: Path,
    half: bool,
    allow_recital: bool,
    force: bool,
    **report_options: Any,
) -> None:
    """Save a report, a chart or a copy of a model.

    FILE ends in .html for a report, .svg for the chart or .csv for the history, each of one model
    or several; or in .safetensors for a copy to share, or .keras for the network.
    """
    from engine.export import SINGLE_MODEL_SUFFIXES

    # This case comes first, so that it does not import the modules for reports.
    if file.suffix.lower() in SINGLE_MODEL_SUFFIXES and len(models) == 1:
        reject_options(f"a {file.suffix} file", **report_options)
        print_stdout(
            _format_saved_message(
                file, _export_weights(models[0], file, force, half, allow_recital)
            )
        )
        return
    from engine.comparison import load_runs
    from tui.reports.saving import EXPORT_FORMATS, export_runs, validate_suffix

    suffix = validate_suffix(file, EXPORT_FORMATS, len(models))
    reject_options(f"a {suffix} file", half=half, allow_recital=allow_recital)
    options = _build_report_options(suffix, **report_options)
    print_stdout(_format_saved_message(file, export_runs(load_runs(models), file, force, options)))


def _export_weights(source: Path, file: Path, force: bool, half: bool, allow_recital: bool) -> str:
    from engine.export import export_model
    from engine.generation.recital import RecitalError
    from engine.store import load_model

    model = load_model(source)
    if not model.snapshot.provenance.personal_corpora:
        reject_options("a model that is not of chat or mail", allow_recital=allow_recital)
    try:
        return export_model(model, file, force, half)
    except RecitalError as error:
        print_stderr(error.report.format_text())
    if not allow_recital:
        if not (sys.stdin and sys.stdin.isatty()):
            raise UserError(f"{file} was not written. To export it anyway, give --allow-recital.")
        click.confirm("Anyone with the file can get such text. Export it?", abort=True, err=True)
    return export_model(model, file, force, half, allow_recital=True)


def _build_report_options(suffix: str, axis: Any, prompt: str, no_samples: bool) -> ReportOptions:
    from tui.reports.saving import CHART_FORMATS, ReportOptions

    reject_options(f"a {suffix} file", axis=suffix not in CHART_FORMATS and axis)
    if suffix != ".html":
        reject_options(f"a {suffix} file", prompt=prompt, no_samples=no_samples)
    reject_options("a report without samples", prompt=no_samples and prompt)
    return ReportOptions(axis, prompt, not no_samples)


def _format_saved_message(file: Path, description: str) -> str:
    return f"Saved {file} ({format_size(file.stat().st_size)}). {description}"
