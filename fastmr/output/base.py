"""What an output format is: an encoder for every worker, and a writer that only appends."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmr.core._batch import Column, Step
from fastmr.core.ordered_pool import OrderedPool
from fastmr.expr.node import Node

Write: TypeAlias = Callable[[bytes | memoryview], object]  # it may read the bytes later
Chunk: TypeAlias = NDArray[np.uint8]
NamedChunks: TypeAlias = Sequence[tuple[str, Chunk]]  # the next bytes of some files


class Encoder(NamedTuple):
    step: Step  # that ends a pipeline
    take: Callable[[], Sequence[Chunk]]  # for each part, what came since the last time


class WriterContext(NamedTuple):
    """What the writers of one output share."""

    pool: OrderedPool
    temp_dir: str | None


class OutputFormat(ABC):
    """A format, for given columns."""

    nodes: Sequence[Node]  # whose columns the encoder takes

    @abstractmethod
    def encoder(self, columns: Sequence[Column], part: Column | None, parts: int) -> Encoder:
        """`part` says where each row goes, if there are several parts."""

    @contextmanager
    def writer(self, write: Write, context: WriterContext) -> Iterator[Write]:
        """Wrap `write` to take one file's chunks. It is complete once the pool is done too."""
        yield write
