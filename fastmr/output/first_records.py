"""Writes the first record of each key straight from the scan, so that only the keys are held."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fastmr.core.settings import Settings
from fastmr.core.types import BYTES
from fastmr.expr.node import Node
from fastmr.formats.schema import WholeRecord
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.output._first_records import FirstValues, RowHeader
from fastmr.output.base import Write, WriterContext
from fastmr.output.text import Verbatim


class FirstRecords(Verbatim):
    """For one file, whose writer is in this process. Chunks come to it in input order."""

    count: int | None = None  # of the records in the file, unless it lacks some for want of memory

    def __init__(self, record: WholeRecord, key: Node, settings: Settings) -> None:
        row = (key, *record.text)
        super().__init__((Node("row_header", BYTES, row), *row), record.header, record.encoding)
        self._room, self._seed = settings.memory // 2, settings.seed_at(0)

    @contextmanager
    def writer(self, write: Write, context: WriterContext) -> Iterator[Write]:
        firsts = FirstValues(self._room, self._seed)

        def append_firsts(chunk: bytes | memoryview) -> None:
            rows = memoryview(chunk)
            append(rows[: firsts.keep(rows)])

        with super().writer(write, context) as append:
            yield append_firsts
        self.count = firsts.count


FUNCTIONS["row_header"] = ScalarFunction(lambda node, args: RowHeader(args, node.type))
