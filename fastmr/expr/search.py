"""Finds the expressions in the parts of a job."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter

from fastmr.expr.expr import Expr
from fastmr.expr.node import post_order


def expressions_in(
    part: object, inside: Callable[[Expr], Iterable[Expr]] = attrgetter("args")
) -> Iterator[Expr]:
    """Each once, after those `inside` it. They may lie in dicts, lists and tuples, at any depth."""

    def contents(whole: object) -> Iterable[object]:
        if isinstance(whole, Expr):
            return inside(whole)
        if isinstance(whole, Mapping):
            return whole.values()
        return whole if isinstance(whole, tuple | list) else ()

    return (found for found in post_order([part], contents, id) if isinstance(found, Expr))
