"""The loading pipeline: read, clean, arrange, mask, deduplicate and split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby

from engine.corpus.arrangement.layouts import choose_corpus_layout, detect_structure, require_turns
from engine.corpus.arrangement.merging import merge_collections
from engine.corpus.arrangement.serialization import serialize_document
from engine.corpus.cleaning import duplicates
from engine.corpus.cleaning.steps import normalize_document, remove_boilerplate
from engine.corpus.context import LoadContext, ProgressCallback
from engine.corpus.digests import replace_documents
from engine.corpus.documents import ArrangedDocument
from engine.corpus.removals import Removal
from engine.corpus.report import CorpusReport, make_report, require_trainable
from engine.corpus.sources.resolving import (
    ResolvedSource,
    build_corpus_name,
    resolve_source,
    resolve_sources,
)
from engine.corpus.splitting import compute_held_out_fractions, split_documents, validate_split
from engine.corpus.types import SPLIT_NAMES, Corpus, CorpusOptions, Document, Source, SplitName
from engine.errors import UserError
from engine.layout import Layout

_DEFAULT_OPTIONS = CorpusOptions()
# Options that apply to one kind of source only, with that kind as an error message names it.
_SOURCE_KIND_BY_OPTION = {
    "column": "a table, such as CSV or JSON",
    "group_by": "a table, such as CSV or JSON",
    "voice_by": "a table or a conversation",
    "encoding": "a text file of your own",
    "separator": "a text with that line between its items",
}


@dataclass(frozen=True)
class LoadResult:
    """A corpus, with its unsplit documents and the context of loading them."""

    corpus: Corpus
    _documents: tuple[ArrangedDocument, ...] = field(repr=False)
    _context: LoadContext = field(repr=False)

    @cached_property
    def text(self) -> str:
        """The cleaned text, in order. Raw text keeps any control characters that it had."""
        content = "".join(document.content for document in self._documents)
        layout = self.corpus.layout
        if layout is Layout.ITEMS:
            return layout.separator.join(layout.split_segments(content)) + "\n"
        return content

    @cached_property
    def report(self) -> CorpusReport:
        return make_report(self.corpus, self._documents, self._context)

    @cached_property
    def removals(self) -> list[Removal]:
        """The passages that are not in the corpus. Beside a chat or mail, they are masked too."""
        if self.corpus.raw or not self.corpus.personal:
            return self._context.removals
        from engine.corpus.privacy.masking import mask_removals

        return mask_removals(self._context.removals)

    @property
    def warnings(self) -> list[str]:
        """Guessed encodings and skipped files, without the cost of a whole report."""
        return [*self._context.warnings, *(f"Skipped {line}" for line in self._context.skipped)]

    def as_test_corpus(self) -> Corpus:
        """Return the corpus with the full text of every document, in order, as its test split."""
        documents = []
        for document in self._documents:
            voice = _get_voice_number(document, self.corpus)
            documents.append(Document(document.title, voice, "", "", document.content))
        return replace_documents(self.corpus, documents)


def load_corpus(
    sources: Sequence[Source],
    options: CorpusOptions = _DEFAULT_OPTIONS,
    progress: ProgressCallback | None = None,
    *,
    inherited: Collection[str] = (),
) -> Corpus:
    """Load `sources` as a corpus, and raise `UserError` if it is too small to train on.

    `progress` is called often, and may raise to cancel. See `read_corpus` for `inherited`.
    """
    corpus = read_corpus(sources, options, progress, inherited=inherited).corpus
    require_trainable(corpus)
    return corpus


def read_corpus(
    sources: Sequence[Source],
    options: CorpusOptions = _DEFAULT_OPTIONS,
    progress: ProgressCallback | None = None,
    *,
    inherited: Collection[str] = (),
    keep_repeats: bool = False,
) -> LoadResult:
    """Load `sources` like `load_corpus`, but at any size, and with the text and the report.

    An option that applies to no source raises `UserError`, unless `inherited` names it: such an
    option comes from a model's corpus, and is ignored where it does not apply. `keep_repeats`
    disables deduplication.
    """
    validate_split(options.split)
    options.validate()
    context = LoadContext(options, progress, applied_options=set(inherited))
    resolved = resolve_sources(sources)
    name = build_corpus_name(resolved)
    split_sources: dict[SplitName, str | None] = {"valid": options.valid, "test": options.test}
    # Explicit validation and test sources come first, so that deduplication removes shared text
    # from the training split.
    held_out_sources = [
        replace(resolve_source(source), split_name=split_name)
        for split_name, source in split_sources.items()
        if source
    ]
    documents, layout = _read_and_clean([*held_out_sources, *resolved], name, context)
    built_in = any(source.collection for source in resolved)
    finish = partial(_finish_loading, layout, built_in, keep_repeats)
    if options.raw or not any(document.personal for document in documents):
        return finish(name, documents, context)
    from engine.corpus.privacy.masking import mask_corpus  # its patterns are slow to compile

    result = finish(*mask_corpus(name, documents, context), context)
    if not context.masked:
        return result

    def build_unmasked() -> Corpus:
        return finish(name, [*documents], LoadContext(options)).corpus

    return replace(result, corpus=replace(result.corpus, build_unmasked=build_unmasked))


def _finish_loading(
    layout: Layout,
    built_in: bool,
    keep_repeats: bool,
    name: str,
    documents: list[ArrangedDocument],
    context: LoadContext,
) -> LoadResult:
    """Deduplicate `documents` in place, which frees the earlier version, and split them."""
    if not (context.options.raw or keep_repeats):
        documents[:] = _remove_duplicates(documents, layout, context)
    if not any(document.split_name is None for document in documents):
        raise UserError(
            f"{name}: no text is left once notices and repeats are removed. "
            "Choose other text, or use `raw` to keep it all."
        )
    documents.sort(key=lambda document: document.split_name is not None)
    return LoadResult(
        _assemble_corpus(name, documents, layout, built_in, context), tuple(documents), context
    )


def _read_and_clean(
    resolved: Sequence[ResolvedSource], name: str, context: LoadContext
) -> tuple[list[ArrangedDocument], Layout]:
    options = context.options
    documents = [
        replace(
            document,
            voice="" if source.split_name else document.voice or source.voice,
            split_name=source.split_name,
        )
        for source in resolved
        for document in source.read(context)
    ]
    # Each step rebinds `documents`, so that at most two versions of the text are in memory.
    for step in () if options.raw else (normalize_document, remove_boilerplate):
        documents = [step(document, context) for document in documents]
    documents = merge_collections(documents, name, options)
    documents = [detect_structure(document, context) for document in documents]
    layout = options.layout or choose_corpus_layout(documents)
    if options.raw and not options.layout and layout in (Layout.PROSE, Layout.LIST):
        layout = Layout.LINES
    if options.layout is Layout.CONVERSATION:
        require_turns(documents)
    arranged = [serialize_document(document, layout, context) for document in documents]
    for option, source_kind in _SOURCE_KIND_BY_OPTION.items():
        if getattr(options, option) and option not in context.applied_options:
            raise UserError(
                f"`{option}` applies only to {source_kind}, and none was read. Leave it out."
            )
    return arranged, layout


def _remove_duplicates(
    documents: list[ArrangedDocument], layout: Layout, context: LoadContext
) -> list[ArrangedDocument]:
    if layout.itemized:
        documents = duplicates.remove_duplicate_items(documents, layout, context)
    elif layout is Layout.CONVERSATION:
        documents = duplicates.remove_duplicate_documents(documents, context)
    else:
        documents = duplicates.remove_duplicate_passages(documents, context)
    for document in documents:
        if not document.content:
            context.skip(document.title, "nothing is left once notices and repeats are removed.")
    return [document for document in documents if document.content]


def _assemble_corpus(
    name: str,
    documents: Sequence[ArrangedDocument],
    layout: Layout,
    built_in: bool,
    context: LoadContext,
) -> Corpus:
    voices = tuple(dict.fromkeys(document.voice for document in documents if document.voice))
    if len(voices) == 1:
        voices = ()
    personal = any(document.personal for document in documents)
    empty_corpus = Corpus(name, (), voices, layout, context.options.raw, built_in, "", "", personal)
    return replace_documents(empty_corpus, _build_split_documents(documents, empty_corpus, context))


def _get_voice_number(document: ArrangedDocument, corpus: Corpus) -> int:
    return 1 + corpus.voices.index(document.voice) if document.voice in corpus.voices else 0


def _build_split_documents(
    documents: Sequence[ArrangedDocument], corpus: Corpus, context: LoadContext
) -> Iterator[Document]:
    unsplit = [document for document in documents if document.split_name is None]
    fractions = compute_held_out_fractions(
        context.options, sum(len(document.content) for document in unsplit)
    )
    for voice, run in groupby(unsplit, key=lambda document: _get_voice_number(document, corpus)):
        voice_documents = list(run)
        splits = split_documents(
            [document.content for document in voice_documents], fractions, corpus.layout, corpus.raw
        )
        for index, document in enumerate(voice_documents):
            context.report_progress("Splitting", document.title, index, len(voice_documents))
            yield Document(document.title, voice, *next(splits))
    for document in documents:
        if document.split_name is not None:
            texts = (
                document.content if split_name == document.split_name else ""
                for split_name in SPLIT_NAMES
            )
            yield Document(document.title, 0, *texts)
