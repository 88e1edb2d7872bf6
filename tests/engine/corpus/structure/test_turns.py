import json

import pytest

from engine.corpus import SPLIT_NAMES, TextSource, read_corpus, speakers
from tests.engine.corpus.sample_texts import CONVERSATION


def test_plain_turns_are_a_conversation_without_deduplication(read_text):
    result = read_text(CONVERSATION * 50 + "Bo: last\nand more\n")
    assert result.text == CONVERSATION * 50 + "Bo: last and more\n"
    assert speakers(result.corpus) == ("Bo", "Ada Wren")
    assert (result.report.turns, dict(result.report.format_rows())["Speakers"]) == (
        301,
        "Bo, Ada Wren",
    )


def test_other_layouts_have_no_speakers(read_text):
    assert speakers(read_text(CONVERSATION, layout="lines").corpus) == ()


def test_long_turns_are_not_split(read_text, paragraphs):
    turns = [f"{'AB'[n % 2]}: {' '.join(paragraphs[n * 9 : n * 9 + 9])}" for n in range(8)]
    (document,) = read_text("\n".join(turns)).corpus.documents
    assert sorted("".join(map(document.get_split_text, SPLIT_NAMES)).splitlines()) == sorted(turns)
    assert document.valid


def test_colons_are_removed_from_speaker_names(read_file):
    rows = [
        {"speaker": speaker, "text": message}
        for speaker, message in [("Dr: X", "a\nb"), ("Bo:", "no")] * 2
    ]
    assert read_file("a.json", json.dumps(rows)).text == "Dr X: a b\nBo: no\n" * 2


def test_an_earlier_export_of_the_same_chat_is_dropped():
    later = CONVERSATION + "Bo: aboard\n"
    assert read_corpus([TextSource(CONVERSATION), TextSource(later)]).text == later


def test_a_list_with_labels_is_no_conversation(read_text, names):
    glossary = "\n".join(f"{name}: a town on the coast" for name in names)
    assert read_text(glossary).corpus.layout == "list"


NON_CONVERSATIONS = {
    "log": "INFO: started\nERROR: no rope\n  at deck.py\nINFO: stopped\n" * 4,
    "diary": "Monday: Fog all day.\nTuesday: The ferry was late.\n" * 4,
    "notes": "Name: Orc\nStrength: 9\nWit: 2\n" * 4,
    "records": "Schiff: Möwe\nHafen: Kiel\nLänge: 12\n\n" * 4,
    "play": f"ACT I\n\n{CONVERSATION}\n[She leaves.]\n\n{CONVERSATION}\nACT II\n\n{CONVERSATION}",
    "interview": "We met on the quay, early in the day. " * 4 + f"We sat.\n\n{CONVERSATION * 4}",
    "narrative": "他说：“船来了。”于是大家上船。\n她说：“好。”\n" * 4,
}


@pytest.mark.parametrize("text", NON_CONVERSATIONS.values(), ids=NON_CONVERSATIONS)
def test_other_text_with_colons_keeps_its_lines(read_text, text):
    result = read_text(text)
    assert (result.corpus.layout, result.text.strip()) == ("lines", text.strip())


def test_title_and_blank_lines_do_not_prevent_detection(read_text):
    text = read_text("On the quay\n\n" + CONVERSATION.replace("\n", "\n\n")).text
    assert text == f"On the quay\n{CONVERSATION}"
