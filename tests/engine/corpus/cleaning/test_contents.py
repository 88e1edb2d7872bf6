import pytest

TITLES = ["The Crossing", "A Bell in the Fog", "What the Keeper Saw", "Home"]
TITLE_PAGE = "THE FERRY\n\nby\n\nA. Writer\n\nLONDON\n\nSecond Edition\n\n1911\n\n"


@pytest.fixture
def body(get_prose):
    return "".join(
        f"CHAPTER {n}\n\n{title.upper()}\n\n“Well?”\n\n{get_prose(3 * n, 3 * n + 3)}"
        for n, title in enumerate(TITLES, 1)
    )


@pytest.mark.parametrize(
    "entry",
    ["{title}\n", "{n}. {title} . . . . {n}7\n", "Chapter {n}: {title}\n\n", "Chapter {n}\n"],
)
def test_contents_are_removed_and_the_title_page_stays(read_text, body, entry):
    entries = "".join(entry.format(n=n, title=title) for n, title in enumerate(TITLES, 1))
    result = read_text(f"{TITLE_PAGE}Contents\n\n{entries}\n\n{body}")
    assert result.text == TITLE_PAGE + body
    removed_text = " ".join(removal.text for removal in result.removals)
    assert removed_text.split() == ["Contents", *entries.split()]


@pytest.mark.parametrize(
    "opening",
    [
        "The Ferry\n\n",
        "1998\n\nJanuary\n\n",
        "First published in 1911, the book was soon out of print.\n\n",
        "No moon\n\nBy Monday\n\n",
        "Run!\n\n“Why?”\n\nChapter 1\n\n",
        "Prologue\n\nFog\n\nChapter 1\n\n",
        "Plans\n\nPart one of the plan is to rise early.\n\n",
        "Title: Crew meeting\nPresent: Ada, Bo\n\n",
        "By noon we had left.\n\n",
        "He was late.\n\nChapter 1\n\n",
        "Contents\n\nOne rope\n\nTwo lamps\n\nA tin of tar\n\n",
    ],
)
def test_other_opening_text_is_preserved(read_text, get_prose, opening):
    assert read_text(opening + get_prose(0, 5)).text == opening + get_prose(0, 5)


def test_a_poem_keeps_its_title_and_byline(read_text):
    poem = "Tides\nby Ada Lund\n\n" + "The tide goes out,\n  The boats lie down.\n" * 2
    assert read_text(poem).text == poem
