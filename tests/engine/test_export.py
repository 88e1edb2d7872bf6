import csv
import json
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from engine.corpus import CorpusOptions, replace_documents
from engine.errors import UserError
from engine.export import export_model
from engine.generation import (
    Request,
    Sampling,
    generate,
    predict_next_tokens,
    score_tokens,
    tokenize_text,
)
from engine.layout import Layout
from engine.store import EvaluationPoint, History, Sample, SampleSet, load_model
from engine.store.corpus_cache import store_corpus
from engine.store.locks import PathLock
from engine.store.records import Checkpoint
from engine.tokens import WordTokenizer
from tests.factories import make_corpus, make_model, make_random_snapshot

PLAIN_KERAS_SCRIPT = """
import json, sys
import keras, numpy as np
model = keras.saving.load_model("net.keras")
vocabulary = json.load(open("net.vocabulary.json"))
ids = [vocabulary["tokens"].index(character) for character in "\\nThe fee"]
output = model([np.array([ids[:-1]]), np.array([vocabulary["voices"].index("two")])])[0].numpy()
assert "engine" not in sys.modules
print(json.dumps([float(output[row, token]) for row, token in enumerate(ids[1:])]))
"""


@pytest.fixture
def model():
    snapshot = make_random_snapshot(
        layers=2, ngram_buckets=64, tied=True, pointer=4, voices=("one", "two")
    )
    history = History(
        (EvaluationPoint(5, 1.5, 0.25, 1.0, 2.0),), (SampleSet(5, (Sample("SECRET", 1, "x"),)),)
    )
    checkpoint = Checkpoint({"prompt": "SECRET"}, {"moment": np.ones(3, np.float32)})
    return replace(make_model(snapshot, sample="SECRET"), history=history, checkpoint=checkpoint)


def test_a_shared_copy_generates_the_same_text_without_private_data(model, tmp_path):
    path = tmp_path / "gift.safetensors"
    assert "recite" in export_model(model, path)
    assert b"SECRET" not in path.read_bytes()
    copy = load_model(path, checkpoint=True)
    assert copy.checkpoint is None
    assert generate(copy.snapshot, Request()) == generate(model.snapshot, Request())


@pytest.mark.slow
def test_plain_keras_loads_the_network_and_gives_the_same_probabilities(model, tmp_path):
    export_model(model, tmp_path / "net.keras")
    process = subprocess.run(
        [sys.executable, "-c", PLAIN_KERAS_SCRIPT], cwd=tmp_path, capture_output=True
    )
    assert process.returncode == 0, process.stderr.decode()
    snapshot = replace(
        model.snapshot, layout=Layout.LINES
    )  # prose would prepend a second line feed
    expected = score_tokens(
        snapshot, Request(voices=(("two", 1),)), tokenize_text(snapshot, "The fee")
    )
    assert json.loads(process.stdout) == pytest.approx(
        [score.probability for score in expected], rel=1e-4
    )


def test_the_history_is_exported_as_csv(model, tmp_path):
    export_model(model, tmp_path / "history.CSV")
    (row,) = csv.DictReader((tmp_path / "history.CSV").read_text().splitlines())
    assert (row["step"], float(row["valid_perplexity"])) == ("5", pytest.approx(np.exp(2)))


def test_no_file_is_replaced_without_replace_file(model, tmp_path):
    (tmp_path / "net.vocabulary.json").write_text("original")
    with pytest.raises(UserError, match="exists already"):
        export_model(model, tmp_path / "net.keras")
    with pytest.raises(UserError, match=r"\.safetensors"):
        export_model(model, tmp_path / "net.onnx")
    assert (tmp_path / "net.vocabulary.json").read_text() == "original"


def test_a_copy_never_replaces_a_model_that_is_training(tmp_path):
    path = tmp_path / "busy.safetensors"
    path.write_bytes(b"a checkpoint")
    with PathLock(path), pytest.raises(UserError, match="being trained"):
        export_model(make_model(make_random_snapshot()), path, replace_file=True)
    assert path.read_bytes() == b"a checkpoint"


@pytest.mark.parametrize("min_count", [0, 1, 2])
def test_a_shared_vocabulary_is_sorted_and_has_no_word_that_occurs_once(tmp_path, min_count):
    corpus = make_corpus(
        (0, "the zebra met the ant. my password is hunter. zebra met ant.", "", "")
    )
    corpus = replace_documents(corpus, corpus.documents)
    rare_words = ("my", "password", "is", "hunter") if min_count < 2 else ()
    words = WordTokenizer(
        ("<unk>", "\n", ".", "the", "zebra", "met", "ant", *rare_words), min_count=min_count
    )
    model, path = (
        make_model(make_random_snapshot(words), corpus_digest=corpus.digest),
        tmp_path / "m.safetensors",
    )
    if rare_words:
        with pytest.raises(UserError, match="resume"):
            export_model(model, path)
    store_corpus(corpus, path)
    export_model(model, path)
    assert b"hunter" not in path.read_bytes()
    copy = load_model(path).snapshot
    assert copy.tokenizer.words[2:] == (".", "ant", "met", "the", "zebra")

    def get_probability_ratio(snapshot):
        predictions = predict_next_tokens(snapshot, Request("the ant", Sampling(1)), 20)
        probabilities = {prediction.text: prediction.probability for prediction in predictions}
        return probabilities["zebra"] / probabilities["met"]

    assert get_probability_ratio(copy) == pytest.approx(
        get_probability_ratio(model.snapshot), rel=1e-4
    )


def test_a_shared_copy_retains_its_corpus_options(tmp_path):
    reading = CorpusOptions(layout=Layout.LINES, split=(80, 10, 10))
    export_model(make_model(make_random_snapshot(), reading=reading), tmp_path / "m.safetensors")
    assert load_model(tmp_path / "m.safetensors").card.reading == reading


@pytest.mark.parametrize("failure_count", [2, 1000])
def test_replacing_a_file_that_is_open_on_windows_is_retried(
    model, tmp_path, monkeypatch, failure_count
):
    path, attempts, original_replace = tmp_path / "history.csv", count(), Path.replace
    path.write_text("original")

    def replace_after_failures(source, target):
        if next(attempts) >= failure_count:
            return original_replace(source, target)
        error = PermissionError(13, "Access is denied")
        error.winerror = 5
        raise error

    monkeypatch.setattr(Path, "replace", replace_after_failures)
    if failure_count > 2:
        with pytest.raises(UserError, match="another program has it open"):
            export_model(model, path, replace_file=True)
    else:
        export_model(model, path, replace_file=True)
    assert (path.read_text() == "original") == (failure_count > 2)
