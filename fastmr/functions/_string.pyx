"""Steps on text. Positions count characters unless the job reads bytes."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastmr.core._batch cimport (
    Batch, Column, Step, Vector, clear_missing, inherit_missing, is_active, set_missing, set_span,
    span_at,
)
from fastmr.core._bits cimport Span, load, load32, memmem, repeat, store
from fastmr.core._memory cimport Arena, Buffer, allocate
from fastmr.core._simd cimport simd
from fastmr.functions._characters cimport character_size, code_point, is_space, position


@cython.final
cdef class CheckUtf8(Step):
    """Rejects the rows whose text is not UTF-8."""

    cdef object problem

    def __init__(self, Column text, problem):
        Step.__init__(self, [text])
        self.problem = problem

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t row
        for row in range(0 if batch.is_utf8 else batch.count):
            if texts.lengths[row] <= 16 and is_short_ascii(span_at(texts, row)):
                continue
            if not simd().is_utf8(texts.cells[row].text, texts.lengths[row]):
                batch.reject(row, self.problem, texts.cells[row].text, texts.lengths[row])
        return 0


cdef inline bint is_short_ascii(Span text) noexcept nogil:
    cdef size_t length = text.end - text.start
    cdef uint64_t rest = load(text.start + 8) & low_bytes(length - min(length, 8))
    return (load(text.start) & low_bytes(length) | rest) & repeat(0x80) == 0


cdef class TextStep(Step):
    """Makes one text of another."""

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])
        self.texts = Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        cdef Span text
        cdef bint is_wanted
        self.texts.reset()
        clear_missing(self.outs[0])
        for row in range(batch.count):
            text = span_at(self.args[0], row)
            # A row outside the branch may have failed its check for UTF-8.
            is_wanted = not self.args[0].missing[row] and is_active(batch, row)
            if is_wanted and self.apply(batch, &text, row):
                set_span(self.outs[0], row, text)
            else:
                set_missing(self.outs[0], row)
        return 0

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        """Return 0 if the result is missing."""
        raise NotImplementedError


@cython.final
cdef class Slice(TextStep):
    cdef Py_ssize_t start, stop
    cdef bint counts_bytes

    def __init__(self, text, type, Py_ssize_t start, Py_ssize_t stop, bint counts_bytes):
        TextStep.__init__(self, [text], type)
        self.start, self.stop, self.counts_bytes = start, stop, counts_bytes

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef bint by_bytes = self.counts_bytes or is_ascii(text[0])
        cdef const uint8_t* start = position(text[0], self.start, by_bytes)
        text[0] = Span(start, max(start, position(text[0], self.stop, by_bytes)))
        return 1


@cython.final
cdef class Strip(TextStep):
    """As `str.strip`, or `bytes.strip`."""

    cdef bint is_bytes

    def __init__(self, text, type, bint is_bytes):
        TextStep.__init__(self, [text], type)
        self.is_bytes = is_bytes

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef const uint8_t* last
        while text.start < text.end and is_space(text.start, self.is_bytes):
            text.start += character_size(text.start[0])
        while text.start < text.end:
            last = position(text[0], -1, self.is_bytes)
            if not is_space(last, self.is_bytes):
                break
            text.end = last
        return 1


cdef inline const uint8_t* find(Span text, Buffer needle) noexcept nogil:
    return <const uint8_t*>memmem(text.start, text.end - text.start, needle.data, needle.size)


cdef enum:
    CODE_POINTS = 0x110000
    IN_CONTEXT = 0xFF  # marks a letter that depends on its whole text, or becomes several

# Each character's lower and upper case in UTF-8, learnt from Python when it is first met.
# Threads that race to fill an entry write the same value.
cdef uint32_t CASES[2][CODE_POINTS]


@cython.final
cdef class ChangeCase(TextStep):
    """As `lower` or `upper` of `str`, or of `bytes`."""

    cdef bint is_upper, is_bytes

    def __init__(self, text, type, bint is_upper, bint is_bytes):
        TextStep.__init__(self, [text], type)
        self.is_upper, self.is_bytes = is_upper, is_bytes

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef size_t i, length = text.end - text.start
        cdef uint8_t* out
        if self.is_bytes or is_ascii(text[0]):
            out = allocate(self.texts, length)
            for i in range(0, length, 8):
                store(out + i, swap_ascii(load(text.start + i), c'a' if self.is_upper else c'A'))
            text[0] = Span(out, out + length)
        else:
            out = allocate(self.texts, 3 * length + 4)  # two bytes become six at most
            text[0] = Span(out, change_unicode(text[0], self.is_upper, out))
        return 1


cdef inline uint64_t swap_ascii(uint64_t word, uint8_t first) noexcept nogil:
    """Swap the case of the 26 letters from `first`."""
    cdef uint64_t low = word & repeat(0x7F)
    cdef uint64_t letters = (low + repeat(0x80 - first)) & ~(low + repeat(0x80 - 26 - first))
    return word ^ (letters & ~word & repeat(0x80)) >> 2


cdef uint8_t* change_unicode(Span text, bint is_upper, uint8_t* start) except NULL nogil:
    cdef const uint8_t* next = text.start
    cdef uint8_t* out = start
    cdef uint32_t point, changed
    while next < text.end:
        point = code_point(next)
        changed = CASES[is_upper][point]
        if point and not changed:
            CASES[is_upper][point] = changed = learn_case(point, is_upper)
        if changed == IN_CONTEXT:
            return change_in_python(text, is_upper, start)
        memcpy(out, &changed, 4)
        out += character_size(out[0])
        next += character_size(next[0])
    return out


cdef uint32_t learn_case(uint32_t point, bint is_upper) except 0 with gil:
    changed = chr(point).upper() if is_upper else chr(point).lower()
    if len(changed) > 1 or point == 0x3A3 and not is_upper:  # sigma has a form that ends a word
        return IN_CONTEXT
    cdef bytes padded = changed.encode().ljust(4, b"\0")
    return load32(<char*>padded)


cdef uint8_t* change_in_python(Span span, bint is_upper, uint8_t* out) except NULL with gil:
    text = span.start[:span.end - span.start].decode()
    cdef bytes changed = (text.upper() if is_upper else text.lower()).encode()
    memcpy(out, <char*>changed, len(changed))
    return out + len(changed)


@cython.final
cdef class Contains(Step):
    """Whether a text holds another: anywhere, or at its start."""

    cdef Buffer needle
    cdef bint at_start

    def __init__(self, Column text, type, needle, bint at_start):
        Step.__init__(self, [text], [type])
        self.needle, self.at_start = Buffer().assign(needle), at_start

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t row, size = self.needle.size
        cdef bint found
        for row in range(batch.count):
            if texts.lengths[row] < size:
                found = False
            elif self.at_start or not size:
                found = memcmp(texts.cells[row].text, self.needle.data, size) == 0
            else:
                found = find(span_at(texts, row), self.needle) != NULL
            self.outs[0].cells[row].integer = found
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], texts, batch.count)
        return 0
