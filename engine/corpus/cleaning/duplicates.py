"""Deduplicate items and long passages, so that held-out text is not also training text.

Passages are found by shingling with content-defined sampling. Editions differ in quotes, case and
wrapping, so a shingle is a window of letters and digits only. One shingle in 16 is hashed, selected
by its first three letters, so that every copy selects the same ones. A duplicate is a long run of
hashes that occurred earlier.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from engine.corpus.context import BLOCK_SIZE, LoadContext
from engine.corpus.documents import ArrangedDocument
from engine.corpus.removals import RemovalReason
from engine.corpus.text import (
    LINE_BREAK,
    SENTENCE_BREAK,
    WORD_BREAK,
    add_terminator,
    find_nearest_break,
    iterate_blocks,
)
from engine.layout import Layout

_SHINGLE_LETTER_COUNT = 48  # about eleven words
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MIN_HASH_COUNT = 4
_BREAK_PATTERNS = (LINE_BREAK, SENTENCE_BREAK, WORD_BREAK)
_MAX_BREAK_DISTANCE = 120  # characters that a span's edge may move to reach a break

# Maps a code point to one case-insensitive byte, or to 0 if it is not a letter or a digit.
_FOLDING_TABLE = (np.arange(0x10000) % 251 + 1).astype(np.uint8)
_FOLDING_TABLE[:0xC0] = [
    ord(character.lower()) if character.isascii() and character.isalnum() else 0
    for character in map(chr, range(0xC0))
]
_FOLDING_TABLE[0x2000:0x2070] = 0


def remove_duplicate_items(
    documents: Sequence[ArrangedDocument], layout: Layout, context: LoadContext
) -> list[ArrangedDocument]:
    """Remove each item that equals an earlier one in the same or a previous document."""
    terminator = re.compile(re.escape(layout.terminator))
    seen: set[str] = set()
    deduplicated = []
    for document in documents:
        log, blocks = context.open_log(document.name), []
        for position, block in iterate_blocks(document.content, terminator):
            context.report_progress(
                "Finding repeats", document.title, position, len(document.content)
            )
            items = layout.split_segments(block)
            new_items, duplicates = list[str](), list[str]()
            for item in map(str.strip, items) if layout is Layout.LIST else items:
                (duplicates if item in seen else new_items).append(item)
                seen.add(item)
            blocks.append(layout.join_segments(new_items))
            log.record(RemovalReason.DUPLICATE_ITEMS, layout.separator.join(duplicates))
        deduplicated.append(replace(document, content="".join(blocks)))
    return deduplicated


def remove_duplicate_passages(
    documents: Sequence[ArrangedDocument], context: LoadContext
) -> list[ArrangedDocument]:
    """Remove each long passage that occurs earlier in the same or a previous document."""
    all_spans, hashes = zip(
        *(_hash_shingles(document, context) for document in documents), strict=True
    )
    repeat_masks = np.split(
        _mark_repeated_hashes(np.concatenate(hashes)),
        np.cumsum([len(spans) for spans in all_spans]),
    )
    del hashes
    deduplicated: list[ArrangedDocument] = []
    for document, spans, is_repeated in zip(documents, all_spans, repeat_masks, strict=False):
        context.report_progress(
            "Removing repeats", document.title, len(deduplicated), len(documents)
        )
        duplicate_spans = list(_find_duplicate_spans(document, spans, is_repeated))
        deduplicated.append(_remove_spans(document, duplicate_spans, context))
    return deduplicated


def remove_duplicate_documents(
    documents: Sequence[ArrangedDocument], context: LoadContext
) -> list[ArrangedDocument]:
    """Empty each document that is a prefix of another, such as an older export of a chat."""
    deduplicated = list(documents)
    # In sorted order, a prefix directly precedes a document that starts with it. Of equal
    # documents, the first is retained.
    order = sorted(range(len(documents)), key=lambda index: (documents[index].content, -index))
    for index, next_index in pairwise(order):
        if documents[next_index].content.startswith(documents[index].content):
            span = (0, len(documents[index].content))
            deduplicated[index] = _remove_spans(documents[index], [span], context)
    return deduplicated


def _hash_shingles(
    document: ArrangedDocument, context: LoadContext
) -> tuple[NDArray[np.int32], NDArray[np.uint64]]:
    """Return the selected shingles' character spans [shingles, 2] and hashes [shingles]."""
    span_blocks, hash_blocks = [np.empty((0, 2), np.int32)], [np.empty(0, np.uint64)]
    step = BLOCK_SIZE // 4
    for start in range(0, len(document.content), step):
        context.report_progress("Finding repeats", document.title, start, len(document.content))
        block = document.content[start : start + step + 4 * _SHINGLE_LETTER_COUNT]
        codes = np.frombuffer(block.encode("utf-32-le"), np.uint16)[::2]
        folded = _FOLDING_TABLE.take(codes)
        positions = np.flatnonzero(folded != 0)
        letters = folded.take(positions)
        shingle_count = min(
            len(letters) - _SHINGLE_LETTER_COUNT + 1, int(np.searchsorted(positions, step))
        )
        if shingle_count <= 0:
            continue
        selection_keys = (
            letters[:shingle_count] * 29
            + letters[1 : shingle_count + 1] * 83
            + letters[2 : shingle_count + 2] * 151
        )
        selected = np.flatnonzero(selection_keys < 16)  # the keys wrap around at 256
        shingles = sliding_window_view(letters, _SHINGLE_LETTER_COUNT)[selected]
        digest = np.zeros(len(selected), np.uint64)
        for column in np.ascontiguousarray(shingles).view(np.uint64).T:
            digest = (digest ^ (digest >> np.uint64(29)) ^ column) * _HASH_MULTIPLIER
        spans = np.stack(
            [positions[selected], positions[selected + _SHINGLE_LETTER_COUNT - 1] + 1], axis=1
        )
        span_blocks.append((spans + start).astype(np.int32))
        hash_blocks.append(digest)
    return np.concatenate(span_blocks), np.concatenate(hash_blocks)


