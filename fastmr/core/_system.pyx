"""Python's view of platform.h."""

from cpython.object cimport PyObject_AsFileDescriptor
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uint64_t
from posix.unistd cimport pwrite

from fastmr.core._memory cimport BorrowedBytes

import os


cdef extern from "platform.h" nogil:
    uint64_t fm_sample_path(const char*, int64_t)
    bint fm_exchange(const char*, const char*)
    void fm_discard(int, int64_t, int64_t)
    void fm_widen_pipe(int)


def sample(const char* path, int64_t size):
    """A checksum of a few samples of a file's first `size` bytes, or 0 if they cannot be read."""
    cdef uint64_t checksum
    with nogil:
        checksum = fm_sample_path(path, size)
    return checksum


def exchange(bytes a, bytes b):
    """Swap two paths in one step, and return whether the file system could."""
    return fm_exchange(a, b)


def write_at(file, data, int64_t offset):
    """Write all of some bytes. `file` is a descriptor, or a file, which raises once closed."""
    cdef BorrowedBytes view = BorrowedBytes(data)
    cdef size_t done = 0
    cdef Py_ssize_t count
    cdef int descriptor, code
    while done < view.size:
        descriptor = PyObject_AsFileDescriptor(file)
        with nogil:
            count = pwrite(descriptor, view.data + done, min(view.size - done, 1U << 30),
                           offset + done)
            code = errno
        if count < 0 and code != EINTR:
            raise OSError(code, os.strerror(code))
        done += max(count, 0)


def discard(int file, int64_t offset, int64_t size):
    """Give a part of a file back to the disk."""
    with nogil:
        fm_discard(file, offset, size)


def widen_pipe(int pipe):
    """Let a pipe hold a large block, so that its two ends switch less often."""
    fm_widen_pipe(pipe)
