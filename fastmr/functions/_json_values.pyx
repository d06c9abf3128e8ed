"""JSON's values as texts that remember whether they were strings.

A value is its text, and whether it was unquoted, as all but strings are. Where one column must
hold both, the text is tagged. A string is its own tagged form, and tagged values sort by value:

    string    its text, after FF FF if it starts with FF
    unquoted  FF, its rank, 00, then its text
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

from fastmr.core._batch cimport (
    TEXT, Batch, Cell, Column, Elementwise, Value, Vector, span_at,
)
from fastmr.core._bits cimport Span, ascii_lower, copy_padded, is_digit
from fastmr.core._memory cimport Buffer, allocate
from fastmr.core._row_encoding cimport put_value, take_value
from fastmr.core._to_text cimport MAX_ESCAPE, write_json
from fastmr.functions._json_syntax cimport end_of_plain, end_of_scalar, is_json, unescape
from fastmr.functions._string cimport TextStep

cdef enum:
    TAG = 0xFF  # which starts no UTF-8
    EXPONENT_DIGITS = 4  # of a rank, each of 7 bits
    MOST_EXPONENT = 1 << 7 * EXPONENT_DIGITS - 1
    RANK_SIZE = 2 + EXPONENT_DIGITS  # beside a number's digits

cdef enum:  # the first byte of a rank
    NOT_A_NUMBER = 1, NEGATIVE, ZERO, POSITIVE


@cython.final
cdef class ParseJson(TextStep):
    """The text of a value as written, which is checked in full. null is missing."""

    cdef object problem
    cdef Buffer stack

    def __init__(self, Column written, type, problem):
        TextStep.__init__(self, [written], type)
        self.problem, self.stack = problem, Buffer()

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span written = text[0]
        cdef size_t length = written.end - written.start
        if length > 1 and written.start[0] == c'"' and written.end[-1] == c'"':
            if self.unquote(text):
                return 1
        elif length and is_container(written):
            if is_json(written, self.stack):
                return 1
        elif end_of_scalar(written.start, written.end) == written.end:
            return written.start[0] != c'n'
        return batch.reject(row, self.problem, written.start, length)

    cdef inline int unquote(self, Span* text) except -1 nogil:
        cdef uint8_t* out
        text[0] = Span(text.start + 1, text.end - 1)
        if end_of_plain(text.start, text.end) != text.end:
            out = allocate(self.texts, text.end - text.start)
            text[0] = Span(out, unescape(text[0], out))
        return text.end != NULL


cdef inline bint is_container(Span written) noexcept nogil:
    return written.start[0] | 0x20 == c'{'


@cython.final
cdef class IsUnquoted(Elementwise):
    """Whether each value, as written or else tagged, is anything but a string."""

    cdef bint is_tagged

    def __init__(self, Column values, type, bint is_tagged):
        Elementwise.__init__(self, [values], [type])
        self.is_tagged = is_tagged

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row
        for row in range(batch.count):
            if self.is_tagged:
                out[row].integer = is_unquoted(span_at(values, row))
            else:
                out[row].integer = values.cells[row].text[0] != c'"'
        return 0


cdef inline bint is_unquoted(Span tagged) noexcept nogil:
    return tagged.end > tagged.start and tagged.start[0] == TAG and tagged.start[1] != TAG


@cython.final
cdef class Tag(TextStep):
    def __init__(self, Column text, Column is_unquoted, type):
        TextStep.__init__(self, [text, is_unquoted], type)

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef size_t length = text.end - text.start
        cdef bint is_unquoted = self.args[1].cells[row].integer
        if not is_unquoted and (not length or text.start[0] != TAG):
            return 1
        cdef uint8_t* start = allocate(self.texts, 2 * length + RANK_SIZE + 2)
        cdef uint8_t* out = put_rank(start + 1, text[0]) if is_unquoted else start + 1
        start[0], out[0] = TAG, 0 if is_unquoted else TAG
        text[0] = Span(start, copy_padded(out + 1, text.start, length))
        return 1


cdef uint8_t* put_rank(uint8_t* out, Span unquoted) noexcept nogil:
    """Bytes other than 00 that sort as numbers do, exactly: a sign, an exponent, and digits."""
    cdef bint is_negative = unquoted.start[0] == c'-'
    cdef uint8_t* digits = out + 1 + EXPONENT_DIGITS
    cdef uint8_t* end = digits
    cdef int64_t i, exponent
    unquoted.start += is_negative
    if not is_digit(unquoted.start[0]):
        out[0] = NOT_A_NUMBER
        return out + 1
    exponent = MOST_EXPONENT + take_digits(unquoted, &end)
    out[0] = ZERO if end == digits else NEGATIVE if is_negative else POSITIVE
    if end == digits:
        return out + 1
    for i in range(EXPONENT_DIGITS):
        digits[-1 - i] = 0x40 + (exponent >> 7 * i & 0x7F)
    for i in range(1, end - out if is_negative else 0):
        out[i] = ~out[i]
    end[0] = 0xFE  # so that a negative number follows those that go on from it
    return end + is_negative


cdef int64_t take_digits(Span number, uint8_t** end) noexcept nogil:
    """Append the digits between the first and last that are not 0, and return the exponent."""
    cdef uint8_t* start = end[0]
    cdef int64_t i, exponent = 0, power = 0
    cdef bint is_whole = True
    cdef uint8_t byte = 0
    while number.start < number.end and ascii_lower(byte := number.start[0]) != c'e':
        number.start += 1
        if byte == c'.':
            is_whole = False
        elif byte == c'0' and end[0] == start:
            exponent -= not is_whole
        else:
            end[0][0] = byte
            end[0] += 1
            exponent += is_whole
    while end[0] > start and end[0][-1] == c'0':
        end[0] -= 1
    for i in range(number.end - number.start):
        byte = number.start[i]
        power = min(10 * power + byte - c'0', MOST_EXPONENT) if is_digit(byte) else 0
    exponent += -power if number.start < number.end and number.start[1] == c'-' else power
    return max(-MOST_EXPONENT, min(exponent, MOST_EXPONENT - 1))


cdef inline Span untagged(Span tagged) noexcept nogil:
    if is_unquoted(tagged):
        tagged.start = <const uint8_t*>memchr(tagged.start, 0, tagged.end - tagged.start) + 1
    elif tagged.end > tagged.start and tagged.start[0] == TAG:
        tagged.start += 2
    return tagged


cdef inline Value value_of(Span text) noexcept nogil:
    cdef Value value = Value(Cell(text=text.start), text.end - text.start, False)
    return value


cdef uint8_t* write_value(uint8_t* out, Span text, bint is_unquoted) except NULL nogil:
    """As JSON, which has no NaN."""
    if not is_unquoted:
        return write_json(out, TEXT, value_of(text))
    if text.start[0] == c'N':
        memcpy(out, b"null", 4)
        return out + 4
    return copy_padded(out, text.start, text.end - text.start)


@cython.final
cdef class Untag(TextStep):
    def __init__(self, Column tagged, type):
        TextStep.__init__(self, [tagged], type)

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        text[0] = untagged(text[0])
        return 1


@cython.final
cdef class ToJson(TextStep):
    def __init__(self, Column text, Column is_unquoted, type):
        TextStep.__init__(self, [text, is_unquoted], type)

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef uint8_t* out = allocate(self.texts, MAX_ESCAPE * (text.end - text.start) + 4)
        text[0] = Span(out, write_value(out, text[0], self.args[1].cells[row].integer))
        return 1


@cython.final
cdef class UntagItems(TextStep):
    """A list of tagged values as a list of their texts, or else as a JSON array."""

    cdef bint as_json

    def __init__(self, Column lists, type, bint as_json):
        TextStep.__init__(self, [lists], type)
        self.as_json = as_json

    cdef int apply(self, Batch batch, Span* items, size_t row) except -1 nogil:
        cdef size_t growth = MAX_ESCAPE if self.as_json else 1
        cdef uint8_t* start = allocate(self.texts, growth * (items.end - items.start) + 2)
        cdef uint8_t* out = start
        cdef Value item
        cdef Span tagged
        while items.start < items.end:
            take_value(&items.start, TEXT, False, self.texts, &item)
            tagged = Span(item.cell.text, item.cell.text + item.length)
            if self.as_json:
                out[0] = c','
                out = write_value(out + 1, untagged(tagged), is_unquoted(tagged))
            else:
                out = put_value(out, TEXT, value_of(untagged(tagged)))
        if self.as_json:
            out += out == start
            start[0], out[0] = c'[', c']'
        items[0] = Span(start, out + self.as_json)
        return 1
