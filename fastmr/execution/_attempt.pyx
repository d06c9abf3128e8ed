"""Steps that compute a value once for each parent, as if each of its rows had asked for it.

A parent is bad only if one of its rows needs the value. So its failure waits until then.
"""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    BATCH, BOOLEAN, Batch, Cell, Column, Step, Vector, clear_missing, inherit_missing, is_active,
    set_missing,
)
from fastmr.core._memory cimport ObjectArray


@cython.final
cdef class Attempt(Step):
    """Runs `steps`, usually before an expansion, and gives a copy of `results`.

    A row that they reject stays. Its results are missing, but for a condition, which is true so
    that no filter drops it.
    """

    cdef ObjectArray steps
    cdef Batch batch  # of the parents
    cdef uint8_t is_failed[BATCH]  # by origin; all zero unless has_failed
    cdef bint has_failed
    cdef dict failures  # the problem and the value at fault, by origin
    cdef Cell mask[BATCH]  # the active rows, once one has failed

    def __init__(self, steps, results):
        read = [column for step in steps for column in (<Step?>step).inputs]
        Step.__init__(self, [*results, *read], [column.type for column in results])
        self.steps, self.failures = ObjectArray(steps), {}

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* active = batch.active
        cdef size_t i
        if self.has_failed:
            memset(self.is_failed, 0, BATCH)
            self.has_failed = False
        for i in range(self.steps.count):
            (<Step>self.steps.items[i]).run(batch)
            if batch.has_dropped:
                self.put_aside(batch)
            if self.has_failed:
                self.deactivate(batch)
        batch.active = active
        for i in range(self.out_count):
            self.copy(batch, self.args[i], self.outs[i])
        return 0

    cdef int put_aside(self, Batch batch) except -1 with gil:
        """Take back the last step's rejections: one for each row that it dropped."""
        cdef size_t row, origin
        for row in range(batch.count):
            if batch.dropped[row]:
                origin, problem, value = batch.rejects.pop()
                self.failures[origin], self.is_failed[origin] = (problem, value), True
        memset(batch.dropped, 0, BATCH)
        batch.has_dropped, batch.has_rejects = False, bool(batch.rejects)
        self.batch, self.has_failed = batch, True
        return 0

    cdef void deactivate(self, Batch batch) noexcept nogil:
        """Keep the failed rows from the next step, as if they were outside its branch."""
        cdef size_t row
        for row in range(batch.count):
            self.mask[row].integer = is_active(batch, row) and not self.is_failed[batch.origin[row]]
        batch.active = self.mask

    cdef void copy(self, Batch batch, const Vector* result, Vector* out) noexcept nogil:
        cdef size_t row
        memcpy(out.cells, result.cells, batch.count * sizeof(out.cells[0]))
        memcpy(out.lengths, result.lengths, batch.count * sizeof(out.lengths[0]))
        clear_missing(out)
        inherit_missing(out, result, batch.count)
        for row in range(batch.count if self.has_failed else 0):
            if self.is_failed[batch.origin[row]]:
                set_missing(out, row)
                if out.kind == BOOLEAN:
                    out.cells[row].integer, out.missing[row] = True, False


@cython.final
cdef class RejectFailed(Step):
    """Rejects the rows whose parent failed in an `Attempt`."""

    cdef Attempt attempt

    def __init__(self, Column parents, Attempt attempt):
        Step.__init__(self, [parents])
        self.attempt = attempt

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row, origin
        for row in range(batch.count if self.attempt.has_failed else 0):
            origin = self.attempt.batch.origin[self.args[0].cells[row].integer]
            if self.attempt.is_failed[origin] and is_active(batch, row):
                self.reject(batch, row, origin)
        return 0

    cdef int reject(self, Batch batch, size_t row, size_t origin) except -1 with gil:
        cdef bytes value
        problem, value = self.attempt.failures[origin]
        return batch.reject(row, problem, value, len(value))
