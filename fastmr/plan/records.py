"""The schema of a result whose rows are whole records of the input."""

from __future__ import annotations

from fastmr.aggregates.api import Aggregate
from fastmr.expr.expr import Expr, is_raw_record, is_record
from fastmr.formats.schema import PLAIN
from fastmr.output.schema import ResultSchema
from fastmr.plan.binder import Binder
from fastmr.plan.job_spec import JobSpec

REWRITTEN = "record"  # the name of the column that holds a text with new fields


def selected_records(record: Expr, binder: Binder, is_whole_input: bool) -> ResultSchema:
    """Of a filter or a sort."""
    source = binder.schema
    is_text = record.op == "with_field" or is_raw_record(record)  # it stays one column
    whole = source.whole_record(binder.bind(record), is_whole_input) if source.has_text else None
    if not is_text and (spread := whole.columns if whole else source.columns()):
        return ResultSchema({n: source.carried(node) for n, node in spread.items()}, record=whole)
    name = REWRITTEN if record.op == "with_field" else source.record_name
    columns = {name: whole.stored[0] if whole else binder.bind(record)}
    return ResultSchema(columns, record=whole and whole.also_for(PLAIN))


def chosen_record(job: JobSpec) -> Expr | None:
    """The record, if all that a job gives is the `first` or `last` one of each key."""
    choice = job.reduce
    if job.key is None or not (isinstance(choice, Aggregate) and choice.name in ("first", "last")):
        return None
    return choice.value if is_record(choice.value) and not choice.options.keep_key else None


def distinct_records(record: Expr, binder: Binder) -> ResultSchema:
    """Of a job that keeps one record for each key."""
    source = binder.schema
    if not source.has_text and record.op == "record":
        return ResultSchema({n: source.carried(c) for n, c in (source.columns() or {}).items()})
    text = binder.bind(record)
    if (whole := source.distinct_record(text)) is None:
        return ResultSchema({source.record_name: text})
    columns = whole.columns or {source.record_name: whole.stored[0]}
    return ResultSchema(columns, record=whole.also_for(PLAIN))
