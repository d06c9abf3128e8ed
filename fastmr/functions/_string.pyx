"""Steps that make text of text. Positions count characters unless the job reads bytes."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    BATCH, Batch, Cell, Column, Elementwise, Step, Vector, clear_missing, inherit_missing,
    is_active, set_missing, set_span, set_text, span_at, total_length,
)
from fastmr.core._bits cimport (
    Span, copy_padded, load, load32, low_bytes, repeat, trailing_zeros, unlikely, vectorized,
)
from fastmr.core._memory cimport Arena, allocate
from fastmr.core._simd cimport list_flagged, simd
from fastmr.functions._arguments cimport lacks_argument
from fastmr.functions._characters cimport (
    CODE_POINTS, character_size, code_point, continues, is_space, position,
)
from fastmr.functions._substring cimport find, size_of


@cython.final
cdef class CheckUtf8(Step):
    """Rejects the rows whose text is not UTF-8."""

    cdef object problem

    def __init__(self, Column text, problem):
        Step.__init__(self, [text])
        self.problem = problem

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t row
        if batch.is_utf8 or are_utf8_together(texts, batch.count):
            return 0
        for row in range(batch.count):
            if texts.lengths[row] <= 16 and is_ascii(span_at(texts, row)):
                continue
            if not simd().is_utf8(texts.cells[row].text, texts.lengths[row]):
                batch.reject(row, self.problem, texts.cells[row].text, texts.lengths[row])
        return 0


cdef bint are_utf8_together(const Vector* texts, size_t count) noexcept nogil:
    """Texts that lie end to end, as Arrow's do, are checked as one, unless one cuts a character."""
    cdef const uint8_t* start = texts.cells[0].text
    cdef size_t row, size = 0
    cdef bint cuts = False
    for row in range(count):
        if texts.cells[row].text != start + size:
            return False
        cuts |= continues(start[size]) & (texts.lengths[row] > 0)
        size += texts.lengths[row]
    return not cuts and simd().is_utf8(start, size)


cdef class TextStep(Step):
    """Makes one text of another."""

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])
        self.texts = Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        cdef Span text
        cdef bint is_wanted
        self.texts.reset()
        clear_missing(self.outs[0])
        for row in range(batch.count):
            text = span_at(self.args[0], row)
            # A row outside the branch may have failed its check for UTF-8.
            is_wanted = not self.args[0].missing[row] and is_active(batch, row)
            if is_wanted and self.apply(batch, &text, row):
                set_span(self.outs[0], row, text)
            else:
                set_missing(self.outs[0], row)
        return 0

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        """Return 0 if the result is missing."""
        raise NotImplementedError


@cython.final
cdef class Slice(Elementwise):
    """Its inputs are a text, a start and a stop."""

    cdef bint is_bytes

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])
        self.is_bytes = type.is_bytes

    cdef int compute(self, Batch batch, Cell* _) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef const Cell* starts = self.args[1].cells
        cdef const Cell* stops = self.args[2].cells
        cdef Vector* out = self.outs[0]
        cdef const uint8_t* start
        cdef uint32_t passed[BATCH]
        cdef size_t row
        slice_bytes(texts, starts, stops, batch.count, out, passed)
        for row in range(0 if self.is_bytes else batch.count):
            if unlikely(not starts_with_ascii(texts.cells[row].text, passed[row])):
                start = self.bound(span_at(texts, row), starts[row].integer)
                set_span(out, row, Span(
                    start, max(start, self.bound(span_at(texts, row), stops[row].integer))))
        return 0

    cdef inline const uint8_t* bound(self, Span text, Py_ssize_t index) noexcept nogil:
        """Bytes will do for characters if the bound passes only ASCII, or passes all of them."""
        cdef const uint8_t* place = position(text, index, True)
        cdef Span passed = Span(text.start, place) if index >= 0 else Span(place, text.end)
        if size_of(passed) == size_of(text) or end_of_ascii(passed) >= passed.end:
            return place
        return position(text, index, False)


cdef vectorized slice_bytes(const Vector* texts, const Cell* starts, const Cell* stops,
                            size_t count, Vector* out, uint32_t* passed) noexcept nogil:
    """It holds for characters too, if a text's first `passed` bytes are ASCII."""
    cdef uint32_t firsts[BATCH]
    cdef uint32_t ends[BATCH]
    cdef size_t row
    memset(passed, 0, count * sizeof(uint32_t))
    place_bounds(texts.lengths, starts, count, firsts, passed)
    place_bounds(texts.lengths, stops, count, ends, passed)
    for row in range(count):
        out.cells[row].integer = texts.cells[row].integer + firsts[row]
    for row in range(count):
        out.lengths[row] = max(ends[row], firsts[row]) - firsts[row]


