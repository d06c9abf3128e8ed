"""An automaton that reads a text backwards, and finds at each place what can still match.

Its state at a place is the set of the NFA's instructions from which the rest of the text leads to
a match. A scan leaves a trace: the state at each byte. States, transitions and the classes of
characters are worked out when they are first met, each in time that is linear in the pattern.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastmr.core._bits cimport GOLDEN_RATIO, Span, bucket_of, hash_bytes, load32, trailing_zeros
from fastmr.core._memory cimport Buffer, reserve
from fastmr.functions._characters cimport character_size, code_point, continues

from itertools import accumulate, chain

import numpy

cdef enum:
    MOST_STATES = 0xFFFF - BLOCK - 16  # so that a scan, with a state a byte, has ids enough
    MOST_BYTES = 4 << 20  # of states and transitions that outlast a scan
    CACHE_LINE = 64
    NO_CHARACTER = 0xD800  # a surrogate stands for a byte that is not UTF-8


cdef Buffer as_words(numbers):
    return Buffer().assign(numpy.fromiter(numbers, numpy.uint32))


cdef bytes as_set(flags):
    """A bit for each flag, in whole words."""
    return numpy.packbits(flags, bitorder="little").tobytes() + bytes((-len(flags) & 63) // 8)


@cython.final
cdef class Dfa:
    def __init__(self, pattern):
        nfa = pattern.nfa
        self.pattern, self.is_bytes, self.start = pattern, pattern.is_bytes, nfa.start
        self.instructions = as_words(chain.from_iterable(nfa.instructions))
        self.instruction_count = len(nfa.instructions)
        self.predecessors = as_words(chain.from_iterable(nfa.predecessors))
        self.predecessor_starts = as_words(accumulate(map(len, nfa.predecessors), initial=0))
        self.set_size = (self.instruction_count + 63) // 64 * 8
        self.state_size, self.key_size = sizeof(State) + 2 * self.set_size, 8 + self.set_size
        self.chained = Buffer().assign(as_set(nfa.chained()))
        self.closure, self.match_closures = Buffer(2 * self.set_size), Buffer(32 * self.set_size)
        self.stack = Buffer(self.instruction_count * sizeof(uint32_t))
        self.symbol_numbers, self.symbol_count = {}, 1
        self.takers, self.contexts = Buffer().assign(bytes(self.set_size)), Buffer().assign(b"\0")
        self.symbols_of_points = Buffer().assign(bytes(256 * sizeof(uint32_t)))
        self.states, self.transitions = Buffer(), Buffer()
        self.close_match()
        self.clear()

    cdef int close_match(self) except -1:
        """Every closure holds that of MATCH, which is most of it for a long list of words."""
        cdef State* state = self.draft()
        cdef uint32_t before, after
        set_bit(live_set(state), 0)
        for before in range(4):
            for after in range(4):
                state.after = after
                self.ends_in_assertion |= self.close(state, before)
                self.match_closures.append(self.closure.data, 2 * self.set_size)
        return 0

    cdef int make_room(self) except -1 nogil:
        """Forget the states if there are too many. That spoils every trace."""
        cdef size_t size = self.state_size + self.symbol_count * sizeof(StateId)
        if self.state_count > MOST_STATES or self.state_count * size > MOST_BYTES:
            self.clear()
        return 0

    cdef int scan(self, Span text, StateId* trace) except -1 nogil:
        """Fill in a trace, from the state at its end. A character's bytes all get one state."""
        cdef size_t size, place = text.end - text.start
        cdef StateId known, state = trace[place]
        cdef uint32_t point
        while place:
            known = self.columns[text.start[place - 1]][state]
            if known:
                place -= 1
                trace[place] = state = known
                continue
            point, size = text.start[place - 1], 1
            if point >= 0x80 and not self.is_bytes:
                size = last_character(Span(text.start, text.start + place), &point)
            state = self.step(state, point)
            trace[place - 1] = trace[place - (size + 1) // 2] = state
            place -= size
            trace[place] = trace[place + (size - 1) // 2] = state
        return 0

    cdef size_t scan_in_step(self, Lanes* lanes, size_t length) noexcept nogil:
        """Trace the last bytes of each lane, with 0 from its first unknown transition on.

        Return how many it traced, which is fewer if every lane has come to one.
        """
        cdef size_t states[LANES]
        cdef size_t lane, known = True, place = LANE
        for lane in range(LANES):
            lanes.traces[lane][LANE] = states[lane] = AT_END
        while known and place > LANE - length:
            place, known = place - 1, False
            for lane in range(LANES):
                states[lane] = self.columns[lanes.texts[lane][place]][states[lane]]
                lanes.traces[lane][place] = states[lane]
                known |= states[lane]
        return LANE - place

    cdef inline int step(self, StateId source, uint32_t point) except -1 nogil:
        """The state before a character, given the one after it."""
        cdef size_t symbol = 0
        if point < self.symbols_of_points.size // sizeof(uint32_t):
            symbol = (<uint32_t*>self.symbols_of_points.data)[point]
        symbol = symbol or self.learn_symbol(point)
        return column(self, symbol)[source] or self.learn_transition(source, symbol)

    cdef int learn_symbol(self, uint32_t point) except -1 with gil:
        points, atoms = self.pattern.alphabet.classify(point)
        context = context_of(min(point, 0xFF))
        cdef size_t symbol = self.symbol_numbers.setdefault((atoms, context), self.symbol_count)
        if symbol == self.symbol_count:
            self.takers.extend(as_set(self.pattern.nfa.takers(atoms)))
            self.contexts.extend(bytes([context]))
            self.symbol_count += 1
        lacking = points.stop * sizeof(uint32_t) - len(self.symbols_of_points)
        self.symbols_of_points.extend(bytes(max(lacking, 0)))
        self.symbols_of_points.array(numpy.uint32)[points.start:points.stop] = symbol
        if symbol >= self.column_count:
            self.lay_out()
        elif point < (256 if self.is_bytes else 128):
            self.columns[point] = column(self, symbol)
        return symbol

    cdef int learn_transition(self, StateId source, size_t symbol) except -1 nogil:
        cdef const uint64_t* takers = <uint64_t*>(self.takers.data + symbol * self.set_size)
        cdef State* target = self.draft()
        cdef State* state = state_of(self, source)
        cdef size_t i
        target.after = self.contexts.data[symbol]
        target.has_later_match = state.has_later_match | state.starts >> target.after & 1
        self.close(state, target.after)
        for i in range(self.set_size // 8):
            live_set(target)[i] = entries(self)[i] & takers[i]
        cdef StateId id = self.intern(key_of(target))
        column(self, symbol)[source] = id
        return id

    cdef bint close(self, State* state, uint32_t before) noexcept nogil:
        """Go back from MATCH and a state's live set, as far as the CHARACTERs that lead there.

        The closure is two sets: those `entries`, and all that was `reached` on the way. It returns
        whether that depended on an ASSERT.
        """
        cdef const Instruction* instructions = <Instruction*>self.instructions.data
        cdef const uint32_t* starts = <uint32_t*>self.predecessor_starts.data
        cdef uint32_t* stack = <uint32_t*>self.stack.data
        cdef size_t i, pc, depth = self.start_closing(live_set(state), 4 * before + state.after)
        cdef bint met_assertion = self.ends_in_assertion
        while depth:
            depth -= 1
            for i in range(starts[stack[depth]], starts[stack[depth] + 1]):
                pc = (<uint32_t*>self.predecessors.data)[i]
                met_assertion |= instructions[pc].op == ASSERT
                if instructions[pc].op == CHARACTER:
                    set_bit(entries(self), pc)
                elif not has_bit(reached(self), pc) and (
                        instructions[pc].op != ASSERT
                        or holds(instructions + pc, before, state.after)):
                    set_bit(reached(self), pc)
                    stack[depth] = pc
                    depth += 1
        return met_assertion

    cdef inline size_t start_closing(self, const uint64_t* live, size_t contexts) noexcept nogil:
        """Go back from the chained instructions by one shift. Stack the others, and count them."""
        cdef const uint64_t* chained = <uint64_t*>self.chained.data
        cdef uint64_t word, carry = 0
        cdef size_t i, depth = 0, size = 2 * self.set_size
        memcpy(self.closure.data, self.match_closures.data + contexts * size, size)
        for i in range(self.set_size // 8):
            word = live[i]
            reached(self)[i] |= word
            entries(self)[i] |= (word & chained[i]) << 1 | carry
            carry, word = (word & chained[i]) >> 63, word & ~chained[i]
            while word:
                (<uint32_t*>self.stack.data)[depth] = 64 * i + trailing_zeros(word)
                depth, word = depth + 1, word & word - 1
        return depth

    cdef State* draft(self) except NULL nogil:
        """A blank state just after the last, where `intern` would put a new one."""
        return <State*>memset(reserve(self.states, self.state_size), 0, self.state_size)

    cdef int intern(self, const void* key) except -1 nogil:
        """The id of the state with this key, which may be the draft's."""
        cdef uint64_t hash = hash_bytes(<const uint8_t*>key, self.key_size, GOLDEN_RATIO)
        cdef StateId* head = self.chains + bucket_of(hash, CHAINS)
        cdef uint32_t id = head[0]
        while id and memcmp(key_of(state_of(self, id)), key, self.key_size):
            id = state_of(self, id).chain
        if id:
            return id
        cdef State* state = state_of(self, self.state_count)
        if key != key_of(state):
            state = self.draft()
            memcpy(key_of(state), key, self.key_size)
        state.starts = self.find_starts(state)
        state.chain, head[0] = head[0], self.state_count
        self.state_count += 1
        self.states.size += self.state_size
        if self.state_count > self.row_count:
            self.lay_out()
        return head[0]

    cdef uint32_t find_starts(self, State* state) noexcept nogil:
        cdef uint32_t before, starts = 0
        for before in range(4):
            if not self.close(state, before):  # so the other contexts would give the same
                return 0b1111 * has_bit(reached(self), self.start)
            starts |= has_bit(reached(self), self.start) << before
        return starts

    cdef int clear(self) except -1 nogil:
        memset(self.chains, 0, sizeof(self.chains))
        self.states.size = 0
        self.draft()
        self.state_count, self.states.size = AT_END, self.state_size
        self.lay_out()
        return self.intern(key_of(self.draft()))

    cdef int lay_out(self) except -1 nogil:
        """Start an empty table of transitions, with room for twice the states and symbols."""
        cdef const uint32_t* symbols = <uint32_t*>self.symbols_of_points.data
        cdef size_t byte, line = CACHE_LINE // sizeof(StateId)
        # An odd number of lines keeps the columns' first rows from sharing sets in the cache.
        self.row_count = (2 * self.state_count // line + 1 | 1) * line
        self.column_count = 2 * self.symbol_count
        self.transitions.renew(self.column_count * self.row_count * sizeof(StateId), False)
        for byte in range(256):
            self.columns[byte] = column(self, symbols[byte] if self.is_bytes or byte < 128 else 0)
        return 0


cdef inline uint64_t* reached(Dfa dfa) noexcept nogil:
    return <uint64_t*>dfa.closure.data


cdef inline uint64_t* entries(Dfa dfa) noexcept nogil:
    return <uint64_t*>(dfa.closure.data + dfa.set_size)


cdef inline StateId* column(Dfa dfa, size_t symbol) noexcept nogil:
    return <StateId*>dfa.transitions.data + symbol * dfa.row_count


cdef inline size_t last_character(Span text, uint32_t* point) noexcept nogil:
    """Decode the end of a text, which is not ASCII, and return its size."""
    cdef const uint8_t* first = text.end - 1
    if text.end - text.start >= 3 and load32(first - 2) & 0xC0C0F0 == 0x8080E0:  # as in Chinese
        point[0] = (first[-2] & 0xF) << 12 | (first[-1] & 0x3F) << 6 | first[0] & 0x3F
        if point[0] >= 0x800:
            return 3
    while continues(first[0]) and first > text.start and text.end - first < 4:
        first -= 1
    cdef size_t size = text.end - first
    cdef uint32_t found = code_point(first)
    cdef size_t shortest = 1 + (found >= 0x80) + (found >= 0x800) + (0x10000 <= found < 0x110000)
    cdef bint is_valid = first[0] < 0xF8 and 1 < size == character_size(first[0]) == shortest
    point[0] = found if is_valid else NO_CHARACTER
    return size if is_valid else 1
