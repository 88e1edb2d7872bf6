"""The container that shows the generator's active view."""

from textual import on
from textual.message import Message
from textual.widgets import ContentSwitcher

from tui.action_screen import ActionProvider, ActionStates
from tui.generator.state import GeneratorState, ViewName
from tui.generator.views.base import View
from tui.generator.views.chat import ChatView
from tui.generator.views.compare import CompareView
from tui.generator.views.editor.view import EditorView
from tui.generator.views.inside.view import InsideView
from tui.generator.views.poem.view import PoemView
from tui.generator.views.surprise import SurpriseView
from tui.generator.views.text import TextView
from tui.generator.views.time_lapse import SamplesView, TimeLapseView


class ViewSwitcher(ActionProvider, ContentSwitcher):
    DEFAULT_CSS = "ViewSwitcher { width: 1fr; height: 1fr; }"

    class Switched(Message):
        pass

    def __init__(self, state: GeneratorState) -> None:
        self._state = state
        self.text, self.editor, self._chat = TextView(state), EditorView(), ChatView()
        self._poem = PoemView()
        self._surprise, self.inside = SurpriseView(state, self.text), InsideView(state)
        stages = TimeLapseView("time_lapse"), SamplesView("samples")
        generating_views = self.text, CompareView(), self.editor, self._chat, self._poem
        self._views_by_name = {
            view.id: view for view in (*generating_views, self._surprise, self.inside, *stages)
        }
        super().__init__(self.active_view, id="views", initial=state.view)

    @property
    def active_view(self) -> View:
        return self._views_by_name[self._state.view]

    def clear(self) -> None:
        """Clear every view, so that no hidden one retains the previous model's output."""
        for view in self._views_by_name.values():
            view.clear()

    def save_drafts(self) -> str | None:
        """Save the editor's text, the chat and the poem. Return the first error message, if any."""
        errors = [view.save() for view in (self.editor, self._chat, self._poem)]
        return next(filter(None, errors), None)

    def switch_to(self, name: ViewName) -> None:
        self.active_view.deactivate()
        self._state.switch_to(name)
        # Views are mounted lazily, because Textual restyles hidden widgets too, several times
        # before the first text and again whenever the focus changes panes.
        if self.active_view.parent is None:
            self.mount(self.active_view)
        self.current = self._state.view
        self.post_message(self.Switched())

    @on(TextView.Changed)
    def _score_changed_text(self) -> None:
        if self._state.view == "surprise":
            self._surprise.score_result()

    @property
    def _has_speakers(self) -> bool:
        return bool(self._state.active_model and self._state.active_model.model.snapshot.speakers)

    @property
    def _can_write_verse(self) -> bool:
        return "rhyme" in self._state.form.options

    def get_action_states(self) -> ActionStates:
        open_model = self._state.active_model
        return {
            **dict.fromkeys(
                ("compare", "time_lapse", "surprise", "inside"), open_model is not None
            ),
            "together": "Chat" if self._has_speakers else open_model is not None,
            **dict.fromkeys(("poem", "editor"), self._can_write_verse),
            "samples": open_model is not None and bool(SamplesView.get_sample_sets(open_model)),
        }

    def action_compare(self) -> None:
        self.switch_to("compare")

    def action_time_lapse(self) -> None:
        self.switch_to("time_lapse")

    def action_surprise(self) -> None:
        self.switch_to("surprise")

    def action_inside(self) -> None:
        self.switch_to("inside")

    def action_together(self) -> None:
        """Toggle the view in which the user writes with this kind of model."""
        state = self._state
        if state.view in ("together", "chat", "poem"):
            self.switch_to(state.view)
        elif self._can_write_verse and (state.form.is_verse or state.is_item_list_focused):
            self.action_poem()
        else:
            self.switch_to("chat" if self._has_speakers else "together")

    def action_poem(self) -> None:
        if self._state.view != "poem":
            self._poem.request_item(self.text.items.selected_item, self._state.is_item_list_focused)
        self.switch_to("poem")

    def action_editor(self) -> None:
        self.switch_to("together")

    def action_samples(self) -> None:
        self.switch_to("samples")

    def action_page_down(self) -> None:
        self.active_view.scroll_pages(1)

    def action_page_up(self) -> None:
        self.active_view.scroll_pages(-1)
