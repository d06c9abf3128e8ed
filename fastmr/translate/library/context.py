"""What a function may ask of its run."""

from __future__ import annotations

from fastmr.core.types import TEXT
from fastmr.core.user_context import UserCounter, counter, current_file
from fastmr.expr.node import Node
from fastmr.translate.operations import rule
from fastmr.translate.trace import Trace
from fastmr.translate.values import Scalar, Unsupported, Value

FILE = Node("argument", TEXT._replace(nullable=False), (), ("file",))  # the path of a record's


class _Counter(Value):
    type = UserCounter


@rule(current_file)
def _current_file(trace: Trace) -> Value:
    trace.needs_context = True
    return Scalar(FILE)


@rule(counter)
def _counter(trace: Trace, name: Value) -> Value:
    return _Counter()


@rule(UserCounter.add)
def _add(trace: Trace, counter: Value, n: Value | None = None) -> Value:
    """The real function counts, so this suits what few records do."""
    if trace.is_unconditional:
        raise Unsupported("a counter that is added to in every call is not translated")
    trace.needs_context = True
    trace.give_up()
