"""What pyarrow does for a job, a batch at a time: regular expressions, JSON Lines and Parquet."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from fastmr._columns import Array
from fastmr.errors import InputError, JobError, import_extra, printable
from fastmr.io.dialect import Dialect
from fastmr.io.sources import Source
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


def _to_arrow(pa: Any, texts: Array, type: Any) -> Any:
    valid = np.packbits(texts.missing.array(np.uint8) ^ 1, bitorder="little")
    buffers = [pa.py_buffer(b) for b in (valid, texts.values, texts.text)]
    return pa.Array.from_buffers(type, len(texts), buffers)


def _missing(column: Any) -> Any:
    return column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)


def _as_microseconds(pa: Any, times: Any) -> Any:
    zone = getattr(times.type, "tz", None)
    if getattr(times.type, "unit", None) == "ns":  # a cast would round up before 1970
        floored = times.cast(pa.int64()).fill_null(0).to_numpy() // 1000
        times = pa.array(floored, mask=_missing(times))
    times = times.cast(pa.timestamp("us", zone))
    microseconds = (pa.compute.local_timestamp(times) if zone else times).cast(pa.int64())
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
        result = self._apply(_to_arrow(self._pa, texts, self._text))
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
        if _is_utf8(lines):
            return self._read(lines)
        # pyarrow refuses a line with other bytes anywhere, so they cross it in disguise.
        mark = "~" + os.urandom(16).hex()
        columns, rejects = self._read(self._changed(lines, partial(_disguised, mark)))
        return [self._changed(column, partial(_undisguised, mark)) for column in columns], rejects

    def _changed(self, texts: Array, change: Callable[[bytes], bytes]) -> Array:
        pa = self._pa
        values = _to_arrow(pa, texts, pa.large_binary()).to_pylist()
        return from_arrow(pa.array([v and change(v) for v in values], pa.binary()), self._type)

    def _read(self, lines: Array) -> Computed:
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
            if _are_braced(np.frombuffer(text, np.uint8), bounds[first : end + 1]):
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


def _is_utf8(lines: Array) -> bool:
    try:
        str(lines.text, "utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _disguised(mark: str, line: bytes) -> bytes:
    """Each byte that is not UTF-8 as the mark and two hex digits."""
    text = line.decode(errors="surrogateescape")
    return re.sub(r"[\udc80-\udcff]", lambda b: f"{mark}{ord(b[0]) & 0xFF:x}", text).encode()


def _undisguised(mark: str, text: bytes) -> bytes:
    first, *rest = text.split(mark.encode())
    return first + b"".join(bytes([int(piece[:2], 16)]) + piece[2:] for piece in rest)


def _are_braced(text: Any, bounds: Any) -> bool:
    """Whether each line runs from { to }, and holds no NUL, at which pyarrow would stop.

    No object can go on from a } to a {, so then as many objects as lines are one to a line.
    """
    starts, ends = bounds[:-1], bounds[1:] - 1
    is_padded = text[ends - 1] != ord("}")
    padded = (text[a:b].tobytes() for a, b in zip(starts[is_padded], ends[is_padded]))
    return bool(
        (text[starts] == ord("{")).all()
        and text[bounds[0] : bounds[-1]].all()
        and all(line.rstrip(b" \t").endswith(b"}") for line in padded)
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
    with source.open() as file:
        try:
            # INT96's usual unit, the nanosecond, wraps outside the years 1677 to 2262.
            yield pa.parquet.ParquetFile(
                file, coerce_int96_timestamp_unit="us", page_checksum_verification=True
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            # pyarrow reports damage as a bare OSError. Any other is the storage's own.
            if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
                raise
            message = f"{source.name} cannot be read as Parquet: {str(error).strip()}"
            raise InputError(printable(message)) from None


def parquet_types(file: Any, is_bytes: bool = False) -> dict[str, Type]:
    """The columns' types. Nested ones are OBJECT, and cannot be read."""
    pa = pyarrow("parquet()")
    kinds = [
        (pa.types.is_integer, INTEGER),
        (lambda type: pa.types.is_decimal(type) and type.scale == 0, INTEGER),
        (pa.types.is_floating, NUMBER),
        (pa.types.is_decimal, NUMBER),
        (pa.types.is_boolean, BOOLEAN),
        (pa.types.is_date, DATE),
        (pa.types.is_timestamp, TIME),
        (pa.types.is_nested, Type(Kind.OBJECT)),
        (lambda type: _is_binary(pa, type), Type(Kind.TEXT, is_bytes=True)),
    ]
    text = Type(Kind.TEXT, is_bytes=is_bytes)
    return {
        field.name: next((ours for test, ours in kinds if test(_plain_type(pa, field.type))), text)
        for field in file.schema_arrow
    }


def _plain_type(pa: Any, type: Any) -> Any:
    if _is_uuid(type):
        return pa.string()
    return type.value_type if pa.types.is_dictionary(type) else getattr(type, "storage_type", type)


def _is_uuid(type: Any) -> bool:
    return getattr(type, "extension_name", None) == "arrow.uuid"


def parquet_splits(input: Input) -> Generator[Split, None, None]:
    """A split is a row group, or all of them if the file is an open one or has no ranges."""
    with open_parquet(input.source) as file:
        groups = file.num_row_groups
    step = max(groups, 1) if input.source.size is None else 1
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
            yield [_parquet_column(batch, name, type) for name, type in wanted.items()], len(batch)


def _parquet_column(batch: Any, name: str, type: Type) -> Array:
    pa = pyarrow("parquet()")
    try:
        column = _plain_column(pa, batch[name])
        if type.kind is Kind.TEXT and not type.is_bytes:
            _check_utf8(pa, column)
        return from_arrow(column, type)
    except pa.ArrowException as error:
        raise pa.ArrowInvalid(f"in the column {name!r}, {error}") from None


def _plain_column(pa: Any, column: Any) -> Any:
    if _is_uuid(column.type):
        return pa.array([uuid and str(uuid) for uuid in column.to_pylist()], pa.string())
    column = getattr(column, "storage", column)
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    # Only by way of its text does a decimal become the nearest float.
    return column.cast(pa.string()) if pa.types.is_decimal(column.type) else column


def _check_utf8(pa: Any, column: Any) -> None:
    """Parquet's reader takes a string's bytes on trust."""
    try:
        column.cast(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        raise pa.ArrowInvalid("text is not UTF-8: pass encoding='bytes'") from None
