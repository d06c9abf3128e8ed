"""What a result consists of."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from fastmr.expr.node import Node, substitution
from fastmr.formats.schema import WholeRecord


class ResultSchema(NamedTuple):
    """A result's columns, as nodes: over stored rows, or over the records that make them."""

    columns: Mapping[str, Node]
    key_count: int = 1  # leading columns that `to_dict` takes as the key
    keys: tuple[Node, ...] = ()  # what `partitions` spreads by, if not the first column
    record: WholeRecord | None = None  # if each row is one of the input's
    has_order_by: bool = False  # by `order_by`, so that `partitions` must keep the order
    line: Node | None = None  # a mapper's pair as tab-separated outputs have it

    @property
    def row_filter(self) -> Node | None:
        """Which of the stored rows are the result's, unless all are."""
        return self.record.row_filter if self.record else None

    @property
    def stored(self) -> tuple[Node, ...]:
        """What a row must keep, for all the rest to be computed from it."""
        return self.record.stored if self.record else tuple(self.columns.values())

    def on(self, stored: Mapping[Node, Node]) -> Self:
        """The same, computed from other nodes in place of the stored ones."""
        moved = substitution(stored)
        return self._replace(
            columns={name: moved(node) for name, node in self.columns.items()},
            keys=tuple(map(moved, self.keys)),
            record=self.record and self.record.on(stored),
            line=self.line and moved(self.line),
        )
