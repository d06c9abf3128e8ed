"""The fields that a job names, for a format that needs them before their types can be known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fastmr.core.types import TEXT
from fastmr.expr.expr import Expr, is_record
from fastmr.expr.names import Names, named
from fastmr.expr.node import Node, post_order, source
from fastmr.formats.schema import DISTINCT, OPTIONAL
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.records import chosen_record


def named_fields(job: JobSpec) -> list[Node]:
    """Each as a "source" node of text."""
    parts = post_order(list(vars(job).values()), _parts, id)
    fields = [part.params for part in parts if isinstance(part, Expr) and part.op == "field"]
    fields += [(name,) for name in _ordering_fields(job)]
    nodes = [source(TEXT, name, OPTIONAL if default else None) for name, *default in fields]
    keys = [] if job.key is None or job.reduce is not None else named(job.key, "key").values()
    is_distinct = any(map(is_record, [*keys, chosen_record(job)]))
    return nodes + [source(TEXT, None, DISTINCT)] * is_distinct


def _ordering_fields(job: JobSpec) -> list[str]:
    selected, is_projection = Names(job.selected), not (job.shuffles or job.map)
    names = [term for term, _ in job.orders if isinstance(term, str) and is_projection]
    return [name for name in names if not selected.has(name)]


def _parts(whole: object) -> Sequence[object]:
    """Aggregates, their options and the terms of orders are all tuples."""
    if isinstance(whole, Mapping):
        return list(whole.values())
    return (
        whole.args if isinstance(whole, Expr) else whole if isinstance(whole, tuple | list) else ()
    )
