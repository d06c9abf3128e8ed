"""Finds the rows and fields of a window: of CSV, or of plain splits at a separator or at blanks.

A mark is the last byte of a separator or of a row's ending. In `a,bc<LF>d,e<LF>` the marks are
at 1, 4, 6 and 8, and the rows end with marks number 1 and 3.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset, strlen

from fastmr.core._bits cimport Span, ascii_lower, is_blank, trailing_zeros, vectorized
from fastmr.core._blanks cimport after_debris, stripped
from fastmr.core._memory cimport BorrowedBytes, Buffer, borrow_padded, scratch
from fastmr.core._simd cimport simd
from fastmr.formats.csv._cells cimport (
    ABSENT, cell_value, is_quoted, next_cell, syntax_from, unpadded,
)
from fastmr.formats.csv._quotes cimport Quoting, mask_escaped, mask_quoted
from fastmr.formats.text._text_reader cimport TextReader, after, before, is_marked, mark

cdef enum:  # the window's masks
    MARKS, ENDS, BLANKS, QUOTES, COMMENTS, SPARE

cdef enum:
    MOST_NOTES = 8  # rows of one filled cell, such as a source, that may follow a total

cdef bytes total_labels = "total\0totals\0grand total\0sum\0合计\0总计\0合計\0總計\0".encode()
cdef const char* TOTAL_LABELS = total_labels  # an empty one ends them


cdef class RowIndex(TextReader):
    """It pushes nothing, and serves as it is to sample a file and to find where splits may end."""

    def __init__(self, types, options, window, limit):
        TextReader.__init__(self, types, window, limit)
        self.comment = Buffer().assign((options.comment or "").encode())
        self.is_table = options.is_table
        self.footer, self.checks_total = options.footer or 0, options.footer is None
        self.mark_list, self.row_list, self.flaws = Buffer(), Buffer(), Buffer()

    def configure(self, syntax, bint ends_file):
        self.syntax, self.ends_file = syntax_from(syntax), ends_file

    def sample(self, array, bint final, size_t most):
        """The values, the text and the end of each of the first rows that are not passed over."""
        cdef BorrowedBytes text = borrow_padded(array)
        cdef Buffer unescaped = Buffer()
        cdef uint8_t* room = scratch(unescaped, text.size)
        cdef size_t number
        cdef Span span
        self.look_at(text.data, text.size, final)
        self.index()
        rows = []
        for number in range(min(self.footer_start if self.footer else self.row_count,
                                self.row_count - self.is_open)):
            if <size_t>len(rows) < most and self.is_record(row_at(self, number)):
                row, values = self.resplit(row_at(self, number)), []
                for index in range(row.width):
                    span = unpadded(&self.syntax, field_of(self, row, index))
                    span = cell_value(&self.syntax, span, &room)
                    values.append(span.start[:span.end - span.start])
                span = record_of(self, row)
                rows.append((values, span.start[:span.end - span.start], end_of(self, row)))
        return rows

    cdef Py_ssize_t index(self) except -1 nogil:
        cdef uint64_t* marks = self.mask(MARKS)
        cdef uint64_t* ends = self.mask(ENDS)
        cdef uint64_t* blanks = self.mask(BLANKS)
        cdef bint has_blanks = self.find_blanks(blanks)
        cdef size_t i
        self.find_line_ends(ends)
        self.find_separators(marks, blanks)
        for i in range(self.blocks):
            marks[i] |= ends[i]
        self.is_plain = not self.census.has_nuls
        if self.is_plain and self.census.has_wide_leads:
            check_plain(self.text, self.length, &self.is_plain)
        self.may_have_debris = not self.is_plain and (
            self.syntax.separator[0] or not self.syntax.separator_size)
        self.hide_text(marks, ends)
        if self.length > self.window and not simd().count(ends, self.blocks):
            self.row_count = self.footer_start = 0
            return 0  # listing the marks of an endless row would take four times its size
        self.survey(marks, ends, blanks, has_blanks)
        self.marks = self.list_room(self.mark_list, marks)
        self.rows = self.list_room(self.row_list, ends)
        simd().positions(marks, self.blocks, <uint32_t*>self.marks)
        self.row_count = simd().ranks(ends, marks, self.blocks, <uint32_t*>self.rows)
        self.footer_start = self.find_footer()
        if not self.final:
            self.row_count = self.footer_start
        self.has_odd_rows |= self.footer_start < self.row_count
        return min(<size_t>(self.marks[self.rows[<Py_ssize_t>self.row_count - 1]] + 1), self.length)

    cdef bint find_blanks(self, uint64_t* blanks) noexcept nogil:
        cdef uint8_t separator = self.syntax.separator[0] if self.syntax.separator_size == 1 else 0
        return self.match(c'\t' if separator == c' ' else c' ',
                          c' ' if separator == c'\t' else c'\t', blanks)

    cdef void find_separators(self, uint64_t* marks, const uint64_t* blanks) noexcept nogil:
        cdef uint64_t* gaps = self.mask(SPARE)
        cdef size_t i, size = self.syntax.separator_size
        if size:
            self.match_sequence(self.syntax.separator, size, marks, gaps)
            if size > 1:
                drop_overlaps(marks, self.blocks, size)
            return
        # The first blank after a field separates; trimming takes the rest.
        for i in range(self.blocks):
            gaps[i] = blanks[i] | self.breaks[i]
        for i in range(self.blocks):
            marks[i] = blanks[i] & ~after(gaps, i)
        marks[0] &= ~1ULL

    cdef int hide_text(self, uint64_t* marks, uint64_t* ends) except -1 nogil:
        """Unmark the separators and breaks that are escaped, or inside quotes that are not weak."""
        cdef Quoting window = Quoting(self.text, self.length, self.blocks, &self.syntax,
                                      self.returns, self.mask(QUOTES), marks, ends, NULL,
                                      self.mask(SPARE), False, False)
        cdef int quote = self.syntax.quote, escape = self.syntax.escape
        cdef bint ends_escaped = False
        self.flaws.size = 0
        self.has_quotes = quote != ABSENT and self.match(quote, quote, window.quotes)
        self.has_escapes = escape != ABSENT and self.match(escape, escape, window.inside)
        if self.has_escapes:
            ends_escaped = mask_escaped(&window, window.inside)
        if self.comment.size:
            self.find_comments(&window)
        if self.has_quotes and self.syntax.has_weak_quotes:
            find_inner_quotes(window, &window.has_doubled)
        elif self.has_quotes:
            mask_quoted(&window, self.flaws)
        self.has_comments = window.comments != NULL
        self.has_doubled = window.has_doubled
        ends_escaped = ends_escaped and not is_marked(ends, self.length - 1)
        self.is_open = self.final and (window.is_open or ends_escaped and not self.ends_file)
        if self.is_open or self.final and ends_escaped:
            mark(marks, self.length)
            mark(ends, self.length)
        return 0

    cdef void find_comments(self, Quoting* window) noexcept nogil:
        """Mark the lines that start as comments do. No escape continues one."""
        cdef uint64_t* comments = self.mask(COMMENTS)
        cdef const uint8_t* end = self.text + self.length
        cdef size_t start = 0
        if not self.match(self.comment.data[0], self.comment.data[0], comments):
            return
        memset(comments, 0, self.blocks * sizeof(uint64_t))
        while start < self.length:
            if not self.is_comment(Span(after_debris(self.text + start, end), end)):
                start = next_marked(window.ends, start, self.length) + 1
                continue
            window.comments = comments
            while start < self.length and not is_marked(self.breaks, start):
                mark(comments, start)
                start += 1
            if start < self.length:
                mark(window.marks, start)
                mark(window.ends, start)
            start += 1

    cdef void survey(self, const uint64_t* marks, const uint64_t* ends, const uint64_t* blanks,
                     bint has_blanks) noexcept nogil:
        """Note whether any field has spaces or tabs round it, and whether any row might be odd."""
        cdef uint64_t padding = blanks[0] & 1, odd = (marks[0] | blanks[0] | self.returns[0]) & 1
        cdef size_t separator_size = self.syntax.separator_size
        find_odd_starts(marks, ends, blanks, self.returns, self.blocks, &odd)
        if has_blanks and self.syntax.trims:
            find_padding(marks, blanks, self.returns, self.blocks, &padding)
        self.has_padding = self.syntax.trims and padding != 0
        self.has_odd_rows = (odd != 0 or self.flaws.size or self.is_open or self.has_escapes
                             or self.has_comments or separator_size > 1
                             or (self.has_padding and not separator_size))

    cdef size_t find_footer(self) noexcept nogil:
        """The first of the rows that are the footer or the total, if the file ends with them.

        Short of its end they wait for the next window, and no split ends after them. So the
        file's last split has them, however it is cut.
        """
        cdef size_t number = self.row_count, wanted = self.footer + self.checks_total, notes = 0
        cdef bint is_note
        if not wanted or (not self.ends_file if self.final else
                          self.checks_total and self.length > self.limit):
            return self.row_count
        while number and wanted:
            number -= 1
            if self.is_record(row_at(self, number)):
                is_note = self.checks_total and notes < MOST_NOTES and self.is_note(number)
                notes, wanted = notes + is_note, wanted - (not is_note)
        # A probe sees only a part of its first row, and may misplace a row that holds a break.
        if self.footer or self.starts_anywhere and (not number or self.has_quotes
                                                    or self.has_escapes):
            return number
        return number if not wanted and self.is_total(row_at(self, number)) else self.row_count

    cdef bint is_note(self, size_t number) noexcept nogil:
        cdef Row row = row_at(self, number)
        return self.syntax.width != 1 and not (self.is_filled(row, 1) or self.is_total(row))

    cdef bint is_comment(self, Span line) noexcept nogil:
        return (0 < self.comment.size <= <size_t>(line.end - line.start)
                and memcmp(line.start, self.comment.data, self.comment.size) == 0)

    cdef bint is_record(self, Row row) noexcept nogil:
        """Whether a row is neither empty nor a comment."""
        if self.has_comments and self.is_comment(record_of(self, row)):
            return False
        return self.is_filled(row, 0)

    cdef bint is_filled(self, Row row, uint32_t start) noexcept nogil:
        """Whether a row holds anything from field number `start` on."""
        cdef uint32_t index
        cdef Span span
        if not self.is_table and row.width > 1 and self.syntax.separator_size:
            if not is_blank(self.syntax.separator[0]):
                return True
        for index in range(start, row.width):
            span = stripped(field_of(self, row, index), self.syntax.is_utf8)
            # A spreadsheet that quotes all fields quotes the empty ones beyond the table too.
            if start and is_quoted(&self.syntax, span):
                span = stripped(Span(span.start + 1, span.end - 1), self.syntax.is_utf8)
            if span.start < span.end:
                return True
        return False

    cdef bint is_total(self, Row row) noexcept nogil:
        """Whether a row's first filled cell is a label such as Total, in a table of several."""
        cdef uint32_t index
        cdef Span span
        for index in range(row.width if (self.syntax.width or row.width) > 1 else 0):
            span = stripped(field_of(self, row, index), self.syntax.is_utf8)
            if is_quoted(&self.syntax, span):
                span = stripped(Span(span.start + 1, span.end - 1), self.syntax.is_utf8)
            if span.start < span.end:
                return is_total_label(span)
        return False

    cdef Row resplit(self, Row row) noexcept nogil:
        """A row without the marks that turn out to be text: after debris, or in weak quotes."""
        cdef Span rest
        cdef int32_t last = self.marks[row.first + row.width - 1]
        if not self.syntax.separator_size and self.may_have_debris and row.width > 1:
            rest = field_of(self, row, 0)
            return row if rest.start < rest.end else Row(row.first + 1, row.width - 1)
        if not (self.has_quotes and self.syntax.has_weak_quotes and row.width > self.syntax.width):
            return row
        rest, row.width, self.has_doubled = record_of(self, row), 0, True
        while rest.start:
            self.marks[row.first + row.width] = next_cell(&self.syntax, &rest, True).end - self.text
            row.width += 1
        self.marks[row.first + row.width - 1] = last
        return row


