"""`variance`, `stddev` and `corr`."""

from __future__ import annotations

from collections.abc import Callable

from fastmr.aggregates._base import Aggregator
from fastmr.aggregates._moments import Moments
from fastmr.aggregates.registry import (
    AGGREGATES,
    AggregateCall,
    AggregateFunction,
    BoundAggregate,
    checked_numbers,
    of_numbers,
)
from fastmr.core._batch import Column
from fastmr.core.types import NUMBER
from fastmr.expr.node import Node


def _spread(call: AggregateCall, value: Node) -> Node:
    name = call.aggregate.name
    type = NUMBER._replace(unit=value.type.unit) if name == "stddev" else NUMBER
    return call.add(BoundAggregate(name, type, (value,)))


def _bind_corr(call: AggregateCall) -> dict[str, Node]:
    values = call.value(), call.bind(call.aggregate.options)
    inputs = tuple(checked_numbers(call, value) for value in values)
    return {call.column: call.add(BoundAggregate("corr", NUMBER, inputs))}


def _make_state(bound: BoundAggregate, column: Callable[[Node], Column]) -> Aggregator:
    return Moments([column(node) for node in bound.inputs], is_root=bound.name != "variance")


AGGREGATES["variance"] = AGGREGATES["stddev"] = AggregateFunction(
    of_numbers(_spread), _make_state, python_values="numeric"
)
AGGREGATES["corr"] = AggregateFunction(_bind_corr, _make_state, python_values="numeric")
