"""What a reducer does with all its values, besides adding and comparing them."""

from __future__ import annotations

import operator

from fastmr.translate.accumulators import kept
from fastmr.translate.loops import Fold, Iterable, Loop, Stream, each
from fastmr.translate.nodes import all_of, only_where
from fastmr.translate.operations import rule
from fastmr.translate.pieces import Computed
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    Const,
    Unknown,
    Value,
    node_of,
    refuse,
)


class Distinct(Unknown):
    """A set, of which only the size is known, since its order is not."""

    def __init__(self, loop: Loop, fold: Fold) -> None:
        super().__init__("a set is translated only for its len()")
        self.loop, self.fold = loop, fold


@rule(set, frozenset)
def _set(trace: Trace, iterable: Value, /) -> Value | None:
    start, found = trace.block, list[Distinct]()

    def take(item: Value) -> None:
        loop = trace.block
        if found or not (isinstance(loop, Loop) and loop.outer is start and loop.has_distinct):
            refuse("set() of such a", iterable)
        found.append(
            Distinct(loop, Fold("distinct", only_where(all_of(trace.path), node_of(item))))
        )

    each(trace, iterable, take)
    return found[0] if found and found[0].loop.covers(trace) else None


@rule(len)
def _length(trace: Trace, value: Value, /) -> Value | None:
    return trace.result(value.loop.fold(value.fold)) if isinstance(value, Distinct) else None


def _end_of(trace: Trace, iterable: Iterable, is_last: bool) -> Value:
    """The first or the last item. Python gets the rows that have none."""
    start, found = trace.block, list[tuple[Loop, Value, Fold]]()

    def take(item: Value) -> None:
        loop = trace.block
        if found or not (isinstance(loop, Loop) and loop.outer is start):
            refuse("an item of such a", iterable)
        rank = only_where(all_of(trace.path), node_of(Const(0)))
        found.append((loop, item, Fold(">=" if is_last else "<", rank, rank=rank)))

    with trace.handling(()):  # `next` stops before whatever the later code raises
        iterable.each(trace, take)
    if not found:
        trace.give_up()
    [(loop, item, fold)] = found
    if not loop.covers(trace):
        refuse("an item of such a", iterable)
    if not (loop.is_never_empty and fold.value.op == "constant"):
        trace.require(loop.fold(fold))
    return kept(trace, loop, item, lambda value: fold._replace(value=value))


@rule(next)
def _next(trace: Trace, iterator: Value, /) -> Value | None:
    return _end_of(trace, iterator, is_last=False) if isinstance(iterator, Stream) else None


@rule(operator.getitem)
def _item(trace: Trace, items: Value, index: Value) -> Value | None:
    if not (isinstance(items, Computed) and isinstance(index, Const) and index.type is int):
        return None
    return _end_of(trace, items, is_last=index.value == -1) if index.value in (0, -1) else None
