"""What a contender is asked to do."""

import os
from dataclasses import dataclass

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


@dataclass(frozen=True)
class Task:
    job: str
    source: str  # a file or a folder
    target: str  # in a folder of its own, which also takes temporary files
    header: bool = False
    memory: str | None = None
    workers: int | None = None
    cluster: bool = False
    translate: bool | None = None
    program: str | None = None  # that a shell runs
    package: str = "bench.contenders"  # of the contender's module
    other: str | None = None  # a join's right side
    encoding: str | None = None
    is_loaded: bool = False  # the source is read into a table before the clock starts
    into: str | None = None  # "pandas", "polars" or "tuples", which are saved after it stops
    repeats: int = 1  # of a job that is too short to time once

    @property
    def output(self) -> str:
        return os.path.basename(self.target)

    @property
    def glob(self) -> str:
        return os.path.join(self.source, "*") if os.path.isdir(self.source) else self.source

    @property
    def scratch(self) -> str:
        return os.path.dirname(self.target)

    @property
    def cores(self) -> int:
        return self.workers or CORES
