from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport BATCH, Reader
from fastmr.core._memory cimport ObjectArray

cdef enum:
    # A batch of large rows ends once it holds this much text, since later steps copy it.
    BATCH_BYTES = 1 << 18
    STRIDE = 16  # of `parents` that are filled at once


cdef class Expand(Reader):
    cdef ObjectArray carried  # the parents' columns of variable length that are gathered
    cdef void* outer  # the parents' Batch, during `run`
    cdef size_t parent, parent_bytes  # the row that is being expanded, and its carried text
    cdef size_t pending, pending_bytes  # the rows that wait to be pushed, and their text
    cdef uint32_t parents[BATCH + STRIDE]  # of the rows as they were pushed
    cdef uint8_t is_used[BATCH]  # for each parent, whether a row of it has reached `MarkUsed`
    cdef uint8_t is_bad[BATCH]  # and whether one has been rejected
    cdef readonly uint64_t parents_used  # since `begin`: those that are used and not bad
    cdef public uint64_t most_rows  # from one split

    cdef int expand(self, size_t parent) except -1 nogil
    cdef int emit(self, size_t size) except -1 nogil
    cdef int push_pending(self) except -1 nogil


cdef inline size_t room(Expand step) noexcept nogil:
    """How many rows of the current parent the batch can take. It is never 0."""
    cdef size_t rows = BATCH - step.pending, left = BATCH_BYTES - step.pending_bytes
    return rows if rows * step.parent_bytes <= left else left // step.parent_bytes + 1


cdef inline int emit_rows(Expand step, size_t count, size_t size) except -1 nogil:
    """Add up to `room` rows that have `size` bytes of text, and return whether more are wanted."""
    cdef uint32_t* parents = step.parents + step.pending
    cdef uint32_t parent = step.parent
    cdef size_t i
    step.pending += count
    while parents < step.parents + step.pending:
        for i in range(STRIDE):
            parents[i] = parent
        parents += STRIDE
    step.pending_bytes += count * step.parent_bytes + size
    if step.pending == BATCH or step.pending_bytes >= BATCH_BYTES:
        step.push_pending()
    return not step.batch.end
