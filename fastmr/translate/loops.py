"""Iteration. A loop of fixed length is unrolled, and any other runs once, on rows of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from types import GeneratorType
from typing import Any, NamedTuple, TypeAlias

from fastmr.core.types import INTEGER, Type
from fastmr.expr.node import Node, substitution, walk
from fastmr.translate.nodes import TRUE, all_of, bind, certainty, expression, is_missing, negate
from fastmr.translate.operations import apply, for_each_case
from fastmr.translate.trace import Block, Path, Trace
from fastmr.translate.values import NONE, Const, OneOf, Scalar, Unsupported, Value, items_of, refuse

Body: TypeAlias = Callable[[Value], object]

MOST_UNROLLED = 64
MARKER = "carried"  # the op of a condition on what a loop carries, which no step can compute
CARRIED = "a variable that a loop carries is translated only as a sum, a lowest or a highest"


class Fold(NamedTuple):
    """What the rows of a loop come to, in their order. Those that lack a node are left out.

    count:       how many meet the condition `value`.
    distinct:    how many different values there are.
    sum:         the values, added to `start`. It is missing on overflow.
    compensated sum: the same for floats, as `sum` adds them from Python 3.12 on.
    join:        the texts, with `start` between them.
    < <= > >=:   the value of the row that is best, where each takes over if its `rank` compares so.
    """

    op: str
    value: Node
    start: Any = None
    rank: Node | None = None

    @property
    def type(self) -> Type:
        is_count = self.op in ("count", "distinct")
        return (INTEGER if is_count else self.value.type)._replace(nullable=not is_count)

    def nodes(self) -> list[Node]:
        return [self.value, *filter(None, [self.rank])]

    def on(self, replacements: Mapping[Node, Node]) -> Fold:
        value, *rank = map(substitution(replacements), self.nodes())
        return Fold(self.op, value, self.start, *rank)


class Loop(Block, ABC):
    """A loop whose length varies from row to row."""

    is_never_empty = False
    has_distinct = False  # whether it can count its distinct values

    def __init__(self, trace: Trace, rows: object = None) -> None:
        """Loops over the same `rows` have the same nodes for an item, so they cannot nest."""
        super().__init__()
        self.rows = rows or object()
        if isinstance(trace.block, Loop) and any(o.rows is rows for o in trace.block.nest()):
            raise Unsupported("a loop within a loop over the same items is not translated")
        self.outer, self.path = trace.block, trace.path
        self.on_exit: list[Callable[[], None]] = []

    @abstractmethod
    def folded(self, fold: Fold) -> Node:
        """The node that gives a fold for each of the outer rows."""

    def fold(self, fold: Fold) -> Node:
        refuse_markers(fold.nodes())
        return self.folded(fold)

    def again(self, trace: Trace) -> Loop:
        """Another pass over the same rows."""
        loop = copy(self)
        Loop.__init__(loop, trace, self.rows)
        return loop

    def covers(self, trace: Trace) -> bool:
        """Whether its folds hold for all the rows here, though only some may have come to it."""
        is_reached = set(self.path) <= set(trace.path)
        return self.outer is trace.block and (is_reached or not self.is_never_empty)

    def nest(self) -> list[Loop]:
        """This loop, and those that it lies in."""
        return [self, *(self.outer.nest() if isinstance(self.outer, Loop) else ())]

    def count(self, condition: Node) -> Node:
        return self.fold(Fold("count", condition))

    def has(self, condition: Node) -> Node:
        """Whether some row meets a condition."""
        if condition == TRUE and self.is_never_empty:
            return TRUE
        return bind(expression(self.count(condition)) > 0)

    def run(self, trace: Trace, item: Callable[[], Value], body: Body) -> None:
        with trace.within(self):
            body(item())
        if self.yields or self.loops:
            self.outer.loops.append((len(self.outer.yields), self))
        checks = () if self.yields else self.checks  # which then go with its pairs
        if certain := certainty((_without_markers(path), node) for path, node in checks):
            trace.require(bind(expression(self.count(is_missing(certain))) == 0))
        for finish in self.on_exit:
            finish()


def has_marker(nodes: Sequence[Node]) -> bool:
    return any(node.op == MARKER for node in walk(nodes))


def _without_markers(path: Path) -> Node:
    """A condition that holds wherever the path does."""
    return all_of(term for term in path if not has_marker([term]))


def refuse_markers(nodes: Sequence[Node]) -> None:
    if has_marker(nodes):
        raise Unsupported(CARRIED)


class Iterable(Value, ABC):
    """One whose items are not all known by their places."""

    @abstractmethod
    def each(self, trace: Trace, body: Body) -> None:
        """Call `body` with each item."""


class Stream(Iterable):
    """An iterator, which can be used once. If it `is_repeatable`, `again` gives the same items."""

    type = GeneratorType

    def __init__(
        self, trace: Trace, each: Callable[[Body], object], is_repeatable: bool = False
    ) -> None:
        self._each, self._block = each, trace.block
        self._uses: list[Path] = []
        self.again = each if is_repeatable else None

    @classmethod
    def over(
        cls, trace: Trace, source: Value, step: Callable[[Value, Body], object], is_repeatable: bool
    ) -> Stream:
        """The items that `step` gives its body for each of another iterable's."""
        stream = cls(trace, lambda body: each(trace, source, lambda item: step(item, body)))
        again = source.again if isinstance(source, Stream) else partial(each, trace, source)
        if is_repeatable and again:
            stream.again = lambda body: again(lambda item: step(item, body))
        return stream

    def each(self, trace: Trace, body: Body) -> None:
        self.spend(trace)
        self._each(body)

    def spend(self, trace: Trace) -> None:
        """Branches that exclude each other may both use it."""
        is_spent = any(set(map(negate, use)).isdisjoint(trace.path) for use in self._uses)
        if is_spent or trace.block is not self._block:
            raise Unsupported("an iterator is used twice")
        self._uses.append(trace.path)


def each(trace: Trace, iterable: Value, body: Body) -> None:
    def on(value: Value) -> Value:
        if isinstance(value, Scalar) and value.type is str:
            value = apply(trace, list, value)
        if isinstance(value, Iterable):
            value.each(trace, body)
        else:
            for item in fixed_items(trace, value):
                body(item)
        return NONE

    for_each_iterable(trace, iterable, on)


def for_each_iterable(trace: Trace, value: Value, run: Callable[[Value], Value]) -> Value:
    """A parsed value needs only one loop, since Python gets the rows in which it is a text."""

    def looped(case: Value) -> Value:
        if case.type in _NOT_ITERABLE:
            trace.throw(TypeError)
        return trace.give_up() if isinstance(case, Scalar) else case.looped()

    if isinstance(value, OneOf) and any(case.is_parsed for _, case in value.cases):
        value = trace.refined(for_each_case(trace, [value], looped))
    return for_each_case(trace, [value], run, is_pure=False)


def fixed_items(trace: Trace, value: Value) -> list[Value]:
    items = items_of(value)
    if isinstance(value, Const) and value.type in (str, range, dict, *_VIEWS):
        items = [Const(item) for item, _ in zip(value.value, range(MOST_UNROLLED + 1))]
    if items is None and value.type in _NOT_ITERABLE:
        trace.throw(TypeError)
    if items is None:
        refuse("a loop over", value)
    if len(items) > MOST_UNROLLED:
        raise Unsupported(f"a loop over more than {MOST_UNROLLED} constants is not translated")
    return list(items)


_NOT_ITERABLE = (type(None), bool, int, float)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
