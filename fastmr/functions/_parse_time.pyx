"""Text to dates and times: by a strptime format, or in any spelling that is not ambiguous."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr.core._batch cimport (
    BATCH, DATE, TIME, Batch, Cell, Column, Step, Vector, clear_missing, inherit_missing, set_text,
    span_at, total_length,
)
from fastmr.core._bits cimport (
    Span, copy_padded, load, load32, low_bytes, mask_if, repeat, trimmed, vectorized,
)
from fastmr.core._calendar cimport (
    DAY, DAY_SECONDS, UTC_OFFSET, DateTime, is_valid, offset_seconds, pack, pack_clock, pack_date,
    unpack,
)
from fastmr.core._memory cimport Buffer, scratch
from fastmr.core._to_text cimport MAX_SCALAR, write_offset, write_time
from fastmr.functions._parse_number cimport (
    Converter, byte_of, digit_pairs, flag_nonzero, non_digits,
)
from fastmr.functions._string cimport is_ascii
from fastmr.functions._time_syntax cimport (
    NAME, Reading, month_names, take_date, take_epoch, take_format, take_time_of_day,
)

cdef enum:
    LOG_LENGTH = 26
    SHORTEST_TIME = 11  # no spelling of a date with a clock is shorter

EPOCH_UNITS = {"epoch": 1_000_000, "epoch_ms": 1000, "epoch_us": 1}  # in microseconds

# Templates of the usual spellings, for XOR, with masks of the bytes that must match exactly.
cdef extern from *:
    const uint64_t YEAR_AND_MONTH "0x2D30302D30303030ULL"  # 0000-00-
    const uint64_t DASHES "0xFF0000FF00000000ULL"
    const uint64_t CLOCK "0x30303A30303A3030ULL"  # 00:00:00
    const uint64_t LOG_DAY "0x002F0000002F3030ULL"  # 00/___/
    const uint64_t LOG_SLASHES "0x00FF000000FF0000ULL"
    const uint64_t LOG_ZONE "0x303030302B203030ULL"  # 00 +0000
    const uint64_t COLONS "0x0000FF0000FF0000ULL"


cdef struct NamedZone:
    uint64_t name  # in lower case
    uint32_t offset


@cython.final
cdef class ToTime(Converter):
    """Converts to its output's kind: a date drops the time of day, once that is checked.

    `year` is for a format that has none. `zones` gives the seconds east of UTC for each name that
    a time may have in place of an offset, or None for one that leaves it without.
    """

    cdef Buffer format, zones
    cdef int64_t kept_bits, epoch_unit
    cdef unsigned year
    cdef uint32_t offset  # of the time that was parsed last

    def __init__(self, text, type, problem, format, year, zones):
        Converter.__init__(self, text, type, problem)
        self.format, self.year = Buffer().assign((format or "").encode()), year or 1900
        self.epoch_unit = EPOCH_UNITS.get(format, 0)
        self.kept_bits = -(1LL << DAY) if type.kind == DATE else -1
        cdef NamedZone zone
        self.zones = Buffer()
        for name, seconds in zones.items():
            zone.name = int.from_bytes(name.lower().encode()[:8], "little")
            zone.offset = 0 if seconds is None else UTC_OFFSET + seconds
            self.zones.append(&zone, sizeof(zone))

    cdef void convert_usual(self, size_t count, uint8_t* is_unusual) noexcept nogil:
        cdef Vector* out = self.outs[0]
        memset(out.lengths, 0, count * sizeof(uint32_t))
        if self.format.size:
            Converter.convert_usual(self, count, is_unusual)
        elif self.args[0].lengths[0] == LOG_LENGTH and self.args[0].cells[0].text[2] == c'/':
            log_times(self.args[0], count, self.kept_bits, out, is_unusual)
        else:
            usual_times(self.args[0], count, self.kept_bits, &out.cells[0].integer, is_unusual)

    cdef int convert(self, Batch batch, size_t row) except -1 nogil:
        self.offset = 0
        Converter.convert(self, batch, row)
        self.outs[0].lengths[row] = self.offset
        return 0

    cdef int parse(self, Span text, Cell* cell) except -1 nogil:
        cdef Reading r
        cdef bint is_time = self.outs[0].kind == TIME
        if not self.read(text, &r):
            return 0
        if r.zone.start and not r.offset and not self.look_up(r.zone, &r.offset) and is_time:
            return 0
        if r.time.second == 60 and is_last_minute(r):
            r.time.second = 59  # a leap second stays in its day
        if not is_valid(r.time):
            return 0
        cell.integer, self.offset = pack(r.time) & self.kept_bits, r.offset if is_time else 0
        return 1

    cdef bint read(self, Span text, Reading* r) noexcept nogil:
        cdef bint matches
        r[0] = new_reading(self.year)
        if self.epoch_unit:
            matches = take_epoch(&text, self.epoch_unit, r)
        elif self.format.size:
            matches = take_format(&text, Span(self.format.data,
                                              self.format.data + self.format.size), r)
        else:
            matches = take_date(&text, r) and take_time_of_day(&text, r)
        return matches and text.start == text.end

    cdef bint look_up(self, Span name, uint32_t* offset) noexcept nogil:
        cdef const NamedZone* zones = <NamedZone*>self.zones.data
        cdef uint64_t word = (load(name.start) | repeat(0x20)) & low_bytes(name.end - name.start)
        cdef size_t i
        for i in range(self.zones.size // sizeof(NamedZone)):
            if zones[i].name == word:
                offset[0] = zones[i].offset
                return True
        return False


cdef inline Reading new_reading(unsigned year) noexcept nogil:
    return Reading(DateTime(year, 1, 1, 0, 0, 0, 0), 0, Span(NULL, NULL), False, False)


cdef inline bint is_last_minute(Reading r) noexcept nogil:
    """Of a day in UTC, which is where a leap second comes."""
    cdef int64_t second = (r.time.hour * 60 + r.time.minute + 1) * 60
    return (second - offset_seconds(r.offset)) % DAY_SECONDS == 0


@cython.final
cdef class IsoDate(Step):
    """Texts with their dates spelled as 2017-11-28. `dates` is what `parser` made of them.

    What follows a date stays as it was written. A clock that a format reads, or that is joined to
    its date, is written as ISO 8601 has it, as exactly as it was given.
    """

    cdef ToTime parser
    cdef Buffer texts

    def __init__(self, Column texts, Column dates, type, ToTime parser):
        Step.__init__(self, [texts, dates], [type])
        self.parser, self.texts = parser, Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t row, shortest = 0 if self.parser.format.size else SHORTEST_TIME
        cdef uint8_t* out = scratch(self.texts,
                                    MAX_SCALAR * batch.count + total_length(texts, batch.count))
        cdef uint8_t* end
        cdef Span text
        for row in range(batch.count):
            end = write_time(out, unpack(self.args[1].cells[row].integer), False)
            if texts.lengths[row] >= shortest and not self.args[1].missing[row]:
                text = span_at(texts, row)
                self.respell(&text)
                end = self.write_clock(out, text)
            set_text(self.outs[0], row, out, end - out)
            out = end
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], self.args[1], batch.count)
        return 0

    cdef inline int respell(self, Span* text) except -1 nogil:
        """Trim a text, and narrow its wide digits and blanks if the parser had to."""
        cdef Cell cell
        if is_ascii(text[0]):
            text[0] = trimmed(text.start, text.end)
        elif self.parser.parse_any(text[0], &cell):
            text[0] = self.parser.parsed
        return 0

    cdef uint8_t* write_clock(self, uint8_t* date, Span text) noexcept nogil:
        """Go on after a date that has been written, and return the end."""
        cdef Reading r = new_reading(1900)
        if self.parser.format.size:
            self.parser.read(text, &r)
            text = r.zone
        else:
            take_date(&text, &r)
        cdef uint8_t* out = date + 10
        if r.has_clock:
            out = write_time(date, r.time, True) - 3 * (not r.has_seconds)
        if text.start == text.end:
            return write_offset(out, r.offset)
        text.start += text.start[0] == c':'
        out[0] = c' '
        out += not (text.start[0] in b" ,+-Z" or text.start[0] in b"Tt" and not r.has_clock)
        return copy_padded(out, text.start, text.end - text.start)


cdef vectorized usual_times(const Vector* texts, size_t count, int64_t kept_bits, int64_t* out,
                            uint8_t* is_unusual) noexcept nogil:
    """20171128, 2017-11-28 and 2017-11-28 10:22:22. The usual batch has one of them, or blanks."""
    cdef uint32_t lengths = 0
    cdef size_t row
    for row in range(count):
        lengths |= texts.lengths[row]
    if lengths == 8:
        read_times(texts, count, 8, kept_bits, out, is_unusual)
    elif lengths == 19:
        read_times(texts, count, 19, kept_bits, out, is_unusual)
    else:
        read_times(texts, count, 0, kept_bits, out, is_unusual)


cdef inline void read_times(const Vector* texts, size_t count, uint64_t only_length,
                            int64_t kept_bits, int64_t* out, uint8_t* is_unusual) noexcept nogil:
    """`only_length` is a constant that leaves out the other spellings' work, or 0."""
    cdef uint64_t starts[BATCH]
    cdef uint64_t middles[BATCH]
    cdef uint64_t clocks[BATCH]
    cdef uint64_t length, is_compact, has_clock, dashed, digits, joint, flaws, clock_flaws
    cdef size_t row
    for row in range(count):
        starts[row] = load(texts.cells[row].text)
        middles[row] = load(texts.cells[row].text + 8)
        clocks[row] = load(texts.cells[row].text + 11)
    for row in range(count):
        length, dashed = only_length or texts.lengths[row], starts[row] ^ YEAR_AND_MONTH
        joint = byte_of(middles[row], 2)
        is_compact, has_clock = mask_if(length == 8), mask_if(length == 19)
        digits = (dashed & 0xFFFFFFFFULL | (dashed >> 8) & 0xFFFF00000000ULL
                  | (middles[row] ^ 0x3030) << 48)
        digits = digits & ~is_compact | (starts[row] ^ repeat(c'0')) & is_compact
        flaws = ~is_compact & (dashed & DASHES | ~has_clock & (length ^ 10))
        clock_flaws = mask_if(joint != c' ') & (joint ^ c'T')
        out[row] = kept_bits & (read_date(digits, &flaws)
                                | has_clock & read_clock(clocks[row] ^ CLOCK, &clock_flaws))
        starts[row] = flaws | has_clock & clock_flaws | length ^ texts.lengths[row]
    flag_nonzero(starts, count, is_unusual)


