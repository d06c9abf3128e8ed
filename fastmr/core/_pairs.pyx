"""The (key, value) pairs of Python code, and of its translation, as batches of rows.

Keys and values are each one column of encoded Python objects or, where their types are known,
a typed column for each item.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport SIZE_MAX, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    BATCH, BOOLEAN, DATE, INTEGER, NUMBER, OBJECT, TEXT, TIME, Cell, Column, Reader, Vector,
    clear_missing, set_missing, set_text, set_value, value_at,
)
from fastmr.core._memory cimport Arena, Buffer, ObjectArray, allocate, reserve
from fastmr.core._py_values cimport (
    BOOL, END, FLOAT, INT, NONE, NONE_TAG, TUPLE, TUPLE_TAG, WIDE_INT, put_byte, put_items,
    put_native, put_object, value_from,
)

from datetime import date, datetime

from fastmr.errors import Misfit

cdef enum:
    MOST_SPREAD = 32  # items of a key that become columns, unless the job names them
    ENOUGH_BYTES = 1 << 20  # for one batch

cdef dict CLASSES = {
    TEXT: str, INTEGER: int, NUMBER: float, BOOLEAN: bool, DATE: date, TIME: datetime,
}


@cython.final
cdef class Shape:
    """A Python value that columns hold: None, one column, a tuple, or a choice of two shapes."""

    def __init__(self, Column column, parts, bint is_pickle=False):
        self.is_pickle = is_pickle
        self.column, self.parts = column, None if parts is None else ObjectArray(parts)


cdef class Half:
    """The keys or the values of a batch of pairs."""

    cdef int put(self, size_t row, object item) except -1:
        """Set a row, and return its ValueClass."""
        raise NotImplementedError

    cdef int take(self, size_t row, Shape shape, const uint32_t* rows,
                  size_t count) except -1 nogil:
        """Set the rows from `row` on to these `rows` of a shape's columns."""
        raise NotImplementedError

    cdef void end_batch(self, size_t count) noexcept nogil:
        pass

    cdef list seen(self):
        """Each (tuple width or 0, position, ValueClass) that has come."""
        raise NotImplementedError


