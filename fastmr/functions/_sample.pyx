"""Chooses records at random, by a hash of their positions."""

cimport cython
from libc.stdint cimport uint64_t

from fastmr.core._batch cimport Batch, Cell, Column, Elementwise, Step
from fastmr.core._bits cimport GOLDEN_RATIO, vectorized

cdef enum:
    DRAW_BITS = 53  # of a draw, so that a float holds it exactly


@cython.final
cdef class Sample(Elementwise):
    """Whether each position's draw, which is uniform in [0, 1), is below `fraction`."""

    cdef uint64_t key, threshold

    def __init__(self, Column positions, type, double fraction, uint64_t seed):
        Step.__init__(self, [positions], [type])
        self.key = avalanche(seed + GOLDEN_RATIO)
        self.threshold = <uint64_t>(fraction * (1ULL << DRAW_BITS))

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        draw(self.args[0].cells, batch.count, self.key, self.threshold, out)
        return 0


cdef vectorized draw(const Cell* positions, size_t count, uint64_t key, uint64_t threshold,
                     Cell* out) noexcept nogil:
    """There are two rounds, since records of one length have positions in even steps."""
    cdef size_t row
    cdef uint64_t hash
    for row in range(count):
        hash = avalanche(avalanche(<uint64_t>positions[row].integer ^ key) + key)
        out[row].integer = hash >> (64 - DRAW_BITS) < threshold


cdef inline uint64_t avalanche(uint64_t word) noexcept nogil:
    """SplitMix64's finaliser: a permutation in which each bit depends on all the others."""
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ word >> 27) * 0x94D049BB133111EBULL
    return word ^ word >> 31
