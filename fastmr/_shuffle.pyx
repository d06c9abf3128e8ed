"""Partitioning: rows go out in segments that are ordered by bucket, and come back by bucket.

A segment is flat bytes with a table of offsets, so it is the same in memory, in a spill file
and on its way to another machine.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._bits cimport copy_padded, fold, prefetch
from fastmr._memory cimport PADDING, Buffer, View, scratch
from fastmr._pipeline cimport Batch, Column, Step, Vector
from fastmr._rows cimport row_size

import errno


cdef extern from "_platform.h" nogil:
    void fm_populate(void*, size_t)


@cython.final
cdef class Shuffler:
    """Calls `keep(rows, bounds, counts)` with each segment of up to `capacity` bytes.

    The two tables are 32-bit: where each bucket starts and the last ends, and each one's rows.
    `keep` returns true if it holds on to the buffer of rows.
    """

    def __cinit__(self, size_t buckets, size_t capacity, keep):
        self.buckets, self.keep = buckets, keep
        self.capacity = max(capacity, 2 * PADDING) - PADDING  # so it fills whole pages
        self.rows, self.staged, self.order, self.segment = Buffer(), Buffer(), Buffer(), Buffer()

    def flush(self):
        with nogil:
            self.seal()

    cdef int make_room(self, size_t size) except -1 nogil:
        if self.rows.size + size > self.capacity:
            self.seal()
        if self.rows.size + size > self.rows.capacity:
            # Doubling all the way would fault in twice the memory, and in small pages.
            self.rows.grow(max(self.rows.size + size, self.capacity if self.rows.size >> 16 else 0))
        return 0

    cdef int seal(self) except -1 nogil:
        cdef size_t tables = (2 * self.buckets + 1) * sizeof(uint32_t)
        cdef uint32_t* bounds = <uint32_t*>scratch(self.order, tables + self.staged.size // 2)
        if self.staged.size:
            memset(bounds, 0, tables)
            self.scatter(bounds, bounds + self.buckets + 1)
            self.rows.size = self.staged.size = 0
            self.hand_over(tables)
        return 0

    cdef int scatter(self, uint32_t* bounds, uint32_t* counts) except -1 nogil:
        """Sort the rows' offsets, then copy the rows in that order: all writes are sequential."""
        cdef const Staged* staged = <Staged*>self.staged.data
        cdef const uint8_t* rows = self.rows.data
        cdef uint32_t* order = counts + self.buckets
        cdef size_t i, bucket, count = self.staged.size // sizeof(Staged), done = 0
        cdef uint8_t* out
        for i in range(count):
            counts[staged[i].bucket] += 1
        for bucket in range(self.buckets):
            bounds[bucket + 1] = bounds[bucket] + counts[bucket]
        for i in range(count):
            order[bounds[staged[i].bucket]] = staged[i].offset
            bounds[staged[i].bucket] += 1
        # A small segment that is kept must not hold on to the buffer of a large one.
        if not self.rows.size <= self.segment.capacity <= self.rows.size * 5 // 4:
            self.segment.renew(self.rows.size)
            fm_populate(self.segment.data, self.segment.capacity + PADDING)
        out, self.segment.size = self.segment.data, self.rows.size
        for bucket in range(self.buckets):
            bounds[bucket] = out - self.segment.data
            for i in range(done, done + counts[bucket]):
                prefetch(rows + order[i + 32])  # at worst, from the padding
                prefetch(rows + order[i + 32] + 64)
                out = copy_padded(out, rows + order[i], row_size(rows + order[i]))
            done += counts[bucket]
        bounds[self.buckets] = self.segment.size
        return 0

    cdef int hand_over(self, size_t tables) except -1 with gil:
        cdef size_t split = (self.buckets + 1) * sizeof(uint32_t)
        if self.keep(self.segment, self.order.data[:split], self.order.data[split:tables]):
            self.segment = Buffer()
        return 0


@cython.final
cdef class Shuffle(Step):
    """Sends each key and value to the bucket that a column names."""

    cdef Shuffler shuffler

    def __init__(self, Column key, Column value, Column bucket, Shuffler shuffler):
        Step.__init__(self, [key, value, bucket])
        self.shuffler = shuffler

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        cdef const Vector* values = self.args[1]
        cdef const Vector* buckets = self.args[2]
        cdef size_t row
        cdef uint8_t* value
        for row in range(batch.count):
            value = add_row(self.shuffler, buckets.cells[row].integer, keys.cells[row].text,
                            keys.lengths[row], values.lengths[row])
            copy_padded(value, values.cells[row].text, values.lengths[row])
        return 0


@cython.final
cdef class Deal(Step):
    """Scatters rows over the hash buckets, so that each is a fair sample of them all."""

    cdef size_t buckets

    def __init__(self, type, size_t buckets):
        Step.__init__(self, (), [type])
        self.buckets = buckets

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        cdef uint64_t hash
        for row in range(batch.count):
            hash = fold(batch.first_ordinal + row, 0x9E3779B97F4A7C15ULL) * 0xD1342543DE82EF95ULL
            self.outs[0].cells[row].integer = bucket_of(hash, self.buckets)
        return 0


cdef struct Extent:
    int64_t file  # or -1, and then `start` is an address
    int64_t start, size


cdef inline void prefetch_start(Extent extent) noexcept nogil:
    """An extent is too short for the processor to learn that it is being read."""
    cdef int64_t offset
    for offset in range(0, min(extent.size, 1024), 64):
        prefetch(<void*>(extent.start + offset))


def gather(extents, Buffer out):
    """Replace the content of `out` with some extents, given as rows of three 64-bit integers."""
    cdef View view = View(extents)
    cdef const Extent* extent = <Extent*>view.data
    cdef size_t i, total = 0, count = view.size // sizeof(Extent)
    with nogil:
        for i in range(count):
            total += extent[i].size
        scratch(out, total)
        for i in range(count):
            if extent[i].file < 0:
                prefetch_start(extent[min(i + 2, count - 1)])
                out.append(<void*>extent[i].start, extent[i].size)
            else:
                out.append_file(extent[i].file, extent[i].start, extent[i].size)
    if out.size != total:
        raise OSError(errno.EIO, "a spill file is shorter than what was written to it")
