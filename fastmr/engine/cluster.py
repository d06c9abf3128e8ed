"""Runs the same tasks on a Dask cluster. Scheduling, transfer, spilling and retries are Dask's.

A task's segments stay on its worker, as numpy arrays, and only their tables come back. For each
later task, a small one beside those arrays cuts out the buckets that it needs.
"""

from __future__ import annotations

import os
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastmr.engine import assembly
from fastmr.engine.outcomes import Outcome, Run, Task
from fastmr.engine.processes import pickled, portable, with_picklable_cause
from fastmr.engine.render import Rendering
from fastmr.engine.settings import MIB, Budget, Settings
from fastmr.engine.store import IN_MEMORY, Allowance, Channel, Partition, Shuffled, Store
from fastmr.engine.threads import Lane, Threads
from fastmr.engine.user_code import picklable
from fastmr.errors import FastMRError, JobError, WorkerError, import_extra, printable
from fastmr.io.splits import Split
from fastmr.io.targets import Stage
from fastmr.version import __version__

T = TypeVar("T")
Bytes = NDArray[np.uint8]

MOST_PAIRS = 30_000  # of a map task and a reduce task; each costs Dask over a millisecond
MOST_PIECES = 1 << 14  # in one task
ARRAY_BITS = 32  # a remote segment's `start` is its array's number, above an offset


class Held(NamedTuple):
    """A finished task's arrays, on the cluster."""

    future: Any
    number: int  # stands in its segments' `file`, and falls from one task to the next
    fingerprint: int  # of their layout, which must be the same if Dask computes them again


