"""The stages that bring each key's values to a Python reducer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from fastmr.core.types import BYTES, INTEGER, Kind
from fastmr.errors import JobError
from fastmr.expr.names import named
from fastmr.expr.node import ORDINAL, ROW_KEY, Node, output
from fastmr.formats.schema import PythonRecord
from fastmr.functions.encoding import RowCodec, comparable, encode_key, remainder, restored
from fastmr.functions.json_values import untagged
from fastmr.plan.binder import Binder
from fastmr.plan.grouping import bind_keys, bind_value
from fastmr.plan.job_spec import JobSpec, Reducer, Translation
from fastmr.plan.pairs import PAIRS, check_pair_orders, exact_columns, pair_keys, plan_pairs
from fastmr.plan.python.folded_reducer import plan_folded
from fastmr.plan.python.mapper import values_of
from fastmr.plan.stages import (
    NativeReduce,
    PairClasses,
    Plan,
    PythonReduce,
    RangeExchange,
    Read,
    RunExchange,
    Stage,
    ValueClasses,
)
from fastmr.translate.functions import Key, translate_reducer
from fastmr.translate.values import Unsupported

# A stored row has its run as its value. Its key is the run's key, ordinal and label.
_RUN_KEY = RowCodec((BYTES, INTEGER, BYTES), (False,) * 3, ends_bare=True)
_RUN_ROW = _RUN_KEY.encode([output(0, BYTES), ORDINAL, output(1, BYTES)], True), output(2, BYTES)
STORED_KEY, _, _STORED_LABEL = _RUN_KEY.decode(ROW_KEY)
_RUN_VALUE = output(0, BYTES)  # one of a run's values, as it is read back


def plan_reducer(
    job: JobSpec, reducer: Reducer, binder: Binder, scan: Stage, translation: Translation
) -> Plan:
    """Runs of values are sorted by key and then by arrival, and each range goes to the reducer."""
    if any(order.term is None for order in job.orders):
        raise JobError("first_seen() cannot order the rows of a Python reducer")
    check_pair_orders(job, ["value"])
    keys = bind_keys(job, binder, scan.mapper)
    values = values_of(scan.mapper.values()) if scan.mapper else reducer_values(job, binder)
    if translation.is_speculative:
        with suppress(Unsupported):
            return plan_folded(job, binder, scan, values)
    key, label, stored_keys = _lay_out_keys([*keys.values()])
    codec = _codec_of(values.nodes)
    runs = RunExchange("runs", key, label, codec.encode(values.nodes, is_key=False), _RUN_ROW)
    ranges = RangeExchange("sorted runs", by_first_text=True)
    stored_values = values._replace(nodes=tuple(codec.decode(_RUN_VALUE)))

    def reduce(classes: PairClasses) -> Plan:
        columns = pair_keys(dict(zip(keys, stored_keys)), classes.keys) if job.map else {}
        nodes = tuple(map(untagged, columns.values() or stored_keys))
        is_tuple = "key" not in columns if job.map else len(nodes) > 1
        pairs = PythonReduce(
            ranges.name, reducer, nodes, is_tuple, stored_values, bool(job.columns)
        )
        if translation is not Translation.NONE:
            with suppress(Unsupported):
                pairs = pairs._replace(native=_translated(pairs, classes.values))
        return Plan((Stage(pairs, (PAIRS,)),), partial(plan_pairs, job))

    return Plan((scan._replace(sinks=(runs,)), Stage(Read(runs.name), (ranges,))), reduce)


def _translated(spec: PythonReduce, classes: ValueClasses) -> NativeReduce:
    values = spec.values
    if [node.kind for node in values.nodes] == [Kind.OBJECT]:
        values = values_of(exact_columns(values.nodes[0], classes) or values.nodes)
    key = Key([node.type for node in spec.keys], spec.is_tuple)
    reduction = translate_reducer(spec.reducer, key, values)
    if any(fold.op == "distinct" for fold in reduction.folds):
        raise Unsupported("only an exchange can count distinct values")
    return NativeReduce(reduction, values.nodes)


def _lay_out_keys(keys: Sequence[Node]) -> tuple[Node, Node, list[Node]]:
    """A run's key, its label, and the keys as they are read back from those.

    The key is one text, so that no range need end within its rows. The label has the remainders.
    """
    hashed, remainders = [*map(comparable, keys)], [*filter(None, map(remainder, keys))]
    codec = _codec_of(remainders)
    rests, decoded = iter(codec.decode(_STORED_LABEL)), RowCodec.of(hashed).decode(STORED_KEY)
    stored = [restored(d, next(rests)) if remainder(key) else d for key, d in zip(keys, decoded)]
    return encode_key(hashed), codec.encode(remainders, is_key=False), stored


def _codec_of(nodes: Sequence[Node]) -> RowCodec:
    """A lone Python value stays as it is, though it may be missing: none starts with FF."""
    codec = RowCodec.of(nodes)
    return codec._replace(ends_bare=True) if [n.kind for n in nodes] == [Kind.OBJECT] else codec


def reducer_values(job: JobSpec, binder: Binder) -> PythonRecord:
    if isinstance(job.value, list | tuple | Mapping):
        columns = named(job.value, "value")
        return PythonRecord.of({name: binder.bind(expr) for name, expr in columns.items()})
    value = bind_value(job, binder)
    return PythonRecord((untagged(value),)) if value else binder.schema.python_record()
