import pytest

from engine.corpus import SPLIT_NAMES, CorpusOptions, TextSource, read_corpus
from engine.errors import UserError
from engine.layout import END_MARK
from tests.engine.corpus.sample_texts import NOUNS, POEMS, TITLED, TITLES, split_items

ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]


@pytest.mark.parametrize("gap", ["\n{}\n", "\n\n{}\n\n", "\r\n  {} \r\n"])
@pytest.mark.parametrize(
    "line", ["%", "%%", "=====", "* * *", "---", "~", "<|endoftext|>", "<END>"]
)
def test_recurring_line_separates_poems(read_text, line, gap):
    separator = gap.format(line)
    result = read_text(separator.join(POEMS) + separator)
    assert (split_items(result), result.report.separator) == (POEMS, line)


def test_special_tokens_separate_poems_inline(read_text):
    text = "".join(f"<|startoftext|>{poem} <|endoftext|>\n" for poem in POEMS)
    assert split_items(read_text(text)) == POEMS


HEADINGS = {
    "numbers": [str(n) for n in range(1, 13)],
    "roman": [f"{n}." for n in ROMAN],
    "named numbers": [f"Song {n}" for n in range(1, 13)],
    "numbers and titles": [f"{n}. {title}" for n, title in enumerate(TITLES, 1)],
    "titles under numbers": [f"{n}\n\n{title}" for n, title in zip(ROMAN, TITLES, strict=True)],
    "titles": TITLES,
    "capitals": [title.upper() for title in TITLES],
    "underlined": [f"{title}\n=======" for title in TITLES],
    "hashes": [f"# {title.lower()}" for title in TITLES],
}


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("kind", HEADINGS)
def test_headings_start_poems(read_text, kind, gap):
    poems = [heading + gap + poem for heading, poem in zip(HEADINGS[kind], POEMS, strict=True)]
    assert split_items(read_text("\n\n".join(poems))) == poems


def test_single_line_above_verse_is_a_title(read_text):
    poems = [poem.replace("By the ", "down by the ") for poem in TITLED]
    assert split_items(read_text("\n\n".join(poems))) == poems


def test_common_indent_is_removed(read_text):
    poems = [f"{number}\n\n{poem}" for number, poem in zip(ROMAN, POEMS, strict=True)]
    indented_poems = [" " * 20 + poem.replace("\n", "\n  ") for poem in poems]
    assert split_items(read_text("\n\n".join(indented_poems))) == poems


@pytest.mark.parametrize("gap", ["\n\n---\n\n", "\n* * *\n"])
def test_markdown_rules_separate_poems(read_file, gap):
    assert split_items(read_file("poems.md", "---\ntags: sea\n---\n" + gap.join(POEMS))) == POEMS


def test_markdown_headings_start_poems(read_file):
    text = "\n\n".join(f"## {poem}" for poem in TITLED).replace(",\n", ",  \n")
    assert split_items(read_file("poems.md", text)) == TITLED


def test_heading_repeated_in_every_item_starts_no_item(read_text):
    recipes = [
        f"{noun.title()} Pie\n\nIngredients:\n2 cups of {noun}\n1 egg\n\n"
        f"Method:\n1. Stir the {noun} well.\n2. Bake it for an hour."
        for noun in NOUNS
    ]
    assert split_items(read_text("\n\n".join(recipes))) == recipes


def test_longer_blank_runs_separate_poems(read_text):
    assert split_items(read_text("\n\n\n".join(POEMS))) == POEMS


FORMS = {
    "sonnet": "The {0} keeps the hours I cannot keep,\nAnd counts them over while I am asleep.\n"
    * 7,
    "haiku": "cold {0}\na heron lifts one foot\nand waits",
    "limerick": "There once was a {0} in Leeds,\nThat was wholly grown over with weeds;\n"
    "When they asked it to go,\nIt replied with a no,\nAnd it scattered a few of its seeds.",
}


@pytest.mark.parametrize("form", FORMS)
def test_blank_lines_separate_fixed_form_poems(read_text, form):
    poems = [FORMS[form].format(noun).strip() for noun in NOUNS]
    assert split_items(read_text("\n\n".join(poems))) == poems


def test_stanzas_stay_one_text_and_the_report_names_the_option(read_text):
    stanzas = [poem.replace("\n\n", "\n", 1).partition("\n\n")[0] for poem in POEMS]
    result = read_text("\n\n".join(stanzas))
    assert result.corpus.layout == "lines"
    assert "12 parts look like stanzas. If each is a whole piece, give `layout='items'`" in str(
        result.report.advice
    )
    for options in ({"layout": "items"}, {"separator": ""}):
        assert split_items(read_text("\n\n".join(stanzas), **options)) == stanzas


@pytest.mark.parametrize("line", ["* * *", "#", "---", "{}", "Chapter {}", "{}. The Long Road"])
@pytest.mark.parametrize("length", [4, 20])
def test_a_novel_stays_prose(read_text, get_prose, line, length):
    scenes = [
        f"{line.format(n + 1)}\n\n{get_prose(n * length, (n + 1) * length)}" for n in range(10)
    ]
    assert read_text("".join(scenes)).corpus.layout == "prose"


def test_scenes_become_items_when_asked(read_text, get_prose):
    scenes = [get_prose(n, n + 4).strip() for n in range(0, 40, 4)]
    text = "\n\n* * *\n\n".join(scenes)
    assert read_text(text).report.separator == "* * *"
    assert split_items(read_text(text, separator="* * *")) == scenes


