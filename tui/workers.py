"""Textual workers, and reporting their errors to the user."""

import logging
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Concatenate, Protocol, cast

from textual import work
from textual.dom import DOMNode
from textual.notifications import SeverityLevel

from engine.errors import UserError, get_first_line
from engine.files import get_state_directory
from engine.sanitize import strip_control_characters
from tui.parameters import insert_field_labels

LOG_NAME = "app.log"


class _AppWithExitMessages(Protocol):
    exit_messages: list[str]


def exclusive_worker[Node: DOMNode, **Arguments](
    method: Callable[Concatenate[Node, Arguments], Awaitable[None]],
) -> Callable[Concatenate[Node, Arguments], object]:
    """Run `method` as a worker that cancels its previous call and reports its exception."""

    @work(exclusive=True, group=method.__name__, description=method.__name__)
    @wraps(method)
    async def run_guarded(
        node: Node, /, *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> None:
        try:
            await method(node, *arguments, **keywords)
        except Exception as error:
            notify_user(node, format_error(error), "error")

    return run_guarded


def format_error(error: Exception) -> str:
    """Return the message for `error`. Log the traceback of an unexpected exception."""
    if isinstance(error, UserError):
        return insert_field_labels(str(error))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    logging.getLogger("tui").error("Unexpected error", exc_info=error)
    log_path = get_state_directory() / LOG_NAME
    return f"{type(error).__name__}: {get_first_line(error)}. The details are in {log_path}."


def notify_user(node: DOMNode, text: str, severity: SeverityLevel = "information") -> None:
    timeout_seconds = 3 + len(text) / 20
    node.app.notify(
        strip_control_characters(text), severity=severity, timeout=timeout_seconds, markup=False
    )


def print_on_exit(node: DOMNode, text: str) -> None:
    """Print `text` after the terminal has been restored."""
    cast(_AppWithExitMessages, node.app).exit_messages.append(strip_control_characters(text))
