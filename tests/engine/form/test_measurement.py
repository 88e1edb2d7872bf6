from dataclasses import replace

import msgspec
import pytest

from engine.form import Form, LinePlan, Verse, measure_form
from engine.generation.verse.options import format_scheme
from tests.factories import make_corpus, make_prose
from tests.verse_factories import make_item_corpus, make_quatrains, make_songs

NAMES = [
    start + middle + end
    for start in ("Ela", "Gala", "Ara", "Mela")
    for middle in ("nd", "dr", "th")
    for end in ("iel", "ion", "or")
]


def measure_text(text, layout="prose", **changes):
    return measure_form(replace(make_corpus((0, text, "", ""), layout=layout), **changes), ())


def measure_pieces(pieces):
    return measure_form(make_item_corpus(pieces), ())


def test_only_unlisted_words_that_recur_are_stored():
    form = measure_text(make_prose(5) + "Zorbik met Quellin. Zorbik wrote to xy@zorb.io xy@zorb.io")
    assert form.language == "en"
    assert set(form.words) - {"agnes"} == {"zorbik"}


def test_a_listed_word_with_an_inner_capital_is_stored():
    assert "airport" in measure_text(make_prose(5) + "AirPort, AirPort").words


def test_a_personal_corpus_stores_only_frequent_words():
    text = make_prose(5) + "hunterix hunterix " + "lolz " * 5
    assert set(measure_text(text, personal=True).words) - {"agnes"} == {"lolz"}


def test_a_fixed_form_is_one_pattern_despite_imperfect_rhymes():
    pieces = [
        *make_quatrains(),
        "\n".join(make_quatrains()[0].split("\n")[:3]) + "\nThe miller found cold soup.",
    ]
    verse = measure_pieces(pieces).verse
    assert verse.patterns == (tuple(LinePlan("verse", 6, rhyme) for rhyme in (1, 2, 1, 2)),)
    assert (verse.ends_sentences, verse.has_stanzas, verse.stress_parity) == (True, False, None)


def test_a_song_has_its_title_labels_and_refrains():
    form = measure_pieces(make_songs())
    [pattern] = form.verse.patterns
    assert pattern[0].kind == "title"
    assert {plan.text for plan in pattern if plan.kind == "label"} == {"[Chorus]"}
    assert [plan.source for plan in pattern if plan.kind == "repeat"] == [6, 7]
    assert format_scheme(pattern) == "AA BB CC DD"
    assert form.recurrence.max_repeated_fraction == pytest.approx(3 / 11, abs=0.01)


def test_no_word_that_occurs_once_is_stored():
    pieces = [*make_songs(), "Quellin\n\n[Solo by Vantor]\nThe miller found cold brine,\nBy Zine."]
    stored_text = msgspec.json.encode(measure_pieces(pieces)).decode().lower()
    assert not [word for word in ("quellin", "vantor", "brine", "zine") if word in stored_text]


def test_prose_items_have_no_patterns_and_an_unspaced_script_has_no_verse():
    assert measure_pieces(make_prose(12).strip().split("\n\n")).verse.patterns == ()
    form = measure_pieces(["古い池\n蛙が跳ぶ\n水の音"] * 3)
    assert (form.language, form.verse) == ("", None)


def test_names_have_a_likeness_instead_of_a_language():
    form = measure_text("\n".join(NAMES), "list")
    assert form.language == ""
    assert form.likeness.is_like_list("Galandiel")
    assert not form.likeness.is_like_list("Ivorowski")
    assert not form.likeness.is_like_list("Xzandiel")
    assert form.likeness.is_like_list("Xzandiel", ignored_indices=range(4))


def test_a_list_of_sentences_has_a_language():
    form = measure_text(make_prose(10).replace(". ", ".\n"), "list")
    assert (form.language, form.likeness) == ("en", None)


@pytest.mark.parametrize(
    "create_value",
    [
        lambda: Form(language="../en"),
        lambda: Verse(((LinePlan("blank"),),)),
        lambda: Verse(((LinePlan("verse"), LinePlan("repeat", source=5)),)),
        lambda: Verse(syllable_range=(9, 3)),
        lambda: Verse(line_count=10**9),
    ],
)
def test_unusable_values_are_rejected(create_value):
    with pytest.raises(ValueError, match="form"):
        create_value()
