"""The search for a literal, in linear time.

Three of the needle's bytes are compared at 64 places at once. From a place that has all three,
the search is that of Knuth, Morris and Pratt, until no partial match is left.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from fastmr.core._batch cimport BATCH, Batch, Column, Step, Vector, span_at
from fastmr.core._bits cimport Span, shared_length, vectorized
from fastmr.core._memory cimport Buffer

cdef enum:
    STRIDE = 64


@cython.final
cdef class Needle:
    """Bytes to look for."""

    def __init__(self, bytes text):
        self.text, self.borders = Buffer().assign(text), Buffer((len(text) + 1) * sizeof(uint32_t))
        cdef uint32_t* borders = <uint32_t*>self.borders.data
        cdef size_t i, border = 0
        for i in range(1, self.text.size):
            while border and self.text.data[i] != self.text.data[border]:
                border = borders[border]
            border += self.text.data[i] == self.text.data[border]
            borders[i + 1] = border

    cdef void narrow(self, const Vector* texts, Selection* selection,
                     const uint8_t** places) noexcept nogil:
        """Keep the rows that hold the needle, and set `places[row]` to its first occurrence."""
        narrow(self.text.data, self.text.size, <uint32_t*>self.borders.data, texts, selection,
               places)


cdef vectorized narrow(const uint8_t* needle, size_t length, const uint32_t* borders,
                       const Vector* texts, Selection* selection,
                       const uint8_t** places) noexcept nogil:
    cdef size_t i, row, kept = 0
    for i in range(selection.count):
        row = selection.rows[i]
        selection.rows[kept] = row
        places[row] = find(needle, length, borders, span_at(texts, row))
        kept += places[row] != NULL
    selection.count = kept


cdef inline const uint8_t* find(const uint8_t* needle, size_t length, const uint32_t* borders,
                                Span text) noexcept nogil:
    cdef const uint8_t* place = text.start
    cdef size_t matched = 0
    if not length:
        return place
    while True:
        if not matched:
            place = next_candidate(needle, length, Span(place, text.end))
        if place + length > text.end:
            return NULL
        matched += shared_length(place + matched, needle + matched, length - matched)
        if matched == length:
            return place
        place += matched - borders[matched]
        matched = borders[matched]


cdef inline const uint8_t* next_candidate(const uint8_t* needle, size_t length,
                                          Span text) noexcept nogil:
    """The first place with the needle's first, middle and last bytes, or one that is too late."""
    cdef size_t i, middle = length // 2, last = length - 1
    cdef uint8_t differences, rank, best
    while text.start + length <= text.end:
        rank, best = STRIDE, 0
        for i in range(STRIDE):  # a maximum, since that is vectorised and a `break` is not
            differences = (text.start[i] ^ needle[0] | text.start[i + middle] ^ needle[middle]
                           | text.start[i + last] ^ needle[last])
            best = max(best, <uint8_t>(rank & -<uint8_t>(differences == 0)))
            rank -= 1
        if best:
            return text.start + STRIDE - best
        text.start += STRIDE
    return text.end


@cython.final
cdef class Contains(Step):
    cdef Needle needle
    cdef Selection selection
    cdef const uint8_t* places[BATCH]

    def __init__(self, Column text, type, bytes needle):
        Step.__init__(self, [text], [type])
        self.needle = Needle(needle)

    cdef int run(self, Batch batch) except -1 nogil:
        select_wanted(batch, self.args[0], &self.selection)
        self.needle.narrow(self.args[0], &self.selection, self.places)
        mark_selected(&self.selection, self.args[0], batch.count, self.outs[0])
        return 0
