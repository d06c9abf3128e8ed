"""Says of each of a job's Python functions that it is native, or what keeps it in Python."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product

from fastmr.core.types import INTEGER, NUMBER, OBJECT, TEXT
from fastmr.errors import printable
from fastmr.formats.schema import FieldsUnknown, PythonRecord
from fastmr.functions.json_values import untagged
from fastmr.plan.binder import Binder
from fastmr.plan.grouping import bind_keys
from fastmr.plan.job_spec import JobSpec, Reducer
from fastmr.plan.mapper import check_combiner, key_of, pair_types, values_of
from fastmr.plan.reducer import reducer_values
from fastmr.translate.functions import translate_mapper, translate_reducer
from fastmr.translate.program import Program
from fastmr.translate.records import ANY_ROW, arguments
from fastmr.translate.values import Unsupported

NATIVE = "native"
# What is tried where only the data can tell the types of keys or values.
_USUAL = [(TEXT,), (INTEGER,), (NUMBER,), *product([INTEGER, TEXT], repeat=2), (INTEGER,) * 3]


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
        combined = job.combine and _combiner_verdict(job.combine, program)
        if program and combined and combined != NATIVE:
            verdict = "Python, because its combiner is"
        yield "map", verdict
        if combined:
            yield "combine", combined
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
        check_combiner(combiner, mapper)
    except Unsupported as refusal:
        return _in_python(refusal, combiner)
    return NATIVE


def _reducer_verdict(job: JobSpec, reducer: Reducer, binder: Binder, mapper: Program | None) -> str:
    keys, values = pair_types(mapper) if mapper else ((OBJECT,), (OBJECT,))
    usual = [[type._replace(nullable=False) for type in types] for types in _USUAL]
    each_key = [*map(key_of, usual if keys == (OBJECT,) else [keys])]
    each_value = [
        values_of(arguments(types)) for types in (usual if values == (OBJECT,) else [values])
    ]
    with suppress(FieldsUnknown):
        if not job.map:
            bound = [key_of([untagged(key).type for key in bind_keys(job, binder).values()])]
            each_key, each_value = (
                bound,
                [_record(binder) if job.value is None else reducer_values(job, binder)],
            )
    refusals = []
    for key, value in product(each_key, each_value):
        try:
            if translate_reducer(reducer, key, value).program.yields:
                return NATIVE + ", unless its values are of several types" * (len(each_value) > 1)
        except Unsupported as refusal:
            refusals.append(refusal)
    return (
        _in_python(max(refusals, key=lambda r: r.place or ("", 0)), reducer) if refusals else NATIVE
    )


def _in_python(refusal: Unsupported, function: Callable[..., object]) -> str:
    code = getattr(function, "__code__", None)
    if not (place := refusal.place or (code and (code.co_filename, code.co_firstlineno))):
        return f"Python, because {printable(refusal.reason)}"
    line = printable(linecache.getline(*place).strip())
    where = f"line {place[1]} of {printable(place[0])}"
    return f"Python, because of {where}: {printable(refusal.reason)}" + f"\n    {line}" * bool(line)
