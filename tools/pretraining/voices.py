"""The voices of the text starter: the sources of each, and how its text is presented."""

from dataclasses import dataclass
from typing import Literal

# How a voice's documents are formatted in training; see `genres`.
type Genre = Literal["prose", "pieces", "chat", "script", "lines"]

# Where a document may be cut, to filter it or to make passages. Other genres stay whole.
SEPARATORS: dict[Genre, str] = {"prose": "\n\n", "script": "\n"}


@dataclass(frozen=True)
class Voice:
    sources: tuple[str, ...]  # names for `sources.read_source`
    genre: Genre = "prose"
    rename_rate: float = 0  # probability that a person gets another name in a passage
    sample_rate: float = 1  # fraction of the passages or items that one epoch reads
    english: bool = True
    real_speakers: bool = False  # every speaker is renamed, and no speaker's name is reused


_LANGUAGES = ("french", "german", "spanish", "italian", "portuguese")

VOICES = {
    # An author's own characters are part of the voice, so most keep their names.
    **{name: Voice((name,), rename_rate=0.1) for name in ("austen", "wilde", "fitzgerald")},
    "speeches": Voice(("speeches",)),
    "fiction": Voice(("novels", "stories", "later-novels"), rename_rate=0.7, sample_rate=0.7),
    "science-fiction": Voice(("science-fiction",), rename_rate=0.7, sample_rate=0.7),
    "horror": Voice(("horror",), rename_rate=0.7, sample_rate=0.7),
    "children": Voice(("children", "tiny-stories"), "pieces", rename_rate=0.3, sample_rate=0.4),
    "nonfiction": Voice(("nonfiction",)),
    "encyclopedia": Voice(("wikipedia", "simple-wikipedia"), sample_rate=0.7),
    "news": Voice(("news",), rename_rate=1),
    "textbooks": Voice(("textbooks",), sample_rate=0.7),
    "manuals": Voice(("manuals",)),
    "forum": Voice(("forum",)),
    "podcasts": Voice(("podcasts",), "script", rename_rate=1, real_speakers=True),
    "talk": Voice(("talk",), "chat", sample_rate=0.5),
    "chat": Voice(("chat",), "chat"),
    "plays": Voice(("plays",), "script", rename_rate=0.7),
    "verse": Voice(("verse",), "pieces"),
    "songs": Voice(("songs",), "pieces"),
    "recipes": Voice(("recipes",), "pieces"),
    # Each line takes a whole row of a batch, so these two cost far more than their size.
    "lines": Voice(("examples", "lists", "sentences"), "lines", sample_rate=0.2),
    "headlines": Voice(("headlines",), "lines", sample_rate=0.8),
    **{
        name: Voice((name,), rename_rate=0.7, sample_rate=0.7, english=False) for name in _LANGUAGES
    },
}
