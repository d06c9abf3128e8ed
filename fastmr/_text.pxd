from fastmr._bits cimport Span
from fastmr._memory cimport Arena
from fastmr._pipeline cimport Step


cdef class TextStep(Step):
    cdef Arena texts

    cdef int change(self, Span* text, size_t row) except -1 nogil
