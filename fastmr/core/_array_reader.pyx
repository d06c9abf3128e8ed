"""Fills batches from whole columns, which are read where they lie."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcpy

from fastmr.core._batch cimport (
    BATCH, DATE, TIME, Cell, Column, Reader, Vector, clear_missing, is_varlen, set_missing,
    set_text,
)
from fastmr.core._bits cimport Span, unlikely
from fastmr.core._calendar cimport from_instant
from fastmr.core._lists cimport MOST_LIST, append_items, point_at_lists
from fastmr.core._memory cimport PADDING, Arena, BorrowedBytes, Buffer, ObjectArray, allocate

from fastmr.errors import InputError

cdef enum:
    MOST_INLINE = 12  # bytes of text in a view


cdef struct View:  # Arrow's
    uint32_t length
    uint8_t first  # byte of the text, which goes on from here if it is inline
    uint32_t buffer, start


@cython.final
cdef class Cursor:
    """Reads one column."""

    def __cinit__(self):
        self.copies, self.spans = Arena(), Buffer()

    def point_at(self, data):
        cdef Span span
        self.borrowed, self.spans.size = [], 0
        span = self.borrow(data.values)
        self.values, self.values_end = <const Cell*>span.start, span.end
        self.text, self.missing = self.borrow(data.text), self.borrow(data.missing).start
        self.utc_offsets = <const uint32_t*>self.borrow(data.utc_offsets).start
        self.indices = <const int64_t*>self.borrow(data.indices).start
        for buffer in data.buffers or ():
            span = self.borrow(buffer)
            self.spans.append(&span, sizeof(Span))
        self.buffers = NULL if data.buffers is None else <const Span*>self.spans.data
        self.has_items = data.items is not None
        if self.has_items:
            if self.items is None:
                self.items, self.lists = Cursor(), Buffer()
            if self.taken is None or self.taken.type != data.items.type:
                self.taken = Column(data.items.type)
            self.items.point_at(data.items)

    cdef Span borrow(self, object array):
        if array is None:
            return Span(NULL, NULL)
        cdef BorrowedBytes bytes = BorrowedBytes(array)
        self.borrowed.append(bytes)
        return Span(bytes.data, bytes.data + bytes.size)

    cdef int fill(self, Vector* out, size_t start, size_t count) except -1 nogil:
        cdef size_t row
        clear_missing(out)
        if self.missing and memchr(self.missing + start, 1, count):
            memcpy(out.missing, self.missing + start, count)
            out.has_missing = True
        if self.has_items:
            self.fill_lists(out, start, count)
        elif is_varlen(out.kind):
            self.fill_texts(out, start, count)
        else:
            self.fill_fixed(out, start, count)
        for row in range(count if out.has_missing else 0):
            if out.missing[row]:
                out.lengths[row] = 0
                set_missing(out, row)
        return 0

    cdef int fill_texts(self, Vector* out, size_t start, size_t count) except -1 nogil:
        cdef const Cell* offsets = self.values
        cdef const View* view
        cdef Span text, home = self.text
        cdef size_t row, place
        self.copies.reset()
        self.copied.start = NULL
        for row in range(count):
            if out.missing[row]:  # its view or its index may be anything
                continue
            place = self.indices[start + row] if self.indices else start + row
            if not self.buffers:
                text = Span(home.start + offsets[place].integer,
                            home.start + offsets[place + 1].integer)
            elif (view := <const View*>offsets + place).length <= MOST_INLINE:
                text, home.end = Span(&view.first, &view.first + view.length), self.values_end
            else:
                home = self.buffers[view.buffer]
                text = Span(home.start + view.start, home.start + view.start + view.length)
            set_text(out, row, text.start, text.end - text.start)
            if unlikely(home.end - text.end < PADDING):
                out.cells[row].text = self.padded(text)
        return 0

    cdef int fill_lists(self, Vector* out, size_t start, size_t count) except -1 nogil:
        """The items are read a vector at a time, from `first` up to `end`, and encoded."""
        cdef const Cell* offsets = self.values + start
        cdef size_t row, next, stop, before, first = 0, end = 0
        self.lists.size = 0
        for row in range(count):
            before, next = self.lists.size, offsets[row].integer
            while next < offsets[row + 1].integer and not out.missing[row]:
                if next >= end:
                    first, end = next, min(next + BATCH, <size_t>offsets[count].integer)
                    self.items.fill(&self.taken.vector, first, end - first)
                stop = min(<size_t>offsets[row + 1].integer, end)
                append_items(self.lists, &self.taken.vector, next - first, stop - first)
                if self.lists.size - before > MOST_LIST:
                    raise InputError("a list is over the limit of 1 GiB")
                next = stop
            out.lengths[row] = self.lists.size - before
        point_at_lists(out, count, self.lists)
        return 0

    cdef const uint8_t* padded(self, Span text) except NULL nogil:
        cdef uint8_t* copy
        if not text.start or text.start != self.copied.start or text.end != self.copied.end:
            copy = allocate(self.copies, text.end - text.start)
            if text.start:
                memcpy(copy, text.start, text.end - text.start)
            self.copied, self.copy = text, copy
        return self.copy

    cdef void fill_fixed(self, Vector* out, size_t start, size_t count) noexcept nogil:
        cdef size_t row, place
        if not (self.indices or out.kind == DATE or out.kind == TIME):
            memcpy(out.cells, self.values + start, 8 * count)
            return
        for row in range(count):
            if not out.missing[row]:
                place = self.indices[start + row] if self.indices else start + row
                out.cells[row] = self.values[place]
                if out.kind == DATE or out.kind == TIME:
                    out.lengths[row] = self.utc_offsets[place] if self.utc_offsets else 0
                    out.cells[row].integer = from_instant(out.cells[row].integer, out.lengths[row])


cdef class ArrayReader(Reader):
    def __init__(self, output_types):
        Reader.__init__(self, output_types)
        self.cursors = ObjectArray([Cursor() for _ in self.outputs])

    def load(self, arrays, size_t count):
        """Take an array for each output, of which so many rows are to be pushed."""
        for cursor, array in zip(self.cursors.objects, arrays, strict=True):
            assert count <= array.length
            cursor.point_at(array)
        self.next, self.end = 0, count

    def push_some(self):
        """Push a batch, and return false if there was none."""
        return push_rows(self, BATCH)

    def push_all(self):
        push_rows(self, self.end)


cdef bint push_rows(ArrayReader reader, size_t most) except -1:
    cdef size_t i, count = 0, end = min(reader.next + most, reader.end)
    with nogil:
        while reader.next < end:
            count = min(<size_t>BATCH, end - reader.next)
            for i in range(reader.out_count):
                (<Cursor>reader.cursors.items[i]).fill(reader.outs[i], reader.next, count)
            reader.next += count
            reader.push(count)
    return count > 0
