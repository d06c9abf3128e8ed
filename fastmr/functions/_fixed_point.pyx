"""Numbers as text with a fixed number of decimals."""

cimport cython
from libc.math cimport fabs, floor, fma, rint
from libc.stdint cimport uint8_t, uint64_t

from fastmr.core._batch cimport NUMBER, Batch, Cell
from fastmr.core._bits cimport Span
from fastmr.core._memory cimport allocate
from fastmr.functions._string cimport TextStep

cdef enum:
    WIDEST = 32  # a sign, 19 digits and their separators


@cython.final
cdef class FixedPoint(TextStep):
    """As the formats `.2f`, `,.2f` and `,d`. It is missing for a float of over 15 digits."""

    cdef size_t decimals  # 15 at most, and none for an integer
    cdef double power
    cdef uint8_t separator  # of thousands, or 0

    def __init__(self, inputs, type, decimals, separator):
        TextStep.__init__(self, inputs, type)
        self.decimals, self.power, self.separator = decimals, 10**decimals, ord(separator or "\0")

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Cell value = self.args[0].cells[row]
        cdef bint is_negative = value.integer < 0  # which is a float's sign bit too
        cdef uint64_t digits = -<uint64_t>value.integer if is_negative else value.integer
        if self.args[0].kind == NUMBER:
            if not fabs(value.number) * self.power < 2.0**52:
                return False
            digits = nearest(fabs(value.number), self.power)
        text[0] = self.write(digits, is_negative, allocate(self.texts, WIDEST) + WIDEST)
        return True

    cdef inline Span write(self, uint64_t digits, bint is_negative, uint8_t* end) noexcept nogil:
        """From the last digit to the first."""
        cdef uint8_t* out = end
        cdef size_t count = 0
        while digits or count <= self.decimals:
            if count and count == self.decimals:
                out = prepend(out, c'.')
            elif self.separator and count > self.decimals and (count - self.decimals) % 3 == 0:
                out = prepend(out, self.separator)
            out, digits, count = prepend(out, c'0' + digits % 10), digits // 10, count + 1
        if is_negative:
            out = prepend(out, c'-')
        return Span(out, end)


cdef inline uint8_t* prepend(uint8_t* out, uint8_t byte) noexcept nogil:
    out[-1] = byte
    return out - 1


cdef inline uint64_t nearest(double size, double power) noexcept nogil:
    """The integer nearest to the exact product. Where the rounded one ties, its error decides."""
    cdef double product = size * power, below = floor(product), error
    if product - below == 0.5 and (error := fma(size, power, -product)):
        return <uint64_t>below + (error > 0)
    return <uint64_t>rint(product)
