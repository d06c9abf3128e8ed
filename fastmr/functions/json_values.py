"""JSON's values, which are text to functions and keep their types where they are only carried."""

from __future__ import annotations

from fastmr.core.types import BOOLEAN, TEXT, Kind
from fastmr.expr.node import Node
from fastmr.functions._json_values import (
    IsUnquoted,
    ParseJson,
    Tag,
    ToJson,
    Untag,
    UntagItems,
)
from fastmr.functions._logic import Refuse
from fastmr.functions.registry import FUNCTIONS, ScalarFunction, shown_in_field


def parsed(written: Node) -> tuple[Node, Node]:
    """The text of a value as written, and whether it is unquoted."""
    text = Node("json_parse", written.type, (written,))
    return text, Node("json_is_unquoted", BOOLEAN, (written,), (False,))


def tagged(text: Node, is_unquoted: Node) -> Node:
    return Node("json_tag", text.type._replace(is_json=True), (text, is_unquoted))


def parts(node: Node) -> tuple[Node, ...]:
    """The columns that a value is best stored as. Tagging is only for where it must be one."""
    return node.args if node.op == "json_tag" else (node,)


def untagged(node: Node) -> Node:
    """The text of a JSON value, or a list of those. Anything else is as it is."""
    if not node.type.leaf.is_json:
        return node
    type = node.type.with_leaf(node.type.leaf._replace(is_json=False))
    if node.kind is Kind.LIST:
        return Node("json_untag_items", type, (node,), (False,))
    return node.args[0] if node.op == "json_tag" else Node("json_untag", type, (node,))


def is_unquoted(node: Node) -> Node:
    if node.op == "json_tag":
        return node.args[1]
    return Node("json_is_unquoted", BOOLEAN, (node,), (True,))


def scalar(node: Node) -> Node:
    """A value for a function or a key, where an array or an object makes the record bad."""
    text = untagged(node)
    return Node("json_scalar", text.type, (text, is_unquoted(node))) if node.type.is_json else text


def to_json(node: Node) -> Node:
    """The JSON of a value or of a list of them."""
    if node.kind is Kind.LIST:
        return Node("json_untag_items", TEXT, (node,), (True,))
    return Node("json_write", TEXT, (untagged(node), is_unquoted(node)))


def explain_invalid(node: Node, value: bytes) -> str:
    return f"{shown_in_field(node, value)} is not valid JSON"


FUNCTIONS["json_parse"] = ScalarFunction(
    make_step=lambda node, args: ParseJson(args[0], node.type, node),
    explain=explain_invalid,
)
FUNCTIONS["json_scalar"] = ScalarFunction(
    make_step=lambda node, args: Refuse(args[0], args[1], node, initials=b"[{"),
    explain=lambda node, value: (
        f"{shown_in_field(node, value)} is an array or an object, and no single value: "
        "reach into it with [i] or ['key'], .explode() an array, or take its .text()"
    ),
)
FUNCTIONS["json_is_unquoted"] = ScalarFunction(
    lambda node, args: IsUnquoted(args[0], node.type, *node.params)
)
FUNCTIONS["json_tag"] = ScalarFunction(lambda node, args: Tag(args[0], args[1], node.type))
FUNCTIONS["json_untag"] = ScalarFunction(lambda node, args: Untag(args[0], node.type))
FUNCTIONS["json_write"] = ScalarFunction(lambda node, args: ToJson(args[0], args[1], node.type))
FUNCTIONS["json_untag_items"] = ScalarFunction(
    lambda node, args: UntagItems(args[0], node.type, *node.params)
)
