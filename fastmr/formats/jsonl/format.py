"""The format `jsonl`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from fastmr.core._batch import Column
from fastmr.core.settings import Settings
from fastmr.core.types import BOOLEAN, BYTES, INTEGER
from fastmr.errors import AbsentFieldError, JobError
from fastmr.expr.names import MOST_LISTED, listed_names
from fastmr.expr.node import Node, constant, field_of, source
from fastmr.formats.base import Columns, Format, Scanner, sources_in
from fastmr.formats.jsonl._paths import PathIndex
from fastmr.formats.jsonl._reader import JsonReader
from fastmr.formats.jsonl.paths import path_graph
from fastmr.formats.schema import OPTIONAL, PythonRecord, Schema
from fastmr.formats.text import splits
from fastmr.formats.text.first_lines import read_first_lines
from fastmr.formats.text.format import TextFormat, TextSchema
from fastmr.formats.text.scan import TextScanner, window_size
from fastmr.formats.text.splits import TextSplit
from fastmr.functions._json_items import JsonItems
from fastmr.functions.arithmetic import cast
from fastmr.functions.encoding import constant_of
from fastmr.functions.json_tape import valid
from fastmr.functions.json_values import parsed, tagged
from fastmr.functions.logic import is_present
from fastmr.functions.pieces import Cut, PiecesOf
from fastmr.functions.refusal import refused
from fastmr.functions.string import checked

SAMPLED_LINES = 8  # of a split, whose keys an error lists


def jsonl() -> Format:
    """Each line is a JSON object. A field's name reaches into it, as "user.id" or "tags[0]" do."""
    return JsonLinesFormat()


@dataclass(frozen=True)
class JsonLinesFormat(TextFormat):
    columns: Sequence[str] = ()  # if given, a record with any other key is bad

    def schema(self, is_bytes: bool) -> Schema:
        schema = JsonLinesSchema(self, is_bytes, ["jsonl", "text"])
        schema.conditions = (
            [is_present(schema.record_of_only(self.columns))] if self.columns else []
        )
        return schema

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[TextSplit]:
        return JsonScanner(nodes, settings)

    def known_columns(self, sources: Sequence[Any], settings: Settings) -> Columns:
        """The keys of the first records."""
        keys: dict[str, object] = {}
        for line in next(filter(None, (read_first_lines(one, settings) for one in sources)), ()):
            with suppress(ValueError, RecursionError):
                keys |= record if isinstance(record := json.loads(line), dict) else {}
        return Columns({key: key for key in keys}, has_more=True, are_unlisted=not keys)

    def limited_to(self, columns: Columns) -> Format:
        return replace(self, columns=list(columns.fields))

    def check_fields(self, nodes: Sequence[Node], seen: Set[str]) -> None:
        for node in sources_in(nodes):
            name, part = node.params
            if name is not None and part != OPTIONAL and name not in seen:
                keys = listed_names(sorted(seen, key=lambda key: (key.count("."), key)))
                raise AbsentFieldError(
                    f"no record has the field {name!r}; the keys seen are {keys or 'none'}. If it "
                    f"may be absent, read it as field({name!r}, default=None)",
                    name,
                )


class JsonLinesSchema(TextSchema):
    def field(self, name: int | str) -> Node:
        return _value(self._written(name))

    def field_or(self, name: int | str, default: object) -> Node:
        written = self._written(name, OPTIONAL)
        default = default.decode() if isinstance(default, bytes) else default
        stand_in = constant(json.dumps(default, default=str).encode(), self.text)
        return _value(Node("coalesce", written.type, (written, stand_in)))

    def _written(self, name: int | str, part: str | None = None) -> Node:
        if not isinstance(name, str):
            raise JobError(f"JSON fields are given by name, not as field({name!r})")
        return source(self.text._replace(nullable=True), name, part)

    def python_record(self) -> PythonRecord:
        text = self._object()
        plain = text.with_type(text.type._replace(is_raw=False))
        return PythonRecord(
            (plain,), parse=json.loads, parsed=() if text.type.is_bytes else text.args[1:]
        )

    def record_of_only(self, keys: Sequence[str]) -> Node:
        """The record, which is bad if it has more members than it has of these keys."""
        text, two = self._object(), constant_of(2)
        items = PiecesOf(text, Cut(JsonItems, text.type)).counted()  # each key, and each value
        members = Node("//", INTEGER, (items, two))
        for key in keys:
            has_key = cast(is_present(self._written(key)), INTEGER)
            members = Node("-", INTEGER, (members, has_key))
        reason = (
            "has a key that the first records lack, so the join has no column for it: "
            "select the fields that you need"
        )
        return refused(text, Node(">", BOOLEAN, (members, constant_of(0))), reason)

    def _object(self) -> Node:
        return valid(Node("strip", self.text, (checked(self.record()),)))


def _value(written: Node) -> Node:
    text, is_unquoted = parsed(written)
    return tagged(checked(text), is_unquoted)


class JsonScanner(TextScanner):
    reader: JsonReader

    def __init__(self, nodes: Sequence[Node], settings: Settings) -> None:
        fields = {node: field_of(node) for node in sources_in(nodes)}
        self._names = [name for name in dict.fromkeys(fields.values()) if isinstance(name, str)]
        paths, window = PathIndex(path_graph(self._names)), window_size(settings)
        reader = JsonReader(BYTES, paths, len(self._names), window, splits.RECORD_LIMIT)
        super().__init__(reader, nodes, settings)
        columns = dict[object, Column](zip([None, *self._names], reader.outputs))
        self.columns = {node: columns[name] for node, name in fields.items()}

    def fields_seen(self) -> Set[str]:
        found = {name for name, is_found in zip(self._names, self.reader.has_found) if is_found}
        if len(found) < len(self._names):
            for line in bytes(self.reader.sample).splitlines()[:SAMPLED_LINES]:
                with suppress(ValueError, RecursionError):
                    found |= set(islice(_keys(json.loads(line)), MOST_LISTED)) - set(self._names)
        return found


def _keys(record: object) -> Iterator[str]:
    """The names that reach into a record, the shallow ones first."""
    objects = [("", record)]
    for start, found in objects:
        for key, value in found.items() if isinstance(found, dict) else ():
            objects.append((f"{start}{key}.", value))
            yield start + key
