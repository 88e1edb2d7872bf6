"""Obtaining a model's corpus again: from the cache, or from its sources with the same options."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from engine.corpus import (
    Corpus,
    CorpusOptions,
    Layout,
    LoadResult,
    ProgressCallback,
    Source,
    read_corpus,
)
from engine.errors import UserError
from engine.store import Model, ModelCard, load_cached_corpus


class CorpusNotCachedError(UserError):
    """A model's corpus is needed, and it is no longer in the cache."""


def require_cached_corpus(name: str, card: ModelCard) -> Corpus:
    if corpus := load_cached_corpus(card.corpus_digest):
        return corpus
    raise CorpusNotCachedError(
        f"The corpus of {name} ({card.corpus}) is not in the cache any more. "
        "Give its sources again."
    )


def merge_corpus_options(model: Model, overrides: CorpusOptions) -> CorpusOptions:
    """Return the corpus options of `model`, with the fields that `overrides` sets replaced."""
    options = model.card.reading
    # The model's `separator` and `group_by` could conflict with a new way of finding items.
    if overrides.layout or overrides.separator or overrides.group_by:
        options = replace(options, separator=None, group_by=None)
    elif model.snapshot.layout.itemized:
        options = replace(options, layout=model.snapshot.layout)
    return options.merge(**{name: value for name, value in asdict(overrides).items() if value})


def read_training_sources(
    model: Model,
    sources: Sequence[Source],
    overrides: CorpusOptions,
    progress: ProgressCallback | None = None,
) -> LoadResult:
    """Read `sources` with the options that `model` was trained with, changed by `overrides`.

    If layout detection now disagrees with the model, the sources are read again in the model's
    layout. That result is used only if it reproduces the model's corpus digest.
    """
    options = merge_corpus_options(model, overrides)
    inherited = [name for name, value in asdict(overrides).items() if not value]
    result = read_corpus(sources, options, progress, inherited=inherited)
    overrides_layout = overrides.layout or overrides.separator or overrides.group_by
    if result.corpus.layout is model.snapshot.layout or overrides_layout:
        return result
    options = replace(options, layout=model.snapshot.layout)
    retry = read_corpus(sources, options, progress, inherited=inherited)
    digest = model.card.corpus_digest
    return retry if retry.corpus.select_version(digest).digest == digest else result


def read_scoring_sources(
    model: Model,
    sources: Sequence[Source],
    overrides: CorpusOptions,
    per_segment: bool = False,
    progress: ProgressCallback | None = None,
) -> LoadResult:
    """Read any `sources`, cleaned like the corpus of `model` and in a layout that it can score.

    With `per_segment`, each line, item or turn is to get a score, so duplicates are retained.
    """
    # These options describe the model's training files, so other files do not inherit them.
    file_options = ("encoding", "column", "separator", "group_by", "voice_by")
    options = merge_corpus_options(model, overrides)
    options = replace(options, **{name: getattr(overrides, name) for name in file_options})
    read = partial(read_corpus, sources, progress=progress, keep_repeats=per_segment)
    if overrides.layout or options.separator or options.group_by:
        return read(options)

    def read_as(layout: Layout | None) -> LoadResult:
        return read(replace(options, layout=layout), inherited=["layout"])

    model_layout = model.snapshot.layout
    if model_layout.itemized:
        return read_as(model_layout)
    result = read_as(None if model_layout is Layout.CONVERSATION else options.layout)
    if per_segment and result.corpus.layout is not Layout.CONVERSATION:
        return read_as(Layout.LIST)
    if result.corpus.layout is Layout.ITEMS:  # the model has no end-of-item token
        return read_as(Layout.PROSE if model_layout is Layout.PROSE else Layout.LINES)
    return result
