"""Building the initial state of a run: from scratch, fine-tuned or resumed."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime
from math import ceil
from typing import Protocol

import msgspec

from engine.corpus import Corpus, speakers
from engine.errors import UserError
from engine.form import is_form_retained, measure_form
from engine.layout import Layout
from engine.model import Architecture, FloatArray, Snapshot, Weights
from engine.model.line_count_prior import LineCountPrior
from engine.model.provenance import Provenance
from engine.store import Checkpoint, History, Model, ModelCard
from engine.store.migrations import rescore_legacy_model
from engine.tokens import LEVEL_NAMES, START_ID, Level, get_voice_id
from engine.training.base_model import BaseModelChoice
from engine.training.data.batches import count_steps_per_epoch
from engine.training.data.dataset import (
    Dataset,
    choose_tokenizer_values,
    create_tokenizer,
    extend_tokenizer,
    tokenize_corpus,
)
from engine.training.evaluation import SampleEvaluator
from engine.training.planning.costs import estimate_step_seconds, require_memory
from engine.training.planning.machine import Machine, measure_machine
from engine.training.planning.plan import NetworkConfig, Plan
from engine.training.planning.planner import PlanningProblem, plan_fine_tuning, plan_from_scratch
from engine.training.schedule import Counters
from engine.training.settings import DEFAULT_SECONDS, Settings
from engine.training.state import TrainingState
from engine.training.steps.initialization import expand_weights, initialize_weights

_LEVEL_BY_TOKENIZER_FIELD: dict[str, Level] = {"min_count": "word", "subwords": "subword"}


class Job(Protocol):
    data: Dataset

    def start(self, gpu: bool) -> tuple[TrainingState, dict[str, FloatArray]]:
        """Return the run's state for this kind of device, and the arrays for `Step.restore`."""


def create_job(corpus: Corpus, settings: Settings, base: BaseModelChoice | None) -> NewJob:
    """Tokenize `corpus` for a run that fine-tunes `base`, or starts from scratch without it."""
    if base:
        tokenizer = extend_tokenizer(base.snapshot.tokenizer, corpus)
    else:
        values = choose_tokenizer_values(corpus, settings.get_overrides())
        tokenizer = create_tokenizer(settings.scratch_level, corpus, **values)
    for name, level in _LEVEL_BY_TOKENIZER_FIELD.items():
        if name in settings.values and (base or tokenizer.level != level):
            raise UserError(f"{name} applies only to a new model of {LEVEL_NAMES[level]}.")
    voices = base.snapshot.voices if base else ()
    voices += tuple(name for name in corpus.voices if not get_voice_id(voices, name))
    return NewJob(tokenize_corpus(corpus, tokenizer, voices), settings, base)


