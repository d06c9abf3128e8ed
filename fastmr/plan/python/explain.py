"""Says of each of a job's Python functions that it is native, or what keeps it in Python."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product

from fastmr.core.types import INTEGER, NUMBER, OBJECT, TEXT, Kind
from fastmr.errors import printable
from fastmr.formats.schema import FieldsUnknown, PythonRecord
from fastmr.functions.json_values import untagged
from fastmr.plan.binder import Binder
from fastmr.plan.grouping import bind_keys
from fastmr.plan.job_spec import JobSpec, Reducer
from fastmr.plan.python.mapper import check_combiner, key_of, pair_types, values_of
from fastmr.plan.python.reducer import reducer_values
from fastmr.translate.functions import Key, translate_mapper, translate_reducer
from fastmr.translate.guesses import guessed
from fastmr.translate.program import Program
from fastmr.translate.records import ANY_ROW, arguments
from fastmr.translate.values import Unsupported

NATIVE = "native"
NEVER_YIELDS = "it yields nothing for the usual types of keys and values"
# What is tried where only the data can tell the types of keys or values.
_TEXT, _INTEGER, _NUMBER = (type._replace(nullable=False) for type in (TEXT, INTEGER, NUMBER))
_USUAL = [(_TEXT,), (_INTEGER,), (_NUMBER,), *product([_INTEGER, _TEXT], repeat=2), (_INTEGER,) * 3]


def explain(job: JobSpec) -> str:
    lines = [f"{part}: {verdict}" for part, verdict in _verdicts(job)]
    return "\n".join(lines) or "the job has no Python function"


def _verdicts(job: JobSpec) -> Iterator[tuple[str, str]]:
    binder, program = Binder(job.draft_format, is_bytes=False), None
    if job.map:
        try:
            program = translate_mapper(job.map, _record(binder))
            verdict = NATIVE
        except Unsupported as refusal:
            verdict = _in_python(refusal, job.map)
        yield "map", verdict
    if job.combine:
        yield "combine", _combiner_verdict(job.combine, program)
    if job.reducer:
        yield "reduce", _reducer_verdict(job, job.reducer, binder, program)


def _record(binder: Binder) -> PythonRecord:
    """Only a source can tell a table's columns."""
    with suppress(FieldsUnknown):
        if (record := binder.schema.python_record()).names is None:
            return record
    return ANY_ROW


def _combiner_verdict(combiner: Reducer, mapper: Program | None) -> str:
    if mapper is None:
        return "Python, because its mapper is"
    try:
        check_combiner(combiner, guessed(mapper, "value", Kind.INTEGER))
    except Unsupported as refusal:
        return _in_python(refusal, combiner)
    return NATIVE


def _reducer_verdict(job: JobSpec, reducer: Reducer, binder: Binder, mapper: Program | None) -> str:
    keys, values = _reducer_inputs(job, binder, mapper)
    refusals = []
    for key, value in product(keys, values):
        try:
            if translate_reducer(reducer, key, value).program.yields:
                return NATIVE + ", unless its values are of several types" * (len(values) > 1)
        except Unsupported as refusal:
            refusals.append(refusal)
    furthest = max(refusals, key=lambda refusal: refusal.place or ("", 0), default=None)
    return _in_python(furthest or Unsupported(NEVER_YIELDS), reducer)


def _reducer_inputs(
    job: JobSpec, binder: Binder, mapper: Program | None
) -> tuple[list[Key], list[PythonRecord]]:
    """What it is given, or what it may be."""
    if not job.map:
        with suppress(FieldsUnknown):
            key = key_of([untagged(node).type for node in bind_keys(job, binder).values()])
            return [key], [_record(binder) if job.value is None else reducer_values(job, binder)]
    known = pair_types(mapper) if mapper else ((OBJECT,), (OBJECT,))
    keys, values = (_USUAL if types == (OBJECT,) else [types] for types in known)
    return [*map(key_of, keys)], [values_of(arguments(types)) for types in values]


def _in_python(refusal: Unsupported, function: Callable[..., object]) -> str:
    code = getattr(function, "__code__", None)
    if not (place := refusal.place or (code and (code.co_filename, code.co_firstlineno))):
        return f"Python, because {printable(refusal.reason)}"
    line = printable(linecache.getline(*place).strip())
    where = f"line {place[1]} of {printable(place[0])}"
    return f"Python, because of {where}: {printable(refusal.reason)}" + f"\n    {line}" * bool(line)
