"""Finds a text's matches and their groups, in time that is linear in the text for all of them.

The DFA's trace says which instructions can still lead to a match at each place. So a walk forwards
through the NFA takes the first such choice each time, and never goes back or looks ahead.

A long text is traced a block at a time. A first scan keeps only the state at each block's end,
from which the block is scanned again when the walk comes to it.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr.core._bits cimport Span, unlikely
from fastmr.core._memory cimport Buffer, scratch
from fastmr.functions._characters cimport character_size, continues
from fastmr.functions.patterns._dfa cimport (
    ASSERT, AT_END, BLOCK, CHARACTER, EDGE, LANE, MATCH, SAVE, SPLIT, Dfa, Instruction,
    State, context_of, has_bit, holds, key_of, live_set, looping_set, set_bit, state_of,
)


@cython.final
cdef class Matcher:
    """`load` some texts. Then `open` each in turn, and call `next_match` until it is false."""

    def __init__(self, pattern):
        self.dfa = Dfa(pattern)
        self.captures = Buffer().assign(bytes((len(pattern.names) + 1) * sizeof(Span)))
        self.groups = <Span*>self.captures.data
        self.visits = Buffer(self.dfa.instruction_count * sizeof(uint64_t))
        self.path = Buffer(self.dfa.instruction_count * sizeof(uint32_t))
        self.checkpoints = Buffer()

    cdef int load(self, const Span* texts, size_t count) except -1 nogil:
        """Take up to LANES texts. If they are short, scan them in step."""
        cdef size_t lane, length, longest = 0
        for lane in range(count):
            longest = max(longest, <size_t>(texts[lane].end - texts[lane].start))
        self.texts, self.are_in_step = texts, longest <= LANE
        if self.are_in_step:
            for lane in range(count):
                length = texts[lane].end - texts[lane].start
                memcpy(self.lanes.texts[lane] + LANE - length, texts[lane].start, length)
            self.dfa.make_room()
            self.scanned = self.dfa.scan_in_step(&self.lanes, longest)
        return 0

    cdef int open(self, size_t lane) except -1 nogil:
        """Finish the scan of one text, and return whether it has a match."""
        self.text = self.texts[lane]
        self.position, self.was_empty = self.text.start, False
        cdef size_t untraced, length = self.text.end - self.text.start
        if self.are_in_step:
            self.block, self.trace = self.text, self.lanes.traces[lane] + LANE - length
            untraced = length - min(length, self.scanned)
            while not self.trace[untraced]:
                untraced += 1
            if untraced:
                self.dfa.scan(Span(self.text.start, self.text.start + untraced), self.trace)
        else:
            self.scan_blocks()
        cdef const State* first = state_of(self.dfa, self.trace[0])
        return first.has_later_match | first.starts >> EDGE & 1

    cdef int scan_blocks(self) except -1 nogil:
        cdef size_t size = self.dfa.key_size, number = (self.text.end - self.text.start) // BLOCK
        cdef uint8_t* keys = scratch(self.checkpoints, (number + 1) * size)
        self.trace = self.block_trace
        self.trace[0] = AT_END
        for number in reversed(range(number + 1)):
            memcpy(keys + number * size, key_of(state_of(self.dfa, self.trace[0])), size)
            self.scan_block(number)
        return 0

    cdef int scan_block(self, size_t number) except -1 nogil:
        self.block_number = number
        self.block = Span(boundary(self.text, number), boundary(self.text, number + 1))
        self.dfa.make_room()
        self.trace[self.block.end - self.block.start] = self.dfa.intern(
            self.checkpoints.data + number * self.dfa.key_size)
        return self.dfa.scan(self.block, self.trace)

    cdef int next_match(self) except -1 nogil:
        """Set `groups`. As in Python, an empty match is never found twice at one place."""
        cdef const uint8_t* not_empty_at = self.position if self.was_empty else NULL
        cdef const uint8_t* start
        cdef Py_ssize_t pc
        cdef size_t i
        for i in range(self.captures.size // sizeof(Span)):
            self.groups[i] = Span(NULL, NULL)
        while self.seek_start():
            start, pc = self.position, self.dfa.start
            if start == not_empty_at:
                pc = self.follow(pc, start, False)
            if pc >= 0:
                self.walk(pc)
                self.groups[0], self.was_empty = Span(start, self.position), self.position == start
                return True
            self.position += 1
        return False

    cdef int seek_start(self) except -1 nogil:
        """Move `position` to the first place from there at which a match starts, if any."""
        cdef const uint8_t* place = self.position
        cdef const State* state
        while place <= self.text.end:
            state = state_at(self, place)
            if state.starts and state.starts >> context_before(self.text, place) & 1 and (
                    self.dfa.is_bytes or place in (self.text.start, self.text.end)
                    or not continues(place[0])):
                self.position = place
                return True
            if not state.has_later_match:
                break
            place += 1
        return False

    cdef int walk(self, size_t pc) except -1 nogil:
        """Go from `position` and an instruction that leads to a match, and move to its end."""
        cdef const Instruction* instructions = <Instruction*>self.dfa.instructions.data
        cdef const Instruction* instruction = instructions + pc
        cdef const uint8_t* place = self.position
        while instruction.op != MATCH:
            if instruction.literal_size:
                place, pc = place + instruction.literal_size, instruction.after_literal
            elif instruction.op == SPLIT:
                state_at(self, place)
                place = skip_loop(self, pc, place)
                if instructions[instruction.next].op == CHARACTER and not has_bit(
                        live_set(traced(self, place)), instruction.next):
                    pc = instruction.argument
                else:
                    pc = self.follow(pc, place, True)
            else:
                if instruction.op == CHARACTER:
                    if unlikely(place[0] >= 0x80) and not self.dfa.is_bytes:
                        place += character_size(place[0]) - 1
                    place += 1
                elif instruction.op == SAVE:
                    slots(self)[instruction.argument] = place
                pc = instruction.next
            instruction = instructions + pc
        self.position = place
        return 0

    cdef Py_ssize_t follow(self, size_t pc, const uint8_t* place, bint may_end) noexcept nogil:
        """The most preferred CHARACTER that is live, or MATCH, that can be reached; else -1.

        It searches depth first without taking any text, and saves the groups on its way.
        """
        cdef const Instruction* instructions = <Instruction*>self.dfa.instructions.data
        cdef uint64_t* visits = <uint64_t*>self.visits.data
        cdef uint32_t* path = <uint32_t*>self.path.data
        cdef State* state = traced(self, place)
        cdef size_t i, op, first = pc, depth = 0
        cdef bint is_plain = True  # it has depended on the state alone, and saved nothing
        self.visit += 1
        while True:
            op = instructions[pc].op
            if may_end if op == MATCH else op == CHARACTER and has_bit(live_set(state), pc):
                break
            is_plain &= op != ASSERT
            if op > CHARACTER and visits[pc] != self.visit and (
                    op != ASSERT
                    or holds(instructions + pc, context_before(self.text, place), state.after)):
                visits[pc], path[depth] = self.visit, pc
                pc, depth = instructions[pc].next, depth + 1
                continue
            while depth and instructions[path[depth - 1]].op != SPLIT:
                depth -= 1
            if not depth:
                return -1
            depth -= 1
            pc = instructions[path[depth]].argument
        for i in range(depth):
            if instructions[path[i]].op == SAVE:
                slots(self)[instructions[path[i]].argument], is_plain = place, False
        if is_plain and may_end and op == CHARACTER and instructions[pc].next == first:
            set_bit(looping_set(self.dfa, state), first)
        return pc


cdef inline const uint8_t* skip_loop(Matcher matcher, size_t split,
                                     const uint8_t* place) noexcept nogil:
    while place < matcher.block.end and has_bit(
            looping_set(matcher.dfa, traced(matcher, place)), split):
        place += 1
    return place


cdef inline const uint8_t** slots(Matcher matcher) noexcept nogil:
    return <const uint8_t**>matcher.groups


cdef inline State* traced(Matcher matcher, const uint8_t* place) noexcept nogil:
    """The state at a place in the block."""
    return state_of(matcher.dfa, matcher.trace[place - matcher.block.start])


cdef inline State* state_at(Matcher matcher, const uint8_t* place) except NULL nogil:
    """The places that are asked for must never go down."""
    while unlikely(place > matcher.block.end):
        matcher.scan_block(matcher.block_number + 1)
    return traced(matcher, place)


cdef inline const uint8_t* boundary(Span text, size_t block) noexcept nogil:
    """Where a block starts. No character is cut."""
    cdef size_t length = text.end - text.start, offset = min(block * BLOCK, length)
    while 0 < offset < min(length, block * BLOCK + LONGEST_TAIL) and continues(text.start[offset]):
        offset += 1
    return text.start + offset


cdef inline uint32_t context_before(Span text, const uint8_t* place) noexcept nogil:
    return context_of(place[-1]) if place > text.start else <uint32_t>EDGE
