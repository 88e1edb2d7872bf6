"""The signals on which the app and the commands save the run and exit."""

import signal


def get_termination_signals() -> list[int]:
    """Return the signals to handle. Ignored ones are left out, so that `nohup` works."""
    numbers = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    return [number for number in numbers if number and signal.getsignal(number) != signal.SIG_IGN]
