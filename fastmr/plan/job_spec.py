"""The parts of a job, and which of them go together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

from fastmr.aggregates.api import Aggregate, Columns
from fastmr.errors import Advice, JobError, Message, bad_option
from fastmr.expr.expr import Expr, Order, is_record, listed
from fastmr.expr.names import named
from fastmr.formats.base import Format
from fastmr.formats.text.lines import lines

Pairs: TypeAlias = Iterable[tuple[Any, Any]] | None
Mapper: TypeAlias = Callable[[Any], Pairs]
Reducer: TypeAlias = Callable[[Any, Iterator[Any]], Pairs]


class Translation(Enum):
    """How far a plan goes with Python's functions."""

    NONE = 0
    SAFE = 1  # whatever comes, the run goes on
    SPECULATIVE = 2  # pairs may be typed and folded, and what does not fit that raises `Misfit`
    # That takes JSON's values to be texts as keys, and else integers. These let keys be anything.
    OF_FLOATS = 3
    OF_INTEGERS = 4

    @property
    def is_speculative(self) -> bool:
        return self not in (Translation.NONE, Translation.SAFE)


@dataclass(frozen=True, eq=False, kw_only=True)
class JobSpec:
    format: Format | None = None
    where: Expr | None = None
    key: Columns | None = None
    value: Columns | None = None
    reduce: Expr | Mapping[str, Expr] | Reducer | None = None
    select: Columns | None = None
    map: Mapper | None = None
    combine: Reducer | None = None
    columns: Sequence[str] | None = None
    order_by: str | Expr | Order | Sequence[str | Expr | Order] | None = None
    limit: int | None = None

    @property
    def draft_format(self) -> Format:
        """Its format until the sources say more."""
        return self.format or lines()

    @property
    def reducer(self) -> Reducer | None:
        return self.reduce if callable(self.reduce) else None

    @property
    def shuffles(self) -> bool:
        return self.key is not None or self.reduce is not None

    @property
    def selected(self) -> dict[str, object]:
        """Its own columns by name, unless it selects whole records."""
        return {} if self.select is None or is_record(self.select) else named(self.select, "value")

    @property
    def orders(self) -> list[Order]:
        terms = [] if self.order_by is None else listed(self.order_by)
        return [term if isinstance(term, Order) else Order(term, False) for term in terms]

    def __post_init__(self) -> None:
        """Refuse parts of the wrong type, and parts that contradict each other."""
        has_map, has_reduce = self.map is not None, self.reduce is not None
        for is_wrong, message in (
            (not isinstance(self.format, Format | None), "format= takes a format, such as csv()"),
            (has_map and not callable(self.map), "map= takes a function"),
            (self.combine and not callable(self.combine), "combine= takes a function"),
            (self.combine and not (has_map and has_reduce), "combine= needs map= and reduce="),
            (
                getattr(self.reduce, "__module__", "") in ("builtins", Aggregate.__module__)
                and callable(self.reduce),
                "reduce= takes an aggregate, such as fastmr.sum() with its parentheses",
            ),
            (
                has_map and any(p is not None for p in (self.key, self.value, self.select)),
                "a mapper yields the keys and values, so map= goes without key=, value= or select=",
            ),
            (
                self.select is not None and self.shuffles,
                "select= is for a job with neither key= nor reduce=",
            ),
            (self.value is not None and not has_reduce, "value= needs reduce="),
            (
                self.limit is not None and not (type(self.limit) is int and self.limit >= 0),
                Message(
                    "{} takes a count of rows, not {}",
                    Advice("limit= (or top=)", "--top"),
                    repr(self.limit),
                ),
            ),
        ):
            if is_wrong:
                raise JobError(message)
        self._check_columns()
        self._check_orders()

    def _check_columns(self) -> None:
        if (names := self.columns) is None:
            return
        if not (self.map or self.reducer):
            raise JobError(
                "columns= names the pairs of a Python mapper or reducer: "
                "name other columns with a dict in key=, reduce= or select="
            )
        are_names = isinstance(names, list | tuple) and all(isinstance(n, str) for n in names)
        if not (are_names and 0 < len(names) == len(set(names))):
            raise bad_option("columns", "a list of different names", names)

    def _check_orders(self) -> None:
        takes_only_names = self.map or self.reducer or (self.shuffles and self.reduce is None)
        for term, _ in self.orders:
            if isinstance(term, Expr) and takes_only_names:
                raise JobError(
                    "in a job with map=, or with key= and no aggregate, order_by= takes names of "
                    f"result columns, and {term!r} is an expression"
                )
            if not isinstance(term, str | Expr | None):
                takes = "names, expressions, desc() of those, and first_seen()"
                raise bad_option("order_by", takes, term)
