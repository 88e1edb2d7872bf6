"""Encoding a prompt and prefilling it, with a prefix cache.

Floating-point rounding depends on the number of tokens in a matrix product. Every prompt is
therefore prefilled in fixed blocks from its start, so that the state is bit-identical whatever
the cache holds.
"""

import threading
import unicodedata
from functools import lru_cache

import numpy as np

from engine.generation.request import Request
from engine.model import Snapshot, VoiceMix
from engine.model.architecture import gather_contexts
from engine.model.inference import InferenceState
from engine.tokens import START_ID
from engine.tokens.protocol import EncodedPrompt

# Earlier text has almost no effect on an LSTM's state, and would only add latency.
MAX_PROMPT_CHARACTERS = 2000

_BLOCK_TOKENS = 32
_MAX_CACHED_STATES = 160  # enough for two prompts of maximum length at character level
_CACHE_LOCK = threading.Lock()  # a training run generates its samples in another thread


def format_turn_prompt(conversation: str, speaker: str) -> str:
    """Return the prompt that makes `speaker` take the next turn of `conversation`."""
    return f"{conversation.rstrip()}\n{speaker}:".lstrip("\n")


def encode_prompt(snapshot: Snapshot, prompt: str) -> EncodedPrompt:
    """Encode the last `MAX_PROMPT_CHARACTERS` of `prompt`, without the boundary token."""
    tokenizer = snapshot.tokenizer
    if not (prompt or snapshot.layout.itemized):
        # Running text starts after a full terminator, whose first token is `START_ID`.
        prompt = snapshot.layout.terminator.removeprefix(tokenizer.token_texts[START_ID])
    return tokenizer.encode_prompt(unicodedata.normalize("NFC", prompt[-MAX_PROMPT_CHARACTERS:]))


def prefill_prompt(
    snapshot: Snapshot, voices: VoiceMix, prompt: EncodedPrompt
) -> tuple[InferenceState, tuple[int, ...], int]:
    """Run the model over all tokens of `prompt` except the last.

    Return the cached state, which the caller must copy before advancing it; the context of the
    last token, newest first; and the number of completed lines.
    """
    prompt_ids, context_length = prompt.ids.tolist(), snapshot.architecture.context_length
    ids = (snapshot.boundary_id, *prompt_ids)
    padding = (snapshot.boundary_id,) * context_length
    context = (*reversed(ids), *padding)[:context_length]
    return compute_prefix_state(snapshot, voices, ids[:-1]), context, prompt_ids.count(START_ID)


def prefetch_prompt(snapshot: Snapshot, request: Request) -> None:
    """Add `request.prompt` to the prefix cache, to speed up later prompts that start with it."""
    ids = (snapshot.boundary_id, *encode_prompt(snapshot, request.prompt).ids.tolist())
    compute_prefix_state(snapshot, request.voices, ids[: len(ids) // _BLOCK_TOKENS * _BLOCK_TOKENS])


def compute_prefix_state(
    snapshot: Snapshot, voices: VoiceMix, ids: tuple[int, ...]
) -> InferenceState:
    """Return the state after `ids`. It is shared through the cache, so advance only a copy."""
    cache = _get_prefix_cache(snapshot, voices)
    state = InferenceState(snapshot.inference_model, snapshot.embed_voices(voices))
    id_array, context_length = np.array(ids, int), snapshot.architecture.context_length
    for start in range(0, len(ids), _BLOCK_TOKENS):
        prefix = ids[: start + _BLOCK_TOKENS]
        if not (next_state := cache.get(prefix)):
            next_state, positions = state.select_rows(0), np.arange(start, len(prefix))
            next_state.forward_sequence(gather_contexts(id_array, positions, 0, context_length))
        with _CACHE_LOCK:
            state = cache[prefix] = cache.pop(prefix, next_state)
            if len(cache) > _MAX_CACHED_STATES:
                del cache[next(iter(cache))]
    return state


@lru_cache(maxsize=2)
def _get_prefix_cache(
    snapshot: Snapshot, voices: VoiceMix
) -> dict[tuple[int, ...], InferenceState]:
    """Return the states by token prefix, the least recently used first."""
    return {}
