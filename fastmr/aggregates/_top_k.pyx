"""The best k rows of each group.

`top` is the general case. The extremes of text are it with k = 1, and `collect` is it with no
bound.
"""

cimport cython
from libc.stdint cimport INT64_MIN, SIZE_MAX, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from fastmr._shuffle cimport Shuffler
from fastmr._sort cimport SortEntry, list_rows, sort_rows
from fastmr.aggregates._base cimport Aggregator, Blob
from fastmr.aggregates._heap cimport keep_lowest
from fastmr.aggregates._row_order cimport are_alike, compare_ranks, ordered
from fastmr.core._batch cimport (
    BATCH, LIST, NUMBER, Cell, Step, Vector, is_varlen, set_missing, set_span, set_text,
)
from fastmr.core._bits cimport (
    GOLDEN_RATIO, Span, copy_padded, hash_bytes, key_prefix, load, prefetch, store,
)
from fastmr.core._memory cimport Arena, Buffer, allocate, borrow_padded, scratch
from fastmr.core._row_encoding cimport (
    HEADER, Encode, compare_rows, put_header, row_size, value_of,
)

cdef enum:
    MOST_IN_ORDER = 16  # the largest k for which moving entries up costs less than a heap
    AHEAD = 8  # rows between prefetching a group's entries and adding to them


