from engine.generation import CopyIndex, compute_copied_fraction, find_repeated_spans
from tests.factories import make_corpus, make_prose


def test_copied_spans_ignore_case_and_quote_style():
    passage = "“Où est-il?” asked the harbour master, who had waited all night for the ferry."
    corpus = make_corpus((0, make_prose(5), "", ""), (0, f"Before. {passage} After.", "", ""))
    variant = passage.upper().replace("“", '"').replace("”", '"')
    text = f"{'#' * 70}{variant}# The old fox #"
    (span,) = CopyIndex(corpus).find(text)
    assert (text[span.start : span.end], span.title) == (variant, "title 1")
    assert compute_copied_fraction([span], text) == len(variant) / len(text)


def test_repeated_spans_exclude_the_first_occurrence():
    phrase = "and the people of the world, "
    assert find_repeated_spans("So:" + phrase * 3) == [(3 + len(phrase), 3 + 3 * len(phrase))]
    assert find_repeated_spans(phrase) == []
