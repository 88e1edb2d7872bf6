"""The editor and the starter on a book of 1 MB, in CPU time: python -m tools.benchmarks.editor"""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median

from textual import events

from engine.corpus import read_corpus
from engine.model.threads import limit_blas_threads
from tests.tui.app_driver import run_app
from tui.generator.views.editor.text_area import Editor

TYPED = " We know that every family in this country works hard for a better life."


async def time_editor(book: Path) -> None:
    async with run_app(render_every_frame=True) as driver:
        await driver.press("f5", "ctrl+o")
        await driver.paste(str(book))
        editor, start_time = driver.main_screen.query_one(Editor), time.process_time()
        driver.app.post_message(events.Key("enter", None))
        await driver.wait_until(lambda: editor.document.line_count > 1)
        print(f"Opening: {time.process_time() - start_time:.2f} s")
        await driver.press("ctrl+home", *["pagedown"] * 30)
        view, times = driver.main_screen.generator.views.editor, []
        for key in TYPED:
            before, start_time = editor.cursor_location, time.process_time()
            driver.app.post_message(events.Key(key, key))
            await driver.wait_until(
                lambda at=before: editor.cursor_location != at and view._continuation
            )
            times.append(1000 * (time.process_time() - start_time))
            await driver.wait_until_idle()
        print(
            f"Key to suggestion: median {median(times):.0f} ms, max {max(times):.0f} (target 150)"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, limit_blas_threads():
        os.environ["TEXTGEN_HOME"] = home
        book = Path(home, "book.txt")
        book.write_text(read_corpus(["speeches"]).text[:1_000_000], encoding="utf-8")
        asyncio.run(time_editor(book))
