"""Aggregates: what a job computes from each group.

All pass over missing values. Without an expression they take the mapper's values, or `value`.
They combine as expressions do: `round(sum(price) / count(), 2)`.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias

from fastmr.errors import JobError, bad_option
from fastmr.expr.expr import Expr, Order, listed
from fastmr.expr.search import expressions_in

Columns: TypeAlias = Expr | Sequence[Expr] | Mapping[str, Expr]


class Aggregate(Expr):
    """A value of each group. Its `args` are all the expressions that it reads from records."""

    __slots__ = ()

    @classmethod
    def of(cls, name: str, value: Expr | None = None, options: Any = None) -> Self:
        operands = [*expressions_in([value, options], inside=lambda expr: ())]
        if inner := aggregates_in(operands):
            raise JobError(
                f"{name}() reads records, and {inner[0]!r} is a value of a group: to aggregate "
                "groups, run a second job on the result of the first"
            )
        return cls("aggregate", operands, (name, value, options))

    @property
    def name(self) -> str:
        return str(self.params[0])

    @property
    def value(self) -> object:
        return self.params[1]

    @property
    def options(self) -> Any:
        """As its entry in `AGGREGATES` wants them."""
        return self.params[2]

    def _shown(self, depth: int) -> str:
        args = (arg._shown(depth and depth - 1) for arg in self.args)
        return f"{self.name}({', '.join(args)})"


def aggregates_in(part: object) -> list[Aggregate]:
    """Those anywhere in a part of a job."""
    return [expr for expr in expressions_in(part) if isinstance(expr, Aggregate)]


class TopOptions(NamedTuple):
    k: int
    by: tuple[Order, ...]
    distinct: Expr | None
    select: Columns | None
    keep_key: bool


class ChoiceOptions(NamedTuple):
    by: tuple[Expr, ...]
    keep_key: bool


def count(value: Expr | None = None) -> Aggregate:
    """The number of records, of an expression's values, or of records that meet a condition."""
    return Aggregate.of("count", value)


def sum(value: Expr | None = None) -> Aggregate:
    """The exact sum, rounded once if the values are floats."""
    return Aggregate.of("sum", value)


def min(value: Expr | None = None) -> Aggregate:
    """The lowest value."""
    return Aggregate.of("min", value)


def max(value: Expr | None = None) -> Aggregate:
    """The highest value."""
    return Aggregate.of("max", value)


def mean(value: Expr | None = None) -> Aggregate:
    """The exact sum over the number of values."""
    return Aggregate.of("mean", value)


def median(value: Expr | None = None) -> Aggregate:
    """The middle value, or the mean of the middle two."""
    return Aggregate.of("median", value)


def quantile(value: Expr | None, q: float) -> Aggregate:
    """The exact quantile, interpolated as numpy's is by default."""
    if isinstance(q, bool) or not (isinstance(q, Real) and 0 <= q <= 1):
        raise bad_option("q", "a number from 0 to 1, such as 0.99 for the 99th percentile", q)
    return Aggregate.of("quantile", value, float(q))


def variance(value: Expr | None = None) -> Aggregate:
    """The variance of a sample."""
    return Aggregate.of("variance", value)


def stddev(value: Expr | None = None) -> Aggregate:
    """The standard deviation of a sample."""
    return Aggregate.of("stddev", value)


def corr(x: Expr, y: Expr) -> Aggregate:
    """Pearson's correlation, over the records that have both values."""
    if x is None or y is None:
        raise JobError("corr() needs two expressions, such as field(1).number()")
    return Aggregate.of("corr", x, y)


def count_distinct(value: Expr | None = None) -> Aggregate:
    """The exact number of different values."""
    return Aggregate.of("count_distinct", value)


def first(
    value: Expr | None = None, *, by: Expr | Sequence[Expr] = (), keep_key: bool = True
) -> Aggregate:
    """The earliest value in the input, of the records whose `by` is lowest.

    A missing `by` ranks after all others, and a field of text by the number or time that it spells.
    `keep_key=False` leaves out the key's columns; then `record()` gives the record's own.
    """
    return Aggregate.of("first", value, ChoiceOptions(tuple(listed(by)), keep_key))


def last(
    value: Expr | None = None, *, by: Expr | Sequence[Expr] = (), keep_key: bool = True
) -> Aggregate:
    """The latest value in the input, of the records whose `by` is highest. See `first`."""
    return Aggregate.of("last", value, ChoiceOptions(tuple(listed(by)), keep_key))


def collect(value: Expr | None = None) -> Aggregate:
    """A list of the values, in input order."""
    return Aggregate.of("collect", value)


def top(
    k: int,
    by: Expr | Order | Sequence[Expr | Order] | None = None,
    distinct: Expr | None = None,
    select: Columns | None = None,
    *,
    keep_key: bool = True,
) -> Aggregate:
    """Up to `k` rows a group, best first, holding the `select` columns (by default, `by`).

    Higher is better unless a term is wrapped in `asc`. A list that has `desc` in it reads as
    `order_by` does, so `[hot, asc(time)]` and `[desc(hot), time]` are the same. With `distinct`,
    each of its values gives at most one row. `keep_key=False` leaves out the key's columns.
    """
    if type(k) is not int or k < 1:
        raise bad_option("k", "a count of 1 or more", k)
    terms = [] if by is None else listed(by)
    reads_as_order = any(isinstance(term, Order) and term.descending for term in terms)
    orders = tuple(t if isinstance(t, Order) else Order(t, not reads_as_order) for t in terms)
    return Aggregate.of("top", None, TopOptions(k, orders, distinct, select, keep_key))
