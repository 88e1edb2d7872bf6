"""A comparison as GitHub Flavored Markdown."""

import re
from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size

from engine.comparison import Comparison
from engine.sanitize import strip_control_characters
from tui.parameters import replace_parameters_with_flags
from tui.reports.tables import Table, build_unsplit_tables

# Inline markup and HTML, and the characters that complete an autolink or an emoji shortcode.
_INLINE_SYNTAX = re.compile(r"[\\`*_~\[\]<>|&$#@]|:(?![\s\d])|(?<=www)\.", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=\s)")
_MIN_COLUMN_WIDTH = 3


def render_markdown(comparison: Comparison) -> str:
    """Render the tables with a row per run, followed by the finding and its caveats."""
    notes = (*comparison.reasons, *map(replace_parameters_with_flags, comparison.notes))
    blocks = (
        *map(_render_table, build_unsplit_tables(comparison)),
        _escape_text(comparison.finding),
        "\n".join(f"- {_escape_text(note)}" for note in notes),
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def _render_table(table: Table) -> str:
    header, *rows = ([_escape_text(cell.text) for cell in row] for row in table)
    widths = [
        max(_MIN_COLUMN_WIDTH, *map(cell_len, column)) for column in zip(header, *rows, strict=True)
    ]

    def render_row(texts: Iterable[str]) -> str:
        return f"| {' | '.join(map(set_cell_size, texts, widths, strict=True))} |"

    return "\n".join(map(render_row, [header, ["-" * width for width in widths], *rows]))


def _escape_text(text: str) -> str:
    """Return `text` on one line, escaped so that it renders literally."""
    line = " ".join(strip_control_characters(text).split())
    return _LIST_MARKER.sub(r"\1\\\2", _INLINE_SYNTAX.sub(r"\\\g<0>", line))
