"""Folds of rows that come in order, one group after another: a text's pieces, or a key's values."""

cimport cython
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t, uint8_t

from fastmr.core._batch cimport (
    BATCH, NUMBER, TEXT, Batch, Cell, Column, Reader, Step, Value, Vector, clear_missing,
    set_span, set_text, set_value, span_at, value_at,
)
from fastmr.core._bits cimport Span, add_overflows, are_equal, compare_bytes
from fastmr.core._expand cimport BATCH_BYTES, Expand
from fastmr.core._lists cimport MOST_LIST
from fastmr.core._memory cimport Buffer, ObjectArray
from fastmr.exchange._runs cimport take_value


cdef class FoldStep(Step):
    """Its inputs are each row's group, its value, and perhaps its rank.

    Only one group is open at a time. A subclass implements `add`, which sets `result`.
    """

    cdef Column results  # of the groups that have been closed. A text is in `texts`
    cdef size_t group  # the open one
    cdef Value result
    cdef Buffer texts
    cdef size_t start  # of the open group's text

    def __init__(self, inputs, type):
        Step.__init__(self, inputs)
        self.results, self.texts = Column(type), Buffer()

    cdef void begin(self) noexcept nogil:
        self.group = self.texts.size = 0
        clear_missing(&self.results.vector)
        self.open()

    cdef void open(self) noexcept nogil:
        self.result.missing, self.result.length, self.start = True, 0, self.texts.size

    cdef void close(self) noexcept nogil:
        pass

    cdef inline void move_to(self, size_t group) noexcept nogil:
        while self.group < group:
            self.close()
            set_value(&self.results.vector, self.group, self.result)
            self.group += 1
            self.open()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* groups = self.args[0].cells
        cdef size_t start = 0, end
        while start < batch.count:
            end = start + 1
            while end < batch.count and groups[end].integer == groups[start].integer:
                end += 1
            self.move_to(groups[start].integer)
            self.add(start, end)
            start = end
        return 0

    cdef int add(self, size_t start, size_t end) except -1 nogil:
        raise NotImplementedError

    cdef void finish(self, size_t count, Vector* out) noexcept nogil:
        cdef const uint8_t* text = self.texts.data
        cdef size_t row
        self.move_to(count)
        clear_missing(out)
        for row in range(count):
            set_value(out, row, value_at(&self.results.vector, row))
            if out.kind == TEXT and not out.missing[row]:
                out.cells[row].text = text
                text += out.lengths[row]


@cython.final
cdef class CountRows(FoldStep):
    """Those whose condition is true."""

    cdef void open(self) noexcept nogil:
        self.result = Value(Cell(integer=0), 0, False)

    cdef int add(self, size_t start, size_t end) except -1 nogil:
        cdef const Cell* conditions = self.args[1].cells
        cdef int64_t count = 0
        cdef size_t row
        for row in range(start, end):
            count += conditions[row].integer
        self.result.cell.integer += count
        return 0


@cython.final
cdef class AddIntegers(FoldStep):
    """The sum is missing if it ever leaves 64 bits."""

    cdef void open(self) noexcept nogil:
        self.result = Value(Cell(integer=0), 0, False)

    cdef int add(self, size_t start, size_t end) except -1 nogil:
        cdef const Cell* values = self.args[1].cells  # a missing one is 0
        cdef int64_t total = self.result.cell.integer
        cdef size_t row
        for row in range(start, end):
            self.result.missing |= add_overflows(total, values[row].integer, &total)
        self.result.cell.integer = total
        return 0


