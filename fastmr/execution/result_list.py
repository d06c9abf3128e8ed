"""Several results with the same columns, as one source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastmr.core.settings import Settings
from fastmr.core.types import BYTES, NOUNS, NUMERIC, Kind, Type
from fastmr.errors import JobError
from fastmr.exchange.shuffle import RESULT
from fastmr.execution.result_set import ResultSet
from fastmr.expr.node import Node, source
from fastmr.formats.base import (
    ORDINALS_PER_SPLIT,
    Dataset,
    Format,
    Scanner,
    SplitPolicy,
    SplitStream,
)
from fastmr.formats.schema import ColumnSchema, Schema
from fastmr.formats.tables.base import LoadedSplit, TableScanner, columns_in
from fastmr.functions.arithmetic import as_number
from fastmr.functions.encoding import constant_of
from fastmr.functions.json_values import tagged
from fastmr.functions.string import checked


@dataclass(frozen=True)
class ResultListFormat(Format):
    types: Mapping[str, Type]

    @classmethod
    def dataset(cls, results: Sequence[ResultSet], settings: Settings) -> Dataset:
        filled = [result for result in results if result.row_count] or results[:1]
        for result in results:
            if set(result.schema.columns) != set(results[0].schema.columns):
                found = " and ".join(str(list(r.schema.columns)) for r in (results[0], result))
                raise JobError(f"results can be one source only with the same columns, not {found}")
        names = results[0].schema.columns
        types = {n: _common_type(n, [r.schema.columns[n].type for r in filled]) for n in names}
        return cls(types).open(filled, (), settings)

    def schema(self, is_bytes: bool) -> Schema:
        return ColumnSchema({name: source(type, name) for name, type in self.types.items()})

    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        def streams(policy: SplitPolicy) -> Iterator[SplitStream[LoadedSplit]]:
            for number, result in enumerate(sources):
                ordinals = range(0, 2**63, ORDINALS_PER_SPLIT)[number * 2**30 // len(sources) :]
                start = partial(_splits, result, number, columns_in(policy.nodes), ordinals)
                yield SplitStream(start, is_ranged=False)

        size = sum(partition.size for result in sources for partition in result.partitions)
        return Dataset(self, streams, size, size)

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[Any]:
        return TableScanner(columns_in(nodes), settings.budget.block)


def _common_type(name: str, types: Sequence[Type]) -> Type:
    if {type.kind for type in types} == set(NUMERIC):
        return Type(Kind.NUMBER)
    shapes = {(type.depth, type.leaf.kind, type.leaf.is_bytes): type for type in types}
    if len(shapes) > 1:
        found = " and ".join(NOUNS[type.kind] for type in shapes.values())
        raise JobError(f"the results' column {name!r} has several types: {found}")
    leaves = [type.leaf for type in types]
    if types[0].depth and len({leaf.is_json for leaf in leaves}) > 1:
        raise JobError(f"the results' column {name!r} has lists of JSON's values and lists of text")
    leaf = leaves[0]._replace(
        nullable=True,
        is_raw=any(leaf.is_raw for leaf in leaves),
        is_json=any(leaf.is_json for leaf in leaves),
        has_order=all(leaf.has_order for leaf in leaves),
    )
    if len({(leaf.origin, leaf.unit, leaf.is_instant) for leaf in leaves}) > 1:
        leaf = leaf._replace(origin="", unit="", is_instant=False)
    return types[0].with_leaf(leaf)


def _splits(
    result: ResultSet, number: int, fields: Sequence[Node], ordinals: range
) -> Iterator[LoadedSplit]:
    nodes, row = [_as(field.type, result.schema.columns[field.params[0]]) for field in fields], 0
    for ordinal, (count, arrays) in zip(ordinals, result.arrays(nodes)):
        size = sum(a.values.nbytes + (0 if a.text is None else len(a.text)) for a in arrays)
        yield LoadedSplit(RESULT, number, ordinal, row, size, [(count, arrays)])
        row += count


def _as(type: Type, column: Node) -> Node:
    """A list stays encoded, as the reader wants it. Text beside JSON's values is its strings."""
    if type.is_json and not column.type.is_json:
        return tagged(checked(column), constant_of(False))
    if type.kind is Kind.LIST:
        return Node("retype", BYTES, (column,))
    return as_number(column) if type.kind is Kind.NUMBER else column
