"""Batches for truncated backpropagation through time: each row continues the previous batch's row.

Each epoch splits the documents into shuffled segments, and each segment into windows of
`sequence_length` tokens. A window is one row of one batch.

A batch depends only on the random seed and the step, so a run can resume exactly.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from engine.model import Architecture
from engine.model.architecture import gather_contexts, hash_ngrams
from engine.tokens import IntArray, Sequences
from engine.tokens.sequences import split_spans
from engine.training.data.noise import Arrays, DropoutNoise, NegativeSampler
from engine.training.planning.plan import BatchConfig, Plan

_SEGMENT_TOKENS = 2048  # consecutive tokens in a row, before it moves elsewhere in the corpus
_VOICE_DROPOUT = 0.12  # the fraction of segments that are trained without their voice embedding
_MAX_OVERSAMPLING = 4.0  # how often one epoch may repeat the segments of a voice with little text
_EPOCH_RNG_STREAM, _STEP_RNG_STREAM = 0, 1  # independent generators from one random seed


class Batch(NamedTuple):
    """`rows` holds the arrays with a batch axis, and `shared` those without one.

    tokens, targets [batch, sequence]: token ids
    weights [batch, sequence]: each target's weight in the loss; 0 on padding, and they sum to 1
    voice [batch]: voice ids
    carry [batch]: 1 where a row continues from the previous batch's state, and 0 to reset it
    pointer_targets [batch, sequence], with a pointer: `targets` as floats, and 0 on padding
    """

    rows: Arrays
    shared: Arrays
    token_count: int  # without padding


def count_steps_per_epoch(sequences: Sequences, config: BatchConfig) -> int:
    window_counts = -((sequences.starts - sequences.ends) // config.sequence_length)  # rounded up
    return ceil(int(window_counts.sum()) / config.size)


class Batches:
    def __init__(
        self, sequences: Sequences, architecture: Architecture, plan: Plan, seed: int
    ) -> None:
        self._sequences = sequences
        self._architecture = architecture
        self._plan = plan
        self._seed = seed
        self._noise = DropoutNoise(architecture, plan.step_config)
        self._negative_sampler = (
            NegativeSampler(sequences, architecture.vocabulary, plan.batch.negative_sample_count)
            if plan.batch.uses_sampled_softmax(architecture.vocabulary)
            else None
        )
        self.steps_per_epoch = count_steps_per_epoch(sequences, plan.batch)
        self._cached_epoch = -1

    def get_batch(self, step: int) -> Batch:
        architecture, ids = self._architecture, self._sequences.ids
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._cached_epoch:
            self._cached_epoch, self._windows = epoch, self._build_windows(epoch)
        start, segment_end, segment_start, voice, carry = self._windows[:, :, index, None]
        positions = start + np.arange(self._plan.batch.sequence_length)
        mask = positions < segment_end  # False on padding
        positions = np.minimum(positions, segment_end - 1)
        context = gather_contexts(ids, positions, segment_start, architecture.context_length)
        token_count = int(np.count_nonzero(mask))
        rows: Arrays = {
            "tokens": context[0],
            "targets": ids[positions + 1].astype(np.int32),
            "weights": mask * np.float32(1 / token_count),
            "voice": voice[:, 0],
            "carry": carry[:, 0].astype(np.float32),
        }
        if architecture.pointer:  # as floats, since TensorFlow compares integers on the host
            rows["pointer_targets"] = (rows["targets"] * mask).astype(np.float32)
        rng = np.random.default_rng([self._seed, _STEP_RNG_STREAM, step])
        if architecture.ngram_buckets:
            rows["ngrams"] = self._build_ngram_ids(context, rng)
        shared = self._noise.sample_offsets(rng)
        if self._plan.regularization.token_dropout:  # drops every occurrence of a token id
            noise_by_id = rng.integers(-128, 128, (architecture.vocabulary, 1), np.int8)
            rows["token_noise"] = noise_by_id[context[0]]
        if sampler := self._negative_sampler:
            shared |= sampler.sample(rng)
            rows["target_log_probabilities"] = sampler.log_probabilities[rows["targets"]]
        return Batch(rows, shared, token_count)

    def _build_ngram_ids(self, context: IntArray, rng: np.random.Generator) -> IntArray:
        """Hash the n-grams of `context`, and apply n-gram dropout.

        An unseen n-gram hashes to an arbitrary bucket, so dropout substitutes a random bucket.
        """
        bucket_count = self._architecture.ngram_buckets
        ngram_ids = np.stack(hash_ngrams(list(context), bucket_count), axis=-1)
        if rate := self._plan.data.ngram_dropout:
            # If an n-gram is unseen, so is every longer one. Only the longest has the full rate.
            rates = np.linspace(0, rate, ngram_ids.shape[-1] + 1)[1:] ** 2 / rate
            is_dropped = rng.random((*ngram_ids.shape[:-1], 1), np.float32) < rates
            ngram_ids[is_dropped] = rng.integers(bucket_count, size=np.count_nonzero(is_dropped))
        return ngram_ids

    def _sample_segments(self, epoch: int) -> tuple[IntArray, IntArray, IntArray]:
        """Return the starts, ends and voice ids of the shuffled segments of `epoch`."""
        sequences, sequence_length = self._sequences, self._plan.batch.sequence_length
        rng = np.random.default_rng([self._seed, _EPOCH_RNG_STREAM, epoch])

        # Long sequences are split at a different offset in each epoch.
        segment_length = sequence_length * max(1, _SEGMENT_TOKENS // sequence_length)
        lengths = sequences.ends - sequences.starts
        shifts = rng.integers(segment_length, size=len(lengths)) * (lengths > 8 * sequence_length)
        indices, offsets = split_spans(lengths + shifts, segment_length)
        unclipped_starts = sequences.starts[indices] + offsets - shifts[indices]
        starts = np.maximum(unclipped_starts, sequences.starts[indices])
        ends = np.minimum(unclipped_starts + segment_length, sequences.ends[indices])
        voice_ids = sequences.voice_ids[indices]

        order = rng.permutation(_oversample_voices(voice_ids, ends - starts, rng))
        has_voice = rng.random(len(order)) >= _VOICE_DROPOUT
        return starts[order], ends[order], voice_ids[order] * has_voice

    def _build_windows(self, epoch: int) -> IntArray:
        """Split the segments of `epoch` into windows, each of which is one row of one batch.

        Return [5, batch, steps]: a window's start, its segment's end and start, voice and carry.
        """
        starts, ends, voice_ids = self._sample_segments(epoch)
        config = self._plan.batch
        window_count = config.size * self.steps_per_epoch
        # In int32 and one column at a time, because a large corpus has millions of windows.
        spans = split_spans(ends - starts, config.sequence_length)
        indices, offsets = (np.resize(column.astype(np.int32), window_count) for column in spans)
        del spans
        windows = np.empty((5, window_count), np.int32)
        for row, column in enumerate((starts, ends, starts, voice_ids)):
            windows[row] = column.astype(np.int32)[indices]
        windows[0] += offsets
        windows[-1] = offsets > 0  # carry: every window but the first of its segment
        windows[-1, :: self.steps_per_epoch] = 0  # no state is carried from the previous epoch
        return windows.reshape(-1, config.size, self.steps_per_epoch)


def _oversample_voices(
    voice_ids: IntArray, lengths: IntArray, rng: np.random.Generator
) -> IntArray:
    """Return segment indices, repeated so that a voice's share is proportional to its size^0.5."""
    voice_sizes = np.bincount(voice_ids, lengths)
    repeats = np.minimum(np.sqrt(voice_sizes.max() / voice_sizes[voice_ids]), _MAX_OVERSAMPLING)
    return np.repeat(np.arange(len(voice_ids)), (repeats + rng.random(len(voice_ids))).astype(int))
