"""Workers put each record behind its key, as a row. The writer keeps the first of each key."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memmove

from fastmr.core._batch cimport BATCH, Batch, Step, Vector, set_text
from fastmr.core._bits cimport Span
from fastmr.core._hash_table cimport HashTable, Key
from fastmr.core._memory cimport BorrowedBytes, Buffer, borrow_padded
from fastmr.core._row_encoding cimport HEADER, put_header, show_rows

cdef enum:
    LEAP = 8  # the factor by which a small table grows
    MOST_LEAPT = 64 << 20  # bytes


@cython.final
cdef class RowHeader(Step):
    """The bytes that start a row whose key is the first column, and whose value is the others."""

    cdef Buffer headers

    def __init__(self, columns, type):
        Step.__init__(self, columns, [type])
        self.headers = Buffer(BATCH * HEADER)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row, column, size
        for row in range(batch.count):
            size = 0
            for column in range(1, self.arg_count):
                size += self.args[column].lengths[row]
            put_header(self.headers.data + row * HEADER, self.args[0].lengths[row], size)
            set_text(self.outs[0], row, self.headers.data + row * HEADER, HEADER)
        return 0


@cython.final
cdef class FirstValues:
    """Takes rows in order, for as long as their keys fit in `room` bytes."""

    cdef HashTable table  # None once they do not
    cdef size_t room

    def __init__(self, size_t room, uint64_t seed):
        self.table, self.room = HashTable(0, 4 * BATCH, seed), room

    @property
    def count(self):
        """Of the keys so far, or None if they did not fit."""
        return None if self.table is None else self.table.count

    def keep(self, uint8_t[::1] rows):
        """Overwrite whole rows with the values of those whose keys are new. Return their size."""
        cdef BorrowedBytes text = borrow_padded(rows.base)
        cdef Span rest = Span(text.data, text.data + text.size)
        cdef uint8_t* start = &rows[0]
        cdef uint8_t* out = start
        cdef bint fits = self.table is not None
        with nogil:
            while fits and rest.start < rest.end:
                out = self.keep_batch(&rest, out)
                fits = self.make_room()
        if not fits:
            self.table = None
        return out - start

    cdef uint8_t* keep_batch(self, Span* rows, uint8_t* out) except NULL nogil:
        cdef Vector keys, values
        cdef size_t i, row, count = show_rows(rows, &keys, &values)
        cdef Key* slot
        for i in range(self.table.probe(&keys, count)):
            row = self.table.absent[i]
            slot = self.table.walk(&keys, row)
            if not slot.high:
                self.table.add(slot, row, &keys)
                memmove(out, values.cells[row].text, values.lengths[row])
                out += values.lengths[row]
        return out

    cdef int make_room(self) except -1 nogil:
        """Grow a table that is half full, and return whether it fits. The old slots count too.

        Every worker waits while its keys move, so it leaps for as long as that wastes little.
        """
        cdef size_t size = self.table.capacity * self.table.stride, growth = 0
        if 2 * self.table.count > self.table.capacity:
            growth = LEAP if LEAP * size <= min(<size_t>MOST_LEAPT, self.room // LEAP) else 2
        if (1 + growth) * size + self.table.arena.used > self.room:
            return False
        if growth:
            self.table.resize(growth * self.table.capacity)
        return True
