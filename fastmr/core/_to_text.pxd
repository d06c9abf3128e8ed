from libc.stdint cimport uint8_t, uint32_t

from fastmr.core._batch cimport Kind, Value, Vector
from fastmr.core._bits cimport Span
from fastmr.core._calendar cimport DateTime
from fastmr.core._memory cimport Arena

cdef enum:
    MAX_SCALAR = 40  # bytes that any value but a text prints as
    MAX_ESCAPE = 6  # bytes that one byte of text becomes in JSON


cdef uint8_t* write_scalar(uint8_t* out, Kind kind, Value value) except NULL nogil
cdef int write_scalars(uint8_t* out, const Vector* values, size_t count,
                       Vector* texts) except -1 nogil
cdef uint8_t* write_time(uint8_t* out, DateTime m, bint has_clock) noexcept nogil
cdef uint8_t* write_offset(uint8_t* out, uint32_t offset) noexcept nogil
cdef uint8_t* write_json(uint8_t* out, Kind kind, Value value) except NULL nogil
cdef uint8_t* write_list(uint8_t* out, Span items, Kind leaf, size_t depth,
                         Arena arena) except NULL nogil
