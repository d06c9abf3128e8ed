"""Python's `str`. A method that the function table marks as Python's own needs nothing here."""

from __future__ import annotations

import operator
from collections.abc import Callable
from collections.abc import Sequence as Many
from functools import partial
from typing import Any

from fastmr.core.types import BOOLEAN, TEXT
from fastmr.errors import JobError
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.functions.registry import FUNCTIONS
from fastmr.translate.arithmetic import COMPARISONS
from fastmr.translate.loops import Fold, Loop, each, has_marker
from fastmr.translate.nodes import all_of, attempted, bind, only_where, present
from fastmr.translate.operations import apply, for_each_case, rule, test
from fastmr.translate.pieces import FAR, Pieces, characters
from fastmr.translate.places import slice_in_loop
from fastmr.translate.sequences import Slice
from fastmr.translate.trace import Block, Path, Trace
from fastmr.translate.values import (
    Const,
    Items,
    Scalar,
    Value,
    choose,
    constant_in,
    expr_of,
    is_scalar,
    node_of,
    refuse,
)

EMPTY = Const("")


class Characters(Pieces):
    """A list of a text's characters."""

    def __init__(self, text: Value) -> None:
        super().__init__(characters(text).pieces)
        self.text = text


def is_text(value: Value) -> bool:
    return value.type is str and is_scalar(value)


def reached(trace: Trace, text: Value) -> Node:
    """It is missing for the rows that are not here, which a dear step then passes over."""
    return only_where(all_of(t for t in trace.path if not has_marker([t])), node_of(text))


def all_characters(text: Value, function: Callable[[str], bool]) -> Node:
    return Node("all_characters", BOOLEAN, (node_of(text),), (function,))


def _call_method(
    name: str, trace: Trace, text: Value, /, *args: Value, **named: Value
) -> Value | None:
    """Python's method checks the arguments, on examples, and then the `Expr`'s does."""
    values = [text, *args, *named.values()]
    if not (is_text(text) and all(is_scalar(value) or _is_option(value) for value in values)):
        return None

    def called(cls: type, convert: Callable[[Any], Any], receiver: object) -> Any:
        keywords = {key: convert(value) for key, value in named.items()}
        return getattr(cls, name)(receiver, *map(convert, args), **keywords)

    try:
        called(str, lambda value: value.value if isinstance(value, Const) else value.type(1), "")
        expr = called(
            Expr, lambda v: v.value if isinstance(v, Const) else expr_of(v), expr_of(text)
        )
        node = bind(expr)
    except (TypeError, ValueError, OverflowError, JobError):
        return None
    return Pieces.of(expr) if node.type.item else trace.result(node)


def _is_option(value: Value) -> bool:
    if not isinstance(value, Const):
        return False
    is_texts = value.type is tuple and all(is_text(Const(item)) for item in value.value)
    return value.value is None or (is_texts and bool(value.value))


for _name, _function in FUNCTIONS.items():
    if _function.method_of is str:
        rule(getattr(str, _name))(partial(_call_method, _name))


