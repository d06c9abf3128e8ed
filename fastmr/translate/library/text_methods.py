"""The methods of `str` that expressions do not have, and what else takes a text apart."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from functools import partial, wraps

from fastmr.core.types import INTEGER, TEXT, Type
from fastmr.expr.node import Node
from fastmr.translate.nodes import all_of, negate
from fastmr.translate.operations import apply, is_plain, rule, test, truth
from fastmr.translate.pieces import Sequence
from fastmr.translate.strings import Characters, all_characters, concatenated, found_place, is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Value,
    choose,
    constant_in,
    items_of,
    node_of,
    one_of,
    scalar,
)

SPACE, ALL = Const(" "), Const(-1)
WIDEST = 1000  # characters that a text is padded to
_MOST_CUTS = 8  # that `rsplit` makes, since each number of them is a case
_LONGEST_REPLACEMENT = 7  # bytes for one character, as the kernel keeps them
_BACKWARDS = slice(None, None, -1)


def _of_text(op: str, type: Type, trace: Trace, text: Value, /, *params: object) -> Scalar:
    """Python gets the rows for which the kernel has no answer."""
    return trace.result(Node(op, type._replace(nullable=True), (node_of(text),), params))


def _method(*functions: object) -> Callable[[Callable[..., Value | None]], None]:
    """As `rule`, for a function whose first argument must be a text."""

    def add(meaning: Callable[..., Value | None]) -> None:
        @wraps(meaning)
        def on_text(trace: Trace, text: Value, /, *args: Value, **named: Value) -> Value | None:
            return meaning(trace, text, *args, **named) if is_text(text) else None

        rule(*functions)(on_text)

    return add


def sliced(trace: Trace, text: Value, start: Value, stop: Value = NONE) -> Value:
    return apply(trace, operator.getitem, text, apply(trace, slice, start, stop, NONE))


def _is_all(function: Callable[[str], bool], trace: Trace, text: Value, /) -> Value:
    is_long_enough = [] if function("") else [truth(trace, text)]
    return scalar(all_of([*is_long_enough, all_characters(text, function)]))


for _test in (
    str.isalnum,
    str.isascii,
    str.isdecimal,
    str.isnumeric,
    str.isprintable,
    str.isspace,
):
    _method(_test)(partial(_is_all, _test))


def _keeps_answer(function: Callable[[str], bool], start: str, character: str) -> bool:
    return function(start + character) == function(start)


def _has_case(tests: list[Callable[[str], bool]], trace: Trace, text: Value, /) -> Value:
    """No character has another case, and some character has this one."""
    has_no_other, has_none = (all_characters(text, keeps) for keeps in tests)
    return scalar(all_of([has_no_other, negate(has_none)]))


for _test, _letter in ((str.isupper, "A"), (str.islower, "a")):
    _method(_test)(partial(_has_case, [partial(_keeps_answer, _test, s) for s in (_letter, "")]))

_method(str.title)(lambda trace, text, /: _of_text("title_ascii", TEXT, trace, text))
_method(ord)(lambda trace, text, /: _of_text("code_point", INTEGER, trace, text))


@_method(str.capitalize)
def _capitalize(trace: Trace, text: Value, /) -> Value:
    """The rest is lowered with the first character, on which a sigma's form may depend."""
    first = _of_text("title_ascii", TEXT, trace, sliced(trace, text, NONE, Const(1)))
    return concatenated(trace, [first, sliced(trace, apply(trace, str.lower, text), Const(1))])


@_method(str.casefold)
def _casefold(trace: Trace, text: Value, /) -> Value:
    return _of_text("map_characters", TEXT, trace, text, str.casefold)


@_method(str.translate)
def _translate(trace: Trace, text: Value, table: Value, /) -> Value | None:
    entries = constant_in(table, dict)
    if not (is_plain(entries) and all(map(_is_short, entries.values()))):
        return None
    replace = operator.methodcaller("translate", dict(entries))
    return _of_text("map_characters", TEXT, trace, text, replace)


def _is_short(replacement: object) -> bool:
    if type(replacement) is int and 0 <= replacement <= sys.maxunicode:
        replacement = chr(replacement)
    if isinstance(replacement, str) and is_text(Const(replacement)):
        return len(replacement.encode()) <= _LONGEST_REPLACEMENT
    return replacement is None


def _backwards(text: Value) -> Value:
    if isinstance(text, Const):
        return Const(text.value[_BACKWARDS])
    return Scalar(Node("reverse_text", TEXT._replace(nullable=False), (node_of(text),)))


@_method(operator.getitem)
def _reversing_slice(trace: Trace, text: Value, index: Value) -> Value | None:
    if not (isinstance(index, Const) and index.type is slice and type(index.value.step) is int):
        return None
    return _backwards(text) if index.value == _BACKWARDS else None


