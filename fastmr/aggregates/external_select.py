"""The quantiles of a group that is too large for its table, by radix selection.

Its values are spilled as unsigned words. A histogram of those tells which bins hold the wanted
ranks, and only these bins are spilled again, until each fits in memory or has one value.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmr._shuffle import gather
from fastmr.aggregates._quantile import Quantiles
from fastmr.core.settings import Budget
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import Store

Words: TypeAlias = NDArray[np.uint64]
Indexes: TypeAlias = NDArray[np.int64]

BIN_BITS = 12  # so that the counts stay in the first-level cache


class _Bins(NamedTuple):
    """Equal ranges of words."""

    start: np.uint64
    shift: np.uint64  # each has 2**shift of them

    def of(self, words: Words) -> Indexes:
        bins = words - self.start
        bins >>= self.shift
        return bins.view(np.int64)


class ValueSpill:
    """Takes one kernel's values of a large group, and gives it those that its quantiles need."""

    def __init__(self, kernel: Quantiles, budget: Budget, store: Store) -> None:
        self._kernel, self._budget, self._store = kernel, budget, store
        writer = self._writer = ShuffleWriter(store, 1)
        kernel.spill_to(lambda words: _add_segment(writer, words, [len(words)]), budget.range)

    def load(self) -> None:
        if ranks := self._kernel.end_spill():
            index = ShuffleIndex.of([self._writer])
            self._kernel.finish_with(self._select(index.partition(0, 1), np.array(ranks)))
            index.release(self._store)

    def _select(self, words: Partition, ranks: Indexes) -> Words:
        """The words that a sort would put at these ranks."""
        if words.size <= self._budget.block:
            block = np.concatenate([*self._blocks(words)])
            block.partition(ranks)
            return block[ranks]
        bins = self._bins_over(words)
        counts = np.zeros(1 << BIN_BITS, np.int64)
        for block in self._blocks(words):
            counts += np.bincount(bins.of(block), minlength=len(counts))
        ends = counts.cumsum()
        homes = ends.searchsorted(ranks, side="right")
        if not bins.shift:
            return bins.start + homes.astype(np.uint64)
        return self._select_in_bins(words, bins, homes, ranks - (ends - counts)[homes])

    def _bins_over(self, words: Partition) -> _Bins:
        extremes = np.array([(b.min(), b.max()) for b in self._blocks(words)])
        shift = max(int(np.ptp(extremes)).bit_length() - BIN_BITS, 0)
        return _Bins(extremes.min(), np.uint64(shift))

    def _select_in_bins(
        self, words: Partition, bins: _Bins, homes: Indexes, ranks: Indexes
    ) -> Words:
        """Each rank counts from the start of its home bin."""
        wanted, found = np.unique(homes), np.empty(len(ranks), np.uint64)
        index = self._spill_bins(words, bins, wanted)
        for bucket, home in enumerate(wanted):
            is_here = homes == home
            found[is_here] = self._select(index.partition(bucket, bucket + 1), ranks[is_here])
        index.release(self._store)
        return found

    def _spill_bins(self, words: Partition, bins: _Bins, wanted: Indexes) -> ShuffleIndex:
        """The words of the wanted bins, with a bucket for each."""
        is_wanted = np.isin(np.arange(1 << BIN_BITS), wanted)
        writer = ShuffleWriter(self._store, len(wanted))
        for block in self._blocks(words):
            if len(kept := np.sort(block.compress(is_wanted.take(bins.of(block))))):
                _add_segment(writer, kept, bins.of(kept).searchsorted(wanted, side="right"))
        return ShuffleIndex.of([writer])

    def _blocks(self, words: Partition) -> Iterator[Words]:
        """A bucket's words in each segment. Those in memory are not copied."""
        for segment, extent in zip(words.source.segments, words.source.extents(words)):
            self._store.check()
            start, end = segment.bounds[words.low], segment.bounds[words.high]
            if start < end:
                data = gather(extent[None]) if segment.data is None else segment.data[start:end]
                yield data.view(np.uint64)


def _add_segment(writer: ShuffleWriter, words: Words, bucket_ends: ArrayLike) -> None:
    bounds = np.append(0, bucket_ends).astype(np.uint32)
    writer.add_segment(words.view(np.uint8), bounds * words.itemsize, np.diff(bounds))
