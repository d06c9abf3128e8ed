"""How a result's columns lie in stored rows, whose keys give their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from fastmr.expr.expr import Order
from fastmr.expr.names import Names
from fastmr.expr.node import ROW_KEY, ROW_VALUE, Node
from fastmr.functions.encoding import RowCodec, sortable
from fastmr.functions.json_values import parts
from fastmr.plan.stages import RandomExchange, RangeExchange, Read, Stage

Term: TypeAlias = tuple[Node, bool]  # of an order, and whether it descends


class RowLayout:
    """Stores the `order` terms in a row's key, and the other `columns` in its value."""

    def __init__(self, order: Sequence[Term], columns: Iterable[Node]) -> None:
        directions: dict[Node, bool] = {}
        for node, descending in order:
            directions.setdefault(sortable(node), descending)
        keys = list(directions)
        pieces = (part for node in columns if node not in directions for part in parts(node))
        values = list(dict.fromkeys(part for part in pieces if part not in directions))
        key_codec, value_codec = RowCodec.of(keys, list(directions.values())), RowCodec.of(values)
        self.key = key_codec.encode(keys, is_key=True)
        self.value = value_codec.encode(values, is_key=False)
        # Each node as it is read back.
        self.stored = dict(
            zip(keys + values, key_codec.decode(ROW_KEY) + value_codec.decode(ROW_VALUE))
        )


def resolve_order(
    orders: Sequence[Order], column: Callable[[Any], Node], first_seen: Node | None
) -> list[Term]:
    terms = [(first_seen if t is None else column(t), descending) for t, descending in orders]
    return [(node, descending) for node, descending in terms if node is not None]


def by_name(columns: Mapping[str, Node]) -> Callable[[str], Node]:
    nodes = list(columns.values())
    return lambda name: nodes[Names(columns).index(name)]


def sorting_stages(stage: Stage, layout: RowLayout, ranges: RangeExchange) -> tuple[Stage, Stage]:
    """The two stages that bring the rows of one with no sink into ranges of their keys."""
    scattered = RandomExchange(f"unsorted {ranges.name}", layout.key, layout.value, ranges.limit)
    return stage._replace(sinks=(scattered,)), Stage(Read(scattered.name), (ranges,))
