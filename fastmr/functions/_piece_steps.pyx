"""What a job does with pieces. Each step takes an iterator, so it works for every kind of them."""

cimport cython

from fastmr.core._batch cimport (
    BATCH, Batch, Column, Step, Vector, clear_missing, is_active, set_missing,
)
from fastmr.core._expand cimport Expand, emit_rows, room
from fastmr.core._lists cimport MOST_LIST, append_items, point_at_lists
from fastmr.core._memory cimport Buffer
from fastmr.functions._pieces cimport Pieces, start_at


@cython.final
cdef class Explode(Expand):
    """Gives a row for each piece. The outputs are its parent and the piece."""

    cdef Pieces pieces

    def __init__(self, Column values, types, Pieces pieces):
        Expand.__init__(self, [values], types)
        self.pieces = pieces

    cdef int expand(self, size_t parent) except -1 nogil:
        cdef size_t end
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


cdef class PieceStep(Step):
    """Makes one value of each row's pieces."""

    cdef Pieces pieces

    def __init__(self, Column values, type, Pieces pieces):
        Step.__init__(self, [values], [type])
        self.pieces = pieces

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row
        cdef bint is_wanted
        self.pieces.is_done = True  # with the last batch's value, whose text is gone
        self.pieces.release()
        clear_missing(self.outs[0])
        for row in range(batch.count):
            # A row outside the branch may have failed its check for UTF-8.
            is_wanted = not values.missing[row] and is_active(batch, row)
            if not (is_wanted and self.apply(batch, row)):
                set_missing(self.outs[0], row)
        return 0

    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        """Set a row of the output, or return 0 if it is missing."""
        raise NotImplementedError


@cython.final
cdef class CountPieces(PieceStep):
    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        start_at(self.pieces, self.args[0], row)
        self.outs[0].cells[row].integer = self.pieces.count()
        return 1


@cython.final
cdef class PieceAt(PieceStep):
    """The piece with an index, which counts from the end if it is negative."""

    cdef Py_ssize_t index

    def __init__(self, Column values, type, Pieces pieces, Py_ssize_t index):
        PieceStep.__init__(self, values, type, pieces)
        self.index = index

    cdef int apply(self, Batch batch, size_t row) except -1 nogil:
        cdef Py_ssize_t index = self.index
        if index < 0:
            start_at(self.pieces, self.args[0], row)
            index += self.pieces.count()
        return index >= 0 and self.pieces.take_at(self.args[0], row, index, self.outs[0])


@cython.final
cdef class ListPieces(PieceStep):
    """All the pieces, as an encoded list."""

    cdef Buffer lists  # of the batch, end to end
    cdef Column taken
    cdef object problem

    def __init__(self, Column values, type, Pieces pieces, problem):
        PieceStep.__init__(self, values, type, pieces)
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
