"""Saved runs that need no training."""

from dataclasses import replace
from math import log

from engine.comparison import SavedRun
from engine.model import Score
from engine.store import Baseline, EvaluationPoint, History
from engine.training.schedule import Counters
from tests.factories import make_model, make_random_snapshot


def make_saved_run(name, loss=1.0, snapshot=None, stages=(), counters=None, **card_fields):
    points = tuple(
        EvaluationPoint(
            10 * index, index / 2, index / 4, loss + 1.9 / 2**index, loss + 2 / 2**index
        )
        for index in range(11)
    )
    defaults = {"valid_tokens": 2500, "valid_characters": 2500, "steps": 100, "seconds": 5.0}
    token_count = card_fields.get("valid_tokens", 2500)
    bits = loss / log(2) * token_count / 2500 if card_fields.get("valid_characters", 1) else None
    defaults |= {"best": points[-1], "valid": Score(loss, token_count, bits)}
    model = make_model(snapshot or make_random_snapshot(), **defaults | card_fields)
    history = History(points, stages, Baseline(1.6, 1.6))
    return SavedRun(name, replace(model, history=history), counters or Counters("", 100, None))
