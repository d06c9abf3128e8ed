"""Runs the same tasks on a Dask cluster. Scheduling, transfer, spilling and retries are Dask's.

A task's segments stay on its worker, and only their tables come back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any, TypeVar

from fastmr.core.settings import MIB, Budget, Settings
from fastmr.errors import JobError, import_extra
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import IN_MEMORY, Store
from fastmr.execution.bad_records import raise_failure
from fastmr.execution.runner import Call, OnDone, Staged, Work
from fastmr.execution.task import Shared, Task, TaskContext, TaskResult, combined
from fastmr.execution.write_stage import stage_in_order
from fastmr.formats.base import Split, SplitStream
from fastmr.runners.dask import worker
from fastmr.runners.dask.client import dask_errors, result_of, submit
from fastmr.runners.dask.shuffle import FetchPlan, RemoteOutput, RemoteShuffleIndex
from fastmr.runners.dask.write import assemblies, encode_to_file
from fastmr.runners.serialize import pickled
from fastmr.runners.threads import ThreadRunner
from fastmr.storage.targets import StagingDir
from fastmr.version import __version__

T = TypeVar("T")

MOST_PAIRS = 30_000  # of a map task and a reduce task; each costs Dask over a millisecond
MOST_SPLITS = 1 << 14  # in one task


class DaskRunner:
    def __init__(self, settings: Settings, client: Any) -> None:
        distributed = import_extra("distributed", "dask", "client=")
        if not isinstance(client, distributed.Client):
            raise JobError(f"client= takes a dask.distributed.Client, not {client!r:.60}")
        self._client = client
        self.parallelism, memory = _survey(client)
        # A task holds its input, its tables and its output, and Dask needs room to spill.
        share = min(memory // 8, settings.memory)
        self._task_size = memory // 16
        self.settings = settings._replace(
            budget=Budget.of(share, 1)._replace(retained=0, buckets=256)
        )
        self.threads = ThreadRunner(self.settings)
        self.stores, self.release = self.threads.stores, self.threads.release
        self.cancel, self.close = self.threads.cancel, self.threads.close
        self._numbers = count(IN_MEMORY - 1, -1)
        self._reducers = self.parallelism

    def run(self, task: Task[T], work: Work, *, calls_python: bool = False) -> list[TaskResult[T]]:
        sent = self._sent(task)
        if work.partitions is None:
            return self._scan(sent, work)
        size = work.size or 1  # which for a reducer's runs is more than they store
        stored = sum(partition.stored_size for partition in work.partitions)
        each = _even_share(size, self._reducers, self._task_size) * stored // size + 1
        return self._run_batches(sent, list(self._batches(work.partitions, each)) or [[]], None)

    def run_each(self, calls: Sequence[Call[T]]) -> list[TaskResult[T]]:
        futures = [self._submit(self._sent(task), list(partitions)) for task, partitions in calls]
        replies = [submit(self._client, "reply", itemgetter(0), future) for future in futures]
        return [r for f, reply in zip(futures, replies) for r in self._adopt(result_of(reply), f)]

    def run_in_order(
        self,
        task: Task[T],
        work: Work,
        consume: Callable[[Any, TaskResult[T]], bool],
        *,
        calls_python: bool = False,
    ) -> None:
        """This process's threads each send one split at a time, and wait for its results."""
        sent = self._sent(task)

        def remotely(splits: Iterable[Split], store: Store, _: Shared) -> Iterator[TaskResult[T]]:
            for split in splits:
                yield from self._run_batches(sent, [[split]], None)

        self.threads.run_in_order(remotely, work, consume)

    def write(self, context: TaskContext, work: Work, staging: StagingDir) -> Staged:
        """Workers write the parts, unless a limit needs the rows to be counted in order."""
        if context.stage.limit is not None:
            return stage_in_order(self, context, work, staging)
        encoded = self.run(partial(encode_to_file, context, staging), work)
        raise_failure(total := combined(encoded))
        extents = [result.value for result in encoded]
        calls = assemblies(context, staging, extents, 4 * self.parallelism)
        return Staged([*chain.from_iterable(self._call_all(calls))], total)

    def exchange(self, outputs: Sequence[ShuffleWriter]) -> ShuffleIndex:
        index = RemoteShuffleIndex.of(outputs)
        index.client = self._client
        return index

    def _scan(self, task: Any, work: Work) -> list[TaskResult[Any]]:
        """A first round shows how much the input shrinks, and so how much a task can take."""
        splits, size, slots = self._splits(list(work.streams)), work.size, self.parallelism
        each = 32 * MIB if size is None else _even_share(size, slots, self._task_size)
        first = list(islice(self._batches(splits, each), slots)) or [[]]
        results = self._run_batches(task, first, work.on_done)
        if results[-1].bad_record:
            return results
        if size is not None:
            done = sum(split.stored_size for batch in first for split in batch)
            kept = sum(s.size for r in results for w in r.outputs.values() for s in w.segments)
            if any(isinstance(split, Partition) for split in first[0]):
                kept = max(kept, done)  # stored rows come to a task all at once
            most = self._task_size * (done + 1) // (kept + 1) + 1
            each = _even_share(max(size - done, 0), slots, most)
        results += self._run_batches(task, self._batches(splits, each), work.on_done)
        self._reducers = min(slots, MOST_PAIRS // len(results) + 1)
        return results

    def _call_all(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        futures = [submit(self._client, "call", worker.call, pickled(call)) for call in calls]
        return [result_of(future) for future in futures]

    def _splits(self, streams: list[SplitStream[Any]]) -> Iterator[Any]:
        """Workers find the splits of plain files. A compressed file goes whole, as its stream."""
        planned = [stream for stream in streams if stream.stored_size and stream.is_ranged]
        calls = [partial(worker.list_splits, batch) for batch in _batches(planned, 1 << 30)]
        splits = chain.from_iterable(self._call_all(calls))
        for stream in streams:
            if stream.stored_size:
                yield from next(splits) if stream.is_ranged else [stream]
            else:
                yield from stream.start()

    def _batches(self, splits: Iterable[Any], size: int) -> Iterator[list[Any]]:
        given = self.settings.split_size
        return _batches(splits, 8 * given if given else size)

    def _run_batches(
        self, task: Any, batches: Iterable[list[Any]], on_done: OnDone
    ) -> list[TaskResult[Any]]:
        submitted, results, done = [], list[TaskResult[Any]](), 0
        try:
            for batch in batches:
                future = self._submit(task, batch)
                reply = submit(self._client, "reply", itemgetter(0), future)
                submitted.append((future, reply, sum(split.stored_size for split in batch)))
            for future, reply, size in submitted:
                results += self._adopt(result_of(reply), future)
                done += 1
                if results[-1].bad_record:  # what follows it cannot hold an earlier one
                    break
                if on_done:
                    on_done(size)
        finally:
            with dask_errors():
                self._client.cancel([future for pair in submitted[done:] for future in pair[:2]])
        return results

    def _sent(self, task: Task[T]) -> Any:
        """A task may hold large lookups, so it travels once."""
        return submit(self._client, "job", bytes, pickled(task))

    def _submit(self, task: Any, batch: list[Any]) -> Any:
        fetches = FetchPlan(self._client)
        work = pickled(([_sendable(split, fetches) for split in batch], self.settings.temp_dir))
        return submit(
            self._client, "task", worker.execute, __version__, work, task, *fetches.submit()
        )

    def _adopt(self, results: list[TaskResult[T]], future: Any) -> list[TaskResult[T]]:
        """Point a task's segments at its future. Dask frees that once nothing refers to it."""
        owner = RemoteOutput(future, next(self._numbers), worker.fingerprint_of(results))
        for writer in worker.writers_of(results):
            writer.segments = [segment._replace(file=owner.number) for segment in writer.segments]
            writer.owners = {owner.number: owner} if writer.segments else {}
        return results


def _sendable(split: Any, fetches: FetchPlan) -> object:
    """Rows that are on the cluster stay there, and a worker starts a stream itself."""
    if isinstance(split, Partition) and fetches.can_reach(split):
        return fetches.add(split)
    return split if isinstance(split, SplitStream) else split.portable() or split


def _survey(client: Any) -> tuple[int, int]:
    """The cluster's threads, and the memory of the one that has least."""

    def describe(dask_worker: Any) -> tuple[str, int, int]:  # nested, so that it travels by value
        try:
            version = __import__("fastmr").__version__
        except ImportError:
            version = "none"
        return version, dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit

    # An adaptive cluster starts a worker only for a task, and keeps one that holds a result.
    demand = submit(client, "demand", int)
    with dask_errors():
        while not (workers := client.run(describe)):
            client.wait_for_workers(1)
        demand.release()
    for address, (version, _, _) in workers.items():
        worker.check_version(__version__, version, f"the worker at {address}")
    memory = min((limit or 4 << 30) // threads for _, threads, limit in workers.values())
    return sum(threads for _, threads, _ in workers.values()), memory


def _even_share(size: int, tasks: int, most: int) -> int:
    """The bytes for each task, in the fewest whole rounds: few tasks make few pairs."""
    rounds = size // (tasks * most) + 1
    return max(size // (tasks * rounds) + 1, MIB)


def _batches(splits: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Neighbours of about `size` bytes together. It takes no split before it needs it."""
    batch: list[Any] = []
    total = 0
    for split in splits:
        batch.append(split)
        total += split.stored_size
        if total >= size or len(batch) == MOST_SPLITS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
