import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

VERSE = """\
    The tide goes out and leaves the boats aground,
      And gulls come down to argue on the sand;
    The ferryman, who hears no other sound,
      Sits mending nets with one unhurried hand."""

BOOK = """\
The Project Gutenberg EBook of The Ferry, by A. Writer

*** START OF THIS PROJECT GUTENBERG EBOOK THE
FERRY ***

Produced by A. Volunteer

Note: Project Gutenberg also has an HTML version.

[Illustration: The ferry [seen from the
bank] at dawn]

The delay was _produced by_ fog.{{12}}

{body}End of Project Gutenberg's The Ferry, by A. Writer

*** END OF THIS PROJECT GUTENBERG EBOOK THE FERRY ***

The terms of the Project Gutenberg licence follow.
"""


def wrap_paragraphs(paragraphs, width, separator="\n\n", indent=""):
    return separator.join(
        textwrap.fill(paragraph, width, initial_indent=indent, break_on_hyphens=False)
        for paragraph in paragraphs
    )


@pytest.mark.parametrize("width", [40, 60, 72, 100])
def test_hard_wrapped_prose_is_unwrapped(read_text, paragraphs, get_prose, width):
    assert read_text(wrap_paragraphs(paragraphs, width)).text == get_prose()


def test_indents_separate_paragraphs_without_blank_lines(read_text, paragraphs):
    actual = read_text(wrap_paragraphs(paragraphs, 70, "\n", "    ")).text.split("\n\n")
    assert " ".join(actual).split() == " ".join(paragraphs).split()
    assert len(set(actual) & set(paragraphs)) > 0.9 * len(paragraphs)


def test_long_lines_are_paragraphs(read_text, paragraphs, get_prose):
    assert read_text("\n".join(paragraphs)).text == get_prose()


def test_verse_within_prose_keeps_its_lines(read_text, paragraphs, get_prose):
    before, after = wrap_paragraphs(paragraphs[:5], 70), wrap_paragraphs(paragraphs[5:9], 70)
    text = f"{before}\n\n{VERSE}\n\n{after}"
    assert read_text(text).text == f"{get_prose(0, 5)}{VERSE}\n\n{get_prose(5, 9)}"


def test_gutenberg_boilerplate_is_removed(read_text, get_prose):
    book = BOOK.format(body=get_prose(0, 3))
    assert read_text(book).text == "The delay was produced by fog.\n\n" + get_prose(0, 3)
    assert "Gutenberg" not in read_text(book + BOOK.format(body=get_prose(3, 6))).text


@pytest.mark.parametrize("size", [2, 150])
def test_text_concatenated_with_gutenberg_books_is_preserved(read_text, get_prose, size):
    licence = "\nNo warranty is given.\n\nSubscribe to hear about new eBooks.\n\n"
    first, second = (BOOK.format(body=get_prose(n, n + 1)) + licence for n in (180, 181))
    user_text = "I found both at Project Gutenberg, on a wet Sunday.\n\n"
    first_paragraph = "The delay was produced by fog.\n\n"
    text = read_text(get_prose(0, size) + first + get_prose(190, 192) + second + user_text).text
    assert text == (
        get_prose(0, size)
        + first_paragraph
        + get_prose(180, 181)
        + get_prose(190, 192)
        + first_paragraph
        + get_prose(181, 182)
        + user_text
    )


def test_a_screenplay_keeps_every_line(read_text, paragraphs):
    speeches = ["Who rang?", "I did, and I will ring again until the\nboat comes over for us all."]
    scene = "".join(
        f"{' ' * 20}{name}\n{textwrap.indent(speech, ' ' * 10)}\n\n"
        for name, speech in zip(["ADA", "BEN (V.O.)"], speeches, strict=True)
    )
    script = "".join(f"EXT. QUAY - DAY\n\n{action}\n\n{scene}" for action in paragraphs[:4])
    assert read_text(script).text == script[:-1]


def test_speaker_cues_stay_on_their_own_lines(read_text, paragraphs):
    speeches = [*paragraphs[:3], "No."]
    play = "".join(f"ADA.\n{wrap_paragraphs([speech], 70)}\n\n" for speech in speeches)
    assert read_text(play, layout="prose").text == "".join(
        f"ADA.\n{speech}\n\n" for speech in speeches
    )


def test_text_that_mentions_gutenberg_is_unchanged(read_text):
    text = "Produced by me for Project Gutenberg, in _my_ own time.\n\n"
    assert read_text(text).text == text


def test_aozora_ruby_and_notes_are_removed(read_text):
    rule = "-" * 30
    legend = f"{rule}\n【テキスト中に現れる記号について】\n{rule}\n"
    text = f"{legend}渡し｜船《ぶね》だ。［＃改頁］\n\n底本：全集"
    assert read_text(text).text == "渡し船だ。\n\n"


def test_control_characters_are_removed_but_emoji_joiners_remain(read_text):
    text = "\x1b[31mRed\x1b[0m\x07 co\xadoperation\u202e\xa0👩\u200d🚀  \n"
    assert read_text(text).text == "Red cooperation 👩\u200d🚀\n\n"


def test_raw_text_changes_only_its_line_ends(read_file):
    text = BOOK.format(body="Two  spaces, and <b>tags</b>. \n")
    assert read_file("a.md", text.replace("\n", "\r\n"), raw=True).text == text


FRAGMENTS = st.sampled_from(
    [
        *("the ferry crossed the river at dawn and ", "It was late. ", "x = 1", "船。", "- "),
        *("\n", "\n", "\n\n", "\r", " ", "    ", "\t", "\x1b[1m", "\xad", "e\u0301", "“", "--"),
    ]
)


@pytest.mark.parametrize("layout", ["prose", "lines", "list"])
@given(fragments=st.lists(FRAGMENTS, min_size=10, max_size=40), noise=st.text(max_size=10))
def test_cleaning_is_idempotent(read_text, layout, fragments, noise):
    cleaned_once = read_text("Start " + "".join(fragments) + " ".join(noise), layout=layout).text
    assert read_text(cleaned_once, layout=layout).text == cleaned_once
