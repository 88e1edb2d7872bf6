"""Remove the licences, credits and markup that Project Gutenberg, Aozora Bunko and Genius add."""

import re
from collections.abc import Iterator

from engine.corpus.context import RemovalLog
from engine.corpus.removals import RemovalReason

_START_MARKER = re.compile(
    r"^\s?(?:\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*+"
    r"|\*END\*? ?THE SMALL PRINT.*)",
    re.IGNORECASE | re.MULTILINE,
)
_END_MARKER = re.compile(
    r"\n *(?:\*{3} ?)?(?:End of (?:th(?:e|is) )?Project Gutenberg"
    r"|START: FULL LICENSE|THE FULL PROJECT GUTENBERG\S* LICENSE)",
    re.IGNORECASE,
)
_HEADER = re.compile(
    r"^[ *]*+(?:(?:The|This is (?:a|the)) )?Project Gutenberg(?:['’]s|.{0,30}\bE-?(?:book|text)\b)"
    r"|^ *+This e-?book is for the use of anyone",
    re.IGNORECASE | re.MULTILINE,
)
_LICENCE_END = re.compile(r"hear\s+about\s+new\s+e-?books|END: FULL LICENSE", re.IGNORECASE)
_LICENCE = re.compile(rf"Gutenberg|small print|full license|{_LICENCE_END.pattern}", re.IGNORECASE)
_CLOSING_NOTES = re.compile(
    r"\n\W{0,40}(?:Transcriber['’]?s?['’]? notes?|Appendix: +Production notes)", re.IGNORECASE
)
_PARAGRAPH = re.compile(r"(?:.+\n?)+")
_NOTICE = re.compile(
    r"Project\s+Gutenberg|gutenberg\.(?:org|net)|pglaf\.org|pgdp\.net|Distributed\s+Proofread"
    r"|\be-?text\b|^\W*Transcriber['’]?s?['’]? note",
    re.IGNORECASE,
)
_CREDIT = re.compile(r"\s*(?:Produced|Prepared|Transcribed|Scanned|Digitized) (?:by|from)\b")
_ILLUSTRATION_MARK = re.compile(
    r"\[(?:Illustration|Picture(?=[:\]])|Image unavailable|Transcriber\S* [Nn]ote)\b"
    r"(?:[^\[\]]|\[[^\[\]]*\]){0,1000}\] ?"
)
_FOOTNOTE_MARK = re.compile(r"\{\d+[a-z]?\}")
_ITALICS = re.compile(r"_(?<!__)(?!_)")

_AOZORA_LEGEND = re.compile(r"-{20,}\n【テキスト中に現れる記号について】.*?-{20,}\n", re.DOTALL)
_AOZORA_LEGEND_OR_COLOPHON = re.compile(rf"{_AOZORA_LEGEND.pattern}|\n底本：.*", re.DOTALL)
_AOZORA_MARK = re.compile(r"《[^《》\n]*》|※?［＃[^［］\n]*］|｜")  # ruby and typesetting notes

_LYRICS_SITE_HEADER = re.compile(r"\d+ Contributors?.{0,300}? Lyrics")
_LYRICS_SITE_MARK = re.compile(
    rf"\A{_LYRICS_SITE_HEADER.pattern}|You might also like|\d*Embed\s*\Z"
)

_REASON = RemovalReason.BOILERPLATE
_CREDITS_LENGTH = 3000  # characters at the start of a book that may hold credits
_BOILERPLATE_SEARCH_LENGTH = 40_000  # characters at each end that may hold a header or licence


def remove_lyrics_site_marks(text: str, log: RemovalLog) -> str:
    """Remove the labels of a page of Genius, if `text` starts with that page's header."""
    is_scraped = text[:1].isdecimal() and _LYRICS_SITE_HEADER.match(text)
    return log.remove_matches(_REASON, text, _LYRICS_SITE_MARK) if is_scraped else text


