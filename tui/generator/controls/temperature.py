"""The temperature slider."""

from tui.widgets.dials import Slider

_STEPS_PER_UNIT = 20
_RANGES = (  # (upper bound, label, colour)
    (0.0, "greedy", "$primary"),
    (0.45, "repetitive", "$primary"),
    (1.0, "balanced", "$success"),
    (1.35, "daring", "$warning"),
    (2.0, "wild", "$error"),
)


def _describe_temperature(temperature: float) -> tuple[str, str]:
    """Return the label and colour of the range that contains `temperature`."""
    return next(
        (label, colour) for upper_bound, label, colour in _RANGES if temperature <= upper_bound
    )


class Temperature(Slider[float], can_focus=False):
    """It cannot be focused, where it would consume typed text; its keys are bound globally."""

    def __init__(self, value: float) -> None:
        values = (step / _STEPS_PER_UNIT for step in range(2 * _STEPS_PER_UNIT + 1))
        options = {
            temperature: f"{temperature:.2f} {_describe_temperature(temperature)[0]}"
            for temperature in values
        }
        super().__init__(
            "Temperature",
            options,
            round(value * _STEPS_PER_UNIT) / _STEPS_PER_UNIT,
            id="temperature",
        )

    @property
    def colour(self) -> str:
        return _describe_temperature(self.value)[1]

    def on_mouse_scroll_up(self) -> None:
        self.action_step(1)

    def on_mouse_scroll_down(self) -> None:
        self.action_step(-1)
