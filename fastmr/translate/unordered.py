"""When a loop over a set may yield: only where no result can show the order of its items."""

from __future__ import annotations

from fastmr.core.types import Kind
from fastmr.expr.node import Node, walk
from fastmr.translate.loops import SET_ORDER, Loop
from fastmr.translate.pieces import PiecesLoop
from fastmr.translate.program import EITHER, TUPLE
from fastmr.translate.trace import Block
from fastmr.translate.values import Unsupported


def check_order(block: Block, is_shuffled: bool) -> None:
    """Refuse the yields so far, unless each key gets the same values whatever the sets' order.

    If the mapper `is_shuffled`, only the order of each key's own pairs can show.
    """
    if not isinstance(block, Loop) or all(loop.is_ordered for loop in block.nest()):
        return
    assert isinstance(block, PiecesLoop)
    is_innermost = all(loop.is_ordered for loop in block.nest()[1:])
    if not (is_shuffled and is_innermost and _has_plain_keys(block)):
        raise Unsupported(SET_ORDER)
    if not (_has_one_value(block) or _has_distinct_keys(block)):
        raise Unsupported(SET_ORDER)


def _columns(key: Node) -> tuple[Node, ...]:
    return key.args if key.op == TUPLE else (key,)


def _has_plain_keys(loop: PiecesLoop) -> bool:
    """Whether equal keys are the same. Of 0.0 and -0.0, a group keeps the first."""
    kinds = {tuple(column.kind for column in _columns(key)) for _, key, _ in loop.yields}
    return len(kinds) == 1 and {Kind.TEXT, Kind.INTEGER}.issuperset(*kinds)


def _has_one_value(loop: PiecesLoop) -> bool:
    values = [*{value for *_, value in loop.yields}]
    return len(values) == 1 and loop.item not in walk(values)


def _has_distinct_keys(loop: PiecesLoop) -> bool:
    """A value of several types may be guessed, and a wrong guess would stop the loop halfway."""
    (_, key, value), *others = loop.yields
    is_typed = all(node.op != EITHER for node in walk([value]))
    return not others and is_typed and loop.member in _columns(key)
