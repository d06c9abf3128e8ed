"""Cuts texts into splits: pieces of whole records, each of which is read on its own."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import accumulate, count
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from fastmr.errors import FastMRError
from fastmr.formats._position import position_of
from fastmr.formats.base import share_ordinals
from fastmr.formats.text._text_reader import TextReader
from fastmr.formats.text.decoding import (
    NATIVE,
    FilePrefix,
    is_range_readable,
    refuse_packed,
    refuse_utf16,
    text_blocks,
)
from fastmr.formats.text.pieces import Pieces
from fastmr.storage.sources import Blocks, ByteSource
from fastmr.storage.streams import PAUSE

RECORD_LIMIT = 256 << 20
WINDOW = 32 << 10  # bytes that are parsed at a time
BLOCK = 7 << 18  # held in memory at a time: with a little more, it fills one huge page
LEAST_TAPERED = 2 << 20
PROBE = 16 << 10  # bytes that are read to find a boundary

Boundaries = Iterator[tuple[int, Pieces | None, bool]]  # a split's end, its text, and if it is last


class FileStart(NamedTuple):
    """Where a file's records begin, and what its format learnt from its first bytes."""

    offset: int = 0
    lines: int = 0  # before that
    header_rows: int = 0
    has_header: bool = False  # then any file that starts with the same bytes is read the same way
    dialect: Any = None  # equal for files whose records are read alike


class BoundaryFinder(Protocol):
    """What it takes to cut a format's text."""

    @property
    def has_quotes(self) -> bool:
        """Whether a record may hold a line break."""

    def sniff(self, prefix: FilePrefix) -> FileStart: ...

    def boundary_reader(self, start: FileStart) -> TextReader: ...


class Member(NamedTuple):
    """One of the files in a split of several."""

    name: str
    start: int  # of its records, in the split's text
    end: int
    lines: int  # before them
    position: int  # of the first


class TextSplit(NamedTuple):
    source: ByteSource
    ordinal: int
    file_start: FileStart
    start: int  # offsets in the text
    end: int
    position: int  # of a record at its start
    text: Pieces | None = None  # unless the source gives it by range
    is_first: bool = False
    ends_by_guess: bool = False  # inside quotes, if the guess is wrong
    ends_file: bool = True
    ends_input: bool = False
    stored_size: int = 0
    members: Sequence[Member] = ()

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def size(self) -> int:
        return self.end - self.start

    def portable(self, files: Iterable[int] = (), store: object = None) -> Self:
        return self if self.text is None else self._replace(source=ByteSource(self.name))


class PlacedSource(NamedTuple):
    """A source and its place among the others."""

    source: ByteSource
    number: int
    ordinals: range  # for its splits
    is_last: bool
    later: int  # bytes in the sources after it


def place(sources: Sequence[ByteSource]) -> list[PlacedSource]:
    total = sum(source.size or 0 for source in sources)
    ends = accumulate(source.size or 0 for source in sources)
    return [
        PlacedSource(source, number, ordinals, source is sources[-1], total - end)
        for number, source, ordinals, end in zip(count(), sources, share_ordinals(sources), ends)
    ]


