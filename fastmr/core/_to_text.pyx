"""Values as text, and as JSON. Each function returns the end of what it wrote."""

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport copysign, fabs, isinf, isnan, signbit
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy, strlen

from fastmr.core._batch cimport (
    BATCH, BOOLEAN, DATE, INTEGER, LIST, NUMBER, TIME, Cell, Kind, Value, Vector, is_varlen,
    set_text, value_at,
)
from fastmr.core._bits cimport Span, leading_zeros, mask_if, repeat, store, uint128, vectorized
from fastmr.core._calendar cimport UTC_OFFSET, DateTime, offset_seconds, unpack
from fastmr.core._memory cimport Arena
from fastmr.core._row_encoding cimport take_value
from fastmr.core._simd cimport list_flagged

cdef enum:
    EIGHT_DIGITS = 100_000_000
    SURE_DIGITS = 15  # a decimal of so many comes back from its float

cdef uint64_t POWERS_OF_TEN[20]
POWERS_OF_TEN[:] = [int("1" + "0" * zeros) for zeros in range(20)]

cdef uint8_t PAIRS[200]
PAIRS[:] = b"".join([b"%02d" % pair for pair in range(100)])


cdef uint8_t* write_scalar(uint8_t* out, Kind kind, Value value) except NULL nogil:
    cdef Cell cell = value.cell
    if kind == INTEGER:
        return write_integer(out, cell.integer)
    if kind == NUMBER:
        return write_number(out, cell)
    if kind == BOOLEAN:
        memcpy(out, <const char*>"true" if cell.integer else <const char*>"false", 5)
        return out + 5 - cell.integer
    out = write_time(out, unpack(cell.integer), kind == TIME)
    return write_offset(out, value.length) if kind == TIME else out


cdef int write_scalars(uint8_t* out, const Vector* values, size_t count,
                       Vector* texts) except -1 nogil:
    """Point `texts` at a column's values, which take up to MAX_SCALAR bytes each of `out`."""
    cdef uint8_t* end
    cdef size_t row
    if values.kind == NUMBER:
        return write_numbers(out, values.cells, count, texts)
    for row in range(count):
        if values.kind == INTEGER:
            end = write_integer(out, values.cells[row].integer)
        else:
            end = write_scalar(out, values.kind, value_at(values, row))
        set_text(texts, row, out, end - out)
        out = end
    return 0


cdef int write_numbers(uint8_t* out, const Cell* numbers, size_t count,
                       Vector* texts) except -1 nogil:
    """Short decimals and the others have a loop each, since their mix is hard to predict."""
    cdef uint64_t scaled[BATCH]
    cdef uint8_t is_short[BATCH]
    cdef uint32_t rows[BATCH + 16]
    cdef uint8_t* end
    cdef size_t i
    find_short_decimals(numbers, count, scaled, is_short)
    for i in range(list_flagged(is_short, count, rows)):
        out[0] = c'-'
        end = write_scaled(out + (numbers[rows[i]].integer < 0), scaled[rows[i]])
        set_text(texts, rows[i], out, end - out)
        out = end
    for i in range(count):
        is_short[i] ^= 1
    for i in range(list_flagged(is_short, count, rows)):
        end = write_number(out, numbers[rows[i]])
        set_text(texts, rows[i], out, end - out)
        out = end
    return 0


cdef vectorized find_short_decimals(const Cell* numbers, size_t count, uint64_t* scaled,
                                    uint8_t* is_short) noexcept nogil:
    """Those with up to 7 digits before the point and 8 after it, and their magnitudes times 1e8."""
    cdef double magnitude
    cdef Cell shifted  # adding 2**52 rounds to a whole number, and leaves it in the low bits
    cdef size_t row
    for row in range(count):
        magnitude = fabs(numbers[row].number)
        shifted.number = magnitude * 1e8 + 2.0**52
        scaled[row] = shifted.integer & (1LL << 52) - 1 | ~mask_if(
            ((shifted.number - 2.0**52) / 1e8 == magnitude) & (magnitude < 1e7)
            & ((magnitude >= 1e-4) | (magnitude == 0)))
    for row in range(count):
        is_short[row] = <int64_t>scaled[row] >= 0


