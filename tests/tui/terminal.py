"""A program in a pseudo-terminal, for tests and benchmarks of the real thing."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

UP, DOWN, CTRL_Q, CTRL_T = "\x1b[A", "\x1b[B", "\x11", "\x14"
_ESCAPE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    def __init__(self, command, columns=120, rows=40, **environment):
        self._master_fd, slave_fd = pty.openpty()
        fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.output = bytearray()
        self._search_offset = 0
        self._start_time = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            env=inherited | {"TERM": "xterm-256color"} | environment,
            start_new_session=True,
        )
        os.close(slave_fd)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            os.close(self._master_fd)

    def send(self, keys):
        self._search_offset, self._start_time = len(self.output), time.perf_counter()
        os.write(self._master_fd, keys.encode())

    def expect(self, pattern, timeout_seconds=90):
        """Wait for `pattern`. Return the seconds since the start or the last `send`."""
        deadline = time.monotonic() + timeout_seconds
        while not re.search(
            pattern.encode(), text := _ESCAPE.sub(b"", self.output[self._search_offset :])
        ):
            assert self._read(deadline), f"No {pattern!r} in {text[-3000:].decode(errors='ignore')}"
        return time.perf_counter() - self._start_time

    def drain_output(self, seconds):
        """Drain the output for `seconds`, as a terminal would."""
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass

    def wait_for_exit(self):
        self.drain_output(60)
        return self.process.wait(30)

    def _read(self, deadline):
        remaining_seconds = deadline - time.monotonic()
        if remaining_seconds > 0 and select.select([self._master_fd], [], [], remaining_seconds)[0]:
            with suppress(OSError):  # the program has ended
                data = os.read(self._master_fd, 1 << 16)
                self.output += data
                return bool(data)
        return False
