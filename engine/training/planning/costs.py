"""The time and the memory that a plan takes, by formulas fitted to measurements."""

from math import sqrt

import psutil

from engine.errors import UserError
from engine.model import Architecture
from engine.training.planning.machine import REFERENCE_MACHINE, Machine, count_shards
from engine.training.planning.plan import NetworkConfig, Plan

# The time of a float32 matmul, relative to a bfloat16 matmul on the reference machine.
_FLOAT32_SLOWDOWN = 1.5  # on a processor with bfloat16 instructions
_AVX2_SLOWDOWN = 4  # on a processor with AVX2 only
# For each unit of `count_step_work`, on the reference machine.
# tools/planner_fit/step_costs.py fits them.
_NANOSECONDS_PER_UNIT = {
    "calls": 1_200_000,  # the fixed overhead of a step
    "products": 0.012,  # a multiplication in a matmul
    "weight_packing": 0.091,  # copying a weight into the matmul kernel's layout
    "cells": 7.3,  # the gate arithmetic of one LSTM unit
    "logits": 2.0,
    "pointer": 8.6,  # an attention score, or an input of its projection
    "dense_update": 3.5,  # the optimizer's update of an LSTM weight
    "table_update": 3.2,  # the same, of an embedding weight
}
_BYTES_PER_PARAMETER = 4 * 12  # float32, with the gradient, the optimizer's slots and snapshots


def _count_multiplications(network: NetworkConfig, softmax_size: int) -> tuple[int, int]:
    """Count the multiplications of one token's forward pass: in the LSTMs, and in the output."""
    hidden_size, embedding_size = network.hidden_size, network.embedding_size
    lstm_count = 4 * hidden_size * (embedding_size + hidden_size * (2 * network.layer_count - 1))
    if network.tied:
        return lstm_count, embedding_size * (hidden_size + softmax_size)
    return lstm_count, hidden_size * softmax_size


def count_step_work(plan: Plan, vocabulary_size: int, machine: Machine) -> dict[str, float]:
    """Count each kind of operation that the busiest core of a CPU does in one training step."""
    network, batch = plan.network, plan.batch
    softmax_size = batch.get_softmax_size(vocabulary_size)
    lstm_count, output_count = _count_multiplications(network, softmax_size)
    shard_tokens = batch.token_count / count_shards(batch.size, machine.cores)
    if machine.bfloat16:
        slowdown = 1 if plan.optimizer.bfloat16 else _FLOAT32_SLOWDOWN
    else:
        slowdown = _AVX2_SLOWDOWN
    token_rows = min(vocabulary_size, batch.token_count + softmax_size)
    ngram_rows = min(network.ngram_buckets, batch.token_count * (network.ngram_length - 1))
    pointer_size = network.pointer_window + network.hidden_size if network.pointer_window else 0
    return {
        "calls": 1,
        "products": shard_tokens * (lstm_count + output_count) * slowdown,
        # XLA repacks the weights at each time step.
        "weight_packing": batch.sequence_length * lstm_count * slowdown,
        "cells": shard_tokens * network.hidden_size * network.layer_count,
        "logits": shard_tokens * softmax_size,
        "pointer": shard_tokens * pointer_size,
        "dense_update": lstm_count,  # the update is not sharded
        "table_update": (token_rows + ngram_rows) * network.embedding_size,
    }


def estimate_step_seconds(plan: Plan, vocabulary_size: int, machine: Machine) -> float:
    gradient_count = 2 if plan.regularization.sam_radius else 1
    if machine.gpu:  # seconds: for each step, for each layer and time step, for each multiplication
        batch, softmax_size = plan.batch, plan.batch.get_softmax_size(vocabulary_size)
        multiplications = sum(_count_multiplications(plan.network, softmax_size))
        time_step_seconds = 4e-5 * plan.network.layer_count + 7e-14 * batch.size * multiplications
        return 3e-3 + gradient_count * batch.sequence_length * time_step_seconds
    work = count_step_work(plan, vocabulary_size, machine)
    nanoseconds = sum(_NANOSECONDS_PER_UNIT[name] * work[name] for name in work)
    return 1e-9 * gradient_count * nanoseconds / machine.speed


def estimate_scoring_seconds(plan: Plan, vocabulary_size: int, machine: Machine) -> float:
    """Estimate the time that the NumPy pass takes to score one token."""
    lstm_count, output_count = _count_multiplications(plan.network, vocabulary_size)
    microseconds = (
        3e-5 * lstm_count
        + 1.2e-5 * output_count
        + 0.002 * vocabulary_size
        + 0.008 * plan.network.hidden_size
        + 1
    )
    return 1e-6 * microseconds / machine.speed / sqrt(machine.cores / REFERENCE_MACHINE.cores)


def _estimate_bytes(architecture: Architecture, plan: Plan) -> tuple[int, int]:
    """Estimate the memory for the parameters, and for the activations of one batch."""
    softmax_size = plan.batch.get_softmax_size(architecture.vocabulary)
    token_bytes = 48 * architecture.hidden * architecture.layers + 12 * softmax_size
    return _BYTES_PER_PARAMETER * architecture.parameter_count, plan.batch.token_count * token_bytes


def build_memory_error(architecture: Architecture, plan: Plan) -> UserError:
    """Return an error that names the values which account for most of the memory."""
    parameter_bytes, activation_bytes = _estimate_bytes(architecture, plan)
    values = plan.to_flat()
    names = ("hidden", "layers") if parameter_bytes > activation_bytes else ("batch", "window")
    advice = " or ".join(f"{name} (now {values[name]})" for name in names)
    gigabytes = (parameter_bytes + activation_bytes) / 1e9
    return UserError(
        f"There is not enough memory for this plan, which needs about {gigabytes:.1f} GB. "
        f"Lower {advice}."
    )


def require_memory(architecture: Architecture, plan: Plan, gpu: bool) -> None:
    """Raise `UserError` if `plan` needs more host memory than is free.

    This is checked in advance because most systems kill a process instead of failing an allocation.
    """
    parameter_bytes, activation_bytes = _estimate_bytes(architecture, plan)
    free_bytes = psutil.virtual_memory().available + psutil.swap_memory().free
    if parameter_bytes + (0 if gpu else activation_bytes) > free_bytes:
        raise build_memory_error(architecture, plan)


def is_out_of_memory(error: Exception) -> bool:
    """Match `error` by its status name, since each backend has its own exception class."""
    description = f"{type(error).__name__} {error}".upper().replace("_", "")
    return isinstance(error, MemoryError) or "RESOURCEEXHAUSTED" in description
