"""The stages that come before a job's own, for each join or lookup in it.

The build side always goes to the buckets of its keys. If it is too large for a table, the job's
scan is cut in two at the match. Its first half sends what the second reads to the same buckets,
the sides are merged there, and the second half scans the joined rows in their first order.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from itertools import takewhile
from typing import NamedTuple

from fastmr.core.settings import Settings
from fastmr.core.types import BOOLEAN, BYTES, INTEGER
from fastmr.expr.node import EMPTY, ORDINAL, ROW_KEY, ROW_VALUE, Node, post_order, walk
from fastmr.formats.joined_rows import JoinedRowsFormat
from fastmr.functions.encoding import RowCodec, constant_of
from fastmr.functions.join import BuildSide, hash_bucket
from fastmr.functions.registry import expands, needs_scanner
from fastmr.plan.stages import BucketExchange, JoinSides, RangeExchange, Scan, Stage

SIDES, JOINED = "sides", "joined"
WITHOUT_OFFSET, WITH_OFFSET = 1, 2  # the buckets that count times; a missing one is in bucket 0

# A side's rows sort by their key, then with the build side's first, and then by ordinal.
_SIDE_KEY = RowCodec((BYTES, BOOLEAN, INTEGER), (False,) * 3, ends_bare=False)
SIDE_ROW = (*_SIDE_KEY.decode(ROW_KEY), ROW_VALUE)


def probes_in(nodes: Sequence[Node]) -> list[Node]:
    """Each after those that its key needs."""
    return [node for node in walk(nodes) if node.op == "probe"]


def build_stage(side: BuildSide, settings: Settings) -> Stage:
    sinks = [_to_buckets(side.key, side.value, False, settings)]
    for name, time in zip(offset_counts(side), side.times):
        has_offset = Node("%", INTEGER, (time, constant_of(2)))
        bucket = Node("+", INTEGER, (has_offset, constant_of(WITHOUT_OFFSET)))
        sinks.append(BucketExchange(name, EMPTY, EMPTY, bucket))
    return Stage(Scan(side.dataset.format), tuple(sinks), side.conditions)


def offset_counts(side: BuildSide) -> list[str]:
    """For each time in the key, the exchange whose buckets count those that have an offset."""
    return [f"offsets {number}" for number in range(len(side.times))]


def _to_buckets(key: Node, value: Node, is_probe: bool, settings: Settings) -> BucketExchange:
    bucket = hash_bucket(key, settings.budget.buckets, settings.seed)
    sort_key = _SIDE_KEY.encode([key, constant_of(is_probe), ORDINAL], is_key=True)
    return BucketExchange(SIDES, sort_key, value, bucket)


class Cut(NamedTuple):
    """A scan, cut in two at a match."""

    first_half: Stage
    merge: Stage
    nodes: tuple[Node, ...]  # that the joined rows have
    conditions: tuple[Node, ...]  # that are left for the second half


def cut(scan: Stage, probe: Node, settings: Settings) -> Cut:
    assert isinstance(scan.input, Scan)
    side: BuildSide = probe.params[0]
    before = tuple(takewhile(lambda condition: probe not in walk([condition]), scan.conditions))
    rest = scan._replace(conditions=scan.conditions[len(before) :])
    wanted, (match, key) = [*rest.input_nodes(), *rest.output_nodes()], probe.args
    if side.kind.is_expression:  # only the second half knows which rows need the key
        key = Node("or_missing", key.type, (key,))
    else:
        expanded = (n for n in walk(wanted) if n.op == "matches_of" and n.args == (probe,))
        match = next(expanded, probe)
    format = scan.input.format
    given = set(format.nodes if isinstance(format, JoinedRowsFormat) else ())
    carried = _carried(wanted, match, given, set(walk([*before, key])))
    value = RowCodec.of(carried, bare=False).encode(carried, is_key=False)
    first_half = Stage(scan.input, (_to_buckets(key, value, True, settings),), before)
    merge = Stage(JoinSides(SIDES, side.kind, len(carried)), (RangeExchange(JOINED),))
    return Cut(first_half, merge, (*carried, match), rest.conditions)


def _carried(wanted: Sequence[Node], match: Node, given: Set[Node], early: Set[Node]) -> list[Node]:
    """What the second half cannot compute. `early` is what the first half does anyway."""

    def is_carried(node: Node) -> bool:
        if needs_scanner(node) or node in given:
            return True
        if node.op == "outer":
            return node.params[0] is match.params[0]
        if node.op == "len":  # so that each piece need not carry all the others
            return node.args[0] in cut_up
        return node in early and (node.op == "matches_of" or expands(node))

    cut_up = {node.args[0] for node in early if expands(node)}
    nodes = post_order(wanted, lambda n: () if n == match or is_carried(n) else n.args)
    return [node for node in nodes if node != match and is_carried(node)]
