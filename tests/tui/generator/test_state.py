import subprocess
import sys
from dataclasses import replace

import pytest

from engine.generation import Request
from tests.factories import make_model, make_prose
from tests.tui.factories import make_bigram_snapshot
from tui.generator.results import CorpusIndexes, GenerationInputs
from tui.generator.state import GeneratorState, RefreshMode
from tui.generator.streaming import stream_results
from tui.open_model import OpenModel


def make_inputs(prompt="The", layout="prose", items=None):
    """Build inputs with a new snapshot object, as each step of a run would."""
    open_model = OpenModel(
        "run", make_model(make_bigram_snapshot(make_prose(), layout=layout)), None, is_live=True
    )
    return GenerationInputs(open_model, Request(prompt, length=40), items, CorpusIndexes())


def generate_result(inputs):
    return list(stream_results(inputs))[-1]


def test_state_does_not_import_textual():
    code = (
        "import sys, tui.generator.state, tui.generator.streaming; print('textual' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_newer_snapshot_regenerates_the_text_unless_it_is_held():
    state, first = GeneratorState(), make_inputs()
    assert state.update_inputs(first) and not state.update_inputs(first)
    assert state.update_inputs(make_inputs())
    state.finish_result()
    assert not state.update_inputs(make_inputs())
    assert state.update_inputs(make_inputs("A")) and state.mode is RefreshMode.ON_ANY_CHANGE


def test_newer_snapshot_does_not_cancel_the_first_text_of_a_run():
    state, first = GeneratorState(), make_inputs()
    state.update_inputs(first)
    state.pending_inputs = first
    assert not state.update_inputs(make_inputs()) and state.pending_inputs is first
    state.set_result(generate_result(first))
    assert state.update_inputs(make_inputs())


def test_frozen_mode_survives_finish_result_but_not_reseed():
    state = GeneratorState()
    state.toggle_frozen()
    state.finish_result()
    assert state.mode is RefreshMode.FROZEN
    state.reseed()
    assert state.mode is RefreshMode.ON_ANY_CHANGE


def test_step_back_adds_an_unfinished_text_to_the_history():
    state, first = GeneratorState(), generate_result(make_inputs())
    state.set_result(first)
    assert not state.can_go_back
    state.set_result(next(stream_results(make_inputs("A"), max_chunk_size=1)))
    assert state.can_go_back
    state.step_back(1)
    assert state.result is first and not state.can_go_back
    state.step_back(-1)
    assert (state.result.is_complete, state.result.request.length) == (True, 1)


@pytest.mark.parametrize("same_weights", [True, False])
def test_extend_result_appends_as_many_tokens_again(same_weights):
    inputs = make_inputs()
    first = generate_result(inputs)
    if not same_weights:
        other = make_model(make_bigram_snapshot(make_prose(seed=3)))
        inputs = replace(inputs, active_model=replace(inputs.active_model, model=other))
    longer = generate_result(inputs.extend_result(first, endless=False))
    assert longer.text.startswith(first.text) and len(longer.tokens) == 80
