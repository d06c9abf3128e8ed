"""What the planner adds to a job's own functions: constants, ordinals, and the bytes of rows."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple, Self

from fastmr.core._array import ConstantStep
from fastmr.core._batch import Column, Ordinal
from fastmr.core._py_values import InUtc, Unpack
from fastmr.core._row_encoding import Decode, Encode
from fastmr.core.types import BYTES, INTEGER, VARLEN, Kind, Type, type_of
from fastmr.errors import JobError
from fastmr.expr.node import EMPTY, Node, constant, pick
from fastmr.functions._temporal import InstantKey
from fastmr.functions.json_values import is_unquoted, scalar, tagged
from fastmr.functions.registry import FUNCTIONS, ScalarFunction


class RowCodec(NamedTuple):
    """How some columns are laid out as the bytes of a key or a value."""

    types: tuple[Type, ...]
    descending: tuple[bool, ...]
    ends_bare: bool

    @classmethod
    def of(cls, nodes: Sequence[Node], descending: Sequence[bool] = (), bare: bool = True) -> Self:
        """With `bare`, a text that comes last is left as it is where that is unambiguous."""
        if not nodes:
            return cls((), (), False)
        types = tuple(node.type for node in nodes)
        flags = tuple(descending) or (False,) * len(nodes)
        can_be_bare = types[-1].kind in VARLEN and not (types[-1].nullable or flags[-1])
        return cls(types, flags, bare and can_be_bare)

    @classmethod
    def for_hashing(cls, nodes: Sequence[Node]) -> Self:
        """Its bytes are equal where the values are, but need not sort as they do."""
        if len(nodes) == 1 and _can_be_bare_and_missing(nodes[0].type):
            return cls((nodes[0].type,), (False,), True)
        return cls.of(nodes)

    @property
    def is_identity(self) -> bool:
        is_lone_text = len(self.types) == 1 and self.types[0].kind in VARLEN
        return self.ends_bare and is_lone_text and not self.types[0].nullable

    def encode(self, nodes: Sequence[Node], is_key: bool) -> Node:
        if is_key and not all(node.type.has_order for node in nodes):
            raise JobError(
                "a column of arbitrary Python values cannot be sorted, ranked or grouped by: "
                "yield text, numbers, dates or tuples of those"
            )
        return Node("encode", BYTES, tuple(nodes), (self, is_key)) if nodes else EMPTY

    def decode(self, encoded: Node) -> list[Node]:
        decoded = Node("decode", BYTES, (encoded,), (self,))
        return [pick(decoded, index, type) for index, type in enumerate(self.types)]


def _can_be_bare_and_missing(type: Type) -> bool:
    is_utf8 = type.kind is Kind.TEXT and not (type.is_bytes or type.is_raw or type.is_json)
    return is_utf8 or type.kind not in (*VARLEN, Kind.NUMBER)


def comparable(node: Node) -> Node:
    """What stands for a value in a key. It is another node where equal values can differ.

    Times are equal if their instants are, so a key cannot give their offsets back. JSON's 7 and
    "7" are equal too.
    """
    if node.type.leaf.is_json:
        return scalar(node)
    if node.kind is Kind.TIME:
        return instant(node)
    if node.kind is Kind.OBJECT and not (node.op == "pick" and node.args[0].op == "in_utc"):
        return pick(Node("in_utc", node.type, (node,)), 0, node.type)
    return node


def sortable(node: Node) -> Node:
    """What stands for a value in an order."""
    return node if node.type.is_json else comparable(node)


def instant(time: Node) -> Node:
    return Node("instant", INTEGER._replace(nullable=time.type.nullable), (time,))


def remainder(node: Node) -> Node | None:
    """What it takes besides `comparable` to give a value back, if anything."""
    if node.type.is_json:
        return is_unquoted(node)
    if node.kind is Kind.OBJECT:
        return pick(Node("in_utc", node.type, (node,)), 1, node.type._replace(nullable=True))
    return node if node.kind is Kind.TIME else None


def restored(key: Node, rest: Node) -> Node:
    """A value, from its `comparable` and its `remainder`."""
    if key.kind is Kind.TEXT:
        return tagged(key, rest)
    return Node("coalesce", key.type, (rest, key)) if key.kind is Kind.OBJECT else rest


def encode_key(nodes: Sequence[Node], descending: Sequence[bool] = ()) -> Node:
    """Bytes that sort as these columns do. They are equal where the `comparable` ones are."""
    nodes = [sortable(node) for node in nodes]
    return RowCodec.of(nodes, descending).encode(nodes, is_key=True)


def unencoded(nodes: Iterable[Node]) -> Iterator[Node]:
    """The values that these nodes are, or encode."""
    for node in nodes:
        yield from unencoded(node.args) if node.op == "encode" else [node]


def make_encoder(node: Node, args: list[Column]) -> Encode:
    codec, is_key = node.params if args else (RowCodec.of([]), False)
    return Encode(args, node.type, codec.descending, codec.ends_bare, is_key)


def constant_of(value: object) -> Node:
    """None and NaN are missing. A duration is its seconds, as one time minus another is."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if value is None or value != value:
        return constant(None, type_of([value]))
    return constant(value, type_of([value])._replace(nullable=False))


FUNCTIONS["constant"] = ScalarFunction(
    bind=lambda call: constant_of(call.expr.params[0]),
    make_step=lambda node, args: ConstantStep(node.type, node.params[0]),
)
FUNCTIONS["ordinal"] = ScalarFunction(lambda node, args: Ordinal(args, node.type), needs_order=True)
FUNCTIONS["retype"] = ScalarFunction(lambda node, args: None)  # the same bytes
FUNCTIONS["encode"] = ScalarFunction(
    lambda node, args: None if node.params[0].is_identity else make_encoder(node, args)
)
FUNCTIONS["decode"] = ScalarFunction(
    lambda node, args: None if node.params[0].is_identity else Decode(args[0], *node.params[0])
)
FUNCTIONS["unpack"] = ScalarFunction(lambda node, args: Unpack(args[0], node.type, *node.params))
FUNCTIONS["instant"] = ScalarFunction(lambda node, args: InstantKey(args[0], node.type))
FUNCTIONS["in_utc"] = ScalarFunction(lambda node, args: InUtc(args[0], node.type))
