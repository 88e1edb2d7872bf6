import textwrap

from engine.corpus import CorpusOptions, TextSource, read_corpus
from tests.engine.corpus.sample_texts import POEMS, split_items


def test_duplicate_passages_are_removed_and_reported(read_text, get_prose):
    result = read_text(get_prose(0, 50) * 4)
    assert result.text == get_prose(0, 50)
    assert result.report.removed == {"repeated passages": 3 * len(get_prose(0, 50))}
    assert "repeats itself about 4 times" in result.report.advice[0]


def test_another_edition_of_a_passage_is_a_duplicate(paragraphs, get_prose):
    edition = "\n\n".join(textwrap.fill(paragraph, 65) for paragraph in paragraphs[10:30]).replace(
        "'", "’"
    )
    edition = edition.replace(",", ";").replace(" because ", " as ", 1)
    second = TextSource(f"{get_prose(40, 45)}{edition}\n\n{get_prose(45, 50)}", "second")
    assert read_corpus([TextSource(get_prose(0, 40), "first"), second]).text == get_prose(0, 50)


def test_duplicates_are_found_within_one_long_line(read_text, paragraphs):
    line = " ".join(paragraphs[:50])
    assert abs(len(read_text(f"{line} {line}").text) - len(line)) < 120


def test_short_repeat_or_chorus_is_preserved(read_text, paragraphs):
    motto = "We shall keep the ferry running, whatever the weather and whatever the cost.\n\n"
    text = "".join(f"{paragraph}\n\n{motto}" for paragraph in paragraphs[:10])
    assert read_text(text).text == text
    song = "".join(f"{paragraph}\n{paragraphs[0]}\n" for paragraph in paragraphs[1:10])
    assert read_text(song, layout="lines").text == song


def test_duplicate_source_is_skipped_and_gets_no_voice(get_prose):
    result = read_corpus(
        [TextSource(get_prose(0, 9), "draft"), TextSource(get_prose(0, 9), "copy")]
    )
    assert (result.corpus.voices, result.text) == ((), get_prose(0, 9))
    assert result.report.skipped[0].startswith("copy: ")


def test_explicit_validation_text_is_removed_from_training(write_file, get_prose):
    options = CorpusOptions(valid=write_file("valid.txt", get_prose(10, 20)))
    main, valid = read_corpus([TextSource(get_prose(0, 30))], options).corpus.documents
    assert (main.train, valid.valid) == (
        get_prose(0, 10) + get_prose(20, 30),
        get_prose(10, 20),
    )


def test_item_in_two_lists_is_removed_from_the_second(names):
    sources = [TextSource("\n".join(names[:120]), "a"), TextSource("\n".join(names[80:]), "b")]
    result = read_corpus(sources)
    assert result.text.split() == names
    assert result.removals == [("b", "repeated items", "\n".join(names[80:120]))]


def test_items_are_deduplicated_across_blocks(read_text, monkeypatch):
    monkeypatch.setattr("engine.corpus.text.BLOCK_SIZE", 50)
    assert split_items(read_text("\n%\n".join(POEMS * 2))) == POEMS
