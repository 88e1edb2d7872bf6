from dataclasses import astuple, replace

import pytest

from engine.errors import UserError
from engine.generation import (
    Constraints,
    Request,
    generate,
    generate_batch,
    generate_texts,
    get_interactive_defaults,
    get_request_defaults,
    items,
    stream,
)
from tests.factories import make_fixed_snapshot

TEXT_ENTRY_POINTS = {
    "generate": generate,
    "stream": stream,
    "generate_texts": lambda snapshot, request: next(generate_texts(snapshot, request)),
    "generate_batch": lambda snapshot, request: next(generate_batch(snapshot, request, 2)),
}


@pytest.mark.parametrize("entry_point", TEXT_ENTRY_POINTS)
@pytest.mark.parametrize(
    ("layout", "message"), [("prose", "does not apply"), ("list", "applies only to whole items")]
)
def test_running_text_rejects_constraints(entry_point, layout, message):
    snapshot = make_fixed_snapshot({"a": 0.8, "\n": 0.2}, layout)
    with pytest.raises(UserError, match=f"`ends_with` {message}"):
        TEXT_ENTRY_POINTS[entry_point](snapshot, Request(constraints=Constraints(ends_with="a")))


@pytest.mark.parametrize("entry_point", [stream, items])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"seed": -1}, "`seed` must be 0 or more, not -1"),
        ({"length": -5}, "`length` must be 0 or more, not -5"),
        ({"chosen": (99,)}, "token 99"),
        ({"voices": (("nobody", 1),)}, "no voice called 'nobody'"),
        ({"constraints": Constraints(min_length=-1)}, "`min_length` must be 0 or more"),
        ({"constraints": Constraints(max_length=0)}, "`max_length` must be 1 or more"),
    ],
)
def test_invalid_values_are_rejected_before_the_first_token(entry_point, values, message):
    with pytest.raises(UserError, match=message):
        entry_point(make_fixed_snapshot({"a": 0.8, "\n": 0.2}, "list"), Request(**values))


@pytest.mark.parametrize(
    ("layout", "speakers", "stop", "expected"),
    [
        ("prose", (), "", (500, False, 1)),
        ("prose", (), ".", (10_000, False, 1)),
        ("conversation", ("a",), "", (500, True, 1)),
        ("list", (), "", (500, False, 10)),
    ],
)
def test_request_defaults_depend_on_the_layout_and_the_stop_string(
    layout, speakers, stop, expected
):
    snapshot = replace(make_fixed_snapshot({"a": 1}, layout), speakers=speakers)
    assert astuple(get_request_defaults(snapshot, stop)) == expected


@pytest.mark.parametrize(("layout", "count"), [("list", 50), ("items", 10)])
def test_interactive_defaults_have_fewer_multiline_items(layout, count):
    defaults = get_interactive_defaults(make_fixed_snapshot({"a": 1}, layout))
    assert astuple(defaults) == (1000, True, count)
