"""Each of Arrow's types: the native type that stands for it, and the ways there and back.

A type is known by its format string in Arrow's C data interface, and an extension by its name.
A list's is followed by a colon and its items'.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastmr.core._array import UTC_CODE
from fastmr.core.array_data import ArrayData
from fastmr.core.types import BOOLEAN, DATE, INTEGER, NUMBER, OBJECT, TEXT, TIME, Kind, Type

JSON = "arrow.json"  # its format is this, a colon and its storage's
DAY = 86_400 * 10**6  # microseconds
TOO_LARGE = "has an integer beyond the 64 bits of a signed one: .number() rounds it"
BINARY = TEXT._replace(is_bytes=True)
DTYPES = {
    "c": "i1", "s": "i2", "i": "i4", "l": "i8",
    "C": "u1", "S": "u2", "I": "u4", "L": "u8",
    "e": "f2", "f": "f4", "g": "f8",
}  # fmt: skip

_CALENDAR = (-62_135_596_800 * 10**6, 253_402_300_800 * 10**6)  # the years 1 to 9999
# The name of each unit of time, and its decimal places.
_UNITS = {"s": ("s", 0), "m": ("ms", 3), "u": ("us", 6), "n": ("ns", 9)}
_UNREADABLE = {
    r"\+v[lL]": "list view",
    r"\+s": "struct",
    r"\+m": "map",
    r"\+u.*": "union",
    r"\+r": "run-end encoded",
    "ti.": "interval",
    "_pli128": "Int128",
}


class Unfit(Exception):
    """A value that the native type cannot hold. Its text follows the column's name."""


class Rows(NamedTuple):
    """Some rows of an Arrow array."""

    buffers: Sequence[Any]  # all but the validity bitmap, as bytes
    start: int
    length: int
    missing: Any  # a mask, or None

    def values(self, dtype: Any, width: int = 1) -> Any:
        """`width` items for each row, with zeros where it is missing."""
        size = np.dtype(dtype).itemsize * width
        found = self.buffers[0][self.start * size : (self.start + self.length) * size].view(dtype)
        if width == 1:
            return found if self.missing is None else np.where(self.missing, 0, found)
        found = found.reshape(self.length, width)
        return found if self.missing is None else found * ~self.missing[:, None]

    def as_data(self, type: Type, values: Any, **more: Any) -> ArrayData:
        return ArrayData(type, self.length, values, self.missing, **more)


class ArrowType:
    """This class is for those that cannot be read, such as structs."""

    type = OBJECT
    item: ArrowType | None = None  # of a list
    zone: str | None = None
    may_alter = False  # whether a value that is only carried must be read in another way

    def __init__(self, format: str) -> None:
        self.format = format

    @property
    def leaf(self) -> ArrowType:
        """What a list holds at the bottom. Any other type is its own."""
        return self.item.leaf if self.item else self

    @property
    def name(self) -> str:
        """For a refusal."""
        names = (name for key, name in _UNREADABLE.items() if re.fullmatch(key, self.format))
        return next(names, self.format)

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        """What is carried must come back from `write` as it was, or it is `Unfit`.

        Otherwise, integers come as floats if any is too large.
        """
        raise NotImplementedError

    def schema(self, na: Any) -> Any:
        """nanoarrow's description of it."""
        raise NotImplementedError

    def write(self, data: ArrayData) -> list[Any]:
        """Arrow's buffers, all but the validity bitmap."""
        raise NotImplementedError


class Null(ArrowType):
    type = TEXT

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        return all_missing(self.type, rows.length)

    def schema(self, na: Any) -> Any:
        return na.null()

    def write(self, data: ArrayData) -> list[Any]:
        return []


class Boolean(ArrowType):
    type = BOOLEAN

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        return rows.as_data(BOOLEAN, bits(rows.buffers[0], rows.start, rows.length).astype("i8"))

    def schema(self, na: Any) -> Any:
        return na.bool_()

    def write(self, data: ArrayData) -> list[Any]:
        return [np.packbits(data.values != 0, bitorder="little")]


class ByteBoolean(ArrowType):
    type = BOOLEAN

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        return rows.as_data(BOOLEAN, (rows.values("i1") != 0).astype("i8"))

    def schema(self, na: Any) -> Any:
        return na.extension_type(na.int8(), self.format, b"")

    def write(self, data: ArrayData) -> list[Any]:
        return [data.values.astype("i1")]


