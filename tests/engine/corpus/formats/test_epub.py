import pytest

from engine.corpus import read_corpus
from engine.errors import UserError

CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="book/index.opf"/></rootfiles></container>"""
INDEX = """<package xmlns="http://www.idpf.org/2007/opf"><manifest>
<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>
<item id="z" href="z%20z.xhtml" media-type="application/xhtml+xml"/>
</manifest><spine><itemref idref="z"/><itemref idref="a"/></spine></package>"""
EPUB = {
    "META-INF/container.xml": CONTAINER,
    "book/index.opf": INDEX,
    "book/a.xhtml": "<html><head><title/></head><body><p>The end.</p></body></html>",
    "book/z z.xhtml": "<html><body><p>The start.</p></body></html>",
}


def test_an_epub_is_read_in_the_order_of_its_spine(read_file, make_zip):
    assert read_file("a.epub", make_zip(EPUB)).text == "The start.\n\nThe end.\n\n"


def test_an_encrypted_epub_is_refused(read_file, make_zip):
    encryption_manifest = '<encryption><CipherReference URI="book/a.xhtml"/></encryption>'
    with pytest.raises(UserError, match="encrypted"):
        read_file("a.epub", make_zip({**EPUB, "META-INF/encryption.xml": encryption_manifest}))


def test_unpacked_epub_is_one_book_in_a_directory_or_archive(write_file, make_zip, tmp_path):
    members = {f"Tides.epub/{name}": content for name, content in EPUB.items()}
    for name, content in members.items():
        write_file(f"shelf/{name}", content)
    write_file("shelf/Draft.pages/Index/notes.txt", "Not for reading.")
    directory = tmp_path / "shelf"
    for source in (directory / "Tides.epub", directory, write_file("shelf.zip", make_zip(members))):
        result = read_corpus([str(source)])
        assert result.text == "The start.\n\nThe end.\n\n"
        assert [document.title for document in result.corpus.documents] == ["Tides"]
    with pytest.raises(UserError, match=r"\.pages files cannot be read"):
        read_corpus([str(directory / "Draft.pages")])


def test_pages_marked_as_front_matter_are_removed(read_file, make_zip):
    page = '<section epub:type="frontmatter titlepage">Tides</section><p>The start.</p>'
    result = read_file("a.epub", make_zip({**EPUB, "book/z z.xhtml": page}))
    assert result.text == "The start.\n\nThe end.\n\n"
