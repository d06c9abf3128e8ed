"""The format `excel`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fastmr.arrow.importing import format_of
from fastmr.core.settings import MIB, Settings
from fastmr.errors import InputError
from fastmr.expr.names import Names
from fastmr.expr.node import Node
from fastmr.formats.base import (
    Dataset,
    SplitPolicy,
    SplitStream,
    share_ordinals,
    sources_in,
)
from fastmr.formats.csv.headers import RequiredFields
from fastmr.formats.excel.sheet import ExcelOptions, read_sheet
from fastmr.formats.schema import DISTINCT, OPTIONAL
from fastmr.formats.tables.base import TableFormat, columns_in, joined_columns
from fastmr.formats.tables.batches import ArrowColumn, Batch, BatchSplit
from fastmr.storage.sources import ByteSource

SPLIT = MIB
_ALIKE = ({"l", "g"}, {"tdD", "tsm:"}, {"b"})  # Arrow's formats that can share a column


@dataclass(frozen=True, kw_only=True)
class ExcelFormat(TableFormat):
    options: ExcelOptions

    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        room, needs = settings.memory // 4, _required_fields(nodes)
        books, names = list[Workbook](), Names(())
        for source in sources:
            books.append(book := Workbook(source, self.options, needs, names, room))
            names = Names(dict.fromkeys([*names.names, *book.formats]))
            room -= book.size
        columns = joined_columns((book.source.name, book.formats) for book in books)
        if not columns:
            raise InputError("there is no filled sheet to take the columns from")
        mixed = {name for name, formats in columns.items() if _is_mixed(formats.keys() - {"n"})}

        def streams(policy: SplitPolicy) -> Iterator[SplitStream[BatchSplit]]:
            fields, size = columns_in(policy.nodes), min(SPLIT, settings.budget.block)
            size = settings.split_size or size
            for number, (book, ordinals) in enumerate(zip(books, share_ordinals(sources))):
                start = partial(book.splits, number, ordinals, fields, mixed, size)
                yield SplitStream(start, needs_caller_thread=True, is_ranged=False)

        format = replace(self, columns=columns | {name: {"u": ""} for name in mixed})
        size = sum(book.size for book in books)
        return Dataset(format, streams, size, size)


def _required_fields(nodes: Sequence[Node]) -> RequiredFields:
    read = [node.params for node in sources_in(nodes)]
    fields = [(field, part) for field, part in read if field is not None]
    return RequiredFields(
        [field for field, part in fields if part != OPTIONAL],
        is_distinct=(None, DISTINCT) in read,
        optional=[field for field, part in fields if part == OPTIONAL],
    )


def _is_mixed(formats: Set[str]) -> bool:
    return not any(formats <= alike for alike in _ALIKE)


class Workbook:
    """Its sheet is read to find the types. Unless that fits in `room`, it is read again later."""

    def __init__(
        self,
        source: ByteSource,
        options: ExcelOptions,
        needs: RequiredFields,
        known: Names,
        room: int,
    ) -> None:
        """`known` are the columns of earlier files, whose spelling holds for this one's too."""
        import nanoarrow as na

        self.source, self._read = source, partial(read_sheet, source, options, needs)
        sheet = self._read()
        self.size = sheet.size
        is_first = not known.names  # and so the next to be needed
        self._sheet = sheet if is_first or self.size <= room or source.is_one_shot else None
        self._names = _spelled_as(known, list(sheet.columns))
        self.formats = {
            name: format_of(na.c_schema(values.type))
            for name, (values, _) in zip(self._names, sheet.columns.values())
        }

    def splits(
        self, number: int, ordinals: range, fields: Sequence[Node], as_text: Set[str], size: int
    ) -> Iterator[BatchSplit]:
        import nanoarrow as na

        sheet, firsts = self._sheet or self._read(), iter(ordinals)
        columns = {
            name: ArrowColumn(na.c_array(texts if name in as_text else values), None)
            for name, (values, texts) in zip(self._names, sheet.columns.values())
        }
        batch = Batch(self.source.name, sheet.runs[-1].stop if sheet.runs else 0, columns)
        row_size = batch.row_size(fields)
        step = max(int(size / row_size), 1)
        for run in sheet.runs:
            for start in run[::step]:
                rows = range(start, min(start + step, run.stop))
                yield BatchSplit(
                    number, next(firsts), start, int(len(rows) * row_size), [(batch, rows)], fields
                )


def _spelled_as(known: Names, names: Sequence[str]) -> list[str]:
    spelled = [known.names[known.index(name)] if known.has(name) else name for name in names]
    return spelled if len(set(spelled)) == len(names) else list(names)
