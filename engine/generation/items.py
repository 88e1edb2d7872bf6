"""Generating whole items (names, headlines, poems): candidates are sampled, then filtered."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from engine.generation.candidates import Candidate, sample_candidates
from engine.generation.constraints import validate_constraints
from engine.generation.novelty import normalize_item
from engine.generation.request import Request, validate_request
from engine.generation.stored_form import get_active_form
from engine.generation.verse.pieces import PieceWriter, is_verse_request
from engine.generation.word_filter import WordFilter
from engine.model import Snapshot

# The search stops when consecutive rejections reach a total cost. Longer candidates cost more.
_MAX_CONSECUTIVE_REJECTION_COST = 200
_CHARACTERS_PER_COST_UNIT = 100
_MAX_CANDIDATE_COST = 10
_VERSE_CANDIDATE_COST = 40  # a piece takes seconds
_STOP_REASON_MESSAGES = {  # by the costliest rejection reason; shown on the screen
    "known": "The other tries copied the corpus. Raise the temperature, or allow repeats.",
    "repeated": "The other tries repeated these. Raise the temperature, or allow repeats.",
    "unsatisfied": "The other tries did not end or measure as asked. Ask for less.",
    "unterminated": (
        "The other tries ran on without ending. Train longer, or change the temperature."
    ),
    "unlike": "The other tries were unlike the list. Lower the temperature, or write plainly.",
    "offensive": "The other tries had a slur or an obscenity. Change the seed text.",
    "empty": "The other tries were empty. Train longer, or raise the temperature.",
}


def items(
    snapshot: Snapshot,
    request: Request,
    known: Container[str] = (),
    repeats: bool = False,
    on_progress: Callable[[str], None] | None = None,
) -> ItemSearch:
    """Return an iterator over items that start with the prompt and satisfy the constraints.

    Items in `known` are skipped. So are duplicates of earlier items, unless `repeats` is True.
    Verse takes seconds, so `on_progress` gets the start of the next item after each of its lines.
    """
    validate_request(snapshot, request)
    validate_constraints(snapshot, request)
    if title := request.constraints.title:
        request = replace(request, prompt=f"{title.strip()}\n\n{request.prompt}")
    return ItemSearch(snapshot, request, known, repeats, on_progress)


class ItemSearch(Iterator[str]):
    """Rejection sampling of items. It ends after too many consecutive rejections."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: Request,
        known: Container[str],
        repeats: bool,
        on_progress: Callable[[str], None] | None,
    ) -> None:
        self.stop_reason: str | None = None  # a message for the user, once the search has ended
        self._request, self._known, self._repeats = request, known, repeats
        self._accepted_items = set[str]()  # normalized; empty if `repeats`
        self._word_filter = WordFilter(snapshot, request)
        self._likeness = get_active_form(snapshot, request).likeness
        self._is_constrained = bool(request.constraints)
        self._ignores_case = snapshot.tokenizer.level == "word"  # its decoder chooses the case
        # A piece must not be reported if a constraint could still reject it, or `stop` cut it.
        may_change = request.constraints.needs_lookahead or request.stop
        self._on_progress = None if may_change else on_progress
        self._is_reported = False  # part of the current candidate went to `on_progress`
        if is_verse_request(snapshot, request):
            pieces = self._write_pieces(PieceWriter(snapshot, request, known))
            self._items = self._filter_candidates(pieces, _VERSE_CANDIDATE_COST)
        else:
            self._items = self._filter_candidates(sample_candidates(snapshot, request), 1)

    def __next__(self) -> str:
        return next(self._items)

    def _write_pieces(self, writer: PieceWriter) -> Iterator[Candidate]:
        for index in count():
            self._is_reported = False
            rng = np.random.default_rng([self._request.seed, index])
            yield writer.write(rng, self._report_progress)

    def _report_progress(self, continuation: str) -> None:
        """Report a piece once it is certain to be new. Its lines are filtered already."""
        text = (self._request.prompt + continuation).strip()
        key = normalize_item(text)
        if self._on_progress and not any(item.startswith(key) for item in self._accepted_items):
            self._is_reported = True
            self._on_progress(text)

    def _filter_candidates(self, candidates: Iterator[Candidate], min_cost: int) -> Iterator[str]:
        """Yield the accepted items, then set `stop_reason`."""
        prompt, stop, rejection_costs = self._request.prompt, self._request.stop, Counter[str]()
        for candidate in candidates:
            continuation = candidate.partition(stop)[0] if candidate and stop else candidate or ""
            item = (prompt + continuation).strip()
            key = None if self._repeats else normalize_item(item)
            if candidate is None:
                reason = "unsatisfied" if self._is_constrained else "unterminated"
                rejection_costs[reason] += max(min_cost, _MAX_CANDIDATE_COST)
            elif not self._is_reported and (reason := self._find_rejection_reason(item, key)):
                cost = min(1 + len(item) // _CHARACTERS_PER_COST_UNIT, _MAX_CANDIDATE_COST)
                rejection_costs[reason] += max(min_cost, cost)
            else:
                rejection_costs.clear()
                if key is not None:
                    self._accepted_items.add(key)
                yield item
                continue
            if rejection_costs.total() >= _MAX_CONSECUTIVE_REJECTION_COST:
                break
        self.stop_reason = _STOP_REASON_MESSAGES[rejection_costs.most_common(1)[0][0]]

    def _find_rejection_reason(self, item: str, key: str | None) -> str:
        """Return a key of `_STOP_REASON_MESSAGES`, or "" if `item` is acceptable.

        `key` is the normalized item, or None if repeats are allowed.
        """
        constraints = self._request.constraints
        if self._is_constrained and not constraints.is_satisfied_by(item, self._ignores_case):
            return "unsatisfied"
        if not item:
            return "empty"
        if item in self._known:
            return "known"
        if key in self._accepted_items:
            return "repeated"
        if self._likeness and not self._likeness.is_like_list(
            item, self._find_requested_indices(item)
        ):
            return "unlike"
        return "offensive" if self._word_filter.is_text_blocked(item) else ""

    def _find_requested_indices(self, item: str) -> set[int]:
        """Return the indices in `item` of each string that the request forced, and the next one."""
        constraints, indices = self._request.constraints, set[int]()
        for text, start in (
            (self._request.prompt, 0),
            (constraints.contains, item.find(constraints.contains)),
            (constraints.ends_with, len(item) - len(constraints.ends_with)),
        ):
            if text:
                indices.update(range(start, start + len(text) + 1))
        return indices
