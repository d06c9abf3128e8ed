"""The stages that bring each key's values to a Python reducer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from fastmr.errors import JobError
from fastmr.expr.names import named
from fastmr.expr.node import ORDINAL
from fastmr.formats.schema import PythonRecord
from fastmr.functions.encoding import RowCodec, comparable, encode_key, remainder, restored
from fastmr.functions.json_values import untagged
from fastmr.plan.binder import Binder
from fastmr.plan.grouping import bind_keys, bind_value
from fastmr.plan.job_spec import JobSpec, Reducer
from fastmr.plan.pairs import PAIRS, check_pair_orders, plan_pairs, spread
from fastmr.plan.row_layout import RowLayout, sorting_stages
from fastmr.plan.stages import (
    PairClasses,
    Plan,
    PythonReduce,
    RangeExchange,
    Stage,
)


def plan_reducer(job: JobSpec, reducer: Reducer, binder: Binder, scan: Stage) -> Plan:
    """Rows are sorted by key and then by arrival, and each range goes to the reducer."""
    if any(order.term is None for order in job.orders):
        raise JobError("first_seen() cannot order the rows of a Python reducer")
    check_pair_orders(job, ["value"])
    keys, values = list(bind_keys(job, binder).values()), _reducer_values(job, binder)
    hashed = [comparable(node) for node in keys]
    key = encode_key(hashed)  # as one text, so that no range need end within a key's rows
    remainders = [remainder(node) for node in keys]
    layout = RowLayout([(key, False), (ORDINAL, False)], [*values.nodes, *filter(None, remainders)])
    ranges = RangeExchange("sorted pairs", by_first_text=True)
    decoded = RowCodec.of(hashed).decode(layout.stored[key])
    stored_keys = [restored(d, layout.stored[r]) if r else d for d, r in zip(decoded, remainders)]
    stored_values = values._replace(nodes=tuple(layout.stored[node] for node in values.nodes))

    def reduce(classes: PairClasses) -> Plan:
        columns = spread(stored_keys[0], classes.keys) if job.map else {}
        nodes = tuple(map(untagged, columns.values() or stored_keys))
        is_tuple = "key" not in columns if job.map else len(nodes) > 1
        pairs = PythonReduce(
            ranges.name, reducer, nodes, is_tuple, stored_values, bool(job.columns)
        )
        return Plan((Stage(pairs, (PAIRS,)),), partial(plan_pairs, job))

    return Plan(sorting_stages(scan, layout, ranges), reduce)


def _reducer_values(job: JobSpec, binder: Binder) -> PythonRecord:
    if isinstance(job.value, list | tuple | Mapping):
        columns = named(job.value, "value")
        return PythonRecord.of({name: binder.bind(expr) for name, expr in columns.items()})
    value = bind_value(job, binder)
    return PythonRecord((untagged(value),)) if value else binder.schema.python_record()
