"""Access parsed JSON whose shape is not guaranteed."""

from collections.abc import Callable
from typing import Any

from engine.corpus.tables.table import remove_lone_surrogates

Record = dict[str, Any]
# Returns the parsed JSON of another file of the export, by its relative path; None if absent.
SiblingReader = Callable[[str], object]


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_records(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_string(value: object) -> str:
    return remove_lone_surrogates(value) if isinstance(value, str) else ""
