"""Functions of one number. They give the bits that Python's do."""

cimport cython
from libc.math cimport copysign, exp, fabs, fma, isfinite, log, rint, sqrt
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t

from fastmr.core._batch cimport NUMBER, Cell
from fastmr.core._bits cimport vectorized
from fastmr.functions._arithmetic cimport Partial

cdef enum:
    EXACT_POWERS = 22  # of ten, as floats
    INTEGER_DIGITS = 19


@cython.final
cdef class ChangeSign(Partial):
    """`abs`, or unary minus."""

    cdef bint negates

    def __init__(self, inputs, type, problem, bint negates):
        Partial.__init__(self, inputs, type, problem)
        self.negates = negates

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* values = self.args[0].cells
        cdef bint negates = self.negates
        cdef uint64_t sign
        cdef size_t row
        if self.outs[0].kind == NUMBER:
            for row in range(count):
                out[row].number = -values[row].number if negates else fabs(values[row].number)
            return 0
        for row in range(count):
            sign = -1 if negates else values[row].integer >> 63
            out[row].integer = (values[row].integer ^ sign) - sign
            failed[row] = values[row].integer == INT64_MIN
        return 0


@cython.final
cdef class RealFunction(Partial):
    """`log`, `exp` or `sqrt`. Only `exp` is defined everywhere, and only it can overflow."""

    cdef bint is_log, is_exp

    def __init__(self, inputs, type, problem, name):
        Partial.__init__(self, inputs, type, problem)
        self.is_log, self.is_exp = name == "log", name == "exp"

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* values = self.args[0].cells
        cdef double x
        cdef size_t row
        for row in range(count):
            x = values[row].number
            if self.is_exp:
                out[row].number = exp(x)
            elif x >= 0:
                out[row].number = log(x) if self.is_log else sqrt(x)
            failed[row] = x < 0 and not self.is_exp or not isfinite(out[row].number)
        return 0

    cdef bint is_undefined(self, size_t row) noexcept nogil:
        return not self.is_exp and self.args[0].cells[row].number <= 0


@cython.final
cdef class RoundToInteger(Partial):
    """`round(x)`."""

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        nearest_integers(self.args[0].cells, count, out, failed)
        return 0


cdef vectorized nearest_integers(const Cell* numbers, size_t count, Cell* out,
                                 uint8_t* failed) noexcept nogil:
    cdef size_t row
    for row in range(count):
        failed[row] = not -2.0**63 <= numbers[row].number < 2.0**63
        out[row].integer = 0 if failed[row] else <int64_t>rint(numbers[row].number)


@cython.final
cdef class RoundInteger(Partial):
    """`round(n, digits)`, where `digits` is negative."""

    cdef uint64_t unit  # or 0, if every integer rounds to that

    def __init__(self, inputs, type, problem, digits):
        Partial.__init__(self, inputs, type, problem)
        self.unit = 10**-digits if -digits <= INTEGER_DIGITS else 0

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* values = self.args[0].cells
        cdef uint64_t sign, size
        cdef size_t row
        for row in range(count):
            sign = values[row].integer >> 63
            size = nearest_multiple((values[row].integer ^ sign) - sign, self.unit)
            out[row].integer, failed[row] = (size ^ sign) - sign, size > <uint64_t>INT64_MAX
        return 0


cdef inline uint64_t nearest_multiple(uint64_t size, uint64_t unit) noexcept nogil:
    if not unit:
        return 0
    cdef uint64_t whole = size // unit
    return (whole + (size % unit + (whole & 1) > unit // 2)) * unit


@cython.final
cdef class RoundNumber(Partial):
    """`round(x, digits)`, which goes by the float's exact value: 2.675 rounds to 2.67."""

    cdef int64_t digits
    cdef double power  # of ten, or 0 if no float is that

    def __init__(self, inputs, type, problem, digits):
        Partial.__init__(self, inputs, type, problem)
        self.digits, self.power = digits, 10 ** abs(digits) if abs(digits) <= EXACT_POWERS else 0

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* values = self.args[0].cells
        cdef size_t row
        if self.power:
            round_numbers(values, count, self.power, self.digits < 0, out)
            return 0
        with gil:
            for row in range(count):
                try:
                    out[row].number = round(<object>values[row].number, self.digits)
                except OverflowError:
                    failed[row] = True
        return 0


cdef vectorized round_numbers(const Cell* numbers, size_t count, double power, bint divides,
                              Cell* out) noexcept nogil:
    """Scaling rounds, which matters only if it lands on a tie. Its exact error settles that.

    A number that scales to over 2**53 has no digit to lose.
    """
    cdef double x, scaled, error, whole
    cdef size_t row
    for row in range(count):
        x = fabs(numbers[row].number)
        scaled = x / power if divides else x * power
        error = fma(-scaled, power, x) if divides else fma(x, power, -scaled)
        whole = rint(scaled)
        if fabs(scaled - whole) == 0.5 and error:
            whole = scaled + copysign(0.5, error)
        if scaled < 2.0**53 or scaled == 2.0**53 and error < 0:
            x = whole * power if divides else whole / power
        out[row].number = copysign(x, numbers[row].number)
