"""Where batches meet Python code: rows out as objects, and (key, value) pairs back in."""

cimport cython
from cpython.list cimport PyList_GetItem, PyList_New, PyList_SetItem
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GetItem, PyTuple_Size
from libc.stdint cimport SIZE_MAX, uint8_t
from libc.string cimport memset

from fastmr.core._array cimport Array
from fastmr.core._batch cimport (
    BATCH, Batch, Column, Kind, Reader, Step, Vector, clear_missing, set_missing, set_text,
    value_at,
)
from fastmr.core._memory cimport Arena, Buffer, reserve
from fastmr.core._py_values cimport (
    BOOL, FLOAT, INT, NONE, WIDE_INT, object_from, put_items, put_object,
)

cdef enum:
    MOST_SPREAD = 32  # items of a key that become columns, unless the job names them
    ENOUGH_BYTES = 1 << 20  # for one batch


cdef list to_list(const Vector* vector, size_t count, object type, Arena arena):
    cdef bint is_bytes = type.leaf.is_bytes
    cdef Kind leaf = type.leaf.kind
    cdef size_t row, depth = type.depth
    arena.reset()
    cdef list items = PyList_New(count)
    for row in range(count):
        item = object_from(value_at(vector, row), leaf, depth, is_bytes, arena)
        Py_INCREF(item)  # for the list, which takes a reference over
        PyList_SetItem(items, row, item)
    return items


@cython.final
cdef class MapObjects(Step):
    """Applies a Python function to each value of a column."""

    cdef object type, function
    cdef Arena decoded
    cdef Array results  # the output points into it

    def __init__(self, Column values, type, result_type, function):
        Step.__init__(self, [values], [result_type])
        self.type, self.function, self.decoded = type, function, Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        with gil:
            self.results = Array(self.outputs[0].type).extend(
                map(self.function, to_list(self.args[0], batch.count, self.type, self.decoded)))
        self.results.fill(self.outs[0], 0, batch.count)
        return 0


@cython.final
cdef class ToPython(Step):
    """Calls `take` with a list of Python values for each column.

    It may return (row, problem) to reject a row, or (row, None) to stop reading after it.
    """

    cdef object types, take
    cdef Arena decoded

    def __init__(self, columns, types, take):
        Step.__init__(self, columns)
        self.types, self.take, self.decoded = types, take, Arena()

    cdef int run(self, Batch batch) except -1 nogil:
        return self.call(batch)

    cdef int call(self, Batch batch) except -1 with gil:
        lists = [to_list(self.args[i], batch.count, type, self.decoded)
                 for i, type in enumerate(self.types)]
        if (verdict := self.take(*lists)) is None:
            return 0
        row, problem = verdict
        if problem is not None:
            return batch.reject(row, problem, NULL, 0)
        batch.stop_after(row)
        return 0


@cython.final
cdef class Groups:
    """Gives each key with an iterator of its values, which ends when the next key is taken.

    A batch is an iterator of keys, the places where their values start, and a list of values.
    Those before the first place belong to the last key, so a group may be of any size.
    """

    cdef object batches, keys
    cdef list starts, values
    cdef Py_ssize_t started  # of the batch's groups
    cdef Py_ssize_t next, end  # of the current group's values in the batch
    cdef size_t number  # of that group

    def __init__(self, batches):
        self.batches, self.starts = batches, []

    def __iter__(self):
        return self

    def __next__(self):
        self.number += 1
        while self.started == len(self.starts):
            if not self.load():
                raise StopIteration
        self.next = self.starts[self.started]
        self.started += 1
        self.find_end()
        return next(self.keys), GroupValues(self)

    cdef int load(self) except -1:
        """Go on to the next batch, and return whether there was one."""
        self.values, self.next, self.end = None, 0, 0
        for self.keys, self.starts, self.values in self.batches:
            self.started = 0
            self.find_end()
            return True
        return False

    cdef int find_end(self) except -1:
        is_last = self.started == len(self.starts)
        self.end = len(self.values) if is_last else self.starts[self.started]
        return 0


@cython.final
cdef class GroupValues:
    """One key's values. It is of one type whether they fill one batch or many."""

    cdef Groups groups
    cdef size_t number

    def __cinit__(self, Groups groups not None):
        self.groups, self.number = groups, groups.number

    def __iter__(self):
        return self

    def __next__(self):
        cdef Groups groups = self.groups
        if groups.number != self.number:
            raise StopIteration
        if groups.next == groups.end:
            if groups.started < len(groups.starts) or not groups.load() or not groups.end:
                raise StopIteration
        groups.next += 1
        return <object>PyList_GetItem(groups.values, groups.next - 1)


