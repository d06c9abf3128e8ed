"""Control flow, as conditions: both sides of a branch are run, and their variables are merged."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from types import FunctionType
from typing import Any, NamedTuple, NoReturn, TypeAlias

from fastmr.core.types import Kind
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.translate.nodes import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    bind,
    conjuncts,
    is_missing,
    negate,
    present,
)
from fastmr.translate.values import (
    NONE,
    UNBOUND,
    Deferred,
    OneOf,
    Scalar,
    Unsupported,
    Value,
    one_of,
)

Path: TypeAlias = tuple[Node, ...]  # the conditions that the rows at some point have all met
Variables: TypeAlias = Mapping[str, Value]

MOST_NESTED = 3  # cases, each of which is the `else` of the one before
MOST_STEPS = 5000  # since unrolled loops and inlined calls multiply


class Unreachable(Exception):
    """No row gets past this point. It unwinds to where other rows join again."""


class Frame:
    """The variables of one call. A state keeps them, so they are replaced and never changed."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.own_lists: builtins.set[str] = set()  # the variables that only `[...]` assigns to
        self.shared: builtins.set[str] = set()  # that have been read, so that they may have aliases
        self.captured: builtins.set[str] = set()  # that an inner function or generator has read

    def set(self, name: str, value: Value) -> None:
        self.variables = {**self.variables, name: value}


class State(NamedTuple):
    path: Path
    variables: Mapping[Frame, Variables]
    value: Value = NONE


@dataclass(eq=False)
class Block:
    """Code that runs once for each row: a function's, or the body of a loop of varying length."""

    checks: list[tuple[Path, Node]] = field(default_factory=list)  # as `certainty` takes them
    refuted: list[tuple[Path, Node]] = field(default_factory=list)  # true only in rows in doubt
    yields: list[tuple[Path, Node, Node]] = field(default_factory=list)  # two shapes
    path: Path = ()  # of the outer block's rows that come to it
    loops: list[tuple[int, Block]] = field(default_factory=list)  # that yield, after so many yields


class Label:
    """A point that rows jump to, such as a function's end."""

    def __init__(self, block: Block) -> None:
        self.block, self.arrivals = block, list[State]()


class Handler(NamedTuple):
    errors: tuple[type[BaseException], ...]
    label: Label


