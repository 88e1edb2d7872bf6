import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.sanitize import strip_control_characters
from engine.tokens import (
    START_ID,
    UNKNOWN_ID,
    CharacterTokenizer,
    SubwordTokenizer,
    WordTokenizer,
    encode_split,
)
from engine.tokens.protocol import split_into_chunks
from tests.factories import make_corpus, make_prose

SUBWORDS = SubwordTokenizer.learn([make_prose()], 60)
TEXTS = st.text(st.sampled_from("ab \n\t▁.é") | st.characters(codec="utf-8")).map(
    strip_control_characters
)


def decode_ids(tokenizer, ids, prompt=""):
    return "".join(map(tokenizer.encode_prompt(prompt).decode_token, ids.tolist()))


def make_word_tokenizer(text):
    return WordTokenizer(("<unk>", "\n\n"), min_count=1).extend_vocabulary([text])


@given(TEXTS)
def test_characters_round_trip(text):
    tokenizer = CharacterTokenizer().extend_vocabulary([text])
    assert decode_ids(tokenizer, tokenizer.encode(text)) == text


@given(TEXTS)
def test_subwords_round_trip_unseen_text(text):
    ids = SUBWORDS.encode(text)
    assert UNKNOWN_ID not in ids
    assert decode_ids(SUBWORDS, ids) == text


@given(TEXTS)
def test_raw_word_ids_round_trip(text):
    tokenizer = WordTokenizer(raw=True, min_count=1).extend_vocabulary([text])
    ids = tokenizer.encode(text)
    assert tokenizer.encode(decode_ids(tokenizer, ids)).tolist() == ids.tolist()


@pytest.mark.parametrize(
    "tokenizer", [CharacterTokenizer("\nab"), SUBWORDS, make_word_tokenizer("a b")]
)
@given(text=TEXTS)
def test_encode_with_text_covers_the_input(tokenizer, text):
    tokens = tokenizer.encode_with_text(text + "a")
    assert "".join(substring for _, substring in tokens) == text + "a"
    assert [token for token, _ in tokens] == tokenizer.encode(text + "a").tolist()


@given(TEXTS, st.integers(1, 9))
def test_chunks_concatenate_to_the_input(text, size):
    assert "".join(split_into_chunks(text, size)) == text


@pytest.mark.parametrize(
    "tokenizer", [CharacterTokenizer("\nab"), SUBWORDS, make_word_tokenizer("a b")]
)
def test_tokenizer_round_trips_through_json_after_use(tokenizer):
    ids = tokenizer.encode("a b").tolist()
    restored = msgspec.json.decode(msgspec.json.encode(tokenizer), type=type(tokenizer))
    assert restored.encode("a b").tolist() == ids


def test_new_characters_follow_the_old_ones_by_frequency():
    assert CharacterTokenizer("\nab").extend_vocabulary(["zyyb"]).alphabet == "\nabyz"


def test_new_words_follow_the_old_ones_alphabetically():
    tokenizer = make_word_tokenizer("a b").extend_vocabulary(["z z y b"])
    assert tokenizer.words == ("<unk>", "\n\n", "a", "b", "y", "z")


def test_no_subword_occurs_only_once():
    text = make_prose(3) + "My password is xylophonequartz.\n"
    pieces = [
        piece for piece in SubwordTokenizer.learn([text], 1000).token_texts[258:] if len(piece) > 1
    ]
    assert len(pieces) > 50
    assert all(text.count(piece) > 1 for piece in pieces)


def test_subwords_compress_their_training_text():
    assert len(SUBWORDS.encode(make_prose())) < len(make_prose()) / 1.8


def test_subwords_encode_a_line_feed_as_the_start_token():
    assert SUBWORDS.encode("\n").tolist() == [START_ID]


def test_trailing_space_restricts_the_first_subword():
    encoded_prompt = SUBWORDS.encode_prompt("The ")
    assert encoded_prompt.ids.tolist() == SUBWORDS.encode("The").tolist()
    assert len(encoded_prompt.allowed_first_ids) > 0
    assert all(
        SUBWORDS.token_texts[token].startswith(" ") for token in encoded_prompt.allowed_first_ids
    )
    assert decode_ids(SUBWORDS, SUBWORDS.encode(" old fox"), "The ") == "old fox"


def test_words_are_detokenized_as_prose():
    text = (
        '"Oh!" said Mr. Finch, "I don\'t know--it is Agnes\'s well-worn boat (all 1,000 planks)."'
        "\n\nThe rain fell. Was it over? 'Never,' said Agnes, and the fox was gone; oh, it was."
    )
    tokenizer = make_word_tokenizer(text)
    assert decode_ids(tokenizer, tokenizer.encode(text.lower())) == (
        "“Oh!” said Mr. Finch, “I don’t know—it is Agnes’s well-worn boat (all 1,000 planks).”"
        "\n\nThe rain fell. Was it over? ‘Never,’ said Agnes, and the fox was gone; oh, it was."
    )


@pytest.mark.parametrize(
    ("prompt", "expected"), [("", "Fox"), ("the", " fox"), ("the ", "fox"), ("Gone.", " Fox")]
)
def test_first_word_has_margins_and_capitalized_after_the_prompt(prompt, expected):
    tokenizer = make_word_tokenizer("the fox")
    assert decode_ids(tokenizer, tokenizer.encode("fox"), prompt) == expected


def test_rare_words_count_in_unknown_share():
    tokenizer = WordTokenizer().extend_vocabulary(["a a b"])
    text = encode_split(tokenizer, make_corpus((0, "", "a b a c", "")), "valid")
    assert text.unknown_fraction == 0.5


def test_raw_words_split_on_white_space_with_a_token_for_each_line_end():
    tokenizer = WordTokenizer(raw=True, min_count=1).extend_vocabulary(
        [" N N N <unk> it's it's \n n \n"]
    )
    assert tokenizer.words == ("<unk>", "\n", "N", "it's", "n")
    assert tokenizer.encode(" N <unk> \n\n").tolist() == [2, UNKNOWN_ID, START_ID, START_ID]


def test_each_list_item_is_one_sequence():
    corpus = make_corpus(
        (1, "ab\nb\n", "", ""), (2, "a\n", "", ""), layout="list", voices=("x", "y")
    )
    text = encode_split(CharacterTokenizer("\nab"), corpus, "train", ("Y", "z", "x"))
    items = [
        text.ids[start : end + 1].tolist()
        for start, end in zip(text.starts, text.ends, strict=True)
    ]
    assert items == [[1, 2, 3, 1], [1, 3, 1], [1, 2, 1]]
    assert text.voice_ids.tolist() == [3, 3, 1]
