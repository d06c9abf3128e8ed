"""Expressions over a group's aggregates and keys, such as `sum(price) / count()`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from fastmr.aggregates.api import Aggregate, aggregates_in
from fastmr.core.types import OBJECT
from fastmr.errors import JobError
from fastmr.expr.expr import Expr
from fastmr.expr.names import named
from fastmr.expr.node import Node
from fastmr.expr.search import expressions_in
from fastmr.plan.job_spec import JobSpec

_INSTEAD = {  # of an aggregate in each of these parts
    "where": "to filter groups, run a second job on the result",
    "key": "to group by it, run a second job on the result",
    "value": "it belongs in reduce=",
    "select": "it belongs in reduce=",
    "order_by": "name it in reduce=, and order by that name",
}


def check_aggregates(job: JobSpec) -> None:
    """Refuse an aggregate where a record's value belongs, and the reverse. It needs no format."""
    for part, advice in _INSTEAD.items():
        for aggregate in aggregates_in(getattr(job, part)):
            raise JobError(f"{part}= cannot hold the aggregate {aggregate!r}: {advice}")
    if not job.reducer:
        for expr in reduced_columns(job).values():
            keys_in(expr, job)
    for term, _ in job.orders if job.shuffles else ():
        if isinstance(term, Expr):
            _check_group_order(term, job)


def _check_group_order(term: Expr, job: JobSpec) -> None:
    try:
        keys_in(term, job)
    except JobError:
        raise JobError(
            f"order_by= takes names of result columns and expressions of the keys, not {term!r}"
        ) from None


def reduced_columns(job: JobSpec) -> dict[str, Expr]:
    """The expressions of `reduce`. A lone one is named after its aggregate, if it has just one."""
    if job.reduce is None:
        return {}
    names = [aggregate.name for aggregate in aggregates_in(job.reduce)]
    lone = {names[0] if len(names) == 1 else "value": job.reduce}
    columns = {}
    for name, expr in (named(job.reduce, "") if isinstance(job.reduce, Mapping) else lone).items():
        if not (names and isinstance(expr, Expr)):
            takes = "reduce= takes an aggregate, a dict of them or a function"
            raise JobError(f"{takes}, not {expr!r:.40}")
        columns[name] = expr
    return columns


def keys_in(expr: Expr, job: JobSpec) -> dict[int, str]:
    """The names of the keys that an expression repeats, by the ids of the parts that do.

    Any other part that reads a record must be inside an aggregate.
    """
    if isinstance(expr, Aggregate):
        return {}
    keys = {} if job.key is None else named(job.key, "key")
    shapes = shapes_of([expr, keys])
    names = {shapes[id(key)]: name for name, key in keys.items() if id(key) in shapes}
    known = {part: names[shape] for part, shape in shapes.items() if shape in names}
    for part in expressions_in(expr, lambda e: () if id(e) in known else _outside_aggregates(e)):
        if not (part.args or part.op in ("constant", "aggregate") or id(part) in known):
            shown = "sample()" if part.op == "position" else repr(part)
            raise JobError(
                f"{shown} has a value for each record, and reduce= gives one for each group: "
                "put it in an aggregate such as first(), or use the same expression as key= does"
            )
    return known


def shapes_of(part: object) -> dict[int, Node]:
    """For the id of each expression, a node that all those written the same way share."""
    shapes: dict[int, Node] = {}
    distinct: dict[Node, Node] = {}
    for expr in expressions_in(part, _outside_aggregates):
        if isinstance(expr, Aggregate):
            shape = Node(expr.op, OBJECT, (), (id(expr),))
        else:
            params = tuple(p if isinstance(p, Hashable) else id(p) for p in expr.params)
            shape = Node(expr.op, OBJECT, tuple(shapes[id(arg)] for arg in expr.args), params)
        shapes[id(expr)] = distinct.setdefault(shape, shape)
    return shapes


def _outside_aggregates(expr: Expr) -> tuple[Expr, ...]:
    return () if isinstance(expr, Aggregate) else expr.args
