"""The table of aggregate functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from fastmr.aggregates._base import Aggregator
from fastmr.aggregates.api import Aggregate
from fastmr.core._batch import Column
from fastmr.core.types import INTEGER, NOUNS, NUMBER, NUMERIC, TEMPORAL, Kind, Type
from fastmr.errors import JobError
from fastmr.expr.node import Node


class BoundAggregate(NamedTuple):
    """One state that each group keeps. Equal ones are kept once."""

    name: str  # of the entry that makes its kernel
    type: Type  # of what it gives a group
    inputs: tuple[Node, ...] = ()
    k: int | None = None  # the most values that it keeps, if it keeps any
    params: tuple[Any, ...] = ()  # whatever else its kernel is told

    @property
    def function(self) -> "AggregateFunction":
        return AGGREGATES[self.name]


class AggregateCall(NamedTuple):
    """A user's aggregate, and the means to bind it."""

    column: str  # the name that its result gets
    aggregate: Aggregate
    bind: Callable[[object], Node]  # an argument; given None, the job's own value
    carry: Callable[[object], Node]  # the same, for one that is kept and not computed with
    add: Callable[[BoundAggregate], Node]  # keeps a state, and gives its result's node
    peers: Sequence[Aggregate] = ()  # all of the job's, with which it may share a state

    def value(self) -> Node:
        return self.bind(self.aggregate.value)


class AggregateFunction(NamedTuple):
    """All that fastmr knows of an aggregate. An unknown name is a KeyError, and never a guess."""

    # Checks a user's call, and gives its result columns.
    bind: Callable[[AggregateCall], Mapping[str, Node]]
    # The kernel, given the means to get the column of any node.
    make_state: Callable[[BoundAggregate, Callable[[Node], Column]], Aggregator]
    # Whether it takes all values, or each distinct one once, which needs an exchange of its own.
    needs: Literal["state", "distinct_values"] = "state"
    # What it asks of a mapper's values.
    python_values: Literal["any", "numeric", "ordered"] = "any"
    # Whether a group has a row for each value that it kept.
    expands: bool = False


AGGREGATES: dict[str, AggregateFunction] = {}


def make_state(aggregate: BoundAggregate, column: Callable[[Node], Column] | None) -> Aggregator:
    """An aggregate's kernel. Without `column` it has no inputs, and only merges states."""
    return aggregate.function.make_state(aggregate, column or (lambda node: Column(node.type)))


def of_numbers(
    result: Callable[[AggregateCall, Node], Node],
) -> Callable[[AggregateCall], Mapping[str, Node]]:
    """The `bind` of an aggregate of numbers, given its `result` for a node of them."""

    def bind(call: AggregateCall) -> dict[str, Node]:
        value = call.value()
        if value.kind is not Kind.OBJECT:
            return {call.column: result(call, checked_numbers(call, value))}
        # Whether a mapper yields any float is known only after the map, so both are kept.
        unpacked = (Node("unpack", type, (value,), (None,)) for type in (INTEGER, NUMBER))
        results = tuple(result(call, values) for values in unpacked)
        return {call.column: Node("integer_or_float", NUMBER, results)}

    return bind


def checked_numbers(call: AggregateCall, value: Node) -> Node:
    if value.kind in (*NUMERIC, Kind.BOOLEAN):
        return value
    advice = "convert it with .integer() or .number()"
    if value.kind in TEMPORAL:
        advice = "subtract another time from it, which gives seconds"
    raise JobError(
        f"{call.aggregate.name}() needs numbers and was given {NOUNS[value.kind]}: {advice}"
    )
