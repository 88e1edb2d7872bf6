"""The stock step as TensorFlow would run it on a GPU, traced without one."""

import pytest
import tensorflow as tf
from keras.src.backend.tensorflow import rnn
from tensorflow.python.framework import kernels

from engine.tokens import encode_split
from engine.training.data.batches import Batches
from engine.training.planning.plan import Plan
from engine.training.steps.stock import StockStep
from tests.factories import make_corpus, make_prose, make_random_snapshot

DROPOUTS = dict.fromkeys(("dropout", "input_dropout", "weight_dropout", "token_dropout"), 0.1)


def make_batches(snapshot, plan):
    sequences = encode_split(snapshot.tokenizer, make_corpus((0, make_prose(10), "", "")), "train")
    return Batches(sequences, snapshot.architecture, plan, seed=0)


def is_host_operation(operation):
    """Return whether no GPU kernel of `operation` has its first output in device memory."""

    def is_gpu_kernel(kernel):
        constraints = [
            (operation.get_attr(constraint.name), constraint.allowed_values.list.type)
            for constraint in kernel.constraint
        ]
        return kernel.device_type in ("GPU", "DEFAULT") and all(
            value.as_datatype_enum in allowed_dtypes
            for value, allowed_dtypes in constraints
            if isinstance(value, tf.DType)
        )

    output_name = operation.op_def.output_arg[0].name
    registered = kernels.get_registered_kernels_for_op(operation.type).kernel
    return all(
        output_name in kernel.host_memory_arg for kernel in filter(is_gpu_kernel, registered)
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # from TensorFlow's AutoGraph
def test_graph_uses_cudnn_and_has_no_large_tensor_on_the_host(monkeypatch):
    monkeypatch.setattr(rnn, "_is_gpu_available", lambda: True)
    snapshot = make_random_snapshot(layers=2, pointer=9, tied=True, hidden=32)
    plan = Plan().replace_values(batch=16, window=20, average=True, **DROPOUTS)
    batch = make_batches(snapshot, plan).get_batch(0)
    arrays = batch.rows | batch.shared
    step = StockStep(snapshot.architecture, plan.step_config, gpu=False)
    inputs = tf.nest.map_structure(tf.constant, arrays), None, None
    graph = tf.function(step._model.train_step).get_concrete_function(inputs).graph
    operations = graph.get_operations()
    assert [operation.type for operation in operations].count("CudnnRNNV3") == 2
    large_operations = [
        operation
        for operation in operations
        if operation.type not in ("Const", "Placeholder") and operation.outputs
        if (operation.outputs[0].shape.num_elements() or 0) > plan.batch.token_count
    ]
    assert len(large_operations) > 100
    assert [operation.name for operation in filter(is_host_operation, large_operations)] == []
    assert max(array.size for array in arrays.values()) == plan.batch.token_count


def test_gpu_step_reads_its_mean_loss_every_16_steps():
    snapshot, plan = make_random_snapshot(), Plan().replace_values(batch=4, window=5)

    def collect_losses(gpu):  # without a GPU, Keras's default device is the CPU
        step = StockStep(snapshot.architecture, plan.step_config, gpu)
        step.start(make_batches(snapshot, plan), 0, snapshot.weights)
        return [step.train(index, 0.01)[0] for index in range(20)]

    mean_loss = sum(collect_losses(gpu=False)[:16]) / 16
    assert collect_losses(gpu=True) == pytest.approx([0] * 15 + [mean_loss] * 5)
