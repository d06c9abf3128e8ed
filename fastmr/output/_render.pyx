"""Rows as lines of TSV, CSV or JSON."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp, memcpy

from fastmr.core._batch cimport Batch, Column, Step, Vector, is_varlen, span_at, value_at
from fastmr.core._bits cimport Span, copy_padded, unlikely
from fastmr.core._blanks cimport after_debris, stripped
from fastmr.core._memory cimport Buffer, ObjectArray, reserve
from fastmr.core._simd cimport count_bytes
from fastmr.core._to_text cimport MAX_ESCAPE, MAX_SCALAR, write_json, write_scalar

from fastmr.errors import unwritable


cdef extern from "hash.h" nogil:
    bint has_any_of "fm_has_any_of" (const uint8_t*, size_t, const char*)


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
        self.fixed_bound, self.growth = (MAX_SCALAR + 1) * self.width + 4, 1

    def take(self):
        """Hand over each part's text as an array. Its memory is used again once that is dropped."""
        cdef Buffer part, taken
        arrays = []
        for part, lent in zip(self.parts.objects, self.lent):
            free = [taken for taken in lent if not taken.views]
            if not free:
                lent.append(Buffer(part.size * 3 // 2))
            taken = (free or lent)[-1]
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
        cdef uint8_t* out = start
        for row in range(first, end):
            out = self.write_line(row, out)
        part.size += out - start
        return self.check(Span(start, out), first, end)

    cdef int check(self, Span lines, size_t first, size_t end) except -1 nogil:
        """Refuse the lines of these rows if they would not read back."""
        return 0

    cdef uint8_t* write_line(self, size_t row, uint8_t* out) except NULL nogil:
        cdef size_t i
        for i in range(self.width):
            out = copy_padded(out, self.args[i].cells[row].text, self.args[i].lengths[row])
        return out


@cython.final
cdef class Tsv(LineWriter):
    """Bare values between tabs. One that would break the line is an error."""

    cdef uint8_t* write_line(self, size_t row, uint8_t* out) except NULL nogil:
        cdef const Vector* vector
        cdef size_t column
        for column in range(self.width):
            vector = self.args[column]
            if is_varlen(vector.kind):
                out = copy_padded(out, vector.cells[row].text, vector.lengths[row])
            elif not vector.missing[row]:
                out = write_scalar(out, vector.kind, value_at(vector, row))
            out[0] = c'\t'
            out += 1
        out[-1] = c'\n'
        return out

    cdef int check(self, Span lines, size_t first, size_t end) except -1 nogil:
        """All is well if the lines have only the tabs and breaks that were put there."""
        cdef size_t row, column, rows = end - first
        if count_bytes(lines, c'\n', c'\r') == rows and (
                self.width == 1 or count_bytes(lines, c'\t', c'\t') == rows * (self.width - 1)):
            return 0
        for row in range(first, end):
            for column in range(self.width):
                if is_varlen(self.args[column].kind):
                    check_bare(span_at(self.args[column], row), column + 1 == self.width)
        return 0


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
    """RFC 4180, quoting whatever a reader would otherwise split, trim or skip."""

    cdef Buffer header  # its line

    def __init__(self, columns, part, parts, header=b""):
        LineWriter.__init__(self, columns, part, parts)
        self.growth, self.header = 2, Buffer().assign(header if len(columns) > 1 else b"")

    cdef uint8_t* write_line(self, size_t row, uint8_t* out) except NULL nogil:
        cdef uint8_t* start = out
        cdef const Vector* vector
        cdef size_t column
        for column in range(self.width):
            vector = self.args[column]
            if column + 1 == self.width and out == start + column and is_empty(vector, row):
                out = write_quoted(out, Span(start, start))  # a row of bare commas is skipped
            elif is_varlen(vector.kind):
                out = write_csv_text(out, span_at(vector, row))
            elif not vector.missing[row]:
                out = write_scalar(out, vector.kind, value_at(vector, row))
            out[0] = c','
            out += 1
        out[-1] = c'\n'
        if <size_t>(out - start) == self.header.size and start[0] == self.header.data[0]:
            return self.set_apart(start, out)
        return out

    cdef uint8_t* set_apart(self, uint8_t* start, uint8_t* end) noexcept nogil:
        """Quote the first cell of a row that would pass for the header of a joined file."""
        cdef const uint8_t* header = self.header.data
        if start[0] == c'"' or memcmp(start, header, end - start):
            return end
        cdef const uint8_t* comma = <const uint8_t*>memchr(header, c',', end - start)
        return copy_padded(write_quoted(start, Span(header, comma)), comma,
                           header + self.header.size - comma)


cdef inline bint is_empty(const Vector* vector, size_t row) noexcept nogil:
    return vector.lengths[row] == 0 if is_varlen(vector.kind) else vector.missing[row]


cdef inline uint8_t* write_csv_text(uint8_t* out, Span text) noexcept nogil:
    """It needs quotes if a reader might take a byte for a separator, a quote or an ending."""
    cdef size_t length = text.end - text.start
    if has_any_of(text.start, length, b'",;|\t\r\n'):
        return write_quoted(out, text)
    if length and unlikely(has_odd_ends(text.start, length - 1)) and would_be_trimmed(text):
        return write_quoted(out, text)
    return copy_padded(out, text.start, length)


cdef inline bint has_odd_ends(const uint8_t* text, size_t last) noexcept nogil:
    """Whether its first or last character may be a blank. A wide one ends after C2 or 80."""
    if text[last] >= 0x80 and last:
        return MAY_BE_TRIMMED[text[0]] | MAY_BE_TRIMMED[text[last - 1]] | (text[last - 1] == 0x80)
    return MAY_BE_TRIMMED[text[0]] | MAY_BE_TRIMMED[text[last]]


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
        self.fixed_bound += sum(map(len, labels))
        self.growth = MAX_ESCAPE

    cdef uint8_t* write_line(self, size_t row, uint8_t* out) except NULL nogil:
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
