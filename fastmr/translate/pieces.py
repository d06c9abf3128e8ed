"""Lists that are cut from a text, as `split` cuts them. They are iterated, and never built."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from itertools import count

from fastmr.core.types import INTEGER, Kind
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node, post_order, walk
from fastmr.functions.pieces import PiecesOf, pieces_of
from fastmr.translate.loops import Body, Fold, Iterable, Loop
from fastmr.translate.nodes import all_of, argument, bind, is_present, only_where
from fastmr.translate.operations import apply
from fastmr.translate.trace import Trace
from fastmr.translate.values import Const, Scalar, Unsupported, Value, expr_of, node_of

FAR = 2**62  # beyond the end of any list

_LOOP_NUMBERS = count()


class PiecesLoop(Loop):
    def __init__(self, trace: Trace, pieces: PiecesOf) -> None:
        super().__init__(trace)
        self.pieces = pieces._replace(value=only_where(all_of(self.path), pieces.value))
        self.item = Node("loop item", pieces.cut.type, (), (next(_LOOP_NUMBERS),))

    def folded(self, fold: Fold) -> Node:
        """The node's arguments are the text and what the loop uses of its row."""
        given = [self.item, *self.invariants(fold.nodes())]
        numbered = {node: argument(number, node.type) for number, node in enumerate(given)}
        params = (self.pieces.cut, fold.on(numbered))
        return Node("fold", fold.type, (self.pieces.value, *given[1:]), params)

    def invariants(self, roots: list[Node]) -> list[Node]:
        """The largest parts of these nodes that are the same for all of a row's pieces."""
        varying = {self.item}
        for node in walk(roots):
            if not varying.isdisjoint(node.args):
                varying.add(node)
        used = post_order(roots, lambda node: node.args if node in varying else ())
        return [node for node in used if node not in varying and node.op != "constant"]


class Sequence(Iterable):
    """A list of varying length whose items can be had by their places."""

    type: builtins.type = list
    usual_length: int | None = None  # of a slice, wherever it has all its items

    def length(self, trace: Trace) -> Value:
        raise NotImplementedError

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        """It raises IndexError where there is none, unless it `is_sure` that there is one."""
        raise NotImplementedError

    def sliced(self, first: int, end: int) -> Sequence:
        raise NotImplementedError


def _as_scalar(trace: Trace, piece: Node) -> Value:
    return Scalar(piece)


class Pieces(Sequence):
    """`as_value` makes an item of a piece."""

    def __init__(
        self, pieces: PiecesOf, as_value: Callable[[Trace, Node], Value] = _as_scalar
    ) -> None:
        self.pieces, self._as_value = pieces, as_value

    @classmethod
    def of(cls, listed: Expr) -> Pieces:
        return cls(pieces_of(bind(listed)))

    def each(self, trace: Trace, body: Body) -> None:
        loop = PiecesLoop(trace, self.pieces)
        loop.run(trace, lambda: self._as_value(trace, loop.item), body)

    def length(self, trace: Trace) -> Value:
        return Scalar(self.pieces.counted().with_type(INTEGER._replace(nullable=False)))

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        piece = self._at(trace, apply(trace, int, index)).with_type(self.pieces.cut.type)
        if not is_sure:
            trace.raise_if_missing(piece, IndexError)
        return self._as_value(trace, piece)

    def _at(self, trace: Trace, place: Value) -> Node:
        if isinstance(place, Const):
            return self.pieces.at(max(-FAR, min(place.value, FAR)))
        if not isinstance(trace.block, Loop):
            return self.pieces.at(node_of(place))
        pieces, index = self.indexed(trace)
        return pieces.at(node_of(place), index)

    def indexed(self, trace: Trace) -> tuple[PiecesOf, Node]:
        """The pieces and their index, which keeps a loop linear. Python gets the rows with none."""
        if self.pieces.cut.type.kind is not Kind.TEXT:
            raise Unsupported("a loop by place is translated only over pieces of text")
        trace.require(index := self.pieces.indexed())
        return self.pieces._replace(value=only_where(is_present(index), self.pieces.value)), index

    def sliced(self, first: int, end: int) -> Pieces:
        return Pieces(self.pieces.sliced(first, end), self._as_value)


class Mapped(Sequence):
    """A function of each item of another sequence, which is called where an item is used."""

    def __init__(self, base: Sequence, function: Callable[[Value], Value]) -> None:
        self._base, self._function = base, function

    def each(self, trace: Trace, body: Body) -> None:
        self._base.each(trace, lambda item: body(self._function(item)))

    def length(self, trace: Trace) -> Value:
        return self._base.length(trace)

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        return self._function(self._base.item(trace, index, is_sure))

    def sliced(self, first: int, end: int) -> Mapped:
        return type(self)(self._base.sliced(first, end), self._function)


class Computed(Iterable):
    """A list that can only be iterated, each time by computing it again."""

    type = list

    def __init__(self, each: Callable[[Body], object]) -> None:
        self._each = each

    def each(self, trace: Trace, body: Body) -> None:
        self._each(body)


def characters(text: Value) -> Pieces:
    return Pieces.of(expr_of(text).chars())
