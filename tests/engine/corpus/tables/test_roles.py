import csv
import io
import json

import msgspec
import pytest

from engine.corpus import CorpusOptions
from engine.errors import UserError
from tests.engine.corpus.sample_texts import (
    CONVERSATION,
    NOUNS,
    POEMS,
    TITLED,
    TITLES,
    TURNS,
    split_items,
)

PAIRS = list(zip(TITLES, POEMS, strict=True))
SINGLE_STANZA_POEMS = [poem.replace("\n\n", "\n") for poem in POEMS]
LINE_ROWS = [
    (title, n, line)
    for title, poem in zip(TITLES, SINGLE_STANZA_POEMS, strict=True)
    for n, line in enumerate(poem.split("\n"))
]


def make_csv(header, rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header.split(), *rows])
    return buffer.getvalue()


POEM_FILES = {
    "cells.csv": make_csv(
        "id poet title poem", [(n, "Ada", *pair) for n, pair in enumerate(PAIRS)]
    ),
    "cells.tsv": make_csv("Lyrics Song", [(poem, title) for title, poem in PAIRS], delimiter="\t"),
    "strings.jsonl": "\n".join(json.dumps({"name": title, "body": poem}) for title, poem in PAIRS),
    "lines.json": json.dumps(
        {
            "title": "Collected Poems",
            "poems": [
                {
                    "title": title,
                    "author": "Ada",
                    "lines": poem.split("\n"),
                    "tags": ["sea", "night"],
                }
                for title, poem in PAIRS
            ],
        }
    ),
    "stanzas.json": json.dumps(
        [
            {"title": title, "text": [s.split("\n") for s in poem.split("\n\n")]}
            for title, poem in PAIRS
        ]
    ),
    "stanza strings.json": json.dumps(
        [{"title": title, "verses": poem.split("\n\n")} for title, poem in PAIRS]
    ),
}


@pytest.mark.parametrize("name", POEM_FILES)
def test_a_poem_keeps_its_title_lines_stanzas_and_refrain(read_file, name):
    assert split_items(read_file(name, POEM_FILES[name])) == TITLED


def test_one_column_is_read_alone_and_several_in_the_given_order(read_file):
    file = POEM_FILES["cells.csv"]
    assert split_items(read_file("a.csv", file, column="poem")) == POEMS
    result = read_file("a.csv", file, column=("poem", "poet"))
    assert split_items(result) == [f"{poem}\n\nAda" for poem in POEMS]
    assert (result.report.columns, result.report.other_columns) == (("poem", "poet"), ("title",))


def test_html_tag_in_a_cell_preserves_line_breaks(read_file):
    file = POEM_FILES["cells.csv"].replace("keeper", "<i>keeper</i>")
    assert split_items(read_file("a.csv", file)) == TITLED


def test_records_in_a_code_fence(read_file):
    assert split_items(read_file("a.json", f"```json\n{POEM_FILES['lines.json']}\n```\n")) == TITLED


def test_records_are_items_when_no_column_is_the_text(read_file):
    rows = [(f"Who keeps the {noun}?", f"The {noun} keeper") for noun in NOUNS]
    result = read_file("a.csv", make_csv("question answer", rows), layout="items")
    assert split_items(result) == [*map("\n".join, rows)]


def test_speeches_and_posts_are_no_conversation(read_file, paragraphs):
    speeches = [("AB"[n % 2], " ".join(paragraphs[n * 9 : n * 9 + 9])) for n in range(6)]
    assert read_file("a.csv", make_csv("speaker text", speeches)).corpus.layout == "prose"
    posts = make_csv("date user text likes", [(*row, 3) for row in TIMED_TURNS])
    assert read_file("a.csv", posts).corpus.layout == "list"


def test_a_poem_with_no_title_is_not_lost(read_file):
    records = [{"title": title, "text": poem} for title, poem in PAIRS[1:]]
    result = read_file("a.json", json.dumps([{"text": POEMS[0]}, *records]))
    assert split_items(result) == [POEMS[0], *TITLED[1:]]


