"""Read the visible cells of an Excel workbook (ECMA-376, transitional or strict).

openpyxl's reader is not used: it streams no hidden flags, and rejects the strict form.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple
from xml.etree.ElementTree import Element, XMLPullParser, fromstring

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from engine.corpus.context import BLOCK_SIZE, LoadContext
from engine.corpus.formats.containers import (
    Members,
    find_related_members,
    join_surrogates,
    open_container,
    wrap_parser_errors,
)
from engine.corpus.removals import RemovalReason
from engine.corpus.tables.grid import build_table
from engine.corpus.tables.table import Table

_FORMAT_NAME = "an Excel workbook"
_TRUE = ("1", "true")
_DESCRIPTION_SHEET = re.compile(
    r"(?i)read ?me|notes?|about|info|instructions|legend|metadata|cover"
)
_MAX_DATE_SERIAL = 2_957_000  # days, in the year 9999
_MAX_COLUMN_COUNT = 16_384


class Sheet(NamedTuple):
    label: str  # as messages cite it
    title: str
    table: Table


def read_workbook(name: str, data: bytes, context: LoadContext) -> list[Sheet]:
    """Return the visible sheets that have cells."""
    members = open_container(name, _FORMAT_NAME, data, context)
    with wrap_parser_errors(name, _FORMAT_NAME):
        reader = _WorkbookReader(members, context)
    sheets = []
    for title, state, path in reader.sheets:
        label = f"{name}, sheet {title}" if reader.sheets[1:] else name
        if state != "visible":
            context.skip(label, "hidden.")
        elif (table := reader.read_sheet(label, title, path)).cells:
            sheets.append(Sheet(label, title, table))
    sizes = [sum(map(len, chain(*sheet.table.cells.values()))) for sheet in sheets]
    context.reserve_bytes(name, max(0, sum(sizes) - len(data)))
    for sheet, size in [*zip(sheets, sizes, strict=True)]:
        if _DESCRIPTION_SHEET.fullmatch(sheet.title) and 10 * size < max(sizes):
            context.skip(sheet.label, "this seems to describe the other sheets.")
            text = "\n".join(chain(*sheet.table.cells.values()))
            context.open_log(sheet.label).record(RemovalReason.ANNOTATIONS, text)
            sheets.remove(sheet)
    return sheets


class _WorkbookReader:
    def __init__(self, members: Members, context: LoadContext) -> None:
        self._members, self._context = members, context
        workbook_path = find_related_members(members, "")["officeDocument"]
        workbook = fromstring(members[workbook_path]())
        paths = find_related_members(members, workbook_path)
        self.sheets = [
            (sheet.attrib["name"], sheet.get("state", "visible"), paths[value])
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        ]
        strings, styles = (
            fromstring(members[paths[kind]]()) if kind in paths else Element("missing")
            for kind in ("sharedStrings", "styles")
        )
        self._strings = [*map(_read_string, strings)]
        formats = BUILTIN_FORMATS | {
            int(element.attrib["numFmtId"]): element.attrib["formatCode"]
            for element in styles.iterfind("{*}numFmts/*")
        }
        self._date_styles = {
            str(index)
            for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
            if is_date_format(formats.get(int(style.get("numFmtId", 0))))
        }
        flags = (element.get("date1904") for element in workbook.iterfind("{*}workbookPr"))
        self._epoch = MAC_EPOCH if next(flags, None) in _TRUE else WINDOWS_EPOCH
        self._uncached_count = 0  # formulas without a value, in the current sheet

    def read_sheet(self, name: str, title: str, path: str) -> Table:
        log, self._uncached_count = self._context.open_log(name), 0
        rows: list[dict[int, str]] = []
        hidden_numbers: set[int] = set()
        for element in self._iterate_elements(name, path):
            with wrap_parser_errors(name, _FORMAT_NAME):
                is_hidden = element.get("hidden") in _TRUE
                if element.tag.endswith("}col") and is_hidden:
                    first, last = int(element.attrib["min"]), int(element.attrib["max"])
                    hidden_numbers.update(range(1, _MAX_COLUMN_COUNT + 1)[first - 1 : last])
                elif element.tag.endswith("}row") and (row := dict(self._read_row(name, element))):
                    if is_hidden:
                        log.record(RemovalReason.HIDDEN_TEXT, ", ".join(row.values()))
                    else:
                        rows.append(row)
        if self._uncached_count:
            self._context.warnings.append(
                f"In {log.source}, {self._uncached_count:,} formulas have no stored value. "
                "To include them, open the workbook in Excel or LibreOffice, and save it."
            )
        numbers = sorted({number for row in rows for number in row})
        self._context.check_table_size(name, len(rows), len(numbers))
        hidden_indices = {index for index, key in enumerate(numbers) if key in hidden_numbers}
        grid = [[row.get(number, "") for number in numbers] for row in rows]
        return build_table(name, title, grid, self._context, hidden_indices)

    def _iterate_elements(self, name: str, path: str) -> Iterator[Element]:
        """Yield the column and row elements of the sheet at `path`, and free each afterwards."""
        with wrap_parser_errors(name, _FORMAT_NAME):
            xml = self._members[path]()
        parser: XMLPullParser[Element] = XMLPullParser()
        for start in range(0, len(xml), BLOCK_SIZE):
            self._context.report_progress("Reading", name, start, len(xml))
            with wrap_parser_errors(name, _FORMAT_NAME):
                parser.feed(xml[start : start + BLOCK_SIZE])
                elements = [event[-1] for event in parser.read_events()]
            for element in elements:
                if isinstance(element, Element) and element.tag.endswith(("}row", "}col")):
                    yield element
                    element.clear()
        with wrap_parser_errors(name, _FORMAT_NAME):
            parser.close()  # fails if the sheet is truncated

    def _read_row(self, name: str, row: Element) -> Iterator[tuple[int, str]]:
        """Yield the column number and the text of each non-empty cell."""
        number = 0
        for cell in row:
            letters = cell.get("r", "").rstrip("0123456789")
            number = column_index_from_string(letters) if letters else number + 1
            if text := self._read_cell(name, cell).strip():
                yield number, text

    def _read_cell(self, name: str, cell: Element) -> str:
        children = {child.tag.rpartition("}")[2]: child for child in cell}
        value = children["v"].text or "" if "v" in children else ""
        match cell.get("t", "n"):
            case "s" if value:
                return self._strings[int(value)]
            case "inlineStr" if "is" in children:
                return _read_string(children["is"])
            case "e":
                self._context.open_log(name).record(RemovalReason.INVALID_CELLS, value)
                return ""
            case "b":
                return str(value in _TRUE)
            case "n" if not value:
                self._uncached_count += "f" in children
            case "n" if cell.get("s") in self._date_styles and 0 <= float(value) < _MAX_DATE_SERIAL:
                return str(from_excel(float(value), self._epoch)).removesuffix(" 00:00:00")
        return _decode_escapes(value)


def _read_string(element: Element) -> str:
    """Return the text of a plain or a rich string, without its phonetic readings."""
    runs = (child for child in element if not child.tag.endswith("}rPh"))
    return _decode_escapes("".join(text for run in runs for text in run.itertext())).strip()


def _decode_escapes(text: str) -> str:
    """Decode `_xHHHH_`, with which Excel writes characters that XML forbids."""
    return join_surrogates(unescape(text)) if "_x" in text else text
