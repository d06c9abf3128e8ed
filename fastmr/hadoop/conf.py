"""What every task of a Streaming job is told."""

from __future__ import annotations

import time
from typing import NamedTuple

from fastmr.core.settings import Settings
from fastmr.hadoop.distributed_cache import LocalChildren
from fastmr.hadoop.properties import Properties

_IDENTITY = "org.apache.hadoop.mapred.lib.IdentityReducer"


class Commands(NamedTuple):
    """The programs to run. None passes rows on as they are."""

    mapper: str
    combiner: str | None
    reducer: str | None
    aggregates: bool  # the reducer is Hadoop's `aggregate`

    @classmethod
    def of(cls, mapper: str, combiner: str | None, reducer: str | None) -> Commands:
        return cls(
            mapper,
            None if combiner in (_IDENTITY, "aggregate") else combiner,
            None if reducer in (_IDENTITY, "aggregate", "NONE") else reducer,
            reducer == "aggregate",
        )

    @property
    def combines(self) -> bool:
        """Whether a combiner runs. The native aggregates have their own."""
        return self.combiner is not None and not self.aggregates


class JobConf(NamedTuple):
    id: str
    commands: Commands
    properties: Properties
    settings: Settings
    children: LocalChildren

    def task_environment(self, kind: str, number: int) -> dict[str, str]:
        """`kind` is "m" for a map task, and "r" for a reduce task."""
        return {
            "mapreduce_task_partition": str(number),
            "mapreduce_task_ismap": str(kind == "m").lower(),
            "mapreduce_task_id": f"task_{self.id}_{kind}_{number:06}",
            "mapreduce_task_attempt_id": f"attempt_{self.id}_{kind}_{number:06}_0",
            "mapreduce_job_id": f"job_{self.id}",
            "mapreduce_job_reduces": str(self.properties.reducers),
        }


def new_job_id() -> str:
    return f"local{int(time.time())}_0001"
