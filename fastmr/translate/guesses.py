"""Guesses the type of a JSON value that is yielded, so that a typed column can hold it."""

from __future__ import annotations

from typing import Literal

from fastmr.core.types import Kind
from fastmr.expr.node import Node, walk
from fastmr.translate.nodes import TRUE, all_of, certainty, negate
from fastmr.translate.program import EITHER, SHAPES, TUPLE, Body, Program


def guessed(program: Program, half: Literal["key", "value"], kind: Kind) -> Program:
    """Python gets the rows in which such a value is of another kind."""
    loop = program.loop and program.loop.around(_guessed(program.loop.innermost(), half, kind))
    return program._replace(body=_guessed(program.body, half, kind), loop=loop)


def _guessed(body: Body, half: str, kind: Kind) -> Body:
    checks = [(TRUE, body.certain)] if body.certain else []

    def narrowed(guard: Node, shape: Node) -> Node:
        if shape.op == TUPLE:
            return Node(TUPLE, shape.type, tuple(narrowed(guard, part) for part in shape.args))
        if shape.op == EITHER and any(node.op == "json_kind" for node in walk(shape.args[:1])):
            for condition, column in _cases(shape):
                if column.op not in SHAPES and column.kind is kind:
                    checks.append((guard, condition))
                    return column
        return shape

    yields = tuple(
        one._replace(**{half: narrowed(one.condition, getattr(one, half))}) for one in body.yields
    )
    return body if yields == body.yields else Body(body.filters, certainty(checks), yields)


def _cases(shape: Node) -> list[tuple[Node, Node]]:
    """Each shape of a choice, with where it is chosen."""
    cases = []
    while shape.op == EITHER:
        condition, first, shape = shape.args
        cases.append((condition, first))
    return [*cases, (all_of(negate(condition) for condition, _ in cases), shape)]
