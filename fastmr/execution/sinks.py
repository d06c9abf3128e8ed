"""The ends of pipelines: one kind for each sink that a stage can have."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from fastmr._shuffle import RandomBucket, Shuffle
from fastmr.aggregates._drop_repeats import DropRepeats
from fastmr.aggregates._hash_aggregate import HashAggregate
from fastmr.aggregates._seen_keys import SeenKeys
from fastmr.aggregates.first_last import takes_first_rows
from fastmr.aggregates.registry import make_state
from fastmr.core._allocator import free_spares
from fastmr.core._batch import Column
from fastmr.core.settings import MIB, Settings
from fastmr.core.types import BYTES, INTEGER
from fastmr.exchange._ranges import RangeOf
from fastmr.exchange._runs import MakeRuns
from fastmr.exchange.shuffle import ShuffleWriter
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import block_writer
from fastmr.execution._limit import Meter, PruneByKey
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.task import Shared, TaskContext, TaskResult
from fastmr.execution.waiting_chunks import Backlog, Chunks
from fastmr.expr.node import Node
from fastmr.output.encoder import PartEncoder, RunEncoder
from fastmr.plan.stages import (
    BucketExchange,
    HashExchange,
    Merge,
    OrderedExchange,
    RandomExchange,
    RangeExchange,
    RunExchange,
    WriteRows,
)

INPUT_PER_TABLE_BYTE = 2  # of a worker's share, which repay a table beyond LEAST_TABLE
LEAST_TABLE = 16 * MIB
INPUT_PER_SEEN_BYTE = 16  # the index of seen keys has about 9 bytes for each long key
RETAINED_PER_SEEN_BYTE = 8  # and points only into segments that stay in memory
STREAM_SEEN_BYTES = 64 * MIB  # for an input of unknown size
HEAP_ENTRY_BYTES = 16
REPEATS_SHARE = 7 / 8  # of a table's budget, for the keys whose repeats are dropped before it


class TaskSink(ABC):
    """Several pipelines may end in it, in turn."""

    @abstractmethod
    def attach(self, pipeline: Pipeline) -> None: ...

    def begin(self, ordinal: int) -> None:  # noqa: B027
        """A split starts."""

    def end_split(self, result: TaskResult[Chunks]) -> None:  # noqa: B027
        """Hand over what must leave with each split."""

    def end_task(self, result: TaskResult[Chunks]) -> None:  # noqa: B027
        """Hand over the rest."""


class HashSink(TaskSink):
    """Aggregates rows in a table, whose partial states go to the buckets of their keys."""

    def __init__(
        self, spec: HashExchange, context: TaskContext, store: Store, shared: Shared
    ) -> None:
        self._spec, self._context, self._shared = spec, context, shared
        self._writer = ShuffleWriter(store, context.settings.budget.buckets)
        self._table: HashAggregate | None = None
        # The budget is shared with the stage's other tables.
        self._table_count = len(context.stage.sinks) + isinstance(context.stage.input, Merge)

    def attach(self, pipeline: Pipeline) -> None:
        spec, settings = self._spec, self._context.settings
        if self._table is not None:
            self._table.flush()
        room = settings.budget.table // self._table_count
        if takes_first_rows(spec.aggregates) and (seen := self._seen_keys()):
            key, taken = pipeline.column(spec.key), int(room * REPEATS_SHARE)
            pipeline.add(DropRepeats(key, seen, taken, settings.seed_at(0)))
            room -= taken
        updated = {
            number: make_state(spec.aggregates[number]._replace(inputs=inputs), pipeline.column)
            for number, inputs in spec.updates.items()
        }
        self._table = HashAggregate(
            pipeline.column(spec.key),
            None,
            [updated.get(n) or make_state(a, None) for n, a in enumerate(spec.aggregates)],
            list(updated.values()),
            self._writer.shuffler(settings.budget.segment // self._table_count),
            min(room, self._useful_table_size()),
            settings.seed_at(0),
            None if spec.aggregates else self._seen_keys(),
        )
        self._table.has_one_key = spec.key.op == "constant"
        pipeline.add(self._table)

    def _useful_table_size(self) -> int:
        """The many workers of a modest input would spend longer on new pages than they save."""
        settings, size = self._context.settings, self._context.input_size
        if size is None:
            return settings.budget.table
        return max(size // settings.workers // INPUT_PER_TABLE_BYTE, LEAST_TABLE)

    def _seen_keys(self) -> SeenKeys | None:
        """If a key's later rows change nothing, one that any task has sent need not go again."""
        if self._shared is None:
            return None
        settings, size, name = self._context.settings, self._context.input_size, self._spec.name
        room = settings.budget.retained * settings.workers // RETAINED_PER_SEEN_BYTE
        wanted = STREAM_SEEN_BYTES if size is None else size // INPUT_PER_SEEN_BYTE
        size = min(room, wanted) // self._table_count
        seen: SeenKeys = self._shared.get(name) or self._shared.setdefault(name, SeenKeys(size))
        return seen

    def end_task(self, result: TaskResult[Chunks]) -> None:
        if self._table is not None:
            self._table.flush()
        result.outputs[self._spec.name] = self._writer.take()


