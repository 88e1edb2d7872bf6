"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, override

import click

from engine.errors import UserError
from tui.parameters import replace_parameters_with_flags


class _ModelFile(click.Path):
    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Resolve `value` to a path, and register it so that a moved model retains its corpus."""
        if ctx and ctx.resilient_parsing:  # the shell is only completing a word
            return value
        from engine.store import find_model
        from engine.store.corpus_cache import register_model_reference

        path = find_model(value)
        register_model_reference(path)
        return path


# Click's parameter types.
MODEL = _ModelFile()
FILE = click.Path(path_type=Path, dir_okay=False)
MAX_COUNT = 10**12  # effectively unlimited, but within the range of islice and NumPy
COUNT = click.IntRange(1, MAX_COUNT)


def reject_options(subject: str, **options: object) -> None:
    """Raise `UserError` for the first truthy of `options`, as not applying to `subject`."""
    for name in filter(options.get, options):
        raise UserError(f"--{name.replace('_', '-')} does not apply to {subject}.")


def _parse_duration(text: str) -> float:
    from engine.training import parse_duration

    return parse_duration(text)


def _parse_split(text: str) -> tuple[float, float, float]:
    from engine.corpus import parse_split

    return parse_split(text)


def _make_callback(parse: Callable[[str], Any]) -> Callable[..., Any]:
    """Return a click callback that reports a `UserError` of `parse` as a bad parameter."""

    def parse_option(_: click.Context, __: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else parse(text)
        except UserError as error:
            raise click.BadParameter(replace_parameters_with_flags(str(error))) from error

    return parse_option


def _parse_voices(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> tuple[Any, ...]:
    mix = []
    for text in texts:
        name, equals, weight = text.rpartition("=")
        try:
            mix.append((name, float(weight)) if equals else (text, 1.0))
        except ValueError:
            raise click.BadParameter(f"The weight in {text!r} must be a number.") from None
    return tuple(mix)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
force_option = click.option("--force", is_flag=True, help="Replace an existing file.")
seed_option = click.option("--seed", type=click.IntRange(0, 2**63 - 1), help="The random seed.")
time_option = click.option(
    "--time",
    "seconds",
    metavar="TIME",
    callback=_make_callback(_parse_duration),
    help="A budget such as 90s or 5m.",
)
device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "gpu"]), default="auto", show_default=True
)
voice_option = click.option(
    "--voice",
    "voices",
    metavar="NAME[=WEIGHT]",
    multiple=True,
    callback=_parse_voices,
    help="A voice of the model. Repeat it for a mix.",
)

_CORPUS_OPTIONS = (
    click.option("--encoding", metavar="NAME", help="The files' encoding, if it is misread."),
    click.option(
        "--column",
        metavar="NAME",
        multiple=True,
        help="The text column of a table or of records. Several make one item.",
    ),
    click.option("--group-by", metavar="COLUMN", help="Rows with the same value make one item."),
    click.option("--voice-by", metavar="COLUMN", help="Each value is a voice."),
    click.option(
        "--separator",
        metavar="TEXT",
        callback=_make_callback(lambda text: text or "\n"),
        help="The line between the items of a file; '' for a blank line.",
    ),
    click.option("--items", "layout", flag_value="items", help="Whole items of many lines."),
    click.option(
        "--conversation", "layout", flag_value="conversation", help="Turns of named speakers."
    ),
    click.option("--list", "layout", flag_value="list", help="One item a line."),
    click.option("--lines", "layout", flag_value="lines", help="Keep the lines as they are."),
    click.option("--prose", "layout", flag_value="prose", help="Unwrap into paragraphs."),
    click.option("--raw", is_flag=True, help="Benchmark data: no cleaning, split by position."),
    click.option(
        "--split",
        metavar="90/5/5",
        callback=_make_callback(_parse_split),
        help="Train/validation/test.",
    ),
)
_HELD_OUT_OPTIONS = (
    click.option("--valid", metavar="FILE", help="Validate on this instead of a split."),
    click.option("--test", metavar="FILE", help="Test on this instead of a split."),
)


def add_corpus_options[Command: Callable[..., Any]](
    held_out: bool = True,
) -> Callable[[Command], Command]:
    """Return a decorator that adds an option for each field of `CorpusOptions`."""

    def add_options(command: Command) -> Command:
        for option in reversed(
            _CORPUS_OPTIONS + _HELD_OUT_OPTIONS if held_out else _CORPUS_OPTIONS
        ):
            command = option(command)
        return command

    return add_options
