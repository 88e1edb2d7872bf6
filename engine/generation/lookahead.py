"""The lookahead sampler: text that ends as required, by importance sampling.

Each row of a batch samples a trunk: unconstrained text, but with the terminators banned. Where the
requirement allows one of its endings, a branch forks from the trunk, and is decoded as another row
of the batch. Its weight is the probability that the trunk had not ended before, times that of the
ending. Each trunk yields one of its branches, in proportion to their weights.

Branches are selected by the Gumbel-max trick. Decoding only lowers a branch's weight, so one that
falls behind a finished branch of its trunk is dropped early.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from engine.generation.batch import BatchDecoder
from engine.generation.logits_processor import LogitsProcessor
from engine.generation.processors import BannedTokensProcessor
from engine.generation.request import Request
from engine.generation.token_texts import get_token_texts
from engine.model import FloatArray, Snapshot
from engine.tokens import IntArray, Level

# For each step, the token that is forced, or the tokens among which one is sampled.
Ending = tuple[int | IntArray, ...]

# Stop extending a trunk when its log survival probability, counted from its first branch, falls to
# this threshold.
_MIN_LOG_SURVIVAL = log(0.003)
# An estimate for each forced token that is not decoded yet. It only ranks unfinished branches.
_FORCED_TOKEN_LOG_PROBABILITIES: dict[Level, float] = {"char": -1, "subword": -2.5, "word": -3}


class Requirement(Protocol):
    endings: Sequence[Ending]
    terminators: IntArray  # tokens that are banned in a trunk, and that finish a branch
    max_branch_count: int  # at one step, in the entire batch
    pruning_margin: float  # nats below the best finished branch, at which a row is dropped
    likelihood_exponent: float  # a trunk's weight includes its probability to this power

    def score_endings(self, text: str) -> NDArray[np.float64] | None:
        """Return each ending's log weight, 0 or less, after the trunk `text`; None if none fits."""

    def can_extend(self, text: str) -> bool:
        """Return False if no ending can fit after a longer trunk than `text`."""


class Completion(NamedTuple):
    tokens: list[int]  # after the prompt, without a terminator
    log_weight: float
    # With Gumbel noise. The largest values are a weighted sample without replacement.
    perturbed_weight: float


def get_max_candidate_tokens(snapshot: Snapshot, request: Request) -> int:
    """Return the token count at which a candidate is abandoned as unterminated."""
    return max(400, 2 * snapshot.max_item_tokens, 2 * request.constraints.min_length)


def sample_with_lookahead(
    snapshot: Snapshot,
    request: Request,
    requirements: Sequence[Requirement],
    row_count: int,
    rng: np.random.Generator,
    processors: Sequence[LogitsProcessor] = (),
) -> list[Completion]:
    """Continue the prompt to each of `requirements` in turn. Return the best completions first.

    `processors` apply to the trunks, beside those of `request`.
    """
    completions = [Completion([], 0, 0)] * row_count
    for requirement in requirements:
        # An ending without tokens, such as a word model's " ", leaves nothing to force.
        if completions and all(requirement.endings):
            forks = [processor.fork() for processor in processors]
            sampler = _LookaheadSampler(snapshot, request, requirement, completions, rng, forks)
            completions = sampler.run()
    return sorted(completions, key=lambda completion: -completion.perturbed_weight)


@dataclass(slots=True)
class _Trunk:
    prefix: list[int]  # the tokens of earlier requirements, which are forced
    log_weight: float
    tokens: list[int]
    text: str = ""
    pending_bytes: bytes = b""
    # The log probability of sampling no terminator since the first branch; None before that.
    recent_log_survival: float | None = None
    best: Completion | None = None


@dataclass(slots=True)
class _Branch:
    trunk: _Trunk
    row: int
    trunk_length: int
    steps: Ending  # those that remain
    log_weight: float
    noise: float
    tokens: tuple[int, ...] = ()


