"""The training chart: its curves and overlays, drawn in Braille dots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from string import ascii_lowercase
from typing import ClassVar

import numpy as np
from textual.content import Content
from textual_hires_canvas import Canvas, TextAlign

from engine.errors import UserError
from engine.model import compute_perplexity
from engine.store import Model, ModelCard
from engine.store.series import Axis, compute_loss_range
from tui.curves import Curve, build_curve, compute_ticks
from tui.formatting import format_compact, format_perplexity
from tui.open_model import OpenModel
from tui.widgets.text import to_plain_content

_Y_AXIS_COLUMN = 5
_MIN_TICK_SPACING_COLUMNS = 9
_MARKER_SPACING_COLUMNS = 6
_OVERLAY_MARKERS = "×○△□+" + ascii_lowercase
# Curves differ in pattern as well as colour, for colour-blind users.
# By kind of curve: its character in the legend, and its colour.
_SWATCHES: dict[str, tuple[str, str]] = {
    "validation": ("⠒", "$accent"),
    "train": ("⠂", "$primary"),
    "overlay": ("", "$secondary"),  # each has a marker of its own
    "baseline": ("╌", "$foreground 55%"),
}
_DOT_SPACING_COLUMNS = {"validation": 0.25, "train": 1.0, "overlay": 0.5, "baseline": 2.0}


class Overlays:
    """Other runs on the chart. They must share the open model's held-out text."""

    def __init__(self) -> None:
        self.models: dict[str, Model] = {}
        self._opened: OpenModel | None = None

    def set_open_model(self, opened: OpenModel) -> None:
        """Switch to `opened`, and drop the overlays that cannot be compared with it."""
        if not self._is_comparable(opened.model.card):
            self.models.clear()
        self.models.pop(opened.name, None)
        self._opened = opened

    def toggle(self, other: OpenModel) -> None:
        if self.models.pop(other.name, None):
            return
        if self._opened is None or other.name == self._opened.name:
            raise UserError("Open one model, and then choose another to overlay on its chart.")
        if not self._is_comparable(other.model.card):
            raise UserError(
                f"{other.name} and {self._opened.name} cannot be compared. That takes bits per "
                "character on the same held-out text."
            )
        self.models[other.name] = other.model

    def _is_comparable(self, card: ModelCard) -> bool:
        open_card = self._opened and self._opened.model.card
        if not (open_card and open_card.valid_characters and card.valid_characters):
            return False
        return open_card.held_out_digest == card.held_out_digest


def build_curves(opened: OpenModel, overlays: Mapping[str, Model], axis: Axis) -> list[Curve]:
    """Return the curves in legend order. `overlays` replace the training curve, and use bits."""
    in_bits = bool(overlays)
    use_latest = opened.is_live and not in_bits  # runs are compared by their best weights
    build = partial(
        build_curve, model=opened.model, axis=axis, in_bits=in_bits, use_latest=use_latest
    )
    overlay_curves = []
    for (name, model), marker in zip(overlays.items(), cycle(_OVERLAY_MARKERS), strict=False):
        curve = build(name, "validation", model=model)
        overlay_curves.append(replace(curve, kind="overlay", best_point=None, marker=marker))
    curves = [
        build(opened.name if in_bits else "validation", "validation"),
        *(overlay_curves or [build("train", "train")]),
        build("n-gram", "baseline"),
    ]
    return [curve for curve in curves if curve.points]


@dataclass(frozen=True)
class Plot:
    curves: list[Curve]
    axis: Axis = "time"
    planned_end: float = 0  # the minimum extent of the x axis
    marked_position: float | None = None  # of the vertical line, on the x axis
    in_bits: bool = False  # bits per character; otherwise losses are labelled as perplexities
    is_zoomed: bool = False  # the y axis fits the last three quarters of each curve

    @property
    def scale(self) -> str:
        """The y axis's description. It is linear in the loss, the logarithm of the perplexity."""
        scale = "bits per character" if self.in_bits else "perplexity, log scale"
        return f"{scale}, zoomed" if self.is_zoomed else scale

    def build_legends(self) -> list[Content]:
        """Return variants of the legend, from the widest to the narrowest."""

        def build_legend(width: int, show_values: bool) -> Content:
            return Content(" " * width).join(
                Content.assemble(
                    ((curve.marker or _SWATCHES[curve.kind][0]) * width, _SWATCHES[curve.kind][1]),
                    to_plain_content(f" {curve.name}"),
                    (f" {curve.legend_value}" if show_values else "", "bold"),
                )
                for curve in self.curves
            )

        return [build_legend(2, True), build_legend(1, True), build_legend(1, self.in_bits)]


