"""Expressions: what a job computes from each record."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from types import EllipsisType
from typing import (
    Any,
    NamedTuple,
    NoReturn,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeGuard,
    runtime_checkable,
)

from fastmr.errors import JobError, bad_option
from fastmr.expr.literals import (
    Errors,
    alternatives,
    checked_bounds,
    checked_count,
    checked_decimal,
    checked_digits,
    checked_errors,
    checked_field,
    checked_format,
    checked_fraction,
    checked_limit,
    checked_seed,
    checked_separator,
    checked_step,
    checked_thousands,
    checked_unit,
    clamped,
    refuse_frame,
)
from fastmr.expr.node import post_order

_SHOWN_DEPTH = 7  # of a repr, which could otherwise double with each level

Constant: TypeAlias = str | bytes | int | float | datetime.date
Zone: TypeAlias = str | datetime.tzinfo
Operand: TypeAlias = "Expr | Constant | datetime.timedelta"
Text: TypeAlias = "Expr | str | bytes"


class HasDict(Protocol):
    def to_dict(self) -> Mapping[Any, Any]: ...


@runtime_checkable
class StoredTable(Protocol):
    """A `Result`, whose rows are joined where they lie."""

    def _as_table(self) -> object: ...


class LookupTable:
    """A lookup's keys, and values if it has any. It is hashed by identity, however large."""

    def __init__(self, keys: Iterable[object], values: Iterable[object] | None = None) -> None:
        self.keys = tuple(keys)
        self.values = None if values is None else tuple(values)
        self.indexes: dict[object, Any] = {}  # native ones, built once for all threads and runs

    def __reduce__(self) -> tuple[Any, ...]:
        return LookupTable, (self.keys, self.values)

    def __repr__(self) -> str:
        return f"<{len(self.keys)} entries>"