@cython.final
cdef class TopK(Aggregator):
    """Keeps the payloads of the `k` rows of lowest rank, at most one for each identity.

    One comparison with the group's threshold turns nearly all rows away. The others are appended
    to its candidates, which a heap prunes to k whenever they have doubled. For a small k they are
    inserted in order instead. A row whose rank starts with a missing value, or whose identity is
    missing, is passed over.

    A group's result is its entries if the aggregate `expands`, all its payloads if the column is
    a list, and otherwise its best payload.
    """

    def __init__(self, columns, Encode rank, Encode identity, Encode payload, k, bint expands):
        """`columns` are all that the encoders read, each once."""
        Step.__init__(self, columns)
        self.size, self.has_blob, self.keeps_every_row = sizeof(Candidates), True, k is None
        self.takes_raw_rows = self.reads_cells = True
        self.rank, self.identity, self.payload = rank, identity, payload
        self.k, self.expands = min(k or SIZE_MAX, SIZE_MAX), expands
        self.items, self.spare, self.slots, self.lists = Buffer(), Buffer(), Buffer(), Arena()

    @property
    def has_identity(self):
        return self.identity.arg_count > 0

    def spill_to(self, Shuffler shuffler):
        """Name the shuffle, of one bucket, that takes the entries of a group that is too large."""
        self.spilled = shuffler

    def finish_with(self, loaded):
        """Give an array's bytes as the result of that group."""
        self.loaded = borrow_padded(loaded)

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef uint64_t prefixes[BATCH]
        cdef uint32_t rows[BATCH]
        cdef const uint8_t* is_missing = self.rank.args[0].missing
        cdef size_t i, offset = self.offset
        cdef Candidates* candidates
        count = self.list_contenders(groups, count, rows, prefixes)
        if self.identity.arg_count or self.k == 1:
            count = self.drop_outranked(groups, count, rows, prefixes)
        if count and prefixes[0] < prefixes[count - 1]:
            reverse(rows, prefixes, count)  # in rising input, each row would beat all before it
        for i in range(count):
            candidates = <Candidates*>(groups[rows[min(i + AHEAD, count - 1)]] + offset)
            prefetch(candidates.entries.data)
            prefetch(<void*>(<size_t>candidates.entries.data + candidates.entries.size))
            candidates = <Candidates*>(groups[rows[i]] + offset)
            if prefixes[i] >= candidates.threshold and not is_missing[rows[i]]:
                self.admit(candidates, rows[i], prefixes[i])
        return 0

    cdef inline size_t list_contenders(self, uint8_t** groups, size_t count, uint32_t* rows,
                                       uint64_t* prefixes) noexcept nogil:
        """List and count the rows that pass their groups' thresholds, with their rank prefixes."""
        cdef const Vector* leading = self.rank.args[0]
        cdef uint64_t prefix, flip = 0 if self.rank.descending.data[0] else ~0ULL
        cdef size_t row, passed = 0, offset = self.offset
        cdef bint is_text = is_varlen(leading.kind), is_float = leading.kind == NUMBER
        cdef Cell cell
        for row in range(count):
            cell = leading.cells[row]
            if is_float:
                cell.integer = ordered(cell)
            prefix = flip ^ (key_prefix(cell.text, leading.lengths[row]) if is_text
                             else <uint64_t>(cell.integer ^ INT64_MIN))
            rows[passed], prefixes[passed] = row, prefix
            passed += prefix >= (<Candidates*>(groups[row] + offset)).threshold
        return passed

    cdef inline size_t drop_outranked(self, uint8_t** groups, size_t count, uint32_t* rows,
                                      uint64_t* prefixes) noexcept nogil:
        """Of neighbours that compete for one place, keep the best, without encoding the others."""
        cdef size_t i, kept = min(count, 1)
        cdef int order
        for i in range(1, count):
            order = 0
            if groups[rows[i]] == groups[rows[kept - 1]] and are_alike(
                    self.identity, rows[i], rows[kept - 1]):
                order = compare_ranks(self.rank, rows[i], rows[kept - 1])
            if order <= 0:
                kept += order == 0
                rows[kept - 1], prefixes[kept - 1] = rows[i], prefixes[i]
        return kept

    cdef int admit(self, Candidates* candidates, size_t row, uint64_t rank_prefix) except -1 nogil:
        if self.identity.arg_count and self.identity.args[0].missing[row]:
            return 0
        cdef size_t bound = self.rank.bound(row) + self.identity.bound(row)
        cdef uint8_t* entry = scratch(self.spare,
                                      HEADER + IDENTITY + bound + self.payload.bound(row))
        cdef uint8_t* value = self.rank.put(row, entry + HEADER)
        cdef uint8_t* payload = self.identity.put(row, value + IDENTITY)
        cdef uint8_t* end = self.payload.put(row, payload)
        cdef uint32_t identity_length = payload - value - IDENTITY
        put_header(entry, value - entry - HEADER, end - value)
        store(value, rank_prefix)
        memcpy(value + IDENTITY_LENGTH, &identity_length, sizeof(identity_length))
        if self.is_in_order():
            return self.insert(candidates, entry)
        memcpy(self.extend(&candidates.entries, end - entry), entry, end - entry)
        candidates.entries.size += end - entry
        candidates.count += 1
        return self.prune_if_due(candidates)

    cdef inline bint is_in_order(self) noexcept nogil:
        """Whether a group's entries are always settled."""
        return self.k <= MOST_IN_ORDER and not self.identity.arg_count

    cdef int insert(self, Candidates* candidates, const uint8_t* entry) except -1 nogil:
        """Put an entry among settled ones. If they are k already, the worst of all goes."""
        cdef Blob* entries = &candidates.entries
        cdef size_t _, place = 0, last = 0, kept = 0, size = row_size(entry)
        candidates.count = candidates.settled = min(candidates.count + 1, self.k)
        for _ in range(candidates.count - 1):
            last, kept = kept, kept + row_size(entries.data + kept)
            if is_better(entries.data + last, entry):
                place = kept
        if place == kept < entries.size and is_better(entries.data + kept, entry):
            return 0
        entries.size = kept
        if kept + size > entries.capacity:
            self.extend(entries, size * min(self.k + 1 - candidates.count, 2))
        if place < kept:
            memmove(entries.data + place + size, entries.data + place, kept - place)
        memcpy(entries.data + place, entry, size)
        entries.size += size
        if candidates.count == self.k:
            last = place if place == kept else last + size
            candidates.threshold = load(value_of(entries.data + last))
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        cdef Candidates* candidates = <Candidates*>state
        cdef const Candidates* more = <Candidates*>other
        cdef Span entries = entries_of(more)
        if self.is_in_order():
            while entries.start < entries.end:
                self.insert(candidates, entries.start)
                entries.start += row_size(entries.start)
        elif more.count:
            memcpy(self.extend(&candidates.entries, more.entries.size), more.entries.data,
                   more.entries.size)
            candidates.entries.size += more.entries.size
            candidates.count += more.count
            self.prune_if_due(candidates)
        return 0

    cdef int prune_if_due(self, Candidates* candidates) except -1 nogil:
        if candidates.count >= max(self.k, 2 * <size_t>candidates.settled):
            self.prune(candidates)
        return 0

    cdef int prune(self, Candidates* candidates) except -1 nogil:
        """Leave the best k entries, best first."""
        cdef size_t i, count = list_rows(entries_of(candidates), self.items)
        cdef SortEntry* items = <SortEntry*>self.items.data
        if self.identity.arg_count:
            count = self.keep_distinct(items, count)
        count = keep_lowest(items, count, self.k)
        sort_rows(items, count, self.spare)
        if count == self.k:
            candidates.threshold = load(value_of(items[count - 1].row))
        scratch(self.spare, candidates.entries.size)
        for i in range(count):
            self.spare.append(items[i].row, row_size(items[i].row))
        memcpy(candidates.entries.data, self.spare.data, self.spare.size)
        candidates.entries.size = self.spare.size
        candidates.count = candidates.settled = count
        return 0

    cdef Py_ssize_t keep_distinct(self, SortEntry* items, size_t count) except -1 nogil:
        """Keep the best entry of each identity, and return how many those are.

        This is no HashTable, whose cost for each batch a group's few candidates would not repay.
        """
        cdef size_t i, slot, kept = 0, capacity = 2 * count, size = capacity * sizeof(uint32_t)
        cdef uint32_t* slots = <uint32_t*>scratch(self.slots, size)  # an index in `items`, plus 1
        cdef uint64_t seed = <uint64_t>slots * GOLDEN_RATIO  # an address is hard to foresee
        cdef Span identity
        memset(slots, 0, size)
        for i in range(count):
            identity = identity_of(items[i].row)
            slot = hash_bytes(identity.start, identity.end - identity.start, seed) % capacity
            while slots[slot] and not is_same(identity, identity_of(items[slots[slot] - 1].row)):
                slot = (slot + 1) % capacity
            if not slots[slot]:
                items[kept] = items[i]
                slots[slot] = kept = kept + 1
            elif compare_rows(items[i].row, items[slots[slot] - 1].row) < 0:
                items[slots[slot] - 1] = items[i]
        return kept

    cdef void take_piece(self, uint8_t* state, uint8_t* piece, size_t size) noexcept nogil:
        cdef Candidates* rest = <Candidates*>state
        cdef Candidates* taken = <Candidates*>memset(piece, 0, sizeof(Candidates))
        taken.entries.data = rest.entries.data
        if rest.entries.size <= size:
            taken.entries.size, taken.count = rest.entries.size, rest.count
        while taken.count < rest.count and taken.entries.size < size:
            taken.entries.size += row_size(taken.entries.data + taken.entries.size)
            taken.count += 1
        rest.entries.data += taken.entries.size
        rest.entries.size -= taken.entries.size
        rest.count -= taken.count

    cdef int spill(self, uint8_t* state) except -1 nogil:
        cdef Candidates* candidates = <Candidates*>state
        cdef Span entries = entries_of(candidates)
        cdef const uint8_t* entry = entries.start
        if self.spilled is None:
            return 0
        while entry < entries.end:
            if self.identity.arg_count:
                self.spill_by_identity(entry)
            else:
                self.spilled.add_row(rank_of(entry), Span(value_of(entry), entry + row_size(entry)),
                                     0)
            entry += row_size(entry)
        candidates.entries.size = candidates.count = candidates.settled = 0
        return 0

    cdef int spill_by_identity(self, const uint8_t* entry) except -1 nogil:
        """Spill an entry whole, under a key of its identity's length, its identity and its rank."""
        cdef const uint8_t* identity = value_of(entry) + IDENTITY_LENGTH
        cdef Span rank = rank_of(entry)
        self.spare.size = 0
        self.spare.append(identity, identity_of(entry).end - identity)
        self.spare.append(rank.start, rank.end - rank.start)
        return self.spilled.add_row(Span(self.spare.data, self.spare.data + self.spare.size),
                                    Span(entry, entry + row_size(entry)), 0)

    cdef inline int settle(self, Candidates* candidates) except -1 nogil:
        """Leave a group's final entries, best first."""
        return self.prune(candidates) if candidates.count != candidates.settled else 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        cdef Span entries
        self.lists.reset()
        for row in range(count):
            if out.kind != LIST:
                self.settle(<Candidates*>(groups[row] + self.offset))
            entries = entries_of(<Candidates*>(groups[row] + self.offset))
            if self.loaded is not None:
                set_text(out, row, self.loaded.data, self.loaded.size)
            elif entries.start == entries.end:
                set_missing(out, row)
            elif out.kind == LIST:
                self.finish_list(entries, out, row)
            else:
                set_span(out, row, entries if self.expands else payload_of(entries.start))
        return 0

    cdef int finish_list(self, Span entries, Vector* out, size_t row) except -1 nogil:
        """Join all the payloads, in order of rank."""
        cdef size_t i, count = list_rows(entries, self.items)
        cdef SortEntry* items = <SortEntry*>self.items.data
        cdef uint8_t* start = allocate(self.lists, entries.end - entries.start)
        cdef uint8_t* end = start
        cdef Span payload
        sort_rows(items, count, self.spare)
        for i in range(count):
            payload = payload_of(items[i].row)
            end = copy_padded(end, payload.start, payload.end - payload.start)
        set_span(out, row, Span(start, end))
        return 0


cdef inline void reverse(uint32_t* rows, uint64_t* prefixes, size_t count) noexcept nogil:
    cdef size_t i, other
    for i in range(count // 2):
        other = count - 1 - i
        rows[i], rows[other] = rows[other], rows[i]
        prefixes[i], prefixes[other] = prefixes[other], prefixes[i]


cdef inline bint is_better(const uint8_t* entry, const uint8_t* other) noexcept nogil:
    cdef uint64_t prefix = load(value_of(entry)), other_prefix = load(value_of(other))
    return compare_rows(entry, other) < 0 if prefix == other_prefix else prefix > other_prefix


cdef inline Span entries_of(const Candidates* candidates) noexcept nogil:
    return Span(candidates.entries.data, candidates.entries.data + candidates.entries.size)
