"""Reading and saving a user's text file. Unedited lines are written back byte for byte."""

import os
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from engine.corpus.formats.decoding import decode_text
from engine.errors import UserError
from engine.files import open_atomic_path, write_atomically
from engine.sanitize import strip_control_characters
from engine.store.line_matching import match_lines

_MAX_FILE_BYTES = 5_000_000
_BYTE_ORDER_MARK = "\ufeff"
_DOCUMENT_SIGNATURES = (b"PK\x03\x04", b"%PDF", b"{\\rtf")  # Word and EPUB, PDF, RTF


class _Line(NamedTuple):
    body: str
    ending: str


@dataclass(frozen=True)
class Manuscript:
    path: Path
    data: bytes = b""  # the file's contents at the last read or write
    encoding: str = "utf-8"

    @cached_property
    def text(self) -> str:
        """The text for the editor: with LF line endings, and without control characters."""
        return "\n".join(strip_control_characters(line.body) for line in self._split_lines())

    @property
    def is_modified_on_disk(self) -> bool:
        """Whether another program has modified the file since `data` was read or written."""
        return self.path.exists() and self.path.read_bytes() != self.data

    def _split_lines(self) -> list[_Line]:
        """Decode `data` into lines. The last line has no ending, and may be empty."""
        text = self.data.decode(self.encoding).removeprefix(_BYTE_ORDER_MARK)
        pairs = zip(text.splitlines(), text.splitlines(keepends=True), strict=True)
        lines = [_Line(body, line[len(body) :]) for body, line in pairs]
        return lines if lines and not lines[-1].ending else [*lines, _Line("", "")]

    def save(self, text: str) -> Manuscript:
        """Write `text` to `path`, and return the manuscript with the new `data`."""
        data = self._encode_text(text)
        if self.path.exists() and not os.access(self.path, os.W_OK):  # a rename would succeed
            raise UserError(f"{self.path.name} is read-only. Save it under another name.")
        overwrite_file(self.path, data)
        return Manuscript(self.path, data, self.encoding)

    def convert_for(self, text: str) -> Manuscript:
        """Return this manuscript, transcoded to UTF-8 if its encoding cannot represent `text`."""
        try:
            text.encode(self.encoding)
        except UnicodeEncodeError:
            return Manuscript(self.path, self.data.decode(self.encoding).encode())
        return self

    def _encode_text(self, text: str) -> bytes:
        *lines, last = _merge_lines(self._split_lines(), text.split("\n"))
        has_mark = self.data.decode(self.encoding).startswith(_BYTE_ORDER_MARK)
        byte_order_mark = _BYTE_ORDER_MARK if has_mark else ""
        content = byte_order_mark + "".join(line.body + line.ending for line in lines) + last.body
        try:
            return content.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise UserError(
                f"{self.path.name} is in {self.encoding}, which has no {content[error.start]!r}. "
                "Take that out, or save it under another name."
            ) from None


def _merge_lines(old: list[_Line], edited: list[str]) -> list[_Line]:
    """Return the `edited` lines with endings. Those that are unchanged in `old` keep every byte."""
    endings = Counter(line.ending for line in old if line.ending in ("\r\n", "\n", "\r"))
    default_ending = max(endings, key=endings.__getitem__, default="\n")
    sanitized = [strip_control_characters(line.body) for line in old]
    matches = match_lines(sanitized, edited)
    lines: list[_Line] = []
    for index, body in enumerate(edited):
        ending = default_ending
        if (old_index := matches.get(index)) is not None:
            ending = old[old_index].ending or default_ending
            body = old[old_index].body if body == sanitized[old_index] else body
        if lines and (lines[-1].ending, body, ending) == ("\r", "", "\n"):
            ending = "\r"  # or the two endings would be read as one CRLF
        lines.append(_Line(body, ending))
    return lines


def serialize_manuscript(manuscript: Manuscript) -> bytes:
    """Return the metadata from which `deserialize_manuscript` rebuilds `manuscript`."""
    path = os.fsencode(manuscript.path.absolute())
    return msgspec.msgpack.encode((path, manuscript.data, manuscript.encoding))


def deserialize_manuscript(metadata: bytes) -> Manuscript | None:
    """Return None if `metadata` is empty or corrupt."""
    with suppress(msgspec.MsgspecError, LookupError, ValueError):
        path, data, encoding = msgspec.msgpack.decode(metadata, type=tuple[bytes, bytes, str])
        data.decode(encoding)
        return Manuscript(Path(os.fsdecode(path)), data, encoding)
    return None


def prepare_destination(path: Path, text: str, source: Manuscript | None) -> Manuscript:
    """Return the manuscript through which `text`, edited from `source`, is saved as `path`.

    An existing text file keeps its own encoding and line ends. Any other gets those of `source`.
    """
    with suppress(UserError, OSError):
        existing = read_manuscript(path)
        if source and existing.data == source.data:  # its encoding is known, not detected
            return replace(source, path=path)
        return existing
    return replace(source, path=path).convert_for(text) if source else Manuscript(path)


def read_manuscript(path: Path) -> Manuscript:
    """Read `path` and detect its encoding. Raise UserError unless it round-trips unchanged."""
    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
        raise UserError(f"The editor opens a text file of up to {_MAX_FILE_BYTES / 1e6:.1f} MB.")
    data = path.read_bytes()
    if data.startswith(_DOCUMENT_SIGNATURES):
        raise UserError(f"{path.name} is not plain text. Save a copy as .txt, and open that.")
    detected = decode_text(path.name, data, None if data else "utf-8").encoding.lower()
    # These codecs preserve the byte-order mark, and let an ASCII file accept any character.
    order = "le" if data.startswith(b"\xff\xfe") else "be"
    names = {"ascii": "utf-8", "utf-8-sig": "utf-8"} | {
        name: f"{name}-{order}" for name in ("utf-16", "utf-32")
    }
    encoding = names.get(detected, detected)
    if data.decode(encoding).encode(encoding) != data:
        raise UserError(f"{path.name} could not be saved back unchanged. Save it as UTF-8 first.")
    return Manuscript(path, data, encoding)


def overwrite_file(path: Path, data: bytes) -> None:
    """Write `data` to `path`, or to its target if it is a symlink.

    The write is an atomic rename unless that would break a hard link, or the process may not
    create a file with the same owner in that directory. A failed write leaves the old contents.
    """
    path = path.resolve()
    if not path.exists():
        write_atomically(path, data, private=False)
        return
    if path.stat().st_nlink == 1:
        with suppress(PermissionError):
            _replace_with_metadata(path, data)
            return
    previous_data = path.read_bytes()
    try:
        _write_to_existing_inode(path, data)
    except OSError as error:
        with suppress(OSError):
            _write_to_existing_inode(path, previous_data)  # its blocks are still allocated
        raise OSError(error.errno, error.strerror, str(path)) from error


def _replace_with_metadata(path: Path, data: bytes) -> None:
    original = path.stat()
    with open_atomic_path(path) as temporary_path:
        temporary_path.write_bytes(data)
        created = temporary_path.stat()
        if (created.st_uid, created.st_gid) != (original.st_uid, original.st_gid):
            shutil.chown(temporary_path, original.st_uid, original.st_gid)
        shutil.copystat(path, temporary_path)  # the mode, and on Linux ACLs and extended attributes
        os.utime(temporary_path)


def _write_to_existing_inode(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
