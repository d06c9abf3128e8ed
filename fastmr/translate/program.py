"""What a function is translated into: the nodes that give its pairs, and that find its doubts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from fastmr.core.types import OBJECT
from fastmr.expr.node import Node
from fastmr.functions.pieces import PiecesOf
from fastmr.translate.loops import refuse_markers
from fastmr.translate.nodes import all_of, any_of, certainty, is_missing
from fastmr.translate.operations import without_parsed
from fastmr.translate.pieces import PiecesLoop
from fastmr.translate.trace import Block, Path, Trace
from fastmr.translate.values import OneOf, Unsupported, Value, is_scalar, items_of, node_of, refuse

# A shape is a column, or a node of one of these ops: None; a tuple of its arguments; or the second
# argument where the first is true, and else the third.
SHAPES = NO_VALUE, TUPLE, EITHER = "no value", "tuple", "either"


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
    """A function's one loop that yields. It comes after the first `place` of its other yields."""

    place: int
    pieces: PiecesOf
    item: Node  # that stands for each piece
    invariants: tuple[Node, ...]  # what it uses of the record
    body: Body


class Program(NamedTuple):
    """Its nodes are computed from "argument" nodes."""

    body: Body
    loop: Loop | None = None
    needs_context: bool = False  # whether the real function may call `counter` or `current_file`

    @property
    def yields(self) -> tuple[Yield, ...]:
        return self.body.yields + (self.loop.body.yields if self.loop else ())

    def nodes(self) -> list[Node]:
        looped = [self.loop.pieces.value, *self.loop.body.nodes()] if self.loop else []
        return [*self.body.nodes(), *looped]


def columns_of(shape: Node) -> Iterator[Node]:
    if shape.op in SHAPES:
        for part in shape.args:
            yield from columns_of(part)
    else:
        yield shape


def shape_of(trace: Trace, value: Value) -> Node:
    if isinstance(value := without_parsed(trace, trace.refined(value)), OneOf):
        (condition, first), *others = value.cases
        rest = OneOf(tuple(others)) if others[1:] else others[0][1]
        return Node(EITHER, OBJECT, (condition, shape_of(trace, first), shape_of(trace, rest)))
    if value.type is type(None):
        return Node(NO_VALUE, OBJECT)
    if value.type is tuple and (items := items_of(value)) is not None:
        return Node(TUPLE, OBJECT, tuple(shape_of(trace, item) for item in items))
    return node_of(value) if is_scalar(value) else refuse("yielding such a", value)


def program_of(block: Block) -> Program:
    if not block.loops:
        program = Program(_body(block, []))
    else:
        [(place, loop), *others] = block.loops
        if others or loop.loops or not isinstance(loop, PiecesLoop):
            raise Unsupported("only one loop that yields is translated, over a record's pieces")
        inner = _body(loop, [])
        invariants = tuple(loop.invariants(inner.nodes()))
        outer = _body(block, [loop.path])
        program = Program(outer, Loop(place, loop.pieces, loop.item, invariants, inner))
    refuse_markers(program.nodes())
    return program


def _body(block: Block, loops: Sequence[Path]) -> Body:
    """Each condition that all the yields share is a filter, which keeps the rows in doubt too."""
    shared = _common_start([*loops, *(path for path, _, _ in block.yields)])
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


def _common_start(paths: Sequence[Path]) -> Path:
    same = takewhile(lambda terms: len(set(terms)) == 1, zip(*paths))
    return tuple(terms[0] for terms in same)
