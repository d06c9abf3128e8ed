"""An index says where a text's pieces lie. A row of it is an array of cuts, and a count of pieces.

The first cut is one byte before the text. Then comes each piece's end, after its start if the cuts
are paired. Otherwise a piece starts one byte after the last.
"""

from libc.stdint cimport uint8_t, uint32_t

from fastmr.core._batch cimport Vector
from fastmr.core._bits cimport Span


cdef inline Span piece_at(const Vector* index, const Vector* texts, size_t row, size_t place,
                          bint is_paired) noexcept nogil:
    cdef const uint32_t* cuts = <const uint32_t*>index.cells[row].text
    cdef const uint32_t* end = cuts + (place + 1 << is_paired)
    cdef const uint8_t* text = texts.cells[row].text
    return Span(text + (end[-1] - cuts[0] - is_paired), text + (end[0] - cuts[0] - 1))