def test_anecdotes_are_items(read_text, paragraphs):
    assert split_items(read_text("\n\n* * *\n\n".join(paragraphs[:30]))) == paragraphs[:30]


def test_a_list_in_sections_stays_a_list(read_text, names):
    sections = ["\n".join([title, *names[n * 15 : n * 15 + 15]]) for n, title in enumerate(TITLES)]
    assert read_text("\n\n".join(sections)).corpus.layout == "list"


def test_the_text_reads_back_as_the_same_items(read_text, get_prose):
    pieces = [
        *TITLED,
        get_prose(0, 6).strip(),
        "One line",
        "Above\n* * *\nbelow",
        "  Set in\nand not",
    ]
    first = read_text("\nNEXT\n".join(pieces), separator="NEXT")
    assert first.report.items == len(pieces)
    assert read_text(first.text).corpus.digest == first.corpus.digest


def test_items_are_deduplicated_and_split_as_units(read_text):
    result = read_text("\n%\n".join(POEMS + POEMS[:2]))
    (document,) = result.corpus.documents
    parts = [document.get_split_text(split_name).split(END_MARK) for split_name in SPLIT_NAMES]
    assert [len(part) - 1 for part in parts] == [10, 1, 1]
    assert sorted(poem for part in parts for poem in part[:-1]) == sorted(POEMS)


def test_raw_items_keep_all_but_a_stray_end_mark(read_text):
    result = read_text(f"a {END_MARK}b \nc\n%\nd\x07\ne\n%\nd\x07\ne", raw=True, separator="%")
    assert result.as_test_corpus().documents[0].test.split(END_MARK) == [
        "a b \nc",
        *["d\x07\ne"] * 2,
        "",
    ]


def test_overlong_item_is_split_without_loss(read_text, get_prose):
    poems = [f"{n}\n{poem}" for n in range(30) for poem in POEMS]
    result = read_text("\n%\n".join([*poems, get_prose(0, 60)]))
    assert result.report.item_lengths[2] <= 20_000
    assert "\n\n".join(split_items(result)[len(poems) :]) == get_prose(0, 60).strip()
    assert "1 of 361 items had more than 20,000 characters" in result.warnings[0]


def test_long_segments_between_tokens_are_prose(read_text, get_prose):
    result = read_text(f"{get_prose(0, 100)}<|endoftext|>\n{get_prose(100, 200)}<|endoftext|>\n")
    assert (result.corpus.layout, result.text) == ("prose", get_prose())


def test_options_that_do_not_apply_are_refused(read_text, get_prose):
    for options, message in [
        ({"layout": "items"}, "`layout='items'` does not apply .* at most 20,000"),
        ({"separator": "%"}, "`separator` applies only to"),
        ({"separator": "%", "layout": "list"}, "`separator` .* does not go with `layout='list'`"),
        ({"group_by": "song"}, "`group_by` applies only to"),
        ({"voice_by": "poet"}, "`voice_by` applies only to"),
        ({"layout": "conversation"}, "`layout='conversation'` applies only to"),
    ]:
        with pytest.raises(UserError, match=message):
            read_text(get_prose(), **options)


def test_validation_file_is_segmented_like_the_corpus(write_file):
    options = CorpusOptions(valid=write_file("valid.txt", "\n* * *\n".join(POEMS[:2])))
    documents = read_corpus([TextSource("\n%\n".join(POEMS))], options).corpus.documents
    assert documents[1].valid == POEMS[0] + END_MARK + POEMS[1] + END_MARK
    assert documents[0].train.count(END_MARK) == 10


def test_poems_mixed_with_prose_have_no_end_marks(get_prose):
    result = read_corpus([TextSource(get_prose()), TextSource("\n<|endoftext|>\n".join(POEMS[:3]))])
    assert result.text == get_prose() + "\n\n".join(POEMS[:3]) + "\n\n"


def test_report_describes_and_previews_an_item(read_text):
    report = read_text("\n%\n".join(POEMS)).report
    min_length, median_length, max_length = report.item_lengths
    assert (report.items, min_length, max_length) == (
        12,
        min(map(len, POEMS)),
        max(map(len, POEMS)),
    )
    assert dict(report.format_rows())["Item"] == (
        f"the text between lines of %; {min_length} to {max_length} characters, "
        f"typically {median_length}"
    )
    assert report.preview in POEMS


def test_caseless_verse_is_detected_by_rhyme(read_text):
    words = ["שמש", "ירח", "כוכב", "ענן", "גשם", "רוח", "אור", "ערב", "בוקר", "לילה", "ים", "הר"]
    text = "".join(f"אני הולך אל {word}\nוגם {word} הולך איתי\n" for word in words)
    assert read_text(text).corpus.layout == "lines"


def test_title_between_two_rules_stays_with_its_item(read_text):
    boxed = "".join(
        f"=====\n{title}\n=====\n{poem}\n\n" for title, poem in zip(TITLES, POEMS, strict=True)
    )
    assert split_items(read_text(boxed)) == TITLED


def test_underlined_headings_of_a_manual_do_not_separate_items(read_text, get_prose):
    titles = ["Intro", "Rigging", "Steps", "Limits"]
    text = "".join(
        f"{title}\n=======\n\n{get_prose(4 * n, 4 * n + 4)}" for n, title in enumerate(titles)
    )
    assert read_text(text).corpus.layout == "prose"


def test_an_end_token_within_a_sentence_is_a_word(read_text, get_prose):
    text = f"{get_prose(0, 3)}It writes <|endoftext|> when it is done.\n\n{get_prose(3, 6)}"
    assert read_text(text).text == text
