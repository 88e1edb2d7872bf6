"""Read CSV and TSV, as spreadsheets and people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath

from engine.corpus.context import BLOCK_SIZE, MAX_CORPUS_BYTES, LoadContext
from engine.corpus.tables.grid import SAMPLED_ROW_COUNT, build_table, strip_rows
from engine.corpus.tables.headers import MAX_TITLE_ROW_COUNT, Row
from engine.corpus.tables.names import Role, get_roles, is_usual_header, normalize_name
from engine.corpus.tables.table import Table
from engine.corpus.text import iterate_blocks
from engine.sanitize import sanitize_label

csv.field_size_limit(MAX_CORPUS_BYTES)  # a cell may hold a whole book

_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"  # for a single column, since `csv.reader` requires a character
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\n')  # Excel's notation
_CODE_FENCE = re.compile(r"\A\s*```\w*\n|^```\s*\Z", re.MULTILINE)  # around a copied table
_SPACES_AFTER_QUOTE = re.compile(r'" +$', re.MULTILINE)
_PROSE_COMMA = re.compile(r", (?:[^\W\d]+ ){2}")
_QUOTED_LINE = re.compile(r'^"[^"\n]*(?:,|""|\n)', re.MULTILINE)


def read_delimited(name: str, title: str, text: str, context: LoadContext) -> Table:
    text = _CODE_FENCE.sub("", text) if "```" in text[:100] else text
    text = _SPACES_AFTER_QUOTE.sub('"', text)
    if declaration := _DECLARED_DELIMITER.match(text):
        text, delimiter = text[declaration.end() :], declaration[1]
    else:
        delimiter = _detect_delimiter(text[:BLOCK_SIZE])
    reader = csv.reader(
        _iterate_lines(name, text, context), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, line_count = [], 0
    try:
        for row in strip_rows(reader):
            rows.append(row)
            line_count = reader.line_num
    except csv.Error:
        context.warnings.append(
            f"In {sanitize_label(PurePath(name).name)}, a quotation mark is out of place "
            f"in the row after line {line_count}. It is taken as part of the text."
        )
        rows = [*_parse_rows(_escape_stray_quotes(text, delimiter), delimiter)]
    return build_table(name, title, rows, context)


def starts_with_header(text: str, requested: Sequence[str]) -> bool:
    """Return True if `text` has a usual or `requested` header, above even or quoted rows."""
    head = text[:20_000].lstrip("\n")
    first_line = head.partition("\n")[0]
    if len(first_line) > 300 or (_PROSE_COMMA.search(first_line) and not requested):
        return False
    cells = re.split(f"[{_DELIMITERS}]", first_line)
    names = {*map(normalize_name, cells)}
    is_usual = any(is_usual_header(name) or Role.BODY in get_roles(name) for name in names)
    if not is_usual and names.isdisjoint(map(normalize_name, requested)):
        return False
    if len(cells) == 1:
        return bool(requested or _QUOTED_LINE.search(head))
    widths = [*map(len, islice(_parse_rows(head, _detect_delimiter(head)), SAMPLED_ROW_COUNT))]
    return widths[0] > 1 and widths.count(widths[0]) > max(2, 0.9 * len(widths))


def _detect_delimiter(text: str) -> str:
    """Return the delimiter that gives even rows. Titles and prose mislead `csv.Sniffer`."""

    def score_delimiter(delimiter: str) -> tuple[float, int]:
        rows = [*islice(_parse_rows(text, delimiter), SAMPLED_ROW_COUNT)]
        start = next((index for index, row in enumerate(rows) if len(row) > 1), None)
        if start is None or (start and is_usual_header(rows[start - 1][0])):
            return 0, 0
        widths = [*map(len, rows[min(start, MAX_TITLE_ROW_COUNT, len(rows) // 2) :])]
        width, count = Counter(width for width in widths if width > 1).most_common(1)[0]
        return any(map(is_usual_header, rows[start])) + count / len(widths), width

    best = max(_DELIMITERS, key=score_delimiter)
    return best if score_delimiter(best)[0] >= 0.6 else _NO_DELIMITER


def _parse_rows(text: str, delimiter: str) -> Iterator[Row]:
    return strip_rows(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))


def _iterate_lines(name: str, text: str, context: LoadContext) -> Iterator[str]:
    for position, block in iterate_blocks(text):
        context.report_progress("Reading", name, position, len(text))
        yield from io.StringIO(block)


def _escape_stray_quotes(text: str, delimiter: str) -> str:
    """Quote each cell that starts with a quotation mark correctly, so that it spoils no other.

    A cell closes at a quotation mark before a delimiter or a line end. If another cell opens first,
    its own opening mark is part of its text.
    """
    ends = rf"{re.escape(delimiter)}\n"
    content = rf'(?:[^"]++|""|(?<![{ends}])"(?!["{ends}]))*"?'
    cell = re.compile(rf'(?<![^{ends}])(?:"({content})"(?![^{ends}])|"[^{ends}]*)')

    def quote_cell(match: re.Match[str]) -> str:
        value = match[0] if match[1] is None else match[1].replace('""', '"')
        return '"' + value.replace('"', '""') + '"'

    return cell.sub(quote_cell, text)
