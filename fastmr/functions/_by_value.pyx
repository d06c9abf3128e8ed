"""Ranks a text by the number or the time that it spells."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport uint8_t

from fastmr.core._batch cimport (
    BATCH, Batch, Cell, Column, Step, Vector, clear_missing, set_missing, span_at,
)
from fastmr.core._calendar cimport instant_key
from fastmr.functions._parse_number cimport Converter

cdef double MOST_EXACT = 1ULL << 53  # of the integers that a float tells from their neighbours


@cython.final
cdef class ByValue(Step):
    """Gives a float, an integer that settles its ties, and whether the value is a time.

    The converters all read `text`. It is the last that finds a value missing, or rejects it.
    """

    cdef Converter number, integer, time

    def __init__(self, Column text, types, Converter number, Converter integer, Converter time):
        Step.__init__(self, [text], types)
        self.number, self.integer, self.time = number, integer, time

    cdef int run(self, Batch batch) except -1 nogil:
        cdef uint8_t is_unusual[BATCH]
        cdef size_t i
        for i in range(self.out_count):
            clear_missing(self.outs[i])
        clear_missing(self.time.outs[0])
        self.time.convert_usual(batch.count, is_unusual)
        for i in range(batch.count):
            if not self.rank_number(i):
                if is_unusual[i]:
                    self.time.convert(batch, i)
                self.rank_time(i)
        return 0

    cdef inline int rank_number(self, size_t row) except -1 nogil:
        cdef Cell number, exact
        if not self.number.parse_any(span_at(self.args[0], row), &number):
            return False
        if not (fabs(number.number) >= MOST_EXACT
                and self.integer.parse_any(span_at(self.args[0], row), &exact)):
            exact.integer = 0
        self.outs[0].cells[row], self.outs[1].cells[row] = number, exact
        self.outs[2].cells[row].integer = False
        return True

    cdef inline void rank_time(self, size_t row) noexcept nogil:
        cdef const Vector* times = self.time.outs[0]
        self.outs[0].cells[row].number, self.outs[2].cells[row].integer = 0, True
        self.outs[1].cells[row].integer = instant_key(times.cells[row].integer, times.lengths[row])
        if times.missing[row]:
            set_missing(self.outs[0], row)
            set_missing(self.outs[2], row)


@cython.final
cdef class RequireEqual(Step):
    """Rejects the rows in which two columns of integers differ."""

    cdef object problem

    def __init__(self, Column left, Column right, problem):
        Step.__init__(self, [left, right])
        self.problem = problem

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        for row in range(batch.count):
            if self.args[0].cells[row].integer != self.args[1].cells[row].integer:
                batch.reject(row, self.problem, NULL, 0)
        return 0
