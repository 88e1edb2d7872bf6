"""The model that is open in the app: from a file, or from the active run."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine.errors import UserError
from engine.store import Model, get_model_reference, list_starters, load_model
from engine.store.corpus_cache import read_cached_voices
from engine.store.model_file import read_voices
from tui.formatting import join_fields
from tui.last_state import load_last_state


@dataclass(frozen=True)
class OpenModel:
    name: str
    model: Model
    path: Path | None  # None unless a file holds exactly these weights
    is_live: bool = False  # a snapshot of the active run

    @property
    def model_id(self) -> str:
        """A file name that all snapshots of a model share, also after a rename or a resume."""
        card = self.model.card
        key = f"{card.created.timestamp()} {card.corpus_digest} {card.seed} {card.parameters}"
        return hashlib.sha256(key.encode()).hexdigest()[:16]

    def is_same_model(self, other: OpenModel) -> bool:
        """Return whether `other` is this model, possibly renamed or from another step."""
        renamed = self.model is other.model
        return renamed or (self.name, self.model_id) == (other.name, other.model_id)

    @property
    def caption(self) -> str:
        """The name, and which weights these are: a step of the active run, or the best ones."""
        weights_label = f"step {self.model.snapshot.step:,}" if self.path is None else "best"
        return join_fields(self.name, self.path not in list_starters() and weights_label)

    @cached_property
    def own_voices(self) -> tuple[str, ...]:
        """The model's voices, without those that a fine-tune only inherits from a starter."""
        voices, card, starters = self.model.snapshot.voices, self.model.card, list_starters()
        if not card.started_from or self.path in starters:
            return voices
        inherited = {name.casefold() for path in starters for name in read_voices(path)}
        inherited -= {name.casefold() for name in read_cached_voices(card.corpus_digest)}
        return tuple(name for name in voices if name.casefold() not in inherited)

    @property
    def reference(self) -> str | None:
        """The argument that names this model on the command line."""
        return get_model_reference(self.path) if self.path else None


def open_model(path: Path) -> OpenModel:
    return OpenModel(path.stem, load_model(path), path)


def open_initial_model() -> OpenModel | None:
    """Open the model that was open last, or else the first starter that loads."""
    for path in (Path(load_last_state().model), *list_starters()):
        with suppress(UserError):
            return open_model(path)
    return None
