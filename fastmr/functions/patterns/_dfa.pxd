cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from fastmr.core._bits cimport Span, is_digit, is_letter
from fastmr.core._memory cimport Buffer

cdef enum:
    LANES = 4  # texts that are scanned in step, to hide each one's wait for its last lookup
    BLOCK = 16384  # bytes that may be scanned after `make_room`
    LANE = 4000  # bytes of a text that can be scanned in step
    CHAINS = 16384  # of the hash table of states


cpdef enum Op:
    MATCH, CHARACTER, SPLIT, SAVE, ASSERT


cpdef enum Context:  # all that an assertion can tell of one side of a place
    EDGE, NEWLINE, WORD, OTHER


cdef struct Instruction:
    uint32_t op
    uint32_t next
    # A CHARACTER's atom, a SPLIT's second choice, a SAVE's slot, or an ASSERT's truth table.
    uint32_t argument
    # The bytes of the literal that starts here, if one does, and the instruction after that.
    uint32_t literal_size, after_literal


ctypedef uint16_t StateId  # 0 stands for a transition that is not known yet


cdef struct Lanes:
    # Each text ends at its lane's end. What lies before it is scanned too, and never used.
    uint8_t texts[LANES][LANE]
    StateId traces[LANES][LANE + 1]


cdef struct State:
    # What is known of a place from the text after it. Two sets of instructions follow this.
    uint32_t chain  # the next state with the same hash
    uint32_t starts  # a bit for each Context before the place with which a match starts here
    # These two and the first set are the state's key.
    uint32_t after  # the Context
    uint32_t has_later_match


@cython.final
cdef class Dfa:
    cdef object pattern
    cdef bint is_bytes
    cdef Buffer instructions
    cdef size_t instruction_count, start
    cdef Buffer predecessors, predecessor_starts  # those of each instruction, end to end
    cdef Buffer chained  # the set of those whose only predecessor is a CHARACTER just above them
    cdef Buffer closure, stack  # of `close`
    cdef Buffer match_closures  # that of MATCH alone, for each two Contexts
    cdef bint ends_in_assertion

    # Characters that the pattern cannot tell apart are one symbol. 0 stands for an unknown one.
    cdef dict symbol_numbers
    cdef size_t symbol_count
    cdef Buffer takers  # for each, the set of the CHARACTER instructions that take it
    cdef Buffer contexts  # a byte for each
    cdef Buffer symbols_of_points

    cdef Buffer states
    cdef size_t state_count, state_size, set_size, key_size  # the sizes are in bytes
    cdef StateId chains[CHAINS]

    cdef Buffer transitions  # a column for each symbol, with a row for each state
    cdef size_t column_count, row_count
    cdef const StateId* columns[256]  # of each byte that is a known character; else of symbol 0

    cdef int make_room(self) except -1 nogil
    cdef int scan(self, Span text, StateId* trace) except -1 nogil
    cdef size_t scan_in_step(self, Lanes* lanes, size_t length) noexcept nogil
    cdef int intern(self, const void* key) except -1 nogil
    cdef inline int step(self, StateId source, uint32_t point) except -1 nogil
    cdef int learn_symbol(self, uint32_t point) except -1 with gil
    cdef int learn_transition(self, StateId source, size_t symbol) except -1 nogil
    cdef int close_match(self) except -1
    cdef bint close(self, State* state, uint32_t before) noexcept nogil
    cdef inline size_t start_closing(self, const uint64_t* live, size_t contexts) noexcept nogil
    cdef uint32_t find_starts(self, State* state) noexcept nogil
    cdef State* draft(self) except NULL nogil
    cdef int clear(self) except -1 nogil
    cdef int lay_out(self) except -1 nogil


cdef enum:
    AT_END = 1  # the id of the state at a text's end


cdef inline State* state_of(Dfa dfa, size_t id) noexcept nogil:
    return <State*>(dfa.states.data + id * dfa.state_size)


cdef inline void* key_of(State* state) noexcept nogil:
    return &state.after


cdef inline uint64_t* live_set(State* state) noexcept nogil:
    """The CHARACTER instructions that take the next character, on a way that ends in a match."""
    return <uint64_t*>(state + 1)


cdef inline uint64_t* looping_set(Dfa dfa, State* state) noexcept nogil:
    """The SPLIT instructions that were seen to take the next character and come straight back."""
    return <uint64_t*>(<uint8_t*>(state + 1) + dfa.set_size)


cdef inline bint has_bit(const uint64_t* bits, size_t index) noexcept nogil:
    return bits[index >> 6] >> (index & 63) & 1


cdef inline void set_bit(uint64_t* bits, size_t index) noexcept nogil:
    bits[index >> 6] |= 1ULL << (index & 63)


cdef inline uint32_t context_of(uint8_t byte) noexcept nogil:
    if is_letter(byte) | is_digit(byte) | (byte == c'_'):
        return WORD
    return NEWLINE if byte == c'\n' else OTHER


cdef inline bint holds(const Instruction* assertion, uint32_t before,
                       uint32_t after) noexcept nogil:
    return assertion.argument >> (4 * before + after) & 1
