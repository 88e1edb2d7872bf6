"""Finding the cell that correlates with a text property (Karpathy, Johnson and Fei-Fei, 2015).

On a short text, the best of thousands of cells correlates with anything. One half of the passages
therefore selects the cell, and the other half evaluates it. Neighbouring tokens are dependent, so
significance comes from a permutation test over circular shifts of the property.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest

import numpy as np

from engine.corpus import Corpus, SplitName
from engine.generation import (
    PARAGRAPH_TOKEN_COUNTS,
    DecodedToken,
    Request,
    Sampling,
    generate_batch,
    items,
    tokenize_text,
)
from engine.inspection.properties import TextProperty
from engine.inspection.traces import compute_cell_values
from engine.layout import END_MARK, Layout
from engine.model import FloatArray, Snapshot, VoiceMix

_MIN_SPLIT_PASSAGES, _MAX_SPLIT_PASSAGES = 3, 12
_SIGNIFICANCE_QUANTILE = 0.97  # of the absolute correlations over all shifts

# A passage has this length, and extends by at most as much again to reach the end of a line.
_PASSAGE_CHARACTERS = 240
_PASSAGE = re.compile(
    rf".{{1,{_PASSAGE_CHARACTERS}}}[^\n{END_MARK}]{{0,{_PASSAGE_CHARACTERS}}}[\n{END_MARK}]*",
    re.DOTALL,
)
_MAX_CORPUS_PASSAGES = 600
_SPLIT_ORDER: tuple[SplitName, ...] = ("valid", "test", "train")
_GENERATED_TEXT_COUNT, _GENERATED_ITEM_COUNT, _GENERATED_LINE_COUNT = 48, 24, 600


@dataclass(frozen=True)
class ProbeResult:
    cell: int
    correlation: float  # Pearson's r on the evaluation split
    chance_level: float  # the significance threshold for the absolute correlation
    is_significant: bool  # above `chance_level`, with the same sign as on the selection split


@dataclass(frozen=True, eq=False)
class _Split:
    """Half of the passages: those that select a cell, or those that evaluate it."""

    texts: Sequence[Sequence[DecodedToken]]
    labels: FloatArray  # [tokens]: the property's value along the concatenated texts


@dataclass(frozen=True, eq=False)
class Probe:
    """Tokenized passages with a property's labels, reusable for every snapshot of a run."""

    selection: _Split
    evaluation: _Split

    @cached_property
    def examples(self) -> Sequence[Sequence[DecodedToken]]:
        """The evaluation passages, in descending order of how often the label decreases."""
        texts = self.evaluation.texts
        text_labels = np.split(self.evaluation.labels, np.cumsum([*map(len, texts)])[:-1])
        decrease_counts = [(np.diff(labels) < 0).sum() for labels in text_labels]
        return [texts[index] for index in np.argsort(np.negative(decrease_counts), stable=True)]

    def find_best_cell(self, snapshot: Snapshot, voices: VoiceMix = ()) -> ProbeResult:
        values = _normalize_columns(compute_cell_values(snapshot, voices, self.selection.texts))
        correlations = _normalize_columns(self.selection.labels) @ values
        cell = int(np.abs(correlations).argmax())

        values = compute_cell_values(snapshot, voices, self.evaluation.texts)[:, cell]
        values, labels = _normalize_columns(values), _normalize_columns(self.evaluation.labels)
        # The correlation at every circular shift, by the convolution theorem.
        by_shift = np.fft.irfft(np.fft.rfft(values) * np.fft.rfft(labels).conj(), len(labels))
        correlation = float(by_shift[0])
        chance_level = float(np.quantile(np.abs(by_shift), _SIGNIFICANCE_QUANTILE))
        is_significant = bool(correlation * np.sign(correlations[cell]) > chance_level)
        return ProbeResult(cell, correlation, chance_level, is_significant)


def build_probe(
    snapshot: Snapshot, text_property: TextProperty, passages: Sequence[str]
) -> Probe | None:
    """Use the first `passages` in which `text_property` varies. Return None if too few do."""
    passage_labels = zip(passages, text_property.measure_characters(passages), strict=True)
    usable_passages = [passage for passage, labels in passage_labels if _has_variance(labels)]
    if len(usable_passages) < 2 * _MIN_SPLIT_PASSAGES:
        return None
    texts = [tokenize_text(snapshot, text) for text in usable_passages[: 2 * _MAX_SPLIT_PASSAGES]]
    evaluation, selection = (
        _Split(half, np.concatenate([*map(text_property.measure_tokens, half)]))
        for half in (texts[::2], texts[1::2])
    )
    if _has_variance(selection.labels) and _has_variance(evaluation.labels):
        return Probe(selection, evaluation)
    return None


def collect_passages(
    snapshot: Snapshot, voices: VoiceMix, corpus: Corpus | None
) -> tuple[str, ...]:
    """Return distinct passages of `corpus`: held-out ones first, round-robin over its documents.

    If `corpus` is None, the model generates the passages.
    """
    if corpus is None:
        return tuple(dict.fromkeys(_generate_passages(snapshot, voices)))
    # Each round has the next passage of every document, or None for one that has ended.
    rounds = chain.from_iterable(
        zip_longest(
            *(
                _PASSAGE.finditer(document.get_split_text(split_name))
                for document in corpus.documents
            )
        )
        for split_name in _SPLIT_ORDER
    )
    matches = filter(None, chain.from_iterable(rounds))
    return tuple(dict.fromkeys(match[0] for match in islice(matches, _MAX_CORPUS_PASSAGES)))


def _generate_passages(snapshot: Snapshot, voices: VoiceMix) -> list[str]:
    length = PARAGRAPH_TOKEN_COUNTS[snapshot.tokenizer.level] * 2 // 3
    request = Request(sampling=Sampling(0.9), voices=voices, length=length, plain=True)
    layout = snapshot.layout
    if not layout.itemized:
        texts = generate_batch(snapshot, request, _GENERATED_TEXT_COUNT)
        return ["".join(decoded.text for decoded in tokens) for tokens in texts]
    item_count = _GENERATED_LINE_COUNT if layout is Layout.LIST else _GENERATED_ITEM_COUNT
    generated_items = islice(items(snapshot, request, repeats=True), item_count)
    return _PASSAGE.findall(layout.join_segments(generated_items))


def _has_variance(labels: FloatArray) -> bool:
    return bool(len(labels) and np.ptp(labels))


def _normalize_columns(columns: FloatArray) -> FloatArray:
    """Scale each column to mean 0 and norm 1, so that a dot product is a correlation.

    A constant column becomes 0.
    """
    centered = np.nan_to_num(columns - columns.mean(axis=0, dtype=np.float64).astype(np.float32))
    return np.asarray(centered / np.maximum(np.linalg.norm(centered, axis=0), 1e-4), np.float32)
