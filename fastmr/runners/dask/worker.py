"""What runs on Dask's workers.

Arguments arrive pickled, because Dask would search them for tasks. Errors return in a reply, or
the worker would log them with the task's arguments.
"""

import pickle
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmr.errors import WorkerError
from fastmr.exchange.shuffle import Partition, ShuffleWriter
from fastmr.exchange.store import IN_MEMORY, MemoryPool, Store
from fastmr.execution.task import TaskResult
from fastmr.formats.base import Split, SplitStream
from fastmr.runners.serialize import reply_of, sendable
from fastmr.version import __version__

Bytes = NDArray[np.uint8]
Finished = tuple[bytes, int, list[Bytes]]  # a task's reply, its fingerprint and its arrays

ARRAY_BITS = 32  # a remote segment's `start` is its array's number, above an offset


class Slices(NamedTuple):
    """A partition, as parts of the arrays that are cut for its task."""

    partition: Partition
    parts: list[tuple[int, int, int]]  # which cut, from where, and how much

    def within(self, cuts: Sequence[Bytes]) -> Partition:
        return self.partition.over(
            (IN_MEMORY, 0, size, cuts[cut][start : start + size]) for cut, start, size in self.parts
        )


def call(function: bytes) -> bytes:
    return reply_of(lambda: pickle.loads(function)())


def list_splits(streams: Sequence[SplitStream[Split]]) -> list[list[Split]]:
    return [list(stream.start()) for stream in streams]


def execute(version: str, work: bytes, task: bytes, *cuts: Bytes) -> Finished:
    arrays: list[Bytes] = []
    fingerprint = 0

    def run_task() -> list[TaskResult[Any]]:
        nonlocal arrays, fingerprint
        check_version(version, __version__, "a worker")
        pieces, temp_dir = pickle.loads(work)
        splits = chain.from_iterable(_opened(piece, cuts) for piece in pieces)
        results = sendable(pickle.loads(task)(splits, Store(MemoryPool(1 << 62), temp_dir), None))
        arrays, fingerprint = _take_arrays(results), fingerprint_of(results)
        return results

    reply = reply_of(run_task)
    return reply, fingerprint, arrays


def cut(finished: Finished, fingerprint: int, extents: NDArray[np.int64]) -> Bytes:
    _, found, arrays = finished
    if found != fingerprint:
        raise WorkerError(
            "a task that was run again after its worker died gave other rows: "
            "has an input changed, or does a mapper or reducer depend on chance?"
        )
    places = ((divmod(start, 1 << ARRAY_BITS), size) for _, start, size in extents.tolist())
    return np.concatenate([arrays[number][at : at + size] for (number, at), size in places])


def writers_of(results: Sequence[TaskResult[Any]]) -> list[ShuffleWriter]:
    return [writer for result in results for writer in result.outputs.values()]


def fingerprint_of(results: Sequence[TaskResult[Any]]) -> int:
    return zlib.crc32(b"".join(s.bounds.tobytes() for w in writers_of(results) for s in w.segments))


def check_version(wanted: str, found: str, who: str) -> None:
    if found != wanted:
        raise WorkerError(f"{who} has fastmr {found}, and the client {wanted}: install the same")


def _opened(piece: Any, cuts: Sequence[Bytes]) -> Iterable[Any]:
    if isinstance(piece, SplitStream):
        return piece.start()
    return [piece.within(cuts) if isinstance(piece, Slices) else piece]


def _take_arrays(results: Sequence[TaskResult[Any]]) -> list[Bytes]:
    """Leave each segment only the number of its array."""
    arrays: list[Bytes] = []
    for writer in writers_of(results):
        for i, segment in enumerate(writer.segments):
            assert segment.data is not None
            writer.segments[i] = segment._replace(start=len(arrays) << ARRAY_BITS, data=None)
            arrays.append(segment.data)
    return arrays
