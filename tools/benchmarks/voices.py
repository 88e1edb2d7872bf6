"""Whether each voice of a model writes like its source, as judged by an n-gram model.

python -m tools.benchmarks.voices MODEL SOURCE...
"""

import re
import sys
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from math import log

from engine.corpus import load_corpus
from engine.generation import Request, Sampling, stream
from engine.model import Snapshot
from engine.store import find_model, load_model

SAMPLES, WORDS = 100, 200


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def fit_bigram_scorer(words: list[str], all_counts: Counter[str]) -> Callable[[list[str]], float]:
    """Return a text's log-probability function: bigrams, smoothed by unigrams of all sources."""
    unigrams, bigrams, total = Counter(words), Counter(pairwise(words)), all_counts.total()

    def compute_probability(before: str, word: str) -> float:
        unigram = 0.9 * unigrams[word] / len(words) + 0.1 * (all_counts[word] + 1) / total
        return (bigrams[before, word] + 200 * unigram) / (unigrams[before] + 200)

    return lambda text: sum(log(compute_probability(*pair)) for pair in pairwise(text))


def sample_words(snapshot: Snapshot, voice: str, seed: int) -> list[str]:
    text = ""
    for piece in stream(snapshot, Request("", Sampling(1), ((voice, 1),), seed, length=None)):
        text += piece.text
        if text.count(" ") > WORDS:
            return split_words(text)[:WORDS]
    raise AssertionError("an endless stream ended")


def main(model: str, *sources: str) -> None:
    snapshot, corpus = load_model(find_model(model)).snapshot, load_corpus(sources)
    texts = {
        name: split_words(" ".join(text.train for text in corpus.documents if text.voice == number))
        for number, name in enumerate(corpus.voices, 1)
    }
    all_counts = Counter(word for words in texts.values() for word in words)
    scorers = {name: fit_bigram_scorer(words, all_counts) for name, words in texts.items()}
    for voice in corpus.voices:
        samples = [sample_words(snapshot, voice, seed) for seed in range(SAMPLES)]
        counts = Counter(max(scorers, key=lambda name: scorers[name](words)) for words in samples)
        print(f"{voice}: {counts[voice]} of {SAMPLES}")


if __name__ == "__main__":
    main(*sys.argv[1:])
