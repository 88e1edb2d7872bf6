import json
from dataclasses import asdict

import pytest

from engine.corpus import CorpusOptions, TextSource, load_corpus, read_corpus
from engine.errors import UserError


def test_statistics_of_a_small_text(read_file):
    report = read_file("a.txt", "The cat saw the dog.\n\nThe dog didn't mind.\n").report
    assert (report.characters, report.words, report.distinct_words) == (44, 9, 6)
    assert report.train + report.valid + report.test == 44
    assert report.preview == "The cat saw the dog.\n\nThe dog didn't mind."
    rows = dict(report.format_rows())
    assert (rows["Size"], rows["Encoding"]) == ("44 characters, 9 words", "ascii")
    assert "too small to train on" in rows["Advice"]
    assert json.loads(json.dumps(asdict(report)))["layout"] == "prose"


def test_large_text_is_counted_in_a_sample(read_text, get_prose, monkeypatch):
    monkeypatch.setattr("engine.corpus.report._MAX_COUNTED_LENGTH", 20_000)
    report = read_text(get_prose()).report
    assert abs(report.words / len(get_prose().split()) - 1) < 0.05
    assert "about" in dict(report.format_rows())["Size"]


def test_unspaced_text_gets_advice_to_use_characters(read_text):
    report = read_text("川に着いたとき、渡し船はもう出ていた。").report
    assert not report.word_spaces
    assert "train on characters" in report.advice[-1]


def test_preview_of_raw_text_has_no_control_characters(read_text):
    assert read_text("\x1b[2JWiped", raw=True).report.preview == "Wiped"


def test_long_list_of_skipped_files_is_truncated(write_file, tmp_path):
    for name in ["a.txt", *(f"{number}.doc" for number in range(8))]:
        write_file(f"notes/{name}", "Words.")
    report = read_corpus([str(tmp_path / "notes")]).report
    assert len(report.skipped) == 8
    assert [text for label, text in report.format_rows() if label == "Skipped"][5:] == [
        "and 3 more"
    ]


def test_report_warns_when_cleaning_removes_a_large_fraction(read_text):
    report = read_text("The ferry is late.\n\n[Illustration: a ferry, far out in the fog]").report
    assert "Cleaning removed 68% of the text, most of it as licences" in report.advice[0]


@pytest.mark.parametrize(("count", "small"), [(400, True), (800, False)])
def test_short_list_advice_depends_on_item_count(read_text, count, small):
    advice = read_text("\n".join(f"item{n}" for n in range(count)), layout="list").report.advice
    assert any("list is short" in line for line in advice) == small


def test_split_with_too_little_training_text_raises(get_prose):
    with pytest.raises(UserError, match="too small for this split, which leaves 100 characters"):
        load_corpus([TextSource(get_prose()[:1000])], CorpusOptions(raw=True, split=(10, 45, 45)))
