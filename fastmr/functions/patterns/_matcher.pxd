cimport cython
from libc.stdint cimport uint8_t, uint64_t

from fastmr.core._bits cimport Span
from fastmr.core._memory cimport Buffer
from fastmr.functions.patterns._dfa cimport BLOCK, Dfa, Lanes, State, StateId

cdef enum:
    LONGEST_TAIL = 3  # the bytes of a character after its first


@cython.final
cdef class Matcher:
    cdef Dfa dfa
    cdef Buffer captures
    cdef Span* groups  # of the last match, from group 0; NULLs for one that took no part
    cdef Buffer visits  # for each instruction, the last call of `follow` that came to it
    cdef uint64_t visit
    cdef Buffer path  # the instructions that `follow` is within

    cdef const Span* texts  # that were loaded
    cdef bint are_in_step
    cdef size_t scanned  # bytes at the end of each lane
    cdef Lanes lanes

    cdef Span text  # the one that is open
    cdef const uint8_t* position  # where its last match ended
    cdef bint was_empty  # that match
    cdef Span block  # the part of it that is traced
    cdef StateId* trace  # for each of the block's bytes, and for its end
    cdef size_t block_number
    cdef StateId block_trace[BLOCK + LONGEST_TAIL + 1]  # for a text that is not in a lane
    cdef Buffer checkpoints  # the key of the state at each block's end

    cdef int load(self, const Span* texts, size_t count) except -1 nogil
    cdef int open(self, size_t lane) except -1 nogil
    cdef int next_match(self) except -1 nogil
    cdef int scan_blocks(self) except -1 nogil
    cdef int scan_block(self, size_t number) except -1 nogil
    cdef int seek_start(self) except -1 nogil
    cdef int walk(self, size_t pc) except -1 nogil
    cdef Py_ssize_t follow(self, size_t pc, const uint8_t* place, bint may_end) noexcept nogil
