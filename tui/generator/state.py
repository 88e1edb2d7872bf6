"""The generator's state, which the pane and its views render. It does not import Textual."""

import random
from collections import deque
from dataclasses import replace
from enum import Enum, auto
from typing import Literal

from tui.generator.form import FormStatus
from tui.generator.results import CorpusIndexes, GenerationInputs, GenerationResult
from tui.open_model import OpenModel

ViewName = Literal[
    "text", "compare", "time_lapse", "surprise", "inside", "together", "chat", "poem", "samples"
]

_MAX_HISTORY_LENGTH = 200  # results per model


type _ModelKey = tuple[str, str]  # name and model ID
type _History = deque[GenerationResult]


class RefreshMode(Enum):
    """Which changes regenerate the text."""

    ON_ANY_CHANGE = auto()  # any change, including a run's newer snapshot
    ON_USER_CHANGE = auto()  # only a change by the user, who has interacted with this text
    FROZEN = auto()  # none


def _generate_seed() -> int:
    return random.randrange(100_000)


class GeneratorState:
    def __init__(self) -> None:
        self.active_model: OpenModel | None = None
        self.corpus_indexes: CorpusIndexes | None = None  # None while loading
        self.form = FormStatus()
        self.random_seed = _generate_seed()
        self.mode = RefreshMode.ON_ANY_CHANGE
        self.view: ViewName = "text"
        self.is_drawer_open = False
        self.inputs: GenerationInputs | None = None  # the last inputs of the text view
        self.pending_inputs: GenerationInputs | None = None  # of the generation in progress
        self.result: GenerationResult | None = None
        self.pinned_items: tuple[str, ...] = ()  # retained when the other items are regenerated
        self.is_item_list_focused = False
        self.history_offset = 0
        self._history: _History = deque(maxlen=_MAX_HISTORY_LENGTH)
        # The pinned items and history of each previously active model.
        self._inactive_models: dict[_ModelKey, tuple[tuple[str, ...], _History]] = {}

    def switch_model(self, open_model: OpenModel) -> None:
        """Stash the active model's pinned items and history, and restore `open_model`'s."""
        self.finish_result()
        if self.active_model:
            key = self.active_model.name, self.active_model.model_id
            self._inactive_models[key] = self.pinned_items, self._history
        empty: _History = deque(maxlen=_MAX_HISTORY_LENGTH)
        self.pinned_items, self._history = self._inactive_models.pop(
            (open_model.name, open_model.model_id), ((), empty)
        )
        self.active_model, self.mode, self.history_offset = open_model, RefreshMode.ON_ANY_CHANGE, 0
        self.inputs = self.result = None
        self.form = FormStatus()

    @property
    def is_result_visible(self) -> bool:
        return self.view in ("text", "surprise")

    @property
    def is_endless(self) -> bool:
        return self.pending_inputs is not None and self.pending_inputs.is_endless

    @property
    def can_go_back(self) -> bool:
        unfinished = self.result is not None and not self.result.is_complete
        return len(self._history) + unfinished > self.history_offset + 1

    def switch_to(self, view: ViewName) -> None:
        """Activate `view`, or return to the text view if `view` is already active."""
        self.view, self.is_drawer_open = "text" if view == self.view else view, False

    def reseed(self) -> None:
        """Draw a new random seed, and unfreeze the text."""
        self.random_seed = _generate_seed()
        if self.mode is RefreshMode.FROZEN:
            self.toggle_frozen()

    def toggle_frozen(self) -> None:
        self.mode = (
            RefreshMode.ON_ANY_CHANGE if self.mode is RefreshMode.FROZEN else RefreshMode.FROZEN
        )

    def update_inputs(self, inputs: GenerationInputs) -> bool:
        """Store `inputs`, and return whether they require a new generation."""
        previous, self.inputs = self.inputs, inputs
        requests = inputs.request, inputs.item_request
        if previous and (previous.request, previous.item_request) == requests:
            same_run = previous.active_model.name == inputs.active_model.name
            # If each snapshot cancelled a slow text, a run would never show a whole one.
            is_slow_text_pending = (
                inputs.active_model.is_live
                and self.pending_inputs
                and (not self.result or self.result.has_multiline_items)
            )
            if (
                previous == inputs
                or is_slow_text_pending
                or (self.mode is RefreshMode.ON_USER_CHANGE and same_run)
            ):
                return False
        if self.is_endless:
            self.finish_result()
        self.mode, self.pending_inputs = RefreshMode.ON_ANY_CHANGE, None
        return True

    def disable_auto_refresh(self) -> None:
        """Stop a run's newer snapshots from replacing the current text."""
        if self.mode is RefreshMode.ON_ANY_CHANGE:
            self.mode = RefreshMode.ON_USER_CHANGE

    def interrupt_items(self) -> None:
        """Retain the finished items. If there is none, the same inputs will generate again."""
        result = self.result
        if result and result.items and not result.is_complete:
            self.finish_result()
        else:
            self.inputs = self.pending_inputs = self.result = None

    def toggle_pin(self, item: str) -> None:
        others = tuple(other for other in self.pinned_items if other != item)
        self.pinned_items = others if item in self.pinned_items else (*others, item)
        self.disable_auto_refresh()

    def build_extra_item_inputs(self) -> GenerationInputs | None:
        """Return inputs that append one item to the current result, with a new random seed."""
        inputs, result = self.inputs, self.result
        if not (inputs and inputs.item_request and result):
            return None
        item_request = replace(inputs.item_request, count=len(result.items) + 1)
        request = replace(inputs.request, seed=_generate_seed())
        return replace(
            inputs, request=request, item_request=item_request, pinned_items=result.items
        )

    def finish_result(self) -> None:
        """Finish the current text at its present length, and retain it until an input changes."""
        self.pending_inputs = None
        self.disable_auto_refresh()
        if self.result and not self.result.is_complete:
            self.set_result(self.result.finish_early())

    def set_result(self, result: GenerationResult) -> None:
        """Make `result` current, and append it to the history if it is finished."""
        self.result, self.history_offset = result, 0
        if result.is_complete:
            self.pending_inputs = None
            if self._history and self._history[-1].full_text == result.full_text:
                self._history.pop()
            self._history.append(result)

    def step_back(self, step_count: int) -> None:
        """Move `step_count` entries back in the history, or forward if it is negative."""
        self.finish_result()
        self.history_offset = min(max(self.history_offset + step_count, 0), len(self._history) - 1)
        self.result = self._history[-1 - self.history_offset]
