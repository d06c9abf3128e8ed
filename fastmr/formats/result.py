"""The rows of a finished job as a source: for another job, or for an output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastmr.core._batch import Step
from fastmr.core.settings import Budget, Settings
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import StoredRows, stored_rows
from fastmr.expr.node import Node
from fastmr.formats._position import RowPosition
from fastmr.formats.base import Dataset, Format, Scanner, SplitStream
from fastmr.formats.schema import ColumnSchema, Schema

# A task holds up to five copies of a row, and all tasks' copies may take half of the budget.
ROW_FOOTPRINT = 5 * 2


@dataclass(frozen=True)
class ResultFormat(Format):
    """Its splits are the result's partitions, and its columns are nodes over their rows."""

    columns: Mapping[str, Node]
    block_width: int | None  # its number of columns if it is in blocks; None if in sorted rows
    conditions: Sequence[Node] = ()  # as in a `Schema`

    def schema(self, is_bytes: bool) -> Schema:
        return ColumnSchema(self.columns, self.conditions)

    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        size = sum(partition.size for partition in sources)
        row = max((partition.source.largest_lone_row for partition in sources), default=0)
        tasks = max(settings.memory // (ROW_FOOTPRINT * row), 1) if row else None
        return Dataset(self, lambda _: [SplitStream(partial(iter, sources))], size, size, tasks)

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[Partition]:
        return ResultScanner(stored_rows(self.block_width, nodes), settings.budget)


class ResultScanner(Scanner[Partition]):
    def __init__(self, rows: StoredRows, budget: Budget) -> None:
        self.reader, self.columns = rows.reader, rows.columns
        self._rows, self._budget, self._position = rows, budget, RowPosition()

    def read(self, split: Partition, store: Store) -> Iterator[None]:
        self.reader.begin(split.ordinal)
        self._position.begin(0, split.first_row, split.ordinal)
        for _ in self._rows.load(split, self._budget, store):
            if self.reader.records:
                yield
            self._rows.reader.push_all()

    def position_step(self, node: Node) -> Step:
        return self._position
