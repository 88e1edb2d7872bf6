"""Read files, directories, archives and standard input, within the size limit."""

import io
import lzma
import os
import posixpath
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from itertools import accumulate
from pathlib import Path, PurePosixPath

from engine.corpus.context import BLOCK_SIZE, LoadContext, UnreadableError
from engine.corpus.documents import SourceDocument
from engine.corpus.exports.values import SiblingReader
from engine.corpus.extraction import Extract, build_documents, extract_file
from engine.corpus.formats.decoding import decode_text
from engine.corpus.formats.suffixes import (
    BUNDLE_SUFFIXES,
    COMPRESSION_MODULES,
    EPUB_CONTAINER,
    MEDIA_SUFFIXES,
    get_stem,
    get_suffix,
    is_hidden,
    is_supported,
    require_supported,
)
from engine.corpus.sources.selection import select_documents
from engine.corpus.tables.records import parse_json
from engine.sanitize import sanitize_label, strip_control_characters

ARCHIVE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, ValueError, NotImplementedError),
)
MAX_ARCHIVE_DEPTH = 5  # of nested archives; an archive can contain itself
_DAMAGED_MESSAGE = "this archive is damaged or incomplete. Download it or pack it again."


@dataclass(frozen=True)
class SourceFile:
    """A file that has not been read yet, on disk or in an archive."""

    name: str
    size: int  # bytes; 0 if it is not known
    load: Callable[[], bytes]
    path: Path | None = None  # of a regular file on disk


