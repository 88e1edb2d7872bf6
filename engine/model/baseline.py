"""An interpolated Kneser-Ney n-gram model, the baseline that the network is compared with."""

from math import log

import numpy as np
from numpy.typing import NDArray

from engine.tokens import UNKNOWN_ID, IntArray, Sequences

_MAX_TOKEN_COUNT = 12_000_000  # a larger training split is subsampled
_SUBSAMPLE_SPAN_COUNT = 1000
_DISCOUNT = 0.85
_MAX_ORDER = 7


def compute_kneser_ney_losses(
    train: Sequences, valid: Sequences, vocabulary_size: int, order: int = _MAX_ORDER
) -> NDArray[np.float64]:
    """Return the loss of predicting `valid.ids[n + 1]`, for each position `n`."""
    return fit_kneser_ney(train, valid, vocabulary_size, order)[0]


def fit_kneser_ney(
    train: Sequences, valid: Sequences, vocabulary_size: int, order: int = _MAX_ORDER
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the loss of `valid.ids[n + 1]` and the loss of `UNKNOWN_ID`, for each position `n`.

    An n-gram is packed into one integer in base `vocabulary_size`, so `order` is reduced until
    it fits in 63 bits.
    """
    order = min(order, int(63 * log(2) / log(vocabulary_size + 1)))
    ngrams, counts = _count_ngrams(
        _pack_ngrams(_subsample_ids(train.ids), vocabulary_size, order, train.itemized)
    )
    targets = _pack_ngrams(valid.ids, vocabulary_size, order, train.itemized)
    unknown_targets = targets - targets % vocabulary_size + UNKNOWN_ID
    queries, query_indices = np.unique([targets, unknown_targets], return_inverse=True)

    probabilities = np.zeros(len(queries))
    backoff_weights = np.ones(len(queries))
    for length in range(order, 0, -1):
        has_history, history_counts, successor_counts = _count_histories(
            ngrams, counts, queries, vocabulary_size
        )
        indices, has_ngram = _search_sorted(ngrams, queries)
        discounted_counts = counts[indices] - _DISCOUNT
        probabilities += backoff_weights * has_ngram * discounted_counts / history_counts
        backoff_weights *= np.where(has_history, _DISCOUNT * successor_counts / history_counts, 1)
        # Drop the oldest token. Lower orders use continuation counts: distinct predecessors.
        modulus = vocabulary_size ** (length - 1)
        ngrams %= modulus
        ngrams, counts = _count_ngrams(ngrams)
        queries = queries % modulus
    probabilities += backoff_weights / vocabulary_size
    losses, unknown_losses = -np.log(probabilities)[query_indices]
    return losses, unknown_losses


def _subsample_ids(ids: IntArray) -> IntArray:
    """Return at most `_MAX_TOKEN_COUNT` of `ids`, as evenly spaced spans."""
    if len(ids) <= _MAX_TOKEN_COUNT:
        return ids
    span_length = _MAX_TOKEN_COUNT // _SUBSAMPLE_SPAN_COUNT
    chunks = np.array_split(ids, _SUBSAMPLE_SPAN_COUNT)
    return np.concatenate([chunk[:span_length] for chunk in chunks])


def _count_ngrams(ngrams: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct `ngrams` and their counts. Sorting in place halves the peak memory."""
    ngrams.sort()
    run_starts = np.flatnonzero(np.concatenate([[True], ngrams[1:] != ngrams[:-1]]))
    return ngrams[run_starts], np.diff(run_starts, append=len(ngrams)).astype(np.int32)


def _count_histories(
    ngrams: IntArray, counts: IntArray, queries: IntArray, vocabulary_size: int
) -> tuple[NDArray[np.bool_], IntArray, IntArray]:
    """Look up the history (all tokens but the last) of each of `queries` in the sorted `ngrams`.

    Return whether it occurs, its count (at least 1), and its number of distinct successors.
    """
    lower_bounds = queries // vocabulary_size * vocabulary_size
    starts = np.searchsorted(ngrams, lower_bounds)
    ends = np.searchsorted(ngrams, lower_bounds + vocabulary_size)
    cumulative_counts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=cumulative_counts[1:])
    history_counts = np.maximum(cumulative_counts[ends] - cumulative_counts[starts], 1)
    return ends > starts, history_counts, ends - starts


def _pack_ngrams(ids: IntArray, vocabulary_size: int, order: int, itemized: bool) -> IntArray:
    """Return the n-gram that ends at each of `ids[1:]`, with its oldest token as the top digit.

    If `itemized`, a history is padded with the boundary token instead of crossing it.
    """
    ngrams = ids[1:].astype(np.int64)
    history = ids[:-1]
    for digit in range(1, order):
        ngrams += np.multiply(history, vocabulary_size**digit, dtype=np.int64)
        shifted = np.concatenate([ids[:1], history[:-1]])
        history = np.where(history == ids[0], history, shifted) if itemized else shifted
    return ngrams


def _search_sorted(values: IntArray, queries: IntArray) -> tuple[IntArray, NDArray[np.bool_]]:
    """Return an index into `values` for each of `queries`, and whether the query is there."""
    indices = np.minimum(np.searchsorted(values, queries), len(values) - 1)
    return indices, values[indices] == queries
