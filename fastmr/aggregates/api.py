"""Aggregates: what a job computes from each group.

All pass over missing values. Without an expression they take the mapper's values, or `value`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from fastmr.errors import bad_option
from fastmr.expr.expr import Expr, Order, listed

Columns: TypeAlias = Expr | Sequence[Expr] | Mapping[str, Expr]


class Aggregate(NamedTuple):
    name: str
    value: Expr | None = None
    options: Any = None  # as its entry in `AGGREGATES` wants them


class TopOptions(NamedTuple):
    k: int
    by: tuple[Order, ...]
    distinct: Expr | None
    select: Columns | None
    keep_key: bool


def count(value: Expr | None = None) -> Aggregate:
    """The number of records, of an expression's values, or of records that meet a condition."""
    return Aggregate("count", value)


def sum(value: Expr | None = None) -> Aggregate:
    """The exact sum, rounded once if the values are floats."""
    return Aggregate("sum", value)


def min(value: Expr | None = None) -> Aggregate:
    """The lowest value."""
    return Aggregate("min", value)


def max(value: Expr | None = None) -> Aggregate:
    """The highest value."""
    return Aggregate("max", value)


def mean(value: Expr | None = None) -> Aggregate:
    """The exact sum over the number of values."""
    return Aggregate("mean", value)


def median(value: Expr | None = None) -> Aggregate:
    """The exact median."""
    return Aggregate("median", value, 0.5)


def quantile(value: Expr | None, q: float) -> Aggregate:
    """The exact quantile, interpolated as numpy's is by default."""
    return Aggregate("quantile", value, q)


def variance(value: Expr | None = None) -> Aggregate:
    """The variance of a sample."""
    return Aggregate("variance", value)


def stddev(value: Expr | None = None) -> Aggregate:
    """The standard deviation of a sample."""
    return Aggregate("stddev", value)


def corr(x: Expr, y: Expr) -> Aggregate:
    """Pearson's correlation, over the records that have both values."""
    return Aggregate("corr", x, y)


def count_distinct(value: Expr | None = None) -> Aggregate:
    """The exact number of different values."""
    return Aggregate("count_distinct", value)


def first(value: Expr | None = None) -> Aggregate:
    """The earliest value in the input."""
    return Aggregate("first", value)


def last(value: Expr | None = None) -> Aggregate:
    """The latest value in the input."""
    return Aggregate("last", value)


def collect(value: Expr | None = None) -> Aggregate:
    """A list of the values, in input order."""
    return Aggregate("collect", value)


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
    return Aggregate("top", None, TopOptions(k, orders, distinct, select, keep_key))
