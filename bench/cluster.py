"""What a cluster's size costs, measured on two one-thread workers on loopback.

python -m bench.cluster [graph] [memory]

graph   The tasks of a 10 TB dedupe, on a 260,000th of the data: nearly all of it is scheduling.
memory  A dedupe of ten times the workers' memory.
"""

import argparse
import filecmp
import tempfile
import time
from collections import Counter
from pathlib import Path

from distributed import SchedulerPlugin

import fastmr as mr
from bench.lap import cluster

MAPS = 2400
SPLIT = 2048  # bytes; a map task takes eight
WORKER_MEMORY = 200_000_000


class Tally(SchedulerPlugin):
    """Counts the tasks that finish, by the stage whose code they depend on."""

    name = "tally"

    def start(self, scheduler):
        self.scheduler, self.tasks = scheduler, Counter()

    def transition(self, key, start, finish, *args, **kwargs):
        if (start, finish) == ("processing", "memory"):
            inputs = (task.key for task in self.scheduler.tasks[key].dependencies)
            self.tasks[next((key for key in inputs if "-job-" in key), None)] += 1


def write_lines(path: Path, size: int, width: int) -> None:
    """Lines in no order, of which a tenth are repeats."""
    lines = size // width
    distinct = lines * 9 // 10
    with open(path, "w") as file:
        file.writelines(f"{n % distinct * 2654435761 % 2**32:<{width - 1}}\n" for n in range(lines))


def dedupe(folder: Path, client, **options) -> None:
    """Time it, and check it against the local engine."""
    client.register_plugin(Tally())
    start = time.perf_counter()
    result = mr.dedupe(folder / "in", folder / "cluster.txt", client=client, **options)
    seconds = time.perf_counter() - start
    tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.plugins["tally"].tasks)
    mr.dedupe(folder / "in", folder / "local.txt")
    assert filecmp.cmp(folder / "cluster.txt", folder / "local.txt", shallow=False)
    print(f"{seconds:.1f} s, {result.counters['bytes_shuffled']:,} bytes shuffled")
    print(f"{tasks.total():,} tasks, {seconds / tasks.total() * 1000:.1f} ms each")
    print("by stage:", *(count for stage, count in tasks.items() if stage))


def graph(folder: Path) -> None:
    """The budget shrinks with the data, so that each of 4,096 buckets is a task."""
    write_lines(folder / "in", MAPS * 8 * SPLIT, 128)
    with cluster(()) as options:
        dedupe(folder, options["client"], split_size=SPLIT, memory="192KB")


def memory(folder: Path) -> None:
    write_lines(folder / "in", 10 * 2 * WORKER_MEMORY, 128)
    with cluster((), memory_limit=WORKER_MEMORY) as options:
        dedupe(folder, options["client"])


if __name__ == "__main__":
    cases = {"graph": graph, "memory": memory}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=list(cases))
    for name in parser.parse_args().cases:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(prefix="fastmr-bench-") as folder:
            cases[name](Path(folder))
