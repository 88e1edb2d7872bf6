import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from engine.errors import UserError
from engine.generation import Request, generate
from engine.store import Checkpoint, load_model, read_card, save_model
from engine.tokens import CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import make_model, make_prose, make_random_snapshot


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.safetensors"
    save_model(make_model(make_random_snapshot()), path)
    return path


def rewrite_file(path, change):
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    tensors, header = load_file(path), json.loads(metadata["model"])
    change(tensors, metadata, header)
    save_file(tensors, path, metadata | {"model": json.dumps(header)})


@pytest.mark.parametrize(
    "tokenizer",
    [
        CharacterTokenizer("\nab"),
        WordTokenizer().extend_vocabulary([make_prose()]),
        SubwordTokenizer.learn([make_prose()], 20),
    ],
)
def test_a_model_round_trips(tokenizer, path):
    model = make_model(make_random_snapshot(tokenizer, voices=("one", "два")))
    save_model(model, path)
    loaded = load_model(path)
    request = Request(voices=(("два", 1),))
    assert generate(loaded.snapshot, request) == generate(model.snapshot, request)
    assert loaded.card == model.card


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensors, metadata, header: metadata.update(format="pt"), "not a textgen-tui model"),
        (lambda tensors, metadata, header: metadata.update(version="4"), "Upgrade"),
        (
            lambda tensors, metadata, header: header["architecture"].update(hidden=10**12),
            r"has shape .*; expected",
        ),
        (lambda tensors, metadata, header: header["architecture"].update(layers=10**12), "layers"),
        (lambda tensors, metadata, header: header.update(voices=["x"]), "voices"),
        (lambda tensors, metadata, header: header.pop("card"), "card"),
        (lambda tensors, metadata, header: tensors.pop("tokenizer"), "damaged"),
        (lambda tensors, metadata, header: tensors["weights/output"].fill(np.nan), "not finite"),
        (lambda tensors, metadata, header: tensors.pop("weights/output"), "'output' is missing"),
        (
            lambda tensors, metadata, header: tensors.update({"weights/extra": np.ones(1)}),
            "'extra' is not part",
        ),
        (
            lambda tensors, metadata, header: header.update(endings={"mark": 999, "log_odds": [0]}),
            "mark is 999",
        ),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(path, change, cause):
    rewrite_file(path, change)
    with pytest.raises(UserError, match=cause):
        load_model(path)


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[:-10], lambda data: b"", lambda data: b"\xff" * 8 + data[8:]]
)
def test_a_truncated_or_foreign_file_is_refused(path, corrupt):
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(UserError, match="cut short, damaged or not a model"):
        load_model(path)


def test_paths_may_be_strings(path):
    model = load_model(str(path))
    save_model(model, str(path.with_stem("copy")))
    assert read_card(str(path.with_stem("copy"))) == model.card


@pytest.mark.parametrize("precision", ["float32", "float16", "int8"])
def test_non_contiguous_arrays_are_saved_in_logical_order(path, precision):
    snapshot = make_random_snapshot()
    weights = {name: np.asfortranarray(weight) for name, weight in snapshot.weights.items()}
    snapshot = replace(snapshot, weights=weights)
    matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
    arrays = {"transposed": matrix.T, "strided": matrix[::-1, ::2], "scalar": matrix[1, 1, ...]}
    checkpoint = Checkpoint({}, arrays, snapshot)
    save_model(replace(make_model(snapshot), checkpoint=checkpoint), path, precision)
    loaded = load_model(path, checkpoint=True)
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded.checkpoint.arrays[name], array, strict=True)
    for name, weight in weights.items():
        np.testing.assert_array_equal(loaded.checkpoint.fallback.weights[name], weight)
        np.testing.assert_allclose(loaded.snapshot.weights[name], weight, atol=0.01)


def test_int8_rounds_each_matrix_row_by_its_own_scale_and_keeps_vectors(path):
    snapshot = make_random_snapshot(pointer=4)
    output = snapshot.weights["output"].copy()
    output[:3] *= np.array([[0], [1e-4], [1e4]], np.float32)
    snapshot = replace(snapshot, weights=snapshot.weights | {"output": output})
    save_model(make_model(snapshot), path, "int8")
    tensors, loaded = load_file(path), load_model(path).snapshot.weights
    for name, weight in snapshot.weights.items():
        assert loaded[name].dtype == np.float32
        if weight.ndim == 1:
            np.testing.assert_array_equal(tensors[f"weights/{name}"], weight, strict=True)
        else:
            assert tensors[f"weights/{name}"].dtype == np.int8
            half_step = np.abs(weight).max(axis=1, keepdims=True) / 254
            assert (np.abs(loaded[name] - weight) <= half_step * 1.001).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda tensors: tensors.pop("scales/output"),
        *(
            lambda tensors, value=value: tensors["scales/output"].put(1, value)
            for value in (np.nan, np.inf, 1e38, -1, 0)
        ),
        lambda tensors: tensors.update({"scales/output": np.ones(1, np.float32)}),
        lambda tensors: tensors.update({"scales/output": tensors["scales/output"][:, None]}),
        lambda tensors: tensors.update({"scales/output": tensors["scales/output"].view(np.int32)}),
        lambda tensors: tensors.update({"scales/output_bias": tensors["scales/output"].copy()}),
        lambda tensors: tensors.update({"weights/output": tensors["weights/output"].view("u1")}),
    ],
)
def test_damaged_scales_are_refused(path, change):
    save_model(load_model(path), path, "int8")
    rewrite_file(path, lambda tensors, metadata, header: change(tensors))
    with pytest.raises(UserError, match=r"is damaged: .*scales"):
        load_model(path)


def test_an_unknown_precision_is_refused(path):
    with pytest.raises(UserError, match="one of float32, float16, int8, not 'int4'"):
        save_model(load_model(path), path, "int4")