@dataclass(frozen=True)
class _Viewport:
    """Maps data to canvas coordinates. `low` and `high` lie in the middle of their rows."""

    width: int
    row_count: int
    end: float  # of the x axis
    low: float  # the losses at the bottom and the top of the y axis
    high: float

    def to_column(self, position: float) -> float:
        return _Y_AXIS_COLUMN + 1 + position / self.end * (self.width - _Y_AXIS_COLUMN - 1.01)

    def to_row(self, loss: float) -> float:
        fraction = (self.high - loss) / (self.high - self.low)
        return max(-self.row_count, 0.5 + fraction * (self.row_count - 1))

    def get_y_ticks(self) -> Iterator[tuple[int, float]]:
        """Yield the first and last rows and some between, each with the loss at its centre."""
        last = self.row_count - 1
        for row in np.linspace(0, last, max(2, 1 + last // (2 if last < 12 else 3))).round():
            yield int(row), self.high - (self.high - self.low) * row / last


class Chart(Canvas, can_focus=True):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"chart--{component}" for component in (*_SWATCHES, "axis", "label", "mark")
    }
    DEFAULT_CSS = """
    Chart {
        height: 1fr;

        & > .chart--validation { color: $accent; text-style: bold; }
        & > .chart--train { color: $primary; }
        & > .chart--overlay { color: $secondary; }
        & > .chart--axis { color: $foreground 25%; }
        & > .chart--baseline, & > .chart--label { color: $foreground 55%; }
        & > .chart--mark { color: $success; }
    }
    """

    plot = Plot([])

    def show(self, plot: Plot) -> None:
        if plot != self.plot:
            self.plot = plot
            self._draw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self._draw))

    def on_resize(self) -> None:
        self._draw()

    def _get_component_style(self, component: str) -> str:
        return str(self.get_component_rich_style(f"chart--{component}"))

    def _draw(self) -> None:
        plot, (width, height) = self.plot, self.size
        with self.batch_refresh():
            self.reset(self.size)
            if not plot.curves or height < 3 or width < 4 * _Y_AXIS_COLUMN:
                return
            end = max(plot.planned_end, *(curve.points[-1][0] for curve in plot.curves)) or 1
            low, high = compute_loss_range((curve.points for curve in plot.curves), plot.is_zoomed)
            viewport = _Viewport(width, height - 1, end, low, high)
            self._draw_axes(viewport)
            if plot.marked_position is not None:
                column = int(viewport.to_column(plot.marked_position))
                self.draw_line(
                    column,
                    0,
                    column,
                    viewport.row_count - 1,
                    "┃",
                    self._get_component_style("mark"),
                )
            for curve in reversed(plot.curves):
                self._draw_curve(curve, viewport)
            for index, curve in enumerate(plot.curves):
                self._draw_markers(curve, viewport, offset=2 * index % _MARKER_SPACING_COLUMNS)

    def _draw_axes(self, viewport: _Viewport) -> None:
        style = self._get_component_style("axis")
        bottom, last = viewport.row_count, viewport.width - 1
        self.draw_line(_Y_AXIS_COLUMN, 0, _Y_AXIS_COLUMN, bottom, "│", style)
        for row, loss in viewport.get_y_ticks():
            value = loss if self.plot.in_bits else compute_perplexity(loss)
            label = format_perplexity(value) if value < 99.5 else format_compact(min(value, 999e9))
            self._write_label(_Y_AXIS_COLUMN - 2, row, label, TextAlign.RIGHT)
            self.set_pixel(_Y_AXIS_COLUMN, row, "┤", style)
        self.draw_line(_Y_AXIS_COLUMN, bottom, last, bottom, "─", style)
        self.set_pixel(_Y_AXIS_COLUMN, bottom, "└", style)
        name = f" {self.plot.axis}"
        self._write_label(last, bottom, name, TextAlign.RIGHT)
        for position, label in compute_ticks(
            self.plot.axis, viewport.end, (last - _Y_AXIS_COLUMN) // _MIN_TICK_SPACING_COLUMNS
        ):
            if (column := int(viewport.to_column(position))) + len(label) <= last - len(name):
                self.set_pixel(column, bottom, "┬", style)
                self._write_label(column + 1, bottom, label)

    def _draw_curve(self, curve: Curve, viewport: _Viewport) -> None:
        points = list(curve.points)
        if curve.kind == "baseline":
            points.append((viewport.end, points[0][1]))
        xs, ys = np.array(
            [(viewport.to_column(position), viewport.to_row(loss)) for position, loss in points]
        ).T
        # Dots are spaced evenly along the curve. A terminal cell is twice as high as wide.
        arc_lengths = np.cumsum(
            np.hypot(np.diff(xs, prepend=xs[0]), 2 * np.diff(ys, prepend=ys[0]))
        )
        dot_offsets = np.arange(0, arc_lengths[-1] + 0.01, _DOT_SPACING_COLUMNS[curve.kind])
        if curve.kind == "baseline":  # dashes of two dots
            dot_offsets = np.concatenate([dot_offsets, dot_offsets + 0.5])
        dots = zip(
            np.interp(dot_offsets, arc_lengths, xs).tolist(),
            np.interp(dot_offsets, arc_lengths, ys).tolist(),
            strict=True,
        )
        visible_dots = [(x, y) for x, y in dots if 0 <= y < viewport.row_count]
        self.set_hires_pixels(visible_dots, style=self._get_component_style(curve.kind))

    def _draw_markers(self, curve: Curve, viewport: _Viewport, offset: int) -> None:
        """Draw markers from column `offset`, so that coinciding curves do not hide each other's."""
        if curve.marker:
            xs, ys = np.array(
                [
                    (viewport.to_column(position), viewport.to_row(loss))
                    for position, loss in curve.points
                ]
            ).T
            for x in (*np.arange(xs[0] + offset, xs[-1], _MARKER_SPACING_COLUMNS), xs[-1]):
                if (y := np.interp(x, xs, ys)) >= 0:
                    self.set_pixel(
                        int(x), int(y), curve.marker, self._get_component_style(curve.kind)
                    )
        if curve.best_point and (y := viewport.to_row(curve.best_point[1])) >= 0:
            column, row = int(viewport.to_column(curve.best_point[0])), int(y)
            self.set_pixel(column, row, "◆", self._get_component_style("mark"))
            start = min(max(column - 1, _Y_AXIS_COLUMN + 1), viewport.width - len("best"))
            self._write_label(start, row - 1 if row else 1, "best", component="mark")

    def _write_label(
        self,
        column: int,
        row: int,
        text: str,
        align: TextAlign = TextAlign.LEFT,
        component: str = "label",
    ) -> None:
        self.write_text(column, row, f"[{self._get_component_style(component)}]{text}", align)
