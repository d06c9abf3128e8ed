"""Values of any type as text output shows them."""

from __future__ import annotations

from functools import partial

from fastmr.core._batch import Column, Step
from fastmr.core._python_io import MapObjects
from fastmr.core.types import BYTES, TEXT, Kind, is_python
from fastmr.expr.node import Node
from fastmr.functions._pair_line import PairLine
from fastmr.functions._to_string import ToText
from fastmr.functions.json_values import to_json, untagged
from fastmr.functions.python_text import object_text
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.string import checked


def as_text(node: Node, as_json: bool = False) -> Node:
    if node.type.leaf.is_json:
        return to_json(node) if as_json or node.kind is Kind.LIST else untagged(node)
    if node.kind is Kind.TEXT:
        return node
    return Node("python_text" if is_python(node.type) else "text", TEXT, (node,), (as_json,))


def pair_line(key: Node, value: Node) -> Node:
    return Node("pair_line", BYTES, (key, value))


def _make_python_text(node: Node, args: list[Column]) -> Step:
    def convert(value: object) -> bytes | None:
        return object_text(value, node.params[0])

    return MapObjects(args[0], node.args[0].type, node.type, convert)


FUNCTIONS["text"] = ScalarFunction(
    bind=lambda call: checked(as_text(call.args[0])),
    make_step=lambda node, args: ToText(args[0], node.args[0].type, node.type, *node.params),
    takes_json=True,
)
FUNCTIONS["python_text"] = ScalarFunction(_make_python_text)
FUNCTIONS["pair_line"] = ScalarFunction(
    lambda node, args: PairLine(args[0], args[1], node.type, partial(object_text, as_json=False))
)
