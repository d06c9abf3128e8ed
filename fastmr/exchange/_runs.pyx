"""Runs: a key's successive values in one row, so that the key is stored and sorted once for all.

A run is its values end to end. Each starts with a byte that is its length, or LONG before a
length of 32 bits. A value that equals the one before it is the byte AGAIN alone. So the values
"ab", "ab", "c" are 02 61 62 FF 01 63.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport (
    BATCH, Batch, Column, Reader, Step, Vector, set_span, set_text, span_at, total_length,
)
from fastmr.core._bits cimport Span, are_equal, copy_padded, prefetch
from fastmr.core._expand cimport BATCH_BYTES
from fastmr.core._hash_table cimport HashTable
from fastmr.core._memory cimport Buffer, reserve

cdef enum:
    RUN_BYTES = 1 << 12  # a run ends at this size, so that ranges of as many rows stay alike
    FIRST_CAPACITY = 4 * BATCH  # slots
    TRIAL_KEYS = 1 << 14  # that the table takes before they must be seen to repeat
    CACHED_BYTES = 1 << 20  # of values, which are always worth holding
    BYTES_PER_KEY = 1 << 9  # of values, which repay the sending of their key
    BACKOFF = 16  # a bypass lasts until so many times the rows so far have come

cdef double MIN_ROWS_PER_KEY = 1.25  # for the table to pay


cdef struct Link:  # a value that is held, whose bytes follow
    uint32_t next  # the offset of its key's next link, or 0
    uint32_t length, repeats


cdef struct Chain:  # the state of a key: the offsets of two links, or zeros
    uint32_t label, last  # the label's `next` is the first value


@cython.final
cdef class MakeRuns(Reader):
    """The last step of one reader, and the reader of its rows' runs: a key, a label and a run.

    A run's label is that of its key's first row in the table. A key's runs leave in the order
    of their values. Where keys hardly repeat, each row bypasses the table as a run of its own.
    """

    cdef HashTable table
    cdef Buffer links
    cdef size_t budget
    cdef uint64_t rows_seen, rows_in_table
    cdef uint64_t bypass_until  # a value of `rows_seen`
    cdef Column leaving_keys
    cdef Buffer runs  # that wait to be pushed
    cdef size_t ends[BATCH]  # of those
    cdef size_t pending, pending_key_bytes

    def __init__(self, Column key, Column label, Column value, type, size_t budget, uint64_t seed):
        Reader.__init__(self, ())
        Step.__init__(self, [key, label, value], [type, type, type])
        self.table, self.budget = HashTable(sizeof(Chain), FIRST_CAPACITY, seed), budget
        self.links, self.runs, self.leaving_keys = Buffer(), Buffer(), Column(type)

    def flush(self):
        """Push all that is held. No run may span two splits, as others may lie between them."""
        with nogil:
            self.flush_table()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t i, size = 0, count = batch.count
        self.rows_seen += count
        for i in range(self.arg_count):
            size += total_length(self.args[i], count)
        if self.rows_seen <= self.bypass_until or size > self.budget:
            self.flush_table()
            return self.bypass(count)
        self.table.find(self.args[0], count, True)
        reserve(self.links, size + 2 * count * link_size(sizeof(Link)))
        self.hold(count)
        self.rows_in_table += count
        return self.adapt()

    cdef int bypass(self, size_t count) except -1 nogil:
        cdef size_t row
        for row in range(count):
            put_value(self.runs, span_at(self.args[2], row), 0)
            self.end_run(span_at(self.args[0], row), span_at(self.args[1], row))
        return self.push_pending()

    cdef void hold(self, size_t count) noexcept nogil:
        """Add each row's value to its key's chain. `links` has room for them."""
        cdef Chain** chains = <Chain**>self.table.states
        cdef Link* last
        cdef Span value
        cdef size_t row
        for row in range(count):
            prefetch(self.links.data + chains[row].last)
        for row in range(count):
            value, last = span_at(self.args[2], row), self.link_at(chains[row].last)
            if not chains[row].last:  # only a label can lie at 0
                chains[row].label = self.add_link(span_at(self.args[1], row))
                last = self.link_at(chains[row].label)
            elif is_same(text_of(last), value) and last.repeats < RUN_BYTES:
                last.repeats += 1
                continue
            last.next = chains[row].last = self.add_link(value)

    cdef inline Link* link_at(self, size_t offset) noexcept nogil:
        return <Link*>(self.links.data + offset)

    cdef inline uint32_t add_link(self, Span text) noexcept nogil:
        cdef size_t offset = self.links.size, length = text.end - text.start
        self.link_at(offset)[0] = Link(0, length, 0)
        copy_padded(self.links.data + offset + sizeof(Link), text.start, length)
        self.links.size += link_size(length)
        return offset

    cdef int adapt(self) except -1 nogil:
        """Leave room for the next batch: grow the table if that pays, or else flush it.

        A flush also comes once the runs are long enough, so that the same memory serves again.
        """
        cdef size_t keys = self.table.count, slots = self.table.slots.capacity
        cdef size_t held = slots + self.table.arena.used + 2 * self.links.size  # copied to grow
        cdef bint is_full = keys + BATCH > self.table.capacity // 2
        cdef bint pays = self.rows_in_table >= keys * MIN_ROWS_PER_KEY
        if is_full and (pays or keys < TRIAL_KEYS) and held + 2 * slots <= self.budget:
            return self.table.resize(2 * self.table.capacity)
        if (is_full or held > self.budget
                or self.links.size > max(keys * BYTES_PER_KEY, slots, <size_t>CACHED_BYTES)):
            if not pays:
                self.bypass_until = BACKOFF * self.rows_seen
            self.flush_table()
        return 0

    cdef int flush_table(self) except -1 nogil:
        cdef Vector* keys = &self.leaving_keys.vector
        cdef Chain** chains = <Chain**>self.table.states
        cdef size_t row, count, position = 0
        while self.table.count and position < self.table.capacity:
            count = self.table.list_groups(&position, keys)
            for row in range(count):
                prefetch(self.link_at(chains[row].label))
            for row in range(count):
                self.put_chain(span_at(keys, row), self.link_at(chains[row].label))
        self.push_pending()
        self.table.clear()
        self.links.size = self.rows_in_table = 0
        return 0

    cdef inline int put_chain(self, Span key, const Link* label) except -1 nogil:
        """Make one run or more of a key's values."""
        cdef size_t size = max(<size_t>RUN_BYTES, <size_t>(key.end - key.start))  # each repeats it
        cdef size_t start = self.runs.size
        cdef const Link* link = label
        while link.next:
            link = self.link_at(link.next)
            put_value(self.runs, text_of(link), link.repeats)
            if not link.next or self.runs.size - start >= size:
                self.end_run(key, text_of(label))
                start = self.runs.size
        return 0

    cdef inline int end_run(self, Span key, Span label) except -1 nogil:
        set_span(self.outs[0], self.pending, key)
        set_span(self.outs[1], self.pending, label)
        self.ends[self.pending] = self.runs.size
        self.pending += 1
        self.pending_key_bytes += key.end - key.start
        if self.pending == BATCH or self.runs.size + self.pending_key_bytes >= BATCH_BYTES:
            self.push_pending()
        return 0

    cdef int push_pending(self) except -1 nogil:
        cdef size_t row, start = 0, count = self.pending
        for row in range(count):
            set_text(self.outs[2], row, self.runs.data + start, self.ends[row] - start)
            start = self.ends[row]
        self.runs.size = self.pending = self.pending_key_bytes = 0
        return self.push(count)


