"""The form of every table, whether it came from rows, nested records or an app's export."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExportSchema:
    """What an app's export declares, and a plain table leaves to be inferred."""

    text_column: str
    speaker_column: str | None = None  # None for one person's posts
    start_time: float = 0  # orders the files of one export; 0 if their names do
    is_personal: bool = True


@dataclass(frozen=True)
class Table:
    cells: dict[str, list[str]]  # by column; every column has one cell per row
    row_noun: str = "row"  # what the report calls a row
    export: ExportSchema | None = None
    warning: str = ""  # an assumption about the header, reported if the table is used


def remove_lone_surrogates(text: str) -> str:
    """Remove half an emoji, which an export leaves where it truncates a string."""
    return text if text.isascii() else text.encode(errors="ignore").decode()
