"""Fitting a plan to the corpus, the budget and the machine, by the rules of assets/planner.toml.

The sections of that file are rows of one table: each that applies overrides the default row. Values
are set by their flat names, those of `--set`: `window` is the sequence length, `rate` the learning
rate and `sharpness` the radius of sharpness-aware minimization (SAM).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import log2
from typing import Any

import numpy as np

from engine.layout import Layout
from engine.training.data.batches import count_steps_per_epoch
from engine.training.data.dataset import Dataset
from engine.training.planning.costs import estimate_scoring_seconds, estimate_step_seconds
from engine.training.planning.machine import MIN_SHARD_ROWS, REFERENCE_MACHINE, Machine
from engine.training.planning.plan import NETWORK_FIELDS, NetworkConfig, Plan
from engine.training.planning.rules import HyperparameterRules, load_rules, load_thresholds
from engine.training.settings import Settings

# The batch and the n-gram table depend on the epochs that fit the budget, which depend on them.
_FIXED_POINT_ITERATIONS = 3


@dataclass(frozen=True)
class PlanningProblem:
    """What a plan is fitted to."""

    data: Dataset
    settings: Settings
    machine: Machine
    overrides: Mapping[str, Any]  # by flat name; the planner does not change these

    @cached_property
    def token_count(self) -> int:
        return self.data.train.token_count

    @property
    def is_list(self) -> bool:
        return self.data.corpus.layout is Layout.LIST

    @property
    def is_long_text(self) -> bool:
        return self.token_count > load_thresholds().long_text_tokens

    @property
    def has_large_vocabulary(self) -> bool:
        return self.data.vocabulary_size > load_thresholds().large_vocabulary_size

    def update_plan(self, plan: Plan, **values: Any) -> Plan:
        """Return `plan` with `values`, by flat name, except where `overrides` has the name."""
        return plan.replace_values(**{**values, **self.overrides})

    def estimate_step_seconds(self, plan: Plan) -> float:
        return estimate_step_seconds(plan, self.data.vocabulary_size, self.machine)

    def estimate_steps(self, plan: Plan) -> float:
        """Return the number of steps after which a run of `plan` would end."""
        if self.settings.steps:
            return self.settings.steps
        max_steps = plan.schedule.max_epochs * count_steps_per_epoch(self.data.train, plan.batch)
        if budget_seconds := self.settings.budget_seconds:
            return min(max_steps, budget_seconds / self.estimate_step_seconds(plan))
        return max_steps

    def estimate_epochs(self, plan: Plan) -> float:
        steps_per_epoch = count_steps_per_epoch(self.data.train, plan.batch)
        return max(1e-6, self.estimate_steps(plan) / steps_per_epoch)


def plan_from_scratch(problem: PlanningProblem) -> Plan:
    """Plan the narrowest network that uses the budget well, short of one that would overfit."""
    rules = load_rules(_select_base_rows(problem))
    for width in rules.widths:
        plan = _create_plan(problem, rules, rules.max_epochs(problem.token_count))
        plan = _choose_network(problem, rules, plan, width)
        for _ in range(_FIXED_POINT_ITERATIONS):
            plan = _choose_batch(problem, rules, plan)
            plan = _choose_ngram_table(problem, rules, plan)
        is_too_wide = width > rules.max_width(problem.token_count)
        if is_too_wide or _is_wide_enough(problem, rules, plan, width):
            break
    return _complete_plan(problem, rules, plan)


def plan_fine_tuning(problem: PlanningProblem, network: NetworkConfig, loss_ratio: float) -> Plan:
    """Plan the fine-tuning of a base model with this `network`.

    `loss_ratio` is the base model's loss on the text, divided by that of an n-gram model of it.
    """
    base_values = Plan(network).to_flat()
    network_values = {name: base_values[name] for name in NETWORK_FIELDS}
    problem = replace(problem, overrides={**problem.overrides, **network_values})
    rules = load_rules(_select_base_rows(problem) + _select_fine_tuning_rows(problem))
    max_epochs = rules.max_epochs(problem.token_count) * rules.epochs_factor(loss_ratio)
    plan = _create_plan(problem, rules, max_epochs)
    for _ in range(_FIXED_POINT_ITERATIONS):
        plan = _choose_batch(problem, rules, plan)
    sam_plan = problem.update_plan(plan, sharpness=rules.sam_radius)
    if problem.estimate_epochs(sam_plan) >= rules.min_sam_epochs:
        plan = sam_plan
    return _complete_plan(problem, rules, plan)


def _select_base_rows(problem: PlanningProblem) -> list[str]:
    is_large, is_gpu = problem.has_large_vocabulary, problem.machine.gpu
    conditions = {
        "long_text": problem.is_long_text,
        "list": problem.is_list and not is_large,
        "gpu": is_gpu,
        "large_vocabulary": is_large,
        "large_vocabulary_not_list": is_large and not problem.is_list,
        "large_vocabulary_gpu": is_large and is_gpu,
    }
    return [name for name, applies in conditions.items() if applies]


def _select_fine_tuning_rows(problem: PlanningProblem) -> list[str]:
    is_large = problem.has_large_vocabulary
    conditions = {
        "fine_tuning": True,
        "fine_tuning_large_vocabulary_long_text": is_large and problem.is_long_text,
        "fine_tuning_large_vocabulary_short_text": is_large and not problem.is_long_text,
        "fine_tuning_list": problem.is_list and not is_large,
    }
    return [name for name, applies in conditions.items() if applies]


def _create_plan(problem: PlanningProblem, rules: HyperparameterRules, max_epochs: float) -> Plan:
    """Return a plan with the values that depend on neither the network nor the batch."""
    is_sampling_worthwhile = problem.data.vocabulary_size > 2 * rules.negative_sample_count
    return problem.update_plan(
        Plan(),
        negatives=rules.negative_sample_count if is_sampling_worthwhile else 0,
        epochs=round(max_epochs),
        average=True,
        cooldown=rules.cooldown_fraction,
        epsilon=rules.epsilon,
        keep_pointer=rules.freeze_pointer,
        locked_dropout=rules.locked_dropout,
    )


def _complete_plan(problem: PlanningProblem, rules: HyperparameterRules, plan: Plan) -> Plan:
    """Choose the values that do not affect the time of a step."""
    plan = _choose_optimizer_values(problem, rules, plan)
    plan = _choose_regularization(problem, rules, plan)
    return _choose_evaluations(problem, rules, plan)


def _choose_network(
    problem: PlanningProblem, rules: HyperparameterRules, plan: Plan, width: int
) -> Plan:
    if width > rules.max_single_layer_width:
        layer_count, hidden_size = 2, _round_to_multiple(width * rules.two_layer_width_factor, 32)
    else:
        layer_count, hidden_size = 1, width
    hidden_size = problem.overrides.get("hidden", hidden_size)
    return problem.update_plan(
        plan,
        hidden=hidden_size,
        layers=layer_count,
        embedding=_round_to_multiple(rules.embedding_size(hidden_size), 16),
        tied=rules.tied,
        pointer=rules.pointer_window,
    )


def _is_wide_enough(
    problem: PlanningProblem, rules: HyperparameterRules, plan: Plan, width: int
) -> bool:
    step_seconds = estimate_step_seconds(plan, problem.data.vocabulary_size, REFERENCE_MACHINE)
    work_seconds = problem.estimate_steps(plan) * step_seconds  # on the reference machine
    max_epochs = rules.epochs_before_widening(work_seconds / problem.token_count)
    return width >= rules.width(work_seconds) and problem.estimate_epochs(plan) <= max_epochs


def _choose_batch(problem: PlanningProblem, rules: HyperparameterRules, plan: Plan) -> Plan:
    machine = problem.machine
    batch_tokens = rules.batch_tokens(problem.estimate_epochs(plan) * problem.token_count)
    if plan.network.ngram_buckets:
        batch_tokens *= rules.batch_factor_with_ngrams
    if not machine.gpu:
        batch_tokens *= (machine.cores / REFERENCE_MACHINE.cores) ** 0.5
    batch_tokens = min(batch_tokens, problem.token_count / rules.min_steps_per_epoch)
    batch_tokens = max(batch_tokens, rules.min_batch_tokens)

    if problem.is_list:
        item_lengths = problem.data.train.ends - problem.data.train.starts
        percentile = float(np.percentile(item_lengths, rules.item_length_percentile))
        sequence_length = int(_clip_value(percentile, *rules.item_sequence_length_range))
    else:
        sequence_length = int(rules.sequence_length(batch_tokens))
    sequence_length = problem.overrides.get("window", sequence_length)

    # The batch size is a whole number of shards. A small batch uses fewer cores.
    row_count = batch_tokens / sequence_length
    shard_count = min(machine.cores, max(REFERENCE_MACHINE.cores, int(row_count / MIN_SHARD_ROWS)))
    batch_size = _round_to_multiple(row_count, MIN_SHARD_ROWS * shard_count)
    return problem.update_plan(plan, window=sequence_length, batch=batch_size)


def _choose_ngram_table(problem: PlanningProblem, rules: HyperparameterRules, plan: Plan) -> Plan:
    epochs = problem.estimate_epochs(plan)
    row_count = problem.token_count * min(epochs, 1) * rules.ngram_rows_per_token(max(epochs, 1))
    if epochs > rules.max_ngram_epochs or row_count < rules.min_ngram_rows:
        return problem.update_plan(plan, ngram_buckets=0)
    bucket_count = min(1 << round(log2(row_count)), rules.max_ngram_rows)
    ngram_length = int(min(rules.ngram_length(bucket_count), rules.max_ngram_length(epochs)))
    return problem.update_plan(plan, ngram_buckets=bucket_count, ngram_length=ngram_length)


def _choose_optimizer_values(
    problem: PlanningProblem, rules: HyperparameterRules, plan: Plan
) -> Plan:
    learning_rate = (
        rules.learning_rate(plan.network.hidden_size)
        * rules.text_rate_factor(problem.token_count)
        * rules.batch_rate_factor(plan.batch.token_count)
    )
    max_warmup_steps = int(problem.estimate_steps(plan) / rules.steps_per_warmup_step)
    # Large tables get lazy updates: only the rows that a batch uses change.
    has_lazy_rows = (
        plan.batch.negative_sample_count or plan.network.ngram_buckets >= rules.min_lazy_ngram_rows
    )
    return problem.update_plan(
        plan,
        rate=_round_to_two_digits(learning_rate),
        warmup=min(plan.schedule.warmup_steps, max_warmup_steps),
        momentum=rules.lazy_momentum if has_lazy_rows else plan.optimizer.momentum,
    )


def _choose_regularization(
    problem: PlanningProblem, rules: HyperparameterRules, plan: Plan
) -> Plan:
    network, epochs = plan.network, problem.estimate_epochs(plan)
    first_layer_weights = 4 * network.hidden_size * (network.embedding_size + network.hidden_size)
    # A network that is large for its text gets more of every kind of regularization.
    extra = rules.extra_regularization(first_layer_weights / problem.token_count)
    extra = min(extra * rules.extra_regularization_factor(epochs), rules.max_extra_regularization)
    curves = {
        "weight_decay": rules.weight_decay,
        "dropout": rules.output_dropout,
        "input_dropout": rules.input_dropout,
        "weight_dropout": rules.weight_dropout,
    }
    values = {
        name: curves[name](epochs) + weight * extra
        for name, weight in zip(curves, rules.extra_regularization_weights, strict=True)
    }
    values["token_dropout"] = rules.token_dropout(epochs)
    if network.ngram_buckets:
        min_input_dropout = rules.input_dropout_with_ngrams(epochs)
        values["input_dropout"] = max(values["input_dropout"], min_input_dropout)
        values["ngram_dropout"] = rules.ngram_dropout(epochs)
    rounded_values = {name: _round_to_two_digits(value) for name, value in values.items()}
    return problem.update_plan(plan, **rounded_values)


def _choose_evaluations(problem: PlanningProblem, rules: HyperparameterRules, plan: Plan) -> Plan:
    run_seconds = problem.estimate_steps(plan) * problem.estimate_step_seconds(plan)
    scoring_seconds = rules.evaluation_time_fraction / rules.evaluation_cost_factor * run_seconds
    token_seconds = estimate_scoring_seconds(plan, problem.data.vocabulary_size, problem.machine)
    total_tokens = scoring_seconds / token_seconds
    count = min(rules.evaluation_count(run_seconds), total_tokens / rules.preferred_sample_tokens)
    count = round(_clip_value(count, *rules.evaluation_count_range))
    sample_tokens = _clip_value(total_tokens / count, *rules.sample_tokens_range)
    return problem.update_plan(
        plan, evaluations=count, sample_tokens=_round_to_multiple(sample_tokens, 500)
    )


def _round_to_multiple(value: float, unit: int) -> int:
    """Return the positive multiple of `unit` that is nearest to `value`."""
    return unit * max(1, round(value / unit))


def _round_to_two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _clip_value(value: float, minimum: float, maximum: float) -> float:
    return min(max(value, minimum), maximum)