class Expr:
    """A value of each record. Start from `field`, `record` or `filename`."""

    __slots__ = ("args", "op", "params")
    __array_ufunc__ = None  # so that numpy's scalars defer to the reflected operators

    op: str
    args: tuple[Expr, ...]
    params: tuple[Any, ...]

    def __init__(self, op: str, args: Iterable[Operand] = (), params: tuple[Any, ...] = ()) -> None:
        operands = tuple(a if isinstance(a, Expr) else Expr("constant", (), (a,)) for a in args)
        for name, value in (("op", op), ("args", operands), ("params", params)):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("an expression cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        """Flat, since pickle would recurse down a long chain."""
        flat = list(post_order([self], lambda expr: expr.args, id))
        numbers = {id(expr): number for number, expr in enumerate(flat)}
        parts = [(type(e), e.op, [numbers[id(a)] for a in e.args], e.params) for e in flat]
        return _rebuild, (parts,)

    def __repr__(self) -> str:
        return self._shown(_SHOWN_DEPTH)

    def _shown(self, depth: int) -> str:
        if self.op == "constant" or not depth:
            return repr(self.params[0]) if depth else "..."
        args = [arg._shown(depth - 1) for arg in self.args]
        if not self.op.isidentifier():
            return f"({args[0]} {self.op} {args[1]})" if args[1:] else f"({self.op}{args[0]})"
        params = self.params[:-1] if self.op in ("date", "time", "iso_date") else self.params
        given = [repr(p) for p in params if p is not None and p is not False]
        if self.op in ("when", "abs", "round"):
            return f"{self.op}({', '.join(args + given)})"
        call = f"{self.op}({', '.join(args[1:] + given)})"
        return f"{args[0]}.{call}" if args else call

    def __bool__(self) -> NoReturn:
        raise JobError(
            f"{self!r} has no truth value: join conditions with &, | and ~, each in parentheses, "
            "instead of and, or, not, in and chained comparisons"
        )

    def __iter__(self) -> NoReturn:
        raise JobError(f"{self!r} cannot be iterated: use .contains() or .isin() instead of `in`")

    def __hash__(self) -> NoReturn:
        """With a hash, `expr in {...}` would be plain False."""
        raise JobError(
            f"{self!r} cannot be in a set or be a dict's key: use .isin() instead of `in`, "
            ".lookup() instead of [], and on=[(left, right)] in a join"
        )

    def _apply(self, op: str, *params: object) -> Expr:
        for param in params:
            if isinstance(param, Expr):
                raise JobError(f".{op}() takes constants, and {param!r} is an expression")
        return Expr(op, [self], params)

    def integer(self, thousands: str | None = None, *, errors: Errors = "raise") -> Expr:
        """Convert to a 64-bit integer. With `errors="missing"`, what is none is no bad record."""
        return self._apply("integer", checked_thousands(thousands, None), checked_errors(errors))

    def number(
        self,
        unit: str | None = None,
        decimal: str = ".",
        thousands: str | None = None,
        *,
        errors: Errors = "raise",
    ) -> Expr:
        """Convert to a float. `unit` may follow the number, and is written back in text output."""
        decimal = checked_decimal(decimal)
        unit, thousands = checked_unit(unit), checked_thousands(thousands, decimal)
        return self._apply("number", unit, decimal, thousands, checked_errors(errors))

    def date(
        self,
        format: str | None = None,
        *,
        year: int | None = None,
        errors: Errors = "raise",
        option: str = "format",
    ) -> Expr:
        """Convert to a date, dropping any time. The arguments are as for `time`."""
        format = checked_format(format, year)
        return self._apply("date", format, year, None, checked_errors(errors), option)

    def time(
        self,
        format: str | None = None,
        *,
        year: int | None = None,
        zone: Zone | None = None,
        errors: Errors = "raise",
        option: str = "format",
    ) -> Expr:
        """Convert to a date with a time of day, and with its offset from UTC if it has one.

        format: as for `strptime`, or "epoch", "epoch_ms" or "epoch_us" for Unix times.
        year:   for a format that has none.
        zone:   such as "Asia/Shanghai", for the times that have no offset.
        errors: "missing" gives a missing value where the record would be bad.
        option: what errors call `format`, where a function of your own passes it on.
        """
        format = checked_format(format, year)
        return self._apply("time", format, year, zone, checked_errors(errors), option)

    def iso_date(
        self, format: str | None = None, *, errors: Errors = "raise", option: str = "format"
    ) -> Expr:
        """The text with its date spelled as 2017-11-28, and with any time of day that it has."""
        format = checked_format(format, None)
        return self._apply("iso_date", format, None, None, checked_errors(errors), option)

    def text(self) -> Expr:
        """Any value as text output shows it."""
        return self._apply("text")

    def in_zone(self, zone: Zone | None) -> Expr:
        """The same instant on a zone's clock or, for None, the same clock with no offset."""
        return self._apply("in_zone", zone)

    def year(self) -> Expr:
        """The date on which the year began."""
        return self._apply("year")

    def month(self) -> Expr:
        """The date on which the month began."""
        return self._apply("month")

    def day(self) -> Expr:
        """The date."""
        return self._apply("day")

    def hour(self) -> Expr:
        """The time at which the hour began."""
        return self._apply("hour")

    def minute(self) -> Expr:
        """The time at which the minute began."""
        return self._apply("minute")

    def floor(self, step: datetime.timedelta) -> Expr:
        """The start of its interval. Those count from 1970, and whole weeks from a Monday."""
        return self._apply("floor", checked_step(step))

    def weekday(self) -> Expr:
        """From 0 for Monday to 6 for Sunday."""
        return self._apply("weekday")

    def strftime(self, format: str) -> Expr:
        """As `datetime.strftime`, with English names."""
        return self._apply("strftime", format)

    def log(self) -> Expr:
        """The natural logarithm. It is missing unless the number is above zero."""
        return self._apply("log")

    def exp(self) -> Expr:
        return self._apply("exp")

    def sqrt(self) -> Expr:
        """The square root. That of a negative number is missing."""
        return self._apply("sqrt")

    def __getitem__(self, positions: int | str | slice) -> Expr:
        """The piece or character `[i]`, or a JSON object's `["key"]`; missing if there is none.

        `[a:b]` is those pieces or characters.
        """
        if isinstance(positions, str):
            return self._apply("item", positions)
        if isinstance(positions, SupportsIndex):
            return self._apply("item", clamped(positions))
        return Expr("slice", [self, *checked_bounds(positions, Expr)])

    def lower(self) -> Expr:
        """As `str.lower`."""
        return self._apply("lower")

    def upper(self) -> Expr:
        """As `str.upper`."""
        return self._apply("upper")

    def strip(self, chars: Text | None = None) -> Expr:
        """As `str.strip`."""
        return Expr("strip", [self] if chars is None else [self, chars])

    def lstrip(self, chars: Text | None = None) -> Expr:
        """As `str.lstrip`."""
        return Expr("lstrip", [self] if chars is None else [self, chars])

    def rstrip(self, chars: Text | None = None) -> Expr:
        """As `str.rstrip`."""
        return Expr("rstrip", [self] if chars is None else [self, chars])

    def replace(self, old: Text, new: Text, count: int = -1) -> Expr:
        """As `str.replace`."""
        return Expr("replace", [self, old, new], (checked_limit("count", count),))

    def find(self, text: Text) -> Expr:
        """As `str.find`: the position of the first match, or -1."""
        return Expr("find", [self, text])

    def len(self) -> Expr:
        """The number of characters, or of pieces."""
        return self._apply("len")

    def split(self, sep: str | None = None, maxsplit: int = -1) -> Expr:
        """As `str.split`: the pieces between each `sep`, or between runs of white space."""
        return self._apply("split", checked_separator(sep), checked_limit("maxsplit", maxsplit))

    def chars(self) -> Expr:
        """The characters, as pieces."""
        return self._apply("chars")

    def findall(self, regex: str) -> Expr:
        """Each match, or its one group, as pieces."""
        return self._apply("findall", regex)

    def ngrams(self, n: int) -> Expr:
        """Each run of `n` pieces, joined by a space."""
        return self._apply("ngrams", checked_count("n", n))

    def explode(self) -> Expr:
        """A row for each piece. A job explodes one thing, and may use it many times."""
        return self._apply("explode")

    def sub(self, regex: str, text: str) -> Expr:
        """As `re.sub`: `text` replaces each match, and may refer to its groups."""
        return self._apply("sub", regex, text)

    def extract(self, regex: str) -> Expr:
        """The first group of the first match, or all of it if there is no group; else missing."""
        return self._apply("extract", regex)

    def lookup(self, table: Mapping[Any, Any] | HasDict | StoredTable) -> Expr:
        """The value for this key in a mapping or in a two-column `Result`; else missing."""
        if isinstance(table, StoredTable):
            return self._apply("lookup", table._as_table())
        refuse_frame("lookup", table)
        if not isinstance(table, Mapping) and not hasattr(table, "to_dict"):
            raise JobError(f"lookup() takes a mapping or a Result, not {table!r:.60}")
        mapping = table if isinstance(table, Mapping) else table.to_dict()
        return self._apply("lookup", LookupTable(mapping.keys(), mapping.values()))

    def with_field(self, field: int | str | Expr, value: Operand) -> Expr:
        """The record as written, with one field replaced. A missing value leaves it as it was."""
        if isinstance(field, Expr) and field.op == "field":
            field = field.params[0]
        return Expr("with_field", [self, value], (checked_field(field),))

    def contains(self, text: Text) -> Expr:
        """As `text in self`."""
        return self.find(text) >= 0 if isinstance(text, Expr) else self._apply("contains", text)

    def startswith(self, text: Text | tuple[Text, ...]) -> Expr:
        """As `str.startswith`."""
        return Expr("startswith", [self, *alternatives(text)])

    def endswith(self, text: Text | tuple[Text, ...]) -> Expr:
        """As `str.endswith`."""
        return Expr("endswith", [self, *alternatives(text)])

    def isdigit(self) -> Expr:
        """As `str.isdigit`."""
        return self._apply("isdigit")

    def isalpha(self) -> Expr:
        """As `str.isalpha`."""
        return self._apply("isalpha")

    def matches(self, regex: str) -> Expr:
        """Whether `regex` matches anywhere in the text."""
        return self._apply("matches", regex)

    def isin(self, values: Iterable[Constant] | StoredTable) -> Expr:
        """Whether the value is in a collection, or in the first column of a `Result`."""
        if isinstance(values, StoredTable):
            return self._apply("isin", values._as_table())
        refuse_frame("isin", values)
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise JobError(f"isin() takes a collection of values, not {values!r}")
        return self._apply("isin", LookupTable(values))

    def is_missing(self) -> Expr:
        """Whether there is no value. An empty field or `NA` is text until it is converted."""
        return self._apply("is_missing")

    def fill_missing(self, other: Operand) -> Expr:
        """The value, or `other` where it is missing."""
        return Expr("fill_missing", [self, other])

    def __add__(self, other: Operand) -> Expr:
        return Expr("+", [self, other])

    def __radd__(self, other: Operand) -> Expr:
        return Expr("+", [other, self])

    def __sub__(self, other: Operand) -> Expr:
        """Of two dates or times, the seconds between them."""
        return Expr("-", [self, other])

    def __rsub__(self, other: Constant) -> Expr:
        return Expr("-", [other, self])

    def __mul__(self, other: Operand) -> Expr:
        return Expr("*", [self, other])

    def __rmul__(self, other: Constant) -> Expr:
        return Expr("*", [other, self])

    def __truediv__(self, other: Operand) -> Expr:
        return Expr("/", [self, other])

    def __rtruediv__(self, other: Constant) -> Expr:
        return Expr("/", [other, self])

    def __floordiv__(self, other: Operand) -> Expr:
        return Expr("//", [self, other])

    def __rfloordiv__(self, other: Constant) -> Expr:
        return Expr("//", [other, self])

    def __mod__(self, other: Operand) -> Expr:
        return Expr("%", [self, other])

    def __rmod__(self, other: Constant) -> Expr:
        return Expr("%", [other, self])

    def __neg__(self) -> Expr:
        return self._apply("-")

    def __pow__(self, other: Operand) -> Expr:
        return Expr("**", [self, other])

    def __rpow__(self, other: Constant) -> Expr:
        return Expr("**", [other, self])

    def __abs__(self) -> Expr:
        return self._apply("abs")

    def __round__(self, ndigits: int | None = None) -> Expr:
        return self._apply("round", checked_digits(ndigits))

    def __eq__(self, other: Operand) -> Expr:  # type: ignore[override]
        return Expr("==", [self, other])

    def __ne__(self, other: Operand) -> Expr:  # type: ignore[override]
        return Expr("!=", [self, other])

    def __lt__(self, other: Operand) -> Expr:
        return Expr("<", [self, other])

    def __le__(self, other: Operand) -> Expr:
        return Expr("<=", [self, other])

    def __gt__(self, other: Operand) -> Expr:
        return Expr(">", [self, other])

    def __ge__(self, other: Operand) -> Expr:
        return Expr(">=", [self, other])

    def __and__(self, other: Operand) -> Expr:
        return Expr("&", [self, other])

    def __rand__(self, other: Constant) -> Expr:
        return Expr("&", [other, self])

    def __or__(self, other: Operand) -> Expr:
        return Expr("|", [self, other])

    def __ror__(self, other: Constant) -> Expr:
        return Expr("|", [other, self])

    def __invert__(self) -> Expr:
        return self._apply("__invert__")


def _rebuild(flat: Iterable[tuple[type[Expr], str, list[int], tuple[Any, ...]]]) -> Expr:
    built: list[Expr] = []
    for cls, op, args, params in flat:
        built.append(cls(op, [built[number] for number in args], params))
    return built[-1]


class Order(NamedTuple):
    """A term of `order_by`, or of `top`'s `by`."""

    term: str | Expr | None  # None is the order of first appearance
    descending: bool


def field(name: int | str, default: Constant | EllipsisType | None = ...) -> Expr:
    """A field, by its index from 0 or its name. It is text until it is converted.

    `default` stands in where a record, or a whole file, lacks the field. None is a missing value.
    """
    if not isinstance(default, Constant | EllipsisType | None):
        raise bad_option("default", "text, a number, a date or None", default)
    return Expr("field", (), (checked_field(name), *([] if default is ... else [default])))


def record(raw: bool = False) -> Expr:
    """The whole record. With `raw`, bytes that are not UTF-8 are carried to an output file."""
    return Expr("record", (), (raw,))


def filename() -> Expr:
    """The path of the record's file."""
    return Expr("filename")


def when(condition: Expr, then: Operand | None, otherwise: Operand | None = None) -> Expr:
    """`then` where the condition is true, and else `otherwise`. None is a missing value."""
    return Expr("when", [condition, value(then), value(otherwise)])


def value(constant: Operand | None) -> Expr:
    """The same value for each record. None is a missing one."""
    return constant if isinstance(constant, Expr) else Expr("constant", (), (constant,))


def sample(fraction: float, seed: int = 0) -> Expr:
    """A condition that this share of records meet. They are the same ones in every run."""
    return Expr("sample", [Expr("position")], (checked_fraction(fraction), checked_seed(seed)))


def desc(term: str | Expr | Order) -> Order:
    """Highest first."""
    return Order(term.term if isinstance(term, Order) else term, True)


def asc(term: str | Expr) -> Order:
    """Lowest first."""
    return Order(term, False)


def first_seen() -> Order:
    """The order in which keys first appear in the input."""
    return Order(None, False)


def is_record(expr: object) -> TypeGuard[Expr]:
    """Whether it is the whole record, perhaps with new fields."""
    return isinstance(expr, Expr) and expr.op in ("record", "with_field")


def is_raw_record(expr: Expr) -> bool:
    return expr.op == "record" and bool(expr.params[0])


def listed(terms: object) -> list[Any]:
    """One term of an order, or several."""
    if isinstance(terms, Iterable) and not isinstance(terms, str | Expr | Order):
        return list(terms)
    return [terms]
