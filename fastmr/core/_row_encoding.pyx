"""Steps between typed columns and the bytes of keys and values. The .pxd has the format."""

cimport cython
from libc.stdint cimport INT64_MIN, int64_t, uint8_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    BATCH, INTEGER, NUMBER, TEXT, TIME, Batch, Column, Kind, Step, Value, Vector, clear_missing,
    inherit_missing, is_varlen, set_missing, set_text, set_value, span_at, value_at,
)
from fastmr.core._bits cimport copy_padded, has_byte_below, load, vectorized
from fastmr.core._memory cimport PADDING, Arena, Buffer, scratch

cdef enum:
    STRIDE = 32  # bytes that `copy_padded` writes at least. It may spoil twice as many

cdef uint8_t NO_TEXT[1 + PADDING]  # a lone bare text that is missing: no UTF-8 has this byte
NO_TEXT[0] = 0xFF

TEXT_END = b"\x01"  # ends an encoded text, and is nowhere within it


def encode_integer(int64_t value):
    """The bytes that an ascending integer has in a key."""
    cdef uint8_t encoded[MAX_INTEGER]
    return encoded[:put_integer(encoded, value) - encoded]


cdef class CodecStep(Step):
    def __init__(self, inputs, output_types, descending, bint ends_bare):
        Step.__init__(self, inputs, output_types)
        self.descending, self.ends_bare = Buffer().assign(bytes(descending)), ends_bare


@cython.final
cdef class Encode(CodecStep):
    """Joins columns into one string of bytes a row. In a key, -0.0 is 0.0."""

    def __init__(self, columns, type, descending, bint ends_bare, bint is_key):
        CodecStep.__init__(self, columns, [type], descending, ends_bare)
        self.is_key, self.encoded = is_key, Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        """Each row gets room for the most that it could need, and is filled a column at a time."""
        cdef Vector* result = self.outs[0]
        cdef uint8_t* ends[BATCH]
        cdef size_t column, row, count = batch.count
        if self.ends_bare and not is_varlen(self.args[self.arg_count - 1].kind):
            point_at_cells(self.args[0], count, result)
            return 0
        if self.ends_bare and self.arg_count == 1:
            point_at_texts(self.args[0], count, result)
            return 0
        lay_out_rows(self, count, result)
        for row in range(count):
            ends[row] = <uint8_t*>result.cells[row].text
        for column in range(self.arg_count):
            put_column(self, column, count, ends)
        for row in range(count):
            result.lengths[row] = ends[row] - result.cells[row].text
        return 0

    cdef size_t bound(self, size_t row) noexcept nogil:
        """The most that `put` can write."""
        cdef size_t column, bound = MAX_FIXED * self.arg_count
        for column in range(self.arg_count):
            if is_varlen(self.args[column].kind):
                bound += 2 * <size_t>self.args[column].lengths[row]
        return bound

    cdef uint8_t* put(self, size_t row, uint8_t* out) noexcept nogil:
        cdef size_t column
        for column in range(self.arg_count):
            out = self.put_one(column, row, out)
        return out

    cdef inline uint8_t* put_one(self, size_t column, size_t row, uint8_t* out) noexcept nogil:
        cdef Kind kind = self.args[column].kind
        cdef Value value = value_at(self.args[column], row)
        cdef uint8_t* end
        if self.ends_bare and column == self.arg_count - 1:
            return copy_padded(out, value.cell.text, value.length)
        if kind == NUMBER and self.is_key:
            value.cell.number += 0.0
        if not self.descending.data[column]:
            return put_text_value(out, value) if is_varlen(kind) else put_value(out, kind, value)
        if not (value.missing or is_varlen(kind)):
            value.cell.integer ^= INT64_MIN if kind == NUMBER else -1  # inverts every byte
            return put_value(out, kind, value)
        end = put_value(out, kind, value)
        while out < end:
            out[0] = ~out[0]
            out += 1
        return end


cdef inline uint8_t* put_text_value(uint8_t* out, Value text) noexcept nogil:
    """One that is short and needs no escape takes one stride, with no loop to mispredict."""
    if text.missing or text.length > STRIDE or has_byte_below(text.cell.text, text.length, 3):
        return put_value(out, TEXT, text)
    out = copy_padded(out, text.cell.text, text.length)
    out[0] = 1
    return out + 1


cdef int lay_out_rows(Encode step, size_t count, Vector* rows) except -1 nogil:
    """Point each row at room for its values, and for what the last write spoils after them."""
    cdef size_t sizes[BATCH]
    cdef size_t column, row, total = 0, fixed = MAX_FIXED * step.arg_count, spoiled = 8
    memset(sizes, 0, count * sizeof(size_t))
    for column in range(step.arg_count):
        if is_varlen(step.args[column].kind):
            spoiled = STRIDE << step.ends_bare
            for row in range(count):
                sizes[row] += 2 * <size_t>step.args[column].lengths[row]
    for row in range(count):
        total += sizes[row]
    cdef uint8_t* out = scratch(step.encoded, total + count * (fixed + spoiled))
    for row in range(count):
        rows.cells[row].text = out
        out += sizes[row] + fixed + spoiled
    return 0


