"""Small local files, many to a split, because Python's work on each would outweigh the parsing."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from fastmr.core._memory import Buffer
from fastmr.errors import FastMRError
from fastmr.formats._position import position_of
from fastmr.formats.text.decoding import FilePrefix, is_range_readable
from fastmr.formats.text.pieces import Pieces
from fastmr.formats.text.splits import (
    BLOCK,
    FileStart,
    Member,
    PlacedSource,
    SplitPlanner,
    TextSplit,
)
from fastmr.storage.local_file import LocalFile

# Fixed, so that which files share a look at their header does not depend on the run's options.
SMALL_FILE = 256 << 10
FILE_COST = 4 << 10  # bytes that could be read in the time that it takes to open one


def bundled(inputs: Sequence[PlacedSource], encoding: str) -> Iterator[list[PlacedSource]]:
    """The inputs in order: runs of small files together, and every other alone."""
    bundle: list[PlacedSource] = []
    size = 0
    for placed in inputs:
        source = placed.source
        is_small = (source.size or 0) <= SMALL_FILE and isinstance(source, LocalFile)
        cost = (
            FILE_COST + (source.size or 0)
            if is_small and is_range_readable(source, encoding)
            else BLOCK
        )
        if bundle and size + cost > BLOCK:
            yield bundle
            bundle, size = [], 0
        bundle.append(placed)
        size += cost
    if bundle:
        yield bundle


class _File(NamedTuple):
    placed: PlacedSource
    size: int
    end: int  # in its bundle's text
    start: FileStart

    def member(self) -> Member:
        start = self.end - self.size + self.start.offset
        position = position_of(self.placed.number, self.start.offset)
        return Member(self.placed.source.name, start, self.end, self.start.lines, position)


def bundle_splits(planner: SplitPlanner, inputs: Sequence[PlacedSource]) -> Iterator[TextSplit]:
    """One split for each run of files with the same columns. The run's end checks for changes."""
    files = [placed.source for placed in inputs if isinstance(placed.source, LocalFile)]
    sizes = [file.size or 0 for file in files]
    text = Buffer(BLOCK if 2 * sum(sizes) > BLOCK else sum(sizes))
    for file in files[text.extend_with_files([file.path for file in files], sizes) :]:
        raise file.changed("shrank")
    ends = list(accumulate(sizes))
    starts, fault = list[FileStart](), None
    try:
        for start in _starts(planner, files, memoryview(text), ends):
            starts.append(start)
    except FastMRError as error:  # a limit may be reached in the files before it
        fault = error
    for _, run in groupby(map(_File, inputs, sizes, ends, starts), lambda file: file.start.dialect):
        yield _split_of(list(run), text)
    if fault:
        raise fault


def _split_of(files: Sequence[_File], text: Buffer) -> TextSplit:
    first, size = files[0], sum(file.size for file in files)
    return TextSplit(
        first.placed.source,
        first.placed.ordinals[0],
        first.start._replace(header_rows=sum(file.start.header_rows for file in files)),
        start=0,
        end=size,
        position=0,  # each member has its own
        text=Pieces([text.array()]),
        is_first=True,
        stored_size=size,
        members=[file.member() for file in files],
    )


def _starts(
    planner: SplitPlanner, files: Sequence[LocalFile], text: memoryview, ends: Sequence[int]
) -> Iterator[FileStart]:
    """A file that starts with the very header of the one before it has its dialect too."""
    first, header = FileStart(), b""
    for file, start, end in zip(files, [0, *ends], ends):
        if not (header.endswith(b"\n") and text[start:end][: len(header)] == header):
            blocks = (bytes(text[at : min(at + 4096, end)]) for at in range(start, end, 4096))
            first = planner.sniff(file, FilePrefix(file.name, blocks))
            header = bytes(text[start : start + first.offset]) if first.has_header else b""
        yield first
