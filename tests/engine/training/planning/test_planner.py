from functools import cache

import pytest

from engine.corpus import TextSource, load_corpus
from engine.training import Plan, Settings
from engine.training.jobs import create_job
from engine.training.planning.machine import REFERENCE_MACHINE, Machine
from engine.training.planning.plan import NetworkConfig
from engine.training.planning.planner import PlanningProblem, plan_fine_tuning, plan_from_scratch

LONG_TEXT = 900_000  # characters
SHORT_TEXT = 10_000
CPU_MACHINES = [REFERENCE_MACHINE, Machine(cores=1, speed=0.3)]
BASE_NETWORK = NetworkConfig(hidden_size=512, layer_count=2, embedding_size=256)


@cache
def load_speeches():
    return "".join(document.train for document in load_corpus(["speeches"]).documents)


@cache
def load_dataset(character_count, level):
    corpus = load_corpus([TextSource(load_speeches()[:character_count])])
    return create_job(corpus, Settings(level=level), None).data


def make_problem(character_count, seconds, level="char", machine=REFERENCE_MACHINE, **overrides):
    data = load_dataset(character_count, level)
    return PlanningProblem(data, Settings(seconds=seconds), machine, overrides)


def make_plan(*arguments, **options):
    return plan_from_scratch(make_problem(*arguments, **options))


def count_recurrent_weights(plan):
    return 4 * plan.network.hidden_size**2 * (2 * plan.network.layer_count - 1)


@pytest.mark.parametrize("level", ["char", "word"])
@pytest.mark.parametrize("machine", [*CPU_MACHINES, Machine(gpu=True)])
@pytest.mark.parametrize("character_count", [500, SHORT_TEXT, LONG_TEXT])
def test_more_time_gives_a_valid_plan_with_a_network_that_is_no_smaller(
    character_count, machine, level
):
    budgets = (1, 10, 60, 300, 3600)
    plans = [make_plan(character_count, seconds, level, machine) for seconds in budgets]
    sizes = [count_recurrent_weights(plan) for plan in plans]
    assert sizes == sorted(sizes)
    assert [Plan.from_flat(plan.to_flat()) for plan in plans] == plans


@pytest.mark.parametrize("level", ["char", "word"])
@pytest.mark.parametrize("machine", CPU_MACHINES)
def test_more_time_enlarges_the_network_for_a_long_text_on_a_cpu(machine, level):
    second_plan, hour_plan = (
        make_plan(LONG_TEXT, seconds, level, machine) for seconds in (1, 3600)
    )
    assert count_recurrent_weights(second_plan) < count_recurrent_weights(hour_plan)


def test_only_a_run_of_few_epochs_gets_an_ngram_table():
    assert make_plan(LONG_TEXT, 3).network.ngram_buckets > 0
    assert make_plan(LONG_TEXT, 300).network.ngram_buckets == 0


def test_dropout_rises_with_the_epochs():
    plans = make_plan(LONG_TEXT, 3), make_plan(LONG_TEXT, 300), make_plan(SHORT_TEXT, 60)
    rates = [plan.regularization.output_dropout for plan in plans]
    assert 0 == rates[0] < rates[1] < rates[2]


def test_only_a_large_vocabulary_gets_a_pointer_by_default():
    assert make_plan(LONG_TEXT, 60, "word").network.pointer_window > 0
    assert make_plan(LONG_TEXT, 60, "word", pointer=0).network.pointer_window == 0
    assert make_plan(LONG_TEXT, 60, "char").network.pointer_window == 0


def test_half_the_speed_is_planned_as_half_the_time():
    expected = make_plan(LONG_TEXT, 30).network.hidden_size
    assert make_plan(LONG_TEXT, 60, machine=Machine(speed=0.5)).network.hidden_size == expected
    assert make_plan(LONG_TEXT, 120).network.hidden_size > expected


def test_plan_is_fitted_around_overrides():
    plan = make_plan(LONG_TEXT, 10, hidden=1024, dropout=0.5)
    assert (plan.network.hidden_size, plan.regularization.output_dropout) == (1024, 0.5)
    assert plan.schedule.learning_rate < make_plan(LONG_TEXT, 10).schedule.learning_rate


@pytest.mark.parametrize("level", ["char", "word"])
def test_weight_tying_leaves_the_other_sizes_about_equal(level):
    tied, untied = (make_plan(LONG_TEXT, 60, level, tied=tied) for tied in (True, False))
    assert abs(tied.network.hidden_size - untied.network.hidden_size) <= 32
    assert tied.batch.negative_sample_count == untied.batch.negative_sample_count


def test_more_cores_do_not_enlarge_the_batch_of_a_short_text():
    plan = make_plan(SHORT_TEXT, 60, machine=Machine(cores=8))
    assert plan.batch.size == make_plan(SHORT_TEXT, 60).batch.size


def test_fine_tuning_uses_the_base_network():
    assert plan_fine_tuning(make_problem(LONG_TEXT, 3), BASE_NETWORK, 1).network == BASE_NETWORK


def test_sam_is_only_for_fine_tuning_with_time_for_more_than_one_epoch():
    long_run, short_run = (make_problem(200_000, seconds, "subword") for seconds in (60, 5))
    assert plan_fine_tuning(long_run, BASE_NETWORK, 1).regularization.sam_radius > 0
    assert plan_fine_tuning(short_run, BASE_NETWORK, 1).regularization.sam_radius == 0
    assert plan_from_scratch(long_run).regularization.sam_radius == 0
