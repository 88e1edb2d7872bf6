"""Labelled tables, word-processor documents and subtitles."""

import io
import json
import zipfile
from datetime import datetime

from openpyxl import Workbook

from tests.engine.corpus.labelled.case import PARAGRAPHS, SENTENCES, Case
from tests.engine.corpus.sample_texts import NOUNS, POEMS

ODF_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)
ROWS = [["text"], *([sentence] for sentence in SENTENCES)]
NOTED_ROWS = [["text", "memo"], *zip(SENTENCES, PARAGRAPHS, strict=True)]


def make_workbook(rows, hidden_row=None, hidden_column=None, replacements=()):
    """Return the file of a workbook, with each pair of `replacements` applied to its XML."""
    workbook, original, edited = Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    if hidden_row:
        workbook.active.row_dimensions[hidden_row].hidden = True
    if hidden_column:
        workbook.active.column_dimensions[hidden_column].hidden = True
    workbook.save(original)
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            for old, new in replacements:
                xml = xml.replace(old, new)
            target.writestr(name, xml)
    return {"a.xlsx": edited.getvalue()}


def make_flat_odt(body):
    text = f"<office:body><office:text>{body}</office:text></office:body>"
    return {"a.fodt": f"<office:document {ODF_NAMESPACES}>{text}</office:document>"}


def label_list(files, **labels):
    return Case(files, "list", 12, retained=SENTENCES, **labels)


def label_lines(name, template, opening="", **labels):
    lines = (template.format(index + 10, sentence) for index, sentence in enumerate(SENTENCES))
    return Case(
        {name: opening + "".join(lines)}, "lines", retained=["\n".join(SENTENCES)], **labels
    )


STRICT_NAMESPACE = (
    "schemas.openxmlformats.org/spreadsheetml/2006/main",
    "purl.oclc.org/ooxml/spreadsheetml/main",
)
NESTED_RECIPES = [
    {
        "name": f"{noun.title()} Pie",
        "ingredients": [{"quantity": "2 cups", "name": noun, "type": "Dry"}, {"name": "salt"}],
        "steps": [f"Stir the {noun}.", "Bake it."],
    }
    for noun in NOUNS
]

CASES = {
    "hidden row": label_list(make_workbook([*ROWS, ["Not shown"]], 14), removed=["Not shown"]),
    "hidden column": label_list(make_workbook(NOTED_ROWS, None, "B"), removed=[PARAGRAPHS[0]]),
    "hidden column that is named": Case(
        make_workbook(NOTED_ROWS, None, "B"), retained=PARAGRAPHS, options={"column": "memo"}
    ),
    "error values": label_list(make_workbook([*ROWS, ["#N/A"], ["#REF!"]]), removed=["#REF!"]),
    "formulas without values": label_list(
        make_workbook([*ROWS, ["=A2&A3"], ["=A3&A4"]]), advice="2 formulas have no stored value"
    ),
    "escaped characters": Case(
        make_workbook([*ROWS, ["Fog_x000B_rain _xD83D__xDE00_"]]), retained=["Fog rain 😀"]
    ),
    "strict workbook": label_list(make_workbook(ROWS, replacements=[STRICT_NAMESPACE])),
    "empty fill": label_list(make_workbook(ROWS, replacements=[("<fill>", "<fill/><fill>")])),
    "form responses": label_list(
        make_workbook(
            [["Zeitstempel", "Write a line."], *([datetime(2024, 5, 3), *row] for row in ROWS[1:])]
        ),
        removed=["Write a line."],
    ),
    "dates in a chosen column": Case(
        make_workbook([["day", "text"], *([datetime(2024, 5, 3), *row] for row in ROWS[1:])]),
        retained=[f"2024-05-03\n{SENTENCES[0]}"],
        options={"column": ("day", "text")},
    ),
    "end tokens in cells": label_list(
        {"a.csv": "".join(f'"<|startoftext|>{text}<|endoftext|>"\n' for text in SENTENCES)},
        absent=["<|"],
    ),
    "lyrics scraped into records": Case(
        {
            "a.json": json.dumps(
                [
                    {"title": noun, "lyrics": f"2 ContributorsA Lyrics{poem}5Embed"}
                    for noun, poem in zip(NOUNS, POEMS, strict=True)
                ]
            )
        },
        "items",
        12,
        retained=POEMS,
        removed=["2 Contributors", "5Embed"],
    ),
    "row without a speaker": Case(
        {"a.csv": "speaker,line\n" + "Ada,Fog again\nBo,So it is\n" * 3 + ",They wait\n"},
        "conversation",
        retained=["Bo: So it is", "They wait"],
    ),
    "sparse table past the limit": Case(
        {"a.json": json.dumps([{f"k{index}": "a"} for index in range(9000)])},
        error="limit of 500 MB",
    ),
    "two lists of similar size": Case(
        {"a.json": json.dumps({"odd": NOUNS[::2], "even": NOUNS[1::2]})}, error="several columns"
    ),
    "ingredients as objects": Case(
        {"a.json": json.dumps(NESTED_RECIPES)},
        "items",
        12,
        retained=["River Pie\n\n2 cups river\nsalt\n\nStir the river.\nBake it."],
    ),
    "conditional text": Case(
        make_flat_odt(
            '<text:p><text:hidden-text text:is-hidden="false">Open</text:hidden-text></text:p>'
            '<text:section text:is-hidden="true"><text:p>Draft</text:p></text:section>'
            "<table:covered-table-cell><text:p>Covered</text:p></table:covered-table-cell>"
        ),
        retained=["Open"],
        removed=["Draft", "Covered"],
    ),
    "runs of spaces past the limit": Case(
        make_flat_odt('<text:p>a<text:s text:c="900000000"/></text:p>'), error="limit of 500 MB"
    ),
    "associated fonts": Case(
        {
            "a.rtf": r"{\rtf1{\fonttbl{\f0\fcharset0 A;}{\f1\fcharset177 B;}{\f2\fcharset204 C;}}"
            r"\f0 up\column down {\rtlch\af1\ltrch\f0\rtlch \'e9\'ed} {\loch\f0\hich\af2 \'ff}}"
        },
        retained=["up\n", "down ים я"],
    ),
    "SubViewer": label_lines("a.sbv", "0:00:{0}.000,0:00:{0}.900\n{1}\n\n"),
    "lyrics timed in hours": label_lines("a.lrc", "[00:00:{}.50]{}\n", absent=["["]),
    "lyrics with credits": label_lines(
        "a.lrc",
        "[00:{}.50]{}\n",
        '{"t":0,"c":[{"tx":"作词: Io"}]}\n[00:00.00] 作曲 : Tom\n[00:01.00]Lyrics by: Ada\n',
        removed=["Io", "Tom", "Ada"],
    ),
}
