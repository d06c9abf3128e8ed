"""The search for one text in another, where both may change from row to row."""

from libc.stdint cimport uint8_t, uint64_t

from fastmr.core._bits cimport (
    Span, bytes_equal, load, memmem, repeat, shared_length, trailing_zeros,
)

cdef enum:
    NEARBY = 128  # bytes that are searched by words, as `memmem` takes a while to start


cdef inline size_t size_of(Span text) noexcept nogil:
    return text.end - text.start


cdef inline const uint8_t* find(Span text, Span needle) noexcept nogil:
    """The first match, or NULL. A candidate has the needle's first and last bytes."""
    cdef size_t done, at, size = size_of(needle)
    if size > size_of(text) or not size:
        return NULL if size else text.start
    cdef size_t places = size_of(text) - size + 1
    cdef uint64_t first = repeat(needle.start[0]), last = repeat(needle.end[-1]), candidates
    for done in range(0, min(places, <size_t>NEARBY), 8):
        candidates = bytes_equal(
            (load(text.start + done) ^ first) | (load(text.start + done + size - 1) ^ last), 0)
        while candidates:
            at = done + (trailing_zeros(candidates) >> 3)
            if at < places and shared_length(text.start + at, needle.start, size) == size:
                return text.start + at
            candidates &= candidates - 1
    if places <= NEARBY:
        return NULL
    return <const uint8_t*>memmem(text.start + NEARBY, size_of(text) - NEARBY, needle.start, size)