class RowSink(TaskSink):
    """Sends each row to the bucket that a subclass chooses."""

    def __init__(self, name: str, buckets: int, settings: Settings, store: Store) -> None:
        self._name, self._settings, self._writer = name, settings, ShuffleWriter(store, buckets)
        self._shuffler = self._writer.shuffler(settings.budget.segment)

    def _send(self, pipeline: Pipeline, key: Node, value: Node, bucket: Column) -> None:
        pipeline.add(Shuffle(pipeline.column(key), pipeline.column(value), bucket, self._shuffler))

    def _prune(self, pipeline: Pipeline, key: Node, limit: int | None) -> None:
        """Drop rows early that a limit would cut later, if the heap is a small one."""
        if limit is not None and HEAP_ENTRY_BYTES * limit <= self._settings.budget.block:
            pipeline.add(PruneByKey(pipeline.column(key), limit))

    def end_task(self, result: TaskResult[Chunks]) -> None:
        self._shuffler.flush()
        result.outputs[self._name] = self._writer.take()


class RandomSink(RowSink):
    def __init__(self, spec: RandomExchange, context: TaskContext, store: Store, _: Shared) -> None:
        super().__init__(spec.name, context.settings.budget.buckets, context.settings, store)
        self._spec = spec

    def attach(self, pipeline: Pipeline) -> None:
        _, key, value, limit = self._spec
        self._prune(pipeline, key, limit)
        budget = self._settings.budget
        pipeline.add(bucket := RandomBucket(INTEGER, budget.buckets, budget.sampled_buckets))
        self._send(pipeline, key, value, bucket.outputs[0])


class RunSink(RandomSink):
    def __init__(self, spec: RunExchange, context: TaskContext, store: Store, _: Shared) -> None:
        super().__init__(RandomExchange(spec.name, *spec.rows), context, store, None)
        self._inputs = spec.key, spec.label, spec.value

    def attach(self, pipeline: Pipeline) -> None:
        key, label, value = pipeline.columns(self._inputs)
        room, seed = self._settings.budget.table, self._settings.seed_at(0)
        self._runs = MakeRuns(key, label, value, BYTES, room, seed)
        pipeline.add(self._runs)
        super().attach(runs := Pipeline(self._runs))
        runs.connect()

    def begin(self, ordinal: int) -> None:
        self._runs.begin(ordinal)

    def end_split(self, result: TaskResult[Chunks]) -> None:
        self._runs.flush()


class BucketSink(RowSink):
    def __init__(self, spec: BucketExchange, context: TaskContext, store: Store, _: Shared) -> None:
        super().__init__(spec.name, context.settings.budget.buckets, context.settings, store)
        self._spec = spec

    def attach(self, pipeline: Pipeline) -> None:
        _, key, value, bucket = self._spec
        self._send(pipeline, key, value, pipeline.column(bucket))


class RangeSink(RowSink):
    def __init__(self, spec: RangeExchange, context: TaskContext, store: Store, _: Shared) -> None:
        super().__init__(spec.name, len(context.splitters) + 1, context.settings, store)
        self._spec, self._splitters = spec, context.splitters

    def attach(self, pipeline: Pipeline) -> None:
        key, value = self._spec.key, self._spec.value
        self._prune(pipeline, key, self._spec.limit)
        pipeline.add(bucket := RangeOf(pipeline.column(key), INTEGER, self._splitters))
        self._send(pipeline, key, value, bucket.outputs[0])


class OrderedSink(TaskSink):
    """Stores rows in blocks. None spans two splits, so the splits' ordinals put them in order."""

    def __init__(
        self, spec: OrderedExchange, context: TaskContext, store: Store, _: Shared
    ) -> None:
        self._spec, self._budget = spec, context.settings.budget
        self._writer = ShuffleWriter(store, 1)

    def attach(self, pipeline: Pipeline) -> None:
        columns = pipeline.columns(self._spec.columns)
        self._blocks = block_writer(columns, self._budget, self._writer)
        pipeline.add(self._blocks)

    def begin(self, ordinal: int) -> None:
        self._writer.ordinal = ordinal

    def end_split(self, result: TaskResult[Chunks]) -> None:
        self._blocks.flush()
        result.outputs[self._spec.name] = self._writer.take()


class WriteSink(TaskSink):
    def __init__(self, spec: WriteRows, context: TaskContext, store: Store, _: Shared) -> None:
        self._output, self._store = spec.output, store
        self._room = 2 * context.settings.budget.block  # twice what a block of input holds
        free_spares()  # so that the system has that memory to buffer the output in

    def attach(self, pipeline: Pipeline) -> None:
        output = self._output
        if output.condition:
            pipeline.filter(output.condition)
        encoder = (RunEncoder if output.file_keys else PartEncoder)(output, pipeline.column)
        self._backlog = Backlog(encoder.take, self._store)
        self._meter = Meter(pipeline.columns(output.format.nodes), self._room, self._backlog.store)
        pipeline.add(encoder.step)
        pipeline.add(self._meter)

    def take(self) -> Chunks:
        self._meter.size = 0
        return self._backlog.take()

    def end_split(self, result: TaskResult[Chunks]) -> None:
        result.value = self.take()


SINKS: dict[type, Callable[[Any, TaskContext, Store, Shared], TaskSink]] = {
    HashExchange: HashSink,
    RandomExchange: RandomSink,
    RunExchange: RunSink,
    BucketExchange: BucketSink,
    RangeExchange: RangeSink,
    OrderedExchange: OrderedSink,
    WriteRows: WriteSink,
}
