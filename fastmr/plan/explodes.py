"""The rule that a job explodes one thing."""

from __future__ import annotations

from fastmr.core.types import BOOLEAN
from fastmr.errors import JobError
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node, walk
from fastmr.expr.search import expressions_in
from fastmr.functions.registry import expands
from fastmr.plan.binder import Binder
from fastmr.plan.combined import shapes_of
from fastmr.plan.job_spec import JobSpec


def _explodes_in(part: object) -> list[Expr]:
    return [expr for expr in expressions_in(part) if expr.op == "explode"]


def check_explodes(job: JobSpec) -> None:
    """They must all be written the same way, so this needs no format."""
    explodes = _explodes_in(vars(job))
    shapes = shapes_of(explodes)
    for other in explodes[1:]:
        if shapes[id(other)] is not shapes[id(explodes[0])]:
            raise JobError(
                f"a job explodes one thing, and this has {explodes[0]!r} and {other!r}: "
                "explode the second in another job, on the result of the first"
            )


def value_conditions(job: JobSpec, binder: Binder) -> list[Node]:
    """They make the rows of an exploded `value`, which `count()` would not otherwise read."""
    nodes = walk(map(binder.bind, _explodes_in(job.value)))
    return [Node("true_after", BOOLEAN, (node,)) for node in nodes if expands(node)]
