"""The arithmetic operators, and casts between numeric types."""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport copysign, fabs, floor, fma, fmod, isfinite, isnan, pow, trunc
from libc.stdint cimport INT64_MIN, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    BATCH, INTEGER, NUMBER, Batch, Cell, Elementwise, Kind, Step, set_missing,
)
from fastmr.core._bits cimport (
    add_overflows, multiply_overflows, subtract_overflows, vectorized,
)
from fastmr.core._simd cimport list_flagged
from fastmr.functions._arguments cimport lacks_argument
from fastmr.functions._divisor cimport Divisor, divisor_of, floor_divide, floor_remainder


cdef class Partial(Elementwise):
    """A function that fails for some rows.

    Where it is undefined, as a division by zero is, the result is missing. Where the result does
    not fit its type, the record is bad.
    """

    def __init__(self, inputs, type, problem):
        Step.__init__(self, inputs, [type])
        self.problem = problem

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef uint8_t failed[BATCH]
        cdef uint32_t rows[BATCH + 16]
        cdef size_t i
        memset(failed, 0, BATCH)
        self.attempt(batch.count, out, failed)
        for i in range(list_flagged(failed, batch.count, rows)):
            if not (lacks_argument(self, rows[i]) or self.is_undefined(rows[i])):
                batch.reject(rows[i], self.problem, NULL, 0)
            set_missing(self.outs[0], rows[i])
        return 0

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        """Compute each row, or flag it."""
        raise NotImplementedError

    cdef bint is_undefined(self, size_t row) noexcept nogil:
        """Of a row that failed."""
        return False


@cython.final
cdef class Cast(Partial):
    """Between integers, booleans and numbers, and from a date to its midnight.

    A number that is no integer is a bad record or, if `problem` is None, a missing value.
    """

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* values = self.args[0].cells
        cdef Kind source = self.args[0].kind, target = self.outs[0].kind
        cdef size_t row
        cdef double number
        if source != NUMBER and target == NUMBER:
            for row in range(count):
                out[row].number = values[row].integer
        elif source == NUMBER and target == INTEGER:
            for row in range(count):
                number = values[row].number
                out[row].integer = <int64_t>number if -2.0**63 <= number < 2.0**63 else 0
                failed[row] = out[row].integer != number
        else:
            memcpy(out, values, count * sizeof(Cell))
        return 0

    cdef bint is_undefined(self, size_t row) noexcept nogil:
        return self.problem is None


@cython.final
cdef class Arithmetic(Partial):
    """`+ - * /` on two integers or two numbers."""

    cdef char operator

    def __init__(self, inputs, type, problem, operator):
        Partial.__init__(self, inputs, type, problem)
        self.operator = ord(operator)

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        if self.outs[0].kind == NUMBER:
            on_numbers(self.operator, self.args[0].cells, self.args[1].cells, count, out, failed)
        else:
            on_integers(self.operator, self.args[0].cells, self.args[1].cells, count, out, failed)
        return 0

    cdef bint is_undefined(self, size_t row) noexcept nogil:
        return self.operator == c'/' and self.args[1].cells[row].number == 0


cdef void on_integers(char operator, const Cell* a, const Cell* b, size_t count, Cell* out,
                      uint8_t* failed) noexcept nogil:
    cdef size_t row
    for row in range(count):
        if operator == c'+':
            failed[row] = add_overflows(a[row].integer, b[row].integer, &out[row].integer)
        elif operator == c'-':
            failed[row] = subtract_overflows(a[row].integer, b[row].integer, &out[row].integer)
        else:
            failed[row] = multiply_overflows(a[row].integer, b[row].integer, &out[row].integer)


cdef vectorized on_numbers(char operator, const Cell* a, const Cell* b, size_t count, Cell* out,
                           uint8_t* failed) noexcept nogil:
    cdef size_t row
    cdef double x, y
    for row in range(count):
        x, y = a[row].number, b[row].number
        out[row].number = (x + y if operator == c'+' else x - y if operator == c'-'
                           else x * y if operator == c'*' else x / y)
    for row in range(count):
        failed[row] = not fabs(out[row].number) <= DBL_MAX


