"""A run: an iterator of events, which sets up the loop and lets other threads control it."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from pathlib import Path

from engine.errors import UserError
from engine.store.corpus_cache import store_corpus
from engine.store.locks import PathLock
from engine.training.callbacks import CheckpointSaver, TextGenerator
from engine.training.data.batches import Batches
from engine.training.devices import Device, choose_device, handle_trial_failure
from engine.training.evaluation import BaselineFit, Evaluator
from engine.training.events import Event, Finished, Notice, Preparing, Started
from engine.training.jobs import Job
from engine.training.loop import LoopControl, TrainingLoop
from engine.training.planning.costs import build_memory_error, is_out_of_memory
from engine.training.settings import DeviceChoice
from engine.training.steps import acquire_step


class Run:
    """Iterate over it once, in any thread. Its methods may be called from any other thread."""

    def __init__(
        self,
        create_job: Callable[[], Job],
        lock: PathLock,
        device: DeviceChoice,
        generate_text: TextGenerator,
    ) -> None:
        self._create_job = create_job
        self._device_choice = device
        self._generate_text = generate_text
        self._saver = CheckpointSaver(lock)
        self._control = LoopControl()

    @property
    def path(self) -> Path:
        return self._saver.lock.path

    def pause(self) -> None:
        if not self._control.requested_status:
            self._control.unpaused.clear()

    def resume(self) -> None:
        self._control.unpaused.set()

    def stop(self) -> None:
        """End early, score and save. The run can be resumed later."""
        self._control.requested_status = self._control.requested_status or "stopped"
        self.resume()

    def interrupt(self) -> None:
        """Save and end immediately, without scoring."""
        self._control.requested_status = "interrupted"
        self.resume()

    def wait_until_saved(self, timeout_seconds: float | None = None) -> bool:
        """Return whether the process can exit without losing a step. Call it after `interrupt`."""
        return self._control.saved.wait(timeout_seconds)

    def finish(self) -> Finished:
        """Train to the end, and return the last event."""
        for event in self:
            if isinstance(event, Finished):
                return event
        raise UserError("The run was stopped before its first step.")

    def __iter__(self) -> Generator[Event]:
        """Yield events. The last is `Finished`, unless the run is stopped before its first step."""
        with ExitStack() as resources:
            resources.callback(self._control.saved.set)
            resources.callback(lambda: self._saver.lock.release())  # the saver may change its lock
            loop = yield from self._prepare(resources)
            self._control.saved.clear()
            if loop and not self._control.requested_status:
                yield from self._train(loop)

    def _prepare(self, resources: ExitStack) -> Generator[Event, None, TrainingLoop | None]:
        yield Preparing("Tokenizing")
        job = self._create_job()
        baseline_fit = BaselineFit(job.data)
        yield Preparing("Loading Keras")
        device = choose_device(self._device_choice)
        if self._control.requested_status:
            return None
        yield Preparing("Compiling the network")
        try:
            loop = self._build_loop(job, device, baseline_fit, resources)
        except Exception as error:
            if not device.gpu or isinstance(error, UserError):
                raise
            device = handle_trial_failure(device, self._device_choice, error)
            loop = self._build_loop(job, device, baseline_fit, resources)
        if device.fallback_reason:
            yield Notice(device.fallback_reason)
        return loop

    def _build_loop(
        self, job: Job, device: Device, baseline_fit: BaselineFit, resources: ExitStack
    ) -> TrainingLoop:
        """Compile a step for `device`. `resources` owns it once its trial step has succeeded."""
        state, arrays = job.start(device.gpu)
        architecture, plan = state.best.architecture, state.plan
        batches = Batches(job.data.train, architecture, plan, state.card.seed)
        with ExitStack() as trial:
            step = trial.enter_context(acquire_step(architecture, plan.step_config, device.gpu))
            step.start(batches, state.counters.step, arrays)
            resources.enter_context(trial.pop_all())
        state.start(device.name)
        evaluator = Evaluator(job.data, plan, baseline_fit)
        return TrainingLoop(state, step, evaluator, self._saver, self._control, self._generate_text)

    def _train(self, loop: TrainingLoop) -> Generator[Event]:
        state = loop.state
        # Without a cached corpus, resuming asks for the sources, and the copy check is off.
        with suppress(OSError):
            store_corpus(state.data.corpus, self.path)
        try:
            yield Started(state.card, state.history, self.path)
            yield from loop.train()
        except KeyboardInterrupt, GeneratorExit:  # a Python caller lacks the CLI's signal handler
            list(self._saver.save_with_fallback(loop.build_model("interrupted")))
            raise
        except Exception as error:
            if is_out_of_memory(error):
                raise build_memory_error(state.best.architecture, state.plan) from error
            raise
        yield from loop.finish()
