"""Text to integers and floats.

A converter runs a vectorised loop for the usual spelling over the whole batch, then its
complete parser over the rows that are left.
"""

cimport cython
from libc.math cimport isinf
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcmp, memset

from fastmr.core._batch cimport (
    BATCH, NUMBER, Batch, Cell, Column, Step, Vector, clear_missing, is_active, set_missing,
    span_at,
)
from fastmr.core._bits cimport (
    Span, ascii_lower, is_digit, load, mask_if, repeat, trailing_zeros, trimmed, vectorized,
)
from fastmr.core._blanks cimport stripped, wide_blank_at
from fastmr.core._memory cimport Buffer, ObjectArray, scratch
from fastmr.core._simd cimport list_flagged
from fastmr.functions._string cimport is_ascii

cdef enum:
    NO_UNIT = 0  # no byte is that in lower case
    EXACT_DIGITS = 15  # any integer of so many is a float
    MOST_DIGITS = 19  # of one of 64 bits; Python refuses some thousands, even if they are zeros

cdef double POWERS_OF_TEN[23]
POWERS_OF_TEN[:] = [float(10**exponent) for exponent in range(23)]  # all exact


cdef class Converter(Step):
    """A text that does not convert is a bad record or, if `problem` is None, a missing value."""

    def __init__(self, Column text, type, problem):
        Step.__init__(self, [text], [type])
        self.problem, self.narrowed = problem, Buffer()

    def accepts(self, text):
        """Whether `text` is a value of this type."""
        cdef Buffer padded = Buffer().assign(text)
        cdef Cell cell
        return self.parse_any(Span(padded.data, padded.data + padded.size), &cell) == 1

    cdef int run(self, Batch batch) except -1 nogil:
        cdef uint8_t is_unusual[BATCH]
        cdef uint32_t unusual[BATCH + 16]
        cdef size_t i
        clear_missing(self.outs[0])
        self.convert_usual(batch.count, is_unusual)
        for i in range(list_flagged(is_unusual, batch.count, unusual)):
            if is_active(batch, unusual[i]) and not self.args[0].missing[unusual[i]]:
                self.convert(batch, unusual[i])
            else:
                set_missing(self.outs[0], unusual[i])
        return 0

    cdef int convert(self, Batch batch, size_t row) except -1 nogil:
        cdef const Vector* source = self.args[0]
        cdef const uint8_t* text = source.cells[row].text
        cdef Span span = Span(text, text + source.lengths[row])
        if not self.parse_any(span, &self.outs[0].cells[row]):
            set_missing(self.outs[0], row)
            if self.problem is not None and not means_missing(stripped(span, True)):
                return batch.reject(row, self.problem, text, source.lengths[row])
            self.missing += 1
        return 0

    cdef int parse_any(self, Span text, Cell* cell) except -1 nogil:
        """Parse a text as it is, or else with ASCII in place of its wide digits and blanks."""
        self.parsed = trimmed(text.start, text.end)
        if self.parse(self.parsed, cell):
            return 1
        if is_ascii(text):
            return 0
        cdef uint8_t* start = scratch(self.narrowed, text.end - text.start)
        cdef size_t size = narrow(text, start)
        self.parsed = trimmed(start, start + size)
        return text.start + size < text.end and self.parse(self.parsed, cell)

    cdef void convert_usual(self, size_t count, uint8_t* is_unusual) noexcept nogil:
        """Convert the rows in the usual spelling, and flag the others."""
        memset(is_unusual, 1, count)

    cdef int parse(self, Span text, Cell* cell) except -1 nogil:
        """Convert any spelling, or return 0."""
        raise NotImplementedError


cdef size_t narrow(Span text, uint8_t* out) noexcept nogil:
    """Copy a text with full-width digits and wide blanks as ASCII, and return the copy's size."""
    cdef size_t size = 0, blank
    while text.start < text.end:
        blank = wide_blank_at(text.start, text.end)
        if (text.end - text.start >= 3 and text.start[0] == 0xEF and text.start[1] == 0xBC
                and 0x90 <= text.start[2] <= 0x99):  # U+FF10 to U+FF19
            out[size] = c'0' + text.start[2] - 0x90
            text.start += 3
        else:
            out[size] = c' ' if blank else text.start[0]
            text.start += max(blank, 1)
        size += 1
    return size


