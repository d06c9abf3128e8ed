"""Parses JSON as `json.loads` does, onto a tape: an entry for each key and value, in their order.

    {"a": [1, 2]}    OBJECT 4, STRING a, ARRAY 2, LITERAL 1, LITERAL 2

A column of values holds their entries, which point into the text and last as long as the batch.
The quotes and backslashes of many rows are listed at once, so the walk never reads a string.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport (
    Batch, Column, Step, Vector, clear_missing, is_active, set_missing, span_at,
)
from fastmr.core._bits cimport Span, is_digit, load32, unlikely, vectorized
from fastmr.core._memory cimport Buffer, reserve, scratch
from fastmr.core._simd cimport simd
from fastmr.functions._json_syntax cimport code_unit, end_of_number, is_json

cdef enum:
    MOST_DEPTH = 64  # Python's own limit depends on its stack
    MOST_DIGITS = 640  # the lowest limit that Python may have for an integer
    MOST_TEXT = 1 << 20  # bytes of a row, since its tape may take eight times as many
    RUN = 1 << 15  # bytes of adjacent rows that are indexed at once
    MOST_GAP = 2  # bytes between adjacent rows, as a line's ending has

cdef enum Verdict:
    VALID, INVALID, UNSURE, FULL

cdef uint8_t IS_ESCAPE[256]  # for the letter after a backslash, but for u
IS_ESCAPE[:] = [byte in b'"\\/bfnrt' for byte in range(256)]


cdef struct Walk:
    const uint8_t* next
    const uint8_t* end  # of the row; `next` may pass it by a literal and its closing brackets
    const uint8_t* base  # of the marks
    const uint32_t* mark  # the next quote or backslash; the last one is past every row
    Entry* entry  # the next to fill
    const Entry* limit  # beyond which there is room for just two more


@cython.final
cdef class LoadJson(Step):
    """Gives each text's value, and whether Python surely refuses it.

    The value is also missing where only Python can tell: for NaN, half a surrogate pair, or a
    text, a number or a nesting that is very large.
    """

    cdef Buffer tape, masks, marks
    cdef Walk walk
    cdef bint has_controls  # whether some row of the run has a byte under 0x20

    def __init__(self, Column texts, types):
        Step.__init__(self, [texts], types)
        self.tape, self.masks, self.marks = Buffer(), Buffer(), Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef Vector* out = self.outs[0]
        cdef size_t row, start, indexed = 0
        cdef int verdict
        self.tape.size = 0
        clear_missing(out)
        for row in range(batch.count):
            start, verdict = self.tape.size, UNSURE
            if not texts.missing[row] and texts.lengths[row] <= MOST_TEXT and is_active(batch, row):
                if row >= indexed:
                    indexed = self.index(row, batch.count)
                verdict = self.load(span_at(texts, row))
            out.cells[row].integer, out.lengths[row] = start, sizeof(Entry) * (verdict == VALID)
            self.outs[1].cells[row].integer = verdict == INVALID
        for row in range(batch.count):  # now that the tape has stopped moving
            out.cells[row].text = self.tape.data + out.cells[row].integer
            if not out.lengths[row]:
                set_missing(out, row)
        return 0

    cdef Py_ssize_t index(self, size_t row, size_t count) except -1 nogil:
        """List the marks of a row and of some that adjoin it. Return the row after those."""
        cdef Span following, run = span_at(self.args[0], row)
        cdef size_t controls_between = 0
        while (row := row + 1) < count:
            following = span_at(self.args[0], row)
            if <size_t>(following.start - run.end) > MOST_GAP or following.end - run.start > RUN:
                break
            while run.end < following.start:
                controls_between += run.end[0] < c' '
                run.end += 1
            run.end = following.end
        cdef size_t found, controls, size = run.end - run.start, blocks = size // 64 + 1
        cdef uint64_t* masks = <uint64_t*>scratch(self.masks, blocks * sizeof(uint64_t))
        cdef uint32_t* marks = <uint32_t*>scratch(self.marks, 64 * blocks * sizeof(uint32_t))
        simd().match(run.start, blocks, c'"', c'\\', masks)
        found = simd().positions(masks, blocks, marks)
        marks[found] = marks[found + 1] = 64 * blocks
        count_controls(run.start, size, &controls)
        self.has_controls = controls > controls_between
        self.walk.base, self.walk.mark = run.start, marks
        return row

    cdef inline int load(self, Span text) except -1 nogil:
        """Append a text's entries to the tape, if it is valid."""
        cdef Walk* walk = &self.walk
        cdef size_t room = 64 * sizeof(Entry)
        cdef Verdict verdict = FULL
        cdef Entry* first = NULL
        while walk.base + walk.mark[0] < text.start:
            walk.mark += 1
        while verdict == FULL:
            walk.next, walk.end = text.start, text.end
            walk.entry = first = <Entry*>reserve(self.tape, room)
            room = self.tape.capacity - self.tape.size
            walk.limit = first + room // sizeof(Entry) - 2
            verdict, room = parse(walk), 2 * room
        if verdict == VALID and unlikely(self.has_controls) and has_control(first, walk.entry):
            return INVALID
        if verdict == VALID:
            self.tape.size += (walk.entry - first) * sizeof(Entry)
        return verdict


cdef vectorized count_controls(const uint8_t* text, size_t size, size_t* out) noexcept nogil:
    cdef const uint8_t* end = text + size
    cdef size_t i, total = 0
    cdef uint8_t some
    while end - text >= 192:  # a byte counts these, which keeps the vectors full
        some = 0
        for i in range(192):
            some += text[i] < c' '
        total, text = total + some, text + 192
    for i in range(<size_t>(end - text)):
        total += text[i] < c' '
    out[0] = total