cdef vectorized put_column(Encode step, size_t column, size_t count,
                           uint8_t** ends) noexcept nogil:
    """Append a value to each row. The usual kinds have loops of their own."""
    cdef const Vector* values = step.args[column]
    cdef bint is_bare = step.ends_bare and column == step.arg_count - 1
    cdef bint is_usual = not (is_bare or step.descending.data[column])
    cdef size_t row
    if is_usual and is_varlen(values.kind):
        for row in range(count):
            ends[row] = put_text_value(ends[row], value_at(values, row))
    elif is_usual and is_integral(values.kind) and not values.has_missing:
        for row in range(count):
            ends[row] = put_integer(ends[row], values.cells[row].integer)
    else:
        for row in range(count):
            ends[row] = step.put_one(column, row, ends[row])


cdef inline bint is_integral(Kind kind) noexcept nogil:
    """Whether its cell is encoded as it is."""
    return not (is_varlen(kind) or kind == NUMBER or kind == TIME)


cdef vectorized point_at_cells(const Vector* integers, size_t count, Vector* out) noexcept nogil:
    cdef size_t row
    for row in range(count):
        out.cells[row].text = <uint8_t*>&integers.cells[row]
    for row in range(count):
        out.lengths[row] = 0 if integers.missing[row] else 8


cdef void point_at_texts(const Vector* texts, size_t count, Vector* out) noexcept nogil:
    cdef size_t row
    memcpy(out.cells, texts.cells, count * sizeof(out.cells[0]))
    memcpy(out.lengths, texts.lengths, count * sizeof(out.lengths[0]))
    for row in range(count if texts.has_missing else 0):
        if texts.missing[row]:
            set_text(out, row, NO_TEXT, 1)


@cython.final
cdef class Decode(CodecStep):
    """The inverse of `Encode`. Every value of a missing row is missing."""

    cdef Arena texts
    cdef bint bare_may_miss

    def __init__(self, Column encoded, types, descending, bint ends_bare):
        CodecStep.__init__(self, [encoded], types, descending, ends_bare)
        self.bare_may_miss = ends_bare and types[-1].nullable
        self.texts = Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* encoded = self.args[0]
        cdef const uint8_t* cursors[BATCH]
        cdef size_t column, row
        self.texts.reset()
        for row in range(batch.count):
            cursors[row] = encoded.cells[row].text
        for column in range(self.out_count):
            clear_missing(self.outs[column])
            if self.ends_bare and column == self.out_count - 1:
                take_bare(encoded, cursors, batch.count, self.bare_may_miss, self.outs[column])
            else:
                self.take_column(cursors, batch.count, self.descending.data[column],
                                 self.outs[column])
            inherit_missing(self.outs[column], encoded, batch.count)
        return 0

    cdef int take_column(self, const uint8_t** cursors, size_t count, bint descending,
                         Vector* out) except -1 nogil:
        """The usual kinds have loops of their own, in which those arguments are constants."""
        if descending or self.args[0].has_missing:
            return self.take_values(cursors, count, out.kind, descending, self.args[0].missing, out)
        if is_varlen(out.kind):
            return self.take_values(cursors, count, TEXT, False, NULL, out)
        if is_integral(out.kind):
            return self.take_values(cursors, count, INTEGER, False, NULL, out)
        return self.take_values(cursors, count, out.kind, False, NULL, out)

    cdef inline int take_values(self, const uint8_t** cursors, size_t count, Kind kind,
                                bint descending, const uint8_t* is_missing,
                                Vector* out) except -1 nogil:
        cdef const uint8_t* cursor
        cdef Value value
        cdef size_t row
        value.length = 0
        for row in range(count):
            if not (is_missing and is_missing[row]):
                cursor = cursors[row]
                take_value(&cursor, kind, descending, self.texts, &value)
                set_value(out, row, value)
                cursors[row] = cursor
        return 0


cdef void take_bare(const Vector* encoded, const uint8_t** cursors, size_t count, bint may_miss,
                    Vector* out) noexcept nogil:
    cdef size_t row
    if is_varlen(out.kind):
        for row in range(count):
            set_text(out, row, cursors[row], span_at(encoded, row).end - cursors[row])
            if may_miss and out.lengths[row] and cursors[row][0] == NO_TEXT[0]:
                set_missing(out, row)
        return
    for row in range(count):
        out.cells[row].integer = load(cursors[row])
        if not encoded.lengths[row]:
            set_missing(out, row)
