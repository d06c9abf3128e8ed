"""A job, bound to a format: the stages that run it."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from fastmr.aggregates.first_last import takes_first_rows
from fastmr.core.types import OBJECT, TEXT
from fastmr.errors import JobError, Message
from fastmr.expr.expr import Expr, is_record, record
from fastmr.expr.names import Names, unknown_column
from fastmr.expr.node import ORDINAL, Node, post_order
from fastmr.formats.base import Format
from fastmr.formats.schema import FieldsUnknown
from fastmr.functions.json_values import untagged
from fastmr.functions.to_string import pair_line
from fastmr.output.formats import OutputSpec
from fastmr.output.schema import ResultSchema
from fastmr.plan.binder import Binder
from fastmr.plan.explodes import value_conditions
from fastmr.plan.grouping import plan_grouping
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.joins import probes_in
from fastmr.plan.mapper import Translation, plan_mapper
from fastmr.plan.pairs import PAIRS, check_pair_orders, plan_pairs
from fastmr.plan.records import REWRITTEN, chosen_record, distinct_records, selected_records
from fastmr.plan.reducer import plan_reducer
from fastmr.plan.row_layout import RowLayout, by_name, resolve_order, sorting_stages
from fastmr.plan.stages import (
    RESULT_ROWS,
    DirectWrite,
    HashExchange,
    OrderedExchange,
    PairClasses,
    Plan,
    PythonMap,
    RangeExchange,
    Scan,
    Stage,
    StoredResult,
)

_FILE = Node("filename", TEXT)
_DRAFTS = WeakKeyDictionary[JobSpec, list[Node] | None]()  # made when each job was built


def make_plan(
    job: JobSpec, format: Format, is_bytes: bool, translation: Translation = Translation.NONE
) -> Plan:
    binder = Binder(format, is_bytes)
    conditions = [] if job.where is None else _conjuncts(binder.condition(job.where))
    conditions += value_conditions(job, binder)
    scan = Stage(Scan(format), conditions=(*binder.schema.conditions, *conditions))
    if job.map:
        mapper = plan_mapper(job, binder.schema.python_record(), translation)
        scan = scan._replace(
            mapper=mapper._replace(file=_FILE if probes_in(scan.conditions) else None)
        )
    if job.reducer:
        return plan_reducer(job, job.reducer, binder, scan, translation)
    if scan.mapper and scan.mapper.is_typed:
        return _plan_typed_pairs(job, binder, scan, scan.mapper)
    if job.shuffles:
        plan = plan_grouping(job, binder, scan)
        return plan._replace(direct=_first_records(job, binder, plan.stages[0]))
    return _plan_mapper(job, scan) if job.map else _plan_projection(job, binder, scan)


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
    return (
        Node("retype", TEXT, (column,)) if column.type == TEXT._replace(nullable=False) else column
    )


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


def _plan_mapper(job: JobSpec, scan: Stage) -> Plan:
    check_pair_orders(job, ["value"])
    stage = scan._replace(sinks=(PAIRS,), limit=None if job.orders else job.limit)
    direct = DirectWrite(ResultSchema({}, line=pair_line(*PAIRS.columns)), PAIRS.columns)
    return Plan((stage,), partial(plan_pairs, job), None if job.orders or job.columns else direct)