cdef bint has_control(const Entry* entry, const Entry* end) noexcept nogil:
    """Whether one of these entries is a string with a control character."""
    cdef size_t controls = 0
    while entry < end and not controls:
        if entry.kind == STRING or entry.kind == ESCAPED:
            count_controls(entry.text, entry.length, &controls)
        entry += 1
    return controls != 0


cdef Verdict parse(Walk* state) noexcept nogil:
    """`state` moves on only past a whole value."""
    cdef Walk walk = state[0]  # a copy stays in registers
    cdef Entry* opened[MOST_DEPTH]
    cdef size_t depth = 0
    cdef uint8_t byte, closer = 0  # of the innermost container
    cdef Verdict verdict
    while True:
        if unlikely(walk.entry > walk.limit or walk.next >= walk.end):
            return FULL if walk.next < walk.end else INVALID
        if closer == c'}' and (verdict := take_key(&walk)):
            return verdict
        byte = peek(&walk)
        if byte == c'"':
            if verdict := take_string(&walk):
                return verdict
        elif byte | 0x20 == c'{':
            if depth == MOST_DEPTH:
                return UNSURE
            walk.entry[0] = Entry(walk.next, closer, OBJECT if byte == c'{' else ARRAY)
            opened[depth], closer = walk.entry, byte + 2
            depth, walk.entry, walk.next = depth + 1, walk.entry + 1, walk.next + 1
            if peek(&walk) != closer:
                continue
        elif verdict := take_literal(&walk):
            return verdict
        while (byte := peek(&walk)) != c',' or not depth:
            if not depth:
                state.entry, state.mark = walk.entry, walk.mark
                return VALID if walk.next == walk.end else INVALID
            if byte != closer:
                return INVALID
            depth, walk.next = depth - 1, walk.next + 1
            closer = opened[depth].length  # where it was kept meanwhile
            opened[depth].length = walk.entry - opened[depth] - 1
        walk.next += 1


cdef inline uint8_t peek(Walk* walk) noexcept nogil:
    """Pass white space, and give the next byte. One beyond the row leads to no valid end."""
    while unlikely(walk.next[0] <= c' ') and walk.next < walk.end and walk.next[0] in b" \t\r\n":
        walk.next += 1
    return walk.next[0]


cdef inline Verdict take_key(Walk* walk) noexcept nogil:
    cdef Verdict verdict = take_string(walk) if peek(walk) == c'"' else INVALID
    if verdict or peek(walk) != c':':
        return verdict or INVALID
    walk.next += 1
    return VALID


cdef inline Verdict take_string(Walk* walk) noexcept nogil:
    """Its opening quote is the next mark, since no other token has one."""
    cdef const uint8_t* start = walk.next + 1
    cdef const uint8_t* mark = walk.base + walk.mark[1]
    cdef JsonKind kind = STRING
    cdef Verdict verdict
    walk.mark += 2
    while unlikely(mark >= walk.end or mark[0] != c'"'):
        if mark + 1 >= walk.end:
            return INVALID
        if not IS_ESCAPE[mark[1]] and (verdict := check_unit(mark, start, walk.end)):
            return verdict
        walk.mark += walk.base + walk.mark[0] == mark + 1
        mark, kind = walk.base + walk.mark[0], ESCAPED
        walk.mark += 1
    walk.entry[0] = Entry(start, mark - start, kind)
    walk.entry, walk.next = walk.entry + 1, mark + 1
    return VALID


cdef Verdict check_unit(const uint8_t* escape, const uint8_t* start,
                        const uint8_t* end) noexcept nogil:
    """An escape of four hex digits, in a string that began at `start`."""
    cdef int32_t unit = code_unit(escape, end)
    if unit >> 10 == 0xD800 >> 10:
        return VALID if code_unit(escape + 6, end) >> 10 == 0xDC00 >> 10 else UNSURE
    if unit >> 10 == 0xDC00 >> 10:  # after a backslash, what looks like its first half may be none
        if escape - start < 6 or escape[-7] == c'\\':
            return UNSURE
        return VALID if code_unit(escape - 6, end) >> 10 == 0xD800 >> 10 else UNSURE
    return INVALID if unit < 0 else VALID


cdef inline Verdict take_literal(Walk* walk) noexcept nogil:
    """A number, a boolean or null. Python judges NaN, Infinity and a number that breaks off."""
    cdef const uint8_t* start = walk.next
    cdef uint32_t word = load32(start)
    if is_digit(start[0]) or start[0] == c'-':
        walk.next = end_of_number(start, walk.end)
    elif word == load32(b"true") or word == load32(b"null"):
        walk.next = start + 4
    else:
        walk.next = start + 5 if word == load32(b"fals") and start[4] == c'e' else NULL
    if unlikely(walk.next == NULL):
        start += start[0] == c'-'
        return UNSURE if start[0] in b"NI" or is_digit(start[0]) else INVALID
    walk.entry[0] = Entry(start, walk.next - start, LITERAL)
    walk.entry += 1
    return UNSURE if unlikely(walk.next - start > MOST_DIGITS) else VALID


@cython.final
cdef class RequireJson(Step):
    """Rejects the texts that are not JSON. Those that have a value on a tape need no look."""

    cdef Buffer stack
    cdef object problem

    def __init__(self, Column texts, Column values, problem):
        Step.__init__(self, [texts, values])
        self.stack, self.problem = Buffer(), problem

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t row
        for row in range(batch.count if self.args[1].has_missing else 0):
            if (self.args[1].missing[row] and is_active(batch, row)
                    and not is_json(span_at(texts, row), self.stack)):
                batch.reject(row, self.problem, texts.cells[row].text, texts.lengths[row])
        return 0
