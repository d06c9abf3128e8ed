"""What every aggregate's kernel is: a state for each group, to update, merge and finish."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport Step, Vector
from fastmr.core._bits cimport Span
from fastmr.core._memory cimport allocate
from fastmr.core._simd cimport count_bytes

from fastmr.errors import ResultError

cdef enum:
    LARGE_BLOB = 1 << 12  # bytes

cdef size_t MAX_BLOB = 1ULL << 31  # bytes; with room to grow, its capacity fits 32 bits


cdef class Aggregator(Step):
    """Reduces its input columns to one state for each group."""

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        """Add each row of the inputs to the state of its group."""
        raise NotImplementedError

    cdef int update_one(self, uint8_t** groups, size_t count) except -1 nogil:
        """The fast twin of `update`, for rows that are all of one group."""
        return self.update(groups, count)

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        """Add to a state what another holds."""
        raise NotImplementedError

    cdef int merge_all(self, uint8_t** groups, const uint8_t* others, size_t stride,
                       size_t count) except -1 nogil:
        cdef size_t row
        for row in range(count):
            self.merge(groups[row] + self.offset, others + row * stride + self.offset)
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        """Give each group's result. A group may be asked more than once."""
        raise NotImplementedError

    cdef void take_piece(self, uint8_t* state, uint8_t* piece, size_t size) noexcept nogil:
        """Move a part of a state into `piece`, with about `size` bytes of its blob at most.

        Merging all its pieces gives the state again. Only a blob that can grow large need be cut.
        """
        memcpy(piece, state, self.size)
        memset(state, 0, self.size)

    cdef int spill(self, uint8_t* state) except -1 nogil:
        """Move what can leave memory out of the state of a group that has outgrown its table."""
        return 0

    cdef uint8_t* extend(self, Blob* blob, size_t extra) except NULL nogil:
        """Make room for `extra` more bytes in a blob, and return where they go."""
        cdef size_t capacity = blob.size + extra + blob.size // 2
        cdef uint8_t* data
        if blob.size + extra > blob.capacity:
            if blob.size + extra > MAX_BLOB:
                fail("the values that one group keeps are over the limit of 2 GiB")
            data = allocate(self.arena, capacity)
            if capacity > LARGE_BLOB:  # count it twice: growing or sorting it makes a copy
                self.arena.used += capacity
            if blob.size:
                memcpy(data, blob.data, blob.size)
            blob.data, blob.capacity = data, capacity
        return blob.data + blob.size


cdef size_t count_present(const Vector* values, size_t count) noexcept nogil:
    if not values.has_missing:
        return count
    return count_bytes(Span(&values.missing[0], &values.missing[count]), False, False)


cdef int fail(const char* reason) except -1 with gil:
    raise ResultError(reason.decode())
