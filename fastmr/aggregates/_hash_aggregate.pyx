"""Grouping: aggregating rows in a hash table that stays within a budget.

What the table has no room for goes to the shuffle, as partial states or raw rows. That one rule
is the map side's combiner, and also how a reduce task splits a partition that is too large.
"""

cimport cython
from libc.stdint cimport UINT64_MAX, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fastmr._shuffle cimport Shuffler
from fastmr.aggregates._base cimport Aggregator, Blob
from fastmr.aggregates._raw_rows cimport RawRows, is_raw, raw_rows
from fastmr.aggregates._seen_keys cimport SeenKeys
from fastmr.aggregates._streaks cimport count_streaks, list_streaks
from fastmr.aggregates._table_policy cimport WINDOW, TablePolicy
from fastmr.core._batch cimport (
    BATCH, Batch, Cell, Column, Reader, Step, Vector, clear_missing, set_text, set_value, span_at,
    value_at,
)
from fastmr.core._bits cimport Span, bucket_of, copy_padded, prefetch_bytes
from fastmr.core._expand cimport BATCH_BYTES
from fastmr.core._hash_table cimport HashTable
from fastmr.core._memory cimport Buffer, ObjectArray, scratch

cdef enum:
    FIRST_CAPACITY = 2 * BATCH  # slots
    CACHED_BYTES = 1 << 20  # a table up to this size is kept sparse, and always worth having
    PIECE_BYTES = 1 << 16  # of a blob, in one row of the shuffle
    RUN_ROWS = 128  # for each key, which repay the sending of its key and states
    MOST_GROWING = 1 << 13  # groups that keep every row, beyond which each row misses the cache
    SEEN_WINDOW = 1 << 19  # lookups in `seen` before its hit rate counts
    SEEN_LOOKUPS_PER_HIT = 2048  # at most; far repeats are rare at first, and grow common

cdef double MOST_STREAKS = 0.75  # for each row, for folding them to pay
cdef double MIN_GROWTH = 1.5  # for moving the slots to pay

cdef uint32_t ALL_ROWS[BATCH]
ALL_ROWS[:] = list(range(BATCH))


