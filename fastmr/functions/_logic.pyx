"""Comparisons, logic and choices. Missing values behave as SQL's NULL does."""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from fastmr.core._batch cimport (
    NUMBER, TIME, Batch, Cell, Column, Elementwise, Step, Vector, clear_missing, is_varlen,
    set_missing, set_value, value_at,
)
from fastmr.core._bits cimport are_equal, compare_bytes, vectorized
from fastmr.core._calendar cimport instant_key

from fastmr.errors import Misfit


cdef struct Answers:  # of a comparison, when the left value is...
    int64_t lower, same, higher


@cython.final
cdef class Compare(Elementwise):
    """Two times are compared as instants if both have an offset, and else by their clocks."""

    cdef Answers answers

    def __init__(self, Column left, Column right, type, operator):
        Step.__init__(self, [left, right], [type])
        self.answers = Answers(operator in ("<", "<=", "!="), operator in ("<=", "==", ">="),
                               operator in (">", ">=", "!="))

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Vector* left = self.args[0]
        cdef const Vector* right = self.args[1]
        if is_varlen(left.kind):
            compare_texts(left, right, batch.count, self.answers, out)
        elif left.kind == right.kind == TIME:
            compare_times(left, right, batch.count, self.answers, out)
        else:
            compare_cells(left, right, batch.count, self.answers, out)
        return 0


cdef inline int64_t answer(Answers answers, int64_t is_lower, int64_t is_higher) noexcept nogil:
    return (answers.same ^ is_lower & (answers.same ^ answers.lower)
            ^ is_higher & (answers.same ^ answers.higher))


cdef vectorized compare_cells(const Vector* left, const Vector* right, size_t count,
                              Answers answers, Cell* out) noexcept nogil:
    cdef const Cell* a = left.cells
    cdef const Cell* b = right.cells
    cdef size_t row
    if left.kind == NUMBER:
        for row in range(count):
            out[row].integer = answer(answers, a[row].number < b[row].number,
                                      a[row].number > b[row].number)
    else:
        for row in range(count):
            out[row].integer = answer(answers, a[row].integer < b[row].integer,
                                      a[row].integer > b[row].integer)


cdef void compare_times(const Vector* left, const Vector* right, size_t count, Answers answers,
                        Cell* out) noexcept nogil:
    cdef int64_t a, b
    cdef size_t row
    for row in range(count):
        a, b = left.cells[row].integer, right.cells[row].integer
        if left.lengths[row] and right.lengths[row]:
            a, b = instant_key(a, left.lengths[row]), instant_key(b, right.lengths[row])
        out[row].integer = answer(answers, a < b, a > b)


cdef vectorized compare_texts(const Vector* left, const Vector* right, size_t count,
                              Answers answers, Cell* out) noexcept nogil:
    cdef const uint8_t* a
    cdef const uint8_t* b
    cdef size_t row, a_length, b_length
    cdef int order
    for row in range(count):
        a, a_length = left.cells[row].text, left.lengths[row]
        b, b_length = right.cells[row].text, right.lengths[row]
        if answers.lower == answers.higher:  # `==` or `!=`, which needs no order
            order = (a_length != b_length) | (not are_equal(a, b, min(a_length, b_length)))
        else:
            order = compare_bytes(a, a_length, b, b_length)
        out[row].integer = answer(answers, order < 0, order > 0)


