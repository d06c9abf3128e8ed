"""The frame that every kernel fits: a reader pushes batches of rows through a list of steps.

Python wires steps together through their columns, once a task. From then on a batch crosses
modules once a step, and the GIL is taken only for a bad record.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr.core._bits cimport vectorized
from fastmr.core._memory cimport Buffer, ObjectArray
from fastmr.core._simd cimport list_flagged

from operator import itemgetter


class LimitReached(Exception):
    """Unwinds a reader whose steps need no more rows."""


@cython.final
cdef class Column:
    """One batch's values of one type."""

    def __cinit__(self, type):
        self.type = type
        self.vector.kind = type.kind
        self.vector.item = type.item.kind if type.item else TEXT


@cython.final
cdef class Batch:
    """What the columns of a batch share: how many rows are left, and where they came from."""

    def __cinit__(self):
        self.rejects = []
        number_rows(self)

    cdef int reject(self, size_t row, object problem, const uint8_t* value,
                    size_t length) except -1 nogil:
        """Drop a row as a bad record. `problem` says why, and `value` is the part at fault.

        A row that does not take the current branch stays, since nothing will use this result.
        """
        if is_active(self, row) and not self.dropped[row]:
            self.dropped[row] = self.has_dropped = self.has_rejects = True
            with gil:
                self.rejects.append((self.origin[row], problem, value[:length] if length else b""))
        return 0

    cdef void stop_after(self, size_t row) noexcept nogil:
        """Make a row the last that is read. Those after it are forgotten, bad ones too."""
        self.count, self.end = row + 1, self.origin[row] + 1


cdef void number_rows(Batch batch) noexcept nogil:
    cdef size_t row
    for row in range(BATCH):
        batch.origin[row] = row


cdef class Step:
    """Computes its output columns from its inputs, or consumes them."""

    def __init__(self, inputs, output_types=()):
        self.inputs = tuple(inputs)
        self.outputs = tuple([Column(type) for type in output_types])
        self.arg_count, self.out_count = len(self.inputs), len(self.outputs)
        self.vectors = Buffer((self.arg_count + self.out_count) * sizeof(Vector*))
        self.args = <Vector**>self.vectors.data
        self.outs = self.args + self.arg_count
        for i, column in enumerate(self.inputs + self.outputs):
            self.args[i] = &(<Column?>column).vector

    cdef int run(self, Batch batch) except -1 nogil:
        return 0


cdef class Reader(Step):
    """The head of a pipeline. A subclass fills its outputs and calls `push`."""

    def __init__(self, output_types):
        Step.__init__(self, (), output_types)
        self.batch = Batch()
        self.steps = ObjectArray(())

    def connect(self, steps, on_reject=None):
        """Send batches through `steps`, and bad records to `on_reject`, in input order."""
        self.steps = ObjectArray([<Step?>step for step in steps])
        self.on_reject = on_reject
        for number, step in enumerate(steps, 1):
            for column in (<Step>step).inputs:
                (<Column>column).vector.last_use = number

    def begin(self, uint64_t first_ordinal):
        """Start on another piece of the input, whose records count up from `first_ordinal`."""
        self.first_ordinal, self.records = first_ordinal, 0
        if self.steps.count and isinstance(self.steps.objects[-1], Reader):  # an Expand
            self.steps.objects[-1].begin(first_ordinal)

    cdef int push(self, size_t count) except -1 nogil:
        cdef size_t i
        assert count <= BATCH
        self.batch.count, self.batch.end, self.batch.active = count, 0, NULL
        self.batch.first_ordinal = self.first_ordinal + self.records
        self.records += count
        for i in range(self.steps.count + 1):
            if self.batch.has_dropped:
                self.compact(i)
            if self.batch.count and i < self.steps.count:
                (<Step>self.steps.items[i]).run(self.batch)
        if self.batch.count < count:
            number_rows(self.batch)
        if self.batch.has_rejects:
            self.report_rejects()
        return self.stop() if self.batch.end else 0

    cdef int stop(self) except -1 with gil:
        self.records = self.batch.first_ordinal - self.first_ordinal + self.batch.end
        raise LimitReached

    cdef void compact(self, size_t steps_done) noexcept nogil:
        """Close the gaps of dropped rows in every column that a later step reads."""
        cdef uint32_t kept[BATCH + 16]
        cdef size_t i, count
        for i in range(BATCH):
            self.batch.dropped[i] = not self.batch.dropped[i]
        count = list_flagged(self.batch.dropped, self.batch.count, kept)
        for i in range(count):
            self.batch.origin[i] = self.batch.origin[kept[i]]
        keep_rows(self, steps_done, kept, count)
        for i in range(steps_done):
            keep_rows(<Step>self.steps.items[i], steps_done, kept, count)
        memset(self.batch.dropped, 0, BATCH)
        self.batch.count, self.batch.has_dropped = count, False

    cdef int report_rejects(self) except -1 with gil:
        rejects = sorted(self.batch.rejects, key=itemgetter(0))
        self.batch.rejects, self.batch.has_rejects = [], False
        for row, problem, value in rejects:
            if row < self.batch.end or not self.batch.end:
                line, record = self.locate(row)
                self.on_reject(line, record, problem, value)
        return 0

    cdef tuple locate(self, size_t row):
        """The line, from 0 at `begin`, and the text of a row of the batch as it was read."""
        return self.batch.first_ordinal - self.first_ordinal + row, b""


