"""A comparison as tables of text, split to fit the width of a terminal or a page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len, set_cell_size

from engine.comparison import Comparison, SavedRun
from engine.sanitize import sanitize_label
from engine.store.records import Scalar
from tui.cards import format_bits
from tui.formatting import format_elapsed, format_perplexity

COLUMN_GAP = 2
_MAX_VALUE_WIDTH = 32
_MAX_LEADING_SETTING_COUNT = 4
_BITS_HEADINGS = {
    "valid_bits_per_character": "Bits/char",
    "test_bits_per_character": "Test bits",
    "baseline_bits_per_character": "Baseline",
}
_METRIC_FORMATS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "valid_perplexity": ("Perplexity", format_perplexity),
    "unknown_share": ("Unknown words", "{:.1%}".format),
    "parameters": ("Weights", "{:,}".format),
    "steps": ("Steps", "{:,}".format),
    "epochs_trained": ("Epochs", "{:,.1f}".format),
    "seconds": (
        "Time",
        lambda seconds: f"{seconds:.1f} s" if seconds < 60 else format_elapsed(seconds),
    ),
}


class Cell(NamedTuple):
    text: str
    kind: str = ""  # "heading", "setting" or "best"
    run: SavedRun | None = None  # set in a heading that names a run


Table = list[Sequence[Cell]]


def build_tables(comparison: Comparison, width: int, name_margin: int = 0) -> list[Table]:
    """Use a column per run, or a row per run if that needs fewer tables of `width`.

    `name_margin` is the width to reserve beside each run's name, for its line style.
    """
    return [
        table
        for grid in _build_grids(comparison)
        for table in min(
            _split_table(grid, width, name_margin),
            _split_table(_transpose_table(grid), width, name_margin),
            key=len,
        )
    ]


def build_unsplit_tables(comparison: Comparison) -> list[Table]:
    """Use a row per run, however wide the tables get."""
    return list(map(_transpose_table, _build_grids(comparison)))


def _transpose_table(table: Table) -> Table:
    return list(zip(*table, strict=True))


def _build_grids(comparison: Comparison) -> Iterator[Table]:
    """Yield a table with a column per run. If some are replicates, yield one per group too."""
    has_replicates = any(len(group.runs) > 1 for group in comparison.replicate_groups)
    header = [Cell("", "heading"), *(Cell(run.name, "heading", run) for run in comparison.runs)]
    settings = list(_build_setting_rows(comparison.differences))
    metrics = list(_build_metric_rows(comparison, None if has_replicates else comparison.best))
    # Put many settings last, so that the metrics stay visible.
    rows = settings + metrics if len(settings) <= _MAX_LEADING_SETTING_COUNT else metrics + settings
    yield [header, *rows]
    if has_replicates:
        yield _build_group_grid(comparison)


def _build_group_grid(comparison: Comparison) -> Table:
    groups, best = comparison.replicate_groups, comparison.best
    indices = [comparison.runs.index(group.runs[0]) for group in groups]
    differences = {
        name: [values[index] for index in indices]
        for name, values in comparison.differences.items()
        if name != "seed"
    }
    means = (
        _build_score_cell(format_bits(group.runs[0].card, group.mean, 3), best in group.runs)
        for group in groups
    )
    spreads = (Cell("–" if group.spread is None else f"{group.spread:.3f}") for group in groups)
    return [
        [Cell("Group", "heading"), *(Cell(group.name, "heading") for group in groups)],
        *_build_setting_rows(differences),
        [Cell("Runs", "heading"), *(Cell(str(len(group.runs))) for group in groups)],
        [Cell("Mean bits", "heading"), *means],
        [Cell("Spread", "heading"), *spreads],
    ]


def _build_score_cell(text: str, is_best: bool) -> Cell:
    return Cell(f"{text} best", "best") if is_best else Cell(text or "–")


def _build_setting_rows(
    differences: Mapping[str, Sequence[Scalar | None]],
) -> Iterator[Sequence[Cell]]:
    for name, values in differences.items():
        texts = (truncate_text(format_setting(value), _MAX_VALUE_WIDTH) for value in values)
        yield [Cell(sanitize_label(name), "heading"), *(Cell(text, "setting") for text in texts)]


def _build_metric_rows(comparison: Comparison, best: SavedRun | None) -> Iterator[Sequence[Cell]]:
    metrics = {run: run.metrics for run in comparison.runs}
    rows = {
        heading: [
            format_bits(run.card, getattr(run_metrics, name), 3)
            for run, run_metrics in metrics.items()
        ]
        for name, heading in _BITS_HEADINGS.items()
    }
    for name, (heading, format_number) in _METRIC_FORMATS.items():
        numbers = (getattr(run_metrics, name) for run_metrics in metrics.values())
        rows[heading] = ["" if number is None else format_number(number) for number in numbers]
    for heading, texts in rows.items():
        if any(texts):
            winner = best if heading == _BITS_HEADINGS["valid_bits_per_character"] else None
            cells = (
                _build_score_cell(text, run is winner)
                for run, text in zip(metrics, texts, strict=True)
            )
            yield [Cell(heading, "heading"), *cells]


def _split_table(grid: Table, width: int, name_margin: int) -> list[Table]:
    """Split `grid` by columns into tables that fit `width`. Each repeats the first column."""
    widths = [
        max(cell_len(cell.text) + (name_margin if cell.run else 0) for cell in column)
        for column in zip(*grid, strict=True)
    ]
    blocks: list[list[int]] = []
    for column in range(1, len(widths)):
        if (
            blocks
            and sum(widths[index] + COLUMN_GAP for index in blocks[-1]) + widths[column] <= width
        ):
            blocks[-1].append(column)
        else:
            blocks.append([0, column])
    return [[[row[column] for column in block] for row in grid] for block in blocks]


def format_setting(value: Scalar | None) -> str:
    """Format `value` as `--set` accepts it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.10g}"
    return "–" if value is None else sanitize_label(str(value))


def truncate_text(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
