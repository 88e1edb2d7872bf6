"""Running the app as a process: standard error, signals and a fast exit."""

import asyncio
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from engine.files import get_state_directory
from tui.app import TextgenApp
from tui.signals import get_termination_signals
from tui.workers import LOG_NAME

_MAX_LOG_BYTES = 1_000_000
_EXIT_TIMEOUT_SECONDS = 1.7  # for the screen to close after a signal, once the run is saved


def launch_app(paths: Sequence[str]) -> None:
    """Run the app with the sources `paths` selected, then exit the process."""
    # BLAS threads would spin on the cores that the trainer needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Generating a token releases the GIL many times, and at the default switch interval each
    # release costs 5 ms while another thread runs Python.
    sys.setswitchinterval(0.0002)
    _redirect_native_stderr()
    asyncio.run(_run_app(TextgenApp(paths, on_first_text=_start_background_setup)))


def _start_background_setup() -> None:
    """Delete unused cached corpora and import Keras in a thread, while the user is choosing."""
    from engine.store import delete_unused_corpora
    from engine.training import load_backend

    def run_setup() -> None:
        with suppress(OSError):
            delete_unused_corpora()
        with suppress(Exception):  # a run raises the same error again, and reports it
            load_backend()

    threading.Thread(target=run_setup, name="keras", daemon=True).start()


def _redirect_native_stderr() -> None:
    """Send descriptor 2, which TensorFlow's C++ writes to, to the log. Textual gets a copy."""
    terminal = os.fdopen(os.dup(2), "w", encoding="utf-8", errors="replace")
    sys.stderr = sys.__stderr__ = terminal  # type: ignore[misc]
    log_path = get_state_directory() / LOG_NAME
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        file = log_path.open(
            "w" if log_path.exists() and log_path.stat().st_size > _MAX_LOG_BYTES else "a"
        )
    except OSError:
        file = Path(os.devnull).open("w")  # noqa: SIM115
    os.dup2(file.fileno(), 2)
    logging.basicConfig(stream=file, format="%(asctime)s %(name)s: %(message)s")
    logging.captureWarnings(True)


async def _run_app(app: TextgenApp) -> NoReturn:
    loop = asyncio.get_running_loop()

    def handle_signal(signal_number: int, frame: object) -> None:
        loop.call_soon_threadsafe(app.call_later, app.action_quit, False)
        threading.Thread(target=exit_once_saved, args=[128 + signal_number], daemon=True).start()

    def exit_once_saved(code: int) -> None:
        """Force the exit. After SIGHUP, Textual can block forever on the closed terminal."""
        if app.main_screen:
            app.main_screen.runner.interrupt_and_save()
        time.sleep(_EXIT_TIMEOUT_SECONDS)
        os._exit(code)

    for signal_number in get_termination_signals():
        signal.signal(signal_number, handle_signal)
    await app.run_async()
    with suppress(OSError):
        sys.stderr.writelines(f"{message}\n" for message in app.exit_messages)
        sys.stdout.flush()
        sys.stderr.flush()
    # The run is saved. A thread that is importing or compiling cannot be joined.
    os._exit(app.return_code or 0)
