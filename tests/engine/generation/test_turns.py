from dataclasses import replace
from itertools import islice

import pytest

from engine.errors import UserError
from engine.form import Form
from engine.generation import Request, Sampling, build_reply_request, generate, generate_texts
from engine.generation.addressing import find_addressee
from engine.layout import Layout
from engine.tokens import SubwordTokenizer
from tests.factories import make_fixed_snapshot, make_random_snapshot

SPEAKERS = ("Ann Lee", "Ben", "Zoë", "Jo Ray", "Jo Kim", "A")
# Without the processor, a line feed would follow half of the names at once.
SNAPSHOT = replace(
    make_fixed_snapshot({**dict.fromkeys("abc:, ", 0.1), "\n": 0.4}, "conversation"),
    speakers=("aa", "bb", "cc"),
)


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("Ben: Ann, are you coming?", "Ann Lee"),
        ("Ben: are you coming ann", "Ann Lee"),
        ("Ben: hey zoë how was it", "Zoë"),
        ("Ben: what does @Zoë think of it, Ann?", "Zoë"),
        ("Zoë: Ann is late. Ben, can you drive?", "Ben"),
        ("Zoë: Ben did you see Ann?", "Ben"),
        ("Ben: Jo Kim, hello", "Jo Kim"),
        ("Ben: A, hello", "A"),
        ("Ben: Jo, hello", None),
        ("Ben: A dog barked", None),
        ("Ben: I told Ann about it", None),
        ("Ben: Ann's car is here", None),
        ("Ben: Annual leave, Ben!", None),
    ],
)
def test_addressee_is_a_name_in_a_vocative_position(turn, expected):
    assert find_addressee(turn, SPEAKERS) == expected


def generate_turns(request, count):
    """Return the lines of `count` texts, of which all but the first are decoded in batches."""
    texts = islice(generate_texts(SNAPSHOT, request), count)
    return [(request.prompt + "".join(token.text for token in text)).split("\n") for text in texts]


@pytest.mark.parametrize("plain", [False, True])
def test_addressee_answers_and_no_turn_is_empty_unless_plain(plain):
    request = Request("aa: cc, a\n", Sampling(1), length=60, finish_sentence=True, plain=plain)
    texts = generate_turns(request, 12)
    assert all(turns[1].startswith("cc:") for turns in texts) != plain
    assert all(turn[3:].strip() for turns in texts for turn in turns[:-1]) != plain


def test_addressee_of_a_generated_turn_answers():
    chosen = tuple(SNAPSHOT.tokenizer.encode("b, a\n").tolist())
    for seed in range(8):
        request = Request("aa: b", Sampling(1), seed=seed, length=8, chosen=chosen)
        assert generate(SNAPSHOT, request) == "b, a\nbb:"


@pytest.mark.parametrize(
    ("transcript", "speaker", "expected"),
    [
        ("aa: a", "", {"bb", "cc"}),
        ("aa: cc, a", "", {"cc"}),
        ("aa: cc, a", "bb", {"bb"}),
        ("bb: aa, a", "", {"bb", "cc"}),  # the user is addressed, and lets the others talk
    ],
)
def test_reply_is_one_nonempty_turn_that_is_not_the_users(transcript, speaker, expected):
    speakers = set()
    for seed in range(12):
        request = build_reply_request(SNAPSHOT, Request(transcript, seed=seed), "aa", speaker)
        reply = generate(SNAPSHOT, request)
        assert reply.strip() and "\n" not in reply
        speakers.add(request.prompt.removeprefix(f"{transcript}\n").removesuffix(":"))
    assert speakers == expected


def test_untrained_subword_model_starts_every_line_with_a_name():
    tokenizer = SubwordTokenizer.learn(["Ann: is it late?\nBo: it is.\n" * 20], 10)
    snapshot = replace(
        make_random_snapshot(tokenizer), layout=Layout.CONVERSATION, speakers=("Ann", "Bo")
    )
    turns = generate(snapshot, Request(length=1500, finish_sentence=True)).split("\n")
    assert len(turns) > 2 and all(turn.startswith(("Ann:", "Bo:")) for turn in turns[:-1])


def test_reply_has_a_default_min_p_only_under_a_stored_form():
    snapshot = replace(SNAPSHOT, form=Form(voice_ids=(0,)))
    cases = [
        (snapshot, Request()),
        (snapshot, Request(sampling=Sampling(min_p=0.2))),
        (snapshot, Request(plain=True)),
        (SNAPSHOT, Request()),
    ]
    assert [build_reply_request(*case).sampling.min_p for case in cases] == [0.05, 0.2, 0, 0]


def test_reply_requires_a_conversation():
    with pytest.raises(UserError, match="no speakers"):
        build_reply_request(make_fixed_snapshot({"a": 1}), Request())
