"""Sequences that are read by place: ranges, and what is made of them, such as `zip` or a slice."""

from __future__ import annotations

import operator
from collections.abc import Callable

from fastmr.core.types import INTEGER, TEXT
from fastmr.expr.node import Node, constant, walk
from fastmr.functions._pieces import Places
from fastmr.functions._split import Separated
from fastmr.functions.pieces import Cut, PiecesOf
from fastmr.translate.arithmetic import as_number
from fastmr.translate.loops import Body, Fold, Loop
from fastmr.translate.nodes import any_of, attempted, bind, only_where, present
from fastmr.translate.operations import apply, test
from fastmr.translate.pieces import FAR, Computed, Mapped, Pieces, PiecesLoop, Sequence, characters
from fastmr.translate.trace import Trace
from fastmr.translate.values import Const, Scalar, Value, choose, is_scalar, node_of

ZERO, ONE = Const(0), Const(1)
MOST_PLACES = 1 << 17  # of a loop, which runs to its end even where Python would not
MOST_WIDTH = 16  # of a slice that may become a tuple

_END, _PIECE = b"\xff", TEXT._replace(nullable=False)


def is_integer(value: Value) -> bool:
    return value.type is int and is_scalar(value)


def plus(trace: Trace, left: Value, right: Value) -> Value:
    terms = [term for term in (left, right) if not (isinstance(term, Const) and term.value == 0)]
    return terms[0] if len(terms) == 1 else apply(trace, operator.add, left, right)


def places_below(count: Node) -> PiecesOf:
    return PiecesOf(count, Cut(Places, INTEGER._replace(nullable=False)))


def _at_least_zero(trace: Trace, number: Value) -> Value:
    return choose(test(trace, operator.lt, number, ZERO), ZERO, number)


class Consecutive(Sequence):
    """So many integers, from `first` on. The count is never negative."""

    def __init__(self, trace: Trace, count: Value, first: Value = ZERO) -> None:
        self._trace, self._count, self._first = trace, count, first

    def each(self, trace: Trace, body: Body) -> None:
        is_short = test(trace, operator.le, self._count, Const(MOST_PLACES))
        trace.require(is_short)
        loop = PiecesLoop(trace, places_below(only_where(is_short, node_of(self._count))))
        loop.run(trace, lambda: plus(trace, self._first, Scalar(loop.item)), body)

    def length(self, trace: Trace) -> Value:
        return self._count

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        place = _from_start(trace, apply(trace, int, index), self._count)
        if not is_sure:
            below = test(trace, operator.lt, place, ZERO)
            beyond = test(trace, operator.ge, place, self._count)
            trace.raise_if(any_of([below, beyond]), IndexError)
        return plus(trace, self._first, place)

    def sliced(self, first: int, end: int) -> Sequence:
        return window(self._trace, self, Const(first), Const(end))


class Range(Mapped):
    type = range

    @classmethod
    def of(cls, trace: Trace, start: Value, stop: Value, step: int) -> Range:
        near, far = (start, stop) if step > 0 else (stop, start)
        count = _at_least_zero(trace, apply(trace, operator.sub, far, near))
        if step == 1:
            return cls(Consecutive(trace, count, start), lambda number: number)
        rounded_up = plus(trace, count, Const(abs(step) - 1))
        return cls(
            Consecutive(trace, apply(trace, operator.floordiv, rounded_up, Const(abs(step)))),
            lambda place: plus(trace, start, apply(trace, operator.mul, place, Const(step))),
        )


class Gathered(Sequence):
    """The texts that a loop has kept, as a comprehension with an `if` does.

    To be read by place they are joined, each with a byte after it that UTF-8 never has.
    """

    def __init__(self, trace: Trace, items: Computed, loop: Loop, kept: Node, text: Node) -> None:
        self._trace, self._items, self._loop, self._kept = trace, items, loop, kept
        self._ended = attempted(Node("concat", TEXT, (text, constant(_END, _PIECE))))

    def each(self, trace: Trace, body: Body) -> None:
        self._items.each(trace, body)

    def length(self, trace: Trace) -> Value:
        return Scalar(self._loop.count(self._kept))

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        place = Consecutive(trace, self.length(trace)).item(trace, index, is_sure)
        joined = trace.result(
            self._loop.fold(Fold("join", only_where(self._kept, self._ended), ""))
        )
        pieces = Pieces(PiecesOf(joined.node, Cut(Separated, _PIECE, (_END,))))
        with_last = plus(trace, self.length(trace), ONE)  # unless a text was too long to be ended
        trace.require(test(trace, operator.eq, pieces.length(trace), with_last))
        return pieces.item(trace, place, is_sure=True)

    def sliced(self, first: int, end: int) -> Sequence:
        return window(self._trace, self, Const(first), Const(end))


def by_place(trace: Trace, count: Value, item_at: Callable[[Value], Value]) -> Mapped:
    return Mapped(Consecutive(trace, count), item_at)


def _from_start(trace: Trace, place: Value, length: Value) -> Value:
    return choose(test(trace, operator.lt, place, ZERO), plus(trace, place, length), place)


def window(trace: Trace, sequence: Sequence, start: Value, stop: Value) -> Sequence:
    """As `sequence[start:stop]`, for any integers."""
    length = sequence.length(trace)
    first = _at_least_zero(trace, _from_start(trace, start, length))
    end = _at_least_zero(trace, apply(trace, min, _from_start(trace, stop, length), length))
    count = _at_least_zero(trace, apply(trace, operator.sub, end, first))
    places = Consecutive(trace, count, first)
    return Mapped(places, lambda place: sequence.item(trace, place, is_sure=True))


def width_between(start: Value, stop: Value) -> int | None:
    """The length of a slice that has all its items, if that is the same for every row."""
    widths = range(1, MOST_WIDTH + 1)
    if isinstance(start, Const) and isinstance(stop, Const):
        width = (0 if start.value < 0 and stop.value == FAR else stop.value) - start.value
        return width if width in widths and not start.value < 0 <= stop.value < FAR else None
    return next((n for n in widths if stop == Scalar(present(bind(as_number(start) + n)))), None)


def slice_in_loop(trace: Trace, text: Value, start: Value, stop: Value) -> Value | None:
    """A slice of one text for each item of a loop, in a time that does not grow with its place."""
    ends = [ZERO if start.type is not int else start, Const(FAR) if stop.type is not int else stop]
    if not (isinstance(loop := trace.block, PiecesLoop) and all(map(is_scalar, ends))):
        return None
    bounds = [*map(node_of, ends)]
    if loop.item in walk([node_of(text)]) or loop.item not in walk(bounds):
        return None
    pieces, index = characters(text).indexed(trace)
    return Scalar(Node("slice by index", pieces.cut.type, (pieces.value, *bounds, index)))
