"""The functions that count places, such as `range`, `enumerate` and `zip`."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable as AnyIterable

from fastmr.translate.loops import MOST_UNROLLED, Iterable, fixed_items
from fastmr.translate.operations import apply, rule, test
from fastmr.translate.pieces import Sequence
from fastmr.translate.places import ONE, ZERO, Range, by_place, is_integer, plus
from fastmr.translate.sequences import LazyMap, iterable_of
from fastmr.translate.trace import Trace
from fastmr.translate.values import Const, Items, Value, constant_in, items_of


@rule(range)
def _range(trace: Trace, *numbers: Value) -> Value | None:
    if not (1 <= len(numbers) <= 3 and all(map(is_integer, numbers))):
        return None
    start, stop, step = (ZERO, *numbers, ONE) if len(numbers) == 1 else (*numbers, ONE)[:3]
    if not (stride := constant_in(step, int)):
        trace.throw(ValueError)
    return Range.of(trace, start, stop, stride)


def _iterator(trace: Trace, items: AnyIterable[Value]) -> Value:
    return apply(trace, iter, Items(tuple(items)))


@rule(enumerate)
def _enumerate(trace: Trace, iterable: Value, start: Value = ZERO) -> Value | None:
    if not is_integer(start):
        return None
    iterable, is_repeatable = iterable_of(trace, iterable), True
    if isinstance(iterable, LazyMap):
        iterable.spend(trace)
        is_repeatable, iterable = iterable.again is not None, iterable.mapped

    def numbered(place: Value, item: Value) -> Value:
        return Items((plus(trace, start, place), item))

    if not isinstance(iterable, Iterable):
        items = enumerate(fixed_items(trace, iterable))
        return _iterator(trace, (numbered(Const(place), item) for place, item in items))
    if not isinstance(sequence := iterable, Sequence):
        return None
    pairs = by_place(
        trace, sequence.length(trace), lambda at: numbered(at, sequence.item(trace, at, True))
    )
    return LazyMap(trace, pairs, is_repeatable)


@rule(zip)
def _zip(trace: Trace, *iterables: Value) -> Value | None:
    """Beside a fixed number of items, as a header's names are, Python gets a shorter list."""
    sources = [iterable_of(trace, iterable) for iterable in iterables]
    if any(isinstance(s, Iterable) and not isinstance(s, Sequence) for s in sources):
        return None
    sequences = [source for source in sources if isinstance(source, Sequence)]
    if not sequences:
        return _iterator(trace, map(Items, zip(*(fixed_items(trace, s) for s in sources))))
    lengths = [sequence.length(trace) for sequence in sequences]
    length = apply(trace, min, *lengths) if lengths[1:] else lengths[0]
    if len(sequences) == len(sources):
        rows = by_place(
            trace, length, lambda at: Items(tuple(s.item(trace, at, True) for s in sequences))
        )
        return LazyMap(trace, rows, is_repeatable=True)
    count = min(len(fixed_items(trace, s)) for s in sources if not isinstance(s, Sequence))
    trace.require(test(trace, operator.ge, length, Const(count)))
    return _iterator(trace, map(Items, zip(*(_first(trace, s, count) for s in sources))))


def _first(trace: Trace, source: Value, count: int) -> list[Value]:
    if isinstance(source, Sequence):
        return [source.item(trace, Const(place), is_sure=True) for place in range(count)]
    return fixed_items(trace, source)


@rule(itertools.pairwise)
def _pairwise(trace: Trace, iterable: Value, /) -> Value | None:
    if not (isinstance(whole := iterable_of(trace, iterable), Sequence) or items_of(whole)):
        return None
    return _zip(trace, whole, apply(trace, operator.getitem, whole, Const(slice(1, None))))


@rule(reversed)
def _reversed(trace: Trace, iterable: Value, /) -> Value | None:
    if (items := items_of(iterable)) is not None:
        return _iterator(trace, reversed(items))
    if isinstance(iterable, Const) or not isinstance(
        whole := iterable_of(trace, iterable), Sequence
    ):
        return None
    backwards = by_place(
        trace,
        whole.length(trace),
        lambda at: whole.item(trace, apply(trace, operator.sub, Const(-1), at), is_sure=True),
    )
    return LazyMap(trace, backwards, is_repeatable=True)


@rule(operator.getitem)
def _chosen_item(trace: Trace, value: Value, index: Value) -> Value | None:
    """One of a fixed number of items, by a computed place."""
    if not (isinstance(value, Items) and is_integer(index) and len(value.items) <= MOST_UNROLLED):
        return None
    count = len(value.items)
    places = [Const(place) for place in range(count)]
    place = Range.of(trace, ZERO, Const(count), 1).item(trace, index)
    cases = [(test(trace, operator.eq, place, at), item) for at, item in zip(places, value.items)]
    return trace.switch(cases, trace.refined) if cases else trace.give_up()
