"""Python values as bytes that sort in the values' natural order, and back.

Each starts with a tag. A number is the floats that sum to it, from the largest down to a zero,
so integers of any size and floats share one order; then a byte says which it was. A time is its
instant, and then its offset. What has no tag of its own is pickled.
"""

cimport cython
from cpython.bytes cimport PyBytes_AsStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport fabs, floor, isinf, isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr.core._batch cimport (
    BOOLEAN, DATE, INTEGER, LIST, NUMBER, OBJECT, TEXT, TIME, Batch, Cell, Column, Kind, Step,
    Value, clear_missing, set_missing, set_span, set_value, span_at, value_at,
)
from fastmr.core._bits cimport Span, copy_padded, has_byte_below, int128
from fastmr.core._calendar cimport (
    UTC_OFFSET, DateTime, instant_key, offset_seconds, pack, pack_date, shifted, unpack,
)
from fastmr.core._memory cimport Arena, Buffer, allocate, reserve
from fastmr.core._row_encoding cimport (
    MAX_INTEGER, put_integer, put_text, put_value, sortable, take_integer, take_text, take_value,
)

import pickle
from datetime import date, datetime, timedelta, timezone

import numpy


cdef extern from "Python.h":
    int Py_EnterRecursiveCall(const char*) except *
    void Py_LeaveRecursiveCall()


cdef enum:
    STRIDE = 32  # bytes that `has_byte_below` takes

cdef int64_t EXACT = 1LL << 53  # floats hold every integer up to this
cdef dict zones = {}  # by offset
cdef Buffer padded = Buffer()  # Python's own bytes have no padding; the GIL guards this


cdef int put_object(Buffer out, object item, bint is_key) except -1:
    """Append a value, and return its ValueClass. Keys that are equal get the same bytes."""
    cdef const char* text
    cdef Py_ssize_t length = 0
    if type(item) is str or (is_key and isinstance(item, str)):
        text = PyUnicode_AsUTF8AndSize(item, &length)
        put_bytes(out, STR_TAG, text, length)
        return STR
    if type(item) is int or type(item) is bool:
        return put_int(out, item, is_key)
    if type(item) is float:
        return put_float(out, item, is_key)
    if type(item) is tuple or (is_key and isinstance(item, tuple)):
        return put_items(out, tuple(item), is_key, NULL)
    if item is None:
        put_byte(out, NONE_TAG)
        return NONE
    return put_rare_object(out, item, is_key)


cdef int put_native(Buffer out, Kind kind, Value value, bint is_key) except -1 nogil:
    """The same, for the Python value that a column's is. An OBJECT is given as its pickle."""
    if kind == TEXT or kind == OBJECT:
        put_byte(out, STR_TAG if kind == TEXT else PICKLE_TAG)
        out.size = put_text(reserve(out, 2 * value.length + 1), value.cell.text,
                            value.length) - out.data
        return STR if kind == TEXT else PICKLED
    if kind == NUMBER:
        return put_float(out, value.cell.number, is_key)
    if kind == INTEGER or kind == BOOLEAN:
        return put_int64(out, value.cell.integer, kind == BOOLEAN, is_key)
    if kind == DATE:
        value.length = 0
    return put_time(out, value, kind == TIME)


cdef int put_rare_object(Buffer out, object item, bint is_key) except -1:
    if type(item) is bytes:
        put_bytes(out, BYTES_TAG, <bytes>item, len(item))
        return BYTES
    is_date = isinstance(item, date) if is_key else type(item) in (date, datetime)
    zone = getattr(item, "tzinfo", None)
    # A value must come back with its own zone, and only a bare offset can be rebuilt.
    if is_date and (is_key or zone is None or type(zone) is timezone):
        return put_time(out, value_from(item, TIME), isinstance(item, datetime))
    if isinstance(item, (numpy.integer, numpy.bool_, numpy.float64, numpy.float32)):
        return put_object(out, item.item(), is_key)
    if is_key and isinstance(item, (int, float)):
        return put_object(out, int(item) if isinstance(item, int) else float(item), is_key)
    return put_pickle(out, item, is_key)


cdef int put_time(Buffer out, Value time, bint has_clock) except -1 nogil:
    put_byte(out, TIME_TAG if has_clock else DATE_TAG)
    put_number(out, instant_key(time.cell.integer, time.length))
    put_number(out, time.length)
    return PY_DATETIME if has_clock else PY_DATE


