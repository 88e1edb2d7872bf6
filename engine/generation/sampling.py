"""Sampling a token from logits: temperature, top-k, top-p and min-p, in that order.

Tokens are sampled by inverse transform from one uniform random number for each position, so two
requests with the same seed differ only where their distributions do.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from math import inf, nextafter

import numpy as np
from numpy.typing import NDArray

from engine.errors import UserError
from engine.model import FloatArray
from engine.tokens import IntArray

SamplingWeights = NDArray[np.float64]  # unnormalized probabilities

_BLOCK_TOKENS = 128
_MAX_UNBLOCKED_TOKENS = 4 * _BLOCK_TOKENS  # a larger vocabulary is sampled in two stages
_MAX_UNIFORM = nextafter(1, 0)


@dataclass(frozen=True)
class Sampling:
    """Sampling parameters. The defaults disable every filter and the repetition penalty."""

    temperature: float = 0.8
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0

    def __post_init__(self) -> None:
        for name, is_valid, valid_range in (
            ("temperature", 0 <= self.temperature < inf, "0 or more"),
            ("top_k", self.top_k >= 0, "1 or more, or 0 for off"),
            ("top_p", 0 < self.top_p <= 1, "above 0 and at most 1"),
            ("min_p", 0 <= self.min_p <= 1, "from 0 to 1"),
            ("repetition_penalty", 1 <= self.repetition_penalty < inf, "1 or more"),
        ):
            if not is_valid:
                raise UserError(f"`{name}` must be {valid_range}, not {getattr(self, name)}.")


def generate_uniforms(seed: int) -> Iterator[float]:
    """Yield an endless sequence of uniform random numbers in [0, 1)."""
    rng = np.random.default_rng(seed)
    while True:
        yield from rng.random(256).tolist()


def compute_sampling_weights(logits: FloatArray, sampling: Sampling) -> SamplingWeights:
    """Apply the temperature and the filters to `logits`. The largest weight is 1."""
    top_token = logits.argmax()
    if sampling.temperature == 0:
        return np.asarray(np.arange(len(logits)) == top_token, np.float64)
    weights = logits.astype(np.float64)
    weights -= logits.item(top_token)
    weights *= _get_inverse_temperature(sampling.temperature)
    np.exp(weights, weights)
    if 0 < sampling.top_k < len(weights):
        _apply_top_k(weights, sampling.top_k)
    if sampling.top_p < 1:
        cumulative = np.sort(weights)[::-1].cumsum()
        _apply_top_k(weights, int(cumulative.searchsorted(sampling.top_p * cumulative[-1])) + 1)
    if sampling.min_p:
        weights[weights < sampling.min_p] = 0
    return weights


@lru_cache(maxsize=16)
def _get_inverse_temperature(temperature: float) -> NDArray[np.float64]:
    """Return a 0-d array, which is a faster operand than a Python float."""
    return np.array(1 / max(temperature, 1e-100))


def _apply_top_k(weights: SamplingWeights, k: int) -> None:
    """Zero all but the `k` largest `weights`, in place. Lower token ids win ties."""
    threshold = np.partition(weights, -k)[-k]
    weights[weights < threshold] = 0
    if excess_count := max(0, int(np.count_nonzero(weights)) - k):
        weights[np.flatnonzero(weights == threshold)[-excess_count:]] = 0


def sample_token(weights: SamplingWeights, uniform: float) -> int:
    """Return the token at quantile `uniform`, in [0, 1), of the distribution `weights`."""
    start = 0
    if len(weights) > _MAX_UNBLOCKED_TOKENS:
        # A long cumulative sum is slow, so select a block first, and then a token within it.
        block_ends = np.add.accumulate(np.add.reduceat(weights, _get_block_starts(len(weights))))
        target = uniform * block_ends.item(-1)
        block = int(block_ends.searchsorted(target, "right"))
        lower_bound = block_ends.item(block - 1) if block else 0.0
        uniform = min((target - lower_bound) / (block_ends.item(block) - lower_bound), _MAX_UNIFORM)
        start = block * _BLOCK_TOKENS
        weights = weights[start : start + _BLOCK_TOKENS]
    cumulative = np.add.accumulate(weights)
    return start + int(cumulative.searchsorted(uniform * cumulative.item(-1), "right"))


@cache
def _get_block_starts(vocabulary_size: int) -> NDArray[np.intp]:
    return np.arange(0, vocabulary_size, _BLOCK_TOKENS)


def compute_batch_weights(logits: FloatArray, sampling: Sampling) -> SamplingWeights:
    """Do `compute_sampling_weights` for [rows, vocabulary], vectorized where possible."""
    if sampling.top_k or sampling.top_p < 1 or sampling.temperature < 0.01:
        return np.stack([compute_sampling_weights(row, sampling) for row in logits])
    shifted = logits - logits.max(axis=1, keepdims=True)
    shifted /= np.float32(sampling.temperature)
    np.exp(shifted, shifted)
    if sampling.min_p:
        shifted *= shifted >= sampling.min_p
    return shifted.astype(np.float64)


def sample_batch_tokens(
    weights: SamplingWeights, rows: IntArray, uniforms: NDArray[np.float64]
) -> IntArray:
    """Return `sample_token(weights[rows[i]], uniforms[i])` for each `i`."""
    if weights.shape[1] > _MAX_UNBLOCKED_TOKENS:
        pairs = zip(rows.tolist(), uniforms.tolist(), strict=True)
        return np.array([sample_token(weights[row], uniform) for row, uniform in pairs])
    cumulative = weights.cumsum(axis=1)[rows]
    tokens: IntArray = (cumulative <= (uniforms * cumulative[:, -1])[:, None]).sum(axis=1)
    return tokens
