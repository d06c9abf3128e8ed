"""Iterators over the pieces of one value. They fill a vector in place, and never hold a list."""

cimport cython
from libc.stdint cimport SIZE_MAX, uint8_t
from libc.string cimport memmove

from fastmr.core._batch cimport (
    BATCH, Cell, Column, Value, Vector, clear_missing, set_missing, set_span, set_value, span_at,
)
from fastmr.core._bits cimport Span, copy_padded
from fastmr.core._expand cimport BATCH_BYTES
from fastmr.core._memory cimport Arena, Buffer, allocate, reserve, scratch
from fastmr.core._row_encoding cimport take_value


cdef class Pieces:
    """A subclass implements `take`. `type` is a piece's."""

    def __init__(self, type):
        self.scratch = Column(type)

    cdef int start(self, const uint8_t* value, size_t length) except -1 nogil:
        """Turn to another value."""
        reset(self, value, length)
        return 0

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        """Put the next pieces in rows from `first` up to `end`, and return the row after them.

        Unless that leaves it done, it takes at least one.
        """
        raise NotImplementedError

    cdef Py_ssize_t skip(self, size_t count) except -1 nogil:
        """Pass over up to `count` of the first pieces, and return how many there were."""
        cdef size_t skipped = 0
        while skipped < count and not self.is_done:
            skipped += self.take(&self.scratch.vector, 0, min(count - skipped, <size_t>BATCH))
        return skipped

    cdef int take_at(self, const Vector* values, size_t row, size_t index,
                     Vector* out) except -1 nogil:
        """Put one piece of a row's value in that row of `out`, and return whether there is one."""
        start_at(self, values, row)
        self.skip(index)
        return not self.is_done and self.take(out, row, row + 1) > row

    cdef Py_ssize_t count(self) except -1 nogil:
        """The number of pieces, in place of taking any."""
        return self.skip(SIZE_MAX)

    cdef int release(self) except -1 nogil:
        """Free the pieces that have been taken. Until then they stay valid, whatever the value."""
        return 0


@cython.final
cdef class ListItems(Pieces):
    """The items of an encoded list."""

    cdef Arena texts

    def __init__(self, type):
        Pieces.__init__(self, type)
        self.texts = Arena()

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef Span rest = self.rest
        cdef Value item
        item.cell.integer = item.length = 0
        while first < end and rest.start < rest.end:
            take_value(&rest.start, out.kind, False, self.texts, &item)
            set_value(out, first, item)
            first += 1
        self.rest, self.is_done = rest, rest.start == rest.end
        return first

    cdef int release(self) except -1 nogil:
        self.texts.reset()
        return 0


@cython.final
cdef class Places(Pieces):
    """The integers from 0 up to a value, which is an integer and comes in place of a text."""

    cdef Py_ssize_t next, stop

    cdef int start(self, const uint8_t* value, size_t length) except -1 nogil:
        self.next, self.stop = 0, Cell(text=value).integer
        self.is_done = self.stop <= 0
        return 0

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef Py_ssize_t i, next = self.next
        cdef Py_ssize_t count = min(<Py_ssize_t>(end - first), self.stop - next)
        for i in range(count):
            out.cells[first + i].integer = next + i
        self.next, self.is_done = next + count, next + count == self.stop
        return first + count


@cython.final
cdef class Sliced(Pieces):
    """Another iterator's pieces `[first:end]`.

    With `takes_rest`, the piece before `end` runs on to the end of the text, as under `maxsplit`.
    """

    cdef Pieces pieces
    cdef Py_ssize_t first, end
    cdef bint takes_rest
    cdef Py_ssize_t wanted  # of this value's pieces, at most so many more

    def __init__(self, type, Pieces pieces, Py_ssize_t first, Py_ssize_t end, takes_rest=False):
        Pieces.__init__(self, type)
        self.pieces, self.first, self.end, self.takes_rest = pieces, first, end, takes_rest

    cdef int start(self, const uint8_t* value, size_t length) except -1 nogil:
        cdef Py_ssize_t count, first = self.first, end = self.end
        if first < 0 or end < 0:
            self.pieces.start(value, length)
            count = self.pieces.count()
            first = max(first + count, 0) if first < 0 else first
            end = max(end + count, 0) if end < 0 else end
        reset(self, value, length)
        self.pieces.start(value, length)
        self.pieces.skip(first)
        self.wanted = end - first
        self.is_done = self.wanted <= 0 or self.pieces.is_done
        return 0

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        end = self.pieces.take(out, first, min(end, first + self.wanted))
        self.wanted -= end - first
        if self.takes_rest and not self.wanted:
            set_span(out, end - 1, Span(span_at(out, end - 1).start, self.rest.end))
        self.size, self.is_done = self.pieces.size, not self.wanted or self.pieces.is_done
        return end

    cdef int release(self) except -1 nogil:
        self.pieces.is_done |= self.is_done
        return self.pieces.release()