def is_total(label):
    """Whether a last row that starts with this label is a total."""
    cdef Buffer padded = Buffer().assign(label)
    return is_total_label(Span(padded.data, padded.data + padded.size))


cdef bint is_total_label(Span text) noexcept nogil:
    """Whether a text is one of the labels in any case, up to its end, a colon or a bracket."""
    cdef const uint8_t* label = <const uint8_t*>TOTAL_LABELS
    cdef const uint8_t* rest
    while label[0]:
        rest = text.start
        while label[0] and rest < text.end and ascii_lower(rest[0]) == label[0]:
            label, rest = label + 1, rest + 1
            if label[0] >= 0xC0:  # people space out Chinese characters
                rest = stripped(Span(rest, text.end), True).start
        if not label[0]:
            rest = stripped(Span(rest, text.end), True).start
            if rest == text.end or rest[0] in b":(" or is_wide_colon_or_bracket(rest):
                return True
        label += strlen(<const char*>label) + 1
    return False


cdef inline bint is_wide_colon_or_bracket(const uint8_t* text) noexcept nogil:
    return memcmp(text, b"\xef\xbc", 2) == 0 and text[2] in (0x9A, 0x88)


cdef inline size_t next_marked(const uint64_t* masks, size_t start, size_t end) noexcept nogil:
    while start < end and not masks[start >> 6] >> (start & 63):
        start = (start | 63) + 1
    return start + trailing_zeros(masks[start >> 6] >> (start & 63)) if start < end else end


