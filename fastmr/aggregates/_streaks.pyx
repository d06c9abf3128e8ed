"""Streaks of neighbouring rows with one key, as sorted input has. Folding them needs no table."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport BATCH, Vector
from fastmr.core._bits cimport are_equal, vectorized
from fastmr.core._simd cimport list_flagged


cdef size_t count_streaks(const uint64_t* hashes, size_t count) noexcept nogil:
    """By their hashes alone, which is enough to tell whether folding would pay."""
    cdef uint8_t is_first[BATCH]
    cdef uint32_t firsts[BATCH + 16]
    flag_new_hashes(hashes, count, is_first)
    return list_flagged(is_first, count, firsts)


cdef size_t list_streaks(const Vector* keys, const uint64_t* hashes, size_t count,
                         uint8_t* is_first, uint32_t* firsts) noexcept nogil:
    """Flag, list and count the rows whose keys differ from those before them."""
    flag_new_hashes(hashes, count, is_first)
    flag_new_texts(keys, count, is_first)
    return list_flagged(is_first, count, firsts)


cdef vectorized flag_new_hashes(const uint64_t* hashes, size_t count,
                                uint8_t* is_first) noexcept nogil:
    cdef size_t row
    is_first[0] = True
    for row in range(1, count):
        is_first[row] = hashes[row] != hashes[row - 1]


cdef vectorized flag_new_texts(const Vector* keys, size_t count, uint8_t* is_first) noexcept nogil:
    """Also flag any row that shares only its hash with the one before."""
    cdef uint8_t follows[BATCH]
    cdef uint32_t rows[BATCH + 16]
    cdef size_t i, row, length
    for row in range(count):
        follows[row] = not is_first[row]
    for i in range(list_flagged(follows, count, rows)):
        row, length = rows[i], keys.lengths[rows[i]]
        is_first[row] = not (length == keys.lengths[row - 1]
                             and are_equal(keys.cells[row].text, keys.cells[row - 1].text, length))
