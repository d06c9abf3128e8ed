"""A Streaming job: its mappers are the sources of a native sort, whose ranges feed the reducers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fastmr.execution.counters import Clock, counters_of
from fastmr.execution.executor import Executor
from fastmr.execution.result_set import ResultSet
from fastmr.execution.runner import Call, Runner
from fastmr.execution.task import combined
from fastmr.formats.base import Dataset
from fastmr.hadoop import tasks
from fastmr.hadoop.aggregate import aggregated_lines
from fastmr.hadoop.conf import JobConf
from fastmr.hadoop.counters import BYTES_READ, MAP_OUTPUT, Counts
from fastmr.hadoop.keys import LINE, sort_order
from fastmr.hadoop.lines import InputSplit, input_splits, lines_of
from fastmr.hadoop.plans import keeping_plan, sorting_plan
from fastmr.hadoop.printed import Printed, pilots_and_others, printed_lines
from fastmr.hadoop.properties import Cut
from fastmr.options import RunOptions
from fastmr.plan.stages import INPUT, Plan
from fastmr.result import Result
from fastmr.storage.sources import ByteSource, Lines
from fastmr.storage.targets import OutputFile, StagingDir


class StreamingJob:
    """Gives a job's tasks to a runner. `options` are for the native jobs of `aggregate`."""

    def __init__(self, conf: JobConf, runner: Runner, options: RunOptions) -> None:
        self._conf, self._runner, self._options = conf, runner, options
        self._properties, self._map_cut = conf.properties, conf.properties.cut("map")
        self.counts = Counts()  # of all its tasks

    def run(self, sources: Sequence[ByteSource], staging: StagingDir) -> dict[str, str]:
        """Stage the parts, and return the staged name of each."""
        self._check()
        size = self._properties.split_size
        splits = [split for source in sources for split in input_splits(source, size)]
        self.counts[BYTES_READ] = sum(source.size or 0 for source in sources)
        if self._properties.reducers:
            calls = self._reduce_tasks(self._shuffle(splits), staging)
        else:
            calls = self._map_only_tasks(splits, staging)
        results = self._runner.run_each(calls)
        self.counts.update(combined(results).counts)
        return {result.value.name: result.value.staged for result in results}

    def _check(self) -> None:
        """Show a mistake in the key specs or the commands before any child starts."""
        self._runner.run_each([(partial(tasks.find_programs, self._conf), [])])
        sort_order(LINE, self._properties)

    def _map_only_tasks(
        self, splits: Sequence[InputSplit], staging: StagingDir
    ) -> list[Call[OutputFile]]:
        return [
            (partial(tasks.map_to_part, self._conf, part, split), [])
            for part, split in zip(self._parts(len(splits), staging), splits)
        ]

    def _reduce_tasks(
        self, results: Sequence[ResultSet], staging: StagingDir
    ) -> list[Call[OutputFile]]:
        return [
            (partial(tasks.reduce_to_part, self._conf, part, _described(rows)), rows.partitions)
            for part, rows in zip(self._parts(len(results), staging), results)
        ]

    def _parts(self, count: int, staging: StagingDir) -> list[tasks.Part]:
        """Few parts share out the idle workers as threads, up to as many as one machine has."""
        threads = min(self._runner.parallelism // (count or 1), self._conf.settings.workers) or 1
        return [tasks.Part(staging, number, threads) for number in range(count)]

    def _shuffle(self, splits: Sequence[InputSplit]) -> list[ResultSet]:
        """The sorted rows for each reducer."""
        commands, settings = self._conf.commands, self._conf.settings
        maps = [self._map_output(number, split) for number, split in enumerate(splits)]
        if commands.aggregates:
            return self._sort(Cut(b"\t", 1), lines_of([self._aggregated(maps)], settings))
        if commands.combines:
            return self._sort(self._properties.combiner_cut, *pilots_and_others(maps, settings))
        results = self._sort(self._map_cut, *pilots_and_others(maps, settings))
        self.counts[MAP_OUTPUT] += sum(rows.row_count for rows in results)
        return results

    def _map_output(self, number: int, split: InputSplit) -> Printed:
        start = partial(tasks.map_output, self._conf, number, split)
        return Printed(f"the output of {self._conf.commands.mapper!r}", start, split.size)

    def _sort(self, cut: Cut, *lines: Dataset) -> list[ResultSet]:
        return self._execute(*sorting_plan(cut, self._properties, *lines))

    def _aggregated(self, maps: Sequence[Printed]) -> ByteSource:
        lines = printed_lines(maps, self._conf.settings)
        [rows] = self._execute(keeping_plan(self._map_cut), {INPUT: lines})
        self.counts[MAP_OUTPUT] += rows.row_count
        pairs = Result(rows, counters_of({}, rows.row_count, Clock()))
        reports = aggregated_lines(pairs, lambda job, source: job.run(source, **self._options))
        return Lines("the aggregates", reports, is_decoded=True)

    def _execute(self, plan: Plan, datasets: dict[str, Dataset]) -> list[ResultSet]:
        executor = Executor(self._runner, datasets, Clock())
        results = executor.execute(plan)
        self.counts.update(executor.total.counts)
        return results


def _described(rows: ResultSet) -> ResultSet:
    """All but the rows themselves, which is what can be sent with a task."""
    return rows._replace(partitions=(), stores=())
