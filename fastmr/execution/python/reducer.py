"""Calls the user's reducer with each key and its values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any

from fastmr.core._pairs import PairReader
from fastmr.core._python_io import Groups
from fastmr.core.settings import Budget
from fastmr.core.types import BYTES, OBJECT
from fastmr.core.user_context import UserContext
from fastmr.errors import UserCodeError
from fastmr.exchange._runs import FirstRuns, RunReader
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Cancelled, Store
from fastmr.exchange.stored_rows import SortedRows
from fastmr.execution.bad_records import Stop
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python.records import make_records, python_columns
from fastmr.execution.python.translated_reducer import RunFolder
from fastmr.execution.task import NO_LINE, BadRecord, Raised, TaskContext, TaskResult
from fastmr.expr.node import ROW_VALUE
from fastmr.plan.job_spec import Reducer
from fastmr.plan.python.reducer import STORED_KEY
from fastmr.plan.stages import PythonReduce


class ReducerCalls:
    """The pairs that a combiner or reducer yields, and the key that it is working on."""

    def __init__(self, function: Reducer, groups: Iterable[tuple[Any, Iterator[Any]]]) -> None:
        self._function, self._groups = function, groups
        self.key: object = None

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for key, values in self._groups:
            self.key = key
            yield from self._function(key, values) or ()


class _EngineFailure(BaseException):
    """Carries the engine's own error through the user's code, whose `except` must not catch it."""


def take_pairs(reader: PairReader, calls: ReducerCalls, who: str) -> None:
    pairs = iter(calls)
    while True:
        try:
            if not reader.fill(pairs):
                return
        except _EngineFailure as failure:
            raise failure.args[0] from None
        except Exception as error:
            raise Raised.by(
                f"the {who}, given the key {calls.key!r:.80},", error
            ).as_error() from error
        reader.flush()


class ReducerInput(TaskInput):
    """The pairs that the user's reducer yields for sorted runs. No key spans two partitions."""

    def __init__(
        self, spec: PythonReduce, context: TaskContext, store: Store, attach: Attach
    ) -> None:
        self._reducer, self._context = spec.reducer, UserContext()
        self._pairs = PairReader([OBJECT], [OBJECT], spreads=spec.spreads)
        attach(pipeline := Pipeline(self._pairs))
        pipeline.connect()
        self._groups = _StoredGroups(spec, context.settings.budget, store)
        self._folder = RunFolder(spec, self._pairs, context.settings.budget, store)

    def read(self, split: Partition) -> Iterable[None]:
        """An exception waits for the partitions before this, so the lowest key's is raised."""
        groups = self._groups.of(split)
        if self._folder.read(split):
            return ()
        calls = ReducerCalls(self._reducer, islice(groups, self._folder.count, None))
        try:
            with self._context.calling():
                take_pairs(self._pairs, calls, "reducer")
        except UserCodeError as error:
            failure = BadRecord(split.ordinal, NO_LINE, str(error), cause=error.__cause__)
            raise Stop(failure) from None
        self._pairs.flush()
        return ()

    def report(self, split: Partition, result: TaskResult[Any]) -> None:
        result.counts["groups"] = count = self._groups.count or self._folder.count
        result.counts["groups_in_python"] = count - self._folder.count
        result.counts.update(self._context.take_counts())
        result.classes = self._pairs.classes()


class _StoredGroups:
    """Reads runs as keys and iterators of values, holding a batch of each at a time.

    One pipeline takes the runs and gives each key once. Another gives those runs' values.
    """

    def __init__(self, spec: PythonReduce, budget: Budget, store: Store) -> None:
        self._spec, self._budget, self._store, self._rows = spec, budget, store, SortedRows()
        runs = Pipeline(self._rows.reader)
        runs.add(first_runs := FirstRuns(runs.column(STORED_KEY), runs.column(ROW_VALUE)))
        self._keys, self._reader = python_columns(runs, spec.keys), RunReader(first_runs, BYTES)
        self._values = python_columns(Pipeline(self._reader), spec.values.nodes)
        self.count = 0  # of the last partition's groups

    def of(self, partition: Partition) -> Iterable[tuple[Any, Iterator[Any]]]:
        """Parsing may fail, so a value is parsed only when the reducer asks for it."""
        groups, record, self.count = Groups(self._batches(partition)), self._spec.values, 0
        if record.parse is None:
            return groups
        return ((key, iter(make_records(record, [texts]))) for key, texts in groups)

    def _batches(
        self, partition: Partition
    ) -> Iterator[tuple[Iterator[Any], list[int], list[Any]]]:
        try:
            for _ in self._rows.load(partition, self._budget, self._store):
                while self._rows.reader.push_some():
                    keys = self._take_keys()
                    while (starts := self._reader.push_some()) is not None:
                        self.count += len(starts)
                        yield keys, starts, self._take_values()
        except (OSError, MemoryError, Cancelled) as error:
            raise _EngineFailure(error) from None

    def _take_keys(self) -> Iterator[Any]:
        columns = self._keys.pop() if self._keys else ()  # none, if no key starts in the batch
        if self._spec.is_tuple:
            return zip(*columns)
        return iter(columns[0]) if columns else repeat(None)

    def _take_values(self) -> list[Any]:
        columns, record = self._values.pop(), self._spec.values
        is_row = record.names is not None and record.parse is None
        return list(make_records(record, columns)) if is_row else columns[0]
