"""Functions of text. They do what Python's do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr.core._batch import Column, Step
from fastmr.core.bad_records import NOT_UTF8
from fastmr.core.types import BOOLEAN, INTEGER, Kind, Type
from fastmr.errors import JobError
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.functions._string import ChangeCase, CheckUtf8, Concatenate, Replace, Slice, Strip
from fastmr.functions._string_search import Find, HasAffix, IsAll
from fastmr.functions.json_values import untagged
from fastmr.functions.refusal import refused
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction, shown_in_field

_MOST_PARTS = 16  # that one step joins, since `x + x` doubles them


def checked(node: Node) -> Node:
    """Plain text, which is a bad record unless it is UTF-8. Other types are as they are."""
    node = untagged(node)
    if not node.type.is_raw:
        return node
    return Node("utf8", node.type._replace(is_raw=False), (node,))


def common_text(texts: Sequence[Node]) -> Type:
    """The type of what is made of some texts. Beside bytes, a string is its UTF-8."""
    nullable, is_bytes = any(t.type.nullable for t in texts), any(t.type.is_bytes for t in texts)
    return Type(Kind.TEXT, nullable=nullable, is_bytes=is_bytes)


def on_text(
    returns: Type | None = None, takes_string: bool = False, may_miss: bool = False
) -> Callable[[Call], Node]:
    """Bind a function whose arguments are all text. Unless it `returns` another type, so is it."""

    def bind(call: Call) -> Node:
        name, params = call.expr.op, call.expr.params
        call.expect([Kind.TEXT], f".{name}() is for text")
        if takes_string and not isinstance(params[0], str | bytes):
            raise JobError(f".{name}() takes a string, not {params[0]!r}")
        texts = [checked(arg) for arg in call.args]
        type = common_text(texts)
        return call.node(returns or type._replace(nullable=type.nullable or may_miss), *texts)

    return bind


def bind_concatenation(call: Call) -> Node:
    """`a + b + c` is one step, which copies each text once."""
    call.expect([Kind.TEXT], "convert it with .text(), or the text with .integer() or .number()")
    texts = [checked(arg) for arg in call.args]
    parts = [part for text in texts for part in (text.args if text.op == "concat" else [text])]
    joined = Node(
        "concat", common_text(texts), tuple(parts if len(parts) <= _MOST_PARTS else texts)
    )
    if any(arg.op != "json_scalar" for arg in call.args):
        return joined
    are_unquoted = Node("&", BOOLEAN, tuple(arg.args[1] for arg in call.args))
    advice = "add them after .integer() or .number(), or join them after .text()"
    return refused(joined, are_unquoted, f"would join two of JSON's numbers as text: {advice}")


def bind_text_slice(call: Call) -> Node:
    (text, *bounds), (whole, *ends) = call.args, call.expr.args
    Call(Expr("slice", [whole]), (text,)).expect([Kind.TEXT], "[a:b] is for text or pieces")
    Call(Expr("slice", ends), tuple(bounds)).expect([Kind.INTEGER], "convert it with .integer()")
    text, nullable = checked(text), any(arg.type.nullable for arg in call.args)
    return call.node(text.type._replace(nullable=nullable), text, *bounds)


def _make_strip(node: Node, args: list[Column]) -> Step:
    given = next((arg.params[0] for arg in node.args[1:] if arg.op == "constant"), None)
    is_bytewise = isinstance(given, str | bytes) and given.isascii()
    return Strip(args, node.type, node.op != "rstrip", node.op != "lstrip", is_bytewise)


def explain_length(node: Node, value: bytes) -> str:
    return "a text would be longer than 1 GiB"


FUNCTIONS["utf8"] = ScalarFunction(
    make_step=lambda node, args: CheckUtf8(args[0], node),
    explain=lambda node, value: f"{shown_in_field(node, value)} " + NOT_UTF8,
)
FUNCTIONS["slice"] = ScalarFunction(lambda node, args: Slice(args, node.type))  # pieces.py binds it
FUNCTIONS["lower"] = FUNCTIONS["upper"] = ScalarFunction(
    bind=on_text(),
    make_step=lambda node, args: ChangeCase(args[0], node.type, node.op == "upper"),
    method_of=str,
)
FUNCTIONS["strip"] = FUNCTIONS["lstrip"] = FUNCTIONS["rstrip"] = ScalarFunction(
    bind=on_text(), make_step=_make_strip, method_of=str
)
FUNCTIONS["replace"] = ScalarFunction(
    bind=on_text(),
    make_step=lambda node, args: Replace(args, node.type, node.params[0], node),
    explain=explain_length,
    method_of=str,
)
FUNCTIONS["concat"] = ScalarFunction(
    make_step=lambda node, args: Concatenate(args, node.type, node), explain=explain_length
)
FUNCTIONS["find"] = ScalarFunction(
    bind=on_text(INTEGER),
    make_step=lambda node, args: Find(args, node.type, common_text(node.args).is_bytes),
    method_of=str,
)
FUNCTIONS["startswith"] = FUNCTIONS["endswith"] = ScalarFunction(
    bind=on_text(BOOLEAN),
    make_step=lambda node, args: HasAffix(args, node.type, node.op == "endswith"),
    method_of=str,
)
FUNCTIONS["isdigit"] = FUNCTIONS["isalpha"] = ScalarFunction(
    bind=on_text(BOOLEAN),
    make_step=lambda node, args: IsAll(
        args[0], node.type, node.op == "isalpha", node.args[0].type.is_bytes
    ),
    method_of=str,
)
