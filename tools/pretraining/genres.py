"""Formatting documents in the many ways that users' own texts are formatted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from random import Random

from engine.layout import Layout
from engine.tokens.prose import convert_to_curly_quotes
from tools.pretraining.documents import Document
from tools.pretraining.people import SPEAKER
from tools.pretraining.voices import Genre

PASSAGE_CHARACTERS = 7000  # within a passage, each person keeps one name
_STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")
_SCRIPT_LABELS = ("{}: ", "\n{}: ", "\n{}:\n", "\n{}\n", "\n{}. ")
_SENTENCE_BREAK = re.compile(r"(?<=[.?!]) +")
_MINOR_WORDS = frozenset("a an and as at by for in of on or the to with".split())  # noqa: SIM905


def split_passages(text: str, separator: str) -> Iterator[str]:
    """Cut `text` at the first `separator` after every `PASSAGE_CHARACTERS` characters."""
    start = 0
    while start < len(text):
        end = text.find(separator, start + PASSAGE_CHARACTERS) % (len(text) + 1)
        yield text[start:end].strip("\n")
        start = end + len(separator)


@dataclass(frozen=True)
class Formatter:
    rng: Random
    people: Sequence[str]  # names for the speakers of chats

    def format_documents(
        self, genre: Genre, documents: Sequence[Document]
    ) -> dict[Layout, list[str]]:
        texts = [document.text for document in documents]
        match genre:
            case "prose":
                # Generation without a prompt begins with a second line feed, so a passage may too.
                return {Layout.PROSE: [self.rng.choice(["", "\n"]) + f"{t}\n\n" for t in texts]}
            case "script":
                return {Layout.LINES: [*map(self._format_script, texts)]}
            case "chat":
                return {Layout.LINES: [*map(self._format_chat, batched(texts, 3, strict=False))]}
            case "lines":
                return {Layout.LIST: [*map(self._format_line, texts)]}
            case "pieces":
                return self._format_pieces(documents)

    def vary_quotes(self, text: str) -> str:
        """Let the context, and not the source, tell which kind of quotation mark comes next."""
        draw = self.rng.random()
        if draw < 0.25:
            return convert_to_curly_quotes(text)
        return text.translate(_STRAIGHT_QUOTES) if draw < 0.5 else text

    def _format_pieces(self, documents: Sequence[Document]) -> dict[Layout, list[str]]:
        """Present poems, recipes and tales as whole items, and a third of them as running text."""
        items: list[str] = []
        running: list[str] = []
        for document in documents:
            text = document.text
            if self.rng.random() < 0.2:
                text = text.replace("\n\n", "\n")
            if document.title and self.rng.random() < 0.5:
                text = f"{document.title}\n\n{text}"
            is_item = len(text) < PASSAGE_CHARACTERS and self.rng.random() < 2 / 3
            (items if is_item else running).append(text)
        passages = split_passages("\n\n".join(running), "\n\n")
        return {Layout.ITEMS: items, Layout.LINES: [f"{passage}\n\n" for passage in passages]}

    def _format_script(self, text: str) -> str:
        label = self.rng.choices(_SCRIPT_LABELS, [6, 1, 1, 1, 1])[0]
        change_case = str.upper if self.rng.random() < 0.4 else str
        return SPEAKER.sub(lambda match: label.format(change_case(match[1])), text) + "\n"

    def _format_chat(self, dialogues: Sequence[str]) -> str:
        """Join dialogues between "A" and "B" into one chat among named people."""
        rng = self.rng
        word_count, speaker_count = rng.choice([1, 1, 2]), rng.choice([2, 2, 3, 4])
        names = [" ".join(rng.sample(self.people, word_count)) for _ in range(speaker_count)]
        is_casual = rng.random() < 0.25
        turns: list[str] = []
        for dialogue in dialogues:
            speakers = dict(zip("AB", rng.sample(names, 2), strict=True))
            for label, _, turn in (line.partition(": ") for line in dialogue.split("\n")):
                messages = [turn]
                if is_casual:  # sentence by sentence, in lower case
                    messages = [part.lower().rstrip(".") for part in _SENTENCE_BREAK.split(turn)]
                turns += (f"{speakers.get(label, label)}: {message}" for message in messages)
        return Layout.CONVERSATION.join_segments(turns)

    def _format_line(self, line: str) -> str:
        if self.rng.random() < 0.35:  # title case
            words = line.removesuffix(".").split()
            line = " ".join(
                word if word in _MINOR_WORDS else _capitalize_initial(word) for word in words
            )
        return _capitalize_initial(line)


def _capitalize_initial(text: str) -> str:
    """Unlike `str.capitalize`, leave the other letters as they are."""
    return text[:1].upper() + text[1:]
