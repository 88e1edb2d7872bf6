import pytest

from engine.corpus import context
from engine.errors import UserError
from tests.engine.corpus.sample_texts import POEMS, TITLED, TITLES, split_items

NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "style", "text", "drawing")
)
CONTENT = f"""<office:document-content {NAMESPACES}><office:automatic-styles>
<style:style style:name="T1"><style:text-properties text:display="none"/></style:style>
</office:automatic-styles><office:body><office:text>
<text:tracked-changes><text:deletion><text:p>Struck out.</text:p></text:deletion>
</text:tracked-changes>
<text:table-of-content><text:p>Tides 1</text:p></text:table-of-content>
<text:h>Tides</text:h>
<text:list><text:list-item><text:p>The <text:a>tide</text:a><text:note>
  <text:note-citation>1</text:note-citation></text:note> goes
  out,<text:line-break/><text:s text:c="2"/>The
<text:span text:style-name="T1">old </text:span>boats
<office:annotation><text:p>Which?</text:p></office:annotation>lie down<drawing:frame>
<text:p>A boat</text:p></drawing:frame>.</text:p></text:list-item></text:list>
</office:text></office:body></office:document-content>"""


def test_odt_is_read_with_changes_accepted(read_file, make_zip):
    text = read_file("a.odt", make_zip({"content.xml": CONTENT})).text
    assert text == "Tides\n\nThe tide goes out,\n  The boats lie down.\n"


def test_password_protected_odt_raises(read_file, make_zip):
    members = {"content.xml": b"\x93\x01", "META-INF/manifest.xml": "<m><encryption-data/></m>"}
    with pytest.raises(UserError, match=r"a\.odt: this needs a password"):
        read_file("a.odt", make_zip(members))


def test_uncompressed_size_counts_against_the_limit(read_file, make_zip, monkeypatch):
    monkeypatch.setattr(context, "MAX_CORPUS_BYTES", 1_000_000)
    with pytest.raises(UserError, match="limit of 1 MB"):
        read_file("a.odt", make_zip({"content.xml": CONTENT + " " * 1_000_000}))


def test_headings_separate_poems(read_file, make_zip):
    body = "".join(
        f"<text:h>{title}</text:h>"
        + "".join(f"<text:p>{line}</text:p>" for line in poem.split("\n"))
        for title, poem in zip(TITLES, POEMS, strict=True)
    )
    content = f"<a {NAMESPACES}><office:body><office:text>{body}</office:text></office:body></a>"
    assert split_items(read_file("a.odt", make_zip({"content.xml": content}))) == TITLED
