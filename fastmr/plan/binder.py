"""Gives expressions their types, against the fields of a source."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence

from fastmr.core.types import BYTES, NOUNS, Kind
from fastmr.errors import JobError
from fastmr.expr.expr import Expr, is_raw_record
from fastmr.expr.node import Node, post_order
from fastmr.formats.base import Format
from fastmr.functions.json_values import scalar
from fastmr.functions.registry import FUNCTIONS, Call
from fastmr.functions.string import checked
from fastmr.functions.to_string import as_text


class Binder:
    """Binds each expression once, however often it is used, and gives equal ones one node."""

    def __init__(self, format: Format, is_bytes: bool) -> None:
        self.schema, self._is_bytes = format.schema(is_bytes), is_bytes
        self._bound: dict[int, Node] = {}  # by the id of an expression, which its job keeps alive
        self._nodes: dict[Node, Node] = {}

    def bind(self, root: object) -> Node:
        if isinstance(root, Node):
            return root
        if not isinstance(root, Expr):
            hint = f"; did you mean field({root!r}), or the constant value({root!r})?"
            raise JobError(f"{root!r} is not an expression{hint * (type(root) in (str, int))}")
        if id(root) in self._bound:
            return self._bound[id(root)]
        for expr in post_order([root], self._unbound_arguments, id):
            if id(expr) not in self._bound:
                node = self._bind_one(expr)
                self._bound[id(expr)] = self._nodes.setdefault(node, node)
        return self._bound[id(root)]

    def carry(self, expr: object, is_key: bool = False) -> Node:
        """Bind what a job only hands on. A bare field must then come out as it went in."""
        node, is_field = self.bind(expr), isinstance(expr, Expr) and expr.op == "field"
        return self.schema.carried(node, is_key) if is_field else node

    def given(self, known: Mapping[int, Node]) -> Binder:
        """A binder for a later stage, where the expressions with these ids are these nodes."""
        binder = copy.copy(self)
        binder._bound = dict(known)
        return binder

    def condition(self, expr: object) -> Node:
        node = self.bind(expr)
        if node.kind is not Kind.BOOLEAN:
            raise JobError(f"where= takes a condition, and {expr!r} is {NOUNS[node.kind]}")
        return node

    def _unbound_arguments(self, expr: Expr) -> Sequence[Expr]:
        return () if id(expr) in self._bound or expr.op == "with_field" else expr.args

    def _bind_one(self, expr: Expr) -> Node:
        match expr.op:
            case "field" if len(expr.params) > 1:
                return self.schema.field_or(*expr.params)
            case "field":
                return self.schema.field(expr.params[0])
            case "record":
                record = self.schema.record()
                return record if is_raw_record(expr) else checked(record)
            case "with_field":
                return self._with_fields(expr)
            case "bound":  # by a translation
                return self.bind(expr.params[0])
            case "position":
                return self.schema.position()
            case "filename":
                type = BYTES._replace(is_bytes=self._is_bytes, nullable=not self.schema.has_files)
                return Node("filename", type)
        function, args = FUNCTIONS[expr.op], [self._bound[id(arg)] for arg in expr.args]
        assert function.bind, f"{expr.op} is not for users"
        if expr.op == "number":
            args = [*map(self.schema.rounded, args)]
        keeps_tags = function.takes_json and all(arg.type.leaf.is_json for arg in args)
        return function.bind(Call(expr, tuple(args if keeps_tags else map(scalar, args))))

    def _with_fields(self, expr: Expr) -> Node:
        changes = []
        while expr.op == "with_field":
            changes.append((expr.params[0], as_text(self.bind(expr.args[1]))))
            expr = expr.args[0]
        if expr.op != "record":
            raise JobError("with_field() belongs to record()")
        return self.schema.with_fields(changes[::-1])
