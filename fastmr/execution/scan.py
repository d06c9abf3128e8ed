"""Runs a stage over a dataset: in any order, or in input order up to a limit."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from fastmr.core.settings import KIB, LEAST_SPLIT, MIB, Settings
from fastmr.execution.bad_records import BAD_RECORDS, Misaligned, folded, raise_failure
from fastmr.execution.runner import OnDone, Runner, Work
from fastmr.execution.stage_task import run_stage
from fastmr.execution.task import TaskContext, TaskResult, combined
from fastmr.execution.waiting_chunks import Chunks
from fastmr.expr.node import walk
from fastmr.formats.base import Dataset, OutputRate, Split, SplitPolicy
from fastmr.plan.stages import Scan, Stage

T = TypeVar("T")

LEAST_TASK = 2 * MIB  # of input, for a native task to pay for its thread and its pipeline
NODE_FOOTPRINT = 40 * KIB  # of a task's memory: a node's vectors, and those of its branches


def scan(
    runner: Runner,
    context: TaskContext,
    dataset: Dataset,
    attempt: Callable[[Work], T],
    on_done: OnDone = None,
    may_guess: bool = True,
) -> T:
    """Call `attempt` with the dataset's splits, and again with exact ones if a guess was wrong."""
    stage, size = context.stage, dataset.size
    most = _most_tasks(stage, dataset, runner.settings)
    rate = OutputRate() if context.yields_per_split else None
    policy = SplitPolicy(
        min(runner.parallelism, most),
        stage.calls_python and not stage.is_translated,
        rate,
        may_guess,
        stage.input_nodes(),
        stage.is_translated,
    )
    work = partial(Work, size=size, most_tasks=most, on_done=on_done, output_rate=rate)
    with suppress(Misaligned):
        return attempt(work(dataset.splits(policy)))
    return attempt(work(dataset.splits(policy._replace(may_guess=False))))


def _most_tasks(stage: Stage, dataset: Dataset, settings: Settings) -> int:
    """The tasks that the input has work for, and whose pipelines fit in memory."""
    least = settings.split_size or (LEAST_SPLIT if stage.calls_python else LEAST_TASK)
    useful = None if dataset.size is None else dataset.size // least + 1
    if dataset.size is None and stage.limit is not None:
        useful = 1  # another would wait on a pipe for input that nobody needs
    footprint = NODE_FOOTPRINT * (1 + sum(1 for _ in walk(stage.input_nodes())))
    return min(filter(None, [useful, dataset.most_tasks, settings.memory // footprint + 1]))


def run_unordered(runner: Runner, context: TaskContext, work: Work) -> TaskResult[None]:
    work = work._replace(is_translated=context.stage.is_translated)
    results = runner.run(partial(run_stage, context), work, calls_python=context.stage.calls_python)
    return _checked(combined(results), runner, context.stage)


def run_ordered(
    runner: Runner, context: TaskContext, work: Work, take: Callable[[Chunks], None] | None = None
) -> TaskResult[None]:
    """Give `take` an output's chunks in input order, and stop at the stage's limit.

    Workers read ahead, each as if no row came before its split. The split in which the limit
    then turns out to lie is read again, so that nothing after the last row counts.
    """
    consumer = _InOrder(context.stage.limit, take, work.output_rate or OutputRate())

    def run(work: Work, remaining: int | None) -> None:
        task = partial(run_stage, context._replace(stage=context.stage._replace(limit=remaining)))
        work = work._replace(
            may_end_early=remaining is not None, is_translated=context.stage.is_translated
        )
        runner.run_in_order(task, work, consumer.add, calls_python=context.stage.calls_python)

    if context.stage.limit != 0:
        run(work, context.stage.limit)
    if split := consumer.split_to_reread:
        once_more = Work.of([split], split.size)._replace(
            consumes_in_caller=work.consumes_in_caller
        )
        run(once_more, consumer.remaining)
    return _checked(consumer.total, runner, context.stage)


class _InOrder:
    """Adds up a stage's results in input order."""

    def __init__(
        self, limit: int | None, take: Callable[[Chunks], None] | None, rate: OutputRate
    ) -> None:
        self.total, self.remaining, self._take, self._rate = TaskResult(None), limit, take, rate
        self.split_to_reread: Split | None = None  # with the limit that remains
        self._needed_lines = 0  # the entries of `total.lines` up to the last bad record's

    def add(self, split: Split, result: TaskResult[Chunks]) -> bool:
        """Return whether more are wanted."""
        is_full = self.remaining is not None and result.rows >= self.remaining
        is_last = is_full or bool(result.bad_record or result.deferred_error)
        if is_last and self.remaining is not None and self.total.rows and not self.split_to_reread:
            self.split_to_reread = split
            return False
        if result.deferred_error:
            raise result.deferred_error
        if self._take and not result.bad_record:
            self._take(result.value)
        self.remaining = self.remaining and self.remaining - result.rows
        self._rate.add(result.counts["bytes_read"], sum(chunk.size for _, chunk in result.value))
        self._absorb(result)
        return not is_last

    def _absorb(self, result: TaskResult[Chunks]) -> None:
        """The lines of splits with no bad record are folded, as a stream may have no end."""
        lines = self.total.lines
        lines[self._needed_lines :] = folded(lines[self._needed_lines :])
        is_first = result.first_skipped and not self.total.first_skipped
        self.total.absorb(result)
        if is_first or (result.first_skipped and BAD_RECORDS in result.outputs):
            self._needed_lines = len(lines)


def _checked(total: TaskResult[None], runner: Runner, stage: Stage) -> TaskResult[None]:
    """A stage's total. Raise for its bad record, or for a field that no record of a scan had."""
    if total.bad_record:
        for writer in total.outputs.values():
            runner.release(runner.exchange([writer]))
    raise_failure(total)
    has_records = total.counts["records_read"] > total.counts["records_skipped"]
    if isinstance(stage.input, Scan) and has_records and total.rows != stage.limit:
        stage.input.format.check_fields(stage.input_nodes(), total.fields_seen)
    return total