class _LookaheadSampler:
    """Decodes one requirement. The first rows of the batch are the trunks."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: Request,
        requirement: Requirement,
        prefixes: Sequence[Completion],
        rng: np.random.Generator,
        processors: Sequence[LogitsProcessor],
    ) -> None:
        self._requirement, self._rng = requirement, rng
        self._terminators = frozenset(requirement.terminators.tolist())
        ban = BannedTokensProcessor(requirement.terminators)
        self._decoder = BatchDecoder(snapshot, request, len(prefixes), [ban, *processors])
        self._max_weight = -inf  # the perturbed weight of the best finished branch
        self._decode_token = get_token_texts(snapshot).decode
        self._max_tokens = get_max_candidate_tokens(snapshot, request)
        self._forced_log_probability = _FORCED_TOKEN_LOG_PROBABILITIES[snapshot.tokenizer.level]
        first_steps = [np.atleast_1d(ending[0]) for ending in requirement.endings]
        self._first_tokens = np.concatenate(first_steps)
        self._first_offsets = np.cumsum([0, *map(len, first_steps[:-1])])
        self._remainder_estimates = np.array(
            [self._estimate_log_probability(ending[1:]) for ending in requirement.endings]
        )
        self._trunks = [_Trunk(prefix.tokens, prefix.log_weight, []) for prefix in prefixes]
        self._branches: list[_Branch] = []

    def run(self) -> list[Completion]:
        all_trunks = self._trunks
        while self._trunks or self._branches:
            log_probabilities = self._decoder.compute_log_probabilities()
            self._branches += self._fork_branches(log_probabilities)
            self._extend_branches(log_probabilities)
            rows = self._extend_trunks(log_probabilities)
            tokens = [trunk.tokens[-1] for trunk in self._trunks]
            for branch in self._branches:
                tokens.append(branch.tokens[-1])
                rows.append(branch.row)
                branch.row = len(rows) - 1
            self._decoder.advance(np.array(tokens, int), np.array(rows, int))
        return [trunk.best for trunk in all_trunks if trunk.best]

    def _estimate_log_probability(self, steps: Ending) -> float:
        return self._forced_log_probability * sum(isinstance(step, int) for step in steps)

    def _fork_branches(self, log_probabilities: FloatArray) -> list[_Branch]:
        """Return the most promising pairs of a trunk and an ending that fits after it."""
        rows, biases = [], []
        for row, trunk in enumerate(self._trunks):
            is_past_prefix = len(trunk.tokens) >= len(trunk.prefix)
            if is_past_prefix and (bias := self._requirement.score_endings(trunk.text)) is not None:
                rows.append(row)
                biases.append(bias + trunk.log_weight)
                trunk.recent_log_survival = trunk.recent_log_survival or 0.0
        if not rows:
            return []
        log_weights = np.array(biases)  # [rows, endings]
        noise = self._rng.gumbel(size=log_weights.shape)
        first_values = log_probabilities[np.ix_(self._decoder.row_nodes[rows], self._first_tokens)]
        first_masses = np.logaddexp.reduceat(first_values, self._first_offsets, axis=1)
        priorities = (log_weights + noise + first_masses + self._remainder_estimates).ravel()
        indices = np.argsort(-priorities)[: 2 * self._requirement.max_branch_count]
        branches = []
        for index in indices[priorities[indices] > -inf].tolist():
            row_index, ending_index = divmod(index, log_weights.shape[1])
            trunk, ending = self._trunks[rows[row_index]], self._requirement.endings[ending_index]
            weight, branch_noise = log_weights.item(index), noise.item(index)
            branches.append(
                _Branch(trunk, rows[row_index], len(trunk.tokens), ending, weight, branch_noise)
            )
        return branches

    def _extend_branches(self, log_probabilities: FloatArray) -> None:
        """Decode one step of each branch. Record the finished ones, and retain the best others."""
        unfinished_branches = []
        for branch in self._branches:
            step, branch.steps, trunk = branch.steps[0], branch.steps[1:], branch.trunk
            node = self._decoder.row_nodes.item(branch.row)
            if isinstance(step, int):
                token, log_mass = step, log_probabilities.item(node, step)
            else:
                values = log_probabilities[node, step]
                token = step.item((values + self._rng.gumbel(size=len(step))).argmax())
                log_mass = float(np.logaddexp.reduce(values))
            branch.log_weight += log_mass
            perturbed_weight = branch.log_weight + branch.noise
            min_weight = trunk.best.perturbed_weight if trunk.best else -inf
            if perturbed_weight <= min_weight or not self._decoder.is_allowed(branch.row, token):
                continue
            if token not in self._terminators:
                branch.tokens += (token,)
            if branch.steps and token not in self._terminators:
                unfinished_branches.append(branch)
            else:
                tokens = [*trunk.tokens[: branch.trunk_length], *branch.tokens]
                trunk.best = Completion(tokens, branch.log_weight, perturbed_weight)
                self._max_weight = max(self._max_weight, perturbed_weight)
        unfinished_branches.sort(key=self._get_branch_priority, reverse=True)
        self._branches = [
            branch
            for branch in unfinished_branches[: self._requirement.max_branch_count]
            if branch.log_weight + branch.noise
            > self._max_weight - self._requirement.pruning_margin
        ]

    def _get_branch_priority(self, branch: _Branch) -> float:
        return branch.log_weight + branch.noise + self._estimate_log_probability(branch.steps)

    def _extend_trunks(self, log_probabilities: FloatArray) -> list[int]:
        """Append a token to each trunk. Retain those that can still branch; return their rows."""
        if not self._trunks:
            return []
        tokens = self._decoder.sample_tokens(self._rng.random(len(self._trunks))).tolist()
        nodes = self._decoder.row_nodes[: len(self._trunks)]
        end_values = log_probabilities[np.ix_(nodes, self._requirement.terminators)]
        log_survivals = np.log(np.maximum(1 - np.exp(end_values).sum(axis=1), 1e-9)).tolist()
        rows, exponent = [], self._requirement.likelihood_exponent
        for row, trunk in enumerate(self._trunks):
            if len(trunk.tokens) < len(trunk.prefix):
                tokens[row] = trunk.prefix[len(trunk.tokens)]
            else:
                log_probability = log_probabilities.item(nodes.item(row), tokens[row])
                trunk.log_weight += log_survivals[row] + exponent * log_probability
                if trunk.recent_log_survival is not None:
                    trunk.recent_log_survival += log_survivals[row]
            trunk.tokens.append(tokens[row])
            text, trunk.pending_bytes = self._decode_token(tokens[row], trunk.pending_bytes)
            trunk.text += text
            if (
                len(trunk.tokens) < self._max_tokens
                and (trunk.recent_log_survival or 0) > _MIN_LOG_SURVIVAL
                and trunk.log_weight > self._max_weight - self._requirement.pruning_margin
                and self._requirement.can_extend(trunk.text)
            ):
                rows.append(row)
        self._trunks = [self._trunks[row] for row in rows]
        return rows