def _mark_repeated_hashes(hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
    order = np.argsort(hashes, kind="stable")
    hashes = hashes[order]
    is_repeated = np.zeros(len(hashes), np.bool_)
    is_repeated[order[1:]] = hashes[1:] == hashes[:-1]
    return is_repeated


def _find_duplicate_spans(
    document: ArrangedDocument, shingle_spans: NDArray[np.int32], is_repeated: NDArray[np.bool_]
) -> Iterator[tuple[int, int]]:
    # Prose may differ by a word between editions. Lyrics and code repeat intentionally, so there a
    # duplicate must be exact, and longer than a chorus.
    min_length, max_gap = (300, 10) if document.layout == Layout.PROSE else (1500, 1)
    repeated_indices = np.flatnonzero(is_repeated)
    if len(repeated_indices) < _MIN_HASH_COUNT:
        return
    if is_repeated.all():  # the entire document is a duplicate, so `min_length` does not apply
        yield 0, len(document.content)
        return
    gaps = np.flatnonzero(np.diff(repeated_indices) > max_gap)
    run_firsts, run_lasts = np.append(0, gaps + 1), np.append(gaps, len(repeated_indices) - 1)
    first_shingles, last_shingles = repeated_indices[run_firsts], repeated_indices[run_lasts]
    starts, ends = shingle_spans[first_shingles, 0], shingle_spans[last_shingles, 1]
    is_dense = run_lasts - run_firsts >= 0.7 * (last_shingles - first_shingles)
    for run in np.flatnonzero(is_dense & (ends - starts >= min_length)):
        # The shingle before the run is not a duplicate, so the span must start after its start.
        previous_index = first_shingles[run] - 1
        min_offset = int(shingle_spans[previous_index, 0]) + 1 if previous_index >= 0 else 0
        yield (
            find_nearest_break(
                document.content, int(starts[run]), _MAX_BREAK_DISTANCE, _BREAK_PATTERNS, min_offset
            ),
            find_nearest_break(
                document.content, int(ends[run]), _MAX_BREAK_DISTANCE, _BREAK_PATTERNS
            ),
        )


def _remove_spans(
    document: ArrangedDocument, spans: list[tuple[int, int]], context: LoadContext
) -> ArrangedDocument:
    if not spans:
        return document
    log = context.open_log(document.name)
    segments = log.split_at_spans(RemovalReason.DUPLICATE_PASSAGES, document.content, spans)
    content = "".join([add_terminator(segment, document.layout) for segment in segments])
    return replace(document, content=content)
