"""Saving one or more runs in the format that the file's suffix selects."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.comparison import Comparison, SavedRun, compare
from engine.comparison.samples import ShareableSamples, generate_shareable_samples
from engine.errors import UserError
from engine.export import (
    HISTORY_CSV_DESCRIPTION,
    SINGLE_MODEL_SUFFIXES,
    encode_csv,
    encode_history_csv,
    export_model,
)
from engine.files import require_writable, write_atomically
from engine.store.series import Axis
from tui.reports.chart import MAX_RUN_COUNT, build_charts
from tui.reports.markdown import render_markdown
from tui.reports.redaction import alias_runs, redact_samples

CHART_FORMATS = {".html": "a report", ".svg": "the chart"}
EXPORT_FORMATS = CHART_FORMATS | {
    ".csv": "the history",
    ".safetensors": "a copy to share",
    ".keras": "the network",
}
COMPARISON_FORMATS = CHART_FORMATS | {".md": "Markdown", ".csv": "the table"}


@dataclass(frozen=True)
class ReportOptions:
    axis: Axis | None = None  # None: the unit in which the runs' length was set
    prompt: str = ""  # of the samples
    include_samples: bool = True


def validate_suffix(path: Path, formats: dict[str, str], run_count: int) -> str:
    """Return the suffix of `path`, if it is in `formats` and can hold `run_count` runs."""
    suffix = path.suffix.lower()
    if suffix not in formats:
        *others, last = (
            f"{extension} for {description}" for extension, description in formats.items()
        )
        raise UserError(f"The name {path.name} must end in {', '.join(others)}, or {last}.")
    if suffix in SINGLE_MODEL_SUFFIXES and run_count > 1:
        raise UserError(f"A {suffix} file holds one model. Several go in .html, .svg or .csv.")
    if suffix in CHART_FORMATS and run_count > MAX_RUN_COUNT:
        raise UserError(
            f"A chart tells up to {MAX_RUN_COUNT} runs apart, and these are {run_count}."
        )
    return suffix


def export_runs(
    runs: Sequence[SavedRun],
    path: Path,
    replace_file: bool = False,
    options: ReportOptions | None = None,
    *,
    allow_recital: bool = False,
) -> str:
    """Write a format of `EXPORT_FORMATS`, and describe its contents. May raise `RecitalError`."""
    suffix = validate_suffix(path, EXPORT_FORMATS, len(runs))
    if suffix in SINGLE_MODEL_SUFFIXES:
        return export_model(runs[0].model, path, replace_file, allow_recital=allow_recital)
    if suffix in CHART_FORMATS:
        return save_comparison(compare(runs), path, replace_file, options)
    require_writable(path, replace_file)
    _write_file(path, encode_history_csv({run.name: run.model for run in alias_runs(runs)}))
    return HISTORY_CSV_DESCRIPTION


def save_comparison(
    comparison: Comparison,
    path: Path,
    replace_file: bool = False,
    options: ReportOptions | None = None,
) -> str:
    """Write a format of `COMPARISON_FORMATS`, and return a description of its contents."""
    suffix = validate_suffix(path, COMPARISON_FORMATS, len(comparison.runs))
    options = options or ReportOptions()
    require_writable(path, replace_file)
    if any(run.model.snapshot.provenance.personal_corpora for run in comparison.runs):
        comparison = compare(alias_runs(comparison.runs))
    if suffix == ".csv":
        _write_file(path, _encode_comparison_csv(comparison))
        return "It has a row for each run."
    if suffix == ".md":
        _write_file(path, render_markdown(comparison).encode())
        return "It has a row for each run, and the result."
    # Imported late, since a table needs no templates.
    from tui.reports.documents import render_chart_svg, render_report_html

    if suffix == ".svg":
        if not build_charts(comparison, options.axis):
            raise UserError("There is no curve to draw, as no point has been measured yet.")
        _write_file(path, render_chart_svg(comparison, options.axis).encode())
        return "It shows the names of the models and their corpus."
    samples = (
        generate_shareable_samples(comparison.runs, options.prompt)
        if options.include_samples
        else []
    )
    samples = list(map(redact_samples, comparison.runs, samples, strict=False))
    _write_file(path, render_report_html(comparison, options.axis, samples).encode())
    return f"It shows the names of models, corpora and voices. {_describe_samples(samples)}"


def _describe_samples(samples: Sequence[ShareableSamples]) -> str:
    if not any(run_samples.final_samples for run_samples in samples):
        return "It has no samples."
    if all(run_samples.is_copy_checked for run_samples in samples):
        return "Its samples leave out what they copy from the corpus, but may have names from it."
    return "Read its samples first: they may recite text that they could not be checked against."


def _encode_comparison_csv(comparison: Comparison) -> bytes:
    rows = [
        {
            "name": run.name,
            **{name: values[index] for name, values in comparison.differences.items()},
            **asdict(run.metrics),
            "status": run.card.status,
            "comparable": comparison.comparable,
            "reasons": " ".join(comparison.reasons),
            **comparison.get_group_fields(run),
        }
        for index, run in enumerate(comparison.runs)
    ]
    return encode_csv([list(rows[0]), *(list(row.values()) for row in rows)])


def _write_file(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data, private=False)
    except OSError as error:
        raise UserError(f"{path} cannot be saved: {error.strerror}.") from error
