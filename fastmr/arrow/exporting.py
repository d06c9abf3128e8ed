"""Native columns as Arrow's arrays and as numpy's, with no Python object for a row."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmr.arrow import lists
from fastmr.arrow._export import fill_strings, fill_views
from fastmr.arrow.types import Unfit, arrow_type, native_format
from fastmr.core._memory import zeros
from fastmr.core.array_data import ArrayData
from fastmr.core.types import Kind, Type
from fastmr.errors import ResultError

if TYPE_CHECKING:
    from numpy.typing import NDArray

VIEWS = ("vu", "vz")
MOST_SLAB = 8 << 20  # bytes

_DTYPES = {
    Kind.INTEGER: "i8",
    Kind.NUMBER: "f8",
    Kind.DATE: "datetime64[D]",
    Kind.TIME: "datetime64[us]",
    Kind.BOOLEAN: "?",
}


class ArrowBatches:
    """Makes batches of columns with these names and types."""

    def __init__(self, types: Mapping[str, Type]) -> None:
        import nanoarrow as na

        self._na, self._types, self._slab = na, types, _Slab()
        fields = {name: _schema(na, type) for name, type in types.items()}
        self.schema = na.c_schema(na.struct(fields, nullable=False))

    def of(self, arrays: Sequence[ArrayData]) -> Any:
        children = []
        for (name, type), schema, array in zip(self._types.items(), self.schema.children, arrays):
            try:
                children.append(self._array(type, schema, array))
            except Unfit as error:
                raise ResultError(f"the column {name!r} {error}") from None
        return self._build(self.schema, len(arrays[0]), [None], 0, children)

    def _array(self, type: Type, schema: Any, data: ArrayData) -> Any:
        nulls = 0 if data.missing is None else int(np.count_nonzero(data.missing))
        validity = np.packbits(~data.mask(), bitorder="little") if nulls else None
        if type.item:
            offsets, items = lists.write(type.origin or lists.LARGE, data)
            child = self._array(type.item, schema.child(0), items)
            return self._build(schema, len(data), [validity, *offsets], nulls, [child])
        _check_offsets(type, data)
        buffers = arrow_type(native_format(type)).write(data)
        if type.origin in VIEWS:
            fill_views(views := self._slab.take(16 * len(data)), data)
            buffers.insert(0, views)
        return self._build(schema, len(data), buffers and [validity, *buffers], nulls, [])

    def _build(self, schema: Any, length: int, buffers: Any, nulls: int, children: Any) -> Any:
        return self._na.c_array_from_buffers(
            schema, length, buffers, nulls, children=children, validation_level="none"
        )


class _Slab:
    """Hands out parts of large arrays, since those may have huge pages."""

    def __init__(self) -> None:
        self._rest, self._size, self._lock = zeros(0), 0, threading.Lock()

    def take(self, size: int) -> NDArray[np.uint8]:
        with self._lock:
            if size > len(self._rest):
                self._size = max(min(2 * self._size, MOST_SLAB), size)
                self._rest = zeros(self._size)
            taken, self._rest = self._rest[:size], self._rest[size:]
        return taken


def _schema(na: Any, type: Type) -> Any:
    if type.item:
        return lists.schema(na, type.origin or lists.LARGE, _schema(na, type.item))
    return arrow_type(native_format(type)).schema(na)


def to_numpy(type: Type, pieces: Sequence[ArrayData]) -> NDArray[Any]:
    """Missing values are NaN, NaT or None; integers and booleans are masked. Instants are UTC."""
    strings = np.dtypes.StringDType(na_object=None) if type.nullable else np.dtypes.StringDType()
    out = np.empty(sum(map(len, pieces)), _DTYPES.get(type.kind, strings))
    start = 0
    for piece in pieces:
        _fill(out[start : (start := start + len(piece))], type, piece)
    if type.kind in (Kind.INTEGER, Kind.BOOLEAN) and any(piece.mask().any() for piece in pieces):
        return np.ma.array(out, mask=np.concatenate([piece.mask() for piece in pieces]))
    return out


def _fill(out: NDArray[Any], type: Type, data: ArrayData) -> None:
    _check_offsets(type, data)
    if type.kind is Kind.TEXT:
        fill_strings(out, data)
        return
    out[:] = data.values.view("datetime64[us]") if out.dtype.kind == "M" else data.values
    if data.missing is not None and out.dtype.kind in "fM":
        out[data.missing] = None


def _check_offsets(type: Type, times: ArrayData) -> None:
    """A column holds instants or clocks, and to take one for the other would be a guess."""
    if type.kind is Kind.TIME and (times.has_offset() != type.is_instant).any():
        raise ResultError(
            "a column has times with an offset and times without, and its type must say one: "
            "give them all a zone with .time(zone=), or none with .in_zone(None)"
        )
