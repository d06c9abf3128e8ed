"""Runs Python's statements on symbolic values. A helper function's body runs in place."""

from __future__ import annotations

import ast
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import FunctionType

from fastmr.translate.accumulators import append_to, iterate
from fastmr.translate.calls import Function, attribute
from fastmr.translate.expressions import Evaluator
from fastmr.translate.loops import Body, Stream, each
from fastmr.translate.operations import apply, for_each_case, without_parsed
from fastmr.translate.scopes import Scope, appended_in, assigned_in, assignments_in, own_nodes
from fastmr.translate.source import Definition, definition_of
from fastmr.translate.syntax import OPERATORS
from fastmr.translate.trace import Frame, Handler, Label, Trace, Unreachable
from fastmr.translate.values import (
    NONE,
    UNBOUND,
    Const,
    Items,
    Unknown,
    Unsupported,
    Value,
    cases_of,
    refuse,
)

MOST_CALLS = 20  # within each other


class Closure(Function):
    """A function's syntax, with the scope that it was defined in."""

    def __init__(self, definition: Definition, outer: Scope, defaults: Mapping[str, Value]) -> None:
        self._definition, self._outer, self._defaults = definition, outer, defaults
        self._captured: dict[str, Value] = {}
        body = definition.body
        self._body = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]

    @classmethod
    def of(cls, function: FunctionType) -> Closure:
        definition = definition_of(function)
        names = [arg.arg for arg in (*definition.args.posonlyargs, *definition.args.args)]
        defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ())))
        defaults |= function.__kwdefaults__ or {}
        outer = Scope(Frame({}), (), None, function)
        return cls(definition, outer, {name: Const(value) for name, value in defaults.items()})

    def call(self, trace: Trace, /, *args: Value, **named: Value) -> Value:
        variables = self._parameters(args, named)
        self._check_captured()
        names = {*variables, *assigned_in(self._body)}
        scope = Scope(Frame(variables), names, self._outer, self._outer.function)
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(self._body)):
            return Stream(trace, lambda body: self._run(trace, scope, body))
        return self._run(trace, scope, None)

    def _check_captured(self) -> None:
        """A list's items are computed again where they are used, so calls must not differ."""
        used = {n.id for part in self._body for n in ast.walk(part) if isinstance(n, ast.Name)}
        for name in sorted(used & self._outer.all_names()):
            if self._captured.setdefault(name, value := self._outer.find(name)) is not value:
                raise Unsupported(f"{name} changes between the calls of a function that uses it")

    def _run(self, trace: Trace, scope: Scope, consumer: Body | None) -> Value:
        if len(trace.frames) > MOST_CALLS:
            raise Unsupported("recursion is not translated")
        calls = (n for part in self._body for n in ast.walk(part) if isinstance(n, ast.Call))
        trace.calls = dict.fromkeys(calls, False) | trace.calls
        with trace.calling(scope.frame):
            interpreter = Interpreter(trace, scope)
            return trace.scope(lambda end: interpreter.run_function(self._body, end, consumer))

    def _parameters(self, args: Sequence[Value], named: Mapping[str, Value]) -> dict[str, Value]:
        spec, kinds = self._definition.args, inspect.Parameter
        groups = [
            (spec.posonlyargs, kinds.POSITIONAL_ONLY),
            (spec.args, kinds.POSITIONAL_OR_KEYWORD),
            ([spec.vararg] if spec.vararg else [], kinds.VAR_POSITIONAL),
            (spec.kwonlyargs, kinds.KEYWORD_ONLY),
        ]
        parameters = [
            inspect.Parameter(arg.arg, kind, default=self._defaults.get(arg.arg, kinds.empty))
            for group, kind in groups
            for arg in group
        ]
        try:
            bound = inspect.Signature(parameters).bind(*args, **named)
        except TypeError as error:
            raise Unsupported(f"a call does not fit its function: {error}") from None
        bound.apply_defaults()
        given = {n: Items(v) if isinstance(v, tuple) else v for n, v in bound.arguments.items()}
        return given | ({spec.kwarg.arg: Unknown("** is not translated")} if spec.kwarg else {})


