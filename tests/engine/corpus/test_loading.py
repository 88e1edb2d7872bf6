import subprocess
import sys
from dataclasses import replace

import pytest

from engine.corpus import (
    CorpusOptions,
    TextSource,
    has_word_spaces,
    load_corpus,
    read_corpus,
    replace_documents,
)
from engine.errors import UserError


def test_tiny_text_is_readable_but_not_trainable(read_text):
    assert read_text("The ferry is late.").text == "The ferry is late.\n\n"
    with pytest.raises(UserError, match=r"it has 20 characters.* at least 300"):
        load_corpus([TextSource("The ferry is late.")])


def test_split_may_assign_all_text_to_training(read_text, get_prose):
    corpus = load_corpus([TextSource(get_prose())], CorpusOptions(split=(100, 0, 0)))
    assert corpus.documents[0].train == get_prose()
    assert "no validation text" in read_text(get_prose(), split=(100, 0, 0)).report.advice[-1]


def test_as_test_corpus_puts_each_document_in_the_test_part(get_prose):
    result = read_corpus([TextSource(get_prose(0, 20), "a"), TextSource(get_prose(20, 40), "b")])
    test_corpus = result.as_test_corpus()
    assert [
        (document.voice, document.train, document.valid, document.test)
        for document in test_corpus.documents
    ] == [
        (1, "", "", get_prose(0, 20)),
        (2, "", "", get_prose(20, 40)),
    ]
    assert test_corpus.digest != result.corpus.digest


def test_held_out_digest_depends_only_on_validation_text(write_file, get_prose):
    options = CorpusOptions(valid=write_file("valid.txt", get_prose(0, 5)))
    first, second = (load_corpus([TextSource(get_prose(5, stop))], options) for stop in (30, 40))
    assert first.held_out_digest == second.held_out_digest
    assert first.digest != second.digest


def test_raising_from_progress_cancels_at_every_stage(write_file, get_prose, tmp_path):
    class CancelledError(Exception):
        pass

    write_file("notes/a.txt", get_prose(0, 5))
    write_file("notes/b.csv", "text\nOne row\nAnother row\n")
    sources, calls = [str(tmp_path / "notes")], []
    read_corpus(sources, progress=calls.append)
    assert {"Reading", "Cleaning", "Finding repeats", "Splitting"} <= {call.stage for call in calls}
    for call in calls:

        def cancel(progress, call=call):
            if progress == call:
                raise CancelledError

        with pytest.raises(CancelledError):
            read_corpus(sources, progress=cancel)


def test_plain_text_imports_no_format_library(write_file):
    script = (
        "import sys; from engine.corpus import read_corpus; read_corpus(['speeches', sys.argv[1]]);"
        "print(sorted({'pandas', 'pypdfium2', 'requests', 'selectolax'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, write_file("a.txt", "Plain words.")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("text", "spaces"),
    [
        ("She said that the ferry was late, and that they would have to wait.", True),
        ("Le bac était en retard, et il a fallu attendre sur le quai.", True),
        ("渡し船が遅れていたので、私たちは岸で待つことにした。", False),
        ("if not this: the = (that[0], to(it))\n", True),
    ],
)
def test_has_word_spaces(read_text, text, spaces):
    corpus = read_text(text * 3).corpus
    assert has_word_spaces(corpus) == spaces


@pytest.mark.parametrize("option", ["column", "encoding"])
def test_inapplicable_option_raises_unless_inherited(write_file, option):
    options = CorpusOptions(**{option: "latin-1"})
    plain = [write_file("a.txt", "Plain words.")] if option == "column" else []
    for source in (TextSource("Pasted words."), "speeches:ford", *plain):
        with pytest.raises(UserError, match=f"`{option}` applies only to"):
            read_corpus([source], options)
        assert read_corpus([source], options, inherited=[option]).text == read_corpus([source]).text


def test_option_is_accepted_if_one_file_uses_it(write_file, tmp_path):
    write_file("mixed/a.txt", "Plain words.")
    write_file("mixed/b.csv", "dish,cook\nSoup,Ada\nPie,Bo\n")
    options = CorpusOptions(encoding="utf-8", column="cook")
    result = read_corpus([str(tmp_path / "mixed"), TextSource("More.")], options)
    assert result.text.split() == ["Plain", "words.", "Ada", "Bo", "More."]


def test_digest_depends_on_layout(read_text, get_prose):
    corpus = read_text(get_prose(0, 5)).corpus
    assert replace_documents(corpus, corpus.documents).digest == corpus.digest
    assert (
        replace_documents(replace(corpus, layout="lines"), corpus.documents).digest != corpus.digest
    )
