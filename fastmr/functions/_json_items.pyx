"""What is inside JSON's arrays and objects. `ParseJson` has checked their grammar."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from fastmr.core._batch cimport TEXT, Batch, Column, Value, Vector, set_span
from fastmr.core._bits cimport Span, trimmed
from fastmr.core._memory cimport Buffer, allocate, scratch
from fastmr.core._row_encoding cimport put_value
from fastmr.functions._json_syntax cimport end_of_plain, unescape
from fastmr.functions._pieces cimport Pieces, reset
from fastmr.functions._string cimport TextStep


cpdef enum Shape:  # bits
    SCALAR = 1
    ARRAY = 2
    OBJECT = 4


@cython.final
cdef class OfShape(TextStep):
    """The text of the values that have one shape. The others are missing, unless `refused`."""

    cdef int wanted, refused
    cdef object problem

    def __init__(self, Column text, Column is_unquoted, type, int wanted, int refused, problem):
        TextStep.__init__(self, [text, is_unquoted], type)
        self.wanted, self.refused, self.problem = wanted, refused, problem

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef uint8_t first = text.start[0] if self.args[1].cells[row].integer else c'"'
        cdef int shape = ARRAY if first == c'[' else OBJECT if first == c'{' else SCALAR
        if shape & self.refused:
            batch.reject(row, self.problem, text.start, text.end - text.start)
        return shape == self.wanted


cdef inline Span inside(Span container) noexcept nogil:
    return trimmed(container.start + 1, container.end - 1)


cdef inline Span take_item(Span* rest) noexcept nogil:
    """Take a value or a key as it is written, and the comma or colon after it."""
    cdef const uint8_t* start = rest.start
    cdef const uint8_t* next = start
    cdef size_t depth = 0
    while next < rest.end and (depth or next[0] not in b",:"):
        if next[0] == c'"':
            next = end_of_plain(next + 1, rest.end)
            while next[0] == c'\\':
                next = end_of_plain(next + 2, rest.end)
        else:
            depth += (next[0] | 0x20 == c'{') - (next[0] | 0x20 == c'}')
        next += 1
    rest.start = min(next + 1, rest.end)
    return trimmed(start, next)


@cython.final
cdef class JsonItems(Pieces):
    """The items of an array, as they are written."""

    cdef int start(self, const uint8_t* array, size_t length) except -1 nogil:
        reset(self, array, length)
        self.rest = inside(Span(array, array + length))
        return 0

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef Span rest = self.rest
        while first < end and rest.start < rest.end:
            set_span(out, first, take_item(&rest))
            first += 1
        self.rest, self.is_done = rest, rest.start == rest.end
        return first


cdef inline int unquote(Span* string, Buffer room) except -1 nogil:
    """Turn a string into its text, and return false if it has half of a surrogate pair."""
    cdef uint8_t* out
    string[0] = Span(string.start + 1, string.end - 1)
    if end_of_plain(string.start, string.end) != string.end:
        out = scratch(room, string.end - string.start)
        string[0] = Span(out, unescape(string[0], out))
    return string.end != NULL


@cython.final
cdef class JsonMember(TextStep):
    """The value of a key in an object, as it is written. Of two equal keys the last counts."""

    cdef Buffer key, unescaped

    def __init__(self, Column objects, type, key):
        TextStep.__init__(self, [objects], type)
        self.key, self.unescaped = Buffer().assign(key), Buffer()

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span key, value, rest = inside(text[0])
        cdef bint is_found = False
        while rest.start < rest.end:
            key = take_item(&rest)
            value = take_item(&rest)
            if (unquote(&key, self.unescaped) and key.end - key.start == self.key.size
                    and memcmp(key.start, self.key.data, self.key.size) == 0):
                text[0], is_found = value, True
        return is_found


@cython.final
cdef class JsonTexts(TextStep):
    """An array as a list of its items' texts, in which null is missing."""

    cdef Buffer unescaped
    cdef object problem

    def __init__(self, Column arrays, type, problem):
        TextStep.__init__(self, [arrays], type)
        self.unescaped, self.problem = Buffer(), problem

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span item, rest = inside(text[0])
        cdef uint8_t* start = allocate(self.texts, text.end - text.start)  # no item grows
        cdef uint8_t* out = start
        cdef Value value
        while rest.start < rest.end:
            item = take_item(&rest)
            value.missing = item.start[0] == c'n'
            if item.start[0] == c'"' and not unquote(&item, self.unescaped):
                return batch.reject(row, self.problem, text.start, text.end - text.start)
            value.cell.text, value.length = item.start, item.end - item.start
            out = put_value(out, TEXT, value)
        text[0] = Span(start, out)
        return 1