cdef inline void place_bounds(const uint32_t* lengths, const Cell* bounds, size_t count,
                              uint32_t* places, uint32_t* passed) noexcept nogil:
    """By masks of 32 bits, so that it is vectorised."""
    cdef uint32_t low, high, is_negative, distance, length
    cdef size_t row
    for row in range(count):
        low, high, length = bounds[row].integer, <uint64_t>bounds[row].integer >> 32, lengths[row]
        is_negative = <int32_t>high >> 31
        distance = (low ^ is_negative) | -<uint32_t>(high != is_negative)  # less 1, if negative
        distance = min(min(distance, length) - is_negative, length)
        places[row] = (distance ^ is_negative) + (length + 1 & is_negative)
        passed[row] = max(max(passed[row], length & is_negative),
                          distance & -<uint32_t>(distance < length))


cdef inline bint starts_with_ascii(const uint8_t* text, size_t size) noexcept nogil:
    """A quick test in whole strides, which may miss that it does."""
    cdef uint64_t bits = load(text) | load(text + 8)
    if size > 16:
        bits |= load(text + 16) | load(text + 24) | (0x80 if size > 32 else 0)
    return not bits & repeat(0x80)


@cython.final
cdef class Strip(TextStep):
    """Takes from a text's ends the characters of a second input, or else white space.

    It `is_bytewise` if that input is a constant in ASCII.
    """

    cdef bint at_start, at_end, is_bytes, is_bytewise
    cdef Span known  # the characters that `members` was made of
    cdef uint8_t members[256]  # whether each byte is among those

    def __init__(self, inputs, type, bint at_start, bint at_end, bint is_bytewise):
        TextStep.__init__(self, inputs, type)
        self.at_start, self.at_end = at_start, at_end
        self.is_bytes, self.is_bytewise = type.is_bytes, is_bytewise

    cdef int run(self, Batch batch) except -1 nogil:
        if self.is_bytewise:
            self.strip_bytes(batch.count)
        elif self.arg_count == 1:
            self.strip_space(batch)
        else:
            self.known = Span(NULL, NULL)  # the same place may now hold others
            return TextStep.run(self, batch)
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], self.args[0], batch.count)
        return 0

    cdef void strip_bytes(self, size_t count) noexcept nogil:
        cdef const Vector* texts = self.args[0]
        cdef Vector* out = self.outs[0]
        cdef bint at_start = self.at_start, at_end = self.at_end
        cdef Span text
        cdef size_t row
        self.learn(span_at(self.args[1], 0))
        for row in range(count):
            text = span_at(texts, row)
            while at_start and text.start < text.end and self.members[text.start[0]]:
                text.start += 1
            while at_end and text.start < text.end and self.members[text.end[-1]]:
                text.end -= 1
            set_span(out, row, text)

    cdef int strip_space(self, Batch batch) except -1 nogil:
        """Most texts have no white space at their ends, which two bytes show."""
        cdef const Vector* texts = self.args[0]
        cdef Vector* out = self.outs[0]
        cdef Span text
        cdef size_t row
        for row in range(batch.count):
            text = span_at(texts, row)
            # A row outside the branch may have failed its check for UTF-8.
            if unlikely(not has_plain_ends(text)) and is_active(batch, row):
                self.apply(batch, &text, row)
            set_span(out, row, text)
        return 0

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span rest = text[0]
        cdef const uint8_t* edge
        if self.arg_count > 1:
            self.learn(span_at(self.args[1], row))
        while self.at_start and rest.start < rest.end:
            edge = position(rest, 1, self.is_bytes or rest.start[0] < 0x80)
            if not self.strips(Span(rest.start, edge)):
                break
            rest.start = edge
        while self.at_end and rest.start < rest.end:
            edge = position(rest, -1, self.is_bytes or rest.end[-1] < 0x80)
            if not self.strips(Span(edge, rest.end)):
                break
            rest.end = edge
        text[0] = rest
        return not self.args[self.arg_count - 1].missing[row]

    cdef inline void learn(self, Span characters) noexcept nogil:
        cdef size_t i
        if characters.start != self.known.start or characters.end != self.known.end:
            self.known = characters
            memset(self.members, 0, sizeof(self.members))
            for i in range(size_of(characters)):
                self.members[characters.start[i]] = True

    cdef inline bint strips(self, Span character) noexcept nogil:
        if self.arg_count == 1:
            return is_space(character.start, self.is_bytes)
        if not self.members[character.end[-1]]:
            return False
        return size_of(character) == 1 or find(self.known, character) != NULL


cdef inline bint has_plain_ends(Span text) noexcept nogil:
    """Whether both are ASCII above the space."""
    return text.start < text.end and <int8_t>text.start[0] > c' ' and <int8_t>text.end[-1] > c' '