@cython.final
cdef class Not(Elementwise):
    def __init__(self, Column condition, type):
        Step.__init__(self, [condition], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Cell* conditions = self.args[0].cells
        cdef size_t row
        for row in range(batch.count):
            out[row].integer = conditions[row].integer ^ 1
        return 0


@cython.final
cdef class Logic(Step):
    """`&` or `|`. One side can decide the result although the other is missing."""

    cdef bint decisive

    def __init__(self, Column left, Column right, type, operator):
        Step.__init__(self, [left, right], [type])
        self.decisive = operator == "|"

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* left = self.args[0]
        cdef const Vector* right = self.args[1]
        cdef size_t row
        cdef bint is_decided
        clear_missing(self.outs[0])
        for row in range(batch.count):
            is_decided = (
                (left.cells[row].integer == self.decisive) & (not left.missing[row])
                | (right.cells[row].integer == self.decisive) & (not right.missing[row])
            )
            self.outs[0].cells[row].integer = is_decided == self.decisive
            if (left.missing[row] | right.missing[row]) and not is_decided:
                set_missing(self.outs[0], row)
        return 0


@cython.final
cdef class IsMissing(Step):
    def __init__(self, Column values, type):
        Step.__init__(self, [values], [type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const uint8_t* missing = self.args[0].missing
        cdef Cell* out = self.outs[0].cells
        cdef size_t row
        for row in range(batch.count):
            out[row].integer = missing[row]
        return 0


@cython.final
cdef class IsNot(Step):
    """Whether a condition is anything but `value`, so also where it is missing."""

    cdef bint value

    def __init__(self, Column condition, type, bint value):
        Step.__init__(self, [condition], [type])
        self.value = value

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* conditions = self.args[0]
        cdef Cell* out = self.outs[0].cells
        cdef size_t row, value = self.value
        for row in range(batch.count):
            out[row].integer = (conditions.cells[row].integer ^ value) | conditions.missing[row]
        return 0


@cython.final
cdef class Coalesce(Step):
    """The first value, or the second where that is missing."""

    def __init__(self, Column first, Column second, type):
        Step.__init__(self, [first, second], [type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        clear_missing(self.outs[0])
        for row in range(batch.count):
            set_value(self.outs[0], row, value_at(self.args[self.args[0].missing[row]], row))
        return 0


@cython.final
cdef class Choose(Step):
    """The first value where a condition is true, and else the second."""

    def __init__(self, Column condition, Column then, Column otherwise, type):
        Step.__init__(self, [condition, then, otherwise], [type])

    cdef int run(self, Batch batch) except -1 nogil:
        clear_missing(self.outs[0])
        blend(self.args[0].cells, self.args[1], self.args[2], batch.count, self.outs[0])
        return 0


@cython.final
cdef class Refuse(Step):
    """Rejects the rows that have a text for which a condition is true.

    With `initials`, it spares the texts that start with none of those bytes.
    """

    cdef object problem
    cdef bint is_refused[256]  # by a text's first byte

    def __init__(self, Column text, Column condition, problem, bytes initials=None):
        Step.__init__(self, [text, condition])
        self.problem = problem
        self.is_refused = [initials is None or byte in initials for byte in range(256)]

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t row
        for row in range(batch.count):
            if self.args[1].cells[row].integer and not texts.missing[row]:
                if self.is_refused[texts.cells[row].text[0]]:
                    batch.reject(row, self.problem, texts.cells[row].text, texts.lengths[row])
        return 0


@cython.final
cdef class Expect(Step):
    """Raises `Misfit` for any integer but the one that a plan counts on."""

    cdef int64_t expected

    def __init__(self, Column integers, int64_t expected):
        Step.__init__(self, [integers])
        self.expected = expected

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* integers = self.args[0].cells
        cdef int64_t differences = 0
        cdef size_t row
        for row in range(batch.count):
            differences |= integers[row].integer ^ self.expected
        if differences:
            with gil:
                raise Misfit
        return 0


cdef vectorized blend(const Cell* conditions, const Vector* a, const Vector* b, size_t count,
                      Vector* out) noexcept nogil:
    """By masks, since a condition is hard to predict."""
    cdef int64_t mask
    cdef uint8_t any_missing = 0
    cdef size_t row
    for row in range(count):
        mask = -conditions[row].integer
        out.cells[row].integer = a.cells[row].integer & mask | b.cells[row].integer & ~mask
    for row in range(count if is_varlen(out.kind) or out.kind == TIME else 0):
        mask = -conditions[row].integer
        out.lengths[row] = a.lengths[row] & mask | b.lengths[row] & ~mask
    for row in range(count if a.has_missing or b.has_missing else 0):
        mask = -conditions[row].integer
        out.missing[row] = a.missing[row] & mask | b.missing[row] & ~mask
        any_missing |= out.missing[row]
    out.has_missing = any_missing
