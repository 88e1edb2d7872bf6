import pytest

from engine.language.prosody import Prosody
from engine.language.rhyming_dictionary import load_rhyming_dictionary


@pytest.mark.parametrize(
    ("language", "line", "expected"),
    [
        ("en", "The quiet baker rhymed a little tune", 10),
        ("en", "She lov'd him, singin' by the sailor’s grave", 10),
        ("en", "Zorbike glimped", 3),
        ("fr", "Une petite fille chante", 5),
        ("de", "Die Sonne scheint auf grüne Wiesen", 9),
        ("", "Моя река", 4),
        ("", "古い池", 0),
    ],
)
def test_syllables_are_counted(language, line, expected):
    assert Prosody(language).count_syllables(line) == expected


@pytest.mark.parametrize(
    ("language", "first", "second", "expected"),
    [
        ("en", "I saw you,", "and walked through.", True),
        ("en", "enough", "though", False),
        ("en", "night", "Night!", False),
        ("en", "the zorbight", "kite", True),
        ("en", "prov'd", "moved", True),
        ("fr", "la rose", "les choses", True),
        ("fr", "la rose", "la ville", False),
        ("de", "Herzen", "Schmerzen", True),
        ("de", "Herzen", "Blumen", False),
        ("es", "luna", "fortuna", True),
        ("it", "amore", "fiore", False),  # spelling cannot tell a glide from a vowel
        ("it", "amore", "dolore", True),
    ],
)
def test_rhymes_are_recognized(language, first, second, expected):
    assert Prosody(language).are_rhyming(first, second) == expected


def test_stresses_and_uncertain_lengths_come_from_the_dictionary():
    prosody = Prosody("en")
    assert prosody.list_stress_indices("The morning will return") == [1, 5]
    lines = ("a green hill", "every hour", "the zorbik")
    assert [*map(prosody.has_unambiguous_syllables, lines)] == [True, False, False]


def test_dictionary_offers_only_distinct_rhymes_that_can_end_a_line():
    dictionary = load_rhyming_dictionary("en", ())
    assert {"night", "white"} <= set(dictionary.find_rhymes("light"))
    assert not {"light", "delight", "polite"} & set(dictionary.find_rhymes("light"))
    assert not {"my", "thy"} & set(dictionary.find_rhymes("sky"))
    assert not any(map(dictionary.can_end_line, ["of", "the", "and"]))
