"""The steps that use a pattern. Only the rows that hold its literals come to the matcher."""

cimport cython
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t

from fastmr.core._batch cimport (
    BATCH, Batch, Column, Step, Vector, clear_missing, inherit_missing, set_missing,
    set_span, set_text, span_at,
)
from fastmr.core._bits cimport Span, copy_padded
from fastmr.core._memory cimport Buffer, ObjectArray, reserve
from fastmr.core._row_encoding cimport put_text
from fastmr.functions._characters cimport position
from fastmr.functions._needle cimport Needle, Selection, mark_selected, select_wanted
from fastmr.functions._string cimport LONGEST, is_ascii
from fastmr.functions._substring cimport size_of
from fastmr.functions.patterns._dfa cimport LANES
from fastmr.functions.patterns._matcher cimport Matcher

from array import array


cpdef enum Mark:  # bytes that UTF-8 never has
    NO_GROUP = 0xFE
    BETWEEN_GROUPS = 0xFF


cdef class PatternStep(Step):
    cdef Matcher matcher
    cdef ObjectArray needles  # the pattern's prefix comes last
    cdef bint has_prefix, is_bytes
    cdef size_t reach  # the pattern's, in characters
    cdef const uint8_t* places[BATCH]  # of the last needle
    cdef Selection selection

    def __init__(self, Column text, types, pattern):
        Step.__init__(self, [text], types)
        self.matcher, self.has_prefix = Matcher(pattern), bool(pattern.prefix)
        self.is_bytes, self.reach = pattern.is_bytes, min(pattern.reach, UINT32_MAX)
        literals = dict.fromkeys([pattern.longest_literal, pattern.prefix])
        self.needles = ObjectArray([Needle(literal) for literal in literals if literal])

    cdef int select_matching(self, Batch batch) except -1 nogil:
        """Leave in `selection` the rows that have a match, and call `on_match` for each."""
        cdef uint32_t* rows = self.selection.rows
        cdef Span texts[LANES]
        cdef size_t i, lane, count, first = 0, kept = 0
        select_wanted(batch, self.args[0], &self.selection)
        for i in range(self.needles.count):
            (<Needle>self.needles.items[i]).narrow(self.args[0], &self.selection, self.places)
        while first < self.selection.count:
            count = min(<size_t>LANES, self.selection.count - first)
            for lane in range(count):
                texts[lane] = self.searched_part(rows[first + lane])
            self.matcher.load(texts, count)
            for lane in range(count):
                if self.matcher.open(lane):
                    rows[kept] = rows[first + lane]
                    self.on_match(batch, rows[kept])
                    kept += 1
            first += count
        self.selection.count = kept
        return 0

    cdef inline Span searched_part(self, size_t row) noexcept nogil:
        """Where matches may lie, and a byte more on each side for an assertion to look at."""
        cdef Span text = span_at(self.args[0], row)
        if self.reach < self.args[0].lengths[row]:
            text.end = min(text.end, 1 + position(
                text, self.reach,
                self.is_bytes or is_ascii(Span(text.start, text.start + self.reach))))
        elif self.has_prefix:
            text.start = self.places[row] - (self.places[row] > text.start)
        return text

    cdef int on_match(self, Batch batch, size_t row) except -1 nogil:
        """Use the matcher, in which this row's text is open."""
        return 0


@cython.final
cdef class Matches(PatternStep):
    def __init__(self, text, type, pattern):
        PatternStep.__init__(self, text, [type], pattern)

    cdef int run(self, Batch batch) except -1 nogil:
        self.select_matching(batch)
        mark_selected(&self.selection, self.args[0], batch.count, self.outs[0])
        return 0


@cython.final
cdef class Extract(PatternStep):
    """Some groups of the first match. Given a `problem`, a row with no match is rejected."""

    cdef Buffer numbers  # of the groups
    cdef object problem

    def __init__(self, text, types, pattern, numbers, problem=None):
        PatternStep.__init__(self, text, types, pattern)
        self.numbers, self.problem = Buffer().assign(array("I", numbers)), problem

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t i, row
        for i in range(self.out_count):
            clear_missing(self.outs[i])
        self.select_matching(batch)
        i = 0
        for row in range(batch.count if self.selection.count < batch.count else 0):
            if i < self.selection.count and self.selection.rows[i] == row:
                i += 1
            else:
                self.on_no_match(batch, row)
        return 0

    cdef int on_match(self, Batch batch, size_t row) except -1 nogil:
        cdef bint is_found = self.out_count and self.matcher.next_match()
        cdef size_t i
        cdef Span group
        for i in range(self.out_count):
            group = self.matcher.groups[(<uint32_t*>self.numbers.data)[i]]
            if is_found and group.end:
                set_span(self.outs[i], row, group)
            else:
                set_missing(self.outs[i], row)
        return 0

    cdef inline int on_no_match(self, Batch batch, size_t row) except -1 nogil:
        cdef size_t i
        for i in range(self.out_count):
            set_missing(self.outs[i], row)
        if self.problem is not None:
            batch.reject(row, self.problem, self.args[0].cells[row].text, self.args[0].lengths[row])
        return 0


