"""The pretraining loop. It scores in other processes, so that the GPU never waits."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from itertools import chain
from math import isfinite

from engine.errors import UserError
from engine.model import Snapshot, score_sequences
from engine.model.scoring import sample_spans
from engine.store import EvaluationPoint, Model
from engine.timing import ActiveTimeClock, IntervalTimer
from engine.tokens import Sequences
from engine.training.data.batches import Batch, Batches
from engine.training.data.dataset import Dataset
from engine.training.jobs import Job
from engine.training.schedule import compute_learning_rate
from engine.training.state import TrainingState

_LOG_SECONDS = 10
_SMOOTHING = 0.05  # weight of the latest step in the running training loss
_FINAL_TOKENS = 100_000  # of the validation text


def pretrain_model(job: Job, later_epochs: Iterable[Dataset], executor: Executor) -> Model:
    """Train on `job.data` and then on `later_epochs` until the job's budget is spent."""
    from tools.pretraining.step import PretrainingStep  # the executor's workers need no JAX

    state, weights = job.start(gpu=True)
    plan, valid = state.plan, job.data.valid
    step = PretrainingStep(state.best.architecture, plan, weights)
    batches = _iterate_batches(chain([job.data], later_epochs), state)
    pending_loss = step.train(next(batches), rate=0)  # compiles before the clock starts
    train_loss = float(pending_loss)
    points: list[Future[EvaluationPoint]] = []
    clock, log_timer = ActiveTimeClock(), IntervalTimer(_LOG_SECONDS)
    while True:
        counters = state.counters
        if state.is_evaluation_due:
            state.record_evaluation()
            snapshot = replace(state.best, weights=step.get_weights(), step=counters.step)
            point = EvaluationPoint(counters.step, counters.seconds, state.epoch, train_loss, None)
            points.append(
                executor.submit(_score_point, point, snapshot, valid, plan.evaluation.sample_tokens)
            )
        if state.outcome:
            break
        batch = next(batches)
        # The previous loss is read after this step has started, which keeps the device busy.
        previous_loss = pending_loss
        pending_loss = step.train(batch, compute_learning_rate(plan, counters, 0))
        train_loss += _SMOOTHING * (float(previous_loss) - train_loss)
        if not isfinite(train_loss):
            rate = plan.schedule.learning_rate
            raise UserError(f"The loss diverged at step {counters.step}. Set rate below {rate}.")
        state.record_step(batch.token_count, clock.tick())
        if log_timer.has_elapsed():
            print(
                f"{counters.seconds:.0f} s, {counters.tokens:,} tokens: {train_loss:.4f}",
                flush=True,
            )
    for future in points:
        state.add_point(future.result())
    state.set_best(snapshot, state.history.points[-1], "")
    final_score = score_sequences(
        snapshot, valid, sample_spans(valid, _FINAL_TOKENS, plan.network.pointer_window)
    )
    model = state.build_model("finished", {})
    return Model(snapshot, replace(model.card, valid=final_score), model.history)


def _iterate_batches(epochs: Iterable[Dataset], state: TrainingState) -> Iterator[Batch]:
    for data in epochs:
        seed = state.card.seed + state.counters.step
        batches = Batches(data.train, state.best.architecture, state.plan, seed)
        yield from map(batches.get_batch, range(batches.steps_per_epoch))


def _score_point(
    point: EvaluationPoint, snapshot: Snapshot, valid: Sequences, token_count: int
) -> EvaluationPoint:
    spans = sample_spans(valid, token_count, snapshot.architecture.pointer)
    return replace(point, valid_loss=score_sequences(snapshot, valid, spans).loss)
