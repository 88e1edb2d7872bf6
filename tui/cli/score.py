"""`score`: how well a model predicts some text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tui.cli.options import (
    COUNT,
    MODEL,
    add_corpus_options,
    json_option,
    reject_options,
    voice_option,
)
from tui.cli.output import get_console, print_json, print_stderr, print_stdout, print_table
from tui.formatting import format_compact, format_perplexity

if TYPE_CHECKING:
    from engine.model.scoring import Score


@click.command()
@click.argument("model", type=MODEL)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path())
@click.option(
    "--part", "split_name", type=click.Choice(["valid", "test"]), help="Score only this part."
)
@click.option("--window", type=COUNT, help="Reset the state every N tokens.")
@click.option("--each", "per_segment", is_flag=True, help="One result for each line or item.")
@voice_option
@add_corpus_options(held_out=False)
@json_option
def score(
    model: Path,
    sources: tuple[str, ...],
    split_name: Any,
    window: int | None,
    per_segment: bool,
    voices: Any,
    as_json: bool,
    **corpus_options: Any,
) -> None:
    """Measure loss, perplexity and bits per character.

    Unless told otherwise, the sources are cleaned and split as the model's own corpus was.
    """
    from engine.corpus import CorpusOptions
    from engine.model.scoring import score_corpus, score_segments
    from engine.model_corpus import read_scoring_sources
    from engine.store import load_model
    from tui.cards import format_bits
    from tui.cli.sources import print_warnings, show_load_progress

    reject_options(
        "--each, which resets the state for every line or item", window=per_segment and window
    )
    loaded_model = load_model(model)
    overrides = CorpusOptions(**corpus_options)
    with show_load_progress() as progress:
        load_result = read_scoring_sources(
            loaded_model, sources, overrides, per_segment and not split_name, progress
        )
    print_warnings(load_result)
    corpus = (
        load_result.corpus.select_version(loaded_model.card.corpus_digest)
        if split_name
        else load_result.as_test_corpus()
    )
    if split_name and corpus.digest != loaded_model.card.corpus_digest:
        print_stderr(
            "These sources or their split differ from the model's own corpus. If it was trained "
            f"on the same text, it may have read this {split_name} part, "
            "which lowers the loss."
        )
    if per_segment:
        texts = (document.get_split_text(split_name or "test") for document in corpus.documents)
        segments = [segment for text in texts for segment in corpus.layout.split_segments(text)]
        with get_console().status(f"Scoring {format_compact(len(segments))} lines or items"):
            scores = score_segments(loaded_model.snapshot, segments, voices) if segments else []
        _print_segment_scores(segments, scores, as_json)
        return
    with get_console().status(
        f"Scoring {format_compact(corpus.count_characters(split_name or 'test'))} characters"
    ):
        result, unknown_fraction = score_corpus(
            loaded_model.snapshot, corpus, split_name or "test", window, voices
        )
    bits = result.bits_per_character
    if as_json:
        print_json(
            loss=result.loss,
            perplexity=result.perplexity,
            tokens=result.tokens,
            bits_per_character=bits,
            unknown_share=unknown_fraction,
        )
        return
    rows = [
        ("loss", f"{result.loss:.4f}"),
        ("perplexity", format_perplexity(result.perplexity)),
        ("bits per character", format_bits(loaded_model.card, bits, 4)),
        ("tokens", f"{result.tokens:,}"),
        ("unknown tokens", unknown_fraction and f"{unknown_fraction:.2%}"),
    ]
    print_table((name, value) for name, value in rows if value)


def _print_segment_scores(segments: Sequence[str], scores: Sequence[Score], as_json: bool) -> None:
    if not as_json:
        print_stderr("bits per character, perplexity, text")
    for segment, result in zip(segments, scores, strict=True):
        bits = result.bits_per_character
        if as_json:
            print_json(
                text=segment,
                loss=result.loss,
                perplexity=result.perplexity,
                tokens=result.tokens,
                bits_per_character=bits,
                unknown_share=result.unknown_share,
            )
        else:
            first_line, line_break, _ = segment.partition("\n")
            perplexity = format_perplexity(result.perplexity)
            print_stdout(f"{bits:.4f}\t{perplexity}\t{first_line}{line_break and ' …'}")
