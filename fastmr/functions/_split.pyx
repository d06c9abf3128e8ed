"""The pieces of a text. Each block of 64 bytes becomes a mask of the places where it is cut."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from fastmr.core._batch cimport Vector, set_span
from fastmr.core._bits cimport Span, shared_length, trailing_zeros, unlikely, vectorized
from fastmr.core._memory cimport Buffer
from fastmr.core._simd cimport simd
from fastmr.functions._characters cimport character_size, continues, count_characters, is_space
from fastmr.functions._pieces cimport Pieces, reset

cdef enum:
    CHUNK = 32  # blocks that are flagged at once
    SPACE = 1  # the flag of ASCII white space
    MAY_START_SPACE = 2  # and of a byte that starts wider white space, among other characters


cdef class Splitter(Pieces):
    """A subclass implements `cuts_in`. Its blocks cover one position more than the text."""

    def __init__(self, type):
        Pieces.__init__(self, type)
        self.simd = simd()

    cdef uint64_t cuts_in(self, const uint8_t* block) noexcept nogil:
        return 0

    cdef int mark(self, const uint8_t* text, size_t length, uint64_t* masks) except -1 nogil:
        """Give the cuts of all a text's blocks at once. Only a splitter that has `glue` can."""
        raise NotImplementedError


cdef inline const uint8_t* next_cut(Splitter splitter, Cuts* cuts) noexcept nogil:
    """The place of the next cut, or NULL if there is none."""
    while unlikely(not cuts.mask):
        if splitter.rest.end - cuts.block < BLOCK:
            return NULL
        cuts.block += BLOCK
        cuts.mask = splitter.cuts_in(cuts.block)
    cdef uint64_t mask = cuts.mask
    cuts.mask &= mask - 1
    return cuts.block + trailing_zeros(mask)


cdef inline uint64_t matches(Splitter splitter, const uint8_t* block, uint8_t byte) noexcept nogil:
    cdef uint64_t mask
    return splitter.simd.match(block, 1, byte, byte, &mask)


cdef inline uint64_t within(Splitter splitter, const uint8_t* block) noexcept nogil:
    """The bytes of a block that are the text's."""
    cdef size_t length = splitter.rest.end - block
    return ((1ULL << (length & 63)) - 1) | -<uint64_t>(length >= BLOCK)


cdef inline Py_ssize_t take_between(Splitter splitter, size_t gap, Vector* out, size_t first,
                                    size_t end) noexcept nogil:
    """Take pieces that end at a cut or with the text. The next starts `gap` bytes after a cut."""
    cdef Cuts cuts = splitter.cuts
    cdef const uint8_t* start = splitter.rest.start
    cdef const uint8_t* cut
    cdef size_t row
    for row in range(first, end):
        if unlikely(not (cut := next_cut(splitter, &cuts))):
            set_span(out, row, Span(start, splitter.rest.end))
            splitter.is_done = True
            return row + 1
        set_span(out, row, Span(start, cut))
        start = cut + gap
    splitter.cuts, splitter.rest.start = cuts, start
    return end


@cython.final
cdef class Separated(Splitter):
    """As `split(separator)`."""

    cdef Buffer separator
    cdef const uint8_t* free  # where the last separator ends, since two cannot overlap

    def __init__(self, type, separator):
        Splitter.__init__(self, type)
        self.separator = Buffer().assign(separator)
        self.glue = separator if len(separator) == 1 else None

    cdef inline int start(self, const uint8_t* text, size_t length) except -1 nogil:
        reset(self, text, length)
        self.free = text
        self.cuts = Cuts(text, self.cuts_in(text))
        return 0

    cdef inline uint64_t cuts_in(self, const uint8_t* block) noexcept nogil:
        cdef uint64_t firsts = matches(self, block, self.separator.data[0]) & within(self, block)
        return firsts if self.separator.size == 1 else self.whole_separators(block, firsts)

    cdef int mark(self, const uint8_t* text, size_t length, uint64_t* masks) except -1 nogil:
        cdef size_t last = length // BLOCK
        reset(self, text, length)
        self.simd.match(text, last, self.separator.data[0], self.separator.data[0], masks)
        masks[last] = self.cuts_in(text + last * BLOCK)
        return 0

    cdef uint64_t whole_separators(self, const uint8_t* block, uint64_t firsts) noexcept nogil:
        cdef size_t size = self.separator.size
        cdef uint64_t found = 0
        cdef const uint8_t* place
        while firsts:
            place = block + trailing_zeros(firsts)
            if (place >= self.free and self.rest.end - place >= size
                    and shared_length(place, self.separator.data, size) == size):
                found |= firsts & -firsts
                self.free = place + size
            firsts &= firsts - 1
        return found

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        return take_between(self, self.separator.size, out, first, end)

    cdef int take_at(self, const Vector* values, size_t row, size_t index,
                     Vector* out) except -1 nogil:
        self.start(values.cells[row].text, values.lengths[row])
        cdef Cuts cuts = self.cuts
        cdef const uint8_t* start = self.rest.start
        cdef size_t _
        for _ in range(index):
            if not (start := next_cut(self, &cuts)):
                return False
            start += self.separator.size
        set_span(out, row, Span(start, next_cut(self, &cuts) or self.rest.end))
        return True


