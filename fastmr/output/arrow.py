"""A result's columns as they go to Arrow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fastmr.arrow._export import arrow_stream
from fastmr.arrow.exporting import ArrowBatches
from fastmr.core.types import Kind, Type, is_python
from fastmr.expr.node import Node
from fastmr.functions.string import checked
from fastmr.functions.to_string import as_text


@dataclass(frozen=True)
class ArrowStream:
    """Batches, as pyarrow, Polars and DuckDB take them."""

    schema: Any
    batches: Iterable[Any]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return arrow_stream(self.schema, self.batches)


def arrow_nodes(columns: Mapping[str, Node]) -> dict[str, Node]:
    """Python values that have no one native type go as their text."""
    return {
        name: checked(as_text(node) if is_python(node.type) else node)
        for name, node in columns.items()
    }


def arrow_batches(columns: Mapping[str, Node], has_views: bool = False) -> ArrowBatches:
    """With `has_views`, text is in the layout that Polars would otherwise make on one thread."""
    types = {name: node.type for name, node in columns.items()}
    return ArrowBatches({n: _as_view(t) for n, t in types.items()} if has_views else types)


def _as_view(type: Type) -> Type:
    is_plain_text = type.kind is Kind.TEXT and type.origin in ("", "u", "z")
    return type._replace(origin="vz" if type.is_bytes else "vu") if is_plain_text else type
