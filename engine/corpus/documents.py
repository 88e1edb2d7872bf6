"""The forms that a text has between its reader and the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from engine.corpus.types import SplitName
from engine.layout import Layout


class Block(NamedTuple):
    """A paragraph or a heading of a formatted document."""

    lines: Sequence[str]  # divided at explicit breaks; a line feed within one may be only wrapping
    # Whether blank lines surround it. A word processor's paragraph has none: it may be a verse.
    has_margins: bool = True


def join_blocks(blocks: Sequence[Block]) -> str:
    """Return the lines of `blocks`, with a blank line around each that `has_margins`."""
    fragments = []
    for previous, block in pairwise([Block([]), *blocks]):
        separator = "\n\n" if previous.has_margins or block.has_margins else "\n"
        fragments += [separator, "\n".join(block.lines)]
    return "".join(fragments[1:])


class Turn(NamedTuple):
    speaker: str
    message: str
    is_notice: bool = False  # an app wrote it


@dataclass(frozen=True)
class Text:
    """Running text, in which any items have yet to be found."""

    value: str
    layout: Layout | None = None  # None until the format or layout detection sets it
    is_unwrapped: bool = False  # every line break is the writer's
    is_indivisible: bool = False  # source code or a speech: segmented only on request

    @property
    def size(self) -> int:
        return len(self.value)


@dataclass(frozen=True)
class Segments:
    """Items, turns or paragraphs whose boundaries are known."""

    values: Sequence[str]
    layout: Layout
    description: str = ""  # of one multi-line item, such as "a file"
    separator: str | None = None  # the line that stood between two items

    @property
    def size(self) -> int:
        return sum(map(len, self.values))


@dataclass(frozen=True)
class SourceDocument:
    """A document as it was read, before it has the layout of the corpus."""

    name: str  # of its file, as messages cite it
    title: str
    content: Text | Segments
    voice: str = ""
    split_name: SplitName | None = None  # set if the source is `CorpusOptions.valid` or `.test`
    personal: bool = False  # a chat or mail


@dataclass(frozen=True)
class ArrangedDocument:
    """A document serialized in the layout of the corpus, before it is divided into splits."""

    name: str
    title: str
    content: str
    layout: Layout  # its own, since a corpus of running text may mix prose, verse and chats
    voice: str = ""
    split_name: SplitName | None = None
    personal: bool = False