def is_missing_marker(text):
    cdef Buffer padded = Buffer().assign(text)
    return means_missing(stripped(Span(padded.data, padded.data + padded.size), True))


cdef bint means_missing(Span text) noexcept nogil:
    cdef const char* markers = "||na|n/a|nan|null|none|-|\\n|"
    cdef char wanted[6]
    cdef size_t i, length = text.end - text.start
    if length > 4:
        return False
    wanted[0] = wanted[length + 1] = c'|'
    for i in range(length):
        wanted[i + 1] = ascii_lower(text.start[i]) if text.start[i] != c'|' else 0
    for i in range(27 - length):
        if memcmp(markers + i, wanted, length + 2) == 0:
            return True
    return False


cdef inline uint64_t eight_digits(uint64_t digits) noexcept nogil:
    digits = digit_pairs(digits) & 0x00FF00FF00FF00FFULL
    digits = (digits * (100ULL << 16 | 1)) >> 16 & 0x0000FFFF0000FFFFULL
    return (digits * (10000ULL << 32 | 1)) >> 32


cdef inline uint64_t right_aligned(uint64_t word, uint64_t length) noexcept nogil:
    """The first 1 to 8 bytes of a word as digits, with zeros in front of them."""
    return (word ^ repeat(c'0')) << (-8 * length & 63)


cdef inline uint64_t sixteen_digits(const uint8_t* text, size_t length,
                                    uint64_t* strays) noexcept nogil:
    """The value of 1 to 16 digits. `strays` is zero if that is what they all are."""
    cdef size_t extra = length - min(length, 8)
    cdef uint64_t high = right_aligned(load(text), extra) & mask_if(extra > 0)
    cdef uint64_t low = right_aligned(load(text + extra), length - extra)
    strays[0] = non_digits(high) | non_digits(low)
    return eight_digits(high) * 100_000_000 + eight_digits(low)


cdef inline double exact_float(uint64_t small) noexcept nogil:
    """Only AVX-512 converts 64-bit integers, but every vector unit can do this."""
    cdef Cell cell
    cell.integer = small | 0x4330000000000000ULL
    return cell.number - 4503599627370496.0


cdef inline double factor(uint64_t applies, double value) noexcept nogil:
    """The value or else 1, with no branch."""
    cdef Cell chosen, one
    chosen.number, one.number = value, 1
    chosen.integer ^= (chosen.integer ^ one.integer) & mask_if(applies == 0)
    return chosen.number


cdef inline void load_words(const Vector* texts, size_t count, uint64_t* words) noexcept nogil:
    cdef size_t row
    for row in range(count):
        words[row] = load(texts.cells[row].text)


cdef vectorized usual_integers(const Vector* texts, size_t count, int64_t* out,
                               uint8_t* is_unusual) noexcept nogil:
    """Up to eight digits."""
    cdef uint64_t words[BATCH]
    cdef uint64_t digits, length
    cdef size_t row
    load_words(texts, count, words)
    for row in range(count):
        length = texts.lengths[row]
        digits = right_aligned(words[row], length)
        out[row] = eight_digits(digits)
        words[row] = non_digits(digits) | (length - 1) >> 3
    flag_nonzero(words, count, is_unusual)


cdef vectorized longer_integers(const Vector* texts, size_t count, int64_t* out,
                                uint8_t* is_unusual) noexcept nogil:
    """Of the unusual rows, those with a minus or with up to sixteen digits."""
    cdef uint32_t rows[BATCH + 16]
    cdef const uint8_t* text
    cdef uint64_t strays, minus
    cdef size_t i, length
    for i in range(list_flagged(is_unusual, count, rows)):
        text, minus = texts.cells[rows[i]].text, texts.cells[rows[i]].text[0] == c'-'
        length = texts.lengths[rows[i]] - minus
        if length - 1 < 16:
            out[rows[i]] = (sixteen_digits(text + minus, length, &strays) ^ -minus) + minus
            is_unusual[rows[i]] = strays != 0


