import pytest

from engine.generation import LinePlan, LineVersion, Poem, deserialize_poem, serialize_poem
from engine.language.prosody import Prosody

PROSODY = Prosody("en")
LINES = ["I saw the rain", "upon the hill", "", "and then the train", "upon the hill"]
PLANS = (
    LinePlan("verse", 4, rhyme=1),
    LinePlan("verse", 4),
    LinePlan("blank"),
    LinePlan("verse", 4, rhyme=1),
    LinePlan("repeat", 4, source=1),
)
POEM = Poem.from_text("\n".join(LINES)).replace_plans(PLANS)


def type_line(poem, index, *texts):
    """Apply each of `texts` to line `index`, as successive keystrokes would."""
    for text in texts:
        poem = poem.apply_edit("\n".join([*poem.texts[:index], text, *poem.texts[index + 1 :]]))
    return poem


def list_version_texts(poem, index):
    return [version.text for version in poem.lines[index].versions]


def test_keystrokes_form_one_pinned_version_and_a_replacement_another():
    poem = type_line(POEM, 0, "m", "mx", "m", "my day")
    assert list_version_texts(poem, 0) == ["my day", LINES[0]]
    assert poem.list_unpinned_lines() == [1, 3]
    poem = type_line(poem, 0, "o")
    assert list_version_texts(poem, 0) == ["o", "my day", LINES[0]]
    assert list_version_texts(poem.restore_earlier_version(0), 0) == ["my day", LINES[0], "o"]


def test_typed_version_outlasts_any_number_of_generated_ones():
    typed = poem = type_line(POEM, 0, "my day").set_pinned(0, False)
    for number in range(50):
        poem = poem.push_version(0, LineVersion(f"line {number}"))
    assert "my day" in list_version_texts(poem, 0) and len(poem.lines[0].earlier) == 21
    assert not poem.is_missing_lines_of(typed)
    assert poem.apply_edit("\n".join(LINES[1:])).is_missing_lines_of(typed)


@pytest.mark.parametrize("index", [1, 4])
def test_edit_of_a_refrain_changes_every_copy(index):
    poem = type_line(POEM, index, "so still")
    assert poem.texts[1] == poem.texts[4] == "so still" and poem.plans == PLANS


def test_lines_that_arrive_after_an_edit_retain_it_and_repeat_it():
    start = type_line(Poem.from_text("\n".join(LINES[:2])), 1, "so still")
    poem = start.append_lines(POEM)
    assert poem.texts == [LINES[0], "so still", "", LINES[3], "so still"] and poem.plans == PLANS


def test_plans_follow_their_lines_when_lines_are_inserted_and_removed():
    inserted = POEM.insert_line(1)
    assert [plan.rhyme for plan in inserted.plans] == [1, 0, 0, 0, 1, 0]
    assert inserted.get_source_index(5) == 2
    removed = POEM.apply_edit("\n".join(LINES[2:]))
    assert removed.plans == (PLANS[2], PLANS[3], LinePlan("verse", 4))


@pytest.mark.parametrize(
    "text", ["", "a\nb\nc\nd\ne", "I saw the rainupon the hill\n\nx\nupon the hill", "\n" * 8]
)
def test_edit_of_several_lines_gives_exactly_the_typed_text(text):
    assert POEM.apply_edit(text).text == text


def test_new_rhyme_word_outdates_only_unpinned_partners():
    assert not POEM.list_outdated_partners(0, PROSODY)
    poem = type_line(POEM, 0, "I saw the sun")
    assert poem.is_rhyme_broken(0, PROSODY) and poem.list_outdated_partners(0, PROSODY) == [3]
    assert not poem.set_pinned(3, True).list_outdated_partners(0, PROSODY)
    assert not type_line(POEM, 0, "I saw").is_rhyme_broken(3, PROSODY)  # still being typed


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("I saw", 5, "I saw "),
        ("I saw the sun", 13, ""),
        ("I saw the sun", 6, "I saw "),
        ("", 0, ""),
    ],
)
def test_prefix_is_the_text_before_the_cursor_unless_the_line_is_complete(text, column, expected):
    assert type_line(POEM, 0, text).get_prefix(0, column, PROSODY) == expected


def test_serialization_retains_versions_and_accepts_other_text():
    poem = type_line(POEM, 0, "my [/b] day")
    assert deserialize_poem(serialize_poem(poem)) == poem
    assert deserialize_poem("two\nlines").texts == ["two", "lines"]
    damaged = serialize_poem(poem).replace("my [/b]", "my\\u001b\\n")
    assert deserialize_poem(damaged).texts[:2] == ["my", " day"]
