"""Scoring text: the mean negative log-likelihood, with the recurrent state carried along."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil, exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.corpus import Corpus, SplitName
from engine.errors import UserError
from engine.layout import Layout
from engine.model.architecture import FloatArray, gather_contexts
from engine.model.inference import InferenceState
from engine.model.line_count_prior import count_completed_lines
from engine.model.snapshot import Snapshot, VoiceMix
from engine.model.threads import count_cpu_cores, limit_blas_threads
from engine.tokens import (
    START_ID,
    UNKNOWN_ID,
    IntArray,
    Sequences,
    Tokenizer,
    WordTokenizer,
    encode_split,
    encode_texts,
)
from engine.tokens.sequences import split_spans

# A long sequence is scored as a batch of spans. Each span starts with unscored warm-up tokens,
# after which its state matches that of a single pass over the whole sequence.
_WARM_UP_TOKENS = 192
_MIN_SPAN_TOKENS = 1536
_TARGET_SPAN_COUNT = 256
_SAMPLE_WARM_UP_TOKENS = 32
_SAMPLE_SPAN_TOKENS = 96

_MIN_SPANS_PER_THREAD = 8
_MAX_BATCH_SIZE = 192  # spans
_MAX_POINTER_BATCH_SIZE = 48
_MAX_CHUNK_TOKENS = 512  # a chunk is the steps of a batch that one forward call processes
_MAX_CHUNK_LOGITS = 1 << 21
_MIN_POINTER_CHUNK_STEPS = 16  # each chunk may copy the pointer cache


@dataclass(frozen=True)
class Score:
    """`loss` excludes unknown words, which are never generated; `bits_per_character` includes them.

    The field names are stored in model files.
    """

    loss: float  # nats per token
    tokens: int  # token count
    bits_per_character: float | None  # None for a word model of format version 1
    unknown_share: float = 0.0  # the fraction of `tokens` that `loss` excludes

    @property
    def perplexity(self) -> float:
        return compute_perplexity(self.loss)


def compute_perplexity(loss: float) -> float:
    return exp(min(loss, 700))  # a larger exponent would overflow


class ScoringSpans(NamedTuple):
    """Index ranges of `Sequences.ids`. Inputs from `start` up to `score_start` are warm-up."""

    start: IntArray
    score_start: IntArray
    end: IntArray
    voice_ids: IntArray

    @property
    def token_count(self) -> int:
        """The number of scored tokens."""
        return int((self.end - self.score_start).sum())

    def select(self, indices: IntArray) -> ScoringSpans:
        return ScoringSpans(*(column[indices] for column in self))


class Losses(NamedTuple):
    """Negative log-likelihoods in nats, per token or summed per span."""

    total: NDArray[np.float64]  # of all tokens, under the full distribution
    known: NDArray[np.float64]  # of known words, under the distribution without `UNKNOWN_ID`


def should_renormalize_known_words(tokenizer: Tokenizer) -> bool:
    """Return True if `UNKNOWN_ID` is a training target whose probability generation removes."""
    return isinstance(tokenizer, WordTokenizer) and not tokenizer.scores_unknown_token


def condition_on_known(
    losses: NDArray[np.float64], unknown_losses: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return `losses` given that the token is not `UNKNOWN_ID`, whose loss is `unknown_losses`."""
    known_probability = np.maximum(-np.expm1(-unknown_losses), np.exp(-losses))
    return np.asarray(losses + np.log(known_probability))


def find_unknown_words(tokenizer: Tokenizer, sequences: Sequences) -> IntArray:
    """Return the indices in `sequences.ids` of the words that `Score.loss` excludes."""
    if not isinstance(tokenizer, WordTokenizer):
        return np.zeros(0, np.int64)
    indices = np.flatnonzero(sequences.ids == UNKNOWN_ID)
    # With `scores_unknown_token`, a literal "<unk>" counts as known. Only it has a word loss of 0.
    return indices[sequences.unknown_word_losses > 0] if tokenizer.scores_unknown_token else indices


def split_into_windows(sequences: Sequences, window_length: int) -> ScoringSpans:
    """Return spans that cover `sequences` and reset the state every `window_length` tokens."""
    return _split_into_spans(sequences, window_length, warm_up_length=0)


def sample_spans(sequences: Sequences, token_count: int, pointer_window: int = 0) -> ScoringSpans:
    """Return a deterministic sample of about `token_count` tokens.

    It includes the sample for any smaller `token_count`. Spans grow with `pointer_window`, so that
    the pointer has tokens to copy.
    """
    extra_length = pointer_window // 2
    spans = _split_into_spans(
        sequences, _SAMPLE_SPAN_TOKENS + extra_length, _SAMPLE_WARM_UP_TOKENS + extra_length
    )
    order = np.random.default_rng(0).permutation(len(spans.start))
    cumulative_lengths = np.cumsum((spans.end - spans.score_start)[order])
    return spans.select(order[: cumulative_lengths.searchsorted(token_count) + 1])