@cython.final
cdef class Encoded:
    """One column of a batch of Python values, and the classes of all that it has held."""

    cdef Buffer bytes
    cdef size_t ends[BATCH]
    cdef uint8_t is_none[BATCH]
    cdef bint is_key
    cdef size_t most_spread  # items of a tuple whose classes are told apart
    cdef unsigned bare_classes  # a bit for each
    cdef Buffer item_classes  # the same, for each position in those tuples
    cdef set widths  # of those tuples
    cdef size_t last_width

    def __cinit__(self, bint is_key, size_t most_spread):
        self.bytes, self.is_key, self.most_spread = Buffer(), is_key, most_spread
        self.item_classes, self.widths = Buffer(), set()

    cdef inline int put(self, size_t row, object item) except -1:
        cdef int value_class
        if self.most_spread and isinstance(item, tuple) and 0 < len(item) <= self.most_spread:
            if len(item) != self.last_width:
                self.add_width(len(item))
            value_class = put_items(self.bytes, tuple(item), self.is_key,
                                    <unsigned*>self.item_classes.data)
        else:
            value_class = put_object(self.bytes, item, self.is_key)
            self.bare_classes |= 1U << value_class
        self.ends[row], self.is_none[row] = self.bytes.size, value_class == NONE
        return value_class

    cdef int add_width(self, size_t width) except -1:
        cdef size_t size = max(width * sizeof(unsigned), self.item_classes.size)
        cdef size_t extra = size - self.item_classes.size
        memset(reserve(self.item_classes, extra), 0, extra)
        self.item_classes.size, self.last_width = size, width
        self.widths.add(width)
        return 0

    cdef void move_to(self, Vector* out, size_t count) noexcept nogil:
        cdef size_t row, start = 0
        clear_missing(out)
        for row in range(count):
            set_text(out, row, self.bytes.data + start, self.ends[row] - start)
            start = self.ends[row]
            if self.is_none[row]:
                set_missing(out, row)
        self.bytes.size = 0

    cdef list seen(self):
        cdef const unsigned* items = <unsigned*>self.item_classes.data
        masks = [(width, at, items[at]) for width in self.widths for at in range(width)]
        return [
            (width, position, value_class)
            for width, position, mask in [(0, 0, self.bare_classes), *masks]
            for value_class in range(32) if mask >> value_class & 1
        ]


@cython.final
cdef class PairReader(Reader):
    """Takes pairs from Python. What is grouped or compared is encoded as keys are.

    If it `spreads`, tuples of any width are to become columns, and values too.
    """

    cdef Encoded keys, values
    cdef size_t count
    cdef bint needs_numbers

    def __init__(self, type, bint groups=False, bint compares=False, bint needs_numbers=False,
                 bint spreads=False):
        Reader.__init__(self, [type, type])
        self.keys = Encoded(groups, SIZE_MAX if spreads else MOST_SPREAD)
        self.values = Encoded(compares, SIZE_MAX if spreads else 0)
        self.needs_numbers = needs_numbers

    def fill(self, pairs):
        """Take from an iterator until it ends, or until a batch is full: then return true."""
        for pair in pairs:
            if type(pair) is not tuple or PyTuple_Size(pair) != 2:
                pair = as_pair(pair)
            self.keys.put(self.count, <object>PyTuple_GetItem(pair, 0))
            value = <object>PyTuple_GetItem(pair, 1)
            value_class = self.values.put(self.count, value)
            if self.needs_numbers and value_class not in (NONE, BOOL, INT, WIDE_INT, FLOAT):
                raise TypeError(f"only floats and 64-bit integers are summed, not {value!r:.60}")
            self.count += 1
            if self.count == BATCH or self.keys.bytes.size + self.values.bytes.size > ENOUGH_BYTES:
                return True
        return False

    def flush(self):
        """Push the pairs taken so far."""
        cdef size_t count = self.count
        self.count = 0
        with nogil:
            self.keys.move_to(self.outs[0], count)
            self.values.move_to(self.outs[1], count)
            self.push(count)

    def classes(self):
        """For keys and for values: each (tuple width or 0, position, ValueClass) that has come."""
        return self.keys.seen(), self.values.seen()


cdef tuple as_pair(object pair):
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        raise TypeError(f"it must yield (key, value) pairs, and gave {pair!r:.60}")
    key, value = pair
    return key, value
