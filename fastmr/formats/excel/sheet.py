"""Finds the table in a sheet, by the rules for a CSV: its header, its rows and its footer."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmr.core.bad_records import Problem
from fastmr.errors import JobError, RecordError, printable
from fastmr.expr.names import Names, free_name
from fastmr.formats.csv._row_index import is_total
from fastmr.formats.csv.dialect import ambiguous_column
from fastmr.formats.csv.headers import Heading, RequiredFields, Rows, find_heading, has_values
from fastmr.formats.csv.sniff import FEW_ROWS, MANY_ROWS
from fastmr.formats.excel.cells import Cells, libraries
from fastmr.storage.sources import ByteSource

Numbers = NDArray[np.intp]  # of rows, from 0


class ExcelOptions(NamedTuple):
    """The arguments of `excel`."""

    sheet: int | str | None
    header: bool | None
    skip_rows: int
    footer: int | None


class Sheet(NamedTuple):
    """Its arrays have an item for each row, so that errors can give the row's number."""

    columns: Mapping[str, tuple[Any, Any]]  # each in its own type, and as text
    runs: Sequence[range]  # of the rows that are data

    @property
    def size(self) -> int:
        return sum(array.nbytes for both in self.columns.values() for array in both)


def read_sheet(source: ByteSource, options: ExcelOptions, needs: RequiredFields) -> Sheet:
    cells = Cells(source.name, b"".join(source.blocks(1 << 20)), options.sheet)
    source.check()
    trimmed = [libraries()[1].utf8_trim_whitespace(c).fill_null("") for c in cells.texts]
    rows = np.flatnonzero(~_are_like(trimmed, [""] * len(trimmed))) if trimmed else np.arange(0)
    rows = rows[rows >= options.skip_rows]
    if not len(rows):
        return Sheet({}, [])
    try:
        above, has_header = _heading(trimmed, rows, options.header, needs)
        labels = _row(trimmed, rows[above - 1]) if has_header else [""] * len(trimmed)
        names = _names(labels, needs)
    except JobError as error:
        raise JobError(f"{printable(source.name)}: " + error.message) from None
    rows = rows[above : max(len(rows) - (options.footer or 0), 0)]
    if len(labels) > 1:
        rows = rows[~_are_like(trimmed, labels)[rows]]
        if len(rows) and options.footer is None and _is_total(_row(trimmed, rows[-1])):
            raise RecordError(source.name, int(rows[-1]) + 1, Problem.TOTALS_ROW.value)
    is_data = np.zeros(len(trimmed[0]), np.bool_)
    is_data[rows] = True
    edges = np.flatnonzero(np.diff(is_data, prepend=False, append=False)).tolist()
    columns = {name: cells.values(number, is_data) for number, name in enumerate(names)}
    return Sheet(columns, list(map(range, edges[::2], edges[1::2])))


def _row(columns: Sequence[Any], number: int) -> list[str]:
    return [column[number].as_py() for column in columns]


def _are_like(columns: Sequence[Any], row: Sequence[str]) -> NDArray[np.bool_]:
    _, pc = libraries()
    return np.asarray(reduce(pc.and_, map(pc.equal, columns, row)))


def _is_total(row: Sequence[str]) -> bool:
    return is_total(next(filter(None, row)).encode())


def _heading(
    columns: Sequence[Any], rows: Numbers, header: bool | None, needs: RequiredFields
) -> Heading:
    if header is False and (names := [*needs.names, *needs.optional_names]):
        raise JobError(f"there is no header to find {names[0]!r} in")
    for count in FEW_ROWS, MANY_ROWS:
        cells = (column.take(rows[:count]).cast("binary").to_pylist() for column in columns)
        sample = list(map(list, zip(*cells)))
        settled = needs._replace(accepts=_value_columns(sample)).settled([sample])
        if found := find_heading(sample, settled, header, count == MANY_ROWS or len(rows) < count):
            break
    assert found
    return found


def _value_columns(rows: Rows) -> dict[int | str, Any]:
    """The columns that hold numbers or dates stand for those that a job converts in a CSV."""
    return {i: _is_value for i, column in enumerate(zip(*rows)) if has_values(list(column))}


def _is_value(cell: bytes) -> bool:
    return has_values([cell])


def _names(labels: Sequence[str], needs: RequiredFields) -> list[str]:
    header = Names(labels)
    for name in (*needs.names, *needs.optional_names):
        if header.has(name) and labels.count(labels[header.index(name)]) > 1:
            raise ambiguous_column(name)
    names: dict[str, None] = {}
    for number, label in enumerate(labels):
        names[free_name(label or f"field_{number}", names)] = None
    return list(names)