@cython.final
cdef class Ngrams(Pieces):
    """Each run of `n` of another iterator's pieces, joined by a space; missing if one of them is.

    Pieces that lie one space apart are not copied. Others are joined once, and their n-grams
    overlap in that copy.
    """

    cdef Pieces pieces
    cdef size_t n
    cdef Buffer window  # the spans of the pieces that a coming n-gram has; NULLs if missing
    cdef Arena texts
    cdef Buffer kept, spare  # the window's text at the last two releases

    def __init__(self, type, Pieces pieces, size_t n):
        Pieces.__init__(self, type)
        self.pieces, self.n = pieces, n
        self.window, self.texts, self.kept, self.spare = Buffer(), Arena(), Buffer(), Buffer()

    cdef int start(self, const uint8_t* value, size_t length) except -1 nogil:
        self.window.size, self.is_done = 0, False
        return self.pieces.start(value, length)

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef size_t held = self.fill_window(end - first + self.n - 1)
        cdef size_t count = 0, size = 0, most = min(held + 1 - min(held + 1, self.n), end - first)
        cdef Span* pieces = <Span*>self.window.data
        cdef Span* lasts = pieces + (self.n - 1 if most else 0)
        cdef bint has_missing = False
        if most and not are_joined(pieces, held):
            has_missing = join(pieces, held, allocate(self.texts, joined_size(pieces, held)))
        while count < most and size < BATCH_BYTES:
            if has_missing and not are_joined(pieces + count, self.n):
                set_missing(out, first + count)
            else:
                set_span(out, first + count, Span(pieces[count].start, lasts[count].end))
            size += out.lengths[first + count]
            count += 1
        self.size, self.is_done = size, self.pieces.is_done and held - count < self.n
        if not self.is_done:
            self.window.size = (held - count) * sizeof(Span)
            memmove(pieces, pieces + count, self.window.size)
        return first + count

    cdef inline Py_ssize_t fill_window(self, size_t wanted) except -1 nogil:
        """Hold `wanted` pieces if there are so many, and return how many are held."""
        cdef Vector* taken = &self.scratch.vector
        cdef size_t row, count, held = self.window.size // sizeof(Span)
        cdef Span* added
        while held < wanted and not self.pieces.is_done:
            clear_missing(taken)
            count = self.pieces.take(taken, 0, min(wanted - held, <size_t>BATCH))
            added = <Span*>reserve(self.window, count * sizeof(Span))
            for row in range(count):
                added[row] = span_at(taken, row)
            for row in range(count if taken.has_missing else 0):
                if taken.missing[row]:
                    added[row] = Span(NULL, NULL)
            held += count
            self.window.size = held * sizeof(Span)
        return held

    cdef Py_ssize_t skip(self, size_t count) except -1 nogil:
        return self.pieces.skip(count)

    cdef Py_ssize_t count(self) except -1 nogil:
        return max(self.pieces.count() + 1 - <Py_ssize_t>self.n, 0)

    cdef int release(self) except -1 nogil:
        """The window's pieces are still needed, so they are copied first."""
        cdef Span* pieces = <Span*>self.window.data
        cdef size_t held = 0 if self.is_done else self.window.size // sizeof(Span)
        self.kept.swap(self.spare)
        join(pieces, held, scratch(self.kept, joined_size(pieces, held)))
        self.texts.reset()
        self.pieces.is_done |= self.is_done
        return self.pieces.release()


cdef inline bint are_joined(const Span* pieces, size_t count) noexcept nogil:
    """Whether none is missing, and each but the last has one space between it and the next."""
    cdef size_t i
    for i in range(count - 1):
        if <size_t>pieces[i].end + 1 != <size_t>pieces[i + 1].start or pieces[i].end[0] != c' ':
            return False
    return pieces[0].start != NULL


cdef inline size_t joined_size(const Span* pieces, size_t count) noexcept nogil:
    cdef size_t i, size = count
    for i in range(count):
        size += pieces[i].end - pieces[i].start
    return size


cdef bint join(Span* pieces, size_t count, uint8_t* out) noexcept nogil:
    """Move pieces to `out`, each with a space after it. Return whether any is missing."""
    cdef size_t i, length
    cdef bint has_missing = False
    for i in range(count):
        if not pieces[i].start:
            has_missing = True
            continue
        length = pieces[i].end - pieces[i].start
        pieces[i] = Span(out, copy_padded(out, pieces[i].start, length))
        out[length] = c' '
        out += length + 1
    return has_missing
