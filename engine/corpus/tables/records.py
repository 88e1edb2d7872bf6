"""Read JSON and JSON Lines as a table, with one column for each path to a value."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any

from engine.corpus.context import BLOCK_SIZE, LoadContext, RemovalLog, UnreadableError
from engine.corpus.removals import RemovalReason
from engine.corpus.tables.cells import are_multiline, are_phrases
from engine.corpus.tables.names import Role, get_roles
from engine.corpus.tables.table import Table, remove_lone_surrogates
from engine.layout import Layout
from engine.sanitize import sanitize_label

Columns = dict[str, list[Any]]  # by path; a value is a string, a list or None

MAX_NESTING_DEPTH = 100

_NEXT_VALUE = re.compile(r"(?:[\s;]|```\w*)*+(?=.)")  # skips a code fence around copied JSON
_MAX_FIELD_COUNT = 20  # an object with more keys, and values of one type, is keyed by id
_MAX_PATH_LENGTH = 200  # characters; a longer path is truncated at its start
_MAX_ITEM_LINE_COUNT = 200  # on average; a longer list is a collection
_SAMPLE_SIZE = 100  # elements of a list
_TOO_DEEP = (
    f"this JSON is nested too deeply, past the limit of {MAX_NESTING_DEPTH} levels. Flatten it."
)


class Number(str):
    """A JSON number as it was written. It can group rows, and no length of it overflows."""

    __slots__ = ()


def parse_json(name: str, text: str, context: LoadContext, start: int = 0) -> list[Any]:
    """Return the consecutive values in `text`, which may be JSON or JSON Lines."""
    # The hook is slow, so it is used only if a key may need it.
    hook = partial(_remove_trashed_notes, context.open_log(name)) if "rashed" in text else None
    decoder = json.JSONDecoder(object_hook=hook, strict=False, parse_int=Number, parse_float=Number)
    values, position, reported_position = [], start, start
    while match := _NEXT_VALUE.match(text, position):
        try:
            value, position = decoder.raw_decode(text, match.end())
        except json.JSONDecodeError as error:
            raise UnreadableError(
                name, f"line {error.lineno} is not valid JSON ({error.msg}). Fix or remove it."
            ) from error
        except RecursionError as error:
            raise UnreadableError(name, _TOO_DEEP) from error
        if position > reported_position + BLOCK_SIZE:
            context.report_progress("Reading", name, reported_position := position, len(text))
        values.append(value)
    return values


def _remove_trashed_notes(log: RemovalLog, record: dict[str, Any]) -> dict[str, Any]:
    """Empty a `record` that Google Keep flags as trashed, and remove Simplenote's list of them."""
    is_trashed = record.get("isTrashed") is True
    trash = record if is_trashed else record.pop("trashedNotes", None)
    log.record(RemovalReason.HIDDEN_TEXT, remove_lone_surrogates(_join_lines(trash)))
    return {} if is_trashed else record


def flatten_records(name: str, values: list[Any], context: LoadContext) -> Table:
    """Return `values` as a table with one row for each element of the list with the most text.

    A row repeats the fields of the records around it. Any other list becomes one cell of lines.
    """
    flattener = _Flattener(name, context)
    columns = dict(flattener.expand_objects("", values))
    for _ in range(MAX_NESTING_DEPTH):
        if (path := flattener.choose_row_list(columns)) is None:
            break
        columns = flattener.expand_list(columns, path)
    cells: dict[str, list[str]] = {}
    # Numbers come last, so that `column='2'` counts the columns of text.
    for path in sorted(columns, key=lambda path: isinstance(columns[path][0], Number)):
        column = sanitize_label(path) or "text"
        while column in cells:
            column += "'"
        cells[column] = [
            value
            if isinstance(value, str) and value.isascii()  # the usual case, without calls
            else remove_lone_surrogates(_join_lines(value))
            for value in columns[path]
        ]
    return Table(cells, row_noun="record")


