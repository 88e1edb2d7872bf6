"""Rendering the report and the chart as standalone files, with no script or external resource."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from engine.assessment import assess_training
from engine.comparison import Comparison
from engine.comparison.samples import ShareableSamples
from engine.sanitize import strip_control_characters
from engine.store.series import Axis
from engine.training import FIELD_DESCRIPTIONS
from tui.cards import format_bits, format_card_rows
from tui.parameters import replace_parameters_with_flags
from tui.reports import chart
from tui.reports.tables import build_tables, format_setting

_PAGE_WIDTH, _SWATCH_WIDTH, _CAPTION_WIDTH = 96, 6, 105  # characters
_NOT_XML = re.compile("[\ufffe\uffff]")


def render_chart_svg(comparison: Comparison, axis: Axis | None) -> str:
    """Render the charts. If the runs are not comparable, a caption gives the reasons."""
    warnings = () if comparison.comparable else (comparison.finding, *comparison.reasons)
    caption = [line for warning in warnings for line in textwrap.wrap(warning, _CAPTION_WIDTH)]
    return render_template(
        "chart.svg", charts=chart.build_charts(comparison, axis), caption=caption
    )


def render_report_html(
    comparison: Comparison, axis: Axis | None, samples: Sequence[ShareableSamples]
) -> str:
    first = comparison.runs[0]
    return render_template(
        "report.html",
        comparison=comparison,
        is_single_run=len(comparison.runs) == 1,
        card_rows=format_card_rows(first.card),
        baseline=format_bits(first.card, first.metrics.baseline_bits_per_character),
        assessment=assess_training(first.card, first.model.history),
        tables=build_tables(comparison, _PAGE_WIDTH, _SWATCH_WIDTH),
        line_styles=chart.assign_line_styles(comparison.runs),
        charts=chart.build_charts(comparison, axis),
        samples=[
            (run, run_samples)
            for run, run_samples in zip(comparison.runs, samples, strict=False)
            if run_samples.final_samples
        ],
        descriptions=FIELD_DESCRIPTIONS,
    )


def render_template(template: str, **values: object) -> str:
    text = _get_environment().get_template(template).render(geometry=chart, **values)
    return _NOT_XML.sub("", text)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: strip_control_characters(value) if type(value) is str else value,
    )
    environment.filters["replace_parameters_with_flags"] = replace_parameters_with_flags
    environment.filters["format_setting"] = format_setting
    return environment
