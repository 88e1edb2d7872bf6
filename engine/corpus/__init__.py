"""Load sources, clean their text, and divide it into training, validation and test splits."""

from importlib import import_module
from typing import TYPE_CHECKING

from engine.corpus.context import AmbiguousColumnError, ProgressCallback
from engine.corpus.digests import encode_utf8_blocks, replace_documents
from engine.corpus.removals import Removal, RemovalReason, group_removals
from engine.corpus.splitting import parse_split
from engine.corpus.text import has_word_spaces
from engine.corpus.types import (
    BLANK_LINE,
    SPLIT_NAMES,
    Corpus,
    CorpusOptions,
    Document,
    LoadProgress,
    Source,
    SplitName,
    TextSource,
)
from engine.layout import Layout

# Generation needs none of these modules, which take a fifth of a command's start to import.
_LAZY_NAMES_BY_MODULE = {
    "loading": ("LoadResult", "load_corpus", "read_corpus"),
    "report": ("CorpusReport", "require_trainable"),
    "sources.catalogue": (
        "DEFAULT_SOURCES",
        "CatalogueCollection",
        "CatalogueEntry",
        "get_catalogue",
    ),
    "sources.pasting": ("parse_pasted_sources",),
    "structure.turns": ("speakers",),
}

if TYPE_CHECKING:
    from engine.corpus.loading import LoadResult, load_corpus, read_corpus
    from engine.corpus.report import CorpusReport, require_trainable
    from engine.corpus.sources.catalogue import (
        DEFAULT_SOURCES,
        CatalogueCollection,
        CatalogueEntry,
        get_catalogue,
    )
    from engine.corpus.sources.pasting import parse_pasted_sources
    from engine.corpus.structure.turns import speakers
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY_NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
