"""Runs what must come before a scan that has joins or lookups in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from fastmr.core.settings import Budget
from fastmr.errors import JobError
from fastmr.exchange.shuffle import Partition, ShuffleIndex
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import SortedRows
from fastmr.execution.counters import Clock
from fastmr.execution.executor import Executor
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.runner import OnDone, Runner, Work
from fastmr.execution.task import Shared, TaskResult
from fastmr.expr.node import Node
from fastmr.formats.base import Dataset
from fastmr.formats.joined_rows import JoinedRowsFormat
from fastmr.functions._join_table import MOST_ROWS, FillTable, JoinTable, table_size
from fastmr.functions.join import BuildSide
from fastmr.output.schema import ResultSchema
from fastmr.plan import joins
from fastmr.plan.stages import INPUT, Plan, Scan, Stage, StoredResult

BUILD = "build"  # the name of that side's dataset


class Joins:
    """The tables and the joined rows of one run. They last until the block ends."""

    def __init__(self, runner: Runner, clock: Clock) -> None:
        self._runner, self._clock, self._stack = runner, clock, ExitStack()
        self.totals: list[TaskResult[None]] = []  # one for each input, as each has its own lines

    def __enter__(self) -> Joins:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def prepare(
        self, plan: Plan, dataset: Dataset, on_done: OnDone
    ) -> tuple[Plan, Dataset, OnDone]:
        """Read the plan's build sides, and return what is left to run.

        That is the arguments, if every side fits in a table. Otherwise the input has been scanned
        and joined, and the plan goes on from the joined rows.
        """
        scan, *later = plan.stages
        scan, rows = self._prepare_scan(scan, dataset, on_done)
        for probe in joins.probes_in([node for stage in later for node in stage.input_nodes()]):
            side = probe.params[0]
            if side.table is None:  # one of groups has no scan to cut
                self._build(side, self._read_build_side(side, {}, None))
        return plan._replace(stages=(scan, *later)), rows, on_done if rows is dataset else None

    def _prepare_scan(
        self, scan: Stage, dataset: Dataset, on_done: OnDone
    ) -> tuple[Stage, Dataset]:
        copies = 2 + 2 * self._runner.parallelism if scan.calls_python else 1  # pickled, and loaded
        for probe in joins.probes_in(scan.input_nodes()):
            side, datasets = probe.params[0], {INPUT: dataset}
            executor = self._read_build_side(side, datasets, on_done)
            if not side.kind.keeps_build and self._reserve(executor.peek(joins.SIDES), copies):
                self._build(side, executor)
            else:
                (scan, dataset), on_done = self._partition(scan, probe, executor), None
        return scan, dataset

    def _read_build_side(
        self, side: BuildSide, datasets: dict[str, Dataset], on_done: OnDone
    ) -> Executor:
        """An executor that holds the build side's rows, and could go on to the probe side's."""
        stage = joins.build_stage(side, self._runner.settings)
        stage, datasets[BUILD] = self._prepare_scan(stage, side.dataset, None)
        executor = Executor(self._runner, datasets, self._clock, on_done)
        total = self._run(executor, stage._replace(input=Scan(datasets[BUILD].format, BUILD)))
        if side.kind.is_expression:
            for name in ("records_read", "rows_out"):
                del total.counts[name]
        side.has_offsets = [
            self._has_offsets(executor.close(name)) for name in joins.offset_counts(side)
        ]
        return executor

    def _run(self, executor: Executor, stage: Stage) -> TaskResult[None]:
        executor.total = TaskResult(None)
        self.totals.append(executor.total)
        executor.run(stage)
        return executor.total

    def _has_offsets(self, counts: ShuffleIndex) -> bool:
        self._runner.release(counts)
        if counts.bucket_rows[joins.WITH_OFFSET] and counts.bucket_rows[joins.WITHOUT_OFFSET]:
            raise JobError(
                "the right side's times must all have an offset, or all have none: "
                "give them one with .time(zone=), or drop theirs with .in_zone(None)"
            )
        return bool(counts.bucket_rows[joins.WITH_OFFSET])

    def _reserve(self, rows: ShuffleIndex, copies: int) -> bool:
        """Whether the budget has room for their table, and for its copies in other processes."""
        count, pool = int(rows.bucket_rows.sum()), self._runner.stores[0].pool
        size = table_size(count, rows.size, len(rows.bucket_rows)) * copies
        if size <= self._runner.settings.budget.block:
            return True
        if count > MOST_ROWS or not pool.take(size):
            return False
        self._stack.callback(pool.give_back, size)
        return True

    def _build(self, side: BuildSide, executor: Executor) -> None:
        rows, settings = executor.close(joins.SIDES), self._runner.settings
        partitions = rows.by_bucket(settings.budget.range)
        table = JoinTable(int(rows.bucket_rows.sum()), rows.size, len(partitions), settings.seed)
        with self._clock.timing("reduce"):
            self._runner.threads.run(partial(_fill, table, settings.budget), Work.of(partitions))
        self._runner.release(rows)
        side.kind.check(table.has_repeats)
        side.table = table
        self._stack.callback(setattr, side, "table", None)

    def _partition(self, scan: Stage, probe: Node, executor: Executor) -> tuple[Stage, Dataset]:
        """Join through the shuffle. Return the rest of the scan, and the rows that it reads."""
        cut, settings = joins.cut(scan, probe, self._runner.settings), self._runner.settings
        counts = self._run(executor, cut.first_half).counts
        del counts["rows_out"]  # the rest of the scan counts those
        verbatim_rows = counts.pop("verbatim_rows", 0)
        [rows] = executor.execute(Plan((cut.merge,), StoredResult(joins.JOINED, ResultSchema({}))))
        for partition in rows.partitions[:1]:
            self._stack.callback(self._runner.release, partition.source)
        format = JoinedRowsFormat({}, None, (), cut.nodes, verbatim_rows)
        rest = scan._replace(input=Scan(format), conditions=cut.conditions)
        return rest, format.open(rows.partitions, (), settings)


def _fill(
    table: JoinTable, budget: Budget, partitions: Iterable[Partition], store: Store, _: Shared
) -> Iterator[TaskResult[None]]:
    """The task that adds partitions of the build side to their table."""
    rows = SortedRows()
    pipeline = Pipeline(rows.reader)
    key, value = joins.SIDE_ROW[0], joins.SIDE_ROW[-1]
    pipeline.add(fill := FillTable(pipeline.column(key), pipeline.column(value), table))
    pipeline.connect()
    for partition in partitions:
        fill.begin(partition.size)
        rows.push_in_order(partition, budget, store)
    yield TaskResult(None)
