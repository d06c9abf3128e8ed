"""Calls the user's reducer with each key and its values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Any

from fastmr.core._python_io import PairReader
from fastmr.core.types import OBJECT
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Cancelled, Store
from fastmr.exchange.stored_rows import SortedRows
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python_records import PythonRows, make_records
from fastmr.execution.task import Raised, TaskContext, TaskResult
from fastmr.execution.user_context import UserContext
from fastmr.plan.job_spec import Reducer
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


def classes_of(pairs: PairReader) -> tuple[set[Any], set[Any]]:
    keys, values = pairs.classes()
    return set(keys), set(values)


class ReducerInput(TaskInput):
    """The pairs that the user's reducer yields for sorted rows. No key spans two partitions."""

    def __init__(
        self, spec: PythonReduce, context: TaskContext, store: Store, attach: Attach
    ) -> None:
        self._spec, self._budget, self._store = spec, context.settings.budget, store
        self._pairs = PairReader(OBJECT, spreads=spec.spreads)
        attach(pipeline := Pipeline(self._pairs))
        pipeline.connect()
        self._rows = PythonRows(SortedRows(), [*spec.keys, *spec.values.nodes])
        self._group_count, self._context = 0, UserContext()

    def read(self, split: Partition) -> Iterable[None]:
        with self._context.calling():
            take_pairs(
                self._pairs, ReducerCalls(self._spec.reducer, self._groups(split)), "reducer"
            )
        self._pairs.flush()
        return ()

    def report(self, split: Partition, result: TaskResult[Any]) -> None:
        result.counts["groups"], self._group_count = self._group_count, 0
        result.counts.update(self._context.take_counts())
        result.classes = classes_of(self._pairs)

    def _groups(self, partition: Partition) -> Iterator[tuple[Any, Iterator[Any]]]:
        for key, group in groupby(chain.from_iterable(self._batches(partition)), itemgetter(0)):
            self._group_count += 1
            yield key, map(itemgetter(1), group)

    def _batches(self, partition: Partition) -> Iterator[Iterable[tuple[Any, Any]]]:
        count = len(self._spec.keys)
        try:
            for columns in self._rows.batches(partition, self._budget, self._store):
                keys = zip(*columns[:count]) if self._spec.is_tuple else columns[0]
                yield zip(
                    keys if count else repeat(None),
                    make_records(self._spec.values, columns[count:]),
                )
        except (OSError, MemoryError, Cancelled) as error:
            raise _EngineFailure(error) from None
