"""Checks of values: for bad records that a condition finds, and for what a plan counts on."""

from __future__ import annotations

from fastmr.core.bad_records import shown
from fastmr.expr.node import Node
from fastmr.functions._logic import Expect, Refuse
from fastmr.functions.registry import FUNCTIONS, ScalarFunction


def refused(text: Node, condition: Node, reason: str) -> Node:
    """The same text, whose record is bad where the condition is true."""
    return Node("refuse", text.type, (text, condition), (reason,))


FUNCTIONS["refuse"] = ScalarFunction(
    make_step=lambda node, args: Refuse(args[0], args[1], node),
    explain=lambda node, value: f"{shown(value)} {node.params[0]}",
)
FUNCTIONS["expect"] = ScalarFunction(lambda node, args: Expect(args[0], node.params[0]))
