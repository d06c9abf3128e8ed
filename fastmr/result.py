"""A job's result, and the ways out of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from fastmr.core.types import Kind, is_python
from fastmr.errors import ResultError, import_extra
from fastmr.execution.counters import Counters
from fastmr.execution.result_set import ResultSet, ResultTable
from fastmr.expr.node import Node
from fastmr.functions.string import checked
from fastmr.functions.to_string import as_text
from fastmr.options import Path, RunOptions, check_options
from fastmr.run import UnstoredResult, write_result

if TYPE_CHECKING:
    import pandas
    import polars
    from numpy.typing import NDArray

    from fastmr.output.arrow import ArrowStream
    from fastmr.output.preview import Preview


class Result:
    """Rows in their final order. They stay in native buffers, or on disk, until they are read."""

    def __init__(self, rows: ResultSet | UnstoredResult, counters: Counters) -> None:
        self._given, self.counters = rows, counters

    @cached_property
    def _rows(self) -> ResultSet:
        return self._given.compute() if isinstance(self._given, UnstoredResult) else self._given

    @property
    def _columns(self) -> Mapping[str, Node]:
        return self._rows.schema.columns

    def _as_table(self) -> ResultTable:
        return ResultTable(self._rows)

    @property
    def columns(self) -> list[str]:
        return list(self._given.schema.columns)

    def __len__(self) -> int:
        return self._given.row_count

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for lists in self._rows.python_batches(list(self._columns.values())):
            yield from zip(*lists)

    def __reduce__(self) -> Any:
        raise ResultError("a Result lives in its process: pass on to_dict(), or write() it")

    def to_dict(self) -> dict[Any, Any]:
        """`{key: value}`, with a tuple where there are several keys or several values."""
        split, found = self._rows.schema.key_count, dict[Any, Any]()
        for lists in self._rows.python_batches(list(self._columns.values())):
            count = len(lists[0])
            found.update(zip(_packed(lists[:split], count), _packed(lists[split:], count)))
        if len(found) < len(self):
            raise ResultError("some rows share a key, so a dict would lose them: use list(result)")
        return found

    def to_numpy(self) -> dict[str, NDArray[Any]]:
        """An array for each column. Lists, bytes and other Python values are in object arrays."""
        from fastmr.arrow.exporting import to_numpy

        columns = self._rows.with_instants().schema.columns
        native = {name: checked(node) for name, node in columns.items() if _fits_numpy(node)}
        blocks = list(self._rows.map_arrays(list, list(native.values()))) if native else []
        arrays = {
            name: to_numpy(node.type, [block.pop(0) for block in blocks])
            for name, node in native.items()
        }
        return {name: arrays[name] if name in native else self._objects(name) for name in columns}

    def to_pandas(self) -> pandas.DataFrame:
        """A DataFrame. Dates are datetime64, and integers with missing values are Int64."""
        pandas = import_extra("pandas", None, "to_pandas()")
        pa = import_extra("pyarrow", "arrow", "to_pandas()")
        table = pa.table(self._whole_table(has_views=False))
        frame = table.to_pandas(date_as_object=False)
        nullable = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
        for name, node in self._columns.items():
            if is_python(node.type):
                frame[name] = self._objects(name)
            elif table[name].null_count and table[name].type in nullable:
                frame[name] = table[name].to_pandas(types_mapper=nullable.get)
        return frame

    def to_polars(self) -> polars.DataFrame:
        make = import_extra("polars", None, "to_polars()").DataFrame
        frame: polars.DataFrame = make(self._whole_table(has_views=True))
        return frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Stream the rows to pyarrow, Polars or DuckDB, a block at a time."""
        return self._table(has_views=False).__arrow_c_stream__()

    def _table(self, has_views: bool) -> ArrowStream:
        from fastmr.output.arrow import ArrowStream, arrow_batches, arrow_nodes

        nodes = arrow_nodes(self._rows.with_instants().schema.columns)
        batches = arrow_batches(nodes, has_views)
        return ArrowStream(batches.schema, self._rows.map_arrays(batches.of, [*nodes.values()]))

    def _whole_table(self, has_views: bool) -> ArrowStream:
        """Its batches are made at once, since an error would cross Arrow's interface as text."""
        table = self._table(has_views)
        return replace(table, batches=list(table.batches))

    def write(
        self,
        path: Path | IO[Any],
        *,
        overwrite: bool = False,
        partitions: int | None = None,
        partition_by: str | Sequence[str] | None = None,
        output_format: str | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Write to a file or a folder, as `output=` does."""
        options = RunOptions(
            overwrite=overwrite,
            partitions=partitions,
            partition_by=partition_by,
            output_format=output_format,
            storage_options=storage_options,
        )
        check_options(options)
        write_result(self._rows, path, options)

    def __repr__(self) -> str:
        return self._preview().as_text()

    def _repr_html_(self) -> str:
        return self._preview().as_html()

    def _preview(self) -> Preview:
        from fastmr.output.preview import ROWS, Preview

        if isinstance(self._given, UnstoredResult) and "_rows" not in vars(self):
            return Preview(self.columns, [False] * len(self.columns), [], len(self))
        texts = [as_text(node) for node in self._columns.values()]
        as_bytes = [
            Node("retype", t.type._replace(is_bytes=True, is_raw=False), (t,)) for t in texts
        ]
        rows = (row for lists in self._rows.python_batches(as_bytes) for row in zip(*lists))
        is_numeric = [node.kind in (Kind.INTEGER, Kind.NUMBER) for node in self._columns.values()]
        return Preview(self.columns, is_numeric, list(islice(rows, ROWS)), len(self))

    def _objects(self, name: str) -> NDArray[np.object_]:
        batches = self._rows.python_batches([self._columns[name]])
        return np.fromiter((value for [values] in batches for value in values), object, len(self))


def _fits_numpy(node: Node) -> bool:
    return node.kind not in (Kind.OBJECT, Kind.LIST) and not node.type.is_bytes


def _packed(lists: Any, count: int) -> Any:
    return zip(*lists) if len(lists) > 1 else lists[0] if lists else [None] * count