class NewJob:
    def __init__(
        self, data: Dataset, settings: Settings, base: BaseModelChoice | None = None
    ) -> None:
        self.data, self._settings, self._base = data, settings, base

    def build_plan(self, gpu: bool) -> Plan:
        # A run without a time budget must be reproducible, so it ignores the machine's speed.
        machine = measure_machine(gpu) if self._settings.budget_seconds else Machine(gpu)
        overrides = self._settings.get_overrides()
        overrides |= choose_tokenizer_values(self.data.corpus, overrides)
        problem = PlanningProblem(self.data, self._settings, machine, overrides)
        if not self._base:
            return plan_from_scratch(problem)
        network = NetworkConfig.from_architecture(self._base.snapshot.architecture)
        return plan_fine_tuning(problem, network, self._base.loss_ratio)

    def estimate_total_seconds(self, plan: Plan, gpu: bool) -> float:
        """Estimate the time that all epochs of `plan` would take on this machine."""
        step_seconds = estimate_step_seconds(plan, self.data.vocabulary_size, measure_machine(gpu))
        return _count_max_steps(plan, self.data) * step_seconds

    def start(self, gpu: bool) -> tuple[TrainingState, dict[str, FloatArray]]:
        settings, data, plan = self._settings, self.data, self.build_plan(gpu)
        seed = secrets.randbelow(1 << 31) if settings.seed is None else settings.seed
        architecture = plan.network.to_architecture(data.vocabulary_size, len(data.voices))
        require_memory(architecture, plan, gpu)
        uniform_range = plan.initialization.uniform_range
        weights = initialize_weights(architecture, data.train, uniform_range, seed)
        if self._base:
            weights = expand_weights(self._base.snapshot, self._base.voice, weights, data.train)
        last_step = settings.steps or _count_max_steps(plan, data)
        counters = Counters(settings.prompt, last_step, settings.budget_seconds)
        model = Model(
            self._build_snapshot(architecture, weights),
            self._build_card(architecture, plan, seed),
            History(),
            Checkpoint(msgspec.to_builtins(counters), weights),
        )
        return TrainingState(model, data), weights

    def _build_card(self, architecture: Architecture, plan: Plan, seed: int) -> ModelCard:
        data, corpus, base = self.data, self.data.corpus, self._base
        return ModelCard(
            corpus.name,
            corpus.digest,
            corpus.held_out_digest,
            data.tokenizer.level,
            architecture.parameter_count,
            datetime.now(UTC).replace(microsecond=0),
            train_tokens=data.train.token_count,
            valid_tokens=data.valid.token_count,
            valid_characters=data.valid.character_count,
            unknown_share=data.valid.unknown_fraction,
            reading=replace(self._settings.get_corpus_options(), valid=None, test=None),
            plan=plan.to_flat(),
            preset=self._settings.preset,
            started_from=base.path.stem if base else None,
            started_voice=base.voice if base else "",
            seed=seed,
        )

    def _build_snapshot(self, architecture: Architecture, weights: Weights) -> Snapshot:
        data, corpus = self.data, self.data.corpus
        provenance = self._base.snapshot.provenance if self._base else Provenance()
        snapshot = Snapshot(
            architecture,
            weights,
            data.tokenizer,
            data.voices,
            corpus.layout,
            speakers=speakers(corpus),
            provenance=provenance.add_corpus(corpus),
        )
        if is_form_retained(corpus.layout, is_fine_tuned=bool(self._base)):
            snapshot = replace(snapshot, form=measure_form(corpus, data.voices))
        if corpus.layout.itemized:
            item_lengths = data.train.ends - data.train.starts
            snapshot = replace(snapshot, max_item_tokens=int(item_lengths.max()))
        if corpus.layout is Layout.ITEMS and data.tokenizer.token_texts[START_ID] == "\n":
            text = "".join(document.train for document in corpus.documents)
            prior = LineCountPrior.fit(data.train, corpus.layout.split_segments(text))
            snapshot = replace(snapshot, line_count_prior=prior)
        return snapshot


class ResumedJob:
    """Continues an unfinished run, or trains a finished model further, within `budget_seconds`."""

    def __init__(self, model: Model, data: Dataset, budget_seconds: float | None) -> None:
        self._model, self.data, self._budget_seconds = model, data, budget_seconds

    def start(self, gpu: bool) -> tuple[TrainingState, dict[str, FloatArray]]:
        model, valid = self._model, self.data.valid
        if model.snapshot.form.unmeasured_corpus:
            form = measure_form(self.data.corpus, model.snapshot.voices)
            model = replace(model, snapshot=replace(model.snapshot, form=form))
        card = replace(
            model.card, valid_tokens=valid.token_count, valid_characters=valid.character_count
        )
        state = TrainingState(replace(model, card=card), self.data)
        require_memory(model.snapshot.architecture, state.plan, gpu)
        if card.legacy_perplexity:  # its best loss is not comparable with new losses
            measure_point = SampleEvaluator(self.data, state.plan).measure_point
            rescored_model = rescore_legacy_model(replace(model, card=card), measure_point)
            state = TrainingState(rescored_model, self.data)
        max_steps = _count_max_steps(state.plan, self.data)
        if not (card.unfinished and model.checkpoint):
            state.restart_schedule(self._budget_seconds or DEFAULT_SECONDS, max_steps)
            return state, model.snapshot.weights
        if self._budget_seconds and not state.outcome:
            state.continue_schedule(self._budget_seconds, max_steps)
        return state, model.checkpoint.arrays


def _count_max_steps(plan: Plan, data: Dataset) -> int:
    return ceil(plan.schedule.max_epochs * count_steps_per_epoch(data.train, plan.batch))
