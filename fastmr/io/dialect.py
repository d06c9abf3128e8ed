"""Finds a CSV file's separator and header from its first rows and from what the job reads."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fastmr._convert import is_missing_marker
from fastmr._fields import FieldReader
from fastmr._memory import Buffer
from fastmr.errors import JobError, printable
from fastmr.io.text import Head
from fastmr.spec.binding import find_name, unknown_column
from fastmr.spec.formats import Format
from fastmr.spec.problems import NOT_UTF8

SEPARATORS = (b"\t", b";", b"|", b",")
FEW_ROWS, MANY_ROWS = 20, 2000  # the second look is for files with a long title

_MONTH = rb"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER_OR_DATE = re.compile(
    rb"[-+]?\.?\d[\d\s.,:/+\-TZe]*(?:[ap]m)?|\d{4}\xe5\xb9\xb4\d+\xe6\x9c\x88\d+...|"
    rb"(?:\d+\W*%b|%b\W*\d+)\W+\d[\d\W]*" % (_MONTH, _MONTH),
    re.IGNORECASE,
)
# What starts like a value and has no words after that is a mistyped one, and no label.
_VALUE_LIKE = re.compile(
    rb"\W{0,3}(?:%b\W*)?\d(?:%b|(?![a-z]{3}).)*|[-+]?inf(?:inity)?|#[a-z/0]+[!?]?"
    % (_MONTH, _MONTH),
    re.IGNORECASE | re.DOTALL,
)

Row = tuple[int, int, list[bytes]]  # start, end, cells


class Needs(NamedTuple):
    """The fields that a job reads, and for those that it converts, a test of a cell."""

    fields: Sequence[int | str]
    accepts: Mapping[int | str, Callable[[bytes], bool]]

    @property
    def names(self) -> list[str]:
        return [field for field in self.fields if isinstance(field, str)]

    @property
    def width(self) -> int:
        reach = [i + 1 if i >= 0 else -i for i in self.fields if isinstance(i, int)]
        return max([1, *reach])


class Dialect(NamedTuple):
    separator: bytes = b""
    width: int | None = None
    names: tuple[str, ...] | None = None
    start: int = 0  # the offset of the first record
    lines: int = 0  # before it
    header_rows: int = 0

    def position(self, field: int | str) -> int:
        """Where a field is. One beyond the table is beyond every row."""
        if isinstance(field, int):
            return field + self.width if self.width and -self.width <= field < 0 else field
        index = find_name(field, self.names or ())
        if index is None:
            raise unknown_column(field, self.names or ())
        return index


class Sniffer:
    def __init__(self, format: Format, needs: Needs, reader: FieldReader, limit: int) -> None:
        self._format, self._needs, self._reader, self._limit = format, needs, reader, limit

    def sniff(self, head: Head) -> Dialect:
        skipped = head.after_lines(self._format.skip_rows)
        for most in (FEW_ROWS, MANY_ROWS):
            separator, rows = self._separate(head, skipped, most)
            cells = [row[2] for row in rows]
            header = self._header(head, cells, is_last_look=most == MANY_ROWS or len(rows) < most)
            if header is not None:
                break
        start = skipped + (rows[header - 1][1] if header else 0)
        names = (
            tuple(c.decode(errors="surrogateescape") for c in cells[header - 1]) if header else None
        )
        width = len(names) if names else len(cells[0]) if cells else None
        passed = self._format.skip_rows + (header or 0)
        return Dialect(separator, width, names, start, head.lines_before(start), passed)

    def _separate(self, head: Head, start: int, most: int) -> tuple[bytes, list[Row]]:
        """The separator, and the first rows as it splits them."""
        if self._format.sep:
            separator = self._format.sep.encode()
            return separator, self._sample(head, start, separator, most)
        whole = self._sample(head, start, b"\n", most)  # no row holds that, so each is one cell
        seen = head.text[start : start + whole[-1][1]] if len(whole) == most else head.text
        tables = {s: self._sample(head, start, s, most) for s in SEPARATORS if s in seen}
        if self._converts_whole_rows(whole):
            return b"\n", whole
        for separator, rows in tables.items():
            if self._is_table([row[2] for row in rows]):
                return separator, rows
        if tables and (self._needs.accepts or not self._has_fields([row[2] for row in whole])):
            # Titles or ragged rows leave no majority, but one column is surely wrong.
            return max(tables.items(), key=lambda table: self._merit([row[2] for row in table[1]]))
        return b"\n", whole

    def _sample(self, head: Head, start: int, separator: bytes, most: int) -> list[Row]:
        """The first rows, or as many as there are in a size that does not depend on the reads."""
        self._reader.configure(separator)
        size = 1 << 11
        while True:
            head.grow_to(start + size + 1)
            is_all = len(head.text) <= start + size
            text = Buffer().assign(memoryview(head.text)[start : start + size])
            rows = self._reader.sample(text, is_all, most)
            if is_all or len(rows) == most or size >= (1 << 20 if rows else self._limit):
                return rows
            size *= 4 if size < 1 << 20 else 2

    def _converts_whole_rows(self, rows: list[Row]) -> bool:
        """Whether the commas are those of `21,5` or `Nov 28, 2017`, in a file of one column."""
        if len(self._needs.fields) != 1 or self._needs.width > 1 or not self._needs.accepts:
            return False
        [accepts] = self._needs.accepts.values()
        return 2 * sum(accepts(c) or is_missing_marker(c) for _, _, [c] in rows) >= len(rows)

    def _is_table(self, rows: list[list[bytes]]) -> bool:
        [(width, count)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
        return width > 1 and 2 * count > len(rows) and self._has_fields(rows, width)

    def _has_fields(self, rows: list[list[bytes]], width: int = 1) -> bool:
        if self._needs.names and self._named_header(rows) is None:
            return False
        return width >= self._needs.width

    def _merit(self, rows: list[list[bytes]]) -> tuple[bool, int]:
        width = max(map(len, rows), default=0)
        return self._has_fields(rows, width), sum(len(r) >= max(self._needs.width, 2) for r in rows)

    def _header(self, head: Head, rows: list[list[bytes]], is_last_look: bool) -> int | None:
        """How many of the rows are title and header, or None if more rows must tell."""
        if self._format.header is False or not rows:
            return 0
        if self._needs.names:
            found = self._named_header(rows)
            if found is None and is_last_look:
                raise self._no_such_column(head, rows)
            return found
        if self._needs.accepts:
            found = self._typed_header(rows, is_last_look)
            if found != 0 or not self._format.header:
                return found
        if self._format.header is None:
            raise JobError(
                f"{printable(head.name)}: the job converts no field, so types cannot tell whether "
                "the first row is a header: say so with csv(header=True) or csv(header=False)"
            )
        return _first_full_row(rows) + 1

    def _named_header(self, rows: list[list[bytes]]) -> int | None:
        """A title that is just a column's name is narrower than the header, and loses to it."""
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
        holders = (
            number
            for number, row in enumerate(rows, 1)
            if all(find_name(name, _texts(row)) is not None for name in self._needs.names)
        )
        first = next(holders, None)
        if first and len(rows[first - 1]) == 1 < width:
            return next((n for n in holders if len(rows[n - 1]) > 1), first)
        return first

    def _no_such_column(self, head: Head, rows: list[list[bytes]]) -> JobError:
        header = _texts(rows[_first_full_row(rows)])
        name = next(name for name in self._needs.names if find_name(name, header) is None)
        hint = (
            f"; and the header {NOT_UTF8}" if re.search("[\udc80-\udcff]", "".join(header)) else ""
        )
        return JobError(f"{printable(head.name)}: {unknown_column(name, header)}{hint}")

    def _typed_header(self, rows: list[list[bytes]], is_last_look: bool) -> int | None:
        leading = next((i for i, row in enumerate(rows) if not self._is_heading(row)), len(rows))
        if leading == len(rows):  # if the column is simply wrong, the second row will say so
            return _first_full_row(rows) + 1 if is_last_look else None
        labelled = [n for n, row in enumerate(rows[:leading], 1) if self._has_labels(row)]
        # After the header, a row with nothing in the converted fields is data with a gap.
        return labelled[-1] if labelled else leading

    def _is_heading(self, row: list[bytes]) -> bool:
        for field, accepts in self._needs.accepts.items():
            cell = _cell(row, field)
            if cell and (accepts(cell) or is_missing_marker(cell) or _VALUE_LIKE.fullmatch(cell)):
                return False
        return not any(_NUMBER_OR_DATE.fullmatch(cell.strip()) for cell in row)

    def _has_labels(self, row: list[bytes]) -> bool:
        return any(_cell(row, field) for field in self._needs.accepts)


def _cell(row: list[bytes], index: int | str) -> bytes:
    return row[index].strip() if isinstance(index, int) and -len(row) <= index < len(row) else b""


def _texts(row: list[bytes]) -> list[str]:
    return [cell.decode(errors="surrogateescape") for cell in row]


def _first_full_row(rows: list[list[bytes]]) -> int:
    """The first row that is no title: a title fills its first cell alone, in a wider table."""
    return next((i for i, row in enumerate(rows) if any(cell.strip() for cell in row[1:])), 0)
