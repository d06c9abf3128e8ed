"""Times as keys. Equal instants are one group, which shows the offset of its first record.

That offset is all that the group keeps, so its state is small and its rows can travel raw.
"""

from __future__ import annotations

from fastmr.aggregates._time_keys import FirstOffset
from fastmr.aggregates.registry import AGGREGATES, AggregateCall, AggregateFunction, BoundAggregate
from fastmr.core.types import INTEGER
from fastmr.expr.node import ORDINAL, Node


def _bind(call: AggregateCall) -> dict[str, Node]:
    offsets = Node("offset", INTEGER, (call.value(),))
    return {call.column: call.add(BoundAggregate("first_offset", INTEGER, (offsets, ORDINAL)))}


AGGREGATES["first_offset"] = AggregateFunction(
    _bind, lambda bound, column: FirstOffset([*map(column, bound.inputs)])
)
