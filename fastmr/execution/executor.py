"""Runs a plan's stages in turn, and keeps the exchanges between them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial

from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import IN_MEMORY
from fastmr.execution.counters import Clock
from fastmr.execution.result_set import ResultSet, first_rows
from fastmr.execution.runner import OnDone, Runner, Work
from fastmr.execution.sampling import sample_splitters
from fastmr.execution.scan import run_ordered, run_unordered, scan
from fastmr.execution.task import TaskContext, TaskResult
from fastmr.formats.base import ORDINALS_PER_SPLIT, Dataset
from fastmr.plan.stages import (
    INPUT,
    OrderedExchange,
    PairClasses,
    Plan,
    PythonReduce,
    RandomExchange,
    RangeExchange,
    RunExchange,
    Scan,
    Sink,
    Stage,
    StoredResult,
    WriteRows,
)

VALUE_WEIGHT = 32  # bytes of plain rows that are as much work as one value in a run
RANGES_PER_WORKER = 4  # that share out a Python reducer's work evenly


class Executor:
    def __init__(
        self, runner: Runner, datasets: Mapping[str, Dataset], clock: Clock, on_done: OnDone = None
    ) -> None:
        self._runner, self._datasets, self._on_done = runner, datasets, on_done
        self._budget = runner.settings.budget
        self._sinks: dict[str, Sink] = {}  # that fill each exchange
        self._writers: defaultdict[str, list[ShuffleWriter]] = defaultdict(list)
        self._splitters: dict[str, Sequence[bytes]] = {}
        self._runs_weight = 0  # of the values in runs, until their reducer has had them
        self.total = TaskResult(None)  # of all the stages: their counts, lines and bad records
        self._clock = clock

    def execute(self, plan: Plan) -> list[ResultSet]:
        """Run a whole plan. It gives one result, and another for each of its exchange's `cuts`."""
        classes = PairClasses(set(), set())
        for stage in plan.stages:
            result = self.run(stage)
            classes = PairClasses(*result.classes) if stage.calls_python else classes
        if isinstance(plan.then, StoredResult):
            return self._results(plan.then)
        return self.execute(plan.then(classes))

    def run(self, stage: Stage) -> TaskResult[None]:
        with self._clock.timing("map" if isinstance(stage.input, Scan) else "reduce"):
            result = self._run(stage)
        self._collect_outputs(stage, result)
        return result

    def peek(self, exchange: str) -> ShuffleIndex:
        """What an exchange holds so far. More stages may still fill it."""
        return self._runner.exchange([copy(writer) for writer in self._writers[exchange]])

    def _run(self, stage: Stage) -> TaskResult[None]:
        runner, context = self._runner, TaskContext(stage, self._runner.settings)
        if isinstance(stage.input, Scan):
            dataset, is_ordered = self._datasets[stage.input.dataset], stage.limit is not None
            context = TaskContext(
                stage, runner.settings, dataset.size, self._splitters_for(context), is_ordered
            )
            attempt = partial(run_ordered if is_ordered else run_unordered, runner, context)
            on_done = self._on_done if stage.input.dataset == INPUT else None
            return scan(runner, context, dataset, attempt, on_done)
        index = self.close(stage.input.exchange)
        context = context._replace(splitters=self._splitters_for(context, index))
        sink = self._sinks[stage.input.exchange]
        # It runs even on no rows, so that a job with no key gives its one group.
        partitions = self._partitions(index, sink) or [index.partition(0, len(index.bucket_rows))]
        numbered = [
            p._replace(ordinal=number * ORDINALS_PER_SPLIT) for number, p in enumerate(partitions)
        ]
        work = Work.over(numbered, not isinstance(sink, OrderedExchange))
        if isinstance(stage.input, PythonReduce):
            work, self._runs_weight = work._replace(size=max(index.size, self._runs_weight)), 0
        result = run_unordered(runner, context, work)
        runner.release(index)
        return result

    def _collect_outputs(self, stage: Stage, result: TaskResult[None]) -> None:
        for sink in stage.sinks:
            assert not isinstance(sink, WriteRows)
            self._sinks[sink.name] = sink
            if isinstance(sink, RunExchange):
                self._runs_weight = result.rows * VALUE_WEIGHT
            if writer := result.outputs.pop(sink.name, None):
                self._writers[sink.name].append(writer)
        if not isinstance(stage.input, Scan):
            del result.counts["rows_out"]  # which counts a scan's records
        self.total.absorb(result)

    def close(self, exchange: str) -> ShuffleIndex:
        """Take an exchange's rows. One that a limit of 0 left alone is empty."""
        writers = self._writers.pop(exchange, [ShuffleWriter(self._runner.stores[0], 1)])
        index = self._runner.exchange(writers)
        spilled = [segment.size for segment in index.segments if segment.file > IN_MEMORY]
        self.total.counts.update(
            bytes_shuffled=index.size, spills=len(spilled), bytes_spilled=sum(spilled)
        )
        return index

    def _partitions(self, index: ShuffleIndex, sink: Sink) -> list[Partition]:
        """An exchange's splits: by bucket where equal or near keys must meet, else by segment."""
        if isinstance(sink, OrderedExchange | RandomExchange | RunExchange):
            return index.by_segment(self._budget.range)
        return index.by_bucket(int(self._budget.range * self._range_scale(index)), self._cuts(sink))

    def _range_scale(self, index: ShuffleIndex) -> float:
        """The factor by which ranges shrink, where few bytes of runs are work for every worker."""
        weight = min(
            self._runs_weight, RANGES_PER_WORKER * self._runner.parallelism * self._budget.range
        )
        return index.size / weight if 0 < index.size < weight else 1

    def _cuts(self, sink: Sink) -> list[int]:
        """The buckets at which a new result starts."""
        if not isinstance(sink, RangeExchange):
            return []
        return [bisect_right(self._splitters[sink.name], cut) for cut in sink.cuts]

    def _splitters_for(
        self, context: TaskContext, index: ShuffleIndex | None = None
    ) -> Sequence[bytes]:
        """The splitters of a stage's range exchange, which the first to fill it must sample for."""
        sink = context.stage.sinks[0]
        if not isinstance(sink, RangeExchange):
            return ()
        if sink.name not in self._splitters:
            assert index is not None, "only an exchange can be sampled"
            sink = sink._replace(share=sink.share * self._range_scale(index))
            self._splitters[sink.name] = sample_splitters(self._runner, context, sink, index)
        return self._splitters[sink.name]

    def _results(self, result: StoredResult) -> list[ResultSet]:
        index, sink = self.close(result.exchange), self._sinks[result.exchange]
        partitions, cuts = self._partitions(index, sink), self._cuts(sink)
        groups: list[list[Partition]] = [[] for _ in range(len(cuts) + 1)]
        for partition in partitions:
            groups[bisect_right(cuts, partition.low)].append(partition)
        block_width = len(sink.columns) if isinstance(sink, OrderedExchange) else None
        return [self._result_set(result, group, block_width) for group in groups]

    def _result_set(
        self, result: StoredResult, partitions: list[Partition], block_width: int | None
    ) -> ResultSet:
        kept, runner = first_rows(partitions, result.limit), self._runner
        rows = sum(partition.limit or 0 for partition in kept) - self.total.counts["verbatim_rows"]
        return ResultSet(result.schema, kept, block_width, rows, runner.settings, runner.stores)
