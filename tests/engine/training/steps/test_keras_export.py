"""The Keras example of the docs runs on every kind of exported model."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest

from engine.export import export_model
from engine.layout import END_MARK, Layout
from engine.store import find_model, load_model
from engine.tokens import CharacterTokenizer, SubwordTokenizer, WordTokenizer
from tests.factories import make_model, make_prose, make_random_snapshot

DOC_PATH = Path(__file__).parents[4] / "docs" / "model-file.md"
SNAPSHOT_FACTORIES = {
    "names": lambda: load_model(find_model("starter-names")).snapshot,
    "words": lambda: make_random_snapshot(WordTokenizer().extend_vocabulary([make_prose()])),
    "subwords": lambda: make_random_snapshot(
        SubwordTokenizer.learn([make_prose()], 20), voices=("one",), pointer=4
    ),
    "items": lambda: replace(
        make_random_snapshot(CharacterTokenizer(f"\nab{END_MARK}")), layout=Layout.ITEMS
    ),
}


@pytest.mark.parametrize(
    "kind", [pytest.param("names", marks=pytest.mark.slow), "words", "subwords", "items"]
)
def test_documented_example_samples_from_an_export(kind, tmp_path, monkeypatch, capsys):
    snapshot, variables = SNAPSHOT_FACTORIES[kind](), {}
    monkeypatch.chdir(tmp_path)
    export_model(make_model(snapshot), tmp_path / "speeches.keras")
    (example,) = re.findall(r"```python\n(.*?)```", DOC_PATH.read_text("utf-8"), re.DOTALL)
    exec(example, variables)
    tokens = ast.literal_eval(capsys.readouterr().out)
    assert len(tokens) == 20 and set(tokens) <= set(snapshot.tokenizer.token_texts[1:])
    assert variables["ids"][0] == snapshot.boundary_id
