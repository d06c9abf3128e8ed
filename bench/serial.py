"""Accounts for the part of one worker's time that more workers could not share.

`python -m bench.serial JOB SOURCE` prints its three shares as JSON. By Amdahl's law, a sum of 2%
allows 28x on 64 cores.
"""

import ctypes
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.contenders import with_fastmr
from bench.task import Task
from fastmr.runners.threads import ThreadRunner
from fastmr.runners.work_queue import ReorderBuffer

SERIAL, PARALLEL, TURN = range(3)
INTERVAL = 100  # microseconds


def load_sampler(folder: str) -> ctypes.CDLL:
    source, library = Path(__file__).with_name("sampler.c"), f"{folder}/sampler.so"
    linking = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *linking, source, "-o", library], check=True)
    return ctypes.PyDLL(library)


def mark(sampler: ctypes.CDLL, owner: type, name: str, phase_of: Callable[..., int]) -> None:
    """Charge a method's time to the phase that its arguments stand for."""
    method, phase = getattr(owner, name), ctypes.c_int.in_dll(sampler, "phase")

    def marked(*arguments):
        outer, phase.value = phase.value, phase_of(*arguments)
        try:
            return method(*arguments)
        finally:
            phase.value = outer

    setattr(owner, name, marked)


def shares(job: str, source: str, folder: str) -> dict[str, float]:
    """One worker is the caller's own thread, which gets the samples."""
    sampler = load_sampler(folder)
    mark(sampler, ThreadRunner, "_on_workers", lambda *call: SERIAL if call[-1] == 1 else PARALLEL)
    mark(sampler, ReorderBuffer, "put", lambda *_: TURN)
    sampler.sample_every(INTERVAL)
    with_fastmr.run(Task(job, source, f"{folder}/out.tsv", workers=1))
    sampler.sample_every(0)
    seconds = (ctypes.c_double * 2 * 3).in_dll(sampler, "seconds")
    total = sum(map(sum, seconds))
    return {
        "GIL": seconds[PARALLEL][True] / total,
        "writer's turn": sum(seconds[TURN]) / total,
        "serial": sum(seconds[SERIAL]) / total,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(shares(*sys.argv[1:], scratch)))
