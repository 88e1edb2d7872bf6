import json

import pytest

from engine.errors import UserError


@pytest.mark.parametrize(
    ("shape", "column"),
    [
        (lambda texts: json.dumps(texts), "text"),
        (lambda texts: "\n\n".join(json.dumps({"id": 1, "plot": text}) for text in texts), "plot"),
        (
            lambda texts: json.dumps({"data": [{"a": {"b": text}, "c": None} for text in texts]}),
            "data.a.b",
        ),
        (
            lambda texts: json.dumps(
                {f"k{n}": {"b": text} for n, text in enumerate(texts)}, indent=2
            ),
            "b",
        ),
    ],
)
def test_the_text_is_found_in_any_shape_of_record(read_file, paragraphs, get_prose, shape, column):
    result = read_file("a.json", shape(paragraphs[:30]))
    assert (result.text, result.report.column) == (get_prose(0, 30), column)


def test_a_nested_field_can_be_named_by_its_last_part(read_file):
    records = '{"text": "Long enough words", "meta": {"tag": "fog"}}'
    assert read_file("a.jsonl", records, column="tag").text == "fog\n"


def test_a_conversation_keeps_its_order_and_its_repeats(read_file):
    turns = [("Ana", "Are you on the ferry yet?"), ("Bo", "no"), ("Ana", "Now?"), ("Bo", "no")]
    result = read_file(
        "a.json", json.dumps([{"from": speaker, "text": message} for speaker, message in turns])
    )
    assert result.corpus.layout == "conversation"
    assert result.text.splitlines() == [f"{speaker}: {message}" for speaker, message in turns]


def test_markup_within_a_field_is_removed(read_file):
    assert read_file("a.json", '["<p>Fog <b>and</b><br />rain</p>"]').text == "Fog and rain\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"text": "a"}\n{"text": b}', "line 2 is not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["invalid", "deep"],
)
def test_broken_json_is_refused(read_file, text, message):
    with pytest.raises(UserError, match=message):
        read_file("a.jsonl", text)


def test_nesting_is_read_up_to_its_limit_and_refused_past_it(read_file):
    def make_nested_json(depth):
        return f'{{"{"k" * 5000}": ' * depth + '"The ferry is late"' + "}" * depth

    assert read_file("a.json", make_nested_json(100)).text == "The ferry is late\n"
    with pytest.raises(UserError, match="limit of 100 levels"):
        read_file("a.json", make_nested_json(101))