class SplitPlanner(NamedTuple):
    syntax: BoundaryFinder
    encoding: str
    range_size: int  # of a split that is read piecemeal
    block_size: int  # of one that is held in memory
    guesses: bool  # whether a line break may be taken to lie outside quotes, subject to proof
    taper: int = 1  # the last ranges shrink to this part of what is left, so workers end together
    next_size: Callable[[], int] | None = None  # a further bound on a range, which changes

    def splits(self, placed: PlacedSource) -> Generator[TextSplit, None, None]:
        """Every source gives at least one, so that its header is seen."""
        source, plain = placed.source, is_range_readable(placed.source, self.encoding)
        sizes: list[int] = []  # of the stored blocks that were read since the last split
        with closing(self._blocks(source, _measured(source, self.block_size, sizes))) as blocks:
            prefix = FilePrefix(source.name, blocks)
            first = self.sniff(source, prefix)
            start, boundaries = first.offset, self._boundaries(placed, prefix, first)
            for number, (end, text, is_last) in enumerate(boundaries):
                yield TextSplit(
                    source,
                    placed.ordinals[number],
                    first,
                    start,
                    end,
                    position_of(placed.number, start),
                    None if plain else text,
                    is_first=number == 0,
                    ends_by_guess=self.guesses and not is_last,
                    ends_file=is_last,
                    ends_input=is_last and placed.is_last,
                    stored_size=end - start * (number > 0) if plain else sum(sizes),
                )
                sizes.clear()
                start = end
        source.check()

    def peek(self, source: ByteSource) -> tuple[FileStart, FilePrefix]:
        """How a source starts, without using it up."""
        with closing(self._blocks(source, source.peek(self.block_size))) as blocks:
            prefix = FilePrefix(source.name, blocks)
            return self.sniff(source, prefix), prefix

    def sniff(self, source: ByteSource, prefix: FilePrefix) -> FileStart:
        """A fault in the text waits for its turn, if any record can be read before it."""
        try:
            if self.encoding in NATIVE:
                refuse_packed(source, prefix)
            if self.encoding == "utf-8":
                refuse_utf16(prefix)
            first = self.syntax.sniff(prefix)
        except FastMRError as error:
            raise prefix.fault or error from None
        if prefix.fault and (
            first.offset >= len(prefix.text) or is_range_readable(source, self.encoding)
        ):
            raise prefix.fault
        return first

    def _blocks(self, source: ByteSource, stored: Blocks) -> Blocks:
        if is_range_readable(source, self.encoding):
            return _growing(source)
        return text_blocks(source, stored, self.encoding, self.block_size)

    def _boundaries(self, placed: PlacedSource, prefix: FilePrefix, first: FileStart) -> Boundaries:
        reader, rest = self.syntax.boundary_reader(first), prefix.rest()
        if is_range_readable(placed.source, self.encoding):
            if self.guesses or not self.syntax.has_quotes:
                return self._by_probing(placed, reader, first.offset)
            rest = self._rest_of(placed.source, prefix)
        text = Pieces([np.frombuffer(prefix.text, np.uint8)[first.offset :]])
        return self._by_reading(text, rest, reader, first.offset)

    def _by_probing(self, placed: PlacedSource, reader: TextReader, start: int) -> Boundaries:
        """Find each end in a small piece of the file. Quotes there soon show which side is out."""
        source, probe = placed.source, min(PROBE, self.range_size)
        size, step = source.size or 0, self._step(placed, start)
        offset = start + step - probe
        while offset + probe < size and offset - start <= step + RECORD_LIMIT:
            piece = np.frombuffer(source.glance(offset, offset + probe), np.uint8)
            found = reader.last_boundary(piece, 0, starts_anywhere=True)
            if found:
                yield (start := offset + found), None, False
                probe, step = min(PROBE, self.range_size), self._step(placed, start)
                offset = start + step - probe
            else:
                offset, probe = offset + probe, min(2 * probe, 1 << 20)
        yield size, None, True

    def _step(self, placed: PlacedSource, start: int) -> int:
        left = (placed.source.size or 0) - start + placed.later
        step = min(self.range_size, max(left // self.taper, LEAST_TAPERED))
        return min(step, self.next_size()) if self.next_size else step

    def _by_reading(
        self, text: Pieces, blocks: Iterator[bytes], reader: TextReader, start: int
    ) -> Boundaries:
        """Find each end by reading all that precedes it. No record waits for a pause or a fault."""
        enough = self.block_size // 2
        for block in _pausing_before_fault(blocks):
            if len(text) >= enough or block == PAUSE:
                if not (end := self._late_boundary(text, reader)):
                    text = Pieces([text.joined()])
                    end = reader.last_boundary(text.joined(), 0, starts_anywhere=False)
                if end:
                    (piece, text), enough = text.cut(end), self.block_size // 2
                    yield (start := start + end), piece, False
                elif len(text) > RECORD_LIMIT + 1:
                    break  # the task that reads it says where
                else:
                    enough = max(min(2 * len(text), RECORD_LIMIT + 2), enough)
            text.append(block)
        yield start + len(text), text, True

    def _late_boundary(self, text: Pieces, reader: TextReader) -> int:
        """One in the last few lines, or 0. What precedes them matters only to be sure of quotes."""
        if len(text) <= PROBE or (self.syntax.has_quotes and not self.guesses):
            return 0
        head, tail = text.cut(len(text) - PROBE)
        found = reader.last_boundary(tail.joined(), 0, starts_anywhere=True)
        return found and len(head) + found

    def _rest_of(self, source: ByteSource, prefix: FilePrefix) -> Iterator[bytes]:
        size = source.size or 0
        for start in range(len(prefix.text), size, self.block_size):
            yield source.glance(start, min(start + self.block_size, size))


def _pausing_before_fault(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """A limit may be reached in the text that precedes a fault, which then does not count."""
    try:
        yield from blocks
    except Exception:
        yield PAUSE
        raise


def _growing(source: ByteSource) -> Generator[bytes, None, None]:
    """A plain file's first bytes, in blocks that start small."""
    start, size = 0, source.size or 0
    while start < size:
        end = min(max(2 * start, PROBE), size)
        yield source.glance(start, end)
        start = end


def _measured(source: ByteSource, size: int, sizes: list[int]) -> Blocks:
    """A source's stored blocks. The size of each is added to `sizes`."""
    with closing(source.blocks(size)) as blocks:
        for block in blocks:
            sizes.append(len(block))
            yield block
