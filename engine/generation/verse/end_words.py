"""The words that may end a line, given the other lines of its piece."""

from collections.abc import Callable, Sequence
from math import inf, log

from engine.form import Pattern
from engine.language.rhyming_dictionary import MAX_SURPRISAL, RhymingDictionary
from engine.language.words import get_last_word

_MAX_RHYME_WORDS = 40
_MIN_RHYME_WORDS = 3  # for each line that has yet to rhyme
_MAX_COUNTED_PARTNERS = 4  # of those lines
# A word is penalized if its rhymes together end fewer lines than those of "day" or "see" do,
# because one with few rhymes, such as "home", forces an unrelated word on its partner.
_SATURATING_LINE_END_COUNT = 5000
_LINE_END_COUNT_EXPONENT = 1.5
_DISTINCT_RHYME_DISTANCE = 8  # lines, within which two rhyme numbers must not share a sound
# An end word's probability is divided by this power of its frequency. By probability alone, the
# most frequent words win.
_FREQUENCY_EXPONENT = 0.2
_NON_CORPUS_WORD_PENALTY = 1.5  # nats, for an end word that ends no line of the corpus


def list_other_lines(plans: Pattern, lines: Sequence[str], index: int) -> dict[int, str]:
    """Return the lines of verse by index, except line `index` and its repeats."""
    sources = {
        other: plan.get_source_index(other)
        for other, plan in enumerate(plans)
        if plan.is_in_stanza and other != index
    }
    return {other: lines[source] for other, source in sources.items() if source != index}


class EndWords:
    """Scores the words that could end line `index`. A score is a log weight of 0 or less."""

    def __init__(
        self,
        dictionary: RhymingDictionary,
        plans: Pattern,
        other_lines: dict[int, str],
        index: int,
        can_generate: Callable[[str], bool],
    ) -> None:
        self._dictionary, self._can_generate = dictionary, can_generate
        words = {other: get_last_word(line) for other, line in other_lines.items()}
        partners = [other for other in words if 0 < plans[other].rhyme == plans[index].rhyme]
        partners.sort(key=lambda other: abs(other - index))
        # The word to rhyme with, and the number of lines that will have to rhyme with this one.
        self.partner_word = next((words[other] for other in partners if words[other]), "")
        self.unwritten_partner_count = sum(not words[other] for other in partners)
        self._used_words = set(words.values())
        self._nearby_words = [
            word for other, word in words.items() if abs(other - index) <= _DISTINCT_RHYME_DISTANCE
        ]

    def score_rhymes(self) -> dict[str, float]:
        """Return the scores of the words that rhyme with `partner_word`."""
        words = self._list_unused_rhymes(self.partner_word)[:_MAX_RHYME_WORDS]
        return {word: self._score_rarity(word) for word in words}

    def score_unrhymed(self, word: str) -> float:
        return 0 if word not in self._used_words and self._dictionary.can_end_line(word) else -inf

    def score_rhyme_opener(self, word: str) -> float:
        """Score `word` by how many lines of real verse its unused rhymes end."""
        dictionary, rhyme_words = self._dictionary, self._list_unused_rhymes(word)
        min_count = _MIN_RHYME_WORDS * min(self.unwritten_partner_count, _MAX_COUNTED_PARTNERS)
        if (
            len(rhyme_words) < min_count
            or not dictionary.has_unambiguous_rhyme(word)
            or any(dictionary.prosody.are_rhyming(word, other) for other in self._nearby_words)
        ):
            return -inf
        line_end_count = sum(map(dictionary.count_line_ends, rhyme_words))
        fraction = min(line_end_count / _SATURATING_LINE_END_COUNT, 1)
        log_weight = _LINE_END_COUNT_EXPONENT * log(fraction)
        return self.score_unrhymed(word) + self._score_rarity(word) + log_weight

    def _list_unused_rhymes(self, word: str) -> list[str]:
        return [
            rhyme_word
            for rhyme_word in self._dictionary.find_rhymes(word)
            if rhyme_word not in self._used_words and self._can_generate(rhyme_word)
        ]

    def _score_rarity(self, word: str) -> float:
        penalty = 0 if word in self._dictionary.corpus_words else _NON_CORPUS_WORD_PENALTY
        return (
            _FREQUENCY_EXPONENT * (self._dictionary.get_surprisal(word) - MAX_SURPRISAL) - penalty
        )
