"""Values of any type as text."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport uint8_t

from fastmr.core._batch cimport (
    LIST, Batch, Column, Kind, Step, Vector, clear_missing, inherit_missing, set_text, span_at,
    total_length, value_at,
)
from fastmr.core._bits cimport copy_padded
from fastmr.core._memory cimport Arena, Buffer, scratch
from fastmr.core._to_text cimport MAX_SCALAR, write_json, write_list, write_scalar, write_scalars

cdef enum:
    MAX_LIST_GROWTH = 24  # bytes of JSON that one byte of an encoded list becomes


@cython.final
cdef class ToText(Step):
    """A number, time or list as text, with a unit after it. A list is a JSON array.

    `as_json` is for a list or a number, which then has no unit, and JSON's spelling if not finite.
    """

    cdef Buffer unit, texts
    cdef Arena items
    cdef Kind leaf
    cdef size_t depth
    cdef bint as_json

    def __init__(self, Column values, value_type, type, bint as_json):
        Step.__init__(self, [values], [type])
        self.leaf, self.depth, self.as_json = value_type.leaf.kind, value_type.depth, as_json
        unit = b"" if as_json else value_type.unit.encode()
        self.unit, self.texts, self.items = Buffer().assign(unit), Buffer(), Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t bound = (MAX_SCALAR + self.unit.size) * batch.count
        if values.kind == LIST:
            bound += MAX_LIST_GROWTH * total_length(values, batch.count)
        cdef uint8_t* out = scratch(self.texts, bound)
        if values.kind == LIST or self.unit.size or (
                self.as_json and not are_finite(values, batch.count)):
            self.write_each(out, values, batch.count)
        else:
            write_scalars(out, values, batch.count, self.outs[0])
        clear_missing(self.outs[0])
        inherit_missing(self.outs[0], values, batch.count)
        return 0

    cdef int write_each(self, uint8_t* out, const Vector* values, size_t count) except -1 nogil:
        cdef uint8_t* end
        cdef size_t row
        for row in range(count):
            if values.kind == LIST:
                self.items.reset()
                end = write_list(out, span_at(values, row), self.leaf, self.depth, self.items)
            elif self.as_json:
                end = write_json(out, values.kind, value_at(values, row))
            else:
                end = write_scalar(out, values.kind, value_at(values, row))
                end = copy_padded(end, self.unit.data, self.unit.size)
            set_text(self.outs[0], row, out, end - out)
            out = end
        return 0


cdef inline bint are_finite(const Vector* numbers, size_t count) noexcept nogil:
    cdef size_t row, finite = 0
    for row in range(count):
        finite += isfinite(numbers.cells[row].number) != 0
    return finite == count