cdef vectorized usual_numbers(const Vector* texts, size_t count, uint64_t point, uint64_t unit,
                              double* out, uint8_t* is_unusual) noexcept nogil:
    """Up to eight bytes: a minus, digits with a point among them, and a one-letter unit."""
    if unit == NO_UNIT:  # as a constant, it takes a tenth of the loop away
        short_numbers(texts, count, point, NO_UNIT, out, is_unusual)
    else:
        short_numbers(texts, count, point, unit, out, is_unusual)


cdef inline void short_numbers(const Vector* texts, size_t count, uint64_t point, uint64_t unit,
                               double* out, uint8_t* is_unusual) noexcept nogil:
    cdef uint64_t words[BATCH]
    cdef uint64_t length, minus, has_unit, digits, one, point_byte, no_point
    cdef uint64_t points = repeat(point ^ c'0')
    cdef size_t row
    cdef Cell scale
    load_words(texts, count, words)
    for row in range(count):
        length, minus = texts.lengths[row], mask_if(words[row] & 0xFF == c'-')
        digits = right_aligned(words[row] ^ (minus & (c'-' ^ c'0')), length)
        has_unit = mask_if((digits >> 56 ^ c'0') | 0x20 == unit) if unit != NO_UNIT else 0
        digits <<= has_unit & 8
        # The first byte that is no digit must be the point. Its place gives the divisor.
        one = non_digits(digits)
        one = (one & -one) >> 7
        point_byte, no_point = (one << 8) - one, mask_if(one == 0)
        digits ^= point_byte & points
        words[row] = ((digits & point_byte) | non_digits(digits) | one >> 56 | (length - 1) >> 3
                      | (length + minus + has_unit - 1) >> 3)
        digits = (digits & (one - 1) & ~no_point) << 8 | digits & (-one | no_point)
        scale.number = (factor(one & 0x0001000100010001ULL, 1e1)
                        * factor(one & 0x0000010100000101ULL, 1e2)
                        * factor(one & 0x0000000001010101ULL, 1e4))
        scale.integer |= minus << 63
        # One division of two exact numbers rounds as Python's float does.
        out[row] = exact_float(eight_digits(digits)) / scale.number
    flag_nonzero(words, count, is_unusual)


cdef vectorized longer_numbers(const Vector* texts, size_t count, uint64_t point, double* out,
                               uint8_t* is_unusual) noexcept nogil:
    """Of the unusual rows, those with up to 15 digits, of which up to 7 are before the point."""
    cdef uint32_t rows[BATCH + 16]
    cdef const uint8_t* text
    cdef uint64_t word, whole, fraction, strays, minus
    cdef size_t i, before, places
    cdef double number
    cdef Cell scale
    for i in range(list_flagged(is_unusual, count, rows)):
        minus = texts.cells[rows[i]].text[0] == c'-'
        text = texts.cells[rows[i]].text + minus
        word = load(text)
        before = trailing_zeros(non_digits(word ^ repeat(c'0')) | 1ULL << 63) >> 3
        places = texts.lengths[rows[i]] - minus - before - 1
        if before and text[before] == point and places - 1 < EXACT_DIGITS - before:
            whole = eight_digits(right_aligned(word, before))
            fraction = sixteen_digits(text + before + 1, places, &strays)
            scale.number = POWERS_OF_TEN[places]
            number = <int64_t>whole * scale.number + <int64_t>fraction
            scale.integer |= minus << 63
            out[rows[i]], is_unusual[rows[i]] = number / scale.number, strays != 0


cdef struct Decimal:
    bint is_negative
    char* digits  # room for all of the text's, and an exponent
    size_t count
    int64_t exponent  # the value is digits * 10 ** exponent


