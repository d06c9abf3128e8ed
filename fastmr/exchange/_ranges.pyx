"""Cutting keys into ranges that fit the cache.

Ranges take the place of a merge. They are in order by construction, so each is sorted and
written on its own, by any thread.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from fastmr._sort cimport SortEntry, list_rows, sort_rows
from fastmr.core._batch cimport BATCH, Batch, Cell, Column, Step, Vector, span_at
from fastmr.core._bits cimport (
    Span, are_equal, compare_bytes, key_prefix, mask_if, shared_length, vectorized,
)
from fastmr.core._memory cimport Buffer, reserve
from fastmr.core._row_encoding cimport HEADER, key_length, put_header

cdef enum:
    INTERLEAVED = 8  # binary searches whose loads overlap


@cython.final
cdef class KeySampler(Step):
    """Keeps about `wanted` of `rows` keys, evenly spaced, and at least two if there are two.

    It skips further after a long key, so that those it keeps have about `capacity` bytes at most.
    """

    cdef Buffer keys  # as rows
    cdef size_t stride, max_stride, next
    cdef double stride_per_byte

    def __init__(self, Column key, size_t rows, size_t wanted, size_t capacity):
        Step.__init__(self, [key])
        self.keys, self.stride_per_byte = Buffer(), rows / <double>capacity
        self.stride, self.max_stride = max(rows // wanted, 1), max(rows // 2, 1)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        cdef size_t length, stride
        while self.next < batch.count:
            length = keys.lengths[self.next]
            put_header(reserve(self.keys, HEADER), length, 0)
            self.keys.size += HEADER
            self.keys.append(keys.cells[self.next].text, length)
            stride = max(self.stride, <size_t>((HEADER + length) * self.stride_per_byte))
            self.next += min(stride, self.max_stride)
        self.next -= batch.count
        return 0

    def splitters(self, size_t ranges):
        """Keys that cut the sample into about `ranges` equal ranges, or into single keys.

        Each cut moves up to half a range to where the shortest key makes it.
        """
        cdef Buffer listed = Buffer(), spare = Buffer()
        cdef size_t i, count, cut, best
        cdef SortEntry* items
        with nogil:
            count = list_rows(Span(self.keys.data, self.keys.data + self.keys.size), listed)
            items = <SortEntry*>listed.data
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


cdef struct RangeBound:
    Span text
    # Of the run of splitters with this one's word.
    size_t run_end
    Span stem  # what they all start with
    uint64_t deeper  # this one's word after that


@cython.final
cdef class RangeOf(Step):
    """How many of the sorted `splitters` are at or below each key.

    Keys are compared by a word from after the stem that all splitters share. Those that tie
    there use one from after the stem of the splitters they tie with, and last their whole text.
    """

    cdef Buffer texts, splitters, words
    cdef size_t count
    cdef Span stem

    def __init__(self, Column key, type, splitters):
        Step.__init__(self, [key], [type])
        self.count, self.texts = len(splitters), Buffer().assign(b"".join(splitters))
        self.splitters = Buffer(self.count * sizeof(RangeBound))
        self.words = Buffer(self.count * sizeof(uint64_t))
        cdef RangeBound* listed = <RangeBound*>self.splitters.data
        cdef const uint8_t* text = self.texts.data
        for i, splitter in enumerate(splitters):
            listed[i].text = Span(text, text + <size_t>len(splitter))
            text = listed[i].text.end
        self.stem = stem_of(listed, 0, self.count) if splitters else Span(text, text)
        find_words(listed, self.count, self.stem, <uint64_t*>self.words.data)

    cdef int run(self, Batch batch) except -1 nogil:
        find_ranges(self, self.args[0], batch.count, self.outs[0].cells)
        return 0


cdef vectorized find_ranges(RangeOf step, const Vector* keys, size_t count,
                            Cell* ranges) noexcept nogil:
    cdef const uint64_t* bounds = <uint64_t*>step.words.data
    cdef uint64_t words[BATCH]
    cdef size_t below[BATCH]
    cdef size_t row, i
    cdef Span stem = step.stem
    for row in range(count):
        words[row] = word_after(stem, span_at(keys, row))
    memset(words + count, 0, -count % INTERLEAVED * sizeof(uint64_t))
    for i in range((count + INTERLEAVED - 1) // INTERLEAVED):
        count_below(bounds, step.count, words + INTERLEAVED * i, below + INTERLEAVED * i)
    for row in range(count):
        if below[row] < step.count and bounds[below[row]] == words[row]:
            below[row] = break_tie(<RangeBound*>step.splitters.data, below[row], span_at(keys, row))
        ranges[row].integer = below[row]


cdef Span stem_of(const RangeBound* splitters, size_t first, size_t end) noexcept nogil:
    cdef Span low = splitters[first].text, high = splitters[end - 1].text
    cdef size_t limit = min(low.end - low.start, high.end - high.start)
    return Span(low.start, low.start + shared_length(low.start, high.start, limit))


cdef void find_words(RangeBound* splitters, size_t count, Span stem,
                     uint64_t* words) noexcept nogil:
    cdef size_t i, end, first = 0
    for i in range(count):
        words[i] = word_after(stem, splitters[i].text)
    for end in range(1, count + 1):
        if end == count or words[end] != words[first]:
            stem = stem_of(splitters, first, end)
            for i in range(first, end):
                splitters[i].run_end, splitters[i].stem = end, stem
                splitters[i].deeper = word_after(splitters[i].stem, splitters[i].text)
            first = end


cdef inline uint64_t word_after(Span stem, Span key) noexcept nogil:
    """Eight bytes of a key, or a bound if it lacks the stem: never against the keys' order."""
    cdef size_t shared = stem.end - stem.start, length = key.end - key.start
    if length >= shared and are_equal(key.start, stem.start, shared):
        return key_prefix(key.start + shared, length - shared)
    return mask_if(compare_bytes(key.start, length, stem.start, shared) > 0)


cdef inline void count_below(const uint64_t* bounds, size_t count, const uint64_t* words,
                             size_t* below) noexcept nogil:
    cdef size_t places[INTERLEAVED]
    cdef size_t i, half, size = count + 1
    for i in range(INTERLEAVED):
        places[i] = 0
    while size > 1:
        half = size // 2
        size -= half
        for i in range(INTERLEAVED):
            places[i] += half & mask_if((bounds + half - 1)[places[i]] < words[i])
    for i in range(INTERLEAVED):
        below[i] = places[i]


cdef size_t break_tie(const RangeBound* splitters, size_t low, Span key) noexcept nogil:
    """Search the run that starts at `low`."""
    cdef uint64_t word = word_after(splitters[low].stem, key)
    cdef size_t half, size = splitters[low].run_end - low + 1
    cdef const RangeBound* middle
    cdef bint is_below
    while size > 1:
        half = size // 2
        size -= half
        middle = splitters + low + half - 1
        is_below = middle.deeper < word
        if middle.deeper == word:
            is_below = compare_bytes(middle.text.start, middle.text.end - middle.text.start,
                                     key.start, key.end - key.start) <= 0
        low += half & mask_if(is_below)
    return low
