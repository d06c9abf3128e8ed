"""Tuples and lists, and the built-in functions that take any iterable."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from collections.abc import Sequence as Many
from functools import partial
from typing import Any

from fastmr.translate.accumulators import add_to, reduce
from fastmr.translate.arithmetic import COMPARISONS, is_number
from fastmr.translate.calls import call
from fastmr.translate.loops import Body, Iterable, Stream, fixed_items
from fastmr.translate.nodes import all_of, any_of, negate
from fastmr.translate.operations import apply, for_each_case, rule, test, truth
from fastmr.translate.pieces import FAR, Computed, Mapped, PiecesLoop, Sequence, characters
from fastmr.translate.places import ONE, ZERO, Gathered, Range, width_between, window
from fastmr.translate.trace import Block, Path, Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Unknown,
    Unsupported,
    Value,
    choose,
    constant_in,
    is_scalar,
    items_of,
    node_of,
    refuse,
    scalar,
)

SUM = "compensated sum" if sys.version_info >= (3, 12) else "sum"


class Slice(Value):
    type = slice

    def __init__(self, start: Value, stop: Value) -> None:
        self.start, self.stop = start, stop


@rule(slice)
def _slice(trace: Trace, start: Value, stop: Value, step: Value, /) -> Value | None:
    return Slice(start, stop) if step.type is type(None) else None


class LazyMap(Stream):
    """An iterator over a function of a sequence's items."""

    def __init__(self, trace: Trace, mapped: Mapped, is_repeatable: bool) -> None:
        super().__init__(trace, partial(mapped.each, trace), is_repeatable)
        self.mapped = mapped


def mapped(
    trace: Trace, iterable: Value, function: Callable[[Value], Value], is_repeatable: bool = False
) -> Stream:
    """It `is_repeatable` if the function would give the same at any later time."""
    if isinstance(iterable, Sequence):
        return LazyMap(trace, Mapped(iterable, function), is_repeatable)
    return Stream.over(trace, iterable, lambda item, body: body(function(item)), is_repeatable)


def iterable_of(trace: Trace, value: Value) -> Value:
    """What a loop over a value goes through. What `iter` would raise is raised at once."""
    if isinstance(value, Scalar) and value.type is str:
        return characters(value)
    if not isinstance(value, Iterable):
        fixed_items(trace, value)
    return value


def listed(trace: Trace, iterable: Value, most: int = FAR) -> Value:
    """As `list`. Whatever computing its items raises is raised here.

    Python gets the rows for which an iterator gives over `most` items, since it would stop there.
    """
    iterable = iterable_of(trace, iterable)
    if isinstance(iterable, Range):
        return Mapped(iterable, lambda number: number)
    if isinstance(iterable, Sequence | Computed):
        return iterable
    if not isinstance(iterable, Stream):
        return Items(tuple(fixed_items(trace, iterable)), list)
    start, taken = trace.block, list[tuple[Block, Path, Value]]()

    def take(item: Value) -> None:
        if len(taken) == most:
            trace.give_up()
        taken.append((trace.block, trace.path, item))

    iterable.each(trace, take)
    if all(block is start and set(path) <= set(trace.path) for block, path, _ in taken):
        return Items(tuple(item for *_, item in taken), list)
    if iterable.again is None:
        raise Unsupported("a list of what a generator gives is not translated")
    if isinstance(iterable, LazyMap):
        return iterable.mapped
    (loop, path, item), *others = taken
    is_text = item.type is str and is_scalar(item)
    if others or not (is_text and isinstance(loop, PiecesLoop) and loop.outer is start):
        return Computed(iterable.again)
    return Gathered(trace, Computed(iterable.again), loop, all_of(path), node_of(item))


def unpacked(trace: Trace, value: Value, before: int, after: int | None) -> list[Value]:
    """The items for so many targets. Unless `after` is None, a starred one lies between."""
    least = before + (after or 0)
    value = listed(trace, value) if isinstance(value, Range) else value
    if isinstance(value, LazyMap):  # which of its errors would come first is left to Python
        value.spend(trace)
        value = value.mapped
        trace.require(test(trace, operator.eq, value.length(trace), Const(least)))
    if not isinstance(value, Sequence):
        whole = listed(trace, value, before if after is None else FAR)
        return _unpacked_items(trace, whole, before, after)
    is_wrong = operator.ne if after is None else operator.lt
    trace.raise_if(test(trace, is_wrong, value.length(trace), Const(least)), ValueError)
    first = [value.item(trace, Const(i), is_sure=True) for i in range(before)]
    last = [value.item(trace, Const(i), is_sure=True) for i in range(-(after or 0), 0)]
    return first if after is None else [*first, value.sliced(before, -after or FAR), *last]


