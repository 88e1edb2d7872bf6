import pytest

from tests.engine.corpus.sample_texts import POEMS, TITLED, TITLES, split_items

TRANSITIONAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
RELATIONSHIPS = (
    '<Relationships><Relationship Type="x/officeDocument" Target="/word/main.xml"/></Relationships>'
)
STYLES = """
<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Aside"><w:basedOn w:val="Secret"/></w:style>
<w:style w:styleId="Kop1"><w:name w:val="heading 1"/></w:style>
<w:style w:styleId="11"><w:name w:val="toc 1"/></w:style>"""


def make_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def make_paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def make_field(code, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>IF</w:instrText></w:r>{code}{separate}{result}{end}"


@pytest.fixture
def read_docx(read_file, make_zip):
    def read(body, namespace=TRANSITIONAL):
        xmlns = f'xmlns:w="{namespace}"'
        members = {
            "_rels/.rels": RELATIONSHIPS,
            "word/main.xml": f"<w:document {xmlns}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {xmlns}>{STYLES}</w:styles>",
            "word/header1.xml": make_paragraph(make_run("Confidential")),
        }
        return read_file("a.docx", make_zip(members))

    return read


@pytest.mark.parametrize("namespace", [TRANSITIONAL, STRICT])
def test_paragraphs_and_tables_come_in_order_without_the_header(
    read_docx, paragraphs, get_prose, namespace
):
    first, cell, last = (make_paragraph(make_run(text)) for text in paragraphs[:3])
    body = f"{first}<w:tbl><w:tr><w:tc>{cell}</w:tc></w:tr></w:tbl>{last}"
    assert read_docx(body, namespace).text == get_prose(0, 3)


def test_a_poem_keeps_its_stanzas(read_docx):
    poem = (
        "The tide goes out,\n  The boats lie down.\n\nThe tide comes in,\n  And wakes the town.\n"
    )
    assert (
        read_docx("".join(make_paragraph(make_run(line)) for line in poem.splitlines())).text
        == poem
    )


@pytest.mark.parametrize(
    "middle",
    [
        f"<w:del><w:r><w:delText>early</w:delText><w:tab/></w:r></w:del><w:ins>{make_run('late')}</w:ins>",
        f"<w:moveFrom>{make_run('late')}</w:moveFrom><w:moveTo>{make_run('late')}</w:moveTo>",
        make_run("very ", "<w:vanish/>") + make_run("late", '<w:vanish w:val="0"/>'),
        make_run("very ", '<w:rStyle w:val="Aside"/>') + make_run("late"),
        make_field(make_field("", make_run("1")), make_run("late")),
        f"<w:r><w:ruby><w:rt>{make_run('x')}</w:rt><w:rubyBase>{make_run('late')}</w:rubyBase></w:ruby></w:r>",
        f"<w:r><w:pict><w:txbxContent>{make_paragraph(make_run('x'))}</w:txbxContent></w:pict></w:r>"
        + make_run("late"),
    ],
    ids=["deleted", "moved", "hidden", "hidden by style", "fields", "ruby", "text box"],
)
def test_only_visible_text_is_extracted(read_docx, middle):
    assert (
        read_docx(make_paragraph(make_run("We were ") + middle + make_run("."))).text
        == "We were late.\n\n"
    )


def test_deleted_text_and_contents_are_removed_and_counted(read_docx):
    result = read_docx(
        make_paragraph(make_run("Tides 3"), '<w:pStyle w:val="11"/>')
        + make_paragraph(make_run("We were "), "<w:rPr><w:del/></w:rPr>")
        + make_paragraph(make_run("late."))
        + f"<w:tr><w:trPr><w:del/></w:trPr><w:tc>{make_paragraph(make_run('Fare'))}</w:tc></w:tr>"
    )
    assert result.text == "We were late.\n\n"
    assert result.report.removed == {
        "title pages and tables of contents": 7,
        "deleted and hidden text": 4,
    }


def test_headings_separate_poems(read_docx):
    body = "".join(
        make_paragraph(make_run(title), '<w:pStyle w:val="Kop1"/>')
        + "".join(make_paragraph(make_run(line)) for line in poem.split("\n"))
        for title, poem in zip(TITLES, POEMS, strict=True)
    )
    assert split_items(read_docx(body)) == TITLED


def test_placeholder_of_a_template_is_removed(read_docx):
    prompt, text = (make_paragraph(make_run(text)) for text in ("Click here.", "Dear Bo."))
    control = f"<w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{prompt}</w:sdtContent>"
    assert read_docx(f"<w:sdt>{control}</w:sdt>{text}").text == "Dear Bo.\n\n"
