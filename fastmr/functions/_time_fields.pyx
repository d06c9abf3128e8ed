"""Times: taken apart, put together, and read in one exact spelling."""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport TIME, Batch, Cell, Elementwise, Step, set_missing, span_at
from fastmr.core._bits cimport Span, is_digit
from fastmr.core._calendar cimport (
    UTC_OFFSET, DateTime, epoch_microseconds, from_epoch_microseconds, is_valid, offset_seconds,
    pack, pack_date, unpack,
)
from fastmr.core._memory cimport Buffer

from time import localtime


cpdef enum Slot:  # a DateTime's fields, and then what else a spelling may hold
    YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, MICROSECOND, SHORT_YEAR, SHORT_HOUR, AFTERNOON, UNUSED


cpdef enum Token:
    DIGITS, FRACTION, WORD, SPACES, MAY_END


cdef enum:
    SLOTS = 11
    ABSENT = 0xFFFFFFF
    DAYS = 1 << 16
    KNOWN = 1 << 20
    UNSTEADY = 1 << 20  # which no offset is


cdef union Fields:
    DateTime time
    unsigned slots[SLOTS]


@cython.final
cdef class TimeField(Elementwise):
    """One field of a time. With no slot, it is the microseconds since 1970."""

    cdef size_t slot

    def __init__(self, inputs, type, slot):
        Step.__init__(self, inputs, [type])
        self.slot = UNUSED if slot is None else slot

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Cell* times = self.args[0].cells
        cdef Fields fields
        cdef size_t row
        for row in range(batch.count):
            fields.time = unpack(times[row].integer)
            if self.slot != UNUSED:
                out[row].integer = fields.slots[self.slot]
                continue
            out[row].integer = epoch_microseconds(times[row].integer)
            if self.args[0].kind == TIME:
                out[row].integer -= offset_seconds(self.args[0].lengths[row]) * 1000000
        return 0


cdef inline void set_time(Step step, size_t row, DateTime time, uint32_t offset) noexcept nogil:
    step.outs[0].cells[row].integer, step.outs[0].lengths[row] = pack(time), offset
    if not (is_valid(time) and time.microsecond < 1000000):
        set_missing(step.outs[0], row)


@cython.final
cdef class MakeTime(Elementwise):
    """Its inputs are an offset's code and the first fields. It is missing for no such time."""

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef Fields fields
        cdef size_t i, row
        memset(&fields, 0, sizeof(Fields))
        for row in range(batch.count):
            for i in range(1, self.arg_count):
                fields.slots[i - 1] = min(<uint64_t>self.args[i].cells[row].integer, 1000000ULL)
            set_time(self, row, fields.time, self.args[0].cells[row].integer)
        return 0


@cython.final
cdef class FromEpoch(Elementwise):
    """The clock some microseconds after the start of 1970. It is missing outside 1000 to 9000.

    It is said to have an offset of so many `seconds`, unless those are None.
    """

    cdef uint32_t offset

    def __init__(self, inputs, type, seconds):
        Step.__init__(self, inputs, [type])
        self.offset = 0 if seconds is None else UTC_OFFSET + seconds

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef int64_t microseconds, first = epoch_microseconds(pack_date(1000, 1, 1))
        cdef int64_t last = epoch_microseconds(pack_date(9000, 1, 1))
        cdef size_t row
        for row in range(batch.count):
            microseconds = self.args[0].cells[row].integer
            if first <= microseconds <= last:
                out[row].integer = from_epoch_microseconds(microseconds)
                self.outs[0].lengths[row] = self.offset
            else:
                set_missing(self.outs[0], row)
        return 0


@cython.final
cdef class LocalOffset(Elementwise):
    """The microseconds by which this system's clock is ahead of UTC, on a day counted from 1970.

    It is missing if that changes on the day or the one before, and outside the next 179 years.
    """

    cdef Buffer known  # for each day, 0 or else its offset in seconds plus KNOWN

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])
        self.known = Buffer(DAYS * sizeof(uint32_t))

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef uint32_t* known = <uint32_t*>self.known.data
        cdef uint64_t day
        cdef size_t row
        for row in range(batch.count):
            day = self.args[0].cells[row].integer
            if day < DAYS and not known[day]:
                known[day] = steady_offset(day) + KNOWN
            if day < DAYS and known[day] != UNSTEADY + KNOWN:
                out[row].integer = (<int64_t>known[day] - KNOWN) * 1000000
            else:
                set_missing(self.outs[0], row)
        return 0


cdef int64_t steady_offset(int64_t day) except? -1 with gil:
    """No zone has changed its offset and changed it back within a day."""
    first, *others = [localtime(n * 86400).tm_gmtoff for n in (day - 1, day, day + 1)]
    has_leap_seconds = (localtime(day * 86400).tm_sec - first) % 60
    return first if others == [first, first] and not has_leap_seconds else UNSTEADY


cdef struct Part:
    uint32_t token, slot
    uint32_t least, most  # digits; or the number of its first word, and the end of its words
    uint32_t highest


cdef struct Word:
    uint8_t text[12]
    uint32_t size, value


