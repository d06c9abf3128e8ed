"""A shuffle whose segments stay on Dask's workers, as numpy arrays.

For each later task, a small one beside those arrays cuts out the buckets that it needs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmr.exchange.shuffle import Partition, ShuffleIndex
from fastmr.runners.dask.client import dask_errors, submit
from fastmr.runners.dask.worker import Slices, cut


class RemoteOutput(NamedTuple):
    """A finished task's arrays, on the cluster."""

    future: Any
    number: int  # stands in its segments' `file`, and falls from one task to the next
    fingerprint: int  # of their layout, which must be the same if Dask computes them again


class RemoteShuffleIndex(ShuffleIndex):
    client: Any

    def local(self, partition: Partition) -> Partition:
        cuts = FetchPlan(self.client)
        slices = cuts.add(partition)
        with dask_errors():
            arrays = self.client.gather(cuts.submit())
        return slices.within(arrays)


class FetchPlan:
    """What one task needs from each of the tasks before it."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._cuts: dict[int, tuple[RemoteOutput, list[NDArray[np.int64]]]] = {}
        self._places: dict[int, list[int]] = {}  # each cut's number, and its size so far

    def can_reach(self, partition: Partition) -> bool:
        source = partition.source
        return isinstance(source, RemoteShuffleIndex) and source.client is self._client

    def add(self, partition: Partition) -> Slices:
        assert isinstance(partition.source, RemoteShuffleIndex)
        extents, parts = partition.source.extents(partition), []
        extents = extents[extents[:, 2] > 0]
        for same in np.split(extents, np.flatnonzero(np.diff(extents[:, 0])) + 1):
            if len(same):
                file, size = int(same[0, 0]), int(same[:, 2].sum())
                self._cuts.setdefault(file, (partition.source.owners[file], []))[1].append(same)
                place = self._places.setdefault(file, [len(self._places), 0])
                parts.append((place[0], place[1], size))
                place[1] += size
        return Slices(partition.over([]), parts)

    def submit(self) -> list[Any]:
        return [self._submit(held, extents) for held, extents in self._cuts.values()]

    def _submit(self, held: RemoteOutput, extents: list[NDArray[np.int64]]) -> Any:
        """All the cuts of one task's arrays run together, so Dask reads them back only once."""
        arguments = (held.future, held.fingerprint, np.concatenate(extents))
        return submit(self._client, "cut", cut, *arguments, priority=(1 << 30) + held.number)
