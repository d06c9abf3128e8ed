"""Steps that give a translated function's pairs, and the real function's where it is in doubt.

The pairs keep their order. A doubt may come halfway through a record's loop. The function is pure,
so the real one then starts with the same pairs, and those are passed over.
"""

cimport cython
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr

from fastmr.core._batch cimport (
    BATCH, BOOLEAN, Batch, Cell, Column, Kind, Step, Vector, clear_missing, value_at,
)
from fastmr.core._bits cimport vectorized
from fastmr.core._expand cimport Expand
from fastmr.core._memory cimport Arena, Buffer, ObjectArray
from fastmr.core._pairs cimport PairReader, Shape
from fastmr.core._py_values cimport object_from

from fastmr.errors import Misfit

cdef enum:
    MOST_SPINS = 100_000  # some tens of microseconds

cdef volatile int calling = 0  # how many threads are at a batch's doubts; the GIL guards changes
cdef uint32_t EVERY_ROW[BATCH]
EVERY_ROW[:] = list(range(BATCH))


cdef struct PythonType:
    Kind kind
    size_t depth
    bint is_bytes


@cython.final
cdef class Yield:
    """A pair for each row where a condition holds, or for all rows if that is None."""

    cdef Column condition
    cdef Shape key, value

    def __init__(self, Column condition, Shape key not None, Shape value not None):
        self.condition, self.key, self.value = condition, key, value


cdef inline bint holds(Yield one, size_t row) noexcept nogil:
    return one.condition is None or one.condition.vector.cells[row].integer


cdef inline size_t first_doubt(Column certain, size_t start, size_t end) noexcept nogil:
    """The first of some rows that is in doubt, or `end`."""
    cdef const uint8_t* found = NULL
    if certain is not None and certain.vector.has_missing:
        found = <uint8_t*>memchr(certain.vector.missing + start, True, end - start)
    return found - certain.vector.missing if found else end


