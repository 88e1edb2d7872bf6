"""The removed passages, as the report of a corpus shows them."""

from collections.abc import Sequence
from itertools import islice

from textual.content import Content

from engine.corpus import Removal, group_removals
from tui.widgets.text import to_plain_content

# A dialog lays out all of its text at once, so it shows excerpts.
_MAX_GROUP_COUNT = 100
_MAX_EXCERPT_LENGTH = 600  # characters
_TRUNCATION_NOTE = "To see every passage in full, run textgen-tui corpus SOURCE --removed."


def format_removals(removals: Sequence[Removal]) -> list[Content]:
    """Return a heading and an excerpt for each run of `removals` with one source and reason."""
    groups = [*islice(group_removals(removals), _MAX_GROUP_COUNT + 1)]
    contents, is_truncated = [], len(groups) > _MAX_GROUP_COUNT
    for heading, passages in groups[:_MAX_GROUP_COUNT]:
        if len(passages) > _MAX_EXCERPT_LENGTH:
            passages, is_truncated = f"{passages[:_MAX_EXCERPT_LENGTH]}…", True
        title = to_plain_content(f"Removed from {heading}\n", "bold")
        contents.append(title + to_plain_content(passages))
    return [*contents, to_plain_content(_TRUNCATION_NOTE, "italic")] if is_truncated else contents
