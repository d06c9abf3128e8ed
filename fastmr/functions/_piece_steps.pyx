"""What a job does with pieces. Each step takes an iterator, so it works for every kind of them."""

cimport cython
from libc.stdint cimport int64_t, uint32_t

from fastmr.core._batch cimport (
    BATCH, Batch, Cell, Column, Step, Vector, clear_missing, is_active, set_missing, set_span,
)
from fastmr.core._bits cimport unlikely, vectorized
from fastmr.core._expand cimport Expand, emit_rows, room
from fastmr.core._lists cimport MOST_LIST, append_items, point_at_lists
from fastmr.core._memory cimport Buffer
from fastmr.functions._piece_index cimport piece_at
from fastmr.functions._pieces cimport Pieces, start_at

from fastmr.core.types import BYTES
from fastmr.functions._piece_index import IndexTogether

cdef enum:
    LONGEST = 4096  # text that an expansion indexes; a longer one gains nothing by it
    STRIDE = 8  # of pieces that are copied at once


cdef bytes glue_of(Pieces pieces):
    return getattr(pieces, "glue", None)


cdef bint has_paired_cuts(Pieces pieces) except -1:
    return len(glue_of(pieces) or b"") != 1


@cython.final
cdef class Explode(Expand):
    """Gives a row for each piece. The outputs are its parent and the piece."""

    cdef Pieces pieces
    cdef Step indexing  # None unless a batch can be cut as one
    cdef bint is_paired

    def __init__(self, Column values, types, Pieces pieces):
        Expand.__init__(self, [values], types)
        self.pieces, self.is_paired = pieces, has_paired_cuts(pieces)
        self.indexing = IndexTogether(values, BYTES, LONGEST, pieces) if glue_of(pieces) else None

    cdef int run(self, Batch batch) except -1 nogil:
        if self.indexing is not None:
            self.indexing.run(batch)
        return Expand.run(self, batch)

    cdef int expand(self, size_t parent) except -1 nogil:
        cdef size_t end
        if self.indexing is not None and not self.indexing.outs[0].missing[parent]:
            return self.expand_indexed(self.indexing.outs[0], parent)
        if self.args[0].missing[parent]:
            return 0
        start_at(self.pieces, self.args[0], parent)
        while not self.pieces.is_done:
            if not self.pending:
                self.pieces.release()
            end = self.pieces.take(self.outs[1], self.pending, self.pending + room(self))
            if not emit_rows(self, end - self.pending, self.pieces.size):
                break
        return 0

    cdef inline int expand_indexed(self, const Vector* index, size_t parent) except -1 nogil:
        cdef size_t count, place = 0
        while count := min(index.lengths[parent] - place, room(self)):
            copy_pieces(index, self.args[0], parent, place, count, self.is_paired, self.outs[1],
                        self.pending)
            place += count
            if not emit_rows(self, count, self.args[0].lengths[parent]):
                break
        return 0


cdef vectorized copy_pieces(const Vector* index, const Vector* texts, size_t row, size_t first,
                            size_t count, bint is_paired, Vector* out, size_t at) noexcept nogil:
    """In whole strides, where the output has room for them."""
    cdef const uint32_t* cuts = <const uint32_t*>index.cells[row].text
    cdef int64_t text = texts.cells[row].integer
    cdef uint32_t edge = cuts[0]
    cdef uint32_t starts[STRIDE]
    cdef uint32_t ends[STRIDE]
    cdef size_t i, done = 0
    cuts += (first << is_paired) + is_paired
    while done < count and at + done + STRIDE <= BATCH:
        if is_paired:
            for i in range(STRIDE):
                starts[i], ends[i] = cuts[2 * (done + i)], cuts[2 * (done + i) + 1]
        else:
            for i in range(STRIDE):
                starts[i], ends[i] = cuts[done + i] + 1, cuts[done + i + 1]
        for i in range(STRIDE):
            out.cells[at + done + i].integer = text + <uint32_t>(starts[i] - edge - 1)
        for i in range(STRIDE):
            out.lengths[at + done + i] = ends[i] - starts[i]
        done += STRIDE
    for i in range(done, count):
        set_span(out, at + i, piece_at(index, texts, row, first + i, is_paired))


