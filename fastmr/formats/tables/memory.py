"""Tables in memory as a source: whatever gives an Arrow stream, and dicts of numpy arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from fastmr.arrow.numpy_columns import NumpyColumn
from fastmr.core.settings import MIB, Settings
from fastmr.errors import InputError, JobError
from fastmr.expr.node import Node
from fastmr.formats.base import Dataset, SplitPolicy, SplitStream, share_ordinals
from fastmr.formats.tables.base import TableFormat, columns_in, joined_columns
from fastmr.formats.tables.batches import (
    Batch,
    BatchSplit,
    arrow_batch,
    arrow_formats,
    arrow_names,
    batch_splits,
)
from fastmr.formats.tables.pandas_frames import frame_as_arrow, is_frame
from fastmr.storage.replay import REPLAYED, cannot_replay
from fastmr.storage.sources import TableSource

SPLIT = 2 * MIB
SHARES = 8  # of a large batch for each worker, so that they end together


class MemoryFormat(TableFormat):
    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        room = min(REPLAYED, settings.memory // 8) // len(sources)
        tables = [_open(source, room) for source in sources]
        format = MemoryFormat(joined_columns((TableSource.NAME, t.formats) for t in tables))

        def streams(policy: SplitPolicy) -> Iterator[SplitStream[BatchSplit]]:
            size = settings.split_size or min(SPLIT, settings.budget.block) // (
                1 + 3 * policy.is_python
            )
            # A split of a large batch is only a view, and a longer one hides Python's part.
            is_free = not (settings.split_size or policy.is_python or policy.output_rate)
            sizes = size, is_free * settings.budget.table // 4, SHARES * policy.workers
            fields = columns_in(policy.nodes)
            for number, (table, ordinals) in enumerate(zip(tables, share_ordinals(sources))):
                start = partial(batch_splits, table.batches, number, ordinals, fields, *sizes)
                yield SplitStream(start, needs_caller_thread=True, is_ranged=False)

        sizes = [table.size for table in tables]
        size = None if None in sizes else sum(filter(None, sizes))
        return Dataset(format, streams, size, size)


def _open(source: TableSource, room: int) -> _Arrays | _ArrowStream:
    table = source.table
    return _Arrays(table) if isinstance(table, Mapping) else _ArrowStream(table, room)


class _Arrays:
    def __init__(self, table: Mapping[Any, Any]) -> None:
        columns = {name: NumpyColumn(name, values) for name, values in table.items()}
        lengths = {len(column) for column in columns.values()}
        if len(lengths) != 1 or not all(isinstance(name, str) for name in columns):
            raise JobError("a dict as a source maps names to arrays of one length")
        self.formats = {name: column.format for name, column in columns.items()}
        self.size: int | None = sum(column.size() for column in columns.values())
        self._batch = Batch(TableSource.NAME, lengths.pop(), columns)

    def batches(self) -> Iterator[Batch]:
        yield self._batch


class _ArrowStream:
    """A stream may compute its batches, and give them only once. Only a short one is kept."""

    def __init__(self, table: Any, room: int) -> None:
        import nanoarrow as na

        table, unfit = frame_as_arrow(table) if is_frame(table) else (table, {})
        self._stream, self._is_spent = na.c_array_stream(table), False
        schema = self._stream.get_schema()
        self.formats, self._names = arrow_formats(schema) | unfit, list(arrow_names(schema))
        self._first, self._rest = list[Batch](), self._read()
        self.size: int | None = 0
        for batch in self._rest:
            self._first.append(batch)
            self.size += sum(column.size() for column in batch.columns.values())
            if self.size > room:
                self.size = None
                break

    def batches(self) -> Iterator[Batch]:
        if self._is_spent:
            raise cannot_replay(TableSource.NAME)
        first = self._first
        if self.size is None:
            self._first, self._is_spent = [], True
        yield from first
        yield from self._rest

    def _read(self) -> Iterator[Batch]:
        try:
            for array in self._stream:
                yield arrow_batch(TableSource.NAME, self._names, array)
        except RuntimeError as error:
            raise InputError(f"the table's stream failed: {error}") from error
