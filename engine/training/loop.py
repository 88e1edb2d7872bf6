"""The training loop."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import TYPE_CHECKING

from engine.model import Snapshot
from engine.store import EvaluationPoint, Model, Status, get_learning_curve
from engine.timing import ActiveTimeClock, IntervalTimer
from engine.training.callbacks import (
    CheckpointSaver,
    TextGenerator,
    check_early_stopping,
    generate_sample_set,
    has_diverged,
    record_divergence,
    update_best,
)
from engine.training.evaluation import Evaluator
from engine.training.events import (
    Evaluated,
    Event,
    Finished,
    Notice,
    Preparing,
    Progress,
    Published,
    Sampled,
)
from engine.training.schedule import compute_learning_rate
from engine.training.settings import SampleSpec, find_preset
from engine.training.state import TrainingState

if TYPE_CHECKING:
    from engine.training.steps.step import Step

_PROGRESS_INTERVAL_SECONDS = 0.2
_SNAPSHOT_INTERVAL_SECONDS = 1.0


class LoopControl:
    """The flags through which other threads pause or end the loop, and wait for its checkpoint."""

    def __init__(self) -> None:
        self.requested_status: Status | None = None  # set to end the run early
        self.unpaused = threading.Event()
        self.saved = threading.Event()  # set while exiting the process would lose no step
        self.unpaused.set()
        self.saved.set()


@dataclass(frozen=True)
class TrainingLoop:
    state: TrainingState
    step: Step
    evaluator: Evaluator
    saver: CheckpointSaver
    control: LoopControl
    generate_text: TextGenerator

    def train(self) -> Iterator[Event]:
        """Take steps until the schedule ends, a callback ends the run, or `control` does."""
        state, control, clock = self.state, self.control, ActiveTimeClock()
        progress_timer = IntervalTimer(_PROGRESS_INTERVAL_SECONDS)
        snapshot_timer = IntervalTimer(_SNAPSHOT_INTERVAL_SECONDS)
        yield Published(self._create_snapshot())
        while not control.requested_status:
            if state.is_evaluation_due:
                yield from self._evaluate()
            elif state.outcome:
                break
            elif not control.unpaused.is_set():
                yield from self.saver.save(self.build_model("running"))
                yield self._get_progress(paused=True)
                control.unpaused.wait()
                clock.tick()  # discards the time of the pause
            else:
                learning_rate = compute_learning_rate(state.plan, state.counters, state.epochs_done)
                loss, token_count = self.step.train(state.counters.step, learning_rate)
                state.record_step(token_count, clock.tick())
                if has_diverged(loss, self.evaluator.uniform_loss):
                    yield self._roll_back()
                if progress_timer.has_elapsed():
                    yield self._get_progress()
                if snapshot_timer.has_elapsed():
                    yield Published(self._create_snapshot())
                if self.saver.timer.has_elapsed():
                    yield from self.saver.save(self.build_model("running"))

    def finish(self) -> Iterator[Event]:
        """Save a checkpoint, score the held-out text, and save the final model.

        The checkpoint comes first, so that an interrupt during scoring loses no training steps.
        """
        state, control, saver = self.state, self.control, self.saver
        model = self.build_model("interrupted")
        yield from saver.save_with_fallback(model)
        control.saved.set()
        yield self._get_progress()
        if control.requested_status != "interrupted":
            # A run without a time budget gets no extra evaluation: it could change the best
            # weights, and the resumed run would then differ from an uninterrupted one.
            is_timed_run_stopped = control.requested_status and state.counters.budget
            if state.is_evaluation_due or is_timed_run_stopped:
                yield from self._evaluate()
            yield Preparing("Scoring the held-out text")
            yield from self._score_best()
            model = self.build_model(state.outcome or "stopped")
            yield from saver.save_with_fallback(model)
        yield Finished(model, saver.lock.path if saver.is_saved else None)

    def build_model(self, status: Status) -> Model:
        return self.state.build_model(status, self.step.get_checkpoint_arrays())

    def _evaluate(self) -> Iterator[Event]:
        state, snapshot = self.state, self._create_snapshot()
        is_epoch_report_due = state.is_epoch_report_due
        state.record_evaluation()
        point = self.evaluator.samples.measure_point(snapshot, state.counters.seconds, state.epoch)
        is_finite = isfinite(point.valid_loss or 0)
        if has_diverged(point.train_loss, self.evaluator.uniform_loss) or not is_finite:
            yield self._roll_back()
            return
        sample_set = generate_sample_set(self.generate_text, snapshot, state.counters.prompt)
        state.add_point(point)
        state.add_sample_set(sample_set)
        state.set_baseline(state.history.baseline or self.evaluator.get_baseline())
        update_best(state, snapshot, point, sample_set.text)
        check_early_stopping(state, point)
        yield Published(snapshot)
        yield Evaluated(point, state.card, state.history)
        if is_epoch_report_due and state.card.preset:
            title = f"{'part' if state.has_scaled_epochs else 'epoch'} {state.epochs_done}"
            specs = find_preset(state.card.preset).each_epoch
            yield self._report_samples(snapshot, point, specs, title)

    def _score_best(self) -> Iterator[Event]:
        """Score the best weights on the held-out text. Use `state.fallback` if it is better."""
        state, evaluator = self.state, self.evaluator
        fallback = state.fallback if state.plan.evaluation.keep_best else None
        valid_score = evaluator.score_validation(state.best)
        fallback_score = evaluator.score_validation(fallback) if fallback else None
        if fallback and fallback_score and valid_score and fallback_score.loss <= valid_score.loss:
            nearest = min(state.history.points, key=lambda point: abs(point.step - fallback.step))
            sample_set = generate_sample_set(self.generate_text, fallback, state.counters.prompt)
            state.set_best(fallback, nearest, sample_set.text)
            valid_score = fallback_score
            yield Notice("More training did not help, so the model keeps the weights that it had.")
        train_score = evaluator.score_training(state.best)
        state.set_scores(train_score, valid_score, evaluator.score_test(state.best))
        state.set_baseline(evaluator.get_baseline(wait=True))
        if state.outcome and state.card.preset:
            best_point = get_learning_curve(state.card, state.history).best
            if best_point and (specs := find_preset(state.card.preset).at_end):
                yield self._report_samples(state.best, best_point, specs, "the end")

    def _report_samples(
        self, snapshot: Snapshot, point: EvaluationPoint, specs: Sequence[SampleSpec], title: str
    ) -> Sampled:
        """Generate a preset's samples, and add them to the history."""
        prompt = self.state.counters.prompt
        sample_set = generate_sample_set(self.generate_text, snapshot, prompt, specs, title)
        self.state.add_sample_set(sample_set)
        return Sampled(sample_set, point)

    def _roll_back(self) -> Notice:
        self.step.restore(self.state.best.weights)
        return record_divergence(self.state)

    def _create_snapshot(self) -> Snapshot:
        weights = self.step.get_weights()
        return replace(self.state.best, weights=weights, step=self.state.counters.step)

    def _get_progress(self, paused: bool = False) -> Progress:
        counters = self.state.counters
        return Progress(
            fraction=counters.progress,
            step=counters.step,
            epoch=self.state.epoch,
            seconds=counters.seconds,
            seconds_left=counters.seconds_left,
            tokens_per_second=counters.tokens / counters.seconds if counters.seconds else 0.0,
            paused=paused,
        )
