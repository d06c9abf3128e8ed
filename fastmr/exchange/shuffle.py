"""One exchange's segments: as a task writes them, and as later tasks read them by bucket."""

from __future__ import annotations

import copy
import threading
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastmr._shuffle import Shuffler, discard, gather
from fastmr.exchange.store import IN_MEMORY, SEGMENT_OVERHEAD, Segment, Store

RESULT = "<result>"
JOINED_BYTES = 1 << 17  # of small extents that travel as one, since each array is slow to pickle


class ShuffleWriter:
    """One task's segments for one shuffle."""

    def __init__(self, store: Store, buckets: int) -> None:
        self._store: Store | None = store
        self.segments: list[Segment] = []
        self.bucket_rows = np.zeros(buckets, np.int64)  # how many each has
        self.ordinal = 0  # of the split that is being read
        self.owners: dict[int, Any] = {}  # on a cluster, what holds the segments of each `file`

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_store": None}

    def shuffler(self, capacity: int) -> Shuffler:
        return Shuffler(len(self.bucket_rows), capacity, self.add_segment)

    def absorb(self, other: ShuffleWriter) -> None:
        self.segments += other.segments
        self.bucket_rows += other.bucket_rows
        self.owners |= other.owners

    def add_segment(
        self, data: NDArray[np.uint8], bounds: NDArray[np.uint32], counts: NDArray[np.uint32]
    ) -> None:
        """It stays in memory if the pool has room, and is spilled otherwise."""
        assert self._store is not None
        self.bucket_rows += counts
        stays = self._store.pool.take(len(data) + SEGMENT_OVERHEAD)
        file, start = (IN_MEMORY, 0) if stays else self._store.spill(data.data)
        rows, held = int(counts.sum()), data if stays else None
        self.segments.append(Segment(file, start, bounds, rows, self.ordinal, held))

    def take(self) -> ShuffleWriter:
        """Hand over the segments so far, and go on with none."""
        taken = copy.copy(self)
        self.segments, self.bucket_rows, self.owners = [], np.zeros_like(self.bucket_rows), {}
        return taken


class ShuffleIndex:
    """All tasks' segments for one shuffle, to be read by bucket."""

    def __init__(self, segments: Sequence[Segment], rows: NDArray[np.int64]) -> None:
        self.segments, self.bucket_rows = list(segments), rows
        self.owners: dict[int, Any] = {}  # what must last for as long as the segments do
        self.large_row_lock = threading.Lock()  # held by a task that builds a row over its budget
        self._files = np.array([segment.file for segment in segments], np.int64)
        self._starts = np.array([s.start + _address(s.data) for s in segments], np.int64)
        offset = np.result_type(np.uint32, *{segment.bounds.dtype for segment in segments})
        # A column for each segment, with the offset of each bucket in it and then its size.
        self._bounds = np.zeros((len(rows) + 1, len(segments)), offset)
        for i, segment in enumerate(segments):
            self._bounds[:, i] = segment.bounds
            self.segments[i] = segment._replace(bounds=self._bounds[:, i])
        self.bucket_ends = self._bounds.sum(axis=1, dtype=np.int64)  # the bytes before each edge
        self._ends = self.bucket_ends.tolist()
        self._counts = [0, *np.cumsum(rows).tolist()]  # of the rows before each bucket

    @classmethod
    def of(cls, writers: Sequence[ShuffleWriter]) -> Self:
        """Take the writers' segments."""
        whole = writers[0].take()
        for writer in writers[1:]:
            whole.absorb(writer.take())
        index = cls(sorted(whole.segments, key=lambda segment: segment.ordinal), whole.bucket_rows)
        index.owners = whole.owners
        return index

    def release(self, store: Store) -> None:
        """Free segments that will not be read again. Those on a cluster go with their owners."""
        segments, self.segments, self.owners = self.segments, [], {}
        store.release(segment for segment in segments if segment.file >= IN_MEMORY)

    def let_go(self, chosen: slice) -> None:
        """Drop the memory of some segments early. Only `release` gives it back to the pool."""
        self.segments[chosen] = [segment._replace(data=None) for segment in self.segments[chosen]]

    def __reduce__(self) -> tuple[object, ...]:
        return ShuffleIndex, (self.segments, self.bucket_rows)  # the addresses differ elsewhere

    @property
    def size(self) -> int:
        return int(self._ends[-1])

    @cached_property
    def largest_lone_row(self) -> int:
        """The size of the largest segment of one row. A row too large to share one is alone."""
        return max((segment.size for segment in self.segments if segment.rows == 1), default=0)

    def partition(self, low: int, high: int) -> Partition:
        size, rows = self._ends[high] - self._ends[low], self._counts[high] - self._counts[low]
        return Partition(self, slice(None), low, high, size, rows)

    def by_bucket(self, size: int, cuts: Sequence[int] = ()) -> list[Partition]:
        """The buckets, joined up to `size` bytes but never across one of `cuts`."""
        if 0 < self.size <= size and not cuts:
            return [self.partition(0, len(self.bucket_rows))]
        sizes = np.diff(self.bucket_ends).tolist()
        return [self.partition(low, high) for low, high in _spans(sizes, size, set(cuts))]

    def by_segment(self, size: int) -> list[Partition]:
        """The segments, in order, joined up to `size` bytes."""
        sizes, rows = self._bounds[-1].tolist(), [segment.rows for segment in self.segments]
        return [
            Partition(self, slice(a, b), 0, len(self.bucket_rows), sum(sizes[a:b]), sum(rows[a:b]))
            for a, b in _spans(sizes, size, ())
        ]

    def extents(self, partition: Partition) -> NDArray[np.int64]:
        """Rows of (file, offset or address, size)."""
        chosen = partition.segments
        low, high = self._bounds[partition.low, chosen], self._bounds[partition.high, chosen]
        extents = np.empty((len(low), 3), np.int64)
        extents[:, 0], extents[:, 1] = self._files[chosen], self._starts[chosen] + low
        extents[:, 2] = high - low
        return extents

    def extents_by_bucket(self) -> NDArray[np.int64]:
        """All that are not empty: in order of bucket, and then of segment."""
        sizes = np.diff(self._bounds, axis=0)
        places = _, segments = np.nonzero(sizes)
        starts = self._starts[segments] + self._bounds[places]
        return np.column_stack([self._files[segments], starts, sizes[places]])

    def local(self, partition: Partition) -> Partition:
        """The partition in a form that this process can read."""
        return partition


