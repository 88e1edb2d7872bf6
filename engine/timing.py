"""Timers for active time and for periodic work."""

import time

# An interval counts as a suspension if it exceeds this plus 10 times the previous interval.
_MIN_SUSPENSION_SECONDS = 5.0


class ActiveTimeClock:
    """Measures time, except while the machine sleeps or the process is suspended."""

    def __init__(self) -> None:
        self._last_tick_time = time.monotonic()
        self._interval_seconds = 0.0
        self._is_first_tick = True

    def tick(self) -> float:
        """Return the seconds since the last call, or after a suspension the previous interval."""
        now = time.monotonic()
        elapsed, self._last_tick_time = now - self._last_tick_time, now
        if self._is_first_tick or elapsed < _MIN_SUSPENSION_SECONDS + 10 * self._interval_seconds:
            self._interval_seconds, self._is_first_tick = elapsed, False
        return self._interval_seconds


class IntervalTimer:
    def __init__(self, seconds: float, start_elapsed: bool = False) -> None:
        self._interval_seconds = seconds
        self._deadline = time.monotonic() + (0 if start_elapsed else seconds)

    def has_elapsed(self) -> bool:
        """Return True if the interval has passed, and if so start the next one."""
        if time.monotonic() < self._deadline:
            return False
        self._deadline = time.monotonic() + self._interval_seconds
        return True
