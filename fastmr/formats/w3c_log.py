"""A W3C extended log whose fields are read by the names in its first `#Fields` line."""

from __future__ import annotations

import re
from dataclasses import dataclass

from fastmr.core.bad_records import Problem
from fastmr.core.types import BOOLEAN
from fastmr.expr.node import Node, source
from fastmr.formats.csv._fields import FieldPart
from fastmr.formats.csv.format import CsvFormat
from fastmr.formats.schema import Schema
from fastmr.functions._logic import Refuse
from fastmr.functions.encoding import constant_of
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.string import checked


@dataclass(frozen=True)
class W3cLogFormat(CsvFormat):
    names: tuple[str, ...] = ()

    def schema(self, is_bytes: bool) -> Schema:
        schema = super().schema(is_bytes)
        line = schema.record()
        first = source(line.type, 0, FieldPart.FIELD)
        pattern = r"(?i)#Fields:\s*" + r"\s+".join(map(re.escape, self.names)) + r"\s*$"
        is_same = Node("matches", BOOLEAN, (checked(line),), (pattern,))
        has_changed = Node("&", BOOLEAN, (_starts_with(first, "#Fields:"), _not(is_same)))
        first = Node("same_fields", first.type, (first, line, has_changed))
        schema.conditions = [_not(_starts_with(first, "#"))]
        return schema


def _starts_with(text: Node, prefix: str) -> Node:
    return Node("startswith", BOOLEAN, (text, constant_of(prefix)))


def _not(condition: Node) -> Node:
    return Node("__invert__", BOOLEAN, (condition,))


FUNCTIONS["same_fields"] = ScalarFunction(
    lambda node, args: Refuse(args[1], args[2], Problem.FIELDS_CHANGED)
)
