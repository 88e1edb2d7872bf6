"""Recording the activations of every LSTM cell, and the pointer's attention, along a text.

Cells are numbered across layers: with a hidden size of 256, cell 256 is the first of layer 2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.generation import DecodedToken
from engine.model import FloatArray, Snapshot, VoiceMix
from engine.model.architecture import gather_contexts
from engine.model.inference import LSTM_SIGNAL_NAMES, InferenceState
from engine.tokens import IntArray

_CHUNK_TOKENS = 512


@dataclass(frozen=True, eq=False)
class Trace:
    """The network's activations after each of `tokens`."""

    tokens: Sequence[DecodedToken]
    signals: FloatArray  # [tokens, len(LSTM_SIGNAL_NAMES), cells]
    attention: FloatArray | None  # [query tokens, key tokens]; None without a pointer


class _Chunk(NamedTuple):
    """The result of one forward call. Indices refer to the concatenated texts."""

    token_indices: IntArray  # [tokens]
    signals: FloatArray  # [tokens, len(LSTM_SIGNAL_NAMES), cells]
    attention: FloatArray | None  # [tokens, past]
    key_indices: IntArray  # [tokens, past]: the token that each entry of `attention` points at


def trace_tokens(snapshot: Snapshot, voices: VoiceMix, tokens: Sequence[DecodedToken]) -> Trace:
    architecture, token_count = snapshot.architecture, len(tokens)
    cell_count = architecture.layers * architecture.hidden
    signals = np.empty((token_count, len(LSTM_SIGNAL_NAMES), cell_count), np.float32)
    attention = np.zeros((token_count, token_count), np.float32) if architecture.pointer else None
    for chunk in _trace_chunks(snapshot, voices, [tokens]):
        signals[chunk.token_indices] = chunk.signals
        if attention is not None and chunk.attention is not None:
            np.add.at(attention, (chunk.token_indices[:, None], chunk.key_indices), chunk.attention)
    return Trace(tokens, signals, attention)


def compute_cell_values(
    snapshot: Snapshot, voices: VoiceMix, texts: Sequence[Sequence[DecodedToken]]
) -> FloatArray:
    """Return each cell's "value" signal along the concatenated `texts`: [tokens, cells]."""
    cell_count = snapshot.architecture.layers * snapshot.architecture.hidden
    values = np.empty((sum(map(len, texts)), cell_count), np.float32)
    for chunk in _trace_chunks(snapshot, voices, texts):
        values[chunk.token_indices] = chunk.signals[:, LSTM_SIGNAL_NAMES.index("value")]
    return values


def _trace_chunks(
    snapshot: Snapshot, voices: VoiceMix, texts: Sequence[Sequence[DecodedToken]]
) -> Iterator[_Chunk]:
    """Run `texts` as a batch, in which each text, or each of its items, is one row."""
    architecture, boundary_id = snapshot.architecture, snapshot.boundary_id
    layer_count, hidden_size = architecture.layers, architecture.hidden
    ids = np.concatenate([[boundary_id, *(decoded.token for decoded in text)] for text in texts])
    is_inserted = np.zeros(len(ids), bool)  # the boundary token before each text
    is_inserted[np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])] = True
    token_indices = np.cumsum(~is_inserted) - 1
    starts = np.flatnonzero(ids == boundary_id if snapshot.layout.itemized else is_inserted)
    ends = np.append(starts[1:], len(ids))

    state = InferenceState(snapshot.inference_model, snapshot.embed_voices(voices), starts.shape)
    step_count, chunk_length = int((ends - starts).max()), max(1, _CHUNK_TOKENS // len(starts))
    for first_step in range(0, step_count, chunk_length):
        end_step = min(first_step + chunk_length, step_count)
        padded_positions = starts + np.arange(first_step, end_step)[:, None]
        positions = np.minimum(padded_positions, ends - 1)
        is_text = (padded_positions < ends) & ~is_inserted[positions]
        signals = np.empty(
            (layer_count, len(positions), len(LSTM_SIGNAL_NAMES), len(starts), hidden_size),
            np.float32,
        )
        contexts = gather_contexts(ids, positions, starts, architecture.context_length)
        _, attention = state.forward_sequence(contexts, signals)
        signals = signals.transpose(1, 3, 2, 0, 4)[is_text]  # [tokens, signals, layers, hidden]
        key_steps = np.arange(end_step - (attention.tokens.shape[1] if attention else 0), end_step)
        rows = np.nonzero(is_text)[1][:, None]
        yield _Chunk(
            token_indices[positions[is_text]],
            signals.reshape(-1, len(LSTM_SIGNAL_NAMES), layer_count * hidden_size),
            attention.compute_probabilities()[is_text] if attention else None,
            token_indices[np.minimum(starts[rows] + key_steps, ends[rows] - 1)],
        )
