"""Sparse updates: training only the rows of a large embedding table that a batch uses.

The tuned step's network holds a compact table. Before a step, the batch's rows and their optimizer
slots are gathered into it from the full table. After the step, they are scattered back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.model import Architecture
from engine.training.data.noise import Arrays
from engine.training.planning.plan import BatchConfig

_MIN_COMPACTION_RATIO = 2  # copying a row costs about as much as updating it


@dataclass(frozen=True)
class SparseTable:
    size_field: str  # of `Architecture`; also the batch's key for the rows to gather
    full_size: int
    compact_size: int
    weight_names: tuple[str, ...]
    index_keys: tuple[str, ...]  # of the batch's arrays that index the table

    def remap_indices(self, batch: Arrays) -> Arrays:
        """Return the arrays of `index_keys` for the compact table, and the rows to gather."""
        is_selected = np.zeros(self.full_size, bool)
        for key in self.index_keys:
            is_selected[batch[key]] = True
        # XLA needs a fixed shape, so the first unused rows pad the selection.
        padding_count = self.compact_size - np.count_nonzero(is_selected)
        is_selected[np.flatnonzero(~is_selected[: self.compact_size])[:padding_count]] = True
        rows = np.flatnonzero(is_selected).astype(np.int32)
        compact_index = np.empty(self.full_size, np.int32)
        compact_index[rows] = np.arange(self.compact_size)
        return {self.size_field: rows} | {key: compact_index[batch[key]] for key in self.index_keys}


def select_sparse_tables(architecture: Architecture, batch: BatchConfig) -> list[SparseTable]:
    """Return the tables that are large enough for sparse updates to be faster."""
    return [
        table
        for table in _iterate_tables(architecture, batch)
        if _MIN_COMPACTION_RATIO * table.compact_size <= table.full_size
    ]


def _iterate_tables(architecture: Architecture, batch: BatchConfig) -> Iterator[SparseTable]:
    if batch.uses_sampled_softmax(architecture.vocabulary):  # the full softmax uses every row
        yield SparseTable(
            size_field="vocabulary",
            full_size=architecture.vocabulary,
            compact_size=batch.token_count + batch.size + batch.negative_sample_count,
            weight_names=("embedding", "output", "output_bias"),
            index_keys=("tokens", "targets", "negatives"),
        )
    yield SparseTable(
        size_field="ngram_buckets",
        full_size=architecture.ngram_buckets,
        compact_size=batch.token_count * (architecture.ngram_length - 1),
        weight_names=("ngrams",),
        index_keys=("ngrams",),
    )


def reduce_table_sizes(architecture: Architecture, tables: Sequence[SparseTable]) -> Architecture:
    """Return `architecture` with the compact size of each of `tables`."""
    sizes = {table.size_field: table.compact_size for table in tables}
    return replace(architecture, **sizes)  # type: ignore[arg-type]
