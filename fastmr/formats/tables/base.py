"""What all sources of typed columns share: their schema, and a scanner of arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastmr.arrow import lists
from fastmr.arrow.types import TOO_LARGE, ArrowType, List, Unfit, all_missing, arrow_type
from fastmr.core._array import Array, Collect
from fastmr.core._array_reader import ArrayReader
from fastmr.core._batch import Step
from fastmr.core.array_data import ArrayData
from fastmr.core.settings import Settings
from fastmr.core.types import NOUNS, NUMBER, NUMERIC, TEMPORAL, Kind, Type, type_of
from fastmr.errors import InputError, JobError, printable
from fastmr.exchange.store import Store
from fastmr.expr.node import Node, field_of, output, source
from fastmr.formats._position import RowPosition
from fastmr.formats.base import Format, Scanner, Split, SplitLines, sources_in
from fastmr.formats.schema import ColumnSchema, FieldsUnknown, Schema
from fastmr.functions.registry import FUNCTIONS
from fastmr.functions.zones import find_zone

Arrays = tuple[int, list[ArrayData]]  # a count of rows, and an array for each field


class Reading(NamedTuple):
    """The part of a table's "source" node: how its column is read."""

    is_carried: bool = False
    default: Any = None  # for a file that lacks the column
    zone: str | None = None  # of a list's times, which no later step could reach


def columns_in(nodes: Iterable[Node]) -> list[Node]:
    """The "source" nodes for which a split gives arrays."""
    return [node for node in sources_in(nodes) if field_of(node) is not None]


class TableSplit(Split, Protocol):
    @property
    def source_number(self) -> int: ...

    @property
    def first_row(self) -> int:
        """Its number in its file, from 0."""

    def arrays(self, fields: Sequence[Node], size: int) -> Iterator[Arrays]:
        """Its rows, about `size` bytes at a time."""


