"""The subword tokenizer: SentencePiece BPE with byte fallback, which makes it lossless."""

import codecs
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, compress, count
from typing import Any, ClassVar, Self

import numpy as np

from engine.layout import END_MARK
from engine.sanitize import strip_control_characters
from engine.tokens.protocol import (
    START_ID,
    EncodedPrompt,
    IntArray,
    Level,
    get_id_dtype,
    split_into_chunks,
)

_SPACE_MARK = "▁"  # SentencePiece's symbol for a space
_BYTE_ENCODED_MARK = re.compile(f"([{_SPACE_MARK}{END_MARK}])")
_TRAINING_SAMPLE_LENGTH = 1_500_000  # characters; a larger sample gives the same pieces
_FIRST_BYTE_ID = START_ID + 1  # the 256 byte tokens follow the line feed


@dataclass(frozen=True)
class SubwordTokenizer:
    level: ClassVar[Level] = "subword"
    repeat_length: ClassVar[int] = 3

    pieces: bytes  # a SentencePiece model

    @classmethod
    def learn(
        cls, texts: Sequence[str], merge_count: int, sample_length: int = _TRAINING_SAMPLE_LENGTH
    ) -> Self:
        """Learn up to `merge_count` merges from about `sample_length` characters of `texts`."""
        passages = [passage for text in texts for passage in split_into_chunks(text, 500)]
        stride = 1 + sum(map(len, texts)) // sample_length
        sample = "\n".join(passages[::stride]).replace(END_MARK, "\n")
        tokenizer = cls._train_model(sample, _FIRST_BYTE_ID + 256 + len(set(sample)) + merge_count)
        # Pieces are ordered by frequency. One that occurs only once could leak a private word, so
        # the vocabulary is truncated there.
        merged_pieces = [
            piece for piece in tokenizer.token_texts[_FIRST_BYTE_ID + 256 :] if len(piece) > 1
        ]
        occurs_once = (sample.find(piece, sample.find(piece) + 1) < 0 for piece in merged_pieces)
        if (first_singleton := next(compress(count(), occurs_once), None)) is not None:
            return cls._train_model(
                sample, len(tokenizer.token_texts) - len(merged_pieces[first_singleton:])
            )
        return tokenizer

    @classmethod
    def _train_model(cls, sample: str, vocabulary_size: int) -> Self:
        import sentencepiece

        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sample.split("\n")),
            model_writer=model,
            model_type="bpe",
            vocab_size=vocabulary_size,
            hard_vocab_limit=False,
            character_coverage=0.9999,
            byte_fallback=True,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            allow_whitespace_only_pieces=True,
            user_defined_symbols=["\n"],
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @cached_property
    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=self.pieces)

    @cached_property
    def _token_bytes(self) -> list[bytes]:
        pieces = self._processor.id_to_piece(list(range(self._processor.vocab_size())))
        token_bytes = [piece.replace(_SPACE_MARK, " ").encode() for piece in pieces]
        token_bytes[_FIRST_BYTE_ID : _FIRST_BYTE_ID + 256] = [
            bytes([value]) for value in range(256)
        ]
        return token_bytes

    @cached_property
    def token_texts(self) -> Sequence[str]:
        return [
            strip_control_characters(piece.decode(errors="backslashreplace"))
            for piece in self._token_bytes
        ]

    def encode(self, text: str) -> IntArray:
        dtype = get_id_dtype(len(self._token_bytes))
        encoded = [
            np.array(self._encode_chunk(chunk), dtype) for chunk in split_into_chunks(text, 1 << 16)
        ]
        return np.concatenate([np.zeros(0, dtype), *encoded])

    def _encode_chunk(self, text: str) -> list[int]:
        # Encode these marks as bytes: a literal space mark would decode as a space, and the end
        # mark must be a separate token.
        first, *rest = _BYTE_ENCODED_MARK.split(text)
        ids: list[int] = self._processor.encode(first.encode(errors="replace"))
        for mark, following_text in batched(rest, 2, strict=True):
            ids += [_FIRST_BYTE_ID + value for value in mark.encode()]
            ids += self._processor.encode(following_text.encode(errors="replace"))
        return ids

    def encode_with_text(self, text: str) -> list[tuple[int, str]]:
        decode = _make_utf8_decoder()
        return [(token, decode(self._token_bytes[token])) for token in self.encode(text).tolist()]

    def encode_prompt(self, prompt: str) -> EncodedPrompt:
        # A space is part of the following piece. A trailing space is therefore not encoded, and the
        # first generated piece must start with one.
        has_pending_space = prompt.endswith(" ")
        allowed_first_ids = (
            np.flatnonzero([piece[:1] == b" " for piece in self._token_bytes])
            if has_pending_space
            else None
        )
        decode = _make_utf8_decoder()

        def decode_token(token: int) -> str:
            nonlocal has_pending_space
            piece, has_pending_space = self._token_bytes[token][has_pending_space:], False
            return strip_control_characters(decode(piece).replace(END_MARK, "\n\n"))

        return EncodedPrompt(self.encode(prompt.removesuffix(" ")), decode_token, allowed_first_ids)

    def extend_vocabulary(self, texts: Sequence[str]) -> Self:
        return self


def _make_utf8_decoder() -> Callable[[bytes], str]:
    return codecs.getincrementaldecoder("utf-8")("ignore").decode
