"""Runs a stage that ends in an output. Tasks encode and write at once, and take offsets in turn."""

from __future__ import annotations

from functools import partial
from itertools import accumulate

from fastmr.execution.counters import Clock
from fastmr.execution.executor import Executor
from fastmr.execution.result_set import ResultSet
from fastmr.execution.runner import OnDone, Runner, Staged, Work
from fastmr.execution.scan import run_ordered, scan
from fastmr.execution.task import TaskContext, TaskResult
from fastmr.execution.waiting_chunks import Chunks, loaded
from fastmr.formats.base import Dataset
from fastmr.output.base import Write
from fastmr.output.formats import OutputSpec
from fastmr.output.writer import Append, FileSequence, part_writers
from fastmr.plan.planner import plan_by_file
from fastmr.plan.stages import INPUT, Scan, Stage, WriteRows
from fastmr.storage.staged_file import PendingWrites, staged_files
from fastmr.storage.targets import OutputFile, StagingDir


def writing_stage(rows: ResultSet, output: OutputSpec) -> tuple[Stage, Dataset]:
    """The stage that writes stored rows, and its input."""
    dataset = _numbered(rows)
    return Stage(Scan(dataset.format), (WriteRows(output),)), dataset


def sorted_by_file(runner: Runner, rows: ResultSet, output: OutputSpec) -> ResultSet:
    """The same rows, with the output's `file_keys` as their keys."""
    dataset = _numbered(rows)
    plan = plan_by_file(Stage(Scan(dataset.format)), rows.schema, output)
    return Executor(runner, {INPUT: dataset}, Clock()).execute(plan)[0]


def _numbered(rows: ResultSet) -> Dataset:
    """The rows as a source in which each one's ordinal is its number."""
    firsts = accumulate((partition.limit or 0 for partition in rows.partitions), initial=0)
    partitions = [p._replace(ordinal=first) for p, first in zip(rows.partitions, firsts)]
    return rows._replace(partitions=partitions).dataset()


def output_of(stage: Stage) -> OutputSpec:
    [sink] = stage.sinks
    assert isinstance(sink, WriteRows)
    return sink.output


def write_staged(
    runner: Runner, stage: Stage, dataset: Dataset, staging: StagingDir, on_done: OnDone = None
) -> Staged:
    context = TaskContext(stage, runner.settings, yields_per_split=True)
    return scan(
        runner, context, dataset, lambda work: runner.write(context, work, staging), on_done
    )


def write_stream(
    runner: Runner,
    stage: Stage,
    dataset: Dataset,
    write: Write,
    on_done: OnDone = None,
    in_caller: bool = False,
) -> TaskResult[None]:
    """Run a stage into `write`. That cannot be taken back, so no split's end is guessed."""
    context = TaskContext(stage, runner.settings, yields_per_split=True)

    def attempt(work: Work) -> TaskResult[None]:
        with part_writers(output_of(stage), [write], runner.settings) as append:
            work = work._replace(consumes_in_caller=in_caller)
            return _append_in_order(runner, context, work, append)

    return scan(runner, context, dataset, attempt, on_done, may_guess=False)


def stage_in_order(runner: Runner, context: TaskContext, work: Work, staging: StagingDir) -> Staged:
    """`Runner.write`, by this process."""
    spec, settings = output_of(context.stage), runner.settings
    names = spec.layout.fixed_names()
    if spec.file_keys:
        sequence = FileSequence(spec, staging, settings)
        with sequence.writing(names) as append:
            result = _append_in_order(runner, context, work, append)
        return Staged(sequence.files(), result)
    pending = PendingWrites(2 * settings.budget.block * settings.workers)  # a chunk may grow
    work = work._replace(after_turn=pending.make)
    with staged_files(staging, names) as files:
        # A remote file is a stream, so its writes cannot wait.
        writes = [file.write if staging.is_remote else partial(pending.add, file) for file in files]
        with part_writers(spec, writes, settings) as append:
            result = _append_in_order(runner, context, work, append)
        pending.make()
    return Staged([OutputFile(file.name, file.name, file.size) for file in files], result)


def _append_in_order(
    runner: Runner, context: TaskContext, work: Work, append: Append
) -> TaskResult[None]:
    def take(chunks: Chunks) -> None:
        for name, chunk in loaded(chunks):
            append(name, chunk.data)

    return run_ordered(runner, context, work, take)
