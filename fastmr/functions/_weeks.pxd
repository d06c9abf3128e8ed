"""A date's place in its week and its year. Both count from 0."""

from fastmr.core._calendar cimport DateTime, day_number


cdef inline unsigned weekday(DateTime m) noexcept nogil:
    """From Monday. The day whose number is 0 was a Wednesday."""
    return (day_number(m) + 2) % 7


cdef inline unsigned day_of_year(DateTime m) noexcept nogil:
    return day_number(m) - day_number(DateTime(m.year, 1, 1, 0, 0, 0, 0))
