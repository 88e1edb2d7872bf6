"""Which words can end a line of verse, and which of those rhyme with each other."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import log

from engine.language.prosody import Prosody
from engine.language.tables import load_table

MIN_LINE_END_FRACTION = 0.04  # of a word's occurrences; "of", "my" and "is" are far below it
MAX_SURPRISAL = 10.0  # nats; rarer words all count as equally rare
_CORPUS_PSEUDO_COUNT = 10  # added to the occurrences and line ends of each of `corpus_words`
_RHYME_WORD_COUNT = 2500  # the words that end the most lines; rarer ones make forced rhymes
_MIN_UNLISTED_WORD_LENGTH = 3


class RhymingDictionary:
    """The line-final words of a language's table, and `corpus_words`, which end a user's lines."""

    def __init__(self, language: str, corpus_words: Sequence[str]) -> None:
        self.prosody, self.corpus_words = Prosody(language), frozenset(corpus_words)
        rows = map(str.split, load_table(language, "line-ends") if language else ())
        self._counts = {word: (int(count), int(end_count)) for word, count, end_count in rows}
        for word in corpus_words:
            count, end_count = self._counts.get(word, (0, 0))
            self._counts[word] = count + _CORPUS_PSEUDO_COUNT, end_count + _CORPUS_PSEUDO_COUNT
        self._log_total = log(1 + sum(count for count, _ in self._counts.values()))
        self._words_by_rhyme = defaultdict[str, list[str]](list)
        frequent_words = sorted(self._counts, key=self.count_line_ends, reverse=True)
        for word in dict.fromkeys([*frequent_words[:_RHYME_WORD_COUNT], *corpus_words]):
            if self.can_end_line(word) and self.has_unambiguous_rhyme(word):
                self._words_by_rhyme[self.get_rhyme(word)].append(word)

    def can_end_line(self, word: str) -> bool:
        if word not in self._counts:
            return len(word) >= _MIN_UNLISTED_WORD_LENGTH
        count, end_count = self._counts[word]
        return end_count >= MIN_LINE_END_FRACTION * count

    def count_line_ends(self, word: str) -> int:
        return self._counts.get(word, (0, 0))[1]

    def get_surprisal(self, word: str) -> float:
        """Return the negative log of the unigram probability of `word`, up to `MAX_SURPRISAL`."""
        return min(self._log_total - log(1 + self._counts.get(word, (0, 0))[0]), MAX_SURPRISAL)

    def get_rhyme(self, word: str) -> str:
        """Return the sounds that a rhyme on `word` repeats, or "" if it has no vowel."""
        return "".join(self.prosody.get_pronunciation(word).rhymes[:1])

    def has_unambiguous_rhyme(self, word: str) -> bool:
        """Return False for a word such as "wind", or an English one that the dictionary lacks."""
        pronunciation = self.prosody.get_pronunciation(word)
        is_known = self.prosody.is_by_spelling or not pronunciation.is_estimate
        return is_known and len(pronunciation.rhymes) == 1

    def find_rhymes(self, word: str) -> list[str]:
        """Return the rhymes of `word`, those that end more lines first.

        A rhyme must differ before its stressed vowel: "light" and "delight" do not.
        """
        get_pronunciation = self.prosody.get_pronunciation
        onset = get_pronunciation(word).onset
        return [
            rhyme_word
            for rhyme_word in self._words_by_rhyme.get(self.get_rhyme(word), ())
            if not (rhyme_word.endswith(word) or word.endswith(rhyme_word))
            and (self.prosody.is_by_spelling or get_pronunciation(rhyme_word).onset != onset)
        ]


@lru_cache(maxsize=2)
def load_rhyming_dictionary(language: str, corpus_words: tuple[str, ...]) -> RhymingDictionary:
    return RhymingDictionary(language, corpus_words)
