cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from fastmr.core._batch cimport (
    BATCH, Batch, Cell, Vector, clear_missing, inherit_missing, is_active,
)
from fastmr.core._memory cimport Buffer


cdef struct Selection:  # some rows of a batch, in order
    size_t count
    uint32_t rows[BATCH]


@cython.final
cdef class Needle:
    cdef Buffer text
    cdef Buffer borders  # for each prefix, the length of the longest shorter one that it ends with

    cdef void narrow(self, const Vector* texts, Selection* selection,
                     const uint8_t** places) noexcept nogil


cdef inline void select_wanted(Batch batch, const Vector* texts, Selection* out) noexcept nogil:
    """Select the rows that have a text and take the current branch."""
    cdef size_t row, count = 0
    for row in range(batch.count):
        out.rows[count] = row
        count += is_active(batch, row) & (not texts.missing[row])
    out.count = count


cdef inline void mark_selected(const Selection* selection, const Vector* texts, size_t count,
                               Vector* out) noexcept nogil:
    """Give the condition that a row is selected, which is missing where its text is."""
    cdef size_t i
    memset(out.cells, 0, count * sizeof(Cell))
    for i in range(selection.count):
        out.cells[selection.rows[i]].integer = True
    clear_missing(out)
    inherit_missing(out, texts, count)
