from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.corpus import CorpusOptions, TextSource, load_corpus, read_corpus
from engine.corpus.splitting import compute_held_out_fractions
from engine.corpus.types import SPLIT_NAMES
from engine.errors import UserError


def join_splits(corpus):
    return [
        "".join(document.get_split_text(split_name) for document in corpus.documents)
        for split_name in SPLIT_NAMES
    ]


def test_prose_is_held_out_as_paragraphs_from_the_whole_text(read_text, paragraphs, get_prose):
    train, valid, test = join_splits(read_text(get_prose(), split=(80, 10, 10)).corpus)
    assert sorted((train + valid + test).split("\n\n")[:-1]) == sorted(paragraphs)
    for text in (valid, test):
        assert len(text) / len(get_prose()) == pytest.approx(0.1, abs=0.01)
        indices = [paragraphs.index(paragraph) for paragraph in text.split("\n\n")[:-1]]
        assert min(indices) < 100 < max(indices)


@pytest.mark.parametrize("separator", ["\n", " ", ""])
def test_text_with_no_paragraphs_still_splits(read_text, get_prose, separator):
    text = separator.join(get_prose().split())
    _, valid, test = join_splits(read_text(text, layout="lines").corpus)
    assert [len(valid) / len(text), len(test) / len(text)] == pytest.approx([0.05] * 2, abs=0.005)


def test_very_short_documents_are_held_out_entirely(paragraphs):
    corpus = load_corpus(list(map(TextSource, paragraphs)), CorpusOptions(layout="prose"))
    assert all(
        sum(bool(document.get_split_text(split_name)) for split_name in SPLIT_NAMES) == 1
        for document in corpus.documents
    )
    assert corpus.count_characters("valid") / corpus.count_characters("train") == pytest.approx(
        0.055, abs=0.015
    )


def test_default_fractions_are_capped_but_explicit_ones_are_not():
    assert compute_held_out_fractions(CorpusOptions(), 1_000_000) == (0.05, 0.05)
    assert compute_held_out_fractions(CorpusOptions(), 100_000_000) == (0.0015, 0.0015)
    assert compute_held_out_fractions(CorpusOptions(split=(85, 5, 10)), 100_000_000) == (0.05, 0.1)


@pytest.mark.parametrize(("size", "offsets"), [(1000, (700, 900)), (1004, (702, 903))])
def test_raw_text_is_split_by_position(read_text, get_prose, size, offsets):
    text = get_prose()[:size]
    actual = join_splits(read_text(text, raw=True, split=(70, 20, 10)).corpus)
    assert actual == [text[: offsets[0]], text[offsets[0] : offsets[1]], text[offsets[1] :]]


def test_no_item_is_in_two_parts(read_text, names):
    actual = [text.splitlines() for text in join_splits(read_text("\n".join(names * 2)).corpus)]
    assert list(map(len, actual)) == [180, 10, 10]
    assert sorted(item for text in actual for item in text) == sorted(names)
    assert actual[0] != sorted(actual[0])


def test_a_raw_list_keeps_its_duplicates(read_text, names):
    result = read_text("\n".join(names * 2), layout="list", raw=True, split=(85, 5, 10))
    assert [text.count("\n") for text in join_splits(result.corpus)] == [340, 20, 40]
    second_result = read_text("\n".join(names * 2), layout="list", raw=True, split=(85, 5, 10))
    assert second_result.corpus == result.corpus


def test_explicit_valid_and_test_sources_replace_the_split(write_file, get_prose):
    main, valid, test = (
        get_prose(0, 100),
        get_prose(100, 110),
        get_prose(110, 120),
    )
    files = {"valid": write_file("valid.txt", valid), "test": write_file("test.txt", test)}

    def load(**options):
        return join_splits(load_corpus([TextSource(main)], CorpusOptions(**options)))

    assert load(**files) == load(**files, raw=True) == [main, valid, test]
    assert load(valid=files["valid"]) == [main, valid, ""]
    assert all(load(valid=files["valid"], split=(90, 5, 5)))
    assert all(load(test=files["test"]))


@pytest.mark.parametrize("split", [(90, 5, 6), (0, 50, 50), (110, -10, 0), (float("nan"), 5, 5)])
def test_invalid_split_raises(read_text, split):
    with pytest.raises(UserError, match="add up to 100"):
        read_text("Words.", split=split)


@given(
    separators=st.lists(st.sampled_from([" ", " ", ". ", "\n", "\n\n"]), min_size=1, max_size=30),
    sizes=st.lists(st.integers(1, 600), min_size=1, max_size=3),
    valid=st.integers(0, 40),
    test=st.integers(0, 40),
    layout=st.sampled_from(["prose", "lines", "list"]),
)
def test_parts_partition_the_text(separators, sizes, valid, test, layout):
    sources = [
        TextSource("".join(f"d{number}w{n}{separators[n % len(separators)]}" for n in range(size)))
        for number, size in enumerate(sizes)
    ]
    options = CorpusOptions(layout=layout, split=(100 - valid - test, valid, test))
    result = read_corpus(sources, options)
    actual = join_splits(result.corpus)
    assert Counter("".join(actual).split()) == Counter(set(result.text.split()))
    assert all(text.endswith("\n\n" if layout == "prose" else "\n") for text in actual if text)


def test_fractions_are_exact_over_many_short_lists(names):
    sources = [TextSource("\n".join(names[start : start + 10])) for start in range(0, 200, 10)]
    corpus = read_corpus(sources, CorpusOptions(layout="list")).corpus
    assert [text.count("\n") for text in join_splits(corpus)] == [180, 10, 10]
