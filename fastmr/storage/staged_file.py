"""Files in a staging folder, which are durable before they are published."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from queue import Empty, SimpleQueue

from fastmr.core.settings import MIB
from fastmr.storage.targets import StagingDir

MOST_OPEN_FILES = 64
EARLY_SYNC = 4 * MIB  # of new bytes, which are worth a sync while more are being written
MOST_IDLE = 0.1  # seconds for which a thread waits for that, as there may be very many files


class StagedFile:
    """A file in a staging folder. One of very many is opened for each write.

    A large one is synced as it grows, so that the last sync finds little to do.
    """

    def __init__(
        self, staging: StagingDir, name: str, stays_open: bool = True, is_scratch: bool = False
    ) -> None:
        self._staging, self.name = staging, name
        self._needs_sync = not (staging.is_remote or is_scratch)
        self._file = staging.open(name, "wb")
        self._stays_open = stays_open or staging.is_remote
        if not self._stays_open:
            self._file.close()
        self.size = self._synced = 0
        self._syncing: threading.Thread | None = None
        self._syncs_due: SimpleQueue[bool] = SimpleQueue()  # False ends that thread
        self._sync_error: OSError | None = None
        self._is_finished = self._is_abandoned = False

    def write(self, data: bytes | memoryview) -> None:
        self.reserve(data)()

    def reserve(self, data: bytes | memoryview) -> Callable[[], None]:
        """Give some bytes the next offset, and return the call that writes them there."""
        if self._needs_sync and self.size - self._synced >= EARLY_SYNC:
            self._sync_early()
        offset, self.size = self.size, self.size + len(data)
        return partial(self._write_at, data, offset)

    def _write_at(self, data: bytes | memoryview, offset: int) -> None:
        opened = (
            nullcontext(self._file) if self._stays_open else self._staging.open(self.name, "r+b")
        )
        with self._staging.errors(), opened as file:
            self._staging.write(file, data, offset)

    def _sync_early(self) -> None:
        """A thread stays for the next sync, since starting one holds up the writer's turn."""
        if not (self._syncing and self._syncing.is_alive()):
            thread = threading.Thread(target=self._sync_when_due, name="fastmr", daemon=True)
            with suppress(RuntimeError):  # no thread can be had, and the last sync does it all
                thread.start()
                self._syncing = thread
        if self._syncs_due.empty():
            self._syncs_due.put(True)
        self._synced = self.size

    def _sync_when_due(self) -> None:
        with suppress(Empty):
            while self._syncs_due.get(timeout=MOST_IDLE) and not self._is_abandoned:
                self._sync()

    def _sync(self) -> None:
        """The system reports a failed write to only one sync, so each one's error counts."""
        try:
            self._staging.sync(self.name)
        except OSError as error:
            self._sync_error = self._sync_error or error

    def finish(self) -> None:
        self._syncs_due.put(False)
        with self._staging.errors():
            self._file.close()
            if self._needs_sync:
                self._sync()
            if self._syncing:
                self._syncing.join()
            if self._sync_error:
                raise self._sync_error
        self._is_finished = True

    def close(self) -> None:
        if not self._is_finished:
            self._is_abandoned = True
            self._syncs_due.put(False)
            with suppress(Exception):  # the run has failed already
                self._staging.abandon(self._file)
            if self._syncing:
                self._syncing.join()


class PendingWrites:
    """Writes that have their offsets, so that workers make them at once, and not in turn.

    Whoever adds one makes the oldest while more than `room` bytes wait.
    """

    def __init__(self, room: int) -> None:
        self._room, self._size, self._lock = room, 0, threading.Lock()
        self._writes: deque[tuple[Callable[[], None], int]] = deque()

    def add(self, file: StagedFile, data: bytes | memoryview) -> None:
        write = file.reserve(data)
        with self._lock:
            self._writes.append((write, len(data)))
            self._size += len(data)
        self.make(leaving=self._room)

    def make(self, leaving: int = -1) -> None:
        while write := self._take(leaving):
            write()

    def _take(self, leaving: int) -> Callable[[], None] | None:
        with self._lock:
            if not self._writes or self._size <= leaving:
                return None
            write, size = self._writes.popleft()
            self._size -= size
            return write


@contextmanager
def staged_files(staging: StagingDir, names: Sequence[str]) -> Iterator[list[StagedFile]]:
    """Files that are durable if the block ends well, and closed in any case."""
    with ExitStack() as stack:
        files = []
        for name in names:
            files.append(StagedFile(staging, name, len(names) <= MOST_OPEN_FILES))
            stack.callback(files[-1].close)
        yield files
        for file in files:
            file.finish()


@contextmanager
def scratch_file(staging: StagingDir, name: str) -> Iterator[StagedFile]:
    """A file that other tasks of its run can read, if the block ends well."""
    with closing(StagedFile(staging, name, is_scratch=True)) as file:
        yield file
        file.finish()


def unique_name(kind: str) -> str:
    return f"{kind}-{os.urandom(8).hex()}"
