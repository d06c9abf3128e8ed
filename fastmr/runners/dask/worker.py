"""What runs on Dask's workers.

Arguments arrive pickled, because Dask would search them for tasks. Errors return in a reply, or
the worker would log them with the task's arguments.
"""

import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fastmr.errors import WorkerError
from fastmr.exchange.shuffle import ShuffleWriter
from fastmr.exchange.store import MemoryPool, Store
from fastmr.execution.task import TaskResult
from fastmr.formats.base import Split, SplitStream
from fastmr.runners.dask.transfer import Bytes, Fetch, Outlet
from fastmr.runners.serialize import reply_of, sendable, value_of
from fastmr.version import __version__

Finished = tuple[bytes, int, list[Bytes]]  # a task's reply, its fingerprint and its held outputs


class Assignment(NamedTuple):
    """What one run of a task is given."""

    pieces: Sequence[Any]  # each a split, a stream of them, or a `Fetch`
    outlet: Outlet
    retained: int  # bytes of segments that stay in memory
    temp_dir: str | None  # for the others

    def splits(self, cuts: Sequence[Bytes], store: Store) -> Iterator[Any]:
        for piece in self.pieces:
            if isinstance(piece, Fetch):
                yield from piece.load(cuts, self.outlet.block, store)
            else:
                yield from piece.start() if isinstance(piece, SplitStream) else [piece]


def call(function: bytes) -> bytes:
    return reply_of(lambda: pickle.loads(function)())


def list_splits(streams: Sequence[SplitStream[Split]]) -> list[list[Split]]:
    return [list(stream.start()) for stream in streams]


def execute(version: str, assignment: bytes, task: bytes, *cuts: Bytes) -> Finished:
    arrays: list[Bytes] = []
    fingerprint = 0

    def run_task() -> list[TaskResult[Any]]:
        nonlocal arrays, fingerprint
        check_version(version, __version__, "a worker")
        given: Assignment = pickle.loads(assignment)
        store = Store(MemoryPool(given.retained), given.temp_dir)
        try:
            results = sendable(pickle.loads(task)(given.splits(cuts, store), store, None))
            arrays, fingerprint = given.outlet.publish(writers_of(results)), fingerprint_of(results)
        finally:
            store.close()
        return results

    reply = reply_of(run_task)
    return reply, fingerprint, arrays


def execute_and_reply(version: str, assignment: bytes, task: bytes, *cuts: Bytes) -> bytes:
    """For a task that has no room to hold an output."""
    return execute(version, assignment, task, *cuts)[0]


def cut(finished: Finished, fingerprint: int, number: int, start: int, end: int) -> Bytes:
    reply, found, arrays = finished
    if found != fingerprint:
        value_of(reply)  # which raises the task's own error, if it had one
        raise WorkerError(
            "a task that was run again after its worker died gave other rows: "
            "has an input changed, or does a mapper or reducer depend on chance?"
        )
    return arrays[number][start:end]


def writers_of(results: Iterable[TaskResult[Any]]) -> list[ShuffleWriter]:
    return [writer for result in results for writer in result.outputs.values()]


def fingerprint_of(results: Sequence[TaskResult[Any]]) -> int:
    return zlib.crc32(b"".join(s.bounds.tobytes() for w in writers_of(results) for s in w.segments))


def check_version(wanted: str, found: str, who: str) -> None:
    if found != wanted:
        raise WorkerError(f"{who} has fastmr {found}, and the client {wanted}: install the same")
