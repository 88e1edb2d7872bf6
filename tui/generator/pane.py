"""The generator pane: its controls update the state, and the active view renders it."""

import asyncio
from dataclasses import dataclass, replace

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal, HorizontalGroup
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Input, Label, Static

from engine.generation import Request, predict_next_tokens
from engine.layout import Layout
from tui.action_screen import ActionStates, format_action_key
from tui.formatting import join_fields
from tui.generator.controls.bars import MAX_BAR_COUNT, ProbabilityBars
from tui.generator.controls.drawer import Drawer
from tui.generator.controls.prompt import PromptField
from tui.generator.controls.temperature import Temperature
from tui.generator.form import load_form_status, to_plain_request
from tui.generator.results import GenerationInputs, load_corpus_indexes
from tui.generator.saving import SaveActions
from tui.generator.state import GeneratorState, RefreshMode
from tui.generator.streaming import run_in_generation_thread
from tui.generator.views.switcher import ViewSwitcher
from tui.generator.views.time_lapse import SamplesView
from tui.open_model import OpenModel
from tui.widgets.dials import Dial
from tui.widgets.pane import Pane
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker

_LIVE_REFRESH_SECONDS = 2.0  # a shorter interval is unreadable, and slows training
_MIN_WIDTH_FOR_BARS = 68  # columns; in a narrower pane, they would take a third of it
# The prompt field's label and placeholder.
_DEFAULT_PROMPT_LABELS = "Seed text", "Type the first words, if you like"
_PROMPT_LABELS_BY_LAYOUT = {
    Layout.LIST: ("Starts with", "Type the first letters, if you like"),
    Layout.ITEMS: ("Starts with", "Type the first words, if you like"),
    Layout.CONVERSATION: ("Seed text", "Name: the first words, if you like"),
}
# Their prompt is the start of an item or a turn, which is specific to one corpus.
_STRUCTURED_LAYOUTS = frozenset(_PROMPT_LABELS_BY_LAYOUT)


def _can_share_prompt(first: OpenModel, second: OpenModel) -> bool:
    """Return whether a prompt for `first` is valid for `second`.

    A prose prompt suits any prose model. An item prefix or a speaker's name suits only models of
    the same corpus and layout.
    """
    layouts = {first.model.snapshot.layout, second.model.snapshot.layout}
    same_corpus = first.model.card.corpus_digest == second.model.card.corpus_digest
    return layouts.isdisjoint(_STRUCTURED_LAYOUTS) or (same_corpus and len(layouts) == 1)


