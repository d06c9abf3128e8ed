"""Steps that cut a text once, for all the steps that count its pieces or read them by place."""

cimport cython
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr.core._batch cimport (
    BATCH, Batch, Cell, Column, Elementwise, Step, Vector, clear_missing, is_active, set_missing,
    set_span, set_text, span_at,
)
from fastmr.core._bits cimport Span, copy_padded, load32, unlikely, vectorized
from fastmr.core._memory cimport Buffer, reserve, scratch
from fastmr.functions._pieces cimport Pieces, start_at
from fastmr.functions._split cimport BLOCK, Splitter


cdef extern from * nogil:
    int count_bits "__builtin_popcountll" (uint64_t)


cdef class IndexStep(Step):
    """A text of over `longest` bytes has no index, so its readers must iterate."""

    cdef size_t longest
    cdef Buffer cuts

    def __init__(self, Column texts, type, size_t longest):
        Step.__init__(self, [texts], [type])
        self.longest, self.cuts = longest, Buffer()


@cython.final
cdef class IndexPieces(IndexStep):
    """Gives paired cuts for any iterator, in the rows whose pieces all lie within their text."""

    cdef Pieces pieces
    cdef Column taken

    def __init__(self, Column texts, type, size_t longest, Pieces pieces):
        IndexStep.__init__(self, texts, type, longest)
        self.pieces, self.taken = pieces, Column(pieces.scratch.type)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef Vector* out = self.outs[0]
        cdef size_t row
        cdef size_t starts[BATCH]
        cdef bint is_wanted
        clear_missing(out)
        self.cuts.size = 0
        for row in range(batch.count):
            starts[row] = self.cuts.size
            is_wanted = not texts.missing[row] and is_active(batch, row)
            if is_wanted and texts.lengths[row] <= self.longest and self.add(row):
                out.lengths[row] = (self.cuts.size - starts[row]) // (2 * sizeof(uint32_t))
            else:
                set_missing(out, row)
        for row in range(batch.count):
            out.cells[row].text = self.cuts.data + starts[row]
        return 0

    cdef int add(self, size_t row) except -1 nogil:
        cdef Vector* taken = &self.taken.vector
        cdef Span text = span_at(self.args[0], row)
        cdef uint32_t before = UINT32_MAX
        cdef uint32_t* cuts
        cdef size_t i, count
        self.pieces.is_done = True
        self.pieces.release()
        self.cuts.append(&before, sizeof(before))
        start_at(self.pieces, self.args[0], row)
        while not self.pieces.is_done:
            clear_missing(taken)
            count = self.pieces.take(taken, 0, BATCH)
            cuts = <uint32_t*>reserve(self.cuts, 2 * count * sizeof(uint32_t))
            self.cuts.size += 2 * count * sizeof(uint32_t)
            for i in range(count):
                if taken.cells[i].text < text.start or span_at(taken, i).end > text.end:
                    return False
                cuts[2 * i] = taken.cells[i].text - text.start
                cuts[2 * i + 1] = cuts[2 * i] + taken.lengths[i]
        return True