def _split_into_spans(sequences: Sequences, span_length: int, warm_up_length: int) -> ScoringSpans:
    sequence_indices, offsets = split_spans(sequences.ends - sequences.starts, span_length)
    score_starts = sequences.starts[sequence_indices] + offsets
    return ScoringSpans(
        start=score_starts - np.minimum(offsets, warm_up_length),
        score_start=score_starts,
        end=np.minimum(score_starts + span_length, sequences.ends[sequence_indices]),
        voice_ids=sequences.voice_ids[sequence_indices],
    )


def score_sequences(
    snapshot: Snapshot,
    sequences: Sequences,
    spans: ScoringSpans | None = None,
    voice_embedding: FloatArray | None = None,
) -> Score:
    """Score `spans` of `sequences`, by default all tokens.

    `voice_embedding` overrides the voice of each sequence.
    """
    if spans is None:
        span_length = max(_MIN_SPAN_TOKENS, ceil(sequences.token_count / _TARGET_SPAN_COUNT))
        warm_up_length = _WARM_UP_TOKENS + snapshot.architecture.pointer
        spans = _split_into_spans(sequences, span_length, warm_up_length)
    losses = _SpanScorer(snapshot, sequences, voice_embedding).compute_losses(spans)
    return score_spans(losses, snapshot.tokenizer, sequences, spans)


def score_corpus(
    snapshot: Snapshot,
    corpus: Corpus,
    split_name: SplitName,
    window_length: int | None = None,
    voice_mix: VoiceMix = (),
) -> tuple[Score, float]:
    """Return the score of one `split_name` of `corpus`, and its fraction of unknown tokens.

    Without `voice_mix`, a source is scored in the model's voice of the same name, if there is one.
    """
    if corpus.layout is Layout.ITEMS and snapshot.layout is not Layout.ITEMS:
        raise UserError(
            "This model was not trained on multi-line items. Score them with `score_segments`."
        )
    sequences = encode_split(snapshot.tokenizer, corpus, split_name, snapshot.voices)
    if not sequences.token_count:
        raise UserError(
            f"The {split_name} part of {corpus.name} is empty. Give it a share with `split`."
        )
    spans = split_into_windows(sequences, window_length) if window_length else None
    voice_embedding = snapshot.embed_voices(voice_mix) if voice_mix else None
    return score_sequences(snapshot, sequences, spans, voice_embedding), sequences.unknown_fraction


def score_segments(
    snapshot: Snapshot, segments: Sequence[str], voice_mix: VoiceMix = ()
) -> list[Score]:
    """Score each line or item of `segments` from a zero state, including its terminator."""
    tokenizer, layout = snapshot.tokenizer, snapshot.layout
    terminator = layout.terminator if layout.itemized else tokenizer.token_texts[START_ID]
    texts = [segment + terminator for segment in segments]
    sequences = encode_texts(tokenizer, texts, layout if layout is Layout.ITEMS else Layout.LINES)
    spans = ScoringSpans(sequences.starts, sequences.starts, sequences.ends, sequences.voice_ids)
    scorer = _SpanScorer(snapshot, sequences, snapshot.embed_voices(voice_mix))
    totals = _tally_spans(scorer.compute_losses(spans), tokenizer, sequences, spans).tolist()
    token_counts = (sequences.ends - sequences.starts).tolist()
    return [
        _build_score(span_totals, token_count, len(text))
        for span_totals, token_count, text in zip(totals, token_counts, texts, strict=True)
    ]


def compute_span_losses(
    snapshot: Snapshot, sequences: Sequences, spans: ScoringSpans
) -> NDArray[np.float64]:
    """Return the summed loss of each of `spans`, excluding `sequences.unknown_word_losses`."""
    return _SpanScorer(snapshot, sequences, None).compute_losses(spans).total


def score_spans(
    losses: Losses, tokenizer: Tokenizer, sequences: Sequences, spans: ScoringSpans
) -> Score:
    """Combine `losses`, which has one sum for each of `spans`, into one score."""
    totals = _tally_spans(losses, tokenizer, sequences, spans).sum(axis=0).tolist()
    character_count = spans.token_count / sequences.token_count * sequences.character_count
    return _build_score(totals, spans.token_count, character_count)


def _tally_spans(
    losses: Losses, tokenizer: Tokenizer, sequences: Sequences, spans: ScoringSpans
) -> NDArray[np.float64]:
    """Return [spans, 3]: total loss, loss of the known words, count of unknown words."""
    unknown_indices = find_unknown_words(tokenizer, sequences)
    starts, ends = unknown_indices.searchsorted([spans.score_start, spans.end], "right")
    unknown_word_losses = sequences.sum_unknown_word_losses(spans.score_start, spans.end)
    return np.column_stack([losses.total + unknown_word_losses, losses.known, ends - starts])


