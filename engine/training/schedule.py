"""A run's progress, and the schedules that follow it: the learning rate and the evaluations."""

from typing import Literal

import msgspec

from engine.training.planning.plan import Plan

# Evaluation n of N is at progress (n / N) ** this, so they are denser while the loss falls fast.
_EVALUATION_SPACING_EXPONENT = 1.5

StopReason = Literal["overfit", "diverged"]


class Counters(msgspec.Struct, frozen=True):
    """The scalars of a checkpoint. A run begins a new phase each time that it gets more time.

    The field names, or their `name=` where one is given, are keys of the model file.
    """

    prompt: str  # of the sample that each evaluation generates
    last_step: int  # the step at which this phase ends, unless `budget` ends it earlier
    budget: float | None  # seconds for this phase; None if only the steps limit it
    # Totals over all phases.
    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    # `step`, `seconds` and `progress` at the start of this phase.
    phase_step: int = msgspec.field(default=0, name="leg_step")
    phase_seconds: float = msgspec.field(default=0.0, name="leg_seconds")
    phase_progress: float = msgspec.field(default=0.0, name="leg_progress")
    warmup_step: int = 0  # the step at which the latest warmup began
    rate_factor: float = 1.0  # multiplies the learning rate; a rollback or restart lowers it
    evaluations: int = 0  # how many of the scheduled evaluations are done
    epochs_reported: int = 0  # how many epochs have had their preset's samples generated
    overfit_count: int = 0  # consecutive evaluations that showed overfitting
    rollbacks: int = 0  # how often a diverged run has returned to its best weights
    stop_reason: StopReason | None = msgspec.field(default=None, name="cut_short")

    @property
    def progress(self) -> float:
        """From 0 to 1, by the steps or by the time, whichever is greater."""
        fraction = (self.step - self.phase_step) / max(1, self.last_step - self.phase_step)
        if self.budget:
            fraction = max(fraction, (self.seconds - self.phase_seconds) / self.budget)
        return 1.0 if fraction >= 1 else self.phase_progress + (1 - self.phase_progress) * fraction

    @property
    def seconds_left(self) -> float | None:
        elapsed = self.seconds - self.phase_seconds
        fraction = (self.progress - self.phase_progress) / max(1e-9, 1 - self.phase_progress)
        return elapsed / fraction - elapsed if fraction > 0 else self.budget


def compute_learning_rate(plan: Plan, counters: Counters, epochs_done: int) -> float:
    """Apply a linear warmup, a linear cooldown and an exponential decay by epoch."""
    schedule = plan.schedule
    warmup = min(1, (counters.step - counters.warmup_step + 1) / max(1, schedule.warmup_steps))
    cooldown = 1.0
    if schedule.cooldown_fraction:
        cooldown = min(1, (1 - counters.progress) / schedule.cooldown_fraction)
    decay = schedule.epoch_decay ** max(0, epochs_done + 1 - schedule.decay_start_epoch)
    return schedule.learning_rate * counters.rate_factor * warmup * cooldown * decay


def count_due_evaluations(plan: Plan, counters: Counters) -> int:
    """Count the evaluations that are scheduled up to now, including the one before step 0."""
    return 1 + int(counters.progress ** (1 / _EVALUATION_SPACING_EXPONENT) * plan.evaluation.count)
