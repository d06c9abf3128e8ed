"""Runs Python mappers and reducers in worker processes, and all else on threads.

A thread stands for each process: it claims splits as any worker does, and passes them on. The
processes inherit the spill files and put all their segments there, so only offsets come back.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from fastmr.core.settings import MIB, Settings
from fastmr.exchange.store import Store
from fastmr.execution.runner import Staged, Work
from fastmr.execution.task import MOSTLY_PYTHON, Shared, Task, TaskContext, TaskResult
from fastmr.execution.write_stage import stage_in_order
from fastmr.formats.base import Split
from fastmr.runners.serialize import pickled
from fastmr.runners.threads import ThreadRunner
from fastmr.storage.targets import StagingDir

if TYPE_CHECKING:
    from fastmr.runners.process_worker import Extent, Worker

T = TypeVar("T")

SMALL_INPUT = MIB  # is done before a process could start


class LocalRunner:
    def __init__(self, settings: Settings) -> None:
        self.threads = ThreadRunner(settings)
        self.settings, self.parallelism = settings, settings.workers
        self.stores, self.cancel = self.threads.stores, self.threads.cancel
        self.exchange, self.release = self.threads.exchange, self.threads.release
        self.run_each = self.threads.run_each
        self._workers: dict[Store, Worker] = {}
        self._lock = threading.Lock()
        self._seen = 0  # bytes, for an input of unknown size
        self._spilled_tasks: dict[object, Extent] = {}

    def run(self, task: Task[T], work: Work, *, calls_python: bool = False) -> list[TaskResult[T]]:
        if calls_python:
            task, work = self._delegated(task, work, is_ordered=False)
        with self.threads.cancelling(self._signal_workers):
            return self.threads.run(task, work)

    def run_in_order(
        self,
        task: Task[T],
        work: Work,
        consume: Callable[[Any, TaskResult[T]], bool],
        *,
        calls_python: bool = False,
    ) -> None:
        if calls_python:
            task, work = self._delegated(task, work, is_ordered=True)
        with self.threads.cancelling(self._signal_workers):
            self.threads.run_in_order(task, work, consume)

    def write(self, context: TaskContext, work: Work, staging: StagingDir) -> Staged:
        return stage_in_order(self, context, work, staging)

    def close(self, keeps_stores: bool = False) -> None:
        try:
            if keeps_stores:
                self._dismiss_workers()
        finally:
            self._kill_workers()
            self.threads.close(keeps_stores)

    def _delegated(self, task: Task[T], work: Work, is_ordered: bool) -> tuple[Task[T], Work]:
        self._seen = work.size or 0
        if work.is_translated and self.parallelism > 1:
            return partial(self._on_thread_first, task, is_ordered, {}), work
        if self.parallelism == 1 or (work.size is not None and work.size < SMALL_INPUT):
            return task, work._replace(most_tasks=1)
        if is_ordered:
            return partial(self._split_by_split, task), work
        return partial(self._summed, task), work._replace(most_tasks=None)

    def _on_thread_first(
        self,
        task: Task[T],
        is_ordered: bool,
        shared: dict[object, Any],
        splits: Iterable[Split],
        store: Store,
        _: Shared,
    ) -> Iterator[TaskResult[T]]:
        """Translated functions are pure, so threads may call them, until many rows need that."""
        rest = iter(splits)

        def on_thread() -> Iterator[Split]:
            for split in rest:
                yield split
                if MOSTLY_PYTHON in shared:
                    return

        for result in task(on_thread(), store, shared):
            if not (is_ordered or result.bad_record):
                for later in self._split_by_split(task, rest, store, None):
                    result.absorb(later)
            yield result
            if result.bad_record or result.deferred_error:
                return
        yield from self._split_by_split(task, rest, store, None)

    def _summed(
        self, task: Task[T], splits: Iterable[Split], store: Store, _: Shared
    ) -> Iterator[TaskResult[T]]:
        [total] = task((), store, None)
        for result in self._split_by_split(task, splits, store, None):
            total.absorb(result)
        yield total

    def _split_by_split(
        self, task: Task[T], splits: Iterable[Split], store: Store, _: Shared
    ) -> Iterator[TaskResult[T]]:
        for split in splits:
            self._seen += split.size
            results = None if self._seen < SMALL_INPUT else self._in_process(task, split, store)
            if results is None:
                with self._lock:  # the user's code need not be safe for threads
                    results = list(task([split], store, None))
            yield from results
            if results[-1].bad_record or results[-1].deferred_error:
                return

    def _in_process(self, task: Task[T], split: Split, store: Store) -> list[TaskResult[T]] | None:
        """None if no other process could read the split."""
        with self._lock:
            store.check()
            files = [each.file() for each in self.stores]
            if task not in self._spilled_tasks:
                data = pickled(task)
                self._spilled_tasks[task] = (*store.spill(data), len(data))
            worker = self._workers.get(store) or self._start_worker(files, store)
        is_large = split.stored_size > self.settings.budget.block
        portable = split.portable(files, store if is_large else None)
        return None if portable is None else worker.call(self._spilled_tasks[task], portable)

    def _start_worker(self, files: Sequence[int], store: Store) -> Worker:
        from fastmr.runners.process_worker import Worker  # multiprocessing is slow to import

        worker = self._workers[store] = Worker(files, store.file(), self.settings.temp_dir)
        if store.is_cancelled:  # while it started, so `cancel` and `close` may have missed it
            self._kill_workers()
        return worker

    def _signal_workers(self) -> None:
        for worker in list(self._workers.values()):
            worker.kill()

    def _dismiss_workers(self) -> None:
        for worker in self._workers.values():
            worker.dismiss()
        for worker in self._workers.values():
            worker.wait()

    def _kill_workers(self) -> None:
        for store in self.stores:
            if worker := self._workers.pop(store, None):
                worker.kill()
                worker.wait()
