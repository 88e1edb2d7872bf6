"""Drives the app from a test: sends input, waits until it is handled, and reads the screen."""

import asyncio
import gc
import re
import time
from contextlib import ExitStack, asynccontextmanager, contextmanager
from unittest.mock import patch

from textual import events
from textual._compositor import Compositor
from textual.css.model import RuleSet
from textual.css.stylesheet import Stylesheet

from tui.app import TextgenApp
from tui.main_screen import MainScreen

TIMEOUT_SECONDS = 90  # reached only when a test has failed
_POLL_SECONDS, _MAX_POLL_SECONDS = 0.002, 0.1
_FRAME_SECONDS = 0.004  # a layout waits for the next frame
_GC_THRESHOLD = 200_000  # allocations between two collections
_IDLE_CHECK_COUNT = 3  # consecutive; a worker or a handler may be between two messages
_SLEEPING_WORKERS = ("_record_after_delay", "_retry_saving")  # these do not make the app busy
_PARSED_RULES = {}  # by the theme's variables, the CSS and its origin


class AppDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def main_screen(self):
        return next(screen for screen in self.app.screen_stack if isinstance(screen, MainScreen))

    @property
    def result(self):
        """The GenerationResult that the generator's active view shows."""
        return self.main_screen.generator.views.active_view.result

    @property
    def screen_text(self):
        return "\n".join(strip.text for strip in self._render_screen())

    @property
    def notifications(self):
        return " ".join(notification.message for notification in self.app._notifications)

    def _render_screen(self):
        return self.app.screen._compositor.render_strips()

    async def wait_until(self, predicate, description="the predicate to be true"):
        start_time = time.monotonic()
        while not predicate():
            elapsed_seconds = time.monotonic() - start_time
            assert elapsed_seconds < TIMEOUT_SECONDS, (
                f"Timed out after {TIMEOUT_SECONDS} s waiting for {description}.\n"
                f"{self.screen_text}"
            )
            # Back off, since a predicate may render the screen and so starve the awaited thread.
            await asyncio.sleep(min(_POLL_SECONDS + elapsed_seconds / 10, _MAX_POLL_SECONDS))

    async def wait_for_text(self, text):
        await self.wait_until(lambda: text in self.screen_text, f"{text!r} on the screen")

    async def wait_until_idle(self):
        """Wait until the active screen has no pending message, worker or layout, and render it."""
        await self._wait_for_handlers()
        self._render_screen()

    async def _wait_for_handlers(self):
        idle_count = 0
        while idle_count < _IDLE_CHECK_COUNT:
            await asyncio.sleep(_POLL_SECONDS)
            if self._is_busy():
                idle_count = 0
                await self.wait_until(lambda: not self._is_busy(), "the app to be idle")
            else:
                idle_count += 1

    def _is_busy(self):
        screen = self.app.screen
        if (
            len(self.app.screen_stack) < 2
            or self.app.input_queue.is_busy
            or not screen.is_mounted
            or screen._layout_required
            or screen._callbacks
        ):
            return True
        if any(
            not worker.is_finished
            and worker.name not in _SLEEPING_WORKERS
            and (worker.node is self.app or screen in worker.node.ancestors_with_self)
            for worker in self.app.workers
        ):
            return True
        nodes = (self.app, *screen.walk_children(with_self=True))
        return any(node.message_queue_size or node._next_callbacks for node in nodes)

    async def press(self, *keys):
        """Send `keys`, each after the previous one is handled."""
        for key in keys:
            self.send_keys(key)
            await self._wait_for_handlers()
        self._render_screen()

    def send_keys(self, *keys):
        """Queue `keys` without waiting. `Pilot.press` waits for an idle CPU: slow in a run."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.wait_until_idle()

    async def run_action(self, action_name):
        await self.app.screen.action_do(action_name)
        await self.wait_until_idle()

    async def adjust_dial(self, widget_id, *keys):
        """Focus the widget with `widget_id`, and send `keys`."""
        self.app.screen.query_one(f"#{widget_id}").focus()
        await self._wait_for_handlers()
        await self.press(*keys)


@contextmanager
def _reduce_frame_cost():
    """Render only on request, as for a screenshot, and collect garbage less often.

    Frames that no test reads take half of a headless app's CPU time. The driver renders the screen
    after each of its calls instead.
    """
    render_update = Compositor.render_update

    def render_if_full(compositor, full=False, **kwargs):
        if full:
            return render_update(compositor, full, **kwargs)
        compositor._dirty_regions.clear()
        # Rendering would rebuild this lazy map. Rebuilt later, it swallows the next Resize events.
        _ = compositor.full_map
        return None

    gc_thresholds = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        with (
            patch.object(Compositor, "render_update", render_if_full),
            patch("textual.screen.UPDATE_PERIOD", _FRAME_SECONDS),
        ):
            yield
    finally:
        gc.set_threshold(*gc_thresholds)


@contextmanager
def _reduce_style_cost():
    """Parse each stylesheet once for all apps, and hash its rules without a Python call."""
    parse_rules = Stylesheet._parse_rules

    def parse_rules_once(stylesheet, *arguments, **keywords):
        key = (*stylesheet._variables.values(), *arguments, *keywords.items())
        if key not in _PARSED_RULES:
            _PARSED_RULES[key] = parse_rules(stylesheet, *arguments, **keywords)
        return _PARSED_RULES[key]

    with (
        patch.object(Stylesheet, "_parse_rules", parse_rules_once),
        patch.object(RuleSet, "__hash__", object.__hash__),  # Textual's is by identity too
    ):
        yield


@asynccontextmanager
async def run_app(*paths, size=(120, 40), render_every_frame=False):
    """Run the app headless with the corpus `paths`, and yield its driver."""
    with ExitStack() as patches:
        if not render_every_frame:
            patches.enter_context(_reduce_frame_cost())
            patches.enter_context(_reduce_style_cost())
        async with TextgenApp([str(path) for path in paths]).run_test(size=size) as pilot:
            driver = AppDriver(pilot)
            await driver.wait_until_idle()
            yield driver


def strip_web_fonts(svg):
    """Remove the comments and the URLs of Rich's web fonts from the screenshot `svg`."""
    return re.sub(r"\s*(@font-face\s*{[^}]*}|<!--.*?-->)", "", svg)
