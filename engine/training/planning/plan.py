"""A plan holds every hyperparameter of a run, in sections. The planner chooses their values.

Outside the code a plan is flat: `--set`, presets, JSON output and model files use the names in
`_FLAT_FIELDS`, which also describes each value.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_type_hints

import msgspec
from msgspec import Meta

from engine.errors import UserError, suggest_name
from engine.model import Architecture
from engine.store.records import Scalar

_DropoutRate = Annotated[float, Meta(ge=0, le=0.95)]


@dataclass(frozen=True)
class NetworkConfig:
    """The part of an `Architecture` that does not follow from the corpus."""

    hidden_size: Annotated[int, Meta(ge=1, le=8192)] = 256
    layer_count: Annotated[int, Meta(ge=1, le=8)] = 1
    embedding_size: Annotated[int, Meta(ge=1, le=4096)] = 64
    ngram_buckets: Annotated[int, Meta(ge=0, le=1 << 19)] = 0  # rows of hashed n-gram embeddings
    ngram_length: Annotated[int, Meta(ge=2, le=8)] = 4
    pointer_window: Annotated[int, Meta(ge=0, le=4096)] = 0  # tokens that can be copied from
    tied: bool = False  # the embedding is also the output matrix
    norm: bool = True  # residual connections, and an RMS norm after the last layer

    @classmethod
    def from_architecture(cls, architecture: Architecture) -> NetworkConfig:
        return cls(
            architecture.hidden,
            architecture.layers,
            architecture.embedding,
            architecture.ngram_buckets,
            architecture.ngram_length,
            architecture.pointer,
            architecture.tied,
            architecture.norm,
        )

    def to_architecture(self, vocabulary_size: int, voice_count: int = 0) -> Architecture:
        return Architecture(
            vocabulary_size,
            self.embedding_size,
            self.hidden_size,
            self.layer_count,
            voice_count,
            self.ngram_buckets,
            self.tied,
            self.norm,
            self.ngram_length,
            self.pointer_window,
        )


@dataclass(frozen=True)
class InitializationConfig:
    uniform_range: Annotated[float, Meta(ge=0, le=1)] = 0.0


@dataclass(frozen=True)
class DataConfig:
    """How text becomes token ids and n-gram ids, before a batch reaches the training step."""

    min_word_count: Annotated[int, Meta(ge=0)] = 2
    subword_count: Annotated[int, Meta(ge=1, le=50_000)] = 1000
    ngram_dropout: _DropoutRate = 0.0


@dataclass(frozen=True)
class BatchConfig:
    """The shapes of a batch's arrays."""

    size: Annotated[int, Meta(ge=1, le=16_384)] = 64
    sequence_length: Annotated[int, Meta(ge=1, le=4096)] = 32
    negative_sample_count: Annotated[int, Meta(ge=0)] = 0

    @property
    def token_count(self) -> int:
        """The number of tokens in a batch, padding included."""
        return self.size * self.sequence_length

    def uses_sampled_softmax(self, vocabulary_size: int) -> bool:
        return 0 < self.negative_sample_count < vocabulary_size

    def get_softmax_size(self, vocabulary_size: int) -> int:
        """Return the number of logits that a training step computes for each token."""
        is_sampled = self.uses_sampled_softmax(vocabulary_size)
        return self.negative_sample_count if is_sampled else vocabulary_size


@dataclass(frozen=True)
class OptimizerConfig:
    algorithm: Literal["adamw", "adam", "sgd"] = "adamw"
    momentum: Annotated[float, Meta(ge=0, lt=1)] = 0.9
    epsilon: Annotated[float, Meta(gt=0, le=1)] = 1e-9
    clip_norm: Annotated[float, Meta(gt=0, le=1e9)] = 1.0
    sum_sequence_loss: bool = False
    average_weights: bool = False
    bfloat16: bool = True


@dataclass(frozen=True)
class RegularizationConfig:
    weight_decay: Annotated[float, Meta(ge=0, le=100)] = 0.05
    output_dropout: _DropoutRate = 0.0
    input_dropout: _DropoutRate = 0.0
    token_dropout: _DropoutRate = 0.0
    weight_dropout: _DropoutRate = 0.0
    locked_dropout: bool = False  # variational dropout: one mask for all time steps
    sam_radius: Annotated[float, Meta(ge=0, le=100)] = 0.0  # sharpness-aware minimization
    freeze_pointer: bool = False