@dataclass(frozen=True)
class TableFormat(Format):
    # For each column, the Arrow formats that it has, each with the name of a file in which it does.
    columns: Mapping[str, Mapping[str, str]] | None = None

    def schema(self, is_bytes: bool) -> Schema:
        if self.columns is None:
            raise FieldsUnknown
        return TableSchema(self.columns, is_bytes)

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[TableSplit]:
        return TableScanner(columns_in(nodes), settings.budget.block // 2)


def joined_columns(files: Iterable[tuple[str, Mapping[str, str]]]) -> dict[str, dict[str, str]]:
    """From each file's name and formats to `TableFormat.columns`. Columns are joined by name."""
    columns: dict[str, dict[str, str]] = {}
    for file, formats in files:
        for name, format in formats.items():
            columns.setdefault(name, {}).setdefault(format, file)
    return columns


class TableSchema(ColumnSchema):
    def __init__(self, columns: Mapping[str, Mapping[str, str]], is_bytes: bool) -> None:
        super().__init__(columns)
        self._is_bytes = is_bytes

    def rounded(self, node: Node) -> Node:
        is_integer = node.op == "source" and node.kind is Kind.INTEGER
        return source(NUMBER, *node.params) if is_integer else node

    def _versions(self, name: str, default: object) -> tuple[Node, Node]:
        formats = self._columns[name]
        common = arrow_type(_common_format(name, formats))
        type = self._type_of(common)
        stand_in = None if default is ... else _as_type(default, type, name)
        reading = Reading(False, stand_in, common.zone if common.item else None)
        used = source(type, name, reading)
        may_alter = len(formats) > 1 or common.may_alter
        carried = source(type, name, reading._replace(is_carried=True)) if may_alter else used
        keeps_format = stand_in is None and type.leaf.is_bytes == common.type.leaf.is_bytes
        kept = _with_origin(type, common) if keeps_format else type
        if not common.item:
            used, carried = (_in_zone(node, common.zone) for node in (used, carried))
        return used, carried if kept == type else Node("retype", kept, (carried,))

    def _type_of(self, arrow: ArrowType) -> Type:
        """A list of texts is checked as one, since its encoding adds only ASCII."""
        leaf = arrow.type.leaf._replace(is_instant=arrow.zone is not None)
        if leaf.kind is not Kind.TEXT or leaf.is_bytes:
            return arrow.type.with_leaf(leaf)
        type = arrow.type.with_leaf(leaf._replace(is_bytes=self._is_bytes))
        return type._replace(is_raw=not self._is_bytes)


_PLAIN = ("l", "b", "tdD", "U", "Z", "vu", "vz")  # the formats that need not be remembered


def _with_origin(type: Type, arrow: ArrowType) -> Type:
    if isinstance(arrow, List) and type.item:
        return type._replace(origin=arrow.layout, item=_with_origin(type.item, arrow.item))
    return type._replace(origin="" if arrow.format in _PLAIN else arrow.format)


def _in_zone(time: Node, zone: str | None) -> Node:
    return (
        time if zone in (None, "UTC") else Node("in_zone", time.type, (time,), (find_zone(zone),))
    )


def _common_format(name: str, formats: Mapping[str, str]) -> str:
    """The one that holds the values of all, which may differ only in harmless ways."""
    types = [arrow_type(format) for format in formats if format != "n"] or [arrow_type("n")]
    kinds, zones = {t.type.kind for t in types}, [t.zone for t in types if t.zone]
    if unreadable := [t.name for t in types if t.type.kind is Kind.OBJECT]:
        problem = f"the column {name!r} is of the type {unreadable[0]}, which cannot be read"
        raise JobError(f"{printable(problem)}: convert it, or select the others")
    if len(types) == 1:
        return types[0].format
    if kinds == {Kind.LIST}:
        items = {t.item.format: formats[t.format] for t in types if t.item}
        return f"{lists.LARGE}:{_common_format(name, items)}"
    if kinds <= set(NUMERIC):
        return "g" if Kind.NUMBER in kinds else "l"
    if kinds <= set(TEMPORAL) and len(zones) in (0, len(types)):
        return "tsu:" + "".join(zones[:1]) if Kind.TIME in kinds else "tdD"
    if kinds == {Kind.BOOLEAN}:
        return "b"
    if kinds == {Kind.TEXT}:
        return "Z" if any(t.type.is_bytes for t in types) else "U"
    found = (
        f"{NOUNS[t.type.kind]}{' with a zone' * bool(t.zone)} in {formats[t.format]}" for t in types
    )
    raise InputError(printable(f"the column {name!r} is {', and '.join(found)}"))


def _as_type(default: object, type: Type, name: str) -> object:
    if default is None or (kind := type_of([default]).kind) is type.kind:
        return default
    if type.kind is Kind.TEXT:
        return str(default)
    if (kind, type.kind) == (Kind.INTEGER, Kind.NUMBER):
        return float(default)  # type: ignore[arg-type]
    raise JobError(f"the column {name!r} is {NOUNS[type.kind]}, and its default is {NOUNS[kind]}")


def read_column(field: Node, file: str, count: int, read: Any) -> ArrayData:
    """A field's array, by `read(is_carried)`, or its default if that is None."""
    name, (is_carried, default, zone) = field.params
    try:
        if read is None:
            return repeated(default, field.type, count)
        return _conformed(read(is_carried), field.type, is_carried, zone)
    except Unfit as error:
        raise InputError(printable(f"{file}: the column {name!r} {error}")) from None


def repeated(value: object, type: Type, count: int) -> ArrayData:
    if value is None:
        return all_missing(type, count)
    return replace(Array(type).extend([value]).data(), length=count, indices=np.zeros(count, "i8"))


def _conformed(data: ArrayData, type: Type, is_carried: bool, zone: str | None) -> ArrayData:
    """One file's array, in the type that all files share."""
    if data.items is not None and type.item:
        items = _conformed(data.items, type.item, is_carried, zone)
        return replace(data, items=replace(items, type=type.item))
    if data.type.kind is Kind.TIME and zone not in (None, "UTC"):
        return _moved(data, _in_zone(output(0, type), zone))
    if (data.type.kind, type.kind) == (Kind.NUMBER, Kind.INTEGER):
        raise Unfit(TOO_LARGE)
    if (data.type.kind, type.kind) != (Kind.INTEGER, Kind.NUMBER):
        return data
    if is_carried and (np.abs(data.values) > 2**53).any():
        raise Unfit("is a float in another file, and has an integer that a float cannot hold")
    return replace(data, type=type, values=data.values.astype("f8"))


def _moved(times: ArrayData, in_zone: Node) -> ArrayData:
    """An array of times, as a node of them has it."""

    def refuse(*_: object) -> None:
        raise Unfit("has a date outside the years 1 to 9999")

    reader = ArrayReader([in_zone.type])
    step = FUNCTIONS[in_zone.op].make_step(in_zone, list(reader.outputs))
    assert step
    reader.connect([step, collect := Collect(step.outputs, [in_zone.type])], refuse)
    reader.load([times], len(times))
    reader.push_all()
    return collect.take()[0]


class TableScanner(Scanner[TableSplit]):
    reader: ArrayReader

    def __init__(self, fields: Sequence[Node], size: int) -> None:
        self._fields, self._size, self._position = fields, size, RowPosition()
        self.reader = ArrayReader([node.type for node in fields])
        self.columns = dict(zip(fields, self.reader.outputs))

    def read(self, split: TableSplit, store: Store) -> Iterator[None]:
        self.reader.begin(split.ordinal)
        self._position.begin(split.source_number, split.first_row, split.ordinal)
        for count, arrays in split.arrays(self._fields, self._size):
            store.check()
            if self.reader.records:
                yield
            self.reader.load(arrays, count)
            self.reader.push_all()

    def position_step(self, node: Node) -> Step:
        return self._position

    def lines(self, split: TableSplit) -> list[SplitLines]:
        return [SplitLines(split.ordinal, 0, split.name, split.first_row, self.reader.records)]

    def counts(self, split: TableSplit) -> dict[str, int]:
        return super().counts(split) | {"bytes_read": split.stored_size}


class LoadedSplit(NamedTuple):
    """Rows whose arrays are at hand, for the fields that the job reads."""

    name: str
    source_number: int
    ordinal: int
    first_row: int
    size: int
    blocks: Sequence[Arrays]

    @classmethod
    def copy_of(cls, split: TableSplit, fields: Sequence[Node]) -> LoadedSplit:
        """It holds just its own rows, where the split's arrays may be parts of larger ones."""
        reader = ArrayReader([node.type for node in fields])
        reader.connect([collect := Collect(reader.outputs, [node.type for node in fields])])
        for count, arrays in split.arrays(fields, split.size):
            reader.load(arrays, count)
            reader.push_all()
        blocks = [(collect.count, collect.take())]
        return cls(
            split.name, split.source_number, split.ordinal, split.first_row, split.size, blocks
        )

    @property
    def stored_size(self) -> int:
        return self.size

    def arrays(self, fields: Sequence[Node], size: int) -> Iterator[Arrays]:
        return iter(self.blocks)

    def portable(self, files: Iterable[int] = (), store: object = None) -> LoadedSplit:
        return self
