import shutil
from dataclasses import replace

import pytest

from engine.corpus import CorpusOptions, TextSource, read_corpus
from engine.errors import UserError
from engine.store import (
    delete_cached_corpus,
    delete_model,
    delete_unused_corpora,
    find_model,
    list_cached_corpora,
    load_cached_corpus,
    rename_model,
    save_model,
)
from engine.store.corpus_cache import register_model_reference, store_corpus
from engine.store.locks import PathLock
from tests.factories import make_model, make_prose, make_random_snapshot


@pytest.fixture
def corpus():
    sources = [
        TextSource(make_prose(9) + "船 👩 \u2028\x85\n", "a"),
        TextSource(make_prose(9, 1), "b"),
    ]
    return read_corpus(sources, CorpusOptions(raw=True)).corpus


@pytest.fixture
def corpus_directory(corpus, home):
    return home / "cache" / "corpora" / corpus.digest


def save_model_with_corpus(corpus, path):
    store_corpus(corpus, path)
    save_model(make_model(make_random_snapshot(), corpus_digest=corpus.digest), path)
    return path


def test_a_corpus_round_trips_through_private_files(corpus, corpus_directory, tmp_path):
    path = save_model_with_corpus(corpus, tmp_path / "model.safetensors")
    assert load_cached_corpus(corpus.digest) == corpus
    assert {file.stat().st_mode & 0o777 for file in corpus_directory.iterdir()} == {0o600}
    assert corpus_directory.stat().st_mode & 0o777 == 0o700
    (cached,) = list_cached_corpora()
    assert (cached.name, cached.model_paths) == ("a + b", (path,))
    assert cached.size_bytes > len(make_prose(9))


def test_a_corpus_is_deleted_with_its_last_model(corpus, corpus_directory, home, tmp_path):
    external_path = save_model_with_corpus(corpus, tmp_path / "model.safetensors")
    delete_model(save_model_with_corpus(corpus, home / "models" / "model.safetensors"))
    delete_unused_corpora()
    assert load_cached_corpus(corpus.digest) == corpus
    external_path.unlink()
    delete_unused_corpora()
    assert not corpus_directory.exists()


def test_a_corpus_is_deleted_when_its_model_is_overwritten(corpus, tmp_path):
    save_model(
        make_model(make_random_snapshot()),
        save_model_with_corpus(corpus, tmp_path / "model.safetensors"),
    )
    assert list_cached_corpora() == []


def test_a_renamed_model_retains_its_corpus(corpus, home):
    renamed_path = rename_model(
        save_model_with_corpus(corpus, home / "models" / "model.safetensors"), "other"
    )
    assert [cached.model_paths for cached in list_cached_corpora()] == [(renamed_path,)]


def test_a_moved_model_retains_its_corpus(corpus, tmp_path):
    moved_path = save_model_with_corpus(corpus, tmp_path / "model.safetensors").rename(
        tmp_path / "other.safetensors"
    )
    register_model_reference(moved_path)
    assert [cached.model_paths for cached in list_cached_corpora()] == [(moved_path,)]


def test_finding_a_model_writes_nothing(corpus, corpus_directory, tmp_path):
    moved_path = save_model_with_corpus(corpus, tmp_path / "model.safetensors").rename(
        tmp_path / "other.safetensors"
    )
    before = set(corpus_directory.iterdir())
    assert find_model(moved_path) == moved_path
    assert set(corpus_directory.iterdir()) == before


def test_a_missing_model_retains_its_corpus_only_if_its_drive_is_unmounted(
    corpus, tmp_path, monkeypatch
):
    shutil.rmtree(save_model_with_corpus(corpus, tmp_path / "stick" / "model.safetensors").parent)
    with monkeypatch.context() as patch:
        patch.setattr("engine.store.corpus_cache._get_device_id", lambda _: -1)
        assert len(list_cached_corpora()) == 1
    assert list_cached_corpora() == []


def test_a_run_that_has_not_saved_yet_retains_its_corpus(corpus, tmp_path):
    with PathLock(tmp_path / "model.safetensors") as lock:
        store_corpus(corpus, lock.path)
        assert len(list_cached_corpora()) == 1
    assert list_cached_corpora() == []


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-20],
        lambda data: data.replace(b" the ", b" teh ", 1),
        lambda data: b"[1, 2]\n",
        lambda data: b"\xff" + data,
        lambda data: b"",
    ],
)
def test_a_damaged_corpus_reads_as_absent_and_can_be_cleared(
    corpus, corpus_directory, tmp_path, corrupt
):
    save_model_with_corpus(corpus, tmp_path / "model.safetensors")
    (corpus_directory / "corpus").write_bytes(corrupt((corpus_directory / "corpus").read_bytes()))
    assert load_cached_corpus(corpus.digest) is None
    delete_cached_corpus(list_cached_corpora()[0].digest)
    assert not corpus_directory.exists()


@pytest.mark.parametrize("digest", ["", "..", "."])
def test_a_digest_cannot_name_another_directory(corpus, tmp_path, digest):
    path = save_model_with_corpus(corpus, tmp_path / "model.safetensors")
    delete_cached_corpus(digest)
    assert load_cached_corpus(digest) is None
    assert load_cached_corpus(corpus.digest) == corpus
    with pytest.raises(UserError, match="damaged"):
        store_corpus(replace(corpus, digest=digest), path)
