import pytest

from engine.corpus import AmbiguousColumnError
from engine.errors import UserError

TABLE = """\
id,posted,remark,link
1,Mon 3 May 2021,"Fog, then rain; no ferry today",http://127.0.0.1/a-rather-long-address/one
2,Tue 4 May 2021,"She said ""wait"" and we waited",http://127.0.0.1/a-rather-long-address/two
3,Wed 5 May 2021,"Salt &amp; rope for sale",http://127.0.0.1/a-rather-long-address/three
"""
TEXT = 'Fog, then rain; no ferry today\nShe said "wait" and we waited\nSalt & rope for sale\n'
HEADER, _, BODY = TABLE.partition("\n")
SEMICOLONS = TABLE.replace(",", ";").replace("Fog;", "Fog,")

TABLE_VARIANTS = {
    "clean": TABLE,
    "semicolons": SEMICOLONS,
    "declared": "sep=;\n" + SEMICOLONS,
    "tabs": TABLE.replace(",", "\t").replace("Fog\t", "Fog,"),
    "title": "Harbour log\nExported, 2021\n\n" + TABLE,
    "padded title": "Harbour log,,,\n,,,\n" + TABLE,
    "merged cells": "When,,,Where\n" + TABLE,
    "empty rows": TABLE.replace("\n2", "\n\n,,,\n2"),
    "quoted break": TABLE.replace("then rain", "then\r\nrain"),
    "trailing spaces": TABLE.replace(",http", ',"http')
    .replace("e\n", 'e" \n')
    .replace("o\n", 'o"\n'),
    "header again": TABLE + HEADER,
    "no header": BODY,
}


@pytest.mark.parametrize("form", TABLE_VARIANTS)
def test_table_variants_give_the_same_text(read_file, form):
    result = read_file("log.CSV", TABLE_VARIANTS[form])
    assert (result.text, result.corpus.layout) == (TEXT, "list")
    assert result.report.column == ("3" if form == "no header" else "remark")


@pytest.mark.parametrize(
    "header", ["", "title\n", "Word\n", "A menu for May\nname\n", "Dish name\n"]
)
def test_one_column_keeps_its_commas_and_its_first_item(read_file, header):
    body = 'Soup\nFish, chips and peas\n"Pie, cold"\nTrifle\n'
    assert read_file("a.csv", header + body).text == body.replace('"', "")


def test_tabs_need_no_quoting(read_file):
    table = 'id\ttext\n1\t"Wait," she said\n2\tA 12" record\n'
    assert read_file("a.tsv", table).text == '"Wait," she said\nA 12" record\n'


def test_ambiguous_column_raises(read_file):
    table = "question,answer,votes\nIs it late?,Not very late yet,4\nWho steers?,The old man,7\n"
    with pytest.raises(AmbiguousColumnError, match="`column`") as raised:
        read_file("a.csv", table)
    assert raised.value.candidates == ("answer", "question")
    for column in ("Question", "1"):
        result = read_file("a.csv", table, column=column)
        assert result.text == "Is it late?\nWho steers?\n"
        assert (result.report.column, result.report.other_columns) == ("question", ("answer",))
    with pytest.raises(UserError, match=r"no column 'reply'.* question, answer, votes"):
        read_file("a.csv", table, column="reply")


def test_broken_rows_are_never_misread(read_file):
    result = read_file("a.csv", TABLE + "4,Thu 6 May 2021,Wind, then calm,http://127.0.0.1/\n")
    assert result.text == TEXT
    assert "more cells than the header" in result.report.skipped[0]
    result = read_file("a.csv", TABLE.replace('today"', "today"))
    assert result.text == TEXT.partition("\n")[2]
    assert "out of place in the row after line 1" in result.warnings[0]
    assert "Mon 3 May 2021" in result.report.skipped[0]
    with pytest.raises(UserError, match="no column holds text"):
        read_file("a.csv", "x,y\n1,2\n3,4\n")


def test_a_heading_may_be_the_name_of_the_file(read_file, names):
    result = read_file("Wizards.csv", "\n".join(["Wizard", *names]))
    assert (result.text.split(), result.warnings) == (names, [])


