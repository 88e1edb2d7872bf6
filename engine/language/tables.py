"""Reading the tables in `assets/languages/`, which `tools/word_tables.py` builds."""

import gzip
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from engine.files import ASSETS_DIRECTORY

TABLE_DIRECTORY = ASSETS_DIRECTORY / "languages"
LANGUAGE_NAMES = {
    "en": "English",
    "fr": "French",
    "de": "German",
    "es": "Spanish",
    "it": "Italian",
    "pt": "Portuguese",
}
_MAX_CHARACTER = chr(0x10FFFF)


@cache
def load_table(language: str, name: str) -> Sequence[str]:
    """Return the sorted lines of a table. They are searched by bisection, not parsed on loading."""
    path = TABLE_DIRECTORY / f"{language}-{name}.txt.gz"
    return gzip.decompress(path.read_bytes()).decode().split("\n")


def has_prefix(sorted_lines: Sequence[str], prefix: str, min_suffix: str = "") -> bool:
    """Return True if a line is `prefix` and then a string that sorts at or after `min_suffix`."""
    index = bisect_left(sorted_lines, prefix + min_suffix)
    return index < len(sorted_lines) and sorted_lines[index].startswith(prefix)


def has_entry(sorted_lines: Sequence[str], line: str) -> bool:
    index = bisect_left(sorted_lines, line)
    return index < len(sorted_lines) and sorted_lines[index] == line


def find_values(sorted_lines: Sequence[str], key: str) -> list[str]:
    """Return the rest of each line that starts with `key` and a space."""
    start = bisect_left(sorted_lines, f"{key} ")
    end = bisect_left(sorted_lines, f"{key} {_MAX_CHARACTER}", start)
    return [line[len(key) + 1 :] for line in sorted_lines[start:end]]
