"""Partitioning: rows go out in segments that are ordered by bucket, and come back by bucket.

A segment is flat bytes with a table of offsets, so it is the same in memory, in a spill file
and on its way to another machine.
"""

cimport cython
from libc.errno cimport EIO
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport Batch, Cell, Column, Step, Vector, span_at
from fastmr.core._bits cimport (
    GOLDEN_RATIO, MULTIPLIER, Span, bucket_of, copy_padded, multiply_mix, prefetch, prefetch_bytes,
    vectorized,
)
from fastmr.core._memory cimport PADDING, Buffer, reserve, scratch
from fastmr.core._row_encoding cimport HEADER, put_header, row_size

import numpy


cdef extern from "platform.h" nogil:
    void fm_discard_memory(size_t, size_t)


cdef enum:
    AHEAD = 64  # rows between prefetching one and copying it
    PREFETCHED = 2048  # bytes ahead of a sequential write, or at the start of an extent
    SMALL_STAGE = 1 << 16  # bytes of staged rows, beyond which a whole segment is expected


@cython.final
cdef class Shuffler:
    """Calls `on_segment(rows, bounds, counts)` with each segment of up to `capacity` bytes.

    All three are arrays: the bytes, where each bucket starts and the last ends, and each one's
    rows. The memory of the first is used again unless the callee holds on to it. A row that is
    larger than `capacity` is a segment of its own.
    """

    def __cinit__(self, size_t buckets, size_t capacity, on_segment):
        self.buckets, self.on_segment = buckets, on_segment
        self.capacity = max(capacity, 2 * PADDING) - PADDING  # so it fills whole pages
        self.rows, self.staged, self.order, self.segment = Buffer(), Buffer(), Buffer(), Buffer()

    def flush(self):
        with nogil:
            self.seal()

    cdef int add(self, const Vector* keys, const Vector* values, const Cell* buckets,
                 size_t count) except -1 nogil:
        cdef size_t done = 0
        while done < count:
            self.add_row(span_at(keys, done), span_at(values, done), buckets[done].integer)
            reserve(self.staged, count * sizeof(StagedRow))
            done += 1
            stage_rows(self, keys, values, buckets, &done, count)
        return 0

    cdef int add_row(self, Span key, Span value, size_t bucket) except -1 nogil:
        cdef size_t size = HEADER + (key.end - key.start) + (value.end - value.start)
        if size > self.capacity:
            return self.seal_alone(key, value, bucket)
        self.make_room(size)
        cdef StagedRow staged = StagedRow(self.rows.size, bucket)
        (<StagedRow*>reserve(self.staged, sizeof(staged)))[0] = staged
        self.staged.size += sizeof(staged)
        put_row(self.rows.data + self.rows.size, key, value)
        self.rows.size += size
        return 0

    cdef int seal_alone(self, Span key, Span value, size_t bucket) except -1 nogil:
        """Make a segment of one large row, with one copy, and keep no memory of that size."""
        cdef size_t later, size = HEADER + (key.end - key.start) + (value.end - value.start)
        self.seal()
        cdef uint32_t* bounds = self.blank_tables()
        cdef uint32_t* counts = bounds + self.buckets + 1
        counts[bucket] = 1
        for later in range(bucket + 1, self.buckets + 1):
            bounds[later] = size
        self.segment.renew(size, True)
        self.segment.size = size
        put_row(self.segment.data, key, value)
        self.hand_over()
        return self.segment.renew(0, False)

    cdef int make_room(self, size_t size) except -1 nogil:
        if self.rows.size + size > self.capacity:
            self.seal()
        if self.rows.size + size <= self.rows.capacity:
            return 0
        if self.rows.size >= SMALL_STAGE:  # doubling all the way would fault in twice the memory
            reserve(self.staged, self.staged.size * self.capacity // self.rows.size)
            size = max(size, self.capacity - self.rows.size)
        return self.rows.grow(self.rows.size + size)

    cdef int seal(self) except -1 nogil:
        """Make a segment of the staged rows, if there are any."""
        cdef uint32_t* bounds
        if self.staged.size:
            bounds = self.blank_tables()
            self.scatter(bounds, bounds + self.buckets + 1)
            self.rows.size = self.staged.size = 0
            self.hand_over()
        return 0

    cdef uint32_t* blank_tables(self) except NULL nogil:
        """Zeroed bounds and counts, with room after them for the staged rows' offsets."""
        cdef size_t tables = tables_size(self.buckets), rows = self.staged.size // sizeof(StagedRow)
        return <uint32_t*>memset(
            scratch(self.order, tables + (rows + AHEAD) * sizeof(uint32_t)), 0, tables)

    cdef int scatter(self, uint32_t* bounds, uint32_t* counts) except -1 nogil:
        """Sort the rows' offsets, then copy the rows in that order: all writes are sequential."""
        cdef const StagedRow* staged = <StagedRow*>self.staged.data
        cdef uint32_t* order = counts + self.buckets
        cdef size_t i, bucket, count = self.staged.size // sizeof(StagedRow)
        for i in range(count):
            counts[staged[i].bucket] += 1
        for bucket in range(self.buckets):
            bounds[bucket + 1] = bounds[bucket] + counts[bucket]
        for i in range(count):
            order[bounds[staged[i].bucket]] = staged[i].offset
            bounds[staged[i].bucket] += 1
        # A small segment that is kept must not hold on to the buffer of a large one.
        if not self.rows.size <= self.segment.capacity <= self.rows.size * 5 // 4:
            self.segment.renew(self.rows.size, True)
        self.segment.size = self.rows.size
        copy_in_order(self.rows.data, order, counts, self.buckets, self.rows.size // count,
                      self.segment.data, bounds)
        return 0

    cdef int hand_over(self) except -1 with gil:
        cdef size_t tables = tables_size(self.buckets)
        offsets = numpy.frombuffer(self.order.data[:tables], numpy.uint32)
        bounds, counts = offsets[:self.buckets + 1].copy(), offsets[self.buckets + 1:]
        self.on_segment(self.segment.array(), bounds, counts)
        if self.segment.views:
            self.retained, self.segment = self.segment, Buffer()
        return 0


cdef inline size_t tables_size(size_t buckets) noexcept nogil:
    return (2 * buckets + 1) * sizeof(uint32_t)


cdef inline void put_row(uint8_t* row, Span key, Span value) noexcept nogil:
    cdef size_t key_size = key.end - key.start, value_size = value.end - value.start
    memcpy(put_header(row, key_size, value_size), key.start, key_size)
    memcpy(row + HEADER + key_size, value.start, value_size)


cdef vectorized stage_rows(Shuffler shuffler, const Vector* keys, const Vector* values,
                           const Cell* buckets, size_t* done, size_t count) noexcept nogil:
    """Append the rows from `done` on for as long as they fit, and advance it."""
    cdef StagedRow* staged = <StagedRow*>(shuffler.staged.data + shuffler.staged.size)
    cdef uint8_t* rows = shuffler.rows.data
    cdef size_t key, value, row, first = done[0], used = shuffler.rows.size
    cdef size_t room = min(shuffler.capacity, shuffler.rows.capacity)
    for row in range(first, count):
        key, value = keys.lengths[row], values.lengths[row]
        if used + HEADER + key + value > room:
            count = row
            break
        staged[row - first] = StagedRow(used, buckets[row].integer)
        prefetch_bytes(rows + used + PREFETCHED, key)
        copy_padded(put_header(rows + used, key, value), keys.cells[row].text, key)
        copy_padded(rows + used + HEADER + key, values.cells[row].text, value)
        used += HEADER + key + value
    shuffler.staged.size += (count - first) * sizeof(StagedRow)
    shuffler.rows.size, done[0] = used, count


cdef vectorized copy_in_order(const uint8_t* rows, const uint32_t* order, const uint32_t* counts,
                              size_t buckets, size_t usual_size, uint8_t* segment,
                              uint32_t* bounds) noexcept nogil:
    cdef uint8_t* out = segment
    cdef size_t bucket, i
    for bucket in range(buckets):
        bounds[bucket] = out - segment
        for i in range(counts[bucket]):
            prefetch_bytes(rows + order[i + AHEAD], usual_size + 32)
            prefetch_bytes(out + PREFETCHED, usual_size)
            out = copy_padded(out, rows + order[i], row_size(rows + order[i]))
        order += counts[bucket]
    bounds[buckets] = out - segment


@cython.final
cdef class Shuffle(Step):
    """Sends each key and value to the bucket that a column names."""

    cdef Shuffler shuffler

    def __init__(self, Column key, Column value, Column bucket, Shuffler shuffler):
        Step.__init__(self, [key, value, bucket])
        self.shuffler = shuffler

    cdef int run(self, Batch batch) except -1 nogil:
        return self.shuffler.add(self.args[0], self.args[1], self.args[2].cells, batch.count)


@cython.final
cdef class RandomBucket(Step):
    """Scatters rows over the buckets, so that each of the first `sampled` is a fair sample.

    The rows of all the others go to the next bucket, where they keep their order and copy faster.
    """

    cdef size_t buckets, sampled

    def __init__(self, type, size_t buckets, size_t sampled):
        Step.__init__(self, (), [type])
        self.buckets, self.sampled = buckets, sampled

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        cdef uint64_t hash
        for row in range(batch.count):
            hash = multiply_mix(batch.first_ordinal + row, GOLDEN_RATIO) * MULTIPLIER
            self.outs[0].cells[row].integer = min(bucket_of(hash, self.buckets), self.sampled)
        return 0


cdef size_t gather_some(const Extent* extents, size_t count, size_t enough,
                        Buffer out) except 0 nogil:
    """Fill `out` from one or more extents until it holds `enough`, and count those taken."""
    cdef size_t taken = 0
    out.size = 0
    while taken < count and (out.size < enough or not taken):
        if taken + 2 < count:
            prefetch_start(extents[taken + 2])
        append_extent(extents[taken], out)
        taken += 1
    return taken


cdef inline int append_extent(Extent extent, Buffer out) except -1 nogil:
    if extent.file < 0:
        return out.append(<void*>extent.start, extent.size)
    if out.append_file(extent.file, extent.start, extent.size) < extent.size:
        raise OSError(EIO, "a spill file is shorter than what was written to it")
    return 0


cdef inline void prefetch_start(Extent extent) noexcept nogil:
    """An extent is too short for the processor to learn that it is being read."""
    cdef int64_t offset
    for offset in range(0, min(extent.size, PREFETCHED) if extent.file < 0 else 0, 64):
        prefetch(<void*>(extent.start + offset))


cdef int gather_all(const Extent* extents, size_t count, Buffer out) except -1 nogil:
    """Replace the content of `out` with some extents."""
    cdef size_t i, total = 0
    for i in range(count):
        total += extents[i].size
    scratch(out, total)
    if total:
        gather_some(extents, count, total, out)
    return 0


def gather(const int64_t[:, ::1] extents):
    """One array of the bytes of some extents: rows of (file, offset or address, size)."""
    cdef Buffer out = Buffer()
    if len(extents):
        with nogil:
            gather_all(<const Extent*>&extents[0, 0], extents.shape[0], out)
    return out.array()


def whole_rows(const uint8_t[::1] data):
    """The size of the whole rows that some bytes start with, or of the first if that is longer."""
    cdef size_t size = data.shape[0], end
    assert size >= HEADER
    with nogil:
        end = row_size(&data[0])
        while end + HEADER <= size and end + row_size(&data[end]) <= size:
            end += row_size(&data[end])
    return end


def discard(const int64_t[:, ::1] extents):
    """Give back the whole pages of the extents that are in memory. They then read as zeros."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(extents.shape[0]):
            if extents[i, 0] < 0:
                fm_discard_memory(extents[i, 1], extents[i, 2])
