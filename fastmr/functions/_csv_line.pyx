"""One line as `csv.reader` cuts it.

That differs from a file's rows, in formats/csv/: blanks stay, and no quote is a mistake.
"""

cimport cython
from libc.stdint cimport uint8_t

from fastmr.core._batch cimport Batch, Column, Vector, set_span
from fastmr.core._bits cimport Span, copy_padded
from fastmr.core._memory cimport allocate
from fastmr.functions._first_byte cimport first_byte
from fastmr.functions._pieces cimport Pieces, reset
from fastmr.functions._string cimport TextStep


cdef inline const uint8_t* closing_quote(const uint8_t* opening, const uint8_t* end) noexcept nogil:
    """Or else `end`."""
    cdef const uint8_t* next = first_byte(opening + 1, end, 0, opening[0], opening[0])
    while next + 1 < end and next[1] == opening[0]:
        next = first_byte(next + 2, end, 0, opening[0], opening[0])
    return next


@cython.final
cdef class OneLine(TextStep):
    """The texts of up to `longest` bytes that have no line ending and no NUL."""

    cdef size_t longest

    def __init__(self, Column texts, type, size_t longest):
        TextStep.__init__(self, [texts], type)
        self.longest = longest

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        return (text.end - text.start <= self.longest
                and first_byte(text.start, text.end, 1, c'\r', c'\n') == text.end)


@cython.final
cdef class Cells(Pieces):
    """A line's cells as they are written. An empty line has none."""

    cdef uint8_t separator, quote
    cdef bint skips_spaces  # before a cell

    def __init__(self, type, uint8_t separator, uint8_t quote, bint skips_spaces):
        Pieces.__init__(self, type)
        self.separator, self.quote, self.skips_spaces = separator, quote, skips_spaces

    cdef int start(self, const uint8_t* line, size_t length) except -1 nogil:
        reset(self, line, length)
        self.is_done = not length
        return 0

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef Span rest = self.rest
        cdef const uint8_t* stop
        while first < end and rest.start <= rest.end:
            while self.skips_spaces and rest.start < rest.end and rest.start[0] == c' ':
                rest.start += 1
            stop = rest.start
            if stop[0] == self.quote:
                stop = closing_quote(stop, rest.end)
            stop = first_byte(stop, rest.end, 0, self.separator, self.separator)
            set_span(out, first, Span(rest.start, stop))
            first, rest.start = first + 1, stop + 1
        self.rest, self.is_done = rest, rest.start > rest.end
        return first


@cython.final
cdef class Unquote(TextStep):
    """What a cell stands for. Whatever follows its closing quote is kept as it is."""

    cdef uint8_t quote

    def __init__(self, Column cells, type, uint8_t quote):
        TextStep.__init__(self, [cells], type)
        self.quote = quote

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        if text.start == text.end or text.start[0] != self.quote:
            return 1
        cdef const uint8_t* next = text.start + 1
        cdef const uint8_t* quote = first_byte(next, text.end, 0, self.quote, self.quote)
        if quote + 1 >= text.end:
            text[0] = Span(next, quote)
            return 1
        cdef uint8_t* start = allocate(self.texts, text.end - text.start)
        cdef uint8_t* out = start
        while quote + 1 < text.end and quote[1] == self.quote:
            out, next = copy_padded(out, next, quote + 1 - next), quote + 2
            quote = first_byte(next, text.end, 0, self.quote, self.quote)
        out, next = copy_padded(out, next, quote - next), min(quote + 1, text.end)
        text[0] = Span(start, copy_padded(out, next, text.end - next))
        return 1
