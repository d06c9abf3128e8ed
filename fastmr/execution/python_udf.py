"""Runs the user's mapper and combiner between native batches."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import length_hint
from typing import Any

from fastmr.core._python_io import PairReader, ToPython
from fastmr.core.types import OBJECT
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python_records import make_records
from fastmr.execution.python_reducer import ReducerCalls, classes_of, take_pairs
from fastmr.execution.task import Raised, TaskResult
from fastmr.execution.user_context import UserContext
from fastmr.formats.joined_rows import NAME as JOIN_NAME
from fastmr.plan.job_spec import Reducer
from fastmr.plan.stages import PythonMap

COMBINED_PAIRS = 1 << 16  # held for the combiner at a time


class MapperDriver:
    """Calls the mapper at the end of one pipeline, and pushes its pairs through `pairs`."""

    def __init__(self, spec: PythonMap, limit: int | None) -> None:
        self._mapper, self._record, self._combiner = spec.mapper, spec.record, spec.combiner
        self._nodes, self._has_files = spec.nodes(), spec.file is not None
        self._limit = limit  # of pairs from one split
        compares, needs_numbers = "ordered" in spec.needs, "numeric" in spec.needs
        self._pairs = PairReader(OBJECT, spec.groups, compares, needs_numbers, spec.spreads)
        self.pairs = Pipeline(self._pairs)
        self._held: defaultdict[Any, list[Any]] = defaultdict(list)
        self._held_count, self._context = 0, UserContext()

    def attach(self, records: Pipeline) -> None:
        nodes = self._nodes
        records.add(ToPython(records.columns(nodes), [node.type for node in nodes], self._map))

    def begin(self, ordinal: int, current_file: Callable[[], str]) -> None:
        self._current_file = current_file
        self._pairs.begin(ordinal)

    def report(self, result: TaskResult[Any]) -> None:
        self._flush()
        result.rows, result.classes = self._pairs.records, classes_of(self._pairs)
        result.counts.update(self._context.take_counts())
        del self._current_file  # which holds the store, while only the collector frees a driver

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
        with self._context.calling(file_of_row if self._has_files else self._current_file):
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
