"""A chat with a conversation model: the user writes one speaker's turns, and it replies."""

from dataclasses import dataclass, replace
from typing import ClassVar

import msgspec
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import HorizontalGroup
from textual.widgets import Input

from engine.generation import Request, build_reply_request, format_turn_prompt
from engine.store.drafts import Draft
from tui.action_screen import ActionStates, format_action_key
from tui.actions import build_bindings
from tui.formatting import format_count
from tui.generator.results import GenerationInputs, GenerationResult
from tui.generator.streaming import run_in_generation_thread, stream_results
from tui.generator.views.base import mark_speakers
from tui.generator.views.draft_view import DraftView
from tui.widgets.dials import Dial
from tui.widgets.fields import TextField
from tui.widgets.page import TextMark, TextPage
from tui.workers import exclusive_worker

_EMPTY_CHAT_HINT = "Type a message and press Enter. With no message, Enter lets the others talk."


@dataclass
class _Exchange:
    """A message of the user's, or none, and the reply to it. Ctrl+Z removes one of these."""

    context: str  # the transcript before the reply
    speaker: str  # who replies; empty for any speaker
    reply: GenerationResult | None = None
    earlier_transcript: str = ""  # set only for a restored exchange, which has no predecessor


@dataclass(frozen=True)
class _StoredControls:
    """The values of the view's controls, stored as the draft's metadata."""

    own_speaker: str = ""
    other_speaker: str = ""
    message: str = ""  # typed, and not yet sent


class ChatView(DraftView):
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "chat")
    CONTROLS = ("temperature",)
    DEFAULT_CSS = "ChatView Dial { width: 1fr; max-width: 36; margin-right: 2; }"
    NEEDS_WIDTH = NEEDS_HEIGHT = True

    def __init__(self) -> None:
        super().__init__(id="chat")
        self._page, self._message = TextPage(), TextField(placeholder="Your turn", id="message")
        self._user_dial = Dial("You are", {"": ""}, "", id="own-speaker")
        self._responder_dial = Dial("Answered by", {"": "anyone"}, "", id="other-speaker")
        self._responder_dial.LABEL_WIDTH = 12
        self._inputs: GenerationInputs | None = None
        self._exchanges: list[_Exchange] = []

    def compose(self) -> ComposeResult:
        yield from (
            self._page,
            self._message,
            HorizontalGroup(self._user_dial, self._responder_dial),
            self._status_line,
        )

    def activate(self) -> bool:
        self._message.focus()
        return True

    def clear(self) -> None:
        self.close_draft()
        super().clear()
        self._inputs, self._exchanges = None, []

    def show(self, inputs: GenerationInputs) -> None:
        previous_inputs, self._inputs = self._inputs, inputs
        if previous_inputs is None:
            self._open_draft(inputs)
        # A newer snapshot alone must not replace a reply that the user is reading.
        elif previous_inputs.request != inputs.request:
            self._request_reply()

    def _open_draft(self, inputs: GenerationInputs) -> None:
        self._draft = Draft(f"chats/{inputs.active_model.model_id}")
        try:
            controls = msgspec.json.decode(self._draft.metadata, type=_StoredControls)
        except msgspec.MsgspecError:
            controls = _StoredControls()
        speakers = {name: name for name in inputs.snapshot.speakers}
        self._user_dial.set_value(
            speakers.get(controls.own_speaker, next(iter(speakers))), speakers
        )
        self._responder_dial.set_value(
            speakers.get(controls.other_speaker, ""), {"": "anyone", **speakers}
        )
        self._message.value = controls.message
        self._message.action_end()
        self._load_transcript(self._draft.text)

    def _load_transcript(self, transcript: str, new_version: bool = True) -> None:
        """Show `transcript`. Only its last exchange is rebuilt, so a long chat loads at once."""
        assert self._inputs
        self._exchanges = []
        if transcript := transcript.rstrip():
            user_prefix = f"{self._user_dial.value}:"
            is_answered = not transcript.rpartition("\n")[2].startswith(user_prefix)
            context = transcript.rpartition("\n")[0] if is_answered else transcript
            head, _, last_turn = context.rpartition("\n")
            previous = head if last_turn.startswith(user_prefix) else context
            author = f"you and {self._inputs.active_model.name}"
            result = GenerationResult(Request(), author, text=transcript, is_complete=True)
            self._exchanges.append(_Exchange(context, self._responder_dial.value, result, previous))
        self._refresh_display(new_version)

    def get_draft_text(self) -> str:
        return self._transcript.rstrip()

    def get_draft_metadata(self) -> bytes:
        controls = _StoredControls(
            self._user_dial.value, self._responder_dial.value, self._message.value
        )
        return msgspec.json.encode(controls)

    def show_saved_status(self) -> None:
        turns = format_count(len(self.get_draft_text().splitlines()), "turn")
        keys = (
            f"{format_action_key(self, 'new_chat')} New chat  "
            f"{format_action_key(self, 'earlier_chats')} Earlier"
        )
        self._status_line.set_text(f"{turns}, saved as you chat", right_text=keys)

    def on_dial_changed(self, event: Dial.Changed) -> None:
        """Stop `event`: a new speaker applies to the next reply, and regenerates nothing."""
        event.stop()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        context = self._transcript.rstrip()
        if message := event.value.strip():
            context = f"{format_turn_prompt(context, self._user_dial.value)} {message}"
        self._exchanges.append(_Exchange(context, self._responder_dial.value))
        self._message.clear()
        self._refresh_display()
        self._request_reply()

    @property
    def _transcript(self) -> str:
        last = self._exchanges[-1] if self._exchanges else _Exchange("", "")
        return last.reply.full_text if last.reply else last.context

    @exclusive_worker
    async def _request_reply(self) -> None:
        if self._inputs and self._exchanges:
            last, user_speaker = self._exchanges[-1], self._user_dial.value
            last.reply = await run_in_generation_thread(
                _generate_reply, self._inputs, last.context, user_speaker, last.speaker
            )
        self._refresh_display()

    def _refresh_display(self, new_version: bool = False) -> None:
        self.save(new_version)
        self.result = self._exchanges[-1].reply if self._exchanges else None
        if text := self._transcript:
            self._page.show(
                text, mark_speakers(text, list(self._user_dial.options), self._user_dial.value)
            )
            self._page.call_after_refresh(self._page.scroll_to_index, len(text))
        else:
            self._page.show(_EMPTY_CHAT_HINT, [TextMark(0, len(_EMPTY_CHAT_HINT), "faint")])
        self.refresh_bindings()

    def get_action_states(self) -> ActionStates:
        return dict.fromkeys(("take_back", "new_chat"), bool(self._exchanges))

    def action_new_chat(self) -> None:
        self._load_transcript("")

    @exclusive_worker
    async def action_earlier_chats(self) -> None:
        if (transcript := await self.choose_version("Earlier chats with this model")) is not None:
            self._load_transcript(transcript)

    def action_take_back(self) -> None:
        if previous := self._exchanges.pop().earlier_transcript:
            self._load_transcript(previous, new_version=False)
        else:
            self._refresh_display()


def _generate_reply(
    inputs: GenerationInputs, context: str, user_speaker: str, speaker: str
) -> GenerationResult:
    request = build_reply_request(
        inputs.snapshot, replace(inputs.request, prompt=context), user_speaker, speaker
    )
    *_, result = stream_results(replace(inputs, request=request))
    return result
