"""Runs a translated mapper, and the real one for the records that it is not sure of."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from fastmr.core._pairs import PairReader
from fastmr.core._python_io import ToPython
from fastmr.core.types import OBJECT
from fastmr.core.user_context import UserContext
from fastmr.execution.pipeline import Pipeline
from fastmr.execution.python.combiner import Combiner
from fastmr.execution.python.mapper import Count, MapperDriver
from fastmr.execution.python.programs import Fallback, attach_program
from fastmr.execution.python.records import make_records
from fastmr.execution.task import Raised, TaskResult
from fastmr.expr.node import Node
from fastmr.formats.joined_rows import NAME as JOIN_NAME
from fastmr.formats.schema import PythonRecord
from fastmr.functions.encoding import constant_of
from fastmr.plan.stages import PythonMap
from fastmr.translate.library.context import FILE
from fastmr.translate.nodes import as_arguments


class TranslatedDriver(MapperDriver):
    def attach(self, records: Pipeline, count: Count) -> None:
        spec, nodes = self._spec, self._spec.record.nodes
        assert spec.program
        given = as_arguments(nodes)
        if spec.file:
            given[FILE] = Node("coalesce", FILE.type, (spec.file, constant_of(JOIN_NAME)))
        records.define({**given, **spec.parsed})
        count(records)
        is_plain = spec.record == PythonRecord(nodes) and not (
            spec.program.needs_context or spec.combiner
        )
        pairs_of = spec.mapper if is_plain else partial(_pairs_of, spec, self._context)
        fallback = Fallback([*given], pairs_of, partial(Raised.by, "the mapper"))
        pairs = _reader_for(self._taker) if isinstance(self._taker, Combiner) else self._pairs
        self._emitter = attach_program(records, spec.program, pairs, fallback, self._limit)

    def report(self, result: TaskResult[Any]) -> None:
        super().report(result)
        result.counts["records_in_python"] += self._emitter.in_python
        result.counts["rows_out"] -= self._emitter.unread
        self._emitter.in_python = self._emitter.unread = 0


def _reader_for(combiner: Combiner) -> PairReader:
    """One that makes Python objects of its pairs, for a combiner that is not translated."""

    def take(keys: list[Any], values: list[Any]) -> None:
        pairs = zip(keys, values)
        while combiner.fill(pairs):
            combiner.flush()

    reader = PairReader([OBJECT], [OBJECT])
    reader.connect([ToPython(reader.outputs, [OBJECT, OBJECT], take)])
    return reader


def _pairs_of(spec: PythonMap, context: UserContext, *values: Any) -> Iterator[Any]:
    """The real mapper's pairs, for a row's values of the record's nodes and then of its file."""
    [record] = make_records(spec.record, [*zip(values[: len(spec.record.nodes)])])
    with context.calling((lambda: values[-1]) if spec.file else None):
        for pair in spec.mapper(record) or ():
            if spec.combiner:  # so that it is the mapper which fails for a wrong pair
                key, _ = pair
                hash(key)
            yield pair
