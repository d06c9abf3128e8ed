"""What a run did, in numbers."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypedDict, cast

from fastmr.core.user_context import UserCounter


class Counters(TypedDict):
    """What a run did. The records read are those used, filtered or skipped."""

    records_read: int
    records_used: int
    records_filtered: int
    records_skipped: int
    header_rows: int
    missing_values: int
    groups: int
    records_in_python: int  # that a mapper was called for
    groups_in_python: int  # that a reducer was
    rows: int
    bytes_read: int
    bytes_shuffled: int
    bytes_written: int
    spills: int
    bytes_spilled: int
    seconds_map: float
    seconds_reduce: float
    seconds_write: float
    seconds: float
    user: dict[str, int]  # what Python code has added to each `counter`


def counters_of(counts: Mapping[str | UserCounter, int], rows: int, clock: Clock) -> Counters:
    """Those of the tasks' counts that users see, and those that follow from them."""
    values = defaultdict[object, Any](int, counts.items())
    values.update([*clock.seconds().items(), ("rows", rows)])
    users = sorted(key for key in counts if isinstance(key, UserCounter))
    values["user"] = {counter.name: counts[counter] for counter in users}
    good = values["records_read"] - values["records_skipped"]
    # A partitioned join cannot tell which rows are of one record.
    values["records_used"] = used = min(values["rows_out"] - values["verbatim_rows"], good)
    values["records_filtered"] = good - used
    return cast(Counters, {name: values[name] for name in Counters.__annotations__})


class Clock:
    def __init__(self) -> None:
        self._start, self._phases = time.perf_counter(), defaultdict[str, float](float)

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._phases[f"seconds_{phase}"] += time.perf_counter() - start

    def seconds(self) -> dict[str, float]:
        return {**self._phases, "seconds": time.perf_counter() - self._start}