cdef inline size_t link_size(size_t length) noexcept nogil:
    return sizeof(Link) + (length + 3 & ~<size_t>3)


cdef inline Span text_of(const Link* link) noexcept nogil:
    return Span(<uint8_t*>(link + 1), <uint8_t*>(link + 1) + link.length)


cdef inline bint is_same(Span a, Span b) noexcept nogil:
    return a.end - a.start == b.end - b.start and are_equal(a.start, b.start, a.end - a.start)


cdef inline int put_value(Buffer runs, Span value, size_t repeats) except -1 nogil:
    cdef uint32_t length = value.end - value.start
    cdef uint8_t* out = reserve(runs, MAX_PREFIX + repeats + length)
    out[0] = min(length, <uint32_t>LONG)
    memcpy(out + 1, &length, sizeof(length))
    out = copy_padded(out + (1 if length < LONG else MAX_PREFIX), value.start, length)
    if repeats:
        memset(out, AGAIN, repeats)
    runs.size = out + repeats - runs.data
    return 0


@cython.final
cdef class FirstRuns(Step):
    """Of runs in the order of their keys, keeps each key's first. It notes all for `RunReader`."""

    cdef Span runs[BATCH]
    cdef uint8_t is_first[BATCH]
    cdef size_t count, taken
    cdef Buffer last_key  # of the batch before, if there was one

    def __init__(self, Column key, Column run):
        Step.__init__(self, [key, run])
        self.last_key = Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        cdef Span key, last = Span(self.last_key.data, self.last_key.data + self.last_key.size)
        cdef bint has_last = self.count > 0
        cdef size_t row
        for row in range(batch.count):
            key, self.runs[row] = span_at(self.args[0], row), span_at(self.args[1], row)
            batch.dropped[row] = has_last and is_same(key, last)
            batch.has_dropped |= batch.dropped[row]
            self.is_first[row], last, has_last = not batch.dropped[row], key, True
        self.count, self.taken, self.last_key.size = batch.count, 0, 0
        return self.last_key.append(last.start, last.end - last.start)


@cython.final
cdef class RunReader(Reader):
    """Gives the values of the runs that `source` took last."""

    cdef FirstRuns source
    cdef Span rest, value  # of the run that is being read

    def __init__(self, FirstRuns source, type):
        Reader.__init__(self, [type])
        self.source = source

    def push_some(self):
        """Push a batch, and list the rows at which a new key starts. With no batch, give None."""
        cdef size_t count = 0, size = 0
        starts = []
        while count < BATCH and size < BATCH_BYTES:
            if self.rest.start == self.rest.end:
                if self.source.taken == self.source.count:
                    break
                if self.source.is_first[self.source.taken]:
                    starts.append(count)
                self.rest = self.source.runs[self.source.taken]
                self.source.taken += 1
            take_value(&self.rest, &self.value)
            set_span(self.outs[0], count, self.value)
            count, size = count + 1, size + (self.value.end - self.value.start)
        self.push(count)
        return starts if count else None
