"""Lists of texts that are sorted or deduplicated, by comparing each item with the others.

That takes quadratic time, so Python gets a long list.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.translate.loops import Body, Fold, each
from fastmr.translate.nodes import all_of, any_of, bind, expression, only_where, present
from fastmr.translate.operations import apply, for_each_case, test
from fastmr.translate.pieces import Computed, PiecesLoop, Repeatable, Sequence
from fastmr.translate.places import ZERO, Consecutive, places_below, rejoined, window
from fastmr.translate.trace import Block, Path, Trace
from fastmr.translate.values import Const, Scalar, Value, choose, is_scalar, node_of, refuse

MOST_COMPARED = 32  # items
MOST_SORTED = 12  # which takes over twice the comparisons


class ShortList(Sequence):
    """The texts that a loop has kept. They are computed once, and then read by place."""

    def __init__(self, trace: Trace, loop: PiecesLoop, kept: Node, text: Node, most: int) -> None:
        count = Scalar(loop.count(kept))
        trace.require(is_short := test(trace, operator.le, count, Const(most)))
        self._trace, self._count = trace, choose(is_short, count, ZERO)
        self._pieces, self._index = rejoined(trace, loop, kept, text).indexed(trace)

    @classmethod
    def of(cls, trace: Trace, iterable: Value, most: int = MOST_COMPARED) -> ShortList | None:
        """There is none unless one loop over pieces gives all the items."""
        taken = list[tuple[Block, Path, Value]]()

        def take(item: Value) -> None:
            text = for_each_case(trace, [item], _compared)
            taken.append((trace.block, trace.path, text))

        each(trace, iterable, take)
        match taken:
            case [(PiecesLoop() as loop, path, text)] if loop.covers(trace):
                return cls(trace, loop, all_of(path), node_of(text), most)
        return None

    def each(self, trace: Trace, body: Body) -> None:
        self._each_place(lambda place: body(Scalar(self._at(place))))

    def length(self, trace: Trace) -> Value:
        return self._count

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        place = Consecutive(trace, self._count).item(trace, index, is_sure)
        return Scalar(self._at(node_of(place)))

    def sliced(self, first: int, end: int) -> Sequence:
        return window(self._trace, self, Const(first), Const(end))

    def count(self, text: Node, before: Node | None = None) -> Node:
        """How many items equal a text, of all or of those before a place."""
        others = self._loop(before)
        return others.count(_holds(operator.eq, self._at(others.item), text))

    def each_distinct(self, body: Body, is_ordered: bool = True) -> None:
        """Call `body` with each text where it first comes."""

        loop = self._loop()
        text = self._at(loop.item)
        loop.member = None if is_ordered else text

        def step(item: Value) -> None:
            is_first = bind(expression(self.count(text, before=loop.item)) == 0)
            self._trace.only_if(is_first, lambda: body(item))

        loop.run(self._trace, lambda: Scalar(text), step)

    def sorted(self) -> ShortList | None:
        """The ranks are listed first, as texts, so that each is counted only once."""
        trace = self._trace
        ranks = self._tabulated(lambda place: apply(trace, str, Scalar(self._rank(place))))

        def with_rank(rank: Node) -> Value:
            assert ranks
            wanted, others = node_of(apply(trace, str, Scalar(rank))), self._loop()
            has_it = _holds(operator.eq, ranks._at(others.item), wanted)
            place = others.fold(Fold("sum", only_where(has_it, others.item)))
            return Scalar(self._at(present(place)))

        return self._tabulated(with_rank)

    def _rank(self, place: Node) -> Node:
        """An item's place once they are sorted."""
        others = self._loop()
        texts = self._at(others.item), self._at(place)
        wins_tie = all_of([_holds(operator.lt, others.item, place), _holds(operator.eq, *texts)])
        return others.count(any_of([_holds(operator.lt, *texts), wins_tie]))

    def _tabulated(self, text_at: Callable[[Node], Value]) -> ShortList | None:
        texts = Computed(lambda body: self._each_place(lambda place: body(text_at(place))))
        return ShortList.of(self._trace, texts)

    def _each_place(self, body: Callable[[Node], object]) -> None:
        loop = self._loop()
        loop.run(self._trace, lambda: Scalar(loop.item), lambda place: body(node_of(place)))

    def _loop(self, end: Node | None = None) -> PiecesLoop:
        return PiecesLoop(self._trace, places_below(end or node_of(self._count)))

    def _at(self, place: Node) -> Node:
        return self._pieces.at(place, self._index).with_type(self._pieces.cut.type)


class Distinct(Repeatable):
    """A set of texts, or the keys of a dict."""

    def __init__(self, texts: ShortList, cls: type) -> None:
        super().__init__(partial(texts.each_distinct, is_ordered=cls not in (set, frozenset)))
        self.texts, self.type = texts, cls


def sorted_texts(trace: Trace, iterable: Value) -> ShortList | None:
    if isinstance(iterable, Distinct):  # whose own order makes no difference
        iterable = Computed(iterable.texts.each_distinct)
    texts = ShortList.of(trace, iterable, MOST_SORTED)
    return texts and texts.sorted()


def _compared(item: Value) -> Value:
    is_text = item.type is str and is_scalar(item)
    return item if is_text else refuse("sorting or deduplicating items of", item)


def _holds(comparison: Callable[..., Expr], left: Node, right: Node) -> Node:
    return bind(comparison(expression(left), expression(right)))
