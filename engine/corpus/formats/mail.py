"""Extract the message bodies of .eml and .mbox files, without quotes and signatures."""

import email
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message

from engine.corpus.context import LoadContext, UnreadableError
from engine.corpus.documents import join_blocks
from engine.corpus.formats import DISCARDED_MAILBOX_NAME, MBOX_SEPARATOR
from engine.corpus.formats.containers import wrap_parser_errors
from engine.corpus.formats.decoding import decode_file
from engine.corpus.formats.replies import remove_quotes_and_signatures
from engine.corpus.removals import RemovalReason
from engine.sanitize import normalize_newlines

_MBOX_SEPARATOR = re.compile(b"^" + MBOX_SEPARATOR, re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_FLOWED_END = re.compile(r"^(?!>|-- $)(.*) \n(?=[^>\n])", re.MULTILINE)  # RFC 3676
_HTML_QUOTE_SELECTOR = (
    "blockquote[type=cite], .gmail_quote, .gmail_signature, .moz-cite-prefix, .moz-signature, "
    ".yahoo_quoted, .protonmail_quote"
)
# Mail programs write these supersets under the narrower label, as browsers assume.
_CHARSET_SUPERSETS = {"iso-8859-1": "cp1252", "iso-8859-9": "cp1254", "gb2312": "gb18030"}
# A header whose value matches marks a message as spam, deleted or unsent.
_DISCARD_MARKS = {
    "X-Gmail-Labels": rf"(?:.*,)? *{DISCARDED_MAILBOX_NAME}(?:,.*)?",
    **dict.fromkeys(("X-Keywords", "X-Mozilla-Keys"), r"(?:.*[ ,])?\$?Junk(?:[ ,].*)?"),
    "X-Mozilla-Status": r"\w{3}[89a-f]",  # 0x0008, Expunged
    "X-Mozilla-Status2": r"\w\w[2367abef]\w{5}",  # 0x00200000, IMAPDeleted
    "X-Mozilla-Draft-Info": r".+",
    "X-Status": r"[A-Z]*[DT][A-Z]*",  # deleted, or a draft
    **dict.fromkeys(("X-Spam-Flag", "X-Spam-Status"), r"YES\b.*"),
    "X-Unsent": r"1",
}
_REPLY_MARKS = {"In-Reply-To": r".+", "Subject": r"(?:\[.*\] )?(?:Re|Aw|Sv|Fwd?):.*"}


def read_mail(name: str, data: bytes, context: LoadContext) -> str:
    data = b"\n".join(data.removeprefix(BOM_UTF8).lstrip().splitlines())  # with any line ends
    if not _MBOX_SEPARATOR.match(data):
        return _read_message(name, data, context)
    bodies, sources = [], _MBOX_SEPARATOR.split(data)[1:]
    for number, source in enumerate(sources, 1):
        context.report_progress("Reading", name, number, len(sources))
        message_name = f"{name}, message {number}"
        try:
            bodies.append(_read_message(message_name, _ESCAPED_FROM.sub(b"", source), context))
        except UnreadableError as error:
            context.skipped.append(str(error))
    return "".join(bodies)


def _read_message(name: str, source: bytes, context: LoadContext) -> str:
    with wrap_parser_errors(name, "mail"):
        message = email.message_from_bytes(source)
        parts = list(_find_body_parts(message))
    body = "\n\n".join(_decode_part(name, part, context) for part in parts)
    log = context.open_log(name)
    if _has_header(message, _DISCARD_MARKS):
        log.record(RemovalReason.DISCARDED_MAIL, body)
        return ""
    return remove_quotes_and_signatures(body, _has_header(message, _REPLY_MARKS), log) + "\n\n"


def _has_header(message: Message, patterns: dict[str, str]) -> bool:
    """Return True if a header of `message` matches the pattern for its name in `patterns`."""
    present_headers = {*map(str.lower, message.keys())}
    for header in [header for header in patterns if header.lower() in present_headers]:
        value = " ".join(str(message[header]).split())
        with suppress(MessageError, LookupError, ValueError):  # a malformed encoded word
            value = str(make_header(decode_header(value)))
        if re.fullmatch(patterns[header], value, re.IGNORECASE):
            return True
    return False


def _find_body_parts(part: Message) -> Iterator[Message]:
    """Yield the MIME parts that form the body. Of alternatives, yield the first with text."""
    content_type = part.get_content_type()
    if part.get_content_disposition() == "attachment":
        return
    if content_type in ("text/plain", "text/html") and str(part.get_payload()).strip():
        yield part
    elif content_type.startswith("multipart/") and part.is_multipart():
        parts_by_child = (
            list(_find_body_parts(child))
            for child in part.get_payload()
            if isinstance(child, Message)
        )
        for parts in filter(None, parts_by_child):
            yield from parts
            if content_type in ("multipart/alternative", "multipart/related"):
                return


def _decode_part(name: str, part: Message, context: LoadContext) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    charset = part.get_content_charset("ascii")
    try:
        text = normalize_newlines(data.decode(_CHARSET_SUPERSETS.get(charset, charset)))
    except LookupError, ValueError:  # the declared charset is missing or wrong
        text = decode_file(name, data, context, context.options.encoding)
    if part.get_content_subtype() == "html":
        from engine.corpus.formats.html import read_html

        selectors = {RemovalReason.QUOTED_MAIL: _HTML_QUOTE_SELECTOR}
        return join_blocks(read_html(text, context.open_log(name), excluded_selectors=selectors))
    if str(part.get_param("format")).lower() == "flowed":
        separator = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return _FLOWED_END.sub(rf"\1{separator}", text)
    return text
