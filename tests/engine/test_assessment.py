import pytest

from engine.assessment import assess_training
from engine.store import Baseline, EvaluationPoint, History
from tests.factories import make_model, make_random_snapshot


def assess_losses(train_losses, valid_losses, token_count=5000):
    pairs = enumerate(zip(train_losses, valid_losses, strict=True))
    points = tuple(EvaluationPoint(10 * index, index, index, *losses) for index, losses in pairs)
    card = make_model(make_random_snapshot(), valid_tokens=token_count).card
    return str(assess_training(card, History(points, baseline=Baseline(1.6, 1.6))) or "")


@pytest.mark.parametrize(
    ("train_losses", "valid_losses", "phrases"),
    [
        ([3, 2.2, 1.9, 1.7], [3, 2.2, 1.9, 1.7], ["still improving", "behind", "more time"]),
        ([3, 1.4, 1.2, 1.1], [3, 1.5, 1.5, 1.5], ["levelled off", "ahead", "more text"]),
        ([3, 1.4, 1.0, 0.6], [3, 1.5, 1.6, 1.8], ["overfitting", "ahead", "more text"]),
    ],
)
def test_the_assessment_follows_the_losses(train_losses, valid_losses, phrases):
    assert [
        phrase for phrase in phrases if phrase not in assess_losses(train_losses, valid_losses)
    ] == []


def test_too_few_validation_tokens_are_not_assessed():
    assert assess_losses([3, 2], [3, 2], token_count=1999) == ""
    assert assess_losses([3, 2], [None, None], token_count=0) == ""


def test_overfitting_is_reported_even_with_few_validation_tokens():
    assert "overfitting" in assess_losses([3, 1, 0], [3, 2, 4.5], token_count=900)
