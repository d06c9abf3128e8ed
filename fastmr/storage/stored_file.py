"""A file as it was when a run began. It may grow, and any other change is an error.

Each read is followed by a look at the file's size and version. Where those cannot tell, as when it
has grown, a few samples of its first bytes are compared with those that were taken at the start.
"""

import io
import time
import zlib
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, NamedTuple, cast

from fastmr.errors import InputError, printable
from fastmr.storage.sources import ByteSource

SAMPLE = 2 << 10  # bytes
CLOCK_TICK = 2  # seconds, on the coarsest file systems
APPEND_WAITS = (0.01, 0.05, 0.2)  # seconds; an append changes a file's time before its size


class Stamp(NamedTuple):
    """What can be known of a file without reading it."""

    size: int
    identity: Hashable = None  # changes when another file takes the name
    version: Hashable = None  # changes with a write
    is_settled: bool = False  # whether it must; two writes in one clock tick get the same time


class StoredFile(ByteSource):
    needs_caller_thread = False

    _samples: int | None = None  # their checksum

    @property
    def first(self) -> Stamp:
        """How it was when the run began."""
        raise NotImplementedError

    @property
    def key(self) -> Hashable:
        """Equal for all the names of one file."""
        raise NotImplementedError

    def _stamp(self) -> Stamp:
        raise NotImplementedError

    def _fetch(self, start: int, end: int) -> bytes:
        """What is there now, which may be less."""
        raise NotImplementedError

    def _sample(self) -> int:
        """A checksum of its two ends, as they first were."""
        size = self.first.size
        if size <= 4 * SAMPLE:
            return zlib.crc32(self._fetch(0, size))
        return zlib.crc32(self._fetch(0, SAMPLE) + self._fetch(size - SAMPLE, size))

    def check(self) -> None:
        first, now = self.first, self._stamp()
        for seconds in APPEND_WAITS:
            if now.size == first.size and now.version != first.version:
                time.sleep(seconds)
                now = self._stamp()
        if now.identity != first.identity:
            raise self.changed("was replaced")
        if now.size < first.size:
            raise self.changed("shrank")
        if now.size == first.size and now.version != first.version:
            raise self.changed()
        is_same = now.size == first.size and first.is_settled and now.is_settled
        if first.size and not is_same and self._sample() != self._samples:
            raise self.changed()

    def changed(self, how: str = "was rewritten") -> InputError:
        return InputError(f"{printable(self.name)} {how} during the run")

    @contextmanager
    def blaming_change(self) -> Iterator[None]:
        """If the block fails and the file has changed, that is the error."""
        try:
            yield
        except Exception:
            with suppress(OSError):
                self.check()
            raise

    def glance(self, start: int, end: int) -> bytes:
        with self.blaming_change():
            block = self._fetch(start, end) if start < end else b""
        return block if len(block) >= end - start else self._checked(block, end - start)

    def read_range(self, start: int, end: int) -> bytes:
        return self._checked(self.glance(start, end), end - start)

    def _checked(self, block: bytes, size: int) -> bytes:
        self.check()
        if len(block) < size:
            raise self.changed("shrank")
        return block

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return cast(IO[bytes], _RangeReader(self))


class _RangeReader(io.RawIOBase):
    """A stored file's first bytes, as a file whose every read is checked."""

    def __init__(self, file: StoredFile) -> None:
        self._file, self._size, self._position = file, file.size or 0, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._position + size, self._size)
        block = self._file.read_range(self._position, end)
        self._position += len(block)
        return block
