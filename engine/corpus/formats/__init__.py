"""Select the reader for a document format. Readers are imported on first use."""

import re

from engine.corpus.context import LoadContext
from engine.corpus.documents import Block, Text
from engine.corpus.formats.suffixes import SOURCE_CODE_SUFFIXES, get_suffix
from engine.layout import Layout

# The separator line of RFC 4155, or Thunderbird's bare "From ", above a header field.
MBOX_SEPARATOR = rb"From (?:\S+ .*\d\d:\d\d.*|(?:MAILER-DAEMON|\S+@\S+)?\r?)\n(?=[\w-]+:)"

# What mail programs call the mailboxes and labels of spam, deleted mail and drafts.
DISCARDED_MAILBOX_NAME = (
    r"(?i:Spam|Junk(?: E-?mail)?|Trash|Bin|Deleted (?:Items|Messages)|Drafts?|Papierkorb|Entwürfe"
    r"|Corbeille|Brouillons|Papelera|Borradores|Lixeira|Rascunhos|Cestino|Bozze"
    r"|Спам|Корзина|Черновики)"
)

# Signatures take precedence: standard input has no suffix, and a suffix may be wrong.
_BINARY_SIGNATURES = {
    ".pdf": re.compile(rb"%PDF-\d"),
    ".rtf": re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf"),
    ".mbox": re.compile(rb"(?:\xef\xbb\xbf)?\s*" + MBOX_SEPARATOR),
    ".eml": re.compile(
        rb"(?i)(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+){1,80}?(?:Message-ID|MIME-Version):"
    ),
}
_TEXT_SIGNATURES = {
    ".html": re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)", re.IGNORECASE),
    ".vtt": re.compile(r"\s*WEBVTT"),
    ".srt": re.compile(r"\s*\d+ *\n\d+:\d\d:\d\d,\d+ --> "),
}


def is_mail(name: str, data: bytes) -> bool:
    return _detect_format(name, data, _BINARY_SIGNATURES) in (".mbox", ".eml")


def read_binary_format(name: str, data: bytes, context: LoadContext) -> Text | list[Block] | None:
    """Read a format that defines its own encoding. Return None for any other format."""
    match _detect_format(name, data, _BINARY_SIGNATURES):
        case ".pdf":
            from engine.corpus.formats.pdf import read_pdf

            return Text(read_pdf(name, data, context))
        case ".mbox" | ".eml" if not context.options.raw:
            from engine.corpus.formats.mail import read_mail

            return Text(read_mail(name, data, context), Layout.PROSE)
        case ".epub":
            from engine.corpus.formats.epub import read_epub as read_blocks
        case ".docx" | ".docm" | ".dotx":
            from engine.corpus.formats.word import read_docx as read_blocks
        case ".odt" | ".fodt":
            from engine.corpus.formats.opendocument import read_odt as read_blocks
        case ".rtf" if _BINARY_SIGNATURES[".rtf"].match(data) and not context.options.raw:
            from engine.corpus.formats.rtf import read_rtf as read_blocks
        case _:
            return None
    return read_blocks(name, data, context)


def read_text_format(name: str, text: str, context: LoadContext) -> Text | list[Block]:
    """Strip the markup from the decoded `text`, if its format has any."""
    log, is_code = context.open_log(name), get_suffix(name) in SOURCE_CODE_SUFFIXES
    if context.options.raw or is_code:
        return Text(text, Layout.LINES, is_indivisible=is_code)
    match suffix := _detect_format(name, text, _TEXT_SIGNATURES):
        case ".html" | ".htm" | ".xhtml":
            from engine.corpus.formats.html import read_html

            return read_html(text, log)
        case ".md" | ".markdown":
            from engine.corpus.formats.markdown import read_markdown

            return read_markdown(text, log)
        case ".srt" | ".vtt" | ".sbv":
            from engine.corpus.formats.subtitles import read_subtitles

            return Text(read_subtitles(text, suffix[1:], log), Layout.LINES)
        case ".lrc":
            from engine.corpus.formats.subtitles import read_lyrics

            return Text(read_lyrics(text, log), Layout.LINES)
    return Text(text)


def _detect_format[T: (str, bytes)](
    name: str, content: T, signatures: dict[str, re.Pattern[T]]
) -> str:
    """Return the suffix of the first of `signatures` that `content` has, or else that of `name`."""
    suffixes = (suffix for suffix, signature in signatures.items() if signature.match(content))
    return next(suffixes, get_suffix(name))