class Number(ArrowType):
    """NaN is missing, except where it is only carried."""

    def __init__(self, format: str) -> None:
        super().__init__(format)
        self._dtype = np.dtype(DTYPES[format])
        self.may_alter = self._dtype.kind == "f"
        self.type = NUMBER if self.may_alter else INTEGER

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        values = rows.values(self._dtype).astype("f8" if self.may_alter else "i8", copy=False)
        if self.format == "L" and values.min(initial=0) < 0:
            if is_carried:
                raise Unfit(TOO_LARGE)
            return rows.as_data(NUMBER, values.view("u8").astype("f8"))
        if self.may_alter and not is_carried and (nans := np.isnan(values)).any():
            rows = rows._replace(missing=nans if rows.missing is None else nans | rows.missing)
        return rows.as_data(self.type, values)

    def schema(self, na: Any) -> Any:
        return getattr(na, self._dtype.name)()

    def write(self, data: ArrayData) -> list[Any]:
        return [data.values.astype(self._dtype, copy=False)]


class Scaled(ArrowType):
    """Integers that count in tenths, hundredths and so on.

    They are read as the nearest float, and written as the shortest decimal that gives it.
    """

    def __init__(self, format: str, bits: int, places: int, type: Type = NUMBER) -> None:
        super().__init__(format)
        self._bits, self._places, self.type = bits, places, type
        self.may_alter = type is NUMBER

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        words = rows.values(f"i{min(self._bits // 8, 8)}", -(-self._bits // 64))
        words = words.astype("i8", copy=False).reshape(rows.length, -(-self._bits // 64))
        low = np.ascontiguousarray(words[:, 0])
        is_short = (words[:, 1:] == words[:, :1] >> 63).all(axis=1)
        if self.type is INTEGER and is_short.all():
            return rows.as_data(INTEGER, low)
        if self.type is INTEGER and is_carried:
            raise Unfit(TOO_LARGE)
        values = low / 10.0**self._places
        for row in np.flatnonzero(~(is_short & self._is_plain(low))):
            whole = int.from_bytes(words[row].tobytes(), "little", signed=True)
            values[row] = float(f"{whole}e{-self._places}")
            if is_carried and self._unscaled(values[row]) != whole:
                raise Unfit("has a value of more digits than a float keeps")
        return rows.as_data(NUMBER, values)

    def _is_plain(self, unscaled: Any) -> Any:
        """Whether one multiplication or division is exact, both ways."""
        return (unscaled > -(10**15)) & (unscaled < 10**15) & (0 <= self._places <= 22)

    def _unscaled(self, value: float) -> int:
        return int(Decimal(repr(float(value))).scaleb(self._places))

    def write(self, data: ArrayData) -> list[Any]:
        scaled = data.values if self.type is INTEGER else np.rint(data.values * 10.0**self._places)
        is_plain = self._is_plain(scaled) | (self.type is INTEGER)
        words = np.empty((len(data), -(-self._bits // 64)), "i8")
        words[:, 0] = np.where(is_plain, scaled, 0)
        words[:, 1:] = words[:, :1] >> 63
        for row in np.flatnonzero(~is_plain):
            whole = self._unscaled(data.values[row])
            words[row] = np.frombuffer(
                whole.to_bytes(words[row].nbytes, "little", signed=True), "i8"
            )
        return [words.ravel()]


class Decimals(Scaled):
    def __init__(self, format: str) -> None:
        self._precision, places, bits = [*map(int, format[2:].split(",")), 128][:3]
        super().__init__(format, bits, places, NUMBER if places else INTEGER)

    def schema(self, na: Any) -> Any:
        return (na.decimal256 if self._bits == 256 else na.decimal128)(
            self._precision, self._places
        )

    def write(self, data: ArrayData) -> list[Any]:
        """nanoarrow cannot describe the narrow ones."""
        if self._bits < 128:
            return arrow_type(f"d:{self._precision},{self._places}").write(data)
        return super().write(data)


class Duration(Scaled):
    """It is read as seconds."""

    def __init__(self, format: str) -> None:
        super().__init__(format, 64, _UNITS[format[2]][1])

    def schema(self, na: Any) -> Any:
        return na.duration(_UNITS[self.format[2]][0])


class Interval(Scaled):
    """Months, days and nanoseconds. With no months it is a duration, and it leaves as one."""

    def __init__(self, format: str) -> None:
        super().__init__(format, 64, 6)

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        months, days = rows.values("i4", 4).T[:2].astype("i8")
        microseconds, rest = np.divmod(rows.values("i8", 2)[:, 1], 1000)
        if months.any():
            raise Unfit("has an interval of months, which is no number of seconds")
        if (np.abs(days) > 10**8).any() or (is_carried and rest.any()):
            raise Unfit("has an interval that 64 bits of microseconds cannot hold")
        counts = days * DAY + microseconds
        return super().read(rows._replace(buffers=[counts.view("u1")], start=0), is_carried)

    def schema(self, na: Any) -> Any:
        return na.duration("us")


class Date(ArrowType):
    type = DATE

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        days = rows.values("i4") if self.format == "tdD" else rows.values("i8") // (DAY // 1000)
        return rows.as_data(DATE, _microseconds(days.astype("i8"), DAY))

    def schema(self, na: Any) -> Any:
        return na.date32() if self.format == "tdD" else na.date64()

    def write(self, data: ArrayData) -> list[Any]:
        return [(data.values // DAY).astype("i4") if self.format == "tdD" else data.values // 1000]


class Timestamp(ArrowType):
    """One with a zone is read in UTC."""

    type = TIME

    def __init__(self, format: str) -> None:
        super().__init__(format)
        (self._unit, self._places), self.zone = _UNITS[format[2]], format[4:] or None
        self.may_alter = self._unit == "ns"

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        counts = rows.values("i8")
        if self.may_alter and is_carried and (counts % 1000).any():
            raise Unfit("has nanoseconds, and a time keeps microseconds: select it with .time()")
        factor = 10 ** max(6 - self._places, 0)
        values = _microseconds(counts // 1000 if self.may_alter else counts, factor)
        offsets = np.full(rows.length, UTC_CODE, np.uint32) if self.zone else None
        return rows.as_data(TIME, values, utc_offsets=offsets)

    def schema(self, na: Any) -> Any:
        return na.timestamp(self._unit, self.zone)

    def write(self, data: ArrayData) -> list[Any]:
        if self._unit == "us":
            return [data.values]
        return [data.values * 1000 if self.may_alter else data.values // 10 ** (6 - self._places)]


class Text(ArrowType):
    def __init__(self, format: str) -> None:
        super().__init__(format)
        self.type = BINARY if format[-1] in "zZ" else TEXT

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        if self.format[0] == "v":
            views = rows._replace(missing=None).values("u1", 16).ravel()
            return rows.as_data(self.type, views, buffers=rows.buffers[1:-1])
        bounds = rows._replace(length=rows.length + 1, missing=None)
        offsets = bounds.values("i8" if self.format.isupper() else "i4").astype("i8", copy=False)
        return rows.as_data(self.type, offsets, text=rows.buffers[1])

    def schema(self, na: Any) -> Any:
        name = "binary" if self.type.is_bytes else "string"
        is_view, is_large = self.format[0] == "v", self.format.isupper()
        return getattr(na, "large_" * is_large + name + "_view" * is_view)()

    def write(self, data: ArrayData) -> list[Any]:
        if self.format.isupper():
            return [data.values, data.text]
        if data.values[-1] >= 2**31:
            raise Unfit("has over 2 GiB of text in one batch")
        if self.format[0] == "v":  # whose views are made together, and come first
            return [data.text, data.values[-1:]]
        return [data.values.astype("i4"), data.text]


class Json(ArrowType):
    type = TEXT

    def __init__(self, format: str) -> None:
        super().__init__(format)
        storage = format.partition(":")[2]
        self._read_as, self._written_as = Text(storage), Text(storage.replace("vu", "U"))

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        return self._read_as.read(rows, is_carried)

    def schema(self, na: Any) -> Any:
        return na.extension_type(self._written_as.schema(na), JSON, b"")

    def write(self, data: ArrayData) -> list[Any]:
        return self._written_as.write(data)


class FixedText(ArrowType):
    """Those that are read as texts of one width. This class is for fixed-size binary."""

    type = BINARY

    def read(self, rows: Rows, is_carried: bool) -> ArrayData:
        texts = np.ascontiguousarray(self._spell(rows))
        offsets = np.arange(rows.length + 1) * texts.shape[1]
        return rows.as_data(self.type, offsets, text=texts.ravel())

    def _spell(self, rows: Rows) -> Any:
        """A row of bytes for each value."""
        width = int(self.format[2:])
        return rows.values("u1", width).reshape(rows.length, width)

    def schema(self, na: Any) -> Any:
        return na.fixed_size_binary(int(self.format[2:]))

    def write(self, data: ArrayData) -> list[Any]:
        assert data.text is not None
        values, is_present = self._parse(data.text), ~data.mask()
        spread = np.zeros((len(data), *values.shape[1:]), values.dtype)
        spread[is_present] = values
        return [spread.ravel()]

    def _parse(self, text: Any) -> Any:
        """The values of the texts that lie side by side."""
        return text.reshape(-1, int(self.format[2:]))


class Uuid(FixedText):
    type = TEXT

    def _spell(self, rows: Rows) -> Any:
        digits = np.frombuffer(rows.values("u1", 16).tobytes().hex().encode(), "u1")
        return np.insert(digits.reshape(-1, 32), [8, 12, 16, 20], ord("-"), axis=1)

    def schema(self, na: Any) -> Any:
        return na.extension_type(na.fixed_size_binary(16), self.format, b"")

    def _parse(self, text: Any) -> Any:
        digits = text.tobytes().decode().replace("-", "")
        return np.frombuffer(bytes.fromhex(digits), "u1").reshape(-1, 16)


class TimeOfDay(FixedText):
    type = TEXT
    _DATE = b"1970-01-01T"

    def __init__(self, format: str) -> None:
        super().__init__(format)
        self._unit, places = _UNITS[format[2]]
        self._dtype, self._width = "i8" if places > 3 else "i4", 8 + bool(places) + places

    def _spell(self, rows: Rows) -> Any:
        size = len(self._DATE) + self._width
        times = rows.values(self._dtype).astype(f"M8[{self._unit}]").astype(f"S{size}")
        return times.view("u1").reshape(-1, size)[:, len(self._DATE) :]

    def schema(self, na: Any) -> Any:
        return (na.time64 if self._dtype == "i8" else na.time32)(self._unit)

    def _parse(self, text: Any) -> Any:
        times = np.strings.add(self._DATE, text.view(f"S{self._width}"))
        return times.astype(f"M8[{self._unit}]").astype(self._dtype)


class List(ArrowType):
    """`arrow/lists.py` has the ways there and back."""

    item: ArrowType

    def __init__(self, format: str) -> None:
        super().__init__(format)
        self.layout, item = re.split(r"(?<!^\+w):", format, maxsplit=1)  # "+l", "+L" or "+w:3"
        self.item = arrow_type(item)
        self.zone, self.may_alter = self.item.zone, self.item.may_alter
        self.type = OBJECT if self.item.type is OBJECT else Type(Kind.LIST, item=self.item.type)

    @property
    def name(self) -> str:
        return f"list of {self.item.name}"


_TYPES: dict[str, Callable[[str], ArrowType]] = {
    "n": Null,
    "b": Boolean,
    "[cCsSiIlLefg]": Number,
    "d:.*": Decimals,
    "tD.": Duration,
    "td.": Date,
    "ts.:.*": Timestamp,
    "tt.": TimeOfDay,
    "[uUzZ]|v[uz]": Text,
    "w:[1-9].*": FixedText,
    "tin": Interval,
    "arrow.uuid": Uuid,
    "arrow.bool8": ByteBoolean,
    f"{JSON}:.*": Json,
    r"\+([lL]|w:\d+):.*": List,
}
_NATIVE = {
    Kind.TEXT: "U",
    Kind.INTEGER: "l",
    Kind.NUMBER: "g",
    Kind.DATE: "tdD",
    Kind.TIME: "tsu:",
    Kind.BOOLEAN: "b",
}


@cache
def arrow_type(format: str) -> ArrowType:
    return next((cls for key, cls in _TYPES.items() if re.fullmatch(key, format)), ArrowType)(
        format
    )


def native_format(type: Type) -> str:
    """The format in which a column that is no list leaves."""
    usual = "Z" if type.is_bytes else _NATIVE[type.kind] + "UTC" * type.is_instant
    return type.origin or usual


def all_missing(type: Type, length: int) -> ArrayData:
    return ArrayData(type, length, np.zeros(length + 1, "i8"), np.ones(length, np.bool_))


def bits(bitmap: Any, start: int, length: int) -> Any:
    whole = np.unpackbits(bitmap[start // 8 : (start + length + 7) // 8], bitorder="little")
    return whole[start % 8 :][:length].view(np.bool_)


def _microseconds(counts: Any, each: int) -> Any:
    low, high = (int(end(initial=0)) * each for end in (counts.min, counts.max))
    if not _CALENDAR[0] <= low <= high < _CALENDAR[1]:
        raise Unfit("has a date outside the years 1 to 9999")
    return counts if each == 1 else counts * each
