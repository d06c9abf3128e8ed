"""What a job can read from a source, as nodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fastmr.core.types import INTEGER, TEXT
from fastmr.errors import JobError
from fastmr.expr.names import Names
from fastmr.expr.node import Node, constant, source, substitution
from fastmr.functions.encoding import constant_of
from fastmr.functions.json_values import untagged
from fastmr.functions.string import checked
from fastmr.storage.sources import ByteSource

# What a file's extension says of its content.
EXTENSIONS = {
    "csv": "csv",
    "tsv": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "parquet": "parquet",
    "xlsx": "xlsx",
    "txt": "text",
    "log": "text",
    "out": "text",
}
# The outputs that promise no layout. An unnamed one is an open file, or a part of a folder.
PLAIN = frozenset({"text", "unnamed"})
OPTIONAL = "optional"  # the part of a "source" node that is missing where its field is absent
POSITION = "position"  # the part of one that is `Schema.position`
DISTINCT = "distinct"  # the part of one that stands for a record, of which the job keeps one each


def named_format(source: ByteSource) -> str | None:
    """The format that a file's name promises."""
    name = source.name.lower().removesuffix(f".{source.codec}")
    return EXTENSIONS.get(name.rpartition(".")[2]) if "." in name else None


class FieldsUnknown(Exception):
    """Only the source can tell what a field is."""


class PythonRecord(NamedTuple):
    """What Python code is given for a record."""

    nodes: tuple[Node, ...]
    names: tuple[str, ...] | None = None  # which make it a `Row` or, if there are none, a tuple
    parse: Callable[[Any], Any] | None = None  # is applied to the one node's value first
    parsed: tuple[Node, ...] = ()  # for a translation, what `parse` gives: cells, or a JSON entry

    @property
    def given(self) -> tuple[Node, ...]:
        """What a translated mapper is given."""
        return (*self.nodes, *self.parsed)

    @classmethod
    def of(cls, columns: Mapping[str, Node]) -> PythonRecord:
        return cls(tuple(map(untagged, columns.values())), tuple(columns))


class WholeRecord(NamedTuple):
    """A result whose rows are the input's records, which a file of their format gets as read."""

    stored: tuple[Node, ...]  # all that the rest is computed from; first, the record's text
    text: tuple[Node, ...]  # joined, the record with its ending
    formats: frozenset[str]  # of the outputs that get that
    header: bytes = b""  # what those start with
    encoding: str = "utf-8"
    columns: Mapping[str, Node] | None = None  # that other outputs get, if it has any
    row_filter: Node | None = (
        None  # false for what is stored only to be written, such as empty rows
    )

    def also_for(self, formats: frozenset[str]) -> WholeRecord:
        return self._replace(formats=self.formats | formats)

    def on(self, stored: Mapping[Node, Node]) -> WholeRecord:
        """The same, computed from other nodes in place of the stored ones."""
        moved = substitution(stored)
        return self._replace(
            stored=tuple(stored[node] for node in self.stored),
            text=tuple(map(moved, self.text)),
            columns=self.columns and {n: moved(c) for n, c in self.columns.items()},
            row_filter=self.row_filter and moved(self.row_filter),
        )


class Schema(ABC):
    has_text = True  # whether a record is a text, and not only columns
    has_files = True  # whether every record comes from one, unlike a full join's last rows
    record_name = "line"  # of a result's column that holds that text
    conditions: Sequence[Node] = ()  # that tell the source's records from whatever else it holds

    @abstractmethod
    def field(self, name: int | str) -> Node: ...

    def field_or(self, name: int | str, default: object) -> Node:
        """A field, or a constant where a record or its whole file lacks it."""
        return self.field(name)

    @abstractmethod
    def record(self) -> Node:
        """The record as one value. A text is not checked to be UTF-8."""

    def position(self) -> Node:
        """An integer that tells a record from all others, however the input is split."""
        return source(INTEGER, None, POSITION)

    def carried(self, node: Node, is_key: bool = False) -> Node:
        """What stands for a field's node where the job only hands it on, and must not alter it."""
        return node

    def rounded(self, node: Node) -> Node:
        """What stands for a node under `.number()`, where a field need not fit an integer."""
        return node

    def columns(self) -> Mapping[str, Node] | None:
        """The record as columns, if it has a fixed set of them."""
        return None

    def column_fields(self) -> Mapping[str, int | str] | None:
        """The field that reads each of those."""
        return {name: name for name in self.columns() or ()} or None

    def column(self, name: str) -> Node:
        """One of those, by the name that it has there."""
        return self.field(name)

    def with_fields(self, changes: Sequence[tuple[int | str, Node]]) -> Node:
        """The record as written, with new texts for some fields."""
        raise JobError("with_field() belongs to record(), in the formats csv() and fields()")

    def whole_record(self, record: Node, is_whole_input: bool) -> WholeRecord | None:
        """How to write `record`: this schema's own, checked or not, or one with new fields.

        `is_whole_input` says that every record comes, in its place.
        """
        return None

    def distinct_record(self, record: Node) -> WholeRecord | None:
        """The same, for a job that keeps one of each record."""
        return self.whole_record(record, is_whole_input=False)

    def python_record(self) -> PythonRecord:
        columns = self.columns()
        return PythonRecord.of(columns) if columns else PythonRecord((checked(self.record()),))

    def translated_record(self) -> PythonRecord:
        """The same, with the same checks, for a mapper that Python seldom runs."""
        return self.python_record()


class ColumnSchema(Schema):
    """Of a source whose columns have names and types of their own."""

    has_text = False

    def __init__(self, columns: Mapping[str, Any], conditions: Sequence[Node] = ()) -> None:
        self._columns, self._names, self.conditions = columns, Names(columns), conditions
        self._carried: dict[Node, Node] = {}

    def field(self, name: int | str) -> Node:
        return self._field(self._names.names[self._names.index(name)])

    def field_or(self, name: int | str, default: object) -> Node:
        if self._names.has(name):
            return self._field(self._names.names[self._names.index(name)], default)
        return constant(None, TEXT) if default is None else constant_of(default)

    def _field(self, name: str, default: object = ...) -> Node:
        used, carried = (_checked_column(node) for node in self._versions(name, default))
        self._carried[used] = carried
        return used

    def _versions(self, name: str, default: object) -> tuple[Node, Node]:
        """A column as it is used, and as it is carried. `default` is for files that lack it."""
        node = self._columns[name]
        return _without_origin(node), node

    def carried(self, node: Node, is_key: bool = False) -> Node:
        carried = self._carried.get(node, node)
        if is_key and carried.type.origin in ("e", "f", "g"):  # NaNs join the missing key
            return Node("retype", carried.type, (node,))
        return carried

    def record(self) -> Node:
        if len(self._names.names) != 1:
            raise JobError("this source has columns and no text: use field(), not record()")
        return self._versions(self._names.names[0], ...)[0]

    def columns(self) -> Mapping[str, Node]:
        return {name: self._field(name) for name in self._names.names}

    def column_fields(self) -> Mapping[str, int | str]:
        return {name: name for name in self._names.names}


def _checked_column(column: Node) -> Node:
    return column if column.type.leaf.is_json else checked(column)


def _without_origin(node: Node) -> Node:
    return Node("retype", node.type._replace(origin=""), (node,)) if node.type.origin else node