cdef vectorized check_plain(const uint8_t* text, size_t length, bint* is_plain) noexcept nogil:
    """Look for what starts a wide blank or ends a BOM."""
    cdef uint8_t a, b, found = 0
    cdef size_t i
    for i in range(length):
        a, b = text[i], text[i + 1]
        found |= ((a == 0xC2) & (b == 0xA0) | (a == 0xBB) & (b == 0xBF)
                  | ((a == 0xE2) | (a == 0xE3) & (text[i + 2] == 0x80)) & (b == 0x80))
    is_plain[0] = not found


cdef vectorized find_inner_quotes(Quoting window, bint* found) noexcept nogil:
    """Whether any quote is neither the first byte of a field nor the last."""
    cdef uint64_t inner = 0
    cdef size_t i
    for i in range(window.blocks):
        inner |= window.quotes[i] & ~(after(window.marks, i) | before(window.marks, i)
                                      | before(window.returns, i) | (i == 0))
    found[0] = inner != 0


cdef vectorized find_odd_starts(const uint64_t* marks, const uint64_t* ends, const uint64_t* blanks,
                                const uint64_t* returns, size_t blocks,
                                uint64_t* found) noexcept nogil:
    cdef size_t i
    cdef uint64_t odd = 0
    for i in range(blocks):
        odd |= after(ends, i) & (marks[i] | blanks[i] | returns[i])
    found[0] |= odd


cdef vectorized find_padding(const uint64_t* marks, const uint64_t* blanks, const uint64_t* returns,
                             size_t blocks, uint64_t* found) noexcept nogil:
    cdef size_t i
    cdef uint64_t padding = 0
    for i in range(blocks):
        padding |= blanks[i] & (after(marks, i) | before(marks, i) | before(returns, i))
    found[0] |= padding


cdef void drop_overlaps(uint64_t* marks, size_t blocks, size_t length) noexcept nogil:
    """Keep the matches that a scan from the left would find: one `::` in `:::`."""
    cdef size_t i, position, earliest = 0
    cdef uint64_t left
    for i in range(blocks):
        left = marks[i]
        while left:
            position = 64 * i + trailing_zeros(left)
            if position < earliest:
                marks[i] ^= left & -left
            else:
                earliest = position + length
            left &= left - 1
