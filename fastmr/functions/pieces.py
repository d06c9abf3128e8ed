"""Pieces: what `split` and `chars` cut a text into, and the items of a list or a JSON array.

A node of pieces that are cut from a value is a list only if the job takes it whole. `[i]`, `[a:b]`,
`len`, `ngrams` and `explode` reach through it to that value, and iterate.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from fastmr.core._batch import Column, Step
from fastmr.core.bad_records import is_utf8
from fastmr.core.types import BYTES, INTEGER, NOUNS, Kind, Type
from fastmr.errors import JobError, Message, Option
from fastmr.expr.node import Node
from fastmr.functions._json_items import JsonItems, Shape
from fastmr.functions._piece_index import IndexPieces, IndexTogether, SliceByIndex
from fastmr.functions._piece_steps import CountPieces, Explode, ListPieces, PieceAt
from fastmr.functions._pieces import ListItems, Ngrams, Pieces, Sliced
from fastmr.functions._split import Characters, Separated, Splitter, Words
from fastmr.functions.encoding import constant_of
from fastmr.functions.json_items import as_texts, member, of_shape
from fastmr.functions.json_values import parsed, tagged, untagged
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction, shown_in_field
from fastmr.functions.string import bind_text_slice, checked

# Bytes of a text. An index may take eight times as many, and a loop has few such rows in a batch.
LONGEST_INDEXED = 1 << 15
_SHORT = 256  # a longer text costs more to index than its first pieces do to find


class Cut(NamedTuple):
    """How to iterate over a value's pieces."""

    iterator: Callable[..., Pieces]
    type: Type  # of a piece
    args: tuple[Any, ...] = ()  # of the iterator, after that

    def make(self) -> Pieces:
        args = (arg.make() if isinstance(arg, Cut) else arg for arg in self.args)
        return self.iterator(self.type, *args)


class PiecesOf(NamedTuple):
    value: Node
    cut: Cut

    def node(self, op: str, type: Type, *params: object) -> Node:
        return Node(op, type, (self.value,), (self.cut, *params))

    def as_list(self) -> Node:
        return self.node("pieces", Type(Kind.LIST, self.value.type.nullable, item=self.cut.type))

    def counted(self) -> Node:
        return self.node("len", INTEGER)

    def at(self, place: int | Node, *index: Node) -> Node:
        """With the pieces' index, it takes the same time for any place."""
        args = (self.value, constant_of(place) if isinstance(place, int) else place, *index)
        return Node("item", self.cut.type._replace(nullable=True), args, (self.cut,))

    def indexed(self, longest: int = LONGEST_INDEXED) -> Node:
        """Where each piece lies. It is missing for a longer text, or if one lies outside it."""
        return self.node("piece index", BYTES._replace(nullable=True), longest)

    def sliced(self, first: int, end: int, takes_rest: bool = False) -> PiecesOf:
        return PiecesOf(self.value, Cut(Sliced, self.cut.type, (self.cut, first, end, takes_rest)))

    def exploded(self) -> Node:
        return self.node("explode", self.cut.type)


def _of_text(text: Node, iterator: Callable[..., Pieces] = Characters, *args: Any) -> PiecesOf:
    text = checked(text)
    type = Type(Kind.TEXT, nullable=False, is_bytes=text.type.is_bytes)
    return PiecesOf(text, Cut(iterator, type, args))


def pieces_of(node: Node) -> PiecesOf:
    if node.op == "pieces":
        return PiecesOf(node.args[0], node.params[0])
    assert node.type.item
    return PiecesOf(node, Cut(ListItems, node.type.item._replace(origin="")))


def _of_array(value: Node, refused: int) -> PiecesOf:
    """A JSON array's items, as they are written."""
    array = of_shape(value, Shape.ARRAY, refused)
    return PiecesOf(array, Cut(JsonItems, array.type._replace(nullable=False)))


def _of_sequence(call: Call) -> PiecesOf:
    [value] = call.args
    if value.kind not in (Kind.TEXT, Kind.LIST):
        what = "[i]" if call.expr.op == "item" else ".len()"
        raise JobError(
            f"{call.expr.args[0]!r} is {NOUNS[value.kind]}: {what} is for text or pieces"
        )
    return pieces_of(value) if value.kind is Kind.LIST else _of_text(value)


def _array_or_characters(value: Node) -> tuple[PiecesOf, PiecesOf]:
    """Those of a JSON value. For each row, one of the two is missing."""
    return _of_array(value, refused=Shape.OBJECT), _of_text(of_shape(value, Shape.SCALAR))


def _either(first: Node, second: Node) -> Node:
    return Node("coalesce", first.type, (first, second))


def _separated(type: Type, separator: bytes) -> Pieces:
    """Only a run can refuse the separator, since its options say whether the text is bytes."""
    if not (type.is_bytes or is_utf8(separator)):
        advice = Option("encoding", "bytes")
        raise JobError(Message("split({}) would cut characters in two: pass {}", separator, advice))
    return Separated(type, separator)


