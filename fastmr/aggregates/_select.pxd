"""Quickselect of several ranks at once, in expected time that is linear for each of them."""

from libc.stdint cimport uint64_t

from fastmr.core._bits cimport GOLDEN_RATIO, bucket_of, multiply_mix

cdef enum:
    FEW_VALUES = 12  # are sorted by insertion


cdef inline void select(uint64_t* values, size_t start, size_t end, const size_t* ranks,
                        size_t count) noexcept nogil:
    """Put at each of the rising `ranks`, and after it, the value that a sort would put there.

    Only the values from `start` to `end` move.
    """
    cdef size_t middle, below
    cdef uint64_t pivot
    while count and end - start > FEW_VALUES:
        pivot = choose_pivot(values + start, end - start)
        middle = start + partition(values + start, end - start, pivot, False)
        if middle == start:  # the pivot is the lowest, so its copies are in order once in front
            middle += partition(values + start, end - start, pivot, True)
        else:
            below = 0
            while below < count and ranks[below] < middle:
                below += 1
            select(values, start, middle, ranks, below)
        while count and ranks[0] + 1 < middle:
            ranks, count = ranks + 1, count - 1
        start = middle
    if count:
        insertion_sort(values + start, end - start)


cdef inline uint64_t choose_pivot(const uint64_t* values, size_t count) noexcept nogil:
    """The median of three. Their places hang on an address, so no order of values is slow."""
    cdef uint64_t hash = multiply_mix(<uint64_t>values + count, GOLDEN_RATIO)
    cdef size_t third = count // 3, first = bucket_of(hash, third)
    cdef uint64_t a = values[first], b = values[third + bucket_of(hash << 32, third)]
    return max(min(a, b), min(max(a, b), values[count - 1 - first]))


cdef inline size_t partition(uint64_t* values, size_t count, uint64_t pivot,
                             bint takes_equal) noexcept nogil:
    """Move the values below the pivot to the front, with no branch, and count them."""
    cdef size_t i, front = 0
    cdef uint64_t value
    for i in range(count):
        value = values[i]
        values[i], values[front] = values[front], value
        front += value <= pivot if takes_equal else value < pivot
    return front


cdef inline void insertion_sort(uint64_t* values, size_t count) noexcept nogil:
    """Each value sinks all the way, by minimum and maximum, which have no branch to miss."""
    cdef size_t i, j
    cdef uint64_t value
    for i in range(1, count):
        value = values[i]
        for j in range(i, 0, -1):
            values[j], value = max(values[j - 1], value), min(values[j - 1], value)
        values[0] = value
