"""Infer which columns of a table hold the text, the speaker and the groups of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.corpus.context import AmbiguousColumnError, UnreadableError
from engine.corpus.tables.names import Role
from engine.corpus.tables.profiles import ColumnProfile
from engine.corpus.tables.table import ExportSchema
from engine.corpus.types import CorpusOptions
from engine.layout import Layout

Profiles = Sequence[ColumnProfile]

_MAX_LINE_LENGTH = 200  # characters on average; longer cells are paragraphs
_MAX_TURN_LENGTH = 2000  # characters on average; longer cells are speeches
_MAX_GROUP_SIZE = 400  # rows on average
_MAX_LISTED_COUNT = 30  # columns in a message


@dataclass(frozen=True)
class TableRoles:
    """The names of the columns in each role, and the layout that they give."""

    layout: Layout
    texts: tuple[str, ...]  # joined in this order
    speaker: str | None
    voice: str | None
    group: str | None  # rows with the same value are the lines of one item
    line_number: str | None
    is_personal: bool  # a chat or mail, in whichever layout
    is_reversed: bool  # the newest turn comes first
    possible_speaker: str | None  # with too little evidence to be used


def infer_roles(
    name: str, profiles: Profiles, export: ExportSchema | None, options: CorpusOptions
) -> TableRoles:
    """Return the roles of `profiles`, which are the columns of the table `name`."""
    speakers = _list_speaker_columns(profiles, export)
    voice, group = (
        _find_column(name, requested, option, profiles, speakers).name if requested else None
        for option, requested in (("voice_by", options.voice_by), ("group_by", options.group_by))
    )
    texts = [_find_column(name, column, "column", profiles, speakers) for column in options.columns]
    texts = texts or [column for column in profiles if export and column.name == export.text_column]
    texts = texts or _infer_texts(name, profiles, options, excluded=(voice, group))
    others = [column for column in profiles if column not in texts]
    numbers = [
        column for column in others if Role.LINE_NUMBER in column.roles and column.is_integer
    ]
    # Without a column that is named as a speaker, any category serves on request.
    candidates = [column for column in speakers if column in others]
    candidates += [column for column in others if column.is_category and column.text_size]
    speaker = _infer_speaker(texts[-1], candidates, profiles, options)
    speaker = export.speaker_column if export else speaker
    is_mail = any(Role.MAIL_HEADER in column.roles for column in profiles)
    is_personal = export.is_personal if export else bool(speaker) or is_mail
    if options.layout not in (None, Layout.CONVERSATION):
        speaker = None
    if not (group or speaker or export) and options.layout in (None, Layout.ITEMS):
        group = _infer_group(texts, others, has_line_numbers=bool(numbers))
    if group:
        layout = Layout.ITEMS
    elif speaker:
        layout = options.layout or (Layout.LIST if speaker == voice else Layout.CONVERSATION)
    else:
        layout = _choose_layout(texts, export, options)
    may_be_chat = layout is Layout.LIST and not (options.layout or voice or export)
    alternating = [column.name for column in candidates[:1] if column.is_alternating]
    return TableRoles(
        layout=layout,
        texts=tuple(column.name for column in texts),
        speaker=speaker,
        voice=voice,
        group=group,
        line_number=numbers[0].name if numbers else None,
        is_personal=is_personal,
        is_reversed=bool(speaker) and any(column.is_descending for column in profiles),
        possible_speaker=alternating[0] if alternating and may_be_chat else None,
    )


def list_text_columns(profiles: Profiles) -> list[ColumnProfile]:
    """Return the columns that hold text, largest first. A constant one counts only if all are."""
    texts = [column for column in profiles if column.text_size]
    varying = [column for column in texts if not column.is_constant]
    return sorted(varying or texts, key=lambda column: -column.text_size)


def _list_speaker_columns(profiles: Profiles, export: ExportSchema | None) -> Profiles:
    if export:
        return [column for column in profiles if column.name == export.speaker_column]
    return [
        column
        for role in (Role.SPEAKER, Role.AUTHOR)
        for column in profiles
        if role in column.roles and (column.text_size or column.has_contacts)
    ]


def _find_column(
    name: str, requested: str, option: str, profiles: Profiles, speakers: Profiles
) -> ColumnProfile:
    """Return the column that `requested` denotes by its name, a part of its path or its number."""
    key = requested.strip().casefold()
    matches = (
        [column for column in profiles if column.name == requested]
        or [column for column in profiles if f".{column.name.casefold()}".endswith(f".{key}")]
        or [column for number, column in enumerate(profiles, 1) if key == str(number)]
        or [column for column in profiles if f".{column.name.casefold()}." in f".{key}."]
        or [column for column in speakers[:1] if key == "speaker"]
    )
    if len(matches) == 1:
        return matches[0]
    names = [column.name for column in matches or profiles][:_MAX_LISTED_COUNT]
    if matches and option == "column":
        raise AmbiguousColumnError(name, names, max(column.text_size for column in matches))
    cause = "several columns are called" if matches else "there is no column"
    raise UnreadableError(
        name, f"{cause} {requested!r}. Give `{option}` one of: {', '.join(names)}."
    )


def _infer_texts(
    name: str, profiles: Profiles, options: CorpusOptions, excluded: Sequence[str | None]
) -> list[ColumnProfile]:
    """Return the column that clearly holds the text or, in order, the fields of one item."""
    texts = list_text_columns(profiles)
    candidates = [
        column
        for column in texts
        if column.name not in excluded and not (Role.SPEAKER in column.roles and column.is_category)
    ] or texts
    if not candidates:
        raise UnreadableError(name, "no column holds text. To use one, give `column`.")
    may_join = options.layout in (None, Layout.ITEMS) and not options.group_by
    if may_join and (fields := _infer_fields(profiles, candidates)):
        return fields
    rivals = [column for column in candidates if 3 * column.text_size > candidates[0].text_size]
    for selection in (rivals, [column for column in rivals if Role.BODY in column.roles]):
        if len(selection) == 1:
            return selection
    if options.layout is Layout.ITEMS:
        return [column for column in profiles if column in candidates]
    names = [column.name for column in candidates[:_MAX_LISTED_COUNT]]
    raise AmbiguousColumnError(name, names, candidates[0].text_size)


def _infer_fields(profiles: Profiles, candidates: Profiles) -> list[ColumnProfile]:
    """Return the title and the fields of a poem, a recipe or a joke; empty for any other row."""
    fields = [column for column in profiles if Role.FIELD in column.roles and column.text_size]
    bodies = [
        column
        for column in profiles
        if column in candidates
        and column.is_multiline
        and 10 * column.text_size > candidates[0].text_size
    ]
    titles = [
        column
        for column in candidates
        if Role.TITLE in column.roles and column.is_unique and column not in (*fields, *bodies)
    ]
    titles.sort(key=lambda column: (column.name.count("."), "title" not in column.name.lower()))
    if len(fields) > 1:
        return [
            *titles[:1],
            *sorted(fields, key=lambda column: Role.OPENING_FIELD not in column.roles),
        ]
    if titles and bodies and candidates[0] in (*bodies, *titles):
        named = [column for column in bodies if Role.BODY in column.roles]
        return [titles[0], *(named if len(named) == 1 else bodies)]
    return []


def _infer_speaker(
    text: ColumnProfile, candidates: Profiles, profiles: Profiles, options: CorpusOptions
) -> str | None:
    if options.layout is Layout.CONVERSATION:
        return candidates[0].name if candidates else None
    if text.mean_length > _MAX_TURN_LENGTH or text.roles & {Role.TITLE, Role.DESCRIPTION}:
        return None
    roles = {role for column in profiles for role in column.roles}
    is_spoken = Role.UTTERANCE in text.roles or (Role.TIME in roles and Role.POST not in roles)
    for column in candidates:
        is_speaking_author = Role.AUTHOR in column.roles and is_spoken and column.is_alternating
        if is_speaking_author or (Role.SPEAKER in column.roles and column.is_category):
            return column.name
    return None


def _choose_layout(texts: Profiles, export: ExportSchema | None, options: CorpusOptions) -> Layout:
    """Return the layout of rows that have no speaker and no group."""
    if options.layout:
        return Layout.LINES if options.layout is Layout.CONVERSATION else options.layout
    if export:
        return Layout.LIST
    if len(texts) > 1 or texts[0].is_multiline:
        return Layout.ITEMS
    return Layout.PROSE if texts[0].has_paragraphs else Layout.LIST


def _infer_group(texts: Profiles, others: Profiles, has_line_numbers: bool) -> str | None:
    """Return the column with the title or the id of the item that each row is a line of."""
    text = texts[0]
    is_short = len(texts) == 1 and not text.is_multiline and text.mean_length <= _MAX_LINE_LENGTH
    if not (is_short and text.has_phrases) or text.roles & {Role.POST, Role.DESCRIPTION}:
        return None
    for column in others:
        if (
            Role.GROUP in column.roles
            and (column.has_contiguous_groups or has_line_numbers)
            and (column.group_count > 1 or Role.VERSE in text.roles)  # a table may hold one song
            and 2 <= column.mean_group_size < _MAX_GROUP_SIZE
        ):
            return column.name
    return None