class _Flattener:
    def __init__(self, name: str, context: LoadContext) -> None:
        self._name, self._context = name, context
        self._requested = [f".{column.strip().casefold()}" for column in context.options.columns]

    def expand_objects(
        self, path: str, values: list[Any], depth: int = 0
    ) -> Iterator[tuple[str, list[Any]]]:
        """Yield the column `values` at `path`, with each field of its objects as another column."""
        if depth > MAX_NESTING_DEPTH:
            raise UnreadableError(self._name, _TOO_DEEP)
        if dict in (types := {*map(type, values)}):
            objects = [value if isinstance(value, dict) else {} for value in values]
            if max(map(len, objects)) > _MAX_FIELD_COUNT:
                values = [
                    [*value.values()] if _is_keyed_by_id(value) else value for value in values
                ]
                objects = [value if isinstance(value, dict) else {} for value in values]
            keys = dict.fromkeys(chain.from_iterable(objects))
            self._context.check_table_size(self._name, len(values), len(keys))
            for key in keys:
                field_path = (f"{path}.{key}" if path else key)[-_MAX_PATH_LENGTH:]
                yield from self.expand_objects(
                    field_path, [item.get(key) for item in objects], depth + 1
                )
            types = {*map(type, values)}
        if types & {str, Number, list}:
            yield path, values

    def expand_list(self, columns: Columns, path: str) -> Columns:
        """Return `columns` with one row for each element of the lists at `path`."""
        lists = [
            value if value and isinstance(value, list) else [value or None]
            for value in columns[path]
        ]
        counts = [*map(len, lists)]
        self._context.check_table_size(self._name, sum(counts), len(columns))
        expanded: Columns = {}
        for other_path, values in columns.items():
            if other_path == path:
                expanded.update(self.expand_objects(path, [*chain.from_iterable(lists)]))
            else:  # joined first, so that the rows share one string
                cells = (
                    _join_lines(value) if isinstance(value, list) else value for value in values
                )
                expanded[other_path] = [
                    *chain.from_iterable(map(repeat, cells, counts, strict=True))
                ]
        return expanded

    def choose_row_list(self, columns: Columns) -> str | None:
        """Return the path of the list whose elements should be rows, or None if the rows stay."""
        samples = {path: _sample_list(values) for path, values in columns.items()}
        sizes = {
            path: self._measure(sample, path, self._requested) for path, sample in samples.items()
        }
        if sum(map(bool, sizes.values())) > 1 and self._requested:
            return None  # the requested columns are fields of these rows
        if not any(sizes.values()):
            sizes = {path: self._measure(sample, path, []) for path, sample in samples.items()}
        paths = [path for path, sample in samples.items() if list in map(type, sample)]
        max_size = max(sizes.values(), default=0)
        # Of two lists of similar size neither is chosen, so that the user is asked.
        match [path for path in paths if 3 * sizes[path] > max_size]:
            case [path] if sizes[path] == max_size:
                lists = [value for value in samples[path] if value and isinstance(value, list)]
                return path if lists and not self._are_items(path, lists) else None
        return None

    def _measure(self, value: Any, path: str, requested: Sequence[str], depth: int = 0) -> float:
        """Estimate the characters in `value`, at the `requested` paths if there are any."""
        if depth > MAX_NESTING_DEPTH + 1:
            raise UnreadableError(self._name, _TOO_DEEP)
        if isinstance(value, dict):
            paths = (f"{path}.{key}"[-_MAX_PATH_LENGTH:] for key in value)
            return sum(
                map(self._measure, value.values(), paths, repeat(requested), repeat(depth + 1))
            )
        if isinstance(value, list) and (sample := _sample_list(value)):
            size = sum(self._measure(element, path, requested, depth + 1) for element in sample)
            return size * len(value) / len(sample)
        is_counted = not requested or f".{path.casefold()}".endswith(tuple(requested))
        return len(value) if type(value) is str and is_counted else 0

    def _are_items(self, path: str, lists: Sequence[list[Any]]) -> bool:
        """Return True if each of `lists` is the lines of one item, not a collection of texts."""
        layout, roles = self._context.options.layout, get_roles(path)
        elements = [element for values in lists for element in values[:_SAMPLE_SIZE]]
        is_short = sum(map(len, lists)) <= _MAX_ITEM_LINE_COUNT * len(lists)
        if layout not in (None, Layout.ITEMS):
            return False
        if Role.FIELD in roles or any(isinstance(element, dict) for element in elements):
            return Role.FIELD in roles and is_short
        lines = [*map(_join_lines, elements)]
        if are_multiline(lines):  # stanzas, or else whole texts
            is_nested = isinstance(elements[0], list)
            return is_short and len(lists) > 1 and (is_nested or Role.VERSE in roles)
        if is_short and Role.VERSE in roles:
            return True
        are_lines = is_short and Role.COLLECTION not in roles and are_phrases(lines)
        return len(lists) > 1 and (are_lines or layout is Layout.ITEMS)


def _sample_list(values: list[Any]) -> list[Any]:
    return values[:: len(values) // _SAMPLE_SIZE + 1]


def _is_keyed_by_id(value: object) -> bool:
    return (
        isinstance(value, dict)
        and len(value) > _MAX_FIELD_COUNT
        and len({*map(type, value.values())}) == 1
    )


def _join_lines(value: object) -> str:
    """Return the text of a cell: a line for each element of a list, such as `2 cups oats`."""
    if isinstance(value, list):
        lines = [*map(_join_lines, value)]
        return ("\n\n" if are_multiline(lines) else "\n").join(lines)
    if isinstance(value, dict):
        roles = (Role.QUANTITY, Role.TITLE, Role.BODY)
        keys = dict.fromkeys(key for role in roles for key in value if role in get_roles(key))
        is_named = any(Role.QUANTITY not in get_roles(key) for key in keys)
        return " ".join(
            filter(None, (_join_lines(value[key]) for key in (keys if is_named else value)))
        )
    return value if isinstance(value, str) else ""
