"""Finds the values of some fields in JSON lines, as they are written.

A token is a bracket, colon or comma outside strings, or a line's end. Their symbols, side by side,
are a line's grammar. The objects and arrays on the way to a field are walked member by member, and
any other is only checked to be balanced. A line with the layout of an earlier one needs no walk.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memset

from fastmr.core._batch cimport BATCH, Vector, set_missing, set_span
from fastmr.core._bits cimport Span, trimmed, unlikely, vectorized
from fastmr.core._blanks cimport after_debris
from fastmr.core._memory cimport Buffer, scratch
from fastmr.core._simd cimport simd
from fastmr.formats.jsonl._layout cimport (
    Found, Layout, Tokens, finish_learning, fits, learn_text, learn_value, start_learning,
)
from fastmr.formats.jsonl._paths cimport Edge, PathIndex, Place, find_edge
from fastmr.formats.text._text_reader cimport TextReader, escaped_by, running_xor

from fastmr.core.bad_records import Problem

cdef enum:
    SAMPLE = 1 << 14  # bytes of a split's first lines that are kept, to show what keys they have
    PATIENCE = 32  # lines in a row that lack the layout, before another is learnt


@cython.final
cdef class JsonReader(TextReader):
    """Each line that is not blank is a record. The outputs are that, and then the fields."""

    cdef PathIndex paths
    cdef Buffer positions, symbols, stack
    cdef Tokens tokens
    cdef size_t count  # of the tokens of whole lines
    cdef Layout layout
    cdef size_t patience  # lines that may yet lack it

    cdef uint32_t firsts[BATCH]  # each row's first token
    cdef size_t row
    cdef object problem
    cdef Buffer found  # for each output, whether a record has had it since `begin`
    cdef readonly Buffer sample

    def __init__(self, type, PathIndex paths, fields, window, limit):
        TextReader.__init__(self, [type] + [type._replace(nullable=True)] * fields, window, limit)
        self.paths, self.problem = paths, Problem.NOT_AN_OBJECT
        self.positions, self.symbols, self.stack = Buffer(), Buffer(), Buffer()
        self.found, self.sample = Buffer(), Buffer()

    def begin(self, first_ordinal):
        TextReader.begin(self, first_ordinal)
        self.found.assign(bytes(self.out_count))
        self.sample.size = 0

    @property
    def has_found(self):
        """For each field, whether a line has had it since `begin`."""
        return [self.found.data[i] != 0 for i in range(1, self.out_count)]

    cdef Py_ssize_t index(self) except -1 nogil:
        cdef uint64_t* ends = self.mask(0)
        cdef uint64_t* strings = self.mask(1)
        cdef uint64_t* tokens = self.mask(2)
        cdef uint64_t* openers = self.mask(3)
        cdef uint64_t* closers = self.mask(4)
        cdef size_t i
        self.find_line_ends(ends)
        self.find_strings(ends, strings, tokens)
        self.match(c':', c',', tokens)
        self.match(c'{', c'[', openers)
        self.match(c'}', c']', closers)
        for i in range(self.blocks):
            tokens[i] = (tokens[i] | openers[i] | closers[i]) & ~strings[i] | ends[i]
        self.list_tokens(tokens)
        return min(<size_t>(self.tokens.positions[<Py_ssize_t>self.count - 1] + 1), self.length)

    cdef void find_strings(self, const uint64_t* ends, uint64_t* strings,
                           uint64_t* spare) noexcept nogil:
        """Mark strings, from their opening quotes. None outlives its line."""
        cdef uint64_t inside, unclosed, was_inside = 0, escaped = 0
        cdef size_t i
        self.match(c'"', c'"', strings)
        if self.match(c'\\', c'\\', spare):
            for i in range(self.blocks):
                strings[i] &= ~escaped_by(spare[i], &escaped)
        xor_within_blocks(strings, self.blocks)
        for i in range(self.blocks):
            inside = strings[i] ^ was_inside
            while unlikely((unclosed := inside & ends[i]) != 0):
                inside ^= -(unclosed & -unclosed)
            strings[i], was_inside = inside, -(inside >> 63)

    cdef int list_tokens(self, const uint64_t* mask) except -1 nogil:
        cdef int32_t* positions = self.list_room(self.positions, mask)
        cdef size_t i, count = simd().positions(mask, self.blocks, <uint32_t*>positions)
        cdef uint8_t* symbols = scratch(self.symbols, count)
        cdef const uint8_t* text = self.text
        for i in range(count):
            symbols[i] = text[positions[i]]
        if count and positions[count - 1] == self.length:
            symbols[count - 1] = c'\n'
        while count and not is_line_end(symbols[count - 1]):
            count -= 1
        self.tokens = Tokens(text, positions, symbols, scratch(self.stack, count + 1) + 1)
        self.count = count
        return 0

    cdef int emit(self) except -1 nogil:
        cdef size_t i, token = 0
        if not self.records:
            self.sample.size = 0
            self.sample.append(self.text, min(self.length, SAMPLE))
        while token < self.count:
            for i in range(1, self.out_count):
                memset(self.outs[i].missing, 1, BATCH)
            self.row = 0
            while token < self.count and self.row < BATCH:
                token = self.read_line(token)
            for i in range(1, self.out_count):
                self.finish_field(i)
            self.push(self.row)
        return 0

    cdef void finish_field(self, size_t number) noexcept nogil:
        """Complete a column whose rows all started as missing."""
        cdef Vector* out = self.outs[number]
        cdef size_t row
        memset(out.missing + self.row, 0, BATCH - self.row)
        out.has_missing = memchr(out.missing, 1, self.row) != NULL
        for row in range(self.row if out.has_missing else 0):
            if out.missing[row]:
                set_missing(out, row)
        if memchr(out.missing, 0, self.row):
            self.found.data[number] = True

    cdef inline Py_ssize_t read_line(self, size_t first) except -1 nogil:
        """Fill in the next row, unless the line is blank. Return the next line's first token."""
        cdef Tokens* tokens = &self.tokens
        cdef size_t end = self.take_by_layout(first) or self.walk_line(first)
        cdef bint is_object = end != 0
        end = end if is_object else line_end(tokens, first)
        cdef Span line = self.line(first, end)
        cdef Span content = trimmed(line.start, line.end)
        if content.start < content.end:
            if not (is_object and content.start[0] == c'{'
                    and content.end - 1 == self.text + tokens.positions[end - 1]):
                self.batch.reject(self.row, self.problem, NULL, 0)
            set_span(self.outs[0], self.row, line)
            self.firsts[self.row] = first
            self.row += 1
        return end + 1

    cdef inline size_t take_by_layout(self, size_t first) noexcept nogil:
        """The fast twin of `walk_line`. It returns 0 for a line that lacks the layout."""
        cdef const Found* value
        if not fits(&self.layout, &self.tokens, first, self.count - first):
            return 0
        for value in self.layout.values[:self.layout.value_count]:
            self.set_field(value.output, first + value.before, first + value.after)
        self.patience = PATIENCE
        return first + self.layout.token_count - 1

    cdef inline size_t walk_line(self, size_t first) noexcept nogil:
        """Take what is wanted from a line. Return its last token, or 0 if it is not one object."""
        if self.tokens.symbols[first] != c'{':
            return 0
        if not self.patience:
            start_learning(&self.layout, first)
            self.patience = PATIENCE
        self.patience -= 1
        cdef size_t end = self.walk_object(self.paths.places, first)
        end = end if is_line_end(self.tokens.symbols[end]) else 0
        finish_learning(&self.layout, &self.tokens, end)
        return end

    cdef inline Span line(self, Py_ssize_t first, size_t last) noexcept nogil:
        cdef const uint8_t* start = self.text + self.tokens.positions[first - 1] + 1
        cdef const uint8_t* end = self.text + self.tokens.positions[last]
        start = after_debris(start, end)
        return Span(start, end - (self.census.has_returns and end > start and end[-1] == c'\r'))

    cdef size_t walk_object(self, const Place* place, size_t token) noexcept nogil:
        """Take what is wanted from the object that a token opens.

        Like all that pass over a value, it returns the token after it, or 0 if it is broken.
        """
        cdef Tokens tokens = self.tokens
        cdef const uint8_t* colon
        cdef size_t after
        if tokens.symbols[token + 1] == c'}':
            return token + 2 if self.is_empty(token) else 0
        while tokens.symbols[token + 1] == c':' and (after := pass_value(&tokens, token + 1)):
            learn_text(&self.layout, &self.tokens, token)
            colon = tokens.text + tokens.positions[token + 1]
            if unlikely(colon[-1] != c'"') or place.may_end_key[colon[-2]]:
                if not self.note_member(place, key_before(&tokens, token + 1), token + 1, after):
                    break
            if tokens.symbols[after] != c',':
                return self.take_members(place, after + 1 if tokens.symbols[after] == c'}' else 0)
            token = after
        return self.take_members(place, 0)

    cdef inline bint note_member(self, const Place* place, Span key, size_t before,
                                 size_t after) noexcept nogil:
        """Note where a wanted key's value is. Return whether there is a key."""
        cdef Edge* edge
        if key.start and (edge := find_edge(self.paths, place, key)):
            edge.before, edge.after = before, after
        return key.start != NULL

    cdef inline size_t take_members(self, const Place* place, size_t end) noexcept nogil:
        """Take what was noted of an object, if it has an `end`, and return that."""
        cdef Edge* edge = place.keys
        while edge < place.end:
            if edge.after and end and not self.take_value(edge.child, edge.before, edge.after):
                end = 0
            edge.after = 0
            edge += 1
        return end

    cdef bint walk_array(self, const Place* place, size_t token) noexcept nogil:
        """Take the wanted items of a balanced array, and return whether commas lead to them."""
        cdef Edge* edge = place.items
        cdef size_t after, index = 0
        if self.tokens.symbols[token + 1] == c']' and self.is_empty(token):
            return True
        while edge < place.keys and self.tokens.symbols[token] != c']':
            after = pass_value(&self.tokens, token)
            if self.tokens.symbols[after] not in b",]":
                return False
            while edge < place.keys and edge.size == index:
                if not self.take_value(edge.child, token, after):
                    return False
                edge += 1
            token, index = after, index + 1
        return True

    cdef inline bint take_value(self, const Place* place, size_t before,
                                size_t after) noexcept nogil:
        """Take the value between two tokens, and what is wanted from inside it."""
        if place.output >= 0:
            learn_value(&self.layout, place.output, before, after)
            self.set_field(place.output, before, after)
        if place.keys < place.end and self.tokens.symbols[before + 1] == c'{':
            return self.walk_object(place, before + 1) != 0
        if place.items < place.keys and self.tokens.symbols[before + 1] == c'[':
            return self.walk_array(place, before + 1)
        return True

    cdef inline void set_field(self, size_t field, size_t before, size_t after) noexcept nogil:
        cdef Vector* out = self.outs[1 + field]
        set_span(out, self.row, between(&self.tokens, before, after))
        out.missing[self.row] = False

    cdef inline bint is_empty(self, size_t opener) noexcept nogil:
        cdef Span inside = between(&self.tokens, opener, opener + 1)
        learn_text(&self.layout, &self.tokens, opener)
        return inside.start == inside.end

    cdef tuple locate(self, size_t row):
        cdef Span line = self.line(self.firsts[row], line_end(&self.tokens, self.firsts[row]))
        cdef size_t number = self.lines + self.lines_before(line.start - self.text)
        return number, line.start[:line.end - line.start]


