"""Remove the entries of a table of contents that provably recur as headings."""

import re
from bisect import bisect_right
from collections import defaultdict

from engine.corpus.context import RemovalLog
from engine.corpus.removals import RemovalReason
from engine.corpus.structure.lines import LineKind

_CONTENTS_SEARCH_LENGTH = 30_000  # characters
_HEADING_SEARCH_LENGTH = 3_000_000  # characters
_MIN_ENTRY_COUNT = 3
_MAX_OTHER_LINE_COUNT = 3  # consecutive lines within a table of contents that are not entries

_CONTENTS_HEADING = re.compile(
    r"^[^\w\n]*+(?:(?:a )?(?:table of )?contents|table des matières|sommaire|[íi]ndice|sumário"
    r"|inhalt(?:sverzeichnis)?|inhoud|содержание|оглавление|目\s?[次录錄])[^\w\n]*$",
    re.IGNORECASE | re.MULTILINE,
)
_LINE = re.compile(r".+\n?")
_HEADING = re.compile(r"\n\n(.{1,120}+)(?=\n(.{0,120}))")  # the first two lines of a paragraph
_NUMBERING = re.compile(r"^\W*(?:[^\W\d]+\.? +)?(?:\d+|[IVXLC]+)\b\W*(?=\w)")
_PAGE_NUMBER = re.compile(r"\d{1,4}\W*$")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


def remove_contents(text: str, log: RemovalLog) -> str:
    """Remove the heading and the entries of a table of contents near the start of `text`."""
    heading = _CONTENTS_HEADING.search(text, 0, _CONTENTS_SEARCH_LENGTH)
    entries = _find_entries(text, heading.end()) if heading else []
    if not heading or len(entries) < _MIN_ENTRY_COUNT:
        return text
    spans = [line.span() for line in (heading, *entries)]
    return log.remove_spans(RemovalReason.FRONT_MATTER, text, spans)


def _find_entries(text: str, start: int) -> list[re.Match[str]]:
    """Return the lines after `start` whose words recur, in the same order, as headings."""
    offsets_by_key = defaultdict(list)
    for heading in _HEADING.finditer(text, start, _HEADING_SEARCH_LENGTH):
        # A title may stand directly below a chapter's number.
        for line in heading.groups()[: 2 if LineKind.NUMBERED.match(heading[1]) else 1]:
            for key in {_make_key(line), _make_key(_NUMBERING.sub("", line))}:
                offsets_by_key[key].append(heading.start(1))
    entries: list[re.Match[str]] = []
    body_start, previous_offset, other_line_count = len(text), 0, 0
    for line in _LINE.finditer(text, start, start + _CONTENTS_SEARCH_LENGTH):
        if line.start() >= body_start or other_line_count > _MAX_OTHER_LINE_COUNT:
            break
        recurrences = [
            offset
            for key in _list_entry_keys(line[0])
            for index in [bisect_right(offsets_by_key[key], max(previous_offset, line.end()))]
            for offset in offsets_by_key[key][index : index + 1]
        ]
        other_line_count = 0 if recurrences else other_line_count + 1
        if recurrences:
            entries.append(line)
            previous_offset = min(recurrences)
            body_start = min(body_start, previous_offset)
    return entries


def _list_entry_keys(line: str) -> set[str]:
    """Return the keys of `line`, with and without its numbering and its page number."""
    titles = (line, _PAGE_NUMBER.sub("", line))
    keys = {_make_key(form) for title in titles for form in (title, _NUMBERING.sub("", title))}
    return keys - {""}


def _make_key(line: str) -> str:
    return _NON_ALPHANUMERIC.sub("", line).casefold()
