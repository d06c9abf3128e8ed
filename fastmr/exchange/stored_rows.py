"""The two ways in which finished rows are stored: in ranges of their keys, or in blocks."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from fastmr._shuffle import gather
from fastmr._sort import RowReader
from fastmr.core._batch import Column
from fastmr.core.settings import Budget
from fastmr.core.types import BYTES, Kind, Type
from fastmr.exchange._blocks import BlockReader, BlockWriter, ColumnBlock
from fastmr.exchange.shuffle import Partition, ShuffleWriter
from fastmr.exchange.sort import load_in_order, push_unsorted
from fastmr.exchange.store import Store
from fastmr.expr.node import Node, walk


def block_column(number: int, type: Type) -> Node:
    return Node("column", type, (), (number,))


def block_writer(columns: Sequence[Column], budget: Budget, writer: ShuffleWriter) -> BlockWriter:
    types = [BYTES if column.type.kind is Kind.LIST else column.type for column in columns]
    return BlockWriter(columns, types, budget.segment, writer.add_segment)


class SortedRows:
    """Its reader gives ROW_KEY and ROW_VALUE. Each range is sorted whenever it is read."""

    def __init__(self) -> None:
        self.reader = RowReader(BYTES)
        self.columns: Mapping[Node, Column] = {}

    def load(self, partition: Partition, budget: Budget, store: Store) -> Iterator[None]:
        """Pause whenever the reader has rows to push."""
        return load_in_order(self.reader, partition, budget, store)

    def push_in_order(self, partition: Partition, budget: Budget, store: Store) -> None:
        for _ in self.load(partition, budget, store):
            self.reader.push_all()

    def push_as_they_lie(self, partition: Partition, budget: Budget, store: Store) -> None:
        push_unsorted(self.reader, [partition], budget, store)


class BlockRows:
    """Its reader gives the `block_column`s that `nodes` need, out of `width`."""

    def __init__(self, width: int, nodes: Iterable[Node]) -> None:
        wanted = [node for node in walk(nodes) if node.op == "column"]
        self.reader = BlockReader([n.params[0] for n in wanted], [n.type for n in wanted])
        self.columns: Mapping[Node, Column] = dict(zip(wanted, self.reader.outputs))
        self._width = width

    def load(self, partition: Partition, budget: Budget, store: Store) -> Iterator[ColumnBlock]:
        for block, count in _blocks_of(partition, self._width, store):
            self.reader.load_block(block, count)
            yield block

    def push_as_they_lie(self, partition: Partition, budget: Budget, store: Store) -> None:
        for _ in self.load(partition, budget, store):
            self.reader.push_all()


StoredRows: TypeAlias = SortedRows | BlockRows


def stored_rows(width: int | None, nodes: Iterable[Node]) -> StoredRows:
    """`width` is the number of columns, if the rows are in blocks."""
    return SortedRows() if width is None else BlockRows(width, nodes)


def _blocks_of(partition: Partition, width: int, store: Store) -> Iterator[tuple[ColumnBlock, int]]:
    """Each with how many of its rows count. Those in memory are not copied."""
    local = partition.source.local(partition)
    left = sys.maxsize if partition.limit is None else partition.limit
    for segment, extent in zip(local.source.segments[local.segments], local.source.extents(local)):
        store.check()
        held, start = segment.data, segment.start
        rest = gather(extent[None]) if held is None else held[start : start + segment.size]
        while len(rest) and left:
            block = ColumnBlock(rest, width)
            yield block, min(block.rows, left)
            rest, left = rest[block.size :], max(left - block.rows, 0)