@dataclass(frozen=True)
class ScheduleConfig:
    """The length of a run, and its learning rate at each step."""

    max_epochs: Annotated[float, Meta(gt=0, le=1e6)] = 1000.0
    learning_rate: Annotated[float, Meta(gt=0, le=1000)] = 8e-3
    warmup_steps: Annotated[int, Meta(ge=0)] = 20
    cooldown_fraction: Annotated[float, Meta(ge=0, le=1)] = 0.7
    epoch_decay: Annotated[float, Meta(gt=0, le=1)] = 1.0
    decay_start_epoch: Annotated[int, Meta(ge=0)] = 0


@dataclass(frozen=True)
class EvaluationConfig:
    """How often a run is evaluated, and what the validation loss decides."""

    count: Annotated[int, Meta(ge=1, le=500)] = 30
    sample_tokens: Annotated[int, Meta(ge=1)] = 8000
    stop_early: bool = True
    keep_best: bool = True


@dataclass(frozen=True)
class StepConfig:
    """The sections of a plan that a compiled training step depends on, beside the architecture."""

    batch: BatchConfig
    optimizer: OptimizerConfig
    regularization: RegularizationConfig

    @property
    def loss_scale(self) -> int:
        """The ratio of the optimized loss to the mean loss of a token."""
        return self.batch.sequence_length if self.optimizer.sum_sequence_loss else 1


@dataclass(frozen=True)
class Plan:
    network: NetworkConfig = NetworkConfig()
    initialization: InitializationConfig = InitializationConfig()
    data: DataConfig = DataConfig()
    batch: BatchConfig = BatchConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    regularization: RegularizationConfig = RegularizationConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @property
    def step_config(self) -> StepConfig:
        return StepConfig(self.batch, self.optimizer, self.regularization)

    @classmethod
    def from_flat(cls, values: Mapping[str, Scalar]) -> Plan:
        """Build a plan from stored `values`. Missing names get defaults; unknown ones are ignored.

        Raises `msgspec.ValidationError` for a value of the wrong type or out of range.
        """
        validated = msgspec.convert(values, _FlatPlan)
        return cls().replace_values(**msgspec.structs.asdict(validated))

    def to_flat(self) -> dict[str, Any]:
        return {
            name: getattr(getattr(self, field.section), field.attribute)
            for name, field in _FLAT_FIELDS.items()
        }

    def replace_values(self, **values: Any) -> Plan:
        """Return a copy with `values`, which are given by flat name and are not validated."""
        sections: dict[str, Any] = {
            section.name: getattr(self, section.name) for section in fields(self)
        }
        for name, value in values.items():
            field = _FLAT_FIELDS[name]
            sections[field.section] = replace(sections[field.section], **{field.attribute: value})
        return Plan(**sections)


class _FlatField(NamedTuple):
    section: str
    attribute: str
    description: str  # shown to the user

    @property
    def annotation(self) -> Any:
        """The attribute's type, with its bounds."""
        section_class = get_type_hints(Plan)[self.section]
        return get_type_hints(section_class, include_extras=True)[self.attribute]


