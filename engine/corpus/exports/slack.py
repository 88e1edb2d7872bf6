"""Read the file of one channel and day in a Slack export."""

import html
import re
from collections.abc import Sequence
from pathlib import PurePath

from engine.corpus.context import RemovalLog
from engine.corpus.documents import Turn
from engine.corpus.exports.conversation import UNKNOWN_SPEAKER, build_conversation
from engine.corpus.exports.values import Record, SiblingReader, as_record, as_records, as_string
from engine.corpus.removals import RemovalReason
from engine.corpus.tables.table import Table

_TYPED_SUBTYPES = ("", "thread_broadcast", "me_message", "file_share")  # the others are events
_DIRECT_MESSAGE_DIRECTORY = re.compile(r"D[A-Z\d]{8,}|mpdm-.+")
_REFERENCE = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")  # a user, a channel or a link


def read_slack_day(value: object, read_sibling: SiblingReader, log: RemovalLog) -> Table | None:
    """Return the conversation in `value`, or None if it is not a list of Slack's messages."""
    records = as_records(value)
    if not records or not all(
        record.get("type") == "message" and "ts" in record for record in records
    ):
        return None
    if _DIRECT_MESSAGE_DIRECTORY.fullmatch(PurePath(log.source).parent.name):
        texts = (as_string(record.get("text")) for record in records)
        log.record(RemovalReason.PRIVATE_POSTS, "\n".join(texts))
        records = []
    names = _map_user_names(records, as_records(read_sibling("../users.json")))

    def format_reference(match: re.Match[str]) -> str:
        sigil, target, label = match.groups()
        name = names.get(target, "someone") if sigil == "@" else target.removeprefix("mailto:")
        return sigil.replace("!", "@") + (label or name).removeprefix("@")

    messages = (
        Turn(
            names.get(as_string(record.get("user")), UNKNOWN_SPEAKER),
            html.unescape(_REFERENCE.sub(format_reference, as_string(record.get("text")))),
            is_notice=record.get("subtype", "") not in _TYPED_SUBTYPES,
        )
        for record in records
    )
    return build_conversation(messages, log)


def _map_user_names(messages: Sequence[Record], users: Sequence[Record]) -> dict[str, str]:
    profiles = [
        (message.get("user"), as_record(message.get("user_profile"))) for message in messages
    ]
    profiles += [(user.get("id"), user) for user in users]
    return {
        as_string(user_id): name
        for user_id, profile in profiles
        if (name := as_string(profile.get("real_name") or profile.get("name")))
    }
