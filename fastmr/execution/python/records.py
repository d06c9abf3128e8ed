"""Records and stored rows as Python code is given them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, ClassVar

from fastmr.core._python_io import ToPython
from fastmr.core.settings import Budget
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import StoredRows
from fastmr.execution.pipeline import Pipeline
from fastmr.expr.names import Names
from fastmr.expr.node import Node
from fastmr.formats.schema import PythonRecord


class Row(tuple[Any, ...]):
    """A record with columns: a tuple that also takes their names."""

    __slots__ = ()
    names: ClassVar[tuple[str, ...]] = ()
    _places: ClassVar[Names] = Names(())

    def __getitem__(self, field: Any) -> Any:
        if isinstance(field, str):
            name, field = field, self._places.find(field)
            if field is None:
                raise KeyError(f"{name!r}; the columns are {', '.join(map(repr, self.names))}")
        return super().__getitem__(field)

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_row, (self.names, tuple(self))


@cache
def _row_type(names: tuple[str, ...]) -> type[Row]:
    return type("Row", (Row,), {"names": names, "_places": Names(names), "__slots__": ()})


def _make_row(names: tuple[str, ...], values: tuple[Any, ...]) -> Row:
    return _row_type(names)(values)


def make_records(record: PythonRecord, columns: Sequence[Iterable[Any]]) -> Iterable[Any]:
    """Python's view of each record, from its columns."""
    if record.names == ():
        return zip(*columns)
    if record.parse is None:
        return columns[0] if record.names is None else map(_row_type(record.names), zip(*columns))
    parsed = map(record.parse, columns[0])
    return parsed if record.names is None else map(_row_type(record.names), parsed)


def python_columns(pipeline: Pipeline, nodes: Sequence[Node]) -> list[Sequence[list[Any]]]:
    """End a pipeline in a queue, which gets a list of Python values for each node and batch."""
    # A method as the callback would be a cycle, which keeps the spill file open.
    taken, types = list[Sequence[list[Any]]](), [node.type for node in nodes]
    pipeline.add(ToPython(pipeline.columns(nodes), types, lambda *lists: taken.append(lists)))
    pipeline.connect()
    return taken


class PythonRows:
    """Reads stored rows, to give a list of Python values for each of `nodes`."""

    def __init__(self, rows: StoredRows, nodes: Sequence[Node], where: Node | None = None) -> None:
        self._rows, pipeline = rows, Pipeline(rows.reader, rows.columns)
        if where:
            pipeline.filter(where)
        self._taken = python_columns(pipeline, nodes)

    def batches(
        self, partition: Partition, budget: Budget, store: Store
    ) -> Iterator[Sequence[list[Any]]]:
        for _ in self._rows.load(partition, budget, store):
            while self._rows.reader.push_some():
                while self._taken:
                    yield self._taken.pop(0)