@cython.final
cdef class HashAggregate(Step):
    """Aggregates rows by `key`.

    A partial aggregation gives the rows to the `updated` aggregators. Where keys hardly repeat,
    or only in streaks, it bypasses the table for a while; for good, if many groups keep every row.
    With no aggregators, a key that is in the shuffle need not go again, and `seen` tells which.

    A final aggregation merges the rows' stored `states`. If one group outgrows the table by
    itself, no other hash could split it. That large group stays, spilling what it keeps, and all
    other keys overflow.
    """

    cdef HashTable table
    cdef TablePolicy policy
    cdef ObjectArray aggregators, updated, with_blobs
    cdef size_t state_size, budget
    cdef Shuffler overflow
    cdef RawRows raw  # or None
    cdef readonly bint has_overflowed
    cdef bint is_final, is_full
    cdef public bint has_one_key  # in all the rows of a partial aggregation
    cdef bint sends_runs  # of kept rows early, so that the same memory serves again
    cdef uint8_t* large_group  # its states, or NULL
    cdef Buffer loose  # the states of rows that the table did not take
    cdef Buffer incoming, outgoing  # stored states: a batch unpacked, and one packed
    cdef Column leaving_keys, leaving_states  # of groups on their way out of the table
    cdef SeenKeys seen
    cdef bint has_indexed  # whether this task has added any key to `seen`
    cdef uint64_t seen_lookups, seen_hits

    def __init__(self, Column key, Column states, aggregators, updated, Shuffler overflow,
                 size_t budget, uint64_t seed, SeenKeys seen=None):
        cdef Aggregator aggregator
        self.is_final = states is not None
        values = [column for step in updated for column in (<Step>step).inputs]
        Step.__init__(self, [key, states] if self.is_final else [key, *values])
        for aggregator in aggregators:
            aggregator.offset = self.state_size
            self.state_size += aggregator.size
            self.sends_runs |= aggregator.keeps_every_row and not self.is_final
        self.table = HashTable(self.state_size, FIRST_CAPACITY, seed)
        self.policy = TablePolicy(self.table)
        for aggregator in aggregators:
            aggregator.arena = self.table.arena
        self.aggregators, self.updated = ObjectArray(aggregators), ObjectArray(updated)
        self.with_blobs = ObjectArray([a for a in aggregators if (<Aggregator>a).has_blob])
        if self.is_final or len(updated) == len(aggregators):
            self.raw = raw_rows(aggregators, self.state_size)
        self.overflow, self.budget, self.seen = overflow, budget, seen
        self.loose, self.incoming, self.outgoing = Buffer(), Buffer(), Buffer()
        self.leaving_keys, self.leaving_states = Column(key.type), Column(key.type)

    @property
    def has_large_group(self):
        return self.large_group != NULL

    def flush(self):
        """Send every group to the shuffle, unless a large one is all that the table holds."""
        self.seen = None  # no row will follow, so indexing these would be wasted
        with nogil:
            if not self.large_group:
                self.flush_table()
        self.overflow.flush()
        self.has_overflowed = False

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        cdef size_t count = batch.count, groups = self.table.count, absent
        if self.has_one_key:
            return self.update_one_group(keys, count)
        if self.large_group:
            return self.merge_large_group(keys, count)
        if self.policy.rows_seen < self.policy.bypass_until:
            return self.bypass(keys, count)
        if not self.is_full:
            self.is_full = not self.make_room(count)
        absent = self.table.find(keys, count, not self.is_full)
        if self.table.count > groups + count // 16:  # else the table is plainly the better way
            self.policy.followers += self.count_followers(count)
        self.start_loose_states(self.table.absent, absent)
        self.aggregate(count)
        if absent:
            self.table.keep_absent(keys, absent, &self.leaving_keys.vector)
            self.watch_for_cycle(absent)
            if self.pack_raw(self.table.absent, absent):
                self.send_values(&self.leaving_keys.vector, absent)
            else:
                self.send(&self.leaving_keys.vector, absent)
        return self.adapt(count, count - absent)

    cdef int update_one_group(self, const Vector* keys, size_t count) except -1 nogil:
        """Only the first row's key is looked up."""
        cdef size_t i
        self.table.find(keys, 1, True)
        cdef uint8_t** groups = self.table.states
        if groups[1] != groups[0]:  # else they are still there from the last batch
            for i in range(1, BATCH):
                groups[i] = groups[0]
        for i in range(self.updated.count):
            (<Aggregator>self.updated.items[i]).update_one(groups, count)
        return self.adapt(count, count)

    cdef int bypass(self, const Vector* keys, size_t count) except -1 nogil:
        """Send each streak on as a group of its own, or each row."""
        cdef size_t sent
        self.table.hash(keys, count)
        if self.count_followers(count):
            sent = self.fold_streaks(keys, count)
            self.watch_for_cycle(sent)
            self.send(&self.leaving_keys.vector, sent)
        else:
            self.watch_for_cycle(count)
            self.send_rows(keys, count)
        self.table.arena.reset()  # the table is empty, so this held only their blobs
        return self.adapt(count, 0)

    cdef void watch_for_cycle(self, size_t count) noexcept nogil:
        """Let the table grow after all, if the keys that are leaving come round again."""
        cdef size_t most_keys = self.budget // (2 * self.table.stride)
        if not self.is_final and self.policy.finds_cycle(count, most_keys):
            self.is_full = False

    cdef size_t count_followers(self, size_t count) noexcept nogil:
        """The rows that would join the one before them, or none if that would not pay."""
        if self.is_final or self.sends_runs:
            return 0
        cdef size_t streaks = count_streaks(self.table.hashes, count)
        return count - streaks if streaks <= count * MOST_STREAKS else 0

    cdef Py_ssize_t fold_streaks(self, const Vector* keys, size_t count) except -1 nogil:
        """Aggregate each streak in loose states, list its key in `leaving_keys`, and count them."""
        cdef uint8_t is_first[BATCH]
        cdef size_t streaks = list_streaks(keys, self.table.hashes, count, is_first,
                                           self.table.absent)
        cdef size_t row, begun = 0, size = self.state_size
        self.start_loose_states(self.table.absent, streaks)
        for row in range(count):
            begun += is_first[row]
            self.table.states[row] = self.loose.data + (begun - 1) * size
        self.aggregate(count)
        self.table.keep_absent(keys, streaks, &self.leaving_keys.vector)
        return streaks

    cdef int send_rows(self, const Vector* keys, size_t count) except -1 nogil:
        if self.pack_raw(ALL_ROWS, count):
            return self.send_values(keys, count)
        self.start_loose_states(ALL_ROWS, count)
        self.aggregate(count)
        return self.send(keys, count)

    cdef inline int pack_raw(self, const uint32_t* rows, size_t count) except -1 nogil:
        if self.raw is None or self.is_final:
            return False
        return self.raw.pack(rows, count, &self.leaving_states.vector)

    cdef int merge_large_group(self, const Vector* keys, size_t count) except -1 nogil:
        """Merge the large group's rows, and send the others on as they came."""
        cdef uint32_t own[BATCH]
        cdef size_t row, sent = 0, absent
        absent = self.table.find(keys, count, False)  # a lone key is in its first slot
        for row in range(count):
            if sent < absent and self.table.absent[sent] == row:
                self.overflow.add_row(span_at(keys, row), span_at(self.args[1], row),
                                      bucket_of(self.table.hashes[row], self.overflow.buckets))
                sent, self.has_overflowed = sent + 1, True
            else:
                own[row - sent] = row
        self.merge_rows(own, count - sent)
        return self.spill_large_group()

    cdef int spill_large_group(self) except -1 nogil:
        cdef size_t i
        for i in range(self.with_blobs.count):
            (<Aggregator>self.with_blobs.items[i]).spill(
                self.large_group + (<Aggregator>self.with_blobs.items[i]).offset)
        return 0

    cdef int make_room(self, size_t count) except -1 nogil:
        """Return whether the table takes `count` more keys, after growing if that pays.

        It grows when half full, or a quarter full while it is cheap to keep sparse. If it cannot
        grow, it takes keys until its slots or its arena are three quarters full.
        """
        cdef size_t capacity = self.table.capacity, size = capacity * self.table.stride
        cdef size_t needed = self.table.count + count
        cdef bint is_cached = size <= CACHED_BYTES
        cdef size_t sparse = capacity // (4 if is_cached and not self.is_final else 2)
        if self.table.count > 1 and self.table.arena.used > self.arena_budget() * 3 // 4:
            return False
        if self.table.count <= sparse and needed <= capacity * 3 // 4:
            return True
        cdef double growth = self.affordable_growth(size)
        if growth >= MIN_GROWTH and (self.is_final or is_cached or self.policy.should_grow()):
            self.table.resize(<size_t>(capacity * growth))
        return needed <= self.table.capacity * 3 // 4

    cdef double affordable_growth(self, size_t size) noexcept nogil:
        """The factor by which slots of `size` bytes should grow: a step, or all that is left."""
        # Long keys grow with the slots, and the old slots are held while they are moved.
        cdef double most = self.budget / (1.5 * size + self.table.arena.used)
        cdef double step = 2 if self.is_final else 4
        return most if most < 2.5 * step else step  # a small last step would not pay

    cdef inline size_t arena_budget(self) noexcept nogil:
        """Bytes for long keys and blobs: what the slots leave, and at least a quarter."""
        return max(self.budget - min(self.budget, self.table.slots.capacity), self.budget // 4)

    cdef int start_loose_states(self, const uint32_t* rows, size_t count) except -1 nogil:
        """Give empty states to the listed rows."""
        cdef size_t i, size = self.state_size
        cdef uint8_t* states = scratch(self.loose, count * size)
        memset(states, 0, count * size)
        for i in range(count):
            self.table.states[rows[i]] = states + i * size
        return 0

    cdef int aggregate(self, size_t count) except -1 nogil:
        cdef size_t i
        if not self.is_final:
            for i in range(self.updated.count):
                (<Aggregator>self.updated.items[i]).update(self.table.states, count)
        elif self.state_size:
            self.merge_rows(ALL_ROWS, count)
        return 0

    cdef int merge_rows(self, const uint32_t* rows, size_t count) except -1 nogil:
        """Merge the listed rows into their groups."""
        cdef uint32_t raw[BATCH]
        cdef uint32_t stored[BATCH]
        cdef uint8_t* groups[BATCH]
        cdef size_t i, row, raw_count = 0, state_size = self.state_size
        for i in range(count):
            raw[raw_count] = stored[i - raw_count] = row = rows[i]
            groups[i - raw_count] = self.table.states[row]
            raw_count += is_raw(self.args[1].lengths[row], state_size)
        if raw_count:
            self.raw.update(self.args[1], self.table.states, raw, raw_count)
        self.unpack_states(stored, count - raw_count)
        for i in range(self.aggregators.count):
            (<Aggregator>self.aggregators.items[i]).merge_all(
                groups, self.incoming.data, state_size, count - raw_count)
        return 0

    cdef int adapt(self, size_t rows, size_t hits) except -1 nogil:
        """Count a batch, and act if the table is over budget, or full of keys that are stale."""
        cdef size_t groups = self.table.count
        self.policy.count(rows, hits)
        if self.table.arena.used > self.arena_budget():
            if self.is_final and groups == 1 and not self.has_overflowed:
                return self.keep_large_group()
            return self.flush_or_give_up()
        if self.sends_runs and self.raw is not None and groups > MOST_GROWING:
            self.policy.bypass_until = UINT64_MAX
            return self.flush_table()
        if self.sends_runs and self.policy.rows_in_table > max(groups * RUN_ROWS, WINDOW):
            return self.flush_table()
        return self.flush_or_give_up() if self.is_full and self.policy.is_stale(rows, hits) else 0

    cdef int flush_or_give_up(self) except -1 nogil:
        if not self.is_final:
            self.policy.give_up_unless_paid()
        return self.flush_table()

    cdef int keep_large_group(self) except -1 nogil:
        cdef size_t position = 0
        self.table.list_groups(&position, &self.leaving_keys.vector)
        self.large_group = self.table.states[0]
        return self.spill_large_group()

    cdef int flush_table(self) except -1 nogil:
        cdef size_t count, position = 0
        while self.table.count and position < self.table.capacity:
            count = self.table.list_groups(&position, &self.leaving_keys.vector)
            self.table.hash_groups(count)
            self.send(&self.leaving_keys.vector, count)
        self.clear()
        return 0

    cdef void clear(self) noexcept nogil:
        self.table.clear()
        self.policy.clear()
        self.is_full = False

    cdef int send(self, const Vector* keys, size_t count) except -1 nogil:
        """Pass on the groups that these keys, and the table's `hashes` and `states`, describe."""
        cdef Vector* values = &self.leaving_states.vector
        cdef size_t row, blobs = 0, state_size = self.state_size
        if self.seen is not None and self.drop_seen(keys, &count):
            keys = &self.leaving_keys.vector
        for row in range(count if self.with_blobs.count else 0):
            blobs |= self.blob_bytes(self.table.states[row])
        if not blobs:
            for row in range(count):
                set_text(values, row, self.table.states[row], state_size)
            return self.send_values(keys, count)
        self.has_overflowed = True
        for row in range(count):
            self.send_in_pieces(span_at(keys, row), self.table.states[row],
                                bucket_of(self.table.hashes[row], self.overflow.buckets))
        return 0

    cdef int send_values(self, const Vector* keys, size_t count) except -1 nogil:
        """Pass on these keys, each with its value in `leaving_states`."""
        cdef Cell buckets[BATCH]
        cdef size_t row, bucket_count = self.overflow.buckets
        for row in range(count):
            buckets[row].integer = bucket_of(self.table.hashes[row], bucket_count)
        self.has_overflowed = True
        return self.overflow.add(keys, &self.leaving_states.vector, buckets, count)

    cdef int send_in_pieces(self, Span key, uint8_t* states, size_t bucket) except -1 nogil:
        """Send a group that has blobs as one row or more, so that none of them need be large."""
        cdef size_t size = max(min(<size_t>PIECE_BYTES, self.overflow.capacity // 4),
                               <size_t>(key.end - key.start))  # each repeats the key
        while True:
            self.pack_piece(states, size)
            self.overflow.add_row(
                key, Span(self.outgoing.data, self.outgoing.data + self.outgoing.size), bucket)
            if not self.blob_bytes(states):
                return 0

    cdef inline size_t blob_bytes(self, const uint8_t* states) noexcept nogil:
        """Whoever asks is about to read them, so they are prefetched."""
        cdef const Blob* blob
        cdef size_t i, total = 0
        for i in range(self.with_blobs.count):
            blob = <Blob*>(states + (<Aggregator>self.with_blobs.items[i]).offset)
            total += blob.size
            if blob.size:
                prefetch_bytes(blob.data, min(blob.size, 128))
        return total

    cdef int drop_seen(self, const Vector* keys, size_t* count) except -1 nogil:
        """Put in `leaving_keys` those that the shuffle may lack, or return false to send all."""
        cdef const uint8_t* stored[BATCH]
        cdef size_t new
        if (self.seen_lookups > SEEN_WINDOW
                and self.seen_hits < self.seen_lookups // SEEN_LOOKUPS_PER_HIT):
            return False
        if self.overflow.retained is not None:
            self.has_indexed |= self.seen.add(self.overflow.retained, self.table.seed) > 0
            with gil:
                self.overflow.retained = None
        if not self.has_indexed:
            return False
        new = self.seen.list_new(keys, self.table.hashes, count[0], self.table.absent, stored)
        self.table.keep_absent(keys, new, &self.leaving_keys.vector)
        self.seen_lookups += count[0]
        self.seen_hits += count[0] - new
        count[0] = new
        return True

    cdef int pack_piece(self, uint8_t* states, size_t size) except -1 nogil:
        """Move a piece of each state to `outgoing`, without pointers, and their blobs after all."""
        cdef uint8_t* pieces = scratch(self.outgoing, self.state_size)
        cdef Blob blob
        cdef size_t i, offset
        for i in range(self.aggregators.count):
            offset = (<Aggregator>self.aggregators.items[i]).offset
            (<Aggregator>self.aggregators.items[i]).take_piece(
                states + offset, pieces + offset, size)
        self.outgoing.size = self.state_size
        for i in range(self.with_blobs.count):
            offset = (<Aggregator>self.with_blobs.items[i]).offset
            blob = (<Blob*>(self.outgoing.data + offset))[0]
            (<Blob*>(self.outgoing.data + offset)).data = NULL
            self.outgoing.append(blob.data, blob.size)
        return self.outgoing.append(b"", self.outgoing.size & 1)  # an odd size means a raw row

    cdef int unpack_states(self, const uint32_t* rows, size_t count) except -1 nogil:
        """Copy some rows' stored states to `incoming`, aligned, and point them at their blobs."""
        cdef uint8_t* state = scratch(self.incoming, count * self.state_size)
        cdef const uint8_t* stored
        cdef Blob* blob
        cdef size_t row, i
        for row in range(count):
            stored = self.args[1].cells[rows[row]].text
            copy_padded(state, stored, self.state_size)
            stored += self.state_size
            for i in range(self.with_blobs.count):
                blob = <Blob*>(state + (<Aggregator>self.with_blobs.items[i]).offset)
                blob.data = <uint8_t*>stored
                stored += blob.size
            state += self.state_size
        return 0


@cython.final
cdef class GroupReader(Reader):
    """Gives a table's finished groups: the key, and the result of each aggregator."""

    cdef HashAggregate source
    cdef Buffer is_wanted  # for each aggregator; one that is not may fail to finish

    def __init__(self, HashAggregate source, types, is_wanted):
        Reader.__init__(self, types)
        self.source, self.is_wanted = source, Buffer().assign(bytes(is_wanted))

    def push_all(self, bint ensures_group=False):
        """Push, count and forget the groups. If asked, no group at all gives an empty one."""
        cdef Vector* keys = &self.source.leaving_keys.vector
        cdef size_t position = 0, groups = self.source.table.count
        with nogil:
            if ensures_group and not groups:
                self.source.start_loose_states(ALL_ROWS, 1)
                set_text(keys, 0, self.source.loose.data, 0)
                self.push_groups(1)
            while groups and position < self.source.table.capacity:
                self.push_groups(self.source.table.list_groups(&position, keys))
            self.source.clear()
        return groups

    def push_large_group(self):
        """Push the table's large group, which stays there."""
        cdef size_t position = 0
        with nogil:
            self.push_groups(
                self.source.table.list_groups(&position, &self.source.leaving_keys.vector))

    cdef int push_groups(self, size_t count) except -1 nogil:
        """Push the groups that the table has listed, in several batches if they are large."""
        cdef const Vector* keys = &self.source.leaving_keys.vector
        cdef uint8_t** states = self.source.table.states
        cdef size_t group, first = 0, size = 0
        for group in range(count):
            set_value(self.outs[0], group - first, value_at(keys, group))
            size += keys.lengths[group] + self.source.blob_bytes(states[group])
            if size >= BATCH_BYTES or group + 1 == count:
                self.push_batch(states + first, group + 1 - first)
                first, size = group + 1, 0
        return 0

    cdef int push_batch(self, uint8_t** states, size_t count) except -1 nogil:
        cdef size_t i
        for i in range(self.source.aggregators.count):
            if self.is_wanted.data[i]:
                clear_missing(self.outs[1 + i])
                (<Aggregator>self.source.aggregators.items[i]).finish(
                    states, count, self.outs[1 + i])
        return self.push(count)
