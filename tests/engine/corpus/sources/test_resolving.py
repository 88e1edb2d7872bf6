import pytest

from engine.corpus import (
    DEFAULT_SOURCES,
    TextSource,
    get_catalogue,
    read_corpus,
)
from engine.corpus.sources.resolving import resolve_source
from engine.errors import UserError


def test_the_default_is_the_speeches_since_1993_without_applause():
    result = read_corpus(DEFAULT_SOURCES)
    corpus = result.corpus
    assert (corpus.name, len(corpus.documents)) == ("speeches 1993-2026", 28)
    assert (corpus.voices, corpus.layout, corpus.built_in) == ((), "prose", True)
    assert "[Laughter]" not in result.text
    assert all(document.train and document.valid and document.test for document in corpus.documents)


def test_speeches_by_president_or_by_years():
    lincoln = [f"Abraham Lincoln, {year}" for year in range(1861, 1865)]
    for source in ("speeches:Lincoln", "speeches:1861-1864"):
        assert [document.title for document in read_corpus([source]).corpus.documents] == lincoln


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("speeches:roosevelt", "speeches:theodore-roosevelt or speeches:franklin-d-roosevelt"),
        ("speeches:1500-1600", "names no speeches"),
        ("austen:11", "not in the catalogue, which has 1342"),
        ("gutenberg:emma", "needs a book's number"),
        ("missing.txt", "missing.txt: there is no such file or folder"),
        ("", "no such file or folder"),
    ],
)
def test_invalid_source_error_suggests_alternatives(source, message):
    with pytest.raises(UserError, match=message):
        read_corpus([source])


def test_everything_in_the_catalogue_is_a_source():
    collections = get_catalogue()
    assert [collection.label for collection in collections[:4]] == [
        "Speeches",
        "Austen",
        "Wilde",
        "Fitzgerald",
    ]
    assert (collections[0].entries[0].label, collections[0].entries[0].source) == (
        "1993-2026",
        "speeches",
    )
    for collection in collections:
        for entry in collection.entries:
            assert (
                resolve_source(entry.source).collection
                == resolve_source(collection.source).collection
            )
            assert entry.size > 0
            assert entry.needs_download == (collection.label != "Speeches")


def test_existing_path_takes_precedence_over_a_built_in_name(write_file, tmp_path, monkeypatch):
    write_file("austen/notes.txt", "My own notes.")
    monkeypatch.chdir(tmp_path)
    assert read_corpus(["austen"]).text == "My own notes.\n\n"


def test_sources_of_one_group_share_a_voice_only_in_a_mixed_corpus():
    assert read_corpus(["speeches:lincoln", "speeches:ford"]).corpus.voices == ("lincoln", "ford")
    corpus = read_corpus(
        ["speeches:lincoln", TextSource("A note.", "mine"), "speeches:ford"]
    ).corpus
    assert (corpus.voices, corpus.name) == (("speeches", "mine"), "speeches + mine")
    assert [document.voice for document in corpus.documents] == [1] * 7 + [2]


def test_voice_names_are_unique_and_sanitized(write_file):
    names = ["a/notes.txt", "b/Notes.md", "\x1b[31mred.txt"]
    sources = [write_file(name, f"Note {index}.") for index, name in enumerate(names)]
    assert read_corpus(sources).corpus.voices == ("notes", "Notes 2", "red")


@pytest.mark.parametrize(("count", "voices"), [(1, 0), (2, 2), (16, 16), (17, 0)])
def test_two_to_sixteen_sources_are_voices(paragraphs, count, voices):
    sources = [TextSource(text, f"p{index}") for index, text in enumerate(paragraphs[:count])]
    assert len(read_corpus(sources).corpus.voices) == voices


def test_repeated_source_is_read_once(write_file):
    path = write_file("a.txt", "Once.")
    result = read_corpus([path, path])
    assert (result.corpus.name, result.text) == ("a", "Once.\n\n")
