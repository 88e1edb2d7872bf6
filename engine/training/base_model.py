"""Selecting the base model and voice that a run fine-tunes: those that predict its text best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, log
from pathlib import Path

import numpy as np

from engine.corpus import Corpus
from engine.errors import UserError
from engine.layout import Layout
from engine.model import Snapshot
from engine.model.baseline import compute_kneser_ney_losses
from engine.model.scoring import compute_span_losses, split_into_windows
from engine.store import find_model, list_starters, load_model, read_card
from engine.tokens import LEVEL_NAMES, CharacterTokenizer, Sequences, encode_texts, get_voice_id
from engine.training.planning.plan import NETWORK_FIELDS
from engine.training.planning.rules import load_thresholds
from engine.training.settings import Settings

_MAX_EXCERPT_COUNT = 16
_MAX_EXCERPT_CHARACTERS = 150
_SAMPLE_CHARACTERS = 1200  # no excerpt is added once the sample has this many
_BOUNDARY_SEARCH_CHARACTERS = 5000  # how far back an excerpt may move to start at a boundary
# Approximate limit on parameter_count * token_count for each candidate in the screening pass.
_SCREENING_WORK_LIMIT = 7e8
_RESCORED_CANDIDATE_COUNT = 3  # candidates that are scored on the whole sample
_MAX_UNKNOWN_FRACTION = 0.3  # of the tokens; above this, a model's loss is not meaningful
_BASELINE_CHARACTERS = 200_000


@dataclass(frozen=True)
class BaseModelChoice:
    path: Path
    snapshot: Snapshot
    voice: str  # whose embedding initializes the new text's; empty for none
    bits_per_character: float  # on a sample of the training text
    loss_ratio: float = 1  # `bits_per_character`, divided by that of an n-gram model of the text


def select_base_model(corpus: Corpus, settings: Settings) -> BaseModelChoice | None:
    """Return the model that a run with `settings` would fine-tune, or None for no model."""
    is_network_fixed = settings.preset or set(NETWORK_FIELDS) & set(settings.values)
    if settings.start_from:
        path = find_model(settings.start_from)
        level = read_card(path).level
        if settings.level not in (None, level):
            raise UserError(
                f"`level` cannot be {settings.level}. {path.stem} is a model of "
                f"{LEVEL_NAMES[level]}, and fine-tuning keeps its tokenizer."
            )
        if is_network_fixed:
            raise UserError(
                f"Fine-tuning keeps the architecture of {path.stem}, so it takes no preset and "
                f"none of {', '.join(NETWORK_FIELDS)}."
            )
        return _select_from_paths(corpus, (path,))
    # The starters were trained on the built-in texts, so the held-out loss would be too low. Raw
    # text is benchmark data, which allows no pretraining.
    if settings.scratch or is_network_fixed or corpus.built_in or corpus.raw:
        return None
    paths = [path for path in list_starters() if settings.level in (None, read_card(path).level)]
    character_count = corpus.count_characters("train")
    if not paths or character_count <= _MAX_EXCERPT_COUNT:
        return None
    choice = _select_from_paths(corpus, tuple(paths))
    return choice if choice.loss_ratio < load_thresholds().max_loss_ratio(character_count) else None


def _select_from_paths(corpus: Corpus, paths: tuple[Path, ...]) -> BaseModelChoice:
    modification_times = tuple(path.stat().st_mtime_ns for path in paths)
    excerpts = _sample_excerpts(corpus)
    choice = _select_best_candidate(paths, modification_times, excerpts, corpus.layout)
    prefix_length = _BASELINE_CHARACTERS // len(corpus.documents) + 1
    baseline_text = "".join(document.train[:prefix_length] for document in corpus.documents)
    return replace(
        choice, loss_ratio=choice.bits_per_character / _measure_ngram_bits(baseline_text)
    )


def _sample_excerpts(corpus: Corpus) -> tuple[str, ...]:
    """Return short excerpts from throughout the training text."""
    texts = [document.train for document in corpus.documents if document.train]
    excerpts = []
    for index in range(_MAX_EXCERPT_COUNT):
        text = texts[index * len(texts) // _MAX_EXCERPT_COUNT]
        offset = int(len(text) * (index * 0.618 % 1))  # the golden ratio spreads offsets evenly
        excerpts.append(_extract_excerpt(text, offset, corpus.layout))
    count = 1 + np.searchsorted(np.cumsum([*map(len, excerpts)]), _SAMPLE_CHARACTERS)
    return tuple(excerpts[:count])


def _extract_excerpt(text: str, offset: int, layout: Layout) -> str:
    """Return the beginning of the paragraph or item of `text` that contains `offset`."""
    search_start = max(0, offset - _BOUNDARY_SEARCH_CHARACTERS)
    terminator_index = text.rfind(layout.terminator, search_start, offset)
    if terminator_index >= 0:
        start = terminator_index + len(layout.terminator)
    else:
        start = offset if search_start else 0
    excerpt = text[start : start + _MAX_EXCERPT_CHARACTERS]
    return "".join(excerpt.partition(layout.terminator)[:2]) if layout.itemized else excerpt


@lru_cache(maxsize=4)  # the app calls this again whenever a setting changes
def _select_best_candidate(
    paths: tuple[Path, ...],
    _modification_times: tuple[int, ...],  # only for the cache key
    excerpts: tuple[str, ...],
    layout: Layout,
) -> BaseModelChoice:
    """Screen every voice of every model on some of `excerpts`, then score the best on all."""
    models = [BaseModelChoice(path, load_model(path).snapshot, "", inf) for path in paths]
    candidates: list[BaseModelChoice] = []
    max_work = 0
    for model in models:
        snapshot = model.snapshot
        sequences = encode_texts(snapshot.tokenizer, excerpts, layout)
        if _has_vocabulary_coverage(sequences):
            candidates += (replace(model, voice=voice) for voice in _list_distinct_voices(snapshot))
            max_work = max(max_work, snapshot.architecture.parameter_count * sequences.token_count)
    if not candidates:
        return models[0]
    if len(candidates) > _RESCORED_CANDIDATE_COUNT:
        stride = 1 + int(max_work / _SCREENING_WORK_LIMIT)
        candidates = _rank_candidates(candidates, excerpts[::stride], layout)
    return _rank_candidates(candidates[:_RESCORED_CANDIDATE_COUNT], excerpts, layout)[0]


def _has_vocabulary_coverage(sequences: Sequences) -> bool:
    """Return False if too many tokens are unknown, or are subwords' byte fallback."""
    # Byte fallback is the only way to get more tokens than characters.
    byte_fallback_ratio = sequences.token_count / max(1, sequences.character_count) - 1
    unknown_fraction = max(sequences.unknown_fraction, byte_fallback_ratio)
    return bool(sequences.token_count) and unknown_fraction <= _MAX_UNKNOWN_FRACTION


