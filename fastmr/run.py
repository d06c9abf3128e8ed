"""One run of a job, from its options to its committed output."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import NamedTuple

from fastmr.core.settings import MIB, Settings
from fastmr.errors import JobError
from fastmr.execution.bad_records import warn_of_skipped
from fastmr.execution.counters import Clock, Counters, counters_of
from fastmr.execution.destination import Destination, check_bad_records, check_output
from fastmr.execution.executor import Executor
from fastmr.execution.joins import Joins
from fastmr.execution.opening import open_and_plan
from fastmr.execution.progress import tracking
from fastmr.execution.result_set import ResultSet, has_times
from fastmr.execution.runner import OnDone, Runner, Staged
from fastmr.execution.task import TaskResult
from fastmr.expr.node import Node, walk
from fastmr.formats.base import Dataset
from fastmr.formats.join import inputs_of
from fastmr.functions.registry import expands
from fastmr.options import RunOptions
from fastmr.output.first_records import FirstRecords
from fastmr.output.formats import OutputKind, OutputSpec
from fastmr.output.schema import ResultSchema
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.planner import plan_by_file
from fastmr.plan.stages import INPUT, DirectWrite, PairClasses, Plan, StoredResult, WriteRows
from fastmr.runners.choose import running
from fastmr.runners.processes import LocalRunner
from fastmr.storage.changes import watching
from fastmr.storage.sources import ByteSource
from fastmr.storage.stream_target import StreamTarget
from fastmr.storage.targets import Target

log = logging.getLogger("fastmr")

SMALL_INPUT = 8 * MIB  # is not worth writing directly, so its result stays in memory
SMALL_MATCH = 512  # bytes
MOST_SIZE_ERROR = 32  # a compressed input may be so many times as large as its estimate


class UnstoredResult(NamedTuple):
    """A result that went straight to its output. To be read, it must be computed again."""

    schema: ResultSchema
    row_count: int
    compute: Callable[[], ResultSet]


class _Outcome(NamedTuple):
    rows: ResultSet | UnstoredResult
    total: TaskResult[None]  # of all its tasks
    staged: Staged | None = None  # if the output has been written


def run_job(
    job: JobSpec, sources: list[ByteSource], output: object, options: RunOptions
) -> tuple[ResultSet | UnstoredResult, Counters]:
    """Run a job, and return its rows and its counters."""
    settings, clock = Settings.of(options), Clock()
    inputs = inputs_of(sources)
    out = check_output(output, inputs, options)
    bad = check_bad_records(out, inputs, options) if settings.on_error == "keep" else None
    for source in inputs if _is_live(job, out) else ():
        source.make_live()
    with ExitStack() as stack:
        for destination in filter(None, (out, bad)):
            stack.enter_context(destination.target)
        runner = stack.enter_context(running(settings, options.get("client")))
        dataset, plan = open_and_plan(job, sources, runner.settings)
        progress = tracking(options.get("progress", False), dataset.stored_size)
        with watching(inputs), progress as on_done, Joins(runner, clock) as joins:
            again = partial(
                _compute, plan, dataset, (job, sources), settings, options.get("client")
            )
            run = _Run(*joins.prepare(plan, dataset, on_done), runner, clock, joins.largest_match)
            rows, total, staged = run.execute(out, again)
        totals = [*joins.totals, total]
        warn_of_skipped(totals, bad.target.name if bad else None)
        with (
            clock.timing("write"),
            bad.listing_bad_records(totals, runner) if bad else nullcontext(),
        ):
            if out and isinstance(rows, ResultSet):
                staged = out.write_stored(rows, runner)
            if out and staged:
                total.counts["bytes_written"] = out.commit(staged)
    for side in totals[:-1]:
        total.counts.update(side.counts)  # `+` would drop a user's count of zero or less
    counters = counters_of(total.counts, rows.row_count, clock)
    log.debug("finished: %s", counters)
    return rows, counters


def write_result(rows: ResultSet, output: object, options: RunOptions) -> None:
    out = check_output(output, [], options)
    if out is None:
        raise JobError("write() takes a path, a URL or an open file")
    with out.target, running(rows.settings, None) as runner:
        out.commit(out.write_stored(rows, runner))


def _is_live(job: JobSpec, out: Destination | None) -> bool:
    """Whether a reader or a limit waits for the first rows, and they can come before the last."""
    is_awaited = job.limit is not None or bool(out and isinstance(out.target, StreamTarget))
    return is_awaited and not (job.shuffles or job.orders)


def _compute(
    plan: Plan, dataset: Dataset, owners: object, settings: Settings, client: object
) -> ResultSet:
    """The rows of a run that stored none. `owners` keep the spill files of its inputs open."""
    with (
        running(settings._replace(on_error="skip"), client) as runner,
        Joins(runner, Clock()) as joins,
    ):
        plan, dataset, _ = joins.prepare(plan, dataset, None)
        return Executor(runner, {INPUT: dataset}, Clock()).execute(plan)[0]


class _Run(NamedTuple):
    """Executes a plan: into a stored result, or directly into its output."""

    plan: Plan
    dataset: Dataset
    on_done: OnDone
    runner: Runner
    clock: Clock
    largest_match: int  # bytes that a join may add to a record

    def execute(self, out: Destination | None, again: Callable[[], ResultSet]) -> _Outcome:
        direct, then = self.plan.direct, self.plan.then
        if not (out and direct and self._is_large() and (staged := self._write(direct, out))):
            if out and isinstance(then, StoredResult):
                OutputSpec.of(then.schema, out.kind)  # which refuses its columns before any work
            executor = self._executor()
            return _Outcome(executor.execute(self.plan)[0], executor.total)
        total = staged.result
        while not isinstance(then, StoredResult):
            then = then(PairClasses(*total.classes)).then
        count = total.rows - total.counts["verbatim_rows"]
        return _Outcome(UnstoredResult(then.schema, count, again), total, staged)

    def _executor(self) -> Executor:
        return Executor(self.runner, {INPUT: self.dataset}, self.clock, self.on_done)

    def _is_large(self) -> bool:
        size = self.dataset.size
        if size is None:
            return True
        most = size if size == self.dataset.stored_size else size * MOST_SIZE_ERROR
        return most > min(SMALL_INPUT, self.runner.settings.memory // 8)

    def _may_swell(self) -> bool:
        """Whether a split's output, which waits in memory, may be far larger than the split."""
        nodes = walk(self.plan.stages[0].input_nodes())
        return self.largest_match > SMALL_MATCH or any(map(expands, nodes))

    def _write(self, direct: DirectWrite, out: Destination) -> Staged | None:
        """Write the output from the scan, unless its rows must be stored first."""
        if not self._can_write(direct, out.kind):
            return None
        if direct.key:
            return self._write_first_records(direct, direct.key, out)
        if out.kind.is_file_by_file:
            return self._sort_and_write(direct, out)
        return self._write_directly(OutputSpec.of(direct.schema, out.kind), direct.checks, out)

    def _can_write(self, direct: DirectWrite, kind: OutputKind) -> bool:
        if self.dataset.size and self._may_swell():
            return False
        if direct.schema.line:  # any other output needs the columns that all the pairs make
            return kind.is_tab_separated and kind.layout.parts == 1 and not kind.layout.columns
        if kind.is_file_by_file:
            # The sort has no limit, and would take a column that a record lacks for a bad record.
            return self.plan.stages[0].limit is None and not direct.schema.record
        # A typed file's schema depends on whether its times turn out to have offsets.
        return not (kind.is_typed and any(map(has_times, direct.schema.columns.values())))

    def _write_directly(
        self, spec: OutputSpec, checks: tuple[Node, ...], out: Destination
    ) -> Staged:
        stage = self.plan.stages[0]._replace(sinks=(WriteRows(spec, checks),))
        with self.clock.timing("map"):
            return out.write(stage, self.dataset, self.runner, self.on_done)

    def _write_first_records(
        self, direct: DirectWrite, key: Node, out: Destination
    ) -> Staged | None:
        """The keys may outgrow memory, so the input and the output must allow a new start."""
        record, size, settings = direct.schema.record, self.dataset.size, self.runner.settings
        is_local_file = isinstance(self.runner, LocalRunner) and isinstance(out.target, Target)
        is_as_read = record and out.kind.format in record.formats and not out.kind.is_folder
        if not (record and is_local_file and is_as_read and size and size <= settings.memory):
            return None
        format = FirstRecords(record, key, settings)
        spec = OutputSpec.of(direct.schema, out.kind)._replace(format=format)
        staged = self._write_directly(spec, direct.checks, out)
        if format.count is None:
            return None
        staged.result.rows = staged.result.counts["groups"] = format.count
        return staged

    def _sort_and_write(self, direct: DirectWrite, out: Destination) -> Staged:
        """Sort the rows by file straight from the scan, and keep none in the input's order."""
        spec, executor = OutputSpec.of(direct.schema, out.kind), self._executor()
        [rows] = executor.execute(plan_by_file(self.plan.stages[0], direct.schema, spec))
        executor.total.rows = rows.row_count
        with self.clock.timing("write"):
            return out.write_by_file(rows, self.runner)._replace(result=executor.total)
