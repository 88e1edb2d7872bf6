"""A linear-time diff of two lists of lines, after Heckel (1978).

`difflib` is quadratic where lines repeat, as the speakers' names and blank lines of a script do.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import groupby, takewhile


def match_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Map each index of `new` to the index in `old` of the line that it keeps or replaces.

    An inserted line has no entry, and no index of `old` is used twice.
    """
    # The positions before the first line and after the last are anchors too.
    matches = {-1: -1, len(new): len(old)}
    unmatched_old = set(range(len(old)))

    def add_match(new_index: int, old_index: int) -> None:
        matches[new_index] = old_index
        unmatched_old.remove(old_index)

    def extend_matches(step: int) -> None:
        """Match equal lines next to matched ones, forward (`step` 1) or backward (-1)."""
        for new_index in range(len(new))[::step]:
            if new_index not in matches and new_index - step in matches:
                old_index = matches[new_index - step] + step
                if old_index in unmatched_old and old[old_index] == new[new_index]:
                    add_match(new_index, old_index)

    old_counts, new_counts = Counter(old), Counter(new)
    unique_old = {line: index for index, line in enumerate(old) if old_counts[line] == 1}
    for new_index, line in enumerate(new):
        if new_counts[line] == 1 and line in unique_old:
            add_match(new_index, unique_old[line])
    for step in (1, -1):
        extend_matches(step)

    gaps = [
        list(indexes)
        for is_matched, indexes in groupby(range(len(new)), matches.__contains__)
        if not is_matched
    ]
    for new_gap in gaps:
        old_start = matches[new_gap[0] - 1] + 1
        old_gap = list(takewhile(unmatched_old.__contains__, range(old_start, len(old))))
        # Between two anchors, equal lines pair up in order, and then the remaining ones do.
        occurrences: defaultdict[str, deque[int]] = defaultdict(deque)
        for old_index in old_gap:
            occurrences[old[old_index]].append(old_index)
        for new_index in new_gap:
            if candidates := occurrences.get(new[new_index]):
                add_match(new_index, candidates.popleft())
        edited = [index for index in new_gap if index not in matches]
        replaced = [index for index in old_gap if index in unmatched_old]
        for new_index, old_index in zip(edited, replaced, strict=False):
            add_match(new_index, old_index)
    del matches[-1], matches[len(new)]
    return matches
