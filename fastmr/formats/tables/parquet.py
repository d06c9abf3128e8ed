"""The format `parquet`. pyarrow decodes it, on every worker."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from fastmr.arrow.pyarrow import pyarrow
from fastmr.core.settings import LEAST_SPLIT, MIB, Settings
from fastmr.errors import InputError, printable
from fastmr.expr.names import free_name
from fastmr.expr.node import Node
from fastmr.formats.base import Dataset, SplitPolicy, SplitStream, share_ordinals
from fastmr.formats.tables.base import Arrays, TableFormat, columns_in, joined_columns
from fastmr.formats.tables.batches import Batch, arrow_batch, arrow_formats, batch_splits
from fastmr.formats.tables.hive import FolderColumn, folder_columns
from fastmr.formats.tables.pandas_frames import RangeColumn, named_ranges
from fastmr.storage.globs import unreadable_table
from fastmr.storage.sources import ByteSource, OpenFile

MOST_SPLIT = 4 * MIB  # of the columns that are read, unless one row group has more
MOST_BATCH = 1 << 16  # rows
CAUTIOUS_BATCH = 512  # rows, where the footer cannot tell how large a batch may be
FOOTERS_AT_ONCE = 16
MOST_INDEX_SIZE = 2.5  # bytes a value, in pages that only point into a dictionary


class ParquetFormat(TableFormat):
    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        files = _files(sources, settings.memory // 64 // max(len(sources), 1))
        if not files:
            raise InputError("there is no Parquet file to take the columns from")
        files = _typed_by_values(files)
        size = sum(file.size for file in files)

        def streams(policy: SplitPolicy) -> Iterator[SplitStream[Any]]:
            fields, block = columns_in(policy.nodes), settings.budget.block
            even = max(min(size // (8 * policy.workers), MOST_SPLIT, block), LEAST_SPLIT)
            for number, ordinals in enumerate(share_ordinals([file.source for file in files])):
                yield files[number].stream(number, ordinals, fields, settings.split_size or even)

        is_known = not any(source.is_one_shot for source in sources)
        sizes = (size, sum(source.size or 0 for source in sources)) if is_known else (None, None)
        return Dataset(ParquetFormat(_columns(files)), streams, *sizes)


def _files(sources: Sequence[ByteSource], room: int) -> list[ParquetFile]:
    """All but the empty ones."""
    for source in sources:
        if source.name.endswith(".metadata.json"):
            folder = source.name.rpartition("/metadata/")[0]
            raise unreadable_table(folder, "an Iceberg")
    folders = folder_columns([source.name for source in sources])
    is_parallel = len(sources) > 1 and not any(source.needs_caller_thread for source in sources)
    with ThreadPoolExecutor(FOOTERS_AT_ONCE, "fastmr") as pool:
        found = (pool.map if is_parallel else map)(partial(_look_at, room), sources, folders)
        return [file for file in found if file]


def _columns(files: Sequence[ParquetFile]) -> dict[str, dict[str, str]]:
    own = [(file.source.name, file.formats) for file in files]
    named = [(f.source.name, {n: c.format for n, c in f.constants.items()}) for f in files]
    return joined_columns(own + named)


def _typed_by_values(files: list[ParquetFile]) -> list[ParquetFile]:
    """A file that has no value in a column has no say in its type."""
    if any(file.rows for file in files):
        files = [file if file.rows else file.with_nulls(file.formats) for file in files]
    disputed = {name for name, found in _columns(files).items() if len(found.keys() - {"n"}) > 1}
    return [file.with_nulls(file.all_null(disputed)) for file in files] if disputed else files


def _seekable(source: ByteSource) -> ByteSource:
    """The footer comes last, so a pipe is held in memory."""
    if not source.is_one_shot:
        return source
    with source.open() as stored:
        if stored.seekable():
            return source
        held = OpenFile(io.BytesIO(stored.read()))
    held.name = source.name
    return held


def _look_at(
    room: int, source: ByteSource, folders: Mapping[str, FolderColumn]
) -> ParquetFile | None:
    """Its footer is kept unless it is larger than `room`."""
    import nanoarrow as na

    source = _seekable(source)
    with source.open() as stored, _blaming(source) as pa:
        if not stored.seek(0, io.SEEK_END):
            return None
        file = _reader(pa, stored)
        footer, schema = file.metadata, na.c_schema(file.schema_arrow)
    formats = arrow_formats(schema)
    if "w:12" in formats.values():  # as pyarrow gives an interval's bytes
        intervals = {c.path for c in footer.schema if c.converted_type == "INTERVAL"}
        formats |= dict.fromkeys(intervals & formats.keys(), "INTERVAL")
    ranges = {free_name(n, formats): r for n, r in named_ranges(schema, footer.num_rows).items()}
    formats |= dict.fromkeys(ranges, "l")
    size = sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
    folders = {name: column for name, column in folders.items() if name not in formats}
    kept = footer if footer.serialized_size <= room else None
    return ParquetFile(
        source, kept, formats, folders, ranges, footer.num_rows, max(size, footer.num_rows)
    )


class ParquetFile(NamedTuple):
    source: ByteSource
    footer: Any  # pyarrow's FileMetaData, or None if it is to be read again
    formats: Mapping[str, str]
    constants: Mapping[str, FolderColumn]  # those of its folders, and those that are all null
    ranges: Mapping[str, RangeColumn]
    rows: int
    size: int  # when it is decompressed

    def all_null(self, names: Set[str]) -> list[str]:
        """Those of these columns in which the footer counts no value. For a list it cannot tell."""
        footer = self.footer or self._read_footer()
        groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        return [
            name
            for name, at in self._leaves(footer, names).items()
            if not _is_list(footer, at)
            and all(_nulls(group.column(at)) == group.num_rows for group in groups)
        ]

    def with_nulls(self, names: Iterable[str]) -> ParquetFile:
        nulls = dict.fromkeys(names, FolderColumn("n", None))
        formats = {**self.formats, **dict.fromkeys(nulls, "n")}
        return self._replace(formats=formats, constants={**self.constants, **nulls})

    def stream(
        self, number: int, ordinals: range, fields: Sequence[Node], size: int
    ) -> SplitStream[Any]:
        """An open file, or one with no ranges, is decoded in one pass."""
        source = self.source
        if source.size:
            return SplitStream(
                partial(self._splits, number, ordinals, fields, size), stored_size=source.size
            )
        batches = partial(self.batches, None, 0, fields, size)
        start = partial(batch_splits, batches, number, ordinals, fields, size)
        return SplitStream(start, source.needs_caller_thread, is_ranged=False)

    def _splits(
        self, number: int, ordinals: range, fields: Sequence[Node], size: int
    ) -> Iterator[RowGroups]:
        file = self._replace(footer=self.footer or self._read_footer())
        footer, firsts, first, row, rows, held = file.footer, iter(ordinals), 0, 0, 0, 0
        leaves, stored = self._leaves(footer, _names(fields)).values(), self.source.size or 0
        for end in range(1, footer.num_row_groups + 1):
            group = footer.row_group(end - 1)
            rows, held = rows + group.num_rows, held + _size_of(group, leaves)
            if held >= size or end == footer.num_row_groups:
                before, after = (stored * n // max(footer.num_rows, 1) for n in (row, row + rows))
                groups = range(first, end)
                yield RowGroups(file, number, next(firsts), groups, row, held, after - before)
                first, row, rows, held = end, row + rows, 0, 0

    def _read_footer(self) -> Any:
        with self.source.open() as stored, _blaming(self.source) as pa:
            return _reader(pa, stored).metadata

    def _leaves(self, footer: Any, names: Set[str]) -> dict[str, int]:
        """The number in a row group of each of these columns that must be decoded."""
        names = names - self.constants.keys()
        owners = (self._owner(footer, number) for number in range(footer.num_columns))
        return {name: number for number, name in enumerate(owners) if name in names}

    def _owner(self, footer: Any, leaf: int) -> str:
        """The column that a leaf belongs to. A list's path goes on, as "tags.list.element" does."""
        path: str = footer.schema.column(leaf).path
        while path and path not in self.formats and _is_list(footer, leaf):
            path = path.rpartition(".")[0]
        return path

    def batches(
        self, numbers: range | None, row: int, fields: Sequence[Node], size: int
    ) -> Iterator[Batch]:
        """Of all row groups, or of some that start at `row`. Only these fields are fetched."""
        import nanoarrow as na

        with self.source.open() as stored, _blaming(self.source) as pa:
            footer = self.footer or _reader(pa, stored).metadata
            numbers = range(footer.num_row_groups) if numbers is None else numbers
            groups, leaves = (
                [footer.row_group(n) for n in numbers],
                self._leaves(footer, _names(fields)),
            )
            sizes = [(_size_of(group, leaves.values()), group.num_rows) for group in groups]
            count = min([MOST_BATCH, *(size * rows // held + 1 for held, rows in sizes if rows)])
            chunks = [group.column(at) for at in leaves.values() for group in groups]
            is_bounded = all(_is_bounded(chunk, 8 * size) for chunk in chunks)
            coded = [*{chunk.path_in_schema for chunk in chunks if is_bounded and _is_coded(chunk)}]
            count = count if is_bounded else min(count, CAUTIOUS_BATCH)
            # Without a buffer, a row group's column is fetched whole.
            buffer = size // max(len(leaves), 1) * any(held > 4 * size for held, _ in sizes)
            file = _reader(pa, stored, metadata=footer, read_dictionary=coded, buffer_size=buffer)
            # pyarrow cannot join lists whose row groups have dictionaries of their own.
            has_lists = any(_is_list(footer, at) for at in leaves.values())
            decoded = chain.from_iterable(
                file.iter_batches(count, run, list(leaves), use_threads=False)
                for run in ([[number] for number in numbers] if has_lists else [list(numbers)])
            )
            for found in decoded if is_bounded else _gathered(pa, decoded, size):
                batch = arrow_batch(self.source.name, found.schema.names, na.c_array(found))
                ranges = {name: RangeColumn(r.values[row:]) for name, r in self.ranges.items()}
                yield batch._replace(columns={**batch.columns, **ranges, **self.constants})
                row += batch.length


def _names(fields: Sequence[Node]) -> set[str]:
    return {field.params[0] for field in fields}


def _is_list(footer: Any, leaf: int) -> bool:
    return bool(footer.schema.column(leaf).max_repetition_level)


def _nulls(chunk: Any) -> int:
    return (chunk.is_stats_set and chunk.statistics.null_count) or 0


def _size_of(group: Any, leaves: Iterable[int]) -> int:
    chunks = map(group.column, leaves)
    sizes = (max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
    return int(sum(sizes) + group.num_rows)


def _is_bounded(chunk: Any, size: int) -> bool:
    """Whether no batch of it has over `size` bytes of text. An average does not tell."""
    if chunk.physical_type != "BYTE_ARRAY":
        return True
    return chunk.total_uncompressed_size <= size and "DELTA_BYTE_ARRAY" not in chunk.encodings


def _gathered(pa: Any, batches: Iterable[Any], size: int) -> Iterator[Any]:
    """Small batches of pyarrow's, joined to about `size` bytes."""
    pieces, held = list[Any](), 0
    for batch in batches:
        if pieces and held + batch.get_total_buffer_size() > size:
            yield pa.concat_batches(pieces) if len(pieces) > 1 else pieces[0]
            pieces, held = [], 0
        pieces.append(batch)
        held += batch.get_total_buffer_size()
    if pieces:
        yield pa.concat_batches(pieces)


def _is_coded(chunk: Any) -> bool:
    """Whether texts are in a dictionary. They stay there: spelled out, they may be any size."""
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    pages = chunk.total_compressed_size - (chunk.data_page_offset - chunk.dictionary_page_offset)
    return bool(pages <= MOST_INDEX_SIZE * chunk.num_values + 1024)


class RowGroups(NamedTuple):
    """A split of a Parquet file."""

    file: ParquetFile
    source_number: int
    ordinal: int
    numbers: range
    first_row: int
    size: int
    stored_size: int

    @property
    def name(self) -> str:
        return self.file.source.name

    def arrays(self, fields: Sequence[Node], size: int) -> Iterator[Arrays]:
        for batch in self.file.batches(self.numbers, self.first_row, fields, size):
            yield from batch.arrays(fields, range(batch.length), size)

    def portable(self, files: Iterable[int] = (), store: object = None) -> RowGroups:
        return self._replace(file=self.file._replace(footer=None))


def _reader(pa: Any, stored: Any, **options: Any) -> Any:
    # INT96's usual unit, the nanosecond, wraps outside the years 1677 to 2262.
    return pa.parquet.ParquetFile(
        stored,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
        **options,
    )


@contextmanager
def _blaming(source: ByteSource) -> Iterator[Any]:
    """Give pyarrow, and make its errors name the file."""
    pa = pyarrow("parquet()", "parquet")
    try:
        yield pa
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # pyarrow reports damage as a bare OSError. Any other is the storage's own.
        if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
            raise
        message = f"{source.name} cannot be read as Parquet: {str(error).strip()}"
        raise InputError(printable(message)) from None
