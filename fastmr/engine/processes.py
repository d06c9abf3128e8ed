"""Runs Python mappers and reducers in worker processes.

A thread stands for each process: it claims pieces as any worker does, and passes them on. The
processes inherit the spill files and put all their segments there, so only offsets come back.
"""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from fastmr.engine.outcomes import Outcome, Run, Task
from fastmr.engine.settings import MIB, Settings
from fastmr.engine.store import Allowance, Partition, Store
from fastmr.engine.threads import Lane, Threads
from fastmr.engine.user_code import picklable
from fastmr.errors import JobError, UserCodeError, WorkerError
from fastmr.io.sources import Source
from fastmr.io.splits import Split

T = TypeVar("T")

SMALL_INPUT = MIB  # is done before a process could start

_pickled_run: bytes  # in a worker process
_run: Run | None = None


class Processes(Threads):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._executor: Any = None
        self._lock = threading.Lock()
        self._seen = 0  # bytes, for an input of unknown size
        self.on_cancel.append(partial(self._shut_down, kill=True))

    def run_python(
        self,
        task: Task,
        run: Run,
        lanes: Iterable[Lane[T]],
        size: int | None,
        on_done: Callable[[int], None] | None = None,
    ) -> list[Outcome]:
        if self.width == 1 or (size is not None and size < SMALL_INPUT):
            return self.run(task, run, lanes, 1, on_done)
        self._seen = size or 0
        return self.run(partial(self._delegate, task), run, lanes, self.width, on_done)

    def close(self, keeps_stores: bool = False) -> None:
        self._shut_down(kill=not keeps_stores)
        super().close(keeps_stores)

    def _delegate(self, task: Task, run: Run, pieces: Iterable[Any], store: Store) -> Outcome:
        total = task(run, (), store)
        for piece in pieces:
            self._seen += piece.end - piece.start if isinstance(piece, Split) else piece.size
            if self._seen < SMALL_INPUT or (isinstance(piece, Split) and not piece.is_portable):
                with self._lock:  # the user's code need not be safe for threads
                    total.absorb(task(run, [piece], store))
            else:
                total.absorb(self._call(task, run, piece, store))
            if total.failure:
                break
        return total

    def _call(self, task: Task, run: Run, piece: Split | Partition, store: Store) -> Outcome:
        from loky import BrokenProcessPool

        try:
            with self._lock:
                store.check()
                self._executor = self._executor or self._start(run)
                files = [store.file() for store in self.stores]
                is_large = piece.stored_size > self.settings.budget.block
                piece = portable(piece, files, store if is_large else None)
                future = self._submit(task, piece, store.file())
            outcome, error, cause = future.result()
        except BrokenProcessPool as broken:
            raise WorkerError(f"a worker process died: {broken}") from None
        if error:
            raise error from cause
        assert isinstance(outcome, Outcome)
        return outcome

    def _start(self, run: Run) -> Any:
        from loky import ProcessPoolExecutor

        files = [_Inherited(store.file()) for store in self.stores]
        return ProcessPoolExecutor(self.width, initializer=_prepare, initargs=(pickled(run), files))

    def _submit(self, *arguments: object) -> Any:
        """Processes start here, which multiprocessing forbids in a daemon such as Celery's."""
        process = multiprocessing.current_process()
        config = process._config  # type: ignore[attr-defined]
        was_daemon = config.pop("daemon", None)
        try:
            return self._executor.submit(_work, *arguments)
        finally:
            if was_daemon:
                config["daemon"] = True

    def _shut_down(self, kill: bool) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=kill)


def portable(
    piece: Split | Partition, files: Iterable[int] = (), store: Store | None = None
) -> Split | Partition:
    """A piece for another process, which shares only these open files."""
    if isinstance(piece, Partition):
        return piece.portable(files, store)
    return piece if piece.text is None else piece._replace(source=Source(piece.source.name))


def pickled(value: object) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise JobError(
            f"the job's functions cannot be sent to other processes ({error}): open files and "
            "connections inside the function, or run it here with workers=1"
        ) from error


class _Inherited:
    """Pickles, while a process starts, as a descriptor that it keeps under the same number."""

    def __init__(self, file: int) -> None:
        self._file = file

    def __reduce__(self) -> tuple[Any, ...]:
        from multiprocessing.reduction import DupFd

        return int, (DupFd(self._file).detach(),)


def _prepare(run: bytes, files: list[int]) -> None:
    global _pickled_run
    _pickled_run = run
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent sees Ctrl-C too, and decides
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _work(task: Task, piece: Any, file: int) -> tuple[Outcome | None, Exception | None, Any]:
    global _run
    run = _run = _run or pickle.loads(_pickled_run)
    try:
        outcome = task(run, [piece], Store(Allowance(0), run.settings.temp_dir, file))
    except UserCodeError as error:
        return None, error, picklable(error.__cause__ or error)
    return with_picklable_cause(outcome), None, None


def with_picklable_cause(outcome: Outcome) -> Outcome:
    if outcome.failure and outcome.failure.cause:
        outcome.failure = outcome.failure._replace(cause=picklable(outcome.failure.cause))
    return outcome
