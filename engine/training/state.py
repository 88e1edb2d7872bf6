"""The mutable state of a run, apart from the training step's variables."""

from dataclasses import replace
from typing import Any

import msgspec

from engine.errors import UserError
from engine.model import FloatArray, Score, Snapshot
from engine.store import Baseline, Checkpoint, EvaluationPoint, Model, SampleSet, Status
from engine.training.data.batches import count_steps_per_epoch
from engine.training.data.dataset import Dataset
from engine.training.planning.plan import Plan
from engine.training.schedule import Counters, StopReason, count_due_evaluations

# Factors on the learning rate.
_RESTART_RATE_FACTOR = 0.5  # for training a finished model further
_ROLLBACK_RATE_FACTOR = 1 / 3


class TrainingState:
    """Only the methods of this class change its attributes.

    `card` always describes the weights in `best`: their evaluation point, sample and scores.
    `fallback` holds the weights that a finished model had before it was trained further.
    """

    def __init__(self, model: Model, data: Dataset) -> None:
        card, checkpoint = model.card, model.checkpoint
        self.data, self.card, self.history = data, card, model.history
        self.best = model.snapshot
        self.fallback = checkpoint.fallback if checkpoint else None
        # An exported model has no checkpoint, and counts as being at the end of its run.
        self.counters = Counters(
            prompt="",
            last_step=card.steps,
            budget=None,
            step=card.steps,
            seconds=card.seconds,
            tokens=card.tokens_seen,
        )
        try:
            self.plan = Plan.from_flat(card.plan)
            if checkpoint:
                self.counters = msgspec.convert(checkpoint.counters, Counters)
        except msgspec.ValidationError as error:
            raise UserError(f"This model's plan or checkpoint is damaged: {error}.") from error
        self.steps_per_epoch = count_steps_per_epoch(data.train, self.plan.batch)

    @property
    def outcome(self) -> Status | None:
        """How the run has ended, or None while there are steps left to take."""
        return self.counters.stop_reason or ("finished" if self.counters.progress >= 1 else None)

    @property
    def epoch(self) -> float:
        return self.counters.step / self.steps_per_epoch

    @property
    def has_scaled_epochs(self) -> bool:
        """Whether `epochs_done` counts fractions of the time budget, not passes over the text.

        A preset's schedule is in epochs. This lets all of it fit into a time budget.
        """
        return bool(self.card.preset and self.counters.budget)

    @property
    def epochs_done(self) -> int:
        if self.has_scaled_epochs:
            return int(self.counters.progress * self.plan.schedule.max_epochs + 1e-9)
        return int(self.epoch)

    @property
    def is_epoch_report_due(self) -> bool:
        return bool(self.card.preset) and self.epochs_done > self.counters.epochs_reported

    @property
    def is_evaluation_due(self) -> bool:
        due_count = count_due_evaluations(self.plan, self.counters)
        return due_count > self.counters.evaluations or self.is_epoch_report_due

    def start(self, device_name: str) -> None:
        self.card = replace(self.card, device=device_name, status="running")

    def continue_schedule(self, budget_seconds: float, max_steps: int) -> None:
        """Begin a phase that runs the rest of the schedule within these limits."""
        self._start_phase(budget_seconds, max_steps, self.counters.progress)

    def restart_schedule(self, budget_seconds: float, max_steps: int) -> None:
        """Begin a phase that runs a whole new schedule, at a lower learning rate."""
        previous = self.counters
        self.fallback = self.best
        self.counters = Counters(
            prompt=previous.prompt,
            last_step=previous.step,
            budget=None,
            step=previous.step,
            seconds=previous.seconds,
            tokens=previous.tokens,
            warmup_step=previous.step,
            rate_factor=_RESTART_RATE_FACTOR,
        )
        self._start_phase(budget_seconds, max_steps, progress=0)

    def record_step(self, token_count: int, seconds: float) -> None:
        previous = self.counters
        self._update_counters(
            step=previous.step + 1,
            tokens=previous.tokens + token_count,
            seconds=previous.seconds + seconds,
        )

    def record_evaluation(self) -> None:
        due_count = count_due_evaluations(self.plan, self.counters)
        self._update_counters(evaluations=due_count, epochs_reported=self.epochs_done)

    def record_overfitting(self, is_overfit: bool) -> None:
        self._update_counters(overfit_count=self.counters.overfit_count + 1 if is_overfit else 0)

    def record_rollback(self) -> None:
        previous = self.counters
        self._update_counters(
            rollbacks=previous.rollbacks + 1,
            warmup_step=previous.step,
            rate_factor=previous.rate_factor * _ROLLBACK_RATE_FACTOR,
        )

    def set_stop_reason(self, reason: StopReason) -> None:
        self._update_counters(stop_reason=reason)

    def add_point(self, point: EvaluationPoint) -> None:
        self.history = replace(self.history, points=(*self.history.points, point))

    def add_sample_set(self, sample_set: SampleSet) -> None:
        self.history = replace(self.history, stages=(*self.history.stages, sample_set))

    def set_baseline(self, baseline: Baseline | None) -> None:
        self.history = replace(self.history, baseline=baseline or self.history.baseline)

    def set_best(self, snapshot: Snapshot, point: EvaluationPoint, sample: str) -> None:
        self.best = snapshot
        self.card = replace(self.card, best=point, sample=sample, train=None, valid=None, test=None)

    def set_scores(self, train: Score, valid: Score | None, test: Score | None) -> None:
        self.card = replace(self.card, train=train, valid=valid, test=test)
        # A stopped phase may be resumed, and must then end no worse than these scores.
        self.fallback = self.best if self.fallback and not self.outcome else None

    def build_model(self, status: Status, checkpoint_arrays: dict[str, FloatArray]) -> Model:
        counters = self.counters
        card = replace(
            self.card,
            status=status,
            steps=counters.step,
            seconds=counters.seconds,
            tokens_seen=counters.tokens,
        )
        # Training a finished model further starts from its best weights, with a new optimizer.
        arrays = checkpoint_arrays if card.unfinished else {}
        checkpoint = Checkpoint(msgspec.to_builtins(counters), arrays, self.fallback)
        return Model(self.best, card, self.history, checkpoint)

    def _start_phase(self, budget_seconds: float, max_steps: int, progress: float) -> None:
        self._update_counters(
            budget=budget_seconds,
            last_step=self.counters.step + max_steps,
            phase_step=self.counters.step,
            phase_seconds=self.counters.seconds,
            phase_progress=progress,
        )

    def _update_counters(self, **changes: Any) -> None:
        self.counters = msgspec.structs.replace(self.counters, **changes)
