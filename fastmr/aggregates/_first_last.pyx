"""The one row of each group that comes first, or last."""

cimport cython
from libc.stdint cimport INT64_MAX, uint8_t, uint64_t
from libc.string cimport memcpy

from fastmr.aggregates._base cimport Aggregator, Blob
from fastmr.core._batch cimport Column, Step, Vector, set_missing, set_span, span_at
from fastmr.core._bits cimport Span, compare_bytes, prefetch
from fastmr.core._memory cimport Buffer, scratch
from fastmr.core._row_encoding cimport Encode

cdef enum:
    AHEAD = 16  # rows between prefetching a group's blob and using it


cdef struct Choice:
    Blob kept  # the row's rank, and then its payload
    uint64_t precedence  # among rows of equal rank, the highest wins; zero until there is a row
    uint64_t rank_size


@cython.final
cdef class FirstOrLast(Aggregator):
    """Keeps the payload of the row of lowest rank; of several, the earliest or the latest.

    `ranks` is a column of encoded keys, or None if all rows tie. A row whose ordinal is missing is
    passed over. A payload is encoded only if its row is the best so far.
    """

    cdef Encode payload
    cdef const Vector* ranks
    cdef uint64_t flip
    cdef Buffer encoded

    def __init__(self, Column ordinals, Column ranks, Encode payload, bint is_last):
        Step.__init__(self, [ordinals, *([] if ranks is None else [ranks]), *payload.inputs])
        self.size, self.has_blob = sizeof(Choice), True
        self.takes_raw_rows = self.reads_cells = True
        self.payload, self.encoded = payload, Buffer()
        self.ranks = NULL if ranks is None else &ranks.vector
        self.flip = 0 if is_last else INT64_MAX

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Vector* ordinals = self.args[0]
        cdef size_t row, offset = self.offset
        cdef uint64_t precedence, flip = self.flip
        cdef bint uses_blobs = self.ranks or not flip
        cdef Span rank
        cdef Choice* choice
        for row in range(count):
            if uses_blobs and row + AHEAD < count:
                prefetch((<Choice*>(groups[row + AHEAD] + offset)).kept.data)
            choice = <Choice*>(groups[row] + offset)
            precedence = (<uint64_t>ordinals.cells[row].integer ^ flip) + 1
            rank = span_at(self.ranks, row) if self.ranks else Span(NULL, NULL)
            if beats(rank, precedence, choice) and not ordinals.missing[row]:
                self.take_row(choice, row, rank, precedence)
        return 0

    cdef int take_row(self, Choice* choice, size_t row, Span rank,
                      uint64_t precedence) except -1 nogil:
        cdef size_t rank_size = rank.end - rank.start
        cdef uint8_t* start = scratch(self.encoded, rank_size + self.payload.bound(row))
        if rank_size:
            memcpy(start, rank.start, rank_size)
        choice.precedence, choice.rank_size = precedence, rank_size
        return self.keep(&choice.kept, start, self.payload.put(row, start + rank_size) - start)

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        cdef Choice* choice = <Choice*>state
        cdef const Choice* rival = <Choice*>other
        if rival.precedence and beats(rank_of(rival), rival.precedence, choice):
            choice.precedence, choice.rank_size = rival.precedence, rival.rank_size
            self.keep(&choice.kept, rival.kept.data, rival.kept.size)
        return 0

    cdef inline int keep(self, Blob* blob, const uint8_t* data, size_t size) except -1 nogil:
        """Replace a blob's bytes. It grows by a share of its size, as the old bytes stay behind."""
        if size > blob.capacity:
            self.extend(blob, size - blob.size)
        if size:
            memcpy(blob.data, data, size)
        blob.size = size
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef const Choice* choice
        cdef size_t row
        for row in range(count):
            choice = <Choice*>(groups[row] + self.offset)
            if not choice.precedence:
                set_missing(out, row)
            elif not choice.kept.size:
                set_span(out, row, Span(<uint8_t*>out.cells, <uint8_t*>out.cells))
            else:
                set_span(out, row, Span(rank_of(choice).end, choice.kept.data + choice.kept.size))
        return 0


cdef inline Span rank_of(const Choice* choice) noexcept nogil:
    return Span(choice.kept.data, choice.kept.data + choice.rank_size)


cdef inline bint beats(Span rank, uint64_t precedence, const Choice* choice) noexcept nogil:
    cdef int order = 0
    if choice.rank_size:
        order = compare_bytes(rank.start, rank.end - rank.start, choice.kept.data, choice.rank_size)
    return order < 0 if order else precedence > choice.precedence
