"""Which bytes of a CSV window lie inside quotes.

Where every quote opens or closes a field, a running XOR of the quote mask is the answer. A
block with any other quote, such as the one in `24" screen`, is walked quote by quote first.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from fastmr._bits cimport is_blank, trailing_zeros, unlikely
from fastmr._memory cimport Buffer
from fastmr._scan cimport is_marked


cdef int mask_quoted(Quoting* window, Buffer flaws) except -1 nogil:
    """Unmark what is quoted, and list in `flaws` each closing quote that text follows."""
    cdef uint64_t* quote_masks = window.quotes
    cdef uint64_t* marks = window.marks
    cdef uint64_t* ends = window.ends
    cdef const uint64_t* returns = window.returns
    cdef uint64_t carry = 0, last_mark = 1, last_quote = 0, escapes = 0
    cdef uint64_t quotes, inside, may_open, may_close
    cdef uint64_t stops, next_stops = marks[0] | quote_masks[0] | returns[0]
    cdef size_t i
    for i in range(window.blocks):
        quotes = quote_masks[i]
        stops, next_stops = next_stops, marks[i + 1] | quote_masks[i + 1] | returns[i + 1]
        inside = running_xor(quotes) ^ carry  # with the opening quote, without the closing one
        may_open = (marks[i] | quotes) << 1 | last_mark | last_quote
        may_close = stops >> 1 | next_stops << 63
        if unlikely(quotes & ((inside & ~may_open) | (~inside & ~may_close))):
            drop_strays(window, i, carry != 0, flaws)
            quotes = quote_masks[i]
            inside = running_xor(quotes) ^ carry
        escapes |= quotes & inside & (quotes << 1 | last_quote)
        last_mark, last_quote, carry = marks[i] >> 63, quotes >> 63, -(inside >> 63)
        marks[i] &= ~inside
        ends[i] &= ~inside
    window.has_escapes, window.is_open = escapes != 0, carry != 0
    return 0


cdef inline uint64_t running_xor(uint64_t bits) noexcept nogil:
    bits ^= bits << 1
    bits ^= bits << 2
    bits ^= bits << 4
    bits ^= bits << 8
    bits ^= bits << 16
    return bits ^ bits << 32


cdef int drop_strays(Quoting* window, size_t block, bint inside, Buffer flaws) except -1 nogil:
    """Unmark the quotes of a block that are only text."""
    cdef uint64_t left = window.quotes[block]
    cdef uint32_t position
    while left:
        position = 64 * block + trailing_zeros(left)
        if inside and not may_close_at(window, position):
            flaws.append(&position, sizeof(position))
        if inside or may_open_at(window, position):
            inside = not inside
        else:
            window.quotes[block] ^= left & -left
        left &= left - 1
    return 0


cdef bint may_open_at(const Quoting* window, size_t position) noexcept nogil:
    if position and is_marked(window.quotes, position - 1):
        return True
    while position and not is_marked(window.marks, position - 1):
        position -= 1
        if not (window.trims and is_blank(window.text[position])):
            return False
    return True


cdef bint may_close_at(const Quoting* window, size_t position) noexcept nogil:
    cdef const uint8_t* next = window.text + position + 1
    cdef const uint8_t* end = window.text + window.length
    if next < end and next[0] == next[-1]:
        return True
    while next < end and next[0] != c'\r' and next[0] != c'\n':
        if memcmp(next, window.separator, window.separator_length) == 0:
            return next + window.separator_length <= end
        if not (window.trims and is_blank(next[0])):
            return False
        next += 1
    return True
