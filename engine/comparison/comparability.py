"""Checks of whether runs can be ranked by their bits per character."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from engine.comparison.saved_run import SavedRun
from engine.store.records import Scalar

_MIN_VALID_CHARACTERS = 2000
_MAX_LENGTH_RATIO = 1.1  # of the runs' largest to their smallest number of steps or epochs
_MAX_LISTED_COUNT = 6


def find_incomparability_reasons(runs: Sequence[SavedRun]) -> Iterator[str]:
    """Yield a message for each condition that makes a ranking of `runs` invalid."""
    if names := _format_run_names(run for run in runs if not run.card.valid_tokens):
        yield f"No text was held out for validation from {names}."
    validated_runs = [run for run in runs if run.card.valid_tokens]
    if names := _format_run_names(run for run in validated_runs if not run.card.valid_characters):
        yield (
            f"Release 0.1 recorded no bits per character for {names}. "
            "Resuming a model measures them."
        )
    if names := _format_run_names(run for run in validated_runs if run.card.valid_loss is None):
        yield f"No validation loss is recorded for {names}."
    if len(groups := group_by_held_out_text(runs)) > 1:
        clauses = (f"{_format_run_names(group)} on {group[0].card.corpus}" for group in groups)
        yield (
            "They were scored on different held-out text, from another corpus or split: "
            f"{_join_clauses(clauses)}."
        )
    if len(groups := _group_runs(runs, lambda run: run.unscored_features)) > 1:
        clauses = (
            f"{group[0].unscored_features} for {_format_run_names(group)}"
            for group in groups
            if group[0].unscored_features
        )
        yield (
            f"Bits per character leave out {_join_clauses(clauses)}, since a word model does not "
            "predict them. It is ranked only against word models that leave out the same."
        )
    if names := _format_run_names(run for run in runs if run.card.unfinished):
        yield f"Training is unfinished for {names}, and most runs gain much in their last steps."
    if len(groups := _group_runs(runs, lambda run: run.card.started_from)) > 1:
        clauses = (
            f"{_format_run_names(group)} from {group[0].card.started_from or 'scratch'}"
            for group in groups
        )
        yield (
            f"They did not start alike: {_join_clauses(clauses)}. A model to start from has learnt "
            "from other text already, in steps and time that are not counted here."
        )


def find_caveats(
    runs: Sequence[SavedRun], differences: Mapping[str, Sequence[Scalar | None]]
) -> Iterator[str]:
    """Yield a message for each condition that limits what a ranking of `runs` shows."""
    if names := _format_run_names(run for run in runs if run.card.status == "overfit"):
        yield f"Training ended early for {names}, as memorising had begun."
    if names := _format_run_names(run for run in runs if run.card.status == "diverged"):
        yield f"Training ended early for {names}, as the loss diverged."
    if names := _format_run_names(run for run in runs if run.is_extended):
        yield f"More time was given to {names} after the start, with a schedule of its own."
    if names := _format_run_names(run for run in runs if run.card.legacy_perplexity):
        yield (
            f"The perplexity of {names} counts unknown words, as earlier releases did. "
            "Resuming a model scores it again."
        )
    if len(runs) < 2 or len(group_by_held_out_text(runs)) != 1:
        return
    if is_confounded(differences):
        yield "Several settings change at once, so a gap cannot be put down to any one of them."
    yield from _find_length_caveats(runs)
    if (character_count := max(run.card.valid_characters for run in runs)) < _MIN_VALID_CHARACTERS:
        yield f"Only {character_count:,} characters are held out, so a small gap may be chance."


def _find_length_caveats(runs: Sequence[SavedRun]) -> Iterator[str]:
    """Yield a message where an equal budget gave `runs` unequal amounts of training."""
    if _has_equal_step_counts(runs):
        epochs = [run.metrics.epochs_trained or 0 for run in runs]
        if max(epochs) > _MAX_LENGTH_RATIO * min(epochs) > 0:
            yield (
                f"In the same steps, they read from {min(epochs):,.2f} to {max(epochs):,.2f} "
                "epochs. To give each the same text, train them with `epochs`."
            )
    timed_runs = [run for run in runs if run.length and run.length.unit == "seconds"]
    steps = [run.card.steps for run in timed_runs if run.card.status == "finished"]
    if (
        len({run.length for run in timed_runs}) == 1
        and steps
        and max(steps) > _MAX_LENGTH_RATIO * min(steps)
    ):
        yield f"In the same time, they took from {min(steps):,} to {max(steps):,} steps."
    if len(devices := dict.fromkeys(run.card.device for run in timed_runs)) > 1:
        yield f"A second is worth more on one device than on another: {_join_clauses(devices)}."


def _has_equal_step_counts(runs: Sequence[SavedRun]) -> bool:
    """Return True if all `runs` have their length in steps, one corpus and equal step counts."""
    units = {run.length.unit for run in runs if run.length}
    return (
        units <= {"steps"} and len({(run.card.steps, run.card.corpus_digest) for run in runs}) == 1
    )


def is_confounded(differences: Mapping[str, Sequence[Scalar | None]]) -> bool:
    """Return True if some configuration differs from every other one in more than one setting."""

    def count_differences(first: Sequence[Scalar | None], second: Sequence[Scalar | None]) -> int:
        pairs = zip(first, second, strict=True)
        return sum(None not in pair and pair[0] != pair[1] for pair in pairs)

    columns = (values for name, values in differences.items() if name != "seed")
    configurations = set(zip(*columns, strict=True))
    return any(
        all(count_differences(values, other) > 1 for other in configurations - {values})
        for values in configurations
    )


def group_by_held_out_text(runs: Iterable[SavedRun]) -> list[list[SavedRun]]:
    """Group the `runs` that have bits per character by their held-out text."""
    scored_runs = (run for run in runs if run.card.valid_bits_per_character is not None)
    return _group_runs(scored_runs, lambda run: run.card.held_out_digest)


def format_name_list(names: Sequence[str]) -> str:
    """Join `names` as "a, b and c". A count replaces the end of a long list."""
    if len(names) > _MAX_LISTED_COUNT:
        names = [*names[: _MAX_LISTED_COUNT - 1], f"{len(names) - _MAX_LISTED_COUNT + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _format_run_names(runs: Iterable[SavedRun]) -> str:
    return format_name_list([run.name for run in runs])


def _join_clauses(clauses: Iterable[str]) -> str:
    """Join `clauses` with semicolons, and truncate them after `_MAX_LISTED_COUNT`."""
    listed_clauses = list(clauses)
    if len(listed_clauses) > _MAX_LISTED_COUNT:
        listed_clauses[_MAX_LISTED_COUNT:] = ["and others"]
    return "; ".join(listed_clauses)


def _group_runs(
    runs: Iterable[SavedRun], key: Callable[[SavedRun], Hashable]
) -> list[list[SavedRun]]:
    groups: dict[Hashable, list[SavedRun]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return list(groups.values())
