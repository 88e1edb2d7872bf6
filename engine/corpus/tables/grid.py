"""Convert the rows of a CSV file or a sheet to a table, without the titles and totals around it."""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from engine.corpus.context import LoadContext
from engine.corpus.removals import RemovalReason
from engine.corpus.tables.cells import is_text
from engine.corpus.tables.headers import Row, find_header
from engine.corpus.tables.table import Table
from engine.sanitize import sanitize_label

SAMPLED_ROW_COUNT = 200

_TOTAL_LABEL = re.compile(r"(?:grand |sub)?totals?:?|sum", re.IGNORECASE)
_LIST_OPENINGS = ("['", '["')


def strip_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the non-empty `rows`, without the white space around each cell."""
    return (row for row in ([cell.strip() for cell in row] for row in rows) if any(row))


def build_table(
    name: str,
    title: str,
    rows: list[Row],
    context: LoadContext,
    hidden_indices: Collection[int] = (),
) -> Table:
    """Return `rows` by column. One of `hidden_indices` is retained only if an option names it."""
    log, requested = context.open_log(name), context.options.named_columns
    if not rows:
        return Table({})
    start, has_header, warning = find_header(rows[:SAMPLED_ROW_COUNT], requested, title)
    header = rows[start] if has_header else [""] * max(map(len, rows[:SAMPLED_ROW_COUNT]))
    end = len(rows)
    while end > start + 1 and _is_total(rows[end - 1]):
        end -= 1
    for row in (*rows[:start], header, *rows[end:]):
        log.record(RemovalReason.TABLE_FRAME, ", ".join(filter(None, row)))
    body = [row for row in rows[start:end] if row != header]  # it recurs where files were joined
    # A stray delimiter shifts the later cells, so their columns are unknown.
    if malformed_rows := [row for row in body if any(row[len(header) :])]:
        body = [row for row in body if not any(row[len(header) :])]
        log.record(RemovalReason.INVALID_CELLS, "\n".join(map(", ".join, malformed_rows)))
        context.skip(
            name,
            f"{len(malformed_rows):,} of its rows with more cells than the header, "
            f"from {', '.join(malformed_rows[0])[:60]!r}.",
        )
    context.check_table_size(name, len(body), len(header))
    cells = {}
    for index, column in enumerate(_make_column_names(header)):
        values = [row[index] if index < len(row) else "" for row in body]
        if index in hidden_indices and column.casefold() not in map(str.casefold, requested):
            log.record(RemovalReason.HIDDEN_TEXT, "\n".join(filter(None, values)))
        else:
            cells[column] = _expand_lists(values)
    return Table(cells, warning=warning)


def _is_total(row: Row) -> bool:
    return len(row) > 1 and bool(_TOTAL_LABEL.fullmatch(row[0])) and not any(map(is_text, row[1:]))


def _make_column_names(header: Row) -> list[str]:
    """Return distinct names: a column whose name is missing or taken gets its number."""
    names: list[str] = []
    for number, cell in enumerate(map(sanitize_label, header), 1):
        names.append(cell if cell and cell not in names else f"{cell} {number}".strip())
    return names


def _expand_lists(cells: list[str]) -> list[str]:
    """Convert lists within `cells`, as pandas writes them (`['Sift', 'Stir']`), to lines."""
    if not any(cell.startswith(_LIST_OPENINGS) for cell in cells[:5]):
        return cells
    with warnings.catch_warnings(action="ignore"):  # JSON has escapes that Python lacks
        return [*map(_expand_list, cells)]


def _expand_list(cell: str) -> str:
    if cell.startswith((*_LIST_OPENINGS, "[]")):
        with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            return "\n".join(ast.literal_eval(cell))
    return cell
