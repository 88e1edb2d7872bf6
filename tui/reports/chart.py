"""The geometry of the SVG chart, which `templates/drawing.svg` renders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, exp, log
from typing import NamedTuple

from rich.cells import cell_len

from engine.comparison import Comparison, SavedRun
from engine.store.series import Axis, SeriesKind, compute_loss_range
from tui.curves import Curve, build_curve, compute_ticks
from tui.reports.tables import format_setting, truncate_text

WIDTH, PANEL_WIDTH, PANEL_HEIGHT = 720, 304, 230  # pixels
_COLOURS = (  # for light and for dark backgrounds
    ("#b4530a", "#ffb86b"),
    ("#2a58b8", "#82aaff"),
    ("#0d7a70", "#6fd0c5"),
    ("#a3307f", "#f29bd4"),
    ("#6b6300", "#dcd26a"),
    ("#5b3fc4", "#bba7ff"),
    ("#bb2740", "#ff7d8a"),
)
_MARKERS = (  # SVG paths around the origin
    "M-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0z",
    "M-3.3-3.3h6.6v6.6h-6.6z",
    "M0-4.6L4.4 3.2h-8.8z",
    "M0-4.8L4.4 0L0 4.8L-4.4 0z",
    "M0 4.6L4.4-3.2h-8.8z",
    "M-1.4-4.6h2.8v3.2h3.2v2.8h-3.2v3.2h-2.8v-3.2h-3.2v-2.8h3.2z",
)
_DASHES = ("none", "7 3", "2 2.5", "9 3 2 3", "4 4")
MAX_RUN_COUNT = len(_MARKERS) * len(_DASHES)  # the lengths are coprime, so each pair is unique
_MARKER_SPACING_PIXELS = 62
_Y_MARGIN_FRACTION = 0.06  # of a panel's range, above and below the curves
_MAX_LINEAR_TICK_RATIO = 4  # of a log axis's ends; beyond it, equal intervals would crowd its top
_MAX_TWO_COLUMN_LABEL_WIDTH, _MAX_LABEL_WIDTH = 32, 76  # characters


class LineStyle(NamedTuple):
    """The marker and dashes identify a run without colour, for print and colour-blind readers."""

    css_class: str  # sets the colour on a dark background
    colour: str
    dashes: str
    marker: str = ""


DARK_COLOURS = {f"ink{index}": dark for index, (_, dark) in enumerate(_COLOURS)} | {
    "train": "#a9c1d9"
}
_TRAIN_STYLE, _BASELINE_STYLE = (
    LineStyle("train", "#4d6f8f", "13 4"),
    LineStyle("faint", "#666b78", "1 3"),
)

PixelPoint = tuple[float, float]


@dataclass(frozen=True)
class SvgLine:
    style: LineStyle
    points: list[PixelPoint]
    markers: list[PixelPoint]
    best: PixelPoint | None


@dataclass(frozen=True)
class SvgPanel:
    title: str
    lines: list[SvgLine]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class SvgChart:
    title: str
    unit: str
    axis: Axis
    panels: list[SvgPanel]  # the whole run, and a zoomed view without the initial drop
    legend: list[tuple[LineStyle, str, str]]  # style, name and value

    @property
    def legend_columns(self) -> int:
        return (
            1
            if any(cell_len(name) > _MAX_TWO_COLUMN_LABEL_WIDTH for _, name, _ in self.legend)
            else 2
        )

    @property
    def legend_rows(self) -> int:
        return ceil(len(self.legend) / self.legend_columns)


def assign_line_styles(runs: Sequence[SavedRun]) -> dict[SavedRun, LineStyle]:
    return {
        run: LineStyle(
            f"ink{index % len(_COLOURS)}",
            _COLOURS[index % len(_COLOURS)][0],
            _DASHES[index % len(_DASHES)],
            _MARKERS[index % len(_MARKERS)],
        )
        for index, run in enumerate(runs)
    }


def build_charts(comparison: Comparison, axis: Axis | None) -> list[SvgChart]:
    """Build a chart for each group of runs with the same held-out text."""
    styles = assign_line_styles(comparison.runs)
    labels = {run: run.name for run in comparison.runs}
    if len(comparison.differences) == 1:  # a standalone chart must name the varied setting
        ((name, values),) = comparison.differences.items()
        for run, value in zip(comparison.runs, values, strict=True):
            labels[run] += f" ({name} {format_setting(value)})"
    charts = (
        _build_chart(group, styles, labels, axis or _choose_axis(group))
        for group in comparison.groups
    )
    return [chart for chart in charts if chart]


def build_perplexity_chart(run: SavedRun) -> SvgChart | None:
    """Build the chart of `run` as the app shows it: in perplexity, by time."""
    return _build_chart([run], assign_line_styles([run]), {}, "time", in_perplexity=True)


def _choose_axis(runs: Sequence[SavedRun]) -> Axis:
    """Return the unit in which the length of all `runs` was set, or "time" if they differ."""
    units = {run.length.unit if run.length else "steps" for run in runs}
    return "steps" if units == {"steps"} else "epochs" if units == {"epochs"} else "time"


def _build_chart(
    runs: Sequence[SavedRun],
    styles: dict[SavedRun, LineStyle],
    labels: dict[SavedRun, str],
    axis: Axis,
    in_perplexity: bool = False,
) -> SvgChart | None:
    styled_curves: list[tuple[LineStyle, Curve]] = []
    baselines = []
    for run in runs:
        for curve in _build_curves(run, axis, in_perplexity):
            if curve.kind == "baseline":
                baselines.append(curve)
            elif curve.kind == "validation":
                name = labels[run] if len(runs) > 1 else "validation text"
                styled_curves.append((styles[run], replace(curve, name=name)))
            elif len(runs) == 1:
                styled_curves.append((_TRAIN_STYLE, replace(curve, name="training text")))
    if not styled_curves:
        return None
    if baselines:  # each token level has its own; show the lowest
        lowest = min(baselines, key=lambda curve: curve.points[0][1])
        styled_curves.append((_BASELINE_STYLE, replace(lowest, name="n-gram baseline")))
    card = runs[0].card
    title = f"{runs[0].name if len(runs) == 1 else 'Validation loss'} on {card.corpus}"
    unit = "bits per character" if card.valid_characters else "nats per token"
    return SvgChart(
        truncate_text(f"Perplexity on {card.corpus}" if in_perplexity else title, _MAX_LABEL_WIDTH),
        "perplexity, log scale" if in_perplexity else unit,
        axis,
        [
            _build_panel(styled_curves, axis, is_zoomed, in_perplexity)
            for is_zoomed in (False, True)
        ],
        [
            (style, truncate_text(curve.name, _MAX_LABEL_WIDTH), curve.legend_value)
            for style, curve in styled_curves
        ],
    )


def _build_curves(run: SavedRun, axis: Axis, in_perplexity: bool) -> Iterator[Curve]:
    """Yield the curves of `run`, in bits per character if it has a character count.

    With `in_perplexity`, the points are in nats per token and the legend gives perplexities.
    """
    in_bits = bool(run.card.valid_characters) and not in_perplexity
    kinds: tuple[SeriesKind, ...] = ("validation", "train", "baseline")
    for kind in kinds:
        curve = build_curve(run.name, kind, run.model, axis, in_bits, digits=3)
        if curve.points:
            yield curve if in_bits or in_perplexity else replace(curve, legend_value="")


def _build_panel(
    styled_curves: Sequence[tuple[LineStyle, Curve]],
    axis: Axis,
    is_zoomed: bool,
    in_perplexity: bool,
) -> SvgPanel:
    curves = [curve for _, curve in styled_curves if not (is_zoomed and curve.kind == "baseline")]
    if is_zoomed:  # points are denser at the start, so this retains two thirds of the run
        curves = [replace(curve, points=curve.points[len(curve.points) // 4 :]) for curve in curves]
    low, high = compute_loss_range((curve.points for curve in curves), is_zoomed)
    low, high = low - _Y_MARGIN_FRACTION * (high - low), high + _Y_MARGIN_FRACTION * (high - low)
    end = max(curve.points[-1][0] for curve in curves) or 1

    def to_pixel_x(position: float) -> float:
        return round(position / end * (PANEL_WIDTH - 8), 1)  # room for the last marker

    def to_pixel_y(loss: float) -> float:
        return round((high - loss) / (high - low) * PANEL_HEIGHT, 1)

    lines = []
    for index, (style, curve) in enumerate(styled_curves):
        points = [(to_pixel_x(position), to_pixel_y(loss)) for position, loss in curve.points]
        if curve.kind == "baseline":
            points.append((PANEL_WIDTH, points[0][1]))
        # Each curve's markers are offset, so that curves which coincide do not hide one another's.
        marker_xs = range(
            _MARKER_SPACING_PIXELS * index // len(styled_curves),
            PANEL_WIDTH,
            _MARKER_SPACING_PIXELS,
        )
        nearest = (min(points, key=lambda point: abs(point[0] - x)) for x in marker_xs)
        markers = sorted({*nearest, points[-1]})
        best = (
            (to_pixel_x(curve.best_point[0]), to_pixel_y(curve.best_point[1]))
            if curve.best_point
            else None
        )
        lines.append(SvgLine(style, points, markers, best))
    if in_perplexity:
        y_ticks = _compute_perplexity_ticks(low, high)
    else:  # ticks start at 0, and this count leaves at most seven between `low` and `high`
        y_ticks = compute_ticks("loss", high, ceil(7 * high / (high - low)))
    return SvgPanel(
        "Close-up" if is_zoomed else "The whole run",
        lines[::-1],
        [(to_pixel_x(position), label) for position, label in compute_ticks(axis, end, 6)],
        [(to_pixel_y(loss), label) for loss, label in y_ticks if low <= loss <= high],
    )


def _compute_perplexity_ticks(low: float, high: float) -> Iterator[tuple[float, str]]:
    """Yield losses from `low` to `high` nats whose perplexities are round, with those as labels."""
    if high - low > log(_MAX_LINEAR_TICK_RATIO):
        values = [factor * 10**power for power in range(3) for factor in (1, 1.5, 2, 3, 5, 7)]
    else:
        count = ceil(7 / (1 - exp(low - high)))
        values = [value for value, _ in compute_ticks("loss", exp(high), count)]
    return ((log(value), f"{value:g}") for value in values if value >= 1)
