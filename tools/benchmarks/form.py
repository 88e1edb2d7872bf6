"""How well models keep the form of their corpora, beside `--plain` and a release.

Run `python -m tools.benchmarks.form MODEL...`, with the models' corpora in the cache. With
`--reading DIRECTORY`, it also writes outputs of this checkout and of the release, shuffled and
unlabelled, and their key. The release opens only models that it trained.
"""

import argparse
import json
import os
import random
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations, islice
from pathlib import Path
from statistics import fmean, median

from engine.corpus import Corpus
from engine.generation import (
    Constraints,
    Request,
    generate_texts,
    get_prosody,
    index_corpus_items,
    infer_line_plans,
    items,
    list_form_options,
)
from engine.generation.stored_form import load_form
from engine.generation.verse.options import parse_scheme
from engine.language.lexicon import Lexicon
from engine.language.tables import load_table
from engine.language.words import get_last_word, normalize_line, split_words
from engine.layout import Layout
from engine.model import Snapshot
from engine.model_corpus import require_cached_corpus
from engine.store import find_model, load_model
from tools.benchmarks.processes import check_out_release, run_product

RELEASE = "f9e472c"
_SCHEME, _SYLLABLES = "ABAB CDCD", 8
_OPTION_TRY_COUNT = 10
_TEXT_TOKENS = 400
_NAME_COUNT_FACTOR = 25  # names are cheap, so more of them are measured


def sample_outputs(snapshot: Snapshot, corpus: Corpus, request: Request, count: int) -> list[str]:
    if not snapshot.layout.itemized:
        texts = generate_texts(snapshot, replace(request, length=_TEXT_TOKENS))
        return ["".join(token.text for token in tokens) for tokens in islice(texts, count)]
    return list(islice(items(snapshot, request, index_corpus_items(corpus)), count))


def describe_words(snapshot: Snapshot, corpus_text: str, texts: Sequence[str]) -> str:
    language = load_form(snapshot).language
    corpus_words = sorted(set(split_words(corpus_text)))
    lexicon = Lexicon(language, load_table(language, "words"), corpus_words)
    words = [word for text in texts for word in split_words(text)]
    count = sum(
        not (lexicon.has_word(word) or lexicon.has_word(word.rstrip("'"))) for word in words
    )
    return f"{count} of {len(words):,} words unlisted"


def describe_lines(snapshot: Snapshot, pieces: Sequence[str]) -> str:
    keys = [[*filter(None, map(normalize_line, piece.split("\n")))] for piece in pieces]
    shares = [len(set(lines)) / len(lines) for lines in keys if lines]
    lengths = sorted(map(len, keys))
    description = (
        f"distinct lines {median(shares):.2f} (least {min(shares):.2f}); "
        f"{median(lengths):g} lines ({lengths[0]} to {lengths[-1]})"
    )
    if "rhyme" not in list_form_options(snapshot):
        return description
    patterns = [infer_line_plans(snapshot, Request(), piece) for piece in pieces]
    plans = [plan for pattern in patterns for plan in pattern if plan.kind == "verse"]
    return (
        f"{description}; {median(plan.syllables for plan in plans):g} syllables; "
        f"{fmean(plan.rhyme > 0 for plan in plans):.0%} of lines rhyme"
    )


def list_pair_results(snapshot: Snapshot, rhymes: Iterable[int], piece: str) -> list[bool]:
    """Return whether each pair of lines of `piece` that shares one of `rhymes` does rhyme."""
    lines = zip(rhymes, piece.split("\n"), strict=False)
    return [
        get_prosody(snapshot).are_rhyming(first_line, second_line)
        for (first, first_line), (second, second_line) in combinations(lines, 2)
        if 0 < first == second
    ]


