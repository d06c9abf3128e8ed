"""Sorting rows by key: cutting them into ranges that fit the cache, and a radix sort for each.

Ranges take the place of a merge. They are in order by construction, so each is sorted and
written on its own, by any thread.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._bits cimport (
    Span, compare_bytes, key_prefix, leading_zeros, mask_if, prefetch, shared_length, wide,
)
from fastmr._memory cimport Buffer, View, reserve, scratch
from fastmr._pipeline cimport BATCH, Batch, Column, Reader, Step, Vector
from fastmr._rows cimport HEADER, key_length, put_header, row_size, show_row, show_rows
from fastmr._shuffle cimport Extent, gather_some

cdef enum:
    CACHED = 7  # key bytes in a prefix; the next three bits say how many of them the key has
    FEW = 32  # items that the last five bits can number
    GOES_ON = CACHED * FEW  # the last byte of a prefix that the key may outlast
    GATHERED = 1 << 16
    ABREAST = 8  # binary searches whose loads overlap
    MOST_BITS = 11  # in a digit


cdef struct Slice:
    size_t start, count


cdef Py_ssize_t list_rows(Span rows, Buffer items) except -1 nogil:
    """Make an item of each row, and count them."""
    items.size = 0
    while rows.start < rows.end:
        (<Item*>reserve(items, sizeof(Item))).row = rows.start
        items.size += sizeof(Item)
        rows.start += row_size(rows.start)
    return items.size // sizeof(Item)


cdef int sort_rows(Item* items, size_t count, Buffer spare) except -1 nogil:
    if count > 1:
        radix_sort(items, <Item*>scratch(spare, count * sizeof(Item)), count,
                   load_prefixes(items, count, 0))
    return 0


cdef size_t load_prefixes(Item* items, size_t count, size_t depth) noexcept nogil:
    """Cache each key from where the keys first differ, at `depth` or later, and return where."""
    cdef const uint8_t* first = items[0].row + HEADER + depth
    cdef size_t i, left, shared = key_length(items[0].row) - depth
    for i in range(1, count):
        if not shared:
            break
        shared = shared_length(first, items[i].row + HEADER + depth,
                               min(shared, key_length(items[i].row) - depth))
    depth += shared
    for i in range(count):
        left = min(key_length(items[i].row) - depth, CACHED)
        items[i].prefix = key_prefix(items[i].row + HEADER + depth, left) | left * FEW
    return depth


cdef void radix_sort(Item* items, Item* spare, size_t count, size_t depth) noexcept nogil:
    """Looping on the largest bucket, and recursing on the others, bounds the stack."""
    cdef uint32_t ends[1 << MOST_BITS]
    cdef uint64_t difference
    cdef size_t i, bits
    cdef Slice largest
    while count > FEW:
        difference = 0
        for i in range(count):
            difference |= items[i].prefix ^ items[0].prefix
        if difference:
            bits = min(64 - leading_zeros(count), MOST_BITS)
            distribute(items, spare, count, max(64 - <int>bits - leading_zeros(difference), 0),
                       1 << bits, ends)
            largest = sort_all_but_largest(items, spare, ends, 1 << bits, depth)
            items, count = items + largest.start, largest.count
        elif items[0].prefix & 0xFF == GOES_ON:
            depth = load_prefixes(items, count, depth + CACHED)
        else:
            return  # the keys are equal
    sort_few(items, count, depth)


cdef inline void distribute(Item* items, Item* spare, size_t count, int shift, size_t buckets,
                            uint32_t* ends) noexcept nogil:
    """Order the items by one digit of their prefixes, and say where each bucket ends."""
    cdef size_t i, bucket
    cdef uint32_t total = 0
    memset(ends, 0, buckets * sizeof(uint32_t))
    for i in range(count):
        ends[items[i].prefix >> shift & (buckets - 1)] += 1
    for i in range(buckets):
        ends[i], total = total, total + ends[i]
    for i in range(count):
        bucket = items[i].prefix >> shift & (buckets - 1)
        spare[ends[bucket]] = items[i]
        ends[bucket] += 1
    memcpy(items, spare, count * sizeof(Item))


cdef inline Slice sort_all_but_largest(Item* items, Item* spare, const uint32_t* ends,
                                       size_t buckets, size_t depth) noexcept nogil:
    """Neighbours that are few together are sorted as one."""
    cdef Slice next, largest = Slice(0, 0)
    cdef size_t bucket = 0, start = 0
    while bucket < buckets:
        bucket += 1
        while bucket < buckets and ends[bucket] - start <= FEW:
            bucket += 1
        next, start = Slice(start, ends[bucket - 1] - start), ends[bucket - 1]
        if next.count > largest.count:
            next, largest = largest, next
        radix_sort(items + next.start, spare, next.count, depth)
    return largest


cdef void sort_few(Item* items, size_t count, size_t depth) noexcept nogil:
    """Sort by prefix, then each run of equal prefixes by what follows them."""
    cdef size_t i, start = 0
    if count > 1:
        place_by_rank(items, count)
    for i in range(1, count + 1):
        if i == count or items[i].prefix != items[start].prefix:
            if i - start > 1 and items[start].prefix & 0xFF == GOES_ON:
                sort_few(items + start, i - start,
                         load_prefixes(items + start, i - start, depth + CACHED))
            start = i


cdef wide place_by_rank(Item* items, size_t count) noexcept nogil:
    """An item's place is the number of lower ones. Counting them all has no branch to miss."""
    cdef uint64_t words[FEW]
    cdef const uint8_t* rows[FEW]
    cdef size_t i, j, rank
    memset(words, 0xFF, sizeof(words))
    for i in range(count):
        words[i], rows[i] = items[i].prefix | i, items[i].row
    for i in range(count):
        rank = 0
        for j in range(FEW):
            rank += words[j] < words[i]
        items[rank] = Item(words[i] ^ i, rows[i])


