"""From Python's syntax to expressions. Nothing is evaluated: a name is a field or in a table."""

from __future__ import annotations

import ast
import datetime
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from inspect import isfunction
from itertools import pairwise

import fastmr as mr
from fastmr.aggregates.api import aggregates_in
from fastmr.cli import terms
from fastmr.cli.conversions import Conversions
from fastmr.cli.inference import Inference
from fastmr.cli.sample import Sample
from fastmr.cli.syntax import Syntax
from fastmr.cli.terms import Term
from fastmr.core.types import NOUNS, Kind
from fastmr.translate.syntax import OPERATORS

METHODS = {n: f for n, f in vars(mr.Expr).items() if isfunction(f) and not n.startswith("_")}
FUNCTIONS: dict[str, Callable[..., Term]] = {
    **{
        name: partial(terms.api, function)
        for name, function in vars(mr.api).items()
        if isfunction(function)
        and function.__module__ in (mr.Expr.__module__, mr.Aggregate.__module__)
    },
    **{f.__name__: partial(terms.call, terms.named(f.__name__, f)) for f in (abs, round)},
    **{
        cls.__name__: partial(terms.call, terms.named(f"datetime.{cls.__name__}", cls))
        for cls in (datetime.date, datetime.datetime, datetime.timedelta)
    },
    "int": partial(terms.method, mr.Expr.integer),
    "float": partial(terms.method, mr.Expr.number),
    "str": partial(terms.method, mr.Expr.text),
    "len": partial(terms.method, mr.Expr.len),
}
# The argument that each of these ranks, by its position and its keyword.
RANKED = {
    "min": (0, "value"),
    "max": (0, "value"),
    "asc": (0, "term"),
    "desc": (0, "term"),
    "top": (1, "by"),
}
# What text can do too, though with another result than the number or the time that it spells.
AMBIGUOUS = (ast.Add, ast.Sub, ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class Reader:
    def __init__(self, sample: Sample, skips_errors: bool, is_thorough: bool = False) -> None:
        self._sample, self.inference = sample, Inference(sample, skips_errors, is_thorough)
        self._conversions = Conversions(self.inference)
        self._untyped: list[tuple[mr.Expr, Syntax]] = []  # by the stand-ins, the innermost first
        self._has_assumed = False  # that something is text, as the sample could not tell

    def place_of(self, error: mr.JobError, sample: Sample) -> Syntax | None:
        """The part of an expression that is enough for this error."""
        return next((at for expr, at in self._untyped if sample.raises(expr, error)), None)

    def condition(self, syntax: Syntax) -> Term:
        term = self.read(syntax)
        if term.kind not in (None, Kind.BOOLEAN) and not self._has_assumed:
            example = f', as in {syntax.text} == "true"' if term.kind is Kind.TEXT else " with =="
            raise syntax.mistake(f"it is {NOUNS[term.kind]}, and no condition: compare it{example}")
        return terms.expression(term)

    def ranked(self, term: Term, syntax: Syntax) -> Term:
        with syntax.placing_errors():
            return self._conversions.ranked(term)

    def column(self, syntax: Syntax) -> Term:
        """A bare number is a column here, as it is in the other commands."""
        if syntax.name is None and syntax.text.removeprefix("-").isdecimal():
            return self._typed(terms.api(mr.field, self._index(syntax)), syntax)
        term = self.read(syntax)
        return term if isinstance(term.value, mr.Order) else terms.expression(term)

    def read(self, syntax: Syntax) -> Term:
        with syntax.placing_errors():
            return self._typed(self._read(syntax), syntax)

    def _typed(self, term: Term, syntax: Syntax) -> Term:
        """Only the source knows the kind of a field, or of a piece of one."""
        if term.kind is not None or term.is_constant:
            return term
        self._untyped.append((term.value, syntax))
        if aggregates_in(term.value):
            return term
        kind = self._sample.kind(term.value)
        self._has_assumed |= kind is None
        return term._replace(kind=Kind.TEXT if kind is None else kind)

    def _read(self, syntax: Syntax) -> Term:
        def read(node: ast.expr | None) -> Term:
            return self.read(syntax.at(node)) if node else terms.constant(None)

        apply = self._conversions.apply
        match syntax.node:
            case ast.Constant(value):
                return terms.constant(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return Term(-value, syntax.node)
            case ast.Name("line"):
                return terms.api(mr.record)
            case ast.Name() | ast.Attribute() if path := _path(syntax):
                return terms.api(mr.field, terms.constant(path))
            case ast.Attribute(owner, key):
                return terms.item(read(owner), terms.constant(key))
            case ast.Subscript(owner, ast.Slice(start, stop, step)):
                return apply(terms.part, [*map(read, (owner, start, stop, step))])
            case ast.Subscript(owner, index):
                return terms.item(read(owner), read(index))
            case ast.Tuple(items):
                return terms.tupled(map(read, items))
            case ast.List(items) | ast.Set(items):
                return terms.listed(map(read, items))
            case ast.Dict(keys, values) if all(keys):
                return terms.mapping(zip(map(read, keys), map(read, values)))
            case ast.UnaryOp(ast.Not(), operand):
                return self._negated(self.condition(syntax.at(operand)))
            case ast.UnaryOp(ast.USub() | ast.Invert() as sign, operand):
                return apply(partial(terms.unary, sign), [read(operand)])
            case ast.BinOp(left, op, right):
                return self._binary(op, read(left), read(right))
            case ast.BoolOp(logic, operands):
                joint = ast.BitAnd() if isinstance(logic, ast.And) else ast.BitOr()
                conditions = (self.condition(syntax.at(operand)) for operand in operands)
                return reduce(partial(self._binary, joint), conditions)
            case ast.Compare(first, ops, others):
                pairs = pairwise(map(read, [first, *others]))
                tests = (self._compared(op, *pair) for op, pair in zip(ops, pairs))
                return reduce(partial(self._binary, ast.BitAnd()), tests)
            case ast.IfExp(test, then, otherwise):
                condition = self.condition(syntax.at(test))
                return apply(FUNCTIONS["when"], [condition, read(then), read(otherwise)])
            case ast.Call() as call:
                return self._call(syntax, call)
        raise syntax.mistake("an expression cannot have this syntax")

    def _negated(self, condition: Term) -> Term:
        return self._conversions.apply(partial(terms.unary, ast.Invert()), [condition])

    def _binary(self, op: ast.operator | ast.cmpop, left: Term, right: Term) -> Term:
        operation = partial(terms.binary, op)
        return self._conversions.apply(operation, [left, right], isinstance(op, AMBIGUOUS))

    def _compared(self, op: ast.cmpop, left: Term, right: Term) -> Term:
        if type(op) in OPERATORS:
            return self._binary(op, left, right)
        if isinstance(op, ast.Is | ast.IsNot):
            if right.value is not None:
                raise mr.JobError("only None can follow `is`: compare with ==")
            test, operands = METHODS["is_missing"], [left]
        elif isinstance(right.value, list | tuple):
            test, operands = METHODS["isin"], [left, right]
        else:
            test, operands = METHODS["contains"], [right, left]
        found = self._conversions.apply(partial(terms.method, test), operands)
        return self._negated(found) if isinstance(op, ast.IsNot | ast.NotIn) else found

    def _call(self, syntax: Syntax, call: ast.Call) -> Term:
        name, function, owners = self._callee(syntax.at(call.func))
        if not all(keyword.arg for keyword in call.keywords):
            raise syntax.mistake("an expression cannot have **")
        keywords = [str(keyword.arg) for keyword in call.keywords]
        places: list[int | str] = [*range(len(call.args)), *keywords]
        nodes = [*call.args, *(keyword.value for keyword in call.keywords)]
        given = [self._argument(name, p, syntax.at(node)) for p, node in zip(places, nodes)]
        count = len(owners) + len(call.args)

        def operation(*operands: Term) -> Term:
            return function(*operands[:count], **dict(zip(keywords, operands[count:])))

        if name in ("field", "record", "filename"):
            return operation(*given)
        if name in ("abs", "round"):
            given[:1] = map(terms.expression, given[:1])
        return self._conversions.apply(operation, [*owners, *given])

    def _callee(self, syntax: Syntax) -> tuple[str, Callable[..., Term], Sequence[Term]]:
        """Its name, what calls it, and the owner if it is a method."""
        match syntax.node:
            case ast.Name(name) if name in FUNCTIONS:
                return name, FUNCTIONS[name], []
            case ast.Attribute(owner, name) if name in METHODS:
                return name, partial(terms.method, METHODS[name]), [self.read(syntax.at(owner))]
            case ast.Name(name) if name in METHODS:
                raise syntax.mistake(f"it is a method: write x.{name}()")
            case ast.Attribute(_, name):
                raise syntax.mistake(f"there is no method {name}(); there are {_list(METHODS)}")
        raise syntax.mistake(f"there is no such function; there are {_list(FUNCTIONS)}")

    def _argument(self, function: str, place: int | str, syntax: Syntax) -> Term:
        if function in ("field", "with_field") and place in (0, "name", "field"):
            return self._index(syntax)
        return self._ranked(syntax) if place in RANKED.get(function, ()) else self.read(syntax)

    def _index(self, syntax: Syntax) -> Term:
        term = self.read(syntax)
        if type(term.value) is not int:
            return term
        if term.value == 0:
            raise syntax.mistake("columns count from 1")
        return terms.constant(term.value - (term.value > 0))

    def _ranked(self, syntax: Syntax) -> Term:
        if isinstance(syntax.node, ast.List | ast.Tuple):
            return terms.listed(self._ranked(syntax.at(node)) for node in syntax.node.elts)
        return self.ranked(self.read(syntax), syntax)


def _path(syntax: Syntax) -> str | None:
    """A name as it was typed, which Python's parser may alter, with any keys after it."""
    if isinstance(syntax.node, ast.Attribute):
        start = _path(syntax.at(syntax.node.value))
        return start and f"{start}.{syntax.text.rpartition('.')[2].strip()}"
    return syntax.text if isinstance(syntax.node, ast.Name) else None


def _list(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
