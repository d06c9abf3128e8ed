"""Matching a row with the build side of a join: for `join`, and for `lookup` and `isin`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC
from functools import reduce
from typing import Any, NamedTuple

from fastmr.core._array import ConstantStep
from fastmr.core._batch import Column, Step
from fastmr.core.types import BOOLEAN, BYTES, INTEGER, NUMERIC, TEMPORAL, TIME, Kind
from fastmr.errors import JobError, ResultError
from fastmr.expr.node import EMPTY, Node
from fastmr.functions._join_table import ExpandMatches, HashBucket, JoinTable, Probe
from fastmr.functions.arithmetic import as_number
from fastmr.functions.encoding import RowCodec, constant_of, instant
from fastmr.functions.logic import is_present, when
from fastmr.functions.registry import FUNCTIONS, ScalarFunction
from fastmr.functions.temporal import without_offset

MATCH = BYTES._replace(nullable=True)  # a build row's encoded values; missing if there is none


class JoinKind(NamedTuple):
    """Which rows a join gives."""

    keeps_matched: bool = True  # the probe side's that have a match
    keeps_probe: bool = False  # and those that have none
    keeps_build: bool = False  # the build side's that have none
    takes_all: bool = True  # a row for each match, and not only for the first
    is_unique: bool = False  # whether a key may have only one
    is_expression: bool = False  # as `lookup` is, whose build side is no part of the input

    def check(self, has_repeats: bool) -> None:
        if has_repeats and self.is_unique:
            raise ResultError(
                "some rows share a key, so lookup() cannot choose a value: "
                "reduce them to one, or use join(), which gives a row for each"
            )


class BuildSide:
    """The side that one join looks keys up in. A run gives it a table if it fits in memory.

    It is the right side, unless the run has swapped them.
    """

    def __init__(self, kind: JoinKind, dataset: Any, conditions: Sequence[Node]) -> None:
        self.kind, self.dataset = kind, dataset
        self.conditions = tuple(conditions)  # that its rows meet
        self.key = self.value = EMPTY  # of each row, encoded
        self.times: list[Node] = []  # among its keys, as instants
        self.has_offsets: list[bool] = []  # for each of those, once the run has read them
        self.takes_rows = False  # whether the job takes the joined rows whole
        self.table: JoinTable | None = None

    def __getstate__(self) -> dict[str, object]:
        """All that a task needs."""
        return {"kind": self.kind, "has_offsets": self.has_offsets, "table": self.table}

    def match(self, keys: Sequence[tuple[Node, Node]], is_empty_missing: bool = False) -> Node:
        """Set its key, from pairs of the probe side's and its own, and give each row's match."""
        probes, builds = map(list, zip(*(self._comparable(*pair) for pair in keys)))
        tests = [is_present(build) for build in builds if build.type.nullable]
        if is_empty_missing:
            texts = [build for build in builds if build.kind is Kind.TEXT]
            tests += [Node("!=", BOOLEAN, (text, constant_of(""))) for text in texts]
        if tests and self.kind.keeps_build:  # one more key sets apart the rows that cannot match
            can_match = reduce(lambda a, b: Node("&", BOOLEAN, (a, b)), tests)
            probes.append(constant_of(True))
            builds.append(can_match)
        else:
            self.conditions += tuple(tests)
        codec = RowCodec.for_hashing([*map(_of_common_type, probes, builds)])
        self.key = codec.encode(builds, is_key=True)
        stored = Node("stored_match", MATCH, (), (self,))  # which only partitioned rows have
        first = Node("probe", MATCH, (stored, codec.encode(probes, is_key=True)), (self,))
        return Node("matches_of", MATCH, (first,), (self,)) if self.kind.takes_all else first

    def columns(self, match: Node, values: Sequence[Node]) -> list[Node]:
        """Set its value, and give those nodes of the matching row."""
        codec = RowCodec.of(values)
        self.value = codec.encode(values, is_key=False)
        decoded = codec.decode(match)
        return [*map(nullable, decoded)] if self.kind.keeps_probe else decoded

    def _comparable(self, probe: Node, build: Node) -> tuple[Node, Node]:
        if {probe.kind, build.kind} == set(NUMERIC):
            return as_number(probe), as_number(build)
        if probe.kind not in TEMPORAL:
            return probe, build
        # Beside times with no offset, one goes by its clock. Beside others it needs an offset.
        has_offsets = Node("build_has_offsets", BOOLEAN, (), (self, len(self.times)))
        self.times.append(instant(build))
        clock = without_offset(probe)
        in_utc = Node("in_zone", TIME, (probe if probe.kind is Kind.TIME else clock,), (UTC,))
        return when(has_offsets, instant(in_utc), instant(clock)), instant(build)


def nullable(node: Node) -> Node:
    return Node("retype", node.type._replace(nullable=True), (node,))


def _of_common_type(probe: Node, build: Node) -> Node:
    """Only the probe side's key can be missing, and either may be any bytes."""
    is_bytes = probe.type.is_bytes or build.type.is_bytes or build.type.is_raw
    return probe.with_type(probe.type._replace(is_bytes=is_bytes))


def is_kept(match: Node) -> Node:
    """The condition that a join's rows meet."""
    kind: JoinKind = match.params[0].kind
    if kind.keeps_matched and kind.keeps_probe:
        return Node("true_after", BOOLEAN, (match,))  # which makes the rows, even if none is read
    return is_present(match) if kind.keeps_matched else Node("is_missing", BOOLEAN, (match,))


def hash_bucket(key: Node, buckets: int, seed: int) -> Node:
    return Node("hash_bucket", INTEGER, (key,), (buckets, seed))


def _make_probe(node: Node, args: list[Column]) -> Step | None:
    """With no table, the key is computed only to reject the rows that it fails for."""
    table = node.params[0].table
    return None if table is None else Probe(args[1], node.type, table)


def _longest_match(node: Node) -> int:
    side: BuildSide = node.params[0]
    return side.table.longest if side.table else 0


def _make_no_match(node: Node, args: list[Column]) -> Step:
    if node.params[0].table is None:
        raise JobError("after a mapper, look a Result up in a second job, on this one's Result")
    return ConstantStep(node.type, None)


def _make_expansion(node: Node, args: list[Column]) -> Step | None:
    """Where no key has two rows, the first match is all of them."""
    side: BuildSide = node.params[0]
    if side.table and side.table.has_repeats:
        return ExpandMatches(args[0], [INTEGER, node.type], side.kind.keeps_probe)
    return None


FUNCTIONS["stored_match"] = ScalarFunction(_make_no_match)
FUNCTIONS["probe"] = ScalarFunction(_make_probe, is_opaque=True, adds=_longest_match)
FUNCTIONS["matches_of"] = ScalarFunction(_make_expansion)
FUNCTIONS["joined"] = ScalarFunction(lambda node, args: None)  # names a build field in errors
# A probe field of a full join, which the build side's unmatched rows lack.
FUNCTIONS["outer"] = ScalarFunction(lambda node, args: None, is_opaque=True)
FUNCTIONS["true_after"] = ScalarFunction(lambda node, args: ConstantStep(node.type, True))
FUNCTIONS["build_has_offsets"] = ScalarFunction(
    lambda node, args: ConstantStep(node.type, node.params[0].has_offsets[node.params[1]]),
    needs_order=True,
)
FUNCTIONS["hash_bucket"] = ScalarFunction(
    lambda node, args: HashBucket(args[0], node.type, *node.params)
)
