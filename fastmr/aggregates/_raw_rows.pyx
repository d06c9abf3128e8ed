"""A row that no table took goes to the shuffle as its inputs, which cost less than its states.

Its value is a word for each input: a cell, or a text's length. If an input is text or has missing
values, a flag for each input follows, then the texts, and a byte if that makes the size odd. So
only its size tells it from stored states.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from fastmr.aggregates._base cimport Aggregator
from fastmr.core._batch cimport (
    BATCH, TIME, Cell, Vector, clear_missing, is_varlen, set_missing, set_text,
)
from fastmr.core._bits cimport copy_padded, load, store
from fastmr.core._memory cimport Buffer, ObjectArray, scratch

cdef enum:
    WORD = 8  # bytes
    MOST_PACKED = 1 << 20  # bytes of a batch; states are sent a row at a time


cdef RawRows raw_rows(aggregators, size_t state_size):
    """None unless all the aggregators can take raw rows, and those spare bytes or blobs."""
    cdef RawRows rows = RawRows()
    cdef Aggregator aggregator
    cdef Buffer others = Buffer()
    cdef size_t i
    rows.aggregators, rows.inputs, rows.packed = ObjectArray(aggregators), Buffer(), Buffer()
    for aggregator in aggregators:
        if not aggregator.takes_raw_rows:
            return None
        for i in range(aggregator.arg_count):
            (rows.inputs if aggregator.reads_cells else others).append(&aggregator.args[i],
                                                                       sizeof(Vector*))
            rows.has_texts |= aggregator.reads_cells and is_varlen(aggregator.args[i].kind)
    rows.width = rows.inputs.size // sizeof(Vector*)
    rows.inputs.append(others.data, others.size)
    rows.input_count = rows.inputs.size // sizeof(Vector*)
    return rows if rows.has_texts or WORD * rows.width < state_size else None


@cython.final
cdef class RawRows:
    cdef int pack(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil:
        """Pack the listed rows. Return false if they are very long, or a time has an offset."""
        cdef Vector** inputs = <Vector**>self.inputs.data
        cdef bint has_missing = False
        cdef uint32_t offsets = 0
        cdef size_t i, row
        for i in range(self.input_count):
            has_missing |= inputs[i].has_missing
            for row in range(count if i < self.width and inputs[i].kind == TIME else 0):
                offsets |= inputs[i].lengths[rows[row]]
        if offsets:
            return False
        if self.has_texts or has_missing:
            return self.pack_whole(rows, count, out)
        return self.pack_words(rows, count, out)

    cdef int pack_words(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil:
        cdef size_t i, row, width = self.width
        cdef Cell* cells = <Cell*>scratch(self.packed, count * WORD * width)
        cdef const Vector* input
        for i in range(width):
            input = (<Vector**>self.inputs.data)[i]
            for row in range(count):
                cells[row * width + i] = input.cells[rows[row]]
        for row in range(count):
            set_text(out, row, <uint8_t*>(cells + row * width), WORD * width)
        return True

    cdef int pack_whole(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil:
        cdef Vector** inputs = <Vector**>self.inputs.data
        cdef size_t i, row, total = count * (WORD * self.width + self.input_count + 1)
        for i in range(self.width):
            for row in range(count if is_varlen(inputs[i].kind) else 0):
                total += inputs[i].lengths[rows[row]]
        if total > MOST_PACKED:
            return False
        cdef uint8_t* start = scratch(self.packed, total)
        for row in range(count):
            set_text(out, row, start, self.pack_row(rows[row], start) - start | 1)
            start += out.lengths[row]
        return True

    cdef inline uint8_t* pack_row(self, size_t row, uint8_t* start) noexcept nogil:
        cdef Vector** inputs = <Vector**>self.inputs.data
        cdef uint8_t* flags = start + WORD * self.width
        cdef uint8_t* end = flags + self.input_count
        cdef size_t i
        for i in range(self.input_count):
            flags[i] = inputs[i].missing[row]
        for i in range(self.width):
            if is_varlen(inputs[i].kind):
                store(start + WORD * i, inputs[i].lengths[row])
                end = copy_padded(end, inputs[i].cells[row].text, inputs[i].lengths[row])
            else:
                store(start + WORD * i, inputs[i].cells[row].integer)
        return end

    cdef int update(self, const Vector* values, uint8_t** groups, const uint32_t* rows,
                    size_t count) except -1 nogil:
        """Add the listed rows to their groups."""
        cdef Vector** inputs = <Vector**>self.inputs.data
        cdef uint8_t* listed[BATCH]
        cdef size_t i, row
        for i in range(self.input_count):
            clear_missing(inputs[i])
            for row in range(count if i < self.width else 0):
                inputs[i].cells[row].integer = load(values.cells[rows[row]].text + WORD * i)
        for row in range(count):
            listed[row] = groups[rows[row]]
            if values.lengths[rows[row]] & 1:
                self.unpack_rest(values.cells[rows[row]].text, row)
        for i in range(self.aggregators.count):
            (<Aggregator>self.aggregators.items[i]).update(listed, count)
        return 0

    cdef inline void unpack_rest(self, const uint8_t* value, size_t row) noexcept nogil:
        """Its texts and its flags, once its words are in the inputs' cells."""
        cdef Vector** inputs = <Vector**>self.inputs.data
        cdef const uint8_t* flags = value + WORD * self.width
        cdef const uint8_t* text = flags + self.input_count
        cdef size_t i
        for i in range(self.input_count):
            if i < self.width and is_varlen(inputs[i].kind):
                set_text(inputs[i], row, text, inputs[i].cells[row].integer)
                text += inputs[i].lengths[row]
            if flags[i]:
                set_missing(inputs[i], row)
