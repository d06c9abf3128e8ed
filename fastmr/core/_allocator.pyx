"""Memory from the system. Its first touch costs ten times a copy, so a run may recycle it."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

import os


cdef extern from "platform.h" nogil:
    const size_t FM_MAPPED
    void* fm_allocate(size_t)
    void fm_use_huge_pages(void*, size_t, bint)
    void fm_populate(void*, size_t)
    void fm_free(void*, size_t)


cdef extern from * nogil:
    enum:
        ORDERED "__ATOMIC_SEQ_CST"
    bint test_and_set "__atomic_test_and_set" (char*, int)
    void clear "__atomic_clear" (char*, int)


cdef enum:
    STEP = 256 << 10  # bytes that are backed at once, while other threads' mmap waits
    STALL = 1000  # microseconds for a huge page, in which small ones would have backed as much
    PAUSE = 100 * STALL  # until huge pages are tried again


cdef struct Spare:  # lies at the start of a block of whole huge pages
    Spare* next
    size_t size


cdef Spare* spares = NULL
cdef int recyclers = 0
cdef char is_busy = False  # a thread that finds it set goes to the system instead
cdef int64_t stalled_at = 0  # when a huge page last stalled


@cython.final
cdef class BlockCache:
    """While one is entered, large blocks that are given back stay, to be taken again."""

    def __enter__(self):
        global recyclers
        recyclers += 1

    def __exit__(self, *error):
        global recyclers
        recyclers = max(recyclers - 1, 0)
        free_spares()


def _after_fork():
    """The runs that were going on have no threads in a child, and would never end."""
    global recyclers, is_busy
    recyclers = is_busy = 0
    free_spares()


os.register_at_fork(after_in_child=_after_fork)


def free_spares():
    with nogil:
        free_at_least(-1)


cdef uint8_t* allocate_block(size_t size, bint fills) except NULL nogil:
    """Return zeroed bytes. `fills` says that all of them are about to be used."""
    cdef void* block = take_spare(size) if is_recyclable(size) else NULL
    if block:
        return <uint8_t*>memset(block, 0, size)
    if size >= HUGE_PAGE:
        free_at_least(size)  # in exchange, so that they do not pile up
    block = fm_allocate(size)
    if block == NULL:
        with gil:
            raise MemoryError(f"could not allocate {size:,} bytes")
    if fills or size >= HUGE_PAGE:
        populate(block, size, size if fills else 1)  # its first page shows what size suits
    return <uint8_t*>block


cdef void populate(void* block, size_t size, size_t filled) noexcept nogil:
    """Back a block's first `filled` bytes, with huge pages unless they stall.

    They are ten times as quick as small ones, except where the system must first compact its
    memory, or get it back from a hypervisor.
    """
    global stalled_at
    if size < FM_MAPPED:
        return
    cdef int64_t start = now(), end
    cdef bint is_huge = size >= HUGE_PAGE and start > stalled_at + PAUSE
    cdef size_t done = 0
    if size >= HUGE_PAGE:
        fm_use_huge_pages(block, size, is_huge)
    while done < filled:
        fm_populate(<uint8_t*>block + done, min(filled - done, <size_t>STEP))
        end = now()
        if is_huge and end > start + STALL:
            is_huge, stalled_at = False, end
            fm_use_huge_pages(block, size, False)
        start, done = end, done + STEP


cdef inline int64_t now() noexcept nogil:
    """In microseconds."""
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * 1_000_000 + time.tv_nsec // 1000


cdef void release_block(void* block, size_t size) noexcept nogil:
    global spares
    if not is_recyclable(size) or test_and_set(&is_busy, ORDERED):
        fm_free(block, size)
        return
    (<Spare*>block)[0] = Spare(spares, size)
    spares = <Spare*>block
    clear(&is_busy, ORDERED)


cdef inline bint is_recyclable(size_t size) noexcept nogil:
    """Only what was mapped can be freed in parts."""
    return recyclers and size >= FM_MAPPED and size % HUGE_PAGE == 0


cdef void* take_spare(size_t size) noexcept nogil:
    """Cut a block from the end of the first spare that is large enough."""
    cdef Spare** link = &spares
    cdef uint8_t* block = NULL
    if test_and_set(&is_busy, ORDERED):
        return NULL
    while link[0] and link[0].size < size:
        link = &link[0].next
    if link[0]:
        link[0].size -= size
        block = <uint8_t*>link[0] + link[0].size
        if not link[0].size:
            link[0] = link[0].next
    clear(&is_busy, ORDERED)
    return block


cdef void free_at_least(size_t size) noexcept nogil:
    global spares
    cdef Spare* spare
    while size and not test_and_set(&is_busy, ORDERED):
        spare = spares
        spares = spare.next if spare else NULL
        clear(&is_busy, ORDERED)
        if not spare:
            return
        size -= min(size, spare.size)
        fm_free(spare, spare.size)
