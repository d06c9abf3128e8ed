"""What follows from a run's options: its workers, and each one's share of the memory."""

import codecs
import os
import re
from typing import NamedTuple, Self

from fastmr.core import system
from fastmr.errors import bad_option
from fastmr.options import RunOptions, check_options

KIB, MIB = 1 << 10, 1 << 20
LEAST_SHARE = 2 * MIB  # of the budget, for each worker that is asked for
USEFUL_SHARE = 16 * MIB  # with less, a worker's segments are so small that Python's part dominates
MOST_SHARE = 72 * MIB  # a larger table is no faster
LEAST_SPLIT, MOST_SPLIT = 256 * KIB, 96 * MIB
MOST_WORKERS = 256  # unless there are more CPUs


class Budget(NamedTuple):
    """Bytes for one worker."""

    table: int  # its hash tables
    segment: int  # the rows that it stages; staging takes about three times that
    block: int  # the rows that it loads or sorts at once
    retained: int  # its part of the finished segments that stay in memory
    buckets: int  # of a hash shuffle

    @classmethod
    def of(cls, memory: int, workers: int) -> Self:
        share = min(memory * 3 // 4 // workers, MOST_SHARE)
        block = max(share // 12, KIB)
        # The index of spilled segments stays in memory too.
        retained = (memory // workers - share) * 3 // 4
        # Small partitions suit the cache, but not a disk, and each segment has an index of them.
        buckets, segment = (1024, min(block, 4 * MIB)) if retained >= share else (256, block)
        return cls(
            max(share - 3 * segment - min(block, 2 * MIB), 0), segment, block, retained, buckets
        )

    @property
    def has_spare_memory(self) -> bool:
        """Whether a worker has all the memory that it could use, and as much again."""
        return self.retained >= MOST_SHARE

    @property
    def sampled_buckets(self) -> int:
        """The most that are read to choose ranges."""
        return self.buckets // 8

    @property
    def range(self) -> int:
        """The size to aim for in a partition: one that a core's caches hold."""
        return min(self.block // 2, MIB)


class Settings(NamedTuple):
    """What a task needs to know of its run."""

    workers: int
    memory: int
    budget: Budget
    temp_dir: str | None
    encoding: str
    on_error: str  # "raise", "skip" or "keep"
    split_size: int | None
    seed: int

    @classmethod
    def of(cls, options: RunOptions) -> Self:
        check_options(options)
        memory = _bytes(options.get("memory")) or system.usable_memory() // 2
        cpus = system.usable_cpus()
        most = min(max(memory // LEAST_SHARE, 1), max(MOST_WORKERS, cpus))
        workers = min(options.get("workers") or min(cpus, memory // USEFUL_SHARE) or 1, most)
        on_error, temp_dir = options.get("on_error", "raise"), options.get("temp_dir")
        return cls(
            workers,
            memory,
            Budget.of(memory, workers),
            None if temp_dir is None else os.path.abspath(temp_dir),
            _codec_name(options.get("encoding") or "utf-8"),
            str(on_error) if on_error in ("raise", "skip") else "keep",
            options.get("split_size"),
            int.from_bytes(os.urandom(8)),
        )

    @property
    def is_bytes(self) -> bool:
        return self.encoding == "bytes"

    def seed_at(self, depth: int) -> int:
        """Keys that shared a bucket at one depth must not crowd together at the next."""
        return (self.seed + depth) * 0x9E3779B97F4A7C15 % 2**64


def _bytes(memory: object) -> int | None:
    """KB, MB and GB are powers of 1024, as they are for containers, sort and the JVM."""
    if memory is None:
        return None
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*", str(memory).lower())
    size = int(float(found[1]) * KIB ** " kmgt".index(found[2] or " ")) if found else 0
    if size < 16 * KIB:
        raise bad_option("memory", "a size of 16KB or more, such as '2GB'", memory)
    return size


def _codec_name(encoding: str) -> str:
    if encoding == "bytes":
        return encoding
    try:
        "".encode(encoding)
    except (LookupError, TypeError):
        raise bad_option("encoding", "the name of a text codec", encoding) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
