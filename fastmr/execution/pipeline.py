"""Turns nodes into the kernels' steps."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from fastmr.core._batch import Column, EnterBranch, Filter, LeaveBranch, Reader, Step
from fastmr.core._expand import Expand
from fastmr.errors import ResultError
from fastmr.expr.node import Node, walk
from fastmr.functions.registry import FUNCTIONS, explain

OnReject: TypeAlias = Callable[[int, bytes, Any, bytes], object]  # line, record, problem and value
Columns: TypeAlias = Sequence[Column]


class Pipeline:
    """The steps after one reader, in the order in which they were asked for."""

    def __init__(self, reader: Reader, sources: Mapping[Node, Column] | None = None) -> None:
        self.reader = reader
        self.steps: list[Step] = []
        self._compiled: dict[Node, Columns] = {n: [c] for n, c in (sources or {}).items()}
        self._masks: list[Column] = []  # of the branches that are open, outermost first
        # For each Expand, what later steps have for each column from before it, once one has asked.
        self._gathered: dict[Expand, dict[Column, Column | None]] = {}

    def column(self, node: Node) -> Column:
        """Add what it takes to compute a node. The stack is a list, as a chain may be long."""
        stack: list[Generator[Node, None, None]] = [self._compile(node)]
        while stack:
            if (needed := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._compile(needed))
        return self._column_of(node)

    def columns(self, nodes: Iterable[Node]) -> list[Column]:
        return [self.column(node) for node in nodes]

    def add(self, step: Step) -> None:
        self.steps.append(step)

    def filter(self, condition: Node) -> None:
        self.add(Filter(self.column(condition)))

    def expand(self, step: Expand, sources: Mapping[Node, Column]) -> None:
        """Go on with the rows that `step` gives, in which `sources` are its outputs.

        Any other node has its parent row's value, except that the rows have their own ordinals.
        """
        known = [self.reader.outputs, *self._compiled.values(), *(s.outputs for s in self.steps)]
        self._gathered[step] = {column: None for columns in known for column in columns}
        self.add(step)
        stale: set[Node] = set()
        for node in walk(list(self._compiled)):
            if node.op == "ordinal" or node in sources or not stale.isdisjoint(node.args):
                stale.add(node)
                self._compiled.pop(node, None)
        self._compiled |= {node: [column] for node, column in sources.items()}

    def connect(self, on_reject: OnReject | None = None) -> None:
        """Give each reader the steps up to the next reader.

        Inner ones go first, since a gathered column's last use must count in the outer's steps.
        """
        end = len(self.steps)
        for expand in reversed(self._gathered):
            start = self.steps.index(expand) + 1
            expand.connect(self.steps[start:end])
            end = start
        self.reader.connect(self.steps[:end], on_reject or refuse)

    def _column_of(self, node: Node) -> Column:
        """A compiled node's column, gathered through each Expand that has come since."""
        column, expands = self._compiled[node][0], list(self._gathered)
        for expand, following in zip(expands, [*expands[1:], None]):
            gathered = self._gathered[expand]
            if column in gathered:
                column = gathered[column] or self._gather(expand, column, following)
        return column

    def _gather(self, expand: Expand, column: Column, following: Expand | None) -> Column:
        step = expand.gather(column)
        self._gathered[expand][column] = gathered = step.outputs[0]
        if following is None:
            self.add(step)
        else:
            self.steps.insert(self.steps.index(following), step)
            self._gathered[following][gathered] = None
        return gathered

    def _compile(self, node: Node) -> Generator[Node, None, None]:
        """Compile a node unless that is done. It yields each node that must be compiled first."""
        if node in self._compiled:
            return
        if node.op == "output":
            self._compiled[node] = [self.reader.outputs[node.params[0]]]
        elif node.op == "pick":
            yield node.args[0]
            self._compiled[node] = [self._compiled[node.args[0]][node.params[0]]]
        else:
            function, args = FUNCTIONS[node.op], []
            for number, arg in enumerate(node.args):
                args.append((yield from self._argument(arg, function.guard(node, number))))
            self._add_call(node, function.make_step(node, args), args)

    def _add_call(self, node: Node, step: Step | None, args: Columns) -> None:
        if isinstance(step, Expand):
            self.expand(step, {node: step.outputs[1]})
            return
        if step:
            self.add(step)
        self._compiled[node] = (step and step.outputs) or args  # a check passes its input on

    def _argument(self, node: Node, guard: Node | None) -> Generator[Node, None, Column]:
        """An argument's column. With a guard it is a branch, which only some rows take."""
        if guard is None or node in self._compiled:
            yield node
            return self._column_of(node)
        yield guard
        enter = EnterBranch([self._column_of(guard), *self._masks[-1:]])
        self.add(enter)
        self._masks += enter.outputs
        outside = len(self._compiled)
        yield node
        column = self._column_of(node)
        while len(self._compiled) > outside:  # these hold for the branch's rows alone
            self._compiled.popitem()
        self.add(LeaveBranch([self._masks.pop(), *self._masks[-1:]]))
        return column


def refuse(line: int, record: bytes, problem: Any, value: bytes) -> None:
    """For a row that is bad when its record has long been read."""
    raise ResultError(explain(problem, value, record))
