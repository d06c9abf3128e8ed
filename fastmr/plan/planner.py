"""A job, bound to a format: the stages that run it."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from fastmr.aggregates.first_last import takes_first_rows
from fastmr.errors import JobError, Message
from fastmr.expr.expr import Expr, is_record, record
from fastmr.expr.names import Names, unknown_column
from fastmr.expr.node import ORDINAL, Node, post_order
from fastmr.formats.base import Format
from fastmr.formats.schema import FieldsUnknown
from fastmr.functions.json_values import untagged
from fastmr.output.formats import OutputSpec
from fastmr.output.schema import ResultSchema
from fastmr.plan.binder import Binder
from fastmr.plan.explodes import value_conditions
from fastmr.plan.grouping import plan_grouping
from fastmr.plan.job_spec import JobSpec, Translation
from fastmr.plan.records import REWRITTEN, chosen_record, distinct_records, selected_records
from fastmr.plan.row_layout import RowLayout, by_name, resolve_order, sorting_stages
from fastmr.plan.stages import (
    RESULT_ROWS,
    DirectWrite,
    HashExchange,
    OrderedExchange,
    Plan,
    RangeExchange,
    Scan,
    Stage,
    StoredResult,
)

_DRAFTS = WeakKeyDictionary[JobSpec, list[Node] | None]()  # made when each job was built


def make_plan(
    job: JobSpec, format: Format, is_bytes: bool, translation: Translation = Translation.NONE
) -> Plan:
    binder = Binder(format, is_bytes)
    conditions = [] if job.where is None else _conjuncts(binder.condition(job.where))
    conditions += value_conditions(job, binder)
    scan = Stage(Scan(format), conditions=(*binder.schema.conditions, *conditions))
    if job.map or job.reducer:
        from fastmr.plan.python.jobs import plan_python_job  # which imports the translator

        return plan_python_job(job, binder, scan, translation)
    if job.shuffles:
        plan = plan_grouping(job, binder, scan)
        return plan._replace(direct=_first_records(job, binder, plan.stages[0]))
    return _plan_projection(job, binder, scan)


def draft_nodes(job: JobSpec, format: Format, is_bytes: bool) -> list[Node] | None:
    """What a job reads, unless only a source can tell. Its mistakes are raised."""
    is_usual = format == job.draft_format and not is_bytes
    if is_usual and job in _DRAFTS:
        return _DRAFTS[job]
    nodes = None
    with suppress(FieldsUnknown):
        nodes = make_plan(job, format, is_bytes).stages[0].input_nodes()
    if is_usual:
        _DRAFTS[job] = nodes
    return nodes


def plan_by_file(scan: Stage, schema: ResultSchema, output: OutputSpec) -> Plan:
    """Sorts a scan's rows by the output's `file_keys`, which become their keys."""
    order = [(node, False) for node in (*output.file_keys, ORDINAL)]
    layout = RowLayout(order, schema.stored)
    scan = scan._replace(conditions=(*scan.conditions, *filter(None, [output.condition])))
    stages = sorting_stages(scan, layout, RangeExchange(RESULT_ROWS))
    keyed = schema._replace(keys=output.file_keys)
    return Plan(stages, StoredResult(RESULT_ROWS, keyed.on(layout.stored)))


def _conjuncts(condition: Node) -> list[Node]:
    """The terms of `a & b` filter in turn, so that later steps see fewer rows."""
    nodes = post_order([condition], lambda n: n.args if n.op == "&" else ())
    return [node for node in nodes if node.op != "&"]


def _first_records(job: JobSpec, binder: Binder, scan: Stage) -> DirectWrite | None:
    """Each key's first record, in order of first appearance, needs no sort: it is in its place."""
    chosen, [groups, *_] = chosen_record(job), scan.sinks
    is_in_place = [(term is None, descending) for term, descending in job.orders] == [(True, False)]
    if chosen is None or not is_in_place or job.limit is not None:
        return None
    assert isinstance(groups, HashExchange)
    schema = distinct_records(chosen, binder)
    if not (takes_first_rows(groups.aggregates) and schema.record):
        return None
    return DirectWrite(schema, (groups.key, *schema.stored), groups.key)


def _plan_projection(job: JobSpec, binder: Binder, scan: Stage) -> Plan:
    """A job with no key. Unless it sorts, it is one stage, which can stream."""
    schema = _selection(job, binder)
    stored = schema.stored
    if not job.orders:
        kept = OrderedExchange.of(RESULT_ROWS, stored)
        stage = scan._replace(sinks=(kept,), limit=job.limit)
        result = StoredResult(RESULT_ROWS, schema.on(kept.stored))
        return Plan((stage,), result, DirectWrite(schema, tuple(map(untagged, stored))))
    order = resolve_order(job.orders, partial(_bind_order, job, binder, schema), ORDINAL)
    layout = RowLayout([*order, (ORDINAL, False)], stored)
    stages = sorting_stages(scan, layout, RangeExchange(RESULT_ROWS, limit=job.limit))
    schema = schema.on(layout.stored)._replace(has_order_by=True)
    return Plan(stages, StoredResult(RESULT_ROWS, schema, job.limit))


def _selection(job: JobSpec, binder: Binder) -> ResultSchema:
    select = record() if job.select is None else job.select
    if not is_record(select):
        return ResultSchema({name: binder.carry(expr) for name, expr in job.selected.items()})
    is_whole_input = job.where is None and job.limit is None and not job.orders
    is_whole_input &= not binder.schema.conditions
    return selected_records(select, binder, is_whole_input)


def _bind_order(job: JobSpec, binder: Binder, schema: ResultSchema, term: str | Expr) -> Node:
    """A name is a result column first, and otherwise a field."""
    if not isinstance(term, str):
        return binder.bind(term)
    own = {name: binder.bind(expr) for name, expr in job.selected.items()}
    # Any other column of a whole record is one of its fields.
    own = own or {
        n: c for n, c in schema.columns.items() if n in (REWRITTEN, binder.schema.record_name)
    }
    if Names(own).has(term):
        return by_name(own)(term)
    try:
        return binder.schema.column(term)
    except JobError as error:
        if not own:
            raise
        absent = unknown_column(term, list(own)).message
        raise JobError(Message("{}; nor is it a field: {}", absent, error.message)) from None
