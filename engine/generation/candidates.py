"""Sampling candidate items in batches, with or without lookahead."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from engine.corpus.text import is_sentence_complete
from engine.generation.batch import BatchDecoder, iterate_batch_sizes
from engine.generation.constraints import LengthRequirement, list_item_requirements
from engine.generation.endings import get_line_endings
from engine.generation.lookahead import (
    Completion,
    get_max_candidate_tokens,
    sample_with_lookahead,
)
from engine.generation.prompts import encode_prompt
from engine.generation.request import Request
from engine.model import Snapshot
from engine.model.threads import count_cpu_cores, limit_blas_threads
from engine.tokens import CharacterTokenizer, IntArray

_MIN_PARALLEL_BATCH_SIZE = 1024  # batches after one of this size are prefetched on all cores
_MIN_LOOKAHEAD_BATCH_SIZE, _MAX_LOOKAHEAD_BATCH_SIZE = 64, 256
_RETAINED_FRACTION = 0.25  # of a lookahead batch: the completions with the highest weights
_FAILURES_PER_EMPTY_BATCH = 10
_LAST_LINE_ROW_COUNT = 8
_LAST_LINE_LENGTH_FACTORS = (0.75, 1.5)  # of its old length; unbounded, short lines would win
_MIN_LAST_LINE_LENGTH = 20

type Candidate = str | None  # the text after the prompt, or None if sampling failed
type _BatchJob = Callable[[], list[Candidate]]


def sample_candidates(snapshot: Snapshot, request: Request) -> Iterator[Candidate]:
    """Return endless candidates, in an order that depends only on `request`."""
    candidates, prior = _run_batch_jobs(snapshot, request), snapshot.line_count_prior
    is_ending_free = not (request.plain or request.constraints.needs_lookahead or request.stop)
    if not (prior and prior.whole_sentences and is_ending_free):
        return candidates
    max_line_count = max(1, len(prior.log_odds) - request.prompt.count("\n"))
    return (
        candidate and _resample_last_line(snapshot, request, candidate, max_line_count)
        for candidate in candidates
    )


def _run_batch_jobs(snapshot: Snapshot, request: Request) -> Iterator[Candidate]:
    """Run small batches on demand, and prefetch large ones in a thread pool."""
    jobs = _create_batch_jobs(snapshot, request)
    for batch_size, job in jobs:
        yield from job()
        if batch_size >= _MIN_PARALLEL_BATCH_SIZE:
            break
    pending: deque[Future[list[Candidate]]] = deque()
    pool = ThreadPoolExecutor(count_cpu_cores(), "items")
    try:
        with limit_blas_threads():
            for _, job in jobs:
                pending.append(pool.submit(job))
                if len(pending) > count_cpu_cores():
                    yield from pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _create_batch_jobs(snapshot: Snapshot, request: Request) -> Iterator[tuple[int, _BatchJob]]:
    """Yield each batch's size and the function that samples it, with its own random generator."""
    needs_lookahead = request.constraints.needs_lookahead
    initial_size = _MIN_LOOKAHEAD_BATCH_SIZE if needs_lookahead else 1
    for index, batch_size in enumerate(iterate_batch_sizes(snapshot, initial_size)):
        rng = np.random.default_rng([request.seed, index])
        if needs_lookahead:
            batch_size = min(batch_size, _MAX_LOOKAHEAD_BATCH_SIZE)
            yield batch_size, partial(_sample_constrained, snapshot, request, batch_size, rng)
        else:
            yield batch_size, partial(_sample_unconstrained, snapshot, request, batch_size, rng)


def _resample_last_line(
    snapshot: Snapshot, request: Request, candidate: str, max_line_count: int
) -> str:
    """Truncate `candidate` to `max_line_count`, and make its last line end a sentence.

    The line-count prior acts only once a line is complete, so an item could otherwise end at a
    comma, or be longer than every item of the corpus. Return `candidate` if no line can be sampled.
    """
    lines = candidate.split("\n")[:max_line_count]
    truncated = "\n".join(lines)
    if is_sentence_complete(request.prompt + truncated):
        return truncated
    prefix, endings = truncated.removesuffix(lines[-1]), get_line_endings(snapshot)
    length = max(len(lines[-1]), _MIN_LAST_LINE_LENGTH)
    min_length, max_length = (factor * length for factor in _LAST_LINE_LENGTH_FACTORS)
    requirement = LengthRequirement(
        [(1, endings.sentence)], endings.terminators, (min_length, max_length)
    )
    request = replace(request, prompt=request.prompt + prefix)
    rng = np.random.default_rng([request.seed, *prefix.encode()])
    completions = sample_with_lookahead(snapshot, request, [requirement], _LAST_LINE_ROW_COUNT, rng)
    return (
        prefix + _decode_completions(snapshot, request, completions)[0]
        if completions
        else candidate
    )


def _sample_unconstrained(
    snapshot: Snapshot, request: Request, batch_size: int, rng: np.random.Generator
) -> list[Candidate]:
    """Sample each row up to the end-of-item token."""
    decoder, end_token = BatchDecoder(snapshot, request, batch_size), snapshot.boundary_id
    max_tokens, columns = get_max_candidate_tokens(snapshot, request), list[IntArray]()
    active_rows = np.arange(batch_size)
    while len(active_rows) and len(columns) < max_tokens:
        tokens = decoder.sample_tokens(rng.random(len(active_rows)))
        columns.append(np.full(batch_size, end_token, np.int32))
        columns[-1][active_rows] = tokens
        continuing = np.flatnonzero(tokens != end_token)
        decoder.advance(tokens[continuing], continuing)
        active_rows = active_rows[continuing]
    padded_ids = np.stack(columns, axis=1)
    is_content = padded_ids != end_token
    candidates: list[Candidate] = [
        *_decode_sequences(snapshot, request, padded_ids[is_content], is_content.sum(axis=1))
    ]
    for row in active_rows.tolist():
        candidates[row] = None
    return candidates


def _sample_constrained(
    snapshot: Snapshot, request: Request, batch_size: int, rng: np.random.Generator
) -> list[Candidate]:
    requirements = list_item_requirements(snapshot, request)
    completions = sample_with_lookahead(snapshot, request, requirements, batch_size, rng)
    retained = completions[: max(1, int(batch_size * _RETAINED_FRACTION))]
    return [*_decode_completions(snapshot, request, retained)] or [None] * _FAILURES_PER_EMPTY_BATCH


def _decode_completions(
    snapshot: Snapshot, request: Request, completions: Sequence[Completion]
) -> list[str]:
    ids = np.array([token for completion in completions for token in completion.tokens], int)
    lengths = np.array([len(completion.tokens) for completion in completions], int)
    return _decode_sequences(snapshot, request, ids, lengths)


def _decode_sequences(
    snapshot: Snapshot, request: Request, ids: IntArray, lengths: IntArray
) -> list[str]:
    """Decode `ids`, the concatenation of sequences that have `lengths`."""
    spans, tokens = pairwise([0, *lengths.cumsum().tolist()]), ids.tolist()
    if isinstance(snapshot.tokenizer, CharacterTokenizer):  # a fast path: its decoding is stateless
        token_texts = snapshot.tokenizer.token_texts
        characters = [token_texts[token] for token in tokens]
        return ["".join(characters[start:end]) for start, end in spans]
    return [
        "".join(map(encode_prompt(snapshot, request.prompt).decode_token, tokens[start:end]))
        for start, end in spans
    ]
