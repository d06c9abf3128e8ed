"""Functions that search a text with a regular expression.

The matcher is imported by the first job that has a pattern. A node's literals are its pattern, and
then what its step takes: the numbers of some groups, or a template's parts and how often to use it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from fastmr.core._batch import Column, Step
from fastmr.core.types import BOOLEAN, Kind, Type
from fastmr.errors import JobError
from fastmr.expr.node import Node
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction
from fastmr.functions.string import explain_length, on_text

if TYPE_CHECKING:
    from fastmr.functions.patterns.pattern import Pattern


def _pattern(node: Node) -> Pattern:
    from fastmr.functions.patterns.pattern import compiled

    return compiled(node.params[0], node.args[0].type.is_bytes)


def _bind(call: Call, returns: Type | None = None, may_miss: bool = False) -> Node:
    node = on_text(returns, takes_string=True, may_miss=may_miss)(call)
    _pattern(node)  # so that a mistake in it is found now
    return node


def _bind_extract(call: Call) -> Node:
    return _of_main_group(_bind(call, may_miss=True))


def _bind_findall(call: Call) -> Node:
    node = _bind(call)
    if (groups := len(_pattern(node).names)) > 1:
        raise JobError(
            f".findall() takes a pattern with one group at most, and {node.params[0]!r} has "
            f"{groups}: write the others as (?:...)"
        )
    piece = node.type._replace(nullable=False)
    return _of_main_group(node.with_type(Type(Kind.LIST, node.type.nullable, item=piece)))


def _bind_sub(call: Call) -> Node:
    node, (source, template) = _bind(call), call.expr.params
    if not isinstance(template, str | bytes):
        raise JobError(f".sub() replaces with a string, not {template!r}")
    parts = tuple(_pattern(node).parse_template(template))
    return Node(node.op, node.type, node.args, (source, parts, 0))


def _of_main_group(node: Node) -> Node:
    """That is the first group, or the whole match if there is none."""
    number = 1 if _pattern(node).names else 0
    return Node(node.op, node.type, node.args, (*node.params, (number,)))


def _make_matches(node: Node, args: list[Column]) -> Step:
    from fastmr.functions.patterns._steps import Matches

    return Matches(args[0], node.type, _pattern(node))


def _make_extract(node: Node, args: list[Column]) -> Step:
    from fastmr.functions.patterns._steps import Extract

    numbers = node.params[1]
    return Extract(args[0], [node.type] * len(numbers), _pattern(node), numbers)


def _make_findall(node: Node, args: list[Column]) -> Step:
    from fastmr.functions.patterns._steps import FindAll

    return FindAll(args[0], node.type, _pattern(node), node, node.params[1])


def _make_sub(node: Node, args: list[Column]) -> Step:
    from fastmr.functions.patterns._steps import Substitute

    return Substitute(args[0], node.type, _pattern(node), node, *node.params[1:])


FUNCTIONS["matches"] = ScalarFunction(_make_matches, lambda call: _bind(call, BOOLEAN))
FUNCTIONS["extract"] = ScalarFunction(_make_extract, _bind_extract)
FUNCTIONS["findall"] = ScalarFunction(_make_findall, _bind_findall, explain_length)
FUNCTIONS["sub"] = ScalarFunction(_make_sub, _bind_sub, explain_length)
