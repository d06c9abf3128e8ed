"""Tells a CSV's title and header from its data, by what the job reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple, Self

from fastmr.core.bad_records import NOT_UTF8
from fastmr.errors import JobError, Message, Option
from fastmr.expr.names import Names, unknown_column
from fastmr.functions._parse_number import is_missing_marker

Rows = Sequence[list[bytes]]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER_OR_DATE = (
    r"(?i)\s*(?:[-+]?\.?\d[\d\s.,:/+\-TZe]*(?:[ap]m)?|\d{4}年\d+月\d+.|"
    rf"(?:\d+\W*{_MONTH}|{_MONTH}\W*\d+)\W+\d[\d\W]*)\s*"
)
# What starts like a value and has no words after that is a mistyped one, and no label. Nor is
# what people write for a value that they lack.
_VALUE_LIKE = (
    rf"(?is)\W{{0,3}}(?:{_MONTH}\W*)?\d(?:{_MONTH}|(?![a-z]{{3}}).)*"
    r"|[-+]?inf(?:inity)?|#[a-z/0]+[!?]?|tb[acd]|n\.a\.?|[-–—?.]+|待定|未知|暂?无"
)
_SAY_SO = Message(
    "say so with {} or {}",
    Option("header", True),
    Option("header", False),
)
_WHICH_ROW = Message(
    "either of two rows may be the header: give the column by name, or pass over a title with {} "
    "or {}; if the first is the header, pass over it and add {}",
    Option("skip_rows"),
    Option("comment"),
    Option("header", False),
)


class RequiredFields(NamedTuple):
    """The fields that a job reads, and for those that it converts, a test of a cell."""

    fields: Sequence[int | str] = ()
    accepts: Mapping[int | str, Callable[[bytes], bool]] = {}
    takes_rows: bool = False  # whole
    is_distinct: bool = False  # it keeps one of each of those
    optional: Sequence[int | str] = ()  # more fields, for which it has defaults
    is_lenient: bool = False  # a record may be good though it fails every test

    @property
    def names(self) -> list[str]:
        return [field for field in self.fields if isinstance(field, str)]

    @property
    def width(self) -> int:
        reach = [i + 1 if i >= 0 else -i for i in self.fields if isinstance(i, int)]
        return max([1, *reach])

    @property
    def optional_names(self) -> list[str]:
        return [field for field in self.optional if isinstance(field, str)]

    def settled(self, readings: Iterable[Rows]) -> Self:
        """For one file, in which the optional names that its header has help to find that.

        `readings` are its first rows, split in each way that they may be.
        """
        if not self.optional_names:
            return self
        headed = () if self.names else readings
        found = max((_in_header(rows, self.optional_names) for rows in headed), key=len, default=[])
        fields = [*self.fields, *found]
        accepts = {f: test for f, test in self.accepts.items() if f in fields or isinstance(f, int)}
        return self._replace(fields=fields, accepts=accepts)

    def within(self, width: int) -> Self:
        """Without the tests of optional fields that rows of this width cannot have."""
        absent = {f for f in self.optional if isinstance(f, int) and not -width <= f < width}
        return self._replace(accepts={f: t for f, t in self.accepts.items() if f not in absent})

    def places(self, rows: Rows, fields: Iterable[int | str]) -> list[tuple[int | str, int]]:
        """Each of some fields with its index, in rows that have the job's names."""
        heading = by_names(rows, self.names) if self.names else None
        names = Names(texts(rows[heading.rows - 1]) if heading else ())
        return [(f, names.index(f) if isinstance(f, str) else f) for f in fields]


class Heading(NamedTuple):
    rows: int  # above the data
    has_header: bool = True  # as the last of them


NO_HEADING = Heading(0, has_header=False)


