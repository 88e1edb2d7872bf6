"""Comparing runs: the settings that differ, the best run, and whether ranking them is valid."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.comparison.comparability import (
    find_caveats,
    find_incomparability_reasons,
    format_name_list,
    group_by_held_out_text,
)
from engine.comparison.replicates import ReplicateGroup, get_rounded_bits, group_replicates
from engine.comparison.saved_run import SavedRun, make_names_unique
from engine.store.records import Scalar
from engine.training import FIELD_DESCRIPTIONS

_CORPUS_OPTION_NAMES = ("encoding", "column", "separator", "group_by", "voice_by", "raw")


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: tuple[SavedRun, ...]
    differences: Mapping[str, tuple[Scalar | None, ...]]  # per run; None where it has no effect
    shared_settings: Mapping[str, Scalar]
    reasons: tuple[str, ...]  # why the runs cannot be ranked
    notes: tuple[str, ...]  # caveats that apply even if they can

    @property
    def comparable(self) -> bool:
        return not self.reasons

    @property
    def groups(self) -> list[list[SavedRun]]:
        """The runs whose curves can share a chart."""
        scored_groups = group_by_held_out_text(self.runs)
        return [
            *scored_groups,
            *([run] for run in self.runs if run.card.valid_bits_per_character is None),
        ]

    @cached_property
    def replicate_groups(self) -> list[ReplicateGroup]:
        """The runs grouped by configuration; empty if they are not comparable."""
        return group_replicates(self.runs, self.differences) if self.comparable else []

    @property
    def best(self) -> SavedRun | None:
        """The best run of the group with the lowest mean, if its lead exceeds the seeds' spread."""
        if len(self.replicate_groups) < 2:
            return None
        leader, *others = self._rank_groups()
        has_overlap = max(leader.bits) >= min(min(group.bits) for group in others)
        if has_overlap or round(others[0].mean - leader.mean, 3) <= self._get_seed_spread():
            return None
        return min(leader.runs, key=get_rounded_bits)

    def get_group_fields(self, run: SavedRun) -> dict[str, Scalar | None]:
        """Return the statistics of the group of `run`, by their keys in the JSON and CSV output."""
        group = next((group for group in self.replicate_groups if run in group.runs), None)
        return {
            "group": group.name if group else None,
            "group_mean": group.mean if group else None,
            "group_spread": group.spread if group else None,
        }

    @property
    def finding(self) -> str:
        """The result in a few sentences; empty for a single run."""
        if len(self.runs) < 2:
            return ""
        if not self.comparable:
            return "These runs are not comparable."
        sentences = (
            self._describe_ranking(),
            self._describe_baseline(),
            self._describe_differences(),
        )
        return " ".join(filter(None, sentences))

    def _rank_groups(self) -> list[ReplicateGroup]:
        return sorted(self.replicate_groups, key=lambda group: group.mean)

    def _get_seed_spread(self) -> float:
        """Return the larger spread of the two leading groups, or else the largest of any group."""
        spreads = [group.spread or 0 for group in self._rank_groups()]
        return max(spreads[:2]) or max(spreads)

    def _describe_ranking(self) -> str:
        leader, *others = self._rank_groups()
        spread, bits_text = self._get_seed_spread(), f"{leader.mean:.3f} bits per character"
        if not others:
            names = format_name_list([run.name for run in leader.runs])
            if not spread:
                return f"{names} repeat one configuration, and are level at {bits_text}."
            return (
                f"{names} repeat one configuration. Their mean is {bits_text}, with a spread of "
                f"{spread:.3f} by chance alone."
            )
        runner_up = others[0]
        if leader.mean == runner_up.mean:
            return f"{leader.name} and {runner_up.name} are level, at {bits_text}."
        scores = (
            f"{'a mean of ' if len(leader.runs) > 1 else ''}{bits_text}, against "
            f"{runner_up.mean:.3f} for {runner_up.name}."
        )
        if not self.best:
            return (
                "No run is best, because the results are within the spread between random seeds "
                f"({spread:.3f}). {leader.name} has {scores}"
            )
        margin = (
            f" The gap exceeds the spread between random seeds ({spread:.3f})." if spread else ""
        )
        return f"{leader.name} predicts the held-out text best: {scores}{margin}"

    def _describe_baseline(self) -> str:
        """Report if every run loses to the strongest baseline. Each token level has its own."""
        baselines = (run.metrics.baseline_bits_per_character for run in self.runs)
        baseline = min(filter(None, baselines), default=None)
        if baseline is None or min(map(get_rounded_bits, self.runs)) <= round(baseline, 3):
            return ""
        return f"Every run loses to the n-gram baseline, which needs {baseline:.3f}."

    def _describe_differences(self) -> str:
        if not self.differences:
            return "No setting differs."
        name, *other_names = self.differences
        if other_names:
            return f"The runs differ in {format_name_list([name, *other_names])}."
        description = FIELD_DESCRIPTIONS.get(name, "").partition(";")[0]
        description = re.sub(r"^[A-Z][a-z]+\b", lambda match: match[0].lower(), description)
        return f"The runs differ only in {name}{description and f' ({description})'}."


