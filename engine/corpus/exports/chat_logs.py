"""Read chats that are exported as text, with a timestamp before each message."""

import re
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

from engine.corpus.cleaning.normalization import strip_trailing_spaces
from engine.corpus.context import RemovalLog, UnreadableError
from engine.corpus.documents import Turn
from engine.corpus.exports import whatsapp
from engine.corpus.exports.chat_records import DISCORD_NOTICE
from engine.corpus.exports.conversation import build_conversation
from engine.corpus.removals import RemovalReason
from engine.corpus.structure.turns import are_alternating_speakers, are_field_labels
from engine.corpus.tables.table import Table

_SAMPLE_LENGTH = 20_000  # characters
_IMESSAGE_TIME = r"[A-Z][a-z]{2} \d\d, \d{4} [ \d]?\d:\d\d:\d\d [AP]M"
_IRC_TIME = r"\[?[\d:T -]{4,19}\]?"
_MAX_PREAMBLE_LENGTH = 500  # characters


class _LogFormat(NamedTuple):
    """Regular expressions in multi-line mode."""

    message_header: str  # its only group is the speaker
    generated_text: str = "(?!)"  # within a message
    signature: str = "(?!)"  # at the start, identifies a log even if its speakers do not alternate


_LOG_FORMATS = {
    "DiscordChatExporter": _LogFormat(
        rf"^\[{whatsapp.DATETIME}\] ([^:\n]{{1,40}}?)(?: \(pinned\))?$",
        r"^(?:\{(?:Attachments|Embed|Reactions|Stickers|Forwarded Message)\}|={20,})$(?s:.*)"
        rf"|\A\s*(?:{DISCORD_NOTICE.pattern})$",
        r"\s*={20,}\nGuild: ",
    ),
    "imessage-exporter": _LogFormat(
        rf"^{_IMESSAGE_TIME}(?: \(.+\))?\n(.{{1,60}})$",
        # A threaded reply is indented here, and appears again in its own position.
        rf"^(?:Tapbacks:|Reactions:| +{_IMESSAGE_TIME})(?s:.*)|^Edited .+? later: "
        rf"|^(?:{_IMESSAGE_TIME}.*|This message responded to an earlier message\."
        r"|Sent with [\w ]{1,16}|.*(?:[Aa]ttachments|StickerCache)/.+)$",
        rf"\s*{_IMESSAGE_TIME}(?: \(.+\))?\n(?:Me|\S+@\S+|\+?\d+)$",
    ),
    "IRC": _LogFormat(
        rf"^{_IRC_TIME} <[ @+%~&]?([^<>\n]{{1,30}})> ", rf"^(?:{_IRC_TIME} +[-*=]|--- ).*"
    ),
    "a log with times and no dates": _LogFormat(r"^\[\d\d?:\d\d[^\]\n]{0,6}\] ([^:\n]{1,40}): "),
    "a copy from Telegram, Discord or Slack": _LogFormat(
        r"^(\S.{0,39}?)(?:(?:, \[| — )[^:\n]{0,24}|  \[?\d?)\d:\d\d(?::\d\d)?(?:\s?[AP]M)?\]?$"
    ),
}
_XML_PROLOG = r"(?:<\?xml[^>]*>\s*)?(?:<!--(?s:.*?)-->\s*)*+"
_CHAT_FORMS = "CSV with the columns speaker and message, or to lines like 'Name: message'"
_UNSUPPORTED_EXPORTS = {  # the app, and the forms to convert its export to
    re.compile(rf"{_XML_PROLOG}<smses\b"): ("SMS Backup & Restore", _CHAT_FORMS),
    re.compile(rf"{_XML_PROLOG}<rss\b[^>]*xmlns:wp="): ("WordPress", "Markdown files or CSV"),
    re.compile(r"\[LINE\] "): ("LINE", _CHAT_FORMS),
    re.compile(r".*(?:KakaoTalk Chats with|님과 카카오톡 대화)"): ("KakaoTalk", _CHAT_FORMS),
}


def read_chat_log(text: str, log: RemovalLog) -> Table | None:
    """Return the conversation in `text`, or None if it is not the export of a known app."""
    for signature, (app, forms) in _UNSUPPORTED_EXPORTS.items():
        if signature.match(text, 0, _SAMPLE_LENGTH):
            raise UnreadableError(
                log.source,
                f"this is an export of {app}, which cannot be read. Convert it to {forms}.",
            )
    if log_format := _detect_log_format(text):
        return build_conversation(_parse_log(strip_trailing_spaces(text), log_format, log), log)
    if whatsapp.is_whatsapp_chat(text):
        return build_conversation(whatsapp.parse_whatsapp_chat(text, log), log)
    return None


def resembles_chat_log(text: str) -> bool:
    """Return True if `text` may be a chat, and so is masked even where it is not parsed as one."""
    is_unsupported = any(
        signature.match(text, 0, _SAMPLE_LENGTH) for signature in _UNSUPPORTED_EXPORTS
    )
    return bool(is_unsupported or _detect_log_format(text) or whatsapp.resembles_chat(text))


def _detect_log_format(text: str) -> _LogFormat | None:
    head = strip_trailing_spaces(text[:_SAMPLE_LENGTH])
    for log_format in _LOG_FORMATS.values():
        preamble, *fields = re.split(log_format.message_header, head, flags=re.MULTILINE)
        names = fields[::2]
        has_speakers = are_alternating_speakers(names) and not are_field_labels(names)
        if re.match(log_format.signature, head, re.MULTILINE) or (
            has_speakers and len(preamble) <= _MAX_PREAMBLE_LENGTH
        ):
            return log_format
    return None


def _parse_log(text: str, log_format: _LogFormat, log: RemovalLog) -> Iterator[Turn]:
    generated_text = re.compile(log_format.generated_text, re.MULTILINE)
    fields = ["", *re.split(log_format.message_header, text, flags=re.MULTILINE)]
    for speaker, body in batched(fields, 2, strict=True):
        yield Turn(speaker, log.remove_matches(RemovalReason.CHAT_NOTICES, body, generated_text))
