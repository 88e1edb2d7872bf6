"""The loop's work between steps: checkpoints, samples, best weights, early stopping, rollback."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from engine.model import Snapshot
from engine.store import EvaluationPoint, Model, Sample, SampleSet, save_model
from engine.store.library import reserve_model_path
from engine.store.locks import PathLock
from engine.timing import IntervalTimer
from engine.training.events import Notice
from engine.training.settings import SampleSpec
from engine.training.state import TrainingState

MAX_ROLLBACKS = 5
_EARLY_STOPPING_PATIENCE = 3  # consecutive evaluations that show overfitting
_CHECKPOINT_INTERVAL_SECONDS = 20.0

# (snapshot, prompt, temperature, token count) -> text. Training does not import generation, so the
# caller of a run supplies this.
TextGenerator = Callable[[Snapshot, str, float, int | None], str]


class CheckpointSaver:
    """Saves a run's model to the path of `lock`, and reports failures as notices."""

    def __init__(self, lock: PathLock) -> None:
        self.lock = lock
        self.is_saved = False  # whether the last attempt succeeded
        self.timer = IntervalTimer(_CHECKPOINT_INTERVAL_SECONDS, start_elapsed=True)
        self._failing_path: Path | None = None  # reported, and not written since

    def save(self, model: Model) -> Iterator[Notice]:
        """Save `model`. Yield a notice for the first of consecutive failures on the same path."""
        path = self.lock.path
        try:
            save_model(model, path)
        except OSError as error:
            self.is_saved = False
            if path != self._failing_path:
                self._failing_path = path
                yield Notice(
                    f"{path} cannot be saved: {error.strerror}. "
                    "Any earlier file is intact. Free some space, or make the folder writable."
                )
        else:
            self.is_saved, self._failing_path = True, None

    def save_with_fallback(self, model: Model) -> Iterator[Notice]:
        """Save `model`, in the library if its own path fails. This is for a run's last attempt."""
        yield from self.save(model)
        if not self.is_saved:
            fallback_lock = reserve_model_path(self.lock.path.stem)
            try:
                save_model(model, fallback_lock.path)
            except OSError:
                fallback_lock.release()
            else:
                self.lock.release()
                self.lock, self.is_saved = fallback_lock, True


def generate_sample_set(
    generate_text: TextGenerator,
    snapshot: Snapshot,
    default_prompt: str,
    specs: Sequence[SampleSpec] = (SampleSpec(temperature=0.7),),
    title: str = "",
) -> SampleSet:
    """Generate one sample for each of `specs`. The default is what every evaluation generates."""
    samples = []
    for spec in specs:
        prompt = default_prompt if spec.prompt is None else spec.prompt
        prompt = "" if snapshot.layout.itemized else prompt
        text = generate_text(snapshot, prompt, spec.temperature, spec.length)
        samples.append(Sample(prompt, spec.temperature, text))
    return SampleSet(snapshot.step, tuple(samples), title)


def update_best(
    state: TrainingState, snapshot: Snapshot, point: EvaluationPoint, sample: str
) -> None:
    """Make `snapshot` the best, unless `point` has a validation loss that is no improvement."""
    best = state.card.best if state.plan.evaluation.keep_best else None
    if not (best and best.valid_loss and point.valid_loss and point.valid_loss >= best.valid_loss):
        state.set_best(snapshot, point, sample)


def check_early_stopping(state: TrainingState, point: EvaluationPoint) -> None:
    state.record_overfitting(point.is_overfit_since(state.card.best or point))
    is_overfit = state.counters.overfit_count >= _EARLY_STOPPING_PATIENCE
    if is_overfit and state.plan.evaluation.stop_early and not state.outcome:
        state.set_stop_reason("overfit")


def has_diverged(loss: float, uniform_loss: float) -> bool:
    """Return whether `loss` is NaN, or far above that of the uniform distribution."""
    return not loss < 2 * uniform_loss + 4


def record_divergence(state: TrainingState) -> Notice:
    """Lower the learning rate for a rollback, or end the run after `MAX_ROLLBACKS` of them."""
    if state.counters.rollbacks == MAX_ROLLBACKS:
        state.set_stop_reason("diverged")
        return Notice(
            f"The loss diverged again after {MAX_ROLLBACKS} rollbacks, so the run ends. "
            f"Set a lower rate than {state.plan.schedule.learning_rate:g}."
        )
    state.record_rollback()
    return Notice(
        f"The loss diverged at step {state.counters.step}. "
        "Rolling back to the best weights, at a third of the rate."
    )
