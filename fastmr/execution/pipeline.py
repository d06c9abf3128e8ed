"""Turns nodes into the kernels' steps."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

from fastmr.core._batch import Column, EnterBranch, Filter, LeaveBranch, Reader, Step
from fastmr.core._expand import Expand, MarkUsed
from fastmr.core.types import VARLEN
from fastmr.errors import ResultError
from fastmr.execution._attempt import Attempt, RejectFailed
from fastmr.expr.node import Node, post_order, walk
from fastmr.formats.base import ORDINALS_PER_SPLIT
from fastmr.functions.registry import FUNCTIONS, expands, explain, guard_of

OnReject: TypeAlias = Callable[[int, bytes, Any, bytes], object]  # line, record, problem and value
Columns: TypeAlias = Sequence[Column]


class Pipeline:
    """The steps after one reader, in the order in which they were asked for."""

    def __init__(self, reader: Reader, sources: Mapping[Node, Column] | None = None) -> None:
        self.reader = reader
        self.steps: list[Step] = []
        self._compiled: dict[Node, Columns] = {n: [c] for n, c in (sources or {}).items()}
        self._in_branches: dict[Node, int] = {}  # what is being added to them, and its order
        self._masks: list[Column] = []  # of the branches that are open, outermost first
        # For each Expand, what later steps have for each column from before it, once one has asked.
        self._gathered: dict[Expand, dict[Column, Column | None]] = {}
        self._parents: _Parents | None = None  # of the last function that expands
        self._attempted: list[Step] = []  # which an `Attempt` among the steps runs
        self._siblings = defaultdict[Node, set[Node]](set)  # by their first argument

    @property
    def all_steps(self) -> list[Step]:
        return [*self.steps, *self._attempted]

    def column(self, node: Node) -> Column:
        return self._column_of(node) if node in self._compiled else self.columns([node])[0]

    def columns(self, nodes: Iterable[Node]) -> list[Column]:
        """Add what it takes to compute nodes. Expansions go first, and so lie in no branch."""
        nodes = list(nodes)
        new = self.foresee(nodes)
        self._in_branches = _in_branches([node for node in new if node not in self._compiled])
        for node in [*filter(expands, new), *self._hoisted(nodes), *nodes]:
            self._add_node(node)
        return [self._column_of(node) for node in nodes]

    def eager_columns(self, nodes: Sequence[Node]) -> list[Column]:
        """The same, but with nothing in a branch: it suits nodes that can reject no row."""
        for node in self.foresee(nodes):
            self._add_node(node)
        return [self._column_of(node) for node in nodes]

    def foresee(self, nodes: Sequence[Node]) -> list[Node]:
        """What these nodes need, in order. Steps that are added from now on may share its work."""
        new = list(post_order(nodes, lambda node: () if node in self._compiled else node.args))
        for node in new:
            if node.args:
                self._siblings[node.args[0]].add(node)
        return new

    def define(self, names: Mapping[Node, Node]) -> None:
        """From now on, each of these nodes stands for another's column."""
        self._compiled |= {name: [self.column(node)] for name, node in names.items()}
        self._parents = None

    def add(self, step: Step) -> None:
        self.steps.append(step)

    def filter(self, condition: Node) -> None:
        """A condition that is the same for all of a parent's rows also keeps it from expanding."""
        self.add(Filter(self.column(condition)))
        if (parents := self._parents) and parents.decide(condition):
            self._insert(Filter(self._attempt(parents, condition).outputs[0]), parents.expand)

    def mark_used(self) -> Expand | None:
        """If records are expanded, the step that counts those which have a row that gets here."""
        if first := next(iter(self._gathered), None):
            self.add(MarkUsed(self._carried(first.outputs[0]), first))
        return first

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

    def _hoisted(self, roots: Sequence[Node]) -> list[Node]:
        """What all the rows need, and some branch too. Computed first, it is computed once."""

        def needed(node: Node) -> Sequence[Node]:
            return () if node in self._compiled else _args(node, are_guarded=False)

        order = self._in_branches
        nodes = post_order(roots, needed) if order else ()
        return sorted((node for node in nodes if node in order), key=order.__getitem__)

    def _add_node(self, node: Node) -> None:
        """The stack is a list, as a chain may be long."""
        stack: list[Generator[Node, None, None]] = [self._compile(node)]
        while stack:
            if (needed := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._compile(needed))

    def _column_of(self, node: Node) -> Column:
        return self._carried(self._compiled[node][0])

    def _carried(self, column: Column, until: Expand | None = None) -> Column:
        """A column, gathered through each Expand that has come since it and before `until`."""
        passed = list(takewhile(lambda expand: expand is not until, self._gathered))
        for expand, following in zip(passed, [*passed[1:], until]):
            gathered = self._gathered[expand]
            if column in gathered:
                column = gathered[column] or self._gather(expand, column, following)
        return column

    def _gather(self, expand: Expand, column: Column, following: Expand | None) -> Column:
        step = expand.gather(column)
        self._gathered[expand][column] = step.outputs[0]
        self._insert(step, following)
        return step.outputs[0]

    def _insert(self, step: Step, before: Expand | None) -> None:
        if before is None:
            self.add(step)
        else:
            self.steps.insert(self.steps.index(before), step)
            self._gathered[before] |= dict.fromkeys(step.outputs)

    def _compile(self, node: Node) -> Generator[Node, None, None]:
        """Compile a node unless that is done. It yields each node that must be compiled first."""
        if node in self._compiled:
            return
        if node.op == "output":
            self._compiled[node] = [self.reader.outputs[node.params[0]]]
        elif node.op == "pick":
            yield node.args[0]
            self._compiled[node] = [self._compiled[node.args[0]][node.params[0]]]
        elif node.op == "or_missing":  # its argument, which rejects no row
            self.add(attempt := self._attempted_step(node.args[0], self._compiled, None))
            self._compiled[node] = attempt.outputs
        elif (parents := self._parents) and parents.decide(node) and not self._is_cheap(node):
            attempt = self._attempt(parents, node)
            self.add(RejectFailed(self._carried(parents.expand.outputs[0]), attempt))
            self._compiled[node] = attempt.outputs
        else:
            function, args = FUNCTIONS[node.op], []
            for number, arg in enumerate(node.args):
                args.append((yield from self._argument(arg, function.guard(node, number))))
            if args and (shared := function.shared(node, self._siblings[node.args[0]])):
                args.append((yield from self._argument(shared, None)))
            self._add_call(node, function.make_step(node, args), args)

    def _is_cheap(self, node: Node) -> bool:
        """Whether it costs less to compute for each row than to compute again for its parent."""
        is_short = all(arg in self._compiled and arg.kind not in VARLEN for arg in node.args)
        return is_short or node.op == "encode"

    def _attempt(self, parents: _Parents, node: Node) -> Attempt:
        """The step that computes a node once for each parent, however many rows that has."""
        if node not in parents.attempts:
            parents.attempts[node] = self._attempted_step(node, parents.compiled, parents.expand)
            self._insert(parents.attempts[node], parents.expand)
        return parents.attempts[node]

    def _attempted_step(
        self, node: Node, compiled: Mapping[Node, Columns], before: Expand | None
    ) -> Attempt:
        inner = _InnerPipeline(self, compiled, before)
        columns = [inner.column(node), *inner._compiled[node][1:]]
        self._attempted += inner.steps
        return Attempt(inner.steps, columns)

    def _add_call(self, node: Node, step: Step | None, args: Columns) -> None:
        if isinstance(step, Expand):
            self.expand(step, {node: step.outputs[1]})
            if expands(node):
                self._parents = _Parents(step, node, self._compiled)
            return
        if step:
            self.add(step)
        if node.op == "ordinal" and self._gathered:  # or it would run into the next split's
            next(reversed(self._gathered)).most_rows = ORDINALS_PER_SPLIT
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
        yield from self._hoisted([node])
        yield node
        column = self._column_of(node)
        while len(self._compiled) > outside:  # these hold for the branch's rows alone
            self._compiled.popitem()
        self.add(LeaveBranch([self._masks.pop(), *self._masks[-1:]]))
        return column


