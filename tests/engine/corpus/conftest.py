import io
import zipfile

import pytest

from engine.corpus import CorpusOptions, TextSource, read_corpus


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a temporary file and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write_file


@pytest.fixture
def read_file(write_file):
    return lambda name, content, **options: read_corpus(
        [write_file(name, content)], CorpusOptions(**options)
    )


@pytest.fixture(scope="session")
def read_text():
    return lambda text, **options: read_corpus([TextSource(text)], CorpusOptions(**options))


@pytest.fixture(scope="session")
def paragraphs():
    """Return real prose: 200 long ASCII paragraphs from Obama's speeches."""
    all_paragraphs = read_corpus(["speeches:obama"]).text.split("\n\n")
    return [
        paragraph
        for paragraph in all_paragraphs
        if len(paragraph) > 220 and paragraph.isascii() and "- " not in paragraph
    ][:200]


@pytest.fixture(scope="session")
def get_prose(paragraphs):
    """Return a function that joins a slice of `paragraphs` into text that needs no cleaning."""
    return lambda start=0, stop=None: "".join(
        f"{paragraph}\n\n" for paragraph in paragraphs[start:stop]
    )


@pytest.fixture(scope="session")
def names():
    return [a + b + c for a in "BDKLMNRSTV" for b in ("al", "er", "in", "ov") for c in "aeiou"]


@pytest.fixture(scope="session")
def make_zip():
    def make_zip(members):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    return make_zip