@cython.final
cdef class FloorDivision(Partial):
    """`//` or `%` on two integers or two numbers, as in Python.

    `constant` is the divisor if that is the same positive integer in every row, and else 0.
    """

    cdef bint gives_remainder
    cdef Divisor constant

    def __init__(self, inputs, type, problem, bint gives_remainder, int64_t constant):
        Partial.__init__(self, inputs, type, problem)
        self.gives_remainder = gives_remainder
        if constant:
            self.constant = divisor_of(constant)

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* a = self.args[0].cells
        cdef const Cell* b = self.args[1].cells
        if self.constant.value:
            divide_by_constant(a, self.constant, count, self.gives_remainder, out)
        elif self.outs[0].kind == INTEGER:
            divide_integers(a, b, count, self.gives_remainder, out, failed)
        else:
            divide_numbers(a, b, count, self.gives_remainder, out, failed)
        return 0

    cdef bint is_undefined(self, size_t row) noexcept nogil:
        cdef Cell divisor = self.args[1].cells[row]
        return divisor.number == 0 if self.outs[0].kind == NUMBER else divisor.integer == 0


cdef void divide_by_constant(const Cell* a, Divisor b, size_t count, bint gives_remainder,
                             Cell* out) noexcept nogil:
    cdef size_t row
    for row in range(count):
        out[row].integer = (floor_remainder(a[row].integer, b) if gives_remainder
                            else floor_divide(a[row].integer, b))


cdef void divide_integers(const Cell* dividends, const Cell* divisors, size_t count,
                          bint gives_remainder, Cell* out, uint8_t* failed) noexcept nogil:
    cdef int64_t a, b, is_over
    cdef size_t row
    for row in range(count):
        a, b = dividends[row].integer, divisors[row].integer
        if b == 0 or b == -1 and a == INT64_MIN:  # C's division traps on these
            out[row].integer, failed[row] = 0, b == 0 or not gives_remainder
        else:
            is_over = (a % b != 0) & (a ^ b < 0)  # C rounds towards zero
            out[row].integer = a % b + (b & -is_over) if gives_remainder else a // b - is_over


cdef vectorized divide_numbers(const Cell* dividends, const Cell* divisors, size_t count,
                               bint gives_remainder, Cell* out, uint8_t* failed) noexcept nogil:
    """The remainder is exact, so `whole` is an integer but for its rounding."""
    cdef double a, b, rest, whole
    cdef size_t row
    for row in range(count):
        a, b = dividends[row].number, divisors[row].number
        rest = quick_fmod(a, b)
        whole = (a - rest) / b
        if rest and (rest < 0) != (b < 0):
            rest, whole = rest + b, whole - 1
        if gives_remainder:
            out[row].number = copysign(rest, b)
        else:
            out[row].number = copysign(floor(whole) + (whole - floor(whole) > 0.5), a / b)
        failed[row] = not isfinite(out[row].number)


cdef inline double quick_fmod(double a, double b) noexcept nogil:
    """As `fmod`. A quotient under 2**53 truncates to the true one, or else to one more."""
    cdef double whole = trunc(fabs(a / b)), rest = fma(-whole, fabs(b), fabs(a))
    if not (whole < 2.0**53 and isfinite(rest)):
        return fmod(a, b)
    return copysign(rest + (fabs(b) if rest < 0 else 0), a)


@cython.final
cdef class Power(Partial):
    """`**` on two integers or two numbers. It is undefined where Python's is no real number."""

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* a = self.args[0].cells
        cdef const Cell* b = self.args[1].cells
        cdef size_t row
        for row in range(count):
            if self.outs[0].kind == INTEGER:
                failed[row] = not raise_integer(a[row].integer, b[row].integer, &out[row].integer)
            else:
                out[row].number = pow(a[row].number, b[row].number)
                failed[row] = not isfinite(out[row].number)
        return 0

    cdef bint is_undefined(self, size_t row) noexcept nogil:
        cdef Cell base = self.args[0].cells[row]
        if self.outs[0].kind == INTEGER:
            return base.integer == 0
        return base.number == 0 or isnan(self.outs[0].cells[row].number)


cdef inline bint raise_integer(int64_t base, int64_t exponent, int64_t* out) noexcept nogil:
    """By squaring. Return whether the result is an integer of 64 bits."""
    out[0] = 1
    while exponent > 0:
        if exponent & 1 and multiply_overflows(out[0], base, out):
            return False
        exponent >>= 1
        if exponent and multiply_overflows(base, base, &base):
            return False
    return exponent == 0
