import bz2
import gzip
import io
import lzma
import os
import random
import sys
from pathlib import Path

import pytest

from engine.corpus import AmbiguousColumnError, context, read_corpus
from engine.errors import UserError


def test_directory_is_read_in_order_and_skipped_files_are_listed(write_file, tmp_path):
    write_file("notes/b/later.TXT", "Second.")
    write_file("notes/a.md", "*First.*")
    write_file("notes/.secret", "Hidden.")
    write_file("notes/b/Desktop.ini", "[ViewState]\nFolderType=Documents\n")
    write_file("notes/dates.ics", "BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR\n")
    write_file("notes/photo.jpg", b"\xff\xd8\xff")
    write_file("notes/empty.txt", " \n")
    directory = tmp_path / "notes"
    (directory / "b" / "loop").symlink_to(directory)
    (directory / "self").symlink_to(directory / "self")
    os.mkfifo(directory / "pipe")
    result = read_corpus([str(directory)])
    assert (result.corpus.name, result.text) == ("notes", "First.\n\nSecond.\n\n")
    skipped = {line.partition(":")[0] for line in result.report.skipped}
    expected = {".secret", "b/Desktop.ini", "dates.ics", "photo.jpg", "empty.txt"}
    assert skipped == expected | {"b/loop", "self", "pipe"}


def test_symlink_loop_or_empty_directory_raises(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(UserError, match=r"loop: .*symbolic links"):
        read_corpus([str(tmp_path / "loop")])
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match="empty: there is no readable text"):
        read_corpus([str(tmp_path / "empty")])


def test_standard_input(monkeypatch):
    page = b"<!DOCTYPE html><p>Piped <b>in</b>.</p>"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(page)))
    assert read_corpus(["-"]).text == "Piped in.\n\n"


def test_archives_hold_any_format(read_file, make_zip):
    page = gzip.compress(b"<p>Inner.</p>")
    assert read_file("page.HTML.GZ", page).corpus.documents[0].title == "page"
    members = {"b.html.gz": page, "a.txt": "Outer.", "__MACOSX/._a.txt": b"\0", "c.doc": "x"}
    result = read_file("all.zip", make_zip(members))
    assert result.text == "Outer.\n\nInner.\n\n"
    assert len(result.report.skipped) == 2


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_file_is_read_by_its_inner_suffix(read_file, suffix, module):
    result = read_file(f"notes.md.{suffix}", module.compress(b"*Packed* away."))
    assert (result.corpus.name, result.text) == ("notes", "Packed away.\n\n")


def test_media_files_are_skipped_and_not_counted_against_the_limit(
    write_file, make_zip, monkeypatch
):
    monkeypatch.setattr(context, "MAX_CORPUS_BYTES", 10_000)
    noise = random.Random(0).randbytes(20_000)
    members = {f"{n}.{kind}": noise for n in range(4) for kind in ("jpg", "mp4", "opus")}
    members["note.txt"] = "See you there."
    paths = [write_file(f"export/{name}", content) for name, content in members.items()]
    archive_path = write_file("downloads/export.zip", make_zip(members))
    for source in (Path(paths[0]).parent, archive_path, Path(archive_path).parent):
        result = read_corpus([str(source)])
        assert result.text == "See you there.\n\n"
        assert result.report.skipped == (
            "0.jpg and 11 more: pictures, sound and video are not text.",
        )


def test_nested_archives_have_a_depth_limit(read_file, make_zip):
    data = make_zip({"a.txt": "Deep."})
    for _ in range(4):
        data = make_zip({"again.zip": data})
    assert read_file("deep.zip", data).text == "Deep.\n\n"
    data = make_zip({"again.zip": data})
    with pytest.raises(UserError, match="nested more than 5 deep"):
        read_file("deep.zip", data)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("noise.txt", random.Random(0).randbytes(2000), "binary file"),
        ("blank.txt", " \n\t\n", "only white space"),
        ("old.doc", b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("essay.pages", b"PK", r"\.pages files cannot be read.*Export To > Word"),
        ("cut.txt.xz", lzma.compress(b"words " * 500)[:-12], "damaged"),
        ("not.txt.xz", b"plain words, and no more", "damaged"),
        ("cut.txt.bz2", bz2.compress(b"words " * 500)[:-12], "damaged"),
        ("cut.txt.gz", gzip.compress(b"words " * 500)[:-12], "damaged"),
        ("cut.zip", b"PK\x03\x04 and no more", "damaged"),
        ("cut.docx", b"PK\x03\x04 and no more", "damaged"),
        ("cut.epub", b"plain words", "damaged"),
        ("cut.pdf", b"%PDF-1.4 and no more", "damaged"),
        ("cut.srt", "No cues at all.", "not really SRT"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_file_and_the_cause(read_file, name, content, message):
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        read_file(name, content)


def test_a_file_over_the_limit_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(500_000_001)
    for source in (tmp_path / "huge.txt", tmp_path):
        with pytest.raises(UserError, match="limit of 500 MB"):
            read_corpus([str(source)])


def test_size_limit_applies_to_decompressed_and_combined_size(write_file, make_zip, monkeypatch):
    monkeypatch.setattr(context, "MAX_CORPUS_BYTES", 1_000_000)
    text = b"words " * 200_000
    for sources in (
        [write_file("a.txt.gz", gzip.compress(text))],
        [write_file("a.txt.bz2", bz2.compress(text))],
        [write_file("a.txt.xz", lzma.compress(text))],
        [write_file("a.zip", make_zip({"a.txt": text}))],
        [write_file("a.docx", make_zip({"word/document.xml": text}))],
        [write_file("a.txt", text[:600_000]), write_file("b.txt", text[:600_000])],
    ):
        with pytest.raises(UserError, match="limit of 1 MB"):
            read_corpus(sources)


def test_ambiguous_table_fails_a_directory_only_if_it_is_large(write_file, tmp_path, get_prose):
    write_file(
        "site/package.json", '{"licence": "Some licence", "description": "A site of essays"}'
    )
    with pytest.raises(AmbiguousColumnError):
        read_corpus([str(tmp_path / "site")])
    write_file("site/essay.txt", get_prose(0, 3))
    result = read_corpus([str(tmp_path / "site")])
    assert result.text == get_prose(0, 3)
    assert result.report.skipped[0].startswith("package.json: several columns")
