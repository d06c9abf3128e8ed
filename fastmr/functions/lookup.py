"""`lookup` and `isin`: a join that gives each row one value, from a mapping or a Result."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Protocol

from fastmr.core._array import Array
from fastmr.core._array_reader import ArrayReader
from fastmr.core._row_encoding import Encode
from fastmr.core.types import BYTES, NUMERIC, TEMPORAL, type_of
from fastmr.errors import JobError
from fastmr.expr.expr import Expr, LookupTable
from fastmr.expr.node import Node, output
from fastmr.functions._join_table import FillTable, JoinTable, Probe
from fastmr.functions._temporal import instant_key_of
from fastmr.functions.arithmetic import as_number
from fastmr.functions.encoding import RowCodec, instant
from fastmr.functions.join import MATCH, BuildSide, JoinKind, nullable
from fastmr.functions.logic import are_comparable, as_time, is_present, mismatch, when
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction
from fastmr.functions.string import checked
from fastmr.functions.temporal import without_offset

ISIN = JoinKind(keeps_probe=True, takes_all=False, is_expression=True)
LOOKUP = ISIN._replace(is_unique=True)
ROW_OVERHEAD = 40  # bytes of a header and two encoded values, besides their text


class StoredRows(Protocol):
    """A Result's rows."""

    columns: Sequence[Node]
    conditions: Sequence[Node]

    def dataset(self) -> Any: ...


def _bind(call: Call) -> Node:
    [key], table = call.args, call.expr.params[0]
    find = _in_mapping if isinstance(table, LookupTable) else _in_result
    match, values = find(call.expr, key, table)
    if values:
        return values[0]
    return when(is_present(key), is_present(match)) if key.type.nullable else is_present(match)


def _in_result(expr: Expr, key: Node, rows: StoredRows) -> tuple[Node, list[Node]]:
    """A row's match, and for `lookup` its value."""
    known, *values = map(checked, rows.columns)
    if expr.op == "lookup" and len(values) != 1:
        raise JobError(
            f"lookup() takes a Result of two columns, not {len(rows.columns)}: join() it"
        )
    if not are_comparable(key.kind, known.kind):
        raise mismatch(expr, key.kind, known.kind)
    side = BuildSide(LOOKUP if expr.op == "lookup" else ISIN, rows.dataset(), rows.conditions)
    match = side.match([(key, known)])
    if expr.op == "isin":
        return match, []
    plain = Node("retype", values[0].type._replace(unit="", origin=""), (values[0],))
    return match, side.columns(match, [plain])


def _in_mapping(expr: Expr, key: Node, table: LookupTable) -> tuple[Node, list[Node]]:
    if key.kind in TEMPORAL:
        key, table = _by_instant(expr, key, table)
    known = type_of(table.keys).kind if any(k is not None for k in table.keys) else key.kind
    if not are_comparable(key.kind, known):
        raise mismatch(expr, key.kind, known)
    if {key.kind, known} == set(NUMERIC):
        key = as_number(key)
    values = [] if table.values is None else [output(1, type_of(table.values))]
    codecs = RowCodec.for_hashing([key]), RowCodec.of(values)
    encoded = codecs[0].encode([key], is_key=True)
    match = Node("probe_mapping", MATCH, (encoded,), (table, *codecs))
    return match, [*map(nullable, codecs[1].decode(match))]


def _by_instant(expr: Expr, key: Node, table: LookupTable) -> tuple[Node, LookupTable]:
    """Times as integers that match where `==` would: by instant if both have an offset."""
    entries = [
        (as_time(k), v) for k, v in zip(table.keys, table.values or table.keys) if k is not None
    ]
    if entries and (known := type_of([time for time, _ in entries]).kind) not in TEMPORAL:
        raise mismatch(expr, key.kind, known)
    aware = [(time, value) for time, value in entries if getattr(time, "tzinfo", None)]
    if aware and len(aware) < len(entries):
        raise JobError(f"the times of {expr.op}() must all have an offset, or all have none")
    entries += [(time.replace(tzinfo=None), value) for time, value in aware]
    values = None if table.values is None else [value for _, value in entries]
    numbered = LookupTable([instant_key_of(time) for time, _ in entries], values)
    return instant(key if aware else without_offset(key)), numbered


def _table_of(node: Node) -> JoinTable:
    table, *codecs = node.params
    if codecs[0] not in table.indexes:
        table.indexes[codecs[0]] = _filled(table, codecs)
    filled: JoinTable = table.indexes[codecs[0]]
    return filled


def _filled(mapping: LookupTable, codecs: Sequence[RowCodec]) -> JoinTable:
    entries = dict(zip(mapping.keys, mapping.values or mapping.keys))
    entries.pop(None, None)
    types = [type for codec in codecs for type in codec.types]
    arrays = [Array(t).extend(each).data() for t, each in zip(types, [entries, entries.values()])]
    size = ROW_OVERHEAD * len(entries) + 2 * sum(len(a.text) for a in arrays if a.text is not None)
    table, reader = (
        JoinTable(len(entries), size, 1, int.from_bytes(os.urandom(8))),
        ArrayReader(types),
    )
    key, value = (
        Encode(reader.outputs[i : i + 1], BYTES, codec.descending, codec.ends_bare, is_key=not i)
        for i, codec in enumerate(codecs)
    )
    fill = FillTable(key.outputs[0], value.outputs[0], table)
    fill.begin(size)
    reader.connect([key, value, fill])
    reader.load(arrays, len(entries))
    reader.push_all()
    return table


FUNCTIONS["lookup"] = FUNCTIONS["isin"] = ScalarFunction(lambda node, args: None, _bind)
FUNCTIONS["probe_mapping"] = ScalarFunction(
    make_step=lambda node, args: Probe(args[0], node.type, _table_of(node)),
    adds=lambda node: _table_of(node).longest,
)
