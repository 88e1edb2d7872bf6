"""Detect the encoding of bytes, and decode them."""

from pathlib import PurePath
from typing import NamedTuple

from engine.corpus.context import BLOCK_SIZE, LoadContext, UnreadableError
from engine.corpus.text import count_non_ascii
from engine.errors import UserError
from engine.sanitize import normalize_newlines, sanitize_label

_MIN_CONFIDENCE = 0.25  # chardet's confidence for a list of names is about 0.2
# Rare encodings that chardet confuses with Latin-1 and Windows-1252: ½ would become œ, and a list
# of Latin names would be detected as Lithuanian.
_EXCLUDED_ENCODINGS = (
    *("hp-roman8", "mac-iceland", "mac-turkish", "cp775", "cp1257"),
    *(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 15, 16)),
)
_REPAIRABLE_ENCODINGS = ("windows-1252", "iso-8859-1")  # cleaning restores UTF-8 read in these


class DecodedText(NamedTuple):
    text: str  # with line feeds for line endings, and no byte-order mark
    encoding: str
    is_uncertain: bool  # the encoding was detected with low confidence


def decode_text(name: str, data: bytes, encoding: str | None = None) -> DecodedText:
    """Decode `data`, detecting the encoding if `encoding` is None. `name` labels the errors."""
    encoding, confidence = (encoding, 1.0) if encoding else _detect_encoding(name, data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise UserError(
            f"There is no text encoding named {encoding!r}. Try utf-8, utf-16 or cp1252."
        ) from None
    except UnicodeError as error:
        line_number = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
        raise UnreadableError(
            name,
            f"this is not valid {encoding} at line {line_number}. "
            "Fix that line, or name the right encoding with `encoding`.",
        ) from None
    is_uncertain = confidence < _MIN_CONFIDENCE and not text.isascii()
    return DecodedText(normalize_newlines(text.removeprefix("\ufeff")), encoding, is_uncertain)


def decode_file(name: str, data: bytes, context: LoadContext, encoding: str | None = None) -> str:
    """Decode `data` with `decode_text`, and record its encoding for the report."""
    if is_requested := bool(encoding):
        context.applied_options.add("encoding")
    text, encoding, is_uncertain = decode_text(name, data, encoding)
    is_repairable = encoding.lower() in _REPAIRABLE_ENCODINGS and not context.options.raw
    if not (is_requested or is_repairable) and _is_damaged_utf8(data, encoding):
        decode_text(name, data, "utf-8")  # raises, with the line of the first invalid byte
    context.encodings[encoding.lower()] += 1
    if is_uncertain:
        context.warnings.append(
            f"The encoding of {sanitize_label(PurePath(name).name)} is a guess ({encoding}). "
            "If some letters look wrong, name the right one with `encoding`."
        )
    return text


def _detect_encoding(name: str, data: bytes) -> tuple[str, float]:
    import chardet

    guess = chardet.detect(
        data,
        max_bytes=len(data) + 1,  # the default misses a late first non-ASCII byte
        encoding_era=chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME,
        exclude_encodings=_EXCLUDED_ENCODINGS,
    )
    if guess["encoding"] is None:
        raise UnreadableError(
            name, "this is a binary file, not text. If it is text, name its `encoding`."
        )
    return guess["encoding"], guess["confidence"]


def _is_damaged_utf8(data: bytes, detected_encoding: str) -> bool:
    """Return True if a few invalid bytes made chardet reject UTF-8 for `detected_encoding`."""
    if detected_encoding.lower().startswith(("utf", "ascii")):
        return False
    sample = data[:BLOCK_SIZE].decode(errors="replace")
    return count_non_ascii(sample) > 4 * sample.count("\ufffd")
