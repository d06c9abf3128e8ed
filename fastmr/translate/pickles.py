"""A list or a dict that is yielded. It is stored as a pickle, as one from Python would be."""

from __future__ import annotations

import pickle
from collections.abc import Iterable as Many

from fastmr.core.types import BYTES
from fastmr.expr.node import Node, constant
from fastmr.translate.library.dicts import Entries
from fastmr.translate.loops import Fold, Iterable, Loop, each
from fastmr.translate.nodes import all_of, attempted, only_where, present, select
from fastmr.translate.operations import is_plain, without_parsed
from fastmr.translate.trace import Block, Path, Trace
from fastmr.translate.values import Const, Items, OneOf, Scalar, Value, refuse

_PROTOCOL = 2  # the last without frames, so that its pickles can be cut and joined
_LIST, _DICT = pickle.EMPTY_LIST + pickle.MARK, pickle.EMPTY_DICT + pickle.MARK


def pickled(trace: Trace, value: Value) -> Node:
    return _between(trace, b"", [_opcodes(trace, value)], pickle.STOP)


def _opcodes(trace: Trace, value: Value) -> Node:
    """Those that put a value on pickle's stack."""
    value = without_parsed(trace, trace.refined(value))
    if isinstance(value, Const) and is_plain(value.value):
        return constant(pickle.dumps(value.value, _PROTOCOL).removesuffix(pickle.STOP))
    if isinstance(value, Scalar) and value.type in (str, int, float, bool):
        return Node("pickle", BYTES, (value.node,))
    if isinstance(value, OneOf):
        return _of_cases(trace, value)
    if isinstance(value, Entries):
        parts = [part for key, item in value.entries.items() for part in (Const(key), item)]
        return _between(trace, _DICT, [_opcodes(trace, part) for part in parts], pickle.SETITEMS)
    if isinstance(value, Items) and value.type in (tuple, list):
        start, end = (_LIST, pickle.APPENDS) if value.type is list else (pickle.MARK, pickle.TUPLE)
        return _between(trace, start, [_opcodes(trace, item) for item in value.items], end)
    if isinstance(value, Iterable) and value.type is list:
        return _between(trace, _LIST, _of_each(trace, value), pickle.APPENDS)
    refuse("yielding a", value)


def _of_cases(trace: Trace, value: OneOf) -> Node:
    """Each in its own branch, where alone its checks count."""
    chosen = trace.switch(value.cases, lambda case: Scalar(_opcodes(trace, case)))
    assert isinstance(chosen, Scalar)
    return chosen.node


def _of_each(trace: Trace, items: Iterable) -> list[Node]:
    start, taken = trace.block, list[tuple[Block, Path, Node]]()

    def take(item: Value) -> None:
        opcodes = _opcodes(trace, item)
        taken.append((trace.block, trace.path, opcodes))

    def joined(block: Block, path: Path, opcodes: Node) -> Node:
        if block is start:
            return select(all_of(path), opcodes, constant(b""))
        if not (isinstance(block, Loop) and block.covers(trace)):
            refuse("yielding such a", items)
        return trace.result(block.fold(Fold("join", only_where(all_of(path), opcodes), ""))).node

    each(trace, items, take)
    loops = [block for block, _, _ in taken if block is not start]
    if len(loops) > len(set(loops)):
        refuse("yielding such a", items)
    return [joined(*one) for one in taken]


def _between(trace: Trace, start: bytes, parts: Many[Node], end: bytes) -> Node:
    whole = attempted(Node("concat", BYTES, (constant(start), *parts, constant(end))))
    trace.require(whole)
    return present(whole)