def _unpacked_items(trace: Trace, value: Value, before: int, after: int | None) -> list[Value]:
    if (items := items_of(value)) is None:
        refuse("unpacking such a", value)
    end = len(items) - (after or 0)
    if end < before or (after is None and end > before):
        trace.throw(ValueError)
    rest = [] if after is None else [Items(tuple(items[before:end]), list)]
    return [*items[:before], *rest, *items[end:]]


@rule(list)
def _list(trace: Trace, iterable: Value, /) -> Value:
    return listed(trace, iterable)


@rule(tuple)
def _tuple(trace: Trace, iterable: Value, /) -> Value | None:
    if isinstance(iterable, Sequence) and (length := iterable.usual_length):
        trace.require(test(trace, operator.eq, iterable.length(trace), Const(length)))
        return Items(tuple(iterable.item(trace, Const(i), is_sure=True) for i in range(length)))
    items = items_of(listed(trace, iterable))
    return None if items is None else Items(tuple(items))


@rule(len)
def _length(trace: Trace, value: Value, /) -> Value | None:
    if isinstance(value, Sequence):
        return value.length(trace)
    if isinstance(value, Computed):
        return _sum(trace, mapped(trace, value, lambda _: ONE))
    if isinstance(value, Stream):
        trace.throw(TypeError)
    return Const(len(value.items)) if isinstance(value, Items) else None


@rule(operator.truth)
def _truth(trace: Trace, value: Value) -> Value | None:
    if isinstance(value, Items | Sequence | Computed):
        return apply(trace, operator.ne, apply(trace, len, value), ZERO)
    return Const(True) if isinstance(value, Stream) else None


@rule(operator.getitem)
def _item(trace: Trace, value: Value, index: Value) -> Value | None:
    if isinstance(value, Sequence) and index.type is slice:
        return _part(trace, value, index)
    if isinstance(value, Sequence) and index.type in (int, bool):
        return value.item(trace, index)
    if not (isinstance(value, Items) and isinstance(index, Const)) or index.type is str:
        return None
    places = constant_in(
        apply(trace, operator.getitem, Const(range(len(value.items))), index), int, range
    )
    if isinstance(places, range):
        return Items(tuple(value.items[p] for p in places), list if value.type is list else tuple)
    return trace.refined(value.items[places])


def _part(trace: Trace, sequence: Sequence, places: Value) -> Value | None:
    if isinstance(places, Const) and places.value.step is None:
        places = Slice(Const(places.value.start), Const(places.value.stop))
    if not isinstance(places, Slice) or {places.start.type, places.stop.type} - {int, type(None)}:
        return None
    start, stop = _bound(places.start, 0), _bound(places.stop, FAR)
    if isinstance(start, Const) and isinstance(stop, Const):
        part = sequence.sliced(start.value, stop.value)
    elif isinstance(sequence, Range):
        return None
    else:
        part = window(trace, sequence, start, stop)
    part.usual_length = width_between(start, stop)
    return part


def _bound(bound: Value, default: int) -> Value:
    if not isinstance(bound, Const):
        return bound
    return Const(default if bound.value is None else max(-FAR, min(bound.value, FAR)))


@rule(operator.add)
def _concatenate(trace: Trace, left: Value, right: Value) -> Value | None:
    ours, theirs = items_of(left), items_of(right)
    if ours is None or theirs is None or left.type is not right.type:
        return None
    return Items((*ours, *theirs), left.type)


def _same(trace: Trace, *items: Value) -> Value:
    """As a container compares its items: an object equals itself, even if it is NaN."""

    def compare(one: Value, other: Value) -> Value:
        is_itself = isinstance(one, Const) and isinstance(other, Const) and one.value is other.value
        return Const(True) if is_itself else apply(trace, operator.eq, one, other)

    return for_each_case(trace, items, compare)


