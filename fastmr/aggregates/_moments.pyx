"""Variances and correlations, from exact sums of the values and of their products.

Nothing is rounded until the end, so neither the values' order nor a large offset costs a bit.

A sum is an integer of a few words, in two's complement. Floats fall into bins of 64 exponents, and
are integers in their bin's unit. A state sums the floats of one bin for each input. When one of
another bin comes, the sums so far move to a blob, which is wide enough for all the bins.
"""

cimport cython
from libc.math cimport NAN, isinf, isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.aggregates._base cimport Aggregator, Blob, fail
from fastmr.aggregates._big_number cimport (
    EXPONENT_BIAS, INFINITE_EXPONENT, BigNumber, FloatParts, Ratio, assign, multiply, parts_of,
    rounded, shift_left, subtract,
)
from fastmr.core._batch cimport NUMBER, Step, Vector, set_missing
from fastmr.core._bits cimport int128, uint128, unlikely

cdef enum:
    NARROW = 3  # words in a state's sum of values, or of the products of integers
    WIDE = 5  # in its sum of products that have a float
    FULL = 72  # in any sum in the blob
    BIAS = 87  # added to a float's exponent, so that one bin holds 2**-22 to 2**42, and none is 0


cdef enum Sum:  # one input has only the first two
    X, XX, Y, YY, XY


cdef struct State:  # and then its sums
    Blob evicted
    uint64_t count
    uint32_t bins[2]  # zero for integers, and until a float that is not zero has come


cdef struct Term:  # digits << shift, in the unit of the state's bin
    int64_t digits
    int shift