@cython.final
cdef class Concatenate(TextStep):
    cdef object problem

    def __init__(self, inputs, type, problem):
        TextStep.__init__(self, inputs, type)
        self.problem = problem

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef size_t i, length = 0
        if lacks_argument(self, row):
            return 0
        for i in range(self.arg_count):
            length += self.args[i].lengths[row]
        if length > LONGEST:
            return batch.reject(row, self.problem, NULL, 0)
        cdef uint8_t* out = allocate(self.texts, length)
        text[0] = Span(out, out + length)
        for i in range(self.arg_count):
            out = copy_padded(out, self.args[i].cells[row].text, self.args[i].lengths[row])
        return 1


@cython.final
cdef class Replace(TextStep):
    """Its inputs are a text, the old part and the new. `most` limits the replacements, if given."""

    cdef size_t most
    cdef bint is_bytes
    cdef object problem

    def __init__(self, inputs, type, most, problem):
        TextStep.__init__(self, inputs, type)
        self.most = LONGEST + 1 if most is None else most
        self.is_bytes, self.problem = type.is_bytes, problem

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil:
        cdef Span old = span_at(self.args[1], row), new = span_at(self.args[2], row), rest = text[0]
        if self.args[1].missing[row] | self.args[2].missing[row]:
            return 0
        cdef const uint8_t* match = find(rest, old)
        if match == NULL:
            return 1
        cdef size_t left = self.most, room = size_of(rest)
        if size_of(new) > size_of(old):
            left = self.count_matches(match, rest.end, old)
            room += left * (size_of(new) - size_of(old))
        if room > LONGEST:
            return batch.reject(row, self.problem, NULL, 0)
        cdef uint8_t* out = allocate(self.texts, room)
        text.start = out
        while match and left:
            out = copy_padded(out, rest.start, match - rest.start)
            out = copy_padded(out, new.start, size_of(new))
            rest.start, left = match + size_of(old), left - 1
            match = self.match_after(match, rest.end, old)
        text.end = copy_padded(out, rest.start, size_of(rest))
        return 1

    cdef inline size_t count_matches(self, const uint8_t* match, const uint8_t* end,
                                     Span old) noexcept nogil:
        cdef size_t count = 0
        while match and count < self.most:
            match, count = self.match_after(match, end, old), count + 1
        return count

    cdef inline const uint8_t* match_after(self, const uint8_t* match, const uint8_t* end,
                                           Span old) noexcept nogil:
        """An empty text matches before each character, and at the end."""
        if size_of(old):
            return find(Span(match + size_of(old), end), old)
        return position(Span(match, end), 1, self.is_bytes) if match < end else NULL


cdef enum:
    IN_CONTEXT = 0xFF  # marks a letter that depends on its whole text, or becomes several
    WIDEST_GAP = 32  # between texts that are copied as one; a power of two
    OVERSHOOT = 16  # of `list_flagged`

# Each character's lower and upper case in UTF-8, learnt from Python when it is first met.
# Threads that race to fill an entry write the same value.
cdef uint32_t CASES[2][CODE_POINTS]


@cython.final
cdef class ChangeCase(TextStep):
    """As `lower` or `upper` of `str`, or of `bytes`."""

    cdef bint is_upper, is_bytes

    def __init__(self, text, type, bint is_upper):
        TextStep.__init__(self, [text], type)
        self.is_upper, self.is_bytes = is_upper, type.is_bytes

    cdef int run(self, Batch batch) except -1 nogil:
        """All the texts are changed together, as ASCII. Any that need more are done again."""
        cdef Span copy
        cdef uint8_t bits = 0
        self.copy_texts(batch.count, &copy)
        swap_ascii(<uint8_t*>copy.start, size_of(copy), c'a' if self.is_upper else c'A', &bits)
        if bits & 0x80 and not self.is_bytes:
            self.redo_unicode(batch, copy)
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], self.args[0], batch.count)
        return 0

    cdef int copy_texts(self, size_t count, Span* copy) except -1 nogil:
        """Those that lie close, as the pieces of lines do, are copied as one, with their gaps."""
        cdef const Vector* texts = self.args[0]
        cdef Vector* out = self.outs[0]
        cdef Span whole = Span(texts.cells[0].text, span_at(texts, count - 1).end)
        cdef bint are_close = False
        check_gaps(texts, count, &are_close)
        cdef size_t row, size = size_of(whole) if are_close else total_length(texts, count)
        self.texts.reset()
        cdef uint8_t* end = allocate(self.texts, size)
        copy[0] = Span(end, end + size)
        if are_close:
            memcpy(end, whole.start, size)
            move_texts(texts, count, <size_t>end - <size_t>whole.start, out)
            return 0
        for row in range(count):
            set_text(out, row, end, texts.lengths[row])
            end = copy_padded(end, texts.cells[row].text, texts.lengths[row])
        return 0

    cdef int redo_unicode(self, Batch batch, Span copy) except -1 nogil:
        """Only a character that is not known to stay as it is needs its row found."""
        cdef uint8_t flags[BATCH]
        cdef uint32_t leads[BATCH + OVERSHOOT]
        cdef const uint8_t* done = copy.start
        cdef const uint8_t* lead
        cdef size_t i, size, row = 0
        while size := min(size_of(copy), <size_t>BATCH):
            flag_leads(copy.start, size, flags)
            for i in range(list_flagged(flags, size, leads)):
                lead = copy.start + leads[i]
                if lead >= done and not keeps_case(lead, self.is_upper):
                    while (done := span_at(self.outs[0], row).end) <= lead:
                        row += 1
                    self.redo(batch, row)
                    row += 1
            copy.start += size
        return 0

    cdef int redo(self, Batch batch, size_t row) except -1 nogil:
        cdef Span text = span_at(self.args[0], row)
        cdef uint8_t* start
        if is_active(batch, row):  # one outside the branch may have failed its check for UTF-8
            start = allocate(self.texts, 3 * size_of(text) + 4)  # 2 bytes may become 6
            set_span(self.outs[0], row, Span(start, change_unicode(text, self.is_upper, start)))
        return 0


