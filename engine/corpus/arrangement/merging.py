"""Merge the documents that form one collection: short files, tables of items, and rare voices."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median

from engine.corpus.documents import Segments, SourceDocument, Text
from engine.corpus.structure.detection import choose_layout, detect_layout
from engine.corpus.structure.features import measure_text
from engine.corpus.structure.lines import LineKind
from engine.corpus.structure.segmentation import MAX_ANECDOTE_LENGTH, are_within_item_limit
from engine.corpus.structure.segmenters import has_record_separator
from engine.corpus.text import compute_fraction, has_unspaced_script
from engine.corpus.types import MAX_VOICE_COUNT, OTHER_VOICES, CorpusOptions
from engine.layout import Layout

_MIN_FILE_COUNT = 5
_SAMPLED_FILE_COUNT = 50
_MAX_TYPICAL_LENGTH = 4000  # characters: a long song, and less than a typical chapter
_MAX_TYPICAL_LINE_COUNT = 150


def merge_collections(
    documents: Sequence[SourceDocument], title: str, options: CorpusOptions
) -> list[SourceDocument]:
    """Merge the items of each voice into one document named `title`."""
    if options.layout is Layout.ITEMS and all(map(_is_single_item, documents)):
        documents = [replace(document, voice="") for document in documents]  # too small for voices
    if options.voice_by:
        documents = _limit_voices(documents)
    return [
        document
        for _, run in groupby(documents, lambda document: (document.voice, document.split_name))
        for document in _merge_segments(_convert_files(list(run), options), title, [Layout.ITEMS])
    ]


def _is_single_item(document: SourceDocument) -> bool:
    text = document.content
    is_short = text.size <= _MAX_TYPICAL_LENGTH
    return isinstance(text, Text) and is_short and not has_record_separator(text.value)


def _limit_voices(documents: Sequence[SourceDocument]) -> list[SourceDocument]:
    """Order the voices by size, ignoring case, and merge those past the limit into the last."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for document in documents:
        if document.voice and document.split_name is None:
            content = document.content
            name = spellings.setdefault(document.voice.casefold(), document.voice)
            counts[name] += len(content.values) if isinstance(content, Segments) else 1
    names = [name for name, _ in counts.most_common() if name.casefold() != OTHER_VOICES]
    if len(counts) > MAX_VOICE_COUNT:
        del names[MAX_VOICE_COUNT - 1 :]
    voices: dict[str, list[SourceDocument]] = {name: [] for name in ("", *names, OTHER_VOICES)}
    for document in documents:
        name = "" if document.split_name else spellings.get(document.voice.casefold(), OTHER_VOICES)
        name = name if name in voices else OTHER_VOICES
        voices[name].append(replace(document, voice=name))
    voices[OTHER_VOICES] = [*_merge_segments(voices[OTHER_VOICES], OTHER_VOICES, [*Layout])]
    return [document for members in voices.values() for document in members]


def _convert_files(documents: list[SourceDocument], options: CorpusOptions) -> list[SourceDocument]:
    """Make each file of running text one item, on request or if the files look like items."""
    files = [(file.title, file.content) for file in documents if isinstance(file.content, Text)]
    values = [text.value for _, text in files]
    if len(files) < 2 or options.separator or not are_within_item_limit(values):
        return documents
    is_detected = not (options.layout or options.raw) and _are_items(files)
    is_expected = is_detected or options.layout is Layout.ITEMS
    if not is_expected or compute_fraction(map(has_record_separator, values)) > 0.5:
        return documents
    return [
        replace(document, content=Segments([document.content.value], Layout.ITEMS, "a file"))
        if isinstance(document.content, Text)
        else document
        for document in documents
    ]


def _are_items(files: Sequence[tuple[str, Text]]) -> bool:
    """Return True for poems, songs or notes; False for chapters, code, lists of names or chats."""
    sample = files[:: len(files) // _SAMPLED_FILE_COUNT + 1]
    values = [text.value.strip() for _, text in sample]
    if len(files) < _MIN_FILE_COUNT or median(map(len, values)) > _MAX_TYPICAL_LENGTH:
        return False
    features = measure_text("\n".join(values))
    layout = choose_layout(features)
    has_names = features.median_word_count <= 2 and not has_unspaced_script(values[0])
    # Free verse can pass for a list too, but it seldom runs for 40 lines without a stanza break.
    list_line_count = 15 if has_names else 40
    line_count = median(value.count("\n") + 1 for value in values)
    return (
        layout is not Layout.CONVERSATION
        and line_count < (list_line_count if layout is Layout.LIST else _MAX_TYPICAL_LINE_COUNT)
        and compute_fraction(text.is_indivisible for _, text in sample) <= 0.2
        and compute_fraction(_is_chapter(title, text.value) for title, text in sample) <= 0.5
    )


def _is_chapter(title: str, text: str) -> bool:
    """Return True if `title` or the first line says so, or for numbered prose of some length."""
    if any(map(LineKind.CHAPTER.match, (title, text.lstrip().partition("\n")[0]))):
        return True
    is_numbered = title[:1].isdecimal() and len(text) > MAX_ANECDOTE_LENGTH
    return is_numbered and detect_layout(text) is Layout.PROSE


def _merge_segments(
    documents: Sequence[SourceDocument], title: str, layouts: Sequence[Layout]
) -> Iterator[SourceDocument]:
    """Yield `documents`, with the segmented ones of each of `layouts` merged and named `title`."""
    groups: defaultdict[Layout, list[tuple[SourceDocument, Segments]]] = defaultdict(list)
    for document in documents:
        if isinstance(document.content, Segments) and document.content.layout in layouts:
            groups[document.content.layout].append((document, document.content))
        else:
            yield document
    for group in groups.values():
        first, segments = group[0]
        content = replace(segments, values=[value for _, part in group for value in part.values])
        personal = any(document.personal for document, _ in group)
        merged = replace(first, name=title, title=title, content=content, personal=personal)
        yield merged if group[1:] else first