@cython.final
cdef class RowReader(Reader):
    """Gives the keys and values of the rows in its buffer, as they lie or sorted."""

    cdef readonly Buffer rows
    cdef Buffer items, spare
    cdef size_t position, count

    def __init__(self, type):
        Reader.__init__(self, [type, type])
        self.rows, self.items, self.spare = Buffer(), Buffer(), Buffer()

    def load(self, bint sorts=False, size_t limit=-1):
        """Get ready to push the rows, or the first `limit` of them, and return how many."""
        cdef Span rows = Span(self.rows.data, self.rows.data + self.rows.size)
        with nogil:
            self.count = list_rows(rows, self.items)
            if sorts:
                sort_rows(<Item*>self.items.data, self.count, self.spare)
        self.position, self.count = 0, min(self.count, limit)
        return self.count

    def push_extents(self, extents):
        """Push the rows of some extents as they lie, gathering only what the cache holds."""
        cdef View view = View(extents)
        cdef const Extent* next = <Extent*>view.data
        cdef const Extent* end = <Extent*>(view.data + view.size)
        cdef Span rows
        with nogil:
            while next < end:
                next += gather_some(next, end - next, GATHERED, self.rows)
                rows = Span(self.rows.data, self.rows.data + self.rows.size)
                while rows.start < rows.end:
                    self.push(show_rows(&rows, self.outs[0], self.outs[1]))

    def push_all(self):
        with nogil:
            while self.position < self.count:
                self.push_batch()

    def push_some(self):
        """Push a batch, and return false if there was none."""
        if self.position == self.count:
            return False
        with nogil:
            self.push_batch()
        return True

    cdef int push_batch(self) except -1 nogil:
        cdef const Item* items = <Item*>self.items.data + self.position
        cdef size_t i, count = min(<size_t>BATCH, self.count - self.position)
        cdef Vector* keys = self.outs[0]
        cdef Vector* values = self.outs[1]
        for i in range(count):
            prefetch(items[i].row + 64)
            show_row(items[i].row, keys, values, i)
        self.position += count
        return self.push(count)


