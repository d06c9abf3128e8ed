"""A random sample of the records, which is the same in every run."""

from __future__ import annotations

from fastmr.core._batch import Column
from fastmr.core.types import BOOLEAN
from fastmr.expr.node import Node
from fastmr.functions._sample import Sample
from fastmr.functions.registry import FUNCTIONS, ScalarFunction


def _make_step(node: Node, args: list[Column]) -> Sample:
    fraction, seed = node.params
    return Sample(args[0], node.type, fraction, seed % 2**64)


FUNCTIONS["sample"] = ScalarFunction(
    _make_step, bind=lambda call: call.node(BOOLEAN), needs_order=True
)
