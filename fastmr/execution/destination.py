"""A run's output, and its file of bad records: checked first, then written, then committed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fastmr.errors import JobError, Message, Option
from fastmr.execution.bad_records import kept_records
from fastmr.execution.result_set import ResultSet
from fastmr.execution.runner import OnDone, Runner, Staged
from fastmr.execution.task import TaskResult
from fastmr.execution.write_stage import sorted_by_file, write_staged, write_stream, writing_stage
from fastmr.formats.base import Dataset
from fastmr.options import RunOptions
from fastmr.output.bad_records import write_bad_records
from fastmr.output.formats import BINARY_FORMATS, OutputKind, OutputSpec
from fastmr.plan.stages import Stage
from fastmr.storage.discover import make_target
from fastmr.storage.sources import ByteSource
from fastmr.storage.staged_file import staged_files
from fastmr.storage.stream_target import OpenStream, StreamTarget
from fastmr.storage.targets import OutputFile, Target


class Destination(NamedTuple):
    """A target that has been checked, and what it is to hold."""

    target: Target | StreamTarget
    kind: OutputKind

    def write(self, stage: Stage, dataset: Dataset, runner: Runner, on_done: OnDone) -> Staged:
        """Run a stage that ends in `WriteRows`."""
        if isinstance(self.target, Target):
            return write_staged(runner, stage, dataset, self.target.staging, on_done)
        is_the_users = isinstance(self.target, OpenStream)
        result = write_stream(runner, stage, dataset, self.target.write, on_done, is_the_users)
        return Staged([OutputFile("", "", self.target.size)], result)

    def write_stored(self, rows: ResultSet, runner: Runner) -> Staged:
        if self.kind.is_file_by_file:
            spec = OutputSpec.of(rows.schema, self.kind, rows.row_count)
            return self.write_by_file(sorted_by_file(runner, rows, spec), runner)
        rows = rows.with_instants() if self.kind.is_typed else rows
        spec = OutputSpec.of(rows.schema, self.kind, rows.row_count)
        return self.write(*writing_stage(rows, spec), runner, None)

    def write_by_file(self, rows: ResultSet, runner: Runner) -> Staged:
        """Write rows that were sorted for that alone, and free them."""
        rows = rows.with_instants() if self.kind.is_typed else rows
        spec = OutputSpec.of(rows.schema, self.kind)._replace(file_keys=rows.schema.keys)
        staged = self.write(*writing_stage(rows, spec), runner, None)
        for partition in rows.partitions[:1]:
            runner.release(partition.source)
        return staged

    def commit(self, staged: Staged) -> int:
        """Publish the output, and return its size."""
        if isinstance(self.target, Target):
            self.target.commit({file.name: file.staged for file in staged.files})
        return sum(file.size for file in staged.files)

    @contextmanager
    def listing_bad_records(
        self, scans: Sequence[TaskResult[None]], runner: Runner
    ) -> Iterator[None]:
        """Stage their file before the block and commit it after, so that a failure leaves none."""
        records, name = (bad for scan in scans for bad in kept_records(scan, runner)), "bad-records"
        if isinstance(self.target, StreamTarget):
            write_bad_records(records, self.kind, self.target.write)
            yield
            return
        with staged_files(self.target.staging, [name]) as [file]:
            write_bad_records(records, self.kind, file.write)
        yield
        self.target.commit({name: name})


def check_output(
    output: object, sources: Sequence[ByteSource], options: RunOptions
) -> Destination | None:
    if output is None or hasattr(output, "write"):
        kind = OutputKind().with_options(options)
        return None if output is None else Destination(OpenStream(output), kind)
    target = _target(output, sources, options, lambda name: OutputKind.of(name).is_folder)
    kind = OutputKind.of(target.name)._replace(is_folder=target.is_folder)
    return Destination(target, kind.with_options(options))


def check_bad_records(
    out: Destination | None, sources: Sequence[ByteSource], options: RunOptions
) -> Destination:
    target = _target(options["on_error"], sources, options, lambda name: False)
    kind = OutputKind.of(target.name)
    holder = out and out.target
    is_inside = isinstance(holder, Target) and isinstance(target, Target) and holder.holds(target)
    if kind.format in BINARY_FORMATS or is_inside:
        raise JobError(
            Message("{} takes the path of a text file, outside the output", Option("on_error"))
        )
    return Destination(target, kind)


def _target(
    path: object,
    sources: Sequence[ByteSource],
    options: RunOptions,
    is_folder: Callable[[str], bool],
) -> Target | StreamTarget:
    overwrite, storage = options.get("overwrite", False), options.get("storage_options")
    return make_target(path, overwrite, sources, storage, is_folder)
