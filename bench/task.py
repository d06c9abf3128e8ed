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

    @property
    def glob(self) -> str:
        return os.path.join(self.source, "*") if os.path.isdir(self.source) else self.source

    @property
    def scratch(self) -> str:
        return os.path.dirname(self.target)

    @property
    def cores(self) -> int:
        return self.workers or CORES
