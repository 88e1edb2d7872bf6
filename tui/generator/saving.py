"""Copying and saving a view's text, and showing the command that reproduces it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from textual.widget import Widget

from engine.generation import Sampling
from engine.store.drafts import list_state_files, store_text
from engine.store.manuscript import overwrite_file
from tui.action_screen import ActionProvider, ActionStates, format_action_key
from tui.dialogs.files import choose_destination
from tui.dialogs.popup import InfoDialog
from tui.dialogs.questions import SelectDialog
from tui.formatting import format_command_line
from tui.generator.results import GenerationResult, Section
from tui.generator.views.base import View
from tui.widgets.text import to_plain_content
from tui.workers import exclusive_worker, notify_user


class SaveActions(ActionProvider, Widget):
    """An invisible widget that provides the Copy, Save, Command and Favourites actions."""

    DEFAULT_CSS = "SaveActions { display: none; }"

    def __init__(self, get_active_view: Callable[[], View]) -> None:
        super().__init__(id="saving")
        self._get_active_view = get_active_view

    def get_action_states(self) -> ActionStates:
        return dict.fromkeys(
            ("save", "command", "keep"), self._get_active_view().result is not None
        )

    def action_copy(self) -> None:
        view_text = "\n\n".join(map(_format_with_heading, self._get_active_view().get_sections()))
        if text := self.screen.get_selected_text() or view_text:
            self.app.copy_to_clipboard(text)
            save_key, quit_key = format_action_key(self, "save"), format_action_key(self, "quit")
            notify_user(
                self, f"Copied. If it does not paste, {save_key} saves to a file. {quit_key} quits."
            )

    @exclusive_worker
    async def action_save(self) -> None:
        if sections := self._get_active_view().get_sections():
            stem = "items" if sections[0].result.item_request else "text"
            if path := await choose_destination(self.app, "Save the text", stem, ".txt"):
                overwrite_file(path, format_sections(sections).encode(errors="replace"))
                notify_user(self, f"Saved to {path}.")

    def action_command(self) -> None:
        if sections := self._get_active_view().get_sections():
            text = "\n\n".join(_format_command(section.result) for section in sections)
            self.app.copy_to_clipboard(text)
            self.app.push_screen(InfoDialog("Command · copied", to_plain_content(text)))

    @exclusive_worker
    async def action_keep(self) -> None:
        if sections := self._get_active_view().get_sections():
            store_text("favourites", format_sections(sections, include_commands=True))
            notify_user(
                self,
                f"Kept. Find it under {format_action_key(self, 'command_palette')} Favourites.",
            )

    @exclusive_worker
    async def action_favourites(self) -> None:
        paths = list_state_files("favourites/*.txt")
        if not paths:
            notify_user(
                self,
                f"No favourites yet. {format_action_key(self, 'keep')} keeps the text in sight.",
            )
            return
        texts = [path.read_text("utf-8", "replace") for path in paths]
        dialog = SelectDialog("Favourites", f"Each is a file in {paths[0].parent}.", texts)
        if (index := await self.app.push_screen_wait(dialog)) is not None:
            self.app.push_screen(InfoDialog(paths[index].name, to_plain_content(texts[index])))


def format_sections(sections: Sequence[Section], include_commands: bool = False) -> str:
    def format_section(section: Section) -> str:
        parts = (
            _format_with_heading(section).rstrip(),
            section.details,
            include_commands and f"---\n{_format_command(section.result)}",
        )
        return "\n\n".join(part for part in parts if part)

    return "\n\n".join(map(format_section, sections)) + "\n"


def _format_with_heading(section: Section) -> str:
    return "\n\n".join(filter(None, [section.heading, section.result.full_text]))


def _format_command(result: GenerationResult) -> str:
    """Return the command line that reproduces `result`, or the reason why none can."""
    if result.snapshot_ref is None:
        return f"From {result.attribution}. No command can write it again."
    options = _build_command_options(result.finish_early())
    if result.request.chosen:
        cause = "some of its tokens were picked by hand or carried over"
    elif result.is_edited:
        cause = "some of its items were kept from before, or redone"
    elif result.model_reference is None:
        cause = "those weights were not saved"
    else:
        return format_command_line(["textgen-tui", "generate", result.model_reference, *options])
    origin = f"From {result.attribution}, with {format_command_line(options)}"
    return f"{origin}\nNo command can write it again: {cause}."


def _build_command_options(result: GenerationResult) -> list[str]:
    request, defaults = result.request, asdict(Sampling())
    options = ["--prompt", request.prompt] if request.prompt else []
    for name, value in asdict(request.sampling).items():
        if name == "temperature" or value != defaults[name]:
            options += [f"--{name.replace('_', '-')}", f"{value:g}"]
    for name, weight in request.voices:
        options += ["--voice", f"{name}={weight:g}"]
    values = {**asdict(request.constraints), "stop": request.stop}
    values["syllables"] = ",".join(map(str, values["syllables"]))
    for name, value in values.items():
        for argument in filter(None, value if isinstance(value, tuple) else [value]):
            options += [f"--{name.replace('_', '-')}", str(argument)]
    if request.plain:
        options.append("--plain")
    options += ["--seed", str(request.seed)]
    if result.item_request:
        options += ["--count", str(len(result.items) or 1)]
        if not result.item_request.only_new:
            options.append("--repeats")
    else:
        options += ["--length", str(request.length)]
        if request.finish_sentence:
            options.append("--finish-sentence")
    return options
