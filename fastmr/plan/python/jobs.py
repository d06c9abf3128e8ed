"""The stages of a job that has a Python mapper or reducer."""

from __future__ import annotations

from functools import partial

from fastmr.core.types import OBJECT, TEXT
from fastmr.errors import JobError
from fastmr.expr.node import Node
from fastmr.functions.to_string import pair_line
from fastmr.output.schema import ResultSchema
from fastmr.plan.binder import Binder
from fastmr.plan.grouping import plan_grouping
from fastmr.plan.job_spec import JobSpec, Translation
from fastmr.plan.pairs import PAIRS, check_pair_orders, plan_pairs
from fastmr.plan.python.mapper import plan_mapper
from fastmr.plan.python.reducer import plan_reducer
from fastmr.plan.stages import DirectWrite, PairClasses, Plan, PythonMap, Stage, StoredResult


def plan_python_job(job: JobSpec, binder: Binder, scan: Stage, translation: Translation) -> Plan:
    if job.map:
        scan = scan._replace(mapper=plan_mapper(job, binder.schema, scan, translation))
    if job.reducer:
        return plan_reducer(job, job.reducer, binder, scan, translation)
    if scan.mapper and scan.mapper.is_typed:
        return _plan_typed_pairs(job, binder, scan, scan.mapper)
    return plan_grouping(job, binder, scan) if job.shuffles else _plan_pairs_alone(job, scan)


def _plan_pairs_alone(job: JobSpec, scan: Stage) -> Plan:
    check_pair_orders(job, ["value"])
    stage = scan._replace(sinks=(PAIRS,), limit=None if job.orders else job.limit)
    direct = DirectWrite(ResultSchema({}, line=pair_line(*PAIRS.columns)), PAIRS.columns)
    return Plan((stage,), partial(plan_pairs, job), None if job.orders or job.columns else direct)


def _plan_typed_pairs(job: JobSpec, binder: Binder, scan: Stage, mapper: PythonMap) -> Plan:
    """Aggregates of a translated mapper's pairs. The result has the types that Python's would."""
    untyped = mapper._replace(key_types=(OBJECT,), value_types=(OBJECT,))
    general = plan_grouping(job, binder, scan._replace(mapper=untyped))
    try:
        plan = plan_grouping(job, binder, scan)
    except JobError:  # such as a sum of text, which is an error only if a pair comes
        return general

    def after_map(classes: PairClasses) -> Plan:
        then = (plan if classes.keys else general).then
        assert callable(then)
        final = then(classes)
        result = final.then
        assert isinstance(result, StoredResult)
        columns = {name: _as_python_text(node) for name, node in result.schema.columns.items()}
        return final._replace(then=result._replace(schema=result.schema._replace(columns=columns)))

    return Plan(plan.stages, after_map, is_speculative=True)


def _as_python_text(column: Node) -> Node:
    is_typed_text = column.type == TEXT._replace(nullable=False)
    return Node("retype", TEXT, (column,)) if is_typed_text else column
