"""Read the JSON and CSV exports of Messenger, Instagram, Telegram, Discord and Signal."""

import re
from collections.abc import Sequence
from contextlib import suppress

from engine.corpus.context import RemovalLog
from engine.corpus.documents import Turn
from engine.corpus.exports.conversation import UNKNOWN_SPEAKER, build_conversation
from engine.corpus.exports.values import Record, as_record, as_records, as_string
from engine.corpus.tables.names import normalize_name
from engine.corpus.tables.records import MAX_NESTING_DEPTH
from engine.corpus.tables.table import ExportSchema, Table

# Meta stores these notices in the content field, in the account's language.
_META_NOTICE = re.compile(
    r"Liked a message|Reacted .{1,12} to your message|You are now connected on Messenger\.?"
    r"|\S+ sent an attachment\."
    r"|(?:Say hi to your new Facebook friend|You can now (?:call|message)) .*"
    r"|(?:The )?(?:[Vv]ideo|[Aa]udio) (?:call|chat) ended\.?"
)
_META_ACTION = re.compile(
    r" (?:(?:sent|shared) (?:an?|\d+) (?:attachment|photo|video|sticker|link|GIF|story|post|reel"
    r"|voice message|live location|location)s?|reacted .{1,12} to your message|liked a message"
    r"|unsent a message|pinned a message|(?:left|created|joined) the (?:group|call|video chat)"
    r"|named the group .*|(?:added|removed) .* (?:to|from) the group"
    r"|(?:changed|set|cleared) (?:the|your|his|her|their) (?:own )?"
    r"(?:group|chat|theme|nickname|emoji|quick reaction)\b.*"
    r"|(?:started|missed) (?:an?|your) (?:video |audio )?(?:call|chat)\b.*)\.?"
)
_META_EVENT_TYPES = frozenset({"Call", "Subscribe", "Unsubscribe"})
DISCORD_NOTICE = re.compile(
    r"(?:Pinned a message|Joined the server|(?:Added|Removed) .* (?:to|from) the group"
    r"|(?:Added|Removed) a recipient|Left the group|Started a thread|Changed the channel icon"
    r"|Started a call that lasted .*|.+'s poll .+ has closed)\.|Changed the channel name: .*"
)
_DISCORD_EMOJI = re.compile(r"<a?(:\w+:)\d+>")
_DISCORD_MESSAGE_TYPES = frozenset({"default", "reply", "0", "19"})


def read_chat_records(value: object, log: RemovalLog) -> Table | None:
    """Return the conversation in the parsed JSON `value`, or None if it is no app's export."""
    export = as_record(value)
    # Telegram's account export has lists of chats, each in the format of a single-chat export.
    lists = (as_record(export.get(key)).get("list") for key in ("chats", "left_chats"))
    chats = [chat for chat_list in lists for chat in as_records(chat_list)] or [export]
    records = [record for chat in chats for record in as_records(chat.get("messages"))]
    keys = {key for record in records[:200] for key in record}
    if {"sender_name", "timestamp_ms"} <= keys or {"senderName", "timestamp"} <= keys:
        return _read_meta_export(records, log)
    if {"date", "type"} <= keys and keys & {"from_id", "text_entities", "date_unixtime"}:
        messages = map(_parse_telegram_message, records)
        return build_conversation(messages, log, ExportSchema("text", "from"))
    if {"author", "content", "timestamp"} <= keys and export.keys() & {"guild", "channel"}:
        messages = map(_parse_discord_message, records)
        return build_conversation(messages, log, ExportSchema("content", "author"))
    return None


def recognize_chat_table(table: Table, log: RemovalLog) -> Table | None:
    """Return the conversation if `table` is from signal-export or DiscordChatExporter."""
    cells = table.cells
    if cells.keys() >= {"date", "sender", "body", "quote", "reactions"}:
        turns = map(Turn, cells["sender"], cells["body"], strict=True)
        return build_conversation(turns, log, ExportSchema("body", "sender"))
    if cells.keys() >= {"AuthorID", "Author", "Content"}:
        messages = (
            Turn(author, _DISCORD_EMOJI.sub(r"\1", text), bool(DISCORD_NOTICE.fullmatch(text)))
            for author, text in zip(cells["Author"], cells["Content"], strict=True)
        )
        return build_conversation(messages, log, ExportSchema("Content", "Author"))
    return None


def _read_meta_export(messages: Sequence[Record], log: RemovalLog) -> Table:
    def get_timestamp(message: Record) -> float:
        with suppress(TypeError, ValueError):
            return float(message.get("timestamp_ms") or message.get("timestamp") or 0)
        return 0

    timestamps = [*filter(None, map(get_timestamp, messages))] or [0]
    ordered = reversed(messages) if timestamps[0] > timestamps[-1] else messages
    schema = ExportSchema("content", "sender_name", start_time=min(timestamps))
    return build_conversation(map(_parse_meta_message, ordered), log, schema)


def _parse_meta_message(message: Record) -> Turn:
    """Parse either schema: end-to-end encrypted chats are exported with camel-case keys."""
    speaker = _decode_meta_string(message.get("sender_name") or message.get("senderName"))
    text = _decode_meta_string(message.get("content") or message.get("text")).strip()
    actors = (
        actor for actor in ("You", speaker, speaker.partition(" ")[0]) if text.startswith(actor)
    )
    is_notice = (
        any(message.get(key) for key in ("is_unsent", "isUnsent", "call_duration", "missed"))
        or as_string(message.get("type")) in _META_EVENT_TYPES
        or _META_NOTICE.fullmatch(text)
        or any(_META_ACTION.fullmatch(text, len(actor)) for actor in actors)
    )
    return Turn(speaker, text.removesuffix(" (edited)"), bool(is_notice))


def _decode_meta_string(value: object) -> str:
    """Undo Meta's encoding, which escapes each UTF-8 byte as a separate character."""
    text = as_string(value)
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def _parse_telegram_message(message: Record) -> Turn:
    speaker = as_string(message.get("from")) or UNKNOWN_SPEAKER
    text = _join_telegram_text(message.get("text") or message.get("rich_message"))
    return Turn(speaker, text, message.get("type") != "message")


def _join_telegram_text(value: object, depth: int = 0) -> str:
    """Return the text of a string, a list of formatted runs, or the blocks of a rich message."""
    if depth > MAX_NESTING_DEPTH or not isinstance(value, list | dict):
        return as_string(value)
    if isinstance(value, list):
        return "".join(_join_telegram_text(run, depth + 1) for run in value)
    fields = (field for key, field in value.items() if key == "text" or not isinstance(field, str))
    text = "".join(_join_telegram_text(field, depth + 1) for field in fields)
    return text if isinstance(value.get("text"), str) else f"{text}\n"


def _parse_discord_message(message: Record) -> Turn:
    author = message.get("author")
    speaker = as_record(author).get("nickname") or as_record(author).get("name") or author
    is_notice = (
        normalize_name(as_string(message.get("type", "default")).rstrip("."))
        not in _DISCORD_MESSAGE_TYPES
    )
    text = _DISCORD_EMOJI.sub(r"\1", as_string(message.get("content")))
    return Turn(as_string(speaker), text, is_notice)