cdef class Rewrite(PatternStep):
    """Writes a new value for each row that has a match. The others keep theirs, or are empty."""

    cdef bint keeps_others
    cdef Buffer written
    cdef size_t ends[BATCH]  # of each row's value in it
    cdef size_t limit  # the size past which this row's is too long, and need not be finished
    cdef object problem  # of such a row

    def __init__(self, text, type, pattern, problem, bint keeps_others):
        PatternStep.__init__(self, text, [type], pattern)
        self.problem, self.keeps_others, self.written = problem, keeps_others, Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef size_t i, row, start = 0
        self.written.size = 0
        self.select_matching(batch)
        for row in range(batch.count):
            set_text(self.outs[0], row, texts.cells[row].text,
                     texts.lengths[row] if self.keeps_others else 0)
        for i in range(self.selection.count):
            row = self.selection.rows[i]
            set_text(self.outs[0], row, self.written.data + start, self.ends[row] - start)
            start = self.ends[row]
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], texts, batch.count)
        return 0

    cdef int on_match(self, Batch batch, size_t row) except -1 nogil:
        cdef size_t start = self.written.size
        self.limit = start + LONGEST
        self.write(span_at(self.args[0], row))
        if self.written.size > self.limit:
            self.written.size = start
            batch.reject(row, self.problem, NULL, 0)
        self.ends[row] = self.written.size
        return 0

    cdef int write(self, Span text) except -1 nogil:
        raise NotImplementedError


@cython.final
cdef class FindAll(Rewrite):
    """As `re.findall`: a list with a piece for each match, which is one of its groups.

    Several are joined by BETWEEN_GROUPS, and then NO_GROUP stands for one that took no part.
    """

    cdef Buffer numbers, joined

    def __init__(self, text, type, pattern, problem, numbers):
        Rewrite.__init__(self, text, type, pattern, problem, False)
        self.numbers, self.joined = Buffer().assign(array("I", numbers)), Buffer()

    cdef int write(self, Span text) except -1 nogil:
        cdef const Span* first = self.matcher.groups + (<uint32_t*>self.numbers.data)[0]
        cdef Span piece
        cdef uint8_t* out
        while self.matcher.next_match():
            piece = first[0]
            if self.numbers.size > sizeof(uint32_t):
                self.join_groups()
                piece = Span(self.joined.data, self.joined.data + self.joined.size - 1)
            out = reserve(self.written, 2 * size_of(piece) + 1)  # each byte may need an escape
            self.written.size += put_text(out, piece.start, size_of(piece)) - out
        return 0

    cdef int join_groups(self) except -1 nogil:
        cdef Span group
        cdef uint8_t* out
        cdef size_t i
        self.joined.size = 0
        for i in range(self.numbers.size // sizeof(uint32_t)):
            group = self.matcher.groups[(<uint32_t*>self.numbers.data)[i]]
            out = reserve(self.joined, size_of(group) + 2)
            if group.end:
                out = copy_padded(out, group.start, size_of(group))
            else:
                out[0], out = NO_GROUP, out + 1
            out[0], self.joined.size = BETWEEN_GROUPS, out + 1 - self.joined.data
        return 0


@cython.final
cdef class Substitute(Rewrite):
    """As `re.sub`. The `template` has texts and, between each two, the number of a group."""

    cdef ObjectArray texts
    cdef Buffer numbers
    cdef size_t most  # replacements, or 0 for all

    def __init__(self, text, type, pattern, problem, template, size_t most):
        Rewrite.__init__(self, text, type, pattern, problem, True)
        self.most = most
        self.texts = ObjectArray([Buffer().assign(part) for part in template[::2]])
        self.numbers = Buffer().assign(array("I", template[1::2]))

    cdef int write(self, Span text) except -1 nogil:
        cdef const Span* groups = self.matcher.groups
        cdef const uint8_t* part
        cdef size_t i, count = 0
        while self.matcher.next_match():
            self.append(Span(text.start, groups[0].start))
            for i in range(self.texts.count):
                if i:
                    self.append(groups[(<uint32_t*>self.numbers.data)[i - 1]])
                part = (<Buffer>self.texts.items[i]).data
                self.append(Span(part, part + (<Buffer>self.texts.items[i]).size))
            text.start, count = groups[0].end, count + 1
            if count == self.most:
                break
        return self.append(text)

    cdef inline int append(self, Span text) except -1 nogil:
        cdef size_t length = text.end - text.start
        if length and self.written.size <= self.limit:
            copy_padded(reserve(self.written, length), text.start, length)
            self.written.size += length
        return 0
