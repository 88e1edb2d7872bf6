"""Interpret a paste: either text, or the paths of files that were dragged into the terminal."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine.corpus.context import LoadContext, UnreadableError
from engine.corpus.documents import SourceDocument, Text
from engine.corpus.extraction import Extract, build_documents, read_table
from engine.corpus.types import Source, TextSource
from engine.sanitize import normalize_newlines, sanitize_label

_MAX_PATH_LIST_LENGTH = 20_000  # characters
# On Windows a backslash escapes nothing, and PowerShell doubles an apostrophe within its quotes.
_WINDOWS_WORD = re.compile(r"""'((?:[^']|'')+)'|"([^"]+)"|(\S+)""")


def parse_pasted_sources(text: str) -> tuple[Source, ...]:
    """Return the existing paths that `text` lists, in any quoting, or else `text` as a source."""
    if len(text) <= _MAX_PATH_LIST_LENGTH:
        with suppress(ValueError, OSError):  # an unclosed quote, or a remote file URL
            for paths in parse_path_candidates(text.strip()):
                # Terminals paste absolute paths, so a word that matches a relative path is text.
                if paths and all(
                    Path(path).is_absolute() and os.path.lexists(path) for path in paths
                ):
                    return paths
    return (TextSource(text),)


def parse_path_candidates(text: str) -> Iterator[tuple[str, ...]]:
    """Yield the paths in `text` parsed in two ways: one per line, then as shell words."""
    yield tuple(map(_convert_file_url, text.splitlines()))
    text = text.removeprefix("& ")  # PowerShell's call operator
    if os.name == "nt":
        words = [
            single_quoted.replace("''", "'") or double_quoted or bare
            for single_quoted, double_quoted, bare in _WINDOWS_WORD.findall(text)
        ]
    else:
        words = shlex.split(text)
    yield tuple(map(_convert_file_url, words))


def read_pasted(pasted: TextSource, context: LoadContext) -> list[SourceDocument]:
    context.reserve_bytes(pasted.name, len(pasted.text))
    if not pasted.text.strip():
        raise UnreadableError(pasted.name, "there is nothing but white space. Paste some text.")
    name, text = sanitize_label(pasted.name), normalize_newlines(pasted.text)
    content = read_table(name, text, "", lambda _: None, context) or Text(text)
    return build_documents(Extract(name, name, content), context)


def _convert_file_url(word: str) -> str:
    if not word.startswith("file://"):
        return word
    from urllib.request import url2pathname  # slow to import

    return url2pathname(word, require_scheme=True)
