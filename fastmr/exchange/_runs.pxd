from fastmr.core._bits cimport Span, load32

cdef enum:
    LONG = 0xFE
    AGAIN = 0xFF
    MAX_PREFIX = 5  # bytes before a value


cdef inline void take_value(Span* run, Span* value) noexcept nogil:
    """Move `value` on from the one before."""
    cdef size_t length = run.start[0]
    run.start += 1
    if length == AGAIN:
        return
    if length == LONG:
        length = load32(run.start)
        run.start += MAX_PREFIX - 1
    value[0] = Span(run.start, run.start + length)
    run.start = value.end
