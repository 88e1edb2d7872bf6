from pathlib import Path

import pytest

from engine.errors import UserError
from engine.files import get_library_directory
from engine.store import (
    delete_model,
    find_exclusive_corpus,
    find_interrupted_run,
    find_model,
    import_model,
    list_models,
    rename_model,
    save_model,
)
from engine.store.corpus_cache import load_cached_corpus, store_corpus
from engine.store.library import reserve_model_path
from engine.store.locks import PathLock
from tests.factories import make_model, make_prose_corpus, make_random_snapshot


def add_model(name, **card):
    with reserve_model_path(name) as lock:
        save_model(make_model(make_random_snapshot(), **card), lock.path)
    return lock.path


def test_reserved_names_are_unique_slugs():
    assert add_model("Austen + Wilde").stem == "austen-wilde"
    with reserve_model_path("Austen + Wilde") as unsaved_lock:
        assert unsaved_lock.path.stem == "austen-wilde-2"
        assert add_model("Austen + Wilde").stem == "austen-wilde-3"
    assert add_model("../[/]").stem == "model"
    assert add_model("starter").stem == "starter-2"


def test_a_damaged_file_is_listed_with_the_other_models():
    add_model("good").with_name("bad.safetensors").write_bytes(b"nonsense")
    entries = {entry.name: entry for entry in list_models()}
    assert entries["good"].card.corpus == "fables"
    assert "not a model file" in entries["bad"].error_message


@pytest.mark.parametrize("name", ["two", "../out", "", ".hidden", "starter", "a\x1bb"])
def test_renaming_never_overwrites_or_leaves_the_library(name):
    path, _ = add_model("one"), add_model("two")
    with pytest.raises(UserError):
        rename_model(path, name)
    assert sorted(entry.name for entry in list_models()) == ["one", "two"]


def test_a_renamed_model_is_found_under_its_new_name():
    renamed = rename_model(add_model("one"), "Jane v1.5")
    assert find_model("Jane v1.5") == renamed
    with pytest.raises(UserError, match="list_models"):
        find_model("one")


def test_the_cached_corpus_is_deleted_with_its_last_model():
    corpus = make_prose_corpus()
    store_corpus(corpus, get_library_directory() / "one.safetensors")
    first_path, second_path = (
        add_model("one", corpus_digest=corpus.digest),
        add_model("two", corpus_digest=corpus.digest),
    )
    assert find_exclusive_corpus(first_path) is None
    delete_model(first_path)
    assert load_cached_corpus(corpus.digest) == corpus
    delete_model(second_path)
    assert load_cached_corpus(corpus.digest) is None


def test_a_locked_model_is_neither_deleted_nor_offered_for_resuming():
    path = add_model("busy", status="running")
    with PathLock(path):
        assert find_interrupted_run() is None
        with pytest.raises(UserError, match="being trained"):
            delete_model(path)
    assert find_interrupted_run().path == path


def test_importing_validates_the_file_and_overwrites_nothing(tmp_path):
    source_path = tmp_path / "one.safetensors"
    source_path.write_bytes(add_model("one").read_bytes())
    assert import_model(source_path).stem == "one-2"
    source_path.write_bytes(b"nonsense")
    with pytest.raises(UserError):
        import_model(source_path)
    with pytest.raises(UserError, match="not in the library"):
        delete_model(source_path)


def test_a_library_name_takes_precedence_over_a_local_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("The ferry is late.")
    model = add_model("notes")
    assert (find_model("notes"), find_model("./notes")) == (model, Path("notes"))
    with pytest.raises(UserError, match="no model file"):
        find_model("~no-such-user/notes")


def test_deleting_by_relative_path_deletes_the_cached_corpus(monkeypatch):
    corpus = make_prose_corpus()
    store_corpus(corpus, get_library_directory() / "one.safetensors")
    model = add_model("one", corpus_digest=corpus.digest)
    monkeypatch.chdir(model.parent)
    delete_model(Path(model.name))
    assert load_cached_corpus(corpus.digest) is None


def test_a_symlink_loop_is_skipped():
    link_path = add_model("good").with_name("loop.safetensors")
    link_path.symlink_to(link_path)
    assert [entry.name for entry in list_models()] == ["good"]


def test_an_unwritable_library_raises_a_user_error(tmp_path):
    save_model(make_model(make_random_snapshot()), tmp_path / "gift.safetensors")
    get_library_directory().parent.mkdir(parents=True, exist_ok=True)
    get_library_directory().touch()
    with pytest.raises(UserError, match="cannot be changed"):
        import_model(tmp_path / "gift.safetensors")
