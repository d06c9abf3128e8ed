"""Runs the user's mapper and combiner between native batches."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import length_hint
from typing import Any

from fastmr.core._pairs import PairReader
from fastmr.core._python_io import ToPython
from fastmr.core.user_context import UserContext
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python.combiner import Combiner
from fastmr.execution.python.records import make_records
from fastmr.execution.task import Raised, TaskResult
from fastmr.formats.joined_rows import NAME as JOIN_NAME
from fastmr.plan.stages import PythonMap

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
        self._taker: PairReader | Combiner = self._pairs  # of what the mapper yields
        if spec.combiner:
            self._taker = Combiner(spec.combiner, self._pairs, self._context)

    @abstractmethod
    def attach(self, records: Pipeline, count: Count) -> None: ...

    def begin(self, ordinal: int, current_file: Callable[[], str]) -> None:
        self._current_file = current_file
        self._pairs.begin(ordinal)

    def report(self, result: TaskResult[Any]) -> None:
        """Add to a result that has the count of the records."""
        self._taker.flush()
        result.rows, result.classes = self._pairs.records, self._pairs.classes()
        result.counts.update(self._context.take_counts())
        del self._current_file  # which holds the store, while only the collector frees a driver


class PythonDriver(MapperDriver):
    def attach(self, records: Pipeline, count: Count) -> None:
        nodes = self._spec.nodes()
        records.add(ToPython(records.columns(nodes), [node.type for node in nodes], self._map))
        count(records)

    def report(self, result: TaskResult[Any]) -> None:
        super().report(result)
        result.counts["records_in_python"] += result.counts["rows_out"]

    def _map(self, *columns: list[Any]) -> tuple[int, Raised | None] | None:
        """Map a batch, and say at which row the mapper raised or met the limit, if it did."""
        first, mapper, record = iter(columns[0]), self._spec.mapper, self._spec.record
        records = make_records(record, [first, *columns[1 : len(record.nodes)]])

        def row() -> int:
            return len(columns[0]) - length_hint(first) - 1

        def file_of_row() -> str:
            return columns[-1][row()] or JOIN_NAME  # a full join's row may have no left record

        # In a generator, a StopIteration from the mapper is an error, and not the end.
        pairs: Iterator[Any] = chain.from_iterable(mapper(one) or () for one in records)
        if self._limit is not None:
            pairs = islice(pairs, min(self._limit - self._pairs.records, sys.maxsize))
        with self._context.calling(file_of_row if self._spec.file else self._current_file):
            raised = self._take(pairs)
        if self._limit is not None and not raised:
            self._taker.flush()
        if raised or self._pairs.records == self._limit:
            return row(), raised
        return None

    def _take(self, pairs: Iterator[tuple[Any, Any]]) -> Raised | None:
        while True:
            try:
                if not self._taker.fill(pairs):
                    return None
            except Exception as error:
                return Raised.by("the mapper", error)
            self._taker.flush()
