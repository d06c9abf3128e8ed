"""The process of one lap: `python -m bench.lap MODULE TASK_JSON REPORT_PATH`."""

import json
import os
import resource
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from operator import itemgetter
from pathlib import Path

from bench.task import Task


def run(module: str, task: Task) -> dict:
    try:
        contender = import_module(f"{task.package}.with_{module}")
    except ModuleNotFoundError as error:
        return {"missing": error.name}
    if task.cluster and not find_spec("distributed"):
        return {"missing": "distributed"}
    if task.program not in (None, "fastmr") and not shutil.which(task.program):
        return {"missing": task.program}
    with cluster(contender.CLUSTER_IMPORTS) if task.cluster else nullcontext({}) as options:
        if task.is_loaded:
            options["table"] = contender.load(task.source)
        try:
            runs = [
                timed(partial(contender.run, task, **options), task) for _ in range(task.repeats)
            ]
        except MemoryError:
            return {"failure": "out of memory"}
        return sorted(runs, key=itemgetter("seconds"))[len(runs) // 2]


def timed(job: Callable[[], object], task: Task) -> dict:
    Path(task.target).unlink(missing_ok=True)
    start, cpu = time.perf_counter(), time.process_time()
    rows = job()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    figures = {"seconds": seconds, "cpu_seconds": cpu, "peak_mb": peak_bytes() / 1e6}
    save(rows, task)
    return figures


def save(rows, task: Task) -> None:
    """Write an answer that was left in memory, so that it can be compared."""
    if task.into:
        import polars

        orient = "row" if task.into == "tuples" else None
        polars.DataFrame(rows, orient=orient).write_parquet(task.target)


@contextmanager
def cluster(modules: tuple[str, ...], **options):
    """Two one-thread worker processes on loopback, with `modules` already imported."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            host="127.0.0.1",
            processes=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            n_workers=2,
            threads_per_worker=1,
            **options,
        ) as workers,
        Client(workers) as client,
    ):
        import_all(modules)
        client.run(import_all, modules)
        yield {"client": client}


def import_all(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_module(module)


def peak_bytes() -> int:
    """The peaks of this process and its live workers together, or of a finished child if larger."""
    if sys.platform != "linux":
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return max(resource.getrusage(who).ru_maxrss for who in whose)
    # A lap leads its own process group. VmHWM starts afresh at exec, which ru_maxrss does not.
    live = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):  # it has just ended
            if os.getpgid(int(pid)) == os.getpid():
                live += int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return 1024 * max(live, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


if __name__ == "__main__":
    module, task, report = sys.argv[1:]
    Path(report).write_text(json.dumps(run(module, Task(**json.loads(task)))))