def _build_score(totals: Sequence[float], token_count: int, character_count: float) -> Score:
    """Build a score from `totals`, which has the three columns of `_tally_spans`."""
    total_loss, known_loss, unknown_count = totals
    known_count = token_count - unknown_count
    # If every word is unknown, fall back on the total loss.
    loss = known_loss / known_count if known_count > 0 else total_loss / token_count
    bits_per_character = float(total_loss / log(2) / character_count)
    return Score(loss, token_count, bits_per_character, unknown_count / token_count)


class _SpanScorer:
    """Runs the model over spans of `sequences` under teacher forcing, on all CPU cores."""

    def __init__(
        self, snapshot: Snapshot, sequences: Sequences, voice_embedding: FloatArray | None
    ) -> None:
        self._snapshot, self._ids, self._voice_embedding = snapshot, sequences.ids, voice_embedding
        self._is_known = np.ones(len(self._ids), np.bool_)
        self._is_known[find_unknown_words(snapshot.tokenizer, sequences)] = False
        prior = snapshot.line_count_prior
        self._line_counts = count_completed_lines(self._ids, prior.end_token) if prior else None

    def compute_losses(self, spans: ScoringSpans) -> Losses:
        """Return the summed losses of each of `spans`, which are batched by length."""
        order = np.argsort(spans.end - spans.start, kind="stable")
        thread_count = min(count_cpu_cores(), 1 + len(order) // _MIN_SPANS_PER_THREAD)
        has_pointer = self._snapshot.architecture.pointer > 0
        max_batch_size = _MAX_POINTER_BATCH_SIZE if has_pointer else _MAX_BATCH_SIZE
        batch_count = thread_count * ceil(len(order) / (thread_count * max_batch_size))
        batches = map(spans.select, np.array_split(order, batch_count))
        losses = np.empty((2, len(order)))
        with limit_blas_threads(), ThreadPoolExecutor(thread_count) as pool:
            losses[:, order] = np.hstack(list(pool.map(self._score_batch, batches)))
        return Losses(*losses)

    @np.errstate(all="ignore")  # diverged weights give a loss of NaN, without warnings
    def _score_batch(self, spans: ScoringSpans) -> NDArray[np.float64]:
        """Return the two fields of `Losses` as one array: [2, spans]."""
        snapshot, ids, row_count = self._snapshot, self._ids, len(spans.start)
        model, context_length = snapshot.inference_model, snapshot.architecture.context_length
        voice_embedding = self._voice_embedding
        if voice_embedding is None:
            voice_embedding = snapshot.voice_embeddings[spans.voice_ids]
        state = InferenceState(model, voice_embedding, (row_count,))
        step_count = int((spans.end - spans.start).max())
        chunk_length = self._choose_chunk_length(row_count)
        losses = np.zeros((2, row_count))
        for step in range(0, step_count, chunk_length):
            positions = spans.start + np.arange(step, min(step + chunk_length, step_count))[:, None]
            is_scored = (positions >= spans.score_start) & (positions < spans.end)
            positions = np.minimum(positions, spans.end - 1)
            contexts = gather_contexts(ids, positions, spans.start, context_length)
            features, attention = state.forward_sequence(contexts)
            positions, rows = positions[is_scored], is_scored.nonzero()[1]
            if not len(positions):
                continue
            log_probabilities = model.compute_logits(
                features[is_scored],
                attention.select_positions(is_scored) if attention else None,
                0 if self._line_counts is None else self._line_counts[positions],
                targets=ids[positions + 1],
            )
            token_losses = self._gather_target_losses(log_probabilities, positions + 1)
            losses[0] += np.bincount(rows, token_losses.total, row_count)
            losses[1] += np.bincount(rows, token_losses.known, row_count)
        return losses

    def _choose_chunk_length(self, row_count: int) -> int:
        architecture = self._snapshot.architecture
        token_count = min(_MAX_CHUNK_TOKENS, _MAX_CHUNK_LOGITS // architecture.vocabulary)
        min_length = _MIN_POINTER_CHUNK_STEPS if architecture.pointer else 1
        return max(min_length, token_count // row_count)

    def _gather_target_losses(
        self, log_probabilities: FloatArray, target_positions: IntArray
    ) -> Losses:
        targets = self._ids[target_positions]
        total = known = -log_probabilities[np.arange(len(targets)), targets].astype(np.float64)
        if should_renormalize_known_words(self._snapshot.tokenizer):
            known = condition_on_known(total, -log_probabilities[:, UNKNOWN_ID].astype(np.float64))
        return Losses(total, known * self._is_known[target_positions])
