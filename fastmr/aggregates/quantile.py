"""`median` and `quantile`. All those of one value share a state, which keeps the values."""

from __future__ import annotations

from collections.abc import Callable

from fastmr.aggregates._base import Aggregator
from fastmr.aggregates._quantile import NumberAt, Quantiles
from fastmr.aggregates.api import Aggregate
from fastmr.aggregates.registry import (
    AGGREGATES,
    AggregateCall,
    AggregateFunction,
    BoundAggregate,
    of_numbers,
)
from fastmr.core._batch import Column
from fastmr.core.types import BYTES, NUMBER
from fastmr.expr.node import Node
from fastmr.functions.registry import FUNCTIONS, ScalarFunction


def _quantile(call: AggregateCall, value: Node) -> Node:
    peers = (peer for peer in call.peers if peer.name in ("median", "quantile"))
    cuts = sorted({_cut(peer) for peer in peers if call.bind(peer.value) == call.value()})
    results = call.add(BoundAggregate("quantile", BYTES, (value,), params=tuple(cuts)))
    place = cuts.index(_cut(call.aggregate))
    return Node("number_at", NUMBER._replace(unit=value.type.unit), (results,), (place,))


def _cut(aggregate: Aggregate) -> tuple[float, bool]:
    """Its q, and whether it is the median, which may differ from that quantile in the last bit."""
    return (0.5, True) if aggregate.name == "median" else (aggregate.options, False)


def _make_state(bound: BoundAggregate, column: Callable[[Node], Column]) -> Aggregator:
    return Quantiles(column(bound.inputs[0]), bound.params)


AGGREGATES["median"] = AGGREGATES["quantile"] = AggregateFunction(
    of_numbers(_quantile), _make_state, python_values="numeric"
)
FUNCTIONS["number_at"] = ScalarFunction(
    lambda node, args: NumberAt(args[0], node.type, *node.params)
)
