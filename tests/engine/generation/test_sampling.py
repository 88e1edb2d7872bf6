from collections import Counter

import numpy as np
import pytest

from engine.errors import UserError
from engine.generation import Request, Sampling, generate, predict_next_tokens
from engine.generation.sampling import sample_token
from tests.factories import make_fixed_snapshot

SNAPSHOT = make_fixed_snapshot({"a": 0.5, "b": 0.3, "c": 0.15, "d": 0.05})


def get_probabilities(**sampling):
    predictions = predict_next_tokens(
        SNAPSHOT, Request(sampling=Sampling(**{"temperature": 1} | sampling)), 4
    )
    return {prediction.text: prediction.probability for prediction in predictions}


def normalize_weights(**weights):
    return pytest.approx(
        {name: weight / sum(weights.values()) for name, weight in weights.items()}, abs=1e-6
    )


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        ({}, normalize_weights(a=50, b=30, c=15, d=5)),
        ({"temperature": 0.5}, normalize_weights(a=50**2, b=30**2, c=15**2, d=5**2)),
        ({"temperature": 0}, {"a": 1}),
        ({"temperature": 0.0001}, {"a": 1}),
        ({"top_k": 2}, normalize_weights(a=50, b=30)),
        ({"top_p": 0.79}, normalize_weights(a=50, b=30)),
        ({"top_p": 0.81}, normalize_weights(a=50, b=30, c=15)),
        ({"min_p": 0.25}, normalize_weights(a=50, b=30, c=15)),
        # Temperature comes before the filters, and top-k before top-p.
        ({"temperature": 0.5, "min_p": 0.25}, normalize_weights(a=50**2, b=30**2)),
        ({"top_k": 2, "top_p": 0.6}, {"a": 1}),
    ],
)
def test_filters_give_exact_probabilities(sampling, expected):
    assert get_probabilities(**sampling) == expected


def test_top_k_keeps_exactly_k_tied_tokens():
    snapshot = make_fixed_snapshot(dict.fromkeys("abcd", 0.25))
    assert set(generate(snapshot, Request(sampling=Sampling(top_k=2)))) == {"a", "b"}


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_frequencies_follow_the_probabilities(temperature):
    counts = Counter(generate(SNAPSHOT, Request(sampling=Sampling(temperature), length=20_000)))
    expected = get_probabilities(temperature=temperature)
    assert {name: counts[name] / 20_000 for name in "abcd"} == pytest.approx(expected, abs=0.01)


def test_sampling_skips_tokens_of_weight_zero():
    weights = np.array([0.0, 1.0, 0.0, 2.0, 0.0])
    assert [sample_token(weights, uniform) for uniform in (0, 0.33, 0.34, 1 - 2**-53)] == [
        1,
        1,
        3,
        3,
    ]


def test_two_stage_sampling_equals_a_cumulative_sum():
    uniforms = (0, 0.1, 0.5, 1 - 2**-53)
    assert [sample_token(np.ones(5000), uniform) for uniform in uniforms] == [0, 500, 2500, 4999]
    rng = np.random.default_rng(0)
    sparse = rng.random(5000) * (rng.random(5000) < 0.01)
    for uniform in (*uniforms, *rng.random(200)):
        cumulative = sparse.cumsum()
        assert sample_token(sparse, uniform) == cumulative.searchsorted(
            uniform * cumulative[-1], "right"
        )


@pytest.mark.parametrize(
    "values", [{"temperature": -1}, {"temperature": float("nan")}, {"top_p": 0}, {"min_p": 2}]
)
def test_invalid_values_are_rejected_by_name(values):
    with pytest.raises(UserError, match=f"`{next(iter(values))}` must be"):
        Sampling(**values)
