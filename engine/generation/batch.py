"""The decoding loop for a batch of continuations of one prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise, tee
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.generation.logits_processor import LogitsProcessor, resample_token
from engine.generation.processors import build_logits_processors
from engine.generation.prompts import encode_prompt, prefill_prompt
from engine.generation.request import Request, validate_text_request
from engine.generation.sampling import compute_batch_weights, generate_uniforms, sample_batch_tokens
from engine.generation.stream import DecodedToken, decode_tokens, stream
from engine.model import FloatArray, Snapshot
from engine.model.inference import InferenceState
from engine.tokens import START_ID, IntArray

_MAX_STEP_WORK = 1_600_000_000  # batch size * parameter count
_MAX_BUFFER_SIZE = 4_000_000  # elements in a batch's logits, or in its buffered tokens
_MIN_BATCH_SIZE_LIMIT, _MAX_BATCH_SIZE = 16, 16_384
_MAX_POINTER_BATCH_SIZE = 64  # each step copies the pointer cache of every row
_SHORT_ITEM_TOKENS = 20
_MIN_LOOKAHEAD_TEMPERATURE = 0.3


def iterate_batch_sizes(snapshot: Snapshot, initial_size: int = 1) -> Iterator[int]:
    """Yield growing batch sizes, so that the first output has low latency.

    The sizes do not depend on the requested count, so fewer outputs are a prefix of more.
    """
    architecture = snapshot.architecture
    # Long items get smaller batches, because no item is returned until the whole batch has ended.
    length_factor = max(1, snapshot.max_item_tokens // _SHORT_ITEM_TOKENS)
    work_limit = _MAX_STEP_WORK // architecture.parameter_count // length_factor
    max_size = min(
        max(work_limit, _MIN_BATCH_SIZE_LIMIT),
        _MAX_POINTER_BATCH_SIZE if architecture.pointer else _MAX_BATCH_SIZE,
        _MAX_BUFFER_SIZE // architecture.vocabulary,
    )
    return (min(initial_size * 4 ** min(index, 7), max_size) for index in count())


class _TrieLevel(NamedTuple):
    """The distinct token sequences of one length. Each is a node."""

    state: InferenceState
    contexts: IntArray  # [context_length, nodes]
    line_counts: IntArray  # [nodes]
    logits: FloatArray  # [nodes, vocabulary], before the logits processors


class BatchDecoder:
    """Decodes rows in lockstep. Rows with identical tokens share one node of a prefix trie."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: Request,
        batch_size: int,
        extra_processors: Sequence[LogitsProcessor] = (),
        is_streamed: bool = False,
    ) -> None:
        prompt = encode_prompt(snapshot, request.prompt)
        state, context, line_count = prefill_prompt(snapshot, request.voices, prompt)
        self.row_nodes = np.zeros(batch_size, int)
        self._sampling = request.sampling
        self._level = _forward_level(
            state, np.zeros(1, int), np.array(context)[:, None], np.array([line_count])
        )
        # One list for each node; or, if no processor is stateful, one list for all nodes.
        processors = build_logits_processors(snapshot, request, prompt, is_streamed)
        processors[:0] = extra_processors
        self._processors = [processors]
        self._has_lazy_processors = any(processor.is_lazy for processor in processors)

    def sample_tokens(self, uniforms: NDArray[np.float64]) -> IntArray:
        """Sample a token for each of the first `len(uniforms)` rows."""
        nodes, row_indices = np.arange(len(self._level.logits)), self.row_nodes[: len(uniforms)]
        if len(uniforms) < len(self.row_nodes):
            nodes, row_indices = np.unique(row_indices, return_inverse=True)
        logits = self._process_logits(nodes)
        weights = compute_batch_weights(logits, self._sampling)
        tokens = sample_batch_tokens(weights, row_indices, uniforms)
        if self._has_lazy_processors:
            for row, token in enumerate(tokens.tolist()):
                if not self.is_allowed(row, token):
                    processors = self._list_lazy_processors(row)
                    row_logits, uniform = logits[row_indices[row]], uniforms.item(row)
                    tokens[row] = resample_token(processors, row_logits, self._sampling, uniform)
        return tokens

    def is_allowed(self, row: int, token: int) -> bool:
        """Return True if the lazy processors of `row` accept `token`."""
        return all(processor.is_allowed(token) for processor in self._list_lazy_processors(row))

    def advance(self, tokens: IntArray, rows: IntArray | None = None) -> None:
        """Replace the batch with `rows`, which may repeat, each extended by one of `tokens`."""
        parents = self.row_nodes if rows is None else self.row_nodes[rows]
        vocabulary_size = self._level.logits.shape[1]
        edges, self.row_nodes = np.unique(parents * vocabulary_size + tokens, return_inverse=True)
        if len(edges):
            parents, tokens = np.divmod(edges, vocabulary_size)
            self._level = _extend_level(self._level, parents, tokens)
            self._advance_processors(parents, tokens)

    def compute_log_probabilities(self) -> FloatArray:
        """Return the next token's log probabilities, [nodes, vocabulary], for lookahead.

        The temperature applies, but top-k, top-p and min-p do not.
        """
        logits = self._process_logits(np.arange(len(self._level.logits)), for_lookahead=True)
        logits -= logits.max(axis=1, keepdims=True)
        logits /= max(self._sampling.temperature, _MIN_LOOKAHEAD_TEMPERATURE)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits

    def _list_lazy_processors(self, row: int) -> list[LogitsProcessor]:
        if not self._has_lazy_processors:
            return []
        processors = self._processors[self.row_nodes.item(row)]
        return [processor for processor in processors if processor.is_lazy]

    def _process_logits(self, nodes: IntArray, for_lookahead: bool = False) -> FloatArray:
        """Return a copy of the logits of `nodes`, with the processors applied."""
        logits = self._level.logits.take(nodes, axis=0)
        if len(self._processors) < len(self._level.logits):
            views = [(logits, self._processors[0])]
        else:
            views = [*zip(logits, [self._processors[node] for node in nodes.tolist()], strict=True)]
        for view, processors in views:
            for processor in processors:
                if processor.applies_to_lookahead or not for_lookahead:
                    processor.process(view)
        return logits

    def _advance_processors(self, parents: IntArray, tokens: IntArray) -> None:
        """Give each new node its parent's processors, advanced by its token."""
        if not any(processor.is_stateful for row in self._processors for processor in row):
            del self._processors[1:]
            return
        children: list[list[LogitsProcessor]] = []
        # `parents` is sorted. The last child of a node takes its processors without a copy.
        parent_pairs = pairwise([*parents.tolist(), -1])
        for (parent, next_parent), token in zip(parent_pairs, tokens.tolist(), strict=True):
            processors = self._processors[parent]
            if parent == next_parent:
                processors = [
                    processor.fork() if processor.is_stateful else processor
                    for processor in processors
                ]
            for processor in processors:
                if processor.is_stateful:
                    processor.advance(token)
            children.append(processors)
        self._processors = children