class Cluster(Threads):
    def __init__(self, settings: Settings, client: Any) -> None:
        distributed = import_extra("distributed", "dask", "client=")
        if not isinstance(client, distributed.Client):
            raise JobError(f"client= takes a dask.distributed.Client, not {client!r:.60}")
        self._client, self._died = client, distributed.KilledWorker
        self._slots, memory = _survey(client)
        # A task holds its input, its tables and its output, and Dask needs room to spill.
        share = min(memory // 8, settings.memory)
        self._task_size = memory // 16
        budget = Budget.of(share, 1)._replace(kept=0, buckets=256)
        super().__init__(settings._replace(budget=budget))
        self._held: dict[Channel, Held] = {}  # until a shuffle takes the channel
        self._numbers = count(IN_MEMORY - 1, -1)
        self._reducers = self._slots
        self._sent_runs: dict[int, tuple[Any, Any]] = {}

    @property
    def width(self) -> int:
        return self._slots

    def map(
        self,
        task: Task,
        run: Run,
        lanes: Iterable[Lane[T]],
        size: int | None,
        on_done: Callable[[int], None] | None,
    ) -> list[Outcome]:
        """A first round shows how much the input shrinks, and so how much a task can take."""
        pieces = iter(self._pieces(list(lanes)))
        each = 32 * MIB if size is None else _even_share(size, self._slots, self._task_size)
        first = list(islice(_batches(pieces, each, run), self._slots)) or [[]]
        outcomes = self._run_batches(task, run, first, on_done)
        if size is not None and not outcomes[-1].failure:
            done = sum(piece.stored_size for batch in first for piece in batch)
            kept = sum(s.size for o in outcomes for channel in o.channels for s in channel.segments)
            most = self._task_size * (done + 1) // (kept + 1) + 1
            each = _even_share(max(size - done, 0), self._slots, most)
        if not outcomes[-1].failure:
            outcomes += self._run_batches(task, run, _batches(pieces, each, run), on_done)
        self._reducers = min(self._slots, MOST_PAIRS // len(outcomes) + 1)
        return outcomes

    def run_python(
        self,
        task: Task,
        run: Run,
        lanes: Iterable[Lane[T]],
        size: int | None,
        on_done: Callable[[int], None] | None = None,
    ) -> list[Outcome]:
        return self.over(task, run, self._pieces(list(lanes)))

    def over(self, task: Task, run: Run | None, partitions: Iterable[Partition]) -> list[Outcome]:
        listed = list(partitions)
        each = _even_share(sum(p.size for p in listed), self._reducers, self._task_size)
        return self._run_batches(task, run, list(_batches(listed, each, run)) or [[]], None)

    def write_elsewhere(
        self, rendering: Rendering, partitions: Sequence[Partition], stage: Stage
    ) -> dict[str, int]:
        rendered = self.over(partial(assembly.render_task, rendering, stage), None, partitions)
        pieces = [outcome.value for outcome in rendered]
        calls = [
            partial(assembly.assemble, rendering, stage, [(name, at[part]) for name, at in pieces])
            for part in range(rendering.parts)
        ]
        return dict(self._call_all(calls))

    def shuffled(self, channels: Sequence[Channel]) -> Shuffled:
        held = [self._held.pop(channel) for channel in channels if channel.segments]
        shuffled = RemoteShuffled.of(channels)
        shuffled.client, shuffled.held = self._client, {one.number: one for one in held}
        return shuffled

    def release(self, shuffled: Shuffled) -> None:
        """Dask frees a task's arrays once no shuffle of this run refers to them."""
        assert isinstance(shuffled, RemoteShuffled)
        shuffled.held, shuffled.segments = {}, []

    def close(self, keeps_stores: bool = False) -> None:
        self._held.clear()
        self._sent_runs.clear()
        super().close(keeps_stores)

    def _pieces(self, lanes: list[Lane[Any]]) -> Iterator[Any]:
        """Workers find the splits of plain files. A compressed file goes whole, as its lane."""
        planned = [lane for lane in lanes if lane.stored_size and lane.is_ranged]
        calls = [partial(_list_splits, batch) for batch in _batches(planned, 1 << 30, None)]
        splits = chain.from_iterable(self._call_all(calls))
        for lane in lanes:
            if lane.stored_size:
                yield from next(splits) if lane.is_ranged else [lane]
            else:
                yield from lane.start()

    def _run_batches(
        self, task: Task, run: Run | None, batches: Iterable[list[Any]], on_done: Any
    ) -> list[Outcome]:
        submitted, outcomes = [], []
        try:
            for batch in batches:
                future = self._submit(task, run, batch)
                sizes = [piece.stored_size for piece in batch]
                submitted.append((future, self._client.submit(itemgetter(0), future), sum(sizes)))
            for future, summary, size in submitted:
                outcomes.append(self._adopt(self._result(summary), future))
                if outcomes[-1].failure:  # what follows it cannot hold an earlier one
                    break
                if on_done:
                    on_done(size)
        finally:
            self._client.cancel([f for pair in submitted[len(outcomes) :] for f in pair[:2]])
        return outcomes

    def _submit(self, task: Task, run: Run | None, batch: list[Any]) -> Any:
        cuts = Cuts()
        pieces = [
            cuts.add(piece)
            if isinstance(piece, Partition) and getattr(piece.source, "client", 0) is self._client
            else piece
            if isinstance(piece, Lane)
            else portable(piece)
            for piece in batch
        ]
        work = pickled((task, pieces, self.settings.temp_dir))
        arguments = (__version__, work, self._sent(run), *cuts.submit(self._client))
        return self._client.submit(_execute, *arguments, key=_key("task"))

    def _sent(self, run: Run | None) -> Any:
        """A run may hold large lookups, so it travels once."""
        if id(run) not in self._sent_runs:
            future = self._client.submit(bytes, pickled(run), key=_key("job"))
            self._sent_runs[id(run)] = (run, future)
        return self._sent_runs[id(run)][1]

    def _adopt(self, outcome: Outcome, future: Any) -> Outcome:
        held = Held(future, next(self._numbers), _fingerprint(outcome))
        for channel in filter(lambda channel: channel.segments, outcome.channels):
            channel.segments = [segment._replace(file=held.number) for segment in channel.segments]
            self._held[channel] = held
        return outcome

    def _call_all(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        futures = [self._client.submit(_call, pickled(call), key=_key("call")) for call in calls]
        return [self._result(future) for future in futures]

    def _result(self, future: Any) -> Any:
        try:
            value, error, cause = pickle.loads(future.result())
        except self._died as died:
            raise WorkerError(
                f"workers kept dying on one task, perhaps for memory: {died}"
            ) from None
        if error:
            raise error from cause
        return value


class Slices(NamedTuple):
    """A partition, as parts of the arrays that are cut for its task."""

    partition: Partition
    parts: list[tuple[int, int, int]]  # which cut, from where, and how much

    def within(self, cuts: Sequence[Bytes]) -> Partition:
        return self.partition.over(
            (IN_MEMORY, 0, size, cuts[cut][start : start + size]) for cut, start, size in self.parts
        )


class Cuts:
    """What one task needs from each of the tasks before it."""

    def __init__(self) -> None:
        self._cuts: dict[int, tuple[Held, list[NDArray[np.int64]]]] = {}
        self._places: dict[int, list[int]] = {}  # each cut's number, and its size so far

    def add(self, partition: Partition) -> Slices:
        assert isinstance(partition.source, RemoteShuffled)
        extents, parts = partition.source.extents(partition), []
        extents = extents[extents[:, 2] > 0]
        for same in np.split(extents, np.flatnonzero(np.diff(extents[:, 0])) + 1):
            if len(same):
                file, size = int(same[0, 0]), int(same[:, 2].sum())
                self._cuts.setdefault(file, (partition.source.held[file], []))[1].append(same)
                place = self._places.setdefault(file, [len(self._places), 0])
                parts.append((place[0], place[1], size))
                place[1] += size
        return Slices(partition.over([]), parts)

    def submit(self, client: Any) -> list[Any]:
        """All the cuts of one task's arrays run together, so Dask reads them back only once."""
        return [
            client.submit(
                _cut,
                held.future,
                held.fingerprint,
                np.concatenate(extents),
                key=_key("cut"),
                priority=(1 << 30) + held.number,
            )
            for held, extents in self._cuts.values()
        ]


class RemoteShuffled(Shuffled):
    client: Any
    held: dict[int, Held]

    def local(self, partition: Partition) -> Partition:
        cuts = Cuts()
        return cuts.add(partition).within(self.client.gather(cuts.submit(self.client)))


def _survey(client: Any) -> tuple[int, int]:
    """The cluster's threads, and the memory of the one that has least."""

    def describe(dask_worker: Any) -> tuple[str, int, int]:  # nested, so that it travels by value
        try:
            version = __import__("fastmr").__version__
        except ImportError:
            version = "none"
        return version, dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit

    client.wait_for_workers(1)
    workers = client.run(describe)
    for address, (version, _, _) in workers.items():
        _check_version(__version__, version, f"the worker at {address}")
    memory = min((limit or 4 << 30) // threads for _, threads, limit in workers.values())
    return sum(threads for _, threads, _ in workers.values()), memory


def _check_version(wanted: str, found: str, who: str) -> None:
    if found != wanted:
        raise WorkerError(f"{who} has fastmr {found}, and the client {wanted}: install the same")


def _even_share(size: int, tasks: int, most: int) -> int:
    """The bytes for each task, in the fewest whole rounds: few tasks make few pairs."""
    rounds = size // (tasks * most) + 1
    return max(size // (tasks * rounds) + 1, MIB)


def _batches(pieces: Iterable[Any], size: int, run: Run | None) -> Iterator[list[Any]]:
    """Neighbours of about `size` bytes together. It takes no piece before it needs it."""
    size = 8 * run.settings.split_size if run and run.settings.split_size else size
    batch: list[Any] = []
    total = 0
    for piece in pieces:
        batch.append(piece)
        total += piece.stored_size
        if total >= size or len(batch) == MOST_PIECES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _key(name: str) -> str:
    return f"fastmr-{name}-{os.urandom(12).hex()}"


def _fingerprint(outcome: Outcome) -> int:
    return zlib.crc32(b"".join(s.bounds.tobytes() for c in outcome.channels for s in c.segments))


# The rest runs on workers. Arguments arrive pickled, because Dask would search them for tasks.


def _call(call: bytes) -> bytes:
    return _guarded(pickle.loads(call))


def _guarded(call: Callable[[], object]) -> bytes:
    """Return expected errors as values, or the worker would log them with the task's arguments."""
    try:
        return pickled((call(), None, None))
    except FileNotFoundError as error:
        path = printable(str(error.filename))
        advice = "all machines must see the same files, at the same paths or through a URL"
        return pickled((None, WorkerError(f"a worker cannot see {path}: {advice}"), None))
    except (FastMRError, OSError) as error:
        return pickled((None, error, error.__cause__ and picklable(error.__cause__)))


def _list_splits(lanes: Sequence[Lane[Split]]) -> list[list[Split]]:
    return [list(lane.start()) for lane in lanes]


def _execute(version: str, work: bytes, run: bytes, *cuts: Bytes) -> tuple[bytes, int, list[Bytes]]:
    arrays: list[Bytes] = []
    fingerprint = 0

    def execute() -> Outcome:
        nonlocal fingerprint
        _check_version(version, __version__, "a worker")
        task, pieces, temp_dir = pickle.loads(work)
        items = chain.from_iterable(_opened(piece, cuts) for piece in pieces)
        outcome: Outcome = task(pickle.loads(run), items, Store(Allowance(1 << 62), temp_dir))
        for channel in outcome.channels:
            for i, segment in enumerate(channel.segments):
                assert segment.data is not None
                channel.segments[i] = segment._replace(start=len(arrays) << ARRAY_BITS, data=None)
                arrays.append(segment.data)
        fingerprint = _fingerprint(outcome)
        return with_picklable_cause(outcome)

    return _guarded(execute), fingerprint, arrays


def _opened(piece: Any, cuts: Sequence[Bytes]) -> Iterable[Any]:
    if isinstance(piece, Lane):
        return piece.start()
    return [piece.within(cuts) if isinstance(piece, Slices) else piece]


def _cut(held: tuple[bytes, int, list[Bytes]], fingerprint: int, extents: Any) -> Bytes:
    _, found, arrays = held
    if found != fingerprint:
        raise WorkerError(
            "a task that was run again after its worker died gave other rows: "
            "has an input changed, or does a mapper or reducer depend on chance?"
        )
    places = ((divmod(start, 1 << ARRAY_BITS), size) for _, start, size in extents.tolist())
    return np.concatenate([arrays[number][at : at + size] for (number, at), size in places])
