"""A finished job's rows, which are read from where they are stored whenever they are asked for."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

from fastmr.core._array import Collect
from fastmr.core.array_data import ArrayData
from fastmr.core.settings import Settings
from fastmr.core.types import Kind
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import MemoryPool, Store
from fastmr.exchange.stored_rows import StoredRows, stored_rows
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python.records import PythonRows
from fastmr.expr.node import Node
from fastmr.formats.base import ORDINALS_PER_SPLIT, Dataset
from fastmr.formats.result import ResultFormat
from fastmr.functions.string import checked
from fastmr.output.schema import ResultSchema

T = TypeVar("T")

SHARES_A_ROUND = 8  # for each worker


class ResultSet(NamedTuple):
    schema: ResultSchema
    partitions: Sequence[Partition]
    block_width: int | None  # its number of columns if it is in blocks; None if in sorted rows
    row_count: int
    settings: Settings
    stores: Sequence[Store]  # they own the spill files

    def dataset(self) -> Dataset:
        """The rows as a source."""
        conditions = tuple(filter(None, [self.schema.row_filter]))
        format = ResultFormat(self.schema.columns, self.block_width, conditions)
        return format.open(self.partitions, (), self.settings)

    def python_batches(self, nodes: Sequence[Node]) -> Iterator[Sequence[list[Any]]]:
        """Lists of Python values, one for each node."""
        nodes, store = [*map(checked, nodes)], self._store()
        rows = PythonRows(self._stored_rows(nodes), nodes, self.schema.row_filter)
        for partition in self.partitions:
            yield from rows.batches(partition, self.settings.budget, store)

    def arrays(self, nodes: Sequence[Node]) -> Iterator[tuple[int, list[ArrayData]]]:
        """A count of rows and an array for each node, a block at a time."""
        return self._arrays(nodes, self.partitions)

    def map_arrays(
        self, function: Callable[[list[ArrayData]], T], nodes: Sequence[Node]
    ) -> Iterator[T]:
        """The function of each block's arrays, on every worker.

        Threads are joined before each yield, so an abandoned iterator leaves none.
        """

        def work(partitions: Sequence[Partition]) -> list[T]:
            return [function(arrays) for _, arrays in self._arrays(nodes, partitions)]

        workers = min(self.settings.workers, self.dataset().most_tasks or sys.maxsize)
        for shares in _rounds(self.partitions, workers, self.settings.budget.block // 2):
            with ThreadPoolExecutor(workers, "fastmr") as pool:
                done = list((pool.map if len(shares) > 1 else map)(work, shares))
            yield from chain.from_iterable(done)

    def _arrays(
        self, nodes: Sequence[Node], partitions: Sequence[Partition]
    ) -> Iterator[tuple[int, list[ArrayData]]]:
        places = {} if self.schema.row_filter else _places_in_blocks(nodes)
        others = [node for node in nodes if node not in places]
        rows, store = self._stored_rows(others), self._store()
        pipeline = Pipeline(rows.reader, rows.columns)
        if self.schema.row_filter:
            pipeline.filter(self.schema.row_filter)
        pipeline.add(collect := Collect(pipeline.columns(others), [node.type for node in others]))
        pipeline.connect()
        for partition in partitions:
            for loaded in rows.load(partition, self.settings.budget, store):
                rows.reader.push_all()
                count, arrays = collect.count, dict(zip(others, collect.take()))
                for node, number in places.items():
                    assert loaded is not None
                    arrays[node] = loaded.column(number, node.type, count)
                yield count, [arrays[node] for node in nodes]

    def with_instants(self) -> Self:
        """The same, with types that say whether its times have offsets, as Arrow's must."""
        schema, record = self.schema, self.schema.record
        if record and record.columns:
            record = record._replace(columns=self._with_instants(record.columns))
        return self._replace(
            schema=schema._replace(columns=self._with_instants(schema.columns), record=record)
        )

    def _with_instants(self, columns: Mapping[str, Node]) -> dict[str, Node]:
        return {
            name: self._as_instants(node) if has_times(node) else node
            for name, node in columns.items()
        }

    def _as_instants(self, node: Node) -> Node:
        """A column's first time decides."""
        for _, [array] in self.arrays([node]):
            while array.items is not None:
                array = array.items
            for has_offset in array.has_offset()[:1]:
                leaf = node.type.leaf._replace(is_instant=bool(has_offset))
                return Node("retype", node.type.with_leaf(leaf), (node,))
        return node

    def _stored_rows(self, nodes: Sequence[Node]) -> StoredRows:
        return stored_rows(self.block_width, filter(None, [self.schema.row_filter, *nodes]))

    def _store(self) -> Store:
        return Store(MemoryPool(0), self.settings.temp_dir)


class ResultTable:
    """A result as the right side of `lookup` or `isin`. It is hashed by identity."""

    def __init__(self, rows: ResultSet) -> None:
        self._rows, self.dataset = rows, rows.dataset
        self.columns = list(rows.schema.columns.values())
        self.conditions = tuple(filter(None, [rows.schema.row_filter]))

    def __reduce__(self) -> tuple[Any, ...]:
        """A job can be pickled, so its rows go along."""
        partitions = [partition.portable() for partition in self._rows.partitions]
        return ResultTable, (self._rows._replace(partitions=partitions, stores=()),)

    def __repr__(self) -> str:
        return f"<{self._rows.row_count} rows>"


def has_times(node: Node) -> bool:
    """Whether only its values can tell if a column has offsets."""
    return node.type.leaf.kind is Kind.TIME and not node.type.leaf.origin


def _places_in_blocks(nodes: Iterable[Node]) -> dict[Node, int]:
    """Of the nodes that are stored just as they are wanted."""
    stored = {node: node.args[0] if node.op == "retype" else node for node in nodes}
    return {
        node: column.params[0]
        for node, column in stored.items()
        if column.op == "column" and node.kind is not Kind.LIST
    }


def _rounds(
    partitions: Sequence[Partition], workers: int, size: int
) -> Iterator[list[list[Partition]]]:
    """Neighbours in shares of `size` bytes, and those in rounds of a few for each worker."""
    shares: list[list[Partition]] = []
    room = 0
    for partition in partitions:
        if room <= 0:
            if len(shares) == SHARES_A_ROUND * workers:
                yield shares
                shares = []
            shares.append([])
            room = size
        shares[-1].append(partition)
        room -= partition.size
    yield shares


def first_rows(partitions: Iterable[Partition], limit: int | None) -> list[Partition]:
    """The partitions that hold the first `limit` rows, each with how many of its own count."""
    kept: list[Partition] = []
    row, end = 0, sys.maxsize if limit is None else limit
    for partition in partitions:
        if count := min(partition.rows, end - row):
            ordinal = len(kept) * ORDINALS_PER_SPLIT
            kept.append(partition._replace(limit=count, ordinal=ordinal, first_row=row))
            row += count
    return kept
