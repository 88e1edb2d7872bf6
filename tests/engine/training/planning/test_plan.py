from dataclasses import asdict

import msgspec
import pytest

from engine.errors import UserError
from engine.training import FIELD_DESCRIPTIONS, Plan, parse_plan_value
from engine.training.planning.plan import NetworkConfig


def test_every_attribute_of_every_part_has_one_flat_name():
    plan = Plan().replace_values(**{name: name for name in FIELD_DESCRIPTIONS})
    values = [value for part in asdict(plan).values() for value in part.values()]
    assert sorted(values) == sorted(FIELD_DESCRIPTIONS)
    assert plan.to_flat() == {name: name for name in FIELD_DESCRIPTIONS}


def test_from_flat_defaults_missing_names_and_ignores_unknown_ones():
    assert Plan.from_flat({"hidden": 7, "removed": 1}) == Plan(NetworkConfig(hidden_size=7))


def test_from_flat_reports_an_invalid_value_by_its_flat_name():
    with pytest.raises(msgspec.ValidationError, match=r"\$\.window"):
        Plan.from_flat({"window": 0})


def test_network_config_round_trips_through_an_architecture():
    network = NetworkConfig(7, 2, 5, 64, 3, 9, tied=True, norm=False)
    assert NetworkConfig.from_architecture(network.to_architecture(30, 4)) == network


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("layers", "9", "a whole number, at least 1 and at most 8"),
        ("dropout", "1", "a number, at least 0 and at most 0.95"),
        ("tied", "maybe", "true or false"),
        ("optimizer", "lion", "one of adamw, adam, sgd"),
    ],
)
def test_invalid_value_is_rejected_with_the_allowed_values(name, text, expected):
    with pytest.raises(UserError, match=f"{name} cannot be {text}. It must be {expected}."):
        parse_plan_value(name, text)
