"""Parse chats in WhatsApp's text format, which Signal's exporter also writes."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from engine.corpus.context import RemovalLog
from engine.corpus.documents import Turn
from engine.corpus.removals import RemovalReason
from engine.corpus.structure.turns import are_field_labels
from engine.corpus.text import is_sentence_complete, sample_text

_SAMPLE_LENGTH = 100_000  # characters
_MAX_NOTICE_LENGTH = 250  # characters
_DIRECTION_MARKS = ("\u200e", "\u200f")  # iOS puts one before generated text
_INVISIBLE = "\u200e\u200f\u202a\u202c\ufeff"

# Timestamps are matched but never parsed, because the lines are already in time order.
_SPACE = "[ \xa0\u202f]"
_SEPARATOR = r"[^\d\n\[\]:]"  # any character between the numbers of a date or a time
_DATE = rf"(?:[^\W\d]{{3,9}}\.?,? ){{0,2}}\d{{1,4}}(?:{_SEPARATOR}{{1,14}}\d{{1,4}}){{1,2}}"
_TIME = r"\d\d?[:.h]\d\d(?:[:.]\d\d)?"
DATETIME = (
    rf"(?:{_DATE}{_SEPARATOR}{{1,16}}{_TIME}{_SEPARATOR}{{0,16}}?"
    rf"|{_TIME}{_SEPARATOR}{{1,8}}{_DATE})"
)
_TIMESTAMP = re.compile(
    rf"^[{_INVISIBLE}]*(?:\[[{_INVISIBLE}]*{DATETIME}\]:?|{DATETIME}(?:{_SPACE}[-–—]|:)){_SPACE}",
    re.MULTILINE,
)
_FINAL_TIME = re.compile(rf"{_TIME}\D*$")
_PROGRAM_LOG_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_SPEAKER = re.compile(r'([^:\n"“”„«]{1,60}):(?:\s|$)')

# Android does not mark generated text, so it is identified by its form and its wording.
_FILE_NAME = r"[^\n]{1,100}\.\w{2,5}"
_ATTACHED = (
    r"\((?:file attached|Datei angehängt|archivo adjunto|fichier joint|arquivo anexado"
    r"|file allegato|bestand bijgevoegd|файл добавлен)\)"
)
_PLACEHOLDER = re.compile(
    rf"""(?x)
    \A(?: <[^\W\da-zа-я](?:[^<>\n]*[^!-~\n][^<>\n]*)>                 # <Media omitted>
        | (?P<name>{_FILE_NAME})[ ]\([^()\n]+\)\n(?P=name)            # a document and its name
        | [A-Z]{{3}}-\d{{8}}-WA\d+\.\w*[ ]\([^()\n]+\)                # a photo or a recording
    )(?=\n|\Z)
    | (?-x:\A(?:\S+\.\w+ {_ATTACHED}|{_FILE_NAME} {_ATTACHED}(?=\n)|.+\.vcf {_ATTACHED}))
    | \u200e<[^<>\n]+> | <attached:[ ][^<>\n]+>
    | <[^\W\da-zа-я][^<>\n]*(?:edit|bearbeitet|modifi|bewerkt|изменено|düzenlendi)[^<>\n]*>\Z
    """
)
_NOTICE = re.compile(
    r"null|(?:image|video|audio|sticker|GIF|Contact card|document) omitted"
    r"|Missed (?:group )?(?:voice|video) call|Waiting for this message.*|POLL:\n(?s:.*)"
    r"|Messages and calls are end-to-end encrypted.*"
    r"|(?i:live location shared|Live-Standort wird geteilt|ubicación en tiempo real compartida)"
    r"|This message was deleted|You deleted this message"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    r"|Se eliminó este mensaje|Eliminaste este mensaje|Ce message a été supprimé"
    r"|Vous avez supprimé ce message|Mensagem apagada|Você apagou esta mensagem"
    r"|Questo messaggio è stato eliminato|Hai eliminato questo messaggio"
    r"|Dit bericht is verwijderd|Данное сообщение удалено|Вы удалили данное сообщение"
)
# Marks a system notice that is a complete sentence, such as "Tap to learn more."
_NOTICE_HINT = re.compile(r"\b(?:Tap|Tippe|Toca|Appuyez|Toque|Tocca|Tik|Нажмите)\b|WhatsApp")
_IOS_GENERATED_TEXT = re.compile(rf"(?s)(?:\A{_FILE_NAME}(?: •)? *)?[\u200e\u200f].*")


class _Entry(NamedTuple):
    timestamp: str
    speaker: str  # empty if the entry has none
    text: str

    @property
    def is_system_notice(self) -> bool:
        """Whether this has the form of Android's notices: one short line that is no sentence."""
        return (
            not self.speaker
            and "[" not in self.timestamp
            and "\n" not in self.text
            and not self.text[:1].islower()
            and len(self.text) <= _MAX_NOTICE_LENGTH
            and (not is_sentence_complete(self.text) or bool(_NOTICE_HINT.search(self.text)))
        )


