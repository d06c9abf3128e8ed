"""The client's index of a shuffle whose rows are on a cluster, and what each task needs of it.

A stored output is read in ranges, unseen by the scheduler. Of a held one, a small task beside the
array cuts out each range, so the scheduler has work for every pair of a writer and a reader.
"""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from fastmr.core.settings import Settings
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import MemoryPool, Store
from fastmr.runners.dask.client import dask_errors, submit
from fastmr.runners.dask.transfer import Fetch, Location, Offsets, file_name
from fastmr.runners.dask.worker import cut
from fastmr.storage.scratch import ScratchDir

READERS_PER_WINDOW = 4  # threads, which read neighbouring partitions
_NOWHERE = ShuffleIndex([], np.zeros(1, np.int64))  # the source of a partition on its way


class RemoteOutput(NamedTuple):
    """One finished task's rows for one exchange."""

    location: Location
    number: int  # stands in its segments' `file`, and falls from one output to the next
    future: Any = None  # that holds it, unless it is stored
    fingerprint: int = 0  # of its layout, which must be the same if Dask computes it again
    folder: ScratchDir | None = None  # that stores it, unless it is held


class _Window(NamedTuple):
    """Some buckets that the client has downloaded."""

    low: int
    high: int
    rows: ShuffleIndex


class RemoteShuffleIndex(ShuffleIndex):
    client: Any
    _settings: Settings
    _windows: deque[_Window]
    _window_lock: threading.Lock

    @classmethod
    def on(cls, client: Any, settings: Settings, writers: Sequence[ShuffleWriter]) -> Self:
        index = cls.of(writers)
        index.client, index._settings, index._window_lock = client, settings, threading.Lock()
        index._windows = deque(maxlen=2 + settings.workers // READERS_PER_WINDOW)
        return index

    @cached_property
    def folder(self) -> ScratchDir | None:
        return next(filter(None, (owner.folder for owner in self.owners.values())), None)

    @cached_property
    def largest_lone_row(self) -> int:
        return max((owner.location.largest_lone_row for owner in self.owners.values()), default=0)

    @property
    def held_count(self) -> int:
        return sum(owner.future is not None for owner in self.owners.values())

    def stored_files(self) -> list[str]:
        return [file_name(owner.location.place) for owner in self.owners.values() if owner.folder]

    def local(self, partition: Partition) -> Partition:
        """Partitions are small and are read in order, so the next buckets come along."""
        if partition.segments != slice(None):
            return self._download([partition])[0]
        low, high = partition.low, partition.high
        with self._window_lock:
            found = (w for w in self._windows if w.low <= low and high <= w.high)
            window = next(found, None) or self._read_ahead(low, high)
        return partition._replace(source=window.rows, low=low - window.low, high=high - window.low)

    def _read_ahead(self, low: int, high: int) -> _Window:
        end = self._ends[low] + self._settings.budget.table // 2
        high = max(high, bisect_right(self._ends, end) - 1)
        buckets = self._download([self.partition(n, n + 1) for n in range(low, high)])
        self._windows.append(window := _Window(low, high, buckets[0].source))
        return window

    def _download(self, partitions: Sequence[Partition]) -> list[Partition]:
        cuts, budget = list[Any](), self._settings.budget
        fetch = self.fetch(partitions, cuts)
        with dask_errors():
            arrays = self.client.gather(cuts)
        store = Store(MemoryPool(budget.table), self._settings.temp_dir)
        local = fetch.load(arrays, budget.block, store)
        local[0].source.owners = {0: store}
        return local

    def fetch(self, partitions: Sequence[Partition], cuts: list[Any]) -> Fetch:
        """Plan the reading of neighbouring partitions. The tasks that it needs join `cuts`."""
        edges = sorted({edge for p in partitions for edge in (p.low, p.high)})
        spans = [p.segments.indices(len(self.segments))[:2] for p in partitions]
        first, end = min(spans)[0], max(spans)[1]
        bounds = self._bounds[edges, first:end] + self._starts[first:end]
        has_rows = bounds[-1] > bounds[0]
        bounds, columns = bounds[:, has_rows], first + np.flatnonzero(has_rows)
        places = self._cut_held(bounds, columns, cuts)
        rows = {edge: row for row, edge in enumerate(edges)}
        sent = [
            p._replace(source=_NOWHERE, segments=slice(*span), low=rows[p.low], high=rows[p.high])
            for p, span in zip(partitions, np.searchsorted(columns, spans).tolist())
        ]
        folder = self.folder.files if self.folder else None
        return Fetch(sent, bounds, places, folder, len(self.bucket_rows) > 1)

    @cached_property
    def _places(self) -> Offsets:
        return np.array([self.owners[s.file].location.place for s in self.segments], np.int64)

    def _cut_held(self, bounds: Offsets, columns: Offsets, cuts: list[Any]) -> Offsets:
        """The places of these segments. The bounds of held ones move to offsets in their cuts."""
        places, owners = self._places[columns], self._files[columns]
        for number in np.unique(owners[places < 0]).tolist():
            same = owners == number
            start, end = int(bounds[0, same].min()), int(bounds[-1, same].max())
            bounds[:, same] -= start
            places[same] = ~len(cuts)
            cuts.append(self._cut(self.owners[number], start, end))
        return places

    def _cut(self, held: RemoteOutput, start: int, end: int) -> Any:
        """All the cuts of one array run together, so Dask reads it back from disk only once."""
        arguments = (held.future, held.fingerprint, ~held.location.place, start, end)
        return submit(self.client, "cut", cut, *arguments, priority=(1 << 30) + held.number)