@cython.final
cdef class Emitter:
    """Gives each record's pairs to a reader: those `before` its loop, the loop's, and `after`.

    `fallback` has the real function as `pairs_of(*record)`, and `problem(error)` for its errors.
    """

    cdef PairReader pairs
    cdef ObjectArray before, after, record
    cdef Column certain
    cdef object pairs_of, problem
    cdef Buffer types  # a `PythonType` for each column of the record
    cdef Arena decoded
    cdef uint64_t limit  # of pairs from one split
    cdef void* records  # their Batch
    cdef size_t next  # the first record of the batch that has not been started
    cdef bint is_open  # whether the one before it is in its loop
    cdef uint64_t first_pair  # of that one
    cdef size_t end  # one past the record that raised or met the limit, or 0
    cdef public uint64_t in_python  # records
    cdef public uint64_t unread  # records that had come when the limit was met

    def __init__(self, PairReader pairs, Column certain, before, after, record, types, fallback,
                 limit):
        self.pairs, self.certain = pairs, certain
        self.pairs_of, self.problem = fallback.pairs_of, fallback.problem
        self.before, self.after = ObjectArray(before), ObjectArray(after)
        self.record, self.decoded = ObjectArray(record), Arena()
        cdef PythonType wanted
        self.types = Buffer()
        for type in types:
            wanted = PythonType(type.leaf.kind, type.depth, type.leaf.is_bytes)
            self.types.append(&wanted, sizeof(wanted))
        self.limit = UINT64_MAX if limit is None else min(limit, UINT64_MAX)

    cdef inline uint64_t given(self) noexcept nogil:
        return self.pairs.records + self.pairs.count

    cdef inline bint is_near_limit(self, size_t pairs) noexcept nogil:
        return pairs >= self.limit - self.given()

    cdef int advance(self, size_t end) except -1 nogil:
        """Finish the records before `end`. Of those not yet started, none has a row in the loop."""
        cdef size_t stop
        if self.is_open:
            self.close()
        while self.next < end and not self.end:
            stop = first_doubt(self.certain, self.next, end)
            if stop == self.next:
                self.take_doubts(end)
            elif self.after.count or self.is_near_limit(BATCH * self.before.count):
                self.open()
                self.close()
            else:
                self.give(self.before, self.next, stop)
                self.next = stop
        return 0

    cdef inline int open(self) except -1 nogil:
        self.first_pair, self.is_open = self.given(), True
        self.next += 1
        return self.give_row(self.before, self.next - 1)

    cdef inline int close(self) except -1 nogil:
        self.is_open = False
        return self.give_row(self.after, self.next - 1)

    cdef int give(self, ObjectArray yields, size_t start, size_t end) except -1 nogil:
        """Give the pairs of some rows, which do not meet the limit."""
        cdef uint32_t rows[BATCH]
        cdef size_t row, count = 0
        cdef const Cell* conditions
        if yields.count != 1:
            for row in range(start, end if yields.count else 0):
                self.give_row(yields, row)
            return 0
        cdef void* only = yields.items[0]
        if (<Yield>only).condition is None:
            return self.pairs.take((<Yield>only).key, (<Yield>only).value, EVERY_ROW + start,
                                   end - start)
        conditions = (<Yield>only).condition.vector.cells
        for row in range(start, end):
            rows[count] = row
            count += conditions[row].integer
        return self.pairs.take((<Yield>only).key, (<Yield>only).value, rows, count)

    cdef inline int give_row(self, ObjectArray yields, size_t row) except -1 nogil:
        cdef size_t i
        for i in range(yields.count):
            if holds(<Yield>yields.items[i], row) and not self.end:
                self.pairs.take((<Yield>yields.items[i]).key, (<Yield>yields.items[i]).value,
                                EVERY_ROW + row, 1)
                self.check_limit()
        return 0

    cdef inline void check_limit(self) noexcept nogil:
        if self.given() == self.limit:
            self.end = self.next

    cdef int take_doubts(self, size_t end) except -1 with gil:
        while self.next < end and self.certain.vector.missing[self.next] and not self.end:
            self.next += 1
            self.call(0)
        return 0

    cdef int resume(self) except -1 with gil:
        """Leave the rest of the open record to Python."""
        self.is_open = False
        return self.call(self.given() - self.first_pair)

    cdef int call(self, uint64_t passed_over) except -1:
        """Take the real function's pairs for the record before `next`."""
        cdef size_t row = self.next - 1
        self.in_python += 1
        self.decoded.reset()
        pairs = None
        while not self.end:
            try:
                if pairs is None:
                    pairs = iter(self.pairs_for(row) or ())
                if not self.fill(pairs, &passed_over):
                    break
            except Misfit:
                raise
            except Exception as error:
                self.end = self.next
                return (<Batch>self.records).reject(row, self.problem(error), NULL, 0)
            self.pairs.flush()
        return 0

    cdef int fill(self, object pairs, uint64_t* passed_over) except -1:
        """Return whether the reader is full."""
        cdef bint is_full
        for pair in pairs:
            if passed_over[0]:
                passed_over[0] -= 1
                continue
            is_full = self.pairs.add(pair)
            self.check_limit()
            if is_full or self.end:
                return is_full
        return False

    cdef object pairs_for(self, size_t row):
        if self.record.count == 1:
            return self.pairs_of(self.value(0, row))
        return self.pairs_of(*[self.value(i, row) for i in range(self.record.count)])

    cdef object value(self, size_t number, size_t row):
        cdef PythonType type = (<PythonType*>self.types.data)[number]
        return object_from(value_at(&(<Column>self.record.items[number]).vector, row), type.kind,
                           type.depth, type.is_bytes, self.decoded)


cdef class Emitting(Step):
    """A step that takes the GIL once for a batch that has doubts. A subclass implements `give`."""

    cdef Emitter emit

    cdef int give(self, Batch batch) except -1 nogil:
        raise NotImplementedError

    cdef int give_and_push(self, Batch batch, bint has_doubts) except -1 nogil:
        """A thread that sleeps on the GIL takes longer to wake than most doubts do, so it spins."""
        cdef size_t _
        for _ in range(MOST_SPINS if has_doubts else 0):
            if not calling:
                break
        self.give_with_gil(batch) if has_doubts else self.give(batch)
        return self.emit.pairs.push_pending()

    cdef int give_with_gil(self, Batch batch) except -1 with gil:
        global calling
        calling += 1
        self.emit.pairs.has_gil = True
        try:
            return self.give(batch)
        finally:
            self.emit.pairs.has_gil = False
            calling -= 1


