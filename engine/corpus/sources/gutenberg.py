"""Books from Project Gutenberg, downloaded once and then read from the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.corpus.context import LoadContext
from engine.corpus.documents import SourceDocument, Text
from engine.corpus.formats.decoding import decode_file
from engine.files import get_cache_directory, write_atomically


@dataclass(frozen=True)
class Book:
    id: int
    title: str
    size: int = 0  # bytes, roughly; 0 for a book outside the catalogue


def is_cached(book: Book) -> bool:
    return _get_cache_path(book).is_file()


def read_books(books: Sequence[Book], context: LoadContext) -> Iterator[SourceDocument]:
    for index, book in enumerate(books):
        context.report_progress("Reading", book.title, index, len(books))
        cached = _read_cached_book(book)
        data = cached or _download_book(book, context)
        context.reserve_bytes(book.title, len(data))
        text = decode_file(book.title, data, context)
        if not cached:  # cache only data that decoded as text
            _cache_book(book, data, context)
        yield SourceDocument(book.title, book.title, Text(text))


def _download_book(book: Book, context: LoadContext) -> bytes:
    from engine.corpus.sources.download import download_book  # the HTTP client is slow to import

    return download_book(book.id, book.title, context)


def _read_cached_book(book: Book) -> bytes | None:
    try:
        return _get_cache_path(book).read_bytes()
    except OSError:
        return None


def _cache_book(book: Book, data: bytes, context: LoadContext) -> None:
    try:
        write_atomically(_get_cache_path(book), data)
    except OSError as error:
        context.warnings.append(
            f"{book.title} could not be cached ({error.strerror}), so it will be downloaded "
            "again. Make room, or set TEXTGEN_HOME to a folder that you can write to."
        )


def _get_cache_path(book: Book) -> Path:
    return get_cache_directory() / "books" / f"{book.id}.txt"
