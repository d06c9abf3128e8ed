"""How a cluster's work is cut up: by the size of its data, and by its workers' memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fastmr.core.settings import KIB, MIB, Budget, Settings
from fastmr.runners.dask import worker
from fastmr.runners.dask.client import dask_errors, submit
from fastmr.version import __version__

WORKER_FOOTPRINT = 128 * MIB  # of Python and its libraries
# Beyond so many buckets and map tasks, each takes more: the client has 8 bytes for every pair.
MOST_BUCKETS = 1 << 13
MOST_SPLITS = 1 << 14  # in one task
MOST_HELD = 32  # tasks of a stage whose outputs Dask holds, if they could be stored instead
SPILLED_EXTENT = 8 * KIB  # a bucket's part of a segment, for that to be read back quickly


class Capacity(NamedTuple):
    threads: Sequence[str]  # the address of each one's worker
    memory: int  # of the one that has least

    @property
    def slots(self) -> int:
        return len(self.threads)

    @property
    def retained(self) -> int:
        """For a task's segments. With its tables that is a half, and Dask has the rest."""
        return self.memory * 3 // 8

    def task_size(self, input_size: int, can_store: bool) -> int:
        """The most bytes of rows that a task should give. A held output must fit in memory."""
        return max(self.memory // 2, input_size // MOST_BUCKETS) if can_store else self.memory // 16

    def room_to_hold(self, number: int, tasks: int | None) -> int:
        """For the outputs of one of a stage's tasks. Together they fit any task that reads them."""
        tasks = tasks or MOST_HELD
        return self.memory // 8 // tasks if max(number + 1, tasks) <= MOST_HELD else 0

    def budget(self, settings: Settings, tasks: int) -> Budget:
        """There is a bucket for each thread, and for each of the tasks that the input makes."""
        budget = Budget.of(min(self.memory // 8, settings.memory), 1)
        wanted = 1 << (max(self.slots, tasks) - 1).bit_length()
        buckets = max(budget.buckets, min(wanted, MOST_BUCKETS))
        room = min(self.retained, settings.memory) // 64
        segment = max(budget.segment, min(buckets * SPILLED_EXTENT, room))
        return budget._replace(segment=segment, retained=0, buckets=buckets)


def survey(client: Any) -> Capacity:
    def describe(dask_worker: Any) -> tuple[str, int, int]:  # nested, so that it travels by value
        try:
            version = __import__("fastmr").__version__
        except ImportError:
            version = "none"
        return version, dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit

    # An adaptive cluster starts a worker only for a task, and keeps one that holds a result.
    demand = submit(client, "demand", int)
    with dask_errors():
        while not (workers := client.run(describe)):
            client.wait_for_workers(1)
        demand.release()
    for address, (version, _, _) in workers.items():
        worker.check_version(__version__, version, f"the worker at {address}")
    memory = min(_usable(limit or 4 << 30) // threads for _, threads, limit in workers.values())
    threads = sorted(
        (n, address) for address, (_, count, _) in workers.items() for n in range(count)
    )
    return Capacity([address for _, address in threads], memory)


def _usable(limit: int) -> int:
    return max(limit - WORKER_FOOTPRINT, limit // 4)


def even_share(size: int, tasks: int, most: int) -> int:
    """The bytes for each task, in the fewest whole rounds: few tasks make few pairs."""
    rounds = size // (tasks * most) + 1
    return max(size // (tasks * rounds) + 1, MIB)


def batches(splits: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Neighbours of about `size` bytes together. It takes no split before it needs it."""
    batch: list[Any] = []
    total = 0
    for split in splits:
        batch.append(split)
        total += split.stored_size
        if total >= size or len(batch) == MOST_SPLITS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
