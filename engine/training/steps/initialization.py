"""The weights that a run starts from."""

from math import log, log1p

import numpy as np

from engine.model import Architecture, FloatArray, Snapshot, Weights
from engine.tokens import START_ID, Sequences, get_voice_id
from engine.training.data.noise import count_tokens

# Differences from the line feed's output bias, in nats.
_UNTRAINED_BIAS_GAP = 7  # a token whose bias is this much lower was never a target
_END_MARK_BIAS_GAP = 2.5
_RNG_STREAM = 3  # independent of the generators that `Batches` derives from the same seed
_PRIOR_CHARACTERS = 50  # the pseudo-count of the base model's character distribution


def initialize_weights(
    architecture: Architecture, sequences: Sequences, uniform_range: float, seed: int
) -> Weights:
    """Sample weights uniformly within `uniform_range`, or if that is 0, within a range for each."""
    rng = np.random.default_rng([seed, _RNG_STREAM])

    def sample_uniform(limit: float, shape: tuple[int, ...]) -> FloatArray:
        return (rng.random(shape, np.float32) * 2 - 1) * np.float32(limit)

    limits = {"embedding": 0.035 if architecture.tied else 1.0, "ngrams": 0.0, "voices": 0.0}
    weights = {
        name: sample_uniform(uniform_range or limits.get(name, architecture.hidden**-0.5), shape)
        for name, shape in architecture.weight_shapes.items()
    }
    if architecture.pointer:
        # With equal query and key projections, similar contexts match from the first step.
        key_size = architecture.key_size
        weights["pointer"][key_size : 2 * key_size] = weights["pointer"][:key_size]
        # Output -2 is the score of the sentinel, which stands for the softmax in the mixture
        # (Merity and others, 2016). It starts with most of the probability.
        weights["pointer_bias"][-2] = log(architecture.pointer) + 2
    if not uniform_range:  # start from the unigram distribution
        counts = count_tokens(sequences, architecture.vocabulary) + 0.5
        weights["output_bias"][:] = np.log(counts / counts.sum())
    return weights


def expand_weights(
    base: Snapshot, voice: str, initial_weights: Weights, sequences: Sequences
) -> Weights:
    """Return the weights of `base`, with rows of `initial_weights` for new tokens and voices.

    The new voices, and id 0 for no voice, start as copies of the embedding of `voice`.
    """
    weights = {name: weight.copy() for name, weight in initial_weights.items()}
    for name, weight in base.weights.items():
        weights[name][: len(weight)] = weight
    bias, boundary_id = weights["output_bias"], int(sequences.ids[0])
    is_new = boundary_id >= base.architecture.vocabulary
    if is_new or bias[boundary_id] < bias[START_ID] - _UNTRAINED_BIAS_GAP:
        # An untrained end mark starts as a less probable copy of the line feed.
        for name in {"embedding", base.architecture.head_weight_names[-1]}:
            weights[name][boundary_id] = weights[name][START_ID]
        bias[boundary_id] = bias[START_ID] - _END_MARK_BIAS_GAP
    if base.tokenizer.level == "char":
        # Under a Dirichlet prior, a character that the text never uses becomes less probable as the
        # text grows. A short fine-tune could not learn that, and would put spaces in names.
        is_unused = count_tokens(sequences, len(bias)) == 0
        bias[is_unused] -= log1p(sequences.token_count / _PRIOR_CHARACTERS)
    if "voices" in weights:
        new_rows = [0, *range(len(base.voice_embeddings), len(weights["voices"]))]
        weights["voices"][new_rows] = base.voice_embeddings[get_voice_id(base.voices, voice)]
    return weights