cdef inline Value take_time(const uint8_t** cursor) noexcept nogil:
    cdef Value time
    cdef int64_t clock = take_integer(cursor, 0) >> 1
    time.length, time.missing = take_integer(cursor, 0), False
    time.cell.integer = shifted(clock, offset_seconds(time.length))
    return time


cdef int put_pickle(Buffer out, object item, bint is_key) except -1:
    if is_key:
        raise TypeError("a key, or a value that is ranked or counted once, is a str, bytes, int, "
                        f"float, date or datetime, or a tuple of those, and not {item!r:.60}")
    cdef bytes pickled = pickled_value(item)
    put_bytes(out, PICKLE_TAG, pickled, len(pickled))
    return PICKLED


cdef bytes pickled_value(object item):
    """cloudpickle reaches the classes of a script or a notebook, but is several times slower."""
    try:
        pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        if b"__main__" not in pickled:
            return pickled
    except (pickle.PicklingError, AttributeError, TypeError):
        pass
    import cloudpickle

    return cloudpickle.dumps(item)


cdef int put_items(Buffer out, tuple items, bint is_key, unsigned* classes) except -1:
    """Append a tuple, setting in `classes`, if given, the bit of each item's ValueClass."""
    cdef size_t i = 0
    cdef int value_class, whole = TUPLE
    put_byte(out, TUPLE_TAG)
    Py_EnterRecursiveCall(" in a nested tuple")
    try:
        for item in items:
            value_class = put_object(out, item, is_key)
            whole = max(whole, value_class)
            if classes:
                classes[i] |= 1U << value_class
            i += 1
    finally:
        Py_LeaveRecursiveCall()
    put_byte(out, END)
    return whole


cdef inline int put_number(Buffer out, int64_t value) except -1 nogil:
    out.size = put_integer(reserve(out, MAX_INTEGER), value) - out.data
    return 0


cdef inline int put_term(Buffer out, double term) except -1 nogil:
    cdef Cell cell
    cell.number = term
    return put_number(out, sortable(cell.integer))


cdef inline int put_only_term(Buffer out, double term, ValueClass kind) except -1 nogil:
    """Append a number that is one float. The zero that ends it keeps the sign of -0.0."""
    cdef uint8_t* end = reserve(out, MAX_INTEGER + 3)
    cdef Cell cell
    cell.number, end[0] = term, NUMBER_TAG
    end = put_integer(end + 1, sortable(cell.integer))
    if term != 0:
        end = put_integer(end, 0)
    end[0] = kind
    out.size = end + 1 - out.data
    return 0


cdef int put_bytes(Buffer out, Tag tag, const char* text, size_t length) except -1:
    cdef uint8_t* copy = reserve(out, length + 2) + 1
    memcpy(copy, text, length)
    if not needs_escapes(copy, length):
        copy[-1], copy[length] = tag, 1
        out.size += length + 2
        return 0
    padded.size = 0
    padded.append(text, length)
    put_byte(out, tag)
    out.size = put_text(reserve(out, 2 * length + 1), padded.data, length) - out.data
    return 0


cdef inline bint needs_escapes(const uint8_t* text, size_t length) noexcept:
    while length > STRIDE and not has_byte_below(text, STRIDE, 3):
        text, length = text + STRIDE, length - STRIDE
    return has_byte_below(text, min(length, <size_t>STRIDE), 3)


cdef int put_int(Buffer out, object number, bint is_key) except -1:
    cdef int overflows = 0
    cdef long long value = PyLong_AsLongLongAndOverflow(number, &overflows)
    if overflows:
        return put_huge_int(out, number, is_key)
    return put_int64(out, value, type(number) is bool, is_key)


cdef inline int put_int64(Buffer out, int64_t number, bint is_bool, bint is_key) except -1 nogil:
    if -EXACT <= number <= EXACT:
        put_only_term(out, number, BOOL if is_bool and not is_key else INT)
        return BOOL if is_bool else INT
    cdef double rest = <double>(<int128>number - <int128><double>number)
    put_byte(out, NUMBER_TAG)
    put_term(out, number)
    if rest:
        put_term(out, rest)
    put_term(out, 0)
    put_byte(out, INT)
    return WIDE_INT


cdef int put_huge_int(Buffer out, object number, bint is_key) except -1:
    if number.bit_length() > 1023:
        return put_pickle(out, number, is_key)
    put_byte(out, NUMBER_TAG)
    while number:
        put_term(out, float(number))
        number -= int(float(number))
    put_term(out, 0)
    put_byte(out, INT)
    return HUGE_INT