cdef vectorized log_times(const Vector* texts, size_t count, int64_t kept_bits, Vector* out,
                          uint8_t* is_unusual) noexcept nogil:
    """28/Nov/2017:10:22:22 +0800, as web servers write it."""
    cdef uint64_t starts[BATCH]
    cdef uint64_t years[BATCH]
    cdef uint64_t clocks[BATCH]
    cdef uint64_t zones[BATCH]
    cdef uint64_t names[12]
    cdef uint64_t start, name, month, digits, zone, sign, minutes, flaws
    cdef size_t row, i
    for i in range(12):
        names[i] = load32(month_names() + NAME * i) & 0xFFFFFF
    for row in range(count):
        starts[row], years[row] = load(texts.cells[row].text), load(texts.cells[row].text + 7)
        clocks[row], zones[row] = load(texts.cells[row].text + 12), load(texts.cells[row].text + 18)
    for row in range(count):
        start, zone, month = starts[row] ^ LOG_DAY, zones[row] ^ LOG_ZONE, 0
        name, sign = (start >> 24 | 0x202020) & 0xFFFFFF, byte_of(zone, 3)
        for i in range(12):
            month |= mask_if(name == names[i]) & ((i + 1) // 10 | (i + 1) % 10 << 8)
        digits = (years[row] ^ repeat(c'0')) & 0xFFFFFFFFULL | month << 32 | start << 48
        flaws = (start & LOG_SLASHES | byte_of(years[row], 4) ^ c':' | byte_of(zone, 2)
                 | mask_if(sign != 0) & (sign ^ c'+' ^ c'-') | non_digits(zone >> 32)
                 | texts.lengths[row] ^ <uint64_t>LOG_LENGTH)
        zone = digit_pairs(zone >> 32)
        flaws |= ((23 - byte_of(zone, 0)) | (59 - byte_of(zone, 2))) >> 63
        minutes = 60 * byte_of(zone, 0) + byte_of(zone, 2)
        out.cells[row].integer = kept_bits & (read_date(digits, &flaws)
                                              | read_clock(clocks[row] ^ CLOCK, &flaws))
        starts[row], zones[row] = flaws, UTC_OFFSET + 60 * (-minutes if sign else minutes)
    for row in range(count if out.kind == TIME else 0):
        out.lengths[row] = zones[row]
    flag_nonzero(starts, count, is_unusual)


cdef inline uint64_t read_date(uint64_t digits, uint64_t* flaws) noexcept nogil:
    cdef uint64_t pairs = digit_pairs(digits), month = byte_of(pairs, 4), day = byte_of(pairs, 6)
    cdef uint64_t year = 100 * byte_of(pairs, 0) + byte_of(pairs, 2)
    # February 29 is left to the complete parser.
    cdef uint64_t last_day = 30 + ((month + (month >> 3)) & 1) - (mask_if(month == 2) & 2)
    cdef uint64_t outside = (year - 1) | (month - 1) | (12 - month) | (day - 1) | (last_day - day)
    flaws[0] |= non_digits(digits) | outside >> 63
    return pack_date(year, month, day)


cdef inline uint64_t read_clock(uint64_t digits, uint64_t* flaws) noexcept nogil:
    cdef uint64_t pairs = digit_pairs(digits) & 0x00FF0000FF0000FFULL
    cdef uint64_t too_large = (pairs + 0x0044000044000068ULL) & repeat(0x80)  # 128 less 24:60:60
    flaws[0] |= non_digits(digits) | (digits & COLONS) | too_large
    return pack_clock(byte_of(pairs, 0), byte_of(pairs, 3), byte_of(pairs, 6))
