"""The Inside view's state: a traced text, the search for interpretable cells, and their labels."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby

import numpy as np

from engine.generation import tokenize_text
from engine.inspection import (
    Probe,
    ProbeResult,
    TextProperty,
    Trace,
    build_probe,
    collect_passages,
    trace_tokens,
)
from engine.layout import END_MARK, Layout
from engine.model import Architecture, FloatArray, Snapshot
from engine.model.inference import LSTM_SIGNAL_NAMES
from engine.sanitize import strip_control_characters
from engine.store import load_cached_corpus
from tui.generator.controls.bars import format_token_label
from tui.generator.results import GenerationInputs
from tui.generator.views.inside.readout import Row
from tui.widgets.heat_page import BAR_CHARACTERS
from tui.widgets.page import TextMark

POINTER_SIGNAL = len(LSTM_SIGNAL_NAMES)  # the signal index that selects the pointer's attention
_MAX_TOKEN_COUNT = 2000
_EXAMPLE_PASSAGE_COUNT = 4
_MIN_VALUE_SCALE = 0.25
_BAR_RANGE = f"{BAR_CHARACTERS[0]} to {BAR_CHARACTERS[-1]}"
SIGNAL_DESCRIPTIONS = (
    f"Value: what it remembers, {_BAR_RANGE} for {{value_range}}",
    f"Input gate: how much it lets in, {_BAR_RANGE} for none to all",
    f"Forget gate: how much it keeps, {_BAR_RANGE} for none to all",
    f"Output gate: how much it passes on, {_BAR_RANGE} for none to all",
    "Pointer: which earlier token it would copy after the cursor",
)


@dataclass(frozen=True, eq=False)
class TracedText:
    """The activations for a text, with the mapping from tokens to displayed characters."""

    trace: Trace
    property_mask: FloatArray  # [tokens]: 1 where the selected property holds

    @cached_property
    def _token_texts(self) -> list[str]:
        end = f"{format_token_label(END_MARK)}\n\n"
        return [
            strip_control_characters(token.text.replace(END_MARK, end))
            for token in self.trace.tokens
        ]

    @cached_property
    def text(self) -> str:
        return "".join(self._token_texts)

    @cached_property
    def token_offsets(self) -> list[int]:
        """Each token's start offset in `text`, followed by the last token's end."""
        return list(accumulate(map(len, self._token_texts), initial=0))

    @cached_property
    def property_marks(self) -> list[TextMark]:
        runs = groupby(range(len(self.property_mask)), self.property_mask.__getitem__)
        spans = ([*run] for has_property, run in runs if has_property)
        return [
            TextMark(self.token_offsets[run[0]], self.token_offsets[run[-1] + 1], "property")
            for run in spans
        ]

    def format_token(self, token_index: int) -> str:
        return f"“{format_token_label(self.trace.tokens[token_index].text)}”"

    def get_value_scale(self, cell: int) -> float:
        """Return the maximum absolute value of `cell` in this text, at least `_MIN_VALUE_SCALE`."""
        return float(np.fmax(np.abs(self.trace.signals[:, 0, cell]).max(), _MIN_VALUE_SCALE))

    def format_value_range(self, cell: int, is_inverted: bool) -> str:
        """Return the values of `cell` that the lowest and the highest bar stand for."""
        low_sign, high_sign = "+−" if is_inverted else "−+"
        scale = self.get_value_scale(cell)
        return f"{low_sign}{scale:.2g} to {high_sign}{scale:.2g}"

    def compute_heat_values(
        self, cell: int, signal: int, token_index: int, is_inverted: bool
    ) -> list[float]:
        """Return the normalized `signal` of `cell` for each character of `text`.

        For the pointer, these are the attention weights at `token_index`, divided by their maximum.
        `is_inverted` negates the cell's value, but not its gates.
        """
        if signal == POINTER_SIGNAL and self.trace.attention is not None:
            weights = self.trace.attention[token_index]
            by_token = weights / max(float(weights.max()), 0.01)
        else:
            sign = -1 if is_inverted else 1
            scale = sign * self.get_value_scale(cell) if signal == 0 else 1  # gates lie in [0, 1]
            by_token = self.trace.signals[:, signal, cell] / scale
        token_lengths = np.diff(self.token_offsets)
        values: list[float] = np.repeat(np.nan_to_num(by_token), token_lengths).tolist()
        return values

    def format_table(self, cell: int) -> str:
        """Format the signals of `cell` as a table with one row per token."""
        rows = (
            "".join(f"{value:13.3f}" for value in signals) + f"  {format_token_label(token.text)}"
            for signals, token in zip(self.trace.signals[..., cell], self.trace.tokens, strict=True)
        )
        return "\n".join(["".join(name.rjust(13) for name in LSTM_SIGNAL_NAMES) + "  token", *rows])


def format_examples(probe: Probe, layout: Layout) -> str:
    """Join the passages of `probe` that show its property best."""
    texts = (
        "".join(token.text for token in example)
        for example in probe.examples[:_EXAMPLE_PASSAGE_COUNT]
    )
    return "".join(text.strip(f" \n{layout.terminator}") + layout.terminator for text in texts)


def trace_text(
    inputs: GenerationInputs,
    text: str,
    text_property: TextProperty | None,
    previous: TracedText | None,
) -> TracedText:
    """Trace `text`, reusing the trace of `previous` if it has the same tokens.

    `previous` must come from the same snapshot and voices.
    """
    tokens = tokenize_text(inputs.snapshot, text)[:_MAX_TOKEN_COUNT]
    property_mask = (
        text_property.measure_tokens(tokens)
        if text_property and not text_property.is_continuous
        else np.zeros(0, np.float32)
    )
    if previous and previous.trace.tokens == tokens:
        return replace(previous, property_mask=property_mask)
    return TracedText(trace_tokens(inputs.snapshot, inputs.request.voices, tokens), property_mask)


def _make_cache_key(inputs: GenerationInputs) -> object:
    """Return a key that is equal for all snapshots of one run with the same voices."""
    card = inputs.active_model.model.card
    return card.created, card.corpus_digest, inputs.snapshot.tokenizer, inputs.request.voices


class CellSearch:
    """The search for the cells that correlate with text properties, across a run's snapshots."""

    def __init__(self, inputs: GenerationInputs) -> None:
        self._cache_key = _make_cache_key(inputs)
        self.passages: tuple[str, ...] | None = None
        self.probes: dict[TextProperty, Probe | None] = {}  # None if too few passages have it
        self.findings: dict[TextProperty, ProbeResult] = {}
        self.uses_generated_text = False  # the corpus is not cached
        self._searched_snapshots: dict[TextProperty, Snapshot] = {}
        self._collect_lock = threading.Lock()  # a cancelled search's thread may still be running

    def matches_inputs(self, inputs: GenerationInputs) -> bool:
        return self._cache_key == _make_cache_key(inputs)

    def collect_passages(self, inputs: GenerationInputs) -> None:
        """Collect the probing passages once, from the cached corpus or else by generating them."""
        with self._collect_lock:
            if self.passages is None:
                corpus = load_cached_corpus(inputs.active_model.model.card.corpus_digest)
                self.uses_generated_text = corpus is None
                self.passages = collect_passages(inputs.snapshot, inputs.request.voices, corpus)

    def search(self, inputs: GenerationInputs, text_property: TextProperty) -> None:
        """Find the best cell for `text_property`, unless this snapshot was already searched."""
        snapshot = inputs.snapshot
        if text_property not in self.probes:
            self.probes[text_property] = build_probe(snapshot, text_property, self.passages or ())
        probe = self.probes[text_property]
        if probe and self._searched_snapshots.get(text_property) is not snapshot:
            self.findings[text_property] = probe.find_best_cell(snapshot, inputs.request.voices)
            self._searched_snapshots[text_property] = snapshot


