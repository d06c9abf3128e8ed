"""Runs a translated reducer: on groups that aggregates have folded, or on each key's runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from fastmr.core._batch import Reader
from fastmr.core._pairs import PairReader
from fastmr.core.settings import Budget
from fastmr.core.types import BYTES, INTEGER, OBJECT
from fastmr.errors import Misfit
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.store import Store
from fastmr.exchange.stored_rows import SortedRows
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python._fold import FoldGroups
from fastmr.execution.python.folds import add_fold
from fastmr.execution.python.programs import Fallback, attach_program
from fastmr.execution.task import TaskContext, TaskResult
from fastmr.expr.node import ORDINAL, ROW_KEY, ROW_VALUE, Node, output
from fastmr.plan.python.reducer import STORED_KEY
from fastmr.plan.stages import FoldedGroups, NativeReduce, PythonReduce
from fastmr.translate.nodes import as_arguments
from fastmr.translate.program import Program


def _attach(
    groups: Pipeline, program: Program, given: Mapping[Node, Node], pairs: PairReader
) -> None:
    """The first group that the program is not sure of raises `Misfit`, with its ordinal."""

    def refuse(ordinal: int) -> NoReturn:
        raise Misfit(ordinal)

    groups.define(given)
    attach_program(groups, program, pairs, Fallback([ORDINAL], refuse, repr))
    groups.connect()


class FoldedInput(TaskInput):
    def __init__(
        self, spec: FoldedGroups, context: TaskContext, store: Store, attach: Attach
    ) -> None:
        self._budget, self._store, self._rows = context.settings.budget, store, SortedRows()
        self._pairs = PairReader([OBJECT], [OBJECT], spreads=spec.spreads)
        attach(pipeline := Pipeline(self._pairs))
        pipeline.connect()
        _attach(Pipeline(self._rows.reader), spec.program, spec.arguments, self._pairs)

    def read(self, split: Partition) -> Iterable[None]:
        self._rows.push_in_order(split, self._budget, self._store)
        return ()

    def report(self, split: Partition, result: TaskResult[Any]) -> None:
        result.classes = self._pairs.classes()


class RunFolder:
    """Folds each key's values in their order, and gives `pairs` what the reducer yields."""

    def __init__(self, spec: PythonReduce, pairs: PairReader, budget: Budget, store: Store) -> None:
        self._spec, self._pairs, self._budget, self._store = spec, pairs, budget, store
        self._rows = SortedRows()
        self._groups: FoldGroups | None = None
        self.count = 0  # of the last partition's groups that it took

    def read(self, partition: Partition) -> bool:
        """Return whether it took them all. It stops at the first that it is not sure of."""
        if not self._spec.native:
            return False
        groups = self._groups = self._groups or self._connect(self._spec.native)
        groups.begin(0)
        try:
            self._rows.push_in_order(partition, self._budget, self._store)
            groups.flush()
        except Misfit as misfit:  # which has left the pipelines in the middle of a batch
            self._rows, self._groups, [self.count] = SortedRows(), None, misfit.args
            return False
        self.count = groups.records
        return True

    def _connect(self, native: NativeReduce) -> FoldGroups:
        folds, program = native.reduction
        values = Pipeline(reader := Reader([BYTES, INTEGER]))
        values.define(as_arguments(native.values))
        steps = [add_fold(values, reader.outputs[1], fold) for fold in folds]
        values.connect()
        runs = Pipeline(self._rows.reader)
        key, stored_key, run = runs.columns([STORED_KEY, ROW_KEY, ROW_VALUE])
        runs.add(groups := FoldGroups(key, stored_key, run, reader, steps))
        runs.connect()
        results = [output(number, fold.type) for number, fold in enumerate(folds, 1)]
        _attach(Pipeline(groups), program, as_arguments([*self._spec.keys, *results]), self._pairs)
        return groups
