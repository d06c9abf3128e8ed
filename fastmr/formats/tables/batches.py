"""Rows of typed columns that are in memory: Arrow's batches, and numpy's arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from fastmr.arrow.importing import format_of, import_array, size_of
from fastmr.core.array_data import ArrayData
from fastmr.expr.names import free_name
from fastmr.expr.node import Node
from fastmr.formats.tables.base import Arrays, LoadedSplit, read_column
from fastmr.formats.tables.pandas_frames import unnamed_indexes

MOST_PIECES = 16  # in one split, since each keeps its whole batch alive


class TableColumn(Protocol):
    def read(self, start: int, count: int, is_carried: bool) -> ArrayData: ...

    def size(self) -> int:
        """About how many bytes all its rows come to."""


class Batch(NamedTuple):
    name: str  # of its file
    length: int
    columns: Mapping[str, TableColumn]

    def row_size(self, fields: Sequence[Node]) -> float:
        wanted = (self.columns.get(field.params[0]) for field in fields)
        return 8 + sum(column.size() for column in wanted if column) / max(self.length, 1)

    def arrays(self, fields: Sequence[Node], rows: range, size: int) -> Iterator[Arrays]:
        """Some of its rows, about `size` bytes at a time."""
        step = max(int(size / self.row_size(fields)), 1)
        for start in rows[::step]:
            count = min(step, rows.stop - start)
            yield count, [self._array(field, start, count) for field in fields]

    def _array(self, field: Node, start: int, count: int) -> ArrayData:
        column = self.columns.get(field.params[0])
        return read_column(field, self.name, count, column and partial(column.read, start, count))


class ArrowColumn(NamedTuple):
    batch: Any  # a nanoarrow CArray
    number: int | None  # of its child, unless the batch is the column itself

    def read(self, start: int, count: int, is_carried: bool) -> ArrayData:
        start += 0 if self.number is None else self.batch.offset
        return import_array(self._array(), start, count, is_carried)

    def size(self) -> int:
        return size_of(self._array())

    def _array(self) -> Any:
        return self.batch if self.number is None else self.batch.child(self.number)


def arrow_names(schema: Any) -> dict[str, Any]:
    """The fields of a nanoarrow `CSchema`. One that is not a struct is a single column."""
    fields: dict[str, Any] = {}
    for field in schema.children if schema.format == "+s" else [schema]:
        fields[free_name(field.name or "value", fields)] = field
    return fields


def arrow_formats(schema: Any) -> dict[str, str]:
    """Of those that are columns."""
    hidden = unnamed_indexes(schema)
    return {n: format_of(field) for n, field in arrow_names(schema).items() if n not in hidden}


def arrow_batch(name: str, names: Iterable[str], array: Any) -> Batch:
    is_struct = array.schema.format == "+s"
    columns = {n: ArrowColumn(array, i if is_struct else None) for i, n in enumerate(names)}
    return Batch(name, array.length, columns)


class BatchSplit(NamedTuple):
    """Rows of one or more batches."""

    source_number: int
    ordinal: int
    first_row: int
    size: int
    pieces: Sequence[tuple[Batch, range]]
    fields: Sequence[Node]  # that a copy needs

    @property
    def name(self) -> str:
        return self.pieces[0][0].name

    @property
    def stored_size(self) -> int:
        return self.size

    def arrays(self, fields: Sequence[Node], size: int) -> Iterator[Arrays]:
        for batch, rows in self.pieces:
            yield from batch.arrays(fields, rows, size)

    def portable(self, files: Iterable[int] = (), store: object = None) -> LoadedSplit:
        return LoadedSplit.copy_of(self, self.fields)


def batch_splits(
    batches: Callable[[], Iterable[Batch]],
    source_number: int,
    ordinals: range,
    fields: Sequence[Node],
    size: int,
    most: int = 0,
    shares: int = 1,
) -> Iterator[BatchSplit]:
    """Large batches are cut, and small ones joined, to about `size` bytes that the job reads.

    A batch of many such is cut into fewer, larger `shares`, of up to `most` bytes.
    """
    numbers, pieces, row, held = iter(ordinals), list[tuple[Batch, range]](), 0, 0.0
    for batch in batches():
        row_size = batch.row_size(fields)
        step = max(int(size / row_size), min(int(most / row_size), batch.length // shares), 1)
        for start in range(0, batch.length, step):
            pieces.append((batch, rows := range(start, min(start + step, batch.length))))
            held += len(rows) * row_size
            if held > size / 2 or len(pieces) == MOST_PIECES:
                yield BatchSplit(source_number, next(numbers), row, int(held), pieces, fields)
                pieces, row, held = [], row + sum(len(rows) for _, rows in pieces), 0.0
    if pieces:
        yield BatchSplit(source_number, next(numbers), row, int(held), pieces, fields)
