"""Sets, and what else holds a list's distinct texts: a `Counter`, and `dict.fromkeys`."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TypeGuard

from fastmr.translate.loops import Fold, Loop, each
from fastmr.translate.nodes import all_of, only_where
from fastmr.translate.operations import apply, rule
from fastmr.translate.pieces import Repeatable
from fastmr.translate.short_lists import Distinct, ShortList
from fastmr.translate.strings import is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import Const, Items, Scalar, Unknown, Value, node_of, refuse


class DistinctValues(Unknown):
    """A set of a reducer's values, of which only the size is known."""

    def __init__(self, loop: Loop, fold: Fold) -> None:
        super().__init__("a set of a reducer's values is translated only for its len()")
        self.loop, self.fold = loop, fold


def _set(cls: type, trace: Trace, iterable: Value, /) -> Value | None:
    return _set_of_values(trace, iterable) if trace.is_reducer else _distinct(cls, trace, iterable)


def _set_of_values(trace: Trace, iterable: Value) -> Value | None:
    start, found = trace.block, list[DistinctValues]()

    def take(item: Value) -> None:
        loop = trace.block
        if found or not (isinstance(loop, Loop) and loop.outer is start and loop.has_distinct):
            refuse("set() of such a", iterable)
        fold = Fold("distinct", only_where(all_of(trace.path), node_of(item)))
        found.append(DistinctValues(loop, fold))

    each(trace, iterable, take)
    return found[0] if found and found[0].loop.covers(trace) else None


def _distinct(cls: type, trace: Trace, iterable: Value, /) -> Value | None:
    texts = ShortList.of(trace, iterable)
    return texts and Distinct(texts, cls)


@rule(Counter)
def _counter(trace: Trace, iterable: Value, /) -> Value | None:
    """What may be a mapping would give its own counts."""
    is_mapping = iterable.type is object or issubclass(iterable.type, dict)
    return None if is_mapping else _distinct(Counter, trace, iterable)


for _class in (set, frozenset):
    rule(_class)(partial(_set, _class))
rule(dict.fromkeys)(partial(_distinct, object))


@rule(len)
def _length(trace: Trace, value: Value, /) -> Value | None:
    if isinstance(value, DistinctValues):
        return trace.result(value.loop.fold(value.fold))
    return apply(trace, len, apply(trace, list, value)) if isinstance(value, Distinct) else None


@rule(operator.truth)
def _truth(trace: Trace, value: Value) -> Value | None:
    return apply(trace, operator.truth, value.texts) if isinstance(value, Distinct) else None


@rule(operator.contains)
def _contains(trace: Trace, value: Value, text: Value) -> Value | None:
    if not (isinstance(value, Distinct) and is_text(text)):
        return None
    return apply(trace, operator.gt, Scalar(value.texts.count(node_of(text))), Const(0))


def _is_counter(value: Value) -> TypeGuard[Distinct]:
    return isinstance(value, Distinct) and value.type is Counter


@rule(operator.getitem)
def _count(trace: Trace, counts: Value, text: Value) -> Value | None:
    if not (_is_counter(counts) and is_text(text)):
        return None
    return Scalar(counts.texts.count(node_of(text)))


def _view(entry: Callable[[Value, Value], Value], trace: Trace, counts: Value, /) -> Value | None:
    if not _is_counter(counts):
        return None
    return Repeatable(
        lambda body: counts.each(
            trace, lambda text: body(entry(text, Scalar(counts.texts.count(node_of(text)))))
        )
    )


rule(dict.keys)(partial(_view, lambda text, count: text))
rule(dict.values)(partial(_view, lambda text, count: count))
rule(dict.items)(partial(_view, lambda *entry: Items(entry)))