def get_path_title(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112 - pathlib raises on a permission error
        return sanitize_label(path.resolve().name).removesuffix(".epub") or "folder"
    return get_stem(path.name)


def read_path(path: Path, context: LoadContext) -> list[SourceDocument]:
    if get_suffix(path.name) in BUNDLE_SUFFIXES or not os.path.isdir(path):  # noqa: PTH112
        return _read_source_file(_make_source_file(path, str(path), context), context)
    paths = _walk_directory(path, path, set(), context)
    files = [_make_source_file(file, file.relative_to(path).as_posix(), context) for file in paths]
    extracts = _read_files(str(path), files, context)
    return select_documents(str(path), extracts, context, is_archive=False)


def read_standard_input(context: LoadContext) -> list[SourceDocument]:
    name = "standard input"
    if sys.stdin is None or sys.stdin.isatty():
        raise UnreadableError(name, "nothing is piped in. Pipe some text in, or name a file.")
    blocks = iter(partial(sys.stdin.buffer.read, BLOCK_SIZE), b"")
    file = SourceFile(name, 0, partial(context.read_stream, name, blocks))
    return _read_source_file(file, context)


def _read_source_file(file: SourceFile, context: LoadContext) -> list[SourceDocument]:
    extracts = _read_file(file, lambda _: None, context)
    is_archive = get_suffix(file.name) == ".zip"
    if len(extracts) == 1 and not is_archive:
        return build_documents(extracts[0], context)
    return select_documents(file.name, extracts, context, is_archive=is_archive)


def _make_source_file(path: Path, name: str, context: LoadContext) -> SourceFile:
    size = path.stat().st_size if os.path.isfile(path) else 0  # noqa: PTH113

    def load() -> bytes:
        context.report_progress("Reading", path.name, 0, size or None)
        try:
            with path.open("rb") as file:  # the size of a pipe is unknown
                blocks = iter(partial(file.read, BLOCK_SIZE), b"")
                return file.read() if size else context.read_stream(name, blocks)
        except OSError as error:
            raise UnreadableError(name, _describe_open_error(error)) from error

    return SourceFile(name, size, load, path if size else None)


def _walk_directory(
    directory: Path, root: Path, visited: set[Path], context: LoadContext
) -> Iterator[Path]:
    """Yield the regular files under `directory` recursively, sorted by name."""

    def skip(path: Path, cause: str) -> None:
        context.skip(str(path.relative_to(root)), cause)

    context.report_progress("Listing", directory.name)
    visited.add(directory.resolve())
    try:
        paths = sorted(directory.iterdir())
    except OSError as error:
        raise UnreadableError(str(directory), _describe_open_error(error)) from error
    for path in paths:
        try:
            if is_hidden(path.name):
                skip(path, "hidden.")
            elif not path.is_dir():
                if stat.S_ISREG(path.stat().st_mode):
                    yield path
                else:
                    skip(path, "not a regular file.")
            elif path.resolve() in visited or root.resolve().is_relative_to(path.resolve()):
                skip(path, "a link that loops back to a folder which is read already.")
            else:
                yield from _walk_directory(path, root, visited, context)
        except OSError as error:
            skip(path, _describe_open_error(error))
        except UnreadableError:
            skip(path, "this folder cannot be opened.")


def _read_file(
    file: SourceFile, read_sibling: SiblingReader, context: LoadContext, depth: int = 0
) -> list[Extract]:
    """Return the contents of `file`, which may be an archive at nesting level `depth`."""
    name, suffix = file.name, get_suffix(file.name)
    require_supported(name)
    if suffix == ".zip" and file.path:  # opened by path, so that media members are never read
        return _read_zip(name, file.path, context, depth + 1)
    context.check_size_limit(name, file.size)
    data = file.load()
    if suffix != ".zip" and suffix not in COMPRESSION_MODULES:
        context.reserve_bytes(name, len(data))
        return extract_file(name, data, read_sibling, context)
    if depth == MAX_ARCHIVE_DEPTH:
        raise UnreadableError(
            name, f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep here. Unpack them first."
        )
    if suffix == ".zip":
        context.reserve_bytes(name, len(data))
        return _read_zip(name, io.BytesIO(data), context, depth + 1)
    load = partial(context.read_stream, name, _decompress_file(name, data))
    return _read_file(SourceFile(name[: -len(suffix)], 0, load), read_sibling, context, depth + 1)


def _read_files(
    name: str, files: Sequence[SourceFile], context: LoadContext, depth: int = 0
) -> list[Extract]:
    """Return the contents of the directory or archive `name`, skipping unreadable files."""
    files = _group_bundles(name, files)
    if media_names := [file.name for file in files if get_suffix(file.name) in MEDIA_SUFFIXES]:
        more = f" and {len(media_names) - 1:,} more" if media_names[1:] else ""
        context.skip(media_names[0] + more, "pictures, sound and video are not text.")
    files = [file for file in files if get_suffix(file.name) not in MEDIA_SUFFIXES]
    sizes = (
        file.size for file in files if is_supported(file.name) and get_suffix(file.name) != ".zip"
    )
    context.check_size_limit(name, sum(sizes))
    files_by_name = {file.name: file for file in files}

    @cache
    def read_json(path: str) -> object:
        with suppress(KeyError, IndexError, UnreadableError):
            return parse_json(path, decode_text(path, files_by_name[path].load()).text, context)[0]
        return None

    def read_sibling(file: SourceFile, path: str) -> object:
        return read_json(posixpath.normpath(posixpath.join(posixpath.dirname(file.name), path)))

    extracts = []
    for index, file in enumerate(files):
        context.report_progress("Reading", file.name, index, len(files))
        try:
            extracts += _read_file(file, partial(read_sibling, file), context, depth)
        except UnreadableError as error:
            context.skipped.append(str(error))
    return extracts


def _decompress_file(name: str, data: bytes) -> Iterator[bytes]:
    try:
        with import_module(COMPRESSION_MODULES[get_suffix(name)]).open(io.BytesIO(data)) as file:
            yield from iter(partial(file.read, BLOCK_SIZE), b"")
    except ARCHIVE_ERRORS as error:
        raise UnreadableError(name, _DAMAGED_MESSAGE) from error


def _read_zip(
    name: str, source: Path | io.BytesIO, context: LoadContext, depth: int
) -> list[Extract]:
    try:
        archive = zipfile.ZipFile(source)
    except PermissionError as error:
        raise UnreadableError(name, _describe_open_error(error)) from error
    except ARCHIVE_ERRORS as error:
        raise UnreadableError(name, _DAMAGED_MESSAGE) from error

    def load(member: zipfile.ZipInfo) -> bytes:
        return context.read_stream(name, _read_zip_member(archive, member))

    files = []
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        if any(map(is_hidden, PurePosixPath(member.filename).parts)):
            context.skip(member.filename, "hidden.")
        elif not member.is_dir():
            files.append(SourceFile(member.filename, member.file_size, partial(load, member)))
    with archive:
        return _read_files(name, files, context, depth)


def _describe_open_error(error: OSError) -> str:
    return f"this cannot be opened ({error.strerror}). Check its permissions, or where it links to."


def _read_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with archive.open(member) as file:
            yield from iter(partial(file.read, BLOCK_SIZE), b"")
    except ARCHIVE_ERRORS as error:
        raise UnreadableError(member.filename, _DAMAGED_MESSAGE) from error
    except RuntimeError as error:
        raise UnreadableError(member.filename, "this needs a password. Unpack it first.") from error


def _group_bundles(name: str, files: Sequence[SourceFile]) -> list[SourceFile]:
    """Replace the files of each bundle in the directory or archive `name` with one file.

    A bundle is a directory that holds one document, as Apple Books and Pages store them.
    """
    container_paths = (
        file.name for file in files if f"/{file.name}".endswith(f"/{EPUB_CONTAINER}")
    )
    epub_directories = {path.removesuffix(EPUB_CONTAINER) for path in container_paths}
    groups: dict[str, list[SourceFile]] = {}
    for file in files:
        directories = accumulate((f"{part}/" for part in file.name.split("/")[:-1]), initial="")
        bundles = (
            directory
            for directory in directories
            if directory in epub_directories or get_suffix(directory) in BUNDLE_SUFFIXES
        )
        groups.setdefault(next(bundles, file.name), []).append(file)
    return [
        _build_epub_file(key or name, key, group)
        if key in epub_directories
        else replace(group[-1], name=key.rstrip("/"))
        for key, group in groups.items()
    ]


def _build_epub_file(name: str, directory: str, files: Sequence[SourceFile]) -> SourceFile:
    members = [file for file in files if is_supported(file.name)]
    title = f"{name.rstrip('/').removesuffix('.epub')}.epub"
    size = sum(member.size for member in members)
    return SourceFile(title, size, partial(_pack_zip_archive, directory, members))


def _pack_zip_archive(directory: str, members: Sequence[SourceFile]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in members:
            archive.writestr(
                strip_control_characters(member.name.removeprefix(directory)), member.load()
            )
    return buffer.getvalue()
