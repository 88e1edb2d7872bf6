"""Classify the values of cells, and strip the markup that scraped text has."""

import html
import re
from collections.abc import Sequence
from itertools import batched

from engine.corpus.cleaning.boilerplate import remove_lyrics_site_marks
from engine.corpus.context import RemovalLog
from engine.corpus.documents import join_blocks
from engine.corpus.structure.segmenters import END_TOKEN, START_TOKEN
from engine.corpus.text import compute_fraction
from engine.sanitize import normalize_newlines

# Addresses, identifiers, dates and truth values have letters too.
_NOT_TEXT = re.compile(
    r"\S+://\S+|\S+@\S+|\S*\d\S*\d\S*\d\S*|true|false|null|n/?a"
    r"|(?:[\W\d]|(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"[a-z]{0,6}(?=\W+\w*\W*\d)|[ap]m\b|utc|gmt)+",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:[a-z]+|#\d+|#x[\da-f]+);", re.IGNORECASE)
_TAG = re.compile(r"</(?:p|a|div|span|b|i|em|strong)>|<br ?/?>", re.IGNORECASE)
_LESS_THAN_SIGN = re.compile(r"<(?![^<>]*>)")  # as a tag, it would hide the rest of the cell
_BREAK_TAG = re.compile(r"<br|</p>|</div>", re.IGNORECASE)
_EDGE_TOKEN = re.compile(rf"\A\s*{START_TOKEN.pattern}|{END_TOKEN.pattern}\s*\Z")
_SPECIAL_CHARACTER = re.compile(r"[<&\r\n]")


def is_text(cell: str) -> bool:
    cell = cell.strip()
    return len(cell) > 300 or bool(cell and not _NOT_TEXT.fullmatch(cell))


def are_multiline(cells: Sequence[str]) -> bool:
    """Return True if `cells` usually have several lines, not just an occasional line break."""
    counts = [cell.strip().count("\n") for cell in cells if cell.strip()]
    usually_break = len(counts) > 1 and compute_fraction(counts) > 0.5
    return usually_break or compute_fraction(count > 2 for count in counts) > 0.2


def are_phrases(cells: Sequence[str]) -> bool:
    """Return True if `cells` could be the lines of a poem or a recipe, and are not names."""
    word_count = sum(cell.count(" ") + 1 if cell.isascii() else len(cell) / 3 for cell in cells)
    return word_count > 2.5 * len(cells)


def strip_markup(cells: Sequence[str], log: RemovalLog) -> list[str]:
    """Return `cells` without HTML, end tokens, the labels of lyrics sites and outer space."""
    if not any(map(_SPECIAL_CHARACTER.search, map("".join, batched(cells, 10_000, strict=False)))):
        return [*map(str.strip, cells)]
    return [_strip_cell(cell, log) for cell in cells]


def _strip_cell(cell: str, log: RemovalLog) -> str:
    cell = remove_lyrics_site_marks(_EDGE_TOKEN.sub("", normalize_newlines(cell)), log)
    if "<" in cell and _TAG.search(cell):
        from engine.corpus.formats.html import read_html

        cell = _LESS_THAN_SIGN.sub("&lt;", cell)
        return join_blocks(read_html(cell, log, preserves_newlines=not _BREAK_TAG.search(cell)))
    cell = _ENTITY.sub(lambda match: html.unescape(match[0]), cell)
    return cell.strip("\n").rstrip() if "\n" in cell else cell.strip()
