"""A translated reducer as aggregates, which fold on the map side where that is exact."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from fastmr.aggregates import api
from fastmr.core.types import OBJECT, TEXT, Kind
from fastmr.errors import Misfit
from fastmr.expr.expr import Expr, when
from fastmr.expr.node import Node
from fastmr.formats.schema import PythonRecord
from fastmr.functions.encoding import constant_of
from fastmr.functions.json_values import untagged
from fastmr.plan.binder import Binder
from fastmr.plan.grouping import bind_keys, plan_grouping
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.pairs import PAIRS, plan_pairs
from fastmr.plan.stages import FoldedGroups, Plan, RangeExchange, Stage, StoredResult
from fastmr.translate.functions import Key, Reduction, translate_reducer
from fastmr.translate.loops import Fold
from fastmr.translate.nodes import TRUE, as_arguments, expression, is_present, only_where, present
from fastmr.translate.program import EITHER, NO_VALUE, TUPLE
from fastmr.translate.values import Unsupported

FOLDED = "folded groups"
_NO_KEY = Node(NO_VALUE, OBJECT)


def plan_folded(job: JobSpec, binder: Binder, scan: Stage, values: PythonRecord) -> Plan:
    """It raises `Unsupported` unless each of the reducer's folds is an aggregate."""
    assert job.reducer
    if scan.mapper and not scan.is_translated:
        raise Unsupported("a function that may have effects must not be run again")
    translate = partial(translate_reducer, job.reducer, value=values)
    folds = translate(_expected_key(job, binder, scan)).folds
    grouping = plan_grouping(_aggregating(job, folds, values, _ones(scan)), binder, scan)
    first, *later = grouping.stages
    stages = (first._replace(mapper=scan.mapper), *later)  # whose values must stay as they are
    finish, then = partial(_plan_yields, job, folds, translate), grouping.then
    if isinstance(then, StoredResult):
        return finish(Plan(stages, then))._replace(is_speculative=True)
    return Plan(stages, lambda classes: finish(then(classes)), is_speculative=True)


def _aggregating(
    job: JobSpec, folds: Sequence[Fold], values: PythonRecord, ones: Node | None
) -> JobSpec:
    """A job whose rows have each key, and then each fold under its number."""
    given = as_arguments(values.nodes)
    aggregates = {f"fold {n}": _aggregate(fold.on(given), ones) for n, fold in enumerate(folds)}
    if not job.map:  # a value that the reducer ignores may still make its record bad
        aggregates |= {f"value {n}": api.count(expression(v)) for n, v in enumerate(values.nodes)}
    return JobSpec(key=job.key, map=job.map, reduce=aggregates or api.count())


def _plan_yields(
    job: JobSpec, folds: Sequence[Fold], translate: Callable[[Key], Reduction], merge: Plan
) -> Plan:
    """The merge, and then a stage that gives its groups to the rest of the reducer."""
    assert isinstance(merge.then, StoredResult)
    columns, key_count = merge.then.schema.columns, merge.then.schema.key_count
    keys = [*map(untagged, columns.values())][:key_count]
    is_tuple = "key" not in columns if job.map else key_count > 1
    try:
        reduction = translate(Key([key.type for key in keys], is_tuple))
    except Unsupported:
        raise Misfit from None
    if reduction.folds != folds:
        raise Misfit
    results = [Node("retype", f.type, (columns[f"fold {n}"],)) for n, f in enumerate(folds)]
    given = as_arguments([*keys, *results])
    yields = Stage(FoldedGroups(FOLDED, reduction.program, given, bool(job.columns)), (PAIRS,))
    *earlier, last = merge.stages
    [ranges] = last.sinks
    assert isinstance(ranges, RangeExchange)
    last = last._replace(sinks=(ranges._replace(name=FOLDED),))
    return Plan((*earlier, last, yields), partial(plan_pairs, job))


def _expected_key(job: JobSpec, binder: Binder, scan: Stage) -> Key:
    """Keys of several types are known only after the map, so the first one stands for them."""
    types = [untagged(node).type for node in bind_keys(job, binder, scan.mapper).values()]
    if not types:
        raise Unsupported("an aggregate with no key has a group even where there are no rows")
    if types != [OBJECT]:
        return Key(types, len(types) > 1)
    program = scan.mapper and scan.mapper.program
    shape = _first_case(program.yields[0].key) if program and program.yields else _NO_KEY
    items = [*map(_first_case, shape.args)] if shape.op == TUPLE else [shape]
    return Key([TEXT if item.op == NO_VALUE else item.type for item in items], shape.op == TUPLE)


def _first_case(shape: Node) -> Node:
    return _first_case(shape.args[1]) if shape.op == EITHER else shape


def _ones(scan: Stage) -> Node | None:
    """The column of a mapper's values, if its translation yields only the number 1."""
    if not (scan.mapper and scan.mapper.program):
        return None
    is_one = {each.value for each in scan.mapper.program.yields} == {constant_of(1)}
    return present(scan.mapper.values()[0]) if is_one else None


def _aggregate(fold: Fold, ones: Node | None) -> Expr:
    value = expression(fold.value)
    if fold.op == "count":
        return api.count() if fold.value == TRUE else api.count(value)
    if fold.op == "distinct":
        return api.count_distinct(value)
    if fold.rank:
        return _best(fold.op, fold.value, fold.rank)
    if fold.value.kind is not Kind.INTEGER:
        raise Unsupported("only integers have one sum in any order")
    if fold.value == ones:  # a count has a third of a sum's state. Python may still yield others
        return api.count(expression(Node("expect", fold.value.type, (fold.value,), (1,))))
    return api.sum(value).fill_missing(0) if fold.value.type.nullable else api.sum(value)


def _best(op: str, value: Node, rank: Node) -> Expr:
    """A strict comparison keeps the first of equals, and any other the last."""
    choose, is_lowest = api.last if "=" in op else api.first, "<" in op
    if value == rank or (rank.op == "when" and rank == only_where(rank.args[0], value)):
        extreme = (api.min if is_lowest else api.max)(number := expression(rank))
        if rank.kind is not Kind.NUMBER:
            return extreme
        return when(extreme == 0, choose(when(number == 0, number)), extreme)  # or -0.0
    by = expression(rank)
    if is_lowest != (choose is api.first):  # `first` takes the lowest rank, and `last` the highest
        if rank.kind not in (Kind.INTEGER, Kind.NUMBER):
            raise Unsupported("only a number can be turned round")
        by = -1 - by if rank.kind is Kind.INTEGER else -by
    return choose(expression(only_where(is_present(rank), value)), by=by)
