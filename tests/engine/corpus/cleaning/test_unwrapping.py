import itertools
import textwrap

import pytest

CLAUSES = {
    "Chinese": [
        "我们到河边的时候",
        "渡船已经开走了",
        "只好在一家小旅馆里吃晚饭",
        "听主人讲过去的故事",
    ],
    "Japanese": [
        "川に着いたとき",
        "渡し船はもう出ていた",
        "小さな宿で夕食をとり",
        "昔の話を聞いた",
    ],
}


@pytest.mark.parametrize("language", CLAUSES)
@pytest.mark.parametrize("width", [20, 35])
@pytest.mark.parametrize(
    ("line_end", "between", "indent"),
    [("\n", "\n\n", ""), ("\n", "\n", "\u3000"), ("\n\n", "\n\n", "\u3000\u3000")],
)
def test_unspaced_wrapped_lines_are_joined_without_spaces(
    read_text, language, width, line_end, between, indent
):
    sentences = ["，".join(order) + "。" for order in itertools.permutations(CLAUSES[language])]
    paragraphs = ["".join(group) for group in itertools.batched(sentences, 4, strict=True)]
    text = between.join(line_end.join(textwrap.wrap(indent + p, width)) for p in paragraphs)
    assert read_text(text).text == "".join(f"{paragraph}\n\n" for paragraph in paragraphs)


def test_unspaced_verse_keeps_its_lines(read_text):
    halves = ["江上小船随水去", "山中明月照人归", "春风不问旧时路", "夜雨还敲客舍门"]
    verse = "".join(f"{a}，{b}。\n" for a, b in itertools.permutations(halves, 2))
    assert read_text(verse, layout="prose").text == f"{verse}\n"