def _bind_split(call: Call) -> Node:
    call.expect([Kind.TEXT], ".split() is for text")
    [text], [separator, most] = call.args, call.expr.params
    separator = separator.encode() if isinstance(separator, str) else separator
    pieces = _of_text(text, Words) if separator is None else _of_text(text, _separated, separator)
    return (pieces if most is None else pieces.sliced(0, most + 1, takes_rest=True)).as_list()


def _bind_chars(call: Call) -> Node:
    call.expect([Kind.TEXT], ".chars() is for text")
    return _of_text(call.args[0]).as_list()


def _bind_len(call: Call) -> Node:
    if call.args[0].type.is_json:
        return _either(*(pieces.counted() for pieces in _array_or_characters(call.args[0])))
    return _of_sequence(call).counted()


def _bind_item(call: Call) -> Node:
    [value], [index] = call.args, call.expr.params
    if isinstance(index, str):
        return member(call)
    if not value.type.is_json:
        return _of_sequence(call).at(index)
    item, character = (pieces.at(index) for pieces in _array_or_characters(value))
    text, is_unquoted = parsed(item)
    return tagged(_either(text, character), _either(is_unquoted, constant_of(False)))


def _bind_slice(call: Call) -> Node:
    if call.args[0].kind is not Kind.LIST:
        return bind_text_slice(call)
    whole, *bounds = call.expr.args
    if not all(bound.op == "constant" and type(bound.params[0]) is int for bound in bounds):
        raise JobError(f"{whole!r} has pieces, whose [a:b] takes integers and no expressions")
    first, end = (bound.params[0] for bound in bounds)
    return pieces_of(call.args[0]).sliced(first, end).as_list()


def _expect_pieces(call: Call) -> None:
    call.expect([Kind.LIST], "make pieces with .split(), .findall() or .chars() first")


def _bind_ngrams(call: Call) -> Node:
    [value], [n] = call.args, call.expr.params
    if value.type.is_json:
        value = as_texts(of_shape(value, Shape.ARRAY, refused=Shape.SCALAR | Shape.OBJECT))
    else:
        _expect_pieces(call)
    whole, cut = pieces_of(untagged(value))
    if cut.type.kind is not Kind.TEXT:
        found = NOUNS[cut.type.kind]
        raise JobError(f"a piece of {call.expr.args[0]!r} is {found}: .ngrams() joins text")
    return PiecesOf(whole, Cut(Ngrams, cut.type, (cut, n))).as_list()


def _bind_explode(call: Call) -> Node:
    [value] = call.args
    if value.type.is_json:
        return tagged(*parsed(_of_array(value, refused=Shape.SCALAR | Shape.OBJECT).exploded()))
    _expect_pieces(call)
    return pieces_of(value).exploded()


def _shared_index(node: Node, siblings: Collection[Node]) -> Node | None:
    """An index pays for a split that is read to its end, or several times."""
    pieces = PiecesOf(node.args[0], node.params[0])
    if pieces.cut.iterator not in (_separated, Words) or len(node.args) > 2:  # it has one
        return None
    ops = ("len", "item", "piece index")
    readers = [other for other in siblings if other.op in ops and other.params[0] == pieces.cut]
    if not all(map(_counts_from_start, readers)):
        return pieces.indexed()
    return pieces.indexed(_SHORT) if readers[1:] else None


def _counts_from_start(node: Node) -> bool:
    return node.op == "item" and node.args[1].op == "constant" and node.args[1].params[0] >= 0


def _make_index(node: Node, args: list[Column]) -> Step:
    cut, longest = node.params
    if isinstance(pieces := cut.make(), Splitter) and pieces.glue:
        return IndexTogether(args[0], node.type, longest, pieces)
    return IndexPieces(args[0], node.type, longest, pieces)


FUNCTIONS["piece index"] = ScalarFunction(_make_index)
FUNCTIONS["slice by index"] = ScalarFunction(lambda node, args: SliceByIndex(args, node.type))
FUNCTIONS["pieces"] = _LIST = ScalarFunction(
    make_step=lambda node, args: ListPieces(args[0], node.type, node.params[0].make(), node),
    explain=lambda node, value: (
        f"{shown_in_field(node, value)} has over 1 GiB of pieces, too many for one list: "
        "use .explode()"
    ),
)
FUNCTIONS["split"] = _LIST._replace(bind=_bind_split, method_of=str)
FUNCTIONS["chars"] = _LIST._replace(bind=_bind_chars)
FUNCTIONS["ngrams"] = _LIST._replace(bind=_bind_ngrams, takes_json=True)
FUNCTIONS["slice"] = FUNCTIONS["slice"]._replace(bind=_bind_slice)
FUNCTIONS["len"] = ScalarFunction(
    bind=_bind_len,
    make_step=lambda node, args: CountPieces(args, node.type, node.params[0].make()),
    shared=_shared_index,
    takes_json=True,
)
FUNCTIONS["item"] = ScalarFunction(
    bind=_bind_item,
    make_step=lambda node, args: PieceAt(args, node.type, node.params[0].make()),
    shared=_shared_index,
    takes_json=True,
)
FUNCTIONS["explode"] = ScalarFunction(
    bind=_bind_explode,
    make_step=lambda node, args: Explode(args[0], [INTEGER, node.type], node.params[0].make()),
    takes_json=True,
    expands=True,
)