def resembles_chat(text: str) -> bool:
    """Return True if many timestamped entries of `text` start with a name that recurs."""
    entries = _sample_entries(text)
    names = [entry.speaker for entry in entries if entry.speaker]
    is_program_log = are_field_labels(names) or (
        _PROGRAM_LOG_TIMESTAMP.match(text) and "".join(names).islower()
    )
    return len(set(names)) < len(names) > len(entries) / 3 and not is_program_log


def is_whatsapp_chat(text: str) -> bool:
    """Return True for a chat, and False for a journal, some of whose entries have no speaker."""
    entries = _sample_entries(text)
    dates = {_FINAL_TIME.sub("", entry.timestamp) for entry in entries}
    if len(dates) == len(entries):  # one entry a day may be a diary, so each needs a speaker
        return resembles_chat(text) and all(entry.speaker for entry in entries)
    unattributed_count = sum(not (entry.speaker or entry.is_system_notice) for entry in entries[1:])
    return resembles_chat(text) and unattributed_count <= len(entries) / 20


def parse_whatsapp_chat(text: str, log: RemovalLog) -> Iterator[Turn]:
    yield Turn("", text[: next(_TIMESTAMP.finditer(text)).start()])
    for entry in _split_entries(text):
        message = entry.text
        has_mark = entry.timestamp.startswith(_DIRECTION_MARKS) or message.startswith(
            _DIRECTION_MARKS
        )
        if has_mark and "[" in entry.timestamp:
            message = log.remove_matches(RemovalReason.CHAT_NOTICES, message, _IOS_GENERATED_TEXT)
        if "<" in message or ")" in message:
            message = log.remove_matches(
                RemovalReason.CHAT_NOTICES, message.lstrip(_INVISIBLE), _PLACEHOLDER
            )
        message = message.strip().lstrip(_INVISIBLE)
        is_notice = entry.is_system_notice or bool(_NOTICE.fullmatch(message.removesuffix(".")))
        yield Turn(entry.speaker, message, is_notice)


def _sample_entries(text: str) -> list[_Entry]:
    return (
        [*_split_entries(sample_text(text, _SAMPLE_LENGTH))]
        if _TIMESTAMP.search(text, 0, 300)
        else []
    )


def _split_entries(text: str) -> Iterator[_Entry]:
    for timestamp, next_timestamp in pairwise(chain(_TIMESTAMP.finditer(text), [None])):
        if timestamp:
            body = text[
                timestamp.end() : next_timestamp.start() if next_timestamp else None
            ].strip()
            speaker = _SPEAKER.match(body)
            # "~" marks a sender who is not a contact.
            name = speaker[1].strip(_INVISIBLE).removeprefix("~").strip() if speaker else ""
            yield _Entry(timestamp[0], name, body[speaker.end() :] if speaker else body)
