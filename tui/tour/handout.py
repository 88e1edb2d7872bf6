"""The tour's hand-out: its runs, texts and bracket cell as one HTML file."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from engine.comparison import SavedRun
from engine.generation import Request, Sampling, generate
from engine.inspection import BRACKETS
from engine.model.inference import LSTM_SIGNAL_NAMES
from tui.generator.controls.bars import format_token_label
from tui.generator.results import GenerationInputs
from tui.generator.views.compare import TEMPERATURE_INCREMENT
from tui.generator.views.inside.state import CellSearch, format_examples, trace_text
from tui.open_model import OpenModel
from tui.reports.chart import SvgChart, build_perplexity_chart
from tui.reports.documents import render_template
from tui.tour.lessons import LEARNING_LESSON, MEMORY_LESSON, OVERFITTING_LESSON, TEMPERATURE
from tui.tour.results import (
    compute_novel_word_fraction,
    describe_gates,
    describe_learning,
    describe_memory,
    describe_overfitting,
)

_SAMPLE_CHARACTERS = 260
_STRIP_COUNT, _STRIP_CHARACTERS = 2, 64


class _Sample(NamedTuple):
    temperature: float
    text: str
    novel_word_fraction: float


class _Column(NamedTuple):
    """One character of the traced text."""

    character: str
    is_in_brackets: bool
    heights: list[float]  # from 0 to 1, for each of `LSTM_SIGNAL_NAMES`


@dataclass(frozen=True)
class _RunSection:
    chart: SvgChart | None
    result: str


@dataclass(frozen=True)
class _CellSection:
    strips: list[tuple[_Column, ...]]
    value_range: str
    result: str


def render_handout(models: Mapping[str, OpenModel]) -> str:
    """Render a section for each lesson in `models`, which is keyed by the lessons' names."""
    learning, overfitting, memory = (
        models.get(lesson.name) for lesson in (LEARNING_LESSON, OVERFITTING_LESSON, MEMORY_LESSON)
    )
    return render_template(
        "handout.html",
        learning=learning and _RunSection(_build_chart(learning), describe_learning(learning)),
        samples=learning and _generate_samples(learning),
        overfitting=overfitting
        and _RunSection(_build_chart(overfitting), describe_overfitting(overfitting)),
        cell=memory and _build_cell_section(memory),
        signal_names=LSTM_SIGNAL_NAMES,
    )


def _build_chart(opened: OpenModel) -> SvgChart | None:
    return build_perplexity_chart(SavedRun.from_model(opened.name, opened.model))


def _generate_samples(opened: OpenModel) -> list[_Sample]:
    samples = []
    for temperature in (0, TEMPERATURE, TEMPERATURE + TEMPERATURE_INCREMENT):
        request = Request(
            sampling=Sampling(temperature), length=_SAMPLE_CHARACTERS, seed=1, plain=True
        )
        text = generate(opened.model.snapshot, request).strip()
        samples.append(_Sample(temperature, text, compute_novel_word_fraction(text)))
    return samples


def _build_cell_section(opened: OpenModel) -> _CellSection | None:
    """Find and trace the bracket cell as the Inside view does, so that their figures agree."""
    inputs = GenerationInputs(opened, Request(), None, None)
    cell_search = CellSearch(inputs)
    cell_search.collect_passages(inputs)
    cell_search.search(inputs, BRACKETS)
    if not (probe := cell_search.probes[BRACKETS]):
        return None
    finding = cell_search.findings[BRACKETS]
    traced_text = trace_text(inputs, format_examples(probe, inputs.snapshot.layout), BRACKETS, None)
    is_inverted = finding.correlation < 0
    values, *gates = (
        traced_text.compute_heat_values(finding.cell, signal, 0, is_inverted)
        for signal in range(len(LSTM_SIGNAL_NAMES))
    )
    # The lesson's tokens are characters, so the mask and the heat values have the same indices.
    columns = [
        _Column(
            character if character == " " else format_token_label(character),
            bool(traced_text.property_mask[index]),
            [(1 + values[index]) / 2, *(gate[index] for gate in gates)],
        )
        for index, character in enumerate(traced_text.text)
    ]
    start = traced_text.text.rfind("\n", 0, int(traced_text.property_mask.argmax())) + 1
    columns = columns[start : start + _STRIP_COUNT * _STRIP_CHARACTERS]
    return _CellSection(
        list(batched(columns, _STRIP_CHARACTERS, strict=False)),
        traced_text.format_value_range(finding.cell, is_inverted),
        f"{describe_memory(finding, opened.is_live)} {describe_gates(finding, traced_text)}",
    )