def split_books(text: str, log: RemovalLog) -> list[str]:
    """Return each book in `text` without its boilerplate, and any other text between them."""
    # A substring test is much faster than the regular expression.
    search_length = len(text) if "START OF TH" in text else _BOILERPLATE_SEARCH_LENGTH
    tail_start = max(0, len(text) - _BOILERPLATE_SEARCH_LENGTH)
    if _START_MARKER.search(text, 0, search_length) or _END_MARKER.search(text, tail_start):
        books = [book for book in _split_gutenberg_books(text, log) if book.strip()]
    elif _AOZORA_LEGEND.search(text, 0, _CREDITS_LENGTH):
        book = log.remove_matches(_REASON, text, _AOZORA_LEGEND_OR_COLOPHON)
        books = [log.remove_matches(RemovalReason.REFERENCE_MARKS, book, _AOZORA_MARK)]
    else:
        books = [text]
    return [log.remove_matches(_REASON, book, _ILLUSTRATION_MARK) for book in books]


def _split_gutenberg_books(text: str, log: RemovalLog) -> Iterator[str]:
    """Yield the books in `text`, and the other text between them.

    Between two start markers come a book, its licence, any other text, and the next book's header.
    """
    markers = [*_START_MARKER.finditer(text)]
    starts = [0, *(marker.end() for marker in markers)]
    for start, next_marker in zip(starts, [*markers, None], strict=True):
        segment = text[start : next_marker.end() if next_marker else None]
        in_book = start > 0 or not markers
        if in_book and (end := _END_MARKER.search(segment)):
            yield _clean_gutenberg_book(segment[: end.start()], log)
            segment, in_book = segment[end.start() :], False
            segment = log.remove_spans(_REASON, segment, [(0, _find_licence_end(segment))])
        if next_marker:
            marker_start = max(0, len(segment) - len(next_marker[0]))
            header = _HEADER.search(segment, max(0, marker_start - _BOILERPLATE_SEARCH_LENGTH // 2))
            span = (header.start() if header else marker_start, len(segment))
            segment = log.remove_spans(_REASON, segment, [span])
        yield _clean_gutenberg_book(segment, log) if in_book else segment


def _find_licence_end(text: str) -> int:
    """Return the offset at which the licence that starts `text` ends.

    Its last paragraph matches `_LICENCE_END`, or else is the last that matches `_LICENCE`.
    """
    end = 0
    for paragraph in _PARAGRAPH.finditer(text):
        starts_next_book = paragraph[0].lower().lstrip("* ").startswith("the project gutenberg e")
        if paragraph.start() > end + _CREDITS_LENGTH or starts_next_book:
            break
        if _LICENCE.search(paragraph[0]):
            end = paragraph.end()
        if _LICENCE_END.search(paragraph[0]):
            break
    return end


def _clean_gutenberg_book(text: str, log: RemovalLog) -> str:
    notes = _CLOSING_NOTES.search(text, max(len(text) * 9 // 10, len(text) - 2 * _CREDITS_LENGTH))
    end = notes.start() if notes else len(text)
    spans = [match.span() for match in _PARAGRAPH.finditer(text, 0, end) if _is_notice(match)]
    text = log.remove_spans(_REASON, text, [*spans, (end, len(text))])
    return _ITALICS.sub("", log.remove_matches(RemovalReason.REFERENCE_MARKS, text, _FOOTNOTE_MARK))


def _is_notice(paragraph: re.Match[str]) -> bool:
    text, start = paragraph[0], paragraph.start()
    if len(text) > _CREDITS_LENGTH:  # a book with no blank lines is one paragraph
        return False
    if start < _CREDITS_LENGTH and _CREDIT.match(text):
        return True
    is_near_edge = (
        not _BOILERPLATE_SEARCH_LENGTH < start < len(paragraph.string) - _BOILERPLATE_SEARCH_LENGTH
    )
    return (is_near_edge or "gutenberg" in text.lower()) and bool(_NOTICE.search(text))
