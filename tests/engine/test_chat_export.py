"""Exporting models of a chat: the recital test, and aliases in models from before masking."""

import json
import os
import pty
from dataclasses import replace

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from engine.comparison import load_runs
from engine.corpus import TextSource, load_corpus
from engine.corpus.privacy.contacts import ContactAliases
from engine.errors import UserError
from engine.export import export_model
from engine.generation import Request, generate
from engine.generation.recital import RecitalError, run_recital_test
from engine.runs import resume_run, start_run
from engine.store import delete_cached_corpus, load_cached_corpus, load_model
from engine.store.corpus_cache import store_corpus
from engine.training import select_base_model
from engine.training.jobs import create_job
from tests.factories import (
    PHONE_SPEAKER,
    STREET_ADDRESS,
    build_chat_export,
    make_prose_corpus,
    make_tiny_settings,
)
from tests.tui.app_driver import run_app
from tests.tui.cli.test_commands import run_command, working_directory  # noqa: F401
from tui.cli import cli
from tui.reports.saving import export_runs

ALIAS = ContactAliases().replace_contacts(PHONE_SPEAKER)
MEMORISING_SETTINGS = make_tiny_settings({"hidden": 48, "window": 32}, steps=400)


def load_chat():
    return load_corpus([TextSource(build_chat_export(), f"Chat with {PHONE_SPEAKER}")])


def train_model(path, corpus, settings):
    return start_run(corpus, settings, path).finish().model


def create_untrained_model(path, corpus, settings):
    """Return the model that a run starts with, and cache its corpus. This compiles no step."""
    state, _ = create_job(corpus, settings, select_base_model(corpus, settings)).start(gpu=False)
    store_corpus(corpus, path)
    return state.build_model("finished", {})


def train_unmasked_model(path, settings):
    """Write a model file as releases before 0.2.0 did: unmasked, and without `provenance`."""
    train_model(path, load_chat().build_unmasked(), settings)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    header = json.loads(metadata["model"])
    del header["provenance"]
    save_file(load_file(path), path, metadata | {"model": json.dumps(header)})
    return load_model(path)


@pytest.fixture(scope="module")
def reciting_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("reciting") / "chat.safetensors"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEXTGEN_HOME", str(path.parent))
        train_model(path, load_chat(), MEMORISING_SETTINGS)
    return path


@pytest.fixture
def reciting_path(reciting_file, home):
    """Copy the model into the library, and cache its corpus."""
    (home / "models").mkdir(parents=True)
    path = reciting_file.copy_into(home / "models")
    store_corpus(load_chat(), path)
    return path


@pytest.mark.parametrize("suffix", [".safetensors", ".keras"])
def test_a_reciting_model_is_exported_only_when_allowed(reciting_path, tmp_path, suffix):
    model, target = load_model(reciting_path), tmp_path / f"gift{suffix}"
    with pytest.raises(RecitalError) as raised:
        export_model(model, target)
    assert raised.value.report.recitals[0].completion == STREET_ADDRESS
    assert list(tmp_path.glob("gift*")) == []
    export_model(model, target, allow_recital=True)
    assert target.exists()


def test_a_model_that_recites_nothing_needs_no_confirmation(tmp_path):
    model = create_untrained_model(
        tmp_path / "untrained.safetensors", load_chat(), make_tiny_settings(steps=1)
    )
    assert "recital test found nothing" in export_model(model, tmp_path / "gift.safetensors")


def test_an_untestable_model_needs_confirmation(reciting_path, tmp_path):
    model = load_model(reciting_path)
    delete_cached_corpus(model.card.corpus_digest)
    with pytest.raises(RecitalError, match="cannot be tested"):
        export_model(model, tmp_path / "gift.safetensors")


def test_a_fine_tune_is_tested_on_the_chat_of_its_base(reciting_path, tmp_path):
    settings = replace(make_tiny_settings(steps=1), scratch=False, start_from="chat", values={})
    model = create_untrained_model(tmp_path / "tuned.safetensors", make_prose_corpus(), settings)
    assert run_recital_test(model.snapshot).tested_count > 50
    delete_cached_corpus(load_chat().digest)
    with pytest.raises(RecitalError, match="cannot be tested"):
        export_model(model, tmp_path / "gift.safetensors")


