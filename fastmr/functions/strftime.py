"""The directives of `strftime`, as tables of text. No locale or C library has a say in them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from fastmr.errors import JobError
from fastmr.functions._strftime import Field

Part: TypeAlias = tuple[Field, Sequence[bytes]]  # a field, and the text for each of its values

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "- January February March April May June July August September October November December"
DAYS, MONTHS = _DAYS.split(), _MONTHS.split()[1:]

# Each directive's fields, with what each value of a field shows, and the format for that.
_DIRECTIVES: dict[str, tuple[Sequence[Field], Sequence[object], str]] = {
    "Y": ([Field.CENTURY, Field.SHORT_YEAR], range(100), "02"),
    "y": ([Field.SHORT_YEAR], range(100), "02"),
    "C": ([Field.CENTURY], range(100), "02"),
    "m": ([Field.MONTH], range(13), "02"),
    "B": ([Field.MONTH], _MONTHS.split(), ""),
    "b": ([Field.MONTH], _MONTHS.split(), ".3"),
    "d": ([Field.DAY], range(32), "02"),
    "e": ([Field.DAY], range(32), "2"),
    "j": ([Field.DAY_OF_YEAR], range(367), "03"),
    "A": ([Field.WEEKDAY], _DAYS.split(), ""),
    "a": ([Field.WEEKDAY], _DAYS.split(), ".3"),
    "u": ([Field.WEEKDAY], "1234567", ""),
    "w": ([Field.WEEKDAY], "1234560", ""),
    "U": ([Field.SUNDAY_WEEK], range(54), "02"),
    "W": ([Field.MONDAY_WEEK], range(54), "02"),
    "G": ([Field.ISO_CENTURY, Field.ISO_SHORT_YEAR], range(100), "02"),
    "g": ([Field.ISO_SHORT_YEAR], range(100), "02"),
    "V": ([Field.ISO_WEEK], range(54), "02"),
    "H": ([Field.HOUR], range(24), "02"),
    "I": ([Field.HOUR], [12, *range(1, 12)] * 2, "02"),
    "p": ([Field.HOUR], ["AM"] * 12 + ["PM"] * 12, ""),
    "M": ([Field.MINUTE], range(60), "02"),
    "S": ([Field.SECOND], range(60), "02"),
    "f": ([Field.MILLISECOND, Field.MICROSECOND], range(1000), "03"),
    "z": ([Field.COMPACT_OFFSET], (), ""),
    ":z": ([Field.OFFSET], (), ""),
    "Z": ([Field.ZONE_NAME], (), ""),
    "%": ([Field.NOTHING], "%", ""),
}
_UNPADDED = {f"-{letter}": (*_DIRECTIVES[letter][:2], "") for letter in "mdjHIMS"}
_SHORTHANDS = {
    "F": "%Y-%m-%d",
    "T": "%H:%M:%S",
    "R": "%H:%M",
    "D": "%m/%d/%y",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
    "c": "%a %b %e %H:%M:%S %Y",
}


@lru_cache(16)
def format_parts(format: str) -> Sequence[Part]:
    """A literal joins each entry of the table before it, so costs nothing to write."""
    parts: list[Part] = []
    for field, table in _parts(format):
        if field is Field.NOTHING and parts and parts[-1][1]:
            parts[-1] = parts[-1][0], [entry + table[0] for entry in parts[-1][1]]
        else:
            parts.append((field, table))
    return parts


def _parts(format: str) -> Iterator[Part]:
    for literal, name in re.findall(r"(?s)([^%]+)|%([-:]?.?)", format):
        if literal:
            yield Field.NOTHING, [literal.encode()]
        elif name in _SHORTHANDS:
            yield from _parts(_SHORTHANDS[name])
        elif directive := _DIRECTIVES.get(name) or _UNPADDED.get(name):
            fields, shown, spec = directive
            table = [f"{value:{spec}}".encode() for value in shown]
            yield from ((field, table) for field in fields)
        else:
            known = " ".join(f"%{name}" for name in (*_DIRECTIVES, *_UNPADDED, *_SHORTHANDS))
            raise JobError(f"the format {format!r} has %{name}; strftime() knows {known}")
