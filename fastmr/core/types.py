"""The types of columns."""

from __future__ import annotations

from collections.abc import Sequence, Set
from datetime import date, datetime
from numbers import Integral, Real
from typing import NamedTuple

from fastmr.core._batch import Kind as Kind
from fastmr.core._py_values import ValueClass as ValueClass
from fastmr.errors import JobError

NOUNS = {
    Kind.TEXT: "text",
    Kind.OBJECT: "a Python value",
    Kind.LIST: "a list",
    Kind.INTEGER: "an integer",
    Kind.NUMBER: "a number",
    Kind.DATE: "a date",
    Kind.TIME: "a time",
    Kind.BOOLEAN: "a condition",
}
VARLEN = (Kind.TEXT, Kind.OBJECT, Kind.LIST)
NUMERIC = (Kind.INTEGER, Kind.NUMBER)
TEMPORAL = (Kind.DATE, Kind.TIME)


class Type(NamedTuple):
    kind: Kind
    nullable: bool = True
    unit: str = ""  # written after a number
    item: Type | None = None  # of a list
    is_bytes: bool = False  # text that Python gets as bytes
    is_raw: bool = False  # text that was not checked to be UTF-8
    is_json: bool = False  # text that is tagged with its JSON type
    has_order: bool = True  # false for pickled values, whose bytes say nothing of theirs
    is_instant: bool = False  # times that Arrow gets in UTC, since they were seen to have offsets
    origin: str = ""  # the Arrow format of a column that is only carried, and is to leave in it

    @property
    def leaf(self) -> Type:
        """What a list holds at the bottom. Any other type is its own."""
        return self.item.leaf if self.item else self

    @property
    def depth(self) -> int:
        return self.item.depth + 1 if self.item else 0

    def with_leaf(self, leaf: Type) -> Type:
        return self._replace(item=self.item.with_leaf(leaf)) if self.item else leaf


BYTES = Type(Kind.TEXT, nullable=False, is_bytes=True)
TEXT = Type(Kind.TEXT)
OBJECT = Type(Kind.OBJECT)
INTEGER = Type(Kind.INTEGER)
NUMBER = Type(Kind.NUMBER)
DATE = Type(Kind.DATE)
TIME = Type(Kind.TIME)
BOOLEAN = Type(Kind.BOOLEAN)


def is_python(type: Type) -> bool:
    """Whether only Python objects can hold a column's values."""
    return type.leaf.kind is Kind.OBJECT


_HOLDS = [
    (TEXT, {ValueClass.STR}),
    (Type(Kind.TEXT, is_bytes=True), {ValueClass.BYTES}),
    (INTEGER, {ValueClass.INT, ValueClass.WIDE_INT}),
    (NUMBER, {ValueClass.INT, ValueClass.FLOAT}),
    (DATE, {ValueClass.PY_DATE}),
    (TIME, {ValueClass.PY_DATETIME}),
    (BOOLEAN, {ValueClass.BOOL}),
]


def type_holding(classes: Set[int]) -> Type:
    """The first native type that holds values of all these classes exactly, or else OBJECT."""
    objects = OBJECT._replace(has_order=ValueClass.PICKLED not in classes)
    return next((type for type, held in _HOLDS if classes - {ValueClass.NONE} <= held), objects)


def type_of(values: Sequence[object]) -> Type:
    """The type of a job's own constants."""
    # One value of each class will do, and for integers the two extremes.
    integers = [value for value in values if isinstance(value, int)]
    examples = [*{value.__class__: value for value in values}.values()]
    examples += [min(integers), max(integers)] if integers else []
    type = type_holding({_class_of(value) for value in examples})
    if type.kind is Kind.OBJECT:
        raise JobError(
            "a constant, or the keys or the values of lookup() or isin(), must be all text, all "
            "numbers of up to 64 bits, all dates, all times or all booleans"
        )
    return type


def _class_of(value: object) -> ValueClass:
    if isinstance(value, Integral) and not hasattr(value, "__index__"):  # numpy's timedelta64
        return ValueClass.PICKLED
    if isinstance(value, Integral) and not isinstance(value, bool):
        if not -(2**63) <= int(value) < 2**63:
            return ValueClass.HUGE_INT
        return ValueClass.INT if abs(int(value)) <= 2**53 else ValueClass.WIDE_INT
    known = {
        str: ValueClass.STR,
        bytes: ValueClass.BYTES,
        bool: ValueClass.BOOL,
        Real: ValueClass.FLOAT,
        datetime: ValueClass.PY_DATETIME,
        date: ValueClass.PY_DATE,
        type(None): ValueClass.NONE,
    }
    return next((ours for cls, ours in known.items() if isinstance(value, cls)), ValueClass.PICKLED)