def test_a_model_of_mail_is_tested_also_when_trained_from_the_cache(tmp_path):
    (mail := tmp_path / "keys.eml").write_text(f"Subject: Hi\n\n{build_chat_export(20)}")
    corpus = load_corpus([str(mail)])
    store_corpus(corpus, tmp_path / "mail.safetensors")
    corpus = load_cached_corpus(corpus.digest)
    model = create_untrained_model(
        tmp_path / "mail.safetensors", corpus, make_tiny_settings(steps=1)
    )
    assert "recital test" in export_model(model, tmp_path / "gift.safetensors")


def test_a_script_needs_allow_recital(reciting_path, tmp_path):
    refusal = run_command("export chat gift.safetensors", exit_code=1, input="y\n").stderr
    assert STREET_ADDRESS in refusal and "--allow-recital" in refusal
    assert not (tmp_path / "gift.safetensors").exists()
    assert STREET_ADDRESS in run_command("export chat gift.safetensors --allow-recital").stderr
    assert (tmp_path / "gift.safetensors").exists()
    for arguments in ("chat r.html", "m.safetensors n.safetensors"):
        assert (
            "does not apply"
            in run_command(f"export {arguments} --allow-recital", exit_code=1).stderr
        )


@pytest.mark.parametrize(("answer", "is_written"), [(b"y\n", True), (b"\n", False)])
def test_a_terminal_is_asked(reciting_path, tmp_path, monkeypatch, answer, is_written):
    controller, terminal = pty.openpty()
    os.write(controller, answer)
    with os.fdopen(controller), os.fdopen(terminal) as stdin, pytest.raises(SystemExit):
        monkeypatch.setattr("sys.stdin", stdin)
        cli(["export", "chat", "gift.safetensors"])
    assert (tmp_path / "gift.safetensors").exists() == is_written


async def test_the_app_asks_and_defaults_to_no(reciting_path, tmp_path):
    async with run_app() as driver:
        await driver.press("ctrl+l", "e", "enter", "enter")
        assert STREET_ADDRESS in driver.screen_text
        await driver.press("enter")
        assert not (tmp_path / "chat.safetensors").exists()
        await driver.press("e", "enter", "enter", "left", "enter")
        assert (tmp_path / "chat.safetensors").exists()


@pytest.mark.parametrize("level", ["char", "word", "subword"])
def test_a_shared_copy_has_an_alias_for_a_phone_number(tmp_path, level):
    corpus, settings = load_chat().build_unmasked(), make_tiny_settings(level=level)
    model = create_untrained_model(tmp_path / "chat.safetensors", corpus, settings)
    assert PHONE_SPEAKER in model.snapshot.speakers
    export_model(model, tmp_path / "gift.safetensors", allow_recital=True)
    copy = load_model(tmp_path / "gift.safetensors")
    assert set(copy.snapshot.speakers) == {"Ines", "Otto", ALIAS}
    assert "0143" not in " ".join(copy.snapshot.tokenizer.token_texts)


@pytest.mark.slow
@pytest.mark.parametrize("level", ["char", "word", "subword"])
def test_exports_of_an_unmasked_model_use_the_alias(tmp_path, level):
    path = tmp_path / "chat-with-1-202-555-0143.safetensors"
    model = train_unmasked_model(path, replace(MEMORISING_SETTINGS, level=level, steps=150))
    assert PHONE_SPEAKER in model.snapshot.speakers

    export_model(model, tmp_path / "gift.safetensors", allow_recital=True)
    copy = load_model(tmp_path / "gift.safetensors")
    assert set(copy.snapshot.speakers) == {"Ines", "Otto", ALIAS}
    assert copy.card.corpus == f"Chat with {ALIAS}"
    assert "0143" not in " ".join(copy.snapshot.tokenizer.token_texts)
    assert f"\n{ALIAS}:" in generate(copy.snapshot, Request(length=1500))

    export_runs(load_runs([path]), tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert ALIAS in report
    leaks = ("+1 2", "555 0", "555-0", "7946 0", "is 7351", "@example.com", STREET_ADDRESS)
    assert [text for text in leaks if text in report] == []


@pytest.mark.slow
def test_an_unmasked_model_resumes_from_its_sources(tmp_path):
    path = tmp_path / "older.safetensors"
    card = train_unmasked_model(path, make_tiny_settings(steps=2)).card
    delete_cached_corpus(card.corpus_digest)
    with pytest.raises(UserError, match="differ"):
        resume_run(path, 0.1, load_corpus([TextSource(build_chat_export(149))]))
    assert resume_run(path, 0.1, load_chat()).finish().model.card.steps > card.steps
