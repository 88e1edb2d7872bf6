"""Every paragraph of a generated text is in the corpus, or else in the list of removals."""

import random
import textwrap

import pytest

from tests.engine.corpus.sample_texts import NOUNS

VERBS = ["mended", "sold", "painted", "lost", "borrowed", "measured", "found"]
OPENINGS = [
    *("", "Contents", "Contents\n\nPies .... 2\nJams .... 5\nBuns .... 9", "Title: Notes"),
    *("MY YEAR\n\nby Io Ash\n\nCopyright 2024", "Chapter 1", "text", "* * *"),
]


def make_sentence(rng):
    return f"We {rng.choice(VERBS)} the {rng.choice(NOUNS)} for {rng.randrange(1000)} pence"


def make_paragraph(rng):
    sentences = [make_sentence(rng) for _ in range(rng.choice([1, 1, 2, 6]))]
    return textwrap.fill(". ".join(sentences) + rng.choice([".", ".", ""]), rng.choice([70, 999]))


def make_diary(rng):
    heading = rng.choice(["{} May", "Day {}", "2024-05-{:02}", "Monday: week {}"])
    entries = ((heading.format(day), make_paragraph(rng)) for day in range(1, rng.randrange(4, 28)))
    return [paragraph for entry in entries for paragraph in entry]


def make_recipe_book(rng):
    return [
        paragraph
        for noun in rng.sample(NOUNS, rng.randrange(3, 12))
        for paragraph in (
            f"{noun.title()} Pie",
            rng.choice(["Contents:", "Ingredients", f"Serves {rng.randrange(9)}"]),
            "\n".join(f"{food} {rng.randrange(400)}" for food in rng.sample(NOUNS, 4)),
            make_paragraph(rng),
        )
    ]


def make_journal(rng):
    timestamp = rng.choice(["[2024-05-{:02} 08:15] ", "{:02}/05/2024, 08:15 - ", "08:{:02} "])
    labels = rng.sample(["", "", "Work: ", "Dream: ", "Boat: "], 3)
    return [
        timestamp.format(day) + rng.choice(labels) + make_paragraph(rng)
        for day in range(1, rng.randrange(4, 28))
    ]


def make_mail(rng):
    extras = ["--", "From: Leith\nDate: 3 May", "In 1987 I noted:\n> be brief", "Sent from my boat"]
    return [rng.choice([make_paragraph(rng)] * 9 + extras) for _ in range(rng.randrange(3, 12))]


def find_missing(paragraphs, text):
    """Return the paragraphs that `text` lacks a line of, ignoring white space and timestamps."""
    words = " ".join(text.split())
    lines = (line.rpartition(":15")[2].lstrip("] -") for line in "\n".join(paragraphs).split("\n"))
    return [line for line in lines if " ".join(line.split()) not in words]


@pytest.mark.parametrize("make_text", [make_diary, make_recipe_book, make_journal, make_mail])
def test_no_paragraph_is_lost_silently(read_file, make_text):
    for seed in range(50):
        rng = random.Random(seed)
        opening, paragraphs = rng.choice(OPENINGS), make_text(rng)
        text = rng.choice(["\n\n", "\n\n", "\n"]).join([opening, *paragraphs])
        is_mail = make_text is make_mail
        result = read_file(*(("a.eml", f"Subject: a\n\n{text}") if is_mail else ("a.txt", text)))
        removed_text = "\n".join(removal.text for removal in result.removals)
        assert find_missing(paragraphs, f"{result.text}\n{removed_text}") == [], seed
        # The writer's sentences are never among the removals.
        sentences = [paragraph for paragraph in paragraphs if "pence" in paragraph]
        assert find_missing(sentences, result.text) == [], seed
