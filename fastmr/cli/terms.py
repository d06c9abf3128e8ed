"""Values of the public API, each with the Python code that makes it.

`fastmr run` builds its job of these, so what `--explain` prints is what runs.
"""

import ast
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import fastmr as mr
from fastmr.core.types import Kind
from fastmr.translate.syntax import OPERATORS


class Term(NamedTuple):
    value: Any
    code: ast.expr
    kind: Kind | None = None  # of an expression, if it is known

    @property
    def is_constant(self) -> bool:
        return not isinstance(self.value, mr.Expr) or self.value.op == "constant"


def constant(value: Any) -> Term:
    return Term(value, ast.Constant(value))


def named(name: str, value: object) -> Term:
    """What a script reaches by a name, such as `sys.stdin.buffer`."""
    return Term(value, ast.Name(name))


def listed(items: Iterable[Term]) -> Term:
    items = list(items)
    return Term([item.value for item in items], ast.List([item.code for item in items]))


def tupled(items: Iterable[Term]) -> Term:
    items = list(items)
    return Term(tuple(item.value for item in items), ast.Tuple([item.code for item in items]))


def mapping(pairs: Iterable[tuple[Term, Term]]) -> Term:
    pairs = list(pairs)
    code = ast.Dict([key.code for key, _ in pairs], [value.code for _, value in pairs])
    return Term({key.value: value.value for key, value in pairs}, code)


def by_name(columns: Mapping[str, Term]) -> Term:
    return mapping((constant(name), term) for name, term in columns.items())


def call(function: Term, /, *args: Term, **keywords: Term) -> Term:
    value = function.value(*(a.value for a in args), **{n: k.value for n, k in keywords.items()})
    written = [ast.keyword(name, term.code) for name, term in keywords.items()]
    return Term(value, ast.Call(function.code, [arg.code for arg in args], written))


def public(function: Callable[..., Any]) -> Term:
    return named(f"mr.{function.__name__}", function)


def api(function: Callable[..., Any], /, *args: Term, **keywords: Term) -> Term:
    return call(public(function), *args, **keywords)


def method(function: Callable[..., mr.Expr], owner: Term, /, *args: Term, **keywords: Term) -> Term:
    """Call one of `Expr`'s."""
    owner = expression(owner)
    bound = Term(function.__get__(owner.value), ast.Attribute(owner.code, function.__name__))
    return call(bound, *args, **keywords)


def expression(term: Term) -> Term:
    """A constant becomes one, so Python computes nothing with it, however large the result."""
    return term if isinstance(term.value, mr.Expr) else api(mr.value, term)


def unary(op: ast.unaryop, operand: Term) -> Term:
    operand = expression(operand)
    return Term(OPERATORS[type(op)](operand.value), ast.UnaryOp(op, operand.code))


def binary(op: ast.operator | ast.cmpop, left: Term, right: Term) -> Term:
    left = left if isinstance(right.value, mr.Expr) else expression(left)
    left = expression(left) if isinstance(op, ast.Mod) else left  # or a text would format
    value = OPERATORS[type(op)](left.value, right.value)
    if isinstance(op, ast.cmpop):
        return Term(value, ast.Compare(left.code, [op], [right.code]))
    return Term(value, ast.BinOp(left.code, op, right.code))


def item(owner: Term, index: Term) -> Term:
    owner = expression(owner)
    return Term(owner.value[index.value], ast.Subscript(owner.code, index.code))


def part(owner: Term, *bounds: Term) -> Term:
    """A slice, from its start, stop and step."""
    start, stop, step = (None if bound.value is None else bound.code for bound in bounds)
    return item(owner, Term(slice(*(b.value for b in bounds)), ast.Slice(start, stop, step)))
