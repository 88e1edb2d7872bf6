"""The command line. Each command imports the engine only when it runs, so help is instant."""

import errno
import io
import os
import sys
from typing import Any, override

import click

from engine.errors import UserError
from engine.sanitize import strip_control_characters
from tui.cli.compare import compare, export
from tui.cli.corpus import corpus
from tui.cli.doctor import doctor
from tui.cli.generate import generate
from tui.cli.library import cache, models
from tui.cli.score import score
from tui.cli.train import resume, train
from tui.parameters import replace_parameters_with_flags


class _Commands(click.Group):
    @override
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Treat arguments that do not start with a command as sources for the app."""
        if args[0] in self.commands or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        return "app", app, args

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(
                strip_control_characters(replace_parameters_with_flags(str(error)))
            ) from error
        except OSError as error:
            if error.filename:  # an error on standard output has no file name
                message = strip_control_characters(f"{error.filename}: {error.strerror}.")
                raise click.ClickException(message) from error
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            is_closed_windows_pipe = sys.platform == "win32" and error.errno == errno.EINVAL
            if error.errno == errno.EPIPE or is_closed_windows_pipe:  # the reader closed the pipe
                return None
            raise click.ClickException(
                f"The output cannot be written: {error.strerror}."
            ) from error


@click.command()
@click.argument("sources", nargs=-1, type=click.Path())
def app(sources: tuple[str, ...]) -> None:
    """Open the app with these files chosen."""
    from difflib import get_close_matches

    for source in sources[:1]:
        if not os.path.lexists(source) and (
            matches := get_close_matches(source, cli.commands, 1, 0.75)
        ):
            raise UserError(
                f"There is no command or file called {source!r}. Did you mean {matches[0]}?"
            )
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UserError(
            "The app needs a terminal. Without one, use the commands, such as "
            "`textgen-tui generate starter`; `textgen-tui --help` lists them."
        )
    # Textual reads this on import. At its default of 60, a key may wait 17 ms for a frame.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from tui.launch import launch_app

    launch_app(sources)


@click.group(
    cls=_Commands,
    commands=[corpus, train, resume, generate, score, compare, export, models, cache, doctor],
    invoke_without_command=True,
    subcommand_metavar="[PATH... | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="textgen-tui", prog_name="textgen-tui")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Pick some text, watch an LSTM learn it, and play with what it writes.

    Alone, this opens the app; with paths, it opens the app with those files chosen.

    A SOURCE is a file, a folder, - for standard input, a built-in name such as speeches or austen,
    or gutenberg:1342. A MODEL is a file, a name in the library, or starter.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(app, sources=())


@cli.result_callback()
def _delete_unused_corpora(_: object) -> None:
    """Clean the cache after a successful command, since a model may have been deleted."""
    from engine.store import delete_unused_corpora

    delete_unused_corpora()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        cli(prog_name="textgen-tui")
    except SystemExit as exit_request:
        if "keras" in sys.modules:  # TensorFlow's teardown would take another second
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(int(exit_request.code or 0))
        raise
