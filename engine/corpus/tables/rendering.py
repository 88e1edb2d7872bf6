"""Render the rows of a table as segments, in the roles that `roles` infers."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath

from engine.corpus.context import LoadContext
from engine.corpus.documents import Segments, SourceDocument
from engine.corpus.structure.turns import format_turn
from engine.corpus.tables.cells import strip_markup
from engine.corpus.tables.profiles import fill_down, profile_column
from engine.corpus.tables.roles import Profiles, TableRoles, infer_roles, list_text_columns
from engine.corpus.tables.table import Table
from engine.corpus.types import OTHER_VOICES, ColumnChoice
from engine.sanitize import normalize_newlines, sanitize_label

_MAX_VOICE_LENGTH = 40  # characters


def render_table(name: str, title: str, table: Table, context: LoadContext) -> list[SourceDocument]:
    """Return one document for each voice of `table`."""
    context.applied_options |= {"column", "group_by", "voice_by"}
    profiles = [profile_column(column, cells) for column, cells in table.cells.items()]
    roles = infer_roles(name, profiles, table.export, context.options)
    _report_roles(sanitize_label(PurePath(name).name), table, profiles, roles, context)
    # A column that both groups the rows and is text heads each item once.
    fields = [column for column in roles.texts if column != roles.group] or roles.texts
    values = _join_fields([_read_column(name, table, column, context) for column in fields])
    if roles.speaker and roles.speaker != roles.voice:
        values = [*map(format_turn, table.cells[roles.speaker], values, strict=True)]
    voices = table.cells[roles.voice] if roles.voice else []
    description = f"a {table.row_noun}'s {', '.join(fields)}"
    if roles.group:
        keys = fill_down(table.cells[roles.group])
        groups = _group_rows(keys, table, roles, merges_runs=bool(context.options.group_by))
        values = ["\n".join(values[row] for row in rows) for rows in groups]
        if len(fields) < len(roles.texts):
            values = [
                f"{keys[rows[0]]}\n\n{text}" for rows, text in zip(groups, values, strict=True)
            ]
        voices = voices and [voices[rows[0]] for rows in groups]
        description = f"the rows with the same {roles.group}"
    elif roles.is_reversed:
        values, voices = values[::-1], voices[::-1]
    documents = []
    for voice, members in _group_by_voice(values, voices).items():
        segments = Segments(members, roles.layout, description)
        documents.append(SourceDocument(name, title, segments, voice, personal=roles.is_personal))
    return documents


def _report_roles(
    name: str, table: Table, profiles: Profiles, roles: TableRoles, context: LoadContext
) -> None:
    unused = [column for column in profiles if column.name not in roles.texts]
    texts = [column for column in list_text_columns(profiles) if column in unused]
    others = tuple(column.name for column in texts if column.name != roles.speaker)
    categories = tuple(column.name for column in unused if column.is_category)
    context.columns.append(ColumnChoice(roles.texts, others, categories, roles.group))
    if table.warning:
        context.warnings.append(sanitize_label(f"{name} {table.warning}"))
    if roles.possible_speaker:
        context.layout_hints.append(
            f"{name} is read as a list, because nothing shows that its rows answer each other. "
            f"If {roles.possible_speaker} says who speaks, give `layout='conversation'`; "
            "to make each a voice, give `voice_by`."
        )


def _read_column(name: str, table: Table, column: str, context: LoadContext) -> list[str]:
    is_chat = table.export and table.export.speaker_column  # exported as it was typed
    if context.options.raw or is_chat:
        return [*map(normalize_newlines, table.cells[column])]
    return strip_markup(table.cells[column], context.open_log(name))


def _join_fields(columns: Sequence[list[str]]) -> list[str]:
    if len(columns) == 1:
        return columns[0]
    joiner = "\n\n" if any("\n" in cell for cells in columns for cell in cells) else "\n"
    return [joiner.join(filter(None, row)) for row in zip(*columns, strict=True)]


def _group_rows(
    keys: Sequence[str], table: Table, roles: TableRoles, merges_runs: bool
) -> list[list[int]]:
    """Return the row indices of each item, in the order of their line numbers if those are unique.

    Two songs may have one title, so separate runs of a key are one item only if `merges_runs`.
    """
    rows_by_key: defaultdict[str, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        rows_by_key[key].append(row)
    numbers = [*map(float, table.cells[roles.line_number])] if roles.line_number else []
    groups = []
    for rows in rows_by_key.values():
        if numbers and len({numbers[row] for row in rows}) == len(rows):
            groups.append(sorted(rows, key=numbers.__getitem__))
        elif merges_runs:
            groups.append(rows)
        else:
            runs = groupby(enumerate(rows), lambda pair: pair[1] - pair[0])
            groups += [[row for _, row in run] for _, run in runs]
    return groups


def _group_by_voice(values: Sequence[str], voices: Sequence[str]) -> dict[str, list[str]]:
    if not voices:
        return {"": rows} if (rows := [*filter(str.strip, values)]) else {}
    names = {voice: sanitize_label(voice)[:_MAX_VOICE_LENGTH].strip() for voice in set(voices)}
    members: defaultdict[str, list[str]] = defaultdict(list)
    for voice, value in zip(voices, values, strict=True):
        if value.strip():
            members[names[voice] or OTHER_VOICES].append(value)
    return members
