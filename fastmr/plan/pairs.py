"""The pairs that Python code yields, and the columns that they become."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from fastmr.core.types import OBJECT, Kind, Type, ValueClass, type_holding
from fastmr.errors import JobError, Message, Option
from fastmr.expr.names import Names
from fastmr.expr.node import ORDINAL, Node, output
from fastmr.functions.to_string import pair_line
from fastmr.output.schema import ResultSchema
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.row_layout import RowLayout, by_name, resolve_order, sorting_stages
from fastmr.plan.stages import (
    RESULT_ROWS,
    OrderedExchange,
    PairClasses,
    Plan,
    RangeExchange,
    Read,
    Stage,
    StoredResult,
    ValueClasses,
)

Columns: TypeAlias = dict[str, Node]

PAIR_KEY, PAIR_VALUE = output(0, OBJECT), output(1, OBJECT)
PAIRS = OrderedExchange("pairs", (PAIR_KEY, PAIR_VALUE))


def plan_pairs(job: JobSpec, classes: PairClasses) -> Plan:
    """What follows a stage that ends in PAIRS. Ties in any order stay as they are."""
    key, value = PAIRS.stored.values()
    keys, values = spread(key, classes.keys), {"value": typed(value, classes.values)}
    keys, values = with_names(job.columns, keys, values, classes)
    columns = {**keys, **values}
    schema = ResultSchema(columns, len(keys), tuple(keys.values()), has_order_by=bool(job.orders))
    if not job.orders:
        line = None if job.shuffles or job.columns else pair_line(key, value)
        schema = schema._replace(line=line)
        return Plan((), StoredResult(PAIRS.name, schema, job.limit))
    order = [*resolve_order(job.orders, by_name(columns), ORDINAL), (ORDINAL, False)]
    layout = RowLayout(order, columns.values())
    ranges = RangeExchange(RESULT_ROWS, limit=job.limit)
    stages = sorting_stages(Stage(Read(PAIRS.name, len(PAIRS.columns))), layout, ranges)
    return Plan(stages, StoredResult(RESULT_ROWS, schema.on(layout.stored), job.limit))


def check_pair_orders(job: JobSpec, values: Iterable[str]) -> None:
    """Python's keys may become any number of columns, so their own names wait for the data."""
    names = Names(job.columns or ["key", *values])
    for term, _ in job.orders:
        if isinstance(term, str) and (job.columns or not term.startswith("key_")):
            names.index(term)


def typed(node: Node, classes: ValueClasses) -> Node:
    """Python values, or a list of them, as the native type that holds them all, if one does."""
    type = type_holding({cls for _, _, cls in classes})
    if any(width for width, _, _ in classes):
        type = OBJECT._replace(has_order=type.has_order)
    op = "retype" if type.kind is Kind.OBJECT else "unpack"
    if node.type.item:
        type = Type(Kind.LIST, item=type, has_order=type.has_order)
    return Node(op, type, (node,), (None,))


def spread(key: Node, classes: ValueClasses) -> Columns:
    """Python keys as columns: one for each item, if all are tuples of one width."""
    widths = {width for width, _, _ in classes}
    if len(widths) != 1 or 0 in widths:
        return {"key": typed(key, classes)}
    return {f"key_{i}": _item(key, classes, i) for i in range(widths.pop())}


def pair_keys(columns: Columns, classes: ValueClasses) -> Columns:
    """A mapper's keys as typed columns, unless its translation has made them so."""
    [first, *_] = columns.values()
    return spread(first, classes) if first.kind is Kind.OBJECT else columns


def _item(tuples: Node, classes: ValueClasses, position: int) -> Node:
    type = type_holding({cls for _, at, cls in classes if at == position})
    return Node("unpack", type, (tuples,), (position,))


def exact_columns(values: Node, classes: ValueClasses) -> list[Node] | None:
    """Python values as one column, or tuples as several, if each column's are all of one class.

    A column is missing for None or, if it holds floats, for NaN. So those cannot both come.
    """
    widths = {width for width, _, _ in classes}
    if len(widths) != 1 or widths == {1}:
        return None
    columns = []
    for position in range(widths.pop()) or [None]:
        held = {cls for _, at, cls in classes if at == (position or 0)}
        if ValueClass.FLOAT in held and len(held) > 1:
            return None
        type = type_holding(held)._replace(nullable=ValueClass.NONE in held)
        columns.append(Node("unpack", type, (values,), (position,)))
    return columns


def with_names(
    names: Sequence[str] | None, keys: Columns, values: Columns, classes: PairClasses
) -> tuple[Columns, Columns]:
    """The typed keys and values, with tuples spread, under a job's own names if it has any.

    Keys or values that are all None take as many columns as are left, which may be none.
    """
    if names is None:
        return keys, values
    left, right = _items(keys, classes.keys, "keys"), _items(values, classes.values, "values")
    if _is_all_none(right, classes.values):
        right *= len(names) - len(left)
    elif _is_all_none(left, classes.keys):
        left *= len(names) - len(right)
    if len(left) + len(right) != len(names):
        problem = "{} has {} names, and the pairs fill {} columns: {} for the key, {} for the value"
        counts = len(names), len(left) + len(right), len(left), len(right)
        raise JobError(Message(problem, Option("columns"), *counts))
    return dict(zip(names, left)), dict(zip(names[len(left) :], right))


def _items(columns: Columns, classes: ValueClasses, noun: str) -> list[Node]:
    """The same columns, unless they are a single one of tuples. A None is all missing items."""
    first, *others = columns.values()
    widths = {width for width, _, cls in classes if width or cls != ValueClass.NONE}
    if others or (first.op, first.kind) != ("retype", Kind.OBJECT) or not any(widths):
        return [first, *others]
    if len(widths) > 1:
        shapes = " and ".join(f"tuples of {n}" if n else "single values" for n in sorted(widths))
        problem = "{} needs {} of one shape, and they are {}: a list would stay in one column"
        raise JobError(Message(problem, Option("columns"), noun, shapes))
    return [_item(first, classes, position) for position in range(widths.pop())]


def _is_all_none(items: Sequence[Node], classes: ValueClasses) -> bool:
    """An aggregate such as a count is no Python value, and is never unpacked."""
    is_python = [(node.op, node.kind) for node in items] == [("unpack", Kind.TEXT)]
    return is_python and classes <= {(0, 0, ValueClass.NONE)}
