"""The grammar of JSON's values. A function that reads one gives its end, or NULL if it is wrong."""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcmp, strlen

from fastmr.core._bits cimport Span, ascii_lower, copy_padded, is_digit, trimmed
from fastmr.core._memory cimport Buffer, scratch

cdef uint8_t UNESCAPED[256]  # for the letter after a backslash, or 0
UNESCAPED[:] = [dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t')).get(byte, 0) for byte in range(256)]


cdef uint8_t* unescape(Span text, uint8_t* out) noexcept nogil:
    """Write what is between a string's quotes as UTF-8, which is never longer.

    `out` needs padding. Half a surrogate pair is wrong, since UTF-8 cannot hold it.
    """
    cdef const uint8_t* special
    cdef int32_t point, low
    while True:
        special = end_of_plain(text.start, text.end)
        out = copy_padded(out, text.start, special - text.start)
        if special == text.end:
            return out
        if special[0] != c'\\' or special + 1 == text.end:
            return NULL
        if UNESCAPED[special[1]]:
            out[0], text.start = UNESCAPED[special[1]], special + 2
            out += 1
            continue
        point, text.start = code_unit(special, text.end), special + 6
        if 0xD800 <= point < 0xDC00 and 0xDC00 <= (low := code_unit(text.start, text.end)) < 0xE000:
            point = 0x10000 + (point - 0xD800 << 10) + low - 0xDC00
            text.start += 6
        if point < 0 or 0xD800 <= point < 0xE000:
            return NULL
        out = put_utf8(out, point)


cdef int32_t code_unit(const uint8_t* escape, const uint8_t* end) noexcept nogil:
    """The number in an escape of four hex digits, or -1."""
    cdef int32_t unit = 0
    cdef uint8_t digit
    cdef size_t i
    if end - escape < 6 or escape[0] != c'\\' or escape[1] != c'u':
        return -1
    for i in range(2, 6):
        digit = escape[i]
        if is_digit(digit):
            unit = 16 * unit + digit - c'0'
        elif c'a' <= ascii_lower(digit) <= c'f':
            unit = 16 * unit + ascii_lower(digit) - c'a' + 10
        else:
            return -1
    return unit


cdef inline uint8_t* put_utf8(uint8_t* out, uint32_t point) noexcept nogil:
    cdef size_t i, size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    for i in range(size - 1, 0, -1):
        out[i] = 0x80 | point & 0x3F
        point >>= 6
    out[0] = point | (0xF00 >> size & 0xF0 if size > 1 else 0)
    return out + size


cdef const uint8_t* end_of_string(const uint8_t* next, const uint8_t* end) noexcept nogil:
    if next == end or next[0] != c'"':
        return NULL
    next = end_of_plain(next + 1, end)
    while end - next > 1 and next[0] == c'\\':
        if not UNESCAPED[next[1]] and code_unit(next, end) < 0:
            return NULL
        next = end_of_plain(next + 2, end)
    return next + 1 if next < end and next[0] == c'"' else NULL


cdef const uint8_t* end_of_scalar(const uint8_t* next, const uint8_t* end) noexcept nogil:
    """Of a number, a boolean, null, or the NaN that Python's json module writes."""
    if next == end or is_digit(next[0]) or next[0] == c'-':
        return end_of_number(next, end)
    return (end_of_word(next, end, "true") or end_of_word(next, end, "false")
            or end_of_word(next, end, "null") or end_of_word(next, end, "NaN"))


cdef inline const uint8_t* end_of_word(const uint8_t* next, const uint8_t* end,
                                       const char* word) noexcept nogil:
    cdef size_t length = strlen(word)
    return next + length if end - next >= length and memcmp(next, word, length) == 0 else NULL


cdef int is_json(Span text, Buffer stack) except -1 nogil:
    """Whether `json.loads` would take a text, at any depth. `stack` is for scratch."""
    cdef uint8_t* closers = scratch(stack, text.end - text.start + 1)  # of what is open
    cdef size_t depth = 0
    while take_leaf(&text, closers, &depth):
        while depth and take(&text, closers[depth - 1]):
            depth -= 1
        if not depth:
            return trimmed(text.start, text.end).start == text.end
        if not take(&text, c',') or closers[depth - 1] == c'}' and not take_key(&text):
            break
    return False


cdef bint take_leaf(Span* text, uint8_t* closers, size_t* depth) noexcept nogil:
    """Take what opens, and then a value with nothing in it."""
    while take(text, c'{') or take(text, c'['):
        closers[depth[0]] = text.start[-1] + 2
        if take(text, closers[depth[0]]):
            return True
        if closers[depth[0]] == c'}' and not take_key(text):
            return False
        depth[0] += 1
    cdef const uint8_t* start = trimmed(text.start, text.end).start
    text.start = end_of_string(start, text.end) or end_of_scalar(start, text.end)
    if not text.start and start < text.end:
        text.start = end_of_word(start + (start[0] == c'-'), text.end, "Infinity")
    return text.start != NULL


cdef bint take_key(Span* text) noexcept nogil:
    text.start = end_of_string(trimmed(text.start, text.end).start, text.end)
    return text.start != NULL and take(text, c':')


cdef inline bint take(Span* text, uint8_t byte) noexcept nogil:
    """Pass blanks, and then a byte if it comes next."""
    text[0] = trimmed(text.start, text.end)
    if text.start == text.end or text.start[0] != byte:
        return False
    text.start += 1
    return True
