import pytest


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    """Shorten the editor's debounce delays, which the driver waits out after every key."""
    monkeypatch.setattr("tui.generator.views.editor.view._PREFETCH_DELAY_SECONDS", 0.005)
    monkeypatch.setattr("tui.generator.views.draft_view._SAVE_DELAY_SECONDS", 0.01)
    monkeypatch.setattr("tui.generator.views.draft_view._RETRY_SECONDS", 0.2)