class Partition(NamedTuple):
    """Some buckets of some segments."""

    source: ShuffleIndex
    segments: slice
    low: int  # its first bucket
    high: int  # the bucket after its last
    size: int
    rows: int
    limit: int | None = None  # how many of its first rows count
    ordinal: int = 0  # of its first row, where partitions have an order
    first_row: int = 0  # the number of that row in its result

    @property
    def name(self) -> str:
        return RESULT

    @property
    def stored_size(self) -> int:
        return self.size

    def extents(self, size: int, store: Store) -> Iterator[NDArray[np.int64]]:
        """Where its rows are, about `size` bytes at a time. Each lasts until the next."""
        local = self.source.local(self)
        extents = local.source.extents(local)
        whole = [(0, len(extents))]
        for first, end in whole if self.size <= size else _spans(extents[:, 2].tolist(), size, ()):
            store.check()
            yield extents[first:end]

    def over(self, pieces: Iterable[tuple[int, int, int, NDArray[np.uint8] | None]]) -> Partition:
        """The same rows, found in these (file, start, size, data) and needing nothing else."""
        segments = [
            Segment(file, start, np.array([0, size], np.uint32), 0, 0, data)
            for file, start, size, data in pieces
            if size
        ]
        source = ShuffleIndex(segments, np.array([self.rows]))
        return self._replace(source=source, segments=slice(None), low=0, high=1)

    def portable(self, files: Iterable[int] = (), store: Store | None = None) -> Partition:
        """A copy for another process, which shares only these open files.

        Rows that are elsewhere go along in memory, or through the spill file of `store`.
        """
        local, shared, pieces = self.source.local(self), set(files), list[Any]()
        extents = local.source.extents(local).tolist()
        for is_shared, neighbours in groupby(extents, lambda extent: extent[0] in shared):
            if is_shared:
                pieces += [(*extent, None) for extent in neighbours]
                continue
            for data in gathered(np.array(list(neighbours), np.int64), JOINED_BYTES):
                place = store.spill(data.data) if store else (IN_MEMORY, 0)
                pieces.append((*place, len(data), None if store else data))
        return self.over(pieces)


class ShuffleReclaimer:
    """Frees a shuffle's memory while tasks read it for the last time, so theirs can take its place.

    `partitions` are all of its buckets, in order, or all of its segments. Whole segments serve
    again as they are, with no new pages to fault in.
    """

    STEP = 32 << 20  # bytes that are freed at a time

    def __init__(self, partitions: Sequence[Partition]) -> None:
        self._waiting, self._lock = deque(partitions), threading.Lock()
        self._read: set[int] = set()  # the first buckets of partitions
        self._freed = 0  # buckets

    def feed(self, partitions: Iterable[Partition]) -> Iterator[Partition]:
        """One task's partitions. It has done with each when it asks for the next."""
        for partition in partitions:
            yield partition
            if partition.segments != slice(None):
                partition.source.let_go(partition.segments)
            elif dead := self._take_dead(partition):
                discard(dead.source.extents(dead))

    def _take_dead(self, partition: Partition) -> Partition | None:
        """Mark it as read. Give the buckets before the first unread one, once they fill a STEP."""
        with self._lock:
            self._read.add(partition.low)
            while self._waiting and self._waiting[0].low in self._read:
                self._waiting.popleft()
            end = self._waiting[0].low if self._waiting else self._freed
            dead = partition.source.partition(self._freed, end)
            if dead.size < self.STEP:
                return None
            self._freed = end
            return dead


def gathered(extents: NDArray[np.int64], size: int) -> Iterator[NDArray[np.uint8]]:
    """Copies of the extents' bytes, in arrays of about `size`."""
    return (gather(extents[a:b]) for a, b in _spans(extents[:, 2].tolist(), size, ()))


def _address(data: NDArray[np.uint8] | None) -> int:
    return 0 if data is None else int(data.__array_interface__["data"][0])


def _spans(sizes: Sequence[int], limit: int, cuts: Container[int]) -> Iterator[tuple[int, int]]:
    """Ranges of neighbours whose sizes sum to at most `limit`, unless one alone is more."""
    start = total = 0
    for i, size in enumerate(sizes):
        if i in cuts or (total and size and total + size > limit):
            if total:
                yield start, i
            start, total = i, 0
        total += size
    if total:
        yield start, len(sizes)
