"""Read one person's posts from the archives of Twitter, Mastodon, Reddit and Discord."""

import re
from dataclasses import replace

from engine.corpus.context import LoadContext, RemovalLog, UnreadableError
from engine.corpus.exports.values import SiblingReader, as_record, as_records, as_string
from engine.corpus.removals import RemovalReason
from engine.corpus.tables.records import flatten_records, parse_json
from engine.corpus.tables.table import ExportSchema, Table

_TWITTER_HEADER = re.compile(r"\s*window\.YTD\.(\w+)\.part\d+ *=")
_TWITTER_POST_FILES = frozenset({"tweet", "tweets", "note_tweet", "community_tweet"})
# The three spellings that ActivityPub allows (section 5.6).
_PUBLIC_AUDIENCES = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
_DISCORD_PRIVATE_CHANNEL_TYPES = ("DM", "GROUP_DM", "1", "3")


def read_twitter_archive(name: str, text: str, context: LoadContext) -> Table | None:
    """Return the posts in a file of Twitter's archive, or None if `text` is not one."""
    if not (header := _TWITTER_HEADER.match(text)):
        return None
    if header[1] not in _TWITTER_POST_FILES:
        raise UnreadableError(
            name, "this part of Twitter's archive holds none of your posts. Choose tweets.js."
        )
    posts, log = [], context.open_log(name)
    for value in parse_json(name, text, context, header.end()):
        for record in as_records(value):
            post = as_record(record.get("tweet") or record.get("noteTweet")) or record
            body = as_string(post.get("full_text") or as_record(post.get("core")).get("text"))
            if body.startswith("RT @"):
                log.record(RemovalReason.REPOSTS, body)
            else:
                fields = {key: field for key, field in post.items() if isinstance(field, str)}
                posts.append(fields | {"full_text": body})
    return replace(
        flatten_records(name, posts, context), export=ExportSchema("full_text", is_personal=False)
    )


def read_mastodon_outbox(value: object, log: RemovalLog) -> Table | None:
    """Return the public posts of an ActivityPub outbox, or None if `value` is not one."""
    activities = as_records(as_record(value).get("orderedItems"))
    if not any("object" in activity for activity in activities):
        return None
    posts = []
    for activity in activities:
        note = as_record(activity.get("object"))  # a boost has only an address here
        fields = [note.get("to"), note.get("cc")]
        audiences = [
            name for field in fields for name in (field if isinstance(field, list) else [field])
        ]
        if any(audience in _PUBLIC_AUDIENCES for audience in audiences):
            posts.append(as_string(note.get("content")))
        else:
            log.record(RemovalReason.PRIVATE_POSTS, as_string(note.get("content")))
    return Table({"content": posts}, export=ExportSchema("content", is_personal=False))


def recognize_post_table(
    table: Table, read_sibling: SiblingReader, log: RemovalLog
) -> Table | None:
    """Return `table` with its schema if it is from Reddit's or Discord's data package."""
    if table.cells.keys() >= {"permalink", "subreddit", "gildings", "body"}:
        return replace(table, export=ExportSchema("body", is_personal=False))
    if not table.cells.keys() >= {"ID", "Timestamp", "Contents", "Attachments"}:
        return None
    if as_record(read_sibling("channel.json")).get("type") in _DISCORD_PRIVATE_CHANNEL_TYPES:
        log.record(RemovalReason.PRIVATE_POSTS, "\n".join(table.cells["Contents"]))
        table = Table({})
    return replace(table, export=ExportSchema("Contents"))
