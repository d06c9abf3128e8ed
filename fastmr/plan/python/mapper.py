"""A mapper and its combiner: translated if they can be, and else in Python."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from fastmr.aggregates.api import aggregates_in
from fastmr.aggregates.registry import AGGREGATES
from fastmr.core.types import INTEGER, OBJECT, TEXT, Kind, Type
from fastmr.errors import Misfit
from fastmr.expr.node import Node, walk
from fastmr.formats.schema import PythonRecord, Schema
from fastmr.plan.job_spec import JobSpec, Reducer, Translation
from fastmr.plan.joins import probes_in
from fastmr.plan.stages import PythonMap, Stage
from fastmr.translate.functions import Key, is_fold, translate_mapper, translate_reducer
from fastmr.translate.guesses import guessed
from fastmr.translate.nodes import as_arguments
from fastmr.translate.program import SHAPES, TUPLE, Program
from fastmr.translate.records import arguments
from fastmr.translate.values import Unsupported

_FILE = Node("filename", TEXT)


def plan_mapper(job: JobSpec, schema: Schema, scan: Stage, translation: Translation) -> PythonMap:
    assert job.map
    record, spreads = schema.python_record(), bool(job.columns and not job.reducer)
    file = _FILE if probes_in(scan.conditions) else None  # a join takes records from their splits
    spec = PythonMap(job.map, record, job.combine, job.shuffles, spreads=spreads, file=file)
    if translation is not Translation.NONE:
        with suppress(Unsupported):
            spec = _translated(job, spec._replace(record=schema.translated_record()), translation)
    if not spec.program and translation in (Translation.OF_FLOATS, Translation.OF_INTEGERS):
        raise Misfit
    if spec.program and not spec.combiner and job.shuffles and translation.is_speculative:
        keys, values = pair_types(spec.program)
        values = values if job.reducer or len(values) == 1 else (OBJECT,)
        spec = spec._replace(key_types=keys, value_types=values)
    return spec


def _translated(job: JobSpec, spec: PythonMap, translation: Translation) -> PythonMap:
    needs = {AGGREGATES[call.name].python_values for call in aggregates_in(job.reduce)}
    program = translate_mapper(spec.mapper, spec.record, needs)
    program = _with_guesses(job, program, translation)
    if spec.combiner:
        with suppress(Unsupported):
            check_combiner(spec.combiner, program)
            spec = spec._replace(combiner=None)
    if spec.combiner:  # which may make anything of the values
        program = translate_mapper(spec.mapper, spec.record)
    if program.needs_context and not spec.file and probes_in(spec.record.nodes):
        raise Unsupported("this join has been opened without its files' names")
    file = _FILE if program.needs_context else None
    read = set(walk(program.nodes())).difference(as_arguments(spec.record.nodes))
    parsed = {name: node for name, node in as_arguments(spec.record.given).items() if name in read}
    return spec._replace(program=program, file=file, parsed=parsed)


def _with_guesses(job: JobSpec, program: Program, translation: Translation) -> Program:
    """A guess is kept if it gives typed columns, so that a wrong one soon raises `Misfit`.

    So does a later guess that changes nothing, since the first has been tried.
    """
    if not translation.is_speculative:
        return program
    kind = Kind.NUMBER if translation is Translation.OF_FLOATS else Kind.INTEGER
    values = guessed(program, "value", kind)
    types = pair_types(values)[1]
    is_typed = job.shuffles and types != (OBJECT,) and (job.reducer or len(types) == 1)
    values = values if is_typed else program
    keys = guessed(values, "key", Kind.TEXT)
    keys = keys if job.shuffles and pair_types(keys)[0] != (OBJECT,) else values
    if translation is Translation.SPECULATIVE:
        return keys
    if program == (keys if translation is Translation.OF_FLOATS else values):
        raise Misfit
    return values


def check_combiner(combiner: Reducer, mapper: Program) -> None:
    """A combiner may run any number of times. One that only folds need not run at all."""
    keys, values = pair_types(mapper)
    keys = (TEXT._replace(nullable=False),) if keys == (OBJECT,) else keys
    if values == (OBJECT,) and mapper.yields:  # of several types, for which integers stand
        shape = mapper.yields[0].value
        values = (INTEGER._replace(nullable=False),) * (len(shape.args) if shape.op == TUPLE else 1)
    reduction = translate_reducer(combiner, key_of(keys), values_of(arguments(values)))
    if not is_fold(reduction, keys, values):
        raise Unsupported("a combiner is translated only if it gives sums or extremes")


def key_of(types: Sequence[Type]) -> Key:
    return Key(types, is_tuple=len(types) > 1)


def values_of(columns: Sequence[Node]) -> PythonRecord:
    return PythonRecord(tuple(columns), () if len(columns) > 1 else None)


def pair_types(program: Program) -> tuple[tuple[Type, ...], tuple[Type, ...]]:
    """The columns that hold all of a program's keys, and its values; or else one of objects."""
    keys, values = [each.key for each in program.yields], [each.value for each in program.yields]
    return _column_types(keys), _column_types(values)


def _column_types(shapes: Iterable[Node]) -> tuple[Type, ...]:
    found = set[tuple[Type, ...]]()
    for shape in shapes:
        columns = shape.args if shape.op == TUPLE and len(shape.args) > 1 else [shape]
        if any(column.op in SHAPES for column in columns):
            return (OBJECT,)
        found.add(tuple(Type(column.kind, nullable=False) for column in columns))
    return found.pop() if len(found) == 1 else (OBJECT,)
