"""Choosing between the GPU and the CPU, and diagnosing a GPU that cannot be used."""

import csv
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

from engine.errors import UserError, get_first_line
from engine.model.threads import count_cpu_cores
from engine.training.planning.costs import is_out_of_memory
from engine.training.settings import DeviceChoice
from engine.training.steps.backend import load_backend

_TURING_CAPABILITY = 7.5  # cuDNN 9.11 dropped support for lower compute capabilities


@dataclass(frozen=True)
class Device:
    gpu: bool
    name: str
    fallback_reason: str = ""  # why an installed GPU is not used, and the remedy


class NvidiaGpu(NamedTuple):
    name: str
    capability: float
    visible: bool  # whether CUDA_VISIBLE_DEVICES selects it


def find_nvidia_gpu() -> NvidiaGpu | None:
    """Return the GPU that CUDA would use, or else the first one, even if it is unusable."""
    if program := shutil.which("nvidia-smi"):
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            query = [program, "--query-gpu=index,uuid,name,compute_cap", "--format=csv,noheader"]
            output = subprocess.run(query, capture_output=True, text=True, timeout=5, check=True)
            rows = csv.reader(output.stdout.splitlines(), skipinitialspace=True)
            gpus = [
                NvidiaGpu(name, float(capability or _TURING_CAPABILITY), _is_selected(index, uuid))
                for index, uuid, name, capability in filter(None, rows)
            ]
            return max(gpus, key=lambda gpu: gpu.visible, default=None)
    return None


def _is_selected(index: str, uuid: str) -> bool:
    """Return whether the first entry of CUDA_VISIBLE_DEVICES names this GPU.

    An entry is an index, a UUID prefix or a MIG instance. CUDA ignores the whole list if the
    first entry is invalid.
    """
    entry = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if entry.startswith("GPU-"):
        return uuid.startswith(entry)
    return entry == index or entry.startswith("MIG-")


def choose_device(choice: DeviceChoice) -> Device:
    backend = load_backend()
    gpu = None if choice == "cpu" else find_nvidia_gpu()
    if choice != "cpu" and _has_visible_gpu(backend):
        return Device(True, gpu.name if gpu else "GPU")
    if gpu:
        return _choose_cpu_fallback(
            choice, f"{backend} cannot use the {gpu.name}. {_explain_missing_gpu(gpu)}"
        )
    if choice == "gpu":
        raise UserError("No GPU was found. Leave the device on auto to use the CPU.")
    return _describe_cpu()


def handle_trial_failure(device: Device, choice: DeviceChoice, error: Exception) -> Device:
    """Return the CPU after `device` raised `error` in its trial step, if `choice` allows that."""
    gpu = find_nvidia_gpu()
    if is_out_of_memory(error) or "out of memory" in str(error).lower():
        advice = "Its memory is in use: close what `nvidia-smi` lists, or lower batch or hidden."
    elif gpu and gpu.capability < _TURING_CAPABILITY:
        command = _format_install_command("nvidia-cudnn-cu12<9.11")
        advice = f"A GPU before Turing needs an older cuDNN: {command}"
    else:
        advice = "Its driver may be too old for the CUDA libraries: update the NVIDIA driver."
    return _choose_cpu_fallback(
        choice, f"{device.name} failed a trial step ({get_first_line(error)}). {advice}"
    )


def _choose_cpu_fallback(choice: DeviceChoice, problem: str) -> Device:
    if choice == "gpu":
        raise UserError(problem)
    return _describe_cpu(f"Training on the CPU, because {problem}")


def _describe_cpu(fallback_reason: str = "") -> Device:
    core_count = count_cpu_cores()
    unit = "core" if core_count == 1 else "cores"
    return Device(False, f"CPU, {core_count} {unit}", fallback_reason)


def _explain_missing_gpu(gpu: NvidiaGpu) -> str:
    if sys.platform == "win32":
        return "On Windows, TensorFlow uses a GPU only inside WSL 2: wsl --install"
    if not gpu.visible and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return f"CUDA_VISIBLE_DEVICES={visible} hides it: unset that variable."
    if find_spec("nvidia") and find_spec("nvidia.cudnn"):
        return "The CUDA libraries are installed, so update the NVIDIA driver."
    return f"To install its CUDA libraries: {_format_install_command('tensorflow[and-cuda]')}"


def _format_install_command(requirement: str) -> str:
    """Return a pip command, or a uv command in an environment without pip."""
    if find_spec("pip"):
        return f'"{sys.executable}" -m pip install "{requirement}"'
    return f'uv pip install --python "{sys.executable}" "{requirement}"'


def _has_visible_gpu(backend: str) -> bool:
    if backend == "tensorflow":
        import tensorflow as tf

        return bool(tf.config.list_physical_devices("GPU"))
    import keras

    return any(name.startswith("gpu") for name in keras.distribution.list_devices())
