"""Turns a translated function into steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from fastmr.core._batch import Column
from fastmr.core._expand import Expand
from fastmr.core._pairs import PairReader, Shape
from fastmr.core.types import INTEGER
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python._emit import Emit, EmitLoop, Emitter, Yield
from fastmr.execution.python.folds import loop_over
from fastmr.expr.node import Node
from fastmr.translate.nodes import TRUE
from fastmr.translate.program import EITHER, NO_VALUE, PICKLED, TUPLE, Body, Loop, Program

_RECORD = Node("record number", INTEGER)


class Fallback(NamedTuple):
    """What takes the rows that a program is not sure of."""

    record: Sequence[Node]
    pairs_of: Callable[..., Iterable[Any] | None]  # given a row's values of those nodes
    problem: Callable[[Exception], object]  # that rejects the row, if that raises


def attach_program(
    pipeline: Pipeline,
    program: Program,
    pairs: PairReader,
    fallback: Fallback,
    limit: int | None = None,
) -> Emitter:
    """End a pipeline that has the program's arguments in steps that give `pairs` its pairs."""
    pipeline.foresee(program.nodes())
    body, loop = _Compiled(pipeline, program.body), program.loop
    place, record = loop.place if loop else None, pipeline.columns(fallback.record)
    before, after = body.yields[:place], body.yields[place:] if loop else []
    types = [node.type for node in fallback.record]
    emitter = Emitter(pairs, body.certain, before, after, record, types, fallback, limit)
    expansion = loop and _attach_loop(pipeline, loop, emitter)
    pipeline.add(Emit([*body.columns, *record], emitter, expansion))
    return emitter


def _attach_loop(
    outer: Pipeline, loop: Loop, emitter: Emitter, records: Column | None = None
) -> Expand:
    """Within another loop, `records` has the record of each of its rows."""
    source, *invariants = outer.eager_columns([loop.pieces.value, *loop.invariants])
    given = dict(zip(loop.invariants, invariants)) | ({_RECORD: records} if records else {})
    expansion, pipeline = loop_over(source, loop.pieces.cut, loop.item, given)
    records = pipeline.column(_RECORD) if records else expansion.outputs[0]
    if isinstance(loop.body, Loop):
        pipeline.add(_attach_loop(pipeline, loop.body, emitter, records))
    else:
        body = _Compiled(pipeline, loop.body)
        pipeline.add(EmitLoop([records, *body.columns], emitter, body.certain, body.yields))
    pipeline.connect()
    return expansion


class _Compiled:
    """A body's columns. Each node is computed once, for all the rows that pass its filters."""

    def __init__(self, pipeline: Pipeline, body: Body) -> None:
        for condition in body.filters:
            pipeline.eager_columns([condition])
            pipeline.filter(condition)
        self._pipeline, self.columns = pipeline, list[Column]()
        self.certain = body.certain and self._column(body.certain)
        self.yields = [
            Yield(None if condition == TRUE else self._column(condition), *map(self._shape, shapes))
            for condition, *shapes in body.yields
        ]

    def _column(self, node: Node) -> Column:
        self.columns += self._pipeline.eager_columns([node])
        return self.columns[-1]

    def _shape(self, node: Node) -> Shape:
        if node.op == EITHER:
            return Shape(self._column(node.args[0]), [*map(self._shape, node.args[1:])])
        if node.op == PICKLED:
            return Shape(self._column(node.args[0]), None, is_pickle=True)
        if node.op == TUPLE:
            return Shape(None, [*map(self._shape, node.args)])
        return Shape(None if node.op == NO_VALUE else self._column(node), None)