cdef class NumberParser(Converter):
    """The spelling that integers and floats share."""

    cdef uint8_t point
    cdef Buffer thousands, digits

    def __init__(self, text, type, problem, decimal, thousands):
        Converter.__init__(self, text, type, problem)
        self.point = ord(decimal)
        self.thousands, self.digits = Buffer().assign((thousands or "").encode()), Buffer()

    cdef int read(self, Span text, Decimal* number) except -1 nogil:
        """Read a sign, digits, a fraction and an exponent. Return 0 unless that is all."""
        cdef size_t whole
        number[0] = Decimal(False, <char*>scratch(self.digits, text.end - text.start), 0, 0)
        number.is_negative = take_sign(&text)
        if not self.take_whole(&text, number):
            return 0
        whole = number.count
        if text.start < text.end and text.start[0] == self.point:
            text.start += 1
            take_digits(&text, number)
            number.exponent = whole - number.count
        return number.count > 0 and take_exponent(&text, number) and text.start == text.end

    cdef bint take_whole(self, Span* text, Decimal* number) noexcept nogil:
        """Neither `1,5` nor `0,250` is grouped: the last group has three digits, and no 0 leads."""
        cdef size_t group = take_digits(text, number), size = self.thousands.size
        cdef bint is_grouped = False
        while size and text.start + size < text.end and 0 < group <= 3 and number.digits[0] != c'0':
            if memcmp(text.start, self.thousands.data, size):
                break
            text.start += size
            group, is_grouped = take_digits(text, number), True
        return group == 3 or not is_grouped


cdef bint take_sign(Span* text) noexcept nogil:
    """Return whether it is a minus, which may be the typographer's."""
    if text.end - text.start > 3 and memcmp(text.start, b"\xe2\x88\x92", 3) == 0:
        text.start += 3
        return True
    if text.start < text.end and (text.start[0] == c'-' or text.start[0] == c'+'):
        text.start += 1
        return text.start[-1] == c'-'
    return False


cdef size_t take_digits(Span* text, Decimal* number) noexcept nogil:
    cdef size_t before = number.count
    while text.start < text.end and is_digit(text.start[0]):
        number.digits[number.count] = text.start[0]
        number.count += 1
        text.start += 1
    return number.count - before


cdef bint take_exponent(Span* text, Decimal* number) noexcept nogil:
    cdef int64_t exponent = 0
    cdef bint is_negative
    if text.start == text.end or ascii_lower(text.start[0]) != c'e':
        return True
    text.start += 1
    is_negative = take_sign(text)
    if text.start == text.end:
        return False
    while text.start < text.end and is_digit(text.start[0]):
        exponent = min(10 * exponent + text.start[0] - c'0', 1LL << 40)
        text.start += 1
    number.exponent += -exponent if is_negative else exponent
    return True


cdef bint as_integer(const Decimal* number, uint64_t limit, uint64_t* value) noexcept nogil:
    """The digits alone, unless they exceed `limit`."""
    cdef size_t i
    value[0] = 0
    for i in range(number.count):
        if value[0] > limit // 10:
            return False
        value[0] = 10 * value[0] + number.digits[i] - c'0'
    return value[0] <= limit


@cython.final
cdef class ToInteger(NumberParser):
    cdef void convert_usual(self, size_t count, uint8_t* is_unusual) noexcept nogil:
        usual_integers(self.args[0], count, &self.outs[0].cells[0].integer, is_unusual)
        longer_integers(self.args[0], count, &self.outs[0].cells[0].integer, is_unusual)

    cdef int parse(self, Span text, Cell* cell) except -1 nogil:
        """A whole number stays one when a spreadsheet writes it as 12.00."""
        cdef Decimal number
        cdef uint64_t value
        if not self.read(text, &number):
            return 0
        while number.exponent < 0 and number.count and number.digits[number.count - 1] == c'0':
            number.count -= 1
            number.exponent += 1
        if number.exponent or not as_integer(&number, <uint64_t>INT64_MAX + number.is_negative,
                                             &value):
            return 0
        cell.integer = -value if number.is_negative else value
        return 1


