"""Steps that go through a text of UTF-8 a character at a time."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    Batch, Cell, Elementwise, Step, Vector, set_missing, set_span, span_at,
)
from fastmr.core._bits cimport Span, is_letter, trailing_zeros, unlikely
from fastmr.core._memory cimport Buffer, allocate
from fastmr.functions._characters cimport character_size, code_point
from fastmr.functions._pieces cimport Pieces
from fastmr.functions._string cimport LONGEST, TextStep, is_ascii
from fastmr.functions._substring cimport size_of

cdef enum:
    ASCII = 128
    CACHED = 8192  # other characters, each in the slot that its low bits name


cdef struct Answer:
    uint8_t text[7]
    uint8_t size  # of the text, or else the answer


@cython.final
cdef class Answers:
    """Remembers what a Python function says of each character: a short text, or a small number."""

    cdef object function
    cdef Answer of_ascii[ASCII]
    cdef Buffer points, of_others

    def __init__(self, function):
        self.function = function
        for point in range(ASCII):
            self.ask(point, self.of_ascii + <size_t>point)

    cdef inline const Answer* take(self, const uint8_t** place) except NULL nogil:
        """The answer for the character at a place, which moves past it."""
        cdef const uint8_t* character = place[0]
        if unlikely(character[0] >= ASCII):
            place[0] += character_size(character[0])
            return self.of_other(code_point(character))
        place[0] += 1
        return self.of_ascii + character[0]

    cdef const Answer* of_other(self, uint32_t point) except NULL nogil:
        cdef size_t slot = point % CACHED
        if self.points is None:
            with gil:
                self.points = Buffer(CACHED * sizeof(uint32_t))
                self.of_others = Buffer(CACHED * sizeof(Answer))
        if (<uint32_t*>self.points.data)[slot] != point:
            self.ask(point, <Answer*>self.of_others.data + slot)
            (<uint32_t*>self.points.data)[slot] = point
        return <Answer*>self.of_others.data + slot

    cdef int ask(self, uint32_t point, Answer* answer) except -1 with gil:
        cdef bytes text
        said = self.function(chr(point))
        if not isinstance(said, str):
            answer.size = said
            return 0
        text = said.encode()
        if len(text) > sizeof(answer.text):
            raise ValueError(f"{said!r} is too long to stand for one character")
        memcpy(answer.text, <char*>text, len(text))
        answer.size = len(text)
        return 0


@cython.final
cdef class AllCharacters(Elementwise):
    """Whether a function is true of each of a text's characters."""

    cdef Answers answers

    def __init__(self, inputs, type, function):
        Step.__init__(self, inputs, [type])
        self.answers = Answers(function)

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef Span text
        cdef size_t row
        cdef bint holds
        for row in range(batch.count):
            text, holds = span_at(self.args[0], row), True
            while holds and text.start < text.end:
                holds = self.answers.take(&text.start).size
            out[row].integer = holds
        return 0


@cython.final
cdef class Runs(Pieces):
    """The longest stretches of characters for which a function is not 0.

    It passes over one that has under `least` characters, or one for which the function is over 1.
    """

    cdef Answers answers
    cdef size_t least

    def __init__(self, type, function, size_t least):
        Pieces.__init__(self, type)
        self.answers, self.least = Answers(function), least

    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil:
        cdef const uint8_t* place = self.rest.start
        cdef size_t answer, all_answers, count, row = first
        cdef Span run
        while row < end and place < self.rest.end:
            run, all_answers, count = Span(place, place), 0, 0
            while place < self.rest.end and (answer := self.answers.take(&place).size):
                run.end, all_answers, count = place, all_answers | answer, count + 1
            set_span(out, row, run)
            row += (all_answers == 1) & (count >= self.least)
        self.rest.start, self.is_done = place, row < end
        return row


@cython.final
cdef class MapCharacters(TextStep):
    """Replaces each character by a function of it. A result that is too long is missing."""

    cdef Answers answers

    def __init__(self, inputs, type, function):
        TextStep.__init__(self, inputs, type)
        self.answers = Answers(function)

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span rest = text[0]
        cdef const Answer* answer
        cdef size_t size = 0
        while rest.start < rest.end:
            size += self.answers.take(&rest.start).size
        if size > LONGEST:
            return False
        cdef uint8_t* out = allocate(self.texts, size)
        rest, text[0] = text[0], Span(out, out + size)
        while rest.start < rest.end:
            answer = self.answers.take(&rest.start)
            memcpy(out, answer, sizeof(Answer))
            out += answer.size
        return True


cdef class Rearrange(TextStep):
    """Makes a text of the same size."""

    def __init__(self, inputs, type):
        TextStep.__init__(self, inputs, type)

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span given = text[0]
        cdef uint8_t* out = allocate(self.texts, size_of(given))
        text[0] = Span(out, out + size_of(given))
        return self.write(given, out)

    cdef bint write(self, Span text, uint8_t* out) noexcept nogil:
        """Return false if the result is missing."""
        return False


@cython.final
cdef class Reverse(Rearrange):
    cdef bint write(self, Span text, uint8_t* out) noexcept nogil:
        cdef size_t i, size, length = size_of(text)
        if is_ascii(text):
            for i in range(length):
                out[i] = text.start[length - 1 - i]
            return True
        while text.start < text.end:
            size = character_size(text.start[0])
            memcpy(out + size_of(text) - size, text.start, size)
            text.start += size
        return True


@cython.final
cdef class TitleAscii(Rearrange):
    """As `str.title`. It is missing for a text that is not ASCII."""

    cdef bint write(self, Span text, uint8_t* out) noexcept nogil:
        cdef size_t i
        cdef uint8_t case, last_case = 0  # the bit that makes a letter small, if this is one
        for i in range(size_of(text)):
            case = 0x20 * is_letter(text.start[i])
            out[i], last_case = text.start[i] & ~case | case & last_case, case
        return is_ascii(text)


@cython.final
cdef class SortAscii(Rearrange):
    """A counting sort of a text's characters. It is missing for a text that is not ASCII."""

    cdef uint32_t counts[ASCII]  # all zero between texts

    cdef bint write(self, Span text, uint8_t* out) noexcept nogil:
        cdef uint64_t[2] seen = [0, 0]
        cdef size_t i, byte
        if not is_ascii(text):
            return False
        for i in range(size_of(text)):
            self.counts[text.start[i]] += 1
            seen[text.start[i] >> 6] |= 1ULL << (text.start[i] & 63)
        for i in range(2):
            while seen[i]:
                byte = 64 * i + trailing_zeros(seen[i])
                memset(out, byte, self.counts[byte])
                out += self.counts[byte]
                self.counts[byte], seen[i] = 0, seen[i] & (seen[i] - 1)
        return True


@cython.final
cdef class CodePoint(Elementwise):
    """As `ord`. It is missing unless the text is one character."""

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef Span text
        cdef size_t row
        for row in range(batch.count):
            text = span_at(self.args[0], row)
            if size_of(text) == character_size(text.start[0]):
                out[row].integer = code_point(text.start)
            else:
                set_missing(self.outs[0], row)
        return 0
