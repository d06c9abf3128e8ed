"""The functions that only translations use, which run steps of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from fastmr.core._batch import Column, Step
from fastmr.core.types import INTEGER, Kind
from fastmr.execution._attempt import Attempt
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python._emit import Certain
from fastmr.execution.python._fold import (
    AddFloats,
    AddIntegers,
    CountRows,
    FoldPieces,
    FoldStep,
    JoinTexts,
    KeepBest,
)
from fastmr.expr.node import Node
from fastmr.functions._pickle import Pickle
from fastmr.functions._piece_steps import Explode
from fastmr.functions.pieces import Cut
from fastmr.functions.registry import FUNCTIONS
from fastmr.translate.loops import Fold
from fastmr.translate.nodes import argument


def add_fold(pipeline: Pipeline, groups: Column, fold: Fold) -> FoldStep:
    columns = [groups, *pipeline.eager_columns(fold.nodes())]
    pipeline.add(step := _fold_step(fold, columns))
    return step


def _fold_step(fold: Fold, columns: Sequence[Column]) -> FoldStep:
    if fold.rank:
        return KeepBest(columns, fold.type, fold.op)
    if fold.op == "count":
        return CountRows(columns, fold.type)
    if fold.op == "join":
        return JoinTexts(columns, fold.type, fold.start.encode())
    if fold.value.kind is Kind.INTEGER:
        return AddIntegers(columns, fold.type)
    return AddFloats(columns, fold.type, fold.start, fold.op == "compensated sum")


def loop_over(
    source: Column, cut: Cut, item: Node, invariants: Mapping[Node, Column]
) -> tuple[Explode, Pipeline]:
    """An expansion into pieces, and the pipeline of its rows, which have their parents' values."""
    expansion = Explode(source, [INTEGER, cut.type], cut.make())
    gathers = {node: expansion.gather(column) for node, column in invariants.items()}
    columns = {node: step.outputs[0] for node, step in gathers.items()}
    pipeline = Pipeline(expansion, {item: expansion.outputs[1], **columns})
    pipeline.steps += gathers.values()
    return expansion, pipeline


def _make_fold(node: Node, args: list[Column]) -> Step:
    cut, fold = node.params
    item, *given = (
        argument(n, t) for n, t in enumerate([cut.type, *(a.type for a in node.args[1:])])
    )
    expansion, pipeline = loop_over(args[0], cut, item, dict(zip(given, args[1:])))
    step = add_fold(pipeline, expansion.outputs[0], fold)
    pipeline.connect()
    return FoldPieces(expansion, step)


def _make_attempt(node: Node, args: list[Column]) -> Step:
    op, *params = node.params
    step = FUNCTIONS[op].make_step(Node(op, node.type, node.args, tuple(params)), args)
    assert step
    return Attempt([step], step.outputs or args[:1])


STEPS: dict[str, Callable[[Node, list[Column]], Step]] = {
    "fold": _make_fold,
    "attempt": _make_attempt,
    "pickle": lambda node, args: Pickle(args[0], node.type),
    "certain": lambda node, args: Certain(args, node.type),
}
