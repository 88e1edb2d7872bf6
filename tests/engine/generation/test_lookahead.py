from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from engine.generation import Request, Sampling, items
from engine.generation.constraints import require_string
from engine.generation.lookahead import sample_with_lookahead
from engine.layout import END_MARK
from engine.model.line_count_prior import LineCountPrior
from tests.factories import make_fixed_snapshot


def test_completions_follow_the_conditional_distribution():
    snapshot = make_fixed_snapshot({"a": 0.499, "z": 0.001, "\n": 0.5}, "list")
    requirement = require_string(snapshot, "z", np.array([snapshot.boundary_id]), (0, 4), True)
    rng, request = np.random.default_rng(0), Request(sampling=Sampling(1))
    completions = [
        completion
        for _ in range(8)
        for completion in sample_with_lookahead(snapshot, request, [requirement], 250, rng)
    ]
    counts = Counter(len(completion.tokens) for completion in completions)
    fractions = [counts[length] / len(completions) for length in (1, 2, 3, 4)]
    assert fractions == pytest.approx([8 / 15, 4 / 15, 2 / 15, 1 / 15], abs=0.03)


def test_a_last_line_that_breaks_off_is_sampled_again_unless_plain():
    snapshot = make_fixed_snapshot({"a": 0.88, ".": 0.02, "\n": 0.05, END_MARK: 0.05}, "items")
    prior = LineCountPrior(snapshot.boundary_id, (0.0, 0.0, 0.0), whole_sentences=True)
    snapshot, request = replace(snapshot, line_count_prior=prior), Request(sampling=Sampling(1))
    pieces = list(islice(items(snapshot, request), 10))
    assert [piece for piece in pieces if piece[-1] != "." or piece.count("\n") > 2] == []
    assert any(
        piece[-1] != "." for piece in islice(items(snapshot, replace(request, plain=True)), 10)
    )
