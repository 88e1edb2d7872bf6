"""How much a name resembles a list, by a character trigram model of that list."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import log, sqrt
from statistics import fmean
from typing import Annotated, Self

import msgspec
import numpy as np

_ORDER = 3
_BOUNDARY = "\n"
_FOLD_COUNT = 10
# The quantile of the held-out names' scores that becomes `min_score`. A generated name that scores
# lower usually resembles the base model's training data, and not the list.
_HELD_OUT_QUANTILE = 0.4
_PSEUDO_COUNT = 8  # the weight of the next lower order in each estimate
_UNSEEN_PROBABILITY = 1 / 256


@dataclass(frozen=True)
class LikenessModel:
    """The field names are stored in model files."""

    ngram_counts: tuple[tuple[str, Annotated[int, msgspec.Meta(gt=0)]], ...]  # those that recur
    entropy: float = 0.0  # in nats for each character of a held-out name
    min_score: float = 0.0

    @classmethod
    def fit(cls, names: Sequence[str]) -> Self:
        """Fit the n-grams to `names`, and the entropy and the threshold by cross-validation."""
        folds = [names[fold::_FOLD_COUNT] for fold in range(_FOLD_COUNT)]
        total_counts = _count_ngrams(names)
        held_out: list[list[float]] = []
        for fold in folds:
            model = cls._from_counts(total_counts - _count_ngrams(fold))
            held_out += map(model._compute_log_probabilities, fold)
        entropy = round(-fmean(chain.from_iterable(held_out)), 3)
        scores = [_compute_score(log_probabilities, entropy) for log_probabilities in held_out]
        min_score = round(float(np.quantile(scores, _HELD_OUT_QUANTILE)), 3)
        return replace(cls._from_counts(total_counts), entropy=entropy, min_score=min_score)

    @classmethod
    def _from_counts(cls, counts: Counter[str]) -> Self:
        return cls(tuple(sorted((ngram, count) for ngram, count in counts.items() if count > 1)))

    def is_like_list(self, name: str, ignored_indices: Container[int] = ()) -> bool:
        """Test `name`, except at `ignored_indices`. Index `len(name)` is its end boundary."""
        log_probabilities = enumerate(self._compute_log_probabilities(name))
        judged = [value for index, value in log_probabilities if index not in ignored_indices]
        return _compute_score(judged, self.entropy) >= self.min_score

    @cached_property
    def _tables(self) -> tuple[dict[str, int], Counter[str]]:
        history_counts = Counter[str]()
        for ngram, count in self.ngram_counts:
            history_counts[ngram[:-1]] += count
        return dict(self.ngram_counts), history_counts

    def _compute_log_probabilities(self, name: str) -> list[float]:
        counts, history_counts = self._tables
        log_probabilities = []
        for trigram in _list_trigrams(name):
            probability = _UNSEEN_PROBABILITY
            for ngram in (trigram[2:], trigram[1:], trigram):
                smoothed_count = counts.get(ngram, 0) + _PSEUDO_COUNT * probability
                probability = smoothed_count / (history_counts[ngram[:-1]] + _PSEUDO_COUNT)
            log_probabilities.append(log(probability))
        return log_probabilities


def _compute_score(log_probabilities: Sequence[float], entropy: float) -> float:
    """Return the deviation from the expected sum, scaled so that names of any length compare."""
    count = len(log_probabilities)
    return (sum(log_probabilities) + count * entropy) / sqrt(max(1, count))


def _list_trigrams(name: str) -> list[str]:
    text = _BOUNDARY * (_ORDER - 1) + name.lower() + _BOUNDARY
    return [text[start : start + _ORDER] for start in range(len(text) - _ORDER + 1)]


def _count_ngrams(names: Sequence[str]) -> Counter[str]:
    trigrams = [trigram for name in names for trigram in _list_trigrams(name)]
    return Counter(trigram[start:] for trigram in trigrams for start in range(_ORDER))
