"""Writing on a cluster: each task encodes its rows to a file, and further tasks join those.

Every attempt writes under a name of its own, so a task that runs twice doubles nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from fastmr.exchange.store import Store
from fastmr.execution.stage_task import run_stage
from fastmr.execution.task import Shared, TaskContext, TaskResult
from fastmr.execution.waiting_chunks import loaded
from fastmr.execution.write_stage import output_of
from fastmr.formats.base import Split
from fastmr.output.base import Chunk
from fastmr.output.writer import FileSequence
from fastmr.storage.staged_file import StagedFile, scratch_file, unique_name
from fastmr.storage.targets import OutputFile, StagingDir

SIZE = np.dtype("<i8")
WAITING_BLOCKS = 16  # of chunks, in one task's memory


class ChunkGroup(NamedTuple):
    """Where some chunks wait in the staging folder: a table of their sizes, and then they."""

    file: str
    start: int
    size: int
    chunks: int

    def read(self, staging: StagingDir) -> Iterator[memoryview]:
        data = memoryview(staging.read(self.file, self.start, self.size))
        sizes = np.frombuffer(data, SIZE, self.chunks)
        bounds = accumulate(sizes.tolist(), initial=sizes.nbytes)
        return (data[start:end] for start, end in pairwise(bounds))


ChunkGroups: TypeAlias = dict[str, list[ChunkGroup]]  # in order, for each of the output's files


class _ChunkFile:
    """Gathers the chunks for each of an output's files, so that those are read in few groups."""

    def __init__(self, file: StagedFile, block: int) -> None:
        self._file, self._block = file, block
        self._waiting = defaultdict[str, list[Chunk]](list)
        self._sizes, self._total = Counter[str](), 0  # of those
        self.groups = ChunkGroups()

    def add(self, name: str, chunk: Chunk) -> None:
        self._waiting[name].append(chunk.copy())  # so that the encoder can use its memory again
        self._sizes[name] += len(chunk)
        self._total += len(chunk)
        if self._sizes[name] >= self._block:
            self._write(name)
        elif self._total >= WAITING_BLOCKS * self._block:
            self.flush()

    def flush(self) -> None:
        for name in list(self._waiting):
            self._write(name)

    def _write(self, name: str) -> None:
        chunks, start = self._waiting.pop(name), self._file.size
        for data in (np.array([*map(len, chunks)], SIZE).view(np.uint8), *chunks):
            self._file.write(data.data)
        self._total -= self._sizes.pop(name)
        group = ChunkGroup(self._file.name, start, self._file.size - start, len(chunks))
        self.groups.setdefault(name, []).append(group)


def encode_to_file(
    context: TaskContext, staging: StagingDir, splits: Iterable[Split], store: Store, _: Shared
) -> Iterator[TaskResult[ChunkGroups]]:
    total = TaskResult(ChunkGroups())
    with scratch_file(staging, unique_name("chunks")) as file:
        chunks = _ChunkFile(file, context.settings.budget.block)
        for result in run_stage(context, splits, store, None):
            if result.deferred_error:
                raise result.deferred_error
            total.absorb(result)
            for name, chunk in loaded(result.value):
                chunks.add(name, chunk)
        chunks.flush()
    total.value = chunks.groups
    yield total


def assemblies(
    context: TaskContext, staging: StagingDir, encoded: Iterable[ChunkGroups], most: int
) -> list[Callable[[], list[OutputFile]]]:
    """Up to `most` calls, which share the joining of the files between them."""
    joined: ChunkGroups = {name: [] for name in output_of(context.stage).layout.fixed_names()}
    for groups in encoded:
        for name, more in groups.items():
            joined.setdefault(name, []).extend(more)
    files = list(joined.items())
    shares = [dict(files[first::most]) for first in range(min(most, len(files)))]
    return [partial(_assemble, context, staging, share) for share in shares]


def _assemble(context: TaskContext, staging: StagingDir, files: ChunkGroups) -> list[OutputFile]:
    sequence = FileSequence(output_of(context.stage), staging, context.settings._replace(workers=1))
    with sequence.writing(list(files)) as append:
        for name, groups in files.items():
            for chunk in chain.from_iterable(group.read(staging) for group in groups):
                append(name, chunk)
    return sequence.files()
