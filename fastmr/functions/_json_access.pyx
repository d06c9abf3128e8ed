"""Reads the values on a tape, which _json_tape.pyx describes. A missing one has no entry."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

from fastmr.core._batch cimport (
    NUMBER, Batch, Cell, Column, Step, Vector, clear_missing, set_missing, set_span, set_text,
    span_at,
)
from fastmr.core._bits cimport Span, are_equal, is_digit, unlikely
from fastmr.core._memory cimport Arena, Buffer, allocate
from fastmr.functions._json_syntax cimport end_of_digits, unescape
from fastmr.functions._json_tape cimport (
    ARRAY, ESCAPED, FALSE, FLOAT, INTEGER, LITERAL, NULL_, OBJECT, STRING, TRUE, Entry, after,
)
from fastmr.functions._pieces cimport Pieces, reset

cdef enum:
    MOST_KEYS = 256  # that are compared with each other
    LONGEST_FLOAT = 200  # bytes, with which an exponent of two digits cannot overflow


cdef class TapeStep(Step):
    """Makes one value of each row's entry."""

    cdef Arena texts

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])
        self.texts = Arena()


ctypedef int (*Read)(TapeStep, const Entry*, size_t) except -1 nogil


cdef inline int read_rows(TapeStep step, size_t count, Read read) except -1 nogil:
    """`read` sets a row of the output, or returns 0 if it is missing. It is inlined here."""
    cdef const Vector* values = step.args[0]
    cdef size_t row
    step.texts.reset()
    clear_missing(step.outs[0])
    for row in range(count):
        if not (values.lengths[row] and read(step, <const Entry*>values.cells[row].text, row)):
            set_missing(step.outs[0], row)
    return 0


cdef inline int read_text(const Entry* value, Arena room, Span* text) except -1 nogil:
    cdef uint8_t* out
    text[0] = Span(value.text, value.text + value.length)
    if value.kind == ESCAPED:
        out = allocate(room, value.length)
        text[0] = Span(out, unescape(text[0], out))
    return 0


cdef inline int has_text(const Entry* string, Span wanted, Arena room) except -1 nogil:
    cdef Span text
    read_text(string, room, &text)
    return is_same(text, wanted)


cdef inline bint is_same(Span a, Span b) noexcept nogil:
    cdef size_t length = a.end - a.start
    return b.end - b.start == length and are_equal(a.start, b.start, length)


cdef inline void set_entry(Vector* out, size_t row, const Entry* entry) noexcept nogil:
    set_text(out, row, <const uint8_t*>entry, sizeof(Entry))


@cython.final
cdef class KindOf(TapeStep):
    """It is missing for a number that 64 bits may not hold."""

    cdef int run(self, Batch batch) except -1 nogil:
        return read_rows(self, batch.count, read_kind)


cdef inline int read_kind(TapeStep step, const Entry* value, size_t row) except -1 nogil:
    cdef int kind = STRING if value.kind == ESCAPED else value.kind
    step.outs[0].cells[row].integer = kind = literal_kind(value) if kind == LITERAL else kind
    return kind != LITERAL


cdef inline int literal_kind(const Entry* value) noexcept nogil:
    cdef const uint8_t* digits = value.text + (value.text[0] == c'-')
    cdef const uint8_t* end = value.text + value.length
    if digits[0] > c'9':
        return TRUE if digits[0] == c't' else FALSE if digits[0] == c'f' else NULL_
    if end_of_digits(digits, end) == end:
        if end - digits == 19:
            return INTEGER if memcmp(digits, b"9223372036854775808", 19) < 0 else LITERAL
        return INTEGER if end - digits < 19 else LITERAL
    digits = end  # the last run of them, which is the exponent unless a point precedes it
    while is_digit(digits[-1]):
        digits -= 1
    if value.length > LONGEST_FLOAT or end - digits > 2 and digits[-1] != c'.':
        return LITERAL
    return FLOAT


@cython.final
cdef class TextOf(TapeStep):
    """A string's text."""

    cdef int run(self, Batch batch) except -1 nogil:
        return read_rows(self, batch.count, read_string)


cdef inline int read_string(TapeStep step, const Entry* value, size_t row) except -1 nogil:
    cdef Span text
    if value.kind != STRING and value.kind != ESCAPED:
        return 0
    read_text(value, step.texts, &text)
    set_span(step.outs[0], row, text)
    return 1


