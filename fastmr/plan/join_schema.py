"""The fields of a join, as nodes over the records of the side that is scanned."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastmr.core.settings import Settings
from fastmr.core.types import NOUNS, Kind
from fastmr.errors import JobError, Message
from fastmr.expr.expr import Expr, field
from fastmr.expr.names import describe_field
from fastmr.expr.node import Node, walk
from fastmr.formats.base import Dataset, Format, Scanner
from fastmr.formats.schema import Schema
from fastmr.functions.encoding import encode_key
from fastmr.functions.join import BuildSide, JoinKind, hash_bucket, is_kept
from fastmr.functions.json_values import scalar
from fastmr.functions.logic import are_comparable
from fastmr.functions.registry import FUNCTIONS, Call
from fastmr.plan.binder import Binder
from fastmr.plan.join_columns import JoinedColumns, OpenSide

POSITION_SEED = 0x243F6A8885A308D3  # any well-mixed number, the same in every run
_CONVERSIONS: dict[Kind, Callable[[Expr], Expr]] = {
    Kind.INTEGER: Expr.integer,
    Kind.NUMBER: Expr.number,
    Kind.DATE: Expr.time,
    Kind.TIME: Expr.time,
}


class BuildField(NamedTuple):
    """Something that a job reads of the build side."""

    field: int | str | None  # None is the record's position
    default: object = ...
    use: str = ""  # "carried", "key" or "rounded", as the methods of `Schema` have them

    def node(self, schema: Schema) -> Node:
        if self.field is None:
            return schema.position()
        node = _field(schema, self.field, self.default)
        return _used(schema, self.use, node) if self.use else node


@dataclass(frozen=True)
class JoinFormat(Format):
    """A scan of the probe side, whose nodes match each record with the build side's.

    The probe side is the left, unless the sides are swapped.
    """

    probe: OpenSide
    build: OpenSide
    kind: JoinKind
    is_swapped: bool = False
    reads: Sequence[BuildField] = ()  # known once the job has been bound to a draft without them

    def __reduce__(self) -> tuple[Any, ...]:
        """Tasks only scan."""
        return _unchanged, (self.probe.dataset.format,)

    def schema(self, is_bytes: bool) -> Schema:
        sides = (self.probe, self.build)
        probe, build = (Binder(side.dataset.format, is_bytes) for side in sides)
        side = BuildSide(self.kind, self.build.dataset, build.schema.conditions)
        keys = [_alike(probe.bind(a), build.bind(b), a) for a, b in zip(*(s.keys for s in sides))]
        match = side.match(keys, is_empty_missing=any(s.columns.has_cells for s in sides))
        schema = probe.schema  # a semi-join only chooses among the left's own records
        if self.kind.takes_all:
            schema = JoinSchema(self, probe.schema, build.schema, match)
        schema.conditions = (*probe.schema.conditions, is_kept(match))
        return schema

    def open(self, sources: Sequence[Any], nodes: Sequence[Node], settings: Settings) -> Dataset:
        return self.probe.dataset._replace(format=self)

    def scanner(self, nodes: Sequence[Node], settings: Settings) -> Scanner[Any]:
        return self.probe.dataset.format.scanner(nodes, settings)

    def check_fields(self, nodes: Sequence[Node], seen: Set[str]) -> None:
        self.probe.dataset.format.check_fields(nodes, seen)

    def add_hint(self, reason: Message, record: bytes) -> Message:
        return self.probe.dataset.format.add_hint(reason, record)

    def read_by(self, nodes: Sequence[Node]) -> tuple[list[BuildField], list[Node], bool]:
        """What nodes of its schema read of the build side, and whether they take whole rows."""
        joins = [node for node in walk(nodes) if node.op in ("probe", "joined")]
        ours = [node for node in joins if node.params[0].dataset is self.build.dataset]
        side, reads = ours[0].params[0], dict(n.params[2:] for n in ours if n.op == "joined")
        return list(reads), [*side.conditions, side.key, *reads.values()], side.takes_rows


def _unchanged(format: Format) -> Format:
    return format


def _alike(left: Node, right: Node, key: Expr) -> tuple[Node, Node]:
    """Two keys of one kind. A text, as all of a CSV's fields are, takes the other's."""
    left, right = scalar(left), scalar(right)
    if left.kind is Kind.TEXT and right.kind in _CONVERSIONS:
        left = _converted(left, right.kind, key)
    if right.kind is Kind.TEXT and left.kind in _CONVERSIONS:
        right = _converted(right, left.kind, key)
    if not are_comparable(left.kind, right.kind):
        kinds = f"{NOUNS[left.kind]} on one side and {NOUNS[right.kind]} on the other"
        raise JobError(f"cannot join on {key!r}, which is {kinds}")
    return left, right


def _converted(text: Node, kind: Kind, key: Expr) -> Node:
    return _bound(_CONVERSIONS[kind](key), text)


def _bound(expr: Expr, *args: Node) -> Node:
    bind = FUNCTIONS[expr.op].bind
    assert bind
    return bind(Call(expr, args))


class JoinSchema(Schema):
    """The probe side's fields are its own nodes. The others are decoded from each row's match."""

    has_text = has_files = False

    def __init__(self, format: JoinFormat, probe: Schema, build: Schema, match: Node) -> None:
        self._probe, self._build, self._match = probe, build, match
        self._side: BuildSide = match.params[0]
        self._is_swapped, sides = format.is_swapped, (format.probe, format.build)
        self._columns = JoinedColumns(*(reversed(sides) if format.is_swapped else sides))
        values = [read.node(build) for read in format.reads]
        self._decoded = dict(zip(format.reads, self._side.columns(match, values)))

    def field(self, name: int | str) -> Node:
        return self.field_or(name, ...)

    def field_or(self, name: int | str, default: object) -> Node:
        left, right = self._columns.find(name, has_default=default is not ...)
        own = right if left is None else left
        assert own is not None
        if (left is None) != self._is_swapped:
            return self._of_build(BuildField(own, default))
        node = self._of_probe(_field(self._probe, own, default))
        if right is None or not self._side.kind.keeps_build:
            return node
        pair, key = (node, self._of_build(BuildField(right))), field(name)
        pair = pair if all(node.type.is_json for node in pair) else _alike(*pair, key)
        return _bound(key.fill_missing(key), *pair)

    def record(self) -> Node:
        raise JobError("a join has columns and no text: use field(), not record()")

    def position(self) -> Node:
        positions = self._of_probe(self._probe.position()), self._of_build(BuildField(None))
        return hash_bucket(encode_key(positions), 2**32 - 1, POSITION_SEED)

    def carried(self, node: Node, is_key: bool = False) -> Node:
        return self._used("key" if is_key else "carried", node)

    def rounded(self, node: Node) -> Node:
        return self._used("rounded", node)

    def columns(self) -> Mapping[str, Node]:
        self._side.takes_rows = True
        if self._columns.all.are_unlisted:
            raise JobError(
                "a side of the join has no fixed columns, so its rows cannot be taken whole: "
                "select the fields that you need"
            )
        return {name: self.field(name) for name in self._columns.all.fields}

    def _used(self, use: str, node: Node) -> Node:
        if node.op == "joined" and node.params[0] is self._side:
            return self._of_build(node.params[2]._replace(use=use))
        if node.op == "outer" and node.params[0] is self._side:
            return self._of_probe(_used(self._probe, use, node.args[0]))
        return _used(self._probe, use, node)

    def _of_probe(self, node: Node) -> Node:
        """In a full join, the right's rows that have no match have none of the left's values."""
        if not self._side.kind.keeps_build:
            return node
        return Node("outer", node.type._replace(nullable=True), (node,), (self._side,))

    def _of_build(self, read: BuildField) -> Node:
        """One that is not among the format's `reads` only stands for its type."""
        node = read.node(self._build)
        type = node.type._replace(nullable=node.type.nullable or self._side.kind.keeps_probe)
        decoded = self._decoded.get(read) or Node("unread", type, (self._match,))
        side = "left" if self._is_swapped else "right"
        label = "" if read.field is None else f"{describe_field(read.field)} of the {side} side"
        return Node("joined", type, (decoded,), (self._side, label, read, node))


def _field(schema: Schema, name: int | str, default: object) -> Node:
    return schema.field(name) if default is ... else schema.field_or(name, default)


def _used(schema: Schema, use: str, node: Node) -> Node:
    return schema.rounded(node) if use == "rounded" else schema.carried(node, use == "key")
