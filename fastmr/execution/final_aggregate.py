"""Merges partial states into finished groups."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from fastmr._sort import RowReader
from fastmr.aggregates._entries import ExpandEntries
from fastmr.aggregates._hash_aggregate import GroupReader, HashAggregate
from fastmr.aggregates._quantile import Quantiles
from fastmr.aggregates._top_k import TopK
from fastmr.aggregates.external_select import ValueSpill
from fastmr.aggregates.registry import make_state
from fastmr.aggregates.spill import EntrySpill
from fastmr.core.types import BYTES, INTEGER
from fastmr.errors import ResultError
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.sort import push_unsorted
from fastmr.exchange.store import Store
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.task import TaskContext, TaskResult
from fastmr.expr.node import output, walk
from fastmr.functions.registry import explain
from fastmr.plan.stages import HashExchange, Merge

LISTS_LIMIT = 2 << 30  # bytes of entries for one row's lists, whose lengths have 32 bits
LIST_COPIES = 3  # on its way to a segment: the list, its encoding, and the stored row
TABLE_SHARE = 0.75  # of a worker's budget for tables; the rest is for its second shuffler
MIN_PARTS = 4  # into which a partition that overflows is split


class FinalAggregate(TaskInput):
    """Merges each partition's states, and pushes its groups through the stage.

    A partition whose groups overflow the table is split by another hash, and merged in parts.
    """

    def __init__(self, merge: Merge, context: TaskContext, store: Store, attach: Attach) -> None:
        self._merge, self._context, self._store, self._attach = merge, context, store, attach
        self._merger: _Merger | None = None
        self._group_count = 0

    def read(self, split: Partition) -> Iterable[None]:
        self._merge_partition(split, 1, split.source)
        return ()

    def report(self, split: Partition, result: TaskResult[Any]) -> None:
        result.counts["groups"] = self._group_count if _gives_result(self._context) else 0
        self._group_count = 0

    def _merge_partition(self, partition: Partition, depth: int, exchange: ShuffleIndex) -> None:
        overflow = self._push_what_fits(partition, depth, exchange)
        if overflow is None:
            return
        part_size = min(self._context.settings.budget.range, overflow.size // MIN_PARTS)
        for part in overflow.by_bucket(part_size):
            self._merge_partition(part, depth + 1, exchange)
        overflow.release(self._store)

    def _push_what_fits(
        self, partition: Partition, depth: int, exchange: ShuffleIndex
    ) -> ShuffleIndex | None:
        """Return the states of the groups that were not pushed, unless the table held them all."""
        merger, settings = self._merger_at(depth), self._context.settings
        merger.merge(partition)
        if not (merger.table.has_overflowed or merger.table.has_large_group):
            self._group_count += merger.groups.push_all(self._merge.ensures_group and depth == 1)
            return None
        overflow, self._merger = merger.take_overflow(), None
        if merger.table.has_large_group:
            is_over_budget = LIST_COPIES * merger.lists_size() > settings.memory // settings.workers
            with exchange.large_row_lock if is_over_budget else nullcontext():
                merger.push_large_group()
                del merger  # and with it every copy of the row, before another task makes one
            self._group_count += 1
        return overflow

    def _merger_at(self, depth: int) -> _Merger:
        if self._merger is None or self._merger.depth != depth:
            self._merger = _Merger(self._merge, self._context, self._store, self._attach, depth)
        return self._merger


class _Merger:
    """A table with the hash of one depth, and the pipeline that its finished groups go through."""

    def __init__(
        self, merge: Merge, context: TaskContext, store: Store, attach: Attach, depth: int
    ) -> None:
        self.depth, self._budget, self._store = depth, context.settings.budget, store
        budget, states = self._budget, [make_state(a, None) for a in merge.aggregates]
        self._rows, self._overflow = RowReader(BYTES), ShuffleWriter(store, budget.buckets)
        (key, stored), seed = self._rows.outputs, context.settings.seed_at(depth)
        tables = 1 if _gives_result(context) else 2  # the sink has the other
        room = int(budget.table * TABLE_SHARE / tables)
        overflow = self._overflow.shuffler(budget.segment)
        self.table = HashAggregate(key, stored, states, (), overflow, room, seed)
        self._rows.connect([self.table])
        self._lists: list[EntrySpill] = []
        self._top: EntrySpill | None = None
        self._quantiles = [ValueSpill(s, budget, store) for s in states if isinstance(s, Quantiles)]
        for aggregate, state in zip(merge.aggregates, states):
            if isinstance(state, TopK) and aggregate.function.expands:
                self._top = EntrySpill(state, aggregate.k, budget, store)
            elif isinstance(state, TopK) and aggregate.k is None:
                self._lists.append(EntrySpill(state, None, budget, store))
        self.groups = _read_groups(self.table, merge, context, attach)

    def merge(self, partition: Partition) -> None:
        push_unsorted(self._rows, [partition], self._budget, self._store)

    def take_overflow(self) -> ShuffleIndex:
        self.table.flush()
        return ShuffleIndex.of([self._overflow])

    def lists_size(self) -> int:
        """A bound on the bytes of the large group's lists."""
        size = sum(spill.close() for spill in self._lists)
        if size > LISTS_LIMIT:
            raise ResultError(
                "the values that one group keeps in collect() are over the limit of 2 GiB: "
                "top() gives each a row of its own, and has no limit"
            )
        return size

    def push_large_group(self) -> None:
        """The group is pushed again for each block of the rows that `top` gives it."""
        for values in self._quantiles:
            values.load()
        for spill in self._lists:
            spill.load_list()
        for _ in self._top.load_blocks() if self._top else [None]:
            self.groups.push_large_group()


def _read_groups(
    table: HashAggregate, merge: Merge, context: TaskContext, attach: Attach
) -> GroupReader:
    """The head of the stage's pipeline, where `top` turns each group into a row for each entry."""
    results = [output(1 + i, aggregate.type) for i, aggregate in enumerate(merge.aggregates)]
    wanted = set(walk(context.stage.input_nodes()))
    is_wanted = [r in wanted or a.function.expands for r, a in zip(results, merge.aggregates)]
    reader = GroupReader(table, [BYTES, *(result.type for result in results)], is_wanted)
    pipeline = Pipeline(reader)
    for result, aggregate in zip(results, merge.aggregates):
        if aggregate.function.expands:
            rows = ExpandEntries(pipeline.column(result), [INTEGER, result.type], merge.keeps_empty)
            pipeline.expand(rows, {result: rows.outputs[1]})
    attach(pipeline)
    pipeline.connect(_refuse_group)
    return reader


def _refuse_group(line: int, record: bytes, problem: Any, value: bytes) -> None:
    """No record is at fault, so none can be named or skipped."""
    raise ResultError("a group's result cannot be computed: " + explain(problem, value, record))


def _gives_result(context: TaskContext) -> bool:
    """Whether the groups are the job's own, and not distinct values on their way to those."""
    return not any(isinstance(sink, HashExchange) for sink in context.stage.sinks)
