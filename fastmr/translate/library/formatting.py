"""Values as text: `str`, f-strings, `format` and `%`."""

from __future__ import annotations

import operator
import re
from datetime import date, datetime
from functools import partial
from string import Formatter

from fastmr.core.types import TEXT
from fastmr.expr.node import Node
from fastmr.translate.arithmetic import is_number
from fastmr.translate.library.text_methods import WIDEST, aligned, sliced
from fastmr.translate.nodes import bind, present
from fastmr.translate.operations import apply, for_each_case, rule, test
from fastmr.translate.strings import EMPTY, all_characters, concatenated, is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Value,
    choose,
    constant_in,
    expr_of,
    items_of,
    node_of,
    refuse,
)

_SPEC = r"""(?sx) (?: (?P<fill>.)? (?P<align>[<>=^]) )? (?P<sign>[-+]?) (?P<zero>0?)
                  (?P<width>[0-9]{0,4}) (?P<separator>[,_]?) (?:\.(?P<precision>[0-9]{1,2}))?
                  (?P<type>[sdfF%]?)"""
_PERCENT = r"(?s)%([-+0]*)([0-9]{0,4})(\.[0-9]{1,2})?(.?)"
_MOST_DECIMALS = 15
_CONVERSIONS = {"s": str, "r": repr}


@rule(str)
def _str(trace: Trace, value: Value, /) -> Value | None:
    if not isinstance(value, Scalar):
        return None
    if value.type is str:
        return value
    if value.type is bool:
        return choose(value.node, Const("True"), Const("False"))
    if value.type not in (int, float, date, datetime):
        return None
    text = Scalar(present(bind(expr_of(value).text())))
    if value.type is not float:
        return text
    is_whole = bind(expr_of(text).lstrip("-").isdigit())  # which text output writes with no ".0"
    return choose(is_whole, concatenated(trace, [text, Const(".0")]), text)


@rule(repr)
def _repr(trace: Trace, value: Value, /) -> Value | None:
    if not is_text(value):
        return apply(trace, str, value) if is_number(value) else None
    trace.require(all_characters(value, _needs_no_escape))
    return concatenated(trace, [Const("'"), value, Const("'")])


def _needs_no_escape(character: str) -> bool:
    return character.isprintable() and character not in "'\\"


@rule(str, repr)
def _of_items(trace: Trace, value: Value, /) -> Value | None:
    if not (isinstance(value, Items) and value.type in (tuple, list)):
        return None
    ends = "[]" if value.type is list else ("(", ",)" if len(value.items) == 1 else ")")
    parts = [part for item in value.items for part in (Const(", "), apply(trace, repr, item))]
    return concatenated(trace, [Const(ends[0]), *parts[1:], Const(ends[1])])


@rule(format)
def _format(trace: Trace, value: Value, spec: Value = EMPTY, /) -> Value | None:
    if not constant_in(spec, str):
        return apply(trace, str, value)
    if value.type in (date, datetime):
        return apply(trace, date.strftime, value, spec)
    parsed = re.fullmatch(_SPEC, constant_in(spec, str))
    if not (parsed and is_text(spec) and (is_text(value) or is_number(value))):
        return None
    width, is_zero_padded = int(parsed["width"] or 0), bool(parsed["zero"] and not parsed["fill"])
    fill = "0" if is_zero_padded else parsed["fill"] or " "
    align = parsed["align"] or ("<" if is_text(value) else "=" if is_zero_padded else ">")
    if width > WIDEST or (parsed["separator"] and (fill, align) == ("0", "=")):
        return None
    apply(trace, format, Const(value.type()), spec)  # which raises if it does not suit the type
    if is_text(value):
        text = sliced(trace, value, NONE, Const(int(p))) if (p := parsed["precision"]) else value
        return aligned(trace, text, width, fill, align)
    digits = _digits(trace, value, parsed)
    if digits and parsed["sign"] == "+":
        is_negative = test(trace, str.startswith, digits, Const("-"))
        digits = choose(is_negative, digits, concatenated(trace, [Const("+"), digits]))
    return digits and aligned(trace, digits, width, fill, align)


def _digits(trace: Trace, number: Value, spec: re.Match[str]) -> Value | None:
    """A number with its minus sign, and no padding."""
    code, separator, decimals = spec["type"], spec["separator"], int(spec["precision"] or 6)
    if code in ("", "d") and number.type is float:
        return None if separator or spec["precision"] else apply(trace, str, number)
    if code in ("", "d"):
        return _fixed_point(trace, apply(trace, int, number), 0, separator)
    if decimals > _MOST_DECIMALS:
        return None
    number = apply(trace, float, number)
    if code != "%":
        return _fixed_point(trace, number, decimals, separator)
    hundredths = apply(trace, operator.mul, number, Const(100.0))
    return concatenated(trace, [_fixed_point(trace, hundredths, decimals, separator), Const("%")])


def _fixed_point(trace: Trace, number: Value, decimals: int, separator: str) -> Value:
    type = TEXT._replace(nullable=number.type is float)
    return trace.result(Node("fixed_point", type, (node_of(number),), (decimals, separator)))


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
            if value is None or conversion not in (None, *_CONVERSIONS) or "{" in (spec or ""):
                return None
            value = apply(trace, _CONVERSIONS[conversion], value) if conversion else value
            parts.append(apply(trace, format, value, Const(spec)))
    return concatenated(trace, parts)


@rule(operator.mod)
def _percent(trace: Trace, template: Value, values: Value) -> Value | None:
    if not (isinstance(template, Const) and is_text(template)):
        return None
    if issubclass(values.type, tuple) and items_of(values) is None:
        return None
    args = list(items_of(values) or ()) if issubclass(values.type, tuple) else [values]
    literal, *rest = re.split(_PERCENT, template.value)
    parts: list[Value] = [Const(literal)]
    for flags, width, precision, code, literal in zip(*[iter(rest)] * 5):
        if code == "%" and not (flags or width or precision):
            parts.append(Const("%"))
        elif args and code and code in ("srfF" if precision else "srfFdi"):
            convert = partial(_percent_field, trace, flags, width + (precision or ""), code)
            parts.append(for_each_case(trace, [args.pop(0)], convert))
        else:
            return None
        parts.append(Const(literal))
    return None if args else concatenated(trace, parts)


def _percent_field(trace: Trace, flags: str, size: str, code: str, value: Value) -> Value:
    """It is the `format` of a converted value. `size` is a width and a precision."""
    if code in _CONVERSIONS:
        spec = ("<" if "-" in flags else ">") + size if size else ""
        return apply(trace, format, apply(trace, _CONVERSIONS[code], value), Const(spec))
    if value.type in (str, type(None)):
        trace.throw(TypeError)
    if not is_number(value):
        refuse(f"%{code} of", value)
    sign, is_whole = "+" * ("+" in flags), code in "di"
    spec = f"<{sign}" if "-" in flags else sign + "0" * ("0" in flags)
    number = apply(trace, int if is_whole else float, value)
    return apply(trace, format, number, Const(spec + size + ("d" if is_whole else code)))
