"""Resolve each source to a reader, and assign voices."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engine.corpus.context import LoadContext, UnreadableError
from engine.corpus.documents import SourceDocument
from engine.corpus.sources import speeches
from engine.corpus.sources.catalogue import list_built_in_names, select_books
from engine.corpus.sources.files import get_path_title, read_path, read_standard_input
from engine.corpus.sources.gutenberg import read_books
from engine.corpus.sources.pasting import read_pasted
from engine.corpus.types import MAX_VOICE_COUNT, Source, SplitName, TextSource
from engine.errors import UserError
from engine.sanitize import sanitize_label


@dataclass(frozen=True)
class ResolvedSource:
    """A source that is known to exist, and has not been read yet."""

    name: str
    read: Callable[[LoadContext], Iterable[SourceDocument]]
    collection: str = ""  # the built-in collection that it is from
    voice: str = ""
    split_name: SplitName | None = None


def resolve_source(source: Source) -> ResolvedSource:
    """Resolve `source`. An existing path takes precedence over a built-in name."""
    if isinstance(source, TextSource):
        return ResolvedSource(sanitize_label(source.name), partial(read_pasted, source))
    if source == "-":
        return ResolvedSource("standard input", read_standard_input)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - pathlib raises for an unknown user
    if source and os.path.lexists(path):
        return ResolvedSource(get_path_title(path), partial(read_path, path))
    collection, _, selector = source.lower().partition(":")
    if collection == speeches.COLLECTION:
        name, selected = speeches.select_speeches(selector)
        return ResolvedSource(name, partial(speeches.read_speeches, selected), collection)
    if collection in list_built_in_names() or collection == "gutenberg":
        name, books = select_books(collection, selector)
        return ResolvedSource(
            name, partial(read_books, books), collection if collection != "gutenberg" else name
        )
    raise UnreadableError(
        source,
        "there is no such file or folder. Check the path, or use a built-in corpus: "
        f"{', '.join(list_built_in_names())} or gutenberg:ID.",
    )


def resolve_sources(sources: Sequence[Source]) -> list[ResolvedSource]:
    """Resolve `sources` and assign their voices. Sources that share a voice become adjacent."""
    if not sources:
        raise UserError("No text is chosen. Give a file, a folder or a name such as speeches.")
    resolved = [resolve_source(source) for source in dict.fromkeys(sources)]
    is_single_collection = (
        len({source.collection for source in resolved}) == 1 and len(resolved) <= MAX_VOICE_COUNT
    )
    voices: dict[str | int, list[ResolvedSource]] = {}  # by collection, or by the source's index
    for index, source in enumerate(resolved):
        key = index if is_single_collection else source.collection or index
        voices.setdefault(key, []).append(source)
    if not 2 <= len(voices) <= MAX_VOICE_COUNT:
        return resolved
    names = _make_unique_names(
        key if isinstance(key, str) else resolved[key].name for key in voices
    )
    return [
        replace(source, voice=name)
        for name, voice_sources in zip(names, voices.values(), strict=True)
        for source in voice_sources
    ]


def build_corpus_name(resolved: Sequence[ResolvedSource]) -> str:
    names = list(dict.fromkeys(source.voice or source.name for source in resolved))
    return " + ".join(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"])


def _make_unique_names(names: Iterable[str]) -> Iterator[str]:
    used_names: set[str] = set()
    for name in names:
        unique, number = name, 1
        while unique.casefold() in used_names:
            number += 1
            unique = f"{name} {number}"
        used_names.add(unique.casefold())
        yield unique
