"""Character, word and subword tokenizers, with one protocol."""

from engine.tokens.characters import CharacterTokenizer
from engine.tokens.protocol import START_ID, UNKNOWN_ID, IntArray, Level, Tokenizer
from engine.tokens.sequences import (
    Sequences,
    encode_split,
    encode_texts,
    get_boundary_token,
    get_voice_id,
)
from engine.tokens.subwords import SubwordTokenizer
from engine.tokens.words import WordTokenizer

TOKENIZERS: dict[Level, type[Tokenizer]] = {
    "char": CharacterTokenizer,
    "subword": SubwordTokenizer,
    "word": WordTokenizer,
}
LEVEL_NAMES: dict[Level, str] = {"char": "characters", "subword": "subwords", "word": "words"}