def find_heading(
    rows: Rows, needs: RequiredFields, header: bool | None, is_last_look: bool
) -> Heading | None:
    """None if it takes more rows to tell. Where there are two readings, it raises JobError."""
    if header is False or not rows:
        return NO_HEADING
    if needs.names:
        found = by_names(rows, needs.names)
        return _refuse_names(rows, needs.names) if is_last_look and not found else found
    if needs.optional_names and header is None:
        return _unnamed_header(rows, needs, is_last_look)
    needs = needs.within(max(map(len, rows)))
    if needs.accepts:
        leading = list(takewhile(lambda row: not _is_data(row, needs), rows))
        if len(leading) == len(rows) and not is_last_look:
            return None
        if found := _by_types(leading, rows, needs, header):
            if found.rows and header is None and needs.is_lenient:
                raise JobError("the first row may be a header, or a good record: " + _SAY_SO)
            return found
    elif header is None and not _tells_of_header(rows, needs):
        raise JobError(
            "the job converts no field, so types cannot tell whether the first row is a header: "
            + _SAY_SO
        )
    candidates = _by_position(rows)
    if needs.is_distinct:
        return _of_distinct_rows(rows, candidates, header)
    if len(candidates) > 1 and (needs.fields or not all(rows[candidates[0]])):
        raise JobError(_WHICH_ROW)
    return Heading(candidates[0] + 1)


def _tells_of_header(rows: Rows, needs: RequiredFields) -> bool:
    """A row that is taken for a header is still written, but it must not hide a key's repeat.

    Nor must it slip through a filter, so that takes only labels above a column of values.
    """
    if not needs.is_distinct:
        return needs.takes_rows and not needs.fields and _are_labels(rows)
    starts = [rows[index:] for index in _by_position(rows)]
    return not needs.fields or has_values(starts[0][0]) or any(map(_are_labels, starts))


def _of_distinct_rows(rows: Rows, candidates: Sequence[int], header: bool | None) -> Heading:
    """Such a job writes the rows above its header too, so it need not ask which that is."""
    first, last, width = candidates[0], candidates[-1], usual_width(rows)[0]
    below = next((i for i, row in enumerate(rows) if len(row) >= width and any(row[1:])), first)
    if width > 2 and all(rows[below]) and not has_values(rows[below]) and below > first:
        first = below
    elif not all(rows[first]) and _are_labels(rows[last:]):
        first = last
    if header is None:
        _refuse_years(rows[first])
    has_header = header or not has_values(rows[first])
    return Heading(first + has_header, has_header)


def _unnamed_header(rows: Rows, needs: RequiredFields, is_last_look: bool) -> Heading | None:
    """The job goes by names, so it expects a header; but this one has none of them."""
    if not (is_last_look or any(any(row[1:]) for row in rows)):
        return None
    found = find_heading(rows, needs, True, is_last_look)
    if found and has_values(rows[found.rows - 1]):
        raise JobError(
            "its first row has none of the job's names, and may be no header: " + _SAY_SO
        )
    return found


def _in_header(rows: Rows, names: Sequence[str]) -> list[str]:
    """The names in the first row that has any, unless it lies in the data."""
    fullest = 0
    for number, row in enumerate(rows):
        cells, filled = Names(texts(row)), sum(map(bool, row))
        found = [name for name in names if cells.find(name) is not None]
        if found and (filled > fullest or number in _by_position(rows)):
            return found
        fullest = max(fullest, filled)
    return []


def by_names(rows: Rows, names: Sequence[str]) -> Heading | None:
    """The first row that holds the names, unless it is a title or looks like a row of data."""
    width, is_below_a_full_row = usual_width(rows)[0], False
    found = None
    for number, row in enumerate(rows, 1):
        if _holds(texts(row), names, exactly=is_below_a_full_row):
            if len(row) > 1 or width == 1:
                return Heading(number)
            found = found or Heading(number)
        is_below_a_full_row = is_below_a_full_row or (
            len(row) == width > 1 and all(row) and not has_values(row)
        )
    return found


def _holds(cells: list[str], names: Sequence[str], exactly: bool) -> bool:
    return set(names) <= set(cells) if exactly else None not in map(Names(cells).find, names)


def _refuse_names(rows: Rows, names: Sequence[str]) -> Heading:
    header = texts(rows[_by_position(rows)[0]])
    found = Names(header)
    missing = next(name for name in names if found.find(name) is None)
    hint = "; and the header " + NOT_UTF8 if re.search("[\udc80-\udcff]", "".join(header)) else ""
    raise JobError(unknown_column(missing, header).message + hint)


