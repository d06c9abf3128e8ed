"""An output's chunks, between their encoder and their turn to be written.

A task hands them over only between blocks of its input, and a block may give any amount of output,
as when it is exploded or joined. So what exceeds a worker's budget waits as segments do: in the
run's pool of memory while that lasts, and then in the spill file.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fastmr._shuffle import gather
from fastmr.core import _system
from fastmr.exchange.store import Store
from fastmr.output.base import Chunk, NamedChunks


class Spilled(NamedTuple):
    file: int
    start: int
    size: int

    def take(self) -> Chunk:
        """Read it back, and free its disk."""
        chunk = gather(np.array([self], np.int64))
        _system.discard(*self)
        return chunk


Chunks: TypeAlias = Sequence[tuple[str, Chunk | Spilled]]


class Backlog:
    """What one task has encoded, and not yet handed over."""

    def __init__(self, encoded: Callable[[], NamedChunks], store: Store) -> None:
        self._encoded, self._store = encoded, store
        self._stored: list[tuple[str, Chunk | Spilled]] = []

    def store(self) -> None:
        self._stored += [(name, self._kept(chunk)) for name, chunk in self._encoded()]

    def take(self) -> Chunks:
        stored, self._stored = self._stored, []
        return [*stored, *self._encoded()]

    def _kept(self, chunk: Chunk) -> Chunk | Spilled:
        pool = self._store.pool
        if not pool.take(len(chunk)):
            return Spilled(*self._store.spill(chunk.data), len(chunk))
        copy = chunk.copy()  # the encoder would keep the original's memory for good
        weakref.finalize(copy, pool.give_back, len(copy))
        return copy


def loaded(chunks: Chunks) -> Iterator[tuple[str, Chunk]]:
    """One at a time."""
    for name, chunk in chunks:
        yield name, chunk.take() if isinstance(chunk, Spilled) else chunk
