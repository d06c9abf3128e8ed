"""Runs tasks on threads, each of which claims the next split as it needs one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from fastmr.core.settings import MIB, Settings
from fastmr.exchange.shuffle import ShuffleIndex, ShuffleReclaimer, ShuffleWriter
from fastmr.exchange.store import MemoryPool, Store
from fastmr.execution.runner import Call, Staged, Work
from fastmr.execution.task import Shared, Task, TaskContext, TaskResult
from fastmr.execution.write_stage import stage_in_order
from fastmr.runners.thread_group import ThreadGroup
from fastmr.runners.work_queue import Claim, ReorderBuffer, WorkQueue
from fastmr.storage.targets import StagingDir

T = TypeVar("T")

READ_AHEAD = 8 * MIB  # of input whose results wait for their turn, where memory is plenty


class ThreadRunner:
    """A `Runner` on this process's threads. One worker is the caller's own thread."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.parallelism = settings, settings.workers
        pool = MemoryPool(settings.budget.retained * settings.workers)
        self.stores = [Store(pool, settings.temp_dir) for _ in range(settings.workers)]
        self._on_cancel: list[Callable[[], None]] = []

    @property
    def threads(self) -> ThreadRunner:
        return self

    def run(self, task: Task[T], work: Work, *, calls_python: bool = False) -> list[TaskResult[T]]:
        queue, shared = WorkQueue(work.streams, work.on_done), dict[object, Any]()
        reclaimer = (
            ShuffleReclaimer(work.partitions) if work.partitions and work.is_last_read else None
        )

        errors: list[Claim] = []  # of streams, which count only if no bad record comes first
        failures: list[int] = []  # the streams that had a bad record

        def worker(store: Store) -> list[TaskResult[T]]:
            stream = 0

            def splits() -> Iterator[Any]:
                nonlocal stream
                for claim in queue.claims():
                    if claim.error:
                        errors.append(claim)
                        queue.stop_at(claim.stream)
                    elif claim.split is not None:
                        stream = claim.stream
                        yield claim.split

            results = list(task(reclaimer.feed(splits()) if reclaimer else splits(), store, shared))
            if any(result.bad_record for result in results):
                failures.append(stream)
                queue.stop_at(stream)
            return results

        results = [*chain.from_iterable(self._on_workers(worker, queue, work.most_tasks))]
        first = min(errors, key=lambda claim: claim.position, default=None)
        if first and first.error and not any(stream <= first.stream for stream in failures):
            raise first.error
        return results

    def run_each(self, calls: Sequence[Call[T]]) -> list[TaskResult[T]]:
        results: list[list[TaskResult[T]]] = [[] for _ in calls]

        def run_calls(
            numbers: Iterable[int], store: Store, _: Shared
        ) -> Iterator[TaskResult[None]]:
            for number in numbers:
                task, partitions = calls[number]
                results[number] += task(partitions, store, None)
            yield TaskResult(None)

        self.run(run_calls, Work.of(range(len(calls))))
        return [*chain.from_iterable(results)]

    def run_in_order(
        self,
        task: Task[T],
        work: Work,
        consume: Callable[[Any, TaskResult[T]], bool],
        *,
        calls_python: bool = False,
    ) -> None:
        queue = WorkQueue(work.streams, work.on_done)
        room = READ_AHEAD * self.settings.budget.has_spare_memory

        def consume_in_caller(split: Any, result: TaskResult[T]) -> Any:
            return queue.in_caller(partial(consume, split, result))

        taker = consume_in_caller if work.consumes_in_caller else consume
        buffer = ReorderBuffer(taker, 2 * self.parallelism, room)
        after_turn = work.after_turn or (lambda: None)

        def worker(store: Store, most_claims: int | None = None) -> None:
            current: list[Claim] = []

            def splits() -> Iterator[Any]:
                for claim in queue.claims(most_claims):
                    if claim.split is not None:
                        current[:] = [claim]
                        yield claim.split
                    buffer.put(claim, None)
                    after_turn()
                    if buffer.is_stopped:
                        return

            for result in task(splits(), store, None):
                buffer.put(current[0], result)
                after_turn()
            if buffer.is_stopped:
                queue.stop_at(0)

        with self.cancelling(buffer.stop), closing(queue):
            if work.may_end_early:  # and then threads would cost more than the work
                worker(self.stores[0], most_claims=1)
            if not buffer.is_stopped:
                self._on_workers(worker, queue, work.most_tasks)

    def write(self, context: TaskContext, work: Work, staging: StagingDir) -> Staged:
        return stage_in_order(self, context, work, staging)

    def exchange(self, outputs: Sequence[ShuffleWriter]) -> ShuffleIndex:
        return ShuffleIndex.of(outputs)

    def release(self, index: ShuffleIndex) -> None:
        index.release(self.stores[0])

    def cancel(self) -> None:
        for store in self.stores:
            store.is_cancelled = True
        for callback in list(self._on_cancel):
            callback()

    @contextmanager
    def cancelling(self, callback: Callable[[], None]) -> Iterator[None]:
        """Within the block, `cancel` calls this too."""
        self._on_cancel.append(callback)
        try:
            yield
        finally:
            self._on_cancel.remove(callback)

    def close(self, keeps_stores: bool = False) -> None:
        if not keeps_stores:
            for store in self.stores:
                store.close()

    def _on_workers(
        self, worker: Callable[[Store], T], queue: WorkQueue, most: int | None
    ) -> list[T]:
        stores = self.stores[: most or 1] if most is not None else self.stores
        with closing(queue):
            if len(stores) == 1:
                return [worker(stores[0])]
            group = ThreadGroup([partial(worker, store) for store in stores])
            queue.in_caller = group.in_caller
            try:
                return group.run()
            except BaseException:
                queue.cancel()
                self.cancel()
                group.abandon()
                raise
