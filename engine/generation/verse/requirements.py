"""The lookahead sampler's requirements for one line: its syllables, and the word that ends it."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.generation.endings import get_line_endings, list_encodings
from engine.generation.lookahead import Ending
from engine.generation.token_texts import get_token_texts
from engine.language.prosody import Prosody
from engine.language.words import get_last_word
from engine.model import Snapshot

LIKELIHOOD_EXPONENT = 0.4  # see `Requirement`; at 0, few lines are grammatical
_MAX_CHARACTERS_PER_SYLLABLE = 10  # bounds a trunk that has no vowels


class LineGoal(NamedTuple):
    prefix: str  # the start of the line, which is part of the prompt
    min_syllables: int
    max_syllables: int
    tail: Ending  # after the last word: the punctuation and the line feed
    is_exact: bool = False  # allow only words whose syllables every reader counts alike


class _LineRequirement:
    max_branch_count = 10
    pruning_margin = 7.0  # wide enough that `LineRanker` gets several candidates
    likelihood_exponent = LIKELIHOOD_EXPONENT

    def __init__(self, snapshot: Snapshot, prosody: Prosody, goal: LineGoal) -> None:
        self.terminators = get_line_endings(snapshot).terminators
        self._prosody, self._goal = prosody, goal
        self._word_suffix = get_token_texts(snapshot).word_suffix

    def can_extend(self, text: str) -> bool:
        text = text.removesuffix(self._word_suffix)
        line, max_syllables = self._goal.prefix + text, self._goal.max_syllables
        return (
            len(text) <= _MAX_CHARACTERS_PER_SYLLABLE * (max_syllables + 1)
            and self._prosody.count_syllables(line.rpartition(" ")[0]) < max_syllables
            and self._has_unambiguous_syllables(text.rpartition(" ")[0])
        )

    def _has_unambiguous_syllables(self, text: str) -> bool:
        """Test the generated `text`, without the rest of a word that the prefix begins."""
        words = text.partition(" ")[2] if self._goal.prefix[-1:].isalpha() else text
        return not self._goal.is_exact or self._prosody.has_unambiguous_syllables(words)


class SampledEndRequirement(_LineRequirement):
    """The line ends after a word that its trunk sampled, weighted by `score_word`."""

    def __init__(
        self,
        snapshot: Snapshot,
        prosody: Prosody,
        goal: LineGoal,
        score_word: Callable[[str], float],
    ) -> None:
        super().__init__(snapshot, prosody, goal)
        self.endings: Sequence[Ending] = [goal.tail]
        self._score_word = score_word

    def score_endings(self, text: str) -> NDArray[np.float64] | None:
        line = (self._goal.prefix + text).removesuffix(self._word_suffix)
        syllable_count = self._prosody.count_syllables(line)
        if self._goal.min_syllables <= syllable_count <= self._goal.max_syllables:
            log_weight = self._score_word(get_last_word(line)) if line[-1:].isalpha() else -inf
            if log_weight > -inf and self._has_unambiguous_syllables(text):
                return np.array([log_weight])
        return None


class ForcedEndRequirement(_LineRequirement):
    """The line ends in one of the keys of `log_weights`, such as the rhymes of another line."""

    def __init__(
        self,
        snapshot: Snapshot,
        prosody: Prosody,
        goal: LineGoal,
        log_weights: Mapping[str, float],
    ) -> None:
        super().__init__(snapshot, prosody, goal)
        variants = [
            (text, tokens, log_weight)
            for word, log_weight in log_weights.items()
            if len(log_weights) == 1 or not goal.is_exact or prosody.has_unambiguous_syllables(word)
            for text, tokens in list_encodings(snapshot.tokenizer, word)
        ]
        self.endings: Sequence[Ending] = [(*tokens, *goal.tail) for _, tokens, _ in variants]
        self._log_weights = np.array([log_weight for _, _, log_weight in variants])
        self._syllable_counts = np.array([prosody.count_syllables(text) for text, *_ in variants])
        self._has_space = np.array([text.startswith(" ") for text, *_ in variants])
        self._has_subwords = snapshot.tokenizer.level == "subword"

    def score_endings(self, text: str) -> NDArray[np.float64] | None:
        line = self._goal.prefix + text
        counts = self._prosody.count_syllables(line) + self._syllable_counts
        fits = (counts >= self._goal.min_syllables) & (counts <= self._goal.max_syllables)
        # A subword prompt's trailing space is left for the first token to supply.
        has_pending_space = self._has_subwords and not text and line.endswith(" ")
        fits &= self._has_space == (has_pending_space or bool(line[-1:].strip()))
        if not (fits.any() and self._has_unambiguous_syllables(text)):
            return None
        return np.where(fits, self._log_weights, -inf)