# In the order in which forms, reports and JSON output list them.
_FLAT_FIELDS = {
    "hidden": _FlatField("network", "hidden_size", "Units in each LSTM layer"),
    "layers": _FlatField("network", "layer_count", "LSTM layers"),
    "embedding": _FlatField("network", "embedding_size", "Width of a token's embedding"),
    "ngram_buckets": _FlatField(
        "network", "ngram_buckets", "Embeddings for the last few tokens; 0 for none"
    ),
    "ngram_length": _FlatField("network", "ngram_length", "How many tokens those cover at most"),
    "pointer": _FlatField(
        "network", "pointer_window", "Tokens back that it can copy from; 0 for no pointer"
    ),
    "tied": _FlatField("network", "tied", "Use the embedding as the output matrix too"),
    "norm": _FlatField("network", "norm", "RMS norm on the output, residuals between layers"),
    "init_range": _FlatField(
        "initialization",
        "uniform_range",
        "Start every weight uniform within this; 0 for the tuned start",
    ),
    "min_count": _FlatField(
        "data", "min_word_count", "Words: rarer ones are unknown; 0 keeps held-out words too"
    ),
    "subwords": _FlatField("data", "subword_count", "Subwords: pieces to learn"),
    "batch": _FlatField("batch", "size", "Rows in a batch"),
    "window": _FlatField("batch", "sequence_length", "Tokens in a row"),
    "negatives": _FlatField(
        "batch", "negative_sample_count", "Tokens in the sampled softmax; 0 for the full one"
    ),
    "epochs": _FlatField("schedule", "max_epochs", "Most passes over the training text"),
    "optimizer": _FlatField("optimizer", "algorithm", "adamw, adam or sgd"),
    "rate": _FlatField("schedule", "learning_rate", "Learning rate at its peak"),
    "momentum": _FlatField("optimizer", "momentum", "AdamW's first beta"),
    "epsilon": _FlatField(
        "optimizer", "epsilon", "AdamW's epsilon; a smaller gradient takes a shorter step"
    ),
    "warmup": _FlatField("schedule", "warmup_steps", "Steps over which the rate rises"),
    "cooldown": _FlatField(
        "schedule", "cooldown_fraction", "Last share of the run, in which the rate falls to 0"
    ),
    "decay": _FlatField("schedule", "epoch_decay", "Factor on the rate each epoch"),
    "decay_after": _FlatField("schedule", "decay_start_epoch", "Epochs before that factor starts"),
    "clip": _FlatField("optimizer", "clip_norm", "Largest global norm of the gradient"),
    "sum_window": _FlatField(
        "optimizer", "sum_sequence_loss", "Sum the loss along a row instead of averaging"
    ),
    "average": _FlatField("optimizer", "average_weights", "Keep a running average of the weights"),
    "bfloat16": _FlatField(
        "optimizer", "bfloat16", "16-bit products, on processors that have them"
    ),
    "weight_decay": _FlatField("regularization", "weight_decay", "AdamW's weight decay"),
    "dropout": _FlatField("regularization", "output_dropout", "Dropout on each layer's output"),
    "input_dropout": _FlatField("regularization", "input_dropout", "Dropout on the embeddings"),
    "token_dropout": _FlatField("regularization", "token_dropout", "Dropout of whole tokens"),
    "ngram_dropout": _FlatField("data", "ngram_dropout", "Dropout of whole n-grams"),
    "weight_dropout": _FlatField(
        "regularization", "weight_dropout", "Dropout on the recurrent weights"
    ),
    "locked_dropout": _FlatField(
        "regularization", "locked_dropout", "Drop the same units all along a row"
    ),
    "sharpness": _FlatField(
        "regularization", "sam_radius", "Radius of sharpness-aware minimisation; 0 for none"
    ),
    "keep_pointer": _FlatField(
        "regularization", "freeze_pointer", "Keep the pointer and the projection as they are"
    ),
    "stop_early": _FlatField(
        "evaluation", "stop_early", "Stop when the validation loss turns upward"
    ),
    "keep_best": _FlatField(
        "evaluation", "keep_best", "Save the best weights; otherwise the last, with no early stop"
    ),
    "evaluations": _FlatField("evaluation", "count", "Points on the chart"),
    "sample_tokens": _FlatField(
        "evaluation", "sample_tokens", "Validation tokens behind each point"
    ),
}
_FLAT_TYPES = {name: field.annotation for name, field in _FLAT_FIELDS.items()}
_FlatPlan = msgspec.defstruct(
    "_FlatPlan", [(name, _FLAT_TYPES[name], value) for name, value in Plan().to_flat().items()]
)

FIELD_DESCRIPTIONS = {name: field.description for name, field in _FLAT_FIELDS.items()}
NETWORK_FIELDS = tuple(name for name, field in _FLAT_FIELDS.items() if field.section == "network")


def parse_plan_value(name: str, value: Scalar) -> Scalar:
    """Validate `value`, which may be a string, and convert it to the type of the field `name`."""
    if name not in _FLAT_TYPES:
        raise UserError(f"A plan has no value called {name!r}. {suggest_name(name, _FLAT_TYPES)}")
    if isinstance(value, str) and value.startswith("."):
        value = "0" + value
    try:
        parsed: Scalar = msgspec.convert(value, _FLAT_TYPES[name], strict=False)
    except msgspec.ValidationError:
        expected = _describe_type(_FLAT_TYPES[name])
        raise UserError(f"{name} cannot be {value}. It must be {expected}.") from None
    return parsed


def _describe_type(annotation: Any) -> str:
    """Describe the values that `annotation` allows, for an error message."""
    if annotation is bool:
        return "true or false"
    if not hasattr(annotation, "__metadata__"):  # a Literal
        return f"one of {', '.join(get_args(annotation))}"
    number_type, meta = get_args(annotation)
    bounds = {"at least": meta.ge, "above": meta.gt, "at most": meta.le, "below": meta.lt}
    limits = (f"{words} {bound:,.10g}" for words, bound in bounds.items() if bound is not None)
    return f"{'a whole number' if number_type is int else 'a number'}, {' and '.join(limits)}"
