"""The library's table, with a row for each model."""

from collections.abc import Container, Sequence
from datetime import date, datetime
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.console import JustifyMethod
from rich.text import Text
from textual.widgets import DataTable

from engine.sanitize import sanitize_label
from engine.store import LibraryEntry
from engine.tokens import LEVEL_NAMES
from tui.cards import format_valid_bits
from tui.formatting import format_size

_FIXED_COLUMN_WIDTHS = {"Level": 10, "Size": 6, "Saved": 10, "Bits/char": 10}
_RIGHT_ALIGNED = ("Size", "Bits/char")
_CELL_PADDING = 2


class ModelTable(DataTable[Text]):
    DEFAULT_CSS = """
    ModelTable, ModelTable:focus {
        height: 1fr;
        background: $background;
        background-tint: transparent;
        overflow-x: hidden;
    }
    ModelTable > .datatable--header { background: $background; color: $secondary; }
    ModelTable:focus > .datatable--header { background-tint: transparent; }
    """

    def __init__(self, overlaid_names: Container[str]) -> None:
        super().__init__(cursor_type="row")
        self.entries: Sequence[LibraryEntry] = ()
        self.checked_paths: list[Path] = []  # in the order of selection
        self._overlaid_names = overlaid_names

    @property
    def entry(self) -> LibraryEntry | None:
        return self.entries[self.cursor_row] if self.row_count else None

    def toggle_checked(self, path: Path) -> None:
        if path in self.checked_paths:
            self.checked_paths.remove(path)
        else:
            self.checked_paths.append(path)
        self._redraw()

    def update_checked_path(self, old: Path, new: Path | None) -> None:
        """Move a check mark from the path `old` to `new`, or remove it if `new` is None."""
        self.checked_paths = [
            path
            for checked_path in self.checked_paths
            if (path := new if checked_path == old else checked_path)
        ]

    def get_comparison_paths(self) -> list[Path]:
        """Return the checked runs, plus the current one if only one is checked.

        Otherwise return all runs that share the current run's held-out text.
        """
        assert self.entry and self.entry.card
        if len(self.checked_paths) > 1:
            return self.checked_paths
        if self.checked_paths and self.entry.path not in self.checked_paths:
            return [*self.checked_paths, self.entry.path]
        held_out_digest = self.entry.card.held_out_digest
        return [
            entry.path
            for entry in reversed(self.entries)  # the oldest first
            if entry.card
            and entry.card.valid_tokens
            and entry.card.held_out_digest == held_out_digest
        ]

    def on_resize(self) -> None:
        self._redraw()

    def _redraw(self) -> None:
        self.show(self.entries, self.entry.name if self.entry else None)

    def show(self, entries: Sequence[LibraryEntry], current_name: str | None) -> None:
        previous_row, self.entries = self.cursor_row, entries
        widths = _compute_column_widths(
            self.size.width, max((len(entry.name) for entry in entries), default=0)
        )
        self.clear(columns=True)
        for title, width in widths.items():
            self.add_column(_make_cell(title, title, width), width=width)
        for entry in entries:
            row = self._format_row(entry)
            self.add_row(*(_make_cell(row[title], title, width) for title, width in widths.items()))
        names = [entry.name for entry in entries]
        self.move_cursor(row=names.index(current_name) if current_name in names else previous_row)

    def _format_row(self, entry: LibraryEntry) -> dict[str, str]:
        card, modified_time = entry.card, datetime.fromtimestamp(entry.modified_time)
        check_mark = "✓ " if entry.path in self.checked_paths else ""
        overlay_mark = "×× " if entry.name in self._overlaid_names else ""
        return {
            "Name": check_mark + overlay_mark + entry.name,
            "Corpus": card.corpus if card else "does not open",
            "Level": LEVEL_NAMES[card.level] if card else "",
            "Size": format_size(entry.size_bytes),
            "Saved": f"{modified_time:%H:%M}"
            if modified_time.date() == date.today()
            else f"{modified_time:%Y-%m-%d}",
            "Bits/char": format_valid_bits(card) if card else "",
            "Sample": card.sample if card else "",
        }


def _compute_column_widths(total_width: int, max_name_length: int) -> dict[str, int]:
    """Allocate `total_width` to the name first, then the corpus, and the rest to the sample."""
    free_width = max(
        20,
        total_width
        - 1
        - sum(_FIXED_COLUMN_WIDTHS.values())
        - _CELL_PADDING * (len(_FIXED_COLUMN_WIDTHS) + 2),
    )
    name_width = min(max(max_name_length + 5, 8), free_width - 8)
    corpus_width = min(free_width - name_width, 28)
    sample_width = free_width - name_width - corpus_width - _CELL_PADDING
    return {
        "Name": name_width,
        "Corpus": corpus_width,
        **_FIXED_COLUMN_WIDTHS,
        **({"Sample": sample_width} if sample_width > 12 else {}),
    }


def _make_cell(text: str, column: str, width: int) -> Text:
    justify: JustifyMethod = "right" if column in _RIGHT_ALIGNED else "left"
    text = sanitize_label(text)
    if column == "Name" and cell_len(text) > width:  # variations of a run differ at the end
        end = text[-(width // 3) :]
        text = f"{set_cell_size(text, max(0, width - cell_len(end) - 1))}…{end}"
    cell = Text(text, justify=justify)
    cell.truncate(width, overflow="ellipsis")
    return cell