cdef class PieceStep(Step):
    """Makes one value of each row's pieces. It iterates only over those that have no index."""

    cdef Pieces pieces
    cdef const Vector* index  # NULL unless that is the last input

    def __init__(self, inputs, type, Pieces pieces, bint has_index=False):
        Step.__init__(self, inputs, [type])
        self.pieces = pieces
        self.index = self.args[self.arg_count - 1] if has_index else NULL

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row
        cdef bint is_wanted
        clear_missing(self.outs[0])
        if self.index:
            self.look_up(batch.count)
            if not self.index.has_missing:
                return 0
        self.pieces.is_done = True  # with the last batch's value, whose text is gone
        self.pieces.release()
        for row in range(batch.count):
            if self.index and not self.index.missing[row]:
                continue
            # A row outside the branch may have failed its check for UTF-8.
            is_wanted = not values.missing[row] and is_active(batch, row)
            if not (is_wanted and self.apply(batch, row)):
                set_missing(self.outs[0], row)
        return 0

    cdef void look_up(self, size_t count) noexcept nogil:
        """Set the rows that have an index."""

    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        """Set a row of the output, or return 0 if it is missing."""
        raise NotImplementedError


@cython.final
cdef class CountPieces(PieceStep):
    def __init__(self, inputs, type, Pieces pieces):
        PieceStep.__init__(self, inputs, type, pieces, len(inputs) > 1)

    cdef void look_up(self, size_t count) noexcept nogil:
        cdef const Vector* index = self.index
        cdef Cell* out = self.outs[0].cells
        cdef size_t row
        for row in range(count):
            out[row].integer = index.lengths[row]

    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        start_at(self.pieces, self.args[0], row)
        self.outs[0].cells[row].integer = self.pieces.count()
        return 1


@cython.final
cdef class PieceAt(PieceStep):
    """The piece at the place in the second input, which counts from the end if it is negative."""

    cdef bint is_paired

    def __init__(self, inputs, type, Pieces pieces):
        PieceStep.__init__(self, inputs, type, pieces, len(inputs) > 2)
        self.is_paired = has_paired_cuts(pieces)

    cdef void look_up(self, size_t count) noexcept nogil:
        if self.is_paired:
            look_up_pieces(self.index, self.args[0], self.args[1].cells, count, True, self.outs[0])
        else:
            look_up_pieces(self.index, self.args[0], self.args[1].cells, count, False, self.outs[0])

    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        cdef Py_ssize_t place = self.args[1].cells[row].integer
        if place < 0:
            start_at(self.pieces, self.args[0], row)
            place += self.pieces.count()
        return place >= 0 and self.pieces.take_at(self.args[0], row, place, self.outs[0])


cdef inline void look_up_pieces(const Vector* index, const Vector* texts, const Cell* places,
                                size_t count, bint is_paired, Vector* out) noexcept nogil:
    cdef size_t row, place
    for row in range(count):
        place = places[row].integer
        if unlikely(place >= index.lengths[row]):  # as a negative one is
            place += index.lengths[row] if places[row].integer < 0 else 0
            if place >= index.lengths[row]:
                if not index.missing[row]:
                    set_missing(out, row)
                continue
        set_span(out, row, piece_at(index, texts, row, place, is_paired))


@cython.final
cdef class ListPieces(PieceStep):
    """All the pieces, as an encoded list."""

    cdef Buffer lists  # of the batch, end to end
    cdef Column taken
    cdef object problem

    def __init__(self, Column values, type, Pieces pieces, problem):
        PieceStep.__init__(self, [values], type, pieces)
        self.lists, self.taken, self.problem = Buffer(), Column(type.item), problem

    cdef int run(self, Batch batch) except -1 nogil:
        self.lists.size = 0
        PieceStep.run(self, batch)
        point_at_lists(self.outs[0], batch.count, self.lists)
        return 0

    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        cdef Vector* taken = &self.taken.vector
        cdef size_t start = self.lists.size
        start_at(self.pieces, self.args[0], row)
        while not self.pieces.is_done:
            self.pieces.release()
            clear_missing(taken)
            append_items(self.lists, taken, 0, self.pieces.take(taken, 0, BATCH))
            if self.lists.size - start > MOST_LIST:
                self.lists.size = start
                return batch.reject(row, self.problem, self.args[0].cells[row].text,
                                    self.args[0].lengths[row])
        self.outs[0].lengths[row] = self.lists.size - start
        return 1
