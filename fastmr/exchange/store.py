"""Where segments wait between stages: in memory while the budget lasts, then in a spill file."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmr.core import _system, system
from fastmr.errors import Message, Option

if TYPE_CHECKING:
    from numpy.typing import NDArray

IN_MEMORY = -1
SEGMENT_OVERHEAD = 1 << 10  # bytes of Python objects


class Cancelled(Exception):
    """The run has failed elsewhere, or was interrupted."""


class Segment(NamedTuple):
    file: int  # a descriptor, or IN_MEMORY
    start: int  # an offset in that file
    bounds: NDArray[np.uint32 | np.int64]  # of each bucket, from `start`
    rows: int
    ordinal: int  # of the split that it came from, where order matters
    data: NDArray[np.uint8] | None

    @property
    def size(self) -> int:
        return int(self.bounds[-1])


class MemoryPool:
    """Bytes that may stay in memory, shared by a run's workers."""

    def __init__(self, size: int) -> None:
        self._left, self._lock = size, threading.RLock()  # a finalizer may give back at any time

    def take(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._left
            self._left -= size * fits
        return fits

    def give_back(self, size: int) -> None:
        self.take(-size)


class Store:
    """One worker's storage. Its spill file has no name, so it dies with the process."""

    def __init__(self, pool: MemoryPool, temp_dir: str | None, file: int | None = None) -> None:
        self.pool, self._temp_dir = pool, temp_dir
        self._file, self._owns_file = file, file is None
        self._lock = threading.Lock()
        self.is_cancelled = False

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def file(self) -> int:
        if self._file is None:
            import tempfile

            self._temp_dir = self._temp_dir or system.temp_folder()
            with tempfile.TemporaryFile(dir=self._temp_dir, buffering=0) as file:
                self._file = system.duplicate(file.fileno())
        return self._file

    def spill(self, data: bytes | memoryview) -> tuple[int, int]:
        """Append to the spill file, and return its descriptor and the offset."""
        with self._lock, memoryview(data) as view:
            self.check()
            try:
                file = self.file()
                start = os.fstat(file).st_size  # other processes share the file's offset
                _system.write_at(file, view, start)
            except OSError as error:
                raise self._spill_error(error) from None
        return file, start

    def _spill_error(self, error: OSError) -> OSError:
        advice = Message(
            " while spilling; make room there, or choose another {}", Option("temp_dir")
        )
        return OSError(error.errno, f"{error.strerror}" + advice, self._temp_dir)

    def release(self, segments: Iterable[Segment]) -> None:
        """Free the memory and the disk of segments that will not be read again."""
        with self._lock:
            for segment in segments:
                if segment.file == IN_MEMORY:
                    self.pool.give_back(segment.size + SEGMENT_OVERHEAD)
                elif not self.is_cancelled:  # else the file may be closed
                    _system.discard(segment.file, segment.start, segment.size)

    def close(self) -> None:
        with self._lock:
            self.is_cancelled = True
            if self._owns_file and self._file is not None:
                os.close(self._file)
            self._file = None

    __del__ = close
