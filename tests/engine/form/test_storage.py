from dataclasses import replace

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from engine.corpus import TextSource, load_corpus
from engine.export import export_model
from engine.form import Form, measure_form
from engine.generation import Request, describe_form
from engine.store import Model, load_model, save_model
from engine.store.corpus_cache import store_corpus
from engine.training import Settings, select_base_model
from engine.training.jobs import ResumedJob, create_job
from tests.factories import make_model, make_prose, make_random_snapshot, make_tiny_settings
from tests.verse_factories import make_songs, make_verse_snapshot

PROSE = load_corpus([TextSource(make_prose(40))])


def save_without_form(model, path):
    """Write `model` as format version 2 did."""
    save_model(model, path)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() | {"version": "2"}
    tensors = {name: tensor for name, tensor in load_file(path).items() if name != "form"}
    save_file(tensors, path, metadata)


def start_job(corpus, settings):
    job = create_job(corpus, settings, select_base_model(corpus, settings))
    state, _ = job.start(gpu=False)
    return job, Model(state.best, state.card)


def test_form_survives_saving(tmp_path):
    snapshot, path = make_verse_snapshot(has_chorus=True), tmp_path / "songs.safetensors"
    save_model(make_model(snapshot), path)
    assert load_model(path).snapshot.form == snapshot.form


def test_only_running_text_from_scratch_is_plain(tmp_path):
    _, scratch_model = start_job(PROSE, make_tiny_settings())
    assert scratch_model.snapshot.form == Form()
    save_model(scratch_model, path := tmp_path / "base.safetensors")
    _, tuned_model = start_job(PROSE, Settings(steps=1, start_from=str(path)))
    assert tuned_model.snapshot.form.language == "en"
    songs = load_corpus([TextSource("\n* * *\n".join(make_songs()))])
    assert start_job(songs, make_tiny_settings())[1].snapshot.form.verse.patterns


@pytest.mark.parametrize(
    ("started_from", "is_cached", "expected"),
    [("starter", True, ("real words", "no loops")), ("starter", False, ()), (None, True, ())],
)
def test_an_older_fine_tune_gains_a_form_from_its_cached_corpus(
    tmp_path, started_from, is_cached, expected
):
    path, export_path = tmp_path / "older.safetensors", tmp_path / "shared.safetensors"
    card = {"corpus_digest": PROSE.digest, "started_from": started_from}
    save_without_form(make_model(make_random_snapshot(), **card), path)
    if is_cached:
        store_corpus(PROSE, path)
    model = load_model(path)
    assert describe_form(model.snapshot, Request()) == expected
    export_model(model, export_path)
    assert load_model(export_path).snapshot.form == (
        measure_form(PROSE, ()) if expected else Form()
    )


def test_resuming_an_older_model_stores_its_form():
    job, model = start_job(PROSE, make_tiny_settings())
    snapshot = replace(model.snapshot, form=Form(unmeasured_corpus=PROSE.digest))
    state, _ = ResumedJob(replace(model, snapshot=snapshot), job.data, None).start(gpu=False)
    assert state.best.form == measure_form(PROSE, ())
