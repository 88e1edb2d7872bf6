import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from engine.errors import UserError
from tests.engine.corpus.sample_texts import NOUNS, split_items

PAGES = [
    [
        "The well-known ferry crossed the river every morning, and every pas-",
        "senger who stood on its deck could see the towers of the old town.",
        "Nobody minded the wait.",
        "In winter the \\256rst crossing was made in the dark, and then the well-",
    ],
    [
        "known bell on the far bank was all that the ferryman had to steer by",
        "until the sun rose over the marshes and showed him the landing stage.",
    ],
]


def make_dictionary(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )


def make_pdf(pages, password=None, algorithm="RC4-128"):
    writer = PdfWriter()
    for lines in pages:
        page = writer.add_blank_page(600, 800)
        font = make_dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Times-Roman")
        page[NameObject("/Resources")] = make_dictionary(Font=make_dictionary(F=font))
        stream = DecodedStreamObject()
        operators = " ".join(f"({line}) Tj 0 -14 Td" for line in lines)
        stream.set_data(f"BT /F 12 Tf 50 750 Td {operators} ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm=algorithm)
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("password", [None, ""])
def test_running_heads_page_numbers_and_hyphenation_are_removed(read_file, password):
    pages = [["A History of Ferries", *lines, f"- {n} -"] for n, lines in enumerate(PAGES, 1)]
    assert " ".join(read_file("a.pdf", make_pdf(pages, password)).text.split("\n\n")) == (
        "The well-known ferry crossed the river every morning, and every passenger who stood on "
        "its deck could see the towers of the old town. Nobody minded the wait. In winter the "
        "first crossing was made in the dark, and then the well-known bell on the far bank was all "
        "that the ferryman had to steer by until the sun rose over the marshes and showed him the "
        "landing stage. "
    )


@pytest.mark.parametrize("algorithm", ["AES-128", "AES-256"])
def test_a_pdf_that_is_encrypted_with_no_password_opens(read_file, algorithm):
    text = read_file("a.pdf", make_pdf(PAGES, "", algorithm)).text
    assert text == read_file("b.pdf", make_pdf(PAGES)).text


def test_a_scanned_pdf_is_refused_and_scanned_pages_are_listed(read_file):
    with pytest.raises(UserError, match=r"a\.pdf: this PDF is scanned"):
        read_file("a.pdf", make_pdf([[], []]))
    assert "1 of 3 pages" in read_file("a.pdf", make_pdf([*PAGES, []])).report.skipped[0]


def test_an_encrypted_pdf_is_refused(read_file):
    with pytest.raises(UserError, match=r"a\.pdf: this PDF needs a password"):
        read_file("a.pdf", make_pdf(PAGES, "secret"))


def test_numbered_titles_are_not_running_heads(read_file):
    poems = [
        [f"Song {n}", f"The {noun} sleeps,", f"And no {noun} wakes."]
        for n, noun in enumerate(NOUNS, 1)
    ]
    assert split_items(read_file("a.pdf", make_pdf(poems))) == [*map("\n".join, poems)]
