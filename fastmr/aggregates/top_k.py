"""The aggregates that keep values: `top`, `collect`, and the extremes of text.

All are one kernel. Its inputs are three encodings of each row: its rank, its identity, and the
payload that is kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr.aggregates._base import Aggregator
from fastmr.aggregates._top_k import TopK
from fastmr.aggregates.api import TopOptions
from fastmr.aggregates.registry import AGGREGATES, AggregateCall, AggregateFunction, BoundAggregate
from fastmr.core._batch import Column
from fastmr.core.types import BYTES, INTEGER, Kind, Type
from fastmr.expr.expr import Order
from fastmr.expr.names import named
from fastmr.expr.node import EMPTY, ORDINAL, Node
from fastmr.functions.encoding import RowCodec, comparable, encode_key, make_encoder, remainder


def best_of(call: AggregateCall, value: Node, rank: Node, descending: bool) -> Node:
    """The value of the row whose rank comes first: a `collect` that keeps only that."""
    tie = [(ORDINAL, False)] if remainder(rank) else []  # equal values may differ in offset
    return _add_top_k(call, "collect", 1, [(rank, descending), *tie], [], [value])[0]


def _add_top_k(
    call: AggregateCall,
    name: str,
    k: int,
    rank: Sequence[tuple[Node, bool]],
    identity: Sequence[Node],
    payload: Sequence[Node],
) -> list[Node]:
    unique = list(dict.fromkeys(payload))
    codec, (terms, descending) = RowCodec.of(unique, bare=False), zip(*rank)
    inputs = (encode_key(terms, descending), encode_key(identity), codec.encode(unique, False))
    kept = call.add(BoundAggregate(name, BYTES._replace(nullable=True), inputs, k))
    decoded = dict(zip(unique, codec.decode(kept)))
    return [decoded[node].with_type(node.type._replace(nullable=True)) for node in payload]


def _arrival(value: Node) -> Node:
    """A rank by input order, which is missing where the value is."""
    return Node("ordinal", INTEGER, (value,))


def _bind_collect(call: AggregateCall) -> dict[str, Node]:
    value = call.carry(call.aggregate.value)
    payload = RowCodec.of([value], bare=False).encode([value], is_key=False)
    inputs = (encode_key([_arrival(call.value())]), EMPTY, payload)
    return {
        call.column: call.add(BoundAggregate("collect", Type(Kind.LIST, item=value.type), inputs))
    }


def _bind_top(call: AggregateCall) -> dict[str, Node]:
    top: TopOptions = call.aggregate.options
    by = top.by or (Order(None, True),)
    rank = [*((call.bind(term), descending) for term, descending in by), (ORDINAL, False)]
    identity = [] if top.distinct is None else [comparable(call.bind(top.distinct))]
    select = named([order.term for order in by] if top.select is None else top.select, call.column)
    payload = [call.carry(expr) for expr in select.values()]
    return dict(zip(select, _add_top_k(call, "top", top.k, rank, identity, payload)))


def _make_state(bound: BoundAggregate, column: Callable[[Node], Column]) -> Aggregator:
    """The kernel encodes a row itself, and only if the row may be among the best."""
    columns = {arg: column(arg) for node in bound.inputs for arg in node.args}
    rank, identity, payload = (make_encoder(n, [columns[a] for a in n.args]) for n in bound.inputs)
    return TopK([*columns.values()], rank, identity, payload, bound.k, bound.function.expands)


AGGREGATES["collect"] = AggregateFunction(_bind_collect, _make_state)
AGGREGATES["top"] = AggregateFunction(_bind_top, _make_state, python_values="ordered", expands=True)