cdef void keep_rows(Step step, size_t steps_done, const uint32_t* kept,
                    size_t count) noexcept nogil:
    cdef size_t i, row
    cdef Vector* vector
    for i in range(step.out_count):
        vector = step.outs[i]
        if vector.last_use <= steps_done:
            continue
        for row in range(count):
            vector.cells[row] = vector.cells[kept[row]]
            vector.lengths[row] = vector.lengths[kept[row]]
        if vector.has_missing:
            for row in range(count):
                vector.missing[row] = vector.missing[kept[row]]


@cython.final
cdef class Filter(Step):
    """Keeps the rows where a condition is true."""

    def __init__(self, Column condition):
        Step.__init__(self, [condition])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef uint32_t total = 0
        flag_false(self.args[0].cells, batch.count, batch.dropped, &total)
        batch.has_dropped = total > 0
        return 0


cdef vectorized flag_false(const Cell* conditions, size_t count, uint8_t* flags,
                           uint32_t* total) noexcept nogil:
    cdef size_t row
    cdef uint32_t sum = 0
    for row in range(count):
        flags[row] = not conditions[row].integer
    for row in range(count):
        sum += flags[row]
    total[0] = sum


@cython.final
cdef class EnterBranch(Step):
    """Makes active the rows where a condition is true, within the outer branch's mask if given.

    The new mask is its output, so that it loses dropped rows as the others do.
    """

    def __init__(self, conditions):
        Step.__init__(self, conditions, [conditions[0].type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* inner = self.args[0].cells
        cdef const Cell* outer = self.args[self.arg_count - 1].cells
        cdef Cell* mask = self.outs[0].cells
        cdef size_t row
        for row in range(batch.count):
            mask[row].integer = inner[row].integer & outer[row].integer
        batch.active = mask
        return 0


@cython.final
cdef class LeaveBranch(Step):
    """Goes back from the first of `masks` to the second, or to all rows if there is none."""

    def __init__(self, masks):
        Step.__init__(self, masks)

    cdef int run(self, Batch batch) except -1 nogil:
        batch.active = &self.args[1].cells[0] if self.arg_count > 1 else NULL
        return 0


@cython.final
cdef class Ordinal(Step):
    """Numbers that rise through the whole input; missing where a column is, if one is given."""

    def __init__(self, columns, type):
        Step.__init__(self, columns, [type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef Cell* out = self.outs[0].cells
        cdef uint64_t first = batch.first_ordinal
        cdef size_t row
        for row in range(batch.count):
            out[row].integer = first + batch.origin[row]
        if self.arg_count:
            clear_missing(self.outs[0])
            inherit_missing(self.outs[0], self.args[0], batch.count)
        return 0


cdef class Elementwise(Step):
    """A function of each row's inputs. Its result is missing wherever one of them is."""

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t i
        clear_missing(self.outs[0])
        self.compute(batch, self.outs[0].cells)
        for i in range(self.arg_count):
            inherit_missing(self.outs[0], self.args[i], batch.count)
        return 0

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        raise NotImplementedError
