"""A Streaming job's input as lines, and each mapper's split of it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from fastmr.core.settings import Settings
from fastmr.formats.base import Dataset, SplitStream
from fastmr.formats.text.decoding import is_range_readable
from fastmr.formats.text.format import COMPRESSION_RATIO, text_dataset
from fastmr.formats.text.lines import LineFormat
from fastmr.formats.text.splits import BLOCK, SplitPlanner, TextSplit, place
from fastmr.storage.local_file import LocalFile
from fastmr.storage.sources import ByteSource

LINES = LineFormat(is_open=True)
NO_LINES = Dataset(LINES, lambda _: [], 0, 0)


def lines_of(sources: Sequence[ByteSource], settings: Settings) -> Dataset:
    return text_dataset(LINES, place(sources), False, settings)


class InputSplit(NamedTuple):
    """What one mapper reads."""

    source: ByteSource
    range: TextSplit | None  # None for all of it

    @property
    def url(self) -> str:
        source = self.source
        return (
            f"file:{os.path.abspath(source.path)}" if isinstance(source, LocalFile) else source.name
        )

    @property
    def size(self) -> int:
        """About how many bytes of text it has."""
        if self.range:
            return self.range.size
        return (self.source.size or 0) * (COMPRESSION_RATIO if self.source.codec else 1)

    def lines(self, settings: Settings) -> Dataset:
        if self.range is None:
            return lines_of([self.source], settings)
        streams = [SplitStream(partial(iter, [self.range]))]
        return Dataset(LINES, lambda _: streams, self.size, self.size)


def input_splits(source: ByteSource, size: int) -> list[InputSplit]:
    """One for each of a file's mappers. A compressed file cannot be split."""
    if not is_range_readable(source, "bytes"):
        return [InputSplit(source, None)]
    ranges = SplitPlanner(LINES, "bytes", size, BLOCK, guesses=False).splits(*place([source]))
    return [InputSplit(source, each) for each in ranges]
