"""Functions of text. They do what Python's do."""

from __future__ import annotations

from collections.abc import Callable

from fastmr.core.bad_records import NOT_UTF8
from fastmr.core.types import BOOLEAN, Kind, Type
from fastmr.errors import JobError
from fastmr.expr.node import Node
from fastmr.functions._string import ChangeCase, CheckUtf8, Contains, Slice, Strip
from fastmr.functions.json_values import untagged
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction, shown_in_field


def checked(node: Node) -> Node:
    """Plain text, which is a bad record unless it is UTF-8. Other types are as they are."""
    node = untagged(node)
    if not node.type.is_raw:
        return node
    return Node("utf8", node.type._replace(is_raw=False), (node,))


def on_text(
    returns: Type | None = None, takes_string: bool = False, may_miss: bool = False
) -> Callable[[Call], Node]:
    """Bind a function of one text. Unless it `returns` another type, it gives the same."""

    def bind(call: Call) -> Node:
        name, params = call.expr.op, call.expr.params
        call.expect([Kind.TEXT], f".{name}() is for text")
        if takes_string and not isinstance(params[0], str | bytes):
            raise JobError(f".{name}() takes a string, not {params[0]!r}")
        text = checked(call.args[0])
        return call.node(
            returns or text.type._replace(nullable=text.type.nullable or may_miss), text
        )

    return bind


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


FUNCTIONS["utf8"] = ScalarFunction(
    make_step=lambda node, args: CheckUtf8(args[0], node),
    explain=lambda node, value: f"{shown_in_field(node, value)} " + NOT_UTF8,
)
FUNCTIONS["slice"] = ScalarFunction(
    bind=on_text(),
    make_step=lambda node, args: Slice(
        args[0], node.type, node.params[0], node.params[1], node.type.is_bytes
    ),
)
FUNCTIONS["lower"] = ScalarFunction(
    bind=on_text(),
    make_step=lambda node, args: ChangeCase(args[0], node.type, False, node.type.is_bytes),
)
FUNCTIONS["upper"] = ScalarFunction(
    bind=on_text(),
    make_step=lambda node, args: ChangeCase(args[0], node.type, True, node.type.is_bytes),
)
FUNCTIONS["strip"] = ScalarFunction(
    bind=on_text(), make_step=lambda node, args: Strip(args[0], node.type, node.type.is_bytes)
)
FUNCTIONS["contains"] = FUNCTIONS["startswith"] = ScalarFunction(
    bind=on_text(BOOLEAN, takes_string=True),
    make_step=lambda node, args: Contains(
        args[0], node.type, _encoded(node.params[0]), node.op == "startswith"
    ),
)
