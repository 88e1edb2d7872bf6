"""Grouping runs that differ only in their random seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from engine.comparison.saved_run import SavedRun
from engine.store.records import Scalar

_DISPLAYED_DIGITS = 3


@dataclass(frozen=True)
class ReplicateGroup:
    """The runs of one configuration. Its statistics are in validation bits per character."""

    runs: tuple[SavedRun, ...]

    @property
    def name(self) -> str:
        return self.runs[0].name

    @property
    def bits(self) -> list[float]:
        return [get_rounded_bits(run) for run in self.runs]

    @property
    def mean(self) -> float:
        return round(fmean(self.bits), _DISPLAYED_DIGITS)

    @property
    def spread(self) -> float | None:
        """The highest score minus the lowest; None for a single run."""
        if len(self.runs) == 1:
            return None
        return round(max(self.bits) - min(self.bits), _DISPLAYED_DIGITS)


def get_rounded_bits(run: SavedRun) -> float:
    """Return the bits per character as displayed, so that no run wins by an invisible margin."""
    return round(run.card.valid_bits_per_character or 0, _DISPLAYED_DIGITS)


def group_replicates(
    runs: Sequence[SavedRun], differences: Mapping[str, Sequence[Scalar | None]]
) -> list[ReplicateGroup]:
    """Group the `runs` that are equal in all `differences` but the seed, retaining their order."""

    def is_replicate(run: SavedRun, other: SavedRun) -> bool:
        if not (run.length and other.length) and run.card.steps != other.card.steps:
            return False  # the step count is an exported copy's only record of its length
        pairs = (
            (values[runs.index(run)], values[runs.index(other)])
            for name, values in differences.items()
            if name != "seed"
        )
        return all(None in pair or pair[0] == pair[1] for pair in pairs)

    groups: list[list[SavedRun]] = []
    for run in runs:
        for group in groups:
            if all(is_replicate(run, member) for member in group):
                group.append(run)
                break
        else:
            groups.append([run])
    return [ReplicateGroup(tuple(group)) for group in groups]