@cython.final
cdef class ReadTime(Elementwise):
    """Each part takes all that it can, and never gives back. A text that does not fit is missing.

    A part is a token, the slot for its value, the least and the most digits, the highest value,
    and pairs of a word and its value. What is not given is as at the start of 1900.

    An offset may follow the parts, unless they take under `before_offset` bytes, or that is None.
    """

    cdef Buffer parts, words
    cdef int64_t before_offset

    def __init__(self, inputs, type, parts, before_offset):
        Step.__init__(self, inputs, [type])
        self.parts, self.words = Buffer(), Buffer()
        self.before_offset = UINT32_MAX if before_offset is None else before_offset
        cdef Part part
        for token, slot, least, most, highest, words in parts:
            if words:
                least = self.words.size // sizeof(Word)
                most = least + len(words)
            part = Part(token, slot, least, most, highest)
            self.parts.append(&part, sizeof(Part))
            for word, value in words:
                self.add_word(word.encode(), value)

    cdef int add_word(self, bytes text, uint32_t value) except -1:
        cdef Word word
        if len(text) > sizeof(word.text):
            raise ValueError(f"{text!r} is too long for a word of a time")
        memcpy(word.text, <char*>text, len(text))
        word.size, word.value = len(text), value
        self.words.append(&word, sizeof(Word))
        return 0

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef Fields fields
        cdef Span text
        cdef uint32_t offset
        cdef size_t row
        for row in range(batch.count):
            text = span_at(self.args[0], row)
            offset = cut_offset(&text, (text.end - text.start) - self.before_offset)
            fields.time = DateTime(1900, 1, 1, 0, 0, 0, 0)
            fields.slots[<size_t>SHORT_YEAR] = fields.slots[<size_t>SHORT_HOUR] = ABSENT
            fields.slots[<size_t>AFTERNOON] = 0
            if self.read(text, fields.slots):
                set_time(self, row, completed(fields), offset)
            else:
                set_missing(self.outs[0], row)
        return 0

    cdef inline bint read(self, Span text, unsigned* slots) noexcept nogil:
        cdef const Part* parts = <Part*>self.parts.data
        cdef int64_t value
        cdef size_t i
        for i in range(self.parts.size // sizeof(Part)):
            if parts[i].token == MAY_END:
                if text.start == text.end:
                    break
                continue
            if parts[i].token == WORD:
                value = take_word(&text, parts[i], <Word*>self.words.data)
            else:
                value = (take_spaces(&text) if parts[i].token == SPACES
                         else take_number(&text, parts[i]))
            if value < 0:
                return False
            slots[parts[i].slot] = value
        return text.start == text.end


cdef inline uint32_t cut_offset(Span* text, int64_t room) noexcept nogil:
    """Take `Z`, `+0100` or `+01:00` from a text's last `room` bytes. Give its code, or else 0."""
    if room >= 1 and text.end[-1] == c'Z':
        text.end -= 1
        return UTC_OFFSET
    cdef int64_t size = 6 if room >= 6 and text.end[-3] == c':' else 5
    if room < size or text.end[-size] not in b"+-":
        return 0
    cdef int hours = two_digits(text.end - size + 1), minutes = two_digits(text.end - 2)
    if hours > 23 or minutes > 59:
        return 0
    text.end -= size
    return UTC_OFFSET + (60 * hours + minutes) * (-60 if text.end[0] == c'-' else 60)


cdef inline int two_digits(const uint8_t* text) noexcept nogil:
    """It is 100 if they are not both digits."""
    return 10 * (text[0] - c'0') + text[1] - c'0' if is_digit(text[0]) & is_digit(text[1]) else 100


cdef inline DateTime completed(Fields fields) noexcept nogil:
    """Years of two digits run from 1969, as POSIX has it. No clock of 12 hours shows 0."""
    cdef unsigned year = fields.slots[<size_t>SHORT_YEAR], hour = fields.slots[<size_t>SHORT_HOUR]
    if year != ABSENT:
        fields.time.year = year + (2000 if year < 69 else 1900)
    if hour != ABSENT:
        fields.time.hour = hour % 12 + 12 * fields.slots[<size_t>AFTERNOON] if hour else 24
    return fields.time


# Each of these moves the text's start, and gives a value, or -1 if the text does not fit.

cdef inline int64_t take_number(Span* text, Part part) noexcept nogil:
    cdef size_t count = 0, most = min(<size_t>part.most, <size_t>(text.end - text.start))
    cdef int64_t value = 0
    while count < most and is_digit(text.start[count]):
        value, count = 10 * value + text.start[count] - c'0', count + 1
    text.start += count
    if count < part.least:
        return -1
    while part.token == FRACTION and count < part.most:
        value, count = 10 * value, count + 1
    return value if value <= part.highest else -1


cdef inline int64_t take_word(Span* text, Part part, const Word* words) noexcept nogil:
    cdef size_t i, same, length = text.end - text.start
    for i in range(part.least, part.most):
        same = 0
        while same < min(<size_t>words[i].size, length) and text.start[same] == words[i].text[same]:
            same += 1
        if same == words[i].size:
            text.start += same
            return words[i].value
    return -1


cdef inline int64_t take_spaces(Span* text) noexcept nogil:
    cdef const uint8_t* start = text.start
    while text.start < text.end and text.start[0] in b" \t":
        text.start += 1
    return 0 if text.start > start else -1
