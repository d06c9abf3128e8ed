"""Steps that look in a text: for another, or for a class of characters."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport Batch, Cell, Elementwise, Step, Vector, is_active, span_at
from fastmr.core._bits cimport Span, are_equal, load, low_bytes, repeat
from fastmr.functions._characters cimport CODE_POINTS, character_size, code_point, count_characters
from fastmr.functions._string cimport is_ascii
from fastmr.functions._substring cimport find, size_of


@cython.final
cdef class Find(Elementwise):
    """The position of the second text in the first, or -1."""

    cdef bint is_bytes

    def __init__(self, inputs, type, bint is_bytes):
        Step.__init__(self, inputs, [type])
        self.is_bytes = is_bytes

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef Span before
        cdef size_t row
        for row in range(batch.count):
            before = span_at(self.args[0], row)
            before.end = find(before, span_at(self.args[1], row))
            if before.end == NULL:
                out[row].integer = -1
            else:
                out[row].integer = size_of(before) if self.is_bytes else count_characters(before)
        return 0


@cython.final
cdef class HasAffix(Elementwise):
    """Whether the first text starts, or ends, with any of the others."""

    cdef bint at_end

    def __init__(self, inputs, type, bint at_end):
        Step.__init__(self, inputs, [type])
        self.at_end = at_end

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef const Vector* affixes
        cdef size_t i, row, count = batch.count
        cdef bint at_end = self.at_end
        for row in range(count):
            out[row].integer = False
        for i in range(1, self.arg_count):
            affixes = self.args[i]
            for row in range(count):
                out[row].integer |= has_affix(span_at(texts, row), span_at(affixes, row), at_end)
        return 0


cdef inline bint has_affix(Span text, Span affix, bint at_end) noexcept nogil:
    """It has no branch for a short affix, since both answers are likely."""
    cdef size_t size = min(size_of(affix), size_of(text))
    cdef const uint8_t* start = text.end - size if at_end else text.start
    if size_of(affix) > 8:
        return size == size_of(affix) and are_equal(start, affix.start, size)
    return ((load(start) ^ load(affix.start)) & low_bytes(size) | size ^ size_of(affix)) == 0


cdef enum:
    KNOWN = 1, DIGIT = 2, LETTER = 4

# What each character is, learnt from Python when it is first met.
# Threads that race to fill an entry write the same value.
cdef uint8_t CLASSES[CODE_POINTS]


@cython.final
cdef class IsAll(Elementwise):
    """As `isalpha` or `isdigit` of `str`, or of `bytes`."""

    cdef bint wants_letters, is_bytes

    def __init__(self, text, type, bint wants_letters, bint is_bytes):
        Step.__init__(self, [text], [type])
        self.wants_letters, self.is_bytes = wants_letters, is_bytes

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef Span text
        cdef size_t row
        for row in range(batch.count):
            text = span_at(self.args[0], row)
            # A row outside the branch may have failed its check for UTF-8.
            if self.is_bytes or is_ascii(text) or not is_active(batch, row):
                out[row].integer = is_all_ascii(text, self.wants_letters)
            else:
                out[row].integer = is_all(text, LETTER if self.wants_letters else DIGIT)
        return 0


cdef inline bint is_all_ascii(Span text, bint wants_letters) noexcept nogil:
    cdef uint64_t word, wanted, others = not size_of(text)
    while text.start < text.end:
        word = load(text.start)
        wanted = (bytes_within(word | repeat(0x20), c'a', 26) if wants_letters
                  else bytes_within(word, c'0', 10))
        others |= ~wanted & repeat(0x80) & low_bytes(size_of(text))
        text.start += 8
    return not others


cdef inline uint64_t bytes_within(uint64_t word, uint8_t first, uint8_t count) noexcept nogil:
    """Flag the bytes that are among `count` characters of ASCII, from `first` on."""
    cdef uint64_t low = word & repeat(0x7F)
    cdef uint64_t within = (low + repeat(0x80 - first)) & ~(low + repeat(0x80 - count - first))
    return within & ~word & repeat(0x80)


cdef int is_all(Span text, uint8_t wanted) except -1 nogil:
    cdef uint32_t point
    while text.start < text.end:
        point = code_point(text.start)
        if not CLASSES[point]:
            CLASSES[point] = learn_class(point)
        if not CLASSES[point] & wanted:
            return False
        text.start += character_size(text.start[0])
    return True


cdef uint8_t learn_class(uint32_t point) except 0 with gil:
    character = chr(point)
    return KNOWN | DIGIT * character.isdigit() | LETTER * character.isalpha()
