"""The same prompt and random seed, sampled at three temperatures."""

import asyncio
from dataclasses import replace

from textual.app import ComposeResult

from tui.generator.results import GenerationInputs, Section
from tui.generator.streaming import stream_results_in_thread
from tui.generator.views.base import Panel, Panels, View, format_temperature_heading
from tui.widgets.text import StatusLine
from tui.workers import exclusive_worker

TEMPERATURE_INCREMENT = 0.6


class CompareView(View):
    NEEDS_WIDTH = NEEDS_HEIGHT = IS_PLAIN = True

    def __init__(self) -> None:
        super().__init__(id="compare")
        self._panels, self._status_line = Panels(), StatusLine(classes="note")

    def compose(self) -> ComposeResult:
        yield from (self._panels, self._status_line)

    def get_sections(self) -> list[Section]:
        return self._panels.get_sections()

    def show(self, inputs: GenerationInputs) -> None:
        self._generate_all(inputs)

    @exclusive_worker
    async def _generate_all(self, inputs: GenerationInputs) -> None:
        self._status_line.set_text("Underlined stretches repeat what the text has said before.")
        base_temperature = inputs.request.sampling.temperature
        # Halve the length, since three texts share the screen area and the CPU time of one.
        halved_inputs = inputs.halve_output()

        async def fill_panel(panel: Panel, temperature: float) -> None:
            sampling = replace(halved_inputs.request.sampling, temperature=temperature)
            panel_inputs = replace(
                halved_inputs, request=replace(halved_inputs.request, sampling=sampling)
            )
            async for result in stream_results_in_thread(panel_inputs):
                panel.show(format_temperature_heading(temperature), result)
                if temperature == base_temperature:
                    self.result = result

        greedy_panel, base_panel, high_panel = self._panels.set_panel_count(3)
        high_temperature = round(base_temperature + TEMPERATURE_INCREMENT, 2)
        await asyncio.gather(
            fill_panel(base_panel, base_temperature),
            fill_panel(high_panel, high_temperature),
            fill_panel(greedy_panel, 0),
        )
