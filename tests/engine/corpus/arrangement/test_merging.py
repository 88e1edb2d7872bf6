import json
import textwrap

import pytest

from engine.corpus import CorpusOptions, TextSource, read_corpus
from tests.engine.corpus.sample_texts import CONVERSATION, POEMS, TITLED, TITLES, split_items


@pytest.fixture
def read_directory(write_file, tmp_path):
    def read_directory(contents, suffix="txt", **options):
        for number, content in enumerate(contents):
            write_file(f"mine/{number:03}.{suffix}", content)
        return read_corpus([str(tmp_path / "mine")], CorpusOptions(**options))

    return read_directory


def test_short_files_are_the_items_of_one_document(read_directory):
    result = read_directory([f"\n{poem}\n" for poem in POEMS])
    assert (split_items(result), result.report.item, result.report.documents) == (
        POEMS,
        "a file",
        1,
    )


def test_short_files_in_an_archive_are_items(read_file, make_zip):
    archive = make_zip({f"{number:02}.txt": poem for number, poem in enumerate(POEMS)})
    assert split_items(read_file("poems.zip", archive)) == POEMS


def test_files_of_one_record_are_items(read_directory):
    pairs = zip(TITLES, POEMS, strict=True)
    result = read_directory(
        [json.dumps({"title": title, "text": text}) for title, text in pairs], "json"
    )
    assert (split_items(result), result.report.documents) == (TITLED, 1)


def test_files_of_several_poems_are_segmented(read_directory):
    assert (
        split_items(read_directory(["\n%\n".join(POEMS[n : n + 2]) for n in range(0, 12, 2)]))
        == POEMS
    )


def test_chapters_are_items_only_when_asked(read_directory, get_prose):
    chapters = [get_prose(n, n + 20).strip() for n in range(0, 200, 20)]
    assert read_directory(chapters).corpus.layout == "prose"
    assert split_items(read_directory(chapters, layout="items")) == chapters


@pytest.mark.parametrize(
    ("name", "heading", "size"), [("ch{}", "", 900), ("a{}", "Chapter 3", 900), ("0{}", "", 3000)]
)
def test_short_chapters_stay_prose(write_file, tmp_path, get_prose, name, heading, size):
    for n in range(8):
        write_file(f"{name.format(n)}.txt", f"{heading}\n\n{get_prose(20 * n)[:size]}")
    assert read_corpus([str(tmp_path)]).corpus.layout == "prose"


def test_hard_wrapped_stories_are_joined(read_directory, paragraphs):
    stories = [paragraphs[n : n + 3] for n in range(0, 24, 3)]
    wrapped_stories = [
        "\n\n".join(textwrap.fill(text, break_on_hyphens=False) for text in story)
        for story in stories
    ]
    assert split_items(read_directory(wrapped_stories)) == ["\n\n".join(story) for story in stories]


@pytest.mark.parametrize("vowel", ["e", "é"])
def test_lists_of_names_stay_lists(read_directory, names, vowel):
    names = [name + vowel for name in names]
    assert read_directory(["\n".join(names[n::8]) for n in range(8)]).corpus.layout == "list"


def test_source_code_stays_lines(read_directory):
    assert read_directory([f"a = {n}\nb = a\n" for n in range(8)], "py").corpus.layout == "lines"


def test_short_chats_stay_conversations(read_directory):
    chats = [f"Bo: day {n}\n{CONVERSATION}" for n in range(8)]
    assert read_directory(chats).corpus.layout == "conversation"


def test_single_poem_sources_get_no_voices():
    result = read_corpus(list(map(TextSource, POEMS)), CorpusOptions(layout="items"))
    assert (split_items(result), result.corpus.voices) == (POEMS, ())


def test_the_rarest_values_share_a_voice(read_file):
    rows = [
        f"Saying {n} of house {house},House {house}" for house in range(20) for n in range(house)
    ]
    rows += ["A saying of nobody,", "A saying in capitals,HOUSE 19"]
    result = read_file("a.csv", "\n".join(["text,house", *rows]), voice_by="house")
    corpus = result.corpus
    assert corpus.voices == (*(f"House {house}" for house in range(19, 4, -1)), "others")
    counts = dict.fromkeys(corpus.voices, 0)
    for document in result.as_test_corpus().documents:
        counts[corpus.voices[document.voice - 1]] += document.test.count("\n")
    assert (counts["House 19"], counts["House 5"], counts["others"]) == (20, 5, 11)


def test_a_voice_of_one_item_keeps_it_for_training(read_file):
    rows = [f"Saying {n},Many" for n in range(40)]
    result = read_file("a.csv", "\n".join(["text,kind", *rows, "Alone,One"]), voice_by="kind")
    assert result.corpus.documents[-1].train == "Alone\n"


def test_lists_of_headlines_stay_lists(read_directory, names):
    files = ["\n".join(f"Ferry {n} is sold to {name}" for name in names[::4]) for n in range(6)]
    assert read_directory(files).corpus.layout == "list"
