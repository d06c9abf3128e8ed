"""Typed computations on batches. Equal nodes are computed once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping

from fastmr.core.types import BYTES, INTEGER, Type
from fastmr.expr._node import Node as Node
from fastmr.expr._node import post_order as post_order
from fastmr.expr._node import walk as walk


def source(type: Type, field: int | str | None = None, part: Hashable = None) -> Node:
    """A field of each record, or else all of it. A format may offer some other `part` of those."""
    return Node("source", type, (), (field, part))


def field_of(node: Node) -> int | str | None:
    """The field that a node is, if it is one."""
    return node.params[0] if node.op == "source" else None


def output(index: int, type: Type) -> Node:
    """A column that the pipeline's reader gives."""
    return Node("output", type, (), (index,))


def pick(step: Node, index: int, type: Type) -> Node:
    """One column of a function that gives several."""
    return Node("pick", type, (step,), (index,))


def constant(value: object, type: Type = BYTES) -> Node:
    return Node("constant", type, (), (value,))


ORDINAL = Node("ordinal", INTEGER)  # a record's place in the whole input
EMPTY = constant(b"")
NEWLINE = constant(b"\n")
ROW_KEY, ROW_VALUE = output(0, BYTES), output(1, BYTES)  # of a stored row


def substitution(replacements: Mapping[Node, Node]) -> Callable[[Node], Node]:
    """A function that gives the same computation on other nodes.

    It copies no node twice, or unchanged: comparing two copies takes time exponential in depth.
    """
    done = dict(replacements)

    def substituted(root: Node) -> Node:
        for old in post_order([root], lambda node: () if node in done else node.args):
            if old not in done:
                args = tuple(done[arg] for arg in old.args)
                done[old] = old if args == old.args else Node(old.op, old.type, args, old.params)
        return done[root]

    return substituted
