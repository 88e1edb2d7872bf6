"""Statistics of a corpus, advice for the user, and the check that it is large enough."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from engine.corpus.context import LoadContext
from engine.corpus.documents import ArrangedDocument
from engine.corpus.removals import RemovalReason
from engine.corpus.structure.turns import speakers
from engine.corpus.text import find_nearest_break, has_word_spaces, sample_text
from engine.corpus.types import SPLIT_NAMES, Corpus
from engine.errors import UserError
from engine.layout import Layout
from engine.sanitize import sanitize_label, strip_control_characters

_MAX_COUNTED_LENGTH = 12_000_000  # characters; beyond this, words and vocabulary come from a sample
_PREVIEW_LENGTH = 600  # characters
_ITEM_PREVIEW_LENGTH = 1500  # characters
_MAX_LISTED_COUNT = 5
_WORD = re.compile(r"\w+(?:['’]\w+)*")
_LAYOUT_DESCRIPTIONS = {
    Layout.PROSE: "prose",
    Layout.LINES: "lines, kept as they are",
    Layout.LIST: "a list, one item a line",
    Layout.ITEMS: "whole items of many lines",
    Layout.CONVERSATION: "a conversation, one turn a line",
}

MIN_CHARACTER_COUNT = 300
_SMALL_CORPUS_LENGTH = 100_000  # characters
_SMALL_LIST_ITEM_COUNT = 500
_LARGE_CORPUS_LENGTH = 20_000_000  # characters
_REMOVED_FRACTION_WARNING = 0.25  # a licence is a smaller fraction of almost any book
_DUPLICATE_REASONS = (RemovalReason.DUPLICATE_PASSAGES, RemovalReason.DUPLICATE_ITEMS)


@dataclass(frozen=True)
class CorpusReport:
    """Sizes are in characters. The field names are JSON keys. All strings are safe to print."""

    name: str
    documents: int
    voices: tuple[str, ...]
    layout: Layout
    characters: int
    words: int
    items: int | None  # None unless it is a list or items of many lines
    item: str | None  # describes a multi-line item, such as "a file"
    item_lengths: tuple[int, int, int] | None  # minimum, median and maximum
    separator: str | None  # the separator line that was used or detected
    turns: int | None  # None unless it is a conversation
    speakers: tuple[str, ...]
    distinct_characters: int
    distinct_words: int
    estimated: bool  # words and vocabulary were counted in a sample
    word_spaces: bool
    train: int
    valid: int
    test: int
    encodings: tuple[str, ...]
    column: str | None  # `columns`, joined by commas
    columns: tuple[str, ...]
    other_columns: tuple[str, ...]  # other columns that contain text
    categories: tuple[str, ...]  # valid values of `group_by` and `voice_by`
    group_by: str | None
    removed: dict[str, int]
    masked: dict[str, int]  # occurrences, by kind
    skipped: tuple[str, ...]
    preview: str
    advice: tuple[str, ...]

    def format_rows(self) -> list[tuple[str, str]]:
        """Return a (label, text) pair for each non-empty field, except `preview`."""
        about, at_least = ("about ", "at least ") if self.estimated else ("", "")
        size = [f"{self.characters:,} characters"]
        vocabulary = [f"{at_least}{self.distinct_characters:,} characters"]
        if self.items is not None:
            size.append(f"{self.items:,} items")
        elif self.turns is not None:
            size.append(f"{self.turns:,} turns")
        elif self.word_spaces:
            size.append(f"{about}{self.words:,} words")
        if self.word_spaces:
            vocabulary.append(f"{at_least}{self.distinct_words:,} words")
        alternatives = f" (or choose {', '.join(self.other_columns)})" if self.other_columns else ""
        min_length, median_length, max_length = self.item_lengths or (0, 0, 0)
        lengths = f"{min_length:,} to {max_length:,} characters, typically {median_length:,}"
        rows = [
            ("Documents", f"{self.documents:,}"),
            ("Voices", ", ".join(self.voices)),
            ("Size", ", ".join(size)),
            ("Vocabulary", ", ".join(vocabulary)),
            ("Split", f"{self.train:,} train, {self.valid:,} validation, {self.test:,} test"),
            ("Layout", _LAYOUT_DESCRIPTIONS[self.layout]),
            ("Item", f"{self.item}; {lengths}" if max_length else ""),
            ("Speakers", ", ".join(_truncate_list(self.speakers, 2 * _MAX_LISTED_COUNT))),
            ("Encoding", ", ".join(self.encodings)),
            ("Column", f"{self.column}{alternatives}" if self.column else ""),
            *(
                ("Removed", f"{reason}, {count:,} characters")
                for reason, count in self.removed.items()
            ),
            *(("Masked", f"{kind}, {count:,}") for kind, count in self.masked.items()),
            *(("Skipped", line) for line in _truncate_list(self.skipped, _MAX_LISTED_COUNT)),
            *(("Advice", line) for line in self.advice),
        ]
        return [row for row in rows if row[1]]


def make_report(
    corpus: Corpus, documents: Sequence[ArrangedDocument], context: LoadContext
) -> CorpusReport:
    size = sum(len(document.content) for document in documents)
    characters: set[str] = set()
    vocabulary: set[str] = set()
    word_count = counted_length = 0
    for document in documents:
        excerpt = sample_text(
            document.content, 100 + len(document.content) * _MAX_COUNTED_LENGTH // size
        )
        excerpt_words = excerpt.lower().split()
        characters.update(excerpt)
        vocabulary.update(_WORD.findall(" ".join(set(excerpt_words))))
        word_count += len(excerpt_words)
        counted_length += len(excerpt)
    layout = corpus.layout
    terminator_count = sum(document.content.count(layout.terminator) for document in documents)
    items = (
        [item for document in documents for item in layout.split_segments(document.content)]
        if layout is Layout.ITEMS
        else []
    )
    items.sort(key=len)
    median_item = items[len(items) // 2] if items else ""
    preview_text, preview_length = (
        (median_item, _ITEM_PREVIEW_LENGTH) if items else (documents[0].content, _PREVIEW_LENGTH)
    )
    columns = _deduplicate_names(name for choice in context.columns for name in choice.names)
    descriptions = _deduplicate_names(context.item_descriptions)
    separator = next(filter(None, context.separators), None)
    removed_lengths: Counter[str] = Counter()
    for removal in context.removals:
        removed_lengths[removal.reason.value] += len(removal.text)
    preview_end = find_nearest_break(preview_text, preview_length, 60)
    return CorpusReport(
        name=corpus.name,
        documents=len(corpus.documents),
        voices=corpus.voices,
        layout=layout,
        characters=size,
        words=word_count * size // max(1, counted_length),
        items=terminator_count if layout.itemized else None,
        item=sanitize_label(", or ".join(descriptions)) or None,
        item_lengths=(len(items[0]), len(median_item), len(items[-1])) if items else None,
        separator=separator and strip_control_characters(separator),
        turns=terminator_count if layout is Layout.CONVERSATION else None,
        speakers=tuple(map(sanitize_label, speakers(corpus))),
        distinct_characters=len(characters),
        distinct_words=len(vocabulary),
        estimated=counted_length < size,
        word_spaces=has_word_spaces(corpus),
        train=corpus.count_characters("train"),
        valid=corpus.count_characters("valid"),
        test=corpus.count_characters("test"),
        encodings=tuple(name for name, _ in context.encodings.most_common()),
        column=", ".join(columns) or None,
        columns=columns,
        other_columns=_deduplicate_names(
            other for column in context.columns for other in column.others
        ),
        categories=_deduplicate_names(
            name for choice in context.columns for name in choice.categories
        ),
        group_by=next((choice.group_by for choice in context.columns if choice.group_by), None),
        removed=dict(removed_lengths.most_common()),
        masked=dict(context.masked.most_common()),
        skipped=tuple(context.skipped),
        preview=strip_control_characters(preview_text[:preview_end]).rstrip(),
        advice=(
            *context.warnings[:_MAX_LISTED_COUNT],
            *context.layout_hints[:1],
            *_generate_advice(corpus, removed_lengths),
        ),
    )


def _truncate_list(values: Sequence[str], max_count: int) -> Sequence[str]:
    more_count = len(values) - max_count
    return [*values[:max_count], f"and {more_count:,} more"] if more_count > 0 else values


def _deduplicate_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _generate_advice(corpus: Corpus, removed: Counter[str]) -> Iterator[str]:
    """Yield advice for the user. `removed` holds the removed character counts, by reason."""
    size = sum(map(corpus.count_characters, SPLIT_NAMES))
    duplicate_length = sum(removed[cause] for cause in _DUPLICATE_REASONS)
    duplicate_fraction = duplicate_length / max(1, duplicate_length + size)
    if duplicate_length > 0.9 * size:
        yield (
            "Mostly duplicates: the text repeats itself about "
            f"{1 + round(duplicate_length / size)} times. "
            f"One copy is kept, and {duplicate_fraction:.0%} was removed."
        )
    elif duplicate_length > 0.1 * size:
        yield f"{duplicate_fraction:.0%} of the text was duplicates, which are kept once."
    cleaned_lengths = removed - Counter({reason: removed[reason] for reason in _DUPLICATE_REASONS})
    original_size = size + duplicate_length + cleaned_lengths.total()
    fraction = cleaned_lengths.total() / max(1, original_size)
    if fraction > _REMOVED_FRACTION_WARNING:
        yield (
            f"Cleaning removed {fraction:.0%} of the text, most of it as "
            f"{cleaned_lengths.most_common(1)[0][0]}. "
            "Check it with `LoadResult.removals`."
        )
    if reason := _explain_untrainable(corpus):
        yield reason
    elif corpus.layout is Layout.LIST:
        terminator = corpus.layout.terminator
        item_count = sum(document.train.count(terminator) for document in corpus.documents)
        if item_count < _SMALL_LIST_ITEM_COUNT:
            yield "This list is short. The longer it is, the more the new items will suit it."
    elif size < _SMALL_CORPUS_LENGTH:
        yield (
            "This is a small corpus, so the model will soon start to learn it by heart. "
            f"It writes better from {_SMALL_CORPUS_LENGTH:,} characters or more."
        )
    if not corpus.count_characters("valid"):
        yield (
            "With no validation text, training keeps its last weights and cannot tell when it "
            "starts to memorise. A split such as 90/10/0 lets it."
        )
    if size > _LARGE_CORPUS_LENGTH:
        yield "A minute of training sees only a part of this much text. A longer time will pay."
    if not has_word_spaces(corpus):
        yield "This text has no spaces between its words, so train on characters, not on words."


def _explain_untrainable(corpus: Corpus) -> str | None:
    """Return why `corpus` is too small to train on, or None if it is large enough."""
    size = sum(map(corpus.count_characters, SPLIT_NAMES))
    qualifier = "" if corpus.raw else " after cleaning, with repeats kept once"
    if size < MIN_CHARACTER_COUNT:
        return (
            f"{corpus.name} is too small to train on: it has {size} characters{qualifier}, and "
            f"training needs at least {MIN_CHARACTER_COUNT}. "
            "Add more text; many pages are better."
        )
    if corpus.count_characters("train") < MIN_CHARACTER_COUNT // 2:
        return (
            f"{corpus.name} is too small for this split, which leaves "
            f"{corpus.count_characters('train')} characters for training. "
            "Add more text, or hold out less."
        )
    return None


def require_trainable(corpus: Corpus) -> None:
    """Raise `UserError` if `corpus` is too small to train on."""
    if reason := _explain_untrainable(corpus):
        raise UserError(reason)
