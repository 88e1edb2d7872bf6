from textual.document._wrapped_document import WrappedDocument
from textual.widgets import Input, TextArea

from engine.files import get_settings_path, get_state_directory
from engine.model.inference import InferenceState
from engine.store.drafts import Draft
from tests.factories import make_prose
from tests.tui.app_driver import run_app
from tui.actions import ACTIONS, GROUP_BY_ACTION
from tui.generator.views.editor.text_area import Editor

STORY = "The miller sold the gate, and nobody mended it."


def find_conflicting_keys(widget_class):
    """Return the keys that both the app and `widget_class` bind."""
    widget_bindings = widget_class._merged_bindings.key_to_bindings
    global_actions = (
        action for action in ACTIONS.values() if GROUP_BY_ACTION[action.name].scope != "focus"
    )
    return [
        key for action in global_actions for key in action.key.split(",") if key in widget_bindings
    ]


async def test_global_keys_do_not_select_or_delete_in_the_editor(model):
    editor_keys = ("ctrl+z", "ctrl+f", "ctrl+x")  # undo, find and cut
    keys = [key for key in find_conflicting_keys(TextArea) if key not in editor_keys]
    assert {"f6", "f7", "ctrl+k"} <= set(keys)
    get_settings_path().write_text('[keys]\nstop = "ctrl+u"')
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste(STORY)
        editor = driver.app.screen.query_one(Editor)
        for key in (*keys, "ctrl+u"):
            editor.focus().move_cursor((0, 4))
            await driver.wait_until_idle()
            await driver.press(key)
            assert (editor.text, editor.selected_text) == (STORY, ""), key


async def test_global_keys_do_not_select_or_delete_in_the_prompt_field(fables, no_starter):
    assert "ctrl+k" in find_conflicting_keys(Input)
    async with run_app(fables) as driver:
        await driver.paste(STORY)
        field = driver.app.focused
        for key in find_conflicting_keys(Input):
            await driver.press("home", key)
            assert (field.value, field.selected_text) == (STORY, ""), key


async def test_a_long_paste_is_undone_and_redone(model):
    async with run_app(size=(80, 24)) as driver:
        await driver.press("f5", *"word")
        await driver.paste(lines := "a line\n" * 30)
        await driver.press("ctrl+z")
        assert driver.result.text == "word" and not driver.notifications
        assert (
            "a line" not in driver.screen_text
        )  # no stale rows, which would look like a suggestion
        await driver.press("ctrl+y", "f5", "f5")
        assert driver.result.text == "word" + lines and not driver.notifications


async def test_replaced_draft_is_restorable_after_a_restart(model):
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste(STORY)
        await driver.press("shift+home", "x")
    async with run_app() as driver:
        await driver.press("f5")
        assert driver.result.text == "x"
        await driver.press("ctrl+r", "enter")
        assert driver.result.text == STORY
        await driver.press("ctrl+r", "enter")
        assert driver.result.text == "x"


async def test_draft_of_a_second_process_is_listed_after_a_restart(model):
    first, second = Draft(), Draft()
    first.save("The first window.")
    second.save(STORY)
    first.close()
    second.close()
    async with run_app() as driver:
        await driver.press("f5", "ctrl+r")
        assert "9 words · The miller sold" in driver.screen_text
        await driver.press("enter")
        assert driver.result.text == STORY


async def test_unsaved_draft_blocks_quitting_and_is_printed_at_exit(model, full_disk):
    async with run_app(size=(80, 24)) as driver:
        await driver.press("f5")
        await driver.paste(STORY)
        assert "Not saved: No space left" in driver.screen_text
        assert "as you type" not in driver.screen_text
        await driver.press("ctrl+q")
        assert "The draft is not saved" in driver.screen_text
        await driver.press("enter")
        assert driver.result.text == STORY and driver.app.return_code is None
        await driver.press("ctrl+q", "left")
        await driver.pilot.press("enter")
        await driver.wait_until(lambda: driver.app.return_code == 0)
    assert STORY in driver.app.exit_messages[0]


async def test_failed_draft_save_is_retried(model, full_disk):
    async with run_app() as driver:
        await driver.press("f5", "x")
        assert "Not saved" in driver.screen_text
        full_disk.undo()
        await driver.wait_for_text("saved as you type")
        assert (get_state_directory() / "draft-1.txt").read_text() == "x"


async def open_in_editor(driver, path):
    await driver.press("f5", "ctrl+o")
    await driver.paste(str(path))
    await driver.press("enter")
    await driver.wait_for_text(f"{path.name} · ")
    await driver.wait_until_idle()
    return driver.main_screen.query_one(Editor)


async def test_manuscript_save_does_not_overwrite_external_changes(model, tmp_path):
    path = tmp_path / "novel.txt"
    path.write_bytes(b"One gate.\r\nTwo gates.\r\n")
    async with run_app(size=(80, 24)) as driver:
        await open_in_editor(driver, path)
        assert "─ Corpus" not in driver.screen_text and "─ Training" not in driver.screen_text
        await driver.press("ctrl+home", "x")
        assert "edited, ^s saves" in driver.screen_text
        await driver.press("ctrl+s")
        assert path.read_bytes() == b"xOne gate.\r\nTwo gates.\r\n"
        path.write_text("Theirs.")
        await driver.press("ctrl+end", "y", "ctrl+s")
        assert "Another program has changed novel.txt" in driver.screen_text
        await driver.press("enter", "enter", "z")
    assert path.read_text() == "Theirs."
    assert (tmp_path / "novel-2.txt").read_text() == "xOne gate.\nTwo gates.\ny"
    assert "not in novel-2.txt" in driver.app.exit_messages[0]


