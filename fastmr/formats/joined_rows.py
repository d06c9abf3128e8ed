"""The stored rows of a partitioned join, as the source of the scan that was cut for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fastmr.core._row_encoding import Decode
from fastmr.core.settings import Settings
from fastmr.exchange.shuffle import Partition
from fastmr.exchange.stored_rows import SortedRows
from fastmr.expr.node import Node
from fastmr.formats.base import Scanner, SplitLines
from fastmr.formats.result import ResultFormat, ResultScanner
from fastmr.functions.encoding import RowCodec

NAME = "<join>"  # in errors, whose line is the joined row's number


@dataclass(frozen=True)
class JoinedRowsFormat(ResultFormat):
    """A row's value has these `nodes`. They stand as they are, whatever they were computed from."""

    nodes: Sequence[Node] = ()
    verbatim_rows: int = 0  # among them, which are no records

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[Partition]:
        return _Scanner(self, settings)


class _Scanner(ResultScanner):
    has_origins = True

    def __init__(self, format: JoinedRowsFormat, settings: Settings) -> None:
        super().__init__(SortedRows(), settings.budget)
        decode = Decode(self.reader.outputs[1], *RowCodec.of(format.nodes, bare=False))
        self.steps, self.columns = [decode], dict(zip(format.nodes, decode.outputs))
        self._verbatim_rows = format.verbatim_rows

    def lines(self, split: Partition) -> list[SplitLines]:
        return [lines._replace(name=NAME) for lines in super().lines(split)]

    def counts(self, split: Partition) -> dict[str, int]:
        """The records were counted when they were read."""
        return {"verbatim_rows": 0 if split.ordinal else self._verbatim_rows}
