"""The layout that a job of whole rows gives them all: that of the first file that has rows."""

from collections import ChainMap, Counter, defaultdict
from typing import Any, NamedTuple

from fastmr.errors import InputError, Message, Option, printable
from fastmr.expr.names import free_name, loose_name
from fastmr.formats.csv.dialect import Dialect


class FirstFile(NamedTuple):
    dialect: Dialect
    bom: bytes
    preamble: bytes  # all that precedes its first record
    encoding: str
    is_rewritten: bool

    @property
    def header(self) -> bytes:
        """Its header line as it is written, without any title."""
        headers, ending = self.dialect.headers, self.dialect.ending
        return self.bom + (headers[0] + ending if headers else b"")

    def fields(self) -> dict[str, int | str]:
        """Each column's name and field. One that is repeated or blank goes by index."""
        names = self.dialect.names or [""] * (self.dialect.syntax.width or 1)
        counts, fields = Counter(names), dict[str, int | str]()
        taken = ChainMap[str, Any](fields, counts)
        for index, name in enumerate(names):
            is_new = name and name not in fields
            title = name if is_new else free_name(f"{name or 'field'}_{index}", taken)
            fields[title] = name if name and counts[name] == 1 else index
        return fields

    def order_in(self, other: Dialect) -> list[int] | None:
        """Where each of its columns is in another file, unless that one's rows can stay as read."""
        if not other.syntax.width or _layout(other) == _layout(self.dialect):
            return None
        places = defaultdict[str, list[int]](list)
        for index, name in reversed(list(enumerate(_labels(other)))):
            places[name].append(index)
        return [places[name].pop() for name in _labels(self.dialect)]

    def check(self, name: str, other: Dialect) -> None:
        if not other.syntax.width:
            return
        if sorted(_labels(other)) != sorted(_labels(self.dialect)):
            raise InputError(
                Message(
                    "{} has other columns than the first file, and the job takes whole records: "
                    "run it on each, or select fields; files with no header need {}",
                    printable(name),
                    Option("header", False),
                )
            )
        if self.is_rewritten and self.order_in(other):
            raise InputError(
                f"{printable(name)} has another separator or order of columns than the first "
                "file, and the job changes nothing but some fields: run it on each"
            )


def _labels(dialect: Dialect) -> list[str]:
    return [loose_name(name) for name in dialect.names or [""] * (dialect.syntax.width or 1)]


def _layout(dialect: Dialect) -> object:
    return dialect.syntax, _labels(dialect)
