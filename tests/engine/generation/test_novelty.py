from dataclasses import replace
from itertools import islice, product

import pytest

from engine.form import Form
from engine.form.likeness import LikenessModel
from engine.generation import Constraints, Request, Sampling, index_corpus_items, items
from tests.factories import make_corpus, make_fixed_snapshot


def index_names(names):
    return index_corpus_items(make_corpus((0, "\n".join(names), "", ""), layout="list"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, True) for name in ("Miriel", "Mirel", "Mirriel", "Mariel", "Miriela", "Iriel")),
        *((name, False) for name in ("Miirel", "Marial", "Mirielle")),
    ],
)
def test_a_name_within_one_edit_of_a_short_list_is_known(name, expected):
    assert (name in index_names(["Míriel", "Elrond"])) == expected


def test_a_long_list_knows_only_accented_variants():
    known = index_names(["Míriel", *map("".join, product("abcd", repeat=5))])
    assert ("miriel" in known, "Mariel" in known) == (True, False)


def test_names_unlike_the_list_are_dropped_unless_requested_or_plain():
    likeness = LikenessModel.fit([*map("".join, product("ab", repeat=5))])
    snapshot = make_fixed_snapshot({"a": 0.3, "b": 0.3, "z": 0.2, "\n": 0.2}, "list")
    snapshot, request = replace(snapshot, form=Form(likeness=likeness)), Request("", Sampling(1))

    def generate_names(**changes):
        return list(islice(items(snapshot, replace(request, **changes)), 10))

    assert set("".join(generate_names())) == {"a", "b"}
    assert "z" in "".join(generate_names(plain=True))
    assert len(generate_names(prompt="z", constraints=Constraints(ends_with="zz"))) == 10
