"""A result of one text column as lines, for a job that parses them as it would a file."""

from __future__ import annotations

from fastmr.core.types import BYTES, Kind
from fastmr.execution.result_set import ResultSet
from fastmr.expr.node import NEWLINE, Node
from fastmr.formats.base import Format
from fastmr.formats.text.lines import WordFormat
from fastmr.functions.json_values import untagged
from fastmr.storage.sources import Blocks, ByteSource, TableSource


def as_source(rows: ResultSet, format: Format | None) -> ByteSource:
    """A table, unless its rows are whole JSON records or the format finds words in them."""
    first, *others = rows.schema.columns.values()
    if others or first.kind is not Kind.TEXT:
        return TableSource(rows)
    if rows.schema.record and "jsonl" in rows.schema.record.formats:
        return _ResultLines("<result>.jsonl", rows, first)  # a name gives the format
    is_text = isinstance(format, WordFormat)
    return _ResultLines("<result>", rows, first) if is_text else TableSource(rows)


class _ResultLines(ByteSource):
    is_decoded = True

    def __init__(self, name: str, rows: ResultSet, text: Node) -> None:
        super().__init__(name)
        self._rows = rows
        self._line = Node("concat", BYTES._replace(nullable=True), (untagged(text), NEWLINE))

    @property
    def is_one_shot(self) -> bool:
        return False

    def blocks(self, size: int) -> Blocks:
        for count, [lines] in self._rows.arrays([self._line]):
            assert lines.text is not None
            text = lines.text[: lines.values[count]]
            yield from (text[at : at + size].tobytes() for at in range(0, len(text), size))
