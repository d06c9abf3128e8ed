"""One run of a job, from its options to its committed output."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fastmr.core.settings import Settings
from fastmr.errors import JobError, Misfit, ResultError
from fastmr.execution.bad_records import warn_of_skipped
from fastmr.execution.counters import Clock, Counters, counters_of
from fastmr.execution.destination import Destination, check_bad_records, check_output
from fastmr.execution.direct_write import DirectWriter
from fastmr.execution.executor import Executor
from fastmr.execution.joins import Joins
from fastmr.execution.opening import open_and_plan
from fastmr.execution.progress import tracking
from fastmr.execution.result_set import ResultSet
from fastmr.execution.runner import OnDone, Runner, Staged
from fastmr.execution.task import TaskResult
from fastmr.formats.base import Dataset
from fastmr.formats.by_name import format_by_name
from fastmr.formats.join import inputs_of
from fastmr.formats.schema import PLAIN, named_format
from fastmr.options import RunOptions
from fastmr.output.formats import OutputSpec
from fastmr.output.schema import ResultSchema
from fastmr.plan.job_spec import JobSpec, Translation
from fastmr.plan.stages import INPUT, PairClasses, Plan, StoredResult
from fastmr.runners.choose import running
from fastmr.runners.cluster import Cluster
from fastmr.runners.processes import LocalRunner
from fastmr.storage.changes import watching
from fastmr.storage.sources import ByteSource
from fastmr.storage.stream_target import StreamTarget

log = logging.getLogger("fastmr")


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
    """Run a job, and return its rows and its counters.

    The boldest translation of its Python functions is tried first, and each `Misfit` starts it
    again with the next. An input that can be read only once gets the safe one at once.
    """
    settings, clock = Settings.of(options), Clock()
    inputs = inputs_of(sources)
    out = check_output(output, inputs, options)
    bad = check_bad_records(out, inputs, options) if settings.on_error == "keep" else None
    for source in inputs if _is_live(job, out) else ():
        source.make_live()
    with ExitStack() as stack:
        for destination in filter(None, (out, bad)):
            stack.enter_context(destination.target)
        attempt = partial(_attempt, job, sources, out, bad, options, settings, clock)
        if not options.get("translate", True):
            return attempt(Translation.NONE)
        guesses = [Translation.OF_FLOATS, Translation.OF_INTEGERS] if job.map else []
        can_restart = all(source.can_restart for source in inputs)
        for translation in [Translation.SPECULATIVE, *guesses] if can_restart else []:
            with suppress(Misfit):
                return attempt(translation)
        return attempt(Translation.SAFE)


def _attempt(
    job: JobSpec,
    sources: list[ByteSource],
    out: Destination | None,
    bad: Destination | None,
    options: RunOptions,
    settings: Settings,
    clock: Clock,
    translation: Translation,
) -> tuple[ResultSet | UnstoredResult, Counters]:
    """Plan, execute and commit under one translation. A `Misfit` comes before any writing."""
    cluster = partial(Cluster.of, options, inputs_of(sources))
    with running(settings, cluster(out and out.target)) as runner:
        dataset, plan = open_and_plan(
            _with_table_format(job, sources, out), sources, runner.settings, translation
        )
        progress = tracking(options.get("progress", False), dataset.stored_size)
        again = partial(_compute, plan, dataset, (job, sources), settings, cluster())
        with watching(inputs_of(sources)), progress as on_done, Joins(runner, clock) as joins:
            run = _Run(joins, runner, clock, out, again)
            rows, total, staged = run.execute(plan, dataset, on_done)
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
    for side in joins.totals:
        total.counts.update(side.counts)  # `+` would drop a user's count of zero or less
    counters = counters_of(total.counts, rows.row_count, clock)
    log.debug("finished: %s", counters)
    return rows, counters


def write_result(rows: ResultSet, output: object, options: RunOptions) -> None:
    """Write a finished result. This machine does it, wherever the rows were computed."""
    out = check_output(output, [], options)
    if out is None:
        raise JobError("write() takes a path, a URL or an open file")
    with out.target, running(rows.settings, None) as runner:
        out.commit(out.write_stored(rows, runner))


def _is_live(job: JobSpec, out: Destination | None) -> bool:
    """Whether a reader or a limit waits for the first rows, and they can come before the last."""
    is_awaited = job.limit is not None or bool(out and isinstance(out.target, StreamTarget))
    return is_awaited and not (job.shuffles or job.orders)


def _with_table_format(job: JobSpec, sources: list[ByteSource], out: Destination | None) -> JobSpec:
    """The job, with the CSV format if it copies CSV records to a table, which needs their cells."""
    takes_records = not (job.format or job.map or job.shuffles or job.selected)
    is_to_table = out is not None and out.kind.format not in PLAIN
    if takes_records and is_to_table and set(map(named_format, sources)) == {"csv"}:
        return replace(job, format=format_by_name(sources, reads_fields=True))
    return job


def _compute(
    plan: Plan, dataset: Dataset, owners: object, settings: Settings, cluster: Cluster | None
) -> ResultSet:
    """The rows of a run that stored none. `owners` keep the spill files of its inputs open."""
    with (
        running(settings._replace(on_error="skip"), cluster) as runner,
        Joins(runner, Clock()) as joins,
    ):
        plan, dataset, _ = joins.prepare(plan, dataset, None)
        return Executor(runner, {INPUT: dataset}, Clock()).execute(plan)[0]


class _Run(NamedTuple):
    """Executes a plan: into a stored result, or directly into its output."""

    joins: Joins
    runner: Runner
    clock: Clock
    out: Destination | None
    again: Callable[[], ResultSet]  # computes rows that were not stored

    def execute(self, plan: Plan, dataset: Dataset, on_done: OnDone) -> _Outcome:
        plan, dataset, on_done = self.joins.prepare(plan, dataset, on_done)
        out, runner = self.out, self.runner
        if out and plan.direct:
            writer = DirectWriter(
                plan.stages[0], plan.direct, dataset, out, runner, self.clock, on_done
            )
            if staged := writer.write(is_local=isinstance(runner, LocalRunner)):
                return _Outcome(self._unstored(plan, staged.result), staged.result, staged)
        if out and isinstance(plan.then, StoredResult):
            OutputSpec.of(plan.then.schema, out.kind)  # which refuses its columns before any work
        executor = Executor(runner, {INPUT: dataset}, self.clock, on_done)
        try:
            return _Outcome(executor.execute(plan)[0], executor.total)
        except ResultError:
            if plan.is_speculative:  # a sum may have overflowed, as Python's would not
                raise Misfit from None
            raise

    def _unstored(self, plan: Plan, total: TaskResult[None]) -> UnstoredResult:
        """The result of a direct write. The rest of the plan is made only for its schema."""
        then = plan.then
        while not isinstance(then, StoredResult):
            then = then(PairClasses(*total.classes)).then
        return UnstoredResult(then.schema, total.rows - total.counts["verbatim_rows"], self.again)
