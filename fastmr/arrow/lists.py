"""Arrow's three layouts of lists: "+l" and "+L" have offsets, and "+w:3" has 3 items a row."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np

from fastmr.arrow.types import Rows, Unfit
from fastmr.core.array_data import ArrayData
from fastmr.core.types import VARLEN

LARGE = "+L"  # the layout in which a list leaves, unless it came in another


def is_layout(format: str) -> bool:
    return re.fullmatch(r"\+([lL]|w:\d+)", format) is not None


def _width(layout: str) -> int | None:
    return int(layout[3:]) if layout[3:] else None


def offsets_of(layout: str, rows: Rows) -> Any:
    """Where each row's items start, and then where the last one's end."""
    if (width := _width(layout)) is not None:
        return np.arange(rows.start, rows.start + rows.length + 1) * width
    bounds = rows._replace(length=rows.length + 1, missing=None)
    return bounds.values("i8" if layout == LARGE else "i4").astype("i8", copy=False)


def schema(na: Any, layout: str, item: Any) -> Any:
    if (width := _width(layout)) is not None:
        return na.fixed_size_list(item, width)
    return na.large_list(item) if layout == LARGE else na.list_(item)


def write(layout: str, lists: ArrayData) -> tuple[list[Any], ArrayData]:
    """Arrow's buffers, all but the validity bitmap, and the items."""
    assert lists.items is not None
    if (width := _width(layout)) is not None:
        if (np.diff(lists.values) != width * ~lists.mask()).any():
            raise Unfit(f"has lists of {width} items, and lists of another length")
        return [], _with_gaps(lists.items, np.repeat(lists.values[:-1][lists.mask()], width))
    if layout != LARGE and lists.values[-1] >= 2**31:
        raise Unfit("has over 2,147,483,647 items in one batch")
    return [lists.values if layout == LARGE else lists.values.astype("i4")], lists.items


def _with_gaps(items: ArrayData, places: Any) -> ArrayData:
    """With a missing item before each of these: a missing list of fixed size has items too."""
    if not len(places):
        return items
    fillers = items.values[places] if items.type.kind in VARLEN else 0
    return replace(
        items,
        length=len(items) + len(places),
        values=np.insert(items.values, places, fillers),
        missing=np.insert(items.mask(), places, True),
        utc_offsets=None if items.utc_offsets is None else np.insert(items.utc_offsets, places, 0),
    )
