"""Readers of lines and of words."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport BATCH, Vector, set_span, set_text
from fastmr.core._bits cimport Span, trimmed
from fastmr.core._blanks cimport after_debris
from fastmr.core._memory cimport Buffer
from fastmr.core._simd cimport simd
from fastmr.formats.text._text_reader cimport TextReader, after, before, is_marked


@cython.final
cdef class LineReader(TextReader):
    """Each line is a record. If lines have fields, blank ones and debris are passed over."""

    cdef Buffer positions
    cdef int32_t* ends
    cdef size_t count
    cdef bint has_fields
    cdef size_t first  # the first line that the batch looked at

    def __init__(self, type, bint has_fields, window, limit):
        TextReader.__init__(self, [type], window, limit)
        self.positions, self.has_fields = Buffer(), has_fields

    cdef Py_ssize_t index(self) except -1 nogil:
        cdef uint64_t* ends = self.mask(0)
        self.find_line_ends(ends)
        self.ends = self.list_room(self.positions, ends)
        self.count = simd().positions(ends, self.blocks, <uint32_t*>self.ends)
        return min(<size_t>(self.ends[<Py_ssize_t>self.count - 1] + 1), self.length)

    cdef inline Span line(self, Py_ssize_t number) noexcept nogil:
        cdef const uint8_t* start = self.text + self.ends[number - 1] + 1
        cdef const uint8_t* end = self.text + self.ends[number]
        if self.has_fields:
            start = after_debris(start, end)
        return Span(start, end - (self.census.has_returns and end > start and end[-1] == c'\r'))

    cdef inline bint is_record(self, Span line) noexcept nogil:
        return not self.has_fields or trimmed(line.start, line.end).start < line.end

    cdef int emit(self) except -1 nogil:
        cdef Vector* out = self.outs[0]
        cdef size_t number, rows
        cdef Span line
        self.first = 0
        while self.first < self.count:
            rows = 0
            for number in range(self.first, min(self.first + BATCH, self.count)):
                line = self.line(number)
                set_span(out, rows, line)
                rows += self.is_record(line)
            self.push(rows)
            self.first += BATCH
        return 0

    cdef tuple locate(self, size_t row):
        cdef size_t number = self.first if self.has_fields else self.first + row
        cdef Span line = self.line(number)
        while self.has_fields and (row or not self.is_record(line)):
            row -= self.is_record(line)
            number += 1
            line = self.line(number)
        return self.lines + number, line.start[:line.end - line.start]


@cython.final
cdef class WordReader(TextReader):
    """Each run of bytes between white space and delimiters is a record."""

    cdef Buffer delimiters  # each is a byte that holds its length, then its UTF-8
    cdef Buffer start_positions, end_positions
    cdef int32_t* starts
    cdef int32_t* ends
    cdef size_t count
    cdef size_t first  # the batch's first word

    def __init__(self, type, delimiters, window, limit):
        TextReader.__init__(self, [type], window, limit)
        encoded = [delimiter.encode() for delimiter in delimiters]
        self.delimiters = Buffer().assign(b"".join([bytes([len(d)]) + d for d in encoded]))
        self.start_positions, self.end_positions = Buffer(), Buffer()

    cdef Py_ssize_t index(self) except -1 nogil:
        cdef uint64_t* letters = self.find_letters()
        cdef uint64_t* starts = self.mask(1)
        cdef uint64_t* ends = self.mask(2)
        cdef size_t i
        for i in range(self.blocks):
            starts[i] = letters[i] & ~after(letters, i)
            ends[i] = ~letters[i] & after(letters, i)
        self.starts = self.list_room(self.start_positions, starts)
        self.ends = self.list_room(self.end_positions, ends)
        simd().positions(starts, self.blocks, <uint32_t*>self.starts)
        self.count = simd().positions(ends, self.blocks, <uint32_t*>self.ends)
        if self.final or not is_marked(ends, self.length):
            return self.length
        self.count -= 1  # the last word may go on
        return self.starts[self.count]

    cdef uint64_t* find_letters(self) noexcept nogil:
        cdef uint64_t* letters = self.mask(0)
        cdef uint64_t* feeds = self.mask(1)
        cdef const uint8_t* delimiter = self.delimiters.data
        cdef size_t i
        self.match(c' ', c'\t', letters)
        self.match(c'\f', c'\r', feeds)
        for i in range(self.blocks):
            letters[i] = ~(letters[i] | feeds[i] | self.breaks[i])
        letters[self.blocks - 1] &= (1ULL << (self.length & 63)) - 1
        while delimiter < self.delimiters.data + self.delimiters.size:
            self.unmark(letters, delimiter + 1, delimiter[0])
            delimiter += 1 + delimiter[0]
        return letters

    cdef void unmark(self, uint64_t* letters, const uint8_t* delimiter,
                     size_t length) noexcept nogil:
        cdef uint64_t* found = self.mask(1)
        cdef size_t i, _
        self.match_sequence(delimiter, length, found, self.mask(2))
        for _ in range(length):
            for i in range(self.blocks):
                letters[i] &= ~found[i]
                found[i] = before(found, i)

    cdef int emit(self) except -1 nogil:
        cdef Vector* out = self.outs[0]
        cdef const uint8_t* text = self.text
        cdef const int32_t* starts
        cdef const int32_t* ends
        cdef size_t row, rows
        self.first = 0
        while self.first < self.count:
            starts, ends = self.starts + self.first, self.ends + self.first
            rows = min(<size_t>BATCH, self.count - self.first)
            for row in range(rows):
                set_text(out, row, text + <uint32_t>starts[row], ends[row] - starts[row])
            self.push(rows)
            self.first += rows
        return 0

    cdef tuple locate(self, size_t row):
        cdef size_t start = self.starts[self.first + row], end = self.ends[self.first + row]
        return self.lines + self.lines_before(start), self.text[start:end]
