"""The format `regex`, whose fields are a pattern's named groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fastmr.core._batch import Column, Step
from fastmr.core.bad_records import Problem
from fastmr.core.settings import Settings
from fastmr.expr.node import Node
from fastmr.formats.schema import Schema
from fastmr.formats.text.format import TextFormat
from fastmr.formats.text.named_fields import NamedFieldsSchema
from fastmr.functions.patterns._steps import Extract
from fastmr.functions.patterns.pattern import compiled
from fastmr.storage.sources import ByteSource


@dataclass(frozen=True)
class RegexFormat(TextFormat):
    pattern: str
    is_bytes: bool = False

    def schema(self, is_bytes: bool) -> Schema:
        return NamedFieldsSchema(self, is_bytes, field_names(self.pattern, is_bytes))

    def inspect(
        self, sources: Sequence[ByteSource], nodes: Sequence[Node], settings: Settings
    ) -> RegexFormat:
        return replace(self, is_bytes=settings.is_bytes)

    def split_line(self, line: Column, fields: Sequence[Node]) -> Sequence[Step]:
        pattern = compiled(self.pattern, self.is_bytes)
        numbers = [pattern.names.index(node.params[0]) + 1 for node in fields]
        return [Extract(line, [node.type for node in fields], pattern, numbers, Problem.NO_MATCH)]


def field_names(pattern: str, is_bytes: bool) -> list[str]:
    return [name for name in compiled(pattern, is_bytes).names if name]
