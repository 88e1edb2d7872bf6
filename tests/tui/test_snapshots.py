"""After a visual change, run: pytest tests/tui/test_snapshots.py --snapshot-update"""

import os
import re
from datetime import datetime

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.tui.app_driver import run_app, strip_web_fonts
from tui.last_state import update_last_state

SMALL, LARGE = (80, 24), (120, 40)
STATES = {
    "writing": (SMALL, "ink", ()),
    "writing-light": (LARGE, "paper", ()),
    "voices": (SMALL, "ink", ("f6", "right")),
    "compare": (SMALL, "paper", ("f2",)),
    "time-lapse": (SMALL, "ink", ("f3", "right")),
    "surprise": (SMALL, "ink", ("f4", "right")),
    "together": (SMALL, "paper", ("f5",)),
    "library": (SMALL, "ink", ("ctrl+l",)),
    "no-model": (SMALL, "ink", ()),
}


class SvgSnapshotExtension(SingleFileSnapshotExtension):
    file_extension = "svg"
    _write_mode = WriteMode.TEXT


@pytest.mark.parametrize("state", STATES)
async def test_state(state, model, snapshot, monkeypatch):
    size, theme, keys = STATES[state]
    monkeypatch.delenv("NO_COLOR", raising=False)
    os.utime(model, (noon := datetime(2026, 1, 1, 12).timestamp(), noon))
    update_last_state(
        theme=theme, seed_text="The miller", model="" if state == "no-model" else str(model)
    )
    async with run_app(size=size) as driver:
        await driver.press(*keys)
        svg = strip_web_fonts(driver.app.export_screenshot(simplify=True))
    assert re.sub(r"terminal-\d+", "terminal", svg) == snapshot(
        extension_class=SvgSnapshotExtension
    )
