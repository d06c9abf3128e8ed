"""The table of what Python's operators, functions and methods do to symbolic values."""

from __future__ import annotations

import inspect
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from typing import Any, TypeAlias, TypeVar

from fastmr.expr.node import Node
from fastmr.translate.trace import Trace, Unreachable
from fastmr.translate.values import (
    Const,
    OneOf,
    Unsupported,
    Value,
    cases_of,
    node_of,
    refuse,
)

# Takes the trace and symbolic arguments, none of them a `OneOf`. It may decline, with None.
Rule: TypeAlias = Callable[..., Value | None]
R = TypeVar("R", bound=Rule)

# By the real callable, such as `len`, `operator.add` or `str.split`. All of those are pure.
RULES = defaultdict[object, list[Rule]](list)

_IMMUTABLE = (type(None), bool, int, float, str, bytes, range, slice)
_IMMUTABLE_TOO = (date, datetime, timedelta, timezone, re.Pattern, re.RegexFlag)
_EXAMPLES: dict[type, object] = {
    type(None): None,
    bool: True,
    int: 1,
    float: 1.0,
    str: "1",
    tuple: (),
    list: [],
}


def rule(*functions: object) -> Callable[[R], R]:
    """Teach the translator a meaning of these functions. Each may have several."""

    def add(meaning: R) -> R:
        for function in functions:
            RULES[function].append(meaning)
        return meaning

    return add


def apply(trace: Trace, function: Callable[..., Any], *args: Value, **named: Value) -> Value:
    """What a pure function gives for symbolic arguments."""
    trace.count_step()

    def on(*values: Value) -> Value:
        return _apply(trace, function, values[: len(args)], dict(zip(named, values[len(args) :])))

    return for_each_case(trace, [*args, *named.values()], on)


def truth(trace: Trace, value: Value) -> Node:
    return node_of(apply(trace, operator.truth, value))


def test(trace: Trace, function: Callable[..., Any], *args: Value) -> Node:
    """The condition that a function gives something true."""
    return truth(trace, apply(trace, function, *args))


def for_each_case(
    trace: Trace, values: Sequence[Value], run: Callable[..., Value], is_pure: bool = True
) -> Value:
    """Call `run` in a branch for each case of each value.

    If it `is_pure`, and only some cases of a record's data are translated, Python gets the others.
    """
    at = next((i for i, value in enumerate(values) if isinstance(value, OneOf)), None)
    if at is None:
        return run(*values)
    refusals: list[Unsupported] = []

    def run_case(case: Value) -> Value:
        try:
            return for_each_case(trace, [*values[:at], case, *values[at + 1 :]], run, is_pure)
        except Unsupported as refusal:
            if not (is_pure and _is_data(case)):
                raise
            refusals.append(refusal)
        trace.give_up()

    try:
        return trace.switch(cases_of(values[at]), run_case)
    except Unreachable:
        if refusals:
            raise refusals[0] from None
        raise


def without_parsed(trace: Trace, value: Value) -> Value:
    """Leave to Python the rows in which a value of several types is a parsed list or dict."""
    if not isinstance(value, OneOf) or len({case.is_parsed for _, case in value.cases}) == 1:
        return value
    return trace.switch(value.cases, lambda case: trace.give_up() if case.is_parsed else case)


def _is_data(value: Value) -> bool:
    """Whether nothing that is done to it can have an effect beyond the function."""
    return value.type in _IMMUTABLE or value.is_parsed


def _apply(
    trace: Trace, function: Callable[..., Any], args: Sequence[Value], named: Mapping[str, Value]
) -> Value:
    values = [*args, *named.values()]
    if function is operator.is_ and _are_twins(*args):
        raise Unsupported("`is` between equal constants depends on how Python stores them")
    if values and all(isinstance(value, Const) and is_plain(value.value) for value in values):
        result = _evaluate(trace, function, args, named)
        if not isinstance(result.value, Iterator):
            return result
    for meaning in RULES.get(function, ()):
        if _takes(meaning, args, named) and (found := meaning(trace, *args, **named)):
            return found
    if not named and _is_type_error(function, args):
        trace.throw(TypeError)
    refuse(f"{getattr(function, '__name__', function)}() of", *values)


def _are_twins(left: Value, right: Value) -> bool:
    if not (isinstance(left, Const) and isinstance(right, Const)) or left.value is right.value:
        return False
    return (
        left.type is right.type
        and is_plain([left.value, right.value])
        and left.value == right.value
    )


def _evaluate(
    trace: Trace, function: Callable[..., Any], args: Sequence[Any], named: Mapping[str, Any]
) -> Const:
    try:
        return Const(function(*(a.value for a in args), **{n: a.value for n, a in named.items()}))
    except Exception as error:
        raised = type(error)
    trace.throw(raised)


def _takes(meaning: Rule, args: Sequence[Value], named: Mapping[str, Value]) -> bool:
    try:
        inspect.signature(meaning).bind(None, *args, **named)
    except TypeError:
        return False
    return True


def _is_type_error(function: Callable[..., Any], args: Sequence[Value]) -> bool:
    """Whether an operator or a conversion fails for these types, whatever their values are."""
    is_operator = (
        getattr(function, "__module__", "") == "_operator" and function is not operator.mod
    )
    if not (is_operator or function in (int, float, len, abs)):
        return False
    if not all(arg.type in _EXAMPLES for arg in args):
        return False
    try:
        function(*(_EXAMPLES[arg.type] for arg in args))
    except Exception as error:
        return isinstance(error, TypeError)
    return False


def is_plain(value: Any) -> bool:
    """Whether it is data of Python's own, so that using it runs none of the user's code."""
    if type(value) is dict:
        return all(map(is_plain, value)) and all(map(is_plain, value.values()))
    if type(value) in (tuple, list, set, frozenset, type({}.keys()), type({}.values())):
        return all(map(is_plain, value))
    return is_immutable(type(value))


def is_immutable(cls: type) -> bool:
    return cls in _IMMUTABLE or cls in _IMMUTABLE_TOO