class GeneratorPane(Pane):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    #seed-row Label { width: 12; color: $foreground 65%; }
    #settings-summary { display: none; max-height: 2; color: $secondary; }
    .-tall #temperature { margin-bottom: 1; }
    """

    @dataclass
    class SpaceRequested(Message):
        needs_width: bool  # hide the corpus pane on a narrow screen
        needs_height: bool  # hide the training pane on a short screen
        needs_full_screen: bool  # hide both on any screen

    class DrawerToggled(Message):
        pass

    def __init__(
        self, temperature: float, persist_prompt: bool = True, is_plain: bool = False
    ) -> None:
        """Create the pane.

        With `persist_prompt`, the prompt is restored at the next launch. With `is_plain`, no
        model's stored form applies.
        """
        super().__init__("Generator", id="generator", action_group="Views")
        self.state, self._is_plain = GeneratorState(), is_plain
        self.prompt_field, self.temperature = PromptField(persist_prompt), Temperature(temperature)
        self.views = ViewSwitcher(self.state)
        self._bars, self._drawer = ProbabilityBars("next"), Drawer()
        self._settings_summary = Static(id="settings-summary")
        self._prompt_label = Label("Seed text")
        self._refresh_timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield HorizontalGroup(self._prompt_label, self.prompt_field, id="seed-row")
        yield self.temperature
        yield Horizontal(self.views, self._bars)
        yield self._settings_summary
        yield SaveActions(lambda: self.views.active_view)

    def show(self, open_model: OpenModel) -> None:
        """Make `open_model` the active model. It may be a newer snapshot of the current one."""
        previous = self.state.active_model
        is_same_model = previous is not None and previous.is_same_model(open_model)
        if not is_same_model:
            self._switch_model(previous, open_model)
        self.state.active_model = open_model
        if previous and is_same_model and previous.is_live and open_model.is_live:
            self._handle_new_snapshot(previous, open_model)
            return
        digest = open_model.model.card.corpus_digest
        has_indexes = (indexes := self.state.corpus_indexes) and (
            indexes.copy_index or indexes.known_items
        )
        if not (previous and has_indexes and previous.model.card.corpus_digest == digest):
            self.state.corpus_indexes = None
            self._load_corpus_indexes(digest)
        self._regenerate()
        self.refresh_bindings()

    def _switch_model(self, previous: OpenModel | None, open_model: OpenModel) -> None:
        """Clear the output and constraints of `previous`, and set up the controls."""
        snapshot = open_model.model.snapshot
        self.state.switch_model(open_model)
        self.workers.cancel_group(self, "_show_bars")
        self._bars.show(())
        self.views.clear()
        if previous and not _can_share_prompt(previous, open_model):
            self.prompt_field.replace_with("")
        label, self.prompt_field.placeholder = _PROMPT_LABELS_BY_LAYOUT.get(
            snapshot.layout, _DEFAULT_PROMPT_LABELS
        )
        self._prompt_label.update(label)
        self._drawer.configure_for(snapshot, open_model.own_voices)
        self._update_bars_display()
        is_view_supported = {"chat": snapshot.speakers, "poem": snapshot.layout is Layout.ITEMS}
        if not is_view_supported.get(self.state.view, True):
            self.views.switch_to("text")

    def _handle_new_snapshot(self, previous: OpenModel, open_model: OpenModel) -> None:
        """Open a preset's first samples if the user is idle, or else schedule a regeneration."""
        had_samples = bool(SamplesView.get_sample_sets(previous))
        if (
            SamplesView.get_sample_sets(open_model)
            and not had_samples
            and self.state.mode is not RefreshMode.FROZEN
            and not self.can_leave
            and self.prompt_field.has_focus
        ):
            self.views.switch_to("samples")
        elif self._refresh_timer is None:
            self._refresh_timer = self.set_timer(_LIVE_REFRESH_SECONDS, self._regenerate)

    @exclusive_worker
    async def _load_corpus_indexes(self, digest: str) -> None:
        self.state.corpus_indexes = await asyncio.to_thread(load_corpus_indexes, digest)
        self._regenerate()

    @on(Dial.Changed)
    @on(Input.Changed)
    def _apply_setting(self) -> None:
        self._regenerate()

    def _regenerate(self, is_entering_view: bool = False) -> None:
        """Build the inputs from the controls, and pass them to the active view."""
        if self._refresh_timer:
            self._refresh_timer.stop()
            self._refresh_timer = None
        self._update_settings_summary()
        state = self.state
        if state.active_model:
            request = self._build_request(state.active_model)
            self._load_form_status(state.active_model, request)
            itemized = state.active_model.model.snapshot.layout.itemized
            item_request = self._drawer.build_item_request() if itemized else None
            inputs = GenerationInputs(
                state.active_model, request, item_request, state.corpus_indexes
            )
            if self._has_bars:
                self._show_bars(inputs)
            if state.mode is not RefreshMode.FROZEN or (
                is_entering_view and not state.is_result_visible
            ):
                self.set_title_suffix(state.active_model.caption)
                self.views.active_view.show(inputs)

    def _build_request(self, open_model: OpenModel) -> Request:
        request = self._drawer.build_request(
            self.prompt_field.text, self.temperature.value, self.state.random_seed
        )
        if self._is_plain or self.views.active_view.IS_PLAIN:
            return to_plain_request(request)
        return replace(request, plain=True) if self._is_form_deferred(open_model) else request

    def _is_form_deferred(self, open_model: OpenModel) -> bool:
        """Return True for a run's multi-line items, whose verse would take half of its CPU time."""
        is_multiline = open_model.model.snapshot.layout is Layout.ITEMS
        return open_model.is_live and is_multiline and self.state.is_result_visible

    @exclusive_worker
    async def _load_form_status(self, open_model: OpenModel, request: Request) -> None:
        if self._is_plain:
            return
        form = await asyncio.to_thread(load_form_status, open_model.model.snapshot, request)
        if request.plain and "plain" in form.options:
            is_deferred = self._is_form_deferred(open_model)
            phrase = "plain until the run ends" if is_deferred else "plain"
            form = replace(form, phrases=(phrase, *form.phrases))
        if form != self.state.form:
            self.state.form = form
            self._drawer.show_form_options(form.options)
            self._update_settings_summary()
            self.refresh_bindings()

    @property
    def _has_bars(self) -> bool:
        """Whether to show next-token probabilities.

        They are hidden for items and conversations, which need the width and whose constraints the
        probabilities ignore.
        """
        open_model = self.state.active_model
        is_requested = "bars" in self.views.active_view.CONTROLS and not self.state.is_drawer_open
        return is_requested and not (
            open_model and open_model.model.snapshot.layout in _STRUCTURED_LAYOUTS
        )

    @on(events.Resize)
    def _update_bars_display(self) -> None:
        self._bars.display = self._has_bars and self.size.width >= _MIN_WIDTH_FOR_BARS

    def _update_settings_summary(self) -> None:
        frozen = (
            self.state.mode is RefreshMode.FROZEN
            and f"frozen until {format_action_key(self, 'freeze')}"
        )
        form, view = self.state.form, self.views.active_view
        phrases = form.phrases if view.SHOWS_FORM_SUMMARY else ()
        if not (self.state.is_drawer_open or self._drawer.has_rhyme_scheme):  # to fit in one row
            phrases = tuple("rhyme" if text.startswith("rhyme ") else text for text in phrases)
        summary = to_plain_content(join_fields(frozen, *phrases, self._drawer.format_summary()))
        if error := self._drawer.syllables_error or (self.state.view == "poem" and form.error):
            summary = to_plain_content(error, "$warning")
        if summary != self._settings_summary.content:
            self._settings_summary.update(summary)
            self._settings_summary.display = bool(summary)

    @exclusive_worker
    async def _show_bars(self, inputs: GenerationInputs) -> None:
        self._bars.show(
            await run_in_generation_thread(
                predict_next_tokens, inputs.snapshot, inputs.request, MAX_BAR_COUNT
            )
        )

    def get_action_states(self) -> ActionStates:
        can_generate = "temperature" in self.views.active_view.CONTROLS
        is_ready = can_generate and self.state.active_model is not None
        opened = self.state.active_model
        drawer_label = opened and (
            (opened.model.snapshot.layout.itemized and "Ask for")
            or (opened.own_voices and "Voices")
        )
        return {
            "hotter": can_generate,
            "cooler": can_generate,
            "again": is_ready,
            "tune": is_ready and (drawer_label or True),
            "freeze": is_ready and ("Thaw" if self.state.mode is RefreshMode.FROZEN else True),
        }

    def action_hotter(self) -> None:
        self.temperature.action_step(1)

    def action_cooler(self) -> None:
        self.temperature.action_step(-1)

    @on(Input.Submitted)
    def action_again(self) -> None:
        self.state.reseed()
        self._regenerate()
        self.refresh_bindings()

    def action_freeze(self) -> None:
        self.views.text.deactivate()
        self.state.toggle_frozen()
        self._regenerate()
        self.refresh_bindings()

    async def action_tune(self) -> None:
        if self._drawer.parent is None:  # mounted lazily, like the views
            await self.mount(self._drawer, after=self._bars)
        self._toggle_drawer()

    def _toggle_drawer(self) -> None:
        self.state.is_drawer_open = not self.state.is_drawer_open
        self._update_layout()
        self.post_message(self.DrawerToggled())

    @property
    def can_leave(self) -> bool:
        return (
            self.state.is_drawer_open
            or self.state.view != "text"
            or self.state.is_item_list_focused
        )

    def leave(self) -> None:
        """Close the drawer, or else unfocus the item list, or else return to the text view."""
        if self.state.is_drawer_open:
            self._toggle_drawer()
        elif self.state.is_item_list_focused:
            self.prompt_field.focus()
        else:
            self.views.switch_to("text")

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _track_item_focus(self) -> None:
        is_item_list_focused = self.screen.focused is self.views.text.items
        if is_item_list_focused != self.state.is_item_list_focused and self.app.app_focus:
            self.state.is_item_list_focused = is_item_list_focused
            self._request_space()

    def _request_space(self) -> None:
        view = self.views.active_view
        needs_both = self.state.is_drawer_open or self.state.is_item_list_focused
        self.post_message(
            self.SpaceRequested(
                view.NEEDS_WIDTH or needs_both,
                view.NEEDS_HEIGHT or needs_both,
                view.NEEDS_FULL_SCREEN,
            )
        )

    @on(ViewSwitcher.Switched)
    def _update_layout(self) -> None:
        view, is_drawer_open = self.views.active_view, self.state.is_drawer_open
        self.query_one("#seed-row").display = "seed" in view.CONTROLS
        self.temperature.display = "temperature" in view.CONTROLS
        self._drawer.display = is_drawer_open
        self._update_bars_display()
        self._request_space()
        self._regenerate(is_entering_view=True)
        self.take_focus()
        self.refresh_bindings()

    def take_focus(self) -> None:
        if self.state.is_drawer_open:
            self._drawer.take_focus()
        elif not self.views.active_view.activate():
            self.prompt_field.focus()
