"""Detect the layout and the items of each document, and choose the layout of the corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from engine.corpus.cleaning.unspaced import unwrap_unspaced
from engine.corpus.context import LoadContext
from engine.corpus.documents import Segments, SourceDocument, Text
from engine.corpus.structure.detection import choose_layout, detect_layout, resembles_list
from engine.corpus.structure.features import measure_text
from engine.corpus.structure.lines import LineKind
from engine.corpus.structure.segmentation import (
    MAX_ITEM_LENGTH,
    are_within_item_limit,
    find_segmentation,
)
from engine.corpus.structure.segmenters import Proposal, split_at_separator
from engine.corpus.types import BLANK_LINE
from engine.errors import UserError
from engine.layout import Layout


def detect_structure(document: SourceDocument, context: LoadContext) -> SourceDocument:
    """Return `document` with its layout set, and divided into items if they are certain."""
    text, options = document.content, context.options
    if isinstance(text, Segments):
        return document
    if not options.raw:
        text = _set_layout(text, document.title, context)
    document = replace(document, content=text)
    proposal = split_at_separator(text.value, options.separator) if options.separator else None
    if proposal and len(proposal.items) > 1:
        context.applied_options.add("separator")
        _require_item_limit(proposal.items, document.title, "`separator`")
        return replace(document, content=_as_segments(proposal))
    if options.layout or options.raw or text.is_indivisible:
        return document
    match find_segmentation(text.value):
        case proposal, True:
            return replace(document, content=_as_segments(proposal))
        case proposal, False:
            parts = {None: "chapters", BLANK_LINE: "stanzas"}.get(proposal.separator, "scenes")
            context.separators.append(proposal.separator)
            context.layout_hints.append(
                f"{document.title} is read as one text, because its {len(proposal.items):,} parts "
                f"look like {parts}. If each is a whole piece, give `layout='items'`."
            )
    return document


def choose_corpus_layout(documents: Sequence[SourceDocument]) -> Layout:
    """Return one layout for `documents`. Shuffling spoils other text, so a list must dominate."""
    contents = [document.content for document in documents if document.split_name is None]
    sizes: Counter[Layout | None] = Counter()
    item_count = overlong_size = 0
    for content in contents:
        layout = content.layout
        if isinstance(content, Segments) and layout is Layout.ITEMS:
            if are_within_item_limit(content.values):
                item_count += len(content.values)
            else:
                layout = detect_layout("\n\n".join(content.values))
        if layout not in (Layout.ITEMS, Layout.LIST) and content.size > MAX_ITEM_LENGTH:
            overlong_size += content.size
        sizes[layout] += content.size
    # A short text beside a collection of items is one more item.
    running_size = sizes.total() - sizes[Layout.ITEMS] - sizes[Layout.LIST]
    if item_count > 1 and running_size < sizes[Layout.ITEMS] and 20 * overlong_size < sizes.total():
        return Layout.ITEMS
    for layout in (Layout.LIST, Layout.CONVERSATION):
        if sizes[layout] > 0.95 * sizes.total():
            return layout
    return Layout.PROSE if 2 * sizes[Layout.PROSE] > sizes.total() else Layout.LINES


def divide_into_items(document: SourceDocument, context: LoadContext) -> Segments:
    """Return the items of `document`, which has to join a corpus of items."""
    content = document.content
    if isinstance(content, Segments):
        is_chat = content.layout is Layout.CONVERSATION
        values = ["\n".join(content.values)] if is_chat else content.values
        return replace(content, values=values, description=content.description or "a row")
    text, is_requested = content.value, context.options.layout is Layout.ITEMS
    is_overlong = content.size > MAX_ITEM_LENGTH
    if segmentation := (is_requested or is_overlong) and find_segmentation(text):
        segments = _as_segments(segmentation.proposal)
    elif is_overlong and content.layout is Layout.LIST:
        segments = Segments(text.split("\n"), Layout.ITEMS, "a line")
    elif is_overlong and "\n\n" in text and detect_layout(text) is Layout.LINES:
        segments = _as_segments(split_at_separator(text, BLANK_LINE))
    else:
        segments = Segments([text], Layout.ITEMS, "a file")
    if is_requested and "layout" not in context.applied_options:
        _require_item_limit(segments.values, document.title, "`layout='items'`")
    return segments


def require_turns(documents: Sequence[SourceDocument]) -> None:
    """Raise `UserError` unless one of `documents` has more than an occasional `Name:`."""
    if not any(
        content.layout is Layout.CONVERSATION
        if isinstance(content := document.content, Segments)
        else measure_text(content.value).kind_fractions[LineKind.TURN] >= 0.25
        for document in documents
    ):
        raise UserError(
            "`layout='conversation'` applies only to a chat export, a table with a column of "
            "speakers, or lines like 'Name: message', and none was read. Leave it out."
        )


def _set_layout(text: Text, title: str, context: LoadContext) -> Text:
    layout = context.options.layout or text.layout
    if layout in (None, Layout.PROSE) and (unwrapped := unwrap_unspaced(text.value)):
        return replace(text, value=unwrapped, layout=Layout.PROSE)
    if layout:
        return replace(text, layout=layout)
    features = measure_text(text.value)
    if (layout := choose_layout(features)) is Layout.PROSE and resembles_list(features):
        hint = f"{title} is read as prose. If each paragraph is an item, give `layout='list'`."
        context.layout_hints.append(hint)
    return replace(text, layout=layout)


def _as_segments(proposal: Proposal) -> Segments:
    return Segments(proposal.items, Layout.ITEMS, proposal.description, proposal.separator)


def _require_item_limit(items: Sequence[str], title: str, option: str) -> None:
    overlong_lengths = [len(item) for item in items if len(item) > MAX_ITEM_LENGTH]
    if 2 * sum(overlong_lengths) > sum(map(len, items)):
        raise UserError(
            f"{option} does not apply to {title}: an item has at most {MAX_ITEM_LENGTH:,} "
            f"characters, and here one has {max(overlong_lengths):,}. Leave it out, or give "
            "`separator` the line that stands between the items."
        )
