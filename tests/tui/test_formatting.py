import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Size

from tui.formatting import (
    format_command_line,
    format_compact,
    format_count,
    format_duration,
    format_elapsed,
    format_perplexity,
    format_size,
)
from tui.widgets.text import wrap_and_truncate, wrap_rows


def test_number_formats():
    assert [format_elapsed(23), format_elapsed(59.6), format_elapsed(3723)] == [
        "0:23",
        "1:00",
        "1:02:03",
    ]
    assert [format_duration(30), format_duration(60), format_duration(9000)] == [
        "30 seconds",
        "1 minute",
        "2.5 hours",
    ]
    assert [format_size(812), format_size(999_700), format_size(70_400)] == [
        "812 B",
        "1.0 MB",
        "70 KB",
    ]
    assert [format_compact(190_300), format_count(1200, "text")] == ["190k", "1,200 texts"]
    assert [format_perplexity(3.617), format_perplexity(48.12), format_perplexity(1204.4)] == [
        "3.62",
        "48.1",
        "1,204",
    ]


@given(st.text("ab \n猫я😀", max_size=80), st.integers(2, 12))
def test_rows_lose_nothing_and_fit_their_width(text, width):
    rows = [text[start:end] for start, end in wrap_rows(text, width)]
    assert "".join(rows) == text
    assert all(cell_len(row.rstrip()) <= width for row in rows)


def test_truncated_text_ends_with_an_ellipsis():
    content = Content("The ferry left.\nWe stayed for two more days.")
    assert (
        wrap_and_truncate(content, Size(16, 3)).plain
        == "The ferry left.\nWe stayed for\ntwo more days."
    )
    assert wrap_and_truncate(content, Size(16, 2)).plain == "The ferry left.\nWe stayed for…"


@pytest.mark.parametrize(
    ("platform", "argument", "quoted"),
    [
        ("linux", "my model", "'my model'"),
        ("win32", r"C:\models\fables.safetensors", r"C:\models\fables.safetensors"),
        ("win32", r"C:\my models\it's", '"C:\\my models\\it\'s"'),
        ("win32", "salt&pepper", '"salt&pepper"'),
        ("win32", "", '""'),
        ("win32", "It's $5", "'It''s $5'"),
        ("win32", "“It’s”", "'“It’’s”'"),
    ],
)
def test_a_command_is_quoted_for_the_platforms_shell(platform, argument, quoted, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("sys.platform", platform)
        line = format_command_line(["generate", "--prompt", argument])
    assert line == f"generate --prompt {quoted}"
