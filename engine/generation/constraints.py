"""Validating `Constraints`, and meeting those on strings and lengths with the lookahead sampler."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from engine.errors import UserError
from engine.generation.endings import list_encodings
from engine.generation.lookahead import Ending, Requirement
from engine.generation.request import Request, has_excluded_text
from engine.layout import Layout
from engine.model import Snapshot
from engine.tokens import UNKNOWN_ID, IntArray


class LengthRequirement:
    """Endings that fit where the generated text then has a length within `length_range`."""

    max_branch_count = 1024
    pruning_margin = inf
    likelihood_exponent = 0.0

    def __init__(
        self,
        sized_endings: Sequence[tuple[int, Ending]],  # each with its length in characters
        terminators: IntArray,
        length_range: tuple[float, float],
    ) -> None:
        self.endings: Sequence[Ending] = [ending for _, ending in sized_endings]
        self.terminators = terminators
        self._ending_lengths = [length for length, _ in sized_endings]
        self._min_length, self._max_length = length_range

    def score_endings(self, text: str) -> NDArray[np.float64] | None:
        log_weights = [
            0.0 if self._min_length <= len(text) + length <= self._max_length else -inf
            for length in self._ending_lengths
        ]
        return np.array(log_weights) if 0 in log_weights else None

    def can_extend(self, text: str) -> bool:
        return len(text) + min(self._ending_lengths) <= self._max_length


def require_string(
    snapshot: Snapshot,
    text: str,
    terminators: IntArray,
    length_range: tuple[float, float],
    is_final: bool = False,
) -> LengthRequirement:
    """Return the requirement of `text`, followed by one of `terminators` if `is_final`."""
    tail = (terminators,) if is_final else ()
    encodings = list_encodings(snapshot.tokenizer, text)
    sized_endings = [(len(variant), (*tokens, *tail)) for variant, tokens in encodings]
    return LengthRequirement(sized_endings, terminators, length_range)


def should_force_contains(request: Request) -> bool:
    """Return False if `contains` is empty, or is part of the prompt or of `ends_with`."""
    contains = request.constraints.contains
    return contains not in request.prompt and contains not in request.constraints.ends_with


def list_item_requirements(snapshot: Snapshot, request: Request) -> list[Requirement]:
    """Return the requirements on the text after the prompt, in order."""
    constraints, prompt_length = request.constraints, len(request.prompt)
    ends_with, contains = constraints.ends_with, constraints.contains
    terminators = np.array([snapshot.boundary_id])
    max_length = (constraints.max_length or inf) - prompt_length
    length_range = constraints.min_length - prompt_length, max_length
    suffix = require_string(snapshot, ends_with, terminators, length_range, is_final=True)
    if not should_force_contains(request):
        return [suffix]
    return [
        require_string(snapshot, contains, terminators, (0, max_length - len(ends_with))),
        suffix,
    ]


def validate_constraints(snapshot: Snapshot, request: Request) -> None:
    """Raise `UserError` if no item of `snapshot` can satisfy `request.constraints`."""
    constraints = request.constraints
    if snapshot.layout is not Layout.ITEMS:
        for name in ("title", "rhyme", "syllables"):
            if getattr(constraints, name):
                raise UserError(f"`{name}` applies only to a model of items of many lines.")
    if "\n" in constraints.title or constraints.title.isspace():
        raise UserError(f"`title` must be one line of text, not {constraints.title!r}.")
    if "" in constraints.exclude:
        raise UserError("`exclude` needs a letter or a string, and was given an empty one.")
    required_texts = {
        "ends_with": constraints.ends_with,
        "contains": constraints.contains,
        "title": constraints.title,
        "prompt": request.prompt,
    }
    required_lengths = {name: len(text) for name, text in required_texts.items()}
    for name, length in {"min_length": constraints.min_length, **required_lengths}.items():
        if constraints.max_length is not None and constraints.max_length < length:
            raise UserError(
                f"`max_length` is {constraints.max_length}, but `{name}` requires at least "
                f"{length} characters."
            )
    for name, text in required_texts.items():
        for excluded_text in constraints.exclude:
            if has_excluded_text(text, [excluded_text]):
                raise UserError(f"`exclude` bans {excluded_text!r}, which `{name}` contains.")
    for text in (constraints.ends_with, constraints.contains):
        if snapshot.layout.terminator in text:
            raise UserError(f"An item of this model is one line, so it cannot contain {text!r}.")
        for token, token_text in snapshot.tokenizer.encode_with_text(text):
            if token == UNKNOWN_ID:
                unknown_text = token_text.strip() or token_text
                raise UserError(
                    f"This model never saw {unknown_text!r}, so it cannot generate {text!r}."
                )