LINE_FILES = {
    "in order.csv": make_csv("song lyric", [(title, line) for title, _, line in LINE_ROWS]),
    "by id.csv": make_csv(
        "poem_id text", [(TITLES.index(title), line) for title, _, line in LINE_ROWS]
    ),
    "numbered.csv": make_csv("title line_no text", sorted(LINE_ROWS, key=lambda row: -row[1])),
    "merged.csv": make_csv(
        "title text", [("" if n else title, line) for title, n, line in LINE_ROWS]
    ),
    "rows.json": json.dumps(
        [{"id": TITLES.index(title), "line": line} for title, _, line in LINE_ROWS]
    ),
    "nested.json": json.dumps(
        [
            {"id": n, "lines": [{"text": x} for x in poem.split("\n")]}
            for n, poem in enumerate(SINGLE_STANZA_POEMS)
        ]
    ),
    "lists.json": json.dumps([poem.split("\n") for poem in SINGLE_STANZA_POEMS]),
}


@pytest.mark.parametrize("name", LINE_FILES)
def test_rows_of_lines_are_grouped_in_order(read_file, name):
    assert split_items(read_file(name, LINE_FILES[name])) == SINGLE_STANZA_POEMS


def test_any_column_groups_rows_when_asked(read_file):
    file = make_csv("shelf text", [(title, line) for title, _, line in LINE_ROWS])
    assert read_file("a.csv", file).report.categories == ("shelf",)
    result = read_file("a.csv", file, group_by="shelf")
    assert (split_items(result), result.report.group_by) == (SINGLE_STANZA_POEMS, "shelf")
    result = read_file("a.csv", file, group_by="shelf", column=("shelf", "text"))
    assert split_items(result)[1] == f"{TITLES[1]}\n\n{SINGLE_STANZA_POEMS[1]}"
    with pytest.raises(UserError, match=r"no column 'box'\. Give `group_by` one of: shelf, text"):
        read_file("a.csv", file, group_by="box")


RECIPES = [
    (f"{noun.title()} Pie", [f"2 {noun}s", "salt"], [f"Stir the {noun}s well.", "Bake them."])
    for noun in NOUNS
]
RECIPE_FILES = {
    "lists.json": json.dumps(
        [
            {"steps": s, "name": title, "ingredients": ingredients}
            for title, ingredients, s in RECIPES
        ]
    ),
    "objects.json": json.dumps(
        [
            {
                "title": title,
                "ingredients": [{"text": x} for x in ingredients],
                "method": [{"text": x} for x in s],
            }
            for title, ingredients, s in RECIPES
        ]
    ),
    "pandas.csv": make_csv("title ingredients directions", RECIPES),
    "cells.csv": make_csv(
        "Title Ingredients Steps", [(title, *map("\n".join, r)) for title, *r in RECIPES]
    ),
}


@pytest.mark.parametrize("name", RECIPE_FILES)
def test_a_recipe_has_its_fields_in_order(read_file, name):
    expected = ["\n\n".join([title, *map("\n".join, rest)]) for title, *rest in RECIPES]
    assert split_items(read_file(name, RECIPE_FILES[name])) == expected


def test_a_column_for_each_line(read_file):
    haiku = [(f"cold {noun}", f"a heron by the {noun}", "waits") for noun in NOUNS]
    assert split_items(read_file("a.csv", make_csv("line1 line2 line3", haiku))) == [
        *map("\n".join, haiku)
    ]


def test_lists_of_names_in_records_stay_a_list(read_file, names):
    records = [{"land": f"Land {n}", "towns": names[n::10]} for n in range(10)]
    result = read_file("a.json", json.dumps(records))
    assert (result.corpus.layout, result.report.items) == ("list", 200)


TIMES = ["30/12/2023 23:58", "31/12/2023 9:05", "31/12/2023 10:00", "01/01/2024 8:00"]
TIMES += ["02/01/2024 7:00", "01/02/2024 6:00"]
TIMED_TURNS = [(time, *turn) for time, turn in zip(TIMES, TURNS, strict=True)]
CONVERSATION_FILES = {
    "script.csv": make_csv("Character Line", TURNS),
    "names.csv": make_csv("name dialogue", TURNS),
    "authors.csv": make_csv("date author text", TIMED_TURNS),
    "newest first.csv": make_csv("date sender body", TIMED_TURNS[::-1]),
    "nested.json": json.dumps(
        [{"user": {"name": speaker}, "message": message} for speaker, message in TURNS]
    ),
    "roles.jsonl": json.dumps(
        {"messages": [{"role": speaker, "content": message} for speaker, message in TURNS]}
    ),
}


