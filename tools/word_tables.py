"""Build the tables in `assets/languages/`. Its README.md names the sources and their licences."""

import argparse
import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from engine.language.lexicon import Lexicon
from engine.language.tables import LANGUAGE_NAMES, TABLE_DIRECTORY
from engine.language.words import WORD, get_last_word, split_words
from engine.offensive_words import is_offensive
from tools.pretraining.sources import Sources

_FREQUENT_WORD_COUNT = 25_000  # taken from a subtitle list, beside the words of the novels
_MIN_DOCUMENT_COUNT = 3
# A fragment such as "th" or "fl" is often listed as an abbreviation. Short words must therefore
# occur in a fraction of the documents, by length.
_MIN_DOCUMENT_FRACTIONS = {1: 0.9, 2: 0.3, 3: 0.04}
_MAX_SHORT_WORD_RANKS = {1: 30, 2: 1500, 3: 15_000}  # the same, as a rank in the subtitle list
_MAX_WORD_RANK, _MAX_PROPER_NOUN_RANK = 35_000, 12_000
_ADDED_ENGLISH_WORDS = (
    "i o ah aw ax ay dr eh ex hi lo ma mr ms ok ox pa st tv uh um ye yo "
    "he's here's how's it's let's she's that's there's what's when's where's who's why's"
)
_MIN_POEM_COUNT = 25  # for an archaic or short word, such as "o'er" or "ye"
_MIN_LINE_END_COUNT = 2
_MIN_NON_FINAL_COUNT = 30  # a word this frequent is tabulated even if it never ends a line
_CLAUSE_END = re.compile(r"[.,;:!?\n]")


def write_table(language: str, name: str, lines: Iterable[str]) -> None:
    content = gzip.compress("\n".join(sorted(lines)).encode(), mtime=0)
    (TABLE_DIRECTORY / f"{language}-{name}.txt.gz").write_bytes(content)


def read_ranked_words(directory: Path, language: str) -> list[str]:
    """Return pyspellchecker's words of `language`, the most frequent first."""
    counts = json.loads(gzip.decompress((directory / f"{language}.json.gz").read_bytes()))
    return [word for word, _ in Counter(counts).most_common() if WORD.fullmatch(word)]


def count_documents(texts: list[str]) -> Counter[str]:
    """Count the texts that have each word."""
    return Counter(word for text in texts for word in set(split_words(text)) if word[0].isalpha())


def select_words(language: str, novels: list[str], ranked_words: list[str]) -> set[str]:
    counts = count_documents(novels)
    words = {word for word, count in counts.items() if count >= _MIN_DOCUMENT_COUNT}
    words |= set(ranked_words[:_FREQUENT_WORD_COUNT])
    words = {
        word
        for word in words
        if counts[word] >= _MIN_DOCUMENT_FRACTIONS.get(len(word), 0) * len(novels)
    }
    # "l'homme" follows from "homme", and "l'" cannot end a word.
    lexicon = Lexicon(language, sorted(word for word in words if "'" not in word), ())
    return {word for word in words if "'" not in word or not lexicon.has_prefix(word)}


def select_english_words(
    spellings: set[str], poems: list[str], ranked_words: list[str], pronounced_words: set[str]
) -> set[str]:
    """Select the common words. Rare ones would only complete a made-up word to an absurd one."""
    counts, ranks = count_documents(poems), {word: rank for rank, word in enumerate(ranked_words)}

    def is_common(spelling: str) -> bool:
        word = spelling.lower()
        rank = ranks.get(word, len(ranks))
        if len(word) in _MAX_SHORT_WORD_RANKS:
            return spelling.islower() and rank <= _MAX_SHORT_WORD_RANKS[len(word)]
        if spelling.islower():
            return rank <= _MAX_WORD_RANK or counts[word] >= _MIN_DOCUMENT_COUNT
        return spelling.istitle() and rank <= _MAX_PROPER_NOUN_RANK

    stems = {spelling for spelling in spellings if "'s" not in spelling and is_common(spelling)}
    possessives = {f"{stem}'s" for stem in stems} & spellings
    words = {word.lower() for word in stems | possessives if WORD.fullmatch(word)}
    words |= {
        word
        for word in pronounced_words
        if counts[word] >= _MIN_POEM_COUNT and len(word) > 2 and not word.endswith("'")
    }
    return words | set(_ADDED_ENGLISH_WORDS.split())


def list_line_ends(words: set[str], lines: Iterable[str]) -> list[str]:
    """Return rows of a word, its count, and the count of the `lines` that it ends."""
    counts, end_counts = Counter[str](), Counter[str]()
    for line in lines:
        counts.update(split_words(line))
        end_counts[get_last_word(line)] += 1
    return [
        f"{word} {counts[word]} {end_counts[word]}"
        for word in words
        if (end_counts[word] >= _MIN_LINE_END_COUNT or counts[word] >= _MIN_NON_FINAL_COUNT)
        and not is_offensive(word)
    ]


def read_pronunciations(path: Path) -> dict[str, list[str]]:
    """Read the CMU dictionary, in which a word's variants are `WORD(1)`, `WORD(2)` and so on."""
    pronunciations: dict[str, list[str]] = {}
    for line in path.read_text("latin-1").splitlines():
        entry, _, phonemes = line.partition("  ")
        if WORD.fullmatch(word := entry.partition("(")[0].lower()):
            pronunciations.setdefault(word, []).append(phonemes)
    return pronunciations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, nargs="+", required=True, help="novels and verse")
    parser.add_argument("--scowl", type=Path, nargs="+", required=True, help="English word lists")
    parser.add_argument("--cmudict", type=Path, required=True, help="version 0.7b, with stress")
    parser.add_argument("--frequencies", type=Path, required=True, help="spellchecker/resources")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGE_NAMES, default=LANGUAGE_NAMES)
    arguments = parser.parse_args()
    sources = Sources(arguments.sources, package_root=Path())

    def read_texts(*names: str) -> list[str]:
        return [document.text for name in names for document in sources.read_documents(name)]

    for language in arguments.languages:
        ranked_words = read_ranked_words(arguments.frequencies, language)
        if language == "en":
            poems = read_texts("verse", "songs")
            pronunciations = read_pronunciations(arguments.cmudict)
            spellings = {word for path in arguments.scowl for word in path.read_text().split()}
            words = select_english_words(spellings, poems, ranked_words, set(pronunciations))
            lines = [line for poem in poems for line in poem.split("\n")]
            entries = (words | spellings) & pronunciations.keys()
            rows = [f"{word} {','.join(pronunciations[word])}" for word in entries]
            write_table(language, "pronunciations", rows)
        else:  # there is no verse in these languages, so clauses stand in for lines
            novels = read_texts(LANGUAGE_NAMES[language].lower())
            words = select_words(language, novels, ranked_words)
            lines = [clause for novel in novels for clause in _CLAUSE_END.split(novel)]
        write_table(language, "words", words)
        write_table(language, "line-ends", list_line_ends(words, lines))


if __name__ == "__main__":
    main()
