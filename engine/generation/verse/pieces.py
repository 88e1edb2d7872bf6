"""Writing a whole piece of verse, one planned line after another."""

from collections import deque
from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np

from engine.errors import UserError
from engine.form import LinePlan, Pattern
from engine.form.patterns import count_verse_lines, has_title, is_label
from engine.generation.constraints import should_force_contains
from engine.generation.request import Request, has_excluded_text
from engine.generation.stored_form import get_active_form
from engine.generation.verse.lines import LineSampler, LineTask
from engine.generation.verse.options import parse_scheme
from engine.generation.verse.planning import list_labels, plan_piece
from engine.generation.verse.style import get_verse_style
from engine.model import Snapshot

_TITLE_PATTERN = (LinePlan("title"), LinePlan("blank"))
_MAX_AVOIDED_OPENINGS = 20


class _Prompt(NamedTuple):
    has_title: bool
    verse_lines: list[str]  # the completed ones
    last_line: str  # the incomplete one, which may be empty


def _parse_prompt(request: Request, labels: Container[str]) -> _Prompt:
    *lines, last_line = request.prompt.split("\n")
    is_titled = bool(request.constraints.title) or has_title([*lines, last_line], labels)
    verse_lines = [line for line in lines[is_titled:] if not is_label(line, labels)]
    return _Prompt(is_titled, verse_lines, last_line)


def is_verse_request(snapshot: Snapshot, request: Request) -> bool:
    """Return True if `request` asks for verse, or if the stored patterns can serve it."""
    constraints = request.constraints
    if parse_scheme(constraints.rhyme) or constraints.syllables:
        return True
    verse = get_active_form(snapshot, request).verse
    is_multiline = "\n" in constraints.contains + constraints.ends_with
    if not verse or constraints.has_length_limits or is_multiline:
        return False
    line_count = len(_parse_prompt(request, list_labels(verse)).verse_lines)
    return any(count_verse_lines(pattern) > line_count for pattern in verse.patterns)


class PieceWriter:
    """Writes pieces that start with `request.prompt`, which includes any requested title."""

    def __init__(self, snapshot: Snapshot, request: Request, known: Container[str]) -> None:
        self._snapshot, self._request, self._known = snapshot, request, known
        self._style = get_verse_style(snapshot, request)
        self._prompt = _parse_prompt(request, list_labels(self._style.verse))
        # The titles and first lines of earlier pieces. Later pieces avoid them, for variety.
        self._openings = deque[str](maxlen=_MAX_AVOIDED_OPENINGS)
        self._scheme = parse_scheme(request.constraints.rhyme)
        line_count = count_verse_lines(self._scheme)
        prompt_line_count = len(self._prompt.verse_lines)
        if self._scheme and line_count <= prompt_line_count:
            raise UserError(
                f"`rhyme` has {line_count} lines, and `prompt` has {prompt_line_count} already."
            )

    def write(self, rng: np.random.Generator, on_line: Callable[[str], None]) -> str | None:
        """Return the text after the prompt, or None if a line cannot be sampled.

        `on_line` gets that text whenever it has grown by a line.
        """
        request, prompt = self._request, self._prompt
        plans = plan_piece(self._style.verse, request.constraints, len(prompt.verse_lines) + 1, rng)
        lines, start = self._align_prompt(plans)
        hidden_title = self._sample_hidden_title(plans, start, rng)
        contains_index, ends_with_index = self._assign_strings(plans, start, rng)
        if ends_with_index >= 0:  # so that its partners rhyme with it
            lines[ends_with_index] = request.constraints.ends_with
        text = request.prompt.removesuffix(prompt.last_line)
        for index, plan in enumerate(plans[start:], start):
            prefix = prompt.last_line if index == start else ""
            if has_excluded_text(plan.text, request.constraints.exclude):
                continue  # a label is copied from the pattern, so no logits processor checks it
            line: str | None = lines[plan.source] if plan.kind == "repeat" else plan.text
            if plan.kind in ("verse", "title") or prefix:
                is_opening = not any(other.is_in_stanza for other in plans[start:index])
                task = LineTask(
                    plans,
                    lines,
                    index,
                    hidden_title + text,
                    prefix,
                    request.constraints.contains if index == contains_index else "",
                    request.constraints.ends_with if index == ends_with_index else "",
                    tuple(self._openings) if is_opening else (),
                )
                line = self._sample_line(task, rng)
                if line and is_opening:
                    self._openings.append(line)
            if line is None:
                return None
            lines[index] = line
            text += f"{line}\n"
            if line:
                on_line(text[len(request.prompt) : -1])
        return text[len(request.prompt) : -1]

    def _sample_line(self, task: LineTask, rng: np.random.Generator) -> str | None:
        sampler = LineSampler(self._snapshot, self._request, self._style, task, self._known)
        return sampler.sample(rng)

    def _align_prompt(self, plans: Pattern) -> tuple[list[str], int]:
        """Return the lines of `plans` that the prompt fills, and the index of the next to write."""
        prompt, lines = self._prompt, [""] * len(plans)
        if not self._request.prompt:
            return lines, 0
        verse_indices = [index for index, plan in enumerate(plans) if plan.is_in_stanza]
        for index, line in zip(verse_indices, prompt.verse_lines, strict=False):
            lines[index] = line
        start = verse_indices[len(prompt.verse_lines)]
        if not prompt.last_line:  # restore the blank line and the label that the prompt lacks
            previous_line = self._request.prompt.removesuffix("\n").rpartition("\n")[2]
            if prompt.verse_lines[-1:] == [previous_line]:
                start = verse_indices[len(prompt.verse_lines) - 1] + 1
            elif not previous_line.strip() and start and plans[start - 1].kind == "label":
                start -= 1
        return lines, start

    def _sample_hidden_title(self, plans: Pattern, start: int, rng: np.random.Generator) -> str:
        """Return a title for the context alone, if the model expects one and the piece has none."""
        patterns = self._style.verse.patterns
        titled_count = sum(pattern[:2] == _TITLE_PATTERN for pattern in patterns)
        if (
            self._prompt.has_title
            or plans[start].kind == "title"
            or 2 * titled_count <= len(patterns)
        ):
            return ""
        title = self._sample_line(LineTask(_TITLE_PATTERN, ("", ""), 0, context=""), rng)
        return f"{title}\n\n" if title else ""

    def _assign_strings(
        self, plans: Pattern, start: int, rng: np.random.Generator
    ) -> tuple[int, int]:
        """Return the indices of the lines that get `contains` and `ends_with`, or -1 for none."""
        constraints = self._request.constraints
        indices = [index for index in range(start, len(plans)) if plans[index].kind == "verse"]
        ends_with_index = plans[-1].get_source_index(len(plans) - 1)
        return (
            int(rng.choice(indices)) if should_force_contains(self._request) and indices else -1,
            ends_with_index if constraints.ends_with and ends_with_index in indices else -1,
        )