def format_signed(number: float) -> str:
    return f"{number:+z.2f}".replace("-", "−")


def format_cell_name(cell: int, architecture: Architecture) -> str:
    layer, index = divmod(cell, architecture.hidden)
    name = f"Cell {index + 1}"
    return f"{name} of layer {layer + 1}" if architecture.layers > 1 else name


def build_finding_row(
    cell_search: CellSearch, text_property: TextProperty, is_selected: bool
) -> Row:
    name = (
        format_token_label(text_property.name)
        if text_property.matches_any_character
        else text_property.name
    )
    if finding := cell_search.findings.get(text_property):
        correlation_text = (
            format_signed(finding.correlation)
            if finding.is_significant
            else f"({format_signed(finding.correlation)})"
        )
        return Row(
            name, correlation_text, is_selected=is_selected, is_dimmed=not finding.is_significant
        )
    is_rare = cell_search.probes.get(text_property, True) is None
    return Row(name, "too rare" if is_rare else "…", is_selected=is_selected, is_dimmed=True)


def describe_finding(
    finding: ProbeResult, cell_name: str, property_name: str, uses_generated_text: bool
) -> tuple[str, ...]:
    """Return descriptions of `finding`, from longest to shortest."""
    correlation = f"r = {format_signed(finding.correlation)}"
    chance = f"±{finding.chance_level:.2f}"
    strength = abs(finding.correlation)
    verb = "follows" if strength > 0.7 else "partly follows" if strength > 0.3 else "barely follows"
    summary = (
        f"{cell_name} {verb} {property_name}"
        if finding.is_significant
        else f"No cell was found for {property_name}"
    )
    text = "its own writing" if uses_generated_text else "text"
    return (
        f"{summary}: {correlation} on {text} that did not choose the cell, "
        f"where chance gives {chance}",
        f"{summary}: {correlation} on other text, chance {chance}",
        f"{summary}: {correlation}, chance {chance}",
    )


def build_signal_rows(
    traced_text: TracedText, cell: int, signal: int, token_index: int
) -> list[Row]:
    value, *gates = np.nan_to_num(traced_text.trace.signals[token_index, :, cell]).tolist()
    rows = [Row(LSTM_SIGNAL_NAMES[0], format_signed(value), (1 + value) / 2)]
    rows += [
        Row(name, f"{gate:5.0%}", gate)
        for name, gate in zip(LSTM_SIGNAL_NAMES[1:], gates, strict=True)
    ]
    if traced_text.trace.attention is not None:
        weights = traced_text.trace.attention[token_index]
        total, top_index = float(weights.sum()), int(weights.argmax())
        rows.append(Row("pointer", f"{total:5.0%}", total if total > 0 else 0))
        if weights[top_index] >= 0.005:
            target = f" {traced_text.format_token(top_index)}, {token_index - top_index + 1} back"
            rows.append(Row(target, f"{weights[top_index]:.0%}", is_dimmed=True))
        else:
            rows.append(Row(" copies nothing here"))
    return [row._replace(is_selected=index == signal) for index, row in enumerate(rows)]