def compare(runs: Sequence[SavedRun]) -> Comparison:
    """Find the settings in which `runs` differ, and whether their metrics are comparable."""
    # Corpora are identified by digest, because their names are neither unique nor stable.
    names_by_digest = {run.card.corpus_digest: run.card.corpus for run in runs}
    corpus_names = dict(
        zip(names_by_digest, make_names_unique(names_by_digest.values()), strict=True)
    )
    settings_by_run = [
        {
            "corpus": corpus_names[run.card.corpus_digest],
            # Corpus options that produced the same corpus are not a difference.
            **(_get_corpus_options(run) if len(corpus_names) > 1 else {}),
            **_get_effective_settings(run),
        }
        for run in runs
    ]
    differences, shared_settings = {}, {}
    for name in dict.fromkeys(name for settings in settings_by_run for name in settings):
        values = tuple(settings.get(name) for settings in settings_by_run)
        distinct_values = {value for value in values if value is not None}
        if len(distinct_values) > 1:
            differences[name] = values
        elif distinct_values:
            shared_settings[name] = distinct_values.pop()
    reasons, notes = find_incomparability_reasons(runs), find_caveats(runs, differences)
    return Comparison(tuple(runs), differences, shared_settings, tuple(reasons), tuple(notes))


def _get_corpus_options(run: SavedRun) -> dict[str, Scalar]:
    options = run.card.reading
    values = {name: getattr(options, name) for name in _CORPUS_OPTION_NAMES}
    values["column"] = " + ".join(options.columns)
    values["split"] = "/".join(f"{percent:g}" for percent in options.split or ())
    return {
        name: "blank line" if value == "\n" else value or ("auto" if name != "raw" else False)
        for name, value in values.items()
    }


def _get_effective_settings(run: SavedRun) -> dict[str, Scalar | None]:
    """Return the settings of `run`, with None for each that has no effect on it."""
    card, plan, length, snapshot = run.card, run.plan, run.length, run.model.snapshot
    has_effect = {
        "min_count": card.level == "word" and not card.started_from,
        "subwords": card.level == "subword" and not card.started_from,
        "ngram_length": bool(plan["ngram_buckets"]),
        "epochs": bool(length and length.unit == "seconds"),  # otherwise "length" covers it
    }
    return {
        "layout": snapshot.layout.value,
        "voices": ", ".join(snapshot.voices) or "none",
        "level": card.level,
        "start": card.started_from or "scratch",
        "preset": card.preset or "none",
        "length": str(length) if length else None,
        "seed": card.seed,
        **{name: value if has_effect.get(name, True) else None for name, value in plan.items()},
    }
