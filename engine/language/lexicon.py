"""Membership and prefix tests on a language's word list, and language identification."""

from collections import Counter
from collections.abc import Sequence

from engine.language.tables import LANGUAGE_NAMES, has_entry, has_prefix, load_table

# Words that lose their last vowel and join the next word with an apostrophe, as in "l'homme".
_ELIDED_WORDS = {
    "fr": "c d j l m n s t qu jusqu lorsqu puisqu quoiqu quelqu presqu",
    "it": "c d l m n s t v all anch ch coll com cos dall dell dov nell quell quest senz sull un",
    "pt": "d n",
}
_MAX_SINGULAR_LENGTH = 3  # so that "dogs'" is a plural possessive, but "was'" is not
_IDENTIFICATION_WORD_COUNT = 300  # the most frequent words of a text
_MIN_COVERAGE = 0.7  # of their occurrences; the list of a related language covers about 0.6


class Lexicon:
    """The union of sorted lists of normalized words, with the inflections of `language`.

    `listed_words` is the language's table, which in English includes possessives such as "dog's".
    `user_words` come from the corpus or the request, and in English any of them may take "'s".
    """

    def __init__(
        self, language: str, listed_words: Sequence[str], user_words: Sequence[str]
    ) -> None:
        self._listed_words, self._user_words = listed_words, user_words
        self._has_possessives = language == "en"
        self._elided_words = frozenset(_ELIDED_WORDS.get(language, "").split())

    def has_word(self, word: str) -> bool:
        """Return True if `word`, a match of `WORD`, is listed, is inflected, or is a number."""
        if has_entry(self._listed_words, word) or has_entry(self._user_words, word):
            return True
        head, apostrophe, tail = word.partition("'")
        if not apostrophe:
            return word[:1].isdigit()
        if self._has_possessives:
            if tail:
                return tail == "s" and has_entry(self._user_words, head)
            return head.endswith("s") and len(head) > _MAX_SINGULAR_LENGTH and self.has_word(head)
        return bool(tail) and head in self._elided_words and self.has_word(tail)

    def has_prefix(self, prefix: str) -> bool:
        """Return True if a word starts with `prefix`."""
        if has_prefix(self._listed_words, prefix) or has_prefix(self._user_words, prefix):
            return True
        head, apostrophe, tail = prefix.partition("'")
        if not apostrophe:
            return prefix[:1].isdigit() or prefix in self._elided_words
        if self._has_possessives:
            return self.has_word(prefix) or self.has_word(prefix + "s")
        return head in self._elided_words and self.has_prefix(tail)

    def has_user_prefix(self, prefix: str) -> bool:
        return has_prefix(self._user_words, prefix)

    def has_non_ascii_suffix(self, prefix: str) -> bool:
        """Return True if a word continues `prefix` with a character outside ASCII."""
        word_lists = (self._listed_words, self._user_words)
        return any(has_prefix(words, prefix, min_suffix="\x80") for words in word_lists)


def load_lexicon(language: str) -> Lexicon:
    """Return the bundled word list of `language`, which is empty for ""."""
    return Lexicon(language, load_table(language, "words") if language else (), ())


def detect_language(word_counts: Counter[str]) -> str:
    """Return the code of the language whose list covers `word_counts`, or "" if none does."""
    frequent_words = word_counts.most_common(_IDENTIFICATION_WORD_COUNT)
    frequent_words = [(word, count) for word, count in frequent_words if not word[0].isdigit()]
    total_count = sum(count for _, count in frequent_words)

    def measure_coverage(language: str) -> float:
        lexicon = load_lexicon(language)
        covered_count = sum(count for word, count in frequent_words if lexicon.has_word(word))
        return covered_count / max(1, total_count)

    language = max(LANGUAGE_NAMES, key=measure_coverage)
    return language if measure_coverage(language) >= _MIN_COVERAGE else ""