cdef inline bint is_line_end(uint8_t symbol) noexcept nogil:
    return symbol < c' '


cdef inline size_t line_end(const Tokens* tokens, size_t token) noexcept nogil:
    while not is_line_end(tokens.symbols[token]):
        token += 1
    return token


cdef inline size_t pass_value(const Tokens* tokens, size_t token) noexcept nogil:
    """Pass the value that follows a token."""
    cdef const uint8_t* next = tokens.symbols + token + 1
    cdef uint8_t* closer = tokens.stack  # that the innermost bracket needs
    if not is_opener(next[0]):
        return token + 1
    closer[0] = next[0] + 2
    while closer >= tokens.stack:
        next += 1
        while next[0] == c':' or next[0] == c',':
            next += 1
        if is_opener(next[0]):
            closer += 1
            closer[0] = next[0] + 2
        elif next[0] == closer[0]:
            closer -= 1
        else:
            return 0
    return next + 1 - tokens.symbols


cdef inline bint is_opener(uint8_t symbol) noexcept nogil:
    return symbol | 0x20 == c'{'


cdef inline Span between(const Tokens* tokens, size_t before, size_t after) noexcept nogil:
    cdef const uint8_t* text = tokens.text
    return trimmed(text + tokens.positions[before] + 1, text + tokens.positions[after])


cdef inline Span key_before(const Tokens* tokens, size_t colon) noexcept nogil:
    """With its quotes, or NULLs if it has none."""
    cdef Span key = Span(tokens.text + tokens.positions[colon - 1] + 1,
                         tokens.text + tokens.positions[colon])
    key.start += key.start[0] == c' '
    if unlikely(not is_quoted(key)):
        key = trimmed(key.start, key.end)
        return key if is_quoted(key) else Span(NULL, NULL)
    return key


cdef inline bint is_quoted(Span text) noexcept nogil:
    return text.end - text.start > 1 and text.start[0] == c'"' and text.end[-1] == c'"'


cdef vectorized xor_within_blocks(uint64_t* masks, size_t blocks) noexcept nogil:
    cdef size_t i
    for i in range(blocks):
        masks[i] = running_xor(masks[i])
