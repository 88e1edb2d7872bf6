"""Cleaning and filtering the sources, into the shards that training reads."""

import re
from pathlib import Path

from tools.pretraining.documents import Document, write_lines, write_shards
from tools.pretraining.filtering import TextFilter
from tools.pretraining.names_mixture import NAME_LISTS
from tools.pretraining.people import find_rare_names, find_speaker_names
from tools.pretraining.sources import Sources
from tools.pretraining.voices import SEPARATORS, VOICES, Voice

_ENGLISH_REPAIRS = (
    (re.compile(r" +([,.;:!?])(?=\s|$)"), r"\1"),  # a space before punctuation
    (re.compile(r"_(?<!\w_)([^_\n]+)_(?!\w)"), r"\1"),  # plain-text italics
    (re.compile("[♡❤]"), ""),  # the markup for italics in the news
    (re.compile(r"\A([A-Z])([A-Z])(?=[a-z]+ )"), lambda match: match[0].title()),  # a drop capital
)
_TEMPLATE_GAP = re.compile(r" [,.](\s|$)|\( ?[,;)]|  ")  # where a wiki template was removed


def gather_all(sources: Sources, text_filter: TextFilter, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for name in NAME_LISTS:
        write_lines(
            output_directory, name, filter(text_filter.is_acceptable, sources.read_lines(name))
        )
    for name in VOICES:
        gather_voice(name, sources, text_filter, output_directory)


def gather_voice(
    name: str, sources: Sources, text_filter: TextFilter, output_directory: Path
) -> None:
    """Write the voice's documents, and as `NAME-names` all the names that they may replace."""
    voice = VOICES[name]
    if voice.genre == "lines":
        lines = (line for source in voice.sources for line in sources.read_lines(source))
        accepted = (line for line in lines if " " in line and text_filter.is_acceptable(line))
        write_lines(output_directory, name, accepted)
        return
    documents = [
        cleaned
        for source in voice.sources
        for document in sources.read_documents(source)
        if (cleaned := _clean_document(document, source, voice, text_filter)).text
    ]
    if voice.rename_rate:
        find_names = find_speaker_names if voice.real_speakers else find_rare_names
        names = find_names([document.text for document in documents])
        documents = [
            Document(document.text, document.title, tuple(sorted(document_names)))
            for document, document_names in zip(documents, names, strict=True)
        ]
        write_lines(output_directory, f"{name}-names", set().union(*names))
    write_shards(output_directory, name, documents)


def _clean_document(
    document: Document, source: str, voice: Voice, text_filter: TextFilter
) -> Document:
    separator = SEPARATORS.get(voice.genre, "\0")
    text = separator.join(
        unit
        for unit in document.text.split(separator)
        if text_filter.is_acceptable(unit, voice.english)
        and not (source.endswith("wikipedia") and _TEMPLATE_GAP.search(unit))
    )
    for pattern, replacement in _ENGLISH_REPAIRS if voice.english else ():
        text = pattern.sub(replacement, text)
    title = document.title.title() if document.title.isupper() else document.title
    keep_title = voice.genre == "pieces" and text_filter.is_acceptable(title)
    return Document(text.strip(), title if keep_title else "")
