"""Generating in a background thread, and delivering the output to the UI in chunks."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from itertools import filterfalse, islice
from weakref import ref

from engine.errors import UserError
from engine.generation import CopiedSpan, CopyIndex, find_unknown_spans, items, stream
from tui.generator.results import (
    PROMPT_TAIL_CHARACTERS,
    GenerationInputs,
    GenerationResult,
    ItemRequest,
)
from tui.parameters import insert_field_labels

_FIRST_CHUNK_SECONDS = 0.012  # enough for one line, and shorter than a key's repeat interval
_CHUNK_SECONDS = 0.06
_RESCANNED_CHARACTERS = 100  # at the end of the text, where an undetected copy may start

# With a single thread, cancelled jobs are dropped from the queue before they start.
_EXECUTOR = ThreadPoolExecutor(1, "generation")
# One item of verse takes seconds, for which shorter jobs must not wait.
_ITEM_EXECUTOR = ThreadPoolExecutor(1, "item-generation")

type _ResultCallback = Callable[[GenerationResult], None]


async def run_in_generation_thread[*Arguments, Item](
    function: Callable[[*Arguments], Item], *arguments: *Arguments
) -> Item:
    return await asyncio.get_running_loop().run_in_executor(_EXECUTOR, function, *arguments)


async def iterate_in_thread[Item](source: Iterator[Item]) -> AsyncIterator[Item]:
    """Iterate over the blocking iterator `source` in the generation thread."""
    while (item := await run_in_generation_thread(lambda: next(source, None))) is not None:
        yield item


async def stream_results_in_thread(
    inputs: GenerationInputs, max_chunk_size: int | None = None
) -> AsyncIterator[GenerationResult]:
    """Iterate over `stream_results` in a thread, and yield each partial item in between.

    After a cancellation, the thread stops at the end of the current chunk or line of verse.
    """
    loop, is_cancelled = asyncio.get_running_loop(), threading.Event()
    # Partial results, each followed in the end by the future of the chunk that they belong to.
    updates = asyncio.Queue[GenerationResult | asyncio.Future[GenerationResult | None]]()

    def report_partial_result(result: GenerationResult) -> None:
        if is_cancelled.is_set():
            raise CancelledError
        loop.call_soon_threadsafe(updates.put_nowait, result)

    results = stream_results(inputs, max_chunk_size, report_partial_result)
    executor = _ITEM_EXECUTOR if inputs.item_request else _EXECUTOR
    while True:
        chunk = loop.run_in_executor(executor, lambda: next(results, None))
        chunk.add_done_callback(updates.put_nowait)
        try:
            while isinstance(update := await updates.get(), GenerationResult):
                yield update
        finally:
            if chunk.cancel():
                is_cancelled.set()
        if (result := chunk.result()) is None:
            return
        yield result


def stream_results(
    inputs: GenerationInputs,
    max_chunk_size: int | None = None,
    on_partial_item: _ResultCallback | None = None,
) -> Iterator[GenerationResult]:
    """Yield the growing result after each chunk of tokens or items. The last one is complete."""
    open_model, request, item_request = inputs.active_model, inputs.request, inputs.item_request
    snapshot = inputs.snapshot
    result = GenerationResult(
        request,
        open_model.caption,
        open_model.reference,
        item_request,
        ref(snapshot),
        snapshot.layout,
    )
    if item_request:
        yield from _stream_item_results(
            result, inputs, item_request, max_chunk_size, on_partial_item
        )
        return
    result = replace(
        result,
        unknown_spans=find_unknown_spans(inputs.snapshot, request.prompt[-PROMPT_TAIL_CHARACTERS:]),
    )
    index = inputs.corpus_indexes.copy_index if inputs.corpus_indexes else None
    for tokens, is_last in _group_into_chunks(stream(inputs.snapshot, request), max_chunk_size):
        text = result.text + "".join(token.text for token in tokens)
        copies = _update_copied_spans(index, text, result) if index else ()
        result = replace(
            result,
            tokens=(*result.tokens, *tokens),
            text=text,
            copied_spans=copies,
            is_complete=is_last,
        )
        yield result


def _stream_item_results(
    result: GenerationResult,
    inputs: GenerationInputs,
    item_request: ItemRequest,
    max_chunk_size: int | None,
    on_partial_item: _ResultCallback | None,
) -> Iterator[GenerationResult]:
    def report_progress(text: str) -> None:
        if on_partial_item:
            on_partial_item(replace(result, partial_item=text))

    corpus_items = (
        inputs.corpus_indexes.known_items
        if inputs.corpus_indexes and item_request.only_new
        else None
    )
    pinned = frozenset(inputs.pinned_items)
    if pinned:
        result = result.edit_items(inputs.pinned_items)
    try:
        generated = items(
            inputs.snapshot,
            inputs.request,
            corpus_items or (),
            not item_request.only_new,
            report_progress,
        )
    except UserError as error:  # partly typed constraints may be unsatisfiable
        yield replace(result, stop_reason=insert_field_labels(str(error)), is_complete=True)
        return
    remaining_count = (
        None
        if item_request.count is None
        else max(0, item_request.count - len(inputs.pinned_items))
    )
    candidates = filterfalse(pinned.__contains__, generated) if item_request.only_new else generated
    for chunk, is_last in _group_into_chunks(islice(candidates, remaining_count), max_chunk_size):
        result = result.replace_items([*result.items, *chunk])
        yield replace(result, stop_reason=generated.stop_reason or "", is_complete=is_last)


def _group_into_chunks[Item](
    source: Iterable[Item], max_chunk_size: int | None
) -> Iterator[tuple[list[Item], bool]]:
    """Yield (chunk, is_last) after each time interval, or after `max_chunk_size` elements."""
    chunk: list[Item] = []
    deadline = time.monotonic() + _FIRST_CHUNK_SECONDS
    for item in source:
        chunk.append(item)
        if time.monotonic() > deadline or len(chunk) == max_chunk_size:
            yield chunk, False
            chunk, deadline = [], time.monotonic() + _CHUNK_SECONDS
    yield chunk, True


def _update_copied_spans(
    index: CopyIndex, text: str, previous: GenerationResult
) -> tuple[CopiedSpan, ...]:
    """Return the copied spans of `text`, which extends `previous.text`.

    Only the end is searched again, so the cost of a chunk does not grow with the text.
    """
    stable_length = max(0, len(previous.text) - _RESCANNED_CHARACTERS)
    start = min(
        [stable_length, *(copy.start for copy in previous.copied_spans if copy.end > stable_length)]
    )
    new_spans = index.find(text[start:])
    return (
        *(copy for copy in previous.copied_spans if copy.end <= start),
        *(replace(copy, start=start + copy.start, end=start + copy.end) for copy in new_spans),
    )
