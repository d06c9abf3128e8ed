from libc.stdint cimport uint8_t

from fastmr.core._batch cimport Kind, Value
from fastmr.core._memory cimport Arena, Buffer, reserve


cpdef enum ValueClass:  # what a value from Python code was
    NONE
    BOOL
    INT  # that a float holds exactly
    WIDE_INT  # that 64 bits hold
    HUGE_INT
    FLOAT
    PY_DATE
    PY_DATETIME
    STR
    BYTES
    TUPLE
    PICKLED  # or a tuple that holds such a value


cdef enum Tag:
    END, NONE_TAG, NUMBER_TAG, DATE_TAG, TIME_TAG, STR_TAG, BYTES_TAG, TUPLE_TAG, PICKLE_TAG


cdef int put_object(Buffer out, object item, bint is_key) except -1
cdef int put_native(Buffer out, Kind kind, Value value, bint is_key) except -1 nogil
cdef int put_items(Buffer out, tuple items, bint is_key, unsigned* classes) except -1
cdef Value value_from(object item, Kind kind) except *
cdef object object_from(Value value, Kind kind, size_t depth, bint is_bytes, Arena arena)
cdef int take_native(const uint8_t** cursor, Kind kind, Arena arena, Value* value) except -1 nogil


cdef inline int put_byte(Buffer out, uint8_t byte) except -1 nogil:
    reserve(out, 1)[0] = byte
    out.size += 1
    return 0
