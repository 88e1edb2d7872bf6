"""The text that the model reads before a line, laid out as its corpus was."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise

from engine.form import LinePlan, Verse
from engine.form.patterns import has_title, is_label, list_stanzas
from engine.generation.prompts import MAX_PROMPT_CHARACTERS
from engine.generation.verse.planning import list_labels

_TRIM_STEP = MAX_PROMPT_CHARACTERS // 3
_NEXT_LINE_PLACEHOLDER = "new line"  # so that a label also precedes the line to be written


def format_context(text: str, verse: Verse, plan: LinePlan) -> str:
    """Return the context for a line that has `plan` and follows the whole lines `text`."""
    if not verse.has_stanzas:  # the model has never read a blank line
        text = text.replace("\n\n", "\n")
    elif plan.kind != "title" and (label := _find_stanza_label(verse)):
        # The corpus labels its stanzas, so insert `label` above each one that has none.
        labels, lines = list_labels(verse), [*text.split("\n")[:-1], _NEXT_LINE_PLACEHOLDER]
        start = 2 if has_title(lines, labels) else 0
        body = [
            line if previous.strip() or is_label(line, labels) else f"{label}\n{line}"
            for previous, line in pairwise(["", *lines[start:]])
        ]
        text = "\n".join([*lines[:start], *body]).removesuffix(_NEXT_LINE_PLACEHOLDER)
    # It is shortened in large steps, so that successive lines hit the prefix cache.
    return text[max(0, len(text) // _TRIM_STEP - 1) * _TRIM_STEP :]


@lru_cache(maxsize=2)
def _find_stanza_label(verse: Verse) -> str:
    """Return the commonest label of a first stanza, or "" if most have none."""
    first_labels = Counter(
        pattern[start - 1].text if start else ""
        for pattern in verse.patterns
        for start, *_ in list_stanzas(pattern)[:1]
    )
    return max(first_labels, key=first_labels.__getitem__, default="")