@cython.final
cdef class Encoded(Half):
    cdef Buffer bytes
    cdef size_t ends[BATCH]
    cdef uint8_t is_none[BATCH]
    cdef bint is_key
    cdef bint takes_subclasses  # as tuples
    cdef size_t most_spread  # items of a tuple whose classes are told apart
    cdef unsigned bare_classes  # a bit for each
    cdef Buffer item_classes  # the same, for each position in tuples
    cdef set widths  # of those tuples
    cdef size_t last_width

    def __cinit__(self, bint is_key, bint takes_subclasses, size_t most_spread):
        self.bytes, self.is_key = Buffer(), is_key
        self.takes_subclasses, self.most_spread = takes_subclasses, most_spread
        self.item_classes, self.widths = Buffer(), set()

    cdef int put(self, size_t row, object item) except -1:
        cdef bint is_tuple = (type(item) is tuple
                              or self.takes_subclasses and isinstance(item, tuple))
        if is_tuple and self.is_spread(len(item)):
            return self.end_row(row, put_items(self.bytes, tuple(item), self.is_key,
                                               <unsigned*>self.item_classes.data), True)
        return self.end_row(row, put_object(self.bytes, item, self.is_key), False)

    cdef int take(self, size_t row, Shape shape, const uint32_t* rows,
                  size_t count) except -1 nogil:
        cdef size_t i
        for i in range(count):
            self.take_one(row + i, shape, rows[i])
        return 0

    cdef int take_one(self, size_t row, Shape shape, size_t source) except -1 nogil:
        cdef size_t i
        if is_choice(shape):
            return self.take_one(row, <Shape>chosen(shape, source), source)
        if shape.parts is None or not self.is_spread(shape.parts.count):
            return self.end_row(row, self.put_shape(shape, source), False)
        put_byte(self.bytes, TUPLE_TAG)
        for i in range(shape.parts.count):
            (<unsigned*>self.item_classes.data)[i] |= (
                1U << self.put_shape(<Shape>shape.parts.items[i], source))
        put_byte(self.bytes, END)
        return self.end_row(row, TUPLE, True)

    cdef int put_shape(self, Shape shape, size_t row) except -1 nogil:
        cdef int whole = TUPLE
        cdef size_t i
        if is_choice(shape):
            return self.put_shape(<Shape>chosen(shape, row), row)
        if shape.column is not None:
            return put_native(self.bytes, OBJECT if shape.is_pickle else shape.column.vector.kind,
                              value_at(&shape.column.vector, row), self.is_key)
        if shape.parts is None:
            put_byte(self.bytes, NONE_TAG)
            return NONE
        put_byte(self.bytes, TUPLE_TAG)
        for i in range(shape.parts.count):
            whole = max(whole, self.put_shape(<Shape>shape.parts.items[i], row))
        put_byte(self.bytes, END)
        return whole

    cdef inline int end_row(self, size_t row, int value_class, bint is_spread) noexcept nogil:
        self.bare_classes |= (not is_spread) << value_class
        self.size = self.ends[row] = self.bytes.size
        self.is_none[row] = value_class == NONE
        return value_class

    cdef inline int is_spread(self, size_t width) except -1 nogil:
        """Whether the classes of a tuple's items are told apart. If so, they get room."""
        if not 0 < width <= self.most_spread:
            return False
        if width != self.last_width:
            self.add_width(width)
        return True

    cdef int add_width(self, size_t width) except -1 with gil:
        cdef size_t size = max(width * sizeof(unsigned), self.item_classes.size)
        cdef size_t extra = size - self.item_classes.size
        memset(reserve(self.item_classes, extra), 0, extra)
        self.item_classes.size, self.last_width = size, width
        self.widths.add(width)
        return 0

    cdef void end_batch(self, size_t count) noexcept nogil:
        cdef size_t row, start = 0
        clear_missing(self.outs[0])
        for row in range(count):
            set_text(self.outs[0], row, self.bytes.data + start, self.ends[row] - start)
            start = self.ends[row]
            if self.is_none[row]:
                set_missing(self.outs[0], row)
        self.size = self.bytes.size = 0

    cdef list seen(self):
        cdef const unsigned* items = <unsigned*>self.item_classes.data
        masks = [(width, at, items[at]) for width in self.widths for at in range(width)]
        return [
            (width, position, value_class)
            for width, position, mask in [(0, 0, self.bare_classes), *masks]
            for value_class in range(32) if mask >> value_class & 1
        ]


cdef inline bint is_choice(Shape shape) noexcept nogil:
    return shape.column is not None and shape.parts is not None


cdef inline void* chosen(Shape shape, size_t row) noexcept nogil:
    return shape.parts.items[not shape.column.vector.cells[row].integer]


@cython.final
cdef class Typed(Half):
    """One column, or several for a tuple. No value is missing, so neither None nor NaN fits."""

    cdef tuple classes  # of the columns
    cdef size_t width
    cdef bint is_key
    cdef Arena texts  # from Python
    cdef bint has_any

    def __cinit__(self, types, bint is_key):
        self.classes = tuple([CLASSES[type.kind] for type in types])
        self.width, self.is_key, self.texts = len(types), is_key, Arena()

    cdef int put(self, size_t row, object item) except -1:
        cdef size_t i
        if self.width == 1:
            return self.put_item(0, row, item)
        if type(item) is not tuple or len(item) != self.width:
            raise Misfit
        for i in range(self.width):
            self.put_item(i, row, (<tuple>item)[i])
        return TUPLE

    cdef inline int put_item(self, size_t column, size_t row, object item) except -1:
        cdef Vector* out = self.outs[column]
        cdef Py_ssize_t length = 0
        cdef const char* text
        if type(item) is not self.classes[column]:
            raise Misfit
        try:
            if out.kind == TEXT:
                text = PyUnicode_AsUTF8AndSize(item, &length)
                set_text(out, row, <uint8_t*>memcpy(allocate(self.texts, length), text, length),
                         length)
            elif out.kind == INTEGER:
                out.cells[row].integer = item
            elif item == item and (out.kind != TIME or item.tzinfo is None):
                set_value(out, row, value_from(item, out.kind))
            else:
                raise Misfit
        except (OverflowError, UnicodeError):
            raise Misfit from None
        self.size += length
        return INT

    cdef int take(self, size_t row, Shape shape, const uint32_t* rows,
                  size_t count) except -1 nogil:
        cdef size_t i
        if shape.parts is None:
            gather(&shape.column.vector, rows, count, self.outs[0], row)
        for i in range(0 if shape.parts is None else self.width):
            gather(&(<Shape>shape.parts.items[i]).column.vector, rows, count, self.outs[i], row)
        return 0

    cdef void end_batch(self, size_t count) noexcept nogil:
        cdef size_t i, row
        for i in range(self.width):
            for row in range(count if self.is_key and self.outs[i].kind == NUMBER else 0):
                self.outs[i].cells[row].number += 0.0  # as a key, -0.0 is 0.0
        self.size, self.has_any = 0, self.has_any or count > 0
        self.texts.reset()

    cdef list seen(self):
        """The types say which classes, so this only says whether there were any."""
        return [(0, 0, TUPLE)] if self.has_any else []


