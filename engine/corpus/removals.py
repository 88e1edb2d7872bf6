"""The record of text that a source holds and the corpus does not."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from engine.sanitize import strip_control_characters


class RemovalReason(StrEnum):
    """The evidence on which text is removed. The values are keys of `CorpusReport.removed`."""

    # The format marks the text as invisible, or as no part of the body.
    HIDDEN_TEXT = "deleted and hidden text"
    PAGE_NAVIGATION = "menus, sidebars and hidden text"
    FRONT_MATTER = "title pages and tables of contents"
    REFERENCE_MARKS = "note marks, page numbers and ruby annotations"
    ANNOTATIONS = "notes, comments and text boxes"
    TABLE_FRAME = "table headers and totals"
    INVALID_CELLS = "error values and malformed rows"
    # A publisher or an app added the text.
    BOILERPLATE = "licences, credits and marks"
    TRANSCRIBER_NOTES = "applause and transcribers' notes"
    CHAT_NOTICES = "notices and media placeholders"
    # The text is another person's, or it is private.
    QUOTED_MAIL = "quoted replies and signatures"
    DISCARDED_MAIL = "spam, trash, drafts and deleted mail"
    REPOSTS = "reposts"
    PRIVATE_POSTS = "direct messages and posts that are not public"
    MAP_COORDINATES = "map coordinates"
    # The same text occurs again.
    RUNNING_HEADS = "page numbers and running heads"
    ROLLING_CAPTIONS = "lines that rolling captions show again"
    DUPLICATE_PASSAGES = "repeated passages"
    DUPLICATE_ITEMS = "repeated items"


class Removal(NamedTuple):
    source: str
    reason: RemovalReason
    text: str


def group_removals(removals: Iterable[Removal]) -> Iterator[tuple[str, str]]:
    """Yield a heading and the printable passages for each run of one source and reason."""
    for (source, reason), run in groupby(removals, lambda removal: removal[:2]):
        passages = "\n".join(removal.text.strip("\n") for removal in run)
        yield f"{source}: {reason}", strip_control_characters(passages)
