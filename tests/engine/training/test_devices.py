"""GPUs that are absent, hidden, busy or broken, simulated by mocks."""

import os
import subprocess
import sys

import pytest

from engine.errors import UserError
from engine.runs import forecast_run, start_run
from engine.store import save_model
from engine.training import Notice, Settings, devices, load_backend
from tests.factories import make_model, make_prose_corpus, make_random_snapshot, make_tiny_settings


@pytest.fixture
def install_gpu(tmp_path, monkeypatch):
    """Return a function that makes nvidia-smi list two GPUs, which Keras may detect."""
    if os.name != "posix":
        pytest.skip("needs a shell script")

    def install(capability=8.9, is_detected=False):
        program = tmp_path / "nvidia-smi"
        program.write_text(
            f"#!/bin/sh\necho 0, GPU-aa11, Test Card 9000, {capability}\n"
            f"echo 1, GPU-bb22, Test Card 9001, {capability}\n"
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(devices, "_has_visible_gpu", lambda _: is_detected)

    return install


@pytest.mark.parametrize(
    ("installed", "visible", "advice"),
    [
        (["pip"], None, '-m pip install "tensorflow[and-cuda]"'),
        ([], None, "uv pip install --python"),
        (["nvidia", "nvidia.cudnn"], None, "update the NVIDIA driver"),
        (["nvidia", "nvidia.cudnn"], "", "CUDA_VISIBLE_DEVICES= hides it"),
        (["nvidia", "nvidia.cudnn"], "-1", "CUDA_VISIBLE_DEVICES=-1 hides it"),
        (["nvidia", "nvidia.cudnn"], "2,0", "CUDA_VISIBLE_DEVICES=2,0 hides it"),
        (["nvidia", "nvidia.cudnn"], "GPU-cc", "CUDA_VISIBLE_DEVICES=GPU-cc hides it"),
        (["nvidia", "nvidia.cudnn"], "0,1", "update the NVIDIA driver"),
        (["pip"], "GPU-aa", '-m pip install "tensorflow[and-cuda]"'),
    ],
)
def test_undetected_gpu_gets_the_advice_for_its_cause(
    install_gpu, monkeypatch, installed, visible, advice
):
    install_gpu()
    monkeypatch.setattr(devices, "find_spec", installed.__contains__)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    device = devices.choose_device("auto")
    assert (device.gpu, advice in device.fallback_reason) == (False, True)
    with pytest.raises(UserError, match="Test Card 9000"):
        devices.choose_device("gpu")


@pytest.mark.parametrize("visible", ["1", "1,0", "GPU-bb22"])
def test_device_is_named_after_the_first_visible_gpu(install_gpu, monkeypatch, visible):
    install_gpu(is_detected=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.choose_device("auto").name == "Test Card 9001"


@pytest.mark.parametrize(
    ("capability", "failure", "advice"),
    [
        (8.9, "RESOURCE_EXHAUSTED: OOM when allocating tensor", "memory is in use"),
        (6.1, "DNN library initialization failed", "nvidia-cudnn-cu12<9.11"),
        (8.9, "DNN library initialization failed", "update the NVIDIA driver"),
    ],
)
def test_failed_trial_step_gets_the_advice_for_its_cause(install_gpu, capability, failure, advice):
    install_gpu(capability, is_detected=True)
    device = devices.handle_trial_failure(
        devices.Device(True, "GPU"), "auto", RuntimeError(failure)
    )
    assert not device.gpu
    assert failure in device.fallback_reason and advice in device.fallback_reason


def test_run_falls_back_to_the_cpu_after_a_failed_trial_step(install_gpu, monkeypatch):
    def fail(*_):
        raise RuntimeError("DNN library initialization failed")

    install_gpu(is_detected=True)
    load_backend()
    monkeypatch.setattr("engine.training.steps.stock.StockStep._train_on_batch", fail)
    events = list(start_run(make_prose_corpus(), make_tiny_settings()))
    (notice,) = [event.text for event in events if isinstance(event, Notice)]
    assert "initialization failed" in notice and "update the NVIDIA driver" in notice
    assert (events[-1].model.card.device[:3], events[-1].model.card.steps) == ("CPU", 30)
    with pytest.raises(UserError, match="failed a trial step"):
        start_run(make_prose_corpus(), make_tiny_settings(device="gpu")).finish()


@pytest.mark.slow
def test_cpu_run_puts_nothing_on_the_default_device():
    load_backend()
    import tensorflow as tf

    tf.config.set_soft_device_placement(False)
    try:
        with tf.device("GPU:7"):  # there is none, so whatever runs on it fails
            settings = make_tiny_settings({"ngram_buckets": 4096}, device="cpu")
            assert start_run(make_prose_corpus(), settings).finish().model.card.steps == 30
    finally:
        tf.config.set_soft_device_placement(True)


@pytest.mark.parametrize("is_detected", [False, True])
def test_forecast_assumes_a_gpu_only_if_keras_detects_it(install_gpu, is_detected):
    install_gpu(is_detected=is_detected)
    plan = forecast_run(make_prose_corpus(), Settings(scratch=True)).plan
    assert plan.regularization.locked_dropout == is_detected  # only a GPU's plan has it


@pytest.mark.parametrize(
    "command", ["doctor", "train speeches:washington", "export m.safetensors m.keras"]
)
def test_failed_tensorflow_import_is_a_clear_error(tmp_path, command):
    (tmp_path / "tensorflow.py").write_text("raise AttributeError('no _tf_api_names')")
    save_model(make_model(make_random_snapshot()), tmp_path / "m.safetensors")
    program = [sys.executable, "-m", "tui", *command.split()]
    result = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.startswith("Error: Keras cannot be loaded")
    assert (result.returncode, "no _tf_api_names" in result.stderr) == (1, True)
