"""The decoding loop for one text, in three layers: token ids, decoded tokens, and a string."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from engine.generation.logits_processor import resample_token
from engine.generation.processors import build_logits_processors
from engine.generation.prompts import encode_prompt, prefill_prompt
from engine.generation.real_words import build_lexicon, has_incomplete_last_word
from engine.generation.request import Request, validate_text_request
from engine.generation.sampling import (
    SamplingWeights,
    compute_sampling_weights,
    generate_uniforms,
    sample_token,
)
from engine.generation.word_filter import MAX_WORD_CHARACTERS, WordFilter
from engine.model import Snapshot
from engine.tokens import START_ID, UNKNOWN_ID
from engine.tokens.protocol import EncodedPrompt

_MAX_SENTENCE_TOKENS = 600  # an undertrained model may never end a sentence
# Both patterns include the first character of the following token.
_SENTENCE_END = re.compile(
    r"""(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)[.!?…]["'”’)»]*\s\Z|[。！？][^」]\Z"""
)
_TURN_END = re.compile(r"\n.?\Z")


class DecodedToken(NamedTuple):
    token: int
    text: str


def generate(snapshot: Snapshot, request: Request) -> str:
    """Return the continuation of `request.prompt`."""
    return "".join(decoded.text for decoded in stream(snapshot, request))


def stream(snapshot: Snapshot, request: Request) -> Iterator[DecodedToken]:
    """Return an iterator over the continuation of `request.prompt`, one token at a time."""
    validate_text_request(snapshot, request)
    steps = generate_tokens(snapshot, request, encode_prompt(snapshot, request.prompt))
    return decode_tokens(snapshot, request, map(itemgetter(0), steps))


def generate_tokens(
    snapshot: Snapshot, request: Request, prompt: EncodedPrompt
) -> Iterator[tuple[int, SamplingWeights]]:
    """Yield tokens endlessly, each with its position's weights before any lazy processor."""
    cached_state, context, line_count = prefill_prompt(snapshot, request.voices, prompt)
    state = cached_state.select_rows(0)
    processors = build_logits_processors(snapshot, request, prompt)
    eager_processors = [processor for processor in processors if not processor.is_lazy]
    lazy_processors = [processor for processor in processors if processor.is_lazy]
    stateful_processors = [processor for processor in processors if processor.is_stateful]
    sampling, forced_tokens = request.sampling, iter(request.chosen)
    for uniform in generate_uniforms(request.seed):
        logits = state.forward_token(context, line_count)
        for processor in eager_processors:
            processor.process(logits)
        weights = compute_sampling_weights(logits, sampling)
        if (token := next(forced_tokens, UNKNOWN_ID)) == UNKNOWN_ID:
            token = sample_token(weights, uniform)
            for processor in lazy_processors:
                if not processor.is_allowed(token):
                    token = resample_token(lazy_processors, logits, sampling, uniform)
                    break
        yield token, weights
        context = (token, *context[:-1])
        if token == START_ID:
            line_count += 1
        for processor in stateful_processors:
            processor.advance(token)


def decode_tokens(
    snapshot: Snapshot, request: Request, tokens: Iterator[int]
) -> Iterator[DecodedToken]:
    """Decode the endless `tokens` until `request.length` or `request.stop` ends the text."""
    decoded_tokens = _decode_until_length(snapshot, request, tokens)
    return _truncate_at_stop(decoded_tokens, request.stop) if request.stop else decoded_tokens


def _decode_until_length(
    snapshot: Snapshot, request: Request, tokens: Iterator[int]
) -> Iterator[DecodedToken]:
    decode_token, tail = encode_prompt(snapshot, request.prompt).decode_token, ""
    for token in islice(tokens, request.length):
        text = decode_token(token)
        tail = tail[-MAX_WORD_CHARACTERS:] + text
        yield DecodedToken(token, text)
    if request.finish_sentence:
        end_pattern = _TURN_END if snapshot.speakers else _SENTENCE_END
        for token in islice(tokens, _MAX_SENTENCE_TOKENS):
            text = decode_token(token)
            if end_pattern.search(tail + text[:1]):
                return
            tail = tail[-MAX_WORD_CHARACTERS:] + text
            yield DecodedToken(token, text)
    word_filter, lexicon = WordFilter(snapshot, request), build_lexicon(snapshot, request)
    tail = tail and request.prompt[-MAX_WORD_CHARACTERS:] + tail
    for _ in range(MAX_WORD_CHARACTERS):  # continue to the end of a word that must not be cut
        is_incomplete = lexicon and has_incomplete_last_word(tail, lexicon)
        if not (is_incomplete or word_filter.is_last_word_blocked(tail)):
            return
        token = next(tokens)
        text = decode_token(token)
        tail += text
        yield DecodedToken(token, text)


def _truncate_at_stop(decoded_tokens: Iterator[DecodedToken], stop: str) -> Iterator[DecodedToken]:
    """Yield the text before `stop`. A token is buffered while `stop` could start in it."""
    buffer: deque[DecodedToken] = deque()
    for decoded in decoded_tokens:
        buffer.append(decoded)
        buffered_text = "".join(buffered.text for buffered in buffer)
        if (remaining_length := buffered_text.find(stop)) >= 0:
            for token, text in buffer:
                if remaining_length > 0:
                    yield DecodedToken(token, text[:remaining_length])
                remaining_length -= len(text)
            return
        while buffer and len(buffered_text) - len(buffer[0].text) >= len(stop) - 1:
            buffered_text = buffered_text[len(buffer[0].text) :]
            yield buffer.popleft()
    yield from buffer