async def test_suggestion_depends_only_on_the_text_before_the_cursor(model, tmp_path):
    path, suggestions = tmp_path / "novel.txt", []
    async with run_app() as driver:
        for rest in (" sold it.\nThe end.", " left."):
            path.write_text(f"The miller{rest}")
            editor = await open_in_editor(driver, path)
            await driver.press("ctrl+f")
            await driver.paste("MILL")
            await driver.press("enter")
            assert editor.selected_text == "mill" and not editor.continuation
            await driver.press("right", "right", "right", "s")
            suggestions.append(editor.continuation)
            await driver.press("right", "left")
            assert editor.text == f"The millers{rest}"
            await driver.press("tab", "ctrl+s")
            assert editor.text.startswith(f"The millers{suggestions[0]}")
            assert editor.text.endswith(rest)
            await driver.press("ctrl+a", "tab")
            assert editor.selected_text == editor.text and editor.has_focus
            await driver.press("f5")
    assert suggestions[0] == suggestions[1] != ""


async def test_arrow_keys_select_among_three_suggestions(model):
    async with run_app(size=(80, 24)) as driver:
        await driver.press("f5", *"The ")
        editor, suggestions = driver.main_screen.query_one(Editor), []
        for key in ("down", "down", "up"):
            suggestions.append(editor.continuation)
            await driver.press(key)
        assert len(set(suggestions)) == 3 and editor.continuation == suggestions[1]
        assert all(text.split()[0] in driver.screen_text for text in suggestions)
        await driver.press(suggestions[1][0])  # typing along retains the rest
        assert editor.continuation == suggestions[1][1:]
        await driver.press("tab")
        assert editor.text == f"The {suggestions[1]}"


async def test_arrow_keys_move_the_cursor_through_the_text(model):
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("gate\n" * 4 + "gate")
        editor = driver.main_screen.query_one(Editor)
        await driver.press("up", "up", "up", "down")
        assert editor.cursor_location == (2, 4) and editor.continuation
        await driver.press("s", "down", "down")
        assert editor.cursor_location == (2, 5)
        await driver.press("down")  # past the last suggestion
        assert editor.cursor_location == (3, 4)


async def test_an_earlier_draft_is_not_saved_over_the_manuscript(model, tmp_path):
    (path := tmp_path / "novel.txt").write_text(STORY)
    async with run_app() as driver:
        await driver.press("f5")
        await driver.paste("notes")
        await driver.press("f5")
        await open_in_editor(driver, path)
        await driver.press("ctrl+r", "enter", "ctrl+s", "enter")
    assert (path.read_text(), (tmp_path / "draft.txt").read_text()) == (STORY, "notes")


async def test_long_text_is_wrapped_once_and_reuses_the_prefix_cache(model, tmp_path, monkeypatch):
    (path := tmp_path / "novel.txt").write_text(make_prose()[:7994])
    widths, token_counts, wrap, forward_sequence = (
        [],
        [],
        WrappedDocument.wrap,
        InferenceState.forward_sequence,
    )

    def record_wrap(document, width, *rest, **kwargs):
        widths.extend([width] * (document.document.line_count > 1))
        wrap(document, width, *rest, **kwargs)

    def record_forward_sequence(state, context):
        token_counts.append(context.shape[1])
        return forward_sequence(state, context)

    monkeypatch.setattr(WrappedDocument, "wrap", record_wrap)
    monkeypatch.setattr(InferenceState, "forward_sequence", record_forward_sequence)
    async with run_app(size=(80, 24)) as driver:
        editor = await open_in_editor(driver, path)
        assert len([*filter(None, widths)]) == 1
        monkeypatch.setattr("tui.generator.views.editor.view.prefetch_prompt", lambda *_: None)
        windows = []
        for key in "0123456789":  # never suggested; the window's start moves once
            token_counts.clear()
            await driver.press(key)
            windows.append(len(editor.get_context_window(editor.cursor_location)))
            assert sum(token_counts) < 200 and editor.continuation
        assert windows[4:7] == [1999, 1500, 1501]


async def test_continuation_is_contiguous_in_the_middle_of_a_manuscript(
    model, tmp_path, monkeypatch
):
    continuation = " ".join(f"word{index}" for index in range(30)) + "\nlast\tword."
    monkeypatch.setattr(
        "tui.generator.views.editor.view.generate_suggestions",
        lambda *_: iter([(f" {continuation}",)]),
    )
    lines = [f"Line{index} " + "text " * 20 + f"end{index}" for index in range(60)]
    (path := tmp_path / "novel.txt").write_text("\n".join(lines))
    async with run_app(size=(80, 24)) as driver:
        editor = await open_in_editor(driver, path)

        def get_visible_words():
            strips = [editor.render_line(y) for y in range(editor.size.height)]
            assert all(strip.cell_length <= editor.size.width for strip in strips)
            return " ".join(" ".join(strip.text for strip in strips).split())

        expected = " ".join(continuation.split())
        await driver.press("ctrl+f")
        await driver.paste("Line30")
        await driver.press("enter", "right", "x")
        assert f"end29 Line30x {expected} {lines[30].removeprefix('Line30 ')} Line31" in (
            get_visible_words()
        )
        y = next(y for y in range(24) if editor.render_line(y).text.startswith("Line31"))
        await driver.pilot.click(editor, offset=(2, y))
        await driver.wait_until_idle()
        assert editor.cursor_location == (31, 2) and "word0" not in driver.screen_text
        await driver.press("ctrl+end")  # the cursor is on the last row, so the editor must scroll
        assert get_visible_words().endswith(f"end59 {expected}")
