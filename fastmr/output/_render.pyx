"""Rows as lines of TSV, CSV or JSON."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memcpy

from fastmr.core._batch cimport (
    BATCH, Batch, Column, Step, Vector, is_varlen, set_text, span_at, value_at,
)
from fastmr.core._bits cimport Span, copy_padded, has_any_of, unlikely, vectorized
from fastmr.core._blanks cimport after_debris, stripped
from fastmr.core._memory cimport Arena, Buffer, ObjectArray, allocate, reserve
from fastmr.core._simd cimport count_bytes, list_flagged
from fastmr.core._to_text cimport MAX_ESCAPE, MAX_SCALAR, write_json

from fastmr.errors import unwritable

cdef enum:
    SPARES = 2  # free buffers that a part keeps


cdef uint8_t NEEDS_QUOTES[256]  # a reader might take it for a separator, a quote or an ending
NEEDS_QUOTES[:] = [byte in b'",;|\t\r\n' for byte in range(256)]

cdef uint8_t MAY_BE_TRIMMED[256]  # the bytes that start a blank, or the debris before a line
MAY_BE_TRIMMED[:] = [byte in b" \0\xc2\xe2\xe3\xef" for byte in range(256)]


cdef class LineWriter(Step):
    """Appends each row to one of `parts` texts: the one that the column `part` names, if any.

    This class writes texts one after another, with nothing added.
    """

    cdef ObjectArray parts
    cdef list lent  # for each part, the buffers that were taken
    cdef size_t width
    cdef size_t fixed_bound, growth  # a line is at most the first, plus the second a byte of text

    def __init__(self, columns, Column part, parts):
        self.width, self.lent = len(columns), [[] for _ in range(parts)]
        self.parts = ObjectArray([Buffer() for _ in range(parts)])
        Step.__init__(self, columns if part is None else [*columns, part])
        self.fixed_bound, self.growth = self.width + 4, 1

    def take(self):
        """Hand over each part's text as an array. Its memory is used again once that is dropped."""
        cdef Buffer part, taken
        arrays = []
        for part, lent in zip(self.parts.objects, self.lent):
            free = [taken for taken in lent if not taken.views]
            for taken in free[SPARES:]:  # or each worker would hold its longest backlog for good
                lent.remove(taken)
            if not free:
                lent.append(Buffer(part.size * 3 // 2))
            taken = free[0] if free else lent[-1]
            taken.size = 0
            taken.swap(part)
            arrays.append(taken.array())
        return arrays

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        if self.arg_count == self.width:
            return self.append_lines(0, batch.count, <Buffer>self.parts.items[0])
        for row in range(batch.count):
            self.append_lines(row, row + 1,
                              <Buffer>self.parts.items[self.args[self.width].cells[row].integer])
        return 0

    cdef inline int append_lines(self, size_t first, size_t end, Buffer part) except -1 nogil:
        cdef size_t column, row, text = 0
        for column in range(self.width):
            for row in range(first, end if is_varlen(self.args[column].kind) else first):
                text += self.args[column].lengths[row]
        cdef uint8_t* start = reserve(part, self.fixed_bound * (end - first) + self.growth * text)
        cdef uint8_t* out = self.write_lines(first, end, start)
        part.size += out - start
        return self.check(Span(start, out), first, end)

    cdef int check(self, Span lines, size_t first, size_t end) except -1 nogil:
        """Refuse the lines of these rows if they would not read back."""
        return 0

    cdef uint8_t* write_lines(self, size_t first, size_t end, uint8_t* out) except NULL nogil:
        join_texts(self.args, self.width, first, end, &out)
        return out


cdef vectorized join_texts(Vector** texts, size_t width, size_t first, size_t end,
                           uint8_t** cursor) noexcept nogil:
    cdef uint8_t* out = cursor[0]
    cdef size_t row, i
    for row in range(first, end):
        for i in range(width):
            out = copy_padded(out, texts[i].cells[row].text, texts[i].lengths[row])
    cursor[0] = out


cdef inline uint8_t* join_cells(Vector** cells, size_t width, size_t row, uint8_t separator,
                                uint8_t* out) noexcept nogil:
    cdef size_t i
    for i in range(width):
        out = copy_padded(out, cells[i].cells[row].text, cells[i].lengths[row]) + 1
        out[-1] = separator
    out[-1] = c'\n'
    return out


@cython.final
cdef class Tsv(LineWriter):
    """Bare texts between tabs. One that would break the line is an error."""

    cdef uint8_t* write_lines(self, size_t first, size_t end, uint8_t* out) except NULL nogil:
        join_with_tabs(self.args, self.width, first, end, &out)
        return out

    cdef int check(self, Span lines, size_t first, size_t end) except -1 nogil:
        """All is well if the lines have only the tabs and breaks that were put there."""
        cdef size_t row, column, rows = end - first
        if count_bytes(lines, c'\n', c'\r') == rows and (
                self.width == 1 or count_bytes(lines, c'\t', c'\t') == rows * (self.width - 1)):
            return 0
        for row in range(first, end):
            for column in range(self.width):
                check_bare(span_at(self.args[column], row), column + 1 == self.width)
        return 0


cdef vectorized join_with_tabs(Vector** cells, size_t width, size_t first, size_t end,
                               uint8_t** cursor) noexcept nogil:
    cdef uint8_t* out = cursor[0]
    cdef size_t row
    for row in range(first, end):
        out = join_cells(cells, width, row, c'\t', out)
    cursor[0] = out


cdef int check_bare(Span text, bint is_last) except -1 nogil:
    cdef size_t length = text.end - text.start
    if memchr(text.start, c'\n', length) or memchr(text.start, c'\r', length):
        refuse_bare(text, "a line break")
    if not is_last and memchr(text.start, c'\t', length):
        refuse_bare(text, "a tab")
    return 0


cdef int refuse_bare(Span text, const char* what) except -1 with gil:
    raise unwritable(text.start[:min(text.end - text.start, 60)], what.decode())


@cython.final
cdef class Csv(LineWriter):
    """Cells between commas. Each has the quotes that it needs by itself, as from `QuoteCell`."""

    cdef Buffer header  # its line

    def __init__(self, columns, part, parts, header=b""):
        LineWriter.__init__(self, columns, part, parts)
        self.header = Buffer().assign(header if len(columns) > 1 else b"")

    cdef uint8_t* write_lines(self, size_t first, size_t end, uint8_t* out) except NULL nogil:
        join_with_commas(self.args, self.width, first, end,
                         Span(self.header.data, self.header.data + self.header.size), &out)
        return out


cdef vectorized join_with_commas(Vector** cells, size_t width, size_t first, size_t end,
                                 Span header, uint8_t** cursor) noexcept nogil:
    cdef uint8_t* out = cursor[0]
    cdef uint8_t* start
    cdef size_t row
    for row in range(first, end):
        start, out = out, join_cells(cells, width, row, c',', out)
        if unlikely(out == start + width):  # a row of bare commas would be skipped
            memcpy(out - 1, b'""\n', 3)
            out += 2
        elif unlikely((out - start == header.end - header.start) & (start[0] == header.start[0])):
            out = set_apart(start, header)
    cursor[0] = out


cdef uint8_t* set_apart(uint8_t* line, Span header) noexcept nogil:
    """Quote the first cell of a line that would pass for the header of a joined file."""
    cdef size_t size = header.end - header.start
    if line[0] == c'"' or memcmp(line, header.start, size):
        return line + size
    cdef const uint8_t* comma = <const uint8_t*>memchr(header.start, c',', size)
    return copy_padded(write_quoted(line, Span(header.start, comma)), comma, header.end - comma)


@cython.final
cdef class QuoteCell(Step):
    """Texts as RFC 4180 has them, in quotes if a reader would otherwise split or trim them."""

    cdef Arena quoted

    def __init__(self, Column texts, type):
        Step.__init__(self, [texts], [type])
        self.quoted = Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef uint8_t is_suspect[BATCH]
        cdef uint32_t rows[BATCH + 16]
        cdef uint8_t* out
        cdef size_t i
        self.quoted.reset()
        memcpy(self.outs[0].cells, texts.cells, batch.count * sizeof(texts.cells[0]))
        memcpy(self.outs[0].lengths, texts.lengths, batch.count * sizeof(texts.lengths[0]))
        flag_suspects(texts, batch.count, is_suspect)
        for i in range(list_flagged(is_suspect, batch.count, rows)):
            if needs_quotes(span_at(texts, rows[i])):
                out = allocate(self.quoted, 2 * <size_t>texts.lengths[rows[i]] + 2)
                set_text(self.outs[0], rows[i], out,
                         write_quoted(out, span_at(texts, rows[i])) - out)
        return 0


cdef vectorized flag_suspects(const Vector* texts, size_t count, uint8_t* flags) noexcept nogil:
    """All that need quotes, and few others."""
    cdef const uint8_t* text
    cdef size_t row, length
    for row in range(count):
        text, length = texts.cells[row].text, texts.lengths[row]
        flags[row] = (has_any_of(text, length, c'\r' + 1, b'",;|')
                      | has_odd_ends(text, length - (length > 0)))


cdef bint needs_quotes(Span text) noexcept nogil:
    cdef uint8_t found = False
    cdef size_t i
    for i in range(<size_t>(text.end - text.start)):
        found |= NEEDS_QUOTES[text.start[i]]
    return found or would_be_trimmed(text)


cdef inline bint has_odd_ends(const uint8_t* text, size_t last) noexcept nogil:
    """Whether its first or last character may be a blank. A wide one ends after C2 or 80."""
    cdef uint8_t before = text[last - (last > 0)]
    return (MAY_BE_TRIMMED[text[0]] | MAY_BE_TRIMMED[text[last]] | (before == 0xC2)
            | (before == 0x80))


cdef bint would_be_trimmed(Span text) noexcept nogil:
    cdef Span read = stripped(Span(after_debris(text.start, text.end), text.end), True)
    return read.start != text.start or read.end != text.end


cdef uint8_t* write_quoted(uint8_t* out, Span text) noexcept nogil:
    out[0] = c'"'
    while text.start < text.end:
        out[1] = out[2] = text.start[0]
        out += 1 + (text.start[0] == c'"')
        text.start += 1
    out[1] = c'"'
    return out + 2


@cython.final
cdef class JsonLines(LineWriter):
    """An object a row. `labels` are each column's `"name":`, and `is_json` marks ready text."""

    cdef ObjectArray labels
    cdef Buffer is_json

    def __init__(self, columns, part, parts, labels, is_json):
        LineWriter.__init__(self, columns, part, parts)
        self.labels = ObjectArray([Buffer().assign(label) for label in labels])
        self.is_json = Buffer().assign(bytes(is_json))
        self.fixed_bound += sum(map(len, labels)) + MAX_SCALAR * self.width
        self.growth = MAX_ESCAPE

    cdef uint8_t* write_lines(self, size_t first, size_t end, uint8_t* out) except NULL nogil:
        cdef size_t row
        for row in range(first, end):
            out = self.write_line(row, out)
        return out

    cdef inline uint8_t* write_line(self, size_t row, uint8_t* out) except NULL nogil:
        cdef const Vector* vector
        cdef size_t column
        for column in range(self.width):
            vector = self.args[column]
            out[0] = c',' if column else c'{'
            out = copy_padded(out + 1, (<Buffer>self.labels.items[column]).data,
                              (<Buffer>self.labels.items[column]).size)
            if self.is_json.data[column] and not vector.missing[row]:
                out = copy_padded(out, vector.cells[row].text, vector.lengths[row])
            else:
                out = write_json(out, vector.kind, value_at(vector, row))
        memcpy(out, b"}\n", 2)
        return out + 2