def _extend_level(level: _TrieLevel, parents: IntArray, tokens: IntArray) -> _TrieLevel:
    """Return the level whose nodes append `tokens` to the nodes `parents` of `level`."""
    contexts = np.vstack([tokens, level.contexts[:-1, parents]])
    line_counts = level.line_counts[parents] + (tokens == START_ID)
    return _forward_level(level.state, parents, contexts, line_counts)


def _forward_level(
    state: InferenceState, parents: IntArray, contexts: IntArray, line_counts: IntArray
) -> _TrieLevel:
    state, logits = state.fork_rows(parents, contexts, line_counts)
    return _TrieLevel(state, contexts, line_counts, logits)


def generate_texts(snapshot: Snapshot, request: Request) -> Iterator[Iterator[DecodedToken]]:
    """Yield texts endlessly, for the seeds `request.seed`, `request.seed + 1` and so on."""
    yield stream(snapshot, request)
    seed = request.seed + 1
    max_batch_size = max(1, _MAX_BUFFER_SIZE // request.length) if request.length else 1
    for batch_size in iterate_batch_sizes(snapshot, initial_size=4):
        batch_size = min(batch_size, max_batch_size)
        yield from generate_batch(snapshot, replace(request, seed=seed), batch_size)
        seed += batch_size


def generate_batch(
    snapshot: Snapshot, request: Request, batch_size: int
) -> Iterator[Iterator[DecodedToken]]:
    """Yield `batch_size` texts that are decoded together, for the seeds from `request.seed` on."""
    validate_text_request(snapshot, request)
    steps = _generate_batch_tokens(snapshot, request, batch_size)
    for row, row_steps in enumerate(tee(steps, batch_size)):
        yield decode_tokens(snapshot, request, map(itemgetter(row), row_steps))


def _generate_batch_tokens(
    snapshot: Snapshot, request: Request, batch_size: int
) -> Iterator[list[int]]:
    """Yield the tokens of all rows, step after step, endlessly."""
    decoder = BatchDecoder(snapshot, request, batch_size, is_streamed=True)
    row_uniforms = [generate_uniforms(request.seed + row) for row in range(batch_size)]
    for uniforms in zip(*row_uniforms, strict=True):
        tokens = decoder.sample_tokens(np.array(uniforms))
        yield tokens.tolist()
        decoder.advance(tokens)