@cython.final
cdef class Sample(Step):
    """Keeps every `stride`-th key."""

    cdef Buffer keys  # as rows
    cdef size_t stride, next

    def __init__(self, Column key, size_t stride):
        Step.__init__(self, [key])
        self.keys, self.stride = Buffer(), stride

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        while self.next < batch.count:
            put_header(reserve(self.keys, HEADER), keys.lengths[self.next], 0)
            self.keys.size += HEADER
            self.keys.append(keys.cells[self.next].text, keys.lengths[self.next])
            self.next += self.stride
        self.next -= batch.count
        return 0

    def splitters(self, size_t ranges):
        """Keys that cut the sample into about `ranges` equal ranges, or into single keys.

        Each cut moves up to half a range to where the shortest key makes it.
        """
        cdef Buffer listed = Buffer(), spare = Buffer()
        cdef size_t i, count, cut, best
        cdef Item* items
        with nogil:
            count = list_rows(Span(self.keys.data, self.keys.data + self.keys.size), listed)
            items = <Item*>listed.data
            sort_rows(items, count, spare)
            for i in range(1, count):
                items[i].prefix = distinguishing_length(items[i - 1].row, items[i].row)
        ranges = min(ranges, count)
        splitters = []
        for i in range(1, ranges):
            best = i * count // ranges
            for cut in range((2 * i - 1) * count // (2 * ranges) + 1,
                             (2 * i + 1) * count // (2 * ranges) + 1):
                if items[cut].prefix < items[best].prefix:
                    best = cut
            splitters.append(items[best].row[HEADER:HEADER + items[best].prefix])
        return splitters


cdef inline size_t distinguishing_length(const uint8_t* below, const uint8_t* above) noexcept nogil:
    cdef size_t limit = min(key_length(below), key_length(above))
    return min(shared_length(below + HEADER, above + HEADER, limit) + 1, key_length(above))


cdef inline void count_below(const uint64_t* sorted, size_t count, const uint64_t* words,
                             size_t* below) noexcept nogil:
    cdef const uint64_t* places[ABREAST]
    cdef size_t i, half, size = count + 1
    for i in range(ABREAST):
        places[i] = sorted
    while size > 1:
        half = size // 2
        size -= half
        for i in range(ABREAST):
            places[i] = <uint64_t*>(<size_t>places[i] + (8 * half & mask_if(places[i][half - 1] < words[i])))
    for i in range(ABREAST):
        below[i] = places[i] - sorted


@cython.final
cdef class RangeOf(Step):
    """How many of the sorted `splitters` are at or below each key."""

    cdef Buffer texts, spans, prefixes
    cdef size_t count, shared  # all splitters start with the same `shared` bytes

    def __init__(self, Column key, type, splitters):
        Step.__init__(self, [key], [type])
        cdef Span* span
        self.count, self.texts = len(splitters), Buffer().assign(b"".join(splitters))
        self.spans = Buffer(self.count * sizeof(Span))
        self.prefixes = Buffer(self.count * sizeof(uint64_t))
        cdef Span* spans = <Span*>self.spans.data
        cdef const uint8_t* text = self.texts.data
        for i, splitter in enumerate(splitters):
            spans[i] = Span(text, text + <size_t>len(splitter))
            text = spans[i].end
        if splitters:
            self.shared = shared_length(spans[0].start, spans[self.count - 1].start,
                                        min(len(splitters[0]), len(splitters[-1])))
        for i in range(self.count):
            span = &spans[i]
            (<uint64_t*>self.prefixes.data)[i] = self.prefix(span.start, span.end - span.start)

    cdef inline uint64_t prefix(self, const uint8_t* key, size_t length) noexcept nogil:
        """Eight bytes from after the shared ones, or a bound if the key lacks those."""
        cdef size_t shared = shared_length(key, self.texts.data, min(self.shared, length))
        if shared < self.shared:
            return mask_if(shared < length and key[shared] > self.texts.data[shared])
        return key_prefix(key + shared, length - shared)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        cdef const uint64_t* splitters = <uint64_t*>self.prefixes.data
        cdef uint64_t prefixes[BATCH]
        cdef size_t below[BATCH]
        cdef size_t row, count = batch.count
        for row in range(count):
            prefixes[row] = self.prefix(keys.cells[row].text, keys.lengths[row])
        memset(prefixes + count, 0, -count % ABREAST * sizeof(uint64_t))
        for row in range((count + ABREAST - 1) // ABREAST):
            count_below(splitters, self.count, prefixes + ABREAST * row, below + ABREAST * row)
        for row in range(count):
            if below[row] < self.count and splitters[below[row]] == prefixes[row]:
                below[row] = self.search(keys.cells[row].text, keys.lengths[row], below[row],
                                         prefixes[row])
            self.outs[0].cells[row].integer = below[row]
        return 0

    cdef size_t search(self, const uint8_t* key, size_t length, size_t low,
                       uint64_t prefix) noexcept nogil:
        """Compare whole keys, with the splitters from `low` on that have the key's prefix."""
        cdef const Span* spans = <Span*>self.spans.data
        cdef size_t middle, step = 1, high = low + 1
        while high < self.count and (<uint64_t*>self.prefixes.data)[high] == prefix:
            high, step = min(high + step, self.count), 2 * step
        while low < high:
            middle = (low + high) // 2
            if compare_bytes(spans[middle].start, spans[middle].end - spans[middle].start,
                             key, length) <= 0:
                low = middle + 1
            else:
                high = middle
        return low