def _args(node: Node, are_guarded: bool) -> list[Node]:
    return [
        arg for i, arg in enumerate(node.args) if (guard_of(node, i) is not None) == are_guarded
    ]


def _in_branches(nodes: Sequence[Node]) -> dict[Node, int]:
    """Of nodes that follow their arguments, those that lie in a branch and have another use."""
    inside = set[Node]()
    for node in reversed(nodes):
        inside.update(node.args if node in inside else _args(node, are_guarded=True))
    uses = Counter(arg for node in nodes for arg in node.args) if inside else Counter()
    return {node: i for i, node in enumerate(nodes) if node in inside and uses[node] > 1}


class _Parents:
    """The rows that an expansion takes, and what is known of them."""

    def __init__(self, expand: Expand, piece: Node, compiled: Mapping[Node, Columns]) -> None:
        self.expand, self.attempts = expand, dict[Node, Attempt]()
        self.compiled = {node: columns for node, columns in compiled.items() if node != piece}
        self._decided = dict.fromkeys(self.compiled, True) | {piece: False}

    def decide(self, node: Node) -> bool:
        """Whether a node has one value for all the rows of a parent."""
        decided = self._decided
        for part in post_order([node], lambda part: () if part in decided else part.args):
            if part not in decided:
                is_own = part.op == "ordinal" or expands(part)
                decided[part] = not is_own and all(decided[arg] for arg in part.args)
        return decided[node]


class _InnerPipeline(Pipeline):
    """Collects steps that are to run just before another pipeline's expansion, or at its end."""

    def __init__(
        self, outer: Pipeline, compiled: Mapping[Node, Columns], before: Expand | None
    ) -> None:
        super().__init__(outer.reader)
        self._outer, self._expand, self._compiled = outer, before, dict(compiled)

    def _column_of(self, node: Node) -> Column:
        return self._outer._carried(self._compiled[node][0], until=self._expand)

    def expand(self, step: Expand, sources: Mapping[Node, Column]) -> None:
        raise AssertionError("a join that needs no piece must come before the expansion")


def refuse(line: int, record: bytes, problem: Any, value: bytes) -> None:
    """For a row that is bad when its record has long been read."""
    raise ResultError(explain(problem, value, record))
