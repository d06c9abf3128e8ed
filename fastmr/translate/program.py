"""What a function is translated into: the nodes that give its pairs, and that find its doubts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from fastmr.core.types import OBJECT
from fastmr.expr.node import Node
from fastmr.functions.pieces import PiecesOf
from fastmr.translate.fusion import fuse_loops
from fastmr.translate.loops import refuse_markers
from fastmr.translate.nodes import TRUE, all_of, any_of, certainty, is_missing
from fastmr.translate.operations import without_parsed
from fastmr.translate.pickles import pickled
from fastmr.translate.pieces import PiecesLoop
from fastmr.translate.trace import Block, Path, Trace, common_start
from fastmr.translate.values import (
    Const,
    OneOf,
    Scalar,
    Value,
    cases_of,
    is_scalar,
    items_of,
    node_of,
    one_of,
    refuse,
)

# A shape is a column, or a node of one of these ops: None; a tuple of its arguments; the second
# argument where the first is true, and else the third; or what its argument is the pickle of.
SHAPES = NO_VALUE, TUPLE, EITHER, PICKLED = "no value", "tuple", "either", "pickled"


class Yield(NamedTuple):
    condition: Node
    key: Node  # both are shapes
    value: Node


class Body(NamedTuple):
    """What some code does for each row."""

    filters: tuple[Node, ...]  # that drop, in turn, rows which surely yield nothing
    certain: Node | None  # it is missing for the rows that the real function must take
    yields: tuple[Yield, ...]

    def nodes(self) -> list[Node]:
        parts = [column for each in self.yields for shape in each for column in columns_of(shape)]
        return [*self.filters, *filter(None, [self.certain]), *parts]


class Loop(NamedTuple):
    """A loop that yields. It comes after the first `place` of its function's other yields."""

    place: int
    pieces: PiecesOf
    item: Node  # that stands for each piece
    invariants: tuple[Node, ...]  # what it uses of the row that it loops over
    body: Body | Loop

    def innermost(self) -> Body:
        return self.body.innermost() if isinstance(self.body, Loop) else self.body

    def around(self, body: Body) -> Loop:
        """The same, with another innermost body that uses no more of the rows."""
        return self._replace(body=self.body.around(body) if isinstance(self.body, Loop) else body)

    def nodes(self) -> list[Node]:
        return [self.pieces.value, *self.body.nodes()]


class Program(NamedTuple):
    """Its nodes are computed from "argument" nodes."""

    body: Body
    loop: Loop | None = None
    needs_context: bool = False  # whether the real function may call `counter` or `current_file`

    @property
    def yields(self) -> tuple[Yield, ...]:
        return self.body.yields + (self.loop.innermost().yields if self.loop else ())

    def nodes(self) -> list[Node]:
        return [*self.body.nodes(), *(self.loop.nodes() if self.loop else ())]


def columns_of(shape: Node) -> Iterator[Node]:
    if shape.op in SHAPES:
        for part in shape.args:
            yield from columns_of(part)
    else:
        yield shape


def shape_of(trace: Trace, value: Value, may_pickle: bool = False) -> Node:
    part = partial(shape_of, trace, may_pickle=may_pickle)
    value = without_parsed(trace, trace.refined(value))
    if may_pickle and any(case.type in (list, dict) for _, case in cases_of(value)):
        return _some_pickled(trace, value, part)
    if isinstance(value, OneOf):
        (condition, first), *others = value.cases
        rest = OneOf(tuple(others)) if others[1:] else others[0][1]
        return Node(EITHER, OBJECT, (condition, part(first), part(rest)))
    if value.type is type(None):
        return Node(NO_VALUE, OBJECT)
    if value.type is tuple and (items := items_of(value)) is not None:
        return Node(TUPLE, OBJECT, tuple(map(part, items)))
    return node_of(value) if is_scalar(value) else refuse("yielding this", value)


def _some_pickled(trace: Trace, value: Value, shape_of_rest: Callable[[Value], Node]) -> Node:
    """The shape of a value that is a list or a dict, in some rows or all."""
    cases = cases_of(value)
    pickles = [(where, case) for where, case in cases if case.type in (list, dict)]
    rest = [(where, case) for where, case in cases if case.type not in (list, dict)]
    is_pickled = any_of(where for where, _ in pickles) if rest else TRUE
    text = trace.branch(
        is_pickled, lambda: Scalar(pickled(trace, one_of(pickles))), lambda: Const("")
    )
    shape = Node(PICKLED, OBJECT, (node_of(text),))
    return Node(EITHER, OBJECT, (is_pickled, shape, shape_of_rest(one_of(rest)))) if rest else shape


def program_of(trace: Trace) -> Program:
    fuse_loops(trace, block := trace.block)
    loop = _loop(*block.loops[0]) if block.loops else None
    program = Program(_body(block, [each.path for _, each in block.loops]), loop)
    refuse_markers(program.nodes())
    return program


def _loop(place: int, loop: Block) -> Loop:
    assert isinstance(loop, PiecesLoop)
    body = _loop(*loop.loops[0]) if loop.loops else _body(loop, [])
    used = [body.pieces.value, *body.invariants] if isinstance(body, Loop) else body.nodes()
    return Loop(place, loop.pieces, loop.item, tuple(loop.invariants(used)), body)


def _body(block: Block, loops: Sequence[Path]) -> Body:
    """Each condition that all the yields share is a filter, which keeps the rows in doubt too."""
    shared = common_start([*loops, *(path for path, _, _ in block.yields)])
    filters, certain, checks = [], None, block.checks
    for done in range(len(shared) + 1):
        is_last = done == len(shared)
        later = [
            check for check in checks if not is_last and check[0][: done + 1] == shared[: done + 1]
        ]
        now = [(all_of(path[done:]), node) for path, node in checks if (path, node) not in later]
        if now:
            certain = certainty([*([(all_of([]), certain)] if certain else []), *now])
        if not is_last:
            filters.append(any_of([shared[done], *([is_missing(certain)] if certain else [])]))
        checks = later
    yields = [Yield(all_of(path[len(shared) :]), key, value) for path, key, value in block.yields]
    return Body(tuple(filters), certain, tuple(yields))
