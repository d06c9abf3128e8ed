"""Ranks a field that was not converted: by the number or time that it spells, so 9 is below 10."""

from typing import NamedTuple

from fastmr.core._batch import Column
from fastmr.core.types import BOOLEAN, INTEGER, NUMBER, TIME
from fastmr.expr.node import Node, pick
from fastmr.functions._by_value import ByValue, RequireEqual
from fastmr.functions._parse_number import ToInteger, ToNumber
from fastmr.functions._parse_time import ToTime
from fastmr.functions.json_values import scalar
from fastmr.functions.registry import FUNCTIONS, ScalarFunction, shown_in_field
from fastmr.functions.zones import zone_names

_TYPES = (NUMBER, INTEGER._replace(nullable=False), BOOLEAN)


class Rank(NamedTuple):
    terms: tuple[Node, ...]  # of which the first is missing where the value is
    is_time: Node


def by_value(text: Node, field: int | str) -> Rank:
    step = Node("by_value", NUMBER, (scalar(text),), (field,))
    *terms, is_time = (pick(step, number, type) for number, type in enumerate(_TYPES))
    return Rank(tuple(terms), is_time)


def of_one_kind(kept: Node, all_times: Node, any_time: Node, field: int | str) -> Node:
    """What a group has kept, unless it would have had to rank a number against a time."""
    return Node("of_one_kind", kept.type, (kept, all_times, any_time), (field,))


def _make_step(node: Node, args: list[Column]) -> ByValue:
    [text] = args
    return ByValue(
        text,
        _TYPES,
        ToNumber(text, NUMBER, node, ".", None, []),
        ToInteger(text, INTEGER, node, ".", None),
        ToTime(text, TIME, node, None, None, zone_names(None)),
    )


def _advice(node: Node) -> str:
    return (
        f"say how to read it with by=field({node.params[0]!r}).number(...) or .time(format), "
        "or rank its spelling with .text()"
    )


FUNCTIONS["by_value"] = ScalarFunction(
    make_step=_make_step,
    explain=lambda node, value: (
        f"{shown_in_field(node, value)} is no plain number or time to rank by: {_advice(node)}"
    ),
)
FUNCTIONS["of_one_kind"] = ScalarFunction(
    make_step=lambda node, args: RequireEqual(args[1], args[2], node),
    explain=lambda node, _: f"one key has both numbers and times to rank by: {_advice(node)}",
)
