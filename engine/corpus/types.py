"""The data types of a corpus, and the options of loading one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engine.errors import UserError
from engine.layout import Layout

SplitName = Literal["train", "valid", "test"]
SPLIT_NAMES: tuple[SplitName, ...] = ("train", "valid", "test")
MAX_VOICE_COUNT = 16
OTHER_VOICES = "others"  # the voice shared by the rarest values of the `voice_by` column
BLANK_LINE = "\n"  # the value of `CorpusOptions.separator` for a blank line


@dataclass(frozen=True)
class TextSource:
    """A source given as a string: pasted into the app, or passed from Python."""

    text: str
    name: str = "pasted text"


Source = str | TextSource


@dataclass(frozen=True)
class CorpusOptions:
    encoding: str | None = None
    column: str | tuple[str, ...] | None = None  # several are joined, in this order
    layout: Layout | None = None  # None: detect it
    raw: bool = False
    split: tuple[float, float, float] | None = None  # per cent; None: 90/5/5, capped
    valid: str | None = None  # a source that replaces the validation split
    test: str | None = None
    separator: str | None = None  # the line between items; "" for a blank line
    group_by: str | None = None  # a column: rows with the same value make one item
    voice_by: str | None = None  # a column: each value is a voice

    def __post_init__(self) -> None:
        if self.layout:  # also accepts the layout's name
            object.__setattr__(self, "layout", Layout(self.layout))
        columns = self.columns
        object.__setattr__(self, "column", columns if columns[1:] else "".join(columns) or None)
        if self.separator is not None:
            object.__setattr__(self, "separator", self.separator.strip() or BLANK_LINE)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else tuple(self.column or ())

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that an option names."""
        return (*self.columns, *filter(None, (self.group_by, self.voice_by)))

    def merge(self, **overrides: Any) -> CorpusOptions:
        """Return these options with `overrides` applied, and conflicting old values cleared.

        `separator` and `group_by` imply `Layout.ITEMS`, so they conflict with any other layout.
        """
        options = self
        if overrides.get("separator") or overrides.get("group_by"):
            options = replace(options, layout=None)
        if _is_incompatible_with_items(overrides.get("layout")):
            options = replace(options, separator=None, group_by=None)
        return replace(options, **overrides)

    def validate(self) -> None:
        """Raise `UserError` if `separator` or `group_by` conflicts with `layout`."""
        for option in ("separator", "group_by"):
            if getattr(self, option) and _is_incompatible_with_items(self.layout):
                raise UserError(
                    f"`{option}` makes items of many lines, "
                    f"so it does not go with `layout='{self.layout}'`. "
                    "Leave one of them out."
                )


def _is_incompatible_with_items(layout: Layout | None) -> bool:
    return layout not in (None, Layout.ITEMS)


@dataclass(frozen=True)
class Document:
    """One document, divided into splits. Every item in a split ends with `Layout.terminator`."""

    title: str
    voice: int  # 0 when the corpus has no voices, else 1 + its index in `Corpus.voices`
    train: str
    valid: str
    test: str

    def get_split_text(self, split_name: SplitName) -> str:
        text: str = getattr(self, split_name)
        return text


@dataclass(frozen=True)
class Corpus:
    name: str  # short and readable, never a path: "speeches 1993-2026", "austen + wilde"
    documents: tuple[Document, ...]
    voices: tuple[str, ...]
    layout: Layout
    raw: bool
    built_in: bool  # a source is from the catalogue or Project Gutenberg
    digest: str  # hash of the voices, the layout and every split
    held_out_digest: str  # hash of the validation text alone
    personal: bool = False  # a source is a chat or mail
    # Set if masking changed the text: builds the corpus as versions before 0.2.0 read it.
    build_unmasked: Callable[[], Corpus] | None = field(default=None, compare=False, repr=False)

    def select_version(self, digest: str) -> Corpus:
        """Return the unmasked corpus if its digest equals `digest`, and otherwise this one."""
        if digest != self.digest and self.build_unmasked:
            unmasked = self.build_unmasked()
            return unmasked if unmasked.digest == digest else self
        return self

    def count_characters(self, split_name: SplitName) -> int:
        """Return the number of characters in `split_name`, over all documents."""
        return sum(len(document.get_split_text(split_name)) for document in self.documents)


@dataclass(frozen=True)
class LoadProgress:
    stage: str  # "Downloading", "Reading", "Cleaning", ...
    subject: str  # a title or a file name, safe to print; may be empty
    done: int
    total: int | None  # in the unit of `done`; None when it is not known


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that were read from a table, and the alternatives."""

    names: tuple[str, ...]
    others: tuple[str, ...]  # other columns that contain text
    categories: tuple[str, ...] = ()  # columns with repeated values, usable as groups or voices
    group_by: str | None = None
