import pytest

from engine.errors import UserError
from engine.generation import DecodedToken
from engine.inspection import PROPERTIES, create_pattern_property

QUOTES, BRACKETS, POSITION = PROPERTIES


def select_labeled_characters(text_property, text):
    [labels] = text_property.measure_characters([text])
    return "".join(character for character, label in zip(text, labels, strict=True) if label)


@pytest.mark.parametrize(
    ("text_property", "text", "expected"),
    [
        (QUOTES, 'a "b c" d “e” «f» „g“ h 「i」', '"b c“e«f„g「i'),
        (QUOTES, "It's 'Jo's hat,' the dogs' owner said, 'tis", "'Jo's hat,"),
        (QUOTES, "“never\nclosed\n\nnext", "“never\nclosed"),
        (BRACKETS, "1) a (b [c] d) e {f\n\ng", "(b [c] d{f"),
        (create_pattern_property("."), "a.b", "."),
        (create_pattern_property(r"\d{2}|^[A-Z]\w+"), "Ab 1 Cd\nEf 23", "AbEf23"),
    ],
)
def test_properties_label_the_expected_characters(text_property, text, expected):
    assert select_labeled_characters(text_property, text) == expected


def test_token_labels_use_the_last_character_or_any_for_a_pattern():
    tokens = [DecodedToken(2, text) for text in ("a", " (b", " cd)", "", "\n", "ef")]
    assert BRACKETS.measure_tokens(tokens).tolist() == [0, 1, 0, 0, 0, 0]
    assert POSITION.measure_tokens(tokens).tolist() == [1, 4, 8, 8, 0, 2]
    assert create_pattern_property("c").measure_tokens(tokens).tolist() == [0, 0, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("[a-", "not a regular expression"),
        ("(?R)", "not a regular expression"),
        ("((a{999}){999}){999}", "too many repeats"),
        ("(?x)a{9 9 9 9 9 9 9 9}", "too many repeats"),
        ("(" * 30 + "a" + ")+" * 30, "too many repeats"),
        ("a" * 101, "up to 100"),
        ("(a|aa|a?)*(a|aa)*\\1\\2[bc]", "takes too long"),
    ],
)
def test_invalid_or_slow_patterns_are_rejected(pattern, message, monkeypatch):
    monkeypatch.setattr("engine.inspection.properties._PATTERN_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(UserError, match=message):
        create_pattern_property(pattern).measure_characters(["a" * 400] * 600)
