import pytest

from engine.corpus import TextSource, read_corpus

NOUNS = ["river", "lantern", "harbour", "orchard", "winter", "letter", "bridge", "meadow"]


def repeat_template(template):
    return "".join(template.format(thing=thing, n=n) for n, thing in enumerate(NOUNS))


LINE_TEXTS = {
    "verse": repeat_template(
        "I walked beside the {thing} late at night,\nAnd saw the {thing} turn to gold.\n"
    ),
    "lyrics": repeat_template(
        "take me to the {thing}\nwhere we used to go\nhold on\nall night long\n\n"
    ),
    "free verse": repeat_template(
        "the {thing} opens\nlike a hand\nand the {thing} closes\nslowly now\n"
    ),
    "code": repeat_template("def {thing}(x):\n    y = x + {n}\n    if y:\n        return y\n\n\n"),
    "flat code": repeat_template("{thing} = load({n})\nprint({thing})\n"),
    "relay chat": repeat_template("<Ana> seen the {thing}?\n<Bo> which {thing}\n"),
    "timed chat": repeat_template(
        "[3/4/24, 10:0{n}] see you at the {thing}\n[3/4/24, 10:1{n}] ok {n}\n"
    ),
    "script": repeat_template(
        "ANA:\nWhere is the {thing}?\n\nBO:\nBehind you, as I said {n} times.\n\n"
    ),
    "play": repeat_template("MRS. LANE. Where is the {thing}?\nJack. Behind you, by door {n}.\n"),
    "dialogue": repeat_template("“Is that the {thing}?”\n“It was at {n} o’clock,” said Ana.\n"),
    "dashed dialogue": repeat_template("--Et le {thing}?\n--Il est parti à {n} heures.\n"),
    "screenplay": repeat_template(
        "INT. {thing} - DAY\n\n          ANA\n     Is this the {thing}?\n\n"
    ),
}

LISTS = {
    "headlines": repeat_template(
        "Council votes to sell the {thing}\nShow and tell: my {n} years at sea\n"
    ),
    "double-spaced": repeat_template("The Last {thing} of Summer\n\nA Song for the {thing}\n\n"),
    "sayings": repeat_template("Never trust a {thing} in spring.\nEvery {thing} has its day.\n"),
    "quotations": repeat_template("“Never trust a {thing}.”\n“Every {thing} has its day.”\n"),
    "titled names": repeat_template("Prof. Ana {thing}\nRev. Bo {thing}\n"),
    "surname first": repeat_template("{thing}, Ana\n{thing}, Bo\n"),
}


@pytest.mark.parametrize("kind", LINE_TEXTS)
def test_line_structured_text_is_unchanged(read_text, kind):
    result = read_text(LINE_TEXTS[kind])
    assert (result.corpus.layout, result.text) == ("lines", LINE_TEXTS[kind].rstrip() + "\n")


@pytest.mark.parametrize("kind", LISTS)
def test_lists_are_detected(read_text, kind):
    result = read_text(LISTS[kind])
    assert (result.corpus.layout, result.report.items) == ("list", 16)


def test_a_list_loses_its_heading_empty_rows_and_padding(read_text, names):
    result = read_text("Name\n" + "\n".join(names[:50]) + " \n\n\n" + "\n".join(names[50:]))
    assert (result.corpus.layout, result.text) == ("list", "\n".join(names) + "\n")


def test_explicit_layout_overrides_detection(read_text, names, paragraphs, get_prose):
    assert read_text("\n".join(names), layout="lines").corpus.layout == "lines"
    assert read_text(get_prose(0, 9), layout="list").text.splitlines() == paragraphs[:9]


def test_source_code_is_detected_by_suffix(read_file, names):
    assert read_file("words.PY", "\n".join(names)).corpus.layout == "lines"


def test_a_list_among_prose_is_not_shuffled(names, get_prose):
    result = read_corpus(
        [TextSource("\n".join(names), "names"), TextSource(get_prose(0, 20), "prose")]
    )
    assert result.corpus.layout == "prose"
    assert result.text == "\n".join(names) + "\n\n" + get_prose(0, 20)