@cython.final
cdef class IndexTogether(IndexStep):
    """Cuts a whole batch as one text, with glue round each row, so no branch depends on a row.

    The glue is a separator. Or else it is a word between two spaces, and the cuts are paired.
    """

    cdef Splitter splitter
    cdef Buffer glue, joined, masks, ranks
    cdef uint32_t edges[BATCH + 1]  # where the glue before each row ends

    def __init__(self, Column texts, type, size_t longest, Splitter splitter):
        IndexStep.__init__(self, texts, type, longest)
        self.splitter, self.glue = splitter, Buffer().assign(splitter.glue)
        self.joined, self.masks, self.ranks = Buffer(), Buffer(), Buffer()

    cdef int run(self, Batch batch) except -1 nogil:
        self.choose_rows(batch)
        cdef size_t size = self.join(batch.count), blocks = size // BLOCK + 1
        cdef uint64_t* masks = <uint64_t*>scratch(self.masks, blocks * sizeof(uint64_t))
        cdef uint32_t* ranks = <uint32_t*>scratch(self.ranks, (blocks + 1) * sizeof(uint32_t))
        self.splitter.mark(self.joined.data, size, masks)
        rank(masks, blocks, ranks, self.edges, batch.count + 1)
        cdef uint32_t* cuts = <uint32_t*>scratch(self.cuts, ranks[blocks] * sizeof(uint32_t))
        self.splitter.simd.positions(masks, blocks, cuts)
        point_at(cuts, self.edges, batch.count, self.glue.size > 1, self.outs[0])
        return 0

    cdef void choose_rows(self, Batch batch) noexcept nogil:
        """Set the output's lengths to those of the texts that will be cut."""
        cdef const Vector* texts = self.args[0]
        cdef Vector* out = self.outs[0]
        cdef uint32_t longest = self.longest
        cdef size_t row
        cdef bint has_long = False
        clear_missing(out)
        for row in range(batch.count):
            out.lengths[row] = texts.lengths[row]
            has_long |= texts.lengths[row] > longest
        for row in range(batch.count if has_long or texts.has_missing or batch.active else 0):
            if texts.missing[row] or texts.lengths[row] > longest or not is_active(batch, row):
                set_missing(out, row)

    cdef Py_ssize_t join(self, size_t count) except -1 nogil:
        cdef const Cell* texts = self.args[0].cells
        cdef const uint32_t* lengths = self.outs[0].lengths
        cdef uint32_t glue = load32(self.glue.data), gap = self.glue.size, size = gap
        cdef size_t row
        for row in range(count):
            size += lengths[row] + gap
        cdef uint8_t* joined = scratch(self.joined, size)
        cdef uint8_t* end = joined
        for row in range(count + 1):
            memcpy(end, &glue, sizeof(glue))
            self.edges[row] = end + gap - 1 - joined
            if unlikely(row == count):
                break
            end = copy_padded(end + gap, texts[row].text, lengths[row])
        return size


cdef vectorized rank(const uint64_t* masks, size_t blocks, uint32_t* ranks, uint32_t* places,
                     size_t count) noexcept nogil:
    """Count the bits before each block, and replace each place by the bits before it."""
    cdef uint32_t total = 0, place
    cdef size_t i
    ranks[0] = 0
    for i in range(blocks):
        total += count_bits(masks[i])
        ranks[i + 1] = total
    for i in range(count):
        place = places[i]
        places[i] = ranks[place // BLOCK + 1] - count_bits(masks[place // BLOCK] >> place % BLOCK)


cdef vectorized point_at(const uint32_t* cuts, const uint32_t* firsts, size_t count,
                         bint is_paired, Vector* out) noexcept nogil:
    """Where the cuts are paired, the glue is a piece that does not count."""
    cdef size_t row
    for row in range(count):
        set_text(out, row, <const uint8_t*>(cuts + firsts[row]),
                 (firsts[row + 1] - firsts[row] >> is_paired) - is_paired)
    for row in range(count if out.has_missing else 0):
        out.lengths[row] *= not out.missing[row]


@cython.final
cdef class SliceByIndex(Elementwise):
    """Its inputs are a text, a start, a stop, and the paired index of the text's characters."""

    def __init__(self, inputs, type):
        Step.__init__(self, inputs, [type])

    cdef int compute(self, Batch batch, Cell* _) except -1 nogil:
        cdef const Vector* texts = self.args[0]
        cdef const Vector* index = self.args[3]
        cdef size_t row, start, stop
        for row in range(batch.count):
            start = clamped(self.args[1].cells[row].integer, index.lengths[row])
            stop = clamped(self.args[2].cells[row].integer, index.lengths[row])
            if start < stop:
                set_span(self.outs[0], row, Span(piece_at(index, texts, row, start, True).start,
                                                 piece_at(index, texts, row, stop - 1, True).end))
            else:
                set_text(self.outs[0], row, texts.cells[row].text, 0)
        return 0


cdef inline size_t clamped(Py_ssize_t bound, Py_ssize_t count) noexcept nogil:
    return min(bound, count) if bound >= 0 else max(bound + count, 0)
