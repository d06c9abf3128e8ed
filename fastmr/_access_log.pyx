"""Splits a line of Apache's and nginx's common or combined log format.

    host ident user [time] "method path protocol" status size "referer" "agent"
"""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp

from fastmr._bits cimport Span, bytes_equal, is_digit, load, trailing_zeros, trimmed
from fastmr._pipeline cimport (
    Batch, Column, Step, Vector, clear_missing, set_missing, set_span,
)

from fastmr.spec.problems import Problem


cdef enum:  # as fastmr.spec.formats.LOG_FIELDS
    HOST, USER, TIME, METHOD, PATH, STATUS, SIZE, REFERER, AGENT, FIELDS


@cython.final
cdef class SplitLogLine(Step):
    cdef size_t wanted[FIELDS]
    cdef object problem

    def __init__(self, Column line, fields, types):
        Step.__init__(self, [line], types)
        self.problem = Problem.NOT_A_LOG_LINE
        for i, field in enumerate(fields):
            self.wanted[i] = field

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* lines = self.args[0]
        cdef const uint8_t* line
        cdef Span fields[FIELDS]
        cdef Span field
        cdef size_t row, i
        for i in range(self.out_count):
            clear_missing(self.outs[i])
        for row in range(batch.count):
            line = lines.cells[row].text
            if not split(trimmed(line, line + lines.lengths[row]), fields):
                batch.reject(row, self.problem, line, lines.lengths[row])
                continue
            for i in range(self.out_count):
                field = fields[self.wanted[i]]
                if field.start:
                    set_span(self.outs[i], row, field)
                else:
                    set_missing(self.outs[i], row)
        return 0


cdef inline bint split(Span rest, Span* fields) noexcept nogil:
    """Fill `fields`, with NULL for those that the line lacks, or return false."""
    cdef Span ident, request
    fields[HOST] = take_word(&rest)
    ident = take_word(&rest)
    if not (take_user_and_time(&rest, fields) and take_quoted(&rest, &request)):
        return False
    if fields[USER].end - fields[USER].start > 2 and memcmp(fields[USER].start, b"- ", 2) == 0:
        fields[HOST] = ident  # the line starts with a virtual host
        fields[USER].start += 2
    split_request(request, fields)
    fields[STATUS] = take_word(&rest)
    fields[SIZE] = take_word(&rest)
    if not (is_count(fields[STATUS]) and is_count(fields[SIZE])):
        return False
    if rest.start == rest.end or rest.start[0] != c'"':
        fields[REFERER] = fields[AGENT] = Span(NULL, NULL)
        return True
    return take_quoted(&rest, &fields[REFERER]) and take_quoted(&rest, &fields[AGENT])


cdef inline const uint8_t* find_near(Span span, uint8_t byte) noexcept nogil:
    """The first `byte`, or the end. It beats memchr over a few words."""
    cdef const uint8_t* word = span.start
    while word < span.end:
        if bytes_equal(load(word), byte):
            return min(span.end, word + (trailing_zeros(bytes_equal(load(word), byte)) >> 3))
        word += 8
    return span.end


cdef inline Span take_word(Span* rest) noexcept nogil:
    cdef Span word = Span(rest.start, find_near(rest[0], c' '))
    rest.start = min(word.end + 1, rest.end)
    return word


cdef inline bint take_user_and_time(Span* rest, Span* fields) noexcept nogil:
    """A user's name may hold spaces, so the bracket ends it."""
    cdef const uint8_t* opening = find_near(rest[0], c'[')
    cdef const uint8_t* closing = find_near(Span(opening, rest.end), c']')
    if opening == rest.start or closing + 1 >= rest.end or closing[1] != c' ':
        return False
    fields[USER] = Span(rest.start, opening - 1)
    fields[TIME] = Span(opening + 1, closing)
    rest.start = closing + 2
    return True


cdef inline bint take_quoted(Span* rest, Span* field) noexcept nogil:
    cdef const uint8_t* closing = rest.start
    if rest.start == rest.end or rest.start[0] != c'"':
        return False
    while True:
        closing = <const uint8_t*>memchr(closing + 1, c'"', rest.end - closing - 1)
        if closing == NULL:
            return False
        if not is_escaped(closing):
            break
    field[0] = Span(rest.start + 1, closing)
    rest.start = min(closing + 2, rest.end)
    return closing + 1 == rest.end or closing[1] == c' '


cdef inline bint is_escaped(const uint8_t* quote) noexcept nogil:
    cdef Py_ssize_t backslashes = 0
    while quote[-1 - backslashes] == c'\\':  # stops at the opening quote at the latest
        backslashes += 1
    return backslashes & 1


cdef inline void split_request(Span request, Span* fields) noexcept nogil:
    """A request that never arrived is logged as "-", and has no method or path."""
    cdef const uint8_t* end = request.end
    fields[METHOD] = take_word(&request)
    if request.start == request.end:
        fields[METHOD] = fields[PATH] = Span(NULL, NULL)
        return
    while end > request.start and end[-1] != c' ':
        end -= 1
    if end > request.start and (load(end) << 24) == 0x2F50545448ULL << 24:  # "HTTP/"
        request.end = end - 1
    fields[PATH] = request


cdef inline bint is_count(Span span) noexcept nogil:
    return span.start < span.end and (is_digit(span.start[0]) or span.start[0] == c'-')
