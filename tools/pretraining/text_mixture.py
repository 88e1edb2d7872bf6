"""What the text starter reads: in each epoch a new sample of passages, with new names."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from itertools import count
from pathlib import Path
from random import Random

from engine.layout import Layout
from engine.tokens import Sequences, SubwordTokenizer, Tokenizer
from engine.training.data.dataset import Dataset
from tools.pretraining.documents import Document, list_shards, read_lines, read_shard
from tools.pretraining.encoding import (
    Section,
    build_dataset,
    concatenate_sequences,
    encode_sections,
    split_validation,
)
from tools.pretraining.genres import Formatter, split_passages
from tools.pretraining.people import replace_names
from tools.pretraining.voices import SEPARATORS, VOICES

_SUBWORD_COUNT = 15_800
_TOKENIZER_SHARDS = 4  # at most, of each voice
_TOKENIZER_CHARACTERS = 30_000_000
_OUTSIDE_NAME_RATE = 0.2  # of the new names, those from `people` and not from the voice's own


def learn_tokenizer(directory: Path) -> SubwordTokenizer:
    texts = [
        text
        for voice in VOICES
        for shard in list_shards(directory, voice)[
            : _TOKENIZER_SHARDS if VOICES[voice].english else 1
        ]
        for section in load_sections(voice, shard, seed=0)[0]
        for text in section.texts
    ]
    return SubwordTokenizer.learn(texts, _SUBWORD_COUNT, _TOKENIZER_CHARACTERS)


def load_text_epochs(
    directory: Path, tokenizer: Tokenizer, executor: Executor, first_seed: int
) -> Iterator[Dataset]:
    """Yield a dataset for each epoch. `executor` tokenizes the next while the caller trains."""
    tasks = [(voice, shard) for voice in VOICES for shard in list_shards(directory, voice)]

    def submit_epoch(seed: int) -> Iterator[list[Sequences]]:
        return executor.map(partial(_encode_shard, tokenizer, seed), *zip(*tasks, strict=True))

    pending = submit_epoch(first_seed)
    for seed in count(first_seed + 1):
        train, valid = map(concatenate_sequences, zip(*pending, strict=True))
        pending = submit_epoch(seed)
        yield build_dataset("many kinds of text", Layout.PROSE, tokenizer, (*VOICES,), train, valid)


def load_sections(voice_name: str, shard: Path, seed: int) -> list[list[Section]]:
    """Return the training sections and the validation sections of one shard."""
    voice, rng = VOICES[voice_name], Random(f"{seed} {shard.name}")
    people = _read_name_pool(shard.parent, "people")
    formatter = Formatter(rng, people)
    own_names = people
    if voice.rename_rate and not voice.real_speakers:
        own_names = _read_name_pool(shard.parent, f"{voice_name}-names") or people

    def augment_passage(passage: Document) -> Document:
        replacements = {
            name: rng.choice(people if rng.random() < _OUTSIDE_NAME_RATE else own_names)
            for name in passage.names
            if rng.random() < voice.rename_rate
        }
        text = formatter.vary_quotes(replace_names(passage.text, replacements))
        return Document(text, replace_names(passage.title, replacements))

    def build_sections(passages: Sequence[Document]) -> list[Section]:
        formatted = formatter.format_documents(voice.genre, [*map(augment_passage, passages)])
        return [Section(voice_name, layout, texts) for layout, texts in formatted.items()]

    passages = read_shard(shard)
    if separator := SEPARATORS.get(voice.genre):
        passages = [
            Document(text, names=document.names)
            for document in passages
            for text in split_passages(document.text, separator)
        ]
    train, valid = split_validation(passages)
    sampled = [passage for passage in train if rng.random() < voice.sample_rate]
    return [build_sections(sampled), build_sections(valid)]


def _encode_shard(tokenizer: Tokenizer, seed: int, voice: str, shard: Path) -> list[Sequences]:
    parts = load_sections(voice, shard, seed)
    return [encode_sections(tokenizer, (*VOICES,), sections) for sections in parts]


@cache
def _read_name_pool(directory: Path, dataset: str) -> list[str]:
    """Read the names that are one word, in the Latin script."""
    return [name for name in read_lines(directory, dataset) if name.isalpha() and max(name) <= "ÿ"]
