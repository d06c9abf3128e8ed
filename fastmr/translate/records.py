"""What a function is called with, as symbolic values over "argument" nodes."""

from __future__ import annotations

import operator
from collections.abc import Sequence as Many
from dataclasses import dataclass, field

from fastmr.core.types import INTEGER, TEXT, Kind, Type
from fastmr.expr.names import Names
from fastmr.expr.node import Node
from fastmr.formats.schema import PythonRecord
from fastmr.translate.calls import call
from fastmr.translate.library.json_values import value_at
from fastmr.translate.loops import Body
from fastmr.translate.nodes import TRUE, argument, bind, expression, is_present, present
from fastmr.translate.operations import rule
from fastmr.translate.pieces import Sequence
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    CLASSES,
    NONE,
    Const,
    Items,
    Scalar,
    Unknown,
    Value,
    choose,
    constant_in,
)


class Row(tuple[object, ...]):
    """Stands for the class of a record that has columns."""


@dataclass(frozen=True)
class RowValue(Items):
    names: Names = field(kw_only=True)


class AnyRow(Sequence):
    """A row whose columns are not known yet. They are taken to be text."""

    type = Row

    def each(self, trace: Trace, body: Body) -> None:
        for number in range(2):
            body(self.item(trace, Const(number)))

    def length(self, trace: Trace) -> Value:
        return Scalar(argument(0, INTEGER))

    def item(self, trace: Trace, index: Value, is_sure: bool = False) -> Value:
        return Scalar(Node("argument", TEXT, (), (constant_in(index, int, str),)))

    def sliced(self, first: int, end: int) -> Sequence:
        return self


ANY_ROW = PythonRecord(())


@rule(operator.getitem)
def _by_name(trace: Trace, row: Value, name: Value) -> Value | None:
    if isinstance(row, AnyRow) and name.type is str:
        return row.item(trace, name)
    if not (isinstance(row, RowValue) and isinstance(name, Const) and name.type is str):
        return None
    place = row.names.find(name.value)
    return trace.throw(KeyError) if place is None else trace.refined(row.items[place])


def column_value(trace: Trace, column: Node) -> Value:
    """Python's value for a column. No step computes with NaN as Python does."""
    type = column.type
    if type.kind not in CLASSES or type.is_bytes:
        return Unknown("bytes, lists and values of several types are not translated")
    if type.kind is Kind.NUMBER:
        is_finite = bind(expression(column) - expression(column))  # or else it is missing
        trace.only_if(
            is_present(column) if type.nullable else TRUE, lambda: trace.require(is_finite)
        )
    if type.kind is Kind.TIME:
        return Unknown("a column of times, which may have offsets, is not translated")
    if not type.nullable:
        return Scalar(present(column))
    return choose(is_present(column), Scalar(present(column)), NONE)


def record_value(trace: Trace, record: PythonRecord, columns: Many[Node]) -> Value:
    """As `make_records` gives it."""
    if record is ANY_ROW:
        return AnyRow()
    if parsed := columns[len(record.nodes) :]:
        if record.names is None:
            return value_at(trace, *parsed)
        record, columns = record._replace(parse=None), parsed
    values = [column_value(trace, column) for column in columns]
    if record.parse:
        return call(trace, Const(record.parse), *values)
    if record.names is None:
        return values[0]
    if not record.names:
        return Items(tuple(values))
    return RowValue(tuple(values), Row, names=Names(record.names))


def arguments(types: Many[Type], first: int = 0) -> list[Node]:
    return [argument(number, type) for number, type in enumerate(types, first)]
