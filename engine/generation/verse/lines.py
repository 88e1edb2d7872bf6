"""Sampling one line of a piece, given its plan and the other lines."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from engine.form import Pattern
from engine.form.records import MAX_SYLLABLES
from engine.generation.constraints import require_string
from engine.generation.endings import get_line_endings
from engine.generation.logits_processor import LogitsProcessor
from engine.generation.lookahead import Requirement, sample_with_lookahead
from engine.generation.processors import BannedTokensProcessor
from engine.generation.prompts import encode_prompt
from engine.generation.request import Request, has_excluded_text, validate_request
from engine.generation.token_texts import get_token_texts
from engine.generation.verse.context import format_context
from engine.generation.verse.end_words import EndWords, list_other_lines
from engine.generation.verse.ranking import LineRanker
from engine.generation.verse.requirements import (
    ForcedEndRequirement,
    LineGoal,
    SampledEndRequirement,
)
from engine.generation.verse.style import VerseStyle, get_verse_style
from engine.generation.verse.variety import VarietyProcessor
from engine.generation.word_filter import WordFilter
from engine.language.words import normalize_line
from engine.model import Snapshot
from engine.model.threads import limit_blas_threads
from engine.tokens import IntArray, WordTokenizer

_ROW_COUNT, _RETRY_ROW_COUNT = 16, 40
_RETRY_COUNT = 2  # before the plan of a line is relaxed
_MIN_P = 0.03  # unless the request has its own
_MIN_RETRY_TEMPERATURE = 0.8  # at a low temperature, all rows are alike
_TITLE_SYLLABLES = (2, 8)
_RELAXED_TOLERANCE = 2  # syllables
_CONTAINS_CHARACTERS_PER_SYLLABLE = 3  # limits where `contains` ends, so that a rhyme still fits
_BANNED_CHARACTER = re.compile(r"[\d\[\]]")  # a number has no syllable count; brackets mark labels
_TRAILING_PUNCTUATION = re.compile(r"\W*\Z")


@dataclass(frozen=True)
class LineTask:
    """The inputs for writing `lines[index]`. Any other line that is empty is not written yet."""

    plans: Pattern
    lines: Sequence[str]
    index: int
    context: str  # the text before the line
    prefix: str = ""
    contains: str = ""
    ends_with: str = ""
    avoided_lines: Sequence[str] = ()  # from other pieces


def generate_line(
    snapshot: Snapshot,
    request: Request,
    plans: Pattern,
    lines: Sequence[str],
    index: int,
    prefix: str = "",
) -> str | None:
    """Write `lines[index]` again, starting with `prefix`. Return None if no line fits.

    It has the length of `plans[index]`, and rhymes with the other `lines` that have its rhyme
    number. An empty line is one that is not written yet. `request.prompt` is ignored.
    """
    validate_request(snapshot, request)
    style, rng = get_verse_style(snapshot, request), np.random.default_rng(request.seed)
    task = LineTask(plans, lines, index, "".join(f"{line}\n" for line in lines[:index]), prefix)
    return LineSampler(snapshot, request, style, task).sample(rng)


class LineSampler:
    """Samples the line of `task`. It avoids a line that is in `known`."""

    def __init__(
        self,
        snapshot: Snapshot,
        request: Request,
        style: VerseStyle,
        task: LineTask,
        known: Container[str] = (),
    ) -> None:
        self._snapshot, self._style, self._task, self._known = snapshot, style, task, known
        sampling = replace(request.sampling, min_p=request.sampling.min_p or _MIN_P)
        prompt = format_context(task.context, style.verse, task.plans[task.index]) + task.prefix
        self._request = replace(request, prompt=prompt, sampling=sampling)
        other_lines = list_other_lines(task.plans, task.lines, task.index)
        self._end_words = EndWords(
            style.dictionary, task.plans, other_lines, task.index, self._can_generate
        )
        by_distance = sorted(other_lines, key=lambda other: -abs(other - task.index))
        nearest_lines = dict.fromkeys(filter(None, map(other_lines.get, by_distance)))
        self._avoided_lines = [*task.avoided_lines, *nearest_lines]

    def sample(self, rng: np.random.Generator) -> str | None:
        """Return the line. Its plan is relaxed if no candidate meets it."""
        request, row_count = self._request, _ROW_COUNT
        for goal, is_rhymed in self._list_attempts():
            requirements = self._build_requirements(goal, is_rhymed)
            if requirements[-1].endings:
                with limit_blas_threads():  # on a busy machine, more take several times as long
                    line = self._select_line(request, requirements, row_count, rng)
                if line:
                    return line
                temperature = max(request.sampling.temperature, _MIN_RETRY_TEMPERATURE)
                sampling = replace(request.sampling, temperature=temperature, min_p=0)
                request, row_count = replace(request, sampling=sampling), _RETRY_ROW_COUNT
        return None

    def _can_generate(self, word: str) -> bool:
        tokenizer, excluded_texts = self._snapshot.tokenizer, self._request.constraints.exclude
        is_unknown = isinstance(tokenizer, WordTokenizer) and not tokenizer.has_word(word)
        return not (is_unknown or (excluded_texts and has_excluded_text(word, excluded_texts)))

    def _list_attempts(self) -> Iterator[tuple[LineGoal, bool]]:
        """Yield a goal and whether to rhyme: as planned, and then more loosely."""
        task, goal = self._task, self._build_goal()
        required_text = f"{task.prefix} {task.contains} {task.ends_with}"
        required_count = self._style.prosody.count_syllables(required_text)
        if required_count <= goal.max_syllables:
            yield from [(goal, True)] * (1 + _RETRY_COUNT)
        min_count = max(1, goal.min_syllables - _RELAXED_TOLERANCE)
        max_count = max(goal.max_syllables, required_count + 1) + _RELAXED_TOLERANCE
        yield LineGoal(task.prefix, min_count, max_count, goal.tail), True
        yield goal, False
        yield LineGoal(task.prefix, 1, max_count + MAX_SYLLABLES, goal.tail), False

    def _build_goal(self) -> LineGoal:
        task, verse, endings = self._task, self._style.verse, get_line_endings(self._snapshot)
        plan, next_plans = task.plans[task.index], task.plans[task.index + 1 :]
        ends_stanza = not (next_plans and next_plans[0].is_in_stanza)
        tail = endings.sentence if ends_stanza and verse.ends_sentences else endings.clause
        is_exact = bool(self._request.constraints.syllables)
        if plan.kind == "title":
            tail, (min_count, max_count), is_exact = endings.bare, _TITLE_SYLLABLES, False
        elif plan.syllables:
            tolerance = 0 if is_exact else verse.syllable_tolerance
            min_count, max_count = max(1, plan.syllables - tolerance), plan.syllables + tolerance
        else:
            min_count, max_count = verse.syllable_range
        if task.ends_with:
            punctuation = task.ends_with[len(_TRAILING_PUNCTUATION.sub("", task.ends_with)) :]
            tail = (*self._snapshot.tokenizer.encode(punctuation).tolist(), *endings.bare)
        return LineGoal(task.prefix, min_count, max_count, tail, is_exact)

    def _build_requirements(self, goal: LineGoal, is_rhymed: bool) -> list[Requirement]:
        snapshot, prosody, task = self._snapshot, self._style.prosody, self._task
        end_words = self._end_words
        requirement: Requirement
        if last_words := _TRAILING_PUNCTUATION.sub("", task.ends_with):
            requirement = ForcedEndRequirement(snapshot, prosody, goal, {last_words: 0})
        elif is_rhymed and end_words.partner_word:
            requirement = ForcedEndRequirement(snapshot, prosody, goal, end_words.score_rhymes())
        else:
            opens_rhyme = is_rhymed and end_words.unwritten_partner_count
            score_word = end_words.score_rhyme_opener if opens_rhyme else end_words.score_unrhymed
            requirement = SampledEndRequirement(snapshot, prosody, goal, score_word)
        if not task.contains:
            return [requirement]
        max_length = _CONTAINS_CHARACTERS_PER_SYLLABLE * goal.max_syllables - len(task.prefix)
        length_range = 0, max(len(task.contains) + 1, max_length)
        terminators = requirement.terminators
        return [require_string(snapshot, task.contains, terminators, length_range), requirement]

    def _select_line(
        self,
        request: Request,
        requirements: Sequence[Requirement],
        row_count: int,
        rng: np.random.Generator,
    ) -> str | None:
        snapshot, task = self._snapshot, self._task
        ranker, scores = LineRanker(self._style, self._avoided_lines), dict[str, float]()
        processors: list[LogitsProcessor] = [BannedTokensProcessor(_list_banned_tokens(snapshot))]
        if snapshot.tokenizer.level != "char":
            processors.append(VarietyProcessor(snapshot, self._avoided_lines, task.prefix))
        for completion in sample_with_lookahead(
            snapshot, request, requirements, row_count, rng, processors
        ):
            decode_token = encode_prompt(snapshot, f"\n{task.prefix}").decode_token
            text = "".join(map(decode_token, completion.tokens)).rstrip()
            line = task.prefix + text if task.prefix else text.lstrip()
            scores.setdefault(line, completion.perturbed_weight + ranker.score(line))
        used_keys = set(map(normalize_line, (*task.lines, *task.avoided_lines)))
        word_filter = WordFilter(snapshot, request)
        new_lines = (
            line
            for line in sorted(scores, key=scores.__getitem__, reverse=True)
            if normalize_line(line) not in used_keys
            and not word_filter.is_text_blocked(line)
            and (task.prefix or line not in self._known)
        )
        return next(new_lines, None)


@lru_cache(maxsize=2)
def _list_banned_tokens(snapshot: Snapshot) -> IntArray:
    decode_token = get_token_texts(snapshot).decode
    texts = (decode_token(token, b"")[0] for token in range(snapshot.architecture.vocabulary))
    return np.flatnonzero([bool(_BANNED_CHARACTER.search(text)) for text in texts])
