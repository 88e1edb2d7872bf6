"""The inputs of a generation, and its result."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from weakref import ref

from engine.generation import (
    CopiedSpan,
    CopyIndex,
    DecodedToken,
    Request,
    build_copy_index,
    index_corpus_items,
    tokenize_text,
)
from engine.layout import Layout
from engine.model import Snapshot
from engine.store import load_cached_corpus
from tui.open_model import OpenModel

PROMPT_TAIL_CHARACTERS = 120


@dataclass(frozen=True, eq=False)
class CorpusIndexes:
    """Indexes for detecting copies of the training corpus. Both are None if it is not cached."""

    copy_index: CopyIndex | None = None  # of running text
    known_items: Container[str] | None = None  # of an itemized corpus


def load_corpus_indexes(digest: str) -> CorpusIndexes:
    """Build the index for the cached corpus with `digest`: its items, or a substring index."""
    corpus = load_cached_corpus(digest)
    if corpus and corpus.layout.itemized:
        return CorpusIndexes(known_items=index_corpus_items(corpus))
    return CorpusIndexes(copy_index=build_copy_index(corpus))


@dataclass(frozen=True)
class ItemRequest:
    count: int | None  # None for an unbounded stream
    only_new: bool  # reject duplicates and items of the corpus


@dataclass(frozen=True)
class GenerationInputs:
    active_model: OpenModel
    request: Request
    item_request: ItemRequest | None  # None unless the model's layout is itemized
    corpus_indexes: CorpusIndexes | None  # None while loading
    pinned_items: tuple[str, ...] = ()  # output first; they count toward the item count

    @property
    def snapshot(self) -> Snapshot:
        return self.active_model.model.snapshot

    @property
    def is_endless(self) -> bool:
        return (self.item_request.count if self.item_request else self.request.length) is None

    def halve_output(self) -> GenerationInputs:
        """Return inputs for half as much output, with duplicate items allowed."""
        item_request = self.item_request
        if item_request:
            count = 1 if self.snapshot.layout is Layout.ITEMS else (item_request.count or 0) // 2
            item_request = ItemRequest(count, only_new=False)
        request = replace(self.request, length=(self.request.length or 0) // 2)
        return replace(self, request=request, item_request=item_request)

    def pin_items(self, pinned_items: tuple[str, ...]) -> GenerationInputs:
        """Return inputs whose output starts with `pinned_items`.

        During training, only one new multi-line item is generated, to leave CPU time to the run.
        """
        item_request = self.item_request
        if item_request and self.active_model.is_live and self.snapshot.layout is Layout.ITEMS:
            item_request = replace(item_request, count=len(pinned_items) + 1)
        return replace(self, item_request=item_request, pinned_items=pinned_items)

    def extend_result(self, result: GenerationResult, endless: bool) -> GenerationInputs:
        """Return inputs that reproduce `result` and then generate more, unbounded if `endless`."""
        request, length = result.request, len(result.tokens)
        if item_request := self.item_request:
            count = None if endless else len(result.items) + (item_request.count or 0)
            extended = replace(self, item_request=replace(item_request, count=count))
            if result.is_generated_by(self.snapshot) and not result.is_edited:
                return replace(extended, request=request)
            # Change the seed, or the items that the user rejected would be generated again.
            request = replace(self.request, seed=request.seed + len(result.items))
            return replace(extended, request=request, pinned_items=result.items)
        if not result.is_generated_by(self.snapshot):  # other weights: force the old tokens
            chosen = tuple(decoded.token for decoded in tokenize_text(self.snapshot, result.text))
            request = replace(request, chosen=chosen, voices=self.request.voices)
            length = len(chosen)
        total = None if endless else length + (self.request.length or 0)
        return replace(self, request=replace(request, length=total, stop=""))


@dataclass(frozen=True)
class GenerationResult:
    """A generated text and its provenance. It holds only a weak reference to the snapshot."""

    request: Request
    attribution: str  # who generated it, such as the caption of the model
    model_reference: str | None = None  # its command-line argument; None if it is not saved
    item_request: ItemRequest | None = None
    snapshot_ref: ref[Snapshot] | None = None
    layout: Layout = Layout.PROSE
    tokens: tuple[DecodedToken, ...] = ()
    items: tuple[str, ...] = ()
    partial_item: str = ""  # the start of the next item, while its verse is being generated
    text: str = ""  # the text after the prompt, or the items joined by the separator
    copied_spans: tuple[CopiedSpan, ...] = ()
    unknown_spans: tuple[tuple[int, int], ...] = ()  # of `prompt_tail`, outside the vocabulary
    is_edited: bool = False  # some items were pinned or regenerated
    stop_reason: str = ""  # why there are fewer items than requested
    is_complete: bool = False

    @property
    def has_multiline_items(self) -> bool:
        return self.layout is Layout.ITEMS

    def replace_items(self, items: Sequence[str]) -> GenerationResult:
        return replace(self, items=tuple(items), text=self.layout.separator.join(items))

    def edit_items(self, items: Sequence[str]) -> GenerationResult:
        return replace(self.replace_items(items), is_edited=True, stop_reason="")

    def is_generated_by(self, snapshot: Snapshot) -> bool:
        return self.snapshot_ref is not None and self.snapshot_ref() is snapshot

    @property
    def prompt(self) -> str:
        """The text that precedes `text`. It is empty for items, which include their prefix."""
        return "" if self.item_request else self.request.prompt

    @property
    def prompt_tail(self) -> str:
        """The end of the prompt, truncated so that the generated text stays visible."""
        return (
            self.prompt
            if len(self.prompt) <= PROMPT_TAIL_CHARACTERS
            else "…" + self.prompt[1 - PROMPT_TAIL_CHARACTERS :]
        )

    @property
    def full_text(self) -> str:
        return self.prompt + self.text

    def finish_early(self) -> GenerationResult:
        """Return a finished result whose request asks for exactly the output so far."""
        if self.is_complete:
            return self
        if item_request := self.item_request:
            item_request = replace(item_request, count=len(self.items))
            return replace(self, item_request=item_request, partial_item="", is_complete=True)
        request = replace(self.request, length=len(self.tokens), finish_sentence=False)
        return replace(self, request=request, is_complete=True)


def to_training_text(result: GenerationResult, layout: Layout) -> str:
    """Format `result` as training text in `layout`: items get terminators, not separators."""
    if not layout.itemized:
        return result.text
    return layout.join_segments(filter(None, result.items or result.text.split(layout.separator)))


@dataclass(frozen=True)
class Section:
    """One of the results that a view shows, with a `heading` above and `details` below."""

    result: GenerationResult
    heading: str = ""
    details: str = ""
