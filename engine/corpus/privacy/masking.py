"""Replace the secrets in chats and mail with placeholders, and contacts with aliases."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from engine.corpus.context import LoadContext
from engine.corpus.documents import ArrangedDocument
from engine.corpus.privacy.contacts import ContactAliases
from engine.corpus.privacy.secrets import SecretKind, find_secrets
from engine.corpus.removals import Removal
from engine.corpus.text import iterate_blocks
from engine.layout import END_MARK, Layout

ALIASED_CONTACTS = "contacts named by phone number or mail address"

_LINE = re.compile(rf"[^\n{END_MARK}]+")
# A token with a digit, unless it is part of a date, a time or a decimal fraction.
_TOKEN_WITH_DIGIT = re.compile(r"(?<!\w)(?<!\d[.,:/-])[^\W\d]*+\d\w*+(?![.,:/-]\d)")
_MIN_RECURRING_LENGTH = 4  # characters; a shorter code would match ordinary numbers
_YEAR = re.compile(r"(?:19|20)\d\d")


class Masker:
    """Masks the texts of one corpus, and counts the replacements."""

    def __init__(self) -> None:
        self._aliases = ContactAliases()
        self._counts: Counter[str] = Counter()
        self._known_secrets: dict[str, SecretKind] = {}
        self.mask_name = cache(self._aliases.replace_contacts)

    @property
    def counts(self) -> Counter[str]:
        """Occurrences by kind of secret, and the number of distinct aliases."""
        return self._counts + Counter({ALIASED_CONTACTS: len(self._aliases)})

    def mask_text(self, text: str, layout: Layout | None = None) -> str:
        """Mask each line of `text`. In a conversation, also replace contacts in speaker names."""
        mask_line = self._mask_turn if layout is Layout.CONVERSATION else self._mask_message
        return _LINE.sub(lambda line: mask_line(line[0]), text)

    def mask_recurrences(self, text: str) -> str:
        """Mask the values that `mask_text` has found, where they recur without a keyword."""

        def mask_token(match: re.Match[str]) -> str:
            kind = self._known_secrets.get(match[0])
            return self._count_placeholder(kind) if kind else match[0]

        return _TOKEN_WITH_DIGIT.sub(mask_token, text) if self._known_secrets else text

    def _mask_turn(self, line: str) -> str:
        speaker, separator, message = line.partition(": ")
        if not separator:
            return self._mask_message(line)
        return f"{self.mask_name(speaker)}: {self._mask_message(message)}"

    def _mask_message(self, message: str) -> str:
        parts, position = [], 0
        for start, end, kind in find_secrets(message):
            value = message[start:end].strip("#*")
            if len(value) >= _MIN_RECURRING_LENGTH and not _YEAR.fullmatch(value):
                self._known_secrets[value] = kind
            parts += [message[position:start], self._count_placeholder(kind)]
            position = end
        return "".join([*parts, message[position:]])

    def _count_placeholder(self, kind: SecretKind) -> str:
        self._counts[kind.value] += 1
        return kind.placeholder


def mask_corpus(
    name: str, documents: Sequence[ArrangedDocument], context: LoadContext
) -> tuple[str, list[ArrangedDocument]]:
    """Return `name` and `documents` with personal documents masked, and set `context.masked`."""
    masker = Masker()

    def mask_content(document: ArrangedDocument) -> ArrangedDocument:
        masked_blocks = []
        for position, block in iterate_blocks(document.content):
            context.report_progress("Masking", document.title, position, len(document.content))
            masked_blocks.append(masker.mask_text(block, document.layout))
        title, voice = masker.mask_name(document.title), masker.mask_name(document.voice)
        return replace(document, title=title, voice=voice, content="".join(masked_blocks))

    masked = [mask_content(document) if document.personal else document for document in documents]
    masked = [
        replace(document, content=masker.mask_recurrences(document.content))
        if document.personal
        else document
        for document in masked
    ]
    name = masker.mask_name(name)
    context.masked = masker.counts
    context.skipped = [*map(masker.mask_name, context.skipped)]
    return name, masked


def mask_removals(removals: Sequence[Removal]) -> list[Removal]:
    masker = Masker()
    return [
        Removal(masker.mask_name(source), reason, masker.mask_text(text))
        for source, reason, text in removals
    ]
