"""Per-token probabilities: the likeliest next tokens, and the probability of each actual token."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from math import exp, log

import numpy as np
from numpy.typing import NDArray

from engine.generation.prompts import encode_prompt
from engine.generation.request import Request, validate_request
from engine.generation.sampling import Sampling, compute_sampling_weights
from engine.generation.stream import DecodedToken, generate_tokens
from engine.generation.word_filter import WordFilter
from engine.model import FloatArray, Snapshot, compute_perplexity
from engine.model.architecture import gather_contexts
from engine.model.inference import InferenceState
from engine.model.scoring import should_renormalize_known_words
from engine.tokens import START_ID, UNKNOWN_ID, IntArray, WordTokenizer

_PLAIN_SAMPLING = Sampling(temperature=1)
_CHUNK_TOKENS = 256  # limits the size of the logits and of the pointer's attention


@dataclass(frozen=True)
class TokenProbability:
    token: int
    text: str
    probability: float


@dataclass(frozen=True)
class TokenScore:
    token: int
    text: str
    probability: float  # at temperature 1, without filters
    alternatives: tuple[TokenProbability, ...]  # the likeliest tokens at this position
    is_unknown_word: bool = False  # excluded from the perplexity


def tokenize_text(snapshot: Snapshot, text: str) -> list[DecodedToken]:
    """Split `text` into tokens. One outside the vocabulary has the id `UNKNOWN_ID`."""
    return [DecodedToken(*pair) for pair in snapshot.tokenizer.encode_with_text(text)]


def find_unknown_spans(snapshot: Snapshot, text: str) -> tuple[tuple[int, int], ...]:
    """Return the start and end offset of each token of `text` that is outside the vocabulary."""
    tokens = tokenize_text(snapshot, text)
    ends = accumulate(len(decoded.text) for decoded in tokens)
    return tuple(
        (end - len(decoded.text.lstrip(" ") or decoded.text), end)
        for decoded, end in zip(tokens, ends, strict=True)
        if decoded.token == UNKNOWN_ID
    )


def predict_next_tokens(
    snapshot: Snapshot, request: Request, count: int
) -> tuple[TokenProbability, ...]:
    """Return the `count` likeliest tokens after the prompt and `request.chosen`.

    The probabilities include the logits processors and `request.sampling`.
    """
    validate_request(snapshot, request)
    steps = generate_tokens(snapshot, request, encode_prompt(snapshot, request.prompt))
    _, weights = next(islice(steps, len(request.chosen), None))
    word_filter = WordFilter(snapshot, request)
    return _select_top_tokens(snapshot, weights / weights.sum(), count, word_filter)


def score_tokens(
    snapshot: Snapshot, request: Request, tokens: Sequence[DecodedToken], alternative_count: int = 8
) -> list[TokenScore]:
    """Score each of `tokens`, conditioned on `request.prompt` and `request.voices`."""
    tokenizer, word_filter = snapshot.tokenizer, WordFilter(snapshot, request)
    prompt_ids = encode_prompt(snapshot, request.prompt).ids.tolist()
    ids = np.array([snapshot.boundary_id, *prompt_ids, *(decoded.token for decoded in tokens)])
    token_logits = islice(_iterate_logits(snapshot, request, ids), len(prompt_ids), None)
    scores = []
    for (token, text), logits in zip(tokens, token_logits, strict=True):
        probabilities = compute_sampling_weights(logits, _PLAIN_SAMPLING)
        probabilities /= probabilities.sum()
        probability, is_unknown_word = float(probabilities[token]), False
        if token == UNKNOWN_ID and isinstance(tokenizer, WordTokenizer):
            word = text.strip()
            probability *= exp(-tokenizer.compute_unknown_word_loss(word))
            is_unknown_word = not (tokenizer.scores_unknown_token and tokenizer.has_word(word))
        probabilities[UNKNOWN_ID] = 0
        if should_renormalize_known_words(tokenizer):
            probabilities /= probabilities.sum()
            probability = float(probabilities[token]) or probability
        alternatives = _select_top_tokens(snapshot, probabilities, alternative_count, word_filter)
        scores.append(TokenScore(token, text, probability, alternatives, is_unknown_word))
    return scores


def compute_token_perplexity(scores: Sequence[TokenScore]) -> float:
    """Return the perplexity of the known words in `scores`, or of all if none is known."""
    scores = [score for score in scores if not score.is_unknown_word] or scores
    total_loss = -sum(log(max(score.probability, 1e-300)) for score in scores)
    return compute_perplexity(total_loss / max(1, len(scores)))


def _iterate_logits(snapshot: Snapshot, request: Request, ids: IntArray) -> Iterator[FloatArray]:
    """Yield the logits after each of `ids[:-1]`. As in training, each item resets the state."""
    model, context_length = snapshot.inference_model, snapshot.architecture.context_length
    is_boundary = ids == snapshot.boundary_id
    item_starts = np.flatnonzero(is_boundary).tolist() if snapshot.layout.itemized else [0]
    for start, end in pairwise([*item_starts, len(ids) - 1]):
        state = InferenceState(model, snapshot.embed_voices(request.voices))
        line_counts = np.cumsum(ids[start:end] == START_ID)
        for chunk_start in range(start, end, _CHUNK_TOKENS):
            positions = np.arange(chunk_start, min(chunk_start + _CHUNK_TOKENS, end))
            contexts = gather_contexts(ids, positions, start, context_length)
            features, attention = state.forward_sequence(contexts)
            if attention:
                attention = attention.select_positions(np.ones((len(positions), 1), np.bool_))
            yield from model.compute_logits(features, attention, line_counts[positions - start])


def _select_top_tokens(
    snapshot: Snapshot, probabilities: NDArray[np.float64], count: int, word_filter: WordFilter
) -> tuple[TokenProbability, ...]:
    token_texts = snapshot.tokenizer.token_texts
    top_tokens = np.argpartition(-probabilities, min(count, len(probabilities) - 1))[:count]
    return tuple(
        TokenProbability(token, token_texts[token], float(probabilities[token]))
        for token in sorted(top_tokens.tolist(), key=lambda token: (-probabilities[token], token))
        if probabilities[token] > 0 and not word_filter.is_text_blocked(token_texts[token])
    )
