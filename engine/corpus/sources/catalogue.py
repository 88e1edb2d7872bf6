"""The built-in corpora: the bundled speeches, and books to download."""

import tomllib
from dataclasses import dataclass
from functools import cache

from engine.corpus.sources import speeches
from engine.corpus.sources.gutenberg import Book, is_cached
from engine.errors import UserError
from engine.files import ASSETS_DIRECTORY
from engine.sanitize import sanitize_label

DEFAULT_SOURCES = (speeches.COLLECTION,)


@dataclass(frozen=True)
class CatalogueEntry:
    label: str
    source: str
    size: int  # bytes, roughly
    needs_download: bool


@dataclass(frozen=True)
class CatalogueCollection:
    label: str
    source: str  # the whole collection as one source
    entries: tuple[CatalogueEntry, ...]


@dataclass(frozen=True)
class _Author:
    label: str
    books: tuple[Book, ...]


def get_catalogue() -> tuple[CatalogueCollection, ...]:
    collections = [
        CatalogueCollection("Speeches", f"{speeches.COLLECTION}:all", _list_speech_entries())
    ]
    for collection, author in _load_authors().items():
        entries = (
            CatalogueEntry(book.title, f"{collection}:{book.id}", book.size, not is_cached(book))
            for book in author.books
        )
        collections.append(CatalogueCollection(author.label, collection, tuple(entries)))
    return tuple(collections)


def list_built_in_names() -> tuple[str, ...]:
    return (speeches.COLLECTION, *_load_authors())


def select_books(collection: str, selector: str) -> tuple[str, tuple[Book, ...]]:
    """Return the name and the books of the source `collection:selector`, such as `austen:158`."""
    author = _load_authors().get(collection)
    if author and selector in ("", "all"):
        return collection, author.books
    number = int(selector) if selector.isdecimal() and len(selector) < 9 else 0
    for candidate in [author] if author else _load_authors().values():
        for book in candidate.books:
            if book.id == number:
                return book.title, (book,)
    if author:
        numbers = ", ".join(str(book.id) for book in author.books)
        raise UserError(
            f"{collection}:{sanitize_label(selector)} is not in the catalogue, which has {numbers}."
        )
    if not number:
        raise UserError(
            f"gutenberg:{sanitize_label(selector)} needs a book's number, as in gutenberg:1342."
        )
    return f"gutenberg {number}", (Book(number, f"Gutenberg book {number}"),)


def _list_speech_entries() -> tuple[CatalogueEntry, ...]:
    recent = speeches.select_speeches("")[0].removeprefix(speeches.COLLECTION).strip()
    periods = ("1946-1992", "1901-1945", "1861-1900", "1790-1860")
    presidents = dict(reversed(speeches.get_presidents().items()))
    labels = {"": recent, **{period: period for period in periods}, **presidents}
    return tuple(
        CatalogueEntry(
            text,
            f"{speeches.COLLECTION}:{selector}".removesuffix(":"),
            sum(speech.size for speech in speeches.select_speeches(selector)[1]),
            needs_download=False,
        )
        for selector, text in labels.items()
    )


@cache
def _load_authors() -> dict[str, _Author]:
    tables = tomllib.loads((ASSETS_DIRECTORY / "catalogue.toml").read_text(encoding="utf-8"))
    return {
        collection: _Author(
            table["label"],
            tuple(Book(row["id"], row["title"], 1000 * row["kb"]) for row in table["books"]),
        )
        for collection, table in tables.items()
    }
