"""Factories for small corpora of verse, and for untrained models that have their form."""

from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from engine.form import measure_form
from engine.layout import Layout
from engine.tokens import CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import make_corpus, make_random_snapshot

_RHYME_WORDS = [
    ["day", "way", "bay", "hay", "clay"],
    ["night", "light", "sight", "height", "kite"],
    ["sea", "tree", "key", "bee", "knee"],
    ["rain", "lane", "chain", "pain", "grain"],
    ["snow", "crow", "foe", "glow", "dough"],
]
_ADJECTIVES = ["cold", "old", "green", "bright", "small", "wild"]
_NOUNS = ["miller", "sailor", "river", "shepherd", "lantern", "meadow"]


def make_stanza(rng, scheme="ABAB"):
    """Return lines of six syllables, such as "The sailor found cold rain"."""
    letters = sorted(set(scheme))
    groups = rng.permutation(len(_RHYME_WORDS))
    words = {
        letter: iter(rng.permutation(_RHYME_WORDS[group]))
        for letter, group in zip(letters, groups, strict=False)
    }
    lines = [
        f"The {rng.choice(_NOUNS)} found {rng.choice(_ADJECTIVES)} {next(words[letter])}"
        for letter in scheme
    ]
    return ",\n".join(lines) + "."


def make_quatrains(count=12, scheme="ABAB"):
    rng = np.random.default_rng(0)
    return [make_stanza(rng, scheme) for _ in range(count)]


def make_songs(count=12):
    """Return titled songs: a verse, a chorus, another verse, and the chorus again."""
    rng, songs = np.random.default_rng(0), []
    for _ in range(count):
        first, second, chorus = (make_stanza(rng, "AA") for _ in range(3))
        stanzas = [first, f"[Chorus]\n{chorus}", second, f"[Chorus]\n{chorus}"]
        songs.append("\n\n".join([f"The {rng.choice(_ADJECTIVES)} song", *stanzas]))
    return songs


def make_item_corpus(pieces):
    return make_corpus((0, Layout.ITEMS.join_segments(pieces), "", ""), layout="items")


@cache
def make_verse_snapshot(level="word", has_chorus=False):
    """Build a unigram model of the quatrains or the songs, with their form."""
    corpus = make_item_corpus(make_songs() if has_chorus else make_quatrains())
    text = corpus.documents[0].train + " ".join(chain.from_iterable(_RHYME_WORDS * 2))
    tokenizer = {
        "char": lambda: CharacterTokenizer().extend_vocabulary([text]),
        "subword": lambda: SubwordTokenizer.learn([text * 2], 200),
        "word": lambda: WordTokenizer().extend_vocabulary([text]),
    }[level]()
    snapshot = make_random_snapshot(tokenizer)
    counts = np.bincount(tokenizer.encode(text), minlength=len(tokenizer.token_texts))
    weights = snapshot.weights | {"output_bias": np.log(counts + 1e-4, dtype=np.float32)}
    return replace(snapshot, weights=weights, layout=Layout.ITEMS, form=measure_form(corpus, ()))