def _compare(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    """The first items that differ decide, or else the lengths."""
    ours, theirs = items_of(left), items_of(right)
    if ours is None or theirs is None or left.type is not right.type:
        return None

    def from_place(at: int) -> Value:
        if at == min(len(ours), len(theirs)):
            return Const(function(len(ours), len(theirs)))
        return trace.branch(
            truth(trace, _same(trace, ours[at], theirs[at])),
            lambda: from_place(at + 1),
            lambda: apply(trace, function, ours[at], theirs[at]),
        )

    return from_place(0)


for _function in COMPARISONS:
    rule(_function)(partial(_compare, _function))


@rule(operator.contains)
def _contains(trace: Trace, container: Value, wanted: Value) -> Value | None:
    if isinstance(container, Items):
        return scalar(any_of(truth(trace, _same(trace, item, wanted)) for item in container.items))
    if not isinstance(container, Sequence | Computed) or isinstance(container, Range):
        return None
    return _any(trace, mapped(trace, container, partial(_same, trace, wanted)))


@rule(list.count, tuple.count)
def _count(trace: Trace, items: Value, wanted: Value, /) -> Value:
    return _sum(trace, mapped(trace, items, partial(_same, trace, wanted)))


@rule(map)
def _map(trace: Trace, function: Value, iterable: Value, /) -> Value:
    source = iterable_of(trace, iterable)
    return mapped(trace, source, partial(call, trace, function), isinstance(function, Const))


@rule(filter)
def _filter(trace: Trace, function: Value, iterable: Value, /) -> Value:
    def step(item: Value, body: Body) -> None:
        is_kept = item if function.type is type(None) else call(trace, function, item)
        trace.only_if(truth(trace, is_kept), lambda: body(item))

    return Stream.over(trace, iterable_of(trace, iterable), step, isinstance(function, Const))


@rule(iter)
def _iter(trace: Trace, iterable: Value, /) -> Value:
    if isinstance(iterable, Stream):
        return iterable
    return mapped(trace, iterable_of(trace, iterable), lambda item: item, is_repeatable=True)


@rule(sorted)
def _sorted(trace: Trace, iterable: Value, /) -> Value | None:
    """A pair only, which takes one comparison."""
    items = items_of(listed(trace, iterable))
    if items is None or len(items) != 2:
        return None
    is_swapped, (a, b) = test(trace, operator.lt, items[1], items[0]), items
    return Items((choose(is_swapped, b, a), choose(is_swapped, a, b)), list)


@rule(sum)
def _sum(trace: Trace, iterable: Value, /, start: Value = ZERO) -> Value:
    if not is_number(start):
        refuse("sum() from", start)

    def add(total: Value, item: Value) -> Value:
        if isinstance(total, Unknown):
            return add_to(total, item, SUM) or refuse("sum() of", item)
        if SUM != "sum" and float in (total.type, item.type):
            raise Unsupported("sum() of a fixed number of floats is not translated: use +")
        return apply(trace, operator.add, total, item)

    return reduce(
        trace, iterable, lambda item, total: [for_each_case(trace, [total, item], add)], start
    )[0]


def _any(trace: Trace, iterable: Value, /, wanted: bool = True) -> Value:
    """Python would stop at the first, so what the later items raise is left to it."""

    def step(item: Value, is_found: Value) -> list[Value]:
        is_true = truth(trace, item)
        return [choose(is_true if wanted else negate(is_true), Const(True), is_found)]

    with trace.handling(()):
        [is_found] = reduce(trace, iterable, step, Const(False))
    return is_found if wanted else scalar(negate(truth(trace, is_found)))


rule(any)(lambda trace, iterable, /: _any(trace, iterable))
rule(all)(lambda trace, iterable, /: _any(trace, iterable, wanted=False))


def _extreme(
    beats: Callable[..., Any],
    trace: Trace,
    first: Value,
    /,
    *others: Value,
    key: Value = NONE,
    default: Value | None = None,
) -> Value | None:
    def step(item: Value, best_rank: Value, best: Value) -> list[Value]:
        rank = item if key.type is type(None) else call(trace, key, item)
        ranked = for_each_case(trace, [rank], _rankable)
        item, rank = ranked if item is rank else item, ranked
        wins = trace.branch(
            test(trace, operator.is_, best_rank, NONE),
            lambda: Const(True),
            lambda: apply(trace, beats, rank, best_rank),
        )
        return [choose(truth(trace, wins), *pair) for pair in ((rank, best_rank), (item, best))]

    if others:
        return None if default else _extreme_of(beats, trace, [first, *others], key)
    rank, best = reduce(trace, first, step, NONE, NONE)
    is_empty = test(trace, operator.is_, rank, NONE)
    return trace.branch(
        is_empty, lambda: default or trace.throw(ValueError), lambda: trace.refined(best)
    )


def _rankable(rank: Value) -> Value:
    parts = rank.items if isinstance(rank, Items) and rank.type is tuple else [rank]
    return rank if parts and all(map(is_scalar, parts)) else refuse("the best of", rank)


def _extreme_of(beats: Callable[..., Any], trace: Trace, items: Many[Value], key: Value) -> Value:
    best, *others = items
    rank = best if key.type is type(None) else call(trace, key, best)
    for item in others:
        other = item if key.type is type(None) else call(trace, key, item)
        wins = test(trace, beats, other, rank)
        best, rank = choose(wins, item, best), choose(wins, other, rank)
    return best


rule(min)(partial(_extreme, operator.lt))
rule(max)(partial(_extreme, operator.gt))
