"""Time to the first step, and memory, as the corpus grows tenfold."""

import tempfile
from pathlib import Path

import numpy as np

from engine.corpus import read_corpus
from tools.benchmarks.processes import run_product


def benchmark_scale(data: Path, rounds: int) -> None:
    paragraphs = read_corpus(["speeches:all"]).text.split("\n\n")
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "large.txt"
        for copies in (1, 10):
            # The words are shuffled, or the copies would be removed as duplicates.
            with path.open("w", encoding="utf-8") as file:
                for words in map(str.split, paragraphs * copies):
                    random.shuffle(words)
                    file.write(" ".join(words) + "\n\n")
            process = run_product("train", path, "--json")
            size = path.stat().st_size / 1e6
            first_step = f"first step after {process.times[0]:.1f} s"
            print(f"{size:.0f} MB: {first_step}, {process.megabytes:.0f} MB")
