"""Build the table of a conversation from the messages that any app's reader finds."""

import re
from collections.abc import Iterable

from engine.corpus.context import RemovalLog
from engine.corpus.documents import Turn
from engine.corpus.removals import RemovalReason
from engine.corpus.tables.table import ExportSchema, Table

UNKNOWN_SPEAKER = "Unknown"  # such as a deleted account

_DEFAULT_SCHEMA = ExportSchema("message", "speaker")
# A map link or a geo URI, with the label that an app puts before a shared location.
_MAP_LINK = re.compile(
    r"(?:\A[^\s:]+: )?(?:geo:|https?://\S{0,40}(?:map|foursquare)\S*?)"
    r"-?\d{1,2}\.\d+(?:,|%2C|/|&m?lon=)-?\d{1,3}\.\d+\S*"
)


def build_conversation(
    messages: Iterable[Turn], log: RemovalLog, schema: ExportSchema = _DEFAULT_SCHEMA
) -> Table:
    """Return `messages` without notices and map coordinates, under the column names of `schema`."""
    speakers, texts = [], []
    for speaker, text, is_notice in messages:
        if is_notice:
            log.record(RemovalReason.CHAT_NOTICES, text)
            continue
        if "://" in text or "geo:" in text:
            text = log.remove_matches(RemovalReason.MAP_COORDINATES, text, _MAP_LINK)
        if text.strip():
            speakers.append(speaker)
            texts.append(text)
    return Table({schema.speaker_column or "": speakers, schema.text_column: texts}, export=schema)
