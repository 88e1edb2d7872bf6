"""What the names starter reads: short items, in a voice for each kind and form."""

from collections import Counter
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from random import Random

from engine.layout import Layout
from engine.tokens import CharacterTokenizer
from engine.training.data.dataset import Dataset
from tools.pretraining.documents import read_lines
from tools.pretraining.encoding import Section, build_dataset, encode_sections, split_validation

_PROPER_NAME_LISTS = ("people", "surnames", "places", "creatures")
NAME_LISTS = (*_PROPER_NAME_LISTS, "words", "lists")
_ALPHABET_SIZE = 200
_MAX_LENGTH = 47  # characters


def load_name_epochs(directory: Path) -> Iterator[Dataset]:
    items = _group_by_voice(directory)
    voices = tuple(items)
    tokenizer = CharacterTokenizer().extend_vocabulary(["".join(names) for names in items.values()])
    splits = {voice: split_validation(names) for voice, names in items.items()}
    train, valid = (
        encode_sections(
            tokenizer,
            voices,
            [Section(voice, Layout.LIST, splits[voice][part]) for voice in voices],
        )
        for part in range(2)
    )
    return repeat(
        build_dataset("many lists of names", Layout.LIST, tokenizer, voices, train, valid)
    )


def _group_by_voice(directory: Path) -> dict[str, list[str]]:
    lines = [(source, line) for source in NAME_LISTS for line in read_lines(directory, source)]
    character_counts = Counter("".join(line for _, line in lines))
    alphabet = {character for character, _ in character_counts.most_common(_ALPHABET_SIZE)}
    items: dict[str, list[str]] = {
        voice: [] for voice in (*_PROPER_NAME_LISTS, "words", "things", "world")
    }
    rng = Random(0)
    for source, line in lines:
        if 1 < len(line) <= _MAX_LENGTH and alphabet.issuperset(line):
            voice, item = _assign_voice(source, line, rng)
            items[voice].append(item)
    people, surnames = items["people"], items["surnames"]
    items["usernames"] = [name.lower() for name in people]
    items["full-names"] = [
        f"{name} {rng.choice(rng.choice([people, surnames]))}" for name in people
    ]
    return items


def _assign_voice(source: str, name: str, rng: Random) -> tuple[str, str]:
    """Return a voice, and `name` in its form: a short list could not teach the model a form."""
    if not name.isascii():
        return "world", name
    if not name.isalpha():
        return "things", rng.choices([name, name.capitalize(), name.title()], [6, 2, 2])[0]
    if source in _PROPER_NAME_LISTS and rng.random() < 0.9:
        return source, name.capitalize()
    return "words", name.lower()
