"""The characters of a text that is known to be UTF-8, or that is read as bytes."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._bits cimport Span, load, low_bytes, repeat

cdef enum:
    CODE_POINTS = 0x110000


cdef inline bint continues(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline size_t character_size(uint8_t first) noexcept nogil:
    return 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)


cdef inline uint32_t code_point(const uint8_t* text) noexcept nogil:
    cdef size_t i, size = character_size(text[0])
    cdef uint32_t point = text[0] & (0x7F >> size if size > 1 else 0x7F)
    for i in range(1, size):
        point = point << 6 | text[i] & 0x3F
    return point


cdef inline size_t count_characters(Span text) noexcept nogil:
    cdef size_t count = text.end - text.start
    cdef uint64_t word
    while text.start < text.end:
        word = load(text.start) & low_bytes(text.end - text.start)
        count -= (word >> 7 & ~word >> 6 & repeat(1)) * repeat(1) >> 56  # the bytes that continue
        text.start += 8
    return count


cdef inline const uint8_t* position(Span text, Py_ssize_t index, bint by_bytes) noexcept nogil:
    """Where a slice's bound falls. One that is negative counts from the end."""
    cdef Py_ssize_t length = text.end - text.start
    if by_bytes:
        return text.start + min(index, length) if index >= 0 else text.end + max(index, -length)
    if index >= 0:
        while index and text.start < text.end:
            text.start += character_size(text.start[0])
            index -= 1
        return min(text.start, text.end)
    while index and text.start < text.end:
        text.end -= 1
        index += not continues(text.end[0])
    return text.end


cdef inline bint is_space(const uint8_t* text, bint is_bytes) noexcept nogil:
    """Whether a text starts with white space, as `str.isspace` or `bytes.isspace` has it."""
    if is_bytes or 0x20 <= text[0] < 0x80:
        return text[0] == c' ' or 9 <= text[0] <= 13
    cdef uint32_t point = 0 if continues(text[0]) else code_point(text)
    return (9 <= point <= 13 or 0x1C <= point <= 0x1F or 0x2000 <= point <= 0x200A
            or point in (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000))
