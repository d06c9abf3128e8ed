"""Reading again what can be read only once, such as a pipe or an iterator."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager
from typing import IO

from fastmr.errors import ResultError, printable
from fastmr.storage.sources import Blocks, ByteSource, TableSource

REPLAYED = 8 << 20  # bytes that are kept, for a result that must be computed again


class Replay(ByteSource):
    """Keeps a source's blocks, until they pass `room` bytes."""

    def __init__(self, source: ByteSource, room: int) -> None:
        super().__init__(source.name)
        self.is_decoded, self.extension = source.is_decoded, source.extension
        self.is_live = source.is_live
        self._source, self.room = source, room
        self._rest: Blocks | None = None
        self._kept: list[bytes] | None = []
        self._error: Exception | None = None  # that ended the source

    @property
    def can_restart(self) -> bool:
        return self._kept is not None

    def make_live(self) -> None:
        super().make_live()
        self._source.make_live()

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return self._source.open()

    def peek(self, size: int) -> Blocks:
        return self._blocks(size, math.inf)

    def blocks(self, size: int) -> Blocks:
        return self._blocks(size, self.room)

    def _blocks(self, size: int, room: float) -> Blocks:
        if self._kept is None:
            raise cannot_replay(self.name)
        yield from self._kept
        room -= sum(map(len, self._kept))
        while (block := self._next(size)) is not None:
            room -= len(block)
            if room < 0:
                self._kept = None
            elif self._kept is not None and block:
                self._kept.append(block)
            yield block

    def _next(self, size: int) -> bytes | None:
        """A generator that has failed would seem to a second reader to have ended."""
        if self._error:
            raise self._error
        self._rest = self._rest or self._source.blocks(size)
        try:
            return next(self._rest, None)
        except Exception as error:
            self._error = error
            raise


def cannot_replay(name: str) -> ResultError:
    return ResultError(
        f"these rows went straight to their output, and {printable(name)} cannot be read again: "
        "read the output, or run the job without one"
    )


def peekable(source: ByteSource) -> ByteSource:
    """The same input, which a look at its first lines does not use up."""
    needs_replay = source.needs_caller_thread and not isinstance(source, Replay | TableSource)
    return Replay(source, room=0) if needs_replay else source
