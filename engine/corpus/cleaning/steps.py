"""The cleaning steps for one document."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched

from engine.corpus.cleaning.boilerplate import remove_lyrics_site_marks, split_books
from engine.corpus.cleaning.contents import remove_contents
from engine.corpus.cleaning.normalization import normalize_text, strip_trailing_spaces
from engine.corpus.context import LoadContext
from engine.corpus.documents import Segments, SourceDocument
from engine.corpus.text import iterate_blocks

_BATCH_SIZE = 2000  # segments


def normalize_document(document: SourceDocument, context: LoadContext) -> SourceDocument:
    content = document.content
    if isinstance(content, Segments):
        values: list[str] = []
        for batch in batched(content.values, _BATCH_SIZE, strict=False):
            context.report_progress("Cleaning", document.title, len(values), len(content.values))
            values += _normalize_batch(batch)
        return replace(document, content=replace(content, values=values))
    value = map_blocks(normalize_text, content.value, document.title, context)
    return replace(document, content=replace(content, value=value))


def remove_boilerplate(document: SourceDocument, context: LoadContext) -> SourceDocument:
    """Remove what a publisher has added to `document`, and any table of contents."""
    content, log = document.content, context.open_log(document.name)
    if isinstance(content, Segments):
        return document
    books = split_books(remove_lyrics_site_marks(content.value, log), log)
    value = "\n\n".join([remove_contents(book, log) for book in books])
    del books
    if len(value) < content.size:  # removing a mark may leave a trailing space
        value = map_blocks(strip_trailing_spaces, value, document.title, context)
    return replace(document, content=replace(content, value=value))


def map_blocks(transform: Callable[[str], str], text: str, title: str, context: LoadContext) -> str:
    """Apply `transform` to `text` in blocks of whole paragraphs, and report the progress."""
    blocks = []
    for position, block in iterate_blocks(text):
        context.report_progress("Cleaning", title, position, len(text))
        blocks.append(transform(block))
    return "".join(blocks)


def _normalize_batch(values: Sequence[str]) -> Sequence[str]:
    joined = "\n".join(values)  # one call per batch is much faster, and usually changes nothing
    return values if normalize_text(joined) == joined else [*map(normalize_text, values)]
