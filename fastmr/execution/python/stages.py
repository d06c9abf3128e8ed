"""The parts of a stage that Python code needs. Each is imported by the first task that has it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fastmr.core._batch import Column, Step
from fastmr.exchange.store import Store
from fastmr.execution.inputs import Attach, TaskInput
from fastmr.execution.task import TaskContext
from fastmr.expr.node import Node
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.plan.stages import FoldedGroups, PythonMap, PythonReduce

if TYPE_CHECKING:
    from fastmr.execution.python.mapper import MapperDriver


def mapper_driver(spec: PythonMap, limit: int | None) -> MapperDriver:
    if spec.program:
        from fastmr.execution.python.translated_mapper import TranslatedDriver

        return TranslatedDriver(spec, limit)
    from fastmr.execution.python.mapper import PythonDriver

    return PythonDriver(spec, limit)


def reducer_input(
    spec: PythonReduce | FoldedGroups, context: TaskContext, store: Store, attach: Attach
) -> TaskInput:
    from fastmr.execution.python.reducer import ReducerInput
    from fastmr.execution.python.translated_reducer import FoldedInput

    if isinstance(spec, FoldedGroups):
        return FoldedInput(spec, context, store, attach)
    return ReducerInput(spec, context, store, attach)


def _make_step(node: Node, args: list[Column]) -> Step:
    from fastmr.execution.python.folds import STEPS

    return STEPS[node.op](node, args)


FUNCTIONS.update(
    dict.fromkeys(["fold", "attempt", "certain", "pickle"], ScalarFunction(_make_step))
)
