"""Text properties to probe for: a numeric label for each character or token of a text."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
import regex

from engine.errors import UserError
from engine.generation import DecodedToken
from engine.layout import END_MARK
from engine.model import FloatArray
from engine.tokens.prose import convert_to_curly_quotes

_PARAGRAPH_END = rf"\n\n|{END_MARK}"
_QUOTED = re.compile(
    "|".join(
        rf"({opener}(?:(?!{closer}|{_PARAGRAPH_END}).)*)(?:{closer})?"
        for opener, closer in (
            *("“”", "«»", "「」", "『』"),
            ("„", "[“”]"),
            (r"‘(?=[^\n]*’(?!\w))", r"’(?!\w)"),  # an apostrophe neither opens nor closes
        )
    ),
    re.DOTALL,
)
_BRACKET = re.compile(rf"(?P<opens>[(\[{{（])|(?P<closes>[)\]}}）])|{_PARAGRAPH_END}|\Z")
_LINE = re.compile(rf"[^\n{END_MARK}]+")

_MAX_PATTERN_CHARACTERS = 100
_MAX_PATTERN_EXPANSION = 5000  # copies of a subpattern, once its repetitions are unrolled
_PATTERN_TIMEOUT_SECONDS = 1.0


@dataclass(frozen=True)
class TextProperty:
    name: str
    measure_characters: Callable[[Sequence[str]], list[FloatArray]]  # one array for each text
    is_continuous: bool = False  # otherwise the label is 0 or 1
    matches_any_character: bool = False  # otherwise a token has its last character's label

    def measure_tokens(self, tokens: Sequence[DecodedToken]) -> FloatArray:
        [labels] = self.measure_characters(["".join(decoded.text for decoded in tokens)])
        offsets = np.cumsum([0, *(len(decoded.text) for decoded in tokens)])
        if self.matches_any_character:
            return np.asarray(np.diff(np.append(0, labels.cumsum())[offsets]) > 0, np.float32)
        return np.asarray(np.append(0, labels)[offsets[1:]], np.float32)


def _label_texts(label_text: Callable[[str], FloatArray], texts: Sequence[str]) -> list[FloatArray]:
    return [label_text(text) for text in texts]


def _label_quotes(text: str) -> FloatArray:
    labels = np.zeros(len(text), np.float32)
    for match in _QUOTED.finditer(convert_to_curly_quotes(text)):
        labels[slice(*match.span(match.lastindex or 0))] = 1
    return labels


def _label_brackets(text: str) -> FloatArray:
    labels, depth, start = np.zeros(len(text), np.float32), 0, 0
    for match in _BRACKET.finditer(text):
        labels[start : match.start()] = depth > 0
        start = match.start()
        if match["opens"]:
            depth += 1
        elif match["closes"]:
            depth = max(0, depth - 1)
        else:
            depth = 0
    return labels


def _label_columns(text: str) -> FloatArray:
    labels = np.zeros(len(text), np.float32)
    for line in _LINE.finditer(text):
        labels[slice(*line.span())] = np.arange(1, len(line[0]) + 1)
    return labels


QUOTES = TextProperty("quotes", partial(_label_texts, _label_quotes))
BRACKETS = TextProperty("brackets", partial(_label_texts, _label_brackets))
POSITION = TextProperty("line position", partial(_label_texts, _label_columns), is_continuous=True)
PROPERTIES = (QUOTES, BRACKETS, POSITION)


def create_pattern_property(pattern: str) -> TextProperty:
    """Return the property of being inside a match of `pattern`. A single character is a literal."""
    if not 0 < len(pattern) <= _MAX_PATTERN_CHARACTERS or "\n" in pattern:
        raise UserError(f"A pattern is one line of up to {_MAX_PATTERN_CHARACTERS} characters.")
    source = re.escape(pattern) if len(pattern) == 1 else pattern
    # `regex` has a timeout for matching but none for compiling, which unrolls minimum repetitions.
    min_counts = (re.sub(r"\D", "", bound) for bound in re.findall(r"\{([^,}]*)", source))
    expansion = 2 ** source.count("+") * prod(int(count or 0) + 1 for count in min_counts)
    if expansion > _MAX_PATTERN_EXPANSION:
        raise UserError("This pattern has too many repeats. Try a simpler one.")
    try:
        re.compile(source)  # rejects recursion and fuzzy matching, which `regex` would accept
        compiled = regex.compile(source, regex.MULTILINE)
    except (re.PatternError, regex.error, ValueError, OverflowError) as error:
        raise UserError(f"This is not a regular expression: {error}.") from None
    return TextProperty(pattern, partial(_label_matches, compiled), matches_any_character=True)


def _label_matches(pattern: regex.Pattern[str], texts: Sequence[str]) -> list[FloatArray]:
    deadline = time.monotonic() + _PATTERN_TIMEOUT_SECONDS
    text_labels = [np.zeros(len(text), np.float32) for text in texts]
    for text, labels in zip(texts, text_labels, strict=True):
        timeout = max(deadline - time.monotonic(), 1e-6)
        try:
            for match in pattern.finditer(text, concurrent=True, timeout=timeout):
                labels[slice(*match.span())] = 1
        except TimeoutError, MemoryError:
            raise UserError("This pattern takes too long to match. Try a simpler one.") from None
    return text_labels
