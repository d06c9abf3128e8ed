"""What pyarrow does for a job, a batch at a time: regular expressions, JSON Lines and Parquet."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from fastmr._columns import Array
from fastmr.errors import InputError, JobError, import_extra, printable
from fastmr.io.dialect import Dialect
from fastmr.io.sources import OpenFile, Source
from fastmr.io.splits import Input, Split
from fastmr.spec.types import BOOLEAN, DATE, INTEGER, NUMBER, TEMPORAL, TIME, Kind, Type

Computed = tuple[list[Array], list[tuple[int, str]]]  # columns, and bad rows with their reasons

_REGEX_TOKEN = re.compile(r"\\Q.*?\\E|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]])*\]|(\((?!\?)|\(\?P?<\w+>)")
_MICROSECONDS = (-62_135_596_800 * 10**6, 253_402_300_800 * 10**6)  # the years 1 to 9999


def pyarrow(purpose: str, *submodules: str) -> Any:
    for name in ("compute", *submodules):
        import_extra(f"pyarrow.{name}", "arrow", purpose)
    return import_extra("pyarrow", "arrow", purpose)


def from_arrow(column: Any, type: Type) -> Array:
    pa = pyarrow("Arrow")
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if type.kind is Kind.TEXT:
        column = column.cast(
            pa.large_binary() if _is_binary(pa, column.type) else pa.large_string()
        )
        _, offsets, text = column.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
        return Array(type).assign(bounds, _missing(column), text or b"")
    if type.kind in TEMPORAL:
        column = _as_microseconds(pa, column)
    column = column.cast(pa.float64() if type.kind is Kind.NUMBER else pa.int64())
    return Array(type).assign(column.fill_null(0).to_numpy(), _missing(column))


def _missing(column: Any) -> Any:
    return column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)


def _as_microseconds(pa: Any, times: Any) -> Any:
    if getattr(times.type, "tz", None):
        times = pa.compute.local_timestamp(times)
    microseconds = times.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    low, high = (bound.as_py() or 0 for bound in pa.compute.min_max(microseconds).values())
    if not _MICROSECONDS[0] <= low <= high < _MICROSECONDS[1]:
        raise pa.ArrowInvalid("a date is outside the years 1 to 9999")
    return microseconds


def _is_binary(pa: Any, type: Any) -> bool:
    return "binary" in str(type) and not pa.types.is_nested(type)


class Regex:
    """Tests texts for a match or, given a type of text, extracts the first group."""

    def __init__(self, pattern: str | bytes, type: Type, is_bytes: bool) -> None:
        self._pa = pa = pyarrow("a regular expression")
        text = pattern.decode() if isinstance(pattern, bytes) else pattern
        self._pattern = text if type.kind is Kind.BOOLEAN else _with_one_named_group(text)
        self._type, self._text = type, pa.large_binary() if is_bytes else pa.large_string()
        try:
            self._apply(pa.array([""], self._text))
        except pa.ArrowInvalid as error:
            raise JobError(
                f"{pattern!r} is not a regular expression in RE2's syntax: {error}"
            ) from None

    def __call__(self, texts: Array) -> Computed:
        pa = self._pa
        valid = np.packbits(texts.missing.array(np.uint8) ^ 1, bitorder="little")
        buffers = [pa.py_buffer(b) for b in (valid, texts.values, texts.text)]
        result = self._apply(pa.Array.from_buffers(self._text, len(texts), buffers))
        return [from_arrow(result, self._type)], []

    def _apply(self, texts: Any) -> Any:
        if self._type.kind is Kind.BOOLEAN:
            return self._pa.compute.match_substring_regex(texts, self._pattern)
        return self._pa.compute.extract_regex(texts, self._pattern).flatten()[0]


def _with_one_named_group(pattern: str) -> str:
    """pyarrow extracts only named groups."""
    openings = iter(["(?P<first>"])
    named = _REGEX_TOKEN.sub(lambda token: next(openings, "(?:") if token[1] else token[0], pattern)
    return f"(?P<first>{pattern})" if next(openings, None) else named


class JsonFields:
    """Reads some fields, as text, from JSON lines whose numbers and booleans are in quotes."""

    def __init__(self, names: Sequence[str], type: Type) -> None:
        self._pa = pa = pyarrow("jsonl()", "json")
        self._names, self._type = names, type
        # A name with a dot is either a key of its own or a path.
        paths = [[name] for name in names] + [name.split(".") for name in names if "." in name]
        self._options = pa.json.ParseOptions(
            explicit_schema=pa.schema(_json_fields(pa, paths or [[""]])),
            unexpected_field_behavior="ignore",
        )

    def __call__(self, lines: Array) -> Computed:
        rejects: list[tuple[int, str]] = []
        bounds = lines.values.array(np.int64)
        text = self._pa.py_buffer(lines.text)
        table = self._pa.concat_tables(self._parse(text, bounds, 0, len(lines), rejects))
        return [from_arrow(self._column(table, name), self._type) for name in self._names], rejects

    def _parse(
        self, text: Any, bounds: Any, first: int, end: int, rejects: list[tuple[int, str]]
    ) -> list[Any]:
        """pyarrow refuses a whole batch, so halve it until the bad lines stand alone."""
        pa, block = self._pa, text[int(bounds[first]) : int(bounds[end])]
        reading = pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        try:
            reason = "the line is not one JSON object"
            if all(np.frombuffer(text, np.uint8)[bounds[first:end]] == ord("{")):
                table = pa.json.read_json(pa.BufferReader(block), reading, self._options)
                if table.num_rows == end - first:
                    return [table]
        except pa.ArrowInvalid as error:
            reason = re.sub(r" in row \d+", "", str(error)).rstrip(".")
        if end - first > 1:
            middle = (first + end) // 2
            halves = ((first, middle), (middle, end))
            return [t for a, b in halves for t in self._parse(text, bounds, a, b, rejects)]
        rejects.append((first, printable(reason)))
        return [pa.Table.from_pylist([{}], self._options.explicit_schema)]

    def _column(self, table: Any, name: str) -> Any:
        if "." not in name:
            return table[name]
        first, *rest = name.split(".")
        return self._pa.compute.coalesce(
            table[name], self._pa.compute.struct_field(table[first], rest)
        )


def _json_fields(pa: Any, paths: list[list[str]]) -> list[tuple[str, Any]]:
    children: dict[str, list[list[str]]] = {}
    for first, *rest in paths:
        children.setdefault(first, []).append(rest)
    for name, rests in children.items():
        if any(rests) and not all(rests):
            raise JobError(f"the JSON field {name!r} is read both as a value and as an object")
    return [
        (name, pa.struct(_json_fields(pa, rests)) if rests[0] else pa.string())
        for name, rests in children.items()
    ]


@contextmanager
def open_parquet(source: Source) -> Iterator[Any]:
    pa = pyarrow("parquet()", "parquet")
    with ExitStack() as stack:
        file = source.open() if isinstance(source, OpenFile) else stack.enter_context(source.open())
        try:
            yield pa.parquet.ParquetFile(file)
        except pa.ArrowException as error:
            raise InputError(
                f"{printable(source.name)} cannot be read as Parquet: {error}"
            ) from None


def parquet_types(file: Any) -> dict[str, Type]:
    """The columns' types. Nested ones are OBJECT, and cannot be read."""
    pa, types = pyarrow("parquet()"), {}
    kinds = [
        (pa.types.is_integer, INTEGER),
        (pa.types.is_floating, NUMBER),
        (pa.types.is_decimal, NUMBER),
        (pa.types.is_boolean, BOOLEAN),
        (pa.types.is_date, DATE),
        (pa.types.is_timestamp, TIME),
        (pa.types.is_nested, Type(Kind.OBJECT)),
        (lambda type: _is_binary(pa, type), Type(Kind.TEXT, is_bytes=True)),
    ]
    for field in file.schema_arrow:
        type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        types[field.name] = next((ours for test, ours in kinds if test(type)), Type(Kind.TEXT))
    return types


def parquet_splits(input: Input) -> Generator[Split, None, None]:
    """A split is a row group, or all of them if the file is an open one."""
    with open_parquet(input.source) as file:
        groups = file.num_row_groups
    step = max(groups, 1) if input.source.is_pinned else 1
    for start, ordinal in zip(range(0, groups, step), input.ordinals):
        split = Split(input.source, ordinal, Dialect(), start, start + step, is_first=start == 0)
        yield split._replace(stored_size=-(-(input.source.size or 0) // groups))


def parquet_batches(split: Split, wanted: dict[str, Type]) -> Iterator[tuple[list[Array], int]]:
    with open_parquet(split.source) as file:
        found = parquet_types(file)
        for name, type in wanted.items():
            if type.kind is Kind.OBJECT or name not in found or found[name].kind is not type.kind:
                raise InputError(
                    f"{printable(split.source.name)}: the column {name!r} is absent, nested, or of "
                    "another type than in the first file"
                )
        groups = range(split.start, split.end)
        for batch in file.iter_batches(1 << 14, groups, list(wanted), use_threads=False):
            yield [from_arrow(batch[name], type) for name, type in wanted.items()], len(batch)
