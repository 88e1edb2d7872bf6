"""Plans, batches, the Keras network and the loop. Importing this does not load Keras."""

from engine.training.base_model import BaseModelChoice, select_base_model
from engine.training.events import (
    Evaluated,
    Event,
    Finished,
    Notice,
    Preparing,
    Progress,
    Published,
    Sampled,
    Started,
)
from engine.training.planning.plan import FIELD_DESCRIPTIONS, NETWORK_FIELDS, Plan, parse_plan_value
from engine.training.run import Run
from engine.training.settings import (
    DEFAULT_SECONDS,
    LEVEL_ADVICE,
    DeviceChoice,
    Preset,
    Settings,
    load_presets,
    parse_duration,
)
from engine.training.steps.backend import load_backend
