"""One step of gradient descent, in two equivalent implementations.

`StockStep` uses Keras's own layers, for a GPU. `TunedStep` is optimized by hand for XLA on a CPU.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from engine.model import Architecture
from engine.training.planning.plan import StepConfig
from engine.training.steps.backend import load_backend

if TYPE_CHECKING:
    from engine.training.steps.step import Step

# At most one entry, since a step holds its weights.
_idle_steps: dict[tuple[Architecture, StepConfig, bool], Step] = {}


@contextmanager
def acquire_step(architecture: Architecture, config: StepConfig, gpu: bool) -> Iterator[Step]:
    """Yield a step that no other run is using.

    XLA never frees a compiled program, so the last step is cached for a run with equal arguments.
    """
    key = architecture, config, gpu
    step = _idle_steps.pop(key, None)
    _idle_steps.clear()
    step = step or _create_step(architecture, config, gpu)
    yield step
    _idle_steps.clear()
    _idle_steps[key] = step


def _create_step(architecture: Architecture, config: StepConfig, gpu: bool) -> Step:
    if gpu or load_backend() != "tensorflow":
        from engine.training.steps.stock import StockStep

        return StockStep(architecture, config, gpu)
    from engine.training.steps.xla.step import TunedStep

    return TunedStep(architecture, config)