@cython.final
cdef class Characters(Splitter):
    """A text's characters, or its bytes if the type says so."""

    cdef bint is_bytes

    def __init__(self, type):
        Splitter.__init__(self, type)
        self.is_bytes = type.is_bytes

    cdef int start(self, const uint8_t* text, size_t length) except -1 nogil:
        reset(self, text, length)
        self.cuts.block, self.is_done = NULL, not length  # `count` needs no cuts
        return 0

    cdef inline uint64_t cuts_in(self, const uint8_t* block) noexcept nogil:
        cdef uint8_t flags[BLOCK]
        if self.is_bytes:
            return within(self, block)
        flag_continuations(block, flags)
        return matches(self, flags, False) & within(self, block)

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        if not self.cuts.block:
            self.cuts = Cuts(self.rest.start, self.cuts_in(self.rest.start) & ~1ULL)
        return take_between(self, 0, out, first, end)

    cdef Py_ssize_t count(self) except -1 nogil:
        return self.size if self.is_bytes else count_characters(self.rest)


cdef vectorized flag_continuations(const uint8_t* block, uint8_t* flags) noexcept nogil:
    cdef size_t i
    for i in range(BLOCK):
        flags[i] = continues(block[i])


@cython.final
cdef class Words(Splitter):
    """As `split()`. It cuts at each word's start and at its end."""

    cdef bint is_bytes
    cdef uint64_t was_letter  # whether the last block ended within a word
    cdef uint64_t overhang  # the bytes of the next block that end a wide space

    def __init__(self, type):
        Splitter.__init__(self, type)
        self.is_bytes, self.glue = type.is_bytes, b" x "

    cdef int start(self, const uint8_t* text, size_t length) except -1 nogil:
        reset(self, text, length)
        self.was_letter = self.overhang = 0
        self.cuts = Cuts(text, self.cuts_in(text))
        return 0

    cdef inline uint64_t cuts_in(self, const uint8_t* block) noexcept nogil:
        cdef uint8_t flags[BLOCK]
        flag_spaces(block, 1, self.is_bytes, flags)
        return self.edges(block, matches(self, flags, SPACE), matches(self, flags, MAY_START_SPACE))

    cdef int mark(self, const uint8_t* text, size_t length, uint64_t* masks) except -1 nogil:
        cdef uint8_t flags[CHUNK * BLOCK]
        cdef uint64_t leads[CHUNK]
        cdef size_t i, count, left = length // BLOCK + 1
        reset(self, text, length)
        self.was_letter = self.overhang = 0
        while count := min(left, <size_t>CHUNK):
            flag_spaces(text, count, self.is_bytes, flags)
            self.simd.match(flags, count, SPACE, SPACE, masks)
            self.simd.match(flags, count, MAY_START_SPACE, MAY_START_SPACE, leads)
            for i in range(count):
                masks[i] = self.edges(text + i * BLOCK, masks[i], leads[i])
            text, masks, left = text + count * BLOCK, masks + count, left - count
        return 0

    cdef inline uint64_t edges(self, const uint8_t* block, uint64_t spaces,
                               uint64_t leads) noexcept nogil:
        """A block's cuts, given where each flag is."""
        cdef uint64_t cuts, letters = within(self, block) & ~self.overhang & ~spaces
        self.overhang = 0
        if not self.is_bytes and leads & letters:
            letters &= ~self.wide_spaces(block, leads & letters)
        cuts, self.was_letter = letters ^ (letters << 1 | self.was_letter), letters >> 63
        return cuts

    cdef uint64_t wide_spaces(self, const uint8_t* block, uint64_t leads) noexcept nogil:
        cdef uint64_t spaces = 0, bytes
        cdef size_t place
        while leads:
            place = trailing_zeros(leads)
            if is_space(block + place, False):
                bytes = (1 << character_size(block[place])) - 1
                spaces |= bytes << place
                self.overhang = bytes >> 1 >> 63 - place
            leads &= leads - 1
        return spaces

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef Cuts cuts = self.cuts
        cdef const uint8_t* start
        cdef size_t row
        for row in range(first, end):
            if unlikely(not (start := next_cut(self, &cuts))):
                self.is_done = True
                return row
            set_span(out, row, Span(start, next_cut(self, &cuts)))
        self.cuts = cuts
        return end


cdef vectorized flag_spaces(const uint8_t* text, size_t blocks, bint is_bytes,
                            uint8_t* flags) noexcept nogil:
    """Only for `str` are the separators 1C to 1F white space."""
    cdef uint8_t byte, first = c' ' if is_bytes else 0x1C, count = c' ' + 1 - first
    cdef size_t i
    for i in range(blocks * BLOCK):
        byte = text[i]
        flags[i] = (SPACE * ((<uint8_t>(byte - 9) < 5) | (<uint8_t>(byte - first) < count))
                    + MAY_START_SPACE * ((byte == 0xC2) | (<uint8_t>(byte - 0xE1) < 3)))
