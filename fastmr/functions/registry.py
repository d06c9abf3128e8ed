"""The table of scalar functions, and what its entries share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from fastmr.core._batch import Column, Step
from fastmr.core.bad_records import NOT_UTF8, Problem, is_utf8, shown
from fastmr.core.types import NOUNS, Kind, Type
from fastmr.errors import JobError, Message
from fastmr.expr.expr import Expr
from fastmr.expr.names import describe_field
from fastmr.expr.node import Node, field_of, post_order, walk


class Call(NamedTuple):
    """An expression whose arguments are bound."""

    expr: Expr
    args: tuple[Node, ...]

    def expect(self, kinds: Sequence[Kind], advice: str) -> None:
        """Refuse an argument of any other kind."""
        for operand, node in zip(self.expr.args, self.args):
            if node.kind not in kinds:
                found, wanted = NOUNS[node.kind], NOUNS[kinds[-1]]
                raise JobError(f"{operand!r} is {found}, not {wanted}: {advice}")

    def node(self, type: Type, *args: Node) -> Node:
        """The node of the expression's own name and literals, on `args` or else its own."""
        return Node(self.expr.op, type, args or self.args, self.expr.params)


class ScalarFunction(NamedTuple):
    """All that fastmr knows of a function. An unknown name is a KeyError, and never a guess."""

    # The kernel, given its arguments' columns; or None if the first of those will do.
    # A step that rejects rows gives the node as their problem.
    make_step: Callable[[Node, list[Column]], Step | None]
    # Checks a user's call, and gives it a type. A function that only the planner uses has none.
    bind: Callable[[Call], Node] | None = None
    # Why it rejected a value.
    explain: Callable[[Node, bytes], str] | None = None
    # The condition under which a row needs the argument with this number, unless all rows do.
    guard: Callable[[Node, int], Node | None] = lambda node, number: None
    # Whether arguments that are all JSON's keep their types. Otherwise they are their text.
    takes_json: bool = False
    # Whether its step is an `Expand`, which gives any number of rows for each that it takes.
    expands: bool = False
    # Whether some rows have its value without its arguments, which nothing may then lift out of it.
    is_opaque: bool = False
    # Whether a node must be computed beside the scanner, and not from a copy of its arguments.
    needs_scanner: Callable[[Node], bool] = lambda node: False
    # Whether it depends on the order in which rows are read, or on which side of a join is scanned.
    needs_order: bool = False
    # The most bytes that it may add to a row, from somewhere other than the row's record.
    adds: Callable[[Node], int] = lambda node: 0
    # A last argument that saves work, given the nodes that have the same first argument.
    shared: Callable[[Node, Collection[Node]], Node | None] = lambda node, siblings: None
    # The Python class whose method of this name it is, exactly, wherever it gives a value.
    method_of: type | None = None


FUNCTIONS: dict[str, ScalarFunction] = {}


def guard_of(node: Node, number: int) -> Node | None:
    """The condition under which a row needs one of a node's arguments, unless all rows do."""
    return FUNCTIONS[node.op].guard(node, number) if node.op in FUNCTIONS else None


def expands(node: Node) -> bool:
    return node.op in FUNCTIONS and FUNCTIONS[node.op].expands


def is_opaque(node: Node) -> bool:
    return node.op in FUNCTIONS and FUNCTIONS[node.op].is_opaque


def needs_scanner(node: Node) -> bool:
    """A leaf that no function computes is a column of the scanner's own."""
    return FUNCTIONS[node.op].needs_scanner(node) if node.op in FUNCTIONS else not node.args


def needs_order(node: Node) -> bool:
    return node.op in FUNCTIONS and FUNCTIONS[node.op].needs_order


def most_added(nodes: Iterable[Node]) -> int:
    """The most bytes by which computing these may make a row larger than its record."""
    return sum(FUNCTIONS[node.op].adds(node) for node in walk(nodes) if node.op in FUNCTIONS)


def explain(problem: Problem | Node | str, value: bytes, record: bytes) -> Message:
    """Why a record is bad. `value` is the part at fault."""
    if isinstance(problem, Node):
        explain_value = FUNCTIONS[problem.op].explain
        assert explain_value, f"{problem.op} rejects rows, and does not say why"
        reason = Message("{}", explain_value(problem, value))
    else:
        why = problem.value if isinstance(problem, Problem) else problem
        reason = Message("{}: {}", why, shown(value or record))
    if reason.names("encoding") or is_utf8(record):
        return reason
    return reason + "; and the row " + NOT_UTF8


def shown_in_field(node: Node, value: bytes) -> str:
    """A value for an error, with the field that it came from."""
    nodes = post_order([node], lambda n: () if n.op == "joined" else n.args)
    return shown(value) + next((f" in {label}" for label in map(_label, nodes) if label), "")


def _label(node: Node) -> str | None:
    if node.op == "joined":  # a field of a join's other side, whose argument leads to the key
        return str(node.params[1])
    return None if (field := field_of(node)) is None else describe_field(field)
