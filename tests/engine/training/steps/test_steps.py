"""The tuned step and the NumPy pass are equivalent to the stock Keras layers."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from engine.corpus import load_corpus
from engine.errors import UserError
from engine.model import score_sequences
from engine.tokens import CharacterTokenizer, encode_split
from engine.training import Settings
from engine.training.data.batches import Batches
from engine.training.jobs import create_job
from engine.training.planning.plan import Plan
from engine.training.steps import acquire_step
from engine.training.steps.sparse import select_sparse_tables
from engine.training.steps.stock import StockStep
from engine.training.steps.xla.lstm import TunedLSTM
from engine.training.steps.xla.step import TunedStep
from tests.factories import make_corpus, make_prose, make_random_snapshot

SGD_PLAN = Plan().replace_values(batch=16, window=5, optimizer="sgd", clip=1e6, bfloat16=False)
DROPOUTS = {"dropout": 0.2, "input_dropout": 0.2, "token_dropout": 0.2, "weight_dropout": 0.2}
PROSE = make_prose(10)


def encode_text(snapshot, text=PROSE, layout="prose"):
    """Encode `text` as one training document, in the last voice of `snapshot` if it has any."""
    corpus = make_corpus(
        (len(snapshot.voices), text, "", ""), voices=snapshot.voices, layout=layout
    )
    return encode_split(snapshot.tokenizer, corpus, "train", snapshot.voices)


def make_stock_step(snapshot, plan):
    return StockStep(snapshot.architecture, plan.step_config, gpu=False)


def make_tuned_step(snapshot, plan):
    return TunedStep(snapshot.architecture, plan.step_config)


def train_steps(step, snapshot, plan, sequences, step_count, learning_rate=0.1):
    """Train from the weights of `snapshot`. Return the losses and the checkpoint arrays."""
    step.start(Batches(sequences, snapshot.architecture, plan, 0), 0, snapshot.weights)
    losses = [step.train(index, learning_rate)[0] for index in range(step_count)]
    return losses, step.get_checkpoint_arrays()


def assert_arrays_close(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=tolerance, err_msg=name)


def assert_steps_equivalent(snapshot, plan, sequences, step_count, learning_rate):
    stock_step, tuned_step = make_stock_step(snapshot, plan), make_tuned_step(snapshot, plan)
    arguments = snapshot, plan, sequences, step_count, learning_rate
    stock_losses, stock_arrays = train_steps(stock_step, *arguments)
    tuned_losses, tuned_arrays = train_steps(tuned_step, *arguments)
    assert tuned_losses == pytest.approx(stock_losses, rel=1e-4)
    assert_arrays_close(tuned_arrays, stock_arrays, 2e-4)
    assert_arrays_close(tuned_step.get_weights(), stock_step.get_weights(), 2e-4)
    assert np.abs(stock_arrays["embedding"] - snapshot.weights["embedding"]).max() > 0.0009


@pytest.mark.parametrize(
    ("dtype", "units", "tolerance"),
    [
        (tf.float32, 6, 1e-5),
        pytest.param(tf.float32, 512, 1e-4, marks=pytest.mark.slow),
        (tf.bfloat16, 6, 0.03),
    ],
)
def test_tuned_lstm_has_the_stock_outputs_and_gradients(dtype, units, tolerance):
    rng = np.random.default_rng(0)
    x, h, c, output_gradient = (
        tf.constant(rng.normal(size=shape), tf.float32)
        for shape in [(3, 7, 4), (3, units), (3, units), (3, 7, units)]
    )
    options = {"return_sequences": True, "return_state": True, "recurrent_initializer": "zeros"}
    stock, tuned = tf.keras.layers.LSTM(units, **options), TunedLSTM(units, dtype, **options)
    for layer in (stock, tuned):
        layer.build(x.shape)
        rng = np.random.default_rng(1)
        layer.set_weights(
            [rng.normal(0, 1.2 / units**0.5, weight.shape) for weight in layer.weights]
        )

    def compute_outputs_and_gradients(layer):
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = layer(x, initial_state=[h, c])
            loss = tf.reduce_sum(outputs[0] * output_gradient)
        return [*outputs, *tape.gradient(loss, [x, *(weight.value for weight in layer.weights)])]

    run_tuned = tf.function(
        lambda: compute_outputs_and_gradients(tuned), jit_compile=True, autograph=False
    )
    for actual, expected in zip(run_tuned(), compute_outputs_and_gradients(stock), strict=True):
        assert np.abs(actual - expected).max() < tolerance * np.abs(expected).max()


@pytest.mark.parametrize(
    ("shape", "plan_values"),
    [
        pytest.param(
            {"layers": 2, "ngram_buckets": 40, "voices": ("one",), "pointer": 7},
            DROPOUTS | {"optimizer": "adamw"},
            id="adamw",
        ),
        pytest.param(
            {"tied": True, "pointer": 3},
            DROPOUTS | {"negatives": 4, "window": 2, "keep_pointer": True, "sharpness": 0.5},
            id="sam",
            marks=pytest.mark.slow,
        ),
        # These batches are small enough for sparse updates of the vocabulary.
        pytest.param(
            {"tied": True, "ngram_buckets": 500, "ngram_length": 6, "pointer": 3},
            {"negatives": 4, "batch": 3, "window": 2, "keep_pointer": True},
            id="sparse-tied",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            {"layers": 2, "norm": False},
            {"negatives": 4, "batch": 3, "window": 2, "sum_window": True},
            id="sparse-untied",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_steps_are_equivalent(shape, plan_values):
    snapshot, plan = make_random_snapshot(**shape), SGD_PLAN.replace_values(**plan_values)
    assert_steps_equivalent(snapshot, plan, encode_text(snapshot), 3, learning_rate=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("level", "table"), [("char", "ngram_buckets"), ("word", "vocabulary")])
def test_steps_are_equivalent_under_the_default_plans(level, table):
    settings = Settings(level, steps=700, seed=0, values={"bfloat16": False})
    job = create_job(load_corpus(["speeches"]), settings, None)
    state, _ = job.start(gpu=False)
    plan = state.plan.replace_values(clip=0.05)  # so that every step is clipped
    sparse_tables = select_sparse_tables(state.best.architecture, plan.batch)
    assert [sparse_table.size_field for sparse_table in sparse_tables] == [table]
    assert plan.regularization.weight_decay and plan.optimizer.momentum
    assert_steps_equivalent(state.best, plan, job.data.train, 10, plan.schedule.learning_rate / 10)


@pytest.mark.slow
def test_sam_step_uses_the_gradient_at_the_perturbed_weights():
    snapshot = make_random_snapshot()
    sequences = encode_text(snapshot)

    def measure_gradients(step, weights):
        _, updated = train_steps(
            step, replace(snapshot, weights=weights), SGD_PLAN, sequences, 1, 1
        )
        return {name: weights[name] - updated[name] for name in weights}

    sgd_step = make_tuned_step(snapshot, SGD_PLAN)
    gradients = measure_gradients(sgd_step, snapshot.weights)
    norm = np.sqrt(sum((gradient**2).sum() for gradient in gradients.values()))
    perturbed = {name: snapshot.weights[name] + 2 * gradients[name] / norm for name in gradients}
    sam_step = make_tuned_step(snapshot, SGD_PLAN.replace_values(sharpness=2))
    actual = measure_gradients(sam_step, snapshot.weights)
    assert_arrays_close(actual, measure_gradients(sgd_step, perturbed), 1e-5)
    assert np.abs(actual["output"] - gradients["output"]).max() > 0.01


def test_restore_rejects_a_misnamed_weight():
    snapshot = make_random_snapshot()
    weights = {name.replace("bias", "bais"): weight for name, weight in snapshot.weights.items()}
    with pytest.raises(UserError, match=r"lstm0\.bais"):
        make_tuned_step(snapshot, SGD_PLAN).restore(weights)


def test_step_is_reused_unless_a_compiled_value_differs():
    architecture = make_random_snapshot().architecture

    def get_step(**plan_values):
        config = SGD_PLAN.replace_values(**plan_values).step_config
        with acquire_step(architecture, config, gpu=False) as step:
            return step

    first_step = get_step()
    assert get_step(rate=1, evaluations=3, ngram_dropout=0.5) is first_step
    assert get_step(dropout=0.5) is not first_step


@pytest.mark.parametrize(
    "shape",
    [{"layers": 2, "ngram_buckets": 40, "tied": True, "pointer": 4}, {"layers": 2, "norm": False}],
)
def test_numpy_pass_has_the_loss_of_the_stock_layers(shape):
    snapshot, plan = make_random_snapshot(**shape), SGD_PLAN.replace_values(batch=3, window=9)
    sequences = encode_text(snapshot, "The fox\nsold\na boat\n", layout="list")
    (loss,), _ = train_steps(make_stock_step(snapshot, plan), snapshot, plan, sequences, 1)
    assert score_sequences(snapshot, sequences).loss == pytest.approx(loss, rel=1e-5)


def test_pointer_memory_is_carried_between_batches_as_in_the_numpy_pass():
    snapshot, plan = make_random_snapshot(pointer=7), SGD_PLAN.replace_values(batch=1, window=5)
    sequences = encode_text(snapshot, PROSE[:30])
    step = make_stock_step(snapshot, plan)
    losses, _ = train_steps(step, snapshot, plan, sequences, 6, learning_rate=0)
    assert score_sequences(snapshot, sequences).loss == pytest.approx(np.mean(losses), rel=1e-5)
    shorter = replace(snapshot, architecture=replace(snapshot.architecture, pointer=6))
    assert score_sequences(shorter, sequences).loss != pytest.approx(np.mean(losses), rel=1e-4)


@pytest.mark.slow
def test_pointer_gradient_is_the_same_with_the_sampled_and_the_full_softmax():
    rng = np.random.default_rng(0)
    text = "".join(map(chr, 0x4E00 + rng.integers(200, size=2000)))  # every token is rare
    snapshot = make_random_snapshot(CharacterTokenizer().extend_vocabulary([text]), pointer=20)
    bias = np.zeros_like(snapshot.weights["pointer_bias"])
    bias[-2] = 3  # gives the sentinel about half of the probability
    snapshot = replace(snapshot, weights=snapshot.weights | {"pointer_bias": bias})

    def measure_loss_and_update(negative_count):
        plan = SGD_PLAN.replace_values(window=20, negatives=negative_count)
        step = make_stock_step(snapshot, plan)
        (loss,), updated = train_steps(step, snapshot, plan, encode_text(snapshot, text), 1, 1)
        return loss, updated["pointer"] - snapshot.weights["pointer"]

    full_loss, full_update = measure_loss_and_update(0)
    sampled_loss, sampled_update = measure_loss_and_update(20)
    assert sampled_loss == pytest.approx(full_loss, rel=0.05)
    assert np.linalg.norm(sampled_update - full_update) < 0.01 * np.linalg.norm(full_update)


def test_weight_average_follows_a_power_function_also_with_lazy_updates():
    snapshot = make_random_snapshot(tied=True)
    plan = SGD_PLAN.replace_values(optimizer="adamw", negatives=4, batch=3, window=2, average=True)
    checkpoints = []
    with acquire_step(snapshot.architecture, plan.step_config, gpu=False) as step:
        train_steps(step, snapshot, plan, encode_text(snapshot), 0)
        for index in range(40):
            step.train(index, 0.05)
            checkpoints.append(step.get_checkpoint_arrays())
    step_weights = np.diff(np.linspace(0, 1, 41) ** 12)
    for name, average in step.get_weights().items():
        expected = np.average([arrays[name] for arrays in checkpoints], 0, step_weights)
        np.testing.assert_allclose(average, expected, atol=1e-4, err_msg=name)
        assert np.abs(average - checkpoints[-1][name]).max() > 0.01