cdef int put_float(Buffer out, double number, bint is_key) except -1 nogil:
    if isnan(number) and is_key:
        put_byte(out, NONE_TAG)
        return NONE
    cdef bint is_whole_key = is_key and floor(number) == number and not isinf(number)
    put_only_term(out, number + 0.0 if is_key else number, INT if is_whole_key else FLOAT)
    return FLOAT


cdef inline double take_term(const uint8_t** cursor) noexcept nogil:
    cdef Cell cell
    cell.integer = sortable(take_integer(cursor, 0))
    return cell.number


cdef object take_object(const uint8_t** cursor, Arena arena):
    cdef uint8_t tag = cursor[0][0]
    cdef Value value
    cursor[0] += 1
    if tag == NUMBER_TAG:
        return take_python_number(cursor)
    if tag == TUPLE_TAG:
        items = []
        while cursor[0][0] != END:
            items.append(take_object(cursor, arena))
        cursor[0] += 1
        return tuple(items)
    if tag == DATE_TAG or tag == TIME_TAG:
        return python_time(take_time(cursor), tag == TIME_TAG)
    if tag == NONE_TAG:
        return None
    take_text(cursor, 0, arena, &value)
    if tag == STR_TAG:
        return value.cell.text[:value.length].decode()
    content = value.cell.text[:value.length]
    return pickle.loads(content) if tag == PICKLE_TAG else content


cdef object take_python_number(const uint8_t** cursor):
    cdef double first = take_term(cursor), term = take_term(cursor) if first != 0 else 0
    if term != 0:
        total = int(<object>first)
        while term != 0:
            total += int(<object>term)
            term = take_term(cursor)
        cursor[0] += 1
        return total
    cursor[0] += 1
    if cursor[0][-1] == FLOAT:
        return first
    if cursor[0][-1] == BOOL:
        return first != 0
    return <int64_t>first if fabs(first) <= EXACT else int(<object>first)


cdef object python_time(Value time, bint has_clock):
    cdef DateTime m = unpack(time.cell.integer)
    if not has_clock:
        return date(m.year, m.month, m.day)
    zone = fixed_zone(time.length) if time.length else None
    return datetime(m.year, m.month, m.day, m.hour, m.minute, m.second, m.microsecond, zone)


cdef object fixed_zone(uint32_t offset):
    if (zone := zones.get(offset)) is None:
        zone = zones[offset] = timezone(timedelta(seconds=offset_seconds(offset)))
    return zone


cdef Value value_from(object item, Kind kind) except *:
    """A Python value of a known kind. Text must be bytes, which the result points into."""
    cdef Value value
    cdef Py_ssize_t length = 0
    value.cell.integer, value.missing = 0, item is None or item != item
    if value.missing:
        pass
    elif kind == TEXT:
        PyBytes_AsStringAndSize(item, <char**>&value.cell.text, &length)
    elif kind == NUMBER:
        value.cell.number = item
    elif isinstance(item, datetime):
        value.cell.integer = pack(DateTime(item.year, item.month, item.day, item.hour, item.minute,
                                           item.second, item.microsecond))
        if (offset := item.utcoffset()) is not None:
            length = UTC_OFFSET + int(offset.total_seconds())
    elif isinstance(item, date):
        value.cell.integer = pack_date(item.year, item.month, item.day)
    else:
        value.cell.integer = item
    value.length = length
    return value


cdef object object_from(Value value, Kind kind, size_t depth, bint is_bytes, Arena arena):
    """The Python value for one of any kind, which may lie in lists that are `depth` deep."""
    cdef const uint8_t* next = value.cell.text
    cdef Value element
    if value.missing:
        return None
    if depth:
        elements = []
        while next < value.cell.text + value.length:
            take_value(&next, LIST if depth > 1 else kind, False, arena, &element)
            elements.append(object_from(element, kind, depth - 1, is_bytes, arena))
        return elements
    if kind == TEXT:
        return next[:value.length] if is_bytes else next[:value.length].decode()
    if kind == INTEGER:
        return value.cell.integer
    if kind == NUMBER:
        return value.cell.number
    if kind == OBJECT:
        return take_object(&next, arena)
    if kind == BOOLEAN:
        return value.cell.integer != 0
    return python_time(value, kind == TIME)