@cython.final
cdef class Moments(Aggregator):
    """Of one column, a sample's variance or its root. Of two, their correlation."""

    cdef bint is_root
    cdef size_t sum_count, width  # of a sum of products
    cdef size_t starts[6]  # the word at which each sum starts, and where the last ends

    def __init__(self, columns, bint is_root):
        cdef size_t sum
        Step.__init__(self, columns)
        self.is_root, self.sum_count = is_root, 2 if self.arg_count == 1 else 5
        self.has_blob = NUMBER in [column.type.kind for column in columns]
        self.width = WIDE if self.has_blob else NARROW
        for sum in range(self.sum_count):
            self.starts[sum + 1] = self.starts[sum] + (NARROW if sum in (X, Y) else self.width)
        self.size = sizeof(State) + self.starts[self.sum_count] * sizeof(uint64_t)
        self.takes_raw_rows = self.reads_cells = True

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        """Each call has constant arguments, and so becomes a loop of its own."""
        if self.width == NARROW:
            return self.add_rows(groups, count, NARROW, self.arg_count == 2)
        if self.arg_count == 1:
            return self.add_rows(groups, count, WIDE, False)
        return self.add_rows(groups, count, WIDE, True)

    cdef inline int add_rows(self, uint8_t** groups, size_t count, size_t width,
                             bint has_y) except -1 nogil:
        cdef const Vector* xs = self.args[0]
        cdef const Vector* ys = self.args[has_y]
        cdef bint has_missing = xs.has_missing or ys.has_missing
        cdef size_t row, offset = self.offset
        cdef State* state
        cdef Term x, y
        for row in range(count):
            if has_missing and xs.missing[row] | ys.missing[row]:
                continue
            state = <State*>(groups[row] + offset)
            x, y = Term(xs.cells[row].integer, 0), Term(ys.cells[row].integer, 0)
            if width == WIDE and (not has_y or xs.kind == NUMBER):
                self.split_float(state, 0, &x)
            if width == WIDE and has_y and ys.kind == NUMBER:
                self.split_float(state, 1, &y)
            state.count += 1
            add_terms(sums_of(state), width, x, y, has_y)
        return 0

    cdef inline int split_float(self, State* state, size_t input, Term* term) except -1 nogil:
        """Make a term of the float's bits that it holds, and move the state to that one's bin."""
        cdef FloatParts parts = parts_of(term.digits)
        if unlikely(parts.exponent == INFINITE_EXPONENT):
            fail("an infinite number has no variance or correlation")
        if unlikely(parts.exponent + BIAS >> 6 != state.bins[input]) and parts.digits:
            self.change_bin(state, input, parts.exponent + BIAS >> 6)
        term[0] = Term(parts.digits, parts.exponent + BIAS & 63)
        return 0

    cdef int change_bin(self, State* state, size_t input, uint32_t bin) except -1 nogil:
        if state.bins[input]:
            self.evict(state)
        state.bins[input] = bin
        return 0

    cdef int evict(self, State* state) except -1 nogil:
        """Move the state's sums to its blob."""
        cdef uint64_t* evicted = self.evicted_sums(state)
        cdef size_t sum, low
        for sum in range(self.sum_count):
            low = unit_of(state, sum)
            add_signed(evicted + sum * FULL + low, FULL - low,
                       sums_of(state) + self.starts[sum], self.words_in(sum))
        memset(sums_of(state), 0, self.size - sizeof(State))
        return 0

    cdef inline size_t words_in(self, size_t sum) noexcept nogil:
        return self.starts[sum + 1] - self.starts[sum]

    cdef uint64_t* evicted_sums(self, State* state) except NULL nogil:
        cdef size_t size = self.sum_count * FULL * sizeof(uint64_t)
        if not state.evicted.size:
            memset(self.extend(&state.evicted, size), 0, size)
            state.evicted.size = size
        return <uint64_t*>state.evicted.data

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        cdef State* total = <State*>state
        cdef const State* more = <State*>other
        cdef uint64_t words[FULL]
        cdef size_t input, sum
        total.count += more.count
        for input in range(self.arg_count):
            if more.bins[input] and more.bins[input] != total.bins[input]:
                self.change_bin(total, input, more.bins[input])
        for sum in range(self.sum_count):
            add_words(sums_of(total) + self.starts[sum], sums_of(more) + self.starts[sum],
                      self.words_in(sum))
        for sum in range(more.evicted.size // sizeof(words)):
            memcpy(words, more.evicted.data + sum * sizeof(words), sizeof(words))  # unaligned
            add_words(self.evicted_sums(total) + sum * FULL, words, FULL)
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        cdef State* state
        for row in range(count):
            state = <State*>(groups[row] + self.offset)
            if state.count < 2:
                set_missing(out, row)
                continue
            if state.evicted.size:
                self.evict(state)
            out.cells[row].number = (self.variance(state) if self.arg_count == 1
                                     else self.correlation(state))
            if isinf(out.cells[row].number):
                fail("a variance or a standard deviation is too large for a float")
            if isnan(out.cells[row].number):
                set_missing(out, row)
        return 0

    cdef double variance(self, const State* state) noexcept nogil:
        cdef BigNumber xx, pairs
        cdef int scale = -BIAS - EXPONENT_BIAS if self.width == WIDE else 0  # of the unit of bin 0
        self.comoment(state, X, X, XX, &xx)
        shift_left(<int128>state.count * (state.count - 1), 0, pairs.words)
        assign(&pairs, pairs.words, 3, 0)
        return rounded(Ratio(&xx, &pairs, self.is_root, scale if self.is_root else 2 * scale))

    cdef double correlation(self, const State* state) noexcept nogil:
        """NaN if an input is constant."""
        cdef BigNumber xx, yy, xy, over, under
        self.comoment(state, X, X, XX, &xx)
        self.comoment(state, Y, Y, YY, &yy)
        self.comoment(state, X, Y, XY, &xy)
        multiply(&xy, &xy, &over)
        multiply(&xx, &yy, &under)
        if not under.size:
            return NAN
        return (-1 if xy.is_negative else 1) * rounded(Ratio(&over, &under, True, 0))

    cdef void comoment(self, const State* state, Sum a, Sum b, Sum ab,
                       BigNumber* out) noexcept nogil:
        """n * sum(a * b) - sum(a) * sum(b), which is n * (n - 1) times their covariance."""
        cdef BigNumber left, right, scaled, product
        assign(&left, &state.count, 1, 0)
        self.read_sum(state, ab, &right)
        multiply(&left, &right, &scaled)
        self.read_sum(state, a, &left)
        self.read_sum(state, b, &right)
        multiply(&left, &right, &product)
        subtract(&scaled, &product, out)

    cdef void read_sum(self, const State* state, size_t sum, BigNumber* out) noexcept nogil:
        if state.evicted.size:
            assign(out, <uint64_t*>state.evicted.data + sum * FULL, FULL, 0)
        else:
            assign(out, sums_of(state) + self.starts[sum], self.words_in(sum), unit_of(state, sum))


cdef inline uint64_t* sums_of(const State* state) noexcept nogil:
    return <uint64_t*>(state + 1)


cdef inline size_t unit_of(const State* state, size_t sum) noexcept nogil:
    """The word of the blob's sum at which the state's starts."""
    cdef uint32_t x = state.bins[0], y = state.bins[1]
    cdef uint32_t[5] units = [x, 2 * x, y, 2 * y, x + y]
    return units[sum]


cdef inline void add_terms(uint64_t* sums, size_t width, Term x, Term y,
                           bint has_y) noexcept nogil:
    add_narrow(sums, shifted(x))
    add_product(sums + NARROW, width, x, x)
    if has_y:
        sums += NARROW + width
        add_narrow(sums, shifted(y))
        add_product(sums + NARROW, width, y, y)
        add_product(sums + NARROW + width, width, x, y)


cdef inline int128 shifted(Term term) noexcept nogil:
    return <uint128><int128>term.digits << (term.shift & 63)


cdef inline void add_product(uint64_t* sum, size_t width, Term a, Term b) noexcept nogil:
    cdef int128 product = <int128>a.digits * b.digits
    cdef int shift = a.shift + b.shift
    if width == NARROW:
        add_narrow(sum, product)
    else:
        add_narrow(sum + 2, (product >> 1 >> (127 - shift))
                   + add_two_words(sum, <uint128>product << shift))


cdef inline void add_narrow(uint64_t* sum, int128 value) noexcept nogil:
    """The sum's last word takes only carries, so 2**63 values fit."""
    sum[2] += add_two_words(sum, value) + <int64_t>(value >> 127)


cdef inline int64_t add_two_words(uint64_t* sum, uint128 words) noexcept nogil:
    """Return the carry."""
    cdef uint128 total = <uint128>(<int128*>sum)[0] + words
    (<int128*>sum)[0] = total
    return total < words


cdef inline uint64_t add_words(uint64_t* sum, const uint64_t* words, size_t count) noexcept nogil:
    """Return the carry."""
    cdef uint128 carry = 0
    cdef size_t i
    for i in range(count):
        carry += <uint128>sum[i] + words[i]
        sum[i], carry = <uint64_t>carry, carry >> 64
    return <uint64_t>carry


cdef inline void add_signed(uint64_t* sum, size_t size, const uint64_t* words,
                            size_t count) noexcept nogil:
    """Add a shorter number to a sum, carrying or borrowing only as far as is needed."""
    cdef int128 carry = <int64_t>add_words(sum, words, count) + (<int64_t>words[count - 1] >> 63)
    cdef size_t i = count
    while carry and i < size:
        carry += sum[i]
        sum[i], carry = <uint64_t>carry, carry >> 64
        i += 1
