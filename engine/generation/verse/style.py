"""The measurements and the dictionary that a model's verse is written with."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from engine.errors import UserError
from engine.form import Verse
from engine.generation.request import Request
from engine.generation.stored_form import get_active_form, load_form
from engine.generation.stream import generate
from engine.generation.verse.options import parse_scheme, validate_syllables
from engine.language.lexicon import detect_language
from engine.language.prosody import Prosody
from engine.language.rhyming_dictionary import RhymingDictionary, load_rhyming_dictionary
from engine.language.words import split_words
from engine.layout import Layout
from engine.model import Snapshot

_LANGUAGE_SAMPLE_TOKENS = 400


class VerseStyle(NamedTuple):
    language: str
    verse: Verse

    @property
    def prosody(self) -> Prosody:
        return Prosody(self.language)

    @property
    def dictionary(self) -> RhymingDictionary:
        return load_rhyming_dictionary(self.language, self.verse.end_words)


def find_model_style(snapshot: Snapshot) -> VerseStyle | None:
    """Return None if `snapshot` cannot write verse: its syllables cannot be counted."""
    if snapshot.layout is not Layout.ITEMS:
        return None
    form = load_form(snapshot)
    if form.verse:
        return VerseStyle(form.language, form.verse)
    # A form with `recurrence` was measured, so it has no verse because the script is unsupported.
    language = "" if form.recurrence else _detect_model_language(snapshot)
    return VerseStyle(language, Verse()) if language else None


@lru_cache(maxsize=2)
def _detect_model_language(snapshot: Snapshot) -> str:
    """Identify the language from a sample, for an older model whose corpus is not cached."""
    sample = generate(snapshot, Request(length=_LANGUAGE_SAMPLE_TOKENS, plain=True))
    return detect_language(Counter(split_words(sample)))


def get_verse_style(snapshot: Snapshot, request: Request) -> VerseStyle:
    """Return the style for `request`. Raise `UserError` if its verse cannot be written."""
    constraints = request.constraints
    parse_scheme(constraints.rhyme)
    validate_syllables(constraints.syllables)
    if not (style := find_model_style(snapshot)):
        name = "syllables" if constraints.syllables else "rhyme"
        raise UserError(
            f"`{name}` needs a model of items of many lines in the Latin, Greek or Cyrillic script."
        )
    if get_active_form(snapshot, request).verse:
        return style
    return style._replace(verse=replace(Verse(), end_words=style.verse.end_words))


def get_prosody(snapshot: Snapshot) -> Prosody:
    """Return the prosody of the language of `snapshot`, or one by spelling if it is unknown."""
    style = find_model_style(snapshot)
    return Prosody(style.language if style else "")
