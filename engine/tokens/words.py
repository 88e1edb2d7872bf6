"""The word-level tokenizer: lower-cased words and punctuation, in alphabetical order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from math import log
from typing import ClassVar, Self

import numpy as np
import regex

from engine.layout import END_MARK
from engine.sanitize import strip_control_characters
from engine.tokens import prose
from engine.tokens.protocol import (
    UNKNOWN_ID,
    EncodedPrompt,
    IntArray,
    Level,
    get_id_dtype,
    split_into_chunks,
)

MAX_VOCABULARY_SIZE = 60_000
_ALPHABET_SIZE_PRIOR = 256  # spreads the smoothing mass over unseen letters
_UNIGRAM_PSEUDOCOUNT = 8  # the weight of the unigram model in the bigram estimate
_RAW_TOKEN = regex.compile(rf"[^\s{END_MARK}]+|[\n{END_MARK}]")
_SENTENCE_START_CONTEXT = prose.SENTENCE_ENDS | prose.OPENERS | {"\n", prose.PARAGRAPH, "”"}


@dataclass(frozen=True)
class WordTokenizer:
    level: ClassVar[Level] = "word"
    repeat_length: ClassVar[int] = 2

    # The most frequent mid-sentence form of each word: "I", "Darcy", "the".
    words: tuple[str, ...] = ("<unk>", "\n")
    raw: bool = False  # split on white space alone, and keep the case
    min_count: int = 2  # rarer words stay unknown

    @cached_property
    def token_texts(self) -> Sequence[str]:
        return [strip_control_characters(word) for word in self.words]

    @cached_property
    def _id_by_token(self) -> dict[str, int]:
        return {self._normalize(word): index for index, word in enumerate(self.words)}

    @property
    def scores_unknown_token(self) -> bool:
        """Whether "<unk>" counts as a word, as in the published protocol for Penn Treebank.

        A raw vocabulary with every training word has no other use for that token.
        """
        return self.raw and self.min_count <= 1

    def has_word(self, word: str) -> bool:
        return self._normalize(word) in self._id_by_token

    def _normalize(self, word: str) -> str:
        return word if self.raw else prose.normalize_token(word)

    def _split_surface_forms(self, text: str) -> Iterator[list[str]]:
        for chunk in split_into_chunks(text, 1 << 20):
            if self.raw:
                yield _RAW_TOKEN.findall(chunk)
            else:
                yield prose.TOKEN.findall(prose.convert_to_curly_quotes(chunk))

    def encode(self, text: str) -> IntArray:
        return self.encode_with_unknown(text)[0]

    def encode_with_unknown(self, text: str) -> tuple[IntArray, list[str]]:
        """Return the ids, and the word behind each `UNKNOWN_ID` among them."""
        dtype = get_id_dtype(len(self.words))
        encoded = [np.zeros(0, dtype)]
        unknown_words: list[str] = []
        for surface_forms in self._split_surface_forms(text):
            ids = {
                word: self._id_by_token.get(self._normalize(word), UNKNOWN_ID)
                for word in set(surface_forms)
            }
            encoded.append(
                np.fromiter(map(ids.__getitem__, surface_forms), dtype, len(surface_forms))
            )
            unknown_words += compress(surface_forms, (encoded[-1] == UNKNOWN_ID).tolist())
        return np.concatenate(encoded), unknown_words

    def compute_unknown_word_loss(self, word: str) -> float:
        """Return the negative log probability of the characters of `word`, or 0 if it is known.

        Predicting "<unk>" does not identify a word, so bits per character also count this loss. It
        comes from a character bigram model of the vocabulary, interpolated with a unigram model. A
        literal "<unk>" in benchmark data adds nothing, as in the published protocol.
        """
        if self.has_word(word):
            return 0.0
        bigram_counts, letter_counts = self._character_ngram_counts
        total, loss = letter_counts.total() + 1, 0.0
        for previous, letter in pairwise(f" {self._normalize(word)} "):
            unigram_probability = (letter_counts[letter] + 1 / _ALPHABET_SIZE_PRIOR) / total
            loss -= log(
                (bigram_counts[previous, letter] + _UNIGRAM_PSEUDOCOUNT * unigram_probability)
                / (letter_counts[previous] + _UNIGRAM_PSEUDOCOUNT)
            )
        return loss

    @cached_property
    def _character_ngram_counts(self) -> tuple[Counter[tuple[str, str]], Counter[str]]:
        all_words = " ".join(["", *self._id_by_token, ""])
        return Counter(pairwise(all_words)), Counter(all_words[1:])

    def encode_with_text(self, text: str) -> list[tuple[int, str]]:
        pattern = _RAW_TOKEN if self.raw else prose.TOKEN
        matches = list(pattern.finditer(text if self.raw else prose.convert_to_curly_quotes(text)))
        boundaries = [0, *(match.end() for match in matches[:-1]), len(text)]
        return [
            (
                self._id_by_token.get(self._normalize(match[0]), UNKNOWN_ID),
                text[boundaries[index] : boundaries[index + 1]],
            )
            for index, match in enumerate(matches)
        ]

    def encode_prompt(self, prompt: str) -> EncodedPrompt:
        detokenizer = prose.Detokenizer()
        for surface_forms in self._split_surface_forms(prompt[-200:]):
            for word in surface_forms:
                detokenizer.add(self._normalize(word))
        follows_space = not prompt or prompt[-1].isspace()

        def decode_token(token: int) -> str:
            nonlocal follows_space
            word = self.token_texts[token]
            text = (word if word == "\n" else " " + word) if self.raw else detokenizer.add(word)
            text, follows_space = text.removeprefix(" ") if follows_space else text, word.isspace()
            return text

        return EncodedPrompt(self.encode(prompt), decode_token)

    def extend_vocabulary(self, texts: Sequence[str]) -> Self:
        form_counts: Counter[str] = Counter()
        sentence_start_counts: Counter[str] = Counter()
        for text in texts:
            for surface_forms in self._split_surface_forms(text):
                form_counts.update(surface_forms)
                sentence_start_counts.update(
                    compress(
                        surface_forms[1:], map(_SENTENCE_START_CONTEXT.__contains__, surface_forms)
                    )
                )

        counts: Counter[str] = Counter()
        forms: dict[str, str] = {}
        # The most frequent mid-sentence form sorts last, so it overwrites the others in `forms`.
        # An occurrence at a sentence's start has a weight of 0.01, and only breaks ties.
        for form in sorted(
            form_counts, key=lambda form: form_counts[form] - 0.99 * sentence_start_counts[form]
        ):
            token = self._normalize(form)
            if token not in self._id_by_token:
                counts[token] += form_counts[form]
                forms[token] = form if form[0].isalpha() else token
        ranked = counts.most_common(max(0, MAX_VOCABULARY_SIZE - len(self.words)))
        # Sort alphabetically: frequency ties are in order of first use, which would leak the text.
        new_words = sorted(forms[token] for token, count in ranked if count >= self.min_count)
        return replace(self, words=(*self.words, *new_words))