@cython.final
cdef class Unpack(Step):
    """Python values, lists of them, or one item of each tuple, as a typed column."""

    cdef Py_ssize_t position
    cdef Arena texts

    def __init__(self, Column objects, type, position):
        Step.__init__(self, [objects], [type])
        self.position, self.texts = -1 if position is None else position, Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const uint8_t* cursor
        cdef Value value
        cdef size_t row
        cdef Py_ssize_t _
        self.texts.reset()
        clear_missing(self.outs[0])
        for row in range(batch.count):
            if self.args[0].missing[row]:
                set_missing(self.outs[0], row)
                continue
            if self.outs[0].kind == LIST:
                self.unpack_list(row)
                continue
            cursor = self.args[0].cells[row].text + (self.position >= 0)
            for _ in range(self.position):
                take_native(&cursor, OBJECT, self.texts, &value)
            take_native(&cursor, self.outs[0].kind, self.texts, &value)
            set_value(self.outs[0], row, value)
        return 0

    cdef int unpack_list(self, size_t row) except -1 nogil:
        cdef Span items = span_at(self.args[0], row)
        cdef uint8_t* start = allocate(self.texts, 2 * (items.end - items.start))
        cdef uint8_t* out = start
        cdef const uint8_t* cursor
        cdef Value item
        while items.start < items.end:
            take_text(&items.start, 0, self.texts, &item)
            cursor = item.cell.text
            take_native(&cursor, self.outs[0].item, self.texts, &item)
            out = put_value(out, self.outs[0].item, item)
        set_span(self.outs[0], row, Span(start, out))
        return 0


cdef int take_native(const uint8_t** cursor, Kind kind, Arena arena, Value* value) except -1 nogil:
    cdef const uint8_t* start = cursor[0]
    cdef uint8_t tag = start[0]
    cursor[0] += 1
    value.missing, value.length = tag == NONE_TAG, 0
    if tag == NUMBER_TAG:
        take_native_number(cursor, kind, value)
    elif tag == DATE_TAG or tag == TIME_TAG:
        value[0] = take_time(cursor)
    elif tag == TUPLE_TAG:
        while cursor[0][0] != END:
            take_native(cursor, OBJECT, arena, value)
        cursor[0] += 1
        value.missing = False
    elif tag != NONE_TAG:
        take_text(cursor, 0, arena, value)
    if kind == OBJECT:
        value.cell.text, value.length = start, cursor[0] - start
    return 0


cdef void take_native_number(const uint8_t** cursor, Kind kind, Value* value) noexcept nogil:
    cdef double first = take_term(cursor), term = first
    cdef bint fits = -2.0**63 <= first <= 2.0**63
    cdef int128 total = 0
    while term != 0:
        total += <int128>term if fits else 0
        term = take_term(cursor)
    cursor[0] += 1
    if kind == NUMBER:
        value.cell.number, value.missing = first, isnan(first)
    elif kind != OBJECT:
        value.cell.integer, value.missing = total, cursor[0][-1] == FLOAT or not fits


@cython.final
cdef class InUtc(Step):
    """Python values with their times moved to UTC, so that equal ones have the same bytes.

    The second output is each value as it was, or missing if it holds no time with an offset.
    """

    cdef Arena texts

    def __init__(self, Column objects, type):
        Step.__init__(self, [objects], [type, type])
        self.texts = Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef Value value
        cdef size_t row
        self.texts.reset()
        clear_missing(self.outs[0])
        clear_missing(self.outs[1])
        for row in range(batch.count):
            value = value_at(self.args[0], row)
            set_value(self.outs[1], row, value)
            if value.missing or not self.move_times(&value):
                set_missing(self.outs[1], row)
            set_value(self.outs[0], row, value)
        return 0

    cdef int move_times(self, Value* value) except -1 nogil:
        """Return whether any time has an offset."""
        cdef const uint8_t* next = value.cell.text
        cdef const uint8_t* end = next + value.length
        cdef const uint8_t* start
        cdef bint has_moved = False
        cdef Value item
        if next[0] != TIME_TAG and next[0] != TUPLE_TAG:
            return False
        cdef uint8_t* copy = allocate(self.texts, 2 * value.length)
        cdef uint8_t* out = copy
        while next < end:
            start, item.length = next, 0
            if next[0] == TUPLE_TAG or next[0] == END:
                next += 1
            else:
                take_native(&next, TIME, self.texts, &item)
            if start[0] == TIME_TAG and item.length:
                out[0], has_moved = TIME_TAG, True
                out = put_integer(out + 1, instant_key(item.cell.integer, item.length))
                out = put_integer(out, UTC_OFFSET)
            else:
                out = copy_padded(out, start, next - start)
        value.cell.text, value.length = copy, out - copy
        return has_moved
