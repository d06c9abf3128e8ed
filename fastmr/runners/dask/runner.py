"""Runs the same tasks on a Dask cluster. Scheduling and retries are Dask's.

A task's rows stay on its worker or go to the shuffle's folder, and only their offsets come back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, TypeVar

from fastmr.core.settings import MIB, Settings
from fastmr.errors import JobError, import_extra
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import Store
from fastmr.execution.bad_records import raise_failure
from fastmr.execution.runner import Call, Staged, Work
from fastmr.execution.task import Shared, Task, TaskContext, TaskResult, combined
from fastmr.execution.write_stage import stage_in_order
from fastmr.formats.base import Split, SplitStream
from fastmr.runners.cluster import Cluster
from fastmr.runners.dask import worker
from fastmr.runners.dask.client import result_of, submit
from fastmr.runners.dask.dispatch import Dispatcher
from fastmr.runners.dask.shuffle import RemoteShuffleIndex
from fastmr.runners.dask.shuffle_dir import open_shuffle_dir
from fastmr.runners.dask.sizing import batches, even_share, survey
from fastmr.runners.dask.write import assemblies, encode_to_file
from fastmr.runners.serialize import pickled
from fastmr.runners.threads import ThreadRunner
from fastmr.storage.targets import StagingDir

T = TypeVar("T")

MOST_PAIRS = 2048  # of a held output and a reader, where memory allows; each costs a millisecond
SPLITS_PER_TASK = 8  # if the user has chosen their size
STREAM_BATCH = 4 * MIB  # for a task, of an input that passes through the scheduler
LEAST_LISTED = 1 << 30  # bytes of files whose splits one task finds


class DaskRunner:
    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        distributed, client = import_extra("distributed", "dask", "client="), cluster.client
        if not isinstance(client, distributed.Client):
            raise JobError(f"client= takes a dask.distributed.Client, not {client!r:.60}")
        self._client, self._capacity = client, survey(client)
        folder = open_shuffle_dir(cluster, settings.temp_dir)
        self._given_size = SPLITS_PER_TASK * (settings.split_size or 0)
        self._task_size = self._capacity.task_size(cluster.input_size, folder is not None)
        tasks = cluster.input_size // (self._given_size or self._task_size)
        self.parallelism = self._capacity.slots
        self.settings = settings._replace(budget=self._capacity.budget(settings, tasks))
        self.threads = ThreadRunner(self.settings)
        self.stores, self.cancel = self.threads.stores, self.threads.cancel
        self._dispatcher = Dispatcher(client, self._capacity, self.settings, folder)

    def run(self, task: Task[T], work: Work, *, calls_python: bool = False) -> list[TaskResult[T]]:
        sent, splits = self._sent(task), self._splits(list(work.streams))
        head = list(islice(splits, 1))
        if head and isinstance(head[0], Partition):
            return self._reduce(sent, [*head, *splits], work)
        return self._scan(sent, chain(head, splits), work)

    def run_each(self, calls: Sequence[Call[T]]) -> list[TaskResult[T]]:
        sent = ((self._sent(task), partitions) for task, partitions in calls)
        return self._dispatcher.run(sent, len(calls))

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
                yield from self._dispatcher.run([(sent, [split])], 1)

        self.threads.run_in_order(remotely, work, consume)

    def write(self, context: TaskContext, work: Work, staging: StagingDir) -> Staged:
        """Workers write the parts, unless a limit needs the rows to be counted in order."""
        if context.stage.limit is not None:
            return stage_in_order(self, context, work, staging)
        encoded = self.run(partial(encode_to_file, context, staging), work)
        raise_failure(total := combined(encoded))
        groups = [result.value for result in encoded]
        calls = assemblies(context, staging, groups, 4 * self.parallelism)
        return Staged([*chain.from_iterable(self._call_all(calls))], total)

    def exchange(self, outputs: Sequence[ShuffleWriter]) -> ShuffleIndex:
        return RemoteShuffleIndex.on(self._client, self.settings, outputs)

    def release(self, index: ShuffleIndex) -> None:
        assert isinstance(index, RemoteShuffleIndex)
        self._dispatcher.release(index)
        self.threads.release(index)

    def close(self, keeps_stores: bool = False) -> None:
        self.threads.close(keeps_stores)
        self._dispatcher.close(keeps_stores)

    def _scan(self, task: Any, splits: Iterator[Any], work: Work) -> list[TaskResult[Any]]:
        """A first round shows how much the input shrinks, and so how much a task can take."""
        size, run = work.size, partial(self._dispatcher.run, on_done=work.on_done)
        if size is None:
            listed = batches(splits, self._given_size or STREAM_BATCH)
            return run(zip(repeat(task), chain([next(listed, [])], listed)), None)
        each = self._given_size or even_share(size, self.parallelism, self._task_size)
        first = list(islice(batches(splits, each), self.parallelism)) or [[]]
        results = run(zip(repeat(task), first), max(size // each, len(first)))
        if results[-1].bad_record:
            return results
        done = sum(split.stored_size for batch in first for split in batch)
        kept = sum(s.size for writer in worker.writers_of(results) for s in writer.segments)
        left, most = max(size - done, 0), self._task_size * (done + 1) // (kept + 1) + 1
        each = self._given_size or even_share(left, self.parallelism, most)
        rest = zip(repeat(task), batches(splits, each))
        return results + run(rest, len(first) + left // each)

    def _reduce(self, task: Any, partitions: list[Partition], work: Work) -> list[TaskResult[Any]]:
        """Each takes half of what a map task does, since it keeps its input too."""
        sources = filter(None, set(map(self._dispatcher.source_of, partitions)))
        held = sum(source.held_count for source in sources)
        readers = min(self.parallelism, MOST_PAIRS // (held + 1) + 1)
        size = work.size or 1  # which for a reducer's runs is more than they store
        stored = sum(partition.stored_size for partition in partitions)
        each = even_share(size, readers, self._task_size // 2) * stored // size + 1
        listed = list(batches(partitions, self._given_size // 2 or each))
        return self._dispatcher.run(zip(repeat(task), listed), len(listed), work.on_done)

    def _splits(self, streams: list[SplitStream[Any]]) -> Iterator[Any]:
        """Workers find the splits of plain files. A compressed file goes whole, as its stream."""
        planned = [stream for stream in streams if stream.stored_size and stream.is_ranged]
        size = max(sum(stream.stored_size for stream in planned) // self.parallelism, LEAST_LISTED)
        calls = [partial(worker.list_splits, batch) for batch in batches(planned, size)]
        splits = chain.from_iterable(self._call_all(calls))
        for stream in streams:
            if stream.stored_size:
                yield from next(splits) if stream.is_ranged else [stream]
            else:
                yield from stream.start()

    def _call_all(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        futures = [submit(self._client, "call", worker.call, pickled(call)) for call in calls]
        return [result_of(future) for future in futures]

    def _sent(self, task: Task[T]) -> Any:
        """A task may hold large lookups, so it travels once."""
        return submit(self._client, "job", bytes, pickled(task))
