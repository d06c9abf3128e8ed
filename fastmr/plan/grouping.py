"""The stages of a job that groups by key: partial aggregates, a hash exchange, and a merge."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from fastmr.aggregates.api import Aggregate, TopOptions, aggregates_in
from fastmr.aggregates.first_last import choose_row
from fastmr.aggregates.registry import AGGREGATES, AggregateCall, BoundAggregate
from fastmr.core.types import INTEGER, Kind, ValueClass, is_python
from fastmr.errors import JobError
from fastmr.expr.expr import Expr, is_record
from fastmr.expr.names import named
from fastmr.expr.node import ORDINAL, ROW_KEY, Node, output, walk
from fastmr.expr.search import expressions_in
from fastmr.formats.schema import PLAIN, WholeRecord
from fastmr.functions.encoding import RowCodec, comparable, encode_key, remainder, restored
from fastmr.functions.json_values import untagged
from fastmr.functions.temporal import at_offset
from fastmr.output.schema import ResultSchema
from fastmr.plan.binder import Binder
from fastmr.plan.combined import keys_in, reduced_columns
from fastmr.plan.job_spec import JobSpec
from fastmr.plan.pairs import check_pair_orders, pair_keys, typed, with_names
from fastmr.plan.records import chosen_record, distinct_records
from fastmr.plan.row_layout import RowLayout, by_name, resolve_order
from fastmr.plan.stages import (
    RESULT_ROWS,
    HashExchange,
    Merge,
    PairClasses,
    Plan,
    PythonMap,
    RangeExchange,
    Stage,
    StoredResult,
    ValueClasses,
)

GROUPS = "groups"
T = TypeVar("T")


def bind_keys(job: JobSpec, binder: Binder, mapper: PythonMap | None = None) -> dict[str, Node]:
    if mapper:
        first, *others = columns = mapper.keys()
        return {f"key_{n}": key for n, key in enumerate(columns)} if others else {"key": first}
    schema, keys = binder.schema, {} if job.key is None else named(job.key, "key")
    is_whole_row = not schema.has_text and len(keys) == 1 and is_record(*keys.values())
    row = schema.columns() or {} if is_whole_row else {}
    if len(row) > 1:
        return {name: schema.carried(node) for name, node in row.items()}
    return {name: binder.carry(expr, is_key=True) for name, expr in keys.items()}


def bind_value(job: JobSpec, binder: Binder, mapper: PythonMap | None = None) -> Node | None:
    """What an aggregate with no argument takes, or a Python reducer."""
    return mapper.values()[0] if mapper else None if job.value is None else binder.bind(job.value)


def plan_grouping(job: JobSpec, binder: Binder, scan: Stage) -> Plan:
    grouping = _Grouping(job, binder, scan.mapper)
    stages = grouping.partial_stages(scan)
    if job.map:
        check_pair_orders(job, grouping.columns)
        return Plan(stages, grouping.final_plan)
    final = grouping.final_plan(None)
    return Plan((*stages, *final.stages), final.then)


class _Grouping:
    """A job's keys and aggregates. The results of those are a `Merge`'s outputs from number 1."""

    def __init__(self, job: JobSpec, binder: Binder, mapper: PythonMap | None) -> None:
        self._job, self._binder, self._mapper = job, binder, mapper
        self._keys = bind_keys(job, binder, mapper)
        self._aggregates: dict[BoundAggregate, Node] = {}
        self._record: WholeRecord | None = None  # over a merge's outputs, if each row is one
        self._chosen: ResultSchema | None = None  # likewise, if the result has nothing else
        self._calls = aggregates_in(job.reduce)
        self._operands: dict[int, Node] = {}  # by id, the aggregates inside other expressions
        # An expression over aggregates waits for the final plan, which knows a mapper's types.
        self.columns: dict[str, Node | Expr] = {}
        for name, expr in reduced_columns(job).items():
            if isinstance(expr, Aggregate):
                self.columns = _joined(self.columns, self._bind(name, expr))
            else:
                self.columns = _joined(self.columns, {name: expr})
                self._operands |= {id(a): self._bind_operand(a) for a in aggregates_in(expr)}
        is_by_arrival = any(order.term is None for order in job.orders)
        arrival = BoundAggregate("min", INTEGER, (ORDINAL,))
        self._first_seen = self._add(arrival) if is_by_arrival else None
        self._key_record = self._whole_key()
        self._hashed = [comparable(key) for key in self._keys.values()]
        self._codec = RowCodec.for_hashing(self._hashed)
        self._merged_keys = dict(
            zip(self._keys, map(self._merged_key, self._keys.values(), self._codec.decode(ROW_KEY)))
        )

    def _merged_key(self, key: Node, decoded: Node) -> Node:
        """Of equal keys that are written differently, a group has the first, as a dict would."""
        # Chosen records need only the text of a JSON key, to be ordered and partitioned by.
        if (rest := remainder(key)) is None or (self._chosen and key.type.is_json):
            return decoded
        # `min` costs less than `first`, and of JSON's 7 and "7" gives the string.
        name = {Kind.OBJECT: "first", Kind.TIME: "first_offset"}.get(key.kind, "min")
        call = AggregateCall("key", Aggregate.of(name), lambda _: rest, lambda _: rest, self._add)
        kept = AGGREGATES[name].bind(call)["key"]
        if key.kind is Kind.TIME:
            return at_offset(decoded, kept, key.type)
        return restored(decoded, kept)

    def _bind(self, name: str, aggregate: Aggregate) -> Mapping[str, Node]:
        bind = partial(self._argument, aggregate.name)
        call = AggregateCall(
            name, aggregate, bind, partial(self._carried, bind), self._add, self._calls
        )
        if (chosen := chosen_record(self._job)) is not None:
            schema = distinct_records(chosen, self._binder)
            self._chosen = schema.on(choose_row(call, schema.stored))
            return self._chosen.columns
        top = aggregate.options if isinstance(aggregate.options, TopOptions) else None
        record = self._as_record(top.select) if top and len(self._calls) == 1 else None
        if record and (whole := self._binder.schema.whole_record(record, is_whole_input=False)):
            return self._bind_top_records(call, whole)
        if top and len(self._calls) == 1 and (row := self._as_row(top.select)):
            self._chosen = ResultSchema(_top_of(call, row))
            return self._chosen.columns
        columns = AGGREGATES[aggregate.name].bind(call)
        has_own_names = top and isinstance(top.select, Mapping)
        if isinstance(self._job.reduce, Mapping) and len(columns) == 1 and not has_own_names:
            return dict(zip([name], columns.values()))
        return columns

    def _bind_operand(self, aggregate: Aggregate) -> Node:
        """The result of an aggregate that is computed with, so that nothing of it is carried."""
        bind = partial(self._argument, aggregate.name)
        call = AggregateCall("value", aggregate, bind, bind, self._add, self._calls)
        result, *others = AGGREGATES[aggregate.name].bind(call).values()
        if others:
            raise JobError(f"{aggregate!r} has several columns: to compute with it, select one")
        return result

    def _bind_top_records(self, call: AggregateCall, whole: WholeRecord) -> Mapping[str, Node]:
        """The payload is all that it takes to write the record, and Python sees its text."""
        select = {str(number): node for number, node in enumerate(whole.stored)}
        kept = _top_of(call, select)
        self._record = whole.on(dict(zip(whole.stored, kept.values())))
        return {call.column: self._record.stored[0]}

    def _as_record(self, expr: object) -> Node | None:
        is_text = is_record(expr) and self._binder.schema.has_text and not self._job.map
        return self._binder.bind(expr) if is_text else None

    def _as_row(self, expr: object) -> Mapping[str, Node] | None:
        """The columns of a record that has several, and no text."""
        if not is_record(expr) or expr.op != "record" or self._binder.schema.has_text:
            return None
        columns = distinct_records(expr, self._binder).columns
        return columns if len(columns) > 1 and not self._job.map else None

    def _whole_key(self) -> WholeRecord | None:
        """If the rows are the distinct records, the key is the record as its format stores it."""
        key, *others = [None] if self._job.key is None else named(self._job.key, "key").values()
        record = None if others or self._calls else self._as_record(key)
        whole = self._binder.schema.distinct_record(record) if record else None
        if whole is None or len(whole.stored) > 1:
            return None
        self._keys = dict(zip(self._keys, whole.stored))
        return whole.also_for(PLAIN)

    def _argument(self, function: str, expr: object) -> Node:
        is_translated = isinstance(expr, Expr) and any(
            e.op == "bound" for e in expressions_in(expr)
        )
        if expr is not None and self._job.map and not is_translated:
            raise JobError(f"after a mapper, {function}() takes no expression: it gets the values")
        node = (
            bind_value(self._job, self._binder, self._mapper)
            if expr is None
            else self._binder.bind(expr)
        )
        if node is None:
            raise JobError(f"{function}() needs an expression, such as field(1).number()")
        return node

    def _carried(self, bind: Callable[[object], Node], expr: object) -> Node:
        node, given = bind(expr), self._job.value if expr is None else expr
        return node if given is None else self._binder.carry(given)

    def _add(self, aggregate: BoundAggregate) -> Node:
        if aggregate.function.expands and self._expands and aggregate not in self._aggregates:
            raise JobError("a job can have one top(), since it decides the result's rows")
        return self._aggregates.setdefault(
            aggregate, output(1 + len(self._aggregates), aggregate.type)
        )

    @property
    def _expands(self) -> bool:
        return any(aggregate.function.expands for aggregate in self._aggregates)

    def partial_stages(self, scan: Stage) -> tuple[Stage, ...]:
        """The scan, and a stage for each aggregate that must first see its distinct values.

        Those have an exchange of their own, so that one key's values can outgrow memory.
        """
        keys, aggregates = self._hashed, tuple(self._aggregates)
        updates = {n: a.inputs for n, a in enumerate(aggregates) if a.function.needs == "state"}
        sinks = [HashExchange(GROUPS, self._codec.encode(keys, is_key=True), aggregates, updates)]
        later = []
        for number in sorted(set(range(len(aggregates))) - set(updates)):
            name, nodes = f"distinct {number}", [*keys, *aggregates[number].inputs]
            sinks.append(HashExchange(name, encode_key(nodes)))
            *merged_keys, value = RowCodec.of(nodes).decode(ROW_KEY)
            key = self._codec.encode(merged_keys, is_key=True)
            later.append(
                Stage(Merge(name), (HashExchange(GROUPS, key, aggregates, {number: (value,)}),))
            )
        needs = {AGGREGATES[call.name].python_values for call in self._calls}
        mapper = scan.mapper and scan.mapper._replace(needs=needs)
        return scan._replace(sinks=tuple(sinks), mapper=mapper), *later

    def final_plan(self, classes: PairClasses | None) -> Plan:
        """The merge, whose rows go to ranges of the result's order. Ties go by key."""
        keys = pair_keys(self._merged_keys, classes.keys) if classes else self._merged_keys
        values = self._values(classes)
        if classes:
            keys, values = with_names(self._job.columns, keys, values, classes)
        schema, stored = self._schema(keys, values)
        column = partial(self._order_term, {**keys, **values})
        order = resolve_order(self._job.orders, column, self._first_seen)
        order += [(untagged(key), False) for key in keys.values()]
        if self._expands or any(node.op == "explode" for node in walk(values.values())):
            order.append((ORDINAL, False))  # a group's rows stay as they come
        layout = RowLayout(order, stored)
        merge = Merge(GROUPS, tuple(self._aggregates), not keys, keeps_empty=len(self._calls) > 1)
        is_as_hashed = layout.key == self._codec.encode(self._codec.decode(ROW_KEY), is_key=True)
        key = ROW_KEY if is_as_hashed else layout.key
        ranges = RangeExchange(RESULT_ROWS, key, layout.value, limit=self._job.limit)
        result = StoredResult(RESULT_ROWS, schema.on(layout.stored), self._job.limit)
        return Plan((Stage(merge, (ranges,)),), result)

    def _order_term(self, columns: Mapping[str, Node], term: str | Expr) -> Node:
        if isinstance(term, str):
            return by_name(columns)(term)
        return self._binder.given(self._key_operands(term)).bind(term)

    def _values(self, classes: PairClasses | None) -> dict[str, Node]:
        """The columns after the keys, over a merge's outputs."""

        def typed_result(node: Node) -> Node:
            return _typed_result(node, classes.values) if classes else node

        known = {part: typed_result(node) for part, node in self._operands.items()}
        for expr in (column for column in self.columns.values() if isinstance(column, Expr)):
            known |= self._key_operands(expr)
        binder = self._binder.given(known)
        return {
            name: binder.bind(column) if isinstance(column, Expr) else typed_result(column)
            for name, column in self.columns.items()
        }

    def _key_operands(self, expr: Expr) -> dict[int, Node]:
        """The merged keys, by the ids of the parts of an expression that repeat them."""
        names = keys_in(expr, self._job)
        return {part: self._key_operand(name, expr) for part, name in names.items()}

    def _key_operand(self, name: str, expr: Expr) -> Node:
        if (key := self._merged_keys.get(name)) is None:
            raise JobError(f"in {expr!r}, record() is several columns: group by those fields")
        return key.with_type(key.type._replace(origin=""))

    def _schema(
        self, keys: Mapping[str, Node], values: Mapping[str, Node]
    ) -> tuple[ResultSchema, list[Node]]:
        """The result's schema over a merge's outputs, and the nodes that must be stored for it."""
        has_order_by = bool(self._job.orders)
        if self._chosen:
            chosen = self._chosen._replace(keys=tuple(keys.values()), has_order_by=has_order_by)
            return chosen, [*keys.values(), *chosen.stored]
        keeps_key = all(getattr(call.options, "keep_key", True) for call in self._calls)
        columns, record = _joined(keys if keeps_key else {}, values), self._record
        stored = [*keys.values(), *values.values(), *(record.stored if record else ())]
        if self._key_record:
            record = self._key_record.on(dict(zip(self._key_record.stored, keys.values())))
            columns = dict(record.columns or columns)
        key_count = len(columns) - len(values) if keeps_key else 1
        return ResultSchema(columns, key_count, tuple(keys.values()), record, has_order_by), stored


def _top_of(call: AggregateCall, select: Mapping[str, Node]) -> Mapping[str, Node]:
    """A `top` that keeps these nodes, in place of what it selects."""
    aggregate = Aggregate.of("top", None, call.aggregate.options._replace(select=select))
    return AGGREGATES[aggregate.name].bind(call._replace(aggregate=aggregate))


def _typed_result(node: Node, classes: ValueClasses) -> Node:
    if node.op == "integer_or_float":
        return node.args[any(cls == ValueClass.FLOAT for _, _, cls in classes)]
    return typed(node, classes) if is_python(node.type) else node


def _joined(left: Mapping[str, T], right: Mapping[str, T]) -> dict[str, T]:
    for name in right:
        if name in left:
            raise JobError(f"two columns are named {name!r}: name them with a dict")
    return {**left, **right}
