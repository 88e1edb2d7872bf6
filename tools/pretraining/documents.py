"""The gathered text on disk: compressed JSON Lines, in shards that one process can tokenize."""

import bz2
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from engine.errors import UserError

_SHARD_CHARACTERS = 3_000_000


class Document(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    title: str = ""
    names: tuple[str, ...] = ()  # words of `text` that training may replace with other names


def write_shards(directory: Path, dataset: str, documents: Sequence[Document]) -> None:
    shard_count = 1 + sum(len(document.text) for document in documents) // _SHARD_CHARACTERS
    for index in range(shard_count):
        content = msgspec.json.Encoder().encode_lines(documents[index::shard_count])
        (directory / f"{dataset}.{index:03}.jsonl.bz2").write_bytes(bz2.compress(content))


def list_shards(directory: Path, dataset: str) -> list[Path]:
    if paths := sorted(directory.glob(f"{dataset}.*.jsonl.bz2")):
        return paths
    raise UserError(f"{directory} has no shard of {dataset!r}. Run the gather command first.")


def read_shard(path: Path) -> list[Document]:
    return msgspec.json.Decoder(Document).decode_lines(bz2.decompress(path.read_bytes()))


def write_lines(directory: Path, dataset: str, lines: Iterable[str]) -> None:
    write_shards(directory, dataset, [Document(line) for line in sorted(set(lines))])


def read_lines(directory: Path, dataset: str) -> list[str]:
    shards = list_shards(directory, dataset)
    return [document.text for path in shards for document in read_shard(path)]
