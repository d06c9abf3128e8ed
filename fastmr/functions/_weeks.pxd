"""A date's place in its week and its year. All count from 0."""

from fastmr.core._calendar cimport EPOCH, DateTime, epoch_days


cdef inline unsigned weekday(DateTime m) noexcept nogil:
    """From Monday. The days before EPOCH start on a Wednesday."""
    return <unsigned>(epoch_days(m) + EPOCH + 2) % 7


cdef inline int day_of_year(DateTime m) noexcept nogil:
    return epoch_days(m) - epoch_days(DateTime(m.year, 1, 1, 0, 0, 0, 0))
