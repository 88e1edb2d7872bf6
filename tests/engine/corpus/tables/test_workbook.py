import io
from datetime import date

import pytest
from openpyxl import Workbook

from engine.errors import UserError
from tests.engine.corpus.sample_texts import POEMS, TITLED, TITLES, split_items


def make_workbook(**sheets):
    book, buffer = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "secret" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def test_a_table_under_a_title_with_empty_rows_and_a_margin(read_file):
    rows = [[None, date(2021, 5, 3), *pair] for pair in zip(TITLES, POEMS, strict=True)]
    top = [[None, "Poems of the harbour"], [], [None, "Written", "Title", "Poem"]]
    assert (
        split_items(read_file("a.XLSX", make_workbook(poems=[*top, *rows[:5], [], *rows[5:]])))
        == TITLED
    )


def test_every_sheet_of_text_is_read_and_the_others_are_named(read_file, names):
    column = [[name] for name in names]
    result = read_file(
        "a.xlsx",
        make_workbook(
            Notes=[["Collected in May"]],
            Elves=[["Name"], *column[:100]],
            Dwarves=[["Dwarves"], *column[100:]],
            Sums=[[1, 2], [3, 4]],
            secret=[["Not for anyone"]],
        ),
    )
    assert result.text.split() == names
    assert [line.split("sheet ")[1].split(":")[0] for line in result.report.skipped] == [
        *("secret", "Notes", "Sums")
    ]


def test_a_workbook_that_is_damaged_or_empty_is_refused(read_file, make_zip):
    for data in (b"not a workbook", make_zip({"a.txt": "Words"})):
        with pytest.raises(UserError, match="damaged, or is not really an Excel workbook"):
            read_file("a.xlsx", data)
    with pytest.raises(UserError, match="no text in it"):
        read_file("a.xlsx", make_workbook())
