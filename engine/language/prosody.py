"""Syllables, stress and rhyme: by the CMU dictionary for English, and otherwise by spelling."""

import re
from bisect import bisect_left
from functools import cache, lru_cache
from os.path import commonprefix as find_common_prefix
from typing import NamedTuple

from engine.language.tables import find_values, load_table
from engine.language.words import get_last_word, split_words

# Adjacent Latin or Greek vowels form one syllable. Each Cyrillic vowel forms its own.
_NUCLEUS = re.compile(
    "[aeiouyà-æè-ïò-öø-ýÿāăąēėęěīįıōőœūůűųαεηιουωάέήίόύώϊϋ]+|[аеёиоуыэюяєії]",
)
# A final syllable that carries no stress, so that the rhyme starts in the one before it.
_UNSTRESSED_ENDINGS = {
    "en": re.compile(r"(?<![aeiou])(?:e[sd]?|e(?:st|th))$"),
    "fr": re.compile(r"(?:(?<=[gq])u)?es?$"),
    "de": re.compile(r"(?<!i)e(?:[lmnrst]|[lr][nt]|st|nd)?$"),
    "es": re.compile(r"[iu]?[aeo][ns]?$"),
    "it": re.compile(r"i?[aeio]$"),
    "pt": re.compile(r"(?<![ãõ])[aeo][ms]?$"),
}
_SILENT_ENDINGS = {
    "en": re.compile(r"(?:(?<![aeiou])(?<![^aeiou]l)e|(?<![aeioucgsxzh])es|(?<![aeioutd])ed)$"),
    "fr": _UNSTRESSED_ENDINGS["fr"],
}
# An English suffix, its replacement in the dictionary's spelling, and the phonemes that it adds.
_CONTRACTIONS = (
    ("in'", "ing", ""),
    ("'", "", ""),
    ("'d", "ed", ""),
    ("'s", "s", ""),
    ("'s", "", " Z"),
    ("'st", "", " S T"),
    ("'st", "e", " S T"),
)
_STRESS_DIGIT = re.compile(r"\d")


class Pronunciation(NamedTuple):
    stresses: str  # a digit for each syllable: 1 for primary stress, 2 for secondary, 0 for none
    rhymes: tuple[str, ...]  # from the last stressed vowel on, for each variant; may be empty
    onset: str = ""  # the phoneme before the first variant's rhyme
    is_estimate: bool = True  # derived from the spelling, not found in the dictionary
    has_variable_syllable_count: bool = False  # as in "hour"; `stresses` is then the shortest


class Prosody:
    """The sounds of one language's words. `language` is "" for one without tables."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.is_by_spelling = language != "en"

    def get_pronunciation(self, word: str) -> Pronunciation:
        """Return the pronunciation of the normalized `word`."""
        return _find_pronunciation(self.language, word)

    def count_syllables(self, line: str) -> int:
        return sum(len(self.get_pronunciation(word).stresses) for word in split_words(line))

    def has_unambiguous_syllables(self, line: str) -> bool:
        """Return False if a reader could count the syllables of an English `line` differently."""
        return self.is_by_spelling or not any(
            pronunciation.is_estimate or pronunciation.has_variable_syllable_count
            for pronunciation in map(self.get_pronunciation, split_words(line))
        )

    def list_stress_indices(self, line: str) -> list[int]:
        """Return the syllable index of each primary stress within a word of several syllables."""
        indices, offset = [], 0
        for word in split_words(line):
            stresses = self.get_pronunciation(word).stresses
            if len(stresses) > 1 and "1" in stresses:
                indices.append(offset + stresses.index("1"))
            offset += len(stresses)
        return indices

    def are_rhyming(self, first_line: str, second_line: str) -> bool:
        """Return True if the lines end in different words that rhyme in some pronunciation."""
        words = get_last_word(first_line), get_last_word(second_line)
        first_rhymes, second_rhymes = (
            {_STRESS_DIGIT.sub("", rhyme) for rhyme in self.get_pronunciation(word).rhymes}
            for word in words
        )
        return words[0] != words[1] and bool(first_rhymes & second_rhymes)


@lru_cache(maxsize=1 << 16)
def _find_pronunciation(language: str, word: str) -> Pronunciation:
    if language != "en":
        return _estimate_from_spelling(language, word)
    for suffix, replacement, added_phonemes in (("", "", ""), *_CONTRACTIONS):
        if word.endswith(suffix):
            entry = word.removesuffix(suffix) + replacement
            for variants in find_values(load_table("en", "pronunciations"), entry):
                return _parse_phonemes([text + added_phonemes for text in variants.split(",")])
    estimate = _estimate_from_spelling(language, word)
    if analogous_word := estimate.rhymes and _find_analogous_word(word):
        analogy = _find_pronunciation(language, analogous_word)
        return Pronunciation(estimate.stresses, analogy.rhymes)
    return estimate


def _parse_phonemes(variants: list[str]) -> Pronunciation:
    """Parse ARPAbet `variants`, in which each vowel ends in its stress digit."""
    rhymes, onsets = [], []
    for variant in variants:
        phonemes = variant.split()
        stressed = [index for index, phoneme in enumerate(phonemes) if phoneme[-1] in "12"]
        start = max(stressed, default=0)
        rhymes.append(" ".join(phonemes[start:]))
        onsets.append(phonemes[start - 1] if start else "")
    stresses = ["".join(_STRESS_DIGIT.findall(variant)) for variant in variants]
    return Pronunciation(
        min(stresses, key=len),
        tuple(dict.fromkeys(rhymes)),
        onsets[0],
        is_estimate=False,
        has_variable_syllable_count=len(set(map(len, stresses))) > 1,
    )


def _estimate_from_spelling(language: str, word: str) -> Pronunciation:
    """Count the vowel groups of `word`, and take its rhyme from the last stressed one."""

    def remove_ending(ending: re.Pattern[str] | None) -> str:
        stem = ending.sub("", word) if ending else word
        return stem if _NUCLEUS.search(stem) else word

    nuclei = list(_NUCLEUS.finditer(remove_ending(_UNSTRESSED_ENDINGS.get(language))))
    if not nuclei:
        return Pronunciation("", ())
    start = nuclei[-1].start()
    if start and start == len(word) - 1:  # one vowel alone is too weak a rhyme
        start -= 1
    syllable_count = len(_NUCLEUS.findall(remove_ending(_SILENT_ENDINGS.get(language))))
    rhyme = word[start:].rpartition("'")[2]
    if language == "fr":  # the ending of a plural is silent
        rhyme = rhyme.rstrip("sx")
    return Pronunciation("0" * syllable_count, (rhyme,))


def _find_analogous_word(word: str) -> str:
    """Return the dictionary's word that shares the longest suffix with `word`."""
    reversed_words, key = _list_reversed_words(), word[::-1]
    index = bisect_left(reversed_words, key)
    neighbors = reversed_words[max(0, index - 1) : index + 1]
    nearest = max(neighbors, key=lambda other: len(find_common_prefix([other, key])))  # noqa: RUF071
    return nearest[::-1] if nearest[:2] == key[:2] else ""


@cache
def _list_reversed_words() -> list[str]:
    return sorted(line.partition(" ")[0][::-1] for line in load_table("en", "pronunciations"))
