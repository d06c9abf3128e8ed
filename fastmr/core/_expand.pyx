"""Steps that give any number of rows for each row that they take."""

cimport cython
from libc.stdint cimport UINT64_MAX, uint8_t, uint32_t
from libc.string cimport memset

from fastmr.core._batch cimport (
    BATCH, BOOLEAN, INTEGER, NUMBER, Batch, Cell, Column, Reader, Step, Vector, clear_missing,
    is_varlen,
)
from fastmr.core._bits cimport vectorized
from fastmr.core._memory cimport ObjectArray

from operator import itemgetter

from fastmr.errors import InputError, Message, Option

BATCH_ROWS = BATCH


cdef class Expand(Reader):
    """The last step of one reader, and the reader of the steps that follow it.

    A subclass implements `expand`. The first output is each row's parent: its index in the batch
    that came in. A row's ordinal is its split's, plus its index among all the rows made from that
    split, so ties go by parent and then by place in the parent.

    A rejected row is dropped alone, and its parent's record is reported once. A limit ends the
    input at the parent of the last row.
    """

    def __init__(self, inputs, output_types):
        Reader.__init__(self, ())
        Step.__init__(self, inputs, output_types)
        self.carried, self.most_rows = ObjectArray(()), UINT64_MAX

    def begin(self, first_ordinal):
        Reader.begin(self, first_ordinal)
        self.parents_used = 0

    def gather(self, Column column):
        """The step that gives each row its parent's value in `column`."""
        self.inputs += (column,)  # so that the parents' reader keeps compacting it
        if is_varlen(column.vector.kind):
            self.carried = ObjectArray((*self.carried.objects, column))
        return Gather(self.outputs[0], column)

    cdef int expand(self, size_t parent) except -1 nogil:
        """Set the other outputs from row `pending` on, and call `emit` or `emit_rows`."""
        raise NotImplementedError

    cdef int emit(self, size_t size) except -1 nogil:
        """Add a row that has `size` bytes of text, and return whether more are wanted."""
        return emit_rows(self, 1, size)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t parent, i
        self.outer, self.batch.end = <void*>batch, 0
        memset(self.is_used, 0, BATCH)
        memset(self.is_bad, 0, BATCH)
        for parent in range(batch.count):
            self.parent, self.parent_bytes = parent, 0
            for i in range(self.carried.count):
                self.parent_bytes += (<Column>self.carried.items[i]).vector.lengths[parent]
            self.expand(parent)
            if self.batch.end:
                break
        else:
            self.push_pending()
        self.parents_used += count_used(self.is_used, self.is_bad)
        return 0

    cdef int push_pending(self) except -1 nogil:
        cdef size_t i, count = self.pending
        if self.records + count > self.most_rows:
            refuse_rows(self.most_rows)
        self.pending = self.pending_bytes = 0
        widen(self.parents, count, self.outs[0].cells)
        self.push(count)
        for i in range(self.out_count):
            clear_missing(self.outs[i])
        return 0

    cdef int report_rejects(self) except -1 with gil:
        cdef Batch outer = <Batch>self.outer
        cdef size_t row
        rejects = sorted(self.batch.rejects, key=itemgetter(0))
        self.batch.rejects, self.batch.has_rejects = [], False
        for row, problem, value in rejects:
            is_read = row < self.batch.end or not self.batch.end
            if is_read and not self.is_bad[self.parents[row]]:
                self.is_bad[self.parents[row]] = outer.has_rejects = True
                outer.rejects.append((outer.origin[self.parents[row]], problem, value))
        return 0

    cdef int stop(self) except -1 with gil:
        (<Batch>self.outer).stop_after(self.parents[self.batch.end - 1])
        return 0


cdef int refuse_rows(size_t most) except -1 with gil:
    raise InputError(Message(
        "one split of the input makes over {} rows, too many to keep in order: pass a lower {}",
        f"{most:,}", Option("split_size")))


cdef inline uint32_t count_used(const uint8_t* is_used, const uint8_t* is_bad) noexcept nogil:
    cdef uint32_t count = 0
    cdef size_t parent
    for parent in range(BATCH):
        count += is_used[parent] > is_bad[parent]
    return count


cdef vectorized widen(const uint32_t* numbers, size_t count, Cell* out) noexcept nogil:
    cdef size_t row
    for row in range(count):
        out[row].integer = numbers[row]


@cython.final
cdef class Rebatch(Expand):
    """Gives the rows that it takes, at most `rows` at a time. Its output is each row's parent."""

    cdef size_t share  # of a batch's bytes, that each row stands for

    def __init__(self, type, size_t rows):
        Expand.__init__(self, (), [type])
        self.share = BATCH_BYTES // rows + 1

    cdef int expand(self, size_t parent) except -1 nogil:
        return self.emit(self.share)


@cython.final
cdef class MarkUsed(Step):
    """Tells an expansion which of its parents have a row that got this far."""

    cdef uint8_t* is_used  # the expansion's, which owns this step: a reference would be a cycle

    def __init__(self, Column parents, Expand expansion):
        Step.__init__(self, [parents])
        self.is_used = expansion.is_used

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* parents = self.args[0].cells
        cdef uint8_t* is_used = self.is_used
        cdef size_t row
        for row in range(batch.count):
            is_used[parents[row].integer] = True
        return 0


@cython.final
cdef class Gather(Step):
    """The rows of `column` that `indexes` name."""

    def __init__(self, Column indexes, Column column):
        Step.__init__(self, [indexes, column], [column.type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* indexes = self.args[0].cells
        cdef const Vector* values = self.args[1]
        cdef Vector* out = self.outs[0]
        cdef size_t row
        if out.kind in (INTEGER, NUMBER, BOOLEAN):  # which have no lengths
            for row in range(batch.count):
                out.cells[row] = values.cells[indexes[row].integer]
        else:
            for row in range(batch.count):
                out.cells[row] = values.cells[indexes[row].integer]
                out.lengths[row] = values.lengths[indexes[row].integer]
        clear_missing(out)
        if values.has_missing:
            out.has_missing = True
            for row in range(batch.count):
                out.missing[row] = values.missing[indexes[row].integer]
        return 0
