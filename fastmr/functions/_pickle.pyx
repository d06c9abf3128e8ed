"""Values as the opcodes that make `pickle` build them. Joined, those build lists and dicts."""

cimport cython
from libc.stdint cimport uint8_t

from fastmr.core._batch cimport (
    INTEGER, NUMBER, TEXT, Batch, Column, Kind, Step, Value, Vector, clear_missing,
    inherit_missing, set_text, total_length, value_at,
)
from fastmr.core._bits cimport copy_padded, store, swap_bytes
from fastmr.core._memory cimport Buffer, scratch

cdef enum:
    BINFLOAT = 0x47
    BINUNICODE = 0x58
    NEWTRUE = 0x88
    NEWFALSE = 0x89
    LONG1 = 0x8A
    MOST_FIXED = 10  # bytes for a value, besides its text


@cython.final
cdef class Pickle(Step):
    """Of texts, integers, numbers or booleans."""

    cdef Buffer pickles

    def __init__(self, Column values, type):
        Step.__init__(self, [values], [type])
        self.pickles = Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row, size = total_length(values, batch.count) if values.kind == TEXT else 0
        cdef uint8_t* start = scratch(self.pickles, size + MOST_FIXED * batch.count)
        cdef uint8_t* end
        for row in range(batch.count):
            end = put_pickle(start, values.kind, value_at(values, row))
            set_text(self.outs[0], row, start, end - start)
            start = end
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], values, batch.count)
        return 0


cdef inline uint8_t* put_pickle(uint8_t* out, Kind kind, Value value) noexcept nogil:
    if kind == TEXT:
        out[0] = BINUNICODE
        store(out + 1, value.length)
        return copy_padded(out + 5, value.cell.text, value.length)
    if kind == INTEGER:
        out[0], out[1] = LONG1, 8
        store(out + 2, value.cell.integer)
        return out + 10
    if kind == NUMBER:
        out[0] = BINFLOAT
        store(out + 1, swap_bytes(value.cell.integer))
        return out + 9
    out[0] = NEWTRUE if value.cell.integer else NEWFALSE
    return out + 1