@cython.final
cdef class NumberOf(Step):
    """The numbers whose kind suits its type. The other rows hold any number.

    `make_parser` gives the step that converts their texts, which runs only if there are any.
    """

    cdef Column written
    cdef Buffer zero
    cdef Step parser

    def __init__(self, Column values, Column kinds, type, make_parser):
        Step.__init__(self, [values, kinds], [type])
        self.written, self.zero = Column(values.type), Buffer().assign(b"0")
        self.parser = make_parser(self.written, type)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef int wanted = FLOAT if self.outs[0].kind == NUMBER else INTEGER
        cdef const Cell* kinds = self.args[1].cells
        cdef Entry zero = Entry(self.zero.data, 1, LITERAL)
        cdef const Entry* value
        cdef size_t row = 0
        while row < batch.count and kinds[row].integer != wanted:
            row += 1
        if row == batch.count:
            return 0
        for row in range(batch.count):
            value = <Entry*>self.args[0].cells[row].text if kinds[row].integer == wanted else &zero
            set_text(&self.written.vector, row, value.text, value.length)
        self.parser.run(batch)
        memcpy(self.outs[0].cells, self.parser.outs[0].cells, batch.count * sizeof(Cell))
        return 0


@cython.final
cdef class LookUp(TapeStep):
    """An object's value for the key in a second column. Of two equal keys the last counts."""

    cdef int run(self, Batch batch) except -1 nogil:
        return read_rows(self, batch.count, read_member)


cdef inline int read_member(TapeStep step, const Entry* value, size_t row) except -1 nogil:
    cdef Span wanted = span_at(step.args[1], row)
    cdef size_t length = wanted.end - wanted.start
    cdef const Entry* key = value + 1
    cdef const Entry* end = after(value) if value.kind == OBJECT else key
    cdef const Entry* found = NULL
    cdef uint8_t first = wanted.start[0] if length else c'"'
    while key < end:
        if key.length == length and key.text[0] == first or unlikely(key.kind == ESCAPED):
            found = key + 1 if has_text(key, wanted, step.texts) else found
        key += 2
        if unlikely(key[-1].kind <= ARRAY):  # as a branch, so that the next key need not wait
            key += key[-1].length
    set_entry(step.outs[0], row, found)
    return found != NULL


@cython.final
cdef class ValueOfKey(TapeStep):
    cdef int run(self, Batch batch) except -1 nogil:
        return read_rows(self, batch.count, read_next)


cdef inline int read_next(TapeStep step, const Entry* key, size_t row) except -1 nogil:
    set_entry(step.outs[0], row, key + 1)
    return 1


@cython.final
cdef class Distinct(TapeStep):
    """The same values, without the objects that may have a key twice."""

    cdef int run(self, Batch batch) except -1 nogil:
        return read_rows(self, batch.count, read_distinct)


cdef int read_distinct(TapeStep step, const Entry* value, size_t row) except -1 nogil:
    cdef Span keys[MOST_KEYS]
    cdef const Entry* key = value + 1
    cdef size_t i, count = 0
    while value.kind == OBJECT and key < after(value):
        if count == MOST_KEYS:
            return 0
        read_text(key, step.texts, &keys[count])
        for i in range(count):
            if is_same(keys[i], keys[count]):
                return 0
        key, count = after(key + 1), count + 1
    set_entry(step.outs[0], row, value)
    return 1


@cython.final
cdef class Children(Pieces):
    """An array's items, or an object's keys. Any other value has none."""

    cdef bint are_keys

    cdef int start(self, const uint8_t* value, size_t length) except -1 nogil:
        cdef const Entry* entry = <const Entry*>value
        reset(self, value, 0)
        if length:
            self.rest = Span(<const uint8_t*>(entry + 1), <const uint8_t*>after(entry))
            self.are_keys = entry.kind == OBJECT
        return 0

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef const Entry* next = <const Entry*>self.rest.start
        while first < end and next < <const Entry*>self.rest.end:
            set_entry(out, first, next)
            next, first = after(next + self.are_keys), first + 1
        self.rest.start = <const uint8_t*>next
        self.is_done = self.rest.start == self.rest.end
        return first
