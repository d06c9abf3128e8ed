"""Hadoop's counters. They travel in a task's result, so those of a lost attempt never count."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TypeAlias

from fastmr.core.user_context import UserCounter

Counts: TypeAlias = Counter[str | UserCounter]  # as in a `TaskResult`


@dataclass(frozen=True, order=True)
class HadoopCounter(UserCounter):
    group: str = "Map-Reduce Framework"


MAP_INPUT = HadoopCounter("Map input records")
MAP_OUTPUT = HadoopCounter("Map output records")
COMBINE_INPUT = HadoopCounter("Combine input records")
REDUCE_INPUT = HadoopCounter("Reduce input records")
REDUCE_OUTPUT = HadoopCounter("Reduce output records")
BYTES_READ = HadoopCounter("Bytes Read", "File Input Format Counters")
BYTES_WRITTEN = HadoopCounter("Bytes Written", "File Output Format Counters")


def by_group(counts: Counts) -> dict[str, dict[str, int]]:
    """Hadoop's among `counts`, in order of their groups and names."""
    groups: dict[str, dict[str, int]] = {}
    for counter in sorted(key for key in counts if isinstance(key, HadoopCounter)):
        groups.setdefault(counter.group, {})[counter.name] = counts[counter]
    return dict(sorted(groups.items()))
