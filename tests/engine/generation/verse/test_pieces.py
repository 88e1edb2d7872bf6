from dataclasses import replace
from itertools import islice

import pytest

from engine.errors import UserError
from engine.form import Form, measure_form
from engine.generation import (
    Constraints,
    Request,
    Sampling,
    describe_form,
    generate,
    generate_line,
    infer_line_plans,
    items,
    list_form_options,
    parse_syllables,
)
from engine.generation.verse.context import format_context
from engine.language.prosody import Prosody
from engine.language.words import get_last_word
from engine.layout import Layout
from tests.factories import make_random_snapshot
from tests.verse_factories import make_item_corpus, make_quatrains, make_verse_snapshot

PROSODY = Prosody("en")


def write_lines(snapshot=None, prompt="", temperature=0.8, **constraints):
    request = Request(prompt, Sampling(temperature), constraints=Constraints(**constraints))
    return next(items(snapshot or make_verse_snapshot(), request)).split("\n")


def count_syllables(lines):
    return [*map(PROSODY.count_syllables, lines)]


def assert_alternating_rhymes(lines):
    assert PROSODY.are_rhyming(lines[0], lines[2])
    assert PROSODY.are_rhyming(lines[1], lines[3])
    assert not PROSODY.are_rhyming(lines[0], lines[1])


@pytest.mark.parametrize("level", ["word", "subword", "char"])
def test_a_corpus_that_rhymes_gives_pieces_that_rhyme_and_scan(level):
    lines = write_lines(make_verse_snapshot(level))
    assert count_syllables(lines) == [6] * 4
    assert_alternating_rhymes(lines)
    assert lines[-1].endswith(".")


def test_options_set_the_title_the_scheme_and_the_syllables():
    title, blank, *lines = write_lines(title="Émile’s [2nd]", rhyme="AA -bb", syllables=(7, 4))
    assert (title, blank, count_syllables(lines)) == ("Émile’s [2nd]", "", [7, 4, 0, 7, 4, 7])
    assert PROSODY.are_rhyming(lines[0], lines[1])
    assert PROSODY.are_rhyming(lines[4], lines[5])
    assert len(set(map(get_last_word, lines))) == len(lines)


def test_a_chorus_returns_under_its_label():
    title, *stanzas = "\n".join(write_lines(make_verse_snapshot(has_chorus=True))).split("\n\n")
    assert "\n" not in title
    assert stanzas[1] == stanzas[3]
    assert stanzas[1].startswith("[Chorus]\n")
    assert len(set(stanzas)) == 3


def test_a_scheme_has_exactly_its_lines_although_the_corpus_has_titles_and_labels():
    assert count_syllables(write_lines(make_verse_snapshot(has_chorus=True), rhyme="AA")) == [6, 6]


def test_context_gains_the_label_that_the_model_expects():
    pieces = [f"A song\n\n[Verse]\n{stanza}" for stanza in make_quatrains()]
    verse = measure_form(make_item_corpus(pieces), ()).verse
    context = format_context("Title\n\nOne\n\n[Chorus]\nTwo\n\n", verse, verse.patterns[0][-1])
    assert context == "Title\n\n[Verse]\nOne\n\n[Chorus]\nTwo\n\n[Verse]\n"


def test_the_prompt_fills_the_first_lines():
    lines = write_lines(prompt="I waited for a plane,\nThe miller")
    assert lines[0] == "I waited for a plane,"
    assert lines[1].startswith("The miller")
    assert count_syllables(lines) == [6] * 4
    assert_alternating_rhymes(lines)


def test_a_word_without_rhymes_leaves_its_partner_free():
    assert count_syllables(write_lines(prompt="The miller found orange\n", rhyme="AA")) == [6, 6]


def test_strings_are_met_within_the_pattern():
    lines = write_lines(contains="wild lantern", ends_with="green chain.", exclude=("miller",))
    text = "\n".join(lines).lower()
    assert ("wild lantern" in text, "miller" in text) == (True, False)
    assert text.endswith("green chain.")
    assert_alternating_rhymes(lines)


def test_greedy_decoding_still_meets_the_scheme():
    assert_alternating_rhymes(write_lines(temperature=0))


def test_progress_reports_each_line_of_the_items_that_are_returned():
    reports = []
    search = items(make_verse_snapshot(), Request(), on_progress=reports.append)
    pieces = [piece.split("\n") for piece in islice(search, 2)]
    assert reports == ["\n".join(lines[:count]) for lines in pieces for count in (1, 2, 3, 4)]


def test_a_line_is_rewritten_to_rhyme_with_a_later_line():
    snapshot, text = make_verse_snapshot(), make_quatrains()[0]
    plans, lines = infer_line_plans(snapshot, Request(), text), text.split("\n")
    lines[2] = "I waited for a plane"
    line = generate_line(snapshot, Request(), plans, lines, 0, prefix="Cold ")
    assert line.startswith("Cold ")
    assert (PROSODY.count_syllables(line), PROSODY.are_rhyming(line, "plane")) == (6, True)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ("no loops", "rhyme ABAB", "6 syllables")),
        ({"plain": True}, ()),
        (
            {"constraints": Constraints(rhyme="none", syllables=(8, 6))},
            ("no loops", "8,6 syllables"),
        ),
        ({"constraints": Constraints(rhyme="aa -"), "plain": True}, ("rhyme AA -",)),
    ],
)
def test_active_forms_are_described(changes, expected):
    assert describe_form(make_verse_snapshot(), Request(**changes)) == expected


def test_another_language_rhymes_by_spelling_and_says_so():
    snapshot = make_verse_snapshot()
    snapshot = replace(snapshot, form=replace(snapshot.form, language=""))
    assert describe_form(snapshot, Request())[-1] == "by spelling"
    assert Prosody("").are_rhyming(*write_lines(snapshot, "The cold night\n", rhyme="AA"))


def test_a_model_without_a_form_detects_its_language():
    snapshot = replace(make_verse_snapshot(), form=Form())
    assert list_form_options(snapshot) == {"exclude", "title", "rhyme", "syllables"}
    assert PROSODY.are_rhyming(*write_lines(snapshot, rhyme="AA"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rhyme": "A1"}, "`rhyme` takes a letter"),
        ({"rhyme": "A" * 201}, "up to 200 lines"),
        ({"rhyme": "A", "prompt": "One\n"}, "`prompt` has 1 already"),
        ({"syllables": (8, 0)}, "from 1 to 30, not 0"),
        ({"title": "Two\nlines"}, "`title` must be one line"),
        ({"title": "Rain", "exclude": ("AI",)}, "bans 'AI', which `title` contains"),
        ({"exclude": ("",)}, "`exclude` needs"),
        ({"rhyme": "AA", "snapshot": replace(make_random_snapshot(), layout=Layout.LIST)}, "many"),
    ],
)
def test_invalid_options_are_refused_by_name(arguments, message):
    with pytest.raises(UserError, match=message):
        write_lines(**arguments)


def test_running_text_refuses_verse():
    with pytest.raises(UserError, match="`rhyme` does not apply"):
        generate(make_random_snapshot(), Request(constraints=Constraints(rhyme="AA")))


@pytest.mark.parametrize("text", ["eight", "8,", "8 6", "-1", "31"])
def test_malformed_syllables_are_refused(text):
    with pytest.raises(UserError, match="`syllables`"):
        parse_syllables(text)


def test_a_label_that_has_an_excluded_string_is_omitted():
    snapshot = make_verse_snapshot(has_chorus=True)
    assert "[Chorus]" in write_lines(snapshot)
    assert "[Chorus]" not in write_lines(snapshot, exclude=("chorus",))
