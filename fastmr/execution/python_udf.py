"""Runs the user's mapper and combiner between native batches."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import length_hint
from typing import Any

from fastmr.core._pairs import PairReader
from fastmr.core._python_io import ToPython
from fastmr.core.user_context import UserContext
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python_records import make_records
from fastmr.execution.python_reducer import ReducerCalls, take_pairs
from fastmr.execution.task import Raised, TaskResult
from fastmr.formats.joined_rows import NAME as JOIN_NAME
from fastmr.plan.job_spec import Reducer
from fastmr.plan.stages import PythonMap

COMBINED_PAIRS = 1 << 16  # held for the combiner at a time

Count = Callable[[Pipeline], None]  # adds the steps that count the records


class MapperDriver(ABC):
    """Ends one pipeline in a mapper, and pushes its pairs through `pairs`."""

    def __init__(self, spec: PythonMap, limit: int | None) -> None:
        self._spec, self._limit = spec, limit  # of pairs from one split
        compares, needs_numbers = "ordered" in spec.needs, "numeric" in spec.needs
        self._pairs = PairReader(
            spec.key_types, spec.value_types, spec.groups, compares, needs_numbers, spec.spreads
        )
        self.pairs, self._context = Pipeline(self._pairs), UserContext()

    @abstractmethod
    def attach(self, records: Pipeline, count: Count) -> None: ...

    def begin(self, ordinal: int, current_file: Callable[[], str]) -> None:
        self._current_file = current_file
        self._pairs.begin(ordinal)

    def report(self, result: TaskResult[Any]) -> None:
        """Add to a result that has the count of the records."""
        result.rows, result.classes = self._pairs.records, self._pairs.classes()
        result.counts.update(self._context.take_counts())
        del self._current_file  # which holds the store, while only the collector frees a driver


class PythonDriver(MapperDriver):
    def __init__(self, spec: PythonMap, limit: int | None) -> None:
        super().__init__(spec, limit)
        self._mapper, self._record, self._combiner = spec.mapper, spec.record, spec.combiner
        self._held: defaultdict[Any, list[Any]] = defaultdict(list)
        self._held_count = 0

    def attach(self, records: Pipeline, count: Count) -> None:
        nodes = self._spec.nodes()
        records.add(ToPython(records.columns(nodes), [node.type for node in nodes], self._map))
        count(records)

    def report(self, result: TaskResult[Any]) -> None:
        self._flush()
        super().report(result)
        result.counts["records_in_python"] += result.counts["rows_out"]

    def _flush(self) -> None:
        if self._combiner:
            self._combine(self._combiner)
        self._pairs.flush()

    def _map(self, *columns: list[Any]) -> tuple[int, Raised | None] | None:
        """Map a batch, and say at which row the mapper raised or met the limit, if it did."""
        first = iter(columns[0])
        records = make_records(self._record, [first, *columns[1 : len(self._record.nodes)]])

        def row() -> int:
            return len(columns[0]) - length_hint(first) - 1

        def file_of_row() -> str:
            return columns[-1][row()] or JOIN_NAME  # a full join's row may have no left record

        # In a generator, a StopIteration from the mapper is an error, and not the end.
        pairs: Iterator[Any] = chain.from_iterable(self._mapper(record) or () for record in records)
        if self._limit is not None:
            pairs = islice(pairs, min(self._limit - self._pairs.records, sys.maxsize))
        with self._context.calling(file_of_row if self._spec.file else self._current_file):
            raised = self._take(pairs)
        if self._limit is not None and not raised:
            self._flush()
        if raised or self._pairs.records == self._limit:
            return row(), raised
        return None

    def _take(self, pairs: Iterator[tuple[Any, Any]]) -> Raised | None:
        take = self._hold if self._combiner else self._pairs.fill
        while True:
            try:
                if not take(pairs):
                    return None
            except Exception as error:
                return Raised.by("the mapper", error)
            self._flush()

    def _hold(self, pairs: Iterator[tuple[Any, Any]]) -> bool:
        held, room = self._held, COMBINED_PAIRS - self._held_count
        for key, value in islice(pairs, room):
            held[key].append(value)
            room -= 1
        self._held_count = COMBINED_PAIRS - room
        return not room

    def _combine(self, combiner: Reducer) -> None:
        groups = ((key, iter(values)) for key, values in self._held.items())
        with self._context.calling():
            take_pairs(self._pairs, ReducerCalls(combiner, groups), "combiner")
        self._held.clear()
        self._held_count = 0
