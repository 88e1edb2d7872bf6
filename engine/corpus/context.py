"""The state that the stages of one load share, and the errors that they raise."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile

from engine.corpus.removals import Removal, RemovalReason
from engine.corpus.types import ColumnChoice, CorpusOptions, LoadProgress
from engine.errors import UserError
from engine.sanitize import sanitize_label

MAX_CORPUS_BYTES = 500_000_000
BLOCK_SIZE = 1 << 20  # bytes or characters processed between two progress reports

ProgressCallback = Callable[[LoadProgress], None]
Spans = Iterable[tuple[int, int]]  # start and end offsets, disjoint and in order


class UnreadableError(UserError):
    """A file yields no text. Inside a directory or an archive, it is skipped and reported."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(sanitize_label(f"{name}: {cause}"))


class AmbiguousColumnError(UserError):
    """Several columns of a table could hold the text, so the user has to choose."""

    def __init__(self, name: str, candidates: Sequence[str], size: float) -> None:
        self.candidates = tuple(candidates)
        self.size = size  # approximate character count of the largest candidate
        super().__init__(
            f"{sanitize_label(name)}: several columns hold text ({', '.join(candidates)}). "
            "Choose one with `column`."
        )


@dataclass(frozen=True)
class RemovalLog:
    """Records the text that is removed from `source`. No stage drops text in any other way."""

    source: str
    removals: list[Removal] = field(default_factory=list)

    def record(self, reason: RemovalReason, text: str) -> None:
        if text.strip():
            self.removals.append(Removal(self.source, reason, text))

    def split_at_spans(self, reason: RemovalReason, text: str, spans: Spans) -> list[str]:
        """Return the fragments of `text` around `spans`, which are recorded as removed."""
        fragments, position = [], 0
        for start, end in spans:
            fragments.append(text[position:start])
            self.record(reason, text[start:end])
            position = end
        return [*fragments, text[position:]]

    def remove_spans(self, reason: RemovalReason, text: str, spans: Spans) -> str:
        return "".join(self.split_at_spans(reason, text, spans))

    def remove_matches(self, reason: RemovalReason, text: str, pattern: re.Pattern[str]) -> str:
        return self.remove_spans(reason, text, (match.span() for match in pattern.finditer(text)))


@dataclass
class LoadContext:
    """The options of one load, its progress callback, and the statistics for its report."""

    options: CorpusOptions
    progress: ProgressCallback | None = None
    total_bytes: int = 0
    applied_options: set[str] = field(default_factory=set)  # options that a source has used
    encodings: Counter[str] = field(default_factory=Counter)
    columns: list[ColumnChoice] = field(default_factory=list)
    item_descriptions: list[str] = field(default_factory=list)
    separators: list[str | None] = field(default_factory=list)  # used or detected, by document
    removals: list[Removal] = field(default_factory=list)
    masked: Counter[str] = field(default_factory=Counter)  # occurrences, by kind
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    layout_hints: list[str] = field(default_factory=list)  # alternative layouts to suggest

    def report_progress(
        self, stage: str, subject: str, done: int = 0, total: int | None = None
    ) -> None:
        """Call `progress`, which may raise to cancel: never call this under a broad `except`."""
        if self.progress:
            self.progress(LoadProgress(stage, sanitize_label(subject), done, total))

    def open_log(self, name: str) -> RemovalLog:
        return RemovalLog(sanitize_label(name), self.removals)

    def skip(self, name: str, cause: str) -> None:
        """Record that `name` was skipped, for the report."""
        self.skipped.append(sanitize_label(f"{name}: {cause}"))

    def check_size_limit(self, name: str, size: int) -> None:
        """Raise `UserError` if `size` more bytes would exceed `MAX_CORPUS_BYTES`."""
        if self.total_bytes + size > MAX_CORPUS_BYTES:
            raise UserError(
                f"{sanitize_label(name)}: this takes the corpus over the limit of "
                f"{MAX_CORPUS_BYTES // 1_000_000} MB of text. Choose a part of it."
            )

    def check_table_size(self, name: str, row_count: int, column_count: int) -> None:
        """Check the limit for a table that may be sparse: even an empty cell takes a pointer."""
        self.check_size_limit(name, 8 * row_count * column_count)

    def reserve_bytes(self, name: str, size: int) -> None:
        """Count `size` bytes against `MAX_CORPUS_BYTES`."""
        self.check_size_limit(name, size)
        self.total_bytes += size

    def read_stream(self, name: str, blocks: Iterable[bytes]) -> bytes:
        """Concatenate `blocks`, spooling to disk until the total is known to fit the limit."""
        with SpooledTemporaryFile(max_size=16 * BLOCK_SIZE) as spool:
            for block in blocks:
                self.check_size_limit(name, spool.tell() + len(block))
                spool.write(block)
                self.report_progress("Reading", name, spool.tell())
            spool.seek(0)
            return spool.read()
