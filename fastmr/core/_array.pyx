"""Builds whole columns, in the layout of `ArrayData`."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from fastmr.core._batch cimport (
    BATCH, DATE, LIST, NUMBER, TIME, Batch, Cell, Step, Value, Vector, clear_missing, is_varlen,
    set_value, total_length, value_at,
)
from fastmr.core._bits cimport copy_padded
from fastmr.core._calendar cimport UTC_OFFSET, epoch_microseconds, from_instant, offset_seconds
from fastmr.core._memory cimport Arena, Buffer, ObjectArray, reserve
from fastmr.core._py_values cimport value_from
from fastmr.core._row_encoding cimport take_value

import numpy

from fastmr.core.array_data import ArrayData

UTC_CODE = UTC_OFFSET  # in `utc_offsets`


@cython.final
cdef class Array:
    """A column that grows."""

    def __cinit__(self, type):
        self.type, self.kind = type, type.kind
        self.cells, self.flags, self.bytes, self.utc_offsets = [Buffer() for _ in range(BUFFERS)]
        if self.kind == LIST:
            self.items, self.decoded = Array(type.item), Arena()
        self.cells.assign(bytes(8))  # the first offset
        self.clear()

    def __len__(self):
        return self.count

    def extend(self, objects):
        """Append Python values of the array's type, or None, and return this array."""
        for item in objects:
            if isinstance(item, str):
                item = item.encode()
            self.append(value_from(item, self.kind))
        return self

    def data(self):
        """Its buffers, after which it cannot grow."""
        return ArrayData(
            self.type,
            self.count,
            self.cells.array(numpy.float64 if self.kind == NUMBER else numpy.int64),
            self.flags.array(numpy.bool_) if self.flags.size else None,
            self.bytes.array(),
            self.utc_offsets.array(numpy.uint32) if self.kind == TIME else None,
            self.items.data() if self.kind == LIST else None,
        )

    cdef void clear(self) noexcept nogil:
        self.count = self.flags.size = self.bytes.size = self.utc_offsets.size = 0
        self.cells.size = 8 * is_varlen(self.kind)

    cdef int append(self, Value value) except -1 nogil:
        cdef uint8_t missing = value.missing
        cdef int64_t word = 0 if missing else value.cell.integer
        cdef const uint8_t* next = value.cell.text
        cdef Value item
        cdef uint32_t offset = 0 if missing or self.kind != TIME else value.length
        if self.kind == LIST:
            self.decoded.reset()
            while not missing and next < value.cell.text + value.length:
                take_value(&next, self.items.kind, False, self.decoded, &item)
                self.items.append(item)
            word = self.items.count
        elif is_varlen(self.kind):
            self.bytes.append(value.cell.text, 0 if missing else value.length)
            word = self.bytes.size
        elif self.kind == DATE or self.kind == TIME:
            word = word and epoch_microseconds(word) - offset_seconds(offset) * 1000000
            self.utc_offsets.append(&offset, 4 * (self.kind == TIME))
        (<int64_t*>reserve(self.cells, 8))[0] = word
        self.cells.size += 8
        return self.append_flags(&missing if missing else NULL, 1)

    cdef int append_all(self, const Vector* vector, size_t count) except -1 nogil:
        cdef size_t row
        if self.kind == LIST or self.kind == DATE or self.kind == TIME:
            for row in range(count):
                self.append(value_at(vector, row))
            return 0
        if is_varlen(self.kind):
            self.append_texts(vector, count)
        else:
            self.cells.append(vector.cells, 8 * count)
        return self.append_flags(&vector.missing[0] if vector.has_missing else NULL, count)

    cdef int append_texts(self, const Vector* vector, size_t count) except -1 nogil:
        cdef uint8_t* out = reserve(self.bytes, total_length(vector, count))
        cdef int64_t* ends = <int64_t*>reserve(self.cells, 8 * count)
        cdef const uint8_t* start = self.bytes.data
        cdef size_t row
        for row in range(count):
            out = copy_padded(out, vector.cells[row].text, vector.lengths[row])
            ends[row] = out - start
        self.bytes.size = out - start
        self.cells.size += 8 * count
        return 0

    cdef int append_flags(self, const void* flags, size_t count) except -1 nogil:
        """Count more rows. None of them is missing if `flags` is NULL."""
        cdef size_t zeros = self.count + (0 if flags else count) - self.flags.size
        if flags or self.flags.size:
            memset(reserve(self.flags, zeros), 0, zeros)
            self.flags.size += zeros
            self.flags.append(flags, count if flags else 0)
        self.count += count
        return 0

    cdef Value get(self, size_t row) noexcept nogil:
        cdef const Cell* cells = <Cell*>self.cells.data + is_varlen(self.kind)
        cdef Value value = Value(cells[row], 0, self.flags.size and self.flags.data[row])
        assert row < self.count and (self.kind != LIST or value.missing)
        if is_varlen(self.kind):
            value.cell.text = self.bytes.data + (cells + row - 1).integer
            value.length = cells[row].integer - (cells + row - 1).integer
        elif (self.kind == DATE or self.kind == TIME) and not value.missing:
            value.length = (<uint32_t*>self.utc_offsets.data)[row] if self.kind == TIME else 0
            value.cell.integer = from_instant(cells[row].integer, value.length)
        return value

    cdef void fill(self, Vector* out, size_t start, size_t count) noexcept nogil:
        cdef size_t row
        clear_missing(out)
        for row in range(count):
            set_value(out, row, self.get(start + row))


cdef class Collect(Step):
    """Appends columns to arrays."""

    def __init__(self, columns, types):
        Step.__init__(self, columns)
        self.types, self.arrays = types, ObjectArray([Array(type) for type in types])

    def take(self):
        """Hand over the arrays' data, and start new ones."""
        taken = [array.data() for array in self.arrays.objects]
        self.arrays, self.count = ObjectArray([Array(type) for type in self.types]), 0
        return taken

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t column
        for column in range(self.arg_count):
            (<Array>self.arrays.items[column]).append_all(self.args[column], batch.count)
        self.count += batch.count
        return 0


@cython.final
cdef class ConstantStep(Step):
    cdef Array array

    def __init__(self, type, value):
        Step.__init__(self, (), [type])
        self.set(value)

    def set(self, value):
        cdef size_t row
        self.array = Array(self.outputs[0].type).extend([value])
        clear_missing(self.outs[0])
        for row in range(BATCH):
            set_value(self.outs[0], row, self.array.get(0))
