import pytest

from engine.errors import UserError

MARKDOWN = """---
title: Notes
---
# The ferry

It *crosses* at [dawn](http://127.0.0.1/a) and at dusk, whatever the weather is
like on the river and however few people are waiting on the `near` bank.

![A boat](boat.png)

```python
for boat in fleet:
    fare = boat.length * 2
    print(fare)
```
"""


def test_markup_is_removed_and_code_is_preserved(read_file):
    assert read_file("a.md", MARKDOWN, layout="prose").text.split("\n\n") == [
        "The ferry",
        "It crosses at dawn and at dusk, whatever the weather is like on the river and however "
        "few people are waiting on the near bank.",
        "for boat in fleet:\n    fare = boat.length * 2\n    print(fare)",
        "",
    ]


def test_markdown_list_is_detected_as_a_list(read_file, names):
    result = read_file("a.md", "".join(f"- {name}\n" for name in names))
    assert (result.corpus.layout, result.text.splitlines()) == ("list", names)


def test_markdown_footnotes_keep_their_text_and_lose_their_marks(read_file):
    notes = "The ferry left.[^1] We stayed.[^late]\n\n[^1]: Tuesday\n\n[^late]: For *two* days.\n"
    text = read_file("a.md", notes).text
    assert text == "The ferry left. We stayed.\n\nTuesday\n\nFor two days.\n\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("See [[Quay]] and [[Maps/Old Quay|the map]].", "See Quay and the map."),
        ("See [[Quay#Tides]]![[boat.png|200]]. ^a1b2c3", "See Quay > Tides."),
        ("It was ==very== late%%was it?%%<!-- no -->.", "It was very late."),
        ("Late. %%first\n\nsecond%%", "Late."),
        ("> [!note] Mind the step", "Mind the step"),
        (f"{'Padded, ' * 20}\0out.", f"{'Padded, ' * 20}out."),
        ("- [x] Buy rope", "Buy rope"),
        ("Type `[[a]] %%b%%`, if a == b == c.", "Type [[a]] %%b%%, if a == b == c."),
        ("```\n[[1, 2]] %%a%%\n```", "[[1, 2]] %%a%%"),
        ("Press <kbd>Q</kbd> for <b>a List<String>.", "Press Q for a List<String>."),
        ("Put it in <script> and </script> tags.", "Put it in <script> and </script> tags."),
        ("End </style>\n\n<style> starts", "End </style>\n\n<style> starts"),
        ("<div>Odd <!-- sign</div>\n\nMore.", "Odd <!-- sign\n\nMore."),
        ("<script>track()</script>\n\nHello.", "Hello."),
    ],
)
def test_markdown_yields_its_rendered_text(read_file, source, expected):
    assert read_file("a.md", source).text.strip() == expected


@pytest.mark.parametrize("tag", ["<script>", "<style>", "<select>", "<title>", "<nav>", "<!--"])
@pytest.mark.parametrize("before", ["", "Write "])
def test_unclosed_tag_hides_no_text(read_file, before, tag):
    text = read_file("a.md", f"{before}{tag} at the top.\n\nThen *save* it.").text
    assert text == f"{before}{tag} at the top.\n\nThen save it.\n\n"


@pytest.mark.parametrize("hard_break", ["\\\n", "  \n", "<br>\n"])
def test_hard_break_survives_unwrapping(read_file, get_prose, hard_break):
    lines = [
        "The ferry crossed at dawn with nobody aboard but the man who steered it,",
        "and came back at dusk with all of the village singing on the deck.",
    ]
    start = get_prose(0, 3)
    assert read_file("a.md", start + hard_break.join(lines)).text.endswith(
        ",\n" + lines[1] + "\n\n"
    )
    assert read_file("a.md", start + "\n".join(lines)).text.endswith(" ".join(lines) + "\n\n")


@pytest.mark.parametrize("line", [lambda n: f"{'  ' * n}- w{n}", lambda n: f"{'>' * 2 * n} w{n}"])
def test_nesting_is_read_up_to_the_limit_and_refused_beyond(read_file, line):
    def make_outline(depth):
        return "".join(f"{line(level)}\n\n" for level in range(depth)) + "End"

    assert read_file("a.md", make_outline(50)).text.split() == [
        *(f"w{n}" for n in range(50)),
        "End",
    ]
    with pytest.raises(UserError, match=r"a\.md: .*nested more than 50 deep"):
        read_file("a.md", make_outline(52))


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_an_outline_is_not_shuffled_as_a_list(read_file, gap):
    points = [f"The crossing, step {n}" for n in range(16)]
    result = read_file(
        "a.md", gap.join(f"{'  ' * (n % 4)}- {point}" for n, point in enumerate(points))
    )
    assert (result.corpus.layout, result.text) == ("prose", "\n\n".join([*points, ""]))
