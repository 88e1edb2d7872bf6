import os
import urllib.request
from types import SimpleNamespace

import pytest

from engine.corpus import TextSource, parse_pasted_sources
from engine.corpus.sources import pasting


def test_a_dragged_path_is_a_file_and_anything_else_is_text(write_file):
    path, other = write_file("my notes.txt", "x"), write_file("more.txt", "y")
    for pasted in (
        path,
        f"'{path}' ",
        f"& '{path}'",
        path.replace(" ", "\\ "),
        f"file://{path}".replace(" ", "%20"),
    ):
        assert parse_pasted_sources(pasted) == (path,)
    assert parse_pasted_sources(f"'{path}' {other}") == (path, other)
    assert parse_pasted_sources("It's only words") == (TextSource("It's only words"),)


@pytest.mark.parametrize(
    "pasted",
    [
        r'"C:\My Texts\Ann' + "'s.txt\" D:\\b.txt",
        r"'C:\My Texts\Ann''s.txt' 'D:\b.txt'",
        r"& 'C:\My Texts\Ann''s.txt' D:\b.txt",
        "file:///C:/My%20Texts/Ann's.txt file:///D:/b.txt",
    ],
)
def test_windows_path_quoting(monkeypatch, pasted):
    windows = SimpleNamespace(**{**vars(os), "name": "nt"})
    for module in (pasting, urllib.request):
        monkeypatch.setattr(module, "os", windows)
    assert (r"C:\My Texts\Ann's.txt", r"D:\b.txt") in pasting.parse_path_candidates(pasted)


def test_relative_path_is_text(write_file, tmp_path, monkeypatch):
    write_file("notes", "x")
    monkeypatch.chdir(tmp_path)
    assert parse_pasted_sources("notes") == (TextSource("notes"),)
