"""The reader of rows of fields. Only the fields that the job reads are ever looked at."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from fastmr.core._batch cimport (
    BATCH, Batch, Step, Vector, clear_missing, set_missing, set_span, set_text, span_at,
)
from fastmr.core._bits cimport Span, load, low_bytes, mask_if, vectorized
from fastmr.core._blanks cimport after_debris, stripped, wide_blank_at
from fastmr.core._memory cimport Buffer, ObjectArray, scratch
from fastmr.core._simd cimport count_bytes
from fastmr.formats.csv._cells cimport cell_value, unpadded
from fastmr.formats.csv._row_index cimport Row, RowIndex, end_of, field_of, record_of, row_at

from fastmr.core.bad_records import Problem


cpdef enum FieldPart:  # what an output takes from a row
    FIELD
    WRITTEN_FIELD  # with its quotes
    RECORD
    ENDING


cdef struct FieldSlot:
    FieldPart part
    int32_t index


@cython.final
cdef class FieldReader(RowIndex):
    """A field that a row lacks is missing and holds the row's text, for `RequireField`."""

    cdef bint keeps_all, is_ragged
    cdef uint32_t least_width, most_width  # of a row that needs no closer look
    cdef Buffer wanted  # a FieldSlot for each output
    cdef ObjectArray headers  # the texts of rows that repeat the header
    cdef Buffer last_ending, last_line
    cdef size_t next_flaw

    # The batch.
    cdef int32_t firsts[BATCH]  # the number of each row's first mark
    cdef uint32_t widths[BATCH]
    cdef uint8_t is_passed[BATCH]  # over, and pushed only to be written
    cdef bint is_regular  # every row is data, and has every wanted field
    cdef Buffer unescaped
    cdef uint8_t* room  # in that

    cdef readonly uint64_t verbatim_rows, header_rows  # since `begin`

    def __init__(self, types, options, bint keeps_all, bint is_ragged, window, limit):
        """`keeps_all` pushes empty rows, comments and footers too, whole, as their ENDING.

        `is_ragged` lets a row be wider than the table.
        """
        RowIndex.__init__(self, types, options, window, limit)
        self.keeps_all, self.is_ragged = keeps_all, is_ragged
        self.last_ending, self.last_line, self.unescaped = Buffer(), Buffer(), Buffer()
        self.wanted, self.headers = Buffer(self.out_count * sizeof(FieldSlot)), ObjectArray(())

    def select(self, parts, headers, last_ending):
        """After `configure`: give each output a (part, index) pair."""
        self.headers = ObjectArray([Buffer().assign(header) for header in headers])
        self.last_ending.assign(last_ending)
        self.least_width, self.most_width = 1, self.syntax.width or 0x7FFFFFFF
        for i, (part, index) in enumerate(parts):
            (<FieldSlot*>self.wanted.data)[i] = FieldSlot(part, index)
            self.least_width = max(self.least_width, index + 1 if index >= 0 else -index)

    def begin(self, first_ordinal):
        RowIndex.begin(self, first_ordinal)
        self.verbatim_rows = self.header_rows = 0

    cdef int emit(self) except -1 nogil:
        cdef size_t row = 0, rows, count, i
        self.next_flaw = 0
        while row < self.row_count:
            rows = min(<size_t>BATCH, self.row_count - row)
            self.is_regular = (self.measure_rows(row, rows) and not self.has_odd_rows
                               and not self.has_odd_starts(rows))
            count = rows if self.is_regular else self.check_rows(row, rows)
            if self.has_doubled or self.has_escapes:
                self.room = scratch(self.unescaped, self.length * self.out_count)
            for i in range(self.out_count):
                self.extract(self.outs[i], (<FieldSlot*>self.wanted.data)[i], count)
            self.push(count)
            row += rows
        return 0

    cdef bint measure_rows(self, size_t first_row, size_t count) noexcept nogil:
        """Fill `firsts` and `widths`, and return whether every width is a usual one."""
        cdef const int32_t* rows = self.rows + first_row
        cdef int32_t least = self.least_width, most = self.most_width, width, outside = 0
        cdef Py_ssize_t i
        if self.has_quotes and self.syntax.has_weak_quotes:
            least = max(least, <int32_t>self.syntax.width)
        for i in range(<Py_ssize_t>count):
            self.firsts[i] = rows[i - 1] + 1
            self.widths[i] = width = rows[i] - rows[i - 1]
            outside |= (width - least) | (most - width)
        return outside >= 0

    cdef bint has_odd_starts(self, size_t count) noexcept nogil:
        """Whether any row starts with the header, with debris or with a wide blank."""
        cdef const uint8_t* end = self.text + self.length
        cdef const uint8_t* start
        cdef uint64_t words[BATCH]
        cdef size_t i
        load_starts(self.text + 1, self.marks - 1, self.firsts, count * (self.headers.count > 0),
                    words)
        for i in range(self.headers.count):
            if self.has_header((<Buffer>self.headers.items[i]).data,
                               (<Buffer>self.headers.items[i]).size, words, count):
                return True
        for i in range(0 if self.is_plain else count):
            start = self.text + self.marks[self.firsts[i] - 1] + 1
            if <uint8_t>(start[0] - 1) >= 0x7F and (
                    after_debris(start, end) > start or wide_blank_at(start, end)):
                return True
        return False

    cdef inline bint has_header(self, const uint8_t* header, size_t size, const uint64_t* words,
                                size_t count) noexcept nogil:
        """`words` are the rows' first eight bytes."""
        cdef uint64_t kept = low_bytes(size), word = load(header) & kept, found = 0
        cdef size_t row
        find_word(words, count, kept, word, &found)
        for row in range(count if found else 0):
            if words[row] & kept == word and self.is_header(self.row(row)):
                return True
        return False

    cdef bint is_header(self, Row row) noexcept nogil:
        cdef Span text = record_of(self, row)
        cdef size_t i, size = text.end - text.start
        for i in range(self.headers.count):
            if (<Buffer>self.headers.items[i]).size == size:
                if memcmp((<Buffer>self.headers.items[i]).data, text.start, size) == 0:
                    return True
        return False

    cdef Py_ssize_t check_rows(self, size_t first_row, size_t rows) except -1 nogil:
        """Pass over the rows that are no data and reject malformed ones. Count those left."""
        cdef size_t number, count = 0
        cdef Row row
        cdef bint is_data, has_flaw
        for number in range(first_row, first_row + rows):
            row = self.resplit(row_at(self, number))
            self.firsts[count], self.widths[count] = row.first, row.width
            has_flaw = self.flaws.size and self.take_flaws(row)
            is_data = self.is_record(row) and (number < self.footer_start or self.checks_total)
            self.is_passed[count] = not is_data
            if self.is_open and number + 1 == self.row_count:
                self.reject(count, "UNCLOSED_QUOTE")
            elif has_flaw:
                self.reject(count, "TEXT_AFTER_QUOTE")
            elif not is_data:
                self.verbatim_rows += self.keeps_all
                count -= not self.keeps_all
            elif self.headers.count and self.is_header(row):
                if not self.footer or self.keeps_all:
                    self.header_rows += 1
                    continue
                self.reject(count, "JOINED_FOOTERS")
            elif number == self.footer_start and not self.may_be_a_key(row):
                self.reject(count, "TOTALS_ROW")
            elif row.width != self.syntax.width:
                self.check_width(count, row)
            count += 1
        return count

    cdef bint may_be_a_key(self, Row row) noexcept nogil:
        """Our own outputs have tabs and no header, and their last key may be `sum` or `total`."""
        cdef bint is_bare = self.syntax.separator[0] == c'\t' and not self.headers.count
        return is_bare and c'a' <= record_of(self, row).start[0] <= c'z'

    cdef bint take_flaws(self, Row row) noexcept nogil:
        """Whether text follows a closing quote in a row. Rows must be asked about in turn."""
        cdef const uint32_t* flaws = <uint32_t*>self.flaws.data
        cdef size_t end = end_of(self, row), seen = self.next_flaw
        while self.next_flaw * sizeof(uint32_t) < self.flaws.size and flaws[self.next_flaw] < end:
            self.next_flaw += 1
        return self.next_flaw > seen

    cdef inline int check_width(self, size_t number, Row row) except -1 nogil:
        if row.width > self.most_width:
            if not self.is_ragged and self.is_filled(row, self.most_width):
                return self.reject(number, "TOO_MANY_FIELDS")
        elif self.has_quotes and self.syntax.has_weak_quotes:
            # Read a line at a time, a cell with a break leaves a short row with a lone quote.
            if count_bytes(record_of(self, row), self.syntax.quote, self.syntax.quote) & 1:
                return self.reject(number, "QUOTE_SPANS_LINES")
        return 0

    cdef int reject(self, size_t number, const char* problem) except -1 with gil:
        cdef Span record = record_of(self, self.row(number))
        return self.batch.reject(number, Problem[problem.decode()], record.start,
                                 record.end - record.start)

    cdef inline Row row(self, size_t number) noexcept nogil:
        return Row(self.firsts[number], self.widths[number])

    cdef int extract(self, Vector* out, FieldSlot slot, size_t count) except -1 nogil:
        cdef size_t row
        clear_missing(out)
        if slot.part <= WRITTEN_FIELD and slot.index >= 0 and self.is_regular:
            return self.extract_regular(out, slot, count)
        for row in range(count):
            if not self.is_regular and self.is_passed[row]:
                self.extract_passed(out, row, slot.part)
            elif slot.part == RECORD or self.batch.dropped[row]:
                set_span(out, row, record_of(self, self.row(row)))
            elif slot.part == ENDING:
                set_span(out, row, self.ending(self.row(row)))
            else:
                self.extract_field(out, row, slot)
        return 0

    cdef int extract_regular(self, Vector* out, FieldSlot slot, size_t count) except -1 nogil:
        """The fast twin of `extract_field`: each rare case has a pass, if the window needs it."""
        cdef bint is_wide = self.syntax.trims and self.syntax.is_utf8 and not self.is_plain
        cdef size_t row
        point_between(self.text, self.marks + slot.index, self.firsts, count, out)
        if self.census.has_returns:
            for row in range(count):
                if out.lengths[row] and out.cells[row].text[out.lengths[row] - 1] == c'\r':
                    out.lengths[row] -= 1
        if self.has_padding or is_wide:
            for row in range(count):
                set_span(out, row, stripped(span_at(out, row), is_wide))
        if self.has_quotes and slot.part == FIELD:
            for row in range(count):
                if out.cells[row].text[0] == self.syntax.quote:
                    set_span(out, row, self.value(span_at(out, row)))
        return 0

    cdef inline void extract_field(self, Vector* out, size_t number, FieldSlot slot) noexcept nogil:
        cdef Row row = self.row(number)
        cdef int32_t width = row.width
        cdef Span span
        if not self.syntax.separator_size and (slot.index < 0 or slot.index == width - 1):
            width -= not self.is_filled(row, width - 1)  # blanks at the end make no field
        if not -width <= slot.index < width:
            set_missing(out, number)
            set_span(out, number, record_of(self, row))
            return
        span = field_of(self, row, slot.index + width * (slot.index < 0))
        if self.has_escapes:
            span = unpadded(&self.syntax, span)
        elif self.syntax.trims:
            span = stripped(span, self.syntax.is_utf8)
        set_span(out, number, self.value(span) if slot.part == FIELD else span)

    cdef inline Span value(self, Span cell) noexcept nogil:
        if self.has_doubled or self.has_escapes:
            return cell_value(&self.syntax, cell, &self.room)
        if cell.end - cell.start >= 2 and cell.start[0] == cell.end[-1] == self.syntax.quote:
            return Span(cell.start + 1, cell.end - 1)
        return cell

    cdef inline Span ending(self, Row row) noexcept nogil:
        cdef Span span = Span(field_of(self, row, row.width - 1).end, self.text + end_of(self, row))
        if span.start < span.end:
            return span
        return Span(self.last_ending.data, self.last_ending.data + self.last_ending.size)

    cdef int extract_passed(self, Vector* out, size_t number, FieldPart part) except -1 nogil:
        cdef Row row = self.row(number)
        cdef Span text = Span(record_of(self, row).start, self.text + end_of(self, row))
        if part != ENDING:
            set_missing(out, number)
        elif record_of(self, row).end < text.end or not self.last_ending.size:
            set_span(out, number, text)
        else:  # the file's last line, which the next file's first must not join
            self.last_line.size = 0
            self.last_line.append(text.start, text.end - text.start)
            self.last_line.append(self.last_ending.data, self.last_ending.size)
            set_text(out, number, self.last_line.data, self.last_line.size)
        return 0

    cdef tuple locate(self, size_t number):
        cdef Row row = self.row(number)
        cdef Span record = record_of(self, row)
        cdef size_t start = record.start - self.text
        if self.is_open and end_of(self, row) == self.length:
            start = self.marks[row.first + <int32_t>row.width - 2] + 1
        return self.lines + self.lines_before(start), record.start[:record.end - record.start]