@cython.final
cdef class ToNumber(NumberParser):
    cdef ObjectArray units  # the unit's spellings in lower case, longest first
    cdef int letter  # the unit if it is one letter

    def __init__(self, text, type, problem, decimal, thousands, units):
        NumberParser.__init__(self, text, type, problem, decimal, thousands)
        self.units = ObjectArray([Buffer().assign(unit) for unit in units])
        is_letter = units and len(units[-1]) == 1 and units[-1].isalpha()
        self.letter = units[-1][0] if is_letter else NO_UNIT

    cdef void convert_usual(self, size_t count, uint8_t* is_unusual) noexcept nogil:
        usual_numbers(self.args[0], count, self.point, self.letter, &self.outs[0].cells[0].number,
                      is_unusual)
        longer_numbers(self.args[0], count, self.point, &self.outs[0].cells[0].number, is_unusual)

    cdef int parse(self, Span text, Cell* cell) except -1 nogil:
        cdef Decimal number
        cdef size_t i
        for i in range(self.units.count):
            if take_suffix(&text, <Buffer>self.units.items[i]):
                break
        if not self.read(trimmed(text.start, text.end), &number):
            return 0
        cell.number = -as_float(&number) if number.is_negative else as_float(&number)
        return not isinf(cell.number)


@cython.final
cdef class PythonNumber(NumberParser):
    """As Python's `int` or `float`, for a finite number in ASCII. Any other text is missing."""

    def __init__(self, text, type):
        NumberParser.__init__(self, text, type, None, ".", None)

    cdef void convert_usual(self, size_t count, uint8_t* is_unusual) noexcept nogil:
        cdef Cell* out = self.outs[0].cells
        if self.outs[0].kind == NUMBER:
            usual_numbers(self.args[0], count, self.point, NO_UNIT, &out.number, is_unusual)
            longer_numbers(self.args[0], count, self.point, &out.number, is_unusual)
        else:
            usual_integers(self.args[0], count, &out.integer, is_unusual)
            longer_integers(self.args[0], count, &out.integer, is_unusual)

    cdef int convert(self, Batch batch, size_t row) except -1 nogil:
        cdef Span text = span_at(self.args[0], row)
        if not (is_ascii(text)
                and self.parse(trimmed(text.start, text.end), &self.outs[0].cells[row])):
            set_missing(self.outs[0], row)
        return 0

    cdef int parse(self, Span text, Cell* cell) except -1 nogil:
        cdef Decimal number
        cdef uint64_t value
        if not self.read(text, &number):
            return 0
        if self.outs[0].kind == NUMBER:
            cell.number = -as_float(&number) if number.is_negative else as_float(&number)
            return not isinf(cell.number)
        cdef size_t digits = text.end - text.start - (not is_digit(text.start[0]))
        if (text.start[0] == c'.' or number.count != digits or digits > MOST_DIGITS
                or not as_integer(&number, INT64_MAX, &value)):
            return 0
        cell.integer = -value if number.is_negative else value
        return 1


cdef bint take_suffix(Span* text, Buffer suffix) noexcept nogil:
    cdef size_t i
    if <size_t>(text.end - text.start) < suffix.size:
        return False
    for i in range(suffix.size):
        if ascii_lower((text.end - suffix.size)[i]) != suffix.data[i]:
            return False
    text.end -= suffix.size
    return True


cdef double as_float(const Decimal* number) noexcept nogil:
    cdef uint64_t value
    if -22 <= number.exponent <= 22 and as_integer(number, 1ULL << 53, &value):
        if number.exponent < 0:
            return value / POWERS_OF_TEN[-number.exponent]
        return value * POWERS_OF_TEN[number.exponent]
    # With no point in the text, the locale has no say.
    snprintf(number.digits + number.count, 32, "e%lld", <long long>number.exponent)
    return strtod(number.digits, NULL)