@cython.final
cdef class AddFloats(FoldStep):
    """Adds in order, as `+` does or with Neumaier's compensation. It is missing unless finite."""

    cdef double first, error
    cdef bint compensates

    def __init__(self, inputs, type, double first, bint compensates):
        FoldStep.__init__(self, inputs, type)
        self.first, self.compensates = first, compensates

    cdef void open(self) noexcept nogil:
        self.result, self.error = Value(Cell(number=self.first), 0, False), 0

    cdef int add(self, size_t start, size_t end) except -1 nogil:
        cdef const Vector* values = self.args[1]
        cdef double x, last, total = self.result.cell.number, error = self.error
        cdef size_t row
        for row in range(start, end):
            if not values.missing[row]:
                x, last = values.cells[row].number, total
                total += x
                if self.compensates:
                    error += (last - total) + x if fabs(last) >= fabs(x) else (x - total) + last
        self.result.cell.number, self.error = total, error
        return 0

    cdef void close(self) noexcept nogil:
        if self.error:
            self.result.cell.number += self.error
        self.result.missing = not isfinite(self.result.cell.number)


@cython.final
cdef class JoinTexts(FoldStep):
    """The text is missing if it would be over 1 GiB."""

    cdef Buffer separator
    cdef bint has_text

    def __init__(self, inputs, type, separator):
        FoldStep.__init__(self, inputs, type)
        self.separator = Buffer().assign(separator)

    cdef void open(self) noexcept nogil:
        FoldStep.open(self)
        self.result.missing = self.has_text = False

    cdef int add(self, size_t start, size_t end) except -1 nogil:
        cdef const Vector* texts = self.args[1]
        cdef size_t row
        for row in range(start, end):
            if not (texts.missing[row] or self.result.missing):
                self.texts.append(self.separator.data, self.separator.size * self.has_text)
                self.texts.append(texts.cells[row].text, texts.lengths[row])
                self.has_text, self.result.missing = True, self.texts.size - self.start > MOST_LIST
        if self.result.missing:
            self.texts.size = self.start
        self.result.length = self.texts.size - self.start
        return 0


@cython.final
cdef class KeepBest(FoldStep):
    """The value of the last row whose rank compared as `operator` says with the best before it."""

    cdef bint takes_lower, takes_same, takes_higher
    cdef Value rank
    cdef Buffer rank_text

    def __init__(self, inputs, type, operator):
        FoldStep.__init__(self, inputs, type)
        self.takes_lower, self.takes_higher = "<" in operator, ">" in operator
        self.takes_same, self.rank_text = "=" in operator, Buffer()

    cdef int add(self, size_t start, size_t end) except -1 nogil:
        cdef const Vector* ranks = self.args[2]
        cdef bint is_first = self.result.missing
        cdef size_t row, best = end
        for row in range(start, end):
            if not ranks.missing[row] and (is_first or self.beats(value_at(ranks, row))):
                self.rank, best, is_first = value_at(ranks, row), row, False
        return self.keep(best) if best < end else 0

    cdef inline bint beats(self, Value rank) noexcept nogil:
        cdef int order
        if self.args[2].kind == TEXT:
            order = compare_bytes(rank.cell.text, rank.length, self.rank.cell.text,
                                  self.rank.length)
        elif self.args[2].kind == NUMBER:
            order = ((rank.cell.number > self.rank.cell.number)
                     - (rank.cell.number < self.rank.cell.number))
        else:
            order = ((rank.cell.integer > self.rank.cell.integer)
                     - (rank.cell.integer < self.rank.cell.integer))
        return self.takes_lower if order < 0 else self.takes_higher if order else self.takes_same

    cdef int keep(self, size_t row) except -1 nogil:
        """Texts are copied, since the group may outlast the batch."""
        self.result = value_at(self.args[1], row)
        self.result.missing = False
        if self.args[1].kind == TEXT:
            self.texts.size = self.start
            self.texts.append(self.result.cell.text, self.result.length)
        if self.args[2].kind == TEXT:
            self.rank_text.size = 0
            self.rank_text.append(self.rank.cell.text, self.rank.length)
            self.rank.cell.text = self.rank_text.data
        return 0


