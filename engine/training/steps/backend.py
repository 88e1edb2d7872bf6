"""Loading Keras, which takes seconds."""

import gc
import os
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from traceback import walk_tb

from engine.errors import UserError, get_first_line
from engine.model.threads import count_cpu_cores

_IMPORT_LOCK = threading.Lock()
_TRAINING_BACKENDS = ("tensorflow", "jax", "torch")
_XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512",
    # The shards use all cores, so each program runs sequentially, for better cache reuse.
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # These two passes take a fifth of the time to compile and gain nothing.
    "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer",
)
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # XLA does the matmuls
    "TF_CPU_ALLOCATOR_USE_BFC": "true",  # keep pages, instead of faulting in new ones each step
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # memory growth, for JAX
}


def load_backend() -> str:
    """Import and configure Keras, once, and return the name of its backend. It is thread-safe."""
    with _IMPORT_LOCK:
        backend = _import_keras()
    if isinstance(backend, Exception):
        raise UserError(
            f"Keras cannot be loaded, so nothing can be trained ({get_first_line(backend)}). "
            f"Models still write. {_get_import_advice(backend)}"
        ) from backend
    return backend


def _validate_backend(backend: str) -> None:
    """Reject a `KERAS_BACKEND` that cannot train, before Keras fails on it."""
    if backend not in _TRAINING_BACKENDS:
        raise UserError(
            f"KERAS_BACKEND={backend} is not a training backend. "
            f"Unset it, or set it to one of {', '.join(_TRAINING_BACKENDS)}."
        )
    if backend != "tensorflow" and find_spec(backend) is None:
        raise UserError(
            f"KERAS_BACKEND={backend}, but {backend} is not installed. "
            f"Unset KERAS_BACKEND to train with TensorFlow, or install {backend}."
        )


def _get_import_advice(error: Exception) -> str:
    """Return the remedy for `error`, which `import keras` raised."""
    for frame, _ in walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == "keras.src.backend.config":
            keras_home = os.environ.get("KERAS_HOME", "~/.keras")
            return f"Correct {Path(keras_home, 'keras.json')} or the KERAS_* variables."
    if (backend := os.environ["KERAS_BACKEND"]) != "tensorflow":
        return f"Unset KERAS_BACKEND to train with TensorFlow, or reinstall {backend}."
    return "Install textgen-tui again, into an environment of its own."


@cache
def _import_keras() -> str | Exception:
    """Import Keras, and return the backend's name or the exception that the import raised.

    The exception is cached because a failed import leaves partly initialized modules behind.
    """
    os.environ["KERAS_BACKEND"] = os.environ.get("KERAS_BACKEND") or "tensorflow"
    _validate_backend(os.environ["KERAS_BACKEND"])
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if os.environ["KERAS_BACKEND"] == "tensorflow":  # another build of XLA may not know the flags
        os.environ.setdefault("XLA_FLAGS", " ".join(_XLA_FLAGS))
    # The import makes a million objects and no garbage. Collecting would only stall every thread.
    was_gc_enabled = gc.isenabled()
    gc.disable()
    try:
        import keras
    except Exception as error:  # a library of the wrong version may raise anything
        return error
    finally:
        gc.freeze()
        if was_gc_enabled:
            gc.enable()
    # Weights and batches are float32, whatever `floatx` is in the user's keras.json.
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")
    backend: str = keras.backend.backend()
    if backend == "tensorflow":
        import tensorflow as tf

        with suppress(RuntimeError):  # the caller has started TensorFlow, with threads of its own
            tf.config.threading.set_intra_op_parallelism_threads(count_cpu_cores())
            tf.config.threading.set_inter_op_parallelism_threads(count_cpu_cores())
    return backend
