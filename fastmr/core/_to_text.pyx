"""Values as text, and as JSON. Each function returns the end of what it wrote."""

from libc.math cimport copysign, fabs, isfinite, isinf, isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport abs
from libc.string cimport memcpy, memmove

from fastmr.core._batch cimport (
    BATCH, BOOLEAN, DATE, INTEGER, LIST, NUMBER, TIME, Cell, Kind, Value, Vector, is_varlen,
    set_text, value_at,
)
from fastmr.core._bits cimport (
    Span, copy_padded, has_any_of, leading_zeros, low_bytes, mask_if, repeat, store, vectorized,
)
from fastmr.core._calendar cimport UTC_OFFSET, DateTime, offset_seconds, unpack
from fastmr.core._memory cimport Arena
from fastmr.core._row_encoding cimport take_value
from fastmr.core._shortest cimport ShortDecimal, shortest_decimal
from fastmr.core._simd cimport list_flagged

cdef enum:
    EIGHT_DIGITS = 100_000_000
    FLOAT_DIGITS = 17  # that tell any two floats apart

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
    return out + (fraction != 0) + before_zeros(fraction)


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


cdef uint8_t* write_number(uint8_t* out, Cell cell) noexcept nogil:
    """As `repr`, without a trailing `.0`."""
    out[0] = c'-'
    out += cell.integer < 0 and not isnan(cell.number)
    cell.number = fabs(cell.number)
    if not cell.number:
        out[0] = c'0'
        return out + 1
    if not isfinite(cell.number):
        memcpy(out, <const char*>"nan" if isnan(cell.number) else <const char*>"inf", 3)
        return out + 3
    return write_decimal(out, shortest_decimal(cell.integer))


cdef inline uint8_t* write_decimal(uint8_t* out, ShortDecimal decimal) noexcept nogil:
    cdef int count = count_digits(decimal.digits), point = count + decimal.exponent
    cdef uint64_t head, digits = decimal.digits * POWERS_OF_TEN[FLOAT_DIGITS - count]
    if -4 < point <= 0:
        memcpy(out, b"0.000", 5)
        return out + 2 - point + spell_digits(digits, out + 2 - point, &head)
    count = spell_digits(digits, out + 1, &head)
    if 0 < point < FLOAT_DIGITS:
        return place_point(out, head, count, point)
    return write_exponent(place_point(out, head, count, 1), point - 1)


cdef inline int spell_digits(uint64_t digits, uint8_t* out, uint64_t* head) noexcept nogil:
    """Write all FLOAT_DIGITS, the first eight to `head` too. Count those before the last zeros."""
    cdef uint64_t high = digit_bytes(digits // EIGHT_DIGITS % EIGHT_DIGITS)
    cdef uint64_t low = digit_bytes(digits % EIGHT_DIGITS)
    head[0] = digits // EIGHT_DIGITS // EIGHT_DIGITS | high << 8 | repeat(c'0')
    out[0] = <uint8_t>head[0]
    store(out + 1, high | repeat(c'0'))
    store(out + 9, low | repeat(c'0'))
    return 9 + before_zeros(low) if low else 1 + before_zeros(high)


cdef inline size_t before_zeros(uint64_t digits) noexcept nogil:
    """How many of some `digit_bytes` come before the zeros at their end."""
    return 8 - (leading_zeros(digits | 1) >> 3) - (digits == 0)


cdef inline uint8_t* place_point(uint8_t* out, uint64_t head, int count, int point) noexcept nogil:
    """Move the first digits back by one. Loading them just after they were stored would stall."""
    if point <= 8:
        store(out, head & low_bytes(point) | head << 8 & ~low_bytes(point))
    else:
        memmove(out, out + 1, point)
    out[point] = c'.'
    return out + (count + 1 if count > point else point)


cdef inline uint8_t* write_exponent(uint8_t* out, int exponent) noexcept nogil:
    out[0], out[1] = c'e', c'-' if exponent < 0 else c'+'
    return write_digits(out + 2, abs(exponent), 2 + (abs(exponent) > 99))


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
    out[0] = c'"'
    if has_any_of(text, length, 0x20, b'"\\""'):
        out = write_escaped(out + 1, text, length)
    else:
        out = copy_padded(out + 1, text, length)
    out[0] = c'"'
    return out + 1


cdef uint8_t* write_escaped(uint8_t* out, const uint8_t* text, size_t length) noexcept nogil:
    cdef const char* hex_digits = "0123456789abcdef"
    cdef size_t i
    for i in range(length):
        if text[i] < 0x20:
            memcpy(out, b"\\u00", 4)
            out[4], out[5] = c'0' + (text[i] >> 4), hex_digits[text[i] & 15]
            out += MAX_ESCAPE
        else:
            out[0] = c'\\'
            out += text[i] == c'"' or text[i] == c'\\'
            out[0] = text[i]
            out += 1
    return out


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
