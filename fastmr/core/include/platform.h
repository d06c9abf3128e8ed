/* The system calls that Python's os module lacks, and all that differs between systems. */
#ifndef FASTMR_PLATFORM_H
#define FASTMR_PLATFORM_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || !defined(__SIZEOF_INT128__)
#error "fastmr needs a 64-bit little-endian processor"
#endif

#define FM_HUGE_PAGE ((size_t)2 << 20)

/* Large blocks bypass malloc, which would keep them after they are freed and so break the
 * memory budget. The sanitizer sees only what malloc hands out. */
#ifdef FASTMR_SANITIZE
#define FM_MAPPED SIZE_MAX
#else
#define FM_MAPPED ((size_t)64 << 10)
#endif

static inline void *fm_allocate(size_t size) {
    if (size < FM_MAPPED) return calloc(size, 1);
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

/* Chooses the size of a mapped block's pages, for those that are not backed yet. */
static inline void fm_use_huge_pages(void *block, size_t size, int are_huge) {
#ifdef MADV_HUGEPAGE
    madvise(block, size, are_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

/* Backs pages before they are used. One that is read first faults twice, and stalls every core. */
static inline void fm_populate(void *block, size_t size) {
#ifdef __linux__
    enum { POPULATE_WRITE = 23 }; /* Linux 5.14 */
    madvise(block, size, POPULATE_WRITE);
#endif
}

static inline void fm_free(void *block, size_t size) {
    if (size < FM_MAPPED) free(block);
    else munmap(block, size);
}

/* Reads until the buffer is full or the file ends. Returns the count, or minus errno. */
static inline ssize_t fm_read_at(int file, uint8_t *buffer, size_t size, int64_t offset) {
    size_t done = 0;
    while (done < size) {
        size_t wanted = size - done < 1u << 30 ? size - done : 1u << 30;
        ssize_t count = pread(file, buffer + done, wanted, offset + (int64_t)done);
        if (count == 0) break;
        if (count > 0) done += (size_t)count;
        else if (errno != EINTR) return -errno;
    }
    return (ssize_t)done;
}

/* Reads the start of a file. Returns as fm_read_at does. */
static inline ssize_t fm_read_path(const char *path, uint8_t *buffer, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return -errno;
    ssize_t count = fm_read_at(file, buffer, size, 0);
    close(file);
    return count;
}

/* A checksum of samples of a file's first `size` bytes: their two ends and, if they are many,
 * their middle. It is 0 if they cannot be read. */
static inline uint64_t fm_sample_path(const char *path, int64_t size) {
    enum { WORDS = 64, SAMPLE = 8 * WORDS, LARGE = 256 << 10 };
    uint64_t words[WORDS] = {0}, sum = 1;
    int64_t length = size < SAMPLE ? size : SAMPLE, last = size - length;
    int64_t offsets[] = {0, last, last / 2};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return 0;
    for (int sample = 0; sum && sample < 1 + (size > SAMPLE) + (size > LARGE); sample++) {
        ssize_t count = fm_read_at(file, (uint8_t *)words, length, offsets[sample]);
        for (int i = 0; i < WORDS; i++) sum = (sum ^ sum >> 32 ^ words[i]) * 0x9E3779B97F4A7C15;
        sum *= count == length;
    }
    close(file);
    return sum;
}

/* Swaps two paths in one step. Returns whether the file system could. */
static inline int fm_exchange(const char *a, const char *b) {
#if defined(__linux__)
    return syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, 2 /* RENAME_EXCHANGE */) == 0;
#elif defined(__APPLE__)
    return renamex_np(a, b, RENAME_SWAP) == 0;
#else
    return 0;
#endif
}

/* The rest are hints: where a system lacks one, a run is slower or uses more disk. */

static inline void fm_discard(int file, int64_t offset, int64_t size) {
#ifdef __linux__
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
#endif
}

static inline void fm_discard_memory(uintptr_t address, size_t size) {
#ifdef __linux__
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t start = (address + page - 1) & -page, end = (address + size) & -page;
    if (start < end) madvise((void *)start, end - start, MADV_DONTNEED);
#endif
}

static inline void fm_widen_pipe(int pipe) {
#ifdef __linux__
    fcntl(pipe, F_SETPIPE_SZ, 1 << 20);
#endif
}

#endif
