"""The fields that a job names, for a format that needs them before their types can be known."""

from __future__ import annotations

from fastmr.core.types import TEXT
from fastmr.expr.expr import is_record
from fastmr.expr.names import Names, named
from fastmr.expr.node import Node, source
from fastmr.expr.search import expressions_in
from fastmr.formats.schema import DISTINCT, OPTIONAL
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.records import chosen_record


def named_fields(job: JobSpec) -> list[Node]:
    """Each as a "source" node of text."""
    fields = [expr.params for expr in expressions_in(vars(job)) if expr.op == "field"]
    fields += [(name,) for name in _ordering_fields(job)]
    nodes = [source(TEXT, name, OPTIONAL if default else None) for name, *default in fields]
    keys = [] if job.key is None or job.reduce is not None else named(job.key, "key").values()
    is_distinct = any(map(is_record, [*keys, chosen_record(job)]))
    return nodes + [source(TEXT, None, DISTINCT)] * is_distinct


def _ordering_fields(job: JobSpec) -> list[str]:
    selected, is_projection = Names(job.selected), not (job.shuffles or job.map)
    names = [term for term, _ in job.orders if isinstance(term, str) and is_projection]
    return [name for name in names if not selected.has(name)]
