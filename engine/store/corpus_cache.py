"""The cache of cleaned corpora, for resuming and the copy check.

Each corpus has a directory of mode 0700, named by its digest. It holds the text, and one reference
file for each model that was trained on it. A corpus is deleted once no model uses it.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from engine.corpus import SPLIT_NAMES, Corpus, Document, encode_utf8_blocks, replace_documents
from engine.errors import UserError
from engine.files import (
    get_cache_directory,
    get_library_directory,
    open_atomic_path,
    write_atomically,
)
from engine.layout import Layout
from engine.sanitize import sanitize_label
from engine.store.locks import hash_path, is_locked
from engine.store.model_file import SUFFIX, read_card

_DIGEST_PATTERN = re.compile(r"[0-9a-f]{64}")

# One line of JSON, then every split of every document in UTF-8. The line gives their lengths in
# characters.
_HEADER_ERRORS = (OSError, ValueError, LookupError, TypeError)
_CORPUS_FILE_NAME = "corpus"
_REFERENCE_SUFFIX = ".model"  # such a file holds a model's device id and path


@dataclass(frozen=True)
class CachedCorpus:
    digest: str
    name: str
    size_bytes: int
    model_paths: tuple[Path, ...]  # the models that use it


def store_corpus(corpus: Corpus, model_path: Path) -> None:
    """Cache `corpus` for the model at `model_path`. Raise OSError if it cannot be written."""
    directory = _get_corpus_directory(corpus.digest)
    if directory is None:
        raise UserError("This model's record of its corpus is damaged. Give its sources again.")
    directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    directory.mkdir(mode=0o700, exist_ok=True)
    _write_reference(directory, model_path)
    header = {
        "name": corpus.name,
        "voices": corpus.voices,
        "layout": corpus.layout,
        "raw": corpus.raw,
        "built_in": corpus.built_in,
        "personal": corpus.personal,
        "documents": [
            [
                document.title,
                document.voice,
                [len(document.get_split_text(split_name)) for split_name in SPLIT_NAMES],
            ]
            for document in corpus.documents
        ],
    }
    with (
        open_atomic_path(directory / _CORPUS_FILE_NAME) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        file.write(json.dumps(header).encode() + b"\n")
        for document in corpus.documents:
            for split_name in SPLIT_NAMES:
                file.writelines(encode_utf8_blocks(document.get_split_text(split_name)))


def register_model_reference(model_path: Path) -> None:
    """Record that the moved or copied model at `model_path` uses its cached corpus."""
    directory = _get_corpus_directory(_read_corpus_digest(model_path) or "")
    with suppress(OSError):
        if directory and _has_references(directory):
            _write_reference(directory, model_path)


def load_cached_corpus(digest: str) -> Corpus | None:
    """Return the corpus with `digest`, or None if it is absent or damaged."""
    directory = _get_corpus_directory(digest)
    if directory is None:
        return None
    try:
        with (directory / _CORPUS_FILE_NAME).open(
            encoding="utf-8", errors="surrogatepass", newline="\n"
        ) as file:
            header = json.loads(file.readline())
            documents = [
                Document(title, voice, *map(file.read, lengths))
                for title, voice, lengths in header.pop("documents")
            ]
        header |= {"voices": tuple(header["voices"]), "layout": Layout(header["layout"])}
        corpus = replace_documents(
            Corpus(**header, documents=(), digest="", held_out_digest=""), documents
        )
    except OSError, ValueError, TypeError, KeyError, AttributeError:
        return None
    return corpus if corpus.digest == digest else None


def read_cached_voices(digest: str) -> tuple[str, ...]:
    """Return the voices of the corpus with `digest`; none if it is absent or damaged."""
    directory = _get_corpus_directory(digest)
    with suppress(*_HEADER_ERRORS):
        return tuple(_read_corpus_header(directory)["voices"]) if directory else ()
    return ()


def list_cached_corpora() -> list[CachedCorpus]:
    """Delete the unused corpora, and return the others sorted by name."""
    delete_unused_corpora()
    library_paths, corpora = _group_library_by_digest(), []
    for directory in _list_corpus_directories():
        digest = directory.name
        with suppress(OSError):  # another process has just deleted the directory
            size_bytes = sum(file.stat().st_size for file in directory.rglob("*"))
            paths = [*library_paths.get(digest, ()), *_find_referencing_models(directory)]
            name = _read_corpus_name(directory)
            corpora.append(CachedCorpus(digest, name, size_bytes, tuple(dict.fromkeys(paths))))
    return sorted(corpora, key=lambda corpus: corpus.name)


def delete_cached_corpus(digest: str) -> None:
    directory = _get_corpus_directory(digest)
    try:
        if directory and directory.exists():
            shutil.rmtree(directory)
    except OSError as error:
        raise UserError(f"{directory} cannot be deleted: {error.strerror}.") from error


def delete_unused_corpora() -> None:
    """Delete each corpus that no model uses any more.

    A directory written by release 0.1 has no references. Any model may use it, so it is retained.
    """
    get_library_paths = cache(_group_library_by_digest)  # lazy, because it reads every header
    for directory in _list_corpus_directories():
        with suppress(OSError, UserError):
            if (
                _has_references(directory)
                and not any(_find_referencing_models(directory))
                and directory.name not in get_library_paths()
            ):
                delete_cached_corpus(directory.name)


def _write_reference(directory: Path, model_path: Path) -> None:
    reference_path = directory / f"{hash_path(model_path)}{_REFERENCE_SUFFIX}"
    if not reference_path.exists():
        resolved_path = model_path.resolve()
        content = b"%d %s" % (_get_device_id(resolved_path), os.fsencode(resolved_path))
        write_atomically(reference_path, content)


def _has_references(directory: Path) -> bool:
    return any(directory.glob(f"*{_REFERENCE_SUFFIX}"))


def _find_referencing_models(directory: Path) -> Iterator[Path]:
    """Yield the referenced models that may still use the corpus in `directory`."""
    for reference_path in directory.glob(f"*{_REFERENCE_SUFFIX}"):
        device_id, _, path_text = os.fsdecode(reference_path.read_bytes()).partition(" ")
        model_path = Path(path_text)
        if model_path.exists():  # None: a file that is unreadable now may be readable later
            may_use_corpus = _read_corpus_digest(model_path) in (directory.name, None)
        else:  # another device id means that the model's drive is unmounted
            may_use_corpus = str(_get_device_id(model_path)) != device_id
        if may_use_corpus or is_locked(model_path):  # locked: a new run has not saved yet
            yield model_path


def _get_device_id(path: Path) -> int:
    """Return `st_dev` of the nearest existing parent of `path`, or -1 if there is none."""
    return next((parent.stat().st_dev for parent in path.parents if parent.exists()), -1)


def _group_library_by_digest() -> dict[str | None, list[Path]]:
    paths_by_digest: dict[str | None, list[Path]] = {}
    for path in get_library_directory().glob(f"*{SUFFIX}"):
        paths_by_digest.setdefault(_read_corpus_digest(path), []).append(path.resolve())
    return paths_by_digest


def _read_corpus_digest(model_path: Path) -> str | None:
    with suppress(UserError):
        return read_card(model_path).corpus_digest
    return None


def _read_corpus_header(directory: Path) -> dict[str, Any]:
    with (directory / _CORPUS_FILE_NAME).open("rb") as file:
        return dict(json.loads(file.readline()))


def _read_corpus_name(directory: Path) -> str:
    with suppress(*_HEADER_ERRORS):
        return sanitize_label(_read_corpus_header(directory)["name"])
    return "a damaged text"


def _list_corpus_directories() -> list[Path]:
    paths = (get_cache_directory() / "corpora").glob("*")
    return [path for path in paths if _DIGEST_PATTERN.fullmatch(path.name)]


def _get_corpus_directory(digest: str) -> Path | None:
    """Return None for a malformed `digest`, which an untrusted file could use to name any path."""
    return get_cache_directory() / "corpora" / digest if _DIGEST_PATTERN.fullmatch(digest) else None
