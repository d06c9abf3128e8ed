"""Writes a job's output straight from its scan, where its rows need not be stored first."""

from typing import NamedTuple

from fastmr.core.settings import MIB
from fastmr.execution.counters import Clock
from fastmr.execution.destination import Destination
from fastmr.execution.executor import Executor
from fastmr.execution.result_set import has_times
from fastmr.execution.runner import OnDone, Runner, Staged
from fastmr.expr.node import Node
from fastmr.formats.base import Dataset
from fastmr.output.first_records import FirstRecords
from fastmr.output.formats import OutputSpec
from fastmr.plan.planner import plan_by_file
from fastmr.plan.stages import INPUT, DirectWrite, Stage, WriteRows
from fastmr.storage.targets import Target

SMALL_INPUT = 8 * MIB  # is not worth writing directly, so its result stays in memory
MOST_SIZE_ERROR = 32  # a compressed input may be so many times as large as its estimate


class DirectWriter(NamedTuple):
    scan: Stage
    direct: DirectWrite
    dataset: Dataset
    out: Destination
    runner: Runner
    clock: Clock
    on_done: OnDone

    def write(self, is_local: bool) -> Staged | None:
        """None if the rows must be stored first. `is_local` says that tasks run on this machine."""
        if not (self._is_large() and self._can_write()):
            return None
        spec = OutputSpec.of(self.direct.schema, self.out.kind)
        if self.direct.key:
            return self._write_first_records(spec, self.direct.key) if is_local else None
        return self._sort_and_write(spec) if self.out.kind.is_file_by_file else self._write(spec)

    def _is_large(self) -> bool:
        size = self.dataset.size
        if size is None:
            return True
        most = size if size == self.dataset.stored_size else size * MOST_SIZE_ERROR
        return most > min(SMALL_INPUT, self.runner.settings.memory // 8)

    def _can_write(self) -> bool:
        schema, kind = self.direct.schema, self.out.kind
        if schema.line:  # any other output needs the columns that all the pairs make
            return kind.is_tab_separated and kind.layout.parts == 1 and not kind.layout.columns
        if kind.is_file_by_file:
            # The sort has no limit, and would take a column that a record lacks for a bad record.
            return self.scan.limit is None and not schema.record
        # A typed file's schema depends on whether its times turn out to have offsets.
        return not (kind.is_typed and any(map(has_times, schema.columns.values())))

    def _write(self, spec: OutputSpec) -> Staged:
        stage = self.scan._replace(sinks=(WriteRows(spec, self.direct.checks),))
        with self.clock.timing("map"):
            return self.out.write(stage, self.dataset, self.runner, self.on_done)

    def _write_first_records(self, spec: OutputSpec, key: Node) -> Staged | None:
        """The keys may outgrow memory, so the input and the output must allow a new start."""
        record, kind, settings = self.direct.schema.record, self.out.kind, self.runner.settings
        is_file = isinstance(self.out.target, Target) and not kind.is_folder
        fits = self.dataset.size and self.dataset.size <= settings.memory
        if not (record and kind.format in record.formats and is_file and fits):
            return None
        format = FirstRecords(record, key, settings)
        staged = self._write(spec._replace(format=format))
        if format.count is None:
            return None
        staged.result.rows = staged.result.counts["groups"] = format.count
        return staged

    def _sort_and_write(self, spec: OutputSpec) -> Staged:
        """Sort the rows by file straight from the scan, and keep none in the input's order."""
        executor = Executor(self.runner, {INPUT: self.dataset}, self.clock, self.on_done)
        [rows] = executor.execute(plan_by_file(self.scan, self.direct.schema, spec))
        executor.total.rows = rows.row_count
        with self.clock.timing("write"):
            return self.out.write_by_file(rows, self.runner)._replace(result=executor.total)
