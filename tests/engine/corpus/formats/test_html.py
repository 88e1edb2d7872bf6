import pytest

from engine.errors import UserError

PAGE = """<!DOCTYPE html><title>Tab</title><style>p {color: red}</style>
<header>Site name</header><nav><a href="/">Home</a></nav>
<article><header><h1>The ferry</h1></header>
<p>It   <em>cross</em>es
at dawn &amp; dusk.<script>track()</script><!-- note --><span class="pagenum">[3]</span></p>
<ul><li>Bring a coat.<li>Bring a lamp.</ul><p>One line,<br>Another line.</p></article>
<footer>Copyright</footer>"""


def test_html_yields_its_visible_text(read_file):
    assert read_file("a.htm", PAGE).text.split("\n\n") == [
        "The ferry",
        "It crosses at dawn & dusk.",
        "Bring a coat.",
        "Bring a lamp.",
        "One line,\nAnother line.",
        "",
    ]


@pytest.mark.parametrize(
    "page", ["<main></main><p>One.</p><p>Two.</p>", "<main>One.</main><main>Two.</main>"]
)
def test_no_text_is_lost_to_an_empty_or_a_second_main(read_file, page):
    assert read_file("a.html", page).text == "One.\n\nTwo.\n\n"


@pytest.mark.parametrize(
    "mark",
    [
        '<a epub:type="noteref" href="n.xhtml">4</a>',
        '<a role="doc-noteref" href="#n">4</a>',
        '<sup><a href="#n">4</a></sup>',
        '<sup>[<a href="#n">4</a>]</sup>',
        '<a href="notes.html#n"><sup>iv</sup></a>',
        '<a href="#n">[4]</a>',
        '<a href="#n">*</a>',
        '<span epub:type="pagebreak" title="9">9</span>',
        '<span epub:type="pagebreak" title="9"/>',
        '<span style="DISPLAY: none">draft</span>',
        "<ruby><rp>(</rp><rt>ふね</rt><rp>)</rp></ruby>",
    ],
)
def test_note_marks_are_removed_from_sentences(read_file, mark):
    page = f'<p>The boat{mark} left at <a href="#t">9</a>, on the 2<sup>nd</sup>.</p>'
    assert read_file("a.html", page).text == "The boat left at 9, on the 2nd.\n\n"


def test_removed_text_is_listed(read_file):
    page = '<nav>Home</nav><p>Advert</p><main>Tide<sup><a href="#n">12</a></sup></main>'
    assert [removal[1:] for removal in read_file("a.html", page).removals] == [
        ("menus, sidebars and hidden text", "Home"),
        ("note marks, page numbers and ruby annotations", "12"),
        ("menus, sidebars and hidden text", "Advert"),
    ]


def test_xhtml_cdata_is_text(read_file):
    assert read_file("a.xhtml", "<p><![CDATA[1 < 2 & so on]]></p>").text == "1 < 2 & so on\n\n"


def test_nesting_is_read_up_to_the_limit_and_refused_beyond(read_file):
    assert read_file("a.html", "<div>" * 5000 + "Deep.").text == "Deep.\n\n"
    for tags in ("<div>", "<b><p></p>", "<ul><li>", "<div></span>"):
        with pytest.raises(UserError, match=r"a\.html: .*nested more than 5,000 deep"):
            read_file("a.html", tags * 5001 + "Deep.")


@pytest.mark.parametrize("line", ["<p><font>{}", "<li>{}<br>", "<div><a name=n>{}</div>"])
def test_omitted_end_tags_do_not_count_as_nesting(read_file, line):
    page = "".join(line.format(f"w{number}") for number in range(6000))
    assert len(read_file("a.html", page).text.split()) == 6000
