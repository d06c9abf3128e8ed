"""Translates a mapper, a reducer or a combiner. What cannot be translated raises `Unsupported`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from fastmr.core.types import Type
from fastmr.errors import JobError
from fastmr.expr.node import Node, walk
from fastmr.formats.schema import PythonRecord
from fastmr.translate.calls import call
from fastmr.translate.library import (  # noqa: F401 (each adds its rules)
    collecting,
    context,
    counting,
    csv_rows,
    formatting,
    objects,
    regexes,
    timestamps,
)
from fastmr.translate.loops import Body, Fold, Loop, Stream, each
from fastmr.translate.nodes import TRUE, argument
from fastmr.translate.operations import for_each_case
from fastmr.translate.program import TUPLE, Program, program_of, shape_of
from fastmr.translate.records import arguments, column_value, record_value
from fastmr.translate.statements import Closure
from fastmr.translate.trace import Trace, Unreachable
from fastmr.translate.values import NONE, Const, Items, Unsupported, Value, items_of, refuse

GROUP_VALUE = "group value"  # the op of a column of a key's values
FAULT = "fastmr failed to translate it"


class Key(NamedTuple):
    """The columns that a reducer's key is made of. With none, it is None."""

    types: Sequence[Type]
    is_tuple: bool


class Reduction(NamedTuple):
    """A reducer: folds of a key's values, and a program over the key's columns and then those."""

    folds: tuple[Fold, ...]  # whose "argument" nodes are a value's columns
    program: Program


def translate_mapper(
    mapper: Callable[..., Any], record: PythonRecord, needs: Collection[str] = ()
) -> Program:
    """Its arguments are the record's nodes. Python gets the values that fail their `needs`."""
    trace = Trace(Closure.of)
    with _tracing():
        columns = arguments([node.type for node in record.given])
        pairs = call(trace, Const(mapper), record_value(trace, record, columns))
        _take_pairs(trace, pairs, needs)
    # The real function may reach a call that no native row does, as one for NaN.
    needs_context = trace.needs_context or not all(trace.calls.values())
    return program_of(trace)._replace(needs_context=needs_context)


def translate_reducer(reducer: Callable[..., Any], key: Key, value: PythonRecord) -> Reduction:
    trace, folds = Trace(Closure.of), dict[Fold, Node]()
    columns = [Node(GROUP_VALUE, node.type, (), (n,)) for n, node in enumerate(value.nodes)]

    def each_value(body: Body) -> None:
        loop = _ValuesLoop(trace, folds, len(key.types))
        loop.run(trace, lambda: record_value(trace, value, columns), body)

    with _tracing():
        keys = [column_value(trace, column) for column in arguments(key.types)]
        given = Items(tuple(keys)) if key.is_tuple else keys[0] if keys else NONE
        values = Stream(trace, each_value, is_repeatable=True)
        _take_pairs(trace, call(trace, Const(reducer), given, values), is_reducer=True)
    if trace.needs_context:
        raise Unsupported("a reducer with a counter is not translated")
    numbered = {column: argument(n, column.type) for n, column in enumerate(columns)}
    return Reduction(tuple(fold.on(numbered) for fold in folds), program_of(trace))


def is_fold(reduction: Reduction, keys: Sequence[Type], values: Sequence[Type]) -> bool:
    """Whether a reducer yields its key and, of each column of its values, a sum or an extreme."""
    folds, program = reduction
    if len(program.yields) != 1 or program.body.filters or program.yields[0].condition != TRUE:
        return False
    _, key, value = program.yields[0]

    def columns(shape: Node) -> list[Node]:
        return [*map(_plain, shape.args if shape.op == TUPLE else [shape])]

    results = dict(zip(arguments([fold.type for fold in folds], len(keys)), folds))
    chosen = [results.get(column) for column in columns(value)]
    keeps_shapes = columns(key) == arguments(keys) and len(chosen) == len(values)
    return keeps_shapes and all(map(_only_folds, chosen, arguments(values)))


def _only_folds(fold: Fold | None, column: Node) -> bool:
    if fold is None or fold.start or fold.op in ("count", "distinct", "join"):
        return False
    return {*map(_plain, fold.nodes())} == {column}


def _plain(node: Node) -> Node:
    return _plain(node.args[0]) if node.op == "retype" else node


class _ValuesLoop(Loop):
    is_never_empty = has_distinct = True

    def __init__(self, trace: Trace, folds: dict[Fold, Node], first_argument: int) -> None:
        super().__init__(trace, rows=GROUP_VALUE)
        self._folds, self._first_argument = folds, first_argument

    def folded(self, fold: Fold) -> Node:
        if any(node.op in ("argument", "loop item") for node in walk(fold.nodes())):
            raise Unsupported(
                "a loop over the values that uses the key, or their sum, is not translated"
            )
        result = argument(self._first_argument + len(self._folds), fold.type)
        return self._folds.setdefault(fold, result)


@contextmanager
def _tracing() -> Iterator[None]:
    try:
        with suppress(Unreachable):
            yield
    except (JobError, RecursionError) as error:
        raise Unsupported(str(error)) from None
    except Unsupported:
        raise
    except Exception as error:  # a fault of ours, and the function still runs in Python
        raise Unsupported(f"{FAULT}: {error!r}") from error


def _take_pairs(
    trace: Trace, returned: Value, needs: Collection[str] = (), is_reducer: bool = False
) -> None:
    def number(value: Value) -> Value:
        return value if value.type in (type(None), bool, int, float) else trace.give_up()

    def take(pair: Value) -> Value:
        items = items_of(pair)
        if items is None or len(items) != 2:
            refuse("yielding no pair but a", pair)
        if "numeric" in needs:
            items = [items[0], for_each_case(trace, [trace.refined(items[1])], number)]
        key, value = shape_of(trace, items[0]), shape_of(trace, items[1], "ordered" not in needs)
        if is_reducer and isinstance(trace.block, Loop):
            raise Unsupported("a reducer that yields within a loop is not translated")
        trace.block.yields.append((trace.path, key, value))
        return NONE

    def take_all(pairs: Value) -> Value:
        if pairs.type is not type(None):
            each(trace, pairs, lambda pair: for_each_case(trace, [pair], take, is_pure=False))
        return NONE

    for_each_case(trace, [returned], take_all, is_pure=False)
