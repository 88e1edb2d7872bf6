"""Factories for the small corpora and models that tests use."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np

from engine.corpus import Corpus, CorpusOptions, Document, TextSource, load_corpus
from engine.layout import Layout
from engine.model import Architecture, Snapshot
from engine.store import Model, ModelCard
from engine.tokens import CharacterTokenizer
from engine.training import Settings

TINY_PLAN_VALUES = {
    "hidden": 16,
    "embedding": 8,
    "layers": 1,
    "batch": 16,
    "window": 8,
    "ngram_buckets": 0,
}

_SUBJECTS = ["The miller", "A sailor", "Our Agnes", "The old fox", "Mr. Finch", "Nobody"]
_VERBS = ["carried", "painted", "forgot", "counted", "mended", "sold"]
_OBJECTS = ["the lantern", "seven apples", "a wooden boat", "her letters", "the gate"]
_ADVERBIALS = ["at dawn", "in the rain", "before supper", "last winter", "with a sigh"]

# Fictional contact details, for `build_chat_export`.
PHONE_SPEAKER = "+1 202 555 0143"
STREET_ADDRESS = "27 Juniper Row"
SECRET_VALUES = ("555", "0143", "7946", "example.com", "7351")
_SPEAKERS = ("Ines", PHONE_SPEAKER, "Otto")
_PRIVATE_MESSAGES = (
    "gate code is 7351",
    "ring me on 020 7946 0123",
    "mail ines@example.com",
    f"we live at {STREET_ADDRESS}",
    "did 7351 work",
)


@cache
def make_prose(paragraphs=120, seed=0):
    rng = np.random.default_rng(seed)

    def make_sentence():
        return (
            " ".join(rng.choice(words) for words in (_SUBJECTS, _VERBS, _OBJECTS, _ADVERBIALS))
            + "."
        )

    return "".join(" ".join(make_sentence() for _ in range(4)) + "\n\n" for _ in range(paragraphs))


def make_prose_corpus(**options):
    return load_corpus([TextSource(make_prose(), "fables")], CorpusOptions(**options))


def make_corpus(*documents, voices=(), layout="prose"):
    """Build a corpus from `documents`, each a tuple (voice, train, valid, test)."""
    built_documents = tuple(
        Document(f"title {index}", *fields) for index, fields in enumerate(documents)
    )
    return Corpus("made", built_documents, voices, Layout(layout), False, False, "a" * 64, "b" * 64)


def make_tiny_settings(values=None, **settings):
    return Settings(
        **{"steps": 30, "seed": 1, "scratch": True} | settings,
        values=TINY_PLAN_VALUES | (values or {}),
    )


def make_random_snapshot(tokenizer=None, voices=(), seed=0, **shape):
    tokenizer = tokenizer or CharacterTokenizer().extend_vocabulary([make_prose()])
    shape = {"embedding": 6, "hidden": 10, "layers": 1} | shape
    architecture = Architecture(len(tokenizer.token_texts), voices=len(voices), **shape)
    rng = np.random.default_rng(seed)
    weights = {
        name: rng.normal(0, 0.3, size).astype(np.float32)
        for name, size in architecture.weight_shapes.items()
    }
    return Snapshot(architecture, weights, tokenizer, voices)


def make_fixed_snapshot(probabilities, layout="prose"):
    """Build a model whose next-character distribution is always `probabilities`."""
    tokenizer = CharacterTokenizer("\n" + "".join(probabilities).replace("\n", ""))
    snapshot = make_random_snapshot(tokenizer)
    weights = {name: np.zeros_like(weight) for name, weight in snapshot.weights.items()}
    letters = ["", *tokenizer.alphabet]
    weights["output_bias"][:] = np.log([probabilities.get(letter, 1e-30) for letter in letters])
    return replace(snapshot, weights=weights, layout=Layout(layout))


def make_model(snapshot, **card):
    created = datetime(2027, 1, 1, tzinfo=UTC)
    level, parameters = snapshot.tokenizer.level, snapshot.architecture.parameter_count
    default_card = ModelCard(
        "fables", "a" * 64, "b" * 64, level, parameters, created, status="finished"
    )
    return Model(snapshot, replace(default_card, **card))


def build_chat_export(message_count=150):
    """Build a WhatsApp export in which every third message is one of `_PRIVATE_MESSAGES`."""
    sentences = make_prose().replace("\n\n", " ").split(". ")
    lines = []
    for index in range(message_count):
        message = sentences[index] if index % 3 else _PRIVATE_MESSAGES[index // 3 % 5]
        speaker = _SPEAKERS[index // 2 % 3]
        lines.append(f"12/03/2024, {10 + index // 60}:{index % 60:02} - {speaker}: {message}\n")
    return "".join(lines)
