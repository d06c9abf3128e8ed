"""Rows, and the encoding of their values.

A row is two 32-bit lengths, a key and a value, with no alignment. Keys and values are typed
values one after another, encoded so that comparing bytes compares values:

    missing   00
    integer   80 + n, then its n bytes from the highest; negatives count down from 7F
    number    the integer that orders as the float does
    time      the integer of its clock, then that of its offset
    text      its bytes, then 01; bytes 00 to 02 are escaped as 02, byte + 2

A descending value has every byte inverted. A text that comes last may be left bare. So may a lone
integer whose order does not matter: it is its eight bytes, or none if it is missing. Such a
text of UTF-8 is FF if it is missing. A time is never in a key: the integer of its instant stands
for it there.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastmr.core._batch cimport BATCH, NUMBER, TIME, Kind, Step, Value, Vector, is_varlen, set_text
from fastmr.core._bits cimport (
    Span, bytes_below, compare_bytes, leading_zeros, load, load32, low_bytes, store, swap_bytes,
    trailing_zeros,
)
from fastmr.core._memory cimport Arena, Buffer, allocate

cdef enum:
    HEADER = 8
    MAX_INTEGER = 9  # encoded bytes
    MAX_FIXED = MAX_INTEGER + 4  # of any value but a text


cdef inline size_t key_length(const uint8_t* row) noexcept nogil:
    return load32(row)


cdef inline size_t value_length(const uint8_t* row) noexcept nogil:
    return load32(row + 4)


cdef inline const uint8_t* value_of(const uint8_t* row) noexcept nogil:
    return row + HEADER + key_length(row)


cdef inline size_t row_size(const uint8_t* row) noexcept nogil:
    return HEADER + key_length(row) + value_length(row)


cdef inline uint8_t* put_header(uint8_t* row, size_t key, size_t value) noexcept nogil:
    store(row, key | value << 32)
    return row + HEADER


cdef inline const uint8_t* show_row(const uint8_t* row, Vector* keys, Vector* values,
                                    size_t place) noexcept nogil:
    """Point two vectors at a row's key and value, and return where the row ends."""
    cdef size_t key = key_length(row), value = value_length(row)
    set_text(keys, place, row + HEADER, key)
    set_text(values, place, row + HEADER + key, value)
    return row + HEADER + key + value


cdef inline size_t show_rows(Span* rows, Vector* keys, Vector* values) noexcept nogil:
    """Take a batch from the front of some rows, and count it."""
    cdef const uint8_t* row = rows.start
    cdef size_t count = 0
    while count < BATCH and row < rows.end:
        row = show_row(row, keys, values, count)
        count += 1
    rows.start = row
    return count


cdef inline int compare_rows(const uint8_t* a, const uint8_t* b) noexcept nogil:
    return compare_bytes(a + HEADER, key_length(a), b + HEADER, key_length(b))


cdef inline int64_t sortable(int64_t bits) noexcept nogil:
    """Turn a float's bits into an integer in the floats' order, or back."""
    return bits ^ <int64_t>(<uint64_t>(bits >> 63) >> 1)


cdef inline uint8_t* put_integer(uint8_t* out, int64_t value) noexcept nogil:
    cdef int64_t sign = value >> 63
    cdef size_t size = (70 - leading_zeros(<uint64_t>(value ^ sign) << 1 | 1)) >> 3
    out[0] = (0x80 + size) ^ sign
    store(out + 1, swap_bytes(<uint64_t>value << (-8 * size & 63)))
    return out + 1 + size


cdef inline int64_t take_integer(const uint8_t** cursor, int64_t inversion) noexcept nogil:
    """`inversion` is -1 for a descending value, else 0."""
    cdef const uint8_t* start = cursor[0]
    cdef int64_t sign = (start[0] >> 7) - 1
    cdef size_t size = (start[0] ^ sign) & 15
    cdef uint64_t magnitude = swap_bytes((load(start + 1) ^ sign) & low_bytes(size))
    cursor[0] = start + 1 + size
    return (magnitude >> (-8 * size & 63)) ^ sign ^ inversion


cdef inline uint8_t* put_text(uint8_t* out, const uint8_t* text, size_t length) noexcept nogil:
    cdef const uint8_t* end = text + length
    cdef size_t plain
    cdef uint64_t special
    while text < end:
        store(out, load(text))
        special = bytes_below(load(text), 3)
        plain = min(<size_t>(trailing_zeros(special) >> 3 if special else 8), <size_t>(end - text))
        text, out = text + plain, out + plain
        if plain < 8 and text < end:
            out[0], out[1] = 2, text[0] + 2
            text, out = text + 1, out + 2
    out[0] = 1
    return out + 1


cdef inline int take_text(const uint8_t** cursor, uint8_t inversion, Arena arena,
                          Value* value) except -1 nogil:
    """The text stays where it is unless it must be unescaped or inverted into `arena`."""
    cdef const uint8_t* start = cursor[0]
    cdef const uint8_t* end = start
    cdef uint8_t* out
    if not inversion:
        while not bytes_below(load(end), 3):
            end += 8
        end += trailing_zeros(bytes_below(load(end), 3)) >> 3
    if not inversion and end[0] == 1:
        value.cell.text, value.length = start, end - start
    else:
        while end[0] ^ inversion != 1:
            end += 1
        value.cell.text = out = allocate(arena, end - start)
        while start < end:
            out[0] = start[0] ^ inversion
            if out[0] == 2:
                start += 1
                out[0] = (start[0] ^ inversion) - 2
            start, out = start + 1, out + 1
        value.length = out - value.cell.text
    cursor[0] = end + 1
    return 0


cdef inline uint8_t* put_value(uint8_t* out, Kind kind, Value value) noexcept nogil:
    if value.missing:
        out[0] = 0
        return out + 1
    if is_varlen(kind):
        return put_text(out, value.cell.text, value.length)
    if kind == TIME:
        return put_integer(put_integer(out, value.cell.integer), value.length)
    return put_integer(out, sortable(value.cell.integer) if kind == NUMBER else value.cell.integer)


cdef inline int take_value(const uint8_t** cursor, Kind kind, bint descending, Arena arena,
                           Value* value) except -1 nogil:
    value.missing = cursor[0][0] == <uint8_t>-descending
    if value.missing:
        cursor[0] += 1
    elif is_varlen(kind):
        take_text(cursor, -descending, arena, value)
    else:
        value.cell.integer = take_integer(cursor, -descending)
        if kind == NUMBER:
            value.cell.integer = sortable(value.cell.integer)
        value.length = take_integer(cursor, 0) if kind == TIME else 0
    return 0


cdef class CodecStep(Step):
    cdef Buffer descending  # a byte for each value
    cdef bint ends_bare


@cython.final
cdef class Encode(CodecStep):
    cdef bint is_key
    cdef Buffer encoded

    cdef size_t bound(self, size_t row) noexcept nogil
    cdef uint8_t* put(self, size_t row, uint8_t* out) noexcept nogil
    cdef uint8_t* put_one(self, size_t column, size_t row, uint8_t* out) noexcept nogil
