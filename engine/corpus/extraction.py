"""Dispatch one file to the reader for its format, and convert the result to documents."""

import re
from contextlib import suppress
from dataclasses import dataclass

from engine.corpus.cleaning.blocks import render_blocks
from engine.corpus.cleaning.normalization import require_repairable
from engine.corpus.context import LoadContext, RemovalLog, UnreadableError
from engine.corpus.documents import Block, SourceDocument, Text
from engine.corpus.exports.chat_logs import read_chat_log, resembles_chat_log
from engine.corpus.exports.chat_pages import read_chat_page
from engine.corpus.exports.chat_records import read_chat_records, recognize_chat_table
from engine.corpus.exports.conversation import build_conversation
from engine.corpus.exports.posts import (
    read_mastodon_outbox,
    read_twitter_archive,
    recognize_post_table,
)
from engine.corpus.exports.slack import read_slack_day
from engine.corpus.exports.values import SiblingReader
from engine.corpus.formats import is_mail, read_binary_format, read_text_format
from engine.corpus.formats.decoding import decode_file
from engine.corpus.formats.suffixes import get_stem, get_suffix
from engine.corpus.structure.features import measure_text
from engine.corpus.structure.turns import parse_turns
from engine.corpus.tables.delimited import read_delimited, starts_with_header
from engine.corpus.tables.records import flatten_records, parse_json
from engine.corpus.tables.rendering import render_table
from engine.corpus.tables.table import ExportSchema, Table
from engine.layout import Layout

_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_UNTYPED_SUFFIXES = ("", ".txt")  # pasted and piped text has no suffix, and .txt may hold anything
_CHAT_LOG_SUFFIXES = (*_UNTYPED_SUFFIXES, ".md", ".log", ".xml")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*"')


@dataclass(frozen=True)
class Extract:
    """The content of one file or sheet, before a table's columns are chosen."""

    name: str
    title: str
    content: Text | Table
    is_mail: bool = False

    @property
    def export(self) -> ExportSchema | None:
        return self.content.export if isinstance(self.content, Table) else None


def extract_file(
    name: str, data: bytes, read_sibling: SiblingReader, context: LoadContext
) -> list[Extract]:
    title, suffix = get_stem(name), get_suffix(name)
    if suffix in (".xlsx", ".xlsm"):
        from engine.corpus.tables.workbook import Sheet, read_workbook

        sheets = read_workbook(name, data, context) or [Sheet(name, title, Table({}))]
        return [
            Extract(label, sheet if sheets[1:] else title, table) for label, sheet, table in sheets
        ]
    content: Text | Table | list[Block] | None = read_binary_format(name, data, context)
    if content is None:
        text = decode_file(name, data, context, context.options.encoding)
        table = read_table(name, text, suffix, read_sibling, context)
        content = table or read_text_format(name, text, context)
    if isinstance(content, list):
        content = render_blocks(content, context.options.layout)
    if isinstance(content, Text) and not context.options.raw:
        require_repairable(name, content.value)
    return [Extract(name, title, content, is_mail(name, data))]


def read_table(
    name: str, text: str, suffix: str, read_sibling: SiblingReader, context: LoadContext
) -> Table | None:
    """Parse `text` as rows, records or an app's export. Return None if it is none of these."""
    options, log = context.options, context.open_log(name)
    is_verbatim = options.raw or options.layout in (Layout.PROSE, Layout.LINES)
    is_requested = options.named_columns or options.layout is Layout.CONVERSATION
    should_sniff = is_requested or not is_verbatim
    is_untyped = should_sniff and suffix in _UNTYPED_SUFFIXES
    has_header = is_untyped and starts_with_header(text, options.named_columns)
    if tweets := read_twitter_archive(name, text, context):
        return tweets
    if suffix in _DELIMITED_SUFFIXES or has_header:
        table = read_delimited(name, get_stem(name), text, context)
        return _recognize_export(table, read_sibling, log)
    if suffix in _JSON_SUFFIXES:
        return _read_json(name, text, read_sibling, context)
    if is_untyped and _JSON_START.match(text):
        with suppress(UnreadableError):
            return _read_json(name, text, read_sibling, context)
    if suffix in (".html", ".htm") and not options.raw:
        return read_chat_page(text, log)
    return read_chat_log(text, log) if should_sniff and suffix in _CHAT_LOG_SUFFIXES else None


def build_documents(extract: Extract, context: LoadContext) -> list[SourceDocument]:
    """Return the documents in `extract`, or raise `UnreadableError` if it has no text."""
    name, title, content = extract.name, extract.title, extract.content
    documents = []
    if isinstance(content, Text) and content.value and not content.value.isspace():
        is_transcript = not content.is_indivisible and measure_text(content.value).is_transcript
        if is_transcript and context.options.voice_by:
            content = build_conversation(parse_turns(content.value), context.open_log(name))
        else:
            personal = extract.is_mail or is_transcript or resembles_chat_log(content.value)
            documents = [SourceDocument(name, title, content, personal=personal)]
    if isinstance(content, Table) and any(content.cells.values()):
        documents = render_table(name, title, content, context)
    if not documents:
        raise UnreadableError(name, "there is no text in it, or only white space. Choose another.")
    return documents


def _read_json(name: str, text: str, read_sibling: SiblingReader, context: LoadContext) -> Table:
    values, log = parse_json(name, text, context), context.open_log(name)
    value = values[0] if len(values) == 1 else None
    return (
        read_chat_records(value, log)
        or read_slack_day(value, read_sibling, log)
        or read_mastodon_outbox(value, log)
        or _recognize_export(flatten_records(name, values, context), read_sibling, log)
    )


def _recognize_export(table: Table, read_sibling: SiblingReader, log: RemovalLog) -> Table:
    chat = recognize_chat_table(table, log)
    return chat or recognize_post_table(table, read_sibling, log) or table
