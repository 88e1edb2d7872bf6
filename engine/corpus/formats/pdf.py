"""Extract the text layer of a PDF, without page numbers, running heads and hyphenation."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

from engine.corpus.context import LoadContext, RemovalLog, UnreadableError
from engine.corpus.formats.containers import wrap_parser_errors
from engine.corpus.removals import RemovalReason
from engine.corpus.structure.lines import LineKind

_FORMAT_NAME = "a PDF"
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, and a cancelled load may still run
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")  # PDFium's notation, which replaces the line break
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_PAGE_LABEL = re.compile(r"\W*(?:page )?\d+(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,9}")
_WORD = re.compile(r"\w+(?:-\w+)?")
_HYPHENATED_WORD = re.compile(r"\b([^\W\d]+)[-\xad]\n([^\W\d]+)(\S*)[ \n]?")
_MARGIN_LINE_COUNT = 2  # at the top and at the bottom of a page


def read_pdf(name: str, data: bytes, context: LoadContext) -> str:
    with _PDFIUM_LOCK:
        pages = [*_extract_pages(name, data, context)]
    blank_count = sum(not page for page in pages)
    if blank_count >= 0.9 * len(pages):
        raise UnreadableError(
            name, "this PDF is scanned, with no text layer. Run it through OCR first."
        )
    if blank_count > 0.1 * len(pages):
        context.skip(name, f"{blank_count} of {len(pages)} pages, which have no text layer.")
    text = "\n".join(
        ("\n" if _is_numbered_heading(page[0]) else "") + "\n".join(page)
        for page in _remove_running_heads(pages, context.open_log(name))
        if page
    )
    return _join_hyphenated_words(
        _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    )


def _extract_pages(name: str, data: bytes, context: LoadContext) -> Iterator[list[str]]:
    with wrap_parser_errors(name, _FORMAT_NAME):
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise
            raise UnreadableError(
                name, "this PDF needs a password. Open it, and save a copy with none."
            ) from error
    with closing(document):
        for index in range(len(document)):
            context.report_progress("Reading", name, index, len(document))
            with wrap_parser_errors(name, _FORMAT_NAME), closing(document[index]) as page:
                text = page.get_textpage().get_text_bounded()
            context.reserve_bytes(name, max(0, len(text) - len(data) // len(document)))
            yield [line.rstrip() for line in _LINE_END_HYPHEN.sub("-\n", text).strip().splitlines()]


def _remove_running_heads(pages: list[list[str]], log: RemovalLog) -> Iterator[list[str]]:
    """Remove each line in a margin that recurs on many pages, apart from the page number."""
    margin_keys = [
        {
            index: _list_recurrence_keys(line, page_number)
            for index, line in enumerate(page)
            if not _MARGIN_LINE_COUNT <= index < len(page) - _MARGIN_LINE_COUNT
        }
        for page_number, page in enumerate(pages, 1)
    ]
    counts = Counter(key for margin in margin_keys for key in set().union(*margin.values()))
    min_count = max(2, 0.3 * len(pages))
    for page, margin in zip(pages, margin_keys, strict=True):
        indices = [
            index for index, keys in margin.items() if any(counts[key] >= min_count for key in keys)
        ]
        log.record(RemovalReason.RUNNING_HEADS, "\n".join(page[index] for index in indices))
        yield [line for index, line in enumerate(page) if index not in indices]


def _list_recurrence_keys(line: str, page_number: int) -> set[tuple[str, int]]:
    """Return keys that are equal for identical lines, or lines that only count the pages."""
    numbers = [] if _is_numbered_heading(line) else _NUMBER.finditer(line)
    return {(line, 0)} | {
        (f"{line[: number.start()]}#{line[number.end() :]}", int(number[0]) - page_number)
        for number in numbers
    }


def _is_numbered_heading(line: str) -> bool:
    return bool(LineKind.NUMBERED.match(line)) and not _PAGE_LABEL.fullmatch(line)


def _join_hyphenated_words(text: str) -> str:
    """Join words that are hyphenated at a line end, in the spelling that `text` uses more often."""
    word_counts = Counter(_WORD.findall(text.lower()))

    def join_word(match: re.Match[str]) -> str:
        head, tail, rest = match.groups()
        has_hyphen = word_counts[f"{head}-{tail}".lower()] > word_counts[f"{head}{tail}".lower()]
        return f"{head}{'-' if has_hyphen or tail[0].isupper() else ''}{tail}{rest}\n"

    return _HYPHENATED_WORD.sub(join_word, text)
