"""Normalize the characters of a text."""

import re
import unicodedata

from engine.corpus.context import UnreadableError
from engine.corpus.text import count_non_ascii, sample_text
from engine.sanitize import strip_control_characters

_CHARACTER_REPLACEMENTS = {
    **dict.fromkeys("\v\f\x85\u2028\u2029", "\n"),
    **dict.fromkeys("\xa0\u202f", " "),
    # Soft hyphens, zero-width spaces, byte-order marks, and bidirectional controls.
    **dict.fromkeys("\xad\u200b\ufeff\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", ""),
}
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f][^\x00-\x7f]+")  # mojibake always has one
_SAMPLED_RUN_COUNT = 1000
_SAMPLE_LENGTH = 8000  # characters
_MAX_MOJIBAKE_RATE = 0.03  # suspect sequences per character, after repair


def normalize_text(text: str) -> str:
    """Repair mojibake, remove invisible characters and trailing spaces, and normalize to NFC."""
    if not text.isascii() and (runs := _NON_ASCII_RUN.findall(text)):
        from ftfy import fix_encoding
        from ftfy.badness import is_bad

        # ftfy reads 2 MB per second, so a sample decides whether it reads all of `text`.
        if is_bad("a".join(["", *runs[:: len(runs) // _SAMPLED_RUN_COUNT + 1], ""])):
            # Correct text can look like mojibake: "Ã»" in "«IRMÃ»" is also UTF-8 for "û". Repair
            # within a line only if most non-ASCII characters of `text` are in such runs.
            is_widespread = 2 * sum(map(len, runs)) > count_non_ascii(text)
            text = "\n".join(
                fix_encoding(line, decode_inconsistent_utf8=is_widespread)
                for line in text.split("\n")
            )
    for character, replacement in _CHARACTER_REPLACEMENTS.items():
        text = text.replace(character, replacement)
    return strip_trailing_spaces(unicodedata.normalize("NFC", strip_control_characters(text)))


def require_repairable(name: str, text: str) -> None:
    """Raise `UnreadableError` if `text` is mojibake throughout, even after `normalize_text`."""
    if _NON_ASCII_RUN.search(sample := sample_text(text, _SAMPLE_LENGTH)):
        from ftfy.badness import badness
        from ftfy.chardata import UTF8_DETECTOR_RE

        sample = normalize_text(sample)
        # Formulas and emoticons have a high badness too, but they do not resemble UTF-8.
        suspect_count = min(badness(sample), len(UTF8_DETECTOR_RE.findall(sample)))
        if suspect_count + sample.count("\ufffd") > max(10, _MAX_MOJIBAKE_RATE * len(sample)):
            raise UnreadableError(
                name,
                "this text is garbled beyond repair: it was once read in the wrong encoding and "
                "saved so. Export it again from its source, as UTF-8.",
            )


def strip_trailing_spaces(text: str) -> str:
    return "\n".join(map(str.rstrip, text.split("\n")))
