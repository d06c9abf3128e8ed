"""A list is its items one after another, each encoded as `_row_encoding.pxd` says."""

from libc.stdint cimport uint8_t

from fastmr.core._batch cimport Kind, Vector, is_varlen, value_at
from fastmr.core._memory cimport Buffer, reserve
from fastmr.core._row_encoding cimport MAX_FIXED, put_value

cdef enum:
    MOST_LIST = 1 << 30  # bytes: a stored row's length has 32 bits, and encoding may double it


cdef inline int append_items(Buffer lists, const Vector* items, size_t first,
                             size_t end) except -1 nogil:
    """Encode some rows of a vector at the end of a buffer."""
    cdef Kind kind = items.kind
    cdef size_t row, bound = MAX_FIXED * (end - first)
    for row in range(first, end if is_varlen(kind) else first):
        bound += 2 * <size_t>items.lengths[row]
    cdef uint8_t* out = reserve(lists, bound)
    for row in range(first, end):
        out = put_value(out, kind, value_at(items, row))
    lists.size = out - lists.data
    return 0


cdef inline void point_at_lists(Vector* out, size_t count, Buffer lists) noexcept nogil:
    """Complete rows that have only their lengths, once the buffer has stopped growing."""
    cdef const uint8_t* start = lists.data
    cdef size_t row
    for row in range(count):
        out.cells[row].text = start
        start += out.lengths[row]
