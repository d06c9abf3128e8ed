"""A row that no table took goes to the shuffle as its inputs, which are smaller than its states.

Its value is a cell for each input. Only its size tells it from stored states.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from fastmr.aggregates._base cimport Aggregator
from fastmr.core._batch cimport BATCH, Cell, Vector, set_text
from fastmr.core._bits cimport load
from fastmr.core._memory cimport Buffer, ObjectArray, scratch


cdef RawRows raw_rows(aggregators, size_t state_size):
    """None unless all the aggregators can take raw rows, and those are smaller."""
    cdef RawRows rows = RawRows()
    cdef Aggregator aggregator
    rows.aggregators, rows.inputs, rows.packed = ObjectArray(aggregators), Buffer(), Buffer()
    for aggregator in aggregators:
        if not aggregator.takes_raw_rows:
            return None
        if aggregator.reads_cells:
            rows.inputs.append(aggregator.args, aggregator.arg_count * sizeof(Vector*))
            rows.size += aggregator.arg_count * sizeof(Cell)
    return rows if rows.size < state_size else None


@cython.final
cdef class RawRows:
    cdef int pack(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil:
        """Pack the listed rows, or else the first ones. Return false if an input may be missing."""
        cdef Cell* cells = <Cell*>scratch(self.packed, count * self.size)
        cdef size_t i, arg, row, width = self.size // sizeof(Cell)
        cdef const Vector* input
        for i in range(self.aggregators.count):
            for arg in range((<Aggregator>self.aggregators.items[i]).arg_count):
                if (<Aggregator>self.aggregators.items[i]).args[arg].has_missing:
                    return False
        for i in range(width):
            input = (<Vector**>self.inputs.data)[i]
            for row in range(count):
                cells[row * width + i] = input.cells[rows[row] if rows else row]
        for row in range(count):
            set_text(out, row, <uint8_t*>(cells + row * width), 8 * width)
        return True

    cdef int update(self, const Vector* values, uint8_t** groups, const uint32_t* rows,
                    size_t count) except -1 nogil:
        """Add the listed rows to their groups."""
        cdef uint8_t* listed[BATCH]
        cdef Vector* input
        cdef size_t i, row
        for i in range(self.size // sizeof(Cell)):
            input = (<Vector**>self.inputs.data)[i]
            for row in range(count):
                input.cells[row].integer = load(values.cells[rows[row]].text + 8 * i)
        for row in range(count):
            listed[row] = groups[rows[row]]
        for i in range(self.aggregators.count):
            (<Aggregator>self.aggregators.items[i]).update(listed, count)
        return 0
