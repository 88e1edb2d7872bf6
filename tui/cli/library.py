"""`models` and `cache`: the library and its cached corpora."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tui.cli.options import FILE, MODEL, json_option
from tui.cli.output import print_json, print_stderr, print_stdout, print_table
from tui.formatting import format_count, format_size

if TYPE_CHECKING:
    from engine.store import LibraryEntry

_SAMPLE_CHARACTERS = 40


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def models(ctx: click.Context, as_json: bool) -> None:
    """List the library; or rename, delete or import a model."""
    if ctx.invoked_subcommand:
        return
    from engine.store import list_models

    entries = list_models()
    if as_json:
        for entry in entries:
            _print_entry_json(entry)
    elif entries:
        header = ("name", "corpus", "level", "size", "date", "bits/char", "status", "sample")
        print_table([header, *map(_format_row, entries)])
    else:
        print_stderr("The library is empty. `textgen-tui train speeches` makes a first model.")


def _format_row(entry: LibraryEntry) -> tuple[str, ...]:
    from tui.cards import format_valid_bits

    card = entry.card
    if card is None:
        return (
            entry.name,
            "",
            "",
            format_size(entry.size_bytes),
            "",
            "",
            "unreadable",
            entry.error_message,
        )
    return (
        entry.name,
        card.corpus,
        card.level,
        format_size(entry.size_bytes),
        f"{card.created.astimezone():%Y-%m-%d %H:%M}",
        format_valid_bits(card),
        card.status,
        card.sample.strip()[:_SAMPLE_CHARACTERS],
    )


def _print_entry_json(entry: LibraryEntry) -> None:
    names = ("corpus", "level", "parameters", "created", "status", "steps", "sample")
    print_json(
        name=entry.name,
        path=entry.path,
        size=entry.size_bytes,
        **{name: getattr(entry.card, name, None) for name in names},
        valid_perplexity=entry.card and entry.card.valid_perplexity,
        valid_bits_per_character=entry.card and entry.card.valid_bits_per_character,
        unknown_share=entry.card and entry.card.unknown_share,
        legacy_perplexity=entry.card and entry.card.legacy_perplexity,
        problem=entry.error_message or None,
    )


@models.command()
@click.argument("model", type=MODEL)
@click.argument("name")
def rename(model: Path, name: str) -> None:
    """Give a model in the library another name."""
    from engine.store import rename_model

    print_stdout(rename_model(model, name).stem)


@models.command()
@click.argument("model", type=MODEL)
@click.option("--yes", is_flag=True, help="Do not ask.")
def delete(model: Path, yes: bool) -> None:
    """Delete a model, and its cached corpus if no other model uses that."""
    from engine.store import delete_model, find_exclusive_corpus

    corpus_clause = (
        " and its cached corpus, which no other model uses" if find_exclusive_corpus(model) else ""
    )
    if yes or click.confirm(f"Delete {model.stem!r}{corpus_clause}?", abort=True, err=True):
        delete_model(model)


@models.command("import")
@click.argument("file", type=FILE)
def import_(file: Path) -> None:
    """Copy a model file into the library, and print its name there."""
    from engine.store import import_model

    print_stdout(import_model(file).stem)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def cache(ctx: click.Context, as_json: bool) -> None:
    """List the texts that are kept for resuming and the copy check; or clear them."""
    if ctx.invoked_subcommand:
        return
    from engine.store import get_model_reference, list_cached_corpora

    rows = [("text", "size", "kept for")]
    for corpus in list_cached_corpora():
        models = [get_model_reference(path) for path in corpus.model_paths]
        if as_json:
            print_json(name=corpus.name, size=corpus.size_bytes, models=models)
        rows.append(
            (
                corpus.name,
                format_size(corpus.size_bytes),
                ", ".join(models) or "no model that is known",
            )
        )
    if len(rows) == 1:
        print_stderr("No text is kept.")
    elif not as_json:
        print_table(rows)


@cache.command()
@click.argument("names", metavar="[TEXT]...", nargs=-1)
@click.option("--yes", is_flag=True, help="Do not ask.")
def clear(names: tuple[str, ...], yes: bool) -> None:
    """Delete the kept texts of these names, or all of them. The models stay."""
    from engine.store import delete_cached_corpus, list_cached_corpora

    selected = [corpus for corpus in list_cached_corpora() if corpus.name in names or not names]
    for name in sorted(set(names) - {corpus.name for corpus in selected}):
        raise click.UsageError(f"No kept text is called {name!r}. `textgen-tui cache` lists them.")
    question = (
        f"Delete {format_count(len(selected), 'kept text')}? Resuming will then need the sources."
    )
    if yes or not selected or click.confirm(question, abort=True, err=True):
        for corpus in selected:
            delete_cached_corpus(corpus.digest)