cdef inline void gather(const Vector* source, const uint32_t* rows, size_t count, Vector* out,
                        size_t first) noexcept nogil:
    """`rows` rise, so they are all in a row if the last is near enough to the first."""
    cdef bint has_lengths = source.kind == TEXT or source.kind == TIME
    cdef size_t i
    if count > 8 and rows[count - 1] - rows[0] == count - 1:
        memcpy(out.cells + first, source.cells + rows[0], count * sizeof(Cell))
        memcpy(out.lengths + first, source.lengths + rows[0], count * 4 * has_lengths)
        return
    for i in range(count):
        out.cells[first + i] = source.cells[rows[i]]
    for i in range(count if has_lengths else 0):
        out.lengths[first + i] = source.lengths[rows[i]]


@cython.final
cdef class PairReader(Reader):
    """Takes pairs from Python. What is grouped or compared is encoded as keys are.

    If it `spreads`, tuples of any width are to become columns, and values too.
    """

    def __init__(self, key_types, value_types, bint groups=False, bint compares=False,
                 bint needs_numbers=False, bint spreads=False):
        Reader.__init__(self, [*key_types, *value_types])
        self.keys = half_for(key_types, groups, True, spreads)
        self.values = half_for(value_types, compares, spreads, spreads)
        self.keys.outs, self.values.outs = self.outs, self.outs + <size_t>len(key_types)
        self.needs_numbers = needs_numbers

    def fill(self, pairs):
        """Take from an iterator until it ends, or until a batch is full: then return true."""
        for pair in pairs:
            if self.add(pair):
                return True
        return False

    cdef int add(self, object pair) except -1:
        """Return whether the batch is full."""
        if type(pair) is not tuple and not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError(f"it must yield (key, value) pairs, and gave {pair!r:.60}")
        key, value = pair
        self.keys.put(self.count, key)
        value_class = self.values.put(self.count, value)
        if self.needs_numbers and value_class not in (NONE, BOOL, INT, WIDE_INT, FLOAT):
            raise TypeError(f"only floats and 64-bit integers are summed, not {value!r:.60}")
        self.count += 1
        return self.count == BATCH or self.keys.size + self.values.size > ENOUGH_BYTES

    cdef int take(self, Shape key, Shape value, const uint32_t* rows, size_t count) except -1 nogil:
        """Add the pairs that some rows of columns hold. Those must last until the next push."""
        cdef size_t some
        while count:
            some = min(count, BATCH - self.count)
            self.keys.take(self.count, key, rows, some)
            self.values.take(self.count, value, rows, some)
            self.count, rows, count = self.count + some, rows + some, count - some
            if self.count == BATCH or self.keys.size + self.values.size > ENOUGH_BYTES:
                self.push_without_gil() if self.has_gil else self.push_pending()
        return 0

    cdef int push_without_gil(self) except -1 with gil:
        self.flush()
        return 0

    def flush(self):
        """Push the pairs taken so far."""
        with nogil:
            self.push_pending()

    cdef int push_pending(self) except -1 nogil:
        cdef size_t count = self.count
        self.count = 0
        self.keys.end_batch(count)
        self.values.end_batch(count)
        return self.push(count)

    def classes(self):
        """For keys and for values: each (tuple width or 0, position, ValueClass) that has come."""
        return set(self.keys.seen()), set(self.values.seen())


cdef Half half_for(types, bint is_key, bint takes_subclasses, bint spreads):
    if types[0].kind == OBJECT:
        return Encoded(is_key, takes_subclasses, SIZE_MAX if spreads else MOST_SPREAD)
    return Typed(types, is_key)
