"""Short, distinct continuations of a text, for an editor to offer at the cursor."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from engine.generation.request import PARAGRAPH_TOKEN_COUNTS, Constraints, Request
from engine.generation.stored_form import apply_default_min_p
from engine.generation.stream import stream
from engine.model import Snapshot

SUGGESTION_COUNT = 3

_MAX_ATTEMPT_COUNT = 16
_TEMPERATURE_INCREMENT = 0.15  # after each duplicate; at temperature 0 all attempts are equal
_MIN_CLAUSE_WORD_COUNT = 4  # an earlier comma does not end a suggestion
_TARGET_WORD_COUNT, _MAX_WORD_COUNT = 8, 10
_MIN_LAST_WORD_LENGTH = 5
_COMPLETE_WORD = re.compile(r"\w[\w'’]*(?=[^\w'’])")
_CLAUSE_PUNCTUATION = (",", ";", ":")


def generate_suggestions(
    snapshot: Snapshot, request: Request, count: int = SUGGESTION_COUNT, retained: str = ""
) -> Iterator[tuple[str, ...]]:
    """Yield up to `count` continuations of `request.prompt` that differ in their first new word.

    Each yielded tuple is the result so far, and the last one is final. The first is yielded after
    one word, and none takes longer than one suggestion, so a caller can cancel with low latency.
    `retained`, such as the rest of a suggestion that the user is typing, becomes the first.
    """
    request = apply_default_min_p(snapshot, request)
    layout, temperature = snapshot.layout, request.sampling.temperature
    prompt = request.prompt.rpartition(layout.separator)[2] if layout.itemized else request.prompt
    suggestions: dict[str, str] = {}  # by first new word
    if retained:
        suggestions[_find_first_new_word(prompt, f"{retained} ")] = retained
        yield (retained,)
    for attempt in range(len(suggestions), _MAX_ATTEMPT_COUNT):
        if len(suggestions) >= count:
            return
        duplicate_count = attempt - len(suggestions)
        sampling = replace(
            request.sampling, temperature=temperature + duplicate_count * _TEMPERATURE_INCREMENT
        )
        seed = request.seed * _MAX_ATTEMPT_COUNT + attempt
        text = first_word = ""
        for text in _stream_clause(
            snapshot, replace(request, prompt=prompt, sampling=sampling, seed=seed)
        ):
            if not first_word and (first_word := _find_first_new_word(prompt, text)):
                if first_word in suggestions:
                    break
                if not suggestions:
                    yield (text,)
        if text:
            suggestions.setdefault(first_word or _find_first_new_word(prompt, f"{text} "), text)
        yield tuple(suggestions.values())


def _find_first_new_word(prompt: str, continuation: str) -> str:
    """Return the first complete word that starts in `continuation`, or "" if it has none yet."""
    context = prompt[-1:]
    matches = _COMPLETE_WORD.finditer(context + continuation)
    return next((match[0].casefold() for match in matches if match.start() >= len(context)), "")


def _stream_clause(snapshot: Snapshot, request: Request) -> Iterator[str]:
    """Yield the growing continuation, up to the end of a clause, a sentence, a line or an item."""
    paragraph_tokens = PARAGRAPH_TOKEN_COUNTS[snapshot.tokenizer.level]
    request = replace(
        request,
        length=paragraph_tokens // 30,  # about three words, which a sentence end does not cut
        finish_sentence=True,
        constraints=Constraints(),  # they apply to whole items, and this is a fragment
    )
    text = ""
    for token, token_text in islice(stream(snapshot, request), paragraph_tokens // 3):
        if snapshot.layout.itemized and token == snapshot.boundary_id:
            yield text + snapshot.layout.separator  # the next item starts from the initial state
            return
        if token_text[:1].isspace() and _is_clause_complete(text, token_text):
            return
        text += token_text
        yield text


def _is_clause_complete(text: str, next_text: str) -> bool:
    """Return whether to end `text` before `next_text`, which starts with white space."""
    word_count = len(text.split())
    if next_text.startswith("\n"):
        return any(map(str.isalnum, text))
    if text.endswith(_CLAUSE_PUNCTUATION):
        return word_count >= _MIN_CLAUSE_WORD_COUNT
    # A short last word is likely an article or a preposition, which needs what follows it.
    has_long_last_word = len(text.rpartition(" ")[2]) >= _MIN_LAST_WORD_LENGTH
    return word_count >= (_TARGET_WORD_COUNT if has_long_last_word else _MAX_WORD_COUNT)
