"""The reduce side of a join: it pairs the rows of each key, which a sort has brought together."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t
from libc.string cimport memset

from fastmr._shuffle cimport Extent, gather_all
from fastmr.core._batch cimport BATCH, Batch, Reader, Step, span_at
from fastmr.core._bits cimport Span, compare_bytes, copy_padded, load
from fastmr.core._expand cimport BATCH_BYTES
from fastmr.core._memory cimport Buffer, reserve
from fastmr.core._row_encoding cimport (
    HEADER, MAX_INTEGER, put_header, put_integer, put_text, row_size, show_row, value_of,
)


@cython.final
cdef class MergeJoin(Reader):
    """The last step after sorted rows, and the reader of the joined ones.

    Its columns are a key, whether the row is the probe side's, its ordinal and its value. A key's
    build rows come first. They are held, and beyond `room` bytes `spill` stores them and gives
    their extent. A joined row's key is the two ordinals. Its value is the probe row's
    `probe_width` encoded values, and then the build row's value as one more.
    """

    cdef bint keeps_matched, keeps_probe, keeps_build, takes_all
    cdef readonly bint has_repeats  # among the build side's keys
    cdef size_t probe_width, room
    cdef object spill
    cdef Buffer key
    cdef size_t build_count  # of that key
    cdef bint has_probe
    cdef Buffer held  # build rows, each keyed by its ordinal
    cdef Buffer spilled, loaded  # the extents of earlier ones, and one of those read back
    cdef Buffer joined  # the rows that wait to be pushed
    cdef size_t pending

    def __init__(self, columns, type, kind, size_t probe_width, size_t room, spill):
        Reader.__init__(self, ())
        Step.__init__(self, columns, [type, type])
        self.keeps_matched, self.takes_all = kind.keeps_matched, kind.takes_all
        self.keeps_probe, self.keeps_build = kind.keeps_probe, kind.keeps_build
        self.probe_width, self.room, self.spill = probe_width, room, spill
        self.key, self.held, self.joined = Buffer(), Buffer(), Buffer()
        self.spilled, self.loaded = Buffer(), Buffer()

    def flush(self):
        """No more rows of the last key will come."""
        with nogil:
            self.end_key()
            self.push_pending()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        cdef Span key
        for row in range(batch.count):
            key = span_at(self.args[0], row)
            if compare_bytes(key.start, key.end - key.start, self.key.data, self.key.size):
                self.end_key()
                self.key.size = 0
                self.key.append(key.start, key.end - key.start)
            if self.args[1].cells[row].integer:
                self.join_probe(self.args[2].cells[row].integer, span_at(self.args[3], row))
            else:
                self.hold_build(self.args[2].cells[row].integer, span_at(self.args[3], row))
        return 0

    cdef int hold_build(self, int64_t ordinal, Span value) except -1 nogil:
        cdef size_t size = value.end - value.start
        self.build_count += 1
        self.has_repeats |= self.build_count > 1
        if self.build_count > 1 and not self.takes_all:
            return 0
        if self.held.size > self.room:
            self.spill_held()
        put_header(reserve(self.held, HEADER), sizeof(ordinal), size)
        self.held.size += HEADER
        self.held.append(&ordinal, sizeof(ordinal))
        return self.held.append(value.start, size)

    cdef int spill_held(self) except -1 with gil:
        file, start = self.spill(self.held.data[:self.held.size])
        cdef Extent extent = Extent(file, start, self.held.size)
        self.held.size = 0
        return self.spilled.append(&extent, sizeof(extent))

    cdef int join_probe(self, int64_t ordinal, Span value) except -1 nogil:
        self.has_probe = True
        if self.build_count:
            return self.pair_with_builds(ordinal, &value) if self.keeps_matched else 0
        return self.emit(ordinal, &value, NULL) if self.keeps_probe else 0

    cdef int end_key(self) except -1 nogil:
        if self.keeps_build and not self.has_probe:
            self.pair_with_builds(INT64_MAX, NULL)  # so they follow all the probe rows
        self.build_count = self.held.size = self.spilled.size = self.has_probe = 0
        return 0

    cdef int pair_with_builds(self, int64_t ordinal, const Span* probe) except -1 nogil:
        cdef size_t i
        for i in range(self.spilled.size // sizeof(Extent)):
            gather_all(<Extent*>self.spilled.data + i, 1, self.loaded)
            self.pair_with(ordinal, probe, self.loaded)
        return self.pair_with(ordinal, probe, self.held)

    cdef int pair_with(self, int64_t ordinal, const Span* probe, Buffer builds) except -1 nogil:
        cdef const uint8_t* build = builds.data
        while build < builds.data + builds.size:
            self.emit(ordinal, probe, build)
            build += row_size(build)
        return 0

    cdef int emit(self, int64_t ordinal, const Span* probe, const uint8_t* build) except -1 nogil:
        """Add a row. A side that is NULL has missing values."""
        cdef size_t probe_size = probe.end - probe.start if probe else self.probe_width
        cdef size_t build_size = build + row_size(build) - value_of(build) if build else 0
        cdef uint8_t* row = reserve(
            self.joined, HEADER + 2 * MAX_INTEGER + probe_size + 2 * build_size + 1)
        cdef uint8_t* value = put_integer(put_integer(row + HEADER, ordinal),
                                          load(build + HEADER) if build else 0)
        cdef uint8_t* end = value + probe_size + 1
        if probe:
            copy_padded(value, probe.start, probe_size)[0] = 0
        else:
            memset(value, 0, probe_size + 1)
        if build:
            end = put_text(value + probe_size, value_of(build), build_size)
        put_header(row, value - row - HEADER, end - value)
        self.joined.size += end - row
        self.pending += 1
        if self.pending == BATCH or self.joined.size >= BATCH_BYTES:
            self.push_pending()
        return 0

    cdef int push_pending(self) except -1 nogil:
        cdef const uint8_t* row = self.joined.data
        cdef size_t i, count = self.pending
        for i in range(count):
            row = show_row(row, self.outs[0], self.outs[1], i)
        self.pending = self.joined.size = 0
        return self.push(count)
