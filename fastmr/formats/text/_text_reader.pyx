"""What all text formats share: reading in windows, and seeing a window as bit masks.

A format turns masks into the positions of its records (`index`), then those into batches
(`emit`). Whatever follows the last whole record starts the next window.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from fastmr.core._batch cimport Reader
from fastmr.core._bits cimport vectorized
from fastmr.core._memory cimport BorrowedBytes, Buffer, borrow_padded, scratch
from fastmr.core._simd cimport simd

from fastmr.core.bad_records import Problem


cdef enum:
    MASKS = 8  # two for line endings, and six for the format


cdef class TextReader(Reader):
    def __init__(self, output_types, size_t window, size_t limit):
        Reader.__init__(self, output_types)
        self.window, self.limit = min(window, limit), limit
        self.masks, self.input = Buffer(), Buffer()

    def begin(self, first_ordinal):
        Reader.begin(self, first_ordinal)
        self.lines = self.input.size = 0

    def read_array(self, array):
        """Parse the whole records in an array of bytes."""
        cdef BorrowedBytes text = borrow_padded(array)
        with nogil:
            self.consume(text.data, text.size, True)

    def read_parts(self, array, uint64_t[:, ::1] parts):
        """Parse parts of a text, each a file: rows of its start, end, position and first line.

        The last is filled in here. It counts on from the file before, with a line between.
        """
        cdef BorrowedBytes text = borrow_padded(array)
        cdef Py_ssize_t i
        with nogil:
            for i in range(parts.shape[0]):
                self.part_number, self.window_position, parts[i, 3] = i, parts[i, 2], self.lines
                self.consume(text.data + parts[i, 0], parts[i, 1] - parts[i, 0], True)
                self.lines += 1

    def read_file(self, int file, int64_t start, int64_t end, size_t chunk, bint is_last):
        """Parse a file between two offsets, and return false if it ends sooner.

        Unless this range `is_last`, a record that it cuts waits for the next call.
        """
        cdef size_t wanted, used
        cdef Py_ssize_t count = 1
        cdef Buffer input = self.input
        with nogil:
            while start < end and count:
                # Doubling with a long record keeps its rescans linear.
                wanted = max(chunk, min(input.size, self.limit + 2 - input.size))
                count = input.append_file(file, start, min(wanted, <size_t>(end - start)))
                start += count
                used = self.consume(input.data, input.size, is_last and start == end)
                input.size -= used
                memmove(input.data, input.data + used, input.size)
        return start == end

    @property
    def pending(self):
        """The bytes of a cut record that wait for `read_file` to go on."""
        return self.input.size

    def last_boundary(self, array, size_t start, bint starts_anywhere):
        """The last place from `start` on where a split may end, whatever follows the text."""
        cdef BorrowedBytes text = borrow_padded(array)
        cdef size_t used, window = self.window
        cdef bint saw_all = False
        self.starts_anywhere = starts_anywhere
        with nogil:
            while not saw_all:
                saw_all = window >= text.size - start
                self.look_at(text.data + start, min(window, text.size - start), False)
                used = self.index()
                start += used
                window = self.window if used else 2 * window
        return start

    cdef Py_ssize_t consume(self, const uint8_t* text, size_t length, bint final) except -1 nogil:
        """Push the whole records of a text, and return their size."""
        cdef size_t done = 0, window = self.window, left, used
        cdef bint fits
        while done < length:
            left = length - done
            fits = left <= self.limit or text[length - 1] == c'\r'
            self.look_at(text + done, min(window, left), final and fits and left <= window)
            used = self.index()
            if used:
                self.batch.is_utf8 = self.checks_utf8 and (
                    self.census.is_ascii or simd().is_utf8(self.text, used))
                self.emit()
                self.lines += self.lines_before(used)
                self.window_position += used
                done += used
                window = self.window
            elif min(window, left) <= self.limit:
                if window >= left:
                    break
                window = min(2 * window, self.limit + 1)
            elif text[done + self.limit] == c'\r' and window == self.limit + 1:
                if left == window and not final:
                    break
                window += 1  # a record of just the limit may end in CRLF
            else:
                self.refuse_long_record()
        return done

    cdef int refuse_long_record(self) except -1 with gil:
        self.on_reject(self.lines, b"", Problem.TOO_LONG, self.text[:min(self.length, 80)])
        raise AssertionError("a record over the limit cannot be skipped")

    cdef int look_at(self, const uint8_t* text, size_t length, bint final) except -1 nogil:
        """Make a text the window, and find its line endings."""
        cdef size_t i
        if length and not final and text[length - 1] == c'\r':
            length -= 1  # an LF may yet follow
        self.text, self.length, self.final = text, length, final
        self.blocks = length // 64 + 1
        scratch(self.masks, MASKS * (self.blocks + 2) * sizeof(uint64_t))
        self.breaks, self.returns = self.mask(MASKS - 1), self.mask(MASKS - 2)
        self.match(c'\n', c'\n', self.breaks)
        take_census(text, length, &self.census)
        if self.census.has_returns:
            self.match(c'\r', c'\r', self.returns)
            for i in range(self.blocks):
                self.breaks[i] |= self.returns[i] & ~before(self.breaks, i)
        else:
            memset(self.returns, 0, self.blocks * sizeof(uint64_t))
        return 0

    cdef uint64_t* mask(self, size_t number) noexcept nogil:
        """Room for one of the window's masks, between two blocks of zeros."""
        cdef uint64_t* room = <uint64_t*>self.masks.data + number * (self.blocks + 2)
        room[0] = room[self.blocks + 1] = 0
        return room + 1

    cdef bint match(self, uint8_t a, uint8_t b, uint64_t* out) noexcept nogil:
        """Mark the bytes that equal `a` or `b`, and return whether there are any."""
        cdef size_t last = self.blocks - 1
        cdef uint64_t found = simd().match(self.text, last, a, b, out)
        simd().match(self.text + 64 * last, 1, a, b, out + last)
        out[last] &= (1ULL << (self.length & 63)) - 1
        return (found | out[last]) != 0

    cdef void match_sequence(self, const uint8_t* sequence, size_t length, uint64_t* out,
                             uint64_t* spare) noexcept nogil:
        """Mark the last byte of every occurrence of a sequence."""
        cdef size_t i, block
        self.match(sequence[0], sequence[0], out)
        for i in range(1, length):
            self.match(sequence[i], sequence[i], spare)
            for block in range(self.blocks):
                spare[block] &= after(out, block)
            memcpy(out, spare, self.blocks * sizeof(uint64_t))

    cdef void find_line_ends(self, uint64_t* out) noexcept nogil:
        """Mark the breaks, and the end of a last line that has none."""
        memcpy(out, self.breaks, self.blocks * sizeof(uint64_t))
        if self.final and self.length and not is_marked(out, self.length - 1):
            mark(out, self.length)

    cdef int32_t* list_room(self, Buffer buffer, const uint64_t* masks) except NULL nogil:
        """Room to list a mask's bits, after a -1 that stands for the byte before the window."""
        cdef size_t bound = self.length + 1
        if self.length > self.window:
            bound = simd().count(masks, self.blocks)
        cdef int32_t* room = <int32_t*>scratch(buffer, (bound + 1) * sizeof(int32_t))
        room[0] = -1
        return room + 1

    cdef size_t lines_before(self, size_t position) noexcept nogil:
        cdef uint64_t last = self.breaks[position >> 6] & ((1ULL << (position & 63)) - 1)
        return simd().count(self.breaks, position >> 6) + simd().count(&last, 1)

    cdef Py_ssize_t index(self) except -1 nogil:
        """Find the window's whole records, and return their size."""
        raise NotImplementedError

    cdef int emit(self) except -1 nogil:
        """Push the records that `index` found."""
        raise NotImplementedError


cdef vectorized take_census(const uint8_t* text, size_t length, Census* census) noexcept nogil:
    """Subtraction wraps, so the least of `byte - x` tells how far above `x` the next byte lies."""
    cdef uint8_t least = 255, most = 0, above_return = 255, above_c2 = 255, above_e2 = 255
    cdef size_t i
    for i in range(length):
        least, most = min(least, text[i]), max(most, text[i])
        above_return = min(above_return, <uint8_t>(text[i] - c'\r'))
        above_c2 = min(above_c2, <uint8_t>(text[i] - 0xC2))
        above_e2 = min(above_e2, <uint8_t>(text[i] - 0xE2))
    census.has_returns, census.has_nuls, census.is_ascii = not above_return, not least, most < 0x80
    census.has_wide_leads = above_c2 == 0 or above_e2 <= 1 or most >= 0xEF