def _by_types(
    leading: Rows, rows: Rows, needs: RequiredFields, header: bool | None
) -> Heading | None:
    """Of the `leading` rows, which hold no value, the header is the first of the fullest.

    It has a label where the job wants a value. None if `header` promises one that is not there.
    """
    least = max(needs.width, min(max(map(len, rows)), 2))
    labelled = {
        number: sum(map(bool, row))
        for number, row in enumerate(leading, 1)
        if len(row) >= least and not all(is_missing_marker(cell(row, f)) for f in needs.accepts)
    }
    if labelled:
        return Heading(max(labelled, key=labelled.__getitem__))
    if header:
        return None
    _refuse_years(next((row for row in rows if any(row[1:])), []))
    # With no header, only what cannot be a good record is a title.
    titles = takewhile(lambda row: _is_title(row, needs), leading if leading != list(rows) else ())
    return Heading(len(list(titles)), has_header=False)


def _is_data(row: list[bytes], needs: RequiredFields) -> bool:
    """Whether a row holds a value, or is complete but for gaps where the job wants those."""
    cells = {field: cell(row, field) for field in needs.accepts}
    if any(needs.accepts[f](text) or _is(_VALUE_LIKE, text) for f, text in cells.items()):
        return True
    has_gaps = len(row) >= needs.width and all(map(is_missing_marker, cells.values()))
    filled = sum(map(bool, row)) - sum(map(bool, cells.values()))
    return (has_gaps and 1 < filled == len(row) - len(cells)) or has_values(row)


def _is_title(row: list[bytes], needs: RequiredFields) -> bool:
    is_bad = len(row) < needs.width or not all(
        is_missing_marker(cell(row, f)) for f in needs.accepts
    )
    return is_bad and (len(row) == 1 or row[0].startswith(b"#"))


def _by_position(rows: Rows) -> list[int]:
    """The index of the header, or of the two rows that may be it."""
    first = next((i for i, row in enumerate(rows) if len(row) > 1), 0)
    # A row that fills only its first cell is a title, or a header with blank labels.
    full = next((i for i, row in enumerate(rows) if any(row[1:])), first)
    if full == first:
        # A full row is a title too seldom for a few rows of words to raise the doubt.
        is_usual = all(rows[first]) and not (rows[first][0][:1] == b"#" or has_values(rows[first]))
        is_doubtful = len(rows) - first > (6 if is_usual else 2)
        return [first, first + 1] if is_doubtful and _are_labels(rows[first + 1 :]) else [first]
    if _are_years(rows[full]) or _are_labels(rows[full:]):
        return [full]
    return [first] if len(rows[full]) == 2 and has_values(rows[full]) else [first, full]


def _are_labels(rows: Rows) -> bool:
    """Whether the first row is all labels, above a column of nothing but values."""
    labels, *data = rows
    if not data or has_values(labels) or any(map(is_missing_marker, labels)):
        return False
    return any(all(has_values(row[i : i + 1]) for row in data) for i in range(len(labels)))


def _refuse_years(row: list[bytes]) -> None:
    if _are_years(row):
        raise JobError(
            "its first row holds falling or rising years, so it may be a header: " + _SAY_SO
        )


def _are_years(row: list[bytes]) -> bool:
    """Whether a row's values are years that rise or count down, as in `country,2023,2024`."""
    values = [text for text in row if _is(_NUMBER_OR_DATE, text)]
    are_years = all(re.fullmatch(rb"(1[89]|2[01])\d\d", text) for text in values)
    steps = {int(b) - int(a) for a, b in pairwise(values)} if are_years else set()
    return steps == {-1} or min(steps, default=0) > 0


def usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest width, and how many rows have it."""
    return Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)


def texts(row: list[bytes]) -> list[str]:
    return [text.decode(errors="surrogateescape") for text in row]


def cell(row: list[bytes], index: int | str) -> bytes:
    return row[index].strip() if isinstance(index, int) and -len(row) <= index < len(row) else b""


def has_values(row: list[bytes]) -> bool:
    return any(_is(_NUMBER_OR_DATE, text) for text in row)


def _is(pattern: str, text: bytes) -> bool:
    """Most labels are one word, and then the slow patterns need not even be compiled."""
    if not text or (text.isalpha() and not text.lower().startswith((b"inf", b"tb"))):
        return False
    return bool(re.fullmatch(pattern, text.decode(errors="replace")))
