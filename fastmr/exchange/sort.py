"""Rows in key order: sample them, cut them into ranges, and sort one range at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fastmr._shuffle import Shuffle
from fastmr._sort import RowReader
from fastmr.core._batch import Column, Step
from fastmr.core.settings import Budget
from fastmr.core.types import BYTES, INTEGER
from fastmr.exchange._ranges import KeySampler, RangeOf
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import Store

MAX_RANGES = 1024  # unless there are more buckets, or their slices of a segment would be too small
SAMPLES_PER_RANGE = 16
LEAST_SAMPLE_PER_RANGE = 1 << 10  # bytes of keys that may be kept, however small the budget


def range_count(size: int, budget: Budget) -> int:
    return min(size // budget.range + 1, max(MAX_RANGES, budget.buckets))


def choose_splitters(sample: Partition, ranges: int, budget: Budget, store: Store) -> list[bytes]:
    """Keys that cut rows like those of `sample` into about `ranges` ranges."""
    if ranges < 2:
        return []
    reader = RowReader(BYTES)
    room = max(budget.block, LEAST_SAMPLE_PER_RANGE * ranges)
    keys = KeySampler(reader.outputs[0], sample.rows, SAMPLES_PER_RANGE * ranges, room)
    reader.connect([keys])
    push_unsorted(reader, [sample], budget, store)
    return keys.splitters(ranges)


class RangePartitioner:
    """A shuffle into the ranges between `splitters`. Several pipelines may end in it, in turn."""

    def __init__(self, splitters: Sequence[bytes], budget: Budget, store: Store) -> None:
        self._splitters, self.writer = splitters, ShuffleWriter(store, len(splitters) + 1)
        self._shuffler = self.writer.shuffler(budget.segment)

    def steps(self, key: Column, value: Column) -> list[Step]:
        bucket = RangeOf(key, INTEGER, self._splitters)
        return [bucket, Shuffle(key, value, bucket.outputs[0], self._shuffler)]

    def flush(self) -> None:
        self._shuffler.flush()


def _route(
    partitions: Iterable[Partition], splitters: Sequence[bytes], budget: Budget, store: Store
) -> ShuffleWriter:
    """Move rows from any buckets to their ranges."""
    reader, partitioner = RowReader(BYTES), RangePartitioner(splitters, budget, store)
    reader.connect(partitioner.steps(*reader.outputs))
    push_unsorted(reader, partitions, budget, store)
    partitioner.flush()
    return partitioner.writer


def push_unsorted(
    reader: RowReader, partitions: Iterable[Partition], budget: Budget, store: Store
) -> None:
    for partition in partitions:
        for extents in partition.extents(budget.block, store):
            reader.push_extents(extents)


def load_in_order(
    reader: RowReader, partition: Partition, budget: Budget, store: Store
) -> Iterator[None]:
    """Load a partition's rows into `reader`, in order, pausing after each block."""
    left = partition.rows if partition.limit is None else partition.limit
    for extents in _sortable(partition, budget, store):
        left -= reader.load(extents, left)
        yield
        if not left:
            return


def _sortable(partition: Partition, budget: Budget, store: Store) -> Iterator[NDArray[np.int64]]:
    """Ranges that fit a block. No two keys are equal, so a large one can always be cut again."""
    if partition.size <= budget.block or partition.rows == 1:
        yield from partition.extents(partition.size, store)
        return
    splitters = choose_splitters(partition, range_count(partition.size, budget), budget, store)
    ranges = ShuffleIndex.of([_route([partition], splitters, budget, store)])
    try:
        for smaller in ranges.by_bucket(budget.range):
            yield from _sortable(smaller, budget, store)
    finally:
        ranges.release(store)
