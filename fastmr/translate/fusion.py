"""Fuses loops that yield one after another, since a program has only one loop at each depth.

The fused loop goes through places. For loops of 3 and 2 items with a yield between them, places
0 to 2 are the first loop's, 3 is the yield's, and 4 and 5 are the second loop's.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fastmr.core.types import INTEGER, Kind
from fastmr.expr.node import Node, substitution
from fastmr.functions._pieces import Places
from fastmr.functions.encoding import constant_of
from fastmr.functions.pieces import PiecesOf
from fastmr.translate.nodes import all_of, bind, expression, is_present, only_where, present
from fastmr.translate.pieces import PiecesLoop
from fastmr.translate.places import places_below
from fastmr.translate.trace import Block, Path, Trace, common_start
from fastmr.translate.values import Unsupported

MOST_UNINDEXED = 64  # items of a loop that must find each from the start


class Segment(NamedTuple):
    """A run of the fused loop's places: one for each of some pieces, or else just one."""

    block: Block
    pieces: PiecesOf | None = None
    piece_index: tuple[Node, ...] = ()  # if they have one

    def length(self) -> Node:
        if not self.pieces:
            return constant_of(1)
        count = self.pieces.value if _are_places(self.pieces) else self.pieces.counted()
        return present(Node("coalesce", INTEGER, (count, constant_of(0))))

    def items(self, place: Node) -> dict[Node, Node]:
        """What stands for its loop's item, at one of its own places."""
        if not (self.pieces and isinstance(self.block, PiecesLoop)):
            return {}
        if _are_places(self.pieces):
            return {self.block.item: present(place)}
        piece = self.pieces.at(place, *self.piece_index)
        return {self.block.item: piece.with_type(self.pieces.cut.type)}


def fuse_loops(trace: Trace, block: Block) -> None:
    """Leave a block one loop at most. If it is a loop's body, that loop takes all its yields."""
    for _, loop in block.loops:
        fuse_loops(trace, loop)
    is_nested = isinstance(block, PiecesLoop)
    if len(block.loops) + (is_nested and bool(block.yields)) < 2:
        return
    if any(loop.loops for _, loop in block.loops):
        raise Unsupported("nested loops that yield are not translated beside another loop")
    if is_nested and not block.yields:
        block.checks = []  # the outer block has them
    first, end = (0, len(block.yields)) if is_nested else (block.loops[0][0], block.loops[-1][0])
    segments = [*_segments(block, first, end)]
    if is_nested:
        segments.insert(0, Segment(Block(block.checks)))
    fused = _fused(trace, segments)
    paths = [loop.path for _, loop in block.loops] + [path for path, *_ in block.yields[first:end]]
    fused.path, block.loops = common_start(paths), [(first, fused)]
    del block.yields[first:end]


def _segments(block: Block, first: int, end: int) -> Iterator[Segment]:
    for place, loop in [*block.loops, (end, None)]:
        if yields := block.yields[first:place]:
            yield Segment(Block(yields=yields))
        if isinstance(loop, PiecesLoop):
            yield _by_place(loop, block)
        first = place


def _by_place(loop: PiecesLoop, outer: Block) -> Segment:
    """Python gets the rows whose pieces cannot be found quickly by their places."""
    pieces = loop.pieces
    if _are_places(pieces):
        return Segment(loop, pieces)
    index = (pieces.indexed(),) if pieces.cut.type.kind is Kind.TEXT else ()
    is_quick = is_present(*index) if index else bind(expression(pieces.counted()) <= MOST_UNINDEXED)
    outer.checks.append(((*loop.path, is_present(pieces.value)), is_quick))
    return Segment(loop, pieces._replace(value=only_where(is_quick, pieces.value)), index)


def _are_places(pieces: PiecesOf) -> bool:
    return pieces.cut.iterator is Places


def _fused(trace: Trace, segments: list[Segment]) -> PiecesLoop:
    starts = [constant_of(0)]
    for segment in segments:
        starts.append(present(bind(expression(starts[-1]) + expression(segment.length()))))
    with trace.within(Block()):
        fused = PiecesLoop(trace, places_below(starts[-1]))
    place = expression(fused.item)
    for segment, start, end in zip(segments, map(expression, starts), map(expression, starts[1:])):
        is_here = all_of([bind(place >= start), bind(place < end)])
        items = segment.items(only_where(is_here, bind(place - start)))
        _copy_into(fused, segment.block, is_here, items)
    return fused


def _copy_into(fused: Block, block: Block, guard: Node, items: Mapping[Node, Node]) -> None:
    moved = substitution(items)

    def guarded(path: Path) -> Path:
        return (guard, *map(moved, path))

    fused.checks += [(guarded(path), moved(node)) for path, node in block.checks]
    fused.yields += [(guarded(path), moved(key), moved(value)) for path, key, value in block.yields]
