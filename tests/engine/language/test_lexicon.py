from collections import Counter

import pytest

from engine.language.lexicon import Lexicon, detect_language, load_lexicon
from engine.language.tables import LANGUAGE_NAMES, load_table
from engine.language.words import split_words


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "I’ll walk to the miller's house when the rain stops."),
        ("fr", "L'homme qu'elle aimait n'est jamais revenu de son voyage."),
        ("de", "Der alte Müller ging am Morgen über die Brücke."),
        ("es", "La niña cantaba mientras su padre dormía en el jardín."),
        ("it", "Nell'acqua del fiume c'era una piccola barca vuota."),
        ("pt", "O menino não queria voltar para a casa da avó."),
        ("", "Het meisje fietste gisteren naar haar grootmoeder."),
        ("", "Мельник шёл домой через старый мост."),
    ],
)
def test_language_is_detected_and_has_its_words(language, text):
    words = split_words(text)
    assert detect_language(Counter(words)) == language
    assert all(map(load_lexicon(language).has_word, words)) == bool(language)


@pytest.mark.parametrize("word", ["leftberless", "artonnel", "i'", "th", "weary's", "was'"])
def test_fragments_and_made_up_words_are_not_english(word):
    assert not load_lexicon("en").has_word(word)


def test_an_elided_word_needs_a_following_word():
    lexicon = load_lexicon("fr")
    assert [lexicon.has_prefix(prefix) for prefix in ("l'", "l'hom", "l'xq")] == [True, True, False]
    assert not lexicon.has_word("l'")


def test_user_words_take_a_possessive():
    lexicon = Lexicon("en", (), ["zorbik"])
    assert lexicon.has_prefix("zorbik'")
    assert (lexicon.has_word("zorbik's"), lexicon.has_word("zorbik'")) == (True, False)


@pytest.mark.parametrize("language", LANGUAGE_NAMES)
def test_word_lists_are_sorted_for_bisection(language):
    words = load_table(language, "words")
    assert words == sorted(words)
