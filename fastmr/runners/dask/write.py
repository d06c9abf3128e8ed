"""Writing on a cluster: each task encodes its rows to a file, and further tasks join those.

Every attempt writes under a name of its own, so a task that runs twice doubles nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

from fastmr.exchange.store import Store
from fastmr.execution.stage_task import run_stage
from fastmr.execution.task import Shared, TaskContext, TaskResult
from fastmr.execution.waiting_chunks import loaded
from fastmr.execution.write_stage import output_of
from fastmr.formats.base import Split
from fastmr.output.writer import FileSequence
from fastmr.storage.staged_file import staged_files, unique_name
from fastmr.storage.targets import OutputFile, StagingDir


class Extent(NamedTuple):
    """Where a chunk waits in the staging folder."""

    file: str
    start: int
    size: int


Extents: TypeAlias = dict[str, list[Extent]]  # in order, for each of the output's files


def encode_to_file(
    context: TaskContext, staging: StagingDir, splits: Iterable[Split], store: Store, _: Shared
) -> Iterator[TaskResult[Extents]]:
    total = TaskResult(Extents())
    with staged_files(staging, [unique_name("chunks")]) as [file]:
        for result in run_stage(context, splits, store, None):
            if result.deferred_error:
                raise result.deferred_error
            total.absorb(result)
            for name, chunk in loaded(result.value):
                total.value.setdefault(name, []).append(Extent(file.name, file.size, len(chunk)))
                file.write(chunk.data)
    yield total


def assemblies(
    context: TaskContext, staging: StagingDir, encoded: Iterable[Extents], most: int
) -> list[Callable[[], list[OutputFile]]]:
    """Up to `most` calls, which share the joining of the files between them."""
    joined: Extents = {name: [] for name in output_of(context.stage).layout.fixed_names()}
    for extents in encoded:
        for name, more in extents.items():
            joined.setdefault(name, []).extend(more)
    files = list(joined.items())
    shares = [dict(files[first::most]) for first in range(min(most, len(files)))]
    return [partial(_assemble, context, staging, share) for share in shares]


def _assemble(context: TaskContext, staging: StagingDir, files: Extents) -> list[OutputFile]:
    sequence = FileSequence(output_of(context.stage), staging, context.settings._replace(workers=1))
    with sequence.writing(list(files)) as append:
        for name, extents in files.items():
            for extent in extents:
                append(name, staging.read(*extent))
    return sequence.files()
