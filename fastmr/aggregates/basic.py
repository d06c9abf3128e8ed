"""Counts, sums and extremes."""

from __future__ import annotations

from collections.abc import Callable

from fastmr.aggregates._base import Aggregator
from fastmr.aggregates._count_min_max import ArgExtreme, Count, Extreme
from fastmr.aggregates._sum import FloatSum, IntegerSum
from fastmr.aggregates.registry import (
    AGGREGATES,
    AggregateCall,
    AggregateFunction,
    BoundAggregate,
    of_numbers,
)
from fastmr.aggregates.top_k import best_of
from fastmr.core._batch import Column
from fastmr.core.types import INTEGER, NUMBER, VARLEN, Kind
from fastmr.expr.node import ORDINAL, Node
from fastmr.functions.encoding import comparable, instant

_COUNT = INTEGER._replace(nullable=False)


def _bind_count(call: AggregateCall) -> dict[str, Node]:
    values = () if call.aggregate.value is None else (call.value(),)
    return {call.column: call.add(BoundAggregate("count", _COUNT, values))}


def _make_count(bound: BoundAggregate, column: Callable[[Node], Column]) -> Aggregator:
    is_condition = bound.name == "count" and any(n.kind is Kind.BOOLEAN for n in bound.inputs)
    return Count([column(node) for node in bound.inputs], is_condition)


def _bind_count_distinct(call: AggregateCall) -> dict[str, Node]:
    return {
        call.column: call.add(BoundAggregate("count_distinct", _COUNT, (comparable(call.value()),)))
    }


def _total(call: AggregateCall, value: Node) -> Node:
    name = call.aggregate.name
    is_float = name == "mean" or value.kind is Kind.NUMBER
    type = NUMBER._replace(unit=value.type.unit) if is_float else INTEGER
    return call.add(BoundAggregate(name, type, (value,)))


def _make_total(bound: BoundAggregate, column: Callable[[Node], Column]) -> Aggregator:
    [value] = bound.inputs
    kernel = FloatSum if value.kind is Kind.NUMBER else IntegerSum
    return kernel(column(value), bound.name == "mean")


def _bind_extreme(call: AggregateCall) -> dict[str, Node]:
    name, value = call.aggregate.name, call.value()
    if value.kind in VARLEN:
        return {call.column: best_of(call, value, rank=value, descending=name == "max")}
    inputs = (value, instant(value), ORDINAL) if value.kind is Kind.TIME else (value,)
    bound = BoundAggregate(name, value.type._replace(nullable=True), inputs)
    return {call.column: call.add(bound)}


def _make_extreme(bound: BoundAggregate, column: Callable[[Node], Column]) -> Aggregator:
    columns, is_greatest = [column(node) for node in bound.inputs], bound.name == "max"
    return (
        ArgExtreme(columns, is_greatest) if len(columns) > 1 else Extreme(columns[0], is_greatest)
    )


AGGREGATES["count"] = AggregateFunction(_bind_count, _make_count)
AGGREGATES["count_distinct"] = AggregateFunction(
    _bind_count_distinct, _make_count, needs="distinct_values", python_values="ordered"
)
AGGREGATES["sum"] = AGGREGATES["mean"] = AggregateFunction(
    of_numbers(_total), _make_total, python_values="numeric"
)
AGGREGATES["min"] = AGGREGATES["max"] = AggregateFunction(
    bind=_bind_extreme,
    make_state=_make_extreme,
    python_values="ordered",
)
