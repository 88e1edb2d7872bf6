"""Deterministic division of documents into training, validation and test splits."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import pairwise

from engine.corpus.text import add_terminator, find_nearest_break
from engine.corpus.types import CorpusOptions
from engine.errors import UserError
from engine.layout import Layout

Fractions = tuple[float, float]  # validation, test
Parts = tuple[str, str, str]  # train, validation, test

_DEFAULT_FRACTION = 0.05
_DEFAULT_MAX_HELD_OUT_LENGTH = 150_000  # characters: a stable loss, scored in seconds
_PASSAGE_LENGTH = 3000  # characters: long enough for the recurrent state to matter
_MIN_PASSAGE_LENGTH = 400  # characters
_MAX_PASSAGE_COUNT = 16  # per split and document
_SHUFFLE_SEED = 0


def parse_split(text: str) -> tuple[float, float, float]:
    try:
        train, valid, test = map(float, text.split("/"))
    except ValueError:
        raise UserError("Write a split as three percentages, like 90/5/5.") from None
    validate_split((train, valid, test))
    return train, valid, test


def validate_split(split: tuple[float, float, float] | None) -> None:
    if split and not (min(split) >= 0 and split[0] > 0 and math.isclose(sum(split), 100)):
        raise UserError(
            f"The split {'/'.join(f'{percent:g}' for percent in split)} is invalid: give three "
            "percentages that add up to 100 and leave some text for training, such as 90/5/5."
        )


def compute_held_out_fractions(options: CorpusOptions, size: int) -> Fractions:
    """Return the validation and test fractions for a corpus of `size` characters.

    A split that has its own source (`options.valid`, `options.test`) gets 0.
    """
    if options.split:
        valid, test = options.split[1] / 100, options.split[2] / 100
    else:
        valid = min(_DEFAULT_FRACTION, _DEFAULT_MAX_HELD_OUT_LENGTH / max(1, size))
        test = 0.0 if options.valid else valid
    return (0.0 if options.valid else valid, 0.0 if options.test else test)


def split_documents(
    contents: Sequence[str], fractions: Fractions, layout: Layout, raw: bool
) -> Iterator[Parts]:
    """Yield the splits of each of `contents`, which are the documents of one voice."""
    if layout.itemized:
        return _split_by_item(contents, fractions, layout)
    if raw and layout is not Layout.CONVERSATION:
        return (_split_by_position(content, fractions) for content in contents)
    return _split_by_passage(contents, fractions, layout)


def _split_by_position(content: str, fractions: Fractions) -> Parts:
    # Round before `ceil`, so that floating-point error cannot turn 100 into 101.
    valid_start, test_start = (
        len(content) - math.ceil(round(len(content) * fraction, 6))
        for fraction in (sum(fractions), fractions[1])
    )
    return content[:valid_start], content[valid_start:test_start], content[test_start:]


def _split_by_item(
    contents: Sequence[str], fractions: Fractions, layout: Layout
) -> Iterator[Parts]:
    # The counts accumulate across documents, which keeps the fractions exact for short lists.
    seen_count = valid_count = test_count = 0
    # A split with a non-zero fraction gets at least one item, if one remains for training.
    item_count = sum(content.count(layout.terminator) for content in contents)
    min_valid_count = int(fractions[0] > 0 and item_count > 1)
    min_test_count = int(fractions[1] > 0 and item_count > 2)
    for content in contents:
        items = layout.split_segments(content)
        random.Random(_SHUFFLE_SEED).shuffle(items)
        seen_count += len(items)
        valid_quota = max(round(seen_count * fractions[0]), min_valid_count)
        test_quota = max(round(seen_count * fractions[1]), min_test_count)
        valid = items[: valid_quota - valid_count]
        test = items[len(valid) : len(valid) + test_quota - test_count]
        valid_count += len(valid)
        test_count += len(test)
        yield (
            layout.join_segments(items[len(valid) + len(test) :]),
            layout.join_segments(valid),
            layout.join_segments(test),
        )


def _split_by_passage(
    contents: Sequence[str], fractions: Fractions, layout: Layout
) -> Iterator[Parts]:
    """Hold out the middle of each of several equal strata of a document (systematic sampling).

    `deficits` carries each split's rounding error to the next stratum and document. The fractions
    are therefore met although splits fall between paragraphs, and a very short document may be held
    out entirely.
    """
    size = sum(map(len, contents))
    # A boundary falls inside a paragraph only if that is about as long as a held-out split.
    max_distance = int(min(max(size * max(fractions) / 2, 80), 10_000))
    min_lengths = [
        max(1.0, min(size * fraction / 2, _MIN_PASSAGE_LENGTH)) for fraction in fractions
    ]
    deficits = [0.0, 0.0]
    for content in contents:
        segments: tuple[list[str], ...] = ([], [], [])  # train, validation, test
        position = 0
        stratum_count = min(
            max(int(len(content) * max(fractions) / _PASSAGE_LENGTH), 1), _MAX_PASSAGE_COUNT
        )
        edges = (len(content) * index // stratum_count for index in range(stratum_count + 1))
        for low, high in pairwise(edges):
            deficits = [
                deficit + (high - low) * fraction
                for deficit, fraction in zip(deficits, fractions, strict=True)
            ]
            due_splits = [index for index in (0, 1) if deficits[index] >= min_lengths[index]]
            if not due_splits:
                continue
            middle = (low + high - int(sum(deficits[index] for index in due_splits))) // 2
            start = _find_split_offset(content, middle, max_distance, position, layout)
            segments[0].append(content[position:start])
            for index in due_splits:
                end = _find_split_offset(
                    content, start + int(deficits[index]), max_distance, start + 1, layout
                )
                segments[1 + index].append(content[start:end])
                deficits[index] -= end - start
                start = end
            position = start
        segments[0].append(content[position:])
        train, valid, test = (
            "".join([add_terminator(segment, layout) for segment in split]) for split in segments
        )
        del segments
        yield train, valid, test


def _find_split_offset(
    content: str, target: int, max_distance: int, min_offset: int, layout: Layout
) -> int:
    offset = find_nearest_break(content, target, max_distance, min_offset=min_offset)
    if layout is Layout.CONVERSATION and offset:  # never split inside a turn
        return content.find("\n", offset - 1) + 1 or len(content)
    return offset
