"""Train on the speeches for real and write docs/screenshot.svg: python -m tools.screenshot"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from engine.model.threads import limit_blas_threads
from tests.tui.app_driver import run_app, strip_web_fonts

TARGET = Path(__file__).parents[1] / "docs" / "screenshot.svg"
_CELL = 12.2  # the width of a character in Rich's SVG
_BRAILLE_RUN = re.compile(
    r'<text ([^>]*?)x="([\d.]+)" ([^>]*?)textLength="[\d.]+"([^>]*)>([⠀-⣿]+)</text>'
)


def align_braille(svg: str) -> str:
    """Give each Braille character its own x coordinate, since fallback fonts are too wide."""

    def position_dots(run: re.Match[str]) -> str:
        before, x, between, after, dots = run.groups()
        return "".join(
            f'<text {before}x="{float(x) + _CELL * index:.1f}" {between}{after}>{dot}</text>'
            for index, dot in enumerate(dots)
        )

    return _BRAILLE_RUN.sub(position_dots, svg)


async def capture_screenshot() -> str:
    async with run_app(size=(120, 36)) as driver:
        await driver.paste("We meet tonight to ")
        await driver.press("down", "down", "ctrl+t")
        await driver.wait_for_text("training 0:0")
        await asyncio.sleep(54)  # watching the screen meanwhile would slow the run
        await driver.press("ctrl+g")
        return align_braille(strip_web_fonts(driver.app.export_screenshot()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["TEXTGEN_HOME"] = home
        os.environ.pop("NO_COLOR", None)
        with limit_blas_threads():
            TARGET.write_text(asyncio.run(capture_screenshot()), encoding="utf-8")
