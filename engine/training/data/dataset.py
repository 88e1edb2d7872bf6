"""A tokenized corpus, and the construction of its tokenizer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engine.corpus import SPLIT_NAMES, Corpus, has_word_spaces
from engine.errors import UserError
from engine.layout import END_MARK, Layout
from engine.tokens import (
    START_ID,
    CharacterTokenizer,
    Level,
    Sequences,
    SubwordTokenizer,
    Tokenizer,
    WordTokenizer,
    encode_split,
)
from engine.tokens.prose import PARAGRAPH
from engine.training.planning.plan import DataConfig
from engine.training.planning.rules import load_thresholds


@dataclass(frozen=True, eq=False)
class Dataset:
    corpus: Corpus
    tokenizer: Tokenizer
    voices: tuple[str, ...]  # the model's, which may be more than the corpus has
    train: Sequences
    valid: Sequences
    test: Sequences

    @property
    def vocabulary_size(self) -> int:
        return len(self.tokenizer.token_texts)


def tokenize_corpus(corpus: Corpus, tokenizer: Tokenizer, voices: tuple[str, ...]) -> Dataset:
    splits = (encode_split(tokenizer, corpus, split_name, voices) for split_name in SPLIT_NAMES)
    data = Dataset(corpus, tokenizer, voices, *splits)
    if data.train.token_count < 2 or data.vocabulary_size < 3:
        raise UserError(
            f"This corpus has too few tokens to learn from: {data.train.token_count} for training, "
            f"in a vocabulary of {data.vocabulary_size}. Try characters (`level='char'`)."
        )
    return data


def choose_tokenizer_values(corpus: Corpus, overrides: Mapping[str, Any]) -> dict[str, int]:
    """Return the plan's `min_count` and `subwords`. The planner needs the tokens first."""
    values = {
        # Raw text is benchmark data, whose vocabulary is all of its training words.
        "min_count": 1 if corpus.raw else DataConfig.min_word_count,
        "subwords": int(load_thresholds().subword_count(corpus.count_characters("train"))),
    }
    return {name: overrides.get(name, value) for name, value in values.items()}


def create_tokenizer(level: Level, corpus: Corpus, min_count: int, subwords: int) -> Tokenizer:
    if level == "char":
        return extend_tokenizer(CharacterTokenizer(), corpus)
    if level == "subword":
        return SubwordTokenizer.learn([document.train for document in corpus.documents], subwords)
    if not has_word_spaces(corpus):
        raise UserError(
            "This text has no spaces between its words, so they cannot be told apart. "
            "Train it on characters (`level='char'`)."
        )
    has_paragraphs = corpus.layout.terminator == PARAGRAPH and not corpus.raw
    start_text = PARAGRAPH if has_paragraphs else "\n"
    return extend_tokenizer(WordTokenizer(("<unk>", start_text), corpus.raw, min_count), corpus)


def extend_tokenizer(tokenizer: Tokenizer, corpus: Corpus) -> Tokenizer:
    """Return `tokenizer` with the tokens that `corpus` adds to its vocabulary."""
    if corpus.layout is Layout.LIST and tokenizer.token_texts[START_ID] != "\n":
        raise UserError(
            "This word model has no token for a line's end, so it cannot be fine-tuned on a list. "
            "Train the list from scratch."
        )
    texts = [document.train for document in corpus.documents]
    if not isinstance(tokenizer, WordTokenizer) or tokenizer.min_count == 0:
        texts += [document.valid + document.test for document in corpus.documents]
    if corpus.layout.terminator == END_MARK:
        texts += [END_MARK] * 2  # twice, to reach a word tokenizer's default `min_count`
    return tokenizer.extend_vocabulary(texts)
