"""Sums and means. They are exact, so the order in which values come does not change a bit."""

cimport cython
from libc.math cimport fabs, isinf, ldexp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.aggregates._base cimport Aggregator, Blob, count_present, fail
from fastmr.aggregates._big_number cimport FloatParts, parts_of
from fastmr.core._batch cimport Cell, Step, Vector, set_missing
from fastmr.core._bits cimport int128, leading_zeros, mask_if, prefetch, uint128, vectorized


cdef struct Total:
    int128 sum
    int64_t count


@cython.final
cdef class IntegerSum(Aggregator):
    """The sum or the mean. Only a final sum can overflow."""

    cdef bint is_mean

    def __init__(self, column, bint is_mean):
        Step.__init__(self, [column])
        self.size, self.is_mean = sizeof(Total), is_mean
        self.takes_raw_rows = self.reads_cells = True

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row, offset = self.offset
        cdef Total* total
        for row in range(count):
            total = <Total*>(groups[row] + offset)
            total.sum += values.cells[row].integer
            total.count += not values.missing[row]
        return 0

    cdef int update_one(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef Total* total = <Total*>(groups[0] + self.offset)
        add_integers(self.args[0].cells, count, &total.sum)
        total.count += count_present(self.args[0], count)
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        (<Total*>state).sum += (<Total*>other).sum
        (<Total*>state).count += (<Total*>other).count
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        cdef const Total* total
        for row in range(count):
            total = <Total*>(groups[row] + self.offset)
            if not total.count:
                set_missing(out, row)
            elif self.is_mean:
                out.cells[row].number = <double>total.sum / total.count
            elif total.sum == <int64_t>total.sum:
                out.cells[row].integer = total.sum
            else:
                fail("a sum does not fit in 64 bits: convert its values with .number()")
        return 0


cdef vectorized add_integers(const Cell* values, size_t count, int128* sum) noexcept nogil:
    """Their halves are summed apart, so that no word overflows."""
    cdef int64_t high = 0, low = 0
    cdef size_t row
    for row in range(count):
        high += values[row].integer >> 32
        low += values[row].integer & 0xFFFFFFFFLL
    sum[0] += <int128>high * (1LL << 32) + low


# A float is a 53-bit integer times a power of two. Each bin sums, exactly, the floats of 32
# exponents, with room for 2**42 of them. The two usual bins hold magnitudes from 2**-24 to 2**40.
cdef enum:
    BINS = 65
    USUAL_BIN = 32
    BIAS = 25  # added to a float's exponent field


cdef struct ExactTotal:
    Blob unusual  # all BINS, once a value needs another
    int128 usual[2]
    int64_t count


@cython.final
cdef class FloatSum(Aggregator):
    """The exact sum, rounded once, as `math.fsum` gives it; or that over the count."""

    cdef bint is_mean

    def __init__(self, column, bint is_mean):
        Step.__init__(self, [column])
        self.size, self.has_blob, self.is_mean = sizeof(ExactTotal), True, is_mean
        self.takes_raw_rows = self.reads_cells = True

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row, bin, offset = self.offset
        cdef FloatParts parts
        cdef int128 term
        cdef ExactTotal* total
        for row in range(count):  # a loop this short has many cache misses in flight at once
            prefetch(&(<ExactTotal*>(groups[row] + offset)).count)
        for row in range(count):
            total, parts = <ExactTotal*>(groups[row] + offset), parts_of(values.cells[row].integer)
            total.count += not values.missing[row]
            term = <int128>parts.digits * (1LL << (parts.exponent + BIAS & 31))
            # A zero goes to the usual bin, with no branch, as zeros may come at random.
            bin = parts.exponent + BIAS >> 5 | USUAL_BIN & mask_if(not parts.digits)
            if bin - USUAL_BIN < 2:
                total.usual[bin - USUAL_BIN] += term
            elif isinf(values.cells[row].number):
                fail("an infinite number cannot be summed")
            else:
                self.all_bins(total)[bin] += term
        return 0

    cdef int update_one(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef ExactTotal* total = <ExactTotal*>(groups[0] + self.offset)
        cdef bint is_added = False
        add_usual_floats(self.args[0].cells, count, total.usual, &is_added)
        if not is_added:
            return self.update(groups, count)
        total.count += count_present(self.args[0], count)
        return 0

    cdef int128* all_bins(self, ExactTotal* total) except NULL nogil:
        if not total.unusual.size:
            memset(self.extend(&total.unusual, BINS * sizeof(int128)), 0, BINS * sizeof(int128))
            total.unusual.size = BINS * sizeof(int128)
        return <int128*>total.unusual.data

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        cdef ExactTotal* total = <ExactTotal*>state
        cdef const ExactTotal* more = <ExactTotal*>other
        cdef int128 term = 0
        cdef size_t bin
        total.usual[0] += more.usual[0]
        total.usual[1] += more.usual[1]
        total.count += more.count
        for bin in range(more.unusual.size // sizeof(int128)):
            memcpy(&term, more.unusual.data + bin * sizeof(int128), sizeof(int128))  # unaligned
            self.all_bins(total)[bin] += term
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        cdef const ExactTotal* total
        cdef double sum
        for row in range(count):
            total = <ExactTotal*>(groups[row] + self.offset)
            sum = rounded_total(total)
            if isinf(sum):
                fail("a sum is too large for a float")
            out.cells[row].number = sum / total.count if self.is_mean else sum
            if not total.count:
                set_missing(out, row)
        return 0


cdef vectorized add_usual_floats(const Cell* values, size_t count, int128* bins,
                                 bint* is_added) noexcept nogil:
    """Add a batch to the usual bins, unless a value is not a sum of three parts that fit them."""
    cdef double rest, unit = ldexp(1, 32 * USUAL_BIN - BIAS - 1075)  # of the first bin
    cdef uint64_t high = 0, middle = 0, low = 0, misfits = 0
    cdef size_t row
    for row in range(count):
        rest = values[row].number
        misfits |= mask_if(not fabs(rest) < unit * 2.0**114)
        high += take_units(&rest, unit * 2.0**64)
        middle += take_units(&rest, unit * 2.0**32)
        low += take_units(&rest, unit)
        misfits |= mask_if(rest != 0)
    is_added[0] = not misfits
    if not misfits:
        bins[0] += <int64_t>low
        bins[1] += <int128><int64_t>high * (1LL << 32) + <int64_t>middle


cdef inline uint64_t take_units(double* value, double unit) noexcept nogil:
    """Take the nearest multiple of a power of two from a value under 2**51 of them, and count them.

    Adding 1.5 * 2**52 units rounds to whole ones, and leaves their number in the low bits.
    """
    cdef Cell shift, shifted
    shift.number = 1.5 * 2.0**52 * unit
    shifted.number = value[0] + shift.number
    value[0] -= shifted.number - shift.number
    return <uint64_t>shifted.integer - <uint64_t>shift.integer


cdef double rounded_total(const ExactTotal* total) noexcept nogil:
    cdef int128 bins[BINS]
    if not total.unusual.size:
        if fits(total.usual[0], 125) and fits(total.usual[1], 125 - 32):
            return rounded_usual(total.usual[0] + total.usual[1] * (1LL << 32))
        return rounded_sum(total.usual, 2, USUAL_BIN, 1)
    memcpy(bins, total.unusual.data, sizeof(bins))
    bins[USUAL_BIN], bins[USUAL_BIN + 1] = total.usual[0], total.usual[1]
    return rounded_sum(bins, BINS, 0, 1)


cdef inline bint fits(int128 value, int bits) noexcept nogil:
    return value >> bits == value >> 127


cdef inline double rounded_usual(int128 sum) noexcept nogil:
    """A sum in units of the first usual bin: its top 62 bits, and a trace of the rest."""
    cdef uint64_t excess = (sum ^ sum >> 127) >> 62
    cdef int shift = 64 - leading_zeros(excess) if excess else 0
    cdef int64_t top = <int64_t>(sum >> shift)
    cdef Cell scale
    scale.integer = <int64_t>(shift + 32 * USUAL_BIN - BIAS - 1075 + 1023) << 52
    return <double>(top | (<uint128>top << shift != <uint128>sum)) * scale.number


cdef double rounded_sum(const int128* bins, int count, int first_bin, int sign) noexcept nogil:
    """Carry the bins into 32-bit digits, then round the top three, and a trace of the rest."""
    cdef uint32_t digits[BINS + 4]
    cdef int128 carry = 0
    cdef uint128 top = 0
    cdef int i, end = count + 4
    for i in range(end):
        carry += sign * bins[i] if i < count else 0
        digits[i] = <uint32_t>carry
        carry >>= 32
    if carry < 0:
        return -rounded_sum(bins, count, first_bin, -1)
    while end and not top >> 64:
        end -= 1
        top = top << 32 | digits[end]
    for i in range(end):
        top |= digits[i] != 0
    return ldexp(<double>top, 32 * (first_bin + end) - BIAS - 1075)