class Interpreter(Evaluator):
    _end: Label  # of the function
    _consumer: Body | None = None  # of what it yields
    _outside: Sequence[Handler]  # the handlers of the code that called it
    _assignments: Counter[str]  # how many places give each variable a value
    _loop: tuple[Label, Label]  # where `continue` and `break` go

    def run_function(self, body: Sequence[ast.stmt], end: Label, consumer: Body | None) -> Value:
        self._end, self._consumer, self._outside = end, consumer, self.trace.handlers
        self._assignments = Counter([*self.scope.frame.variables, *assignments_in(body)])
        return self._run_all(body)

    def _run_all(self, statements: Sequence[ast.stmt]) -> Value:
        for statement in statements:
            self.run(statement)
        return NONE

    def Expr(self, node: ast.Expr) -> None:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(name), "append"), [item], []) as appending:
                self.trace.calls[appending] = True
                self._change(name, partial(append_to, item=self.run(item)))
            case ast.Call(ast.Attribute(ast.Name(name), "sort"), [], []) as sorting:
                self.trace.calls[sorting] = True
                self._change(name, partial(apply, self.trace, sorted))
            case _:
                self.run(node.value)

    def _change(self, name: str, changed: Callable[[Value], Value]) -> None:
        """It is an assignment, if no other name can see the list change."""
        frame = self.scope.frame
        if name not in frame.own_lists - frame.shared:
            raise Unsupported(f"it changes {name}")
        items = self.trace.read(frame.variables.get(name, UNBOUND))
        frame.set(name, for_each_case(self.trace, [items], changed, is_pure=False))

    def Pass(self, node: ast.Pass) -> None:
        pass

    def Assign(self, node: ast.Assign) -> None:
        value = self.run(node.value)
        for target in node.targets:
            self.assign(target, value)
        match node:
            case ast.Assign([ast.Name(name)], ast.List()) if self._assignments[name] == 1:
                self.scope.frame.own_lists.add(name)

    def AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value or not isinstance(node.target, ast.Name):
            self.assign(node.target, self.run(node.value) if node.value else NONE)

    def AugAssign(self, node: ast.AugAssign) -> None:
        if not isinstance(node.target, ast.Name):
            self.assign(node.target, NONE)
        left = without_parsed(self.trace, self.run(node.target))
        if any(case.type in (list, set, dict) for _, case in cases_of(left)):
            raise Unsupported(f"it changes {ast.unparse(node.target)}")
        result = apply(self.trace, OPERATORS[type(node.op)], left, self.run(node.value))
        self.assign(node.target, result)

    def If(self, node: ast.If) -> None:
        self.trace.branch(
            self.condition(node.test),
            lambda: self._run_all(node.body),
            lambda: self._run_all(node.orelse),
        )

    def Return(self, node: ast.Return) -> None:
        self.trace.jump(self._end, self.run(node.value) if node.value else NONE)

    def Yield(self, node: ast.Yield) -> None:
        self._give(self.run(node.value) if node.value else NONE)

    def YieldFrom(self, node: ast.YieldFrom) -> Value:
        each(self.trace, self.run(node.value), self._give)
        return Unknown("what `yield from` returns is not translated")

    def _give(self, value: Value) -> None:
        """The consumer's code runs here, but beyond the reach of this function's handlers."""
        assert self._consumer
        with self.trace.handling(self._outside):
            self._consumer(value)

    def For(self, node: ast.For) -> None:
        iterable, outer = self.run(node.iter), getattr(self, "_loop", None)

        def run_loop(end: Label) -> Value:
            def run_body(item: Value, next_item: Label) -> Value:
                self._loop = next_item, end
                try:
                    self.assign(node.target, item)
                    return self._run_all(node.body)
                finally:
                    self._loop = outer  # type: ignore[assignment]

            def step(item: Value) -> None:
                self.trace.scope(lambda next_item: run_body(item, next_item))

            names = {*assigned_in([node.target, *node.body])}
            names |= appended_in(node.body) & {*self.scope.names}
            iterate(self.trace, iterable, self.scope.frame, sorted(names), step)
            return self._run_all(node.orelse)

        self.trace.scope(run_loop)

    def Continue(self, node: ast.Continue) -> None:
        self.trace.jump(self._loop[0])

    def Break(self, node: ast.Break) -> None:
        self.trace.jump(self._loop[1])

    def Try(self, node: ast.Try) -> None:
        if node.finalbody:
            raise Unsupported("finally is not translated")
        trace = self.trace
        handlers = [Handler(self._errors(h), Label(trace.block)) for h in node.handlers]
        start = trace.state()

        def run(end: Label) -> Value:
            with suppress(Unreachable):
                with trace.handling([*handlers, *trace.handlers]):
                    self._run_all(node.body)
                trace.jump(end, self._run_all(node.orelse))
            for clause, (_, label) in zip(node.handlers, handlers):
                if not label.arrivals:
                    trace.restore(start)
                    self._check_purity(clause, node.body)
                with suppress(Unreachable):
                    trace.join(label)
                    trace.jump(end, self._handle(clause))
            raise Unreachable

        trace.scope(run)

    def _errors(self, clause: ast.ExceptHandler) -> tuple[type[BaseException], ...]:
        caught = self.run(clause.type) if clause.type else Const(BaseException)
        if isinstance(caught, Const):
            classes = caught.value if caught.type is tuple else (caught.value,)
            if all(type(cls) is type and issubclass(cls, BaseException) for cls in classes):
                return tuple(classes)
        refuse("except of", caught)

    def _handle(self, clause: ast.ExceptHandler) -> Value:
        if clause.name:
            self.scope.frame.set(clause.name, Unknown("an exception's own value is not translated"))
        self._run_all(clause.body)
        if clause.name:
            self.scope.frame.set(clause.name, UNBOUND)
        return NONE

    def _check_purity(self, clause: ast.ExceptHandler, body: Sequence[ast.stmt]) -> None:
        """Only the real function reaches this handler, and must have no effects there either."""
        for name in assigned_in(body):
            self.scope.frame.set(name, Unknown(f"{name} may have no value in this handler"))
        with self.trace.rehearsing():
            self._handle(clause)

    def Raise(self, node: ast.Raise) -> None:
        self.trace.give_up()

    def Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.trace.require(self.condition(node.test))

    def Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module = _module(alias.name)
            top = alias.name.partition(".")[0]
            self.scope.frame.set(alias.asname or top, module if alias.asname else _module(top))

    def ImportFrom(self, node: ast.ImportFrom) -> None:
        module = _module("." * node.level + (node.module or ""))
        for alias in node.names:
            self.scope.frame.set(
                alias.asname or alias.name, attribute(self.trace, module, alias.name)
            )

    def Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Value:
        spec = node.args
        names = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
        written = [*zip(names[len(names) - len(spec.defaults) :], spec.defaults)]
        written += [(arg.arg, one) for arg, one in zip(spec.kwonlyargs, spec.kw_defaults) if one]
        return Closure(node, self.scope, {name: self.run(default) for name, default in written})

    def FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("a decorator within a function is not translated")
        self.scope.frame.set(node.name, self.Lambda(node))


def _module(name: str) -> Value:
    if name not in sys.modules and name not in ("csv", "datetime", "json", "math", "re", "string"):
        raise Unsupported(f"importing {name} is not translated")
    return Const(import_module(name))
