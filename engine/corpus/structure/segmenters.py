"""Propose ways to divide a text into items. `segmentation` chooses among the proposals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from textwrap import dedent

from engine.corpus.structure.lines import LineKind, classify_line
from engine.corpus.text import split_paragraphs
from engine.corpus.types import BLANK_LINE
from engine.layout import Layout

END_TOKEN = re.compile(r"<\|(?:endoftext|end_of_text|eos|end)\|>")
START_TOKEN = re.compile(r"<\|(?:startoftext|begin_of_text|bos)\|>")

_SCENE_BREAK_CHARACTERS = "-*#~•·⁂§—– "
_UNDERLINE_CHARACTERS = "=-~"
_WIDE_GAP = re.compile(r"\n\n\n+")
_MAX_HEADING_LENGTH = 60  # characters


class Boundary(Enum):
    END_TOKEN = auto()  # <|endoftext|>
    RECORD_SEPARATOR = auto()  # "%" as in a fortune file, or "* * *" as this program writes it
    RULE = auto()  # such as "====="
    SCENE_BREAK = auto()  # a rule that novels use too
    NUMBERED_HEADING = auto()
    TITLE = auto()
    ISOLATED_LINE = auto()  # above a stanza, where capitals do not identify a title
    WIDE_GAP = auto()
    BLANK_LINE = auto()


@dataclass(frozen=True)
class Proposal:
    items: Sequence[str]
    boundary: Boundary
    description: str  # of one item, for the report
    separator: str | None = None


def split_at_separator(text: str, separator: str, boundary: Boundary = Boundary.RULE) -> Proposal:
    """Split `text` at each line that equals `separator`. An end token may also be within a line."""
    if separator == BLANK_LINE:
        description = "the lines between blank lines"
        return Proposal(split_paragraphs(text), Boundary.BLANK_LINE, description, separator)
    if END_TOKEN.fullmatch(separator):
        parts = [part.strip(" ") for part in START_TOKEN.sub("", text).split(separator)]
    else:
        parts = re.split(rf"(?m)^[ \t]*{re.escape(separator)}[ \t]*$", text)
    items = [part.strip("\n") for part in parts if part.strip()]
    return Proposal(items, boundary, f"the text between lines of {separator}", separator)


def has_record_separator(text: str) -> bool:
    """Return True if `text` has a separator that people rarely write within one item."""
    return Layout.ITEMS.separator in text or "\n%\n" in text or bool(END_TOKEN.search(text))


def propose_end_tokens(text: str) -> Iterator[Proposal]:
    if token := END_TOKEN.search(text):
        # An article about language models may mention the token in a sentence or two.
        mention_count = len(re.findall(f"{re.escape(token[0])}.? [a-z]", text))
        if text.count(token[0]) > min(mention_count, 2):
            yield split_at_separator(text, token[0], Boundary.END_TOKEN)


def propose_rules(text: str) -> Iterator[Proposal]:
    counts = Counter(map(str.strip, filter(LineKind.RULE.match, text.split("\n"))))
    exported_rule = Layout.ITEMS.separator.strip()
    # This program writes no blank line beside its separator, whereas a novelist does.
    has_margins = f"\n\n{exported_rule}\n" in text or f"\n{exported_rule}\n\n" in text
    if exported_rule in counts and not has_margins:
        boundary = Boundary.RECORD_SEPARATOR if "\n\n" in text else Boundary.SCENE_BREAK
        yield split_at_separator(text, exported_rule, boundary)
    elif counts:
        rule = max(counts, key=counts.__getitem__)
        boundary = Boundary.RULE if rule.strip(_SCENE_BREAK_CHARACTERS) else Boundary.SCENE_BREAK
        proposal = split_at_separator(
            text, rule, Boundary.RECORD_SEPARATOR if rule == "%" else boundary
        )
        items = _attach_boxed_titles(proposal.items)
        endings = [item.rpartition("\n\n")[2] for item in items[:-1]]
        if not (rule[0] in _UNDERLINE_CHARACTERS and _are_titles(endings)):
            yield Proposal(items, proposal.boundary, proposal.description, rule)


def propose_headings(text: str) -> Iterator[Proposal]:
    paragraphs = split_paragraphs(text)
    openings = [classify_line(paragraph.partition("\n")[0].strip()) for paragraph in paragraphs]
    counts = Counter(line.text for line in openings)
    # A heading that recurs is a speaker, or a section of each item.
    candidates = [
        index
        for index, line in enumerate(openings)
        if counts[line.text] <= 2 and LineKind.SECTION not in line.kinds
    ]
    titled = [index for index in candidates if starts_with_heading(paragraphs[index])]
    numbered = [index for index in titled if LineKind.NUMBERED in openings[index].kinds]
    isolated = [
        index for index in candidates if _is_line_above_stanza(paragraphs[index : index + 2])
    ]
    # `min_count` rejects a kind of heading that is rare beside the next, more general kind.
    for boundary, adjective, indices, min_count in (
        (
            Boundary.NUMBERED_HEADING,
            "numbered",
            numbered,
            0.6 * len(_merge_headings(paragraphs, titled)),
        ),
        (Boundary.TITLE, "titled", titled, len(isolated) / 2),
        (Boundary.ISOLATED_LINE, "titled", isolated, len(paragraphs) / 10),
    ):
        if indices and len(indices) >= min_count:
            yield Proposal(
                _split_at_headings(paragraphs, indices), boundary, f"a {adjective} piece"
            )


def propose_gaps(text: str) -> Iterator[Proposal]:
    items = [item.strip("\n") for item in _WIDE_GAP.split(text) if item.strip()]
    yield Proposal(items, Boundary.WIDE_GAP, "the lines between two or more blank lines")
    yield split_at_separator(text, BLANK_LINE)


def starts_with_heading(paragraph: str) -> bool:
    """Return True if the first line is a heading and, unlike in a list, the rest is not."""
    first, *rest = paragraph.split("\n", 5)[:5]
    return classify_line(first).is_heading and not (
        _has_body(paragraph) and all(classify_line(line).is_heading for line in rest)
    )


def _has_body(paragraph: str) -> bool:
    """Return True if a letter or a digit follows the first line; an underline has neither."""
    return any(map(str.isalnum, paragraph.partition("\n")[2][:200]))


def _is_line_above_stanza(pair: Sequence[str]) -> bool:
    return "\n" not in pair[0] and "\n" in pair[-1] and len(pair[0]) <= _MAX_HEADING_LENGTH


def _merge_headings(paragraphs: Sequence[str], indices: Sequence[int]) -> list[int]:
    """Return the `indices` that open an item: a title may follow a number, or an author a title."""
    return [
        index
        for previous, index in pairwise([-2, *indices])
        if index > previous + 1 or _has_body(paragraphs[previous])
    ]


def _split_at_headings(paragraphs: Sequence[str], indices: Sequence[int]) -> list[str]:
    starts, items = _merge_headings(paragraphs, indices), []
    for start, end in pairwise([*starts, len(paragraphs)]):
        heading, line_feed, body = "\n\n".join(paragraphs[start:end]).partition("\n")
        items.append(heading.strip() + line_feed + dedent(body))  # a heading may be centred
    preamble = "\n\n".join(paragraphs[: starts[0]])
    if 3 * len(preamble) > len(items[0]):
        return [preamble, *items]
    return [f"{preamble}\n\n{items[0]}".lstrip("\n"), *items[1:]]  # the title of the collection


def _attach_boxed_titles(items: Sequence[str]) -> Sequence[str]:
    """Join each title to its body, if every other one of `items` is a title between two rules."""
    start = len(items) % 2  # skip any text above the first title
    titles, bodies = items[start::2], items[start + 1 :: 2]
    if len(titles) < 2 or not _are_titles(titles) or _are_titles(bodies):
        return items
    return [*items[:start], *map("\n\n".join, zip(titles, bodies, strict=True))]


def _are_titles(texts: Sequence[str]) -> bool:
    """Return True if nearly all `texts` are one line: a heading, a section's name or a date."""
    lines = [classify_line(text.strip()) for text in texts if "\n" not in text.strip()]
    title_count = sum(
        line.is_heading
        or LineKind.SECTION in line.kinds
        or (line.text[:1].isdecimal() and len(line.text.split()) <= 4)
        for line in lines
    )
    return title_count >= 0.85 * len(texts) > 0