def _compare(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    """UTF-8 sorts as code points do."""
    if not (is_text(left) and is_text(right)):
        return None
    return trace.result(function(expr_of(left), expr_of(right)))


for _comparison in COMPARISONS:
    rule(_comparison)(partial(_compare, _comparison))


@rule(operator.truth)
def _truth(trace: Trace, text: Value) -> Value | None:
    return apply(trace, operator.ne, text, EMPTY) if is_text(text) else None


@rule(len)
def _length(trace: Trace, text: Value, /) -> Value | None:
    return characters(text).length(trace) if is_text(text) else None


@rule(operator.contains)
def _contains(trace: Trace, text: Value, part: Value) -> Value | None:
    if not (is_text(text) and is_text(part)):
        return None
    return trace.result(
        expr_of(text).contains(part.value if isinstance(part, Const) else expr_of(part))
    )


@rule(operator.add)
def _add(trace: Trace, left: Value, right: Value) -> Value | None:
    return concatenated(trace, [left, right]) if is_text(left) and is_text(right) else None


def concatenated(trace: Trace, texts: Many[Value]) -> Value:
    """One step joins them all."""
    parts = [text for text in texts if not (isinstance(text, Const) and not text.value)]
    if all(isinstance(part, Const) for part in parts):
        return Const("".join(constant_in(part, str) for part in parts))
    if len(parts) == 1:
        return parts[0]
    return trace.result(attempted(Node("concat", TEXT, tuple(map(node_of, parts)))))


@rule(operator.getitem)
def _item(trace: Trace, text: Value, index: Value) -> Value | None:
    if not is_text(text):
        return None
    if index.type is int and isinstance(index, Const):
        return characters(text).item(trace, index)
    if index.type is int:
        after = apply(trace, operator.add, index, Const(1))
        end = choose(test(trace, operator.eq, after, Const(0)), Const(FAR), after)
        character = _sliced(trace, text, index, end)
        trace.raise_if(test(trace, operator.eq, character, EMPTY), IndexError)
        return character
    if isinstance(index, Const) and index.type is slice and index.value.step is None:
        return _sliced(trace, text, Const(index.value.start), Const(index.value.stop))
    return _sliced(trace, text, index.start, index.stop) if isinstance(index, Slice) else None


def _sliced(trace: Trace, text: Value, *ends: Value) -> Value:
    for end in ends:
        if end.type not in (int, type(None)):
            refuse("a slice by", end)
    if part := slice_in_loop(trace, text, *ends):
        return part
    start, stop = (end.value if isinstance(end, Const) else expr_of(end) for end in ends)
    return trace.result(expr_of(text)[start:stop])


@rule(str.join)
def _join(trace: Trace, separator: Value, iterable: Value, /) -> Value | None:
    start, taken = trace.block, list[tuple[Block, Path, Value]]()

    def take(item: Value) -> None:
        text = for_each_case(trace, [item], partial(_joinable, trace))
        taken.append((trace.block, trace.path, text))

    if not is_text(separator):
        return None
    if isinstance(iterable, Characters) and getattr(separator, "value", None) == "":
        return iterable.text
    each(trace, iterable, take)
    if all(block is start and set(path) <= set(trace.path) for block, path, _ in taken):
        return concatenated(trace, [part for *_, text in taken for part in (separator, text)][1:])
    (loop, path, text), *others = taken
    if others or not (isinstance(loop, Loop) and loop.covers(trace)):
        return None
    texts = only_where(all_of(path), node_of(text))
    return trace.result(loop.fold(Fold("join", texts, constant_in(separator, str))))


def _joinable(trace: Trace, item: Value) -> Value:
    """Python raises TypeError for another type, but only once it has all the items."""
    if item.type in (int, float, bool, type(None)):
        trace.give_up()
    return item if is_text(item) else refuse("join() of", item)


@rule(str.count)
def _count(trace: Trace, text: Value, part: Value, /) -> Value | None:
    if not (isinstance(part, Const) and is_text(part) and part.value):
        return None
    pieces = apply(trace, len, apply(trace, str.split, text, part))
    return apply(trace, operator.sub, pieces, Const(1))


@rule(str.index)
def _index(trace: Trace, text: Value, part: Value, /) -> Value:
    return found_place(trace, apply(trace, str.find, text, part))


def found_place(trace: Trace, place: Value) -> Value:
    """What a search gave, unless that is -1."""
    trace.raise_if(test(trace, operator.lt, place, Const(0)), ValueError)
    return place


@rule(str.partition)
def _partition(trace: Trace, text: Value, separator: Value, /) -> Value | None:
    if not (isinstance(separator, Const) and is_text(separator) and separator.value):
        return None
    halves = expr_of(text).split(separator.value, 1)
    is_found = bind(~halves[1].is_missing())
    head, tail = (Scalar(present(bind(halves[i]))) for i in (0, 1))
    return Items((head, choose(is_found, separator, EMPTY), choose(is_found, tail, EMPTY)))


def _remove_affix(is_prefix: bool, trace: Trace, text: Value, affix: Value, /) -> Value | None:
    if not (isinstance(affix, Const) and is_text(affix) and affix.value):
        return None
    has_it = test(trace, str.startswith if is_prefix else str.endswith, text, affix)
    rest = slice(len(affix.value), None) if is_prefix else slice(-len(affix.value))
    return choose(has_it, apply(trace, operator.getitem, text, Const(rest)), text)


rule(str.removeprefix)(partial(_remove_affix, True))
rule(str.removesuffix)(partial(_remove_affix, False))
