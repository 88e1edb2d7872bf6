"""Results go to standard output and messages to standard error, without control characters."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import click

from engine.sanitize import strip_control_characters

if TYPE_CHECKING:
    from rich.console import Console


def print_stdout(text: str) -> None:
    click.echo(strip_control_characters(text))


def print_json(**fields: object) -> None:
    click.echo(json.dumps(fields, default=str))


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """Print `rows` as aligned columns, one line each, without borders or styles."""
    from rich.cells import cell_len, set_cell_size

    table = [[" ".join(strip_control_characters(cell).split()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for *cells, last in table:
        click.echo("  ".join([*map(set_cell_size, cells, widths, strict=False), last]).rstrip())


@cache
def get_console() -> Console:
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def print_stderr(text: str) -> None:
    get_console().print(strip_control_characters(text), soft_wrap=True)
