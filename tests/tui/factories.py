"""Factories for models that need no training and generate the same text on any machine."""

from dataclasses import replace
from itertools import pairwise
from math import log

import numpy as np

from engine.files import get_library_directory
from engine.layout import Layout
from engine.model import Architecture, Score, Snapshot
from engine.store import Baseline, EvaluationPoint, History, Sample, SampleSet, save_model
from engine.store.corpus_cache import store_corpus
from engine.tokens import CharacterTokenizer
from tests.factories import make_model, make_prose


def make_bigram_snapshot(text, voices=(), layout="prose"):
    """Build an LSTM whose weights make it a character bigram model of `text`."""
    tokenizer = CharacterTokenizer().extend_vocabulary([text])
    size = len(tokenizer.token_texts)
    architecture = Architecture(size, size, size, 1, len(voices), norm=False)
    weights = {
        name: np.zeros(shape, np.float32) for name, shape in architecture.weight_shapes.items()
    }
    weights["embedding"][:] = np.eye(size)
    weights["lstm0.kernel"][:, 2 * size : 3 * size] = 20 * np.eye(size)
    weights["lstm0.bias"][:] = np.repeat([20, -20, 0, 20], size)
    counts = np.full((size, size), 0.01)
    for previous_id, next_id in pairwise(tokenizer.encode(text).tolist()):
        counts[next_id, previous_id] += 1
    weights["output"][:] = np.log(counts) / np.tanh(1)
    for row in range(len(voices)):
        weights["voices"][1 + row, 2 + row] = 0.05
    turns = text.splitlines() if layout == "conversation" else ()
    speakers = tuple(dict.fromkeys(turn.partition(":")[0] for turn in turns))
    return Snapshot(architecture, weights, tokenizer, voices, Layout(layout), speakers=speakers)


def save_library_model(name="fables", text=None, voices=(), layout="prose", corpus=None, **card):
    """Save a bigram model of `text` in the library, and `corpus`, if any, in the cache."""
    points = tuple(
        EvaluationPoint(
            100 * index,
            2.0 * index,
            index / 4,
            log(3 + 30 / (1 + index) ** 1.3),
            log(3.6 + 30 / (1 + index) ** 1.3),
        )
        for index in range(31)
    )
    texts = ("qz;Te xk wwf", "thr ote the ande", "miller sold the gate at dawn.")
    sample_sets = (
        *(SampleSet(800 * index, (Sample("The ", 0.7, text),)) for index, text in enumerate(texts)),
        SampleSet(
            400, (Sample("A ", 0, "boat and a " * 12), Sample("A ", 1, "sailr fergot")), "epoch 1"
        ),
    )
    if corpus:
        store_corpus(corpus, get_library_directory() / f"{name}.safetensors")
        card["corpus_digest"] = corpus.digest
    model = make_model(
        make_bigram_snapshot(text or make_prose(), voices, layout),
        **{"train_tokens": 20_000, "valid_tokens": 2500, "valid_characters": 2500}
        | {"steps": 3000, "seconds": 60, "valid": Score(1.37, 2500, 1.98)}
        | card,
        plan={"layers": 1, "hidden": 32},
        best=points[-1],
        train=Score(1.2, 2500, 1.73),
        test=Score(1.39, 2500, 2.01),
        sample="The miller sold the gate at dawn.",
    )
    path = get_library_directory() / f"{name}.safetensors"
    save_model(replace(model, history=History(points, sample_sets, Baseline(1.6, 1.6))), path)
    return path
