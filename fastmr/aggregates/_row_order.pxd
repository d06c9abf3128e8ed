"""Compares two rows of a batch as their encoded keys would, without encoding them."""

from libc.stdint cimport int64_t

from fastmr.core._batch cimport NUMBER, Cell, Vector, is_varlen
from fastmr.core._bits cimport compare_bytes
from fastmr.core._row_encoding cimport Encode, sortable


cdef inline int64_t ordered(Cell number) noexcept nogil:
    number.number += 0.0  # -0.0 ties with 0.0
    return sortable(number.integer)


cdef inline bint are_alike(Encode columns, size_t a, size_t b) noexcept nogil:
    """Whether two rows are sure to have the same encoding."""
    cdef size_t i
    for i in range(columns.arg_count):
        if (columns.args[i].missing[a] or columns.args[i].missing[b]
                or compare_values(columns.args[i], a, b)):
            return False
    return True


cdef inline int compare_ranks(Encode rank, size_t a, size_t b) noexcept nogil:
    """As two rows' encodings would compare, or 0 if a missing value may decide."""
    cdef size_t i
    cdef int order
    for i in range(rank.arg_count):
        if rank.args[i].missing[a] or rank.args[i].missing[b]:
            break
        order = compare_values(rank.args[i], a, b)
        if order:
            return -order if rank.descending.data[i] else order
    return 0


cdef inline int compare_values(const Vector* values, size_t a, size_t b) noexcept nogil:
    cdef Cell x = values.cells[a], y = values.cells[b]
    if is_varlen(values.kind):
        return compare_bytes(x.text, values.lengths[a], y.text, values.lengths[b])
    if values.kind == NUMBER:
        x.integer, y.integer = ordered(x), ordered(y)
    return (x.integer > y.integer) - (x.integer < y.integer)