class Trace:
    """Where the symbolic run of a function stands, and what it has found."""

    def __init__(self, inline: Callable[[FunctionType], Any]) -> None:
        self.inline = inline  # gives what stands for one of the user's functions
        self.path: Path = ()
        self.block = Block()
        self.frames: list[Frame] = []
        self.handlers: Sequence[Handler] = ()  # innermost first
        self.needs_context = False  # as a `Program` has it
        self.calls: dict[ast.Call, bool] = {}  # of the code so far, and whether each was reached
        self._steps = 0

    @property
    def is_unconditional(self) -> bool:
        return not (self.path or isinstance(self.block, _Rehearsal))

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise Unsupported(f"it takes over {MOST_STEPS:,} steps to run it on one record")

    def require(self, node: Node) -> None:
        """Leave to Python the rows here for which a condition is false, or another node missing."""
        if node != TRUE:
            self.block.checks.append((self.path, node))
        if node == FALSE:
            raise Unreachable

    def give_up(self) -> NoReturn:
        """Leave all the rows here to Python."""
        self.require(FALSE)
        raise AssertionError

    def result(self, computed: Expr | Node) -> Scalar:
        """An operation's value. Where it has none, Python takes over."""
        node = bind(computed) if isinstance(computed, Expr) else computed
        if not node.type.nullable or node.kind is Kind.BOOLEAN:
            return Scalar(node)
        self.require(node)
        return Scalar(present(node))

    def catches(self, error: type[BaseException]) -> Label | None:
        return next((h.label for h in self.handlers if issubclass(error, h.errors)), None)

    def raise_if(self, condition: Node, error: type[BaseException]) -> None:
        """Python surely raises this where a condition holds. Unless it is caught, Python must."""
        if label := self.catches(error):
            self.branch(condition, lambda: self.jump(label), lambda: NONE)
        else:
            self.require(negate(condition))

    def raise_if_missing(self, node: Node, error: type[BaseException]) -> None:
        if self.catches(error):
            self.raise_if(is_missing(node), error)
        else:
            self.require(node)

    def throw(self, error: type[BaseException]) -> NoReturn:
        self.raise_if(TRUE, error)
        raise AssertionError

    def decided(self, condition: Node) -> Node:
        """TRUE or FALSE if the path settles it."""
        terms = conjuncts(condition)
        if all(term in self.path for term in terms):
            return TRUE
        is_refuted = negate(condition) in self.path or any(negate(t) in self.path for t in terms)
        is_doubtful = any(
            node == condition and self.path[: len(path)] == path
            for path, node in self.block.refuted
        )
        return FALSE if is_refuted or is_doubtful else condition

    def refined(self, value: Value) -> Value:
        """What a variable holds for the rows here, without the cases that none of them has."""
        if isinstance(value, Deferred):
            return self.refined(value.compute())
        if not isinstance(value, OneOf):
            return value
        cases = [(self.decided(condition), case) for condition, case in value.cases]
        if all(condition == FALSE for condition, _ in cases):
            raise Unreachable
        kept = [(condition, case) for condition, case in cases if condition != FALSE]
        kept = [(condition, case) for condition, case in kept if condition == TRUE] or kept
        if len(kept) == 1:
            return self.refined(kept[0][1])
        if any(isinstance(case, Deferred) or case is UNBOUND for _, case in kept):
            return self.switch(kept, self.read)
        return OneOf(tuple(kept))

    def read(self, variable: Value) -> Value:
        value = self.refined(variable)
        return self.give_up() if value is UNBOUND else value

    def switch(self, cases: Sequence[tuple[Node, Value]], run: Callable[[Value], Value]) -> Value:
        """Call `run` in a branch for each case."""
        if len(cases) > MOST_NESTED:
            return self._dispatch(cases, run)
        (condition, case), *others = cases
        if not others:
            return run(case)
        return self.branch(condition, lambda: run(case), lambda: self.switch(others, run))

    def _dispatch(
        self, cases: Sequence[tuple[Node, Value]], run: Callable[[Value], Value]
    ) -> Value:
        """Branches side by side. Those that are wholly Python's share a check, and no path."""
        start, end, checks = self.state(), Label(self.block), self.block.checks
        kept, lost = list[Path](), list[Node]()
        for condition, case in cases:
            if self.decided(condition) == TRUE:
                return run(case)
        for condition, case in [pair for pair in cases if self.decided(pair[0]) != FALSE]:
            self.restore(start._replace(path=(path := (*start.path, condition))))
            with suppress(Unreachable):
                self.jump(end, run(case))
            if checks[-1:] == [(path, FALSE)]:
                lost.append(checks.pop()[0][-1])
            else:
                kept.append(path)
        if lost:
            self.restore(start)
            self.block.refuted += [(start.path, condition) for condition in lost]
            is_kept = any_of(path[-1] for path in kept)
            self.require(is_kept if len(kept) <= len(lost) else negate(any_of(lost)))
        value = self.join(end)
        if [state.path for state in end.arrivals] == kept:
            self.path = start.path
        return value

    def branch(
        self, condition: Node, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        if (condition := self.decided(condition)) in (TRUE, FALSE):
            return then() if condition == TRUE else otherwise()
        start, end = self.state(), Label(self.block)
        for term, run in ((condition, then), (negate(condition), otherwise)):
            self.restore(start._replace(path=(*start.path, term)))
            with suppress(Unreachable):
                self.path += tuple(part for part in conjuncts(term) if part not in self.path)
                self.jump(end, run())
        return self.join(end)

    def only_if(self, condition: Node, run: Callable[[], object]) -> Value:
        def then() -> Value:
            run()
            return NONE

        return self.branch(condition, then, lambda: NONE)

    def scope(self, run: Callable[[Label], Value]) -> Value:
        """Run code that may jump to its own end."""
        end = Label(self.block)
        with suppress(Unreachable):
            self.jump(end, run(end))
        return self.join(end)

    def jump(self, label: Label, value: Value = NONE) -> NoReturn:
        if label.block is not self.block:
            if isinstance(self.block, _Rehearsal):
                raise Unreachable
            raise Unsupported("leaving a loop before its end is not translated")
        label.arrivals.append(self.state()._replace(value=value))
        raise Unreachable

    def join(self, label: Label) -> Value:
        """Go on with all the rows that have come to a label."""
        if not label.arrivals:
            raise Unreachable
        state = _merged(label.arrivals, 0, self.frames)
        self.restore(state)
        return state.value

    def state(self) -> State:
        return State(self.path, {frame: frame.variables for frame in self.frames})

    def restore(self, state: State) -> None:
        self.path = state.path
        for frame in self.frames:
            frame.variables = state.variables[frame]

    @contextmanager
    def calling(self, frame: Frame) -> Iterator[None]:
        self.frames.append(frame)
        try:
            yield
        finally:
            self.frames.pop()

    @contextmanager
    def handling(self, handlers: Sequence[Handler]) -> Iterator[None]:
        outer, self.handlers = self.handlers, handlers
        try:
            yield
        finally:
            self.handlers = outer

    @contextmanager
    def within(self, block: Block) -> Iterator[None]:
        """Run code on another block's rows, and then go on as before it.

        Its exceptions are left to Python, which knows how far the loop had got.
        """
        outer, start = self.block, self.state()
        self.block, self.path = block, ()
        try:
            with self.handling(()), suppress(Unreachable):
                yield
        finally:
            self.block = outer
            self.restore(start)

    def rehearsing(self) -> AbstractContextManager[None]:
        """Run code only to see that it can be translated."""
        return self.within(_Rehearsal())


class _Rehearsal(Block):
    pass


def common_start(paths: Sequence[Path]) -> Path:
    same = takewhile(lambda terms: len(set(terms)) == 1, zip(*paths))
    return tuple(terms[0] for terms in same)


def _merged(states: Sequence[State], depth: int, frames: Sequence[Frame]) -> State:
    """One state for the rows of all. Their paths agree in the first `depth` conditions."""
    if len(states) == 1:
        return states[0]
    groups = defaultdict[Node, list[State]](list)
    for state in states:
        groups[state.path[depth] if depth < len(state.path) else TRUE].append(state)
    if TRUE in groups:  # then the others' conditions contradict themselves
        return groups[TRUE][0]
    parts = {term: _merged(group, depth + 1, frames) for term, group in groups.items()}
    if len(parts) == 1:
        return parts.popitem()[1]
    reached = [_rest(state.path, depth) for state in parts.values()]
    is_complement = len(parts) == 2 and any_of(parts) == TRUE
    conditions = list(parts) if is_complement else reached

    def merged(values: Sequence[Value]) -> Value:
        is_same = all(value is values[0] for value in values)
        return values[0] if is_same else one_of(zip(conditions, values))

    def variables(frame: Frame) -> Variables:
        each = [state.variables[frame] for state in parts.values()]
        names = dict.fromkeys(name for variables in each for name in variables)
        return {name: merged([one.get(name, UNBOUND) for one in each]) for name in names}

    path = (*states[0].path[:depth], *conjuncts(any_of(reached)))
    value = merged([state.value for state in parts.values()])
    return State(path, {frame: variables(frame) for frame in frames}, value)


def _rest(path: Path, depth: int) -> Node:
    """The conditions from `depth` on, without those that the first of them implies."""
    implied = conjuncts(path[depth])
    return all_of([path[depth], *(term for term in path[depth + 1 :] if term not in implied)])