@cython.final
cdef class FoldPieces(Step):
    """Gives the result of a fold that ends the steps after an expansion."""

    cdef Expand expansion
    cdef FoldStep fold

    def __init__(self, Expand expansion, FoldStep fold):
        Step.__init__(self, expansion.inputs, [fold.results.type])
        self.expansion, self.fold = expansion, fold

    cdef int run(self, Batch batch) except -1 nogil:
        self.fold.begin()
        self.expansion.run(batch)
        self.fold.finish(batch.count, self.outs[0])
        return 0


@cython.final
cdef class FoldGroups(Reader):
    """Takes runs in the order of their keys, and reads a row for each key.

    Its inputs are a run's key, its whole stored key, and its values. Its outputs are the stored key
    of each key's first run, and the results of `folds`. Those end the steps after `values`, a
    reader of each value's bytes and group.
    """

    cdef Reader values
    cdef ObjectArray folds
    cdef Buffer last_key, stored_keys
    cdef size_t ends[BATCH]  # of those
    cdef size_t groups, pending, pending_bytes  # that wait to be pushed, and the values that do

    def __init__(self, Column key, Column stored_key, Column run, Reader values, folds):
        Reader.__init__(self, ())
        types = [(<FoldStep?>fold).results.type for fold in folds]
        Step.__init__(self, [key, stored_key, run], [stored_key.type, *types])
        self.values, self.folds = values, ObjectArray(folds)
        self.last_key, self.stored_keys = Buffer(), Buffer()

    def begin(self, first_ordinal):
        Reader.begin(self, first_ordinal)
        self.start_batch()

    def flush(self):
        """Push the groups so far. The last must have had all its runs."""
        with nogil:
            self.push_groups()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        for row in range(batch.count):
            if not (self.groups and self.is_last_key(span_at(self.args[0], row))):
                self.start_group(span_at(self.args[0], row), span_at(self.args[1], row))
            self.take_run(span_at(self.args[2], row))
        return self.push_values()

    cdef inline bint is_last_key(self, Span key) noexcept nogil:
        return (<size_t>(key.end - key.start) == self.last_key.size
                and are_equal(key.start, self.last_key.data, self.last_key.size))

    cdef inline int start_group(self, Span key, Span stored_key) except -1 nogil:
        if self.groups == BATCH or self.held_bytes() > BATCH_BYTES:
            self.push_groups()
        self.last_key.size = 0
        self.last_key.append(key.start, key.end - key.start)
        self.stored_keys.append(stored_key.start, stored_key.end - stored_key.start)
        self.ends[self.groups] = self.stored_keys.size
        self.groups += 1
        return 0

    cdef inline size_t held_bytes(self) noexcept nogil:
        cdef size_t i, size = self.stored_keys.size
        for i in range(self.folds.count):
            size += (<FoldStep>self.folds.items[i]).texts.size
        return size

    cdef inline int take_run(self, Span run) except -1 nogil:
        cdef Span value = run
        while run.start < run.end:
            take_value(&run, &value)
            set_span(self.values.outs[0], self.pending, value)
            self.values.outs[1].cells[self.pending].integer = self.groups - 1
            self.pending += 1
            self.pending_bytes += value.end - value.start
            if self.pending == BATCH or self.pending_bytes > BATCH_BYTES:
                self.push_values()
        return 0

    cdef int push_values(self) except -1 nogil:
        cdef size_t count = self.pending
        self.pending = self.pending_bytes = 0
        return self.values.push(count)

    cdef int push_groups(self) except -1 nogil:
        cdef size_t i, start = 0
        self.push_values()
        for i in range(self.groups):
            set_text(self.outs[0], i, self.stored_keys.data + start, self.ends[i] - start)
            start = self.ends[i]
        for i in range(self.folds.count):
            (<FoldStep>self.folds.items[i]).finish(self.groups, self.outs[i + 1])
        self.push(self.groups)
        self.start_batch()
        return 0

    cdef void start_batch(self) noexcept nogil:
        cdef size_t i
        self.groups = self.pending = self.pending_bytes = self.stored_keys.size = 0
        for i in range(self.folds.count):
            (<FoldStep>self.folds.items[i]).begin()
