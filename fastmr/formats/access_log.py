"""The format of Apache's and nginx's access logs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fastmr.core._batch import Column, Step
from fastmr.core.types import INTEGER, TIME
from fastmr.expr.node import Node
from fastmr.formats._access_log import LOG_FIELDS, SplitLogLine
from fastmr.formats._log_format import SplitByLiterals
from fastmr.formats.log_format import parse_log_format
from fastmr.formats.schema import OPTIONAL, Schema
from fastmr.formats.text.format import TextFormat
from fastmr.formats.text.named_fields import NamedFieldsSchema
from fastmr.functions.string import checked


@dataclass(frozen=True)
class AccessLogFormat(TextFormat):
    is_strict: bool

    def schema(self, is_bytes: bool) -> Schema:
        return AccessLogSchema(self, is_bytes, LOG_FIELDS)

    def split_line(self, line: Column, fields: Sequence[Node]) -> Sequence[Step]:
        names, types = [n.params[0] for n in fields], [n.type for n in fields]
        return [SplitLogLine(line, names, types, _required(fields), self.is_strict)]


@dataclass(frozen=True)
class CustomLogFormat(TextFormat):
    log_format: str
    is_strict: bool

    def schema(self, is_bytes: bool) -> Schema:
        layout = parse_log_format(self.log_format)
        schema = AccessLogSchema(self, is_bytes, list(layout.fields), list(layout.aliases))
        schema.time_format = layout.time_format
        return schema

    def split_line(self, line: Column, fields: Sequence[Node]) -> Sequence[Step]:
        layout = parse_log_format(self.log_format)
        places = {**layout.aliases, **layout.fields}
        slots, types = [places[n.params[0]] for n in fields], [n.type for n in fields]
        names = [name for name in ("time", *_required(fields)) if name in places]
        last = max((places[name].variable for name in names), default=0)
        needed = 1 + (len(layout.variables) if self.is_strict else last)
        return [SplitByLiterals(line, types, layout.prefix, layout.variables, slots, needed)]


def _required(fields: Sequence[Node]) -> list[str]:
    return [node.params[0] for node in fields if node.params[1] != OPTIONAL]


class AccessLogSchema(NamedFieldsSchema):
    time_format: str | None = None

    def _may_miss(self, name: str) -> bool:
        return name not in ("host", "user")

    def _value(self, name: str, text: Node) -> Node:
        if name == "time":
            return Node("time", TIME, (text,), (self.time_format,))
        if name in ("status", "size"):
            return Node("integer", INTEGER, (text,), (None,))
        return checked(text)
