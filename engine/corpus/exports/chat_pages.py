"""Read chats that are exported as HTML."""

from collections.abc import Iterator
from typing import NamedTuple

from engine.corpus.context import RemovalLog, UnreadableError
from engine.corpus.documents import Turn
from engine.corpus.exports.conversation import build_conversation
from engine.corpus.tables.table import ExportSchema, Table


class _PageFormat(NamedTuple):
    """A string that identifies an app's page, and CSS selectors for its parts."""

    signature: str
    message: str
    speaker: str  # within a message; absent if the previous message has the same speaker
    text: str  # within a message


_PAGE_FORMATS = {
    "Telegram": _PageFormat(
        "message default clearfix", ".message.default", ".message > .body > .from_name", ".text"
    ),
    "DiscordChatExporter": _PageFormat(
        "chatlog__message",
        ".chatlog__message",
        ".chatlog__author",
        ".chatlog__content > .chatlog__markdown-preserve",
    ),
    "imessage-exporter": _PageFormat(
        'class="sender"', ".message > :is(.sent, .received):not(.replies *)", ".sender", ".bubble"
    ),
}


def read_chat_page(html: str, log: RemovalLog) -> Table | None:
    """Return the conversation in `html`, or None for an ordinary page."""
    if "_a6-g" in html and "_a6-h" in html and "message_" in log.source:
        raise UnreadableError(
            log.source,
            "this is Messenger's or Instagram's export as HTML, which does not tell messages from "
            "notices. Download it again, and choose JSON as the format.",
        )
    for page_format in _PAGE_FORMATS.values():
        if page_format.signature in html and (messages := [*_parse_page(html, page_format, log)]):
            return build_conversation(messages, log, ExportSchema("text", "from"))
    return None


def _parse_page(html: str, page_format: _PageFormat, log: RemovalLog) -> Iterator[Turn]:
    from engine.corpus.formats.html import parse_html

    page = parse_html(html.replace("<br>", "\n"), log.source)
    page.strip_tags(["head", "script", "style"])
    speaker, messages = "", page.css(page_format.message)
    if 2 * sum(len(message.text(strip=True)) for message in messages) < len(page.text(strip=True)):
        return  # an ordinary page that quotes a chat
    for message in messages:
        if name := message.css_first(page_format.speaker):
            speaker = name.text(deep=False).strip()
        if text := message.css_first(page_format.text):
            yield Turn(speaker, text.text())