@pytest.mark.parametrize("name", CONVERSATION_FILES)
def test_speakers_and_lines_are_a_conversation(read_file, name):
    result = read_file(name, CONVERSATION_FILES[name])
    assert (result.corpus.layout, result.text) == ("conversation", CONVERSATION)


def test_author_column_yields_a_conversation_hint(read_file):
    file = make_csv("author text", TURNS)
    assert (
        "If author says who speaks, give `layout='conversation'`"
        in read_file("a.csv", file).report.advice[0]
    )
    assert read_file("a.csv", file, layout="conversation").text == CONVERSATION


def test_each_speaker_can_be_a_voice(read_file):
    result = read_file("a.csv", CONVERSATION_FILES["script.csv"], voice_by="character")
    assert (result.corpus.layout, result.corpus.voices) == ("list", ("Ada Wren", "Bo"))
    assert result.as_test_corpus().documents[1].test == "no\nrunning\n"


def test_poems_take_the_voice_of_the_enclosing_record(read_file):
    poets = [{"poet": "Ada", "works": POEMS[:7]}, {"poet": "Bo", "works": POEMS[7:]}]
    result = read_file("a.json", json.dumps(poets), voice_by="poet")
    assert (split_items(result), result.corpus.voices) == (POEMS, ("Ada", "Bo"))


def test_table_is_detected_without_a_suffix(read_file, read_text):
    quoted = 'title\n"Fog, then rain"\nCalm\n"The ""Gull"" is late"\n'
    assert read_file("a.txt", quoted).text == 'Fog, then rain\nCalm\nThe "Gull" is late\n'
    assert read_text(make_csv("Character Line", TURNS, delimiter="\t")).text == CONVERSATION
    assert split_items(read_text(POEM_FILES["strings.jsonl"])) == TITLED


@pytest.mark.parametrize(
    ("row", "cell"),
    [
        ('"He said, "Who took it?""', 'He said, "Who took it?"'),
        ('"Wait" she said', '"Wait" she said'),
        ('"It never closes', '"It never closes'),
    ],
)
def test_badly_quoted_row_affects_no_other_row(read_file, row, cell):
    result = read_file("a.csv", f'n,text\n1,Fog\n2,{row}\n3,"Rain, again"\n4,Calm\n')
    assert result.text.splitlines() == ["Fog", cell, "Rain, again", "Calm"]
    assert "after line 2" in result.warnings[0]


@pytest.mark.parametrize("header", ["text", "text n"])
def test_stray_quote_in_a_multi_line_cell_affects_no_other_row(read_file, header):
    file = make_csv(header, [(poem, 1)[: len(header.split())] for poem in POEMS])
    poems = [poem.replace("The lamp", 'The "lamp"') for poem in POEMS]
    assert split_items(read_file("a.csv", file.replace("The lamp", 'The "lamp"'))) == poems


@pytest.mark.parametrize("column", [None, "name", ("title", "lines")])
def test_options_round_trip_through_json(column):
    options = CorpusOptions(column=column, separator="")
    assert msgspec.json.decode(msgspec.json.encode(options), type=CorpusOptions) == options
    assert msgspec.json.decode(b'{"column": "name"}', type=CorpusOptions).columns == ("name",)


def test_a_raw_item_has_no_line_feed_before_its_end_mark(read_file):
    result = read_file("a.json", json.dumps([f"{poem}\n" for poem in POEMS]), raw=True)
    assert split_items(result) == POEMS


def test_the_rows_of_a_single_song_keep_their_order_and_refrain(read_file):
    file = make_csv(
        "title line", [(TITLES[0], line) for line in SINGLE_STANZA_POEMS[0].split("\n")]
    )
    assert read_file("a.csv", file).text == SINGLE_STANZA_POEMS[0] + "\n"


def test_paragraphs_with_one_title_are_not_the_lines_of_a_song(read_file, paragraphs):
    file = make_csv("title text", [(TITLES[n // 10], paragraphs[n]) for n in range(30)])
    assert read_file("a.csv", file).corpus.layout == "prose"


def test_descriptions_of_people_are_not_turns(read_file):
    rows = [(("cook", "pilot")[n % 2], f"Grew up by the {x}.") for n, x in enumerate(NOUNS)]
    assert read_file("a.csv", make_csv("role bio", rows)).text.startswith("Grew up by the river.\n")
