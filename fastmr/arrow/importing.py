"""Arrow's arrays as native columns, which share their buffers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastmr.arrow import lists
from fastmr.arrow.types import JSON, List, Rows, all_missing, arrow_type, bits
from fastmr.core.array_data import ArrayData


def format_of(schema: Any) -> str:
    """Of a nanoarrow `CSchema`. A dictionary is read as its values."""
    stored = str(schema.format) if schema.dictionary is None else format_of(schema.dictionary)
    if lists.is_layout(schema.format):
        stored += ":" + format_of(schema.child(0))
    elif schema.dictionary is not None and isinstance(arrow_type(stored), List):
        return "dictionary of lists"
    extension = dict(schema.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return f"{JSON}:{stored}" if extension == JSON else extension or stored


def import_array(array: Any, start: int, length: int, is_carried: bool = False) -> ArrayData:
    """Some rows of a nanoarrow `CArray`."""
    type = arrow_type(format_of(array.schema))
    if type.format == "n" or not length:  # producers differ on the buffers that these have
        return all_missing(type.type, length)
    rows = _rows(array, start, length)
    if isinstance(type, List):
        offsets = lists.offsets_of(type.layout, rows)
        first, end = int(offsets[0]), int(offsets[-1])
        items = import_array(array.child(0), first, end - first, is_carried)
        return rows.as_data(type.type, offsets - first, items=items)
    if array.dictionary is None:
        return type.read(rows, is_carried)
    values = import_array(array.dictionary, 0, array.dictionary.length, is_carried)
    indices = arrow_type(array.schema.format).read(rows, False).values
    if not len(values):
        return all_missing(type.type, length)
    missing = rows.missing
    if values.missing is not None:
        missing = values.missing[indices] if missing is None else values.missing[indices] | missing
    return replace(values, length=length, missing=missing, indices=indices)


def _rows(array: Any, start: int, length: int) -> Rows:
    validity, *buffers = (np.frombuffer(buffer, np.uint8) for buffer in array.view().buffers)
    start += array.offset
    missing = ~bits(validity, start, length) if array.null_count and len(validity) else None
    return Rows(buffers, start, length, missing)


def size_of(array: Any) -> int:
    """About how many bytes the rows of a nanoarrow `CArray` come to, when they are read."""
    format, count = array.schema.format, int(array.length)
    if array.dictionary is not None:
        return size_of(array.dictionary) * count // max(int(array.dictionary.length), 1)
    if count and lists.is_layout(format):
        offsets, items = lists.offsets_of(format, _rows(array, 0, count)), array.child(0)
        return 8 * count + size_of(items) * int(offsets[-1] - offsets[0]) // max(
            int(items.length), 1
        )
    if not count or format not in ("u", "U", "z", "Z", "vu", "vz"):
        return 8 * count
    rows = _rows(array, 0, count)
    if format[0] == "v":
        return 8 * count + int(rows.values("u4", 4)[:: count // 64 + 1, 0].mean() * count)
    offsets = rows.buffers[0].view("i8" if format.isupper() else "i4")
    return 8 * count + int(offsets[rows.start + count] - offsets[rows.start])
