"""The `corpus` command: load the sources, and print their statistics and a preview."""

from dataclasses import asdict, replace
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from engine.sanitize import strip_control_characters
from tui.cli.options import add_corpus_options, json_option
from tui.cli.output import print_json, print_stderr, print_stdout, print_table
from tui.parameters import replace_parameters_with_flags

if TYPE_CHECKING:
    from engine.corpus import CorpusReport


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path())
@click.option("--text", is_flag=True, help="Print the cleaned text and nothing else.")
@click.option("--removed", is_flag=True, help="Print each removed passage, its source and reason.")
@add_corpus_options()
@json_option
def corpus(
    sources: tuple[str, ...], text: bool, removed: bool, as_json: bool, **corpus_options: Any
) -> None:
    """Report on a corpus."""
    from engine.corpus import CorpusOptions, group_removals, read_corpus
    from tui.cli.sources import print_warnings, show_load_progress

    if text and (as_json or removed):
        raise click.UsageError(f"Give either --text or {'--json' if as_json else '--removed'}.")
    with show_load_progress() as progress:
        load_result = read_corpus(sources, CorpusOptions(**corpus_options), progress)
    if text or removed:
        print_warnings(load_result)
    if text:
        click.echo(strip_control_characters(load_result.text), nl=False)
    elif removed and as_json:
        for removal in load_result.removals:
            print_json(**removal._asdict())
    elif removed:
        for heading, passages in group_removals(load_result.removals):
            print_stdout(f"{heading}\n{indent(passages, '    ')}\n")
        if not load_result.removals:
            print_stderr("No passage was removed.")
    else:
        _print_report(load_result.report, as_json)


def _print_report(report: CorpusReport, as_json: bool) -> None:
    report = replace(
        report,
        advice=tuple(map(replace_parameters_with_flags, report.advice)),
        skipped=tuple(map(replace_parameters_with_flags, report.skipped)),
    )
    if as_json:
        print_json(**asdict(report))
    else:
        print_table([("Corpus", report.name), *report.format_rows()])
        print_stdout(f"\n{report.preview}")
