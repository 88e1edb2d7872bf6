"""Changing the next run's `Settings` from a dial's value or a form's text fields."""

import codecs
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from engine.corpus import parse_split
from engine.errors import UserError
from engine.training import (
    FIELD_DESCRIPTIONS,
    NETWORK_FIELDS,
    DeviceChoice,
    Settings,
    parse_duration,
    parse_plan_value,
)

SCRATCH = ""
SETTING_DESCRIPTIONS = {
    "time": "Time to train, such as 90s or 5m",
    "steps": "Steps to train, in place of a time",
    "epochs": "Passes over the text, in place of a time",
    "seed": "Random seed; with steps or epochs, a run repeats",
    "device": "Where to train: auto, cpu or gpu",
    "split": "Train, validation and test, such as 90/5/5",
    "encoding": "Of the files, such as utf-8 or cp1251",
} | {name: description for name, description in FIELD_DESCRIPTIONS.items() if name != "epochs"}

_FIELD_TYPES: dict[str, Any] = {
    "steps": Annotated[int, msgspec.Meta(ge=1)],
    "seed": Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)],
    "device": DeviceChoice,
}


def apply_dial_value(settings: Settings, name: str, value: Any) -> Settings:
    """Set the dial `name` to `value`, and clear the `settings` that conflict with it."""
    match name:
        case "level":
            return replace(settings, level=value, start_from=None)
        case "time":
            return replace(settings, seconds=value, steps=None, epochs=None)
        case "preset":
            return replace(settings, preset=value, level=None, start_from=None)
        case "start" if value == SCRATCH:
            return replace(settings, scratch=True, start_from=None)
        case "start":
            values = {
                key: plan_value
                for key, plan_value in settings.values.items()
                if key not in NETWORK_FIELDS
            }
            without_network = replace(apply_dial_value(settings, "preset", None), values=values)
            return replace(without_network, scratch=False, start_from=value)
        case _:
            return replace(settings, reading=settings.reading.merge(**{name: value}))


def parse_field(name: str, text: str) -> Any:
    """Parse the `text` of the field `name`. Return None if it is empty."""
    if not (text := text.strip()):
        return None
    if name == "time":
        return parse_duration(text)
    if name == "split":
        return parse_split(text)
    if name in FIELD_DESCRIPTIONS:
        return parse_plan_value(name, text)
    try:
        if name == "encoding":
            return codecs.lookup(text).name
        return msgspec.convert(text, _FIELD_TYPES[name], strict=False)
    except (LookupError, ValueError, msgspec.ValidationError) as error:
        rule = (
            str(error).replace("`", "") if name in ("steps", "seed") else SETTING_DESCRIPTIONS[name]
        )
        raise UserError(f"{name} cannot be {text}. {rule}.") from None


def format_fields(settings: Settings) -> dict[str, str]:
    split = settings.reading.split
    values = {
        "time": settings.seconds and f"{settings.seconds:g}s",
        "steps": settings.steps,
        "epochs": settings.epochs,
        "seed": settings.seed,
        "device": settings.device,
        "split": split and "/".join(f"{share:g}" for share in split),
        "encoding": settings.reading.encoding,
        **settings.values,
    }
    return {name: str(value).lower() for name, value in values.items() if value is not None}


def apply_fields(settings: Settings, fields: Mapping[str, str]) -> Settings:
    parsed = {name: parse_field(name, text) for name, text in fields.items()}
    seconds, steps, epochs = parsed.pop("time"), parsed.pop("steps"), parsed.pop("epochs")
    if (steps or epochs) and seconds == settings.seconds:  # the time field was not edited
        seconds = None
    return replace(
        settings,
        seconds=seconds,
        steps=steps,
        epochs=epochs,
        seed=parsed.pop("seed"),
        device=parsed.pop("device") or "auto",
        reading=replace(
            settings.reading, split=parsed.pop("split"), encoding=parsed.pop("encoding")
        ),
        values={name: value for name, value in parsed.items() if value is not None},
    )
