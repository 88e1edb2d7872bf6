import json

import pytest

from engine.corpus import CorpusOptions, read_corpus, speakers
from engine.corpus.privacy.contacts import ContactAliases
from tests.factories import PHONE_SPEAKER, SECRET_VALUES, build_chat_export

MAIL = (
    "From: ines@example.com\nSubject: Keys\n\n"
    "The gate code is 7351. Ring 020 7946 0123, or write to otto@example.com.\n"
)


def find_leaks(result):
    corpus = result.corpus
    stored = repr((corpus.name, corpus.voices, corpus.documents, result.report.preview))
    return [value for value in SECRET_VALUES if value in stored]


def test_a_chat_is_masked_and_the_report_counts_it(read_file):
    result = read_file(f"WhatsApp Chat with {PHONE_SPEAKER}.txt", build_chat_export())
    alias = ContactAliases().replace_contacts(PHONE_SPEAKER)
    assert find_leaks(result) == []
    assert set(speakers(result.corpus)) == {"Ines", "Otto", alias}
    assert result.corpus.name == f"WhatsApp Chat with {alias}"
    assert [text for label, text in result.report.format_rows() if label == "Masked"] == [
        "codes and passwords, 20",
        "phone numbers, 10",
        "mail addresses, 10",
        "contacts named by phone number or mail address, 1",
    ]


@pytest.mark.parametrize(
    "options",
    [{"layout": layout} for layout in ("lines", "prose", "list", "items", "conversation")]
    + [{"voice_by": "speaker"}],
    ids=str,
)
def test_a_chat_is_masked_in_every_layout(read_file, options):
    result = read_file("chat.txt", build_chat_export(), **options)
    assert (find_leaks(result), result.corpus.personal) == ([], True)


def test_transcripts_tables_and_mail_are_masked(read_file, read_text):
    turns = [line.split(" - ", 1)[1] for line in build_chat_export().splitlines()]
    records = [dict(zip(("speaker", "message"), turn.split(": "), strict=True)) for turn in turns]
    readings = [
        read_text("\n".join(turns)),
        read_text("\n".join(turns), layout="lines"),
        read_file("chat.json", json.dumps(records)),
        read_file("keys.eml", MAIL),
    ]
    assert [find_leaks(result) for result in readings] == [[]] * 4
    assert readings[-1].text == "The gate code is [code]. Ring [phone], or write to [email].\n\n"


def test_book_loaded_with_a_chat_is_not_masked(write_file, get_prose):
    book = write_file("book.txt", get_prose(0, 30) + "The safe's code is 9099, said the spy.\n\n")
    result = read_corpus([book, write_file("chat.txt", build_chat_export())])
    assert "code is 9099" in result.text
    assert [value for value in ("0143", "7946", "7351") if value in result.text] == []


@pytest.mark.parametrize(("name", "content"), [("c.txt", build_chat_export()), ("m.eml", MAIL)])
def test_raw_text_is_unmasked_but_marked_personal(write_file, name, content):
    result = read_corpus([write_file(name, content)], CorpusOptions(raw=True))
    assert (result.text, result.report.masked, result.corpus.personal) == (content, {}, True)


def test_an_alias_depends_on_the_contact_alone():
    other_chat = ContactAliases()
    other_chat.replace_contacts("ines@example.com")
    expected = ContactAliases().replace_contacts(PHONE_SPEAKER)
    assert other_chat.replace_contacts("+1 (202) 555‑0143") == expected
    assert other_chat.replace_contacts("chat_+1_202_555_0143") == f"chat_{expected}"
    for name in ("Agent 47 on 2024-03-12", "chat_20240312_1830"):
        assert other_chat.replace_contacts(name) == name


def test_contacts_never_share_an_alias():
    aliases = ContactAliases()
    numbers = [f"+44 7700 900{index:03}" for index in range(800)]
    assert len({aliases.replace_contacts(number) for number in numbers}) == len(numbers)
