import pytest

from tests.engine.corpus.sample_texts import POEMS, TITLED, TITLES, split_items


def test_rtf_is_read_under_any_name(read_file):
    rtf = r"{\rtf1\ansi{\fonttbl{\f0 Times;}}\f0 A {\b caf\'e9} \u-10179?\u-8704?\par}"
    for name in ("a.rtf", "a.txt"):
        assert read_file(name, rtf).text == "A café 😀\n\n"


@pytest.mark.parametrize(
    ("header", "word", "codec"),
    [
        (r"\ansicpg1252\deff1{\fonttbl{\f0\fcharset0 A;}{\f1\fcharset204 B;}}", "Паром", "cp1251"),
        (r"\ansicpg1253{\fonttbl{\f0\fcharset1 A;}}\f0", "Πλοίο", "cp1253"),
        (r"\mac\ansicpg10001{\fonttbl\f0\fcharset78 A;}\f0", "表の船", "shift_jis"),
        (r"\ansi{\fonttbl{\f3\fcharset134 A;}}\f3", "渡船", "gbk"),
        (r"\ansi{\fonttbl{\f3\cpg1250 A;}}\f3", "Łódź", "cp1250"),
        (r"\mac", "Écluse", "mac-roman"),
    ],
)
def test_text_is_in_the_code_page_of_its_font(read_file, header, word, codec):
    data = word.encode(codec)
    escaped = b"".join(rb"\'%02x" % byte for byte in data)
    for encoded in (escaped, data.replace(b"\\", rb"\\")):
        rtf = rb"{\rtf1%s %s\par}" % (header.encode(), encoded)
        assert read_file("a.rtf", rtf).text.strip() == word


@pytest.mark.parametrize(
    "middle",
    [
        r'{\field{\*\fldinst{HYPERLINK "http://127.0.0.1/"}}{\fldrslt late}}',
        r"{\deleted early}{\revised late}",
        r"\v very \v0 late",
        r"\v very \plain late{\footnote See {\i above}.}",
        r"{\pict\bin3 }{\}late",
        r"{\uc2\u108\'82\'a0}\u97?te",
        "la\\-\r\nte",
    ],
)
def test_only_visible_text_is_extracted(read_file, middle):
    assert read_file("a.rtf", rf"{{\rtf1\ansi We were {middle}.}}").text == "We were late.\n\n"


def test_cells_are_separated_by_spaces_and_rows_by_lines(read_file):
    rtf = r"{\rtf1 \trowd Rope\cell 2\cell\row\trowd Tar \{hot\}\cell 1\cell\row}"
    assert read_file("a.rtf", rtf).text == "Rope 2\nTar {hot} 1\n"


def test_headings_separate_poems(read_file):
    body = "".join(
        rf"\pard\outlinelevel0 {title}\par\pard " + f"{poem}\n".replace("\n", r"\par ")
        for title, poem in zip(TITLES, POEMS, strict=True)
    )
    assert split_items(read_file("a.rtf", rf"{{\rtf1 {body}}}")) == TITLED
