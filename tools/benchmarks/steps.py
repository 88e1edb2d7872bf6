"""Whole training steps at equal shape. Each contender has a process, and they take turns."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from engine.training import Plan, load_backend
from engine.training.planning.costs import count_step_work
from engine.training.planning.machine import Machine
from tools.benchmarks.processes import PRECISIONS, format_ratios
from tools.benchmarks.tuned import build_tuned_step, measure_seconds, sample_zipf_tokens

WORDS = Plan().replace_values(tied=True, negatives=512)
SHAPES = {  # a plan and its vocabulary
    "characters, 1×128": (Plan().replace_values(hidden=128), 65),
    "characters, 1×256": (Plan().replace_values(hidden=256), 65),
    "characters, 2×256": (Plan().replace_values(hidden=256, layers=2), 65),
    "characters, 1×512": (Plan().replace_values(hidden=512), 65),
    "words, 1×256": (WORDS.replace_values(hidden=256, embedding=176), 10_000),
    "the starter, 2×512": (WORDS.replace_values(hidden=512, layers=2, embedding=256), 4400),
}
LARGE = 1024  # the side of the square matrices whose product shows the machine's peak


def build_product_step(plan: Plan, vocabulary: int, setting: str) -> Callable[[], object]:
    negatives = 0 if setting == "full softmax" else plan.batch.negative_sample_count
    return build_tuned_step(plan.replace_values(negatives=negatives), vocabulary)


def build_keras_step(plan: Plan, vocabulary: int, precision: str) -> Callable[[], object]:
    import keras
    import tensorflow as tf

    keras.mixed_precision.set_global_policy(precision)
    layers = [keras.Input(batch_shape=(plan.batch.size, plan.batch.sequence_length))]
    layers.append(keras.layers.Embedding(vocabulary, plan.network.embedding_size))
    for _ in range(plan.network.layer_count):
        layers.append(
            keras.layers.LSTM(plan.network.hidden_size, return_sequences=True, stateful=True)
        )
    layers += map(
        keras.layers.Dense, [plan.network.embedding_size] * plan.network.tied + [vocabulary]
    )
    model, optimizer = keras.Sequential(layers), keras.optimizers.AdamW(global_clipnorm=1)
    optimizer.build(model.trainable_variables)
    ids = sample_zipf_tokens(vocabulary, (plan.batch.size, plan.batch.sequence_length + 1))

    @tf.function
    def step(ids: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = tf.cast(model(ids[:, :-1]), tf.float32)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(ids[:, 1:], logits)
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return lambda: float(step(ids))


def build_pytorch_step(plan: Plan, vocabulary: int, precision: str) -> Callable[[], object]:
    import torch

    from tools.benchmarks.peers import Peer, iterate_losses, update_weights

    model = Peer(
        vocabulary,
        plan.network.embedding_size,
        plan.network.hidden_size,
        plan.network.layer_count,
        tied=plan.network.tied,
    )
    ids = torch.tensor(
        sample_zipf_tokens(vocabulary, plan.batch.size * (plan.batch.sequence_length + 1))
    )
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        with torch.autocast("cpu", enabled=precision == "bfloat16"):
            (loss,) = iterate_losses(model, ids, plan.batch.size, plan.batch.sequence_length)
        update_weights(model, optimizer, loss, 1)

    return step


def build_matmul(plan: Plan, vocabulary: int, precision: str) -> Callable[[], object]:
    load_backend()
    import tensorflow as tf

    from engine.training.steps.xla.ops import matmul_float32

    square, compiled = (
        tf.ones((LARGE, LARGE), precision),
        tf.function(matmul_float32, jit_compile=True),
    )
    return lambda: compiled(square, square)


CONTENDERS: dict[str, Any] = {  # the fastest of a contender's settings counts
    "ours": (build_product_step, "sampled softmax"),
    "ours with the full softmax": (build_product_step, "full softmax"),
    "Keras": (build_keras_step, "float32"),
    "PyTorch": (build_pytorch_step, *PRECISIONS),
    "peak": (build_matmul, *PRECISIONS),
}


def benchmark_steps(data: Path, rounds: int) -> None:
    def time_burst(worker: Any, shape: str) -> float:
        print(shape, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    print("Training step: thousands of tokens a second, and our lead")
    with ExitStack() as running:
        workers = {
            name: [
                running.enter_context(
                    subprocess.Popen(
                        [sys.executable, "-m", __name__, name, setting], text=True, **pipes
                    )
                )
                for setting in settings
            ]
            for name, (_, *settings) in CONTENDERS.items()
        }
        for shape, (plan, vocabulary) in SHAPES.items():
            turns = [
                [min(time_burst(worker, shape) for worker in group) for group in workers.values()]
                for _ in range(3 * rounds)
            ]
            *columns, large = np.transpose(turns)
            # A product is two operations for each multiplication, once forward and twice backward.
            operations = 6 * count_step_work(plan, vocabulary, Machine(cores=1))["products"]
            print(
                f"  {shape}: {median(operations / columns[0] * large) / 2 / LARGE**3:.0%} of peak"
            )
            for name, seconds in zip(CONTENDERS, columns, strict=False):
                speed = plan.batch.size * plan.batch.sequence_length / median(seconds)
                print(f"    {name}: {speed / 1e3:.0f}; {format_ratios(seconds / columns[0])}")


if __name__ == "__main__":
    compiled_steps: dict[str, Callable[[], object]] = {}
    for shape in map(str.strip, sys.stdin):
        if shape not in compiled_steps:
            compiled_steps = {shape: CONTENDERS[sys.argv[1]][0](*SHAPES[shape], sys.argv[2])}
        print(measure_seconds(compiled_steps[shape]), flush=True)