def _list_distinct_voices(snapshot: Snapshot) -> tuple[str, ...]:
    """Return the voices, with "" for no voice unless that is a copy of one, as in a starter."""
    embeddings = snapshot.voice_embeddings
    is_default_a_copy = (embeddings[1:] == embeddings[0]).all(axis=1).any()
    return snapshot.voices if is_default_a_copy else ("", *snapshot.voices)


def _rank_candidates(
    candidates: Sequence[BaseModelChoice], excerpts: Sequence[str], layout: Layout
) -> list[BaseModelChoice]:
    """Return `candidates` with their bits per character on `excerpts`, lowest first."""
    scored: list[BaseModelChoice] = []
    for path in dict.fromkeys(candidate.path for candidate in candidates):
        model_candidates = [candidate for candidate in candidates if candidate.path == path]
        snapshot = model_candidates[0].snapshot
        # All voices of one model are scored in one batch.
        voice_ids = [
            get_voice_id(snapshot.voices, candidate.voice) for candidate in model_candidates
        ]
        excerpt_voice_ids = [voice_id for voice_id in voice_ids for _ in excerpts]
        sequences = encode_texts(
            snapshot.tokenizer, [*excerpts] * len(model_candidates), layout, excerpt_voice_ids
        )
        spans = split_into_windows(sequences, sequences.token_count)
        nats = np.bincount(sequences.voice_ids, compute_span_losses(snapshot, sequences, spans))
        bits = nats / log(2) / sum(map(len, excerpts))
        for candidate, voice_id in zip(model_candidates, voice_ids, strict=True):
            scored.append(replace(candidate, bits_per_character=bits.item(voice_id)))
    return sorted(scored, key=lambda candidate: candidate.bits_per_character)


@lru_cache(maxsize=1)
def _measure_ngram_bits(text: str) -> float:
    """Fit a character 5-gram model to 90% of `text`. Return its bits per character on the rest."""
    split_index, tokenizer = len(text) * 9 // 10, CharacterTokenizer().extend_vocabulary([text])
    train = encode_texts(tokenizer, [text[:split_index]], Layout.LINES)
    valid = encode_texts(tokenizer, [text[split_index:]], Layout.LINES)
    losses = compute_kneser_ney_losses(train, valid, len(tokenizer.token_texts), order=5)
    return float(losses.mean()) / log(2)
