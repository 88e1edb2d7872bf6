"""Reading sources for a command, with progress and warnings on standard error."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from engine.corpus import Corpus, CorpusOptions, LoadProgress, LoadResult, ProgressCallback
from engine.model_corpus import read_training_sources
from engine.store import load_model
from tui.cli.output import get_console, print_stderr
from tui.formatting import join_fields
from tui.parameters import replace_parameters_with_flags


@contextmanager
def show_load_progress() -> Iterator[ProgressCallback | None]:
    """Yield a callback that draws a status line, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.text import Text

    with get_console().status("Reading") as status:

        def update_status(progress: LoadProgress) -> None:
            percentage = f"{progress.done / progress.total:.0%}" if progress.total else ""
            status.update(Text(join_fields(progress.stage, progress.subject, percentage)))

        yield update_status


def print_warnings(load_result: LoadResult) -> None:
    for warning in load_result.warnings:
        print_stderr(replace_parameters_with_flags(warning))


def load_training_corpus(
    model_path: Path, sources: Sequence[str], overrides: CorpusOptions
) -> Corpus | None:
    """Read `sources` like the corpus of the model at `model_path`. Return None without sources."""
    if not sources:
        if overrides != CorpusOptions():
            raise click.UsageError("Options for reading need a SOURCE. A run keeps its own split.")
        return None
    with show_load_progress() as progress:
        load_result = read_training_sources(load_model(model_path), sources, overrides, progress)
    print_warnings(load_result)
    return load_result.corpus
