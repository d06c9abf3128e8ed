"""`first` and `last`, which choose one row of each group: by its place, or by a rank."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastmr.aggregates._first_last import FirstOrLast
from fastmr.aggregates.registry import AGGREGATES, AggregateCall, AggregateFunction, BoundAggregate
from fastmr.core._batch import Column
from fastmr.core.types import BOOLEAN, BYTES, INTEGER, Kind
from fastmr.expr.expr import Expr
from fastmr.expr.node import ORDINAL, Node
from fastmr.functions.by_value import by_value, of_one_kind
from fastmr.functions.encoding import RowCodec, encode_key, make_encoder


class _Ranking(NamedTuple):
    terms: list[Node]
    are_times: dict[int | str, Node]  # for each field that is ranked by what its text spells


def choose_row(
    call: AggregateCall, columns: Sequence[Node], ordinal: Node = ORDINAL
) -> dict[Node, Node]:
    """What each group keeps of each column. A row is passed over if its `ordinal` is missing."""
    name, ranking = call.aggregate.name, _ranking(call)
    unique = list(dict.fromkeys(columns))
    codec = RowCodec.of(unique)
    ranks = [_rank_key(ranking.terms, name == "last")] if ranking.terms else []
    inputs = (ordinal, codec.encode(unique, is_key=False), *ranks)
    kept = call.add(BoundAggregate(name, BYTES._replace(nullable=True), inputs))
    for field, is_time in ranking.are_times.items():
        least, most = (call.add(BoundAggregate(n, BOOLEAN, (is_time,))) for n in ("min", "max"))
        kept = of_one_kind(kept, least, most, field)
    return dict(zip(unique, codec.decode(kept)))


def takes_first_rows(aggregates: Sequence[BoundAggregate]) -> bool:
    """Whether they keep each group's first row, and perhaps its ordinal, and nothing else."""
    others = [a for a in aggregates if (a.name, a.inputs) != ("min", (ORDINAL,))]
    return [(a.name, a.inputs[:1], a.inputs[2:]) for a in others] == [("first", (ORDINAL,), ())]


def _ranking(call: AggregateCall) -> _Ranking:
    ranking = _Ranking([], {})
    for expr in call.aggregate.options.by if call.aggregate.options else ():
        node = call.bind(expr)
        if node.kind is Kind.TEXT and isinstance(expr, Expr) and expr.op == "field":
            terms, ranking.are_times[expr.params[0]] = by_value(node, expr.params[0])
            ranking.terms.extend(terms)
        else:
            ranking.terms.append(node)
    return ranking


def _rank_key(terms: Sequence[Node], is_highest_first: bool) -> Node:
    """Bytes that are lowest for the best row. Either way, a missing value is the worst."""
    if is_highest_first:
        nodes = list(terms)
    else:
        nodes = [part for term in terms for part in _missing_last(term)]
    return encode_key(nodes, [is_highest_first] * len(nodes))


def _missing_last(term: Node) -> tuple[Node, ...]:
    return (Node("is_missing", BOOLEAN, (term,)), term) if term.type.nullable else (term,)


def _bind(call: AggregateCall) -> dict[str, Node]:
    value = call.carry(call.aggregate.value)
    kept = choose_row(call, [value], Node("ordinal", INTEGER, (call.value(),)))[value]
    return {call.column: kept.with_type(value.type._replace(nullable=True))}


def _make_state(bound: BoundAggregate, column: Callable[[Node], Column]) -> FirstOrLast:
    ordinal, payload, *ranks = bound.inputs
    encoder = make_encoder(payload, [*map(column, payload.args)])
    rank = column(ranks[0]) if ranks else None
    return FirstOrLast(column(ordinal), rank, encoder, bound.name == "last")


AGGREGATES["first"] = AGGREGATES["last"] = AggregateFunction(_bind, _make_state)
