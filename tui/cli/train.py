"""`train` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine.sanitize import strip_control_characters
from tui.cli.options import (
    COUNT,
    FILE,
    MODEL,
    add_corpus_options,
    device_option,
    force_option,
    json_option,
    reject_options,
    seed_option,
    time_option,
)
from tui.cli.output import print_stderr

if TYPE_CHECKING:
    from engine.corpus import Corpus, CorpusOptions


def _parse_plan_values(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter("Expected NAME=VALUE, such as hidden=256.")
    pairs = (text.partition("=") for text in texts)
    return {name.strip().replace("-", "_"): value.strip() for name, _equals, value in pairs}


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, type=click.Path())
@click.option("--out", type=FILE, help="Save here instead of in the library.")
@force_option
@time_option
@click.option("--steps", type=COUNT, help="Train for this many steps instead.")
@click.option("--epochs", type=float, help="Train for this many epochs instead.")
@click.option("--level", type=click.Choice(["char", "word", "subword"]), help="What a token is.")
@click.option(
    "--preset", metavar="NAME", help="classic-char, classic-word, overfit or pointer-word."
)
@click.option("--scratch", is_flag=True, help="Never start from a starter model.")
@click.option("--from", "base", type=MODEL, metavar="MODEL", help="Fine-tune a copy of this model.")
@click.option(
    "--like", type=MODEL, metavar="MODEL", help="Repeat that run, changing only what is given."
)
@click.option(
    "--set",
    "values",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_plan_values,
    help="Fix one value of the plan, such as hidden=256 or rate=0.003.",
)
@click.option(
    "--prompt",
    default="",
    type=strip_control_characters,  # the model file can store only valid text
    metavar="TEXT",
    help="The seed text of the samples taken along the way.",
)
@device_option
@seed_option
@add_corpus_options()
@json_option
def train(
    sources: tuple[str, ...],
    out: Path | None,
    base: Path | None,
    like: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a model, for one minute by default, and save its best weights.

    With --like, the sources are needed only for other text, or if the cache no longer has it.
    """
    from dataclasses import fields

    from engine.comparison import settings_like
    from engine.corpus import CorpusOptions, read_corpus, require_trainable
    from engine.files import require_writable
    from engine.runs import start_run
    from engine.training import Settings
    from tui.cli.progress import watch_run
    from tui.cli.sources import print_warnings, show_load_progress

    if not (sources or like):
        raise click.UsageError("Missing argument 'SOURCE...'.")
    reject_options("a run without --out", force=force and not out)
    reject_options("a run with --like, which has a plan already", preset=like and options["preset"])
    corpus_options = CorpusOptions(
        **{field.name: options.pop(field.name) for field in fields(CorpusOptions)}
    )
    settings = Settings(
        **options, start_from=str(base.absolute()) if base else None, reading=corpus_options
    )
    if out:
        require_writable(out, force)  # before any download
    if like:
        settings = settings_like(like.absolute(), settings)
        corpus = _load_corpus_like(like, sources, corpus_options)
    else:
        with show_load_progress() as progress:
            load_result = read_corpus(sources, settings.get_corpus_options(), progress)
        require_trainable(load_result.corpus)
        print_warnings(load_result)
        corpus = load_result.corpus
        del load_result  # it holds a second copy of the text
    reject_options("a corpus of items", prompt=corpus.layout.itemized and options["prompt"])
    watch_run(start_run(corpus, settings, out, force), as_json)


def _load_corpus_like(
    like: Path, sources: tuple[str, ...], corpus_options: CorpusOptions
) -> Corpus:
    from engine.corpus import require_trainable
    from engine.model_corpus import require_cached_corpus
    from engine.store import read_card
    from tui.cli.sources import load_training_corpus

    card = read_card(like)
    corpus = load_training_corpus(like, sources, corpus_options) or require_cached_corpus(
        like.stem, card
    )
    require_trainable(corpus)
    if corpus.held_out_digest != card.held_out_digest:
        print_stderr(
            f"The held-out text is not that of {like.stem}, so the two will not be comparable."
        )
    return corpus


@click.command()
@click.argument("model", type=MODEL)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=click.Path())
@time_option
@device_option
@add_corpus_options()
@json_option
def resume(
    model: Path,
    sources: tuple[str, ...],
    seconds: float | None,
    device: Any,
    as_json: bool,
    **corpus_options: Any,
) -> None:
    """Finish an interrupted run, or train a finished one further.

    The sources are needed only if the corpus is no longer in the cache.
    """
    from engine.corpus import CorpusOptions
    from engine.runs import resume_run
    from tui.cli.progress import watch_run
    from tui.cli.sources import load_training_corpus

    corpus = load_training_corpus(model, sources, CorpusOptions(**corpus_options))
    watch_run(resume_run(model, seconds, corpus, device), as_json)
