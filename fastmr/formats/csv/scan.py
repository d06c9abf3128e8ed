"""Pushes the rows of a CSV's splits through a pipeline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from fastmr.core.settings import Settings
from fastmr.core.types import BYTES
from fastmr.exchange.store import Store
from fastmr.expr.node import Node, field_of
from fastmr.formats.base import sources_in
from fastmr.formats.csv._fields import FieldPart, FieldReader
from fastmr.formats.csv._rows import Conform
from fastmr.formats.csv.dialect import CsvOptions, Dialect
from fastmr.formats.csv.first_file import FirstFile
from fastmr.formats.schema import POSITION
from fastmr.formats.text import splits
from fastmr.formats.text.scan import TextScanner, window_size
from fastmr.formats.text.splits import TextSplit


class RowPart(Enum):
    """What a "source" node may take from a row, besides a `FieldPart`."""

    ROW = auto()  # the record, in the layout of the first file
    DISTINCT_ROW = auto()  # the same, of any width, for a job that keeps one of each
    ANY_ENDING = auto()  # its ending; and the rows that are passed over come too, whole
    OPTIONAL_FIELD = auto()  # a field that the row, or its file, may lack

    @property
    def as_read(self) -> FieldPart:
        if self is RowPart.OPTIONAL_FIELD:
            return FieldPart.FIELD
        return FieldPart.ENDING if self is RowPart.ANY_ENDING else FieldPart.RECORD


WHOLE_ROWS = frozenset({RowPart.ROW, RowPart.DISTINCT_ROW})


class CsvScanner(TextScanner):
    reader: FieldReader

    def __init__(
        self,
        options: CsvOptions,
        first: FirstFile | None,
        nodes: Sequence[Node],
        settings: Settings,
    ) -> None:
        sources = sources_in(nodes)
        parts = [FieldPart.RECORD if n.params[1] == POSITION else n.params[1] for n in sources]
        types = [BYTES if node.params[1] == POSITION else node.type for node in sources]
        keeps_all, self._is_distinct = RowPart.ANY_ENDING in parts, RowPart.DISTINCT_ROW in parts
        window, limit = window_size(settings), splits.RECORD_LIMIT
        # An extra cell may have moved a field, so it is harmless only if none is read.
        is_ragged = self._is_distinct and all(field_of(node) is None for node in sources)
        reader = FieldReader(types, options, keeps_all, is_ragged, window, limit)
        super().__init__(reader, nodes, settings)
        self._first = first
        self._dialect: Dialect | None = None  # for which `_taken` has the fields' positions
        self._fields = [0 if (field := field_of(node)) is None else field for node in sources]
        self._parts_taken = [part.as_read if isinstance(part, RowPart) else part for part in parts]
        columns = dict(zip(sources, reader.outputs))
        rows = [node for node in sources if node.params[1] in WHOLE_ROWS]
        self.steps = self._conforms = [
            Conform(columns[row], row.type, first.dialect.syntax) for row in rows if first
        ]
        self.columns = columns | {row: step.outputs[0] for row, step in zip(rows, self._conforms)}

    def read(self, split: TextSplit, store: Store) -> Iterator[None]:
        dialect: Dialect = split.file_start.dialect
        # In one column, a row like the header is a value, unless repeats are to go anyway.
        headers = dialect.headers if dialect.syntax.width != 1 or self._is_distinct else ()
        if dialect != self._dialect:
            self._taken = list(zip(self._parts_taken, dialect.positions(self._fields)))
            self._dialect = dialect
        self.reader.configure(dialect.syntax, split.ends_file)
        self.reader.select(self._taken, headers, b"" if split.ends_input else dialect.ending)
        for step in self._conforms:
            step.configure(dialect.syntax, self._first.order_in(dialect) if self._first else None)
        return super().read(split, store)

    def counts(self, split: TextSplit) -> dict[str, int]:
        counts, passed = super().counts(split), self.reader.verbatim_rows
        counts["records_read"] -= passed
        counts["header_rows"] += self.reader.header_rows
        return counts | {"verbatim_rows": passed}
