"""The interface of a logits processor: a mask or a penalty that is applied before sampling."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from math import inf
from typing import ClassVar, Self

import numpy as np

from engine.generation.sampling import Sampling, compute_sampling_weights, sample_token
from engine.model import FloatArray
from engine.tokens import IntArray

_MAX_POOL_SIZE = 32  # tokens among which a rejected one is resampled
_POOL_LOGIT_RANGE = 3.0  # nats below the likeliest of them, at which the search stops


class LogitsProcessor(ABC):
    """Modifies one sequence's logits, as a function of the tokens generated so far."""

    # False once later tokens cannot change what `process` does. The rows of a batch then share
    # the processor: `process` may get [rows, vocabulary], and `advance` need not be called.
    is_stateful = True
    # True if it also applies where the lookahead sampler scores a required string's first token.
    applies_to_lookahead: ClassVar[bool] = False
    # True for a mask that is too costly to evaluate on the entire vocabulary. The decoding loops
    # then call `is_allowed` on each sampled token, instead of `process`.
    is_lazy: ClassVar[bool] = False

    def process(self, logits: FloatArray) -> None:  # noqa: B027 - a lazy processor has none
        """Modify `logits`, [vocabulary], in place."""

    def is_allowed(self, token: int) -> bool:
        """Return False if `token` must not be appended to the sequence."""
        return True

    @abstractmethod
    def advance(self, token: int) -> None:
        """Update the state after `token` was appended to the sequence."""

    def fork(self) -> Self:
        """Return a copy that advances independently. Override this if `advance` mutates a value."""
        return copy(self)


def mask_logits_except(logits: FloatArray, allowed_tokens: list[int] | IntArray) -> None:
    """Mask all of `logits` except `allowed_tokens`, unless those are all masked already."""
    allowed_logits = logits[..., allowed_tokens]
    if np.isfinite(allowed_logits).any():
        logits[:] = -inf
        logits[..., allowed_tokens] = allowed_logits


def resample_token(
    processors: Sequence[LogitsProcessor], logits: FloatArray, sampling: Sampling, uniform: float
) -> int:
    """Sample among the likeliest tokens that all of `processors` accept, after one was rejected.

    If there is none, retry without the last processor, which has the lowest priority. `logits` must
    have a finite value. The random number derives from `uniform`, so that those of later positions
    are unaffected.
    """
    pool: list[int] = []
    for token in np.argsort(-logits)[: np.isfinite(logits).sum()].tolist():
        if pool and (
            len(pool) == _MAX_POOL_SIZE or logits[token] < logits[pool[0]] - _POOL_LOGIT_RANGE
        ):
            break
        if all(processor.is_allowed(token) for processor in processors):
            pool.append(token)
    if not pool:
        return resample_token(processors[:-1], logits, sampling, uniform)
    rng = np.random.default_rng(int(uniform * 2**53))
    return pool[sample_token(compute_sampling_weights(logits[pool], sampling), rng.random())]
