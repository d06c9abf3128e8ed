"""Steps that watch the rows which pass: for a limit to their number, or to their size."""

cimport cython
from libc.stdint cimport UINT64_MAX, uint64_t

from fastmr._sort cimport SortEntry
from fastmr.aggregates._heap cimport heapify, offer
from fastmr.core._batch cimport Batch, Column, Step, Vector, is_varlen
from fastmr.core._bits cimport key_prefix
from fastmr.core._memory cimport Buffer


@cython.final
cdef class PruneByKey(Step):
    """Drops rows that cannot be among the `k` of lowest key, judging by their first 8 bytes."""

    cdef Buffer heap
    cdef size_t k

    def __init__(self, Column key, size_t k):
        Step.__init__(self, [key])
        self.heap, self.k = Buffer(), max(k, 1)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        cdef size_t row
        cdef SortEntry item
        for row in range(batch.count):
            item = SortEntry(key_prefix(keys.cells[row].text, keys.lengths[row]), NULL)
            if self.heap.size < self.k * sizeof(SortEntry):
                self.heap.append(&item, sizeof(SortEntry))
                if self.heap.size == self.k * sizeof(SortEntry):
                    heapify(<SortEntry*>self.heap.data, self.k)
            elif item.prefix > (<SortEntry*>self.heap.data).prefix:
                batch.dropped[row] = batch.has_dropped = True
            else:
                offer(<SortEntry*>self.heap.data, self.k, item)
        return 0


@cython.final
cdef class Limit(Step):
    """Counts the rows that pass, and stops the reader at the one that makes `limit`."""

    cdef uint64_t limit
    cdef public uint64_t rows

    def __init__(self, limit):
        Step.__init__(self, ())
        self.limit = UINT64_MAX if limit is None else min(limit, UINT64_MAX)

    cdef int run(self, Batch batch) except -1 nogil:
        if batch.count >= self.limit - self.rows:
            batch.stop_after(self.limit - self.rows - 1)
        self.rows += batch.count
        return 0


@cython.final
cdef class Meter(Step):
    """Adds up the size of some columns. Whenever it passes `room` bytes, it calls `on_full`."""

    cdef public size_t size
    cdef size_t room
    cdef object on_full

    def __init__(self, columns, size_t room, on_full):
        Step.__init__(self, columns)
        self.room, self.on_full = room, on_full

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t column, row, size = self.size
        for column in range(self.arg_count):
            if is_varlen(self.args[column].kind):
                size += batch.count
                for row in range(batch.count):
                    size += self.args[column].lengths[row]
            else:
                size += batch.count * sizeof(uint64_t)
        self.size = 0 if size > self.room else size
        if size > self.room:
            with gil:
                self.on_full()
        return 0
