"""Ranking candidate lines by what their probability misses: variety, metre and paired quotes."""

from collections.abc import Sequence
from itertools import pairwise

from engine.generation.verse.requirements import LIKELIHOOD_EXPONENT
from engine.generation.verse.style import VerseStyle
from engine.generation.verse.variety import MIN_CONTENT_WORD_LENGTH
from engine.language.words import split_words

# The lookahead sampler favours likely lines, and so those of frequent words. Adding back
# their unigram surprisal leaves the part that is due to grammar and context.
_SURPRISAL_WEIGHT = LIKELIHOOD_EXPONENT
_RECENT_LINE_COUNT = 4
# Nats for each occurrence.
_REPEATED_BIGRAM_PENALTY = 2.0  # within the piece
_RECENT_WORD_PENALTY = 1.5  # a content word of this line or of a recent one
_REPEATED_WORD_PENALTY = 0.7  # any word, within this line
_REPEATED_START_PENALTY = 1.5
_MISPLACED_STRESS_PENALTY = 2.0
_UNPAIRED_MARK_PENALTY = 4.0


class LineRanker:
    """`other_lines` are those that a candidate should not resemble, the nearest last."""

    def __init__(self, style: VerseStyle, other_lines: Sequence[str]) -> None:
        self._style = style
        line_words = [*map(split_words, other_lines)]
        self._used_bigrams = {bigram for words in line_words for bigram in pairwise(words)}
        self._recent_starts = [words[:1] for words in line_words[-_RECENT_LINE_COUNT:]]
        self._recent_words = {word for words in line_words[-_RECENT_LINE_COUNT:] for word in words}

    def score(self, line: str) -> float:
        """Return what to add to the log weight of `line`."""
        words = split_words(line)
        bigrams = list(pairwise(words))
        content_words = [word for word in words if len(word) >= MIN_CONTENT_WORD_LENGTH]
        new_content_words = set(content_words) - self._recent_words
        # A contraction counts as its first word: "I'm" is rare in the table, but "I" is not.
        stems = [word.partition("'")[0] for word in words[:-1]]
        return (
            _SURPRISAL_WEIGHT * sum(map(self._style.dictionary.get_surprisal, stems))
            - _REPEATED_BIGRAM_PENALTY * (len(bigrams) - len(set(bigrams) - self._used_bigrams))
            - _RECENT_WORD_PENALTY * (len(content_words) - len(new_content_words))
            - _REPEATED_WORD_PENALTY * (len(words) - len(set(words)))
            - _REPEATED_START_PENALTY * self._recent_starts.count(words[:1])
            - _MISPLACED_STRESS_PENALTY * self._count_misplaced_stresses(line)
            - _UNPAIRED_MARK_PENALTY * _count_unpaired_marks(line)
        )

    def _count_misplaced_stresses(self, line: str) -> int:
        """Count the stresses against the corpus's metre. The first foot may be inverted."""
        if (parity := self._style.verse.stress_parity) is None:
            return 0
        indices = self._style.prosody.list_stress_indices(line)
        return sum(index % 2 != parity for index in indices if index)


def _count_unpaired_marks(line: str) -> int:
    differences = (line.count(opener) - line.count(closer) for opener, closer in ("()", "“”", "«»"))
    return line.count('"') % 2 + sum(map(abs, differences))
