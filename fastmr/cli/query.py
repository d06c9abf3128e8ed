"""From the flags of `fastmr run` to the parts of a `Job`."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import click

import fastmr as mr
from fastmr.aggregates.api import TopOptions, aggregates_in
from fastmr.cli import terms
from fastmr.cli.expressions import Reader
from fastmr.cli.syntax import Syntax, parse
from fastmr.cli.terms import Term
from fastmr.core.types import NOUNS, Kind
from fastmr.expr.expr import is_record
from fastmr.expr.names import Names, listed_names, name_of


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


class Column(NamedTuple):
    syntax: Syntax
    term: Term


def job_parts(query: Query, reader: Reader) -> dict[str, Term]:
    """The keywords of its `Job`."""
    parts = {"where": _condition(query.where, reader)} if query.where else {}
    columns = _named([_column(s, reader) for s in (*query.by, *query.agg, *query.select)])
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


def join_keys(on: Sequence[str], reader: Reader) -> Term:
    """Each is an expression of both sides, or `left=right`, or `left == right`."""

    def key(syntax: Syntax) -> Term:
        bare = syntax._replace(name=None)
        match syntax.node:
            case _ if syntax.name:
                return terms.tupled([terms.constant(syntax.name), reader.column(bare)])
            case ast.Compare(left, [ast.Eq()], [right]):
                return terms.tupled(reader.column(bare.at(side)) for side in (left, right))
        return reader.column(syntax)

    return terms.listed(map(key, parse("--on", on, takes_names=True)))


def _condition(conditions: Sequence[Syntax], reader: Reader) -> Term:
    first, *others = (_test(syntax, reader) for syntax in conditions)
    for other in others:
        first = terms.binary(ast.BitAnd(), first, other)
    return first


def _test(syntax: Syntax, reader: Reader) -> Term:
    term = _column(syntax, reader).term
    if term.kind not in (None, Kind.BOOLEAN) and not reader.has_guessed:
        raise syntax.mistake(f"it is {NOUNS[term.kind]}, and no condition: compare it with ==")
    return term


def _column(syntax: Syntax, reader: Reader) -> Column:
    term = reader.column(syntax)
    has_aggregates = bool(aggregates_in(term.value))
    if has_aggregates and syntax.flag != "--agg":
        raise syntax.mistake("an aggregate belongs in --agg")
    if syntax.flag == "--agg" and not has_aggregates:
        raise syntax.mistake("it has no aggregate, such as count(), sum(x) or first(x)")
    return Column(syntax, term)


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
    options = term.value.options if isinstance(term.value, mr.Aggregate) else None
    is_rows = not getattr(options, "keep_key", True) or isinstance(options, TopOptions)
    if not (others or syntax.name) and (is_rows or is_record(term.value)):
        return term
    return terms.by_name({name: column.term for name, column in columns.items()})


def _order(syntax: Syntax, columns: dict[str, Column], query: Query, reader: Reader) -> Term:
    match syntax.node:
        case ast.UnaryOp(ast.USub(), operand):
            return terms.api(mr.desc, _order(syntax.at(operand), columns, query, reader))
    names = list(columns)
    alike = (place for place, name in enumerate(names) if columns[name].syntax.is_like(syntax))
    place = Names(names).find(syntax.text)
    if (place := next(alike, None) if place is None else place) is not None:
        return _ranking(names[place], columns, query, reader)
    if query.agg and isinstance(syntax.node, ast.Name):  # perhaps one of those of `top`
        return terms.constant(syntax.text)
    term = reader.column(syntax)
    if aggregates_in(term.value) or (query.agg and not isinstance(term.value, mr.Order)):
        known = f"; the columns are {listed_names(names)}" if query.agg else ""
        raise syntax.mistake(f"it is no column of --by or --agg{known}")
    return reader.conversions.ranked(term)


def _ranking(name: str, columns: dict[str, Column], query: Query, reader: Reader) -> Term:
    """What orders rows by a column. Groups go by the column itself, so that is converted."""
    ranked = reader.conversions.ranked(columns[name].term)
    if not query.agg:
        return ranked
    columns[name] = columns[name]._replace(term=ranked)
    return terms.constant(name)
