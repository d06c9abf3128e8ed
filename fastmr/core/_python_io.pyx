"""Where batches meet Python code: rows as objects."""

cimport cython
from cpython.list cimport PyList_GetItem, PyList_New, PyList_SetItem
from cpython.ref cimport Py_INCREF

from fastmr.core._array cimport Array
from fastmr.core._batch cimport Batch, Column, Kind, Step, Vector, value_at
from fastmr.core._memory cimport Arena
from fastmr.core._py_values cimport object_from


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