@cython.final
cdef class Emit(Emitting):
    """Ends the steps of a function's records. It runs its `loop` on them, if it has one."""

    cdef Expand loop
    cdef size_t count  # of the batch's records, before any limit

    def __init__(self, inputs, Emitter emitter, Expand loop):
        Step.__init__(self, [*inputs, *(() if loop is None else loop.inputs)])
        self.emit, self.loop = emitter, loop

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t count = batch.count
        self.emit.records, self.emit.next, self.emit.end = <void*>batch, 0, 0
        self.count = count
        if self.loop is not None:
            self.loop.run(batch)
        self.give_and_push(batch, first_doubt(self.emit.certain, self.emit.next, count) < count)
        if self.emit.end:
            self.emit.unread = count - self.emit.end
            batch.stop_after(self.emit.end - 1)
        return 0

    cdef int give(self, Batch batch) except -1 nogil:
        return self.emit.advance(self.count)


@cython.final
cdef class EmitLoop(Emitting):
    """Gives the pairs of the rows that a loop makes of the records."""

    cdef ObjectArray yields
    cdef Column certain

    def __init__(self, inputs, Emitter emitter, Column certain, yields):
        """The first input is each row's parent."""
        Step.__init__(self, inputs)
        self.emit, self.certain, self.yields = emitter, certain, ObjectArray(yields)

    cdef int run(self, Batch batch) except -1 nogil:
        self.give_and_push(batch, self.has_doubts(batch))
        if self.emit.end:
            batch.stop_after(0)
        return 0

    cdef int give(self, Batch batch) except -1 nogil:
        cdef const Cell* parents = self.args[0].cells
        cdef size_t start = 0, end
        if self.is_plain(batch):  # all but the last record's rows, whose pairs must be counted
            start = batch.count - 1
            while start and parents[start - 1].integer == parents[start].integer:
                start -= 1
            self.emit.give(self.yields, 0, start)
            if start:
                self.emit.next, self.emit.is_open = parents[start].integer, False
        while start < batch.count and not self.emit.end:
            end = start + 1
            while end < batch.count and parents[end].integer == parents[start].integer:
                end += 1
            self.give_record(parents[start].integer, start, end)
            start = end
        return 0

    cdef inline bint has_doubts(self, Batch batch) noexcept nogil:
        cdef size_t first = self.emit.next - (self.emit.next > 0)
        cdef size_t end = self.args[0].cells[batch.count - 1].integer + 1
        return (first_doubt(self.emit.certain, first, end) < end
                or first_doubt(self.certain, 0, batch.count) < batch.count)

    cdef inline bint is_plain(self, Batch batch) noexcept nogil:
        """Whether the batch's pairs are just the loop's."""
        return (not (self.emit.before.count or self.emit.after.count)
                and (self.emit.is_open or self.args[0].cells[0].integer >= self.emit.next)
                and not self.has_doubts(batch)
                and not self.emit.is_near_limit(BATCH * self.yields.count))

    cdef int give_record(self, size_t record, size_t start, size_t end) except -1 nogil:
        cdef size_t row, stop = first_doubt(self.certain, start, end)
        if record >= self.emit.next:
            self.emit.advance(record)
            if self.emit.end or first_doubt(self.emit.certain, record, record + 1) == record:
                return 0
            self.emit.open()
        if not self.emit.is_open:
            return 0
        if self.emit.is_near_limit(BATCH * self.yields.count):
            for row in range(start, stop):
                self.emit.give_row(self.yields, row)
        else:
            self.emit.give(self.yields, start, stop)
        return self.emit.resume() if stop < end and not self.emit.end else 0


@cython.final
cdef class Certain(Step):
    """Its output is missing for the rows that fail a check. Each is a guard and a column.

    Where the guard holds, a condition must be true, and another column must have a value.
    """

    def __init__(self, checks, type):
        Step.__init__(self, checks, [type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t i
        clear_missing(self.outs[0])
        for i in range(0, self.arg_count, 2):
            if self.args[i + 1].kind == BOOLEAN or self.args[i + 1].has_missing:
                flag_failures(self.args[i].cells, self.args[i + 1], batch.count, self.outs[0])
        return 0


cdef vectorized flag_failures(const Cell* guards, const Vector* checked, size_t count,
                              Vector* out) noexcept nogil:
    cdef uint8_t failed[BATCH]
    cdef uint8_t any_failed = 0
    cdef int64_t is_condition = checked.kind == BOOLEAN
    cdef size_t row
    for row in range(count):
        failed[row] = guards[row].integer & (
            checked.missing[row] | is_condition & (checked.cells[row].integer == 0))
    for row in range(count):
        out.missing[row] |= failed[row]
        any_failed |= failed[row]
    out.has_missing |= any_failed
