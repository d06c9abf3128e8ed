"""How rows leave one task on a cluster, and reach a later one.

A task's rows for an exchange become one run of bytes, in order of bucket, so that any later task
needs one range of it. That *output* is held by Dask as an array, or stored as a file in the
shuffle's folder. A reader copies its ranges into its own store, which spills as it does on one
machine, so neither a bucket nor a key need fit in memory.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmr._shuffle import gather, whole_rows
from fastmr.core.ordered_pool import OrderedPool
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter, gathered
from fastmr.exchange.store import IN_MEMORY, Segment, Store
from fastmr.storage.staged_file import scratch_file
from fastmr.storage.targets import StagingDir

Bytes: TypeAlias = NDArray[np.uint8]
Offsets: TypeAlias = NDArray[np.int64]
Read: TypeAlias = Callable[[int, int], Bytes]  # from an offset, so many bytes


class Location(NamedTuple):
    """Where a task has left one output."""

    place: int  # the number of its file or, if it is held, ~n for the task's nth array
    largest_lone_row: int  # which its one merged segment would hide

    @property
    def is_held(self) -> bool:
        return self.place < 0


class Outlet(NamedTuple):
    """Where a task may leave its outputs."""

    folder: StagingDir | None
    room: int  # the most bytes that Dask holds for it, if there is a folder
    block: int  # bytes that are written at a time

    def publish(self, writers: Sequence[ShuffleWriter]) -> list[Bytes]:
        """Make each writer describe its output, and return those that are to be held."""
        size = sum(segment.size for writer in writers for segment in writer.segments)
        folder, arrays = self.folder if size > self.room else None, list[Bytes]()
        for writer in (writer for writer in writers if writer.segments):
            index = ShuffleIndex.of([writer])
            if folder is None:
                place = ~len(arrays)
                arrays.append(gather(index.extents_by_bucket()))
            else:
                place = self._write(index, folder)
            writer.segments, writer.bucket_rows = _laid_out(index), index.bucket_rows
            writer.owners = {IN_MEMORY: Location(place, index.largest_lone_row)}
        return arrays

    def _write(self, index: ShuffleIndex, folder: StagingDir) -> int:
        """Every attempt has a name of its own, so a task that runs twice spoils nothing."""
        number = int.from_bytes(os.urandom(8)) >> 1
        with scratch_file(folder, file_name(number)) as file:
            for data in gathered(index.extents_by_bucket(), self.block):
                file.write(data.data)
        return number


def file_name(number: int) -> str:
    return f"shuffle-{number:016x}"


def _laid_out(index: ShuffleIndex) -> list[Segment]:
    """The segments of its output. Those of one bucket stay apart, as they may have an order."""
    if len(index.bucket_rows) > 1:
        return [Segment(IN_MEMORY, 0, index.bucket_ends, int(index.bucket_rows.sum()), 0, None)]
    starts = accumulate((segment.size for segment in index.segments), initial=0)
    return [s._replace(file=IN_MEMORY, start=n, data=None) for s, n in zip(index.segments, starts)]


class Fetch(NamedTuple):
    """Neighbouring partitions of one exchange, and the ranges of the outputs that hold them."""

    partitions: Sequence[Partition]  # whose buckets are rows of `bounds`, and segments columns
    bounds: Offsets  # in the files, or in the cuts of arrays
    places: Offsets  # for each column, the number of its file, or ~n for the nth cut
    folder: StagingDir | None
    can_cut: bool  # whether a range is rows, which may be any number, and not one segment

    def load(self, cuts: Sequence[Bytes], block: int, store: Store) -> list[Partition]:
        """The partitions, in `store`. A range is copied in segments of about `block` bytes."""
        writer, ends = ShuffleWriter(store, len(self.bounds) - 1), [0]

        def copy(read: Read, bounds: Offsets, first: Bytes) -> None:
            _copy_range(read, bounds, first, writer)
            ends.append(len(writer.segments))

        requests = self.folder.concurrency if self.folder and self.folder.is_remote else 1
        with OrderedPool(requests, requests * block) as pool:
            for place, bounds in zip(self.places.tolist(), self.bounds.T):
                read = partial(_slice, cuts[~place]) if place < 0 else partial(self._read, place)
                start, size = int(bounds[0]), int(bounds[-1] - bounds[0])
                size = min(size, block) if self.can_cut else size
                pool.submit(partial(read, start, size), size, partial(copy, read, bounds))
        index = ShuffleIndex.of([writer])
        return [
            p._replace(source=index, segments=slice(ends[p.segments.start], ends[p.segments.stop]))
            for p in self.partitions
        ]

    def _read(self, number: int, start: int, size: int) -> Bytes:
        assert self.folder is not None
        data = self.folder.read(file_name(number), start, size)
        if len(data) != size:
            raise OSError(errno.EIO, "a shuffle's file has been cut short", self.folder.path)
        return np.frombuffer(data, np.uint8)


def _slice(array: Bytes, start: int, size: int) -> Bytes:
    return array[start : start + size]


def _copy_range(read: Read, bounds: Offsets, data: Bytes, writer: ShuffleWriter) -> None:
    """Add a range in segments of whole rows, about as large as `data`, with which it starts."""
    start, end, block = int(bounds[0]), int(bounds[-1]), len(data)
    uncounted = np.zeros(len(bounds) - 1, np.uint32)  # the partitions know their rows
    while True:
        size = len(data) if start + len(data) == end else whole_rows(data)
        rows = data[:size] if size <= len(data) else read(start, size)
        within = np.minimum(np.maximum(bounds - start, 0), size)
        writer.add_segment(rows, within.astype(np.uint32), uncounted)
        if (start := start + size) == end:
            return
        data = read(start, min(block, end - start))
