"""Pushes the records of a text's splits through a pipeline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastmr.core._batch import Step
from fastmr.core._memory import Buffer
from fastmr.core.settings import KIB, Settings
from fastmr.exchange.store import Store
from fastmr.expr.node import Node, walk
from fastmr.formats._position import TextPosition
from fastmr.formats.base import Scanner, SplitLines
from fastmr.formats.text._text_reader import TextReader
from fastmr.formats.text.splits import WINDOW, TextSplit
from fastmr.storage.local_file import LocalFile

CHUNK = 128 * KIB  # read at a time: small enough to still be in the cache when it is parsed


def window_size(settings: Settings) -> int:
    return min(WINDOW, settings.split_size or WINDOW)


class TextScanner(Scanner[TextSplit]):
    reader: TextReader

    def __init__(self, reader: TextReader, nodes: Sequence[Node], settings: Settings) -> None:
        self.reader, self._joined = reader, Buffer()
        self._chunk = min(CHUNK, settings.split_size or CHUNK)
        self._block = settings.budget.block
        reader.checks_utf8 = any(node.op == "utf8" for node in walk(nodes))

    def read(self, split: TextSplit, store: Store) -> Iterator[None]:
        self.reader.begin(split.ordinal)
        self.reader.window_position = split.position
        if split.text is not None and split.members:
            parts = [(m.start, m.end, m.position, 0) for m in split.members]
            self._parts = np.array(parts, np.uint64)
            self.reader.read_parts(split.text.joined(), self._parts)
        elif split.text is not None:
            self.reader.read_array(split.text.joined(self._joined))
        elif isinstance(split.source, LocalFile):
            yield from self._read_file(split.source, split.start, split.end, store)
        else:
            text = split.source.read_range(split.start, split.end)
            self.reader.read_array(np.frombuffer(text, np.uint8))

    def _read_file(self, source: LocalFile, start: int, end: int, store: Store) -> Iterator[None]:
        with source.blaming_change(), open(source.path, "rb", buffering=0) as file:
            while start < end:
                store.check()
                # A long record is scanned again after each pause, so the blocks grow with it.
                stop = min(start + max(self._block, self.reader.pending), end)
                if not self.reader.read_file(file.fileno(), start, stop, self._chunk, stop == end):
                    raise source.changed("shrank")
                source.check()
                if (start := stop) < end:
                    yield

    def position_step(self, node: Node) -> Step:
        """Like any source with no field, the node has had the record's text for its column."""
        return TextPosition(self.reader, self.columns[node])

    def current_file(self, split: TextSplit) -> str:
        return split.members[self.reader.part_number].name if split.members else split.name

    def ends_by_guess(self, split: TextSplit) -> bool:
        return split.ends_by_guess

    def lines(self, split: TextSplit) -> list[SplitLines]:
        if split.members:
            begun = zip(split.members, self._parts[: self.reader.part_number + 1, 3].tolist())
            return [SplitLines(split.ordinal, at, m.name, m.lines, 0) for m, at in begun]
        first_line = split.file_start.lines if split.is_first else None
        return [SplitLines(split.ordinal, 0, split.name, first_line, self.reader.lines)]

    def counts(self, split: TextSplit) -> dict[Any, int]:
        return {
            "records_read": self.reader.records,
            "header_rows": split.file_start.header_rows * split.is_first,
            "bytes_read": split.size + split.start * split.is_first,
        }
