"""A list is its items one after another, each encoded as `_row_encoding.pxd` says."""

from libc.stdint cimport uint8_t

from fastmr.core._batch cimport Vector, is_varlen, value_at
from fastmr.core._memory cimport Buffer, reserve
from fastmr.core._row_encoding cimport MAX_FIXED, put_value

cdef enum:
    MOST_LIST = 1 << 30  # bytes: a stored row's length has 32 bits, and encoding may double it


cdef inline int append_items(Buffer lists, const Vector* items, size_t first,
                             size_t end) except -1 nogil:
    """Encode some rows of a vector at the end of a buffer."""
    cdef size_t row
    cdef uint8_t* out
    for row in range(first, end):
        out = reserve(lists, MAX_FIXED + 2 * <size_t>items.lengths[row] * is_varlen(items.kind))
        lists.size = put_value(out, items.kind, value_at(items, row)) - lists.data
    return 0


cdef inline void point_at_lists(Vector* out, size_t count, Buffer lists) noexcept nogil:
    """Complete rows that have only their lengths, once the buffer has stopped growing."""
    cdef const uint8_t* start = lists.data
    cdef size_t row
    for row in range(count):
        out.cells[row].text = start
        start += out.lengths[row]
