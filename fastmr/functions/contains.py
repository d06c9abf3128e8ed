"""The search for a literal."""

from __future__ import annotations

from fastmr.core._batch import Column, Step
from fastmr.core.types import BOOLEAN
from fastmr.expr.node import Node
from fastmr.functions._needle import Contains
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.string import on_text


def _make_step(node: Node, args: list[Column]) -> Step:
    [needle] = node.params
    return Contains(args[0], node.type, needle.encode() if isinstance(needle, str) else needle)


FUNCTIONS["contains"] = ScalarFunction(_make_step, on_text(BOOLEAN, takes_string=True))
