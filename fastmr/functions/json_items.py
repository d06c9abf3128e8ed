"""Reaching into a JSON value that is an array or an object."""

from __future__ import annotations

from fastmr.core.types import Kind, Type
from fastmr.errors import JobError
from fastmr.expr.node import Node
from fastmr.functions._json_items import JsonMember, JsonTexts, OfShape, Shape
from fastmr.functions.json_values import explain_invalid, is_unquoted, parsed, tagged, untagged
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction, shown_in_field


def of_shape(value: Node, wanted: int, refused: int = 0) -> Node:
    """Its text if it has the wanted shape, and else missing. `refused` shapes make a record bad."""
    text = untagged(value)
    type = text.type._replace(nullable=True)
    return Node("json_of_shape", type, (text, is_unquoted(value)), (int(wanted), int(refused)))


def as_texts(array: Node) -> Node:
    return Node("json_texts", Type(Kind.LIST, item=array.type), (array,))


def member(call: Call) -> Node:
    """Bind `value["key"]`, which is missing unless the value is an object that has the key."""
    [value], [key] = call.args, call.expr.params
    if not value.type.is_json:
        raise JobError(
            f"[{key!r}] reaches into a JSON object, and {call.expr.args[0]!r} is not a JSON "
            "value: a record's own fields are read with field()"
        )
    found = of_shape(value, Shape.OBJECT)
    encoded = key.encode(errors="surrogateescape")
    return tagged(*parsed(Node("json_member", found.type, (found,), (encoded,))))


def _explain_shape(node: Node, value: bytes) -> str:
    if value.startswith(b"{") and node.params[1] == Shape.OBJECT:
        return f"{shown_in_field(node, value)} is an object: reach into it by a key, as ['name']"
    return f"{shown_in_field(node, value)} is not an array; a text has .split() and .chars()"


FUNCTIONS["json_of_shape"] = ScalarFunction(
    make_step=lambda node, args: OfShape(
        args[0], args[1], node.type, node.params[0], node.params[1], node
    ),
    explain=_explain_shape,
)
FUNCTIONS["json_member"] = ScalarFunction(
    lambda node, args: JsonMember(args[0], node.type, node.params[0])
)
FUNCTIONS["json_texts"] = ScalarFunction(
    make_step=lambda node, args: JsonTexts(args[0], node.type, node),
    explain=explain_invalid,
)