@_method(reversed)
def _reversed(trace: Trace, text: Value, /) -> Value:
    return apply(trace, iter, Characters(_backwards(text)))


@_method(sorted)
def _sorted(trace: Trace, text: Value, /) -> Value:
    return Characters(_of_text("sort_ascii", TEXT, trace, text))


@_method(str.rfind)
def _rfind(trace: Trace, text: Value, part: Value, /) -> Value | None:
    if not is_text(part):
        return None
    after = apply(trace, str.find, _backwards(text), _backwards(part))
    room = apply(trace, operator.sub, apply(trace, len, text), apply(trace, len, part))
    is_found = test(trace, operator.ge, after, Const(0))
    return choose(is_found, apply(trace, operator.sub, room, after), Const(-1))


@_method(str.rindex)
def _rindex(trace: Trace, text: Value, part: Value, /) -> Value:
    return found_place(trace, apply(trace, str.rfind, text, part))


@_method(str.rpartition)
def _rpartition(trace: Trace, text: Value, separator: Value, /) -> Value | None:
    if not is_text(separator):
        return None
    parts = items_of(apply(trace, str.partition, _backwards(text), _backwards(separator))) or ()
    return Items(tuple(map(_backwards, reversed(parts))))


@_method(str.rsplit)
def _rsplit(trace: Trace, text: Value, /, sep: Value = NONE, maxsplit: Value = ALL) -> Value | None:
    separator, most = constant_in(sep, str, type(None)), constant_in(maxsplit, int)
    if most == -1 and len(separator or " ") == 1:  # no two separators can overlap
        return apply(trace, str.split, text, sep)
    if not 0 <= most <= _MOST_CUTS:
        return None
    backwards = _backwards(sep) if separator else sep
    pieces = apply(trace, str.split, _backwards(text), backwards, maxsplit)
    assert isinstance(pieces, Sequence)
    last = [_backwards(pieces.item(trace, Const(i), is_sure=True)) for i in range(most + 1)]
    return one_of(
        (test(trace, operator.eq, pieces.length(trace), Const(n)), Items((*last[:n][::-1],), list))
        for n in range(bool(separator), most + 2)
    )


def _is_within_line(character: str) -> bool:
    return character.splitlines() == [character]


@_method(str.splitlines)
def _splitlines(trace: Trace, text: Value, /) -> Value:
    """Python gets a text that has any line break."""
    trace.require(all_characters(text, _is_within_line))
    return choose(truth(trace, text), Items((text,), list), Items((), list))


def aligned(trace: Trace, text: Value, width: int, fill: str, align: str) -> Value:
    """`align` is as in a format, where `=` pads after a sign."""
    if not width:
        return text
    padding = sliced(trace, Const(fill * width), apply(trace, len, text))
    if align == "=":
        has_sign = test(trace, str.startswith, text, Const(("-", "+")))
        start = choose(has_sign, Const(1), Const(0))
        parts = [sliced(trace, text, NONE, start), padding, sliced(trace, text, start)]
        return concatenated(trace, parts)
    if align in ("^", "center"):  # the method puts the odd one first if the width is odd
        odd = Const(width % 2 if align == "center" else 0)
        spare = apply(trace, operator.add, apply(trace, len, padding), odd)
        half = apply(trace, operator.floordiv, spare, Const(2))
        parts = [sliced(trace, padding, NONE, half), text, sliced(trace, padding, half)]
        return concatenated(trace, parts)
    return concatenated(trace, [text, padding] if align == "<" else [padding, text])


def _justify(
    align: str, trace: Trace, text: Value, width: Value, fill: Value = SPACE, /
) -> Value | None:
    size, character = constant_in(width, int), constant_in(fill, str)
    if not (0 <= size <= WIDEST and len(character) == 1 and is_text(fill)):
        return None
    return aligned(trace, text, size, character, align)


_method(str.ljust)(partial(_justify, "<"))
_method(str.rjust)(partial(_justify, ">"))
_method(str.center)(partial(_justify, "center"))
_method(str.zfill)(lambda trace, text, width, /: _justify("=", trace, text, width, Const("0")))


@_method(operator.mul)
def _repeat(trace: Trace, text: Value, count: Value) -> Value | None:
    """A constant, as in a histogram's bar. Python gets a long one."""
    if not (isinstance(text, Const) and 0 < len(text.value) <= WIDEST and count.type is int):
        return None
    trace.require(test(trace, operator.le, count, Const(most := WIDEST // len(text.value))))
    size = apply(trace, operator.mul, apply(trace, max, count, Const(0)), Const(len(text.value)))
    return sliced(trace, Const(text.value * most), NONE, size)
