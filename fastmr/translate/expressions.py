"""Evaluates Python's expressions on symbolic values, in Python's order."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from fastmr.expr.node import Node
from fastmr.translate.calls import Function, attribute, call
from fastmr.translate.loops import Body, Stream, each, for_each_iterable
from fastmr.translate.nodes import negate
from fastmr.translate.operations import apply, for_each_case, truth
from fastmr.translate.scopes import Scope, assigned_in
from fastmr.translate.sequences import iterable_of, mapped, unpacked
from fastmr.translate.strings import EMPTY, concatenated
from fastmr.translate.syntax import OPERATORS
from fastmr.translate.trace import Frame, Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    OneOf,
    Unsupported,
    Value,
    items_of,
    refuse,
    scalar,
)

_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Evaluator:
    """A method is named after the class of syntax that it takes."""

    def __init__(self, trace: Trace, scope: Scope) -> None:
        self.trace, self.scope = trace, scope

    def run(self, node: ast.expr | ast.stmt) -> Value:
        with self._located(node):
            if (method := getattr(self, type(node).__name__, None)) is None:
                raise Unsupported(f"{ast.unparse(node).splitlines()[0]!r:.60} is not translated")
            return method(node) or NONE

    @contextmanager
    def _located(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        try:
            yield
        except Unsupported as refusal:
            refusal.place = refusal.place or (self.scope.function.__code__.co_filename, node.lineno)
            raise

    def condition(self, node: ast.expr) -> Node:
        """Its truth alone, so that `a or b` need not choose between their values."""
        if isinstance(node, ast.BoolOp):
            return truth(self.trace, self._chain(node, lambda part: scalar(self.condition(part))))
        return truth(self.trace, self.run(node))

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.scope.frame.set(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            for_each_case(self.trace, [value], lambda case: self._unpack(target.elts, case))
        else:
            raise Unsupported(f"it changes {ast.unparse(target):.60}")

    def _unpack(self, targets: Sequence[ast.expr], value: Value) -> Value:
        star = next((i for i, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        counts = (len(targets), None) if star is None else (star, len(targets) - star - 1)
        for target, item in zip(targets, unpacked(self.trace, value, *counts)):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item)
        return NONE

    def Constant(self, node: ast.Constant) -> Value:
        return Const(node.value)

    def Name(self, node: ast.Name) -> Value:
        return self.trace.read(self.scope.find(node.id))

    def NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.run(node.value))
        return value

    def Attribute(self, node: ast.Attribute) -> Value:
        return attribute(self.trace, self.run(node.value), node.attr)

    def Subscript(self, node: ast.Subscript) -> Value:
        return apply(self.trace, operator.getitem, self.run(node.value), self.run(node.slice))

    def Slice(self, node: ast.Slice) -> Value:
        parts = (self.run(part) if part else NONE for part in (node.lower, node.upper, node.step))
        return apply(self.trace, slice, *parts)

    def Tuple(self, node: ast.Tuple) -> Value:
        return self._display(tuple, self._spread(node.elts))

    def List(self, node: ast.List) -> Value:
        return self._display(list, self._spread(node.elts))

    def Set(self, node: ast.Set) -> Value:
        return apply(self.trace, set, self._display(list, self._spread(node.elts)))

    def Dict(self, node: ast.Dict) -> Value:
        if None in node.keys:
            raise Unsupported("** is not translated")
        pairs = [self._display(tuple, self._spread(pair)) for pair in zip(node.keys, node.values)]  # type: ignore[arg-type]
        return apply(self.trace, dict, self._display(list, pairs))

    def _display(self, cls: type, items: Sequence[Value]) -> Value:
        constants = [item.value for item in items if isinstance(item, Const)]
        return Const(cls(constants)) if len(constants) == len(items) else Items(tuple(items), cls)

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.run(node))
            elif (
                items := items_of(whole := apply(self.trace, list, self.run(node.value)))
            ) is None:
                refuse("* of such a", whole)
            else:
                values += items
        return values

    def Call(self, node: ast.Call) -> Value:
        function = self.run(node.func)
        self.trace.calls[node] = True
        is_list = isinstance(function, Const) and function.value is list
        if is_list and [type(arg) for arg in (*node.args, *node.keywords)] == [ast.GeneratorExp]:
            return self.ListComp(ast.ListComp(**dict(ast.iter_fields(node.args[0]))))
        args = self._spread(node.args)
        if not all(keyword.arg for keyword in node.keywords):
            raise Unsupported("** is not translated")
        named = {str(keyword.arg): self.run(keyword.value) for keyword in node.keywords}
        return call(self.trace, function, *args, **named)

    def UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return scalar(negate(self.condition(node.operand)))
        return apply(self.trace, OPERATORS[type(node.op)], self.run(node.operand))

    def BinOp(self, node: ast.BinOp) -> Value:
        return apply(
            self.trace, OPERATORS[type(node.op)], self.run(node.left), self.run(node.right)
        )

    def BoolOp(self, node: ast.BoolOp) -> Value:
        return self._chain(node, self.run)

    def _chain(self, node: ast.BoolOp, evaluate: Callable[[ast.expr], Value], at: int = 0) -> Value:
        value = evaluate(node.values[at])
        if at + 1 == len(node.values):
            return value
        is_true = truth(self.trace, value)
        return self.trace.branch(
            is_true if isinstance(node.op, ast.And) else negate(is_true),
            lambda: self._chain(node, evaluate, at + 1),
            lambda: self.trace.refined(value),
        )

    def IfExp(self, node: ast.IfExp) -> Value:
        return self.trace.branch(
            self.condition(node.test), lambda: self.run(node.body), lambda: self.run(node.orelse)
        )

    def Compare(self, node: ast.Compare) -> Value:
        def from_place(at: int, left: Value) -> Value:
            right = self.run(node.comparators[at])
            result = self._compare(node.ops[at], left, right)
            if at + 1 == len(node.ops):
                return result
            holds = truth(self.trace, result)
            return self.trace.branch(holds, lambda: from_place(at + 1, right), lambda: Const(False))

        return from_place(0, self.run(node.left))

    def _compare(self, op: ast.cmpop, left: Value, right: Value) -> Value:
        if type(op) in OPERATORS:
            return apply(self.trace, OPERATORS[type(op)], left, right)
        if isinstance(op, ast.In | ast.NotIn):
            result = apply(self.trace, operator.contains, right, left)
        else:
            result = apply(self.trace, operator.is_, left, right)
        is_negated = isinstance(op, ast.NotIn | ast.IsNot)
        return scalar(negate(truth(self.trace, result))) if is_negated else result

    def JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = [self.run(part) for part in node.values]
        return for_each_case(self.trace, parts, lambda *texts: concatenated(self.trace, texts))

    def FormattedValue(self, node: ast.FormattedValue) -> Value:
        value = self.run(node.value)
        spec = self.run(node.format_spec) if node.format_spec else EMPTY
        if node.conversion in _CONVERSIONS:
            value = apply(self.trace, _CONVERSIONS[node.conversion], value)
        return apply(self.trace, format, value, spec)

    def GeneratorExp(self, node: ast.GeneratorExp) -> Value:
        return self._comprehension(node, self.scope)

    def ListComp(self, node: ast.ListComp) -> Value:
        """Its items are computed again where they are used, from the variables as they are now."""
        return apply(self.trace, list, self._comprehension(node, self.scope.frozen()))

    def _comprehension(self, node: ast.GeneratorExp | ast.ListComp, outer: Scope) -> Value:
        trace, clauses = self.trace, node.generators
        names = assigned_in([clause.target for clause in clauses])
        is_repeatable = isinstance(node, ast.ListComp)

        def on_item(item: Value, body: Body | None) -> Value:
            inner = type(self)(trace, Scope(Frame({}), names, outer, outer.function))
            with trace.calling(inner.scope.frame):
                return inner._run_clauses(node, 0, item, body)

        def over(first: Value) -> Value:
            source = iterable_of(trace, first)
            if len(clauses) == 1 and not clauses[0].ifs:
                return mapped(trace, source, lambda item: on_item(item, None), is_repeatable)
            return Stream.over(trace, source, on_item, is_repeatable)

        return for_each_iterable(trace, self.run(clauses[0].iter), over)

    def _run_clauses(
        self, node: ast.GeneratorExp | ast.ListComp, at: int, item: Value, body: Body | None
    ) -> Value:
        """With no `body` to give each element to, there is one element, which is returned."""
        clause = node.generators[at]
        self.assign(clause.target, item)

        def passed(tests: Sequence[ast.expr]) -> Value:
            if tests:
                return self.trace.only_if(self.condition(tests[0]), lambda: passed(tests[1:]))
            if at + 1 < len(node.generators):
                items = self.run(node.generators[at + 1].iter)
                each(self.trace, items, lambda item: self._run_clauses(node, at + 1, item, body))
                return NONE
            if _has_closure(element := self.run(node.elt)):
                raise Unsupported("a function or a generator in a comprehension is not translated")
            return element if body is None else (body(element), NONE)[1]

        return passed(clause.ifs)


def _has_closure(value: Value) -> bool:
    """Whether it may read a variable later, when that has another value."""
    if isinstance(value, OneOf):
        return any(_has_closure(case) for _, case in value.cases)
    if isinstance(value, Items):
        return any(map(_has_closure, value.items))
    return isinstance(value, Function | Stream)