@cython.final
cdef class RequireField(Step):
    """Rejects the rows that lack a field. As a step, it sees only those that `where` has kept.

    With `has_verbatim`, a missing field with no text is of a row that is only to be written.
    """

    cdef object problem
    cdef bint has_verbatim

    def __init__(self, field, problem, bint has_verbatim):
        Step.__init__(self, [field])
        self.problem, self.has_verbatim = problem, has_verbatim

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* field = self.args[0]
        cdef size_t row
        for row in range(batch.count if field.has_missing else 0):
            if field.missing[row] and (field.lengths[row] or not self.has_verbatim):
                batch.reject(row, self.problem, field.cells[row].text, field.lengths[row])
        return 0


cdef void load_starts(const uint8_t* text, const int32_t* ends, const int32_t* firsts, size_t count,
                      uint64_t* words) noexcept nogil:
    cdef size_t row
    for row in range(count):
        words[row] = load(text + ends[firsts[row]])


cdef vectorized find_word(const uint64_t* words, size_t count, uint64_t kept, uint64_t word,
                          uint64_t* found) noexcept nogil:
    cdef uint64_t any = 0
    cdef size_t row
    for row in range(count):
        any |= mask_if(words[row] & kept == word)
    found[0] = any


cdef void point_between(const uint8_t* text, const int32_t* marks, const int32_t* firsts,
                        size_t count, Vector* out) noexcept nogil:
    """Point each row at the text that ends at its mark. One load gets that and the one before."""
    cdef uint64_t pairs[BATCH]
    cdef size_t row
    for row in range(count):
        pairs[row] = load(marks + firsts[row] - 1)
    spread_pairs(text, pairs, count, out)


cdef vectorized spread_pairs(const uint8_t* text, const uint64_t* pairs, size_t count,
                             Vector* out) noexcept nogil:
    cdef size_t row
    cdef uint32_t start
    for row in range(count):
        start = <uint32_t>pairs[row] + 1
        set_text(out, row, text + start, <uint32_t>(pairs[row] >> 32) - start)
