"""One worker process: the parent's handle on it, and the loop that it runs.

loky only starts it, with no need of a `__main__` guard. Its executor would restart a worker that
grows, and cannot kill one without psutil or pgrep.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import DupFd
from typing import Any

import numpy as np
from loky.backend.popen_loky_posix import Popen
from loky.backend.process import LokyProcess

from fastmr._memory import Buffer
from fastmr._shuffle import gather
from fastmr.engine.outcomes import Outcome, Run, Task
from fastmr.engine.store import Allowance, Store
from fastmr.engine.transfer import pickled, reply_of, value_of
from fastmr.errors import WorkerError
from fastmr.io import system

Extent = tuple[int, int, int]  # a spill file, an offset and a size


class Worker:
    def __init__(self, run: Extent, files: Sequence[int], own_file: int) -> None:
        """The run is passed by its place, as loky hangs if a child dies with much left to read."""
        self._connection, theirs = Pipe()
        with theirs:
            arguments = (theirs, os.getpid(), run, own_file, list(map(_Inherited, files)))
            # Process.start would refuse in a daemon, such as Celery's.
            self._process = Popen(LokyProcess(target=_serve, args=arguments, daemon=False))

    def call(self, task: Task, piece: object) -> Outcome:
        request = pickled((task, piece))
        try:
            self._connection.send_bytes(request)
            reply = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise WorkerError(f"a worker process {self._ending()}") from None
        outcome: Outcome = value_of(reply)
        return outcome

    def dismiss(self) -> None:
        """Let it exit in good order, so that what the user's code has buffered is written."""
        with suppress(OSError):
            self._connection.send_bytes(b"")

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGKILL)  # it may not lead its group yet
            system.kill_group(self._process.pid)

    def wait(self) -> None:
        self._process.wait()
        self._connection.close()

    def _ending(self) -> str:
        self.kill()
        status = self._process.wait() or 0
        if status < 0:
            hint = ", perhaps for lack of memory" * (status == -signal.SIGKILL)
            return f"was killed by signal {-status}{hint}"
        return f"exited with status {status}"


class _Inherited:
    """Pickles, while a process starts, as a descriptor that it keeps under the same number."""

    def __init__(self, file: int) -> None:
        self._file = file

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (DupFd(self._file).detach(),)


def _serve(
    connection: Connection, parent: int, run: Extent, own_file: int, files: Sequence[int]
) -> None:
    # In a group of its own, it leaves Ctrl-C to the parent, and is killed with all that it started.
    os.setpgid(0, 0)
    for file in (connection.fileno(), *files):
        os.set_inheritable(file, False)
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()
    faulthandler.enable()
    load_run = cache(partial(_load, run))  # within a call, so that a failure has a reply
    with suppress(EOFError, ConnectionError):
        while request := connection.recv_bytes():
            connection.send_bytes(reply_of(partial(_work, request, load_run, own_file)))


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    system.kill_group(os.getpid())


def _load(extent: Extent) -> Any:
    data = Buffer()
    gather(np.array([extent], np.int64), data)
    return pickle.loads(data)


def _work(request: bytes, load_run: Callable[[], Run], file: int) -> Outcome:
    run = load_run()
    work: tuple[Task, object] = pickle.loads(request)
    task, piece = work
    return task(run, [piece], Store(Allowance(0), run.settings.temp_dir, file))