@pytest.mark.parametrize("header", [[], ["word"], ["name"]])
@pytest.mark.parametrize("index", [1, 2, 8])
def test_item_that_looks_like_a_header_drops_no_rows(read_file, names, header, index):
    split_items = [*names[:index], "body", *names[index:20]]
    assert read_file("a.csv", "\n".join(header + split_items)).text.split() == split_items


@pytest.mark.parametrize("first", ["Title", "iPod", "NASA", "Text me later"])
def test_a_first_item_is_not_taken_for_a_heading(read_file, names, first):
    split_items = [first, *names]
    assert read_file("a.csv", "\n".join(["name", *split_items])).text.splitlines() == split_items
    if first != "Title":
        assert read_file("a.csv", "\n".join(split_items)).text.splitlines() == split_items


def test_removed_table_text_is_reported(read_file):
    result = read_file("a.csv", "Harbour log\ntext,crew\nFog,2\nRain,3\nTotal,5\n")
    assert [removal.text for removal in result.removals] == [
        "Harbour log",
        "text, crew",
        "Total, 5",
    ]


def test_possible_heading_in_the_first_row_is_reported(read_file, names):
    table = "\n".join(["Wizard", *reversed(names)])
    assert "'Wizard' is read as text" in read_file("a.csv", table).warnings[0]
    assert "Wizard" not in read_file("a.csv", table, column="Wizard").text


def test_a_table_of_nothing_but_text_keeps_its_first_row(read_file):
    rows = (
        "The Salt Road Home,Ada Wren\nA Ferry in the Fog and Rain,Tom Reed\nRope and Tar,Io Ash\n"
    )
    result = read_file("a.csv", rows, column="1")
    assert (result.text.count("\n"), result.warnings) == (3, [])


def test_ambiguous_first_row_is_reported(read_file):
    table = "Grey wolf,Ox\nNorthern pike,Elk\nWater buffalo,Emu\nMountain hare,Ant\n"
    assert "'Grey wolf, Ox' is read as one" in read_file("a.csv", table).warnings[0]
    result = read_file("a.csv", table, column="1")
    assert (result.text.split("\n")[0], result.warnings) == ("Grey wolf", [])
    assert read_file("a.csv", table, column="grey wolf").warnings == []


@pytest.mark.parametrize("form", ["{}Total,,7\n", "```csv\n{}```\n", "Details,,Values\n{}"])
def test_text_around_a_table_is_not_in_its_first_column(read_file, form):
    table = "Species,Habitat,Count\nGrey wolf of the north,Wood,3\nPike in a cold lake,Lake,4\n"
    result = read_file("a.csv", form.format(table))
    assert result.text == "Grey wolf of the north\nPike in a cold lake\n"


def test_labels_above_far_longer_text_are_a_header(read_file, paragraphs, get_prose):
    rows = [
        f'{speaker},"{paragraph.replace('"', '""')}"'
        for speaker, paragraph in zip("ABC", paragraphs, strict=False)
    ]
    result = read_file("a.csv", "\n".join(["Who,What they told us", *rows]), layout="prose")
    assert (result.text, result.warnings) == (get_prose(0, 3), [])


def test_one_column_in_a_code_fence(read_file):
    result = read_file("a.csv", "```csv\nname\nAda\nBo\n```\n")
    assert (result.text, result.warnings) == ("Ada\nBo\n", [])


def test_constant_column_is_not_the_text(read_file):
    table = "title,licence\nFog,Free for anyone to copy\nRain,Free for anyone to copy\n"
    assert read_file("a.csv", table).text == "Fog\nRain\n"


def test_conventional_column_name_breaks_a_tie(read_file):
    table = "place,text\nThe north pier,Fog at dawn\nThe south pier,Rain at noon\n"
    assert read_file("a.csv", table).text == "Fog at dawn\nRain at noon\n"


def test_first_row_with_a_recurring_category_is_data(read_file):
    table = "Grey wolf,wood\nNorthern pike,lake\nPine marten,wood\n"
    result = read_file("a.csv", table)
    assert (result.text, result.warnings) == ("Grey wolf\nNorthern pike\nPine marten\n", [])


def test_verse_with_a_comma_in_each_line_is_no_table(read_text):
    poem = "Name, rank and number\nhe gave, and then\nhe slept, as soldiers do\n"
    assert read_text(poem).text == poem
