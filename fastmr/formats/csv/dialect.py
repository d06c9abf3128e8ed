"""How a table is written: what its reader was told, and what was found in each file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastmr.errors import JobError
from fastmr.expr.names import Names

TAB = b"\t"
ONE_COLUMN = b"\n"  # no row holds this outside quotes, so as a separator it leaves each row whole
ABSENT = 2**30  # an index beyond every row


class RowSyntax(NamedTuple):
    """All that it takes to split a row."""

    separator: bytes  # empty for runs of blanks
    quote: str | None
    escape: str | None
    trims: bool
    is_utf8: bool  # so that no-break and ideographic spaces are blanks too
    # A weak quote is text unless it and another enclose a whole cell, within one line.
    has_weak_quotes: bool
    width: int | None


class CsvOptions(NamedTuple):
    """The arguments of `csv`, or of `fields`."""

    is_table: bool
    sep: str | None
    header: bool | None = False
    quote: str | None = None
    trim: bool = False
    skip_rows: int = 0
    footer: int | None = 0
    comment: str | None = None
    escape: str | None = None
    is_quote_given: bool = True
    is_utf8: bool = False  # follows from the run's encoding

    def syntax(self, separator: bytes, width: int | None = None) -> RowSyntax:
        is_weak = separator == TAB and not self.is_quote_given
        return RowSyntax(
            separator, self.quote, self.escape, self.trim, self.is_utf8, is_weak, width
        )


class Dialect(NamedTuple):
    syntax: RowSyntax
    names: tuple[str, ...] | None = None
    headers: tuple[bytes, ...] = ()  # the header as written, its other spellings, and any title
    ending: bytes = b"\n"  # of the first row

    def positions(self, fields: Iterable[int | str]) -> Iterator[int]:
        """Where some fields are. One beyond the table is beyond every row."""
        names, counts, width = Names(self.names or ()), Counter(self.names), self.syntax.width
        for field in fields:
            if isinstance(field, int):
                yield field + width if width and -width <= field < 0 else field
            elif not width:  # the file has no rows, and so no header
                yield 0
            elif (index := names.find(field)) is None:  # the job has a default for it
                yield ABSENT
            elif counts[names.names[index]] > 1:
                raise ambiguous_column(field)
            else:
                yield index


def ambiguous_column(name: str) -> JobError:
    return JobError(f"several columns are named {name!r}: give one of them by number")
