from dataclasses import replace
from itertools import islice
from string import ascii_lowercase

import numpy as np
import pytest

from engine.form import Form, LineRecurrence
from engine.generation import Constraints, Request, Sampling, generate, generate_batch, items
from engine.generation.guards import ExclusionGuard
from engine.generation.real_words import RealWordGuard, build_lexicon
from engine.language.lexicon import Lexicon
from engine.language.tables import load_table
from engine.language.words import split_words
from engine.layout import END_MARK
from engine.tokens import SubwordTokenizer
from tests.factories import make_fixed_snapshot, make_prose, make_random_snapshot

ENGLISH = Form("en", words=("zorbik",), voice_ids=(0, 2))
LEXICON = Lexicon("en", load_table("en", "words"), ENGLISH.words)
LETTERS = replace(
    make_fixed_snapshot({**dict.fromkeys(ascii_lowercase + "'", 0.03), " ": 0.19}), form=ENGLISH
)
SUBWORDS = replace(make_random_snapshot(SubwordTokenizer.learn([make_prose()], 60)), form=ENGLISH)
UNIFORM = Sampling(1)


def list_unknown_words(text):
    words = [word.removesuffix("'") for word in split_words(text)]
    return [word for word in words if not LEXICON.has_word(word)]


def is_text_allowed(text, prompt="", form=ENGLISH):
    snapshot, request = replace(SUBWORDS, form=form), Request(prompt)
    guard = RealWordGuard(snapshot, request, build_lexicon(snapshot, request))
    for token in snapshot.tokenizer.encode(text).tolist():
        if not guard.is_allowed(token):
            return False
        guard.advance(token)
    return True


@pytest.mark.parametrize("snapshot", [LETTERS, SUBWORDS], ids=["char", "subword"])
def test_words_are_real_unless_the_request_is_plain(snapshot):
    request = Request(sampling=UNIFORM, length=150)
    assert list_unknown_words(generate(snapshot, request)) == []
    assert list_unknown_words(generate(snapshot, replace(request, plain=True)))


def test_a_text_is_not_cut_inside_a_word_and_a_batch_agrees():
    request = Request(sampling=UNIFORM, length=5)
    texts = [generate(LETTERS, replace(request, seed=seed)) for seed in range(20)]
    assert list_unknown_words(" ".join(texts)) == []
    assert max(map(len, texts)) > 5
    batch = generate_batch(LETTERS, request, 20)
    assert ["".join(token.text for token in tokens) for tokens in batch] == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zorbik's 19th lantern, I’ll say.\n", True),
        ("the 'miller' sang\n", True),
        ("and I'\n", False),
        ("the miller'\n", False),
        ("the leftberless gate", False),
        ("the lanterN ", False),
        ("the lante\x07", False),
        ("the lanteł", False),
    ],
)
def test_guard_follows_words_across_tokens(text, expected):
    assert is_text_allowed(text) == expected


def test_prompt_words_are_allowed_even_if_they_need_byte_tokens():
    assert not is_text_allowed(" and Paweł sang.")
    assert is_text_allowed(" and Paweł McCoy's sang.", prompt="Paweł McCoy slept")


def test_a_voice_of_the_base_model_is_plain():
    snapshot = replace(make_random_snapshot(voices=("french", "fables")), form=ENGLISH)
    assert build_lexicon(snapshot, Request(voices=(("fables", 1),)))
    assert not build_lexicon(snapshot, Request(voices=(("french", 1),)))


@pytest.mark.parametrize(
    ("repeated_fraction", "prompt", "expected"),
    [
        (0, "a b a\na b ", "b"),
        (0.2, "a b a\na b ", "a"),
        (0.2, "a b a\nA b, a!\na b ", "b"),
        (0, "a b a\nb b ", "a"),
    ],
)
def test_a_line_is_diverted_once_lines_recur_more_than_in_the_corpus(
    repeated_fraction, prompt, expected
):
    snapshot = make_fixed_snapshot({"a": 0.6, "b": 0.3, " ": 0.1}, "lines")
    snapshot = replace(snapshot, form=Form(recurrence=LineRecurrence(5, repeated_fraction)))
    assert generate(snapshot, Request(prompt, Sampling(0), length=1)) == expected


def test_short_lines_may_recur_but_not_loop():
    snapshot = make_fixed_snapshot({"a": 0.35, "b": 0.05, "\n": 0.57, END_MARK: 0.03}, "items")
    snapshot = replace(snapshot, form=Form(recurrence=LineRecurrence(5, 0)))

    def measure_repeats(request):
        pieces = [piece.split() for piece in islice(items(snapshot, request), 30)]
        return max(1 - len(set(lines)) / len(lines) for lines in pieces)

    assert measure_repeats(Request(sampling=UNIFORM, plain=True)) > 0.75
    assert 0.5 < measure_repeats(Request(sampling=UNIFORM)) <= 0.7


def test_excluded_strings_are_avoided_in_any_case_and_with_accents():
    snapshot = make_fixed_snapshot({**dict.fromkeys("abeEé", 0.19), "\n": 0.05}, "list")
    request = Request(sampling=UNIFORM, constraints=Constraints(exclude=("e", "AB")))
    names = list(islice(items(snapshot, request), 30))
    assert len(names) == 30
    assert set("".join(names)) == {"a", "b"}
    assert not any("ab" in name for name in names)
    assert np.mean([*map(len, names)]) > 5  # rejecting whole items would leave only short ones


def test_a_turn_ends_even_if_it_can_only_repeat_earlier_ones():
    probabilities = {**dict.fromkeys("An: ", 0.01), "!": 0.45, "\n": 0.51}
    snapshot = replace(
        make_fixed_snapshot(probabilities, "conversation"),
        speakers=("Ann",),
        form=Form(recurrence=LineRecurrence(40, 0)),
    )
    request = Request("Ann: !\n" * 5 + "Ann: ", Sampling(0), length=400, stop="\n")
    token_counts = [len([*tokens]) for tokens in generate_batch(snapshot, request, 2)]
    assert max(token_counts) < request.length


def test_an_excluded_string_in_the_prompt_does_not_reject_later_tokens():
    request = Request("the s", constraints=Constraints(exclude=("e", "star", "so")))
    guard = ExclusionGuard(LETTERS, request)
    tokens = LETTERS.tokenizer.encode("teo").tolist()
    assert [*map(guard.is_allowed, tokens)] == [True, False, False]
