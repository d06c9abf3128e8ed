"""Values as text: `str`, f-strings, `format` and `%`."""

from __future__ import annotations

import operator
import re
from datetime import date
from string import Formatter

from fastmr.translate.nodes import bind, present
from fastmr.translate.operations import apply, rule
from fastmr.translate.strings import EMPTY, concatenated, is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    Const,
    Scalar,
    Value,
    choose,
    constant_in,
    expr_of,
    items_of,
)

_PERCENT = re.compile(r"%(.?)", re.DOTALL)


@rule(str)
def _str(trace: Trace, value: Value, /) -> Value | None:
    if not isinstance(value, Scalar):
        return None
    if value.type is str:
        return value
    if value.type is bool:
        return choose(value.node, Const("True"), Const("False"))
    if value.type not in (int, float, date):
        return None
    text = Scalar(present(bind(expr_of(value).text())))
    if value.type is not float:
        return text
    is_whole = bind(expr_of(text).lstrip("-").isdigit())  # which text output writes with no ".0"
    return choose(is_whole, concatenated(trace, [text, Const(".0")]), text)


@rule(format)
def _format(trace: Trace, value: Value, spec: Value = EMPTY, /) -> Value | None:
    return None if constant_in(spec, str) else apply(trace, str, value)


@rule(str.format)
def _format_template(
    trace: Trace, template: Value, /, *args: Value, **named: Value
) -> Value | None:
    try:
        fields = list(Formatter().parse(constant_in(template, str)))
    except ValueError:
        return None
    names = [name for _, name, _, _ in fields if name is not None]
    if "" in names and any(name.isdigit() for name in names):
        return None
    parts, unnamed = list[Value](), iter(args)
    values = named | {str(i): arg for i, arg in enumerate(args)}
    for literal, name, spec, conversion in fields:
        parts.append(Const(literal))
        if name is not None:
            value = values.get(name) if name else next(unnamed, None)
            if value is None or conversion or "{" in (spec or ""):
                return None
            parts.append(apply(trace, format, value, Const(spec)))
    return concatenated(trace, parts)


@rule(operator.mod)
def _percent(trace: Trace, template: Value, values: Value) -> Value | None:
    if not (isinstance(template, Const) and is_text(template)):
        return None
    args = list(items_of(values) or ()) if values.type is tuple else [values]
    literal, *rest = _PERCENT.split(template.value)
    parts: list[Value] = [Const(literal)]
    for code, literal in zip(rest[::2], rest[1::2]):
        if code != "%" and not (args and (code == "s" or (code == "d" and args[0].type is int))):
            return None
        parts += [Const("%") if code == "%" else apply(trace, str, args.pop(0)), Const(literal)]
    return None if args else concatenated(trace, parts)
