"""From the flags of `fastmr run` to the parts of a `Job`."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import NamedTuple

import click

import fastmr as mr
from fastmr.aggregates.api import TopOptions, aggregates_in
from fastmr.cli import terms
from fastmr.cli.expressions import Reader
from fastmr.cli.syntax import Syntax, parse
from fastmr.cli.terms import Term
from fastmr.expr.expr import is_record
from fastmr.expr.names import Names, listed_names, name_of
from fastmr.plan.combined import keys_in
from fastmr.plan.job_spec import JobSpec


class Query(NamedTuple):
    where: Sequence[Syntax]
    by: Sequence[Syntax]
    agg: Sequence[Syntax]
    select: Sequence[Syntax]
    order_by: Sequence[Syntax]
    top: int | None

    @classmethod
    def of(
        cls,
        where: Sequence[str] = (),
        by: Sequence[str] = (),
        agg: Sequence[str] = (),
        select: Sequence[str] = (),
        order_by: Sequence[str] = (),
        top: int | None = None,
    ) -> Query:
        if select and (by or agg):
            raise click.UsageError("--select cannot go with --by or --agg, which give the columns")
        return cls(
            parse("--where", where),
            parse("--by", by, takes_names=True),
            parse("--agg", agg or ["count()"] * bool(by), takes_names=True),
            parse("--select", select, takes_names=True),
            parse("--order-by", order_by),
            top,
        )

    @property
    def streams(self) -> bool:
        return not (self.agg or self.order_by)

    @property
    def of_records(self) -> Sequence[Syntax]:
        """The expressions that read records. The order of groups reads only their columns."""
        return [
            *self.where,
            *self.by,
            *self.agg,
            *self.select,
            *(() if self.agg else self.order_by),
        ]


class Column(NamedTuple):
    syntax: Syntax
    term: Term


def job_parts(query: Query, reader: Reader) -> dict[str, Term]:
    """The keywords of its `Job`."""
    parts = {}
    if query.where:
        conditions = (_condition(syntax, reader) for syntax in query.where)
        parts["where"] = reduce(partial(terms.binary, ast.BitAnd()), conditions)
        reader.inference.where = parts["where"].value
    columns = _named([_placed(s, reader.column(s)) for s in (*query.by, *query.agg, *query.select)])
    _check_groups(list(columns.values()))
    orders = [_order(syntax, columns, query, reader) for syntax in query.order_by]
    if query.by and query.top is not None and not orders:
        first = list(columns)[len(query.by)]
        orders = [terms.api(mr.desc, _ranking(first, columns, query, reader))]
    for keyword, flag in {"key": "--by", "reduce": "--agg", "select": "--select"}.items():
        if own := {name: c for name, c in columns.items() if c.syntax.flag == flag}:
            parts[keyword] = _as_part(own)
    if orders:
        parts["order_by"] = terms.listed(orders) if orders[1:] else orders[0]
    return parts if query.top is None else parts | {"limit": terms.constant(query.top)}


def join_keys(on: Sequence[Syntax], reader: Reader) -> Term:
    """Each is an expression of both sides, or `left=right`, or `left == right`."""

    def key(syntax: Syntax) -> Term:
        bare = syntax._replace(name=None)
        match syntax.node:
            case _ if syntax.name:
                return terms.tupled(map(reader.column, (syntax.label, bare)))
            case ast.Compare(left, [ast.Eq()], [right]):
                return terms.tupled(reader.column(bare.at(side)) for side in (left, right))
        return reader.column(syntax)

    return terms.listed(map(key, on))


def _condition(syntax: Syntax, reader: Reader) -> Term:
    return _placed(syntax, reader.condition(syntax)).term


def _placed(syntax: Syntax, term: Term) -> Column:
    """It must have an aggregate in `--agg`, and none elsewhere."""
    has_aggregates = bool(aggregates_in(term.value))
    if has_aggregates and syntax.flag != "--agg":
        raise syntax.mistake("an aggregate belongs in --agg")
    if syntax.flag == "--agg" and not has_aggregates:
        raise syntax.mistake("it has no aggregate, such as count(), sum(x) or first(x)")
    return Column(syntax, term)


def _check_groups(columns: Sequence[Column]) -> None:
    """Beside an aggregate may stand the keys, and no other field."""
    for syntax, term in columns:
        if syntax.flag == "--agg":
            with syntax.placing_errors():
                keys_in(term.value, _grouping(columns))


def _grouping(columns: Iterable[Column]) -> JobSpec:
    return JobSpec(key=[term.value for syntax, term in columns if syntax.flag == "--by"] or None)


def _named(columns: Sequence[Column]) -> dict[str, Column]:
    """A column that shares its field's or its aggregate's name is called what was typed."""
    usual = [column.syntax.name or _usual_name(column) for column in columns]
    uses, found = Counter(usual), dict[str, Column]()
    for name, column in zip(usual, columns):
        name = name if uses[name] == 1 or column.syntax.name else column.syntax.text
        if found.setdefault(name, column) is not column:
            raise column.syntax.mistake(f"two columns are called {name!r}: put name= before one")
    return found


def _usual_name(column: Column) -> str:
    if aggregates := aggregates_in(column.term.value):
        return column.syntax.text if aggregates[1:] else aggregates[0].name
    return name_of(column.term.value, column.syntax.text)


def _as_part(columns: dict[str, Column]) -> Term:
    """Whole records and the rows of `top` have columns of their own, and so get no name."""
    (syntax, term), *others = columns.values()
    if not (others or syntax.name) and (_gives_rows(term) or is_record(term.value)):
        return term
    return terms.by_name({name: column.term for name, column in columns.items()})


def _gives_rows(term: Term) -> bool:
    options = term.value.options if isinstance(term.value, mr.Aggregate) else None
    return not getattr(options, "keep_key", True) or isinstance(options, TopOptions)


def _order(syntax: Syntax, columns: dict[str, Column], query: Query, reader: Reader) -> Term:
    match syntax.node:
        case ast.UnaryOp(ast.USub(), operand):
            return terms.api(mr.desc, _order(syntax.at(operand), columns, query, reader))
    names = list(columns)
    alike = (place for place, name in enumerate(names) if columns[name].syntax.is_like(syntax))
    place = Names(names).find(syntax.text)
    if (place := next(alike, None) if place is None else place) is not None:
        return _ranking(names[place], columns, query, reader)
    if isinstance(syntax.node, ast.Name) and any(_gives_rows(c.term) for c in columns.values()):
        return terms.constant(syntax.text)
    term = reader.column(syntax)
    if aggregates_in(term.value) or (query.agg and not _orders_groups(term, columns)):
        known = f"; the columns are {listed_names(names)}" if query.agg else ""
        raise syntax.mistake(f"it is no column of --by or --agg{known}")
    return reader.ranked(term, syntax)


def _orders_groups(term: Term, columns: dict[str, Column]) -> bool:
    """Whether it is computed from their keys, or is `first_seen()` or the like."""
    with suppress(mr.JobError):
        if not isinstance(term.value, mr.Order):
            keys_in(term.value, _grouping(columns.values()))
        return True
    return False


def _ranking(name: str, columns: dict[str, Column], query: Query, reader: Reader) -> Term:
    """What orders rows by a column. An aggregate can go only by name, so it is converted itself."""
    syntax, term = columns[name]
    ranked = reader.ranked(term, syntax)
    if not query.agg or (syntax.flag == "--by" and ranked is not term):
        return ranked
    columns[name] = columns[name]._replace(term=ranked)
    return terms.constant(name)