cdef inline uint8_t* write_scaled(uint8_t* out, uint64_t scaled) noexcept nogil:
    cdef uint64_t fraction = digit_bytes(scaled % EIGHT_DIGITS)
    out = write_unsigned(out, scaled // EIGHT_DIGITS)
    out[0] = c'.'
    store(out + 1, fraction | repeat(c'0'))
    return out + (9 - (leading_zeros(fraction | 1) >> 3) & mask_if(fraction != 0))


cdef inline size_t count_digits(uint64_t value) noexcept nogil:
    cdef size_t guess = (64 - leading_zeros(value | 1)) * 1233 >> 12  # bits times log10(2)
    return guess + (value | 1 >= POWERS_OF_TEN[guess])


cdef inline uint8_t* write_digits(uint8_t* out, uint64_t value, size_t count) noexcept nogil:
    cdef size_t left = count
    while left >= 2:
        left -= 2
        memcpy(out + left, PAIRS + 2 * (value % 100), 2)
        value //= 100
    if left:
        out[0] = c'0' + value
    return out + count


cdef inline uint64_t digit_bytes(uint64_t value) noexcept nogil:
    """Eight digits as the bytes 0 to 9, first digit first. Each round halves every lane."""
    cdef uint64_t high = value // 10_000
    value = high | (value - 10_000 * high) << 32
    high = value * 10_486 >> 20 & 0x0000007F0000007FULL
    value = high | (value - 100 * high) << 16
    high = value * 103 >> 10 & 0x000F000F000F000FULL
    return high | (value - 10 * high) << 8


cdef inline uint8_t* write_unsigned(uint8_t* out, uint64_t value) noexcept nogil:
    """The length is counted apart from the digits, so the next value need not wait for them."""
    cdef size_t count
    if value >= EIGHT_DIGITS:
        return write_long(out, value)
    count = count_digits(value)
    store(out, digit_bytes(value) >> (-8 * count & 63) | repeat(c'0'))
    return out + count


cdef uint8_t* write_long(uint8_t* out, uint64_t value) noexcept nogil:
    out = write_unsigned(out, value // EIGHT_DIGITS)
    store(out, digit_bytes(value % EIGHT_DIGITS) | repeat(c'0'))
    return out + 8


cdef inline uint8_t* write_integer(uint8_t* out, int64_t value) noexcept nogil:
    out[0] = c'-'
    return write_unsigned(out + (value < 0), -<uint64_t>value if value < 0 else <uint64_t>value)


cdef inline uint8_t* write_fraction(uint8_t* out, uint64_t value, size_t places) noexcept nogil:
    """The digits after a point, without the zeros that end up to 16 of them."""
    if places > 16:
        return write_digits(out, value, places)
    value *= POWERS_OF_TEN[16 - places]
    cdef uint64_t digits = digit_bytes(value // EIGHT_DIGITS)
    if value % EIGHT_DIGITS:
        store(out, digits | repeat(c'0'))
        out, digits = out + 8, digit_bytes(value % EIGHT_DIGITS)
    store(out, digits | repeat(c'0'))
    return out + 8 - (leading_zeros(digits) >> 3)


cdef uint8_t* write_number(uint8_t* out, Cell cell) except NULL nogil:
    """As `repr`, without a trailing `.0`."""
    cdef double magnitude = fabs(cell.number)
    if magnitude and not 1e-3 <= magnitude < 1e15:
        return write_any_number(out, cell.number)
    cdef int64_t whole = <int64_t>magnitude
    out[0] = c'-'
    out = write_unsigned(out + (signbit(cell.number) != 0), whole)
    if whole == magnitude:
        return out
    cdef size_t places = max(SURE_DIGITS - count_digits(whole), 1)
    cdef uint64_t digits = shortest_digits(cell.integer, &places)
    out[0] = c'.'
    return write_fraction(out + 1, digits - whole * POWERS_OF_TEN[places], places)


cdef inline uint64_t shortest_digits(int64_t bits, size_t* places) noexcept nogil:
    """Find the fewest places after the point, from those given, that read back as this float.

    The float is `whole / 2**shift`. A decimal reads back as it if it lies within half of
    `1 / 2**shift`. From 1e-3 up, 19 places always do, and the products fit in 128 bits.
    """
    cdef uint64_t whole = bits & ((1LL << 52) - 1) | 1LL << 52, digits, power
    cdef int shift = 1075 - (bits >> 52 & 0x7FF)  # at most 62
    cdef uint64_t error, rounds_up, unit = 1ULL << shift
    cdef uint128 scaled
    while True:
        power = POWERS_OF_TEN[places[0]]
        scaled = <uint128>whole * power
        digits, error = <uint64_t>(scaled >> (shift & 63)), <uint64_t>scaled & (unit - 1)
        rounds_up = 2 * error + (digits & 1) > unit
        if 2 * min(error, unit - error) < power:
            return digits + rounds_up
        places[0] += 1


cdef uint8_t* write_any_number(uint8_t* out, double value) except NULL with gil:
    cdef char* text = PyOS_double_to_string(value, c'r', 0, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(out, text, length)
    PyMem_Free(text)
    return out + length


cdef uint8_t* write_time(uint8_t* out, DateTime m, bint has_clock) noexcept nogil:
    """As `str` prints a date or a datetime."""
    memcpy(out, b"0000-00-00 00:00:00.", 20)
    write_digits(out, m.year, 4)
    write_digits(out + 5, m.month, 2)
    write_digits(out + 8, m.day, 2)
    if not has_clock:
        return out + 10
    write_digits(out + 11, m.hour, 2)
    write_digits(out + 14, m.minute, 2)
    write_digits(out + 17, m.second, 2)
    return write_digits(out + 20, m.microsecond, 6) if m.microsecond else out + 19


cdef uint8_t* write_offset(uint8_t* out, uint32_t offset) noexcept nogil:
    cdef int64_t seconds = max(offset_seconds(offset), -offset_seconds(offset))
    if not offset:
        return out
    memcpy(out, b"+00:00:00", 9)
    out[0] = c'-' if offset < UTC_OFFSET else c'+'
    write_digits(out + 1, seconds // 3600, 2)
    write_digits(out + 4, seconds // 60 % 60, 2)
    return write_digits(out + 7, seconds % 60, 2) if seconds % 60 else out + 6


cdef uint8_t* write_json(uint8_t* out, Kind kind, Value value) except NULL nogil:
    if value.missing or kind == NUMBER and isnan(value.cell.number):  # JSON has no NaN
        memcpy(out, b"null", 4)
        return out + 4
    if is_varlen(kind):
        return write_json_text(out, value.cell.text, value.length)
    if kind == NUMBER and isinf(value.cell.number):
        return out + snprintf(<char*>out, MAX_SCALAR, "%.0fe999", copysign(1, value.cell.number))
    if kind != DATE and kind != TIME:
        return write_scalar(out, kind, value)
    out[0] = c'"'
    out = write_scalar(out + 1, kind, value)
    out[0] = c'"'
    return out + 1


cdef uint8_t* write_json_text(uint8_t* out, const uint8_t* text, size_t length) noexcept nogil:
    cdef size_t i
    out[0] = c'"'
    out += 1
    for i in range(length):
        if text[i] < 0x20:
            out += snprintf(<char*>out, MAX_ESCAPE + 1, "\\u%04x", text[i])
        else:
            out[0] = c'\\'
            out += text[i] == c'"' or text[i] == c'\\'
            out[0] = text[i]
            out += 1
    out[0] = c'"'
    return out + 1


cdef uint8_t* write_list(uint8_t* out, Span items, Kind leaf, size_t depth,
                         Arena arena) except NULL nogil:
    """A JSON array. Its items are lists too, until `depth` is 1."""
    cdef uint8_t* start = out
    cdef Value item
    while items.start < items.end:
        take_value(&items.start, LIST if depth > 1 else leaf, False, arena, &item)
        out[0] = c','
        if depth > 1 and not item.missing:
            out = write_list(out + 1, Span(item.cell.text, item.cell.text + item.length), leaf,
                             depth - 1, arena)
        else:
            out = write_json(out + 1, leaf, item)
    out += out == start
    start[0], out[0] = c'[', c']'
    return out + 1
