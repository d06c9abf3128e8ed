from libc.stdint cimport uint8_t, uint32_t


cpdef enum JsonKind:
    OBJECT, ARRAY, STRING, INTEGER, FLOAT, TRUE, FALSE, NULL_
    # A tape has these for what is told apart only when it is read.
    ESCAPED, LITERAL


cdef struct Entry:
    const uint8_t* text  # without a string's quotes
    uint32_t length  # of that text; or how many entries after a container's are inside it
    JsonKind kind


cdef inline const Entry* after(const Entry* value) noexcept nogil:
    """The entry that follows a value and all that is in it."""
    return value + 1 + (value.length if value.kind <= ARRAY else 0)
