"""Conversions of text: what they all share, and those to integers and floats."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fastmr.core._batch import Column, Step
from fastmr.core.types import INTEGER, NOUNS, NUMBER, NUMERIC, Kind, Type
from fastmr.errors import Advice, JobError, Message, Option
from fastmr.expr.node import Node, post_order
from fastmr.functions._parse_number import PythonNumber, ToInteger, ToNumber
from fastmr.functions.arithmetic import cast
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction, shown_in_field

CONVERSIONS = ("integer", "number", "date", "time")

_UNIT_SPELLINGS = {"c": ["℃", "°c", "ºc", "° c"], "f": ["℉", "°f", "ºf", "° f"]}


class IntegerOptions(NamedTuple):
    thousands: str | None = None
    errors: str | None = None


def text_to_parse(call: Call, type: Type, text: Node, errors: str | None) -> Node:
    """What a conversion reads, without the checks of what would fail to convert anyway."""
    if text.kind is not Kind.TEXT:
        found, wanted = NOUNS[text.kind], NOUNS[type.kind]
        raise JobError(f"{call.expr.args[0]!r} is {found}, and cannot become {wanted}")
    if errors and text.op == "json_scalar":
        text = text.args[0]
    return text.args[0] if text.op == "utf8" else text


def must_convert(nodes: Iterable[Node]) -> bool:
    """Whether some conversion can make any record bad: it is not lenient, and in no `when`."""
    needed = post_order(nodes, lambda node: node.args[:-2] if node.op == "when" else node.args)
    return any(node.op in CONVERSIONS and "missing" not in node.params for node in needed)


def explain_with(hint: Callable[[Node, str], str]) -> Callable[[Node, bytes], str]:
    """Explain a value that does not convert. `hint` gives the end of the sentence."""

    def explain(node: Node, value: bytes) -> str:
        text = value.decode(errors="replace").strip()
        start = f"{shown_in_field(node, value)} is not {NOUNS[node.kind]}"
        if not text.isalpha():
            return start + hint(node, text)
        options = Option("skip_rows"), Option("footer")
        return start + Message("; a heading needs {}, and a footer {}", *options)

    return explain


def _bind(call: Call) -> Node:
    [value], errors = call.args, call.expr.params[-1]
    type = INTEGER if call.expr.op == "integer" else NUMBER._replace(unit=call.expr.params[0] or "")
    if value.kind in (*NUMERIC, Kind.BOOLEAN):
        return cast(value, type, is_lenient=bool(errors))
    return call.node(type, text_to_parse(call, type, value, errors))


def _make_integer(node: Node, args: list[Column]) -> Step:
    thousands, errors = IntegerOptions(*node.params)
    return ToInteger(args[0], node.type, None if errors else node, ".", thousands)


def _make_number(node: Node, args: list[Column]) -> Step:
    unit, decimal, thousands, errors = node.params
    problem = None if errors else node
    return ToNumber(args[0], node.type, problem, decimal, thousands, _spellings(unit))


def _spellings(unit: str | None) -> list[bytes]:
    if not unit:
        return []
    lowered = unit.encode().lower().decode()
    for letter, spellings in _UNIT_SPELLINGS.items():
        if lowered in (letter, *spellings):
            return [spelling.encode() for spelling in (*spellings, letter)]
    return [lowered.encode()]


def _hint(node: Node, text: str) -> str:
    """No group of digits starts with a zero, so the mark in `0.250` can only be the point."""
    thousands, decimal = Option("thousands"), Option("decimal")
    if re.fullmatch(r"[-+]?[0-9]+", text):
        return " of 64 bits; leave it as text, or use .number()"
    if node.op == "integer" and re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", text):
        own_job = Advice(
            " (in a job of your own, use .number())", " (in `fastmr run`, use .number())"
        )
        return Message("; if its point groups digits pass {}{}", thousands, own_job)
    if node.op == "integer" and re.fullmatch(r"[-+]?(\d*\.|0*,)\d+", text):
        own_job = Advice(
            ", which .number() reads in a job of your own",
            ", which .number() reads in `fastmr run`",
        )
        return Message("; it has a fraction{}", own_job)
    fraction = re.fullmatch(r"[-+]?0*([,.])\d+[^\d-]*", text)
    if node.op == "number" and fraction and fraction[1] != node.params[1]:
        return Message("; if its mark is the point, pass {}", Option("decimal", fraction[1]))
    if re.fullmatch(r"[-+]?[1-9]\d*([,.'_\s]\d+)+[^\d-]*", text):
        grouped = Message("; if its mark groups digits pass {}", thousands)
        point = Message(", and if it is the point pass {}", decimal)
        return grouped if node.op == "integer" else grouped + point
    if node.op == "number" and re.match(r"[-+]?[\d.]+\s*\D+$", text):
        unit = node.params[0]
        if unit:
            return Message(" in {}", Option("unit", unit))
        return Message("; if a unit follows it, pass {}", Option("unit"))
    return ""


FUNCTIONS["integer"] = ScalarFunction(_make_integer, _bind, explain_with(_hint))
FUNCTIONS["number"] = ScalarFunction(_make_number, _bind, explain_with(_hint))
FUNCTIONS["python_number"] = ScalarFunction(lambda node, args: PythonNumber(args[0], node.type))
