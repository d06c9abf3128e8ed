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

    Its columns are a key, whether the row is the left's, its ordinal and its value. A key's right
    rows come first. They are held, and beyond `room` bytes `spill` stores them and gives their
    extent. A joined row's key is the two ordinals. Its value is the left's `left_width` encoded
    values, and then the right's value as one more.
    """

    cdef bint keeps_matched, keeps_left, keeps_right, takes_all
    cdef readonly bint has_repeats  # among the right's keys
    cdef size_t left_width, room
    cdef object spill
    cdef Buffer key
    cdef size_t right_count  # of that key
    cdef bint has_left
    cdef Buffer held  # right rows, each keyed by its ordinal
    cdef Buffer spilled, loaded  # the extents of earlier ones, and one of those read back
    cdef Buffer joined  # the rows that wait to be pushed
    cdef size_t pending

    def __init__(self, columns, type, kind, size_t left_width, size_t room, spill):
        Reader.__init__(self, ())
        Step.__init__(self, columns, [type, type])
        self.keeps_matched, self.takes_all = kind.keeps_matched, kind.takes_all
        self.keeps_left, self.keeps_right = kind.keeps_left, kind.keeps_right
        self.left_width, self.room, self.spill = left_width, room, spill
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
                self.join_left(self.args[2].cells[row].integer, span_at(self.args[3], row))
            else:
                self.hold_right(self.args[2].cells[row].integer, span_at(self.args[3], row))
        return 0

    cdef int hold_right(self, int64_t ordinal, Span value) except -1 nogil:
        cdef size_t size = value.end - value.start
        self.right_count += 1
        self.has_repeats |= self.right_count > 1
        if self.right_count > 1 and not self.takes_all:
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

    cdef int join_left(self, int64_t ordinal, Span value) except -1 nogil:
        self.has_left = True
        if self.right_count:
            return self.pair_with_rights(ordinal, &value) if self.keeps_matched else 0
        return self.emit(ordinal, &value, NULL) if self.keeps_left else 0

    cdef int end_key(self) except -1 nogil:
        if self.keeps_right and not self.has_left:
            self.pair_with_rights(INT64_MAX, NULL)  # so they follow all the left's rows
        self.right_count = self.held.size = self.spilled.size = self.has_left = 0
        return 0

    cdef int pair_with_rights(self, int64_t ordinal, const Span* left) except -1 nogil:
        cdef size_t i
        for i in range(self.spilled.size // sizeof(Extent)):
            gather_all(<Extent*>self.spilled.data + i, 1, self.loaded)
            self.pair_with(ordinal, left, self.loaded)
        return self.pair_with(ordinal, left, self.held)

    cdef int pair_with(self, int64_t ordinal, const Span* left, Buffer rights) except -1 nogil:
        cdef const uint8_t* right = rights.data
        while right < rights.data + rights.size:
            self.emit(ordinal, left, right)
            right += row_size(right)
        return 0

    cdef int emit(self, int64_t ordinal, const Span* left, const uint8_t* right) except -1 nogil:
        """Add a row. A side that is NULL has missing values."""
        cdef size_t left_size = left.end - left.start if left else self.left_width
        cdef size_t right_size = right + row_size(right) - value_of(right) if right else 0
        cdef uint8_t* row = reserve(
            self.joined, HEADER + 2 * MAX_INTEGER + left_size + 2 * right_size + 1)
        cdef uint8_t* value = put_integer(put_integer(row + HEADER, ordinal),
                                          load(right + HEADER) if right else 0)
        cdef uint8_t* end = value + left_size + 1
        if left:
            copy_padded(value, left.start, left_size)[0] = 0
        else:
            memset(value, 0, left_size + 1)
        if right:
            end = put_text(value + left_size, value_of(right), right_size)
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
