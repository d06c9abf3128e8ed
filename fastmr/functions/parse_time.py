"""Text to dates and times, and what to say of a text that does not convert."""

import re
from datetime import tzinfo
from typing import NamedTuple

from fastmr.core._batch import Column
from fastmr.core.types import BYTES, DATE, NUMERIC, TEMPORAL, TEXT, TIME, Kind
from fastmr.errors import Message, Option
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.functions._parse_time import EPOCH_UNITS, IsoDate, ToTime
from fastmr.functions.arithmetic import cast
from fastmr.functions.convert import explain_with, text_to_parse
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction
from fastmr.functions.time_formats import guess_formats
from fastmr.functions.to_string import as_text
from fastmr.functions.zones import find_zone, zone_names


class TimeOptions(NamedTuple):
    """The literals of a conversion."""

    format: str | None = None
    year: int | None = None
    zone: tzinfo | None = None
    errors: str | None = None
    option: str = "format"  # what errors call the format


def _options(node: Node) -> TimeOptions:
    return TimeOptions(*node.params)


def _bind(call: Call) -> Node:
    [value], type = call.args, DATE if call.expr.op == "date" else TIME
    options = TimeOptions(*call.expr.params)
    if options.zone is not None:
        options = options._replace(zone=find_zone(options.zone))
    if value.kind in TEMPORAL:
        time = Node("day", DATE, (value,)) if type is DATE else _with_clock(value)
    else:
        text = as_text(value) if value.kind in NUMERIC else value
        time = Node(call.expr.op, type, (text_to_parse(call, type, text, options.errors),), options)
    return time if options.zone is None else Node("localize", TIME, (time,), (options.zone,))


def _with_clock(value: Node) -> Node:
    return value if value.kind is Kind.TIME else cast(value, TIME)


def _make_parser(node: Node, args: list[Column]) -> ToTime:
    format, year, zone, errors, _ = _options(node)
    return ToTime(args[0], node.type, None if errors else node, format, year, zone_names(zone))


def _bind_iso_date(call: Call) -> Node:
    call.expect([Kind.TEXT], ".iso_date() is for text")
    date = _bind(Call(Expr("date", call.expr.args, call.expr.params), call.args))
    return Node("iso_date", TEXT._replace(is_bytes=call.args[0].type.is_bytes), (*date.args, date))


def _hint(node: Node, text: str) -> str:
    """The end of the sentence that says a text is no date. Any format that it names reads it."""
    format, year, *_ = _options(node)
    if node.kind is Kind.TIME and _reads(node.with_type(DATE), format, text):
        return _zone_hint(node, text)
    if format:
        return f" in the format {format!r}, which must fit all of it, and the calendar"
    readers = [found for found in guess_formats(text) if _reads(node.with_type(DATE), found, text)]
    if not readers:
        return _last_hint(node, text)
    if node.kind is Kind.TIME and not _reads(node, readers[0], text):
        return _zone_hint(node, text)
    first, *others = readers
    if not re.search("%[Yy]|epoch", first) and year is None:
        return Message(
            " without a year, which a job of your own gives it: .{}({}, year=...)",
            node.op,
            repr(first),
        )
    advice = _passing(node, first) + (" or " + _passing(node, others[0]) if others else "")
    return " that can be read without a format" + _doubt(text, first) + ": pass " + advice


def _doubt(text: str, format: str) -> str:
    if format in EPOCH_UNITS:
        return ", though it may be a Unix time"
    if format == "%Y":
        return Message("; a title needs {}, and for a bare year", Option("skip_rows"))
    return (
        ", as it was written as a float"
        if text.endswith(".0")
        else ", which says in what order its parts come"
    )


def _passing(node: Node, format: object = ...) -> Message:
    """How this conversion is given a format."""
    option = Option(_options(node).option, format)
    return Message(f".{node.op}({{}})" if option.name == "format" else "{}", option)


def _zone_hint(node: Node, text: str) -> str:
    name, format = re.findall("[A-Z]{3,5}", text)[-1], _options(node).format
    formats = [format.replace("%Z", name).replace("%z", name)] if format else guess_formats(text)
    spelled = (f.replace("%Z", name) for f in formats)
    literal = next((f for f in spelled if _reads(node, f, text)), ...)
    zone = "pass zone= to .time(), or " if _options(node).option == "format" else ""
    return (
        f" in a known zone, as several are called {name}: {zone}read its clock alone with "
        + _passing(node, literal)
    )


def _last_hint(node: Node, text: str) -> str:
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        return "; if it is a spreadsheet's serial number, export the column as dates"
    if re.fullmatch(r"\d{4}\D?\d\d?\D?\d\d?", text):
        return " of the calendar"
    calendar = " of the calendar" if re.match(r"\d{4}", text) else ""
    return f"{calendar}; other spellings need " + _passing(node)


def _reads(node: Node, format: str | None, text: str) -> bool:
    options = _options(node)._replace(format=format, year=_options(node).year or 2000)
    return _make_parser(Node(node.op, node.type, (), options), [Column(BYTES)]).accepts(
        text.encode()
    )


FUNCTIONS["date"] = FUNCTIONS["time"] = ScalarFunction(_make_parser, _bind, explain_with(_hint))
FUNCTIONS["iso_date"] = ScalarFunction(
    bind=_bind_iso_date,
    make_step=lambda node, args: IsoDate(
        args[0], args[1], node.type, _make_parser(node.args[1], args)
    ),
)
