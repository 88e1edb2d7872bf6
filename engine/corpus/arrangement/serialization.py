"""Serialize a document in the layout of its corpus."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from engine.corpus.arrangement.layouts import divide_into_items
from engine.corpus.cleaning.steps import map_blocks
from engine.corpus.cleaning.unwrapping import unwrap_text
from engine.corpus.context import LoadContext
from engine.corpus.documents import ArrangedDocument, Segments, SourceDocument, Text
from engine.corpus.removals import RemovalReason
from engine.corpus.structure.detection import detect_layout
from engine.corpus.structure.segmentation import MAX_ITEM_LENGTH
from engine.corpus.structure.turns import format_turn, parse_turns
from engine.corpus.structure.wrapping import is_hard_wrapped
from engine.corpus.tables.names import is_usual_header
from engine.corpus.text import add_terminator, find_nearest_break, sample_text, split_paragraphs
from engine.layout import END_MARK, Layout

_MIN_STORY_LENGTH = 700  # characters; sayings and jokes are shorter, and their lines may be meant
_MAX_BREAK_DISTANCE = 4000  # characters by which a cut in an overlong item may move
_TWO_BLANK_LINES = re.compile(r"\n\n\n+")
_THREE_BLANK_LINES = re.compile(r"\n\n\n\n+")
_SEPARATOR_LINE = re.compile(rf"^[ \t]*{re.escape(Layout.ITEMS.separator.strip())}$", re.MULTILINE)


def serialize_document(
    document: SourceDocument, layout: Layout, context: LoadContext
) -> ArrangedDocument:
    context.report_progress("Cleaning", document.title)
    if layout is Layout.ITEMS:
        content = _serialize_items(divide_into_items(document, context), document.title, context)
    elif layout is Layout.CONVERSATION:
        content = _serialize_turns(document.content)
    else:
        text = _join_segments(document.content)
        layout, content = text.layout or layout, _serialize_text(text, layout, document, context)
    name, title, voice = document.name, document.title, document.voice
    personal = document.personal or layout is Layout.CONVERSATION
    return ArrangedDocument(name, title, content, layout, voice, document.split_name, personal)


def _serialize_items(segments: Segments, title: str, context: LoadContext) -> str:
    context.item_descriptions.append(segments.description)
    context.separators.append(segments.separator)
    items = [item.replace(END_MARK, "").strip("\n") for item in segments.values if item.strip()]
    if not context.options.raw:
        sample = sample_text("\n\n".join(items), 2 * MAX_ITEM_LENGTH)
        if segments.size >= _MIN_STORY_LENGTH * len(items) and is_hard_wrapped(sample):
            items = [unwrap_text(item).rstrip("\n") for item in items]
        items = [*map(_normalize_item, items)]
    if overlong_count := sum(len(item) > MAX_ITEM_LENGTH for item in items):
        context.warnings.append(
            f"In {title}, {overlong_count:,} of {len(items):,} items had more than "
            f"{MAX_ITEM_LENGTH:,} characters. Each of those is cut into several."
        )
    return Layout.ITEMS.join_segments(part for item in items for part in _cut_to_limit(item))


def _normalize_item(item: str) -> str:
    if item[0].isspace():
        item = dedent(item)
    # A separator within an item would divide it when the exported text is read back.
    return _TWO_BLANK_LINES.sub("\n\n", _SEPARATOR_LINE.sub("***", item) if "*" in item else item)


def _cut_to_limit(item: str) -> Iterator[str]:
    start = 0
    while len(item) - start > MAX_ITEM_LENGTH:
        target = start + MAX_ITEM_LENGTH - _MAX_BREAK_DISTANCE
        end = find_nearest_break(item, target, _MAX_BREAK_DISTANCE)
        if part := item[start:end].rstrip():
            yield part
        start = end
    yield item[start:]


def _serialize_turns(content: Text | Segments) -> str:
    lines: Sequence[str]
    if isinstance(content, Segments) and content.layout is Layout.CONVERSATION:
        # Cleaning may have emptied a message, and left only its speaker.
        lines = [line for line in content.values if ": " in line or not line.endswith(":")]
    else:
        turns = parse_turns(_join_segments(content).value)
        lines = [format_turn(turn.speaker, turn.message) for turn in turns]
    return Layout.CONVERSATION.join_segments(filter(None, lines))


def _join_segments(content: Text | Segments) -> Text:
    if isinstance(content, Text):
        return content
    if content.layout is Layout.ITEMS:
        value = "\n\n".join(content.values)
        return Text(value, detect_layout(value))
    values = content.values
    if content.layout is Layout.LIST:  # a line break would end the item
        values = [*map(" ".join, map(str.split, values))]
    return Text(content.layout.join_segments(values), content.layout)


def _serialize_text(
    text: Text, layout: Layout, document: SourceDocument, context: LoadContext
) -> str:
    """Return prose with a blank line after each paragraph, and other text with its lines."""
    value = text.value
    if context.options.raw:
        return layout.join_segments(layout.split_segments(value)) if layout.itemized else value
    if text.layout is Layout.PROSE and not layout.itemized:
        if text.is_unwrapped:
            return Layout.PROSE.join_segments(split_paragraphs(value))
        return map_blocks(unwrap_text, value, document.title, context)
    value = _THREE_BLANK_LINES.sub("\n\n\n", value).strip("\n")
    first_line = value[:100].partition("\n")[0]
    # A list that was copied from a spreadsheet starts with the name of its column.
    if layout is Layout.LIST and isinstance(document.content, Text) and is_usual_header(first_line):
        log = context.open_log(document.name)
        value = log.remove_spans(RemovalReason.TABLE_FRAME, value, [(0, len(first_line) + 1)])
    return add_terminator(value, layout)
