"""JSON as `json.loads` reads it. A text is parsed once, and its values are entries on a tape."""

from __future__ import annotations

from fastmr.core.types import BOOLEAN, BYTES
from fastmr.expr.node import Node, pick
from fastmr.functions._json_access import Distinct, KindOf, LookUp, NumberOf, TextOf, ValueOfKey
from fastmr.functions._json_tape import LoadJson, RequireJson
from fastmr.functions._parse_number import PythonNumber
from fastmr.functions.json_values import explain_invalid
from fastmr.functions.registry import FUNCTIONS, ScalarFunction

ENTRY = BYTES._replace(nullable=True)


def loaded(text: Node) -> Node:
    """Its value. That is missing if it has none, and where only Python can tell."""
    return Node("json_load", ENTRY, (text,))


def is_invalid(value: Node) -> Node:
    """Whether Python surely refuses the text that a value was `loaded` from."""
    return pick(value, 1, BOOLEAN)


def valid(text: Node) -> Node:
    """The text, which is a bad record unless it is JSON."""
    return Node("json_valid", text.type, (text, loaded(text)))


FUNCTIONS["json_load"] = ScalarFunction(lambda node, args: LoadJson(args[0], [ENTRY, BOOLEAN]))
FUNCTIONS["json_valid"] = ScalarFunction(
    make_step=lambda node, args: RequireJson(args[0], args[1], node),
    explain=explain_invalid,
)
FUNCTIONS["json_kind"] = ScalarFunction(lambda node, args: KindOf(args, node.type))
FUNCTIONS["json_text"] = ScalarFunction(lambda node, args: TextOf(args, node.type))
FUNCTIONS["json_number"] = ScalarFunction(
    lambda node, args: NumberOf(args[0], args[1], node.type, PythonNumber)
)
FUNCTIONS["json_look_up"] = ScalarFunction(lambda node, args: LookUp(args, node.type))
FUNCTIONS["json_value_of_key"] = ScalarFunction(lambda node, args: ValueOfKey(args, node.type))
FUNCTIONS["json_distinct"] = ScalarFunction(lambda node, args: Distinct(args, node.type))