cdef vectorized check_gaps(const Vector* texts, size_t count, bint* are_close) noexcept nogil:
    """Whether each text starts in the padding of the one before it."""
    cdef uint64_t gaps = 0
    cdef size_t row
    for row in range(1, count):
        gaps |= texts.cells[row].integer - texts.cells[row - 1].integer - texts.lengths[row - 1]
    are_close[0] = gaps < WIDEST_GAP


cdef vectorized move_texts(const Vector* texts, size_t count, size_t distance,
                           Vector* out) noexcept nogil:
    cdef size_t row
    for row in range(count):
        out.cells[row].integer = texts.cells[row].integer + distance
    memcpy(out.lengths, texts.lengths, count * sizeof(uint32_t))


cdef vectorized swap_ascii(uint8_t* text, size_t size, uint8_t first, uint8_t* bits) noexcept nogil:
    """Swap the case of the 26 letters from `first`, and give the union of all the bytes."""
    cdef uint8_t seen = 0
    cdef size_t i
    for i in range(size):
        seen |= text[i]
        text[i] ^= 0x20 if <uint8_t>(text[i] - first) < 26 else 0
    bits[0] = seen


cdef vectorized flag_leads(const uint8_t* text, size_t size, uint8_t* flags) noexcept nogil:
    cdef size_t i
    for i in range(size):
        flags[i] = text[i] >= 0xC0


cdef inline bint keeps_case(const uint8_t* character, bint is_upper) noexcept nogil:
    """It may be given bytes that are not UTF-8."""
    cdef uint32_t point = code_point(character)
    cdef uint32_t same = load32(character) & low_bytes(character_size(character[0]))
    return point < CODE_POINTS and CASES[is_upper][point] == same


cdef inline const uint8_t* end_of_ascii(Span text) noexcept nogil:
    """The first byte that is not ASCII. If there is none, it lies at the end or beyond."""
    while text.start < text.end and not load(text.start) & repeat(0x80):
        text.start += 8
    if text.start >= text.end:
        return text.end
    return text.start + (trailing_zeros(load(text.start) & repeat(0x80)) >> 3)


cdef uint8_t* change_unicode(Span text, bint is_upper, uint8_t* start) except NULL nogil:
    cdef const uint8_t* next = text.start
    cdef uint8_t* out = start
    cdef uint32_t point, changed
    while next < text.end:
        point = code_point(next)
        changed = CASES[is_upper][point]
        if point and not changed:
            CASES[is_upper][point] = changed = learn_case(point, is_upper)
        if changed == IN_CONTEXT:
            return change_in_python(text, is_upper, start)
        memcpy(out, &changed, 4)
        out += character_size(out[0])
        next += character_size(next[0])
    return out


cdef uint32_t learn_case(uint32_t point, bint is_upper) except 0 with gil:
    changed = chr(point).upper() if is_upper else chr(point).lower()
    if len(changed) > 1 or point == 0x3A3 and not is_upper:  # sigma has a form that ends a word
        return IN_CONTEXT
    cdef bytes padded = changed.encode().ljust(4, b"\0")
    return load32(<char*>padded)


cdef uint8_t* change_in_python(Span span, bint is_upper, uint8_t* out) except NULL with gil:
    text = span.start[:span.end - span.start].decode()
    cdef bytes changed = (text.upper() if is_upper else text.lower()).encode()
    memcpy(out, <char*>changed, len(changed))
    return out + len(changed)
