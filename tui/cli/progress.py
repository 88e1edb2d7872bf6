"""Iterating a run in the foreground: a progress bar, signals, and its events as text or JSON."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import click
from rich import progress as rich_progress
from rich.table import Table
from rich.text import Text

from engine import training
from engine.assessment import PERPLEXITY_EXPLANATION, assess_training
from engine.errors import UserError
from engine.model import Score, compute_perplexity
from engine.sanitize import strip_control_characters
from engine.store import (
    EvaluationPoint,
    Model,
    ModelCard,
    SampleSet,
    get_learning_curve,
    get_model_reference,
)
from engine.tokens import LEVEL_NAMES
from engine.training import Run
from tui.cards import format_base_model, format_bits
from tui.cli.output import get_console, print_json, print_stderr, print_stdout, print_table
from tui.formatting import (
    format_command_line,
    format_compact,
    format_count,
    format_elapsed,
    format_perplexity,
    join_fields,
)
from tui.signals import get_termination_signals

_EARLY_STOP_MESSAGES = {
    "overfit": "It stopped early, because it had begun to memorise its text.",
    "diverged": "It stopped early, because its loss diverged.",
}


def watch_run(run: Run, as_json: bool) -> None:
    print_event = _print_event_json if as_json else _print_event_text
    columns = (
        rich_progress.SpinnerColumn(),
        rich_progress.BarColumn(bar_width=20),
        rich_progress.TextColumn("{task.description}", markup=False),
    )
    # Only events refresh the bar, since Rich's refresh thread would compete with the trainer.
    bar = rich_progress.Progress(
        *columns,
        console=get_console(),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
        disable=not get_console().is_terminal,
    )
    task, validation_text = bar.add_task("", total=1), ""
    with _interrupt_on_signal(run, bar) as signal_numbers, bar, closing(iter(run)) as events:
        for event in events:
            match event:
                case training.Preparing(activity):
                    bar.update(task, description=activity, refresh=True)
                case training.Evaluated(point) if point.valid_loss is not None:
                    validation_text = (
                        f"validation {format_perplexity(compute_perplexity(point.valid_loss))}"
                    )
                case training.Progress():
                    text = join_fields(_format_progress(event), validation_text)
                    bar.update(task, completed=event.fraction, description=text, refresh=True)
                case training.Notice(text):
                    print_stderr(text)
                case training.Finished():
                    bar.stop()
            print_event(event)
            if isinstance(event, training.Finished) and event.path is None:
                raise UserError("The model could not be saved anywhere.")
    if signal_numbers:
        raise click.exceptions.Exit(128 + signal_numbers[0])


def _format_progress(progress: training.Progress) -> str:
    time_left = (
        "" if progress.seconds_left is None else f"{format_elapsed(progress.seconds_left)} left"
    )
    speed = f"{format_compact(progress.tokens_per_second)} tokens/s"
    return join_fields(time_left, f"epoch {progress.epoch:.1f}", speed)


@contextmanager
def _interrupt_on_signal(run: Run, bar: rich_progress.Progress) -> Iterator[list[int]]:
    """Interrupt `run` on a termination signal. Yield the list of received signal numbers."""
    received: list[int] = []

    def handle_signal(signal_number: int, _: object) -> None:
        received.append(signal_number)
        run.interrupt()
        if run.wait_until_saved(0):  # nothing is unsaved: it is loading or scoring
            with suppress(OSError, RuntimeError):
                bar.stop()
                if run.path.exists():
                    print_stderr(_format_resume_hint(run.path))
            os._exit(128 + signal_number)

    previous_handlers = {
        signal_number: signal.signal(signal_number, handle_signal)
        for signal_number in get_termination_signals()
    }
    try:
        yield received
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


def _print_event_text(event: training.Event) -> None:
    match event:
        case training.Started(card):
            print_stderr(_format_heading(card))
        case training.Sampled(sample_set, point):
            _print_samples(sample_set, point)
        case training.Finished(model, Path() as path) if model.card.status == "interrupted":
            print_stderr(_format_resume_hint(path))
        case training.Finished(model, Path() as path):
            _print_summary(model, path)


def _print_event_json(event: training.Event) -> None:
    match event:
        case training.Started(card, _, path):
            names = (
                "level",
                "parameters",
                "device",
                "seed",
                "started_from",
                "started_voice",
                "unknown_share",
                "plan",
            )
            print_json(event="started", path=path, **{name: getattr(card, name) for name in names})
        case training.Evaluated(point):
            print_json(event="evaluated", **asdict(point))
        case training.Sampled(sample_set):
            print_json(event="sampled", **asdict(sample_set))
        case training.Finished(model, path):
            card, baseline = model.card, model.history.baseline
            print_json(
                event="finished",
                status=card.status,
                path=path,
                steps=card.steps,
                seconds=card.seconds,
                tokens_per_second=card.tokens_seen / card.seconds if card.seconds else 0,
                **_get_score_fields("train", card.train),
                **_get_score_fields("valid", card.valid),
                **_get_score_fields("test", card.test),
                unknown_share=card.unknown_share,
                baseline_loss=baseline and baseline.loss,
                verdict=str(assess_training(card, model.history) or ""),
            )


def _format_resume_hint(path: Path) -> str:
    return f"Saved. To go on: textgen-tui resume {_quote_reference(path)}"


def _quote_reference(path: Path) -> str:
    return format_command_line([get_model_reference(path)])


def _get_score_fields(split_name: str, score: Score | None) -> dict[str, float | None]:
    names = ("loss", "perplexity", "bits_per_character")
    return {f"{split_name}_{name}": getattr(score, name) if score else None for name in names}


def _format_heading(card: ModelCard) -> str:
    return join_fields(
        card.corpus,
        LEVEL_NAMES[card.level],
        card.level == "word" and f"{card.unknown_share:.1%} unknown",
        format_base_model(card),
        f"{card.plan['layers']}×{card.plan['hidden']}, {format_compact(card.parameters)} weights",
        card.device,
    )


def _print_samples(sample_set: SampleSet, point: EvaluationPoint) -> None:
    validation_text = (
        point.valid_loss and f"validation {format_perplexity(compute_perplexity(point.valid_loss))}"
    )
    print_stdout(
        join_fields(
            sample_set.title,
            f"train {format_perplexity(compute_perplexity(point.train_loss))}",
            validation_text,
        )
    )
    titles = [
        f"temperature {sample.temperature:g}" if sample.temperature else "greedy"
        for sample in sample_set.samples
    ]
    texts = [strip_control_characters(sample.prompt + sample.text) for sample in sample_set.samples]
    if len(texts) == 2:
        from rich.console import Console

        table = Table(box=None, padding=(0, 2), pad_edge=False, expand=True)
        for title in titles:
            table.add_column(title, ratio=1, overflow="fold")
        table.add_row(*map(Text, texts))
        Console(file=sys.stdout).print(table, "")
    else:
        for text in texts:
            print_stdout(f"\n{text}\n")


def _print_summary(model: Model, path: Path) -> None:
    card, curve = model.card, get_learning_curve(model.card, model.history)
    if card.sample:
        print_stdout(f"\n{card.sample.strip()}\n")
    scores = {"train (sample)": card.train, "validation": card.valid, "test": card.test}
    if card.valid and curve.baseline_loss is not None:
        bits = curve.baseline_bits_per_character
        scores["n-gram baseline"] = replace(
            card.valid, loss=curve.baseline_loss, bits_per_character=bits
        )
    rows = [("", "perplexity", "loss", "bits/char", "unknown words")]
    rows += [
        (
            name,
            format_perplexity(score.perplexity),
            f"{score.loss:.3f}",
            format_bits(card, score.bits_per_character, 3),
            f"{score.unknown_share:.1%}",
        )
        for name, score in scores.items()
        if score
    ]
    has_unknown_words = any(score.unknown_share for score in scores.values() if score)
    print_table(row if has_unknown_words else row[:-1] for row in rows)
    print_stdout(f"\n{PERPLEXITY_EXPLANATION}")
    print_stdout(
        join_fields(
            f"{format_count(card.steps, 'step')} in {format_elapsed(card.seconds)}",
            assess_training(card, model.history),
        )
    )
    if card.status in _EARLY_STOP_MESSAGES:
        print_stdout(_EARLY_STOP_MESSAGES[card.status])
    print_stdout(f"Saved as {path}\nTry: textgen-tui generate {_quote_reference(path)}")