def count_met_options(snapshot: Snapshot, corpus: Corpus) -> int:
    """Count the pieces that have the scheme and the syllables, and no end word twice."""
    request = Request(seed=1, constraints=Constraints(rhyme=_SCHEME, syllables=(_SYLLABLES,)))
    plans, prosody = parse_scheme(_SCHEME), get_prosody(snapshot)
    expected_counts = [_SYLLABLES * plan.is_in_stanza for plan in plans]
    met_count = 0
    for piece in sample_outputs(snapshot, corpus, request, _OPTION_TRY_COUNT):
        lines = piece.split("\n")
        end_words = [*filter(None, map(get_last_word, lines))]
        met_count += (
            [*map(prosody.count_syllables, lines)] == expected_counts
            and all(list_pair_results(snapshot, (plan.rhyme for plan in plans), piece))
            and len(set(end_words)) == len(end_words)
        )
    return met_count


def run_generate(
    path: Path, *options: object, checkout: str | None = None
) -> tuple[list[str], list[float]]:
    """Run the command with the user's cache. Return its lines, and when each came."""
    variables = {"TEXTGEN_HOME": os.environ.get("TEXTGEN_HOME", "")}
    process = run_product("generate", path, *options, checkout=checkout, variables=variables)
    return process.lines, process.times


def write_reading(path: Path, new_texts: Sequence[str], directory: Path) -> None:
    """Write `new_texts` and as many of the release in random order, and the key to them."""
    with check_out_release(RELEASE) as checkout:
        lines, _ = run_generate(path, "--count", len(new_texts), "--json", checkout=checkout)
    entries = [(RELEASE, json.loads(line)["text"]) for line in lines]
    entries += [("new", text) for text in new_texts]
    random.SystemRandom().shuffle(entries)
    directory.mkdir(parents=True, exist_ok=True)
    numbered_entries = list(enumerate(entries, 1))
    texts = (f"## {number}\n{text}\n" for number, (_, text) in numbered_entries)
    (directory / f"{path.stem}.txt").write_text("".join(texts), "utf-8")
    key = {number: source for number, (source, _) in numbered_entries}
    (directory / f"{path.stem}.key.json").write_text(json.dumps(key))


def benchmark_model(path: Path, count: int, seed: int, reading_directory: Path | None) -> None:
    model = load_model(path)
    snapshot, corpus = model.snapshot, require_cached_corpus(path.stem, model.card)
    form, corpus_text = (
        load_form(snapshot),
        "".join(document.train for document in corpus.documents),
    )
    print(path.stem)
    if snapshot.layout is Layout.ITEMS:
        print(f"  corpus: {describe_lines(snapshot, corpus.layout.split_segments(corpus_text))}")
    for name in ("plain", "form"):
        request, start_time = Request(seed=seed, plain=name == "plain"), time.process_time()
        text_count = count * (_NAME_COUNT_FACTOR if form.likeness else 1)
        texts = sample_outputs(snapshot, corpus, request, text_count)
        figures = [f"{(time.process_time() - start_time) / len(texts):.3g} s of CPU each"]
        if form.language:
            figures.append(describe_words(snapshot, corpus_text, texts))
        if snapshot.layout is Layout.ITEMS:
            figures.append(describe_lines(snapshot, texts))
        if form.verse and len(form.verse.patterns) == 1:
            rhymes = [plan.rhyme for plan in form.verse.patterns[0]]
            results = [item for text in texts for item in list_pair_results(snapshot, rhymes, text)]
            figures.append(f"{sum(results)} of {len(results)} pairs of the scheme rhyme")
        if form.likeness:
            unlike_count = sum(not form.likeness.is_like_list(text) for text in texts)
            figures.append(f"{unlike_count} of {len(texts)} names unlike the list")
        print(f"  {name}: {'; '.join(figures)}")
    if "rhyme" in list_form_options(snapshot):
        met_count = count_met_options(snapshot, corpus)
        print(f"  {_SCHEME} with {_SYLLABLES} syllables: {met_count} of {_OPTION_TRY_COUNT} met")
        _, times = run_generate(path, "--count", 1, "--seed", 1)
        print(
            f"  the command's first line after {times[0]:.1f} s, its last after {times[-1]:.1f} s"
        )
    if reading_directory:
        write_reading(path, texts[:count], reading_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--reading", type=Path, metavar="DIRECTORY")
    arguments = parser.parse_args()
    for reference in arguments.models:
        benchmark_model(
            find_model(reference).resolve(), arguments.count, arguments.seed, arguments.reading
        )


if __name__ == "__main__":
    main()
