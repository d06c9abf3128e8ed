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
from fastmr.execution._fold import FoldGroups
from fastmr.execution.folds import add_fold
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.programs import Fallback, attach_program
from fastmr.execution.task import TaskContext, TaskResult
from fastmr.expr.node import ORDINAL, ROW_KEY, ROW_VALUE, Node, output
from fastmr.plan.reducer import STORED_KEY
from fastmr.plan.stages import FoldedGroups, NativeReduce, PythonReduce
from fastmr.translate.program import Program
from fastmr.translate.records import arguments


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
        for _ in self._rows.load(split, self._budget, self._store):
            self._rows.reader.push_all()
        return ()

    def report(self, split: Partition, result: TaskResult[Any]) -> None:
        result.classes = self._pairs.classes()


class RunFolder:
    """Folds each key's values in their order, and gives `pairs` what the reducer yields."""

    def __init__(self, spec: PythonReduce, native: NativeReduce, pairs: PairReader) -> None:
        folds, program = native.reduction
        reader = Reader([BYTES, INTEGER])
        values = Pipeline(reader)
        values.define(dict(zip(arguments([n.type for n in native.values]), native.values)))
        steps = [add_fold(values, reader.outputs[1], fold) for fold in folds]
        values.connect()
        self._rows = SortedRows()
        runs = Pipeline(self._rows.reader)
        key, stored_key, run = runs.columns([STORED_KEY, ROW_KEY, ROW_VALUE])
        self._groups = FoldGroups(key, stored_key, run, reader, steps)
        runs.add(self._groups)
        runs.connect()
        nodes = [*spec.keys, *(output(n, fold.type) for n, fold in enumerate(folds, 1))]
        given = dict(zip(arguments([node.type for node in nodes]), nodes))
        _attach(Pipeline(self._groups), program, given, pairs)

    def read(self, partition: Partition, budget: Budget, store: Store) -> int:
        """Count the groups. After a `Misfit` this folder is spent."""
        self._groups.begin(0)
        for _ in self._rows.load(partition, budget, store):
            self._rows.reader.push_all()
        self._groups.flush()
        return self._groups.records
