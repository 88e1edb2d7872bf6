"""Scoring a model during its run and at its end, beside the n-gram baseline."""

import threading
from math import log

import numpy as np

from engine.model import Score, Snapshot, score_sequences
from engine.model.baseline import fit_kneser_ney
from engine.model.scoring import (
    Losses,
    ScoringSpans,
    condition_on_known,
    find_unknown_words,
    sample_spans,
    score_spans,
    should_renormalize_known_words,
    split_into_windows,
)
from engine.store import Baseline, EvaluationPoint
from engine.store.curve import apply_scores
from engine.training.data.dataset import Dataset
from engine.training.planning.plan import Plan


class BaselineFit:
    """Fits the n-gram baseline in a thread, which mostly runs while TensorFlow is loading."""

    def __init__(self, data: Dataset) -> None:
        self.losses: Losses | None = None  # of each validation token, once the thread has ended
        self.thread = threading.Thread(target=self._fit, args=[data], name="baseline", daemon=True)
        self.thread.start()

    def _fit(self, data: Dataset) -> None:
        if data.valid.token_count:
            total, unknown_losses = fit_kneser_ney(data.train, data.valid, data.vocabulary_size)
            renormalize = should_renormalize_known_words(data.tokenizer)
            known = condition_on_known(total, unknown_losses) if renormalize else total.copy()
            # The loss at index n is that of the token at n + 1.
            known[find_unknown_words(data.tokenizer, data.valid) - 1] = 0
            self.losses = Losses(total, known)


class SampleEvaluator:
    """Measures the learning curve on fixed samples of the text, so that points are comparable."""

    def __init__(self, data: Dataset, plan: Plan) -> None:
        self._data = data
        token_count, pointer_window = plan.evaluation.sample_tokens, plan.network.pointer_window
        self.valid_spans = sample_spans(data.valid, token_count, pointer_window)
        self._train_spans = sample_spans(data.train, token_count // 3 + 1, pointer_window)

    def measure_point(self, snapshot: Snapshot, seconds: float, epoch: float) -> EvaluationPoint:
        data, valid_score = self._data, None
        if data.valid.token_count:
            valid_score = score_sequences(snapshot, data.valid, self.valid_spans)
        train_score = score_sequences(snapshot, data.train, self._train_spans)
        point = EvaluationPoint(snapshot.step, seconds, epoch, train_score.loss, None)
        return apply_scores(point, train_score, valid_score)


class Evaluator:
    """Computes a run's final scores. `samples` measures the points of its learning curve."""

    def __init__(self, data: Dataset, plan: Plan, baseline_fit: BaselineFit) -> None:
        self._data, self._baseline_fit = data, baseline_fit
        self.samples = SampleEvaluator(data, plan)
        token_count = 2 * plan.evaluation.sample_tokens
        self._train_spans = sample_spans(data.train, token_count, plan.network.pointer_window)
        self.uniform_loss = log(data.vocabulary_size)

    def score_validation(self, snapshot: Snapshot) -> Score | None:
        return score_sequences(snapshot, self._data.valid) if self._data.valid.token_count else None

    def score_test(self, snapshot: Snapshot) -> Score | None:
        return score_sequences(snapshot, self._data.test) if self._data.test.token_count else None

    def score_training(self, snapshot: Snapshot) -> Score:
        """Score a sample of the training text."""
        return score_sequences(snapshot, self._data.train, self._train_spans)

    def get_baseline(self, wait: bool = False) -> Baseline | None:
        """Return None without validation text, or if the fit is running and `wait` is False."""
        self._baseline_fit.thread.join(None if wait else 0)
        if self._baseline_fit.losses is None:
            return None
        prefix_sums = np.pad(np.cumsum(self._baseline_fit.losses, axis=1), ((0, 0), (1, 0)))
        valid = self._data.valid

        def score_baseline(spans: ScoringSpans) -> Score:
            losses = Losses(*(prefix_sums[:, spans.end] - prefix_sums[:, spans.score_start]))
            return score_spans(losses, self._data.tokenizer, valid, spans)

        sample = score_baseline(self.samples.valid_spans)
        full = score_baseline(split_into_windows(valid, len(valid.ids)))
        return Baseline(sample.loss, full.loss, sample.bits_per_character, full.bits_per_character)
