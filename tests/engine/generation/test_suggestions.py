import pytest

from engine.generation import Constraints, Request, Sampling, generate_suggestions
from engine.layout import END_MARK
from tests.factories import make_fixed_snapshot, make_prose
from tests.tui.factories import make_bigram_snapshot

SNAPSHOT = make_bigram_snapshot(make_prose())


@pytest.mark.parametrize("temperature", [0, 0.8])
@pytest.mark.parametrize("seed", range(5))
def test_three_short_suggestions_differ_in_their_first_word(temperature, seed):
    request = Request("The miller sold ", Sampling(temperature), seed=seed)
    updates = list(generate_suggestions(SNAPSHOT, request))
    suggestions = updates[-1]
    assert len({text.split()[0].casefold() for text in suggestions}) == 3
    assert all(len(text.split()) <= 10 and "\n" not in text.lstrip() for text in suggestions)
    assert len(updates[0]) == 1 and suggestions[0].startswith(updates[0][0])
    assert updates == list(generate_suggestions(SNAPSHOT, request))


def test_retained_suggestion_stays_first():
    updates = list(generate_suggestions(SNAPSHOT, Request("The mil"), retained="ler sold it."))
    assert {update[0] for update in updates} == {"ler sold it."} and len(updates[-1]) == 3


def test_model_with_one_possible_continuation_yields_one_suggestion():
    request = Request("a", Sampling(top_k=1))
    *_, suggestions = generate_suggestions(make_fixed_snapshot({"a": 0.9, "b": 0.1}), request)
    assert len(suggestions) == 1


def test_suggestion_for_items_ends_with_the_separator_and_ignores_constraints():
    snapshot = make_fixed_snapshot({"a": 0.3, "b": 0.3, END_MARK: 0.4}, "items")
    request = Request("ab\n* * *\na", constraints=Constraints(ends_with="b"))
    *_, suggestions = generate_suggestions(snapshot, request)
    assert all(text.endswith("\n* * *\n") for text in suggestions) and suggestions
