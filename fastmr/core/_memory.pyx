"""Owners of the raw memory that kernels work on."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, strlen

from fastmr.core._allocator cimport HUGE_PAGE, allocate_block, release_block

import os

import numpy


cdef extern from "platform.h" nogil:
    Py_ssize_t fm_read_at(int, uint8_t*, size_t, int64_t)
    Py_ssize_t fm_read_path(const char*, uint8_t*, size_t)


cdef int fail_to_read(int code) except -1 with gil:
    raise OSError(code, os.strerror(code))


cdef size_t rounded(size_t capacity) noexcept nogil:
    """Round up to whole huge pages where that wastes little: the system aligns only those."""
    cdef size_t waste = -(capacity + PADDING) % HUGE_PAGE
    return capacity + waste if waste < capacity // 4 else capacity


@cython.final
cdef class Buffer:
    """Growable, padded bytes, which numpy and memoryview see without a copy."""

    def __cinit__(self, size_t capacity=0):
        self.renew(capacity, False)

    def __dealloc__(self):
        if self.capacity < HUGE_PAGE // 2:
            release_block(self.data, self.capacity + PADDING)
        else:
            with nogil:
                release_block(self.data, self.capacity + PADDING)

    def __len__(self):
        return self.size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, False, flags)
        self.views += 1

    def __releasebuffer__(self, Py_buffer* view):
        self.views -= 1

    def array(self, dtype=numpy.uint8):
        """A numpy view, which keeps the buffer alive and in place."""
        return numpy.frombuffer(self, dtype)

    def assign(self, source):
        """Replace the content with a copy of `source`, and return this buffer."""
        self.size = 0
        self.extend(source)
        return self

    def extend(self, source):
        cdef BorrowedBytes view = BorrowedBytes(source)
        if view.size < 1 << 16:  # taking the GIL back would cost more than the copy
            self.append(view.data, view.size)
        else:
            with nogil:
                self.append(view.data, view.size)

    def extend_with_files(self, paths, sizes):
        """Append the first `sizes` bytes of some files. Return how many had that much."""
        cdef bytes names = b"\0".join([os.fsencode(path) for path in paths])
        cdef const char* name = names
        cdef BorrowedBytes wanted = BorrowedBytes(numpy.array(sizes, numpy.int64))
        cdef Py_ssize_t size, count = 0
        cdef size_t done = 0
        with nogil:
            while done < wanted.size // 8:
                size = (<int64_t*>wanted.data)[done]
                count = fm_read_path(name, reserve(self, size), size)
                if count < size:
                    break
                self.size += size
                name, done = name + strlen(name) + 1, done + 1
        if count < 0:
            raise OSError(-count, os.strerror(-count), paths[done])
        return done

    cdef int grow(self, size_t capacity) except -1 nogil:
        """Hold at least `capacity` bytes, keeping the content."""
        if self.views:
            raise BufferError("a buffer cannot grow while it is viewed")
        capacity = rounded(max(capacity, 2 * self.capacity))
        cdef uint8_t* data = allocate_block(capacity + PADDING, False)
        memcpy(data, self.data, self.size)
        release_block(self.data, self.capacity + PADDING)
        self.data, self.capacity = data, capacity
        return 0

    cdef int renew(self, size_t capacity, bint fills) except -1 nogil:
        """Start again, empty, on `capacity` zeroed bytes, which the caller soon `fills` or not."""
        release_block(self.data, self.capacity + PADDING)
        self.data, self.size, self.capacity = NULL, 0, 0
        capacity = rounded(capacity)
        self.data = allocate_block(capacity + PADDING, fills)
        self.capacity = capacity
        return 0

    cdef void swap(self, Buffer other) noexcept nogil:
        """Trade contents. Neither may be viewed."""
        self.data, other.data = other.data, self.data
        self.size, other.size = other.size, self.size
        self.capacity, other.capacity = other.capacity, self.capacity

    cdef int append(self, const void* source, size_t length) except -1 nogil:
        if length:
            memcpy(reserve(self, length), source, length)
            self.size += length
        return 0

    cdef Py_ssize_t append_file(self, int file, int64_t offset, size_t length) except -1 nogil:
        """Append a part of a file, and return how much of it there was."""
        cdef Py_ssize_t count = fm_read_at(file, reserve(self, length), length, offset)
        if count < 0:
            fail_to_read(-count)
        self.size += count
        return count


def zeros(size_t size):
    """An array of bytes from the kernels' allocator, which chooses the size of its pages."""
    cdef Buffer buffer = Buffer()
    with nogil:
        buffer.renew(size, True)
    buffer.size = size
    return buffer.array()


@cython.final
cdef class Arena:
    """Many small allocations that are freed together."""

    def __dealloc__(self):
        free_blocks(self.block)
        free_blocks(self.spare)

    cdef int extend(self, size_t size) except -1 nogil:
        cdef size_t needed = size + sizeof(Block) + PADDING, total
        cdef Block* block
        while self.spare and self.spare.size < needed:
            block, self.spare = self.spare, self.spare.previous
            release_block(block, block.size)
        if self.spare:
            block, self.spare = self.spare, self.spare.previous
        else:
            # Growing by a quarter bounds the waste.
            total = max(needed, min(max(<size_t>4096, self.used // 4), HUGE_PAGE))
            block = <Block*>allocate_block(total, True)
            block.size = total
        block.previous, self.block = self.block, block
        self.free, self.room = <uint8_t*>(block + 1), block.size - sizeof(Block) - PADDING
        return 0

    cdef void reset(self) noexcept nogil:
        """Forget every allocation, keeping the blocks for the next ones."""
        cdef Block* block
        while self.block:
            block, self.block = self.block, self.block.previous
            block.previous, self.spare = self.spare, block
        self.room = self.used = 0


cdef void free_blocks(Block* block) noexcept nogil:
    cdef Block* previous
    while block:
        previous = block.previous
        release_block(block, block.size)
        block = previous


@cython.final
cdef class BorrowedBytes:
    """The bytes of any contiguous Python buffer. They need have no padding."""

    def __cinit__(self, source):
        PyObject_GetBuffer(source, &self.view, PyBUF_SIMPLE)
        self.data, self.size = <const uint8_t*>self.view.buf, self.view.len

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


cdef BorrowedBytes borrow_padded(object array):
    """An array's bytes with padding after them: in place if a Buffer owns them, or else a copy."""
    owner = array
    while isinstance(owner, (numpy.ndarray, memoryview)):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return BorrowedBytes(array if isinstance(owner, Buffer) else Buffer().assign(array))


@cython.final
cdef class ObjectArray:
    """A sequence of objects that can be walked without the GIL."""

    def __cinit__(self, objects):
        self.objects = tuple(objects)
        self.count = len(self.objects)
        self.pointers = Buffer(self.count * sizeof(PyObject*))
        self.items = <PyObject**>self.pointers.data
        for i, item in enumerate(self.objects):
            self.items[i] = <PyObject*>item
