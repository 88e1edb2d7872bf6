"""What the app showed last, so that the next launch can show it again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from engine.files import get_state_directory, write_atomically
from engine.layout import Layout

# The fields that `LastState` shares with `CorpusOptions`.
CORPUS_OPTION_FIELDS = ("layout", "column", "separator", "group_by", "voice_by", "encoding")
_MAX_SEED_TEXT_COUNT = 100


@dataclass(frozen=True)
class LastState:
    """The field names are keys of the state file. A seed text is the generator's prompt."""

    theme: str = ""
    sources: tuple[str, ...] = ()
    layout: Layout | None = None
    column: str | tuple[str, ...] | None = None
    separator: str | None = None
    group_by: str | None = None
    voice_by: str | None = None
    encoding: str | None = None
    model: str = ""  # a path
    seed_text: str = ""
    seed_texts: tuple[str, ...] = ()  # newest first
    declined: float = 0.0  # modification time of the interrupted run that the user did not resume


def load_last_state() -> LastState:
    try:
        return msgspec.json.decode(_get_state_path().read_bytes(), type=LastState)
    except OSError, ValueError, msgspec.MsgspecError:
        return LastState()


def update_last_state(**changes: Any) -> None:
    """Write only the fields in `changes`, to preserve those that another instance wrote."""
    before = load_last_state()
    if (after := replace(before, **changes)) != before:
        # This state is optional, so a full disk or a non-Unicode file name is not reported.
        with suppress(OSError, UnicodeError):
            write_atomically(_get_state_path(), msgspec.json.encode(after))


def record_seed_text(text: str) -> None:
    earlier = load_last_state().seed_texts
    if earlier and text.startswith(earlier[0]):  # a prefix that was recorded while typing
        earlier = earlier[1:]
    newest_first = dict.fromkeys(filter(str.strip, (text, *earlier)))
    update_last_state(seed_text=text, seed_texts=tuple(newest_first)[:_MAX_SEED_TEXT_COUNT])


def _get_state_path() -> Path:
    return get_state_directory() / "last.json"
